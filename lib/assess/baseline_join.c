/* What a baseline may learn after it was taken. It lowers nothing. Each function says whether it changed something. */
#include "assess/baseline.h"
#include "assess/class.h"
#include "assess/links.h"
#include "assess/machine_settings.h"
#include "assess/parts.h"
#include "base/text.h"
#include "model/part.h"
#include "model/serial_numbers.h"

/* For so long after a boot, or after the baseline was taken, drivers load and ports train. */
#define LEARNING_SECONDS (15 * 60)

static bool learn(struct hwf_integer *was, struct hwf_integer is)
{
    if (was->known || !is.known)
        return false;
    *was = is;
    return true;
}

static bool learn_text(char **was, const char *is)
{
    if (*was || !is)
        return false;
    *was = strdup(is);
    return *was;
}

static bool is_same_id(const char *was, const char *is)
{
    return is && hwf_text_equal(was, is);
}

/* The slot is what tells the part while its driver is not loaded, so it must be the present one. */
static bool follow_to_slot(char **was, const char *is, const char *old_id, const char *id)
{
    if (!is || !is_same_id(old_id, id) || hwf_text_equal(*was, is))
        return learn_text(was, is);
    hwf_text_set(was, is);
    return true;
}

static bool raise_to(struct hwf_integer *was, struct hwf_integer is)
{
    if (!is.known || (was->known && was->value >= is.value))
        return false;
    *was = is;
    return true;
}

static bool raise_flag(struct hwf_flag *was, struct hwf_flag is)
{
    if (was->value || !is.value)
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
    if (!was->upstream_hops.known && is->upstream_hops.known) {
        const struct hwf_pcie_link hops = {.upstream_hops = is->upstream_hops};

        changed |= hwf_record_fill(&hwf_pcie_link_record, was, &hops) >= 0;
        HWF_EACH(hop, was->upstream_hops)
            hop->generation = (struct hwf_integer){0};
    }
    for (size_t i = 0; was->upstream_hops.count == is->upstream_hops.count && i < is->upstream_hops.count; i++) {
        const struct hwf_pcie_hop *hop = &is->upstream_hops.items[i];

        changed |= raise_to(&was->upstream_hops.items[i].width, hop->width);
        if (hwf_link_is_awake(*hop, load))
            changed |= raise_to(&was->upstream_hops.items[i].generation, hop->generation);
    }
    return changed;
}

static bool join_driver(struct hwf_flag *bound, char **driver, const char *is)
{
    if (!is || hwf_is_passthrough_driver(is))
        return false;
    if (hwf_is_passthrough_driver(*driver) || (hwf_is_display_driver(*driver) && !hwf_is_display_driver(is)))
        free(HWF_TAKE(*driver));
    if (!learn_text(driver, is))
        return false;
    *bound = hwf_flag(true);
    return true;
}

/* The peers tell later which links went with a GPU that left. They are of use only under the baseline's addresses. */
static bool join_gpu_links(struct hwf_gpu *was, const struct hwf_gpu *is)
{
    const struct hwf_gpu links = {.peers = is->peers};
    HWF_CLEANUP(hwf_gpu_clear) struct hwf_gpu fresh = {0};

    if (hwf_gpu_counts_links_otherwise(was, is) || !raise_to(&was->active_links, is->active_links))
        return false;
    if (hwf_text_equal(was->pci_address, is->pci_address))
        hwf_record_fill(&hwf_gpu_record, &fresh, &links);
    HWF_SWAP(was->peers, fresh.peers);
    return true;
}

