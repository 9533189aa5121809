/* What a baseline may learn after it was taken. Each function says whether it changed something. */
#include "assess/baseline.h"
#include "assess/links.h"
#include "assess/parts.h"

/* The first start is often part of the first boot, when drivers load and ports still train. */
#define SETTLING_USEC (15 * HWF_MINUTE)

static bool learn(struct hwf_integer *was, struct hwf_integer is)
{
    if (was->known || !is.known)
        return false;
    *was = is;
    return true;
}

static bool raise_to(struct hwf_integer *was, struct hwf_integer is)
{
    if (!is.known || (was->known && was->value >= is.value))
        return false;
    *was = is;
    return true;
}

/* An idle link hides what it can do, so the best that was ever seen counts. */
static bool join_link(struct hwf_pcie_link *was, const struct hwf_pcie_link *is, enum hwf_load load)
{
    bool changed = raise_to(&was->width, is->width);

    if (hwf_link_is_awake(hwf_own_link(is), load))
        changed |= raise_to(&was->generation, is->generation);
    for (size_t i = 0; was->upstream_hops.count == is->upstream_hops.count && i < is->upstream_hops.count; i++) {
        const struct hwf_pcie_hop *hop = &is->upstream_hops.items[i];

        changed |= raise_to(&was->upstream_hops.items[i].width, hop->width);
        if (hwf_link_is_awake(*hop, load))
            changed |= raise_to(&was->upstream_hops.items[i].generation, hop->generation);
    }
    return changed;
}

static bool join_gpu(struct hwf_gpu *was, const struct hwf_gpu *is, bool settling)
{
    bool changed = join_link(&was->pcie, &is->pcie, hwf_gpu_load(is));

    changed |= settling ? raise_to(&was->active_links, is->active_links) : learn(&was->active_links, is->active_links);
    changed |= learn(&was->memory_bytes, is->memory_bytes);
    if (!was->ecc.enabled.known && is->ecc.enabled.known) {
        was->ecc.enabled = is->ecc.enabled;
        changed = true;
    }
    return changed;
}

static size_t ports_in_use(const struct hwf_device *card)
{
    size_t count = 0;

    HWF_EACH(port, card->infiniband_ports)
        count += hwf_infiniband_port_has_link(port) + hwf_infiniband_port_is_active(port);
    HWF_EACH(interface, card->interfaces)
        count += hwf_interface_is_up(interface);
    return count;
}

static int join_card(struct hwf_device *was, const struct hwf_device *is, bool settling)
{
    HWF_CLEANUP(hwf_device_clear) struct hwf_device fresh = {0};
    bool changed = join_link(&was->pcie, &is->pcie, hwf_card_load(is));

    if (!settling || ports_in_use(is) <= ports_in_use(was))
        return changed;
    if (hwf_record_fill(&hwf_device_record, &fresh, is) < 0)
        return -ENOMEM;

    /* The card as it is now, but with the best link that was seen. */
    HWF_SWAP(*was, fresh);
    HWF_SWAP(was->pcie, fresh.pcie);
    return 1;
}

static int join_parts(struct hwf_baseline *baseline, const struct hwf_facts *facts, bool settling)
{
    HWF_AUTO_FREE ssize_t *gpus = hwf_pair_gpus(&baseline->gpus, &facts->gpus);
    HWF_AUTO_FREE ssize_t *cards = hwf_pair_cards(&baseline->devices, &facts->devices);
    bool changed = false;

    if (!gpus || !cards)
        return -ENOMEM;
    for (size_t i = 0; i < baseline->gpus.gpus.count; i++)
        if (gpus[i] >= 0)
            changed |= join_gpu(&baseline->gpus.gpus.items[i], &facts->gpus.gpus.items[gpus[i]], settling);
    for (size_t i = 0; i < baseline->devices.devices.count; i++) {
        if (cards[i] < 0)
            continue;
        int r = join_card(&baseline->devices.devices.items[i], &facts->devices.devices.items[cards[i]], settling);
        if (r < 0)
            return r;
        changed |= r > 0;
    }
    return changed;
}

/* Where the PCI tree does not show them, a baseline that was taken while the probes failed knows of no GPU at all. */
static int join_first_gpus(struct hwf_baseline *baseline, const struct hwf_facts *facts, bool settling)
{
    HWF_AUTO_BASELINE struct hwf_baseline fresh = {0};

    if (baseline->gpus.gpus.count > 0 || facts->gpus.gpus.count == 0 || (baseline->gpus.gpus.known && !settling))
        return 0;
    if (hwf_baseline_take(facts, &(struct hwf_readings){0}, false, baseline->taken_at, &fresh) < 0)
        return -ENOMEM;
    HWF_SWAP(baseline->class, fresh.class);
    HWF_SWAP(baseline->gpus, fresh.gpus);
    return 1;
}

int hwf_baseline_join(struct hwf_baseline *baseline, const struct hwf_facts *facts, struct hwf_time now)
{
    int64_t age_usec = now.usec - baseline->taken_at.usec;
    bool settling = !baseline->accepted && age_usec >= 0 && age_usec < SETTLING_USEC;

    int gpus = join_first_gpus(baseline, facts, settling);
    int parts = join_parts(baseline, facts, settling);
    int figures = hwf_figures_join(&baseline->figures, &facts->calibration, HWF_FIGURE_FIRST);
    if (gpus < 0 || parts < 0 || figures < 0)
        return -ENOMEM;

    bool changed = gpus > 0 || parts > 0 || figures > 0;
    changed |= learn(&baseline->topology.counts.threads, facts->topology.counts.threads);
    changed |= learn(&baseline->topology.memory_bytes, facts->topology.memory_bytes);
    changed |= learn(&baseline->topology.installed_memory_bytes, facts->topology.installed_memory_bytes);
    changed |= learn(&baseline->pim.counts.working_dpus, facts->pim.counts.working_dpus);
    return changed;
}
