/* Whether each GPU is present, has its driver, is known to its library, and can work. */
#include <inttypes.h>

#include "assess/checks/check.h"
#include "assess/links.h"
#include "base/text.h"

static void compare_ecc_mode(struct hwf_assessment *assessment, const struct hwf_gpu *was, const struct hwf_gpu *is)
{
    struct hwf_part_text subject = hwf_part_named(HWF_PART_GPU, is->pci_address);

    if (!is->ecc.enabled.known)
        hwf_keep(assessment, HWF_ECC_DISABLED, subject.text);
    else if (was->ecc.enabled.value && !is->ecc.enabled.value)
        hwf_report(assessment, HWF_ECC_DISABLED, HWF_STATUS_WARNING, subject.text, json_true(), json_false(),
                   "%s has ECC off, and %s has it on", hwf_describe_gpu(is).text, assessment->origin);
}

static bool has_compute_driver(const struct hwf_gpu *gpu)
{
    return gpu->driver && !hwf_is_passthrough_driver(gpu->driver) && !hwf_is_display_driver(gpu->driver);
}

/* The first release did not note it, but only a library tells the memory of NVIDIA's GPUs. */
static bool is_listed(const struct hwf_gpu *gpu)
{
    return gpu->listed.known ? gpu->listed.value : hwf_text_equal(gpu->vendor, "nvidia") && gpu->memory_bytes.known;
}

static bool has_fabric(const struct hwf_gpu *gpu)
{
    return hwf_text_equal(gpu->fabric_state, "ready") || hwf_text_equal(gpu->fabric_state, "limited");
}

static bool lacks_driver(const struct hwf_gpu *gpu)
{
    return (gpu->bound.known && !gpu->bound.value) || hwf_is_display_driver(gpu->driver);
}

static bool is_unlisted(const struct hwf_gpu *gpu)
{
    return gpu->listed.known && !gpu->listed.value && gpu->driver && !gpu->suspended.value;
}

static bool lacks_fabric(const struct hwf_gpu *gpu)
{
    return gpu->fabric_state && !has_fabric(gpu);
}

/* What a GPU needs before a job can use it, the most basic first. A fact that is unknown neither holds nor lacks. */
static const struct need {
    bool (*holds)(const struct hwf_gpu *gpu);
    bool (*lacks)(const struct hwf_gpu *gpu);
    const char *expected, *actual, *message;
    enum hwf_remedy remedy;
} needs[] = {
    {has_compute_driver, lacks_driver, "driver", "no driver", "has no driver to compute with", HWF_REMEDY_CONFIGURE},
    {is_listed, is_unlisted, "listed", "not listed", "is unknown to its vendor's library", HWF_REMEDY_REBOOT},
    {has_fabric, lacks_fabric, "fabric", "no fabric", "has not joined the NVLink fabric", HWF_REMEDY_CONFIGURE},
};

static const struct need *first_lack(const struct hwf_gpu *gpu)
{
    for (size_t i = 0; i < HWF_COUNT(needs) && !hwf_is_passthrough_driver(gpu->driver); i++)
        if (needs[i].lacks(gpu))
            return &needs[i];
    return NULL;
}

static bool is_lost(const struct hwf_gpu *gpu)
{
    return hwf_text_equal(gpu->fault, "lost") || (gpu->pcie.responds.known && !gpu->pcie.responds.value &&
                                                  !gpu->suspended.value && !hwf_is_passthrough_driver(gpu->driver));
}

bool hwf_is_for_guest(const struct hwf_assessment *assessment, const char *address, const char *driver)
{
    return hwf_is_passthrough_driver(driver) ||
           (address && hwf_strings_contain(&assessment->readings->between_guests, address));
}

bool hwf_gpu_is_out_of_use(const struct hwf_gpu *gpu)
{
    return is_lost(gpu) || hwf_is_passthrough_driver(gpu->driver) || lacks_driver(gpu) || is_unlisted(gpu);
}