static bool join_gpu(struct hwf_gpu *was, const struct hwf_gpu *is, bool is_sure)
{
    bool changed = join_driver(&was->bound, &was->driver, is->driver);

    changed |= raise_flag(&was->listed, is->listed);
    if (was->pci_id && is->pci_id && strcmp(was->pci_id, is->pci_id) != 0)
        return changed;
    changed |= join_link(&was->pcie, &is->pcie, hwf_gpu_load(is));
    if (!was->active_links.known && !hwf_text_equal(is->partition_mode, "mig"))
        changed |= learn_text(&was->partition_mode, is->partition_mode);
    changed |= join_gpu_links(was, is);
    changed |= learn(&was->memory_bytes, is->memory_bytes);
    if (hwf_text_equal(is->fabric_state, "ready") && !hwf_text_equal(was->fabric_state, "ready")) {
        hwf_text_set(&was->fabric_state, is->fabric_state);
        changed = true;
    }
    if (is_sure) {
        changed |= learn_text(&was->uuid, is->uuid);
        changed |= follow_to_slot(&was->slot, is->slot, was->uuid, is->uuid);
    }
    return changed;
}

static int port_rank(const struct hwf_infiniband_port *port)
{
    return hwf_infiniband_port_has_link(port) + hwf_infiniband_port_is_active(port);
}

static int replace(const struct hwf_record *record, void *was, const void *is)
{
    hwf_record_clear(record, was);
    return hwf_record_fill(record, was, is) < 0 ? -ENOMEM : 1;
}

static int join_infiniband_port(struct hwf_device *card, const struct hwf_infiniband_port *is)
{
    struct hwf_infiniband_port *was = NULL;

    HWF_EACH(port, card->infiniband_ports)
        if (port->port == is->port)
            was = port;
    if (was && port_rank(is) <= port_rank(was))
        return port_rank(is) > 0 && raise_to(&was->rate_bits_per_second, is->rate_bits_per_second);
    was = was ? was : HWF_LIST_ADD(card->infiniband_ports);
    return was ? replace(&hwf_infiniband_port_record, was, is) : -ENOMEM;
}

static int join_interface(struct hwf_device *card, const struct hwf_device *present, size_t position)
{
    const struct hwf_network_interface *is = &present->interfaces.items[position];
    ssize_t index = hwf_find_interface(card, present, position);
    struct hwf_network_interface *was = index < 0 ? NULL : &card->interfaces.items[index];

    if (was && (hwf_interface_is_up(was) || !hwf_interface_is_up(is)))
        return hwf_interface_is_up(is) && raise_to(&was->speed_bits_per_second, is->speed_bits_per_second);
    if (!was && card->interfaces.count >= present->interfaces.count)
        return 0;
    was = was ? was : HWF_LIST_ADD(card->interfaces);
    return was ? replace(&hwf_network_interface_record, was, is) : -ENOMEM;
}

/* Later, a port that comes up is a spare one that someone has borrowed, unless it is the card's only one in use. */
static int join_card(struct hwf_device *was, const struct hwf_device *is, bool is_learning, bool is_sure)
{
    int changed = join_driver(&was->bound, &was->driver, is->driver);

    if (!hwf_text_equal(was->pci_id, is->pci_id))
        return changed;
    changed |= join_link(&was->pcie, &is->pcie, hwf_card_load(is));
    changed |= learn_text(&was->fabric, is->fabric);
    if (is_sure) {
        changed |= learn_text(&was->fingerprint, is->fingerprint);
        changed |= follow_to_slot(&was->slot, is->slot, was->fingerprint, is->fingerprint);
    }

    bool had_no_ports = was->infiniband_ports.count + was->interfaces.count == 0;
    if (!is_learning && !had_no_ports && !(hwf_card_is_fabric(is, NULL) && !hwf_card_is_in_use(was)))
        return changed;
    HWF_EACH(port, is->infiniband_ports)
        changed |= join_infiniband_port(was, port);
    for (size_t i = 0; i < is->interfaces.count; i++)
        changed |= join_interface(was, is, i);
    return changed < 0 ? -ENOMEM : changed;
}

static bool all_are_paired(const ssize_t *partners, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (partners[i] < 0)
            return false;
    return true;
}

