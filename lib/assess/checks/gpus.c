/* GPUs against the baseline or the reference, and the faults that they report themselves. */
#include <inttypes.h>

#include "assess/checks/check.h"
#include "assess/parts.h"
#include "base/json.h"
#include "base/text.h"

/* MIG turns NVLink off, at both ends, and AMD's partitions count their links in another way. */
static bool partitions_changed(const struct hwf_assessment *assessment)
{
    size_t were = 0, are = 0;

    HWF_EACH(gpu, assessment->expected->gpus.gpus)
        were += gpu->partitions.count > 0;
    HWF_EACH(gpu, assessment->facts->gpus.gpus)
        are += gpu->partitions.count > 0;
    return are > were;
}

static void compare_fabric(struct hwf_assessment *assessment, const struct hwf_gpu *was, const struct hwf_gpu *is,
                           bool repartitioned)
{
    struct hwf_part_text subject = hwf_part_named(HWF_PART_GPU, is->pci_address);
    int64_t expected = was->active_links.value, actual = is->active_links.value;

    if (!is->active_links.known || (actual < expected && repartitioned))
        hwf_keep(assessment, HWF_GPU_LINK_DEGRADED, subject.text);
    else if (actual < expected)
        hwf_report(assessment, HWF_GPU_LINK_DEGRADED, HWF_STATUS_CRITICAL, subject.text, json_integer(expected),
                   json_integer(actual), "%s has %" PRId64 " %s up, and %s has %" PRId64, hwf_describe_gpu(is).text,
                   actual, hwf_text_equal(is->vendor, "amd") ? "XGMI links" : "NVLinks", assessment->origin, expected);
}

static void compare_ecc_mode(struct hwf_assessment *assessment, const struct hwf_gpu *was, const struct hwf_gpu *is)
{
    struct hwf_part_text subject = hwf_part_named(HWF_PART_GPU, is->pci_address);

    if (!is->ecc.enabled.known)
        hwf_keep(assessment, HWF_ECC_DISABLED, subject.text);
    else if (was->ecc.enabled.value && !is->ecc.enabled.value)
        hwf_report(assessment, HWF_ECC_DISABLED, HWF_STATUS_WARNING, subject.text, json_true(), json_false(),
                   "%s has ECC off, and %s has it on", hwf_describe_gpu(is).text, assessment->origin);
}

static void compare_gpu(struct hwf_assessment *assessment, const struct hwf_gpu *was, const struct hwf_gpu *is,
                        bool repartitioned)
{
    if (!was->pci_id || !is->pci_id || strcmp(was->pci_id, is->pci_id) == 0) {
        hwf_compare_gpu_link(assessment, was, is);
        compare_fabric(assessment, was, is, repartitioned);
        compare_ecc_mode(assessment, was, is);
    } else if (assessment->expected == assessment->reference) {
        hwf_report(assessment, HWF_REFERENCE_MISMATCH, HWF_STATUS_WARNING,
                   hwf_part_named(HWF_PART_GPU, is->pci_address).text, hwf_json_text(was->pci_id),
                   hwf_json_text(is->pci_id), "%s is a %s, and the reference has a %s", hwf_describe_gpu(is).text,
                   is->pci_id, was->pci_id);
    }
}

static void report_missing(struct hwf_assessment *assessment, const struct hwf_gpu *gpu)
{
    size_t expected = assessment->expected->gpus.gpus.count, actual = assessment->facts->gpus.gpus.count;

    hwf_report(assessment, HWF_GPU_MISSING, HWF_STATUS_CRITICAL, hwf_part_named(HWF_PART_GPU, gpu->pci_address).text,
               json_integer(expected), json_integer(actual), "%s is missing: the node has %zu, and %s has %zu",
               hwf_describe_gpu(gpu).text, actual, assessment->origin, expected);
}

static bool all_probes_answered(const struct hwf_gpus *gpus)
{
    HWF_EACH(backend, gpus->backends)
        if (backend->status == HWF_BACKEND_PENDING || hwf_backend_has_failed(backend))
            return false;
    return true;
}