/* A boot takes every GPU through the lower steps, which must not make a finding forget the step that it is about. */
static bool lacked_more(struct hwf_assessment *assessment, const char *subject, const struct need *need)
{
    const struct hwf_finding *earlier = hwf_earlier(assessment, HWF_GPU_UNUSABLE, subject);

    while (assessment->booting && earlier && ++need < needs + HWF_COUNT(needs))
        if (earlier->severity == HWF_STATUS_CRITICAL &&
            hwf_text_equal(json_string_value(earlier->expected), need->expected))
            return true;
    return false;
}

/* OTHERWISE says who has what this GPU lacks; NULL where nobody has. */
static void report_lack(struct hwf_assessment *assessment, const struct hwf_gpu *gpu, const struct need *need,
                        bool is_critical, const char *otherwise)
{
    struct hwf_part_text subject = hwf_part_named(HWF_PART_GPU, gpu->pci_address);
    enum hwf_status severity =
        is_critical ? hwf_critical_after_boot(assessment, HWF_GPU_UNUSABLE, subject.text) : HWF_STATUS_WARNING;

    if (hwf_is_for_guest(assessment, gpu->pci_address, gpu->driver))
        return;
    if (lacked_more(assessment, subject.text, need)) {
        hwf_keep(assessment, HWF_GPU_UNUSABLE, subject.text);
        return;
    }
    struct hwf_finding *finding =
        hwf_report(assessment, HWF_GPU_UNUSABLE, severity, subject.text, json_string(need->expected),
                   json_string(need->actual), "%s %s%s%s", hwf_describe_gpu(gpu).text, need->message,
                   otherwise ? ", unlike " : "", otherwise ? otherwise : "");
    if (finding)
        finding->remedy = need->remedy;
}

/* A library that is skipped, or cannot be asked as in a recording, was never observed. */
static bool nvml_is_gone(const struct hwf_gpus *gpus)
{
    HWF_EACH(backend, gpus->backends)
        if (hwf_text_equal(backend->name, "nvml"))
            return backend->status == HWF_BACKEND_ABSENT && backend->observed_at.known;
    return false;
}

static void compare_needs(struct hwf_assessment *assessment, const struct hwf_gpu *was, const struct hwf_gpu *is)
{
    const struct need *need = first_lack(is);
    const char *otherwise = assessment->expected == assessment->reference ? "in the reference" : "in the baseline";

    if (!is->driver && assessment->readings->no_part_has_a_driver)
        need = &needs[0];
    if (!need && hwf_text_equal(is->driver, "nvidia") && !is_listed(is) && nvml_is_gone(&assessment->facts->gpus))
        need = &needs[1];
    if (need && !is_lost(is) && need->holds(was))
        report_lack(assessment, is, need, true, otherwise);
}

static void compare_gpu(struct hwf_assessment *assessment, const struct hwf_gpu *was, const struct hwf_gpu *is)
{
    compare_needs(assessment, was, is);
    hwf_compare_gpu_link(assessment, was, is);
    if (!was->pci_id || !is->pci_id || strcmp(was->pci_id, is->pci_id) == 0) {
        compare_ecc_mode(assessment, was, is);
    } else if (assessment->expected == assessment->reference && !is_lost(is)) {
        hwf_report(assessment, HWF_REFERENCE_MISMATCH, HWF_STATUS_WARNING,
                   hwf_part_named(HWF_PART_GPU, is->pci_address).text, hwf_json_text(was->pci_id),
                   hwf_json_text(is->pci_id), "%s is a %s, and the reference has a %s", hwf_describe_gpu(is).text,
                   is->pci_id, was->pci_id);
    }
}