/* A new array that tells for each present part whether it has a partner. */
static bool *mark_paired(const ssize_t *partners, size_t were, size_t are)
{
    bool *paired = calloc(are + 1, sizeof *paired);

    for (size_t i = 0; paired && i < were; i++)
        if (partners[i] >= 0)
            paired[partners[i]] = true;
    return paired;
}

/* The list stays empty for as long as no part has moved. */
static int note_address(struct hwf_strings *seen, size_t index, const char *last, const char *now)
{
    if (!now || hwf_text_equal(last, now))
        return 0;
    while (seen->count <= index)
        if (hwf_strings_add(seen, "") < 0)
            return -ENOMEM;
    hwf_text_set(&seen->items[index], now);
    return seen->items[index] ? 1 : -ENOMEM;
}

static int add_gpu(struct hwf_baseline *baseline, const struct hwf_gpu *is)
{
    struct hwf_gpu *gpu = HWF_LIST_ADD(baseline->gpus.gpus);

    if (!gpu || hwf_record_fill(&hwf_gpu_record, gpu, is) < 0 ||
        hwf_strings_add(&baseline->added, hwf_part_named(HWF_PART_GPU, is->pci_address).text) < 0)
        return -ENOMEM;
    hwf_gpu_forget_the_moment(gpu);
    return 1;
}

/* While one is missing, the pairing may be a guess, and a part that seems new may be the missing one. */
static int join_gpus(struct hwf_baseline *baseline, const struct hwf_gpus *is, const struct hwf_readings *readings,
                     const ssize_t *partners)
{
    size_t were = baseline->gpus.gpus.count;
    HWF_AUTO_FREE bool *paired = mark_paired(partners, were, is->gpus.count);
    bool is_sure = all_are_paired(partners, were);
    int changed = paired ? 0 : -ENOMEM;

    for (size_t i = 0; i < were; i++) {
        const struct hwf_gpu *gpu = partners[i] < 0 ? NULL : &is->gpus.items[partners[i]];

        if (gpu)
            changed |= join_gpu(&baseline->gpus.gpus.items[i], gpu, is_sure);
        if (gpu && (is_sure || is_same_id(baseline->gpus.gpus.items[i].uuid, gpu->uuid)))
            changed |= note_address(&baseline->gpu_addresses, i, hwf_last_gpu_address(baseline, i), gpu->pci_address);
    }
    for (size_t k = 0; paired && is_sure && k < is->gpus.count; k++) {
        const char *address = is->gpus.items[k].pci_address;

        if (paired[k] || !address)
            continue;
        changed |= add_gpu(baseline, &is->gpus.items[k]);
        if (hwf_strings_contain(&readings->pci_addresses, address))
            changed |= hwf_strings_add(&baseline->gpus_on_bus, address);
    }
    return changed < 0 ? -ENOMEM : changed;
}

static int add_card(struct hwf_baseline *baseline, const struct hwf_device *is)
{
    struct hwf_device *card = HWF_LIST_ADD(baseline->devices.devices);

    if (!card || hwf_record_fill(&hwf_device_record, card, is) < 0 ||
        hwf_strings_add(&baseline->added, hwf_part_named(HWF_PART_PCI, is->pci_address).text) < 0)
        return -ENOMEM;
    hwf_link_forget_idle_speed(&card->pcie, hwf_card_load(card));
    return 1;
}

static bool is_kind_missing(const struct hwf_devices *was, const ssize_t *partners, size_t were, const char *kind)
{
    for (size_t i = 0; i < were; i++)
        if (partners[i] < 0 && was->devices.items[i].pci_address && hwf_text_equal(was->devices.items[i].kind, kind))
            return true;
    return false;
}

