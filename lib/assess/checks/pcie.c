/* PCIe links: each device's own, and every hop above it. */
#include <inttypes.h>

#include "assess/checks/check.h"
#include "assess/links.h"
#include "base/text.h"

/* A device, and the way from it to the CPU. */
struct path {
    const struct hwf_pcie_link *link;
    struct hwf_part_text subject;
    struct hwf_part_label description;
    enum hwf_load load;
    enum hwf_load load_of_hops;
    bool carries_job_data;
};

/* What one link should do, and who says so. */
struct expected_link {
    struct hwf_integer width;
    struct hwf_integer generation;
    const char *source;
    const char *verb;
    enum hwf_status severity_of_lost_lanes;
};

/*
 * AMD's and Intel's GPUs have a bridge on the card: their own link always looks awake, and the hop above it idles.
 * NVIDIA's idle their own link, so while that is awake the hops above must be too.
 */
static struct path gpu_path(const struct hwf_gpu *gpu)
{
    enum hwf_load load = hwf_gpu_load(gpu);
    bool hops_are_awake = hwf_text_equal(gpu->vendor, "nvidia") && hwf_link_is_awake(hwf_own_link(&gpu->pcie), load);

    return (struct path){
        .link = &gpu->pcie,
        .subject = hwf_part_named(HWF_PART_GPU, gpu->pci_address),
        .description = hwf_describe_gpu(gpu),
        .load = load,
        .load_of_hops = hops_are_awake ? HWF_LOAD_IRRELEVANT : load,
        .carries_job_data = true,
    };
}

static struct path card_path(const struct hwf_device *card, bool carries_job_data)
{
    return (struct path){
        .link = &card->pcie,
        .subject = hwf_part_named(HWF_PART_PCI, card->pci_address),
        .description = hwf_describe_card(card),
        .load = hwf_card_load(card),
        .load_of_hops = hwf_card_load(card),
        .carries_job_data = carries_job_data,
    };
}

/* Step 0 is the device's own link. */
static struct hwf_pcie_hop hop_at(const struct hwf_pcie_link *link, size_t step)
{
    return step == 0 ? hwf_own_link(link) : link->upstream_hops.items[step - 1];
}

static void name_link(const struct path *path, size_t step, struct hwf_buffer *name)
{
    struct hwf_pcie_hop hop = hop_at(path->link, step);

    if (step == 0)
        hwf_buffer_printf(name, "the PCIe link of %s", path->description.text);
    else
        hwf_buffer_printf(name, "the PCIe link from %s to %s, above %s,", hop.upstream ? hop.upstream : "a port",
                          hop.downstream ? hop.downstream : "a switch", path->description.text);
}

static bool is_below(struct hwf_integer is, struct hwf_integer wanted)
{
    return is.known && wanted.known && is.value > 0 && is.value < wanted.value;
}

/* A finding on lanes holds numbers, and one on speed holds names like "Gen4". */
static bool may_persist(const struct hwf_finding *earlier, struct hwf_pcie_hop hop,
                        const struct expected_link *expected)
{
    if (json_is_integer(earlier->actual))
        return !hop.width.known || is_below(hop.width, expected->width);
    return !hop.generation.known || is_below(hop.generation, expected->generation);
}

static void judge_link(struct hwf_assessment *assessment, const struct path *path, size_t step,
                       const struct expected_link *expected)
{
    HWF_AUTO_BUFFER struct hwf_buffer name = {0};
    struct hwf_pcie_hop hop = hop_at(path->link, step);
    struct hwf_part_text subject = step == 0 ? path->subject : hwf_part_named(HWF_PART_PCI, hop.downstream);
    const struct hwf_finding *earlier = hwf_earlier(assessment, HWF_PCIE_LINK_DEGRADED, subject.text);
    enum hwf_load load = step == 0 ? path->load : path->load_of_hops;
    bool is_awake = hwf_link_is_awake(hop, load) ||
                    (expected->generation.known && hop.generation.value >= expected->generation.value);
    const char *when = load == HWF_LOAD_BUSY ? " under load" : "";

    name_link(path, step, &name);
    if (is_awake && is_below(hop.width, expected->width))
        hwf_report(assessment, HWF_PCIE_LINK_DEGRADED, expected->severity_of_lost_lanes, subject.text,
                   json_integer(expected->width.value), json_integer(hop.width.value),
                   "%s is x%" PRId64 "%s, and %s %s x%" PRId64, hwf_buffer_text(&name), hop.width.value, when,
                   expected->source, expected->verb, expected->width.value);
    else if (load != HWF_LOAD_MAYBE_IDLE && is_below(hop.generation, expected->generation))
        hwf_report(assessment, HWF_PCIE_LINK_DEGRADED, HWF_STATUS_WARNING, subject.text,
                   json_sprintf("Gen%" PRId64, expected->generation.value),
                   json_sprintf("Gen%" PRId64, hop.generation.value), "%s is Gen%" PRId64 "%s, and %s %s Gen%" PRId64,
                   hwf_buffer_text(&name), hop.generation.value, when, expected->source, expected->verb,
                   expected->generation.value);
    else if (earlier && may_persist(earlier, hop, expected))
        hwf_keep(assessment, HWF_PCIE_LINK_DEGRADED, subject.text);
}

