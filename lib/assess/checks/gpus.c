/* GPUs against the baseline or the reference. */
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

static void compare_fabric(struct hwf_assessment *assessment, const struct hwf_gpu *was, const struct hwf_gpu *is)
{
    struct hwf_part_text subject = hwf_part_named(HWF_PART_GPU, is->pci_address);
    int64_t expected = was->active_links.value, actual = is->active_links.value;

    if (!is->active_links.known || (actual < expected && partitions_changed(assessment)))
        hwf_keep(assessment, HWF_GPU_LINK_DEGRADED, subject.text);
    else if (actual < expected)
        hwf_report(assessment,
                   (struct hwf_report){HWF_GPU_LINK_DEGRADED, HWF_STATUS_CRITICAL, subject.text, json_integer(expected),
                                       json_integer(actual)},
                   "%s has %" PRId64 " %s up, and %s has %" PRId64, hwf_describe_gpu(is).text, actual,
                   hwf_text_equal(is->vendor, "amd") ? "XGMI links" : "NVLinks", assessment->origin, expected);
}

static void compare_ecc_mode(struct hwf_assessment *assessment, const struct hwf_gpu *was, const struct hwf_gpu *is)
{
    struct hwf_part_text subject = hwf_part_named(HWF_PART_GPU, is->pci_address);

    if (!is->ecc.enabled.known)
        hwf_keep(assessment, HWF_ECC_DISABLED, subject.text);
    else if (was->ecc.enabled.value && !is->ecc.enabled.value)
        hwf_report(assessment,
                   (struct hwf_report){HWF_ECC_DISABLED, HWF_STATUS_WARNING, subject.text, json_true(), json_false()},
                   "%s has ECC off, and %s has it on", hwf_describe_gpu(is).text, assessment->origin);
}

static void compare_gpu(struct hwf_assessment *assessment, const struct hwf_gpu *was, const struct hwf_gpu *is)
{
    if (!was->pci_id || !is->pci_id || strcmp(was->pci_id, is->pci_id) == 0) {
        hwf_compare_gpu_link(assessment, was, is);
        compare_fabric(assessment, was, is);
        compare_ecc_mode(assessment, was, is);
    } else if (assessment->expected == assessment->reference) {
        hwf_report(assessment,
                   (struct hwf_report){HWF_REFERENCE_MISMATCH, HWF_STATUS_WARNING,
                                       hwf_part_named(HWF_PART_GPU, is->pci_address).text, hwf_json_text(was->pci_id),
                                       hwf_json_text(is->pci_id)},
                   "%s is a %s, and the reference has a %s", hwf_describe_gpu(is).text, is->pci_id, was->pci_id);
    }
}

static void report_missing(struct hwf_assessment *assessment, const struct hwf_gpu *gpu)
{
    size_t expected = assessment->expected->gpus.gpus.count, actual = assessment->facts->gpus.gpus.count;

    hwf_report(assessment,
               (struct hwf_report){HWF_GPU_MISSING, HWF_STATUS_CRITICAL,
                                   hwf_part_named(HWF_PART_GPU, gpu->pci_address).text, json_integer(expected),
                                   json_integer(actual)},
               "%s is missing: the node has %zu, and %s has %zu", hwf_describe_gpu(gpu).text, actual,
               assessment->origin, expected);
}

void hwf_compare_gpus(struct hwf_assessment *assessment)
{
    const struct hwf_gpus *was = &assessment->expected->gpus, *is = &assessment->facts->gpus;
    HWF_AUTO_FREE ssize_t *partners = hwf_pair_gpus(was, is);

    assessment->failed |= !partners;
    for (size_t i = 0; partners && i < was->gpus.count; i++) {
        const struct hwf_gpu *gpu = &was->gpus.items[i];

        if (partners[i] >= 0)
            compare_gpu(assessment, gpu, &is->gpus.items[partners[i]]);
        else if (!hwf_gpu_may_be_hidden(assessment, gpu))
            report_missing(assessment, gpu);
        else
            for (enum hwf_code code = 0; code < HWF_CODES; code++)
                hwf_keep(assessment, code, hwf_part_named(HWF_PART_GPU, gpu->pci_address).text);
    }
}