/* Drives and Ethernet cards are plugged in and out on purpose, so only those that come with a boot are learnt. */
static int join_cards(struct hwf_baseline *baseline, const struct hwf_devices *is, const ssize_t *partners,
                      bool is_learning)
{
    size_t were = baseline->devices.devices.count;
    HWF_AUTO_FREE bool *paired = mark_paired(partners, were, is->devices.count);
    int changed = paired ? 0 : -ENOMEM;

    is_learning |= !baseline->devices.devices.known;
    for (size_t i = 0; i < were; i++) {
        const struct hwf_device *card = partners[i] < 0 ? NULL : &is->devices.items[partners[i]];
        bool is_sure = card && !is_kind_missing(&baseline->devices, partners, were, card->kind);

        if (card)
            changed |= join_card(&baseline->devices.devices.items[i], card, is_learning, is_sure);
        if (is_sure || (card && is_same_id(baseline->devices.devices.items[i].fingerprint, card->fingerprint)))
            changed |=
                note_address(&baseline->card_addresses, i, hwf_last_card_address(baseline, i), card->pci_address);
    }
    for (size_t k = 0; paired && k < is->devices.count; k++) {
        const struct hwf_device *card = &is->devices.items[k];

        if (!paired[k] && card->pci_address && (is_learning || hwf_card_is_fabric(card, NULL)) &&
            !is_kind_missing(&baseline->devices, partners, were, card->kind))
            changed |= add_card(baseline, card);
    }
    return changed < 0 ? -ENOMEM : changed;
}

/* Only modules that the baseline could not read at all are learnt: any other difference is for an operator to see. */
static int join_modules(struct hwf_devices *was, const struct hwf_devices *is)
{
    const struct hwf_devices modules = {.dimms = is->dimms};
    bool changed = false;

    if (was->dimms.count == 0 && is->dimms.count > 0) {
        was->dimms.known = false;
        return hwf_record_fill(&hwf_devices_record, was, &modules) < 0 ? -ENOMEM : 1;
    }
    for (size_t i = 0; was->dimms.count == is->dimms.count && i < is->dimms.count; i++)
        if (hwf_text_equal(was->dimms.items[i].locator, is->dimms.items[i].locator))
            changed |= learn_text(&was->dimms.items[i].fingerprint, is->dimms.items[i].fingerprint);
    return changed;
}

static bool join_host(struct hwf_baseline *baseline, const struct hwf_facts *facts)
{
    struct hwf_topology *was = &baseline->topology;
    const struct hwf_topology *is = &facts->topology;
    bool changed = learn(&was->counts.threads, is->counts.threads);

    changed |= learn(&was->counts.cores, is->counts.cores);
    changed |= learn(&was->memory_bytes, is->memory_bytes);
    changed |= learn(&was->installed_memory_bytes, is->installed_memory_bytes);
    changed |= learn(&baseline->pim.counts.working_dpus, facts->pim.counts.working_dpus);
    if (baseline->pim.counts.ranks.value == 0 && facts->pim.counts.ranks.value > 0)
        changed |= raise_to(&baseline->pim.counts.ranks, facts->pim.counts.ranks);
    return changed;
}

/* Limits under which all the memory is still there explain no later loss. */
static bool join_memory_limits(struct hwf_baseline *baseline, const struct hwf_facts *facts, const char *limits)
{
    if (!limits || hwf_text_equal(baseline->memory_limits, limits) ||
        facts->topology.memory_bytes.value < baseline->topology.memory_bytes.value - HWF_GIB)
        return false;
    hwf_text_set(&baseline->memory_limits, limits);
    return true;
}

/* Only within the boot that took it: in any other, this may be a clone that has yet to get its name. */
static int join_identity(struct hwf_identity *was, const struct hwf_identity *is)
{
    int changed = learn_text(&was->hostname, is->hostname);

    if (was->hardware.count == 0)
        HWF_EACH(id, is->hardware)
            changed |= hwf_strings_add(&was->hardware, *id) < 0 ? -ENOMEM : 1;
    return changed;
}

