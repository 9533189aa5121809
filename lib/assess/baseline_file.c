#include "assess/baseline_file.h"

#include <syslog.h>

#include "assess/machine_settings.h"
#include "base/json.h"
#include "model/serial_numbers.h"

void hwf_baseline_file_load(struct hwf_baseline_file *file, struct hwf_baseline *read, int code,
                            const struct hwf_error *error)
{
    if (file->state == HWF_BASELINE_OWN && code == -ENOENT)
        hwf_state_save(&file->file);
    if (file->state == HWF_BASELINE_OWN && (code == -ENOENT || file->file.read_failed))
        return;

    HWF_SWAP(file->value, *read);
    hwf_drop_serial_numbers(&hwf_baseline_record, &file->value);
    file->file.unsaved = false;
    file->state = code >= 0 ? HWF_BASELINE_OF_ANOTHER : code == -ENOENT ? HWF_BASELINE_NONE : HWF_BASELINE_UNUSABLE;
    if (code < 0)
        file->problem = *error;
}

static int take_first(struct hwf_baseline *baseline, const struct hwf_facts *facts, const struct hwf_readings *readings,
                      bool booting, struct hwf_time now)
{
    if (hwf_baseline_take(facts, readings, false, now, baseline) < 0)
        return -ENOMEM;
    if (booting) {
        hwf_host_forget_early_settings(&baseline->topology);
        HWF_EACH(gpu, baseline->gpus.gpus)
            hwf_gpu_forget_early_settings(gpu);
    }
    return hwf_baseline_join(baseline, facts, readings, booting, now);
}

int hwf_baseline_file_update(struct hwf_baseline_file *file, const struct hwf_facts *facts,
                             const struct hwf_readings *readings, bool settled, bool booting, struct hwf_time now)
{
    int r = 0;

    /* At every look, since a clone may get its name, and a machine its cards, well after the start. */
    if (file->state >= HWF_BASELINE_OF_ANOTHER) {
        struct hwf_flag is_own = hwf_identity_matches(&file->value.machine, &readings->identity);

        if (is_own.value ||
            (file->value.boot_id && hwf_baseline_is_of_this_boot(&file->value, readings) && !is_own.known))
            file->state = HWF_BASELINE_OWN;
        else
            file->state = is_own.known ? HWF_BASELINE_OF_ANOTHER : HWF_BASELINE_UNSURE;
    }
    if (file->state == HWF_BASELINE_OWN) {
        r = hwf_baseline_join(&file->value, facts, readings, booting, now);
    } else if (file->state == HWF_BASELINE_NONE && settled) {
        if (take_first(&file->value, facts, readings, booting, now) < 0)
            return -ENOMEM;
        file->state = HWF_BASELINE_OWN;
        if (file->file.store)
            hwf_log(file->file.log, LOG_INFO, "took the first baseline, of class %s", file->value.class);
        r = 1;
    }
    if (r > 0)
        hwf_state_save(&file->file);
    return HWF_MIN(r, 0);
}

void hwf_baseline_file_report(const struct hwf_baseline_file *file, struct hwf_assessment *assessment)
{
    const char *theirs = file->value.machine.hostname, *ours = assessment->facts->topology.hostname;

    if (file->state == HWF_BASELINE_UNUSABLE)
        hwf_report(assessment, HWF_BASELINE_UNREADABLE, HWF_STATUS_UNKNOWN, "baseline", json_string("readable"),
                   json_string("unreadable"), "%s", file->problem.message);
    else if (file->state == HWF_BASELINE_OF_ANOTHER)
        hwf_report(assessment, HWF_BASELINE_FOREIGN, HWF_STATUS_UNKNOWN, "baseline", hwf_json_text(ours),
                   hwf_json_text(theirs),
                   "the baseline was taken on another machine%s%s, as happens when an image is cloned",
                   theirs ? ", named " : "", theirs ? theirs : "");
}
