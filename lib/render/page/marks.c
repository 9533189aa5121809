/* The list of marks, and the rules for CPUs and memory. */
#include "assess/checks/check.h"
#include "base/cpus.h"
#include "base/text.h"
#include "events/parts.h"
#include "render/page/marks_place.h"

/* Usable memory varies a little with the kernel and the firmware. */
#define SHRUNK_SHARE 0.98

static void add(struct hwf_placing *placing, const void *entry, bool is_inside)
{
    if (!entry)
        return;
    placing->next.entry = entry;
    placing->next.is_inside = is_inside;
    placing->failed |= HWF_LIST_APPEND(*placing->marks, placing->next) < 0;
    placing->next.is_first = false;
}

void hwf_place_on(struct hwf_placing *placing, const void *entry)
{
    add(placing, entry, false);
}

void hwf_place_inside(struct hwf_placing *placing, const void *entry)
{
    add(placing, entry, true);
}

static bool is_placed(const struct hwf_placing *placing)
{
    return !placing->next.is_first;
}

/* May be NULL. */
static const struct hwf_baseline *basis_of(const struct hwf_placing *placing)
{
    bool is_reference = hwf_text_equal(placing->next.finding->basis, HWF_BASIS_REFERENCE);

    return is_reference ? placing->input->reference : placing->input->baseline;
}

static void place_core(struct hwf_placing *placing, struct hwf_part part)
{
    hwf_place_on(placing, hwf_part_core(part, &placing->input->facts->topology));
}

static void place_cpu(struct hwf_placing *placing, struct hwf_part part)
{
    struct hwf_integer cpu = hwf_part_number(part);

    HWF_EACH(core, placing->input->facts->topology.cores)
        if (cpu.known && cpu.value < HWF_CPU_LIMIT && core->cpus && hwloc_bitmap_isset(core->cpus, cpu.value))
            hwf_place_on(placing, core);
}

static void place_package(struct hwf_placing *placing, struct hwf_part part)
{
    struct hwf_integer id = hwf_part_number(part);

    HWF_EACH(package, placing->input->facts->topology.packages)
        if (id.known && package->id == id.value)
            hwf_place_on(placing, package);
}

static void place_numa_node(struct hwf_placing *placing, struct hwf_part part)
{
    struct hwf_integer id = hwf_part_number(part);

    HWF_EACH(node, placing->input->facts->topology.numa_nodes)
        if (id.known && node->id == id.value)
            hwf_place_on(placing, node);
}

static void place_pim(struct hwf_placing *placing, HWF_UNUSED struct hwf_part part)
{
    const struct hwf_pim *pim = &placing->input->facts->pim;

    hwf_place_on(placing, pim->ranks.count > 0 ? pim : NULL);
}

/* The firmware and EDAC name the same modules differently. */
static void place_lost_modules(struct hwf_placing *placing, const struct hwf_devices *was)
{
    const struct hwf_devices *is = &placing->input->facts->devices;
    HWF_AUTO_INDEX struct hwf_index present = {0};

    if (is->dimms.count == 0 || is->dimms.count >= was->dimms.count ||
        !hwf_text_equal(is->dimms.items[0].source, was->dimms.items[0].source))
        return;
    HWF_EACH(module, is->dimms)
        hwf_index_set(&present, module->locator, NULL, 0);
    HWF_EACH(module, was->dimms)
        if (module->locator && hwf_index_find(&present, module->locator, NULL) < 0)
            hwf_place_on(placing, module);
    placing->failed |= present.failed;
}

static void place_shrunk_nodes(struct hwf_placing *placing, const struct hwf_topology *was)
{
    const struct hwf_topology *is = &placing->input->facts->topology;

    for (size_t i = 0; was->numa_nodes.count == is->numa_nodes.count && i < is->numa_nodes.count; i++) {
        const struct hwf_numa_node *old = &was->numa_nodes.items[i], *node = &is->numa_nodes.items[i];

        if (old->id == node->id && node->memory_bytes.known && !hwf_text_equal(old->memory_kind, "gpu") &&
            node->memory_bytes.value < SHRUNK_SHARE * old->memory_bytes.value)
            hwf_place_on(placing, node);
    }
}

static void place_lost_memory(struct hwf_placing *placing, const struct hwf_baseline *basis)
{
    place_lost_modules(placing, &basis->devices);
    if (!is_placed(placing))
        place_shrunk_nodes(placing, &basis->topology);
}

/* A driver's label is matched with the firmware's locators as it is for an event. */
static void place_label(struct hwf_placing *placing, const char *label)
{
    const struct hwf_facts *facts = placing->input->facts;
    HWF_CLEANUP(hwf_event_clear) struct hwf_event event = {0};

    hwf_text_set(&event.subject, hwf_part_named(HWF_PART_DIMM, label).text);
    hwf_event_place(&event, &(struct hwf_known_parts){.gpus = &facts->gpus, .devices = &facts->devices}, 1);
    HWF_EACH(module, facts->devices.dimms)
        if (event.slot && hwf_text_equal(module->locator, event.slot))
            hwf_place_on(placing, module);
}

