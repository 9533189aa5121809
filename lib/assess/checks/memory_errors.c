/* Uncorrected errors of the host's memory. A boot resets their count, and leaves the module as bad as it was. */
#include <inttypes.h>

#include "assess/checks/check.h"
#include "assess/tested.h"
#include "base/text.h"
#include "events/parts.h"

/*
 * The modules that may be the bad one are written as "A B,C,D": each word is one fault, and lists the fingerprints of
 * its suspects. A fault is over once one of its suspects has been taken out.
 */
static void add_suspects(struct hwf_strings *faults, const struct hwf_devices *devices, const char *label, bool *failed)
{
    HWF_AUTO_FREE char *suspects = hwf_memory_suspects(devices, label);

    *failed |= hwf_strings_add_unique(faults, suspects ? suspects : "unknown") < 0;
}

static bool is_over(const struct hwf_devices *devices, const char *fault)
{
    return strcmp(fault, "unknown") != 0 && hwf_suspect_is_gone(devices, fault);
}

/* Fills zeroed RET with the faults of EARLIER, which may be NULL, that are not over. */
static void list_open_faults(struct hwf_assessment *assessment, const struct hwf_finding *earlier,
                             struct hwf_strings *ret)
{
    HWF_AUTO_STRINGS struct hwf_strings faults = {0};

    if (!earlier || earlier->cleared_at.known)
        return;
    assessment->failed |= hwf_strings_split(&faults, earlier->part_id ? earlier->part_id : "unknown", " ") < 0;
    HWF_EACH(fault, faults)
        if (!is_over(&assessment->facts->devices, *fault))
            assessment->failed |= hwf_strings_add(ret, *fault) < 0;
}

static void report_errors(struct hwf_assessment *assessment, const struct hwf_memory_errors *errors,
                          const char *subject)
{
    const struct hwf_devices *devices = &assessment->facts->devices;
    HWF_AUTO_BUFFER struct hwf_buffer labels = {0}, ids = {0};
    HWF_AUTO_STRINGS struct hwf_strings faults = {0};

    list_open_faults(assessment, hwf_earlier(assessment, HWF_ECC_UNCORRECTED, subject), &faults);
    HWF_EACH(module, errors->modules)
        if (module->uncorrected.value > 0 && module->name) {
            hwf_buffer_join(&labels, ", ", module->name);
            add_suspects(&faults, devices, module->name, &assessment->failed);
        }
    if (labels.length == 0)
        add_suspects(&faults, devices, NULL, &assessment->failed);
    HWF_EACH(fault, faults)
        hwf_buffer_join(&ids, " ", *fault);

    struct hwf_finding *finding =
        hwf_report(assessment, HWF_ECC_UNCORRECTED, HWF_STATUS_CRITICAL, subject, json_integer(0),
                   json_integer(errors->uncorrected.value), "%s%s%smemory %s had uncorrected errors: %" PRId64,
                   labels.length > 0 ? "module " : "", hwf_buffer_text(&labels), labels.length > 0 ? " of " : "",
                   errors->name ? errors->name : "", errors->uncorrected.value);
    if (!finding)
        return;
    finding->remedy = HWF_REMEDY_REPLACE;
    hwf_text_set(&finding->action,
                 "Replace the module; the BMC's event log gives its slot. A reboot alone does not end "
                 "this finding. The first time, a test of the memory after it does; else run "
                 "'hwfacts clear'.");
    hwf_text_set(&finding->part_id, hwf_buffer_text(&ids));
    finding->occurrence = hwf_text_format("%" PRId64 " in boot %s", errors->uncorrected.value,
                                          assessment->readings->boot_id ? assessment->readings->boot_id : "unknown");
}

/* One error may have been a cosmic ray. The count, which is at zero again, would show another during the test. */
static bool has_passed(const struct hwf_assessment *assessment, const struct hwf_finding *earlier)
{
    const char *boot_id = assessment->readings->boot_id;

    return assessment->events && assessment->events->events.known && boot_id &&
           !(earlier->occurrence && strstr(earlier->occurrence, boot_id)) &&
           !hwf_finding_came_back(assessment->events, earlier->code, earlier->subject) &&
           hwf_has_passed(
               assessment->facts,
               &(struct hwf_suspect){.subject = earlier->subject, .since = earlier->since, .boot_id = boot_id});
}

void hwf_check_host_ecc(struct hwf_assessment *assessment)
{
    HWF_AUTO_INDEX struct hwf_index counted = {0};

    HWF_EACH(errors, assessment->facts->devices.ecc) {
        struct hwf_part_text subject = hwf_part_named(HWF_PART_MEMORY_CONTROLLER, errors->name);

        if (errors->uncorrected.known)
            hwf_index_set(&counted, subject.text, NULL, 0);
        if (errors->uncorrected.value > 0)
            report_errors(assessment, errors, subject.text);
    }
    HWF_EACH(earlier, *assessment->earlier) {
        HWF_AUTO_STRINGS struct hwf_strings faults = {0};

        if (hwf_code_of(earlier->code) != HWF_ECC_UNCORRECTED ||
            hwf_part_of(earlier->subject).type != HWF_PART_MEMORY_CONTROLLER)
            continue;
        if (hwf_index_find(&counted, earlier->subject, NULL) < 0 || !has_passed(assessment, earlier))
            list_open_faults(assessment, earlier, &faults);
        /* A cleared finding stays until the count is seen at zero, lest the same errors raise it anew. */
        if (faults.count > 0 || (earlier->cleared_at.known && hwf_index_find(&counted, earlier->subject, NULL) < 0))
            hwf_keep(assessment, HWF_ECC_UNCORRECTED, earlier->subject);
    }
    assessment->failed |= counted.failed;
}
