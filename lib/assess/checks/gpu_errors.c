/* The faults that GPUs report themselves, and what their driver advises. */
#include <inttypes.h>

#include "assess/checks/check.h"
#include "assess/tested.h"
#include "base/clock.h"
#include "base/text.h"

#define UNDER_LOAD " under load"
#define AFTER_RESET "reset; last right answer: "

static void check_recovery(struct hwf_assessment *assessment, const struct hwf_gpu *gpu, const char *subject)
{
    static const struct {
        const char *name;
        enum hwf_status severity;
        enum hwf_remedy remedy;
        const char *demand;
    } actions[] = {
        {"reset", HWF_STATUS_CRITICAL, HWF_REMEDY_RESET, "a reset"},
        {"reboot", HWF_STATUS_CRITICAL, HWF_REMEDY_REBOOT, "a reboot"},
        {"drain_p2p", HWF_STATUS_CRITICAL, HWF_REMEDY_RESET, "an end to all traffic between the GPUs"},
        {"drain_and_reset", HWF_STATUS_CRITICAL, HWF_REMEDY_RESET, "a reset once its jobs have ended"},
        {"recover_imex_domain", HWF_STATUS_WARNING, HWF_REMEDY_CONFIGURE, "a restart of the IMEX domain"},
    };
    bool has_answered = gpu->memory_bytes.known || gpu->ecc.remap_pending.known || gpu->recovery_action;

    if (hwf_text_equal(gpu->fault, "reset_required"))
        hwf_report(assessment, HWF_GPU_RESET_NEEDED, HWF_STATUS_CRITICAL, subject, json_false(), json_true(),
                   "%s cannot work until it is reset", hwf_describe_gpu(gpu).text);
    for (size_t i = 0; i < HWF_COUNT(actions); i++) {
        if (!hwf_text_equal(gpu->recovery_action, actions[i].name))
            continue;
        struct hwf_finding *finding =
            hwf_report(assessment, HWF_GPU_RESET_NEEDED, actions[i].severity, subject, json_false(), json_true(),
                       "the driver of %s asks for %s", hwf_describe_gpu(gpu).text, actions[i].demand);
        if (finding)
            finding->remedy = actions[i].remedy;
    }
    if (gpu->ecc.remap_pending.value)
        hwf_report(assessment, HWF_GPU_RESET_NEEDED, HWF_STATUS_WARNING, subject, json_false(), json_true(),
                   "%s waits for a reset to replace a bad row of its memory", hwf_describe_gpu(gpu).text);
    if (!has_answered)
        hwf_keep(assessment, HWF_GPU_RESET_NEEDED, subject);
}

/* Without persistence mode the driver resets its own count between two jobs, so only the lifetime's count shows it. */
static int64_t note_lifetime_errors(struct hwf_assessment *assessment, const struct hwf_gpu *gpu)
{
    if (!gpu->uuid || !gpu->ecc.lifetime_uncorrected.known)
        return 0;

    const json_t *noted = json_object_get(assessment->error_counts, gpu->uuid);
    int64_t count = gpu->ecc.lifetime_uncorrected.value;
    int64_t rise = json_is_integer(noted) && json_integer_value(noted) >= 0 ? count - json_integer_value(noted) : 0;
    if (!assessment->error_counts)
        assessment->error_counts = json_object();
    assessment->failed |= json_object_set_new(assessment->error_counts, gpu->uuid, json_integer(count)) < 0;
    return rise;
}