/* A boot resets the counters, and the finding keeps the fingerprints. A word that lists several suspects names none. */
static void place_suspects(struct hwf_placing *placing)
{
    HWF_AUTO_STRINGS struct hwf_strings ids = {0};

    if (placing->next.finding->part_id)
        placing->failed |= hwf_strings_split(&ids, placing->next.finding->part_id, " ") < 0;
    HWF_EACH(module, placing->input->facts->devices.dimms)
        if (module->fingerprint && hwf_strings_contain(&ids, module->fingerprint))
            hwf_place_on(placing, module);
}

static void place_module(struct hwf_placing *placing, struct hwf_part part)
{
    place_label(placing, part.name);
}

static void place_controller(struct hwf_placing *placing, struct hwf_part part)
{
    if (hwf_code_of(placing->next.finding->code) != HWF_ECC_UNCORRECTED)
        return;
    HWF_EACH(controller, placing->input->facts->devices.ecc)
        HWF_EACH(module, controller->modules)
            if (hwf_text_equal(controller->name, part.name) && module->uncorrected.value > 0)
                place_label(placing, module->name);
    if (!is_placed(placing))
        place_suspects(placing);
}

static hwf_place_rule *const rules[HWF_PART_TYPES] = {
    [HWF_PART_NUMA] = place_numa_node,  [HWF_PART_CORE] = place_core,
    [HWF_PART_GPU] = hwf_place_pci,     [HWF_PART_PIM] = place_pim,
    [HWF_PART_PACKAGE] = place_package, [HWF_PART_CPU] = place_cpu,
    [HWF_PART_DIMM] = place_module,     [HWF_PART_MEMORY_CONTROLLER] = place_controller,
    [HWF_PART_PCI] = hwf_place_pci,     [HWF_PART_NVME] = hwf_place_named,
    [HWF_PART_PORT] = hwf_place_named,
};

static void place(struct hwf_placing *placing, const struct hwf_finding *finding, bool is_silenced)
{
    const struct hwf_facts *facts = placing->input->facts;
    struct hwf_part part = hwf_part_of(finding->subject);
    enum hwf_code code = hwf_code_of(finding->code);

    placing->next = (struct hwf_mark){
        .finding = finding, .rank = placing->next.rank + 1, .is_first = true, .is_silenced = is_silenced};
    if (code == HWF_CPUS_MISSING && basis_of(placing))
        hwf_place_lost_cpus(placing, &basis_of(placing)->topology);
    else if (code == HWF_MEMORY_SHRUNK && basis_of(placing))
        place_lost_memory(placing, basis_of(placing));
    else if (rules[part.type])
        rules[part.type](placing, part);

    if (!is_placed(placing) && hwf_is_host_memory(finding->subject))
        hwf_place_inside(placing, &facts->devices.dimms);
    else if (!is_placed(placing))
        hwf_place_inside(placing, &facts->health);
}

static int by_place(const void *first, const void *second)
{
    const struct hwf_mark *a = first, *b = second;

    if (a->entry != b->entry)
        return (uintptr_t)a->entry < (uintptr_t)b->entry ? -1 : 1;
    if (a->is_inside != b->is_inside)
        return a->is_inside ? 1 : -1;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

int hwf_marks_make(const struct hwf_page_input *input, struct hwf_marks *ret)
{
    const struct hwf_health *health = &input->facts->health;
    struct hwf_placing placing = {.input = input, .marks = ret};

    if (health->findings.count + health->silenced.count == 0)
        return 0;
    hwf_list_pci_entries(&placing);
    HWF_EACH(finding, health->findings)
        place(&placing, finding, false);
    HWF_EACH(finding, health->silenced)
        place(&placing, finding, true);
    HWF_LIST_SORT(*ret, by_place);

    bool failed = placing.failed || placing.pci_index.failed;
    free(placing.pci.items);
    hwf_index_clear(&placing.pci_index);
    return failed ? -ENOMEM : 0;
}

void hwf_marks_clear(struct hwf_marks *marks)
{
    HWF_EACH(core, marks->lost_cores)
        hwf_core_clear(core);
    free(marks->lost_cores.items);
    free(marks->items);
    *marks = (struct hwf_marks){0};
}

/* The position of the first mark that does not sort before KEY. */
static size_t position_of(const struct hwf_marks *marks, const struct hwf_mark *key)
{
    size_t low = 0, high = marks->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (by_place(&marks->items[middle], key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct hwf_marks hwf_marks_at(const struct hwf_marks *marks, const void *entry, bool is_inside)
{
    size_t first = position_of(marks, &(struct hwf_mark){.entry = entry, .is_inside = is_inside});
    size_t end = position_of(marks, &(struct hwf_mark){.entry = entry, .is_inside = is_inside, .rank = SIZE_MAX});

    return (struct hwf_marks){.items = end > first ? marks->items + first : NULL, .count = end - first};
}