void hwf_compare_gpus(struct hwf_assessment *assessment)
{
    const struct hwf_gpus *was = &assessment->expected->gpus, *is = &assessment->facts->gpus;
    HWF_AUTO_FREE ssize_t *partners = hwf_pair_gpus(was, is);
    HWF_AUTO_INDEX struct hwf_index on_bus = {0};
    bool repartitioned = partitions_changed(assessment);

    HWF_EACH(address, assessment->expected->gpus_on_bus)
        hwf_index_set(&on_bus, *address, NULL, 0);
    for (size_t i = 0; partners && i < was->gpus.count; i++) {
        const struct hwf_gpu *gpu = &was->gpus.items[i];
        /* The PCI tree shows a GPU whatever its driver does. Any other may be absent only because a probe failed. */
        bool would_show = hwf_index_find(&on_bus, gpu->pci_address, NULL) >= 0 || all_probes_answered(is);

        if (partners[i] >= 0)
            compare_gpu(assessment, gpu, &is->gpus.items[partners[i]], repartitioned);
        else if (is->gpus.known && would_show)
            report_missing(assessment, gpu);
        else
            hwf_keep_part(assessment, hwf_part_named(HWF_PART_GPU, gpu->pci_address).text);
    }
    assessment->failed |= !partners || on_bus.failed;
}

#define UNDER_LOAD " under load"

/* A GPU that has fallen off the bus stays in sysfs, and only its driver can tell. */
static void check_presence(struct hwf_assessment *assessment, const struct hwf_gpu *gpu, const char *subject)
{
    const struct hwf_finding *earlier = hwf_earlier(assessment, HWF_GPU_MISSING, subject);
    bool driver_has_answered = gpu->memory_bytes.known;

    if (hwf_text_equal(gpu->fault, "lost"))
        hwf_report(assessment, HWF_GPU_MISSING, HWF_STATUS_CRITICAL, subject, json_string("present"),
                   json_string("lost"), "%s has fallen off the bus", hwf_describe_gpu(gpu).text);
    else if (earlier && json_is_string(earlier->actual) && !driver_has_answered)
        hwf_keep(assessment, HWF_GPU_MISSING, subject);

    if (hwf_text_equal(gpu->fault, "reset_required"))
        hwf_report(assessment, HWF_GPU_RESET_NEEDED, HWF_STATUS_CRITICAL, subject, json_false(), json_true(),
                   "%s cannot work until it is reset", hwf_describe_gpu(gpu).text);
    else if (!driver_has_answered && !gpu->ecc.remap_pending.known)
        hwf_keep(assessment, HWF_GPU_RESET_NEEDED, subject);
}

static void check_errors(struct hwf_assessment *assessment, const struct hwf_gpu *gpu, const char *subject)
{
    if (!gpu->ecc.uncorrected.known)
        hwf_keep(assessment, HWF_ECC_UNCORRECTED, subject);
    else if (gpu->ecc.uncorrected.value > 0)
        hwf_report(assessment, HWF_ECC_UNCORRECTED, HWF_STATUS_CRITICAL, subject, json_integer(0),
                   json_integer(gpu->ecc.uncorrected.value),
                   "%s had uncorrected memory errors since its driver was loaded: %" PRId64
                   ", where there should be none",
                   hwf_describe_gpu(gpu).text, gpu->ecc.uncorrected.value);
}

static void check_remapping(struct hwf_assessment *assessment, const struct hwf_gpu *gpu, const char *subject)
{
    if (!gpu->ecc.remap_failed.known)
        hwf_keep(assessment, HWF_ROW_REMAP_FAILED, subject);
    else if (gpu->ecc.remap_failed.value)
        hwf_report(assessment, HWF_ROW_REMAP_FAILED, HWF_STATUS_CRITICAL, subject, json_false(), json_true(),
                   "%s failed to replace a bad row of its memory", hwf_describe_gpu(gpu).text);

    if (gpu->ecc.remap_pending.value)
        hwf_report(assessment, HWF_GPU_RESET_NEEDED, HWF_STATUS_WARNING, subject, json_false(), json_true(),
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
            hwf_report(assessment, HWF_THROTTLED, HWF_STATUS_WARNING, subject, json_string("none"),
                       json_sprintf("%s%s", faults[i][0], when), "%s lowered its clock%s because %s",
                       hwf_describe_gpu(gpu).text, when, faults[i][1]);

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
