/* What GPUs say of themselves. */
#include <inttypes.h>

#include "assess/checks/check.h"
#include "base/text.h"

#define UNDER_LOAD " under load"

/* A GPU that has fallen off the bus stays in sysfs, and only its driver can tell. */
static void check_presence(struct hwf_assessment *assessment, const struct hwf_gpu *gpu, const char *subject)
{
    const struct hwf_finding *earlier = hwf_earlier(assessment, HWF_GPU_MISSING, subject);
    bool driver_has_answered = gpu->memory_bytes.known;

    if (hwf_text_equal(gpu->fault, "lost"))
        hwf_report(assessment,
                   (struct hwf_report){HWF_GPU_MISSING, HWF_STATUS_CRITICAL, subject, json_string("present"),
                                       json_string("lost")},
                   "%s has fallen off the bus", hwf_describe_gpu(gpu).text);
    else if (earlier && json_is_string(earlier->actual) && !driver_has_answered)
        hwf_keep(assessment, HWF_GPU_MISSING, subject);

    if (hwf_text_equal(gpu->fault, "reset_required"))
        hwf_report(assessment,
                   (struct hwf_report){HWF_GPU_RESET_NEEDED, HWF_STATUS_CRITICAL, subject, json_false(), json_true()},
                   "%s cannot work until it is reset", hwf_describe_gpu(gpu).text);
    else if (!driver_has_answered && !gpu->ecc.remap_pending.known)
        hwf_keep(assessment, HWF_GPU_RESET_NEEDED, subject);
}

static void check_errors(struct hwf_assessment *assessment, const struct hwf_gpu *gpu, const char *subject)
{
    if (!gpu->ecc.uncorrected.known)
        hwf_keep(assessment, HWF_ECC_UNCORRECTED, subject);
    else if (gpu->ecc.uncorrected.value > 0)
        hwf_report(assessment,
                   (struct hwf_report){HWF_ECC_UNCORRECTED, HWF_STATUS_CRITICAL, subject, json_integer(0),
                                       json_integer(gpu->ecc.uncorrected.value)},
                   "%s had uncorrected memory errors since its driver was loaded: %" PRId64
                   ", where there should be none",
                   hwf_describe_gpu(gpu).text, gpu->ecc.uncorrected.value);
}

static void check_remapping(struct hwf_assessment *assessment, const struct hwf_gpu *gpu, const char *subject)
{
    if (!gpu->ecc.remap_failed.known)
        hwf_keep(assessment, HWF_ROW_REMAP_FAILED, subject);
    else if (gpu->ecc.remap_failed.value)
        hwf_report(assessment,
                   (struct hwf_report){HWF_ROW_REMAP_FAILED, HWF_STATUS_CRITICAL, subject, json_false(), json_true()},
                   "%s failed to replace a bad row of its memory", hwf_describe_gpu(gpu).text);

    if (gpu->ecc.remap_pending.value)
        hwf_report(assessment,
                   (struct hwf_report){HWF_GPU_RESET_NEEDED, HWF_STATUS_WARNING, subject, json_false(), json_true()},
                   "%s waits for a reset to replace a bad row of its memory", hwf_describe_gpu(gpu).text);
}

/* A power cap is the ordinary way of a GPU under load, and no fault. */
static void check_throttling(struct hwf_assessment *assessment, const struct hwf_gpu *gpu, const char *subject)
{
    static const char *const faults[][2] = {
        {"thermal", "it is too hot"},
        {"power_brake", "the power supply pulled the brake"},
        {"hardware_slowdown", "of heat or a lack of power"},
    };
    const struct hwf_finding *earlier = hwf_earlier(assessment, HWF_THROTTLED, subject);
    const char *was = earlier ? json_string_value(earlier->actual) : NULL;
    const char *when = gpu->busy.value ? UNDER_LOAD : "";

    for (size_t i = 0; i < HWF_COUNT(faults); i++)
        if (hwf_strings_contain(&gpu->throttle_reasons, faults[i][0]))
            hwf_report(assessment,
                       (struct hwf_report){HWF_THROTTLED, HWF_STATUS_WARNING, subject, json_string("none"),
                                           json_sprintf("%s%s", faults[i][0], when)},
                       "%s lowered its clock%s because %s", hwf_describe_gpu(gpu).text, when, faults[i][1]);

    /* A GPU with a dead fan is cool too, while it has no work. */
    if (!gpu->throttle_reasons.known || (was && strstr(was, UNDER_LOAD) && !gpu->busy.value))
        hwf_keep(assessment, HWF_THROTTLED, subject);
}

void hwf_check_gpus(struct hwf_assessment *assessment)
{
    HWF_EACH(gpu, assessment->facts->gpus.gpus) {
        struct hwf_part_text subject = hwf_part_named(HWF_PART_GPU, gpu->pci_address);

        check_presence(assessment, gpu, subject.text);
        check_errors(assessment, gpu, subject.text);
        check_remapping(assessment, gpu, subject.text);
        check_throttling(assessment, gpu, subject.text);
    }
}