static int join_libraries(struct hwf_baseline *baseline, const struct hwf_gpus *gpus)
{
    int changed = 0;

    HWF_EACH(backend, gpus->backends)
        if (gpus->gpus.count > 0 && backend->status == HWF_BACKEND_OK && backend->name &&
            !hwf_strings_contain(&baseline->working_libraries, backend->name))
            changed |= hwf_strings_add(&baseline->working_libraries, backend->name) < 0 ? -ENOMEM : 1;
    return changed;
}

static int join_figures(struct hwf_baseline *baseline, const struct hwf_facts *facts)
{
    HWF_AUTO_PAIRS struct hwf_pairs pairs = {0};

    if (facts->calibration.results.count == 0)
        return 0;
    if (hwf_pairs_make(baseline, &facts->gpus, &facts->devices, &pairs) < 0)
        return -ENOMEM;
    HWF_AUTO_JSON json_t *subjects = hwf_gpu_subjects_in(baseline, &facts->gpus, &pairs);
    return subjects ? hwf_figures_join(&baseline->figures, subjects, &facts->calibration, HWF_FIGURE_FIRST) : -ENOMEM;
}

/* By the uptime, since the clock is often set during a first boot. Only a recording may lack it. */
static bool is_learning_time(const struct hwf_baseline *baseline, const struct hwf_readings *readings,
                             struct hwf_time now)
{
    int64_t age_usec = now.usec - baseline->taken_at.usec;
    double start = hwf_baseline_is_of_this_boot(baseline, readings) ? baseline->uptime_seconds.value : 0;

    if (readings->uptime_seconds > 0)
        return readings->uptime_seconds < start + LEARNING_SECONDS;
    return !baseline->accepted && age_usec >= 0 && age_usec < LEARNING_SECONDS * HWF_SECOND;
}

/* GPUs that come late belong to the class. */
static int join_class(struct hwf_baseline *baseline)
{
    const struct hwf_facts view = {.topology = baseline->topology, .gpus = baseline->gpus};
    char *class = hwf_class_of(&view);

    if (!class)
        return -ENOMEM;
    free(baseline->class);
    baseline->class = class;
    return 1;
}

int hwf_baseline_join(struct hwf_baseline *baseline, const struct hwf_facts *facts, const struct hwf_readings *readings,
                      bool booting, struct hwf_time now)
{
    HWF_AUTO_PAIRS struct hwf_pairs pairs = {0};
    bool is_learning = is_learning_time(baseline, readings, now);
    size_t gpus = baseline->gpus.gpus.count;

    if (hwf_pairs_make(baseline, &facts->gpus, &facts->devices, &pairs) < 0)
        return -ENOMEM;
    int changed = join_gpus(baseline, &facts->gpus, readings, pairs.gpus);
    for (size_t i = gpus; booting && i < baseline->gpus.gpus.count; i++)
        hwf_gpu_forget_early_settings(&baseline->gpus.gpus.items[i]);
    if (baseline->gpus.gpus.count > gpus)
        changed |= join_class(baseline);
    changed |= join_cards(baseline, &facts->devices, pairs.cards, is_learning);
    changed |= join_modules(&baseline->devices, &facts->devices);
    changed |= join_host(baseline, facts);
    changed |= join_memory_limits(baseline, facts, readings->command_line.memory_limits);
    changed |= hwf_baseline_learn_settings(baseline, facts, booting);
    changed |= join_libraries(baseline, &facts->gpus);
    changed |= join_figures(baseline, facts);
    if (hwf_baseline_is_of_this_boot(baseline, readings))
        changed |= join_identity(&baseline->machine, &readings->identity);

    if (changed)
        hwf_drop_serial_numbers(&hwf_baseline_record, baseline);

    /* Without a boot id, a later boot would pass for this one once it is as old. */
    if (baseline->uptime_seconds.known && !baseline->boot_id &&
        (!is_learning || !hwf_baseline_is_of_this_boot(baseline, readings))) {
        baseline->uptime_seconds = (struct hwf_number){0};
        changed |= 1;
    }
    return changed < 0 ? -ENOMEM : changed;
}