/* A reset clears the count whether or not the memory is sound. So the GPU has to compute rightly after it. */
static void await_right_answer(struct hwf_assessment *assessment, const struct hwf_gpu *gpu, const char *subject,
                               const struct hwf_finding *earlier)
{
    const struct hwf_result *last = hwf_last_right_answer(&assessment->facts->calibration, subject);
    HWF_AUTO_FREE char *mark =
        hwf_text_format(AFTER_RESET "%s", last ? hwf_format_time(last->measured_at).text : "none");
    bool was_waiting = earlier && hwf_text_after(earlier->occurrence, AFTER_RESET);

    if (was_waiting && last && !hwf_text_equal(earlier->occurrence, mark))
        return;
    if (was_waiting && earlier->observed_at.known &&
        hwf_has_passed(assessment->facts, &(struct hwf_suspect){.subject = subject, .since = earlier->observed_at}))
        return;
    if (was_waiting) {
        hwf_keep(assessment, HWF_ECC_UNCORRECTED, subject);
    } else {
        struct hwf_finding *finding = hwf_report(
            assessment, HWF_ECC_UNCORRECTED, HWF_STATUS_CRITICAL, subject, json_integer(0), json_string("untested"),
            "%s had an uncorrected memory error, and no benchmark since its reset", hwf_describe_gpu(gpu).text);
        if (finding) {
            finding->occurrence = HWF_TAKE(mark);
            finding->observed_at = assessment->now;
            finding->remedy = HWF_REMEDY_INSPECT;
            hwf_text_set(&finding->action,
                         "Let the node idle until the GPU is measured, or run 'hwfacts test' or 'hwfacts calibrate'. "
                         "If errors come back, replace the GPU.");
        }
    }
    if (last)
        assessment->failed |= HWF_LIST_APPEND(assessment->rechecks, last) < 0;
}

static void check_errors(struct hwf_assessment *assessment, const struct hwf_gpu *gpu, const char *subject)
{
    const struct hwf_finding *earlier = hwf_earlier(assessment, HWF_ECC_UNCORRECTED, subject);
    int64_t rise = note_lifetime_errors(assessment, gpu);

    if (gpu->ecc.uncorrected.value > 0)
        hwf_report(assessment, HWF_ECC_UNCORRECTED, HWF_STATUS_CRITICAL, subject, json_integer(0),
                   json_integer(gpu->ecc.uncorrected.value),
                   "%s had uncorrected memory errors since its driver was loaded: %" PRId64
                   ", where there should be none",
                   hwf_describe_gpu(gpu).text, gpu->ecc.uncorrected.value);
    else if (rise > 0)
        await_right_answer(assessment, gpu, subject, NULL);
    else if (!gpu->ecc.uncorrected.known)
        hwf_keep(assessment, HWF_ECC_UNCORRECTED, subject);
    else if (earlier && earlier->severity == HWF_STATUS_CRITICAL && !earlier->cleared_at.known)
        await_right_answer(assessment, gpu, subject, earlier);

    if (gpu->ecc.deferred.value > 0)
        hwf_report(assessment, HWF_ECC_UNCORRECTED, HWF_STATUS_WARNING, subject, json_integer(0),
                   json_integer(gpu->ecc.deferred.value),
                   "%s had uncorrected errors in data that nothing has used yet: %" PRId64, hwf_describe_gpu(gpu).text,
                   gpu->ecc.deferred.value);
}

static void check_flag(struct hwf_assessment *assessment, const struct hwf_gpu *gpu, enum hwf_code code,
                       struct hwf_flag flag, const char *what)
{
    struct hwf_part_text subject = hwf_part_named(HWF_PART_GPU, gpu->pci_address);

    if (!flag.known)
        hwf_keep(assessment, code, subject.text);
    else if (flag.value)
        hwf_report(assessment, code, HWF_STATUS_CRITICAL, subject.text, json_false(), json_true(), "%s %s",
                   hwf_describe_gpu(gpu).text, what);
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
            hwf_report(assessment, HWF_THROTTLED, HWF_STATUS_WARNING, subject, json_string("none"),
                       json_sprintf("%s%s", faults[i][0], when), "%s lowered its clock%s because %s",
                       hwf_describe_gpu(gpu).text, when, faults[i][1]);

    /* A GPU with a dead fan is cool too, while it has no work. */
    if (!gpu->throttle_reasons.known || (was && strstr(was, UNDER_LOAD) && !gpu->busy.value))
        hwf_keep(assessment, HWF_THROTTLED, subject);
}

void hwf_check_gpu_errors(struct hwf_assessment *assessment)
{
    HWF_EACH(gpu, assessment->facts->gpus.gpus) {
        struct hwf_part_text subject = hwf_part_named(HWF_PART_GPU, gpu->pci_address);

        check_recovery(assessment, gpu, subject.text);
        check_errors(assessment, gpu, subject.text);
        check_flag(assessment, gpu, HWF_ROW_REMAP_FAILED, gpu->ecc.remap_failed,
                   "failed to replace a bad row of its memory");
        check_flag(assessment, gpu, HWF_GPU_WORN_OUT, gpu->ecc.worn_out,
                   "has had more memory errors than its vendor allows");
        check_throttling(assessment, gpu, subject.text);
    }
}