static void report_missing(struct hwf_assessment *assessment, const struct hwf_gpu *was, const char *address)
{
    size_t expected = assessment->expected->gpus.gpus.count, actual = assessment->facts->gpus.gpus.count;
    struct hwf_part_text subject = hwf_part_named(HWF_PART_GPU, address);
    struct hwf_gpu last_seen = *was;

    last_seen.pci_address = (char *)address;
    struct hwf_finding *finding = hwf_report(
        assessment, HWF_GPU_MISSING, hwf_critical_after_boot(assessment, HWF_GPU_MISSING, subject.text), subject.text,
        json_integer(expected), json_integer(actual), "%s is missing: the node has %zu, and %s has %zu",
        hwf_describe_gpu(&last_seen).text, actual, assessment->origin, expected);
    if (assessment->expected == assessment->baseline)
        hwf_name_part(finding, was->uuid, was->pci_address);
}

static bool all_probes_answered(const struct hwf_gpus *gpus)
{
    HWF_EACH(backend, gpus->backends)
        if (backend->status == HWF_BACKEND_PENDING || hwf_backend_has_failed(backend))
            return false;
    return true;
}

size_t hwf_gpus_missing_from_baseline(const struct hwf_assessment *assessment)
{
    size_t count = 0;

    for (size_t i = 0; assessment->baseline && i < assessment->baseline->gpus.gpus.count; i++)
        count += assessment->baseline_pairs.gpus[i] < 0;
    return count;
}

void hwf_compare_gpus(struct hwf_assessment *assessment)
{
    const struct hwf_gpus *was = &assessment->expected->gpus, *is = &assessment->facts->gpus;
    HWF_AUTO_INDEX struct hwf_index on_bus = {0};
    bool is_uncertain = false;
    /* The reference is of another machine, so the baseline knows better which one is missing, and where it was. */
    bool is_said = assessment->expected == assessment->reference && hwf_gpus_missing_from_baseline(assessment) > 0 &&
                   assessment->baseline->gpus.gpus.count >= was->gpus.count;

    HWF_EACH(address, assessment->expected->gpus_on_bus)
        hwf_index_set(&on_bus, *address, NULL, 0);
    for (size_t i = 0; i < was->gpus.count; i++) {
        const struct hwf_gpu *gpu = &was->gpus.items[i];
        const char *address = hwf_last_gpu_address(assessment->expected, i);
        /* The PCI tree shows a GPU whatever its driver does. Any other may be absent only because a probe failed. */
        bool would_show =
            hwf_index_find(&on_bus, gpu->pci_address, NULL) >= 0
                ? assessment->readings->pci_addresses.known || assessment->expected == assessment->reference
                : all_probes_answered(is);

        is_uncertain |= assessment->pairs->gpus[i] < 0 && (!is->gpus.known || !would_show || assessment->booting);
        if (assessment->pairs->gpus[i] >= 0)
            compare_gpu(assessment, gpu, &is->gpus.items[assessment->pairs->gpus[i]]);
        else if (!is->gpus.known || !would_show)
            hwf_keep_part(assessment, hwf_part_named(HWF_PART_GPU, address).text);
        else if (!is_said)
            report_missing(assessment, gpu, address);
    }
    /* Until the GPUs have their ids, the pairing may take another for the missing one. */
    if (is_uncertain)
        hwf_keep_critical(assessment, HWF_GPU_MISSING);
    assessment->failed |= on_bus.failed;
}

/* A GPU that has fallen off the bus stays in sysfs. Its driver can tell, and its registers read as all ones. */
static void check_presence(struct hwf_assessment *assessment, const struct hwf_gpu *gpu, const char *subject)
{
    const struct hwf_finding *earlier = hwf_earlier(assessment, HWF_GPU_MISSING, subject);
    const char *was = earlier ? json_string_value(earlier->actual) : NULL;
    bool is_drivers_word = hwf_text_equal(gpu->fault, "lost");
    bool has_answered = gpu->memory_bytes.known || (hwf_text_equal(was, "no response") && gpu->pcie.responds.value);

    if (is_lost(gpu)) {
        struct hwf_finding *finding =
            hwf_report(assessment, HWF_GPU_MISSING, HWF_STATUS_CRITICAL, subject, json_string("present"),
                       json_string(is_drivers_word ? "lost" : "no response"), "%s has fallen off the bus",
                       hwf_describe_gpu(gpu).text);
        const struct hwf_present_part *part = hwf_present_part(assessment, subject);

        hwf_name_part(finding, gpu->uuid, part ? part->baseline_address : NULL);
    } else if (was && !has_answered) {
        hwf_keep(assessment, HWF_GPU_MISSING, subject);
    }
}