/* The card was moved, or the firmware divides the slot: the link does all that it now can. */
static bool has_narrower_slot(const struct hwf_pcie_link *was, const struct hwf_pcie_link *is)
{
    return is_below(is->slot_max_width, was->slot_max_width) && is->width.value == is->slot_max_width.value &&
           is->max_width.value == was->max_width.value;
}

static struct hwf_integer at_most(struct hwf_integer value, struct hwf_integer limit)
{
    return value.known && limit.known ? hwf_integer(HWF_MIN(value.value, limit.value)) : (struct hwf_integer){0};
}

static bool differ(const char *a, const char *b)
{
    return a && b && strcmp(a, b) != 0;
}

/* Another model in the same place is held to the old link as far as it can do that. */
static void compare_path(struct hwf_assessment *assessment, const struct hwf_pcie_link *was, struct path path,
                         bool is_other_model)
{
    size_t hops = path.link->upstream_hops.count == was->upstream_hops.count ? was->upstream_hops.count : 0;

    for (size_t step = 0; step <= hops; step++) {
        struct hwf_pcie_hop old = hop_at(was, step);
        bool is_critical = path.carries_job_data && !(step == 0 && has_narrower_slot(was, path.link));
        struct expected_link expected = {old.width, old.generation, assessment->origin, "has",
                                         is_critical ? HWF_STATUS_CRITICAL : HWF_STATUS_WARNING};

        if (is_other_model) {
            expected.width = at_most(old.width, hop_at(path.link, step).max_width);
            expected.generation = at_most(old.generation, hop_at(path.link, step).max_generation);
        }
        judge_link(assessment, &path, step, &expected);
    }
}

void hwf_compare_gpu_link(struct hwf_assessment *assessment, const struct hwf_gpu *was, const struct hwf_gpu *is)
{
    compare_path(assessment, &was->pcie, gpu_path(is), differ(was->pci_id, is->pci_id));
}

void hwf_compare_card_link(struct hwf_assessment *assessment, const struct hwf_device *was, const struct hwf_device *is)
{
    compare_path(assessment, &was->pcie, card_path(is, hwf_card_carries_job_data(was, &assessment->settings->fabric)),
                 differ(was->pci_id, is->pci_id));
}

/* No more than a warning: a board or a riser may wire fewer lanes than the chips at its ends have. */
static void check_ends(struct hwf_assessment *assessment, struct path path)
{
    for (size_t step = 0; step <= path.link->upstream_hops.count; step++) {
        struct hwf_pcie_hop hop = hop_at(path.link, step);
        struct expected_link expected = {hop.max_width, hop.max_generation, "both its ends", "can do",
                                         HWF_STATUS_WARNING};

        judge_link(assessment, &path, step, &expected);
    }
}

void hwf_check_link_ends(struct hwf_assessment *assessment)
{
    const struct hwf_baseline *baseline = assessment->baseline;
    HWF_AUTO_INDEX struct hwf_index accepted = {0};

    /* A virtual machine's ports are made up. */
    if (assessment->facts->topology.hypervisor)
        return;

    /* A link that an operator has accepted need only stay as it was. That does not cover a card that came later. */
    for (size_t i = 0; baseline && baseline->accepted && i < baseline->devices.devices.count; i++) {
        ssize_t partner = assessment->baseline_pairs.cards[i];

        if (partner >= 0 &&
            !hwf_baseline_has_added(baseline, HWF_PART_PCI, baseline->devices.devices.items[i].pci_address))
            hwf_index_set(&accepted, assessment->facts->devices.devices.items[partner].pci_address, NULL, 0);
    }
    HWF_EACH(gpu, assessment->facts->gpus.gpus)
        if (!hwf_accepted_gpu(assessment, gpu))
            check_ends(assessment, gpu_path(gpu));
    HWF_EACH(card, assessment->facts->devices.devices)
        if (!hwf_text_equal(card->kind, "display") && hwf_index_find(&accepted, card->pci_address, NULL) < 0)
            check_ends(assessment, card_path(card, false));
    assessment->failed |= accepted.failed;
}