static bool a_like_gpu_has(const struct hwf_gpus *gpus, const struct hwf_gpu *gpu, const struct need *need)
{
    HWF_EACH(other, gpus->gpus)
        if (gpu->pci_id && hwf_text_equal(other->pci_id, gpu->pci_id) && need->holds(other) && !first_lack(other))
            return true;
    return false;
}

/* An earlier finding ends when the GPU is seen to have what it lacked, or is given to a guest. */
static void keep_until_met(struct hwf_assessment *assessment, const struct hwf_gpu *gpu, const char *subject)
{
    const struct hwf_finding *earlier = hwf_earlier(assessment, HWF_GPU_UNUSABLE, subject);

    for (size_t i = 0; earlier && i < HWF_COUNT(needs) && !hwf_is_for_guest(assessment, gpu->pci_address, gpu->driver);
         i++)
        if (hwf_text_equal(json_string_value(earlier->expected), needs[i].expected) && !needs[i].holds(gpu) &&
            earlier->severity == HWF_STATUS_CRITICAL)
            hwf_keep(assessment, HWF_GPU_UNUSABLE, subject);
}

/* Without a baseline that had more. A workstation may keep a display driver, and a lone H100 starts no fabric. */
static void check_needs(struct hwf_assessment *assessment, const struct hwf_gpu *gpu, const char *subject)
{
    const struct need *need = first_lack(gpu);
    const struct hwf_gpu *accepted = hwf_accepted_gpu(assessment, gpu);

    keep_until_met(assessment, gpu, subject);
    if (hwf_text_equal(gpu->fabric_state, "limited"))
        hwf_report(assessment, HWF_GPU_LINK_DEGRADED, HWF_STATUS_WARNING, subject, json_string("ready"),
                   json_string("limited"), "%s has only a part of its NVLink fabric", hwf_describe_gpu(gpu).text);
    if (!need || is_lost(gpu) || (accepted && !need->holds(accepted)))
        return;
    if (a_like_gpu_has(&assessment->facts->gpus, gpu, need))
        report_lack(assessment, gpu, need, true, "the other GPUs of its model");
    else if (!hwf_is_display_driver(gpu->driver))
        report_lack(assessment, gpu, need, lacks_fabric(gpu) && !hwf_text_equal(gpu->fabric_state, "not_started"),
                    NULL);
}

void hwf_check_gpus(struct hwf_assessment *assessment)
{
    HWF_EACH(gpu, assessment->facts->gpus.gpus) {
        struct hwf_part_text subject = hwf_part_named(HWF_PART_GPU, gpu->pci_address);

        check_presence(assessment, gpu, subject.text);
        check_needs(assessment, gpu, subject.text);
    }
}

const struct hwf_gpu *hwf_accepted_gpu(const struct hwf_assessment *assessment, const struct hwf_gpu *gpu)
{
    const struct hwf_baseline *baseline = assessment->baseline;

    for (size_t i = 0; baseline && baseline->accepted && i < baseline->gpus.gpus.count; i++) {
        const struct hwf_gpu *was = &baseline->gpus.gpus.items[i];

        if (assessment->baseline_pairs.gpus[i] == gpu - assessment->facts->gpus.gpus.items)
            return hwf_baseline_has_added(baseline, HWF_PART_GPU, was->pci_address) ? NULL : was;
    }
    return NULL;
}
