/* One walk over two baselines serves both purposes: to list one baseline, it is walked beside itself. */
#include "assess/inventory.h"

#include <inttypes.h>

#include "assess/machine_settings.h"
#include "assess/parts.h"
#include "base/cpus.h"
#include "base/json.h"
#include "base/text.h"
#include "model/part.h"

#define PART "part"
#define MEMORY_TOLERANCE 0.005
#define CLOCK_TOLERANCE 0.02
#define FIGURE_TOLERANCE 0.05

enum role {
    MAIN,
    DETAIL,   /* it is compared, but would fill pages in a list */
    IDENTITY, /* a detail that differs from machine to machine */
    MEASURED,
};

/* A field's help is its name in the list. test_inventory.c names the fields that have no row, and says why. */
struct row {
    struct hwf_field field;
    enum role role;
    double tolerance;
};

#define ROW(tag, member, name) .field = HWF_FIELD(tag, member, name)

static const struct row cpu_rows[] = {
    {ROW(hwf_topology, cpu.model, "model")},
    {ROW(hwf_topology, cpu.vendor, "vendor"), .role = DETAIL},
    {ROW(hwf_topology, cpu.soc, "system on a chip")},
    {ROW(hwf_topology, cpu.x86_64_level, "level"), .role = DETAIL},
    {ROW(hwf_topology, architecture, "architecture"), .role = DETAIL},
    {ROW(hwf_topology, counts.packages, "packages")},
    {ROW(hwf_topology, counts.cores, "cores")},
    {ROW(hwf_topology, counts.threads, "threads")},
    {{0}},
};

static const struct row core_kind_rows[] = {
    {ROW(hwf_core_kind, microarchitecture, "design"), .role = DETAIL},
    {ROW(hwf_core_kind, core_type, "type"), .role = DETAIL},
    {ROW(hwf_core_kind, max_frequency_hz, "highest clock"), .role = DETAIL, .tolerance = CLOCK_TOLERANCE},
    {{0}},
};

static const struct row memory_rows[] = {
    {ROW(hwf_topology, memory_bytes, "usable"), .tolerance = MEMORY_TOLERANCE},
    {ROW(hwf_topology, installed_memory_bytes, "installed")},
    {ROW(hwf_topology, counts.numa_nodes, "NUMA nodes")},
    {{0}},
};

static const struct row numa_rows[] = {
    {ROW(hwf_numa_node, memory_bytes, "memory"), .tolerance = MEMORY_TOLERANCE},
    {ROW(hwf_numa_node, memory_kind, "kind of memory"), .role = DETAIL},
    {ROW(hwf_numa_node, memory_side_cache_bytes, "memory-side cache"), .role = DETAIL},
    {{0}},
};

static const struct row module_rows[] = {
    {ROW(hwf_dimm, type, "type"), .role = DETAIL},
    {ROW(hwf_dimm, transfers_per_second, "speed"), .role = DETAIL},
    {ROW(hwf_dimm, manufacturer, "manufacturer"), .role = DETAIL},
    {ROW(hwf_dimm, part_number, "part number"), .role = DETAIL},
    {ROW(hwf_dimm, persistent, "persistent"), .role = DETAIL},
    {ROW(hwf_dimm, fingerprint, "fingerprint"), .role = IDENTITY},
    {ROW(hwf_dimm, serial_number, "serial number"), .role = IDENTITY},
    {{0}},
};

static const struct row system_rows[] = {
    {ROW(hwf_baseline, topology.hostname, "host name"), .role = IDENTITY},
    {ROW(hwf_baseline, topology.hypervisor, "hypervisor")},
    {ROW(hwf_baseline, devices.system.vendor, "vendor"), .role = DETAIL},
    {ROW(hwf_baseline, devices.system.product, "product")},
    {ROW(hwf_baseline, devices.system.board_vendor, "board vendor"), .role = DETAIL},
    {ROW(hwf_baseline, devices.system.board_name, "board")},
    {ROW(hwf_baseline, devices.system.board_version, "board revision"), .role = DETAIL},
    {ROW(hwf_baseline, devices.system.serial_number, "serial number"), .role = IDENTITY},
    {ROW(hwf_baseline, devices.system.board_serial_number, "board serial number"), .role = IDENTITY},
    {ROW(hwf_baseline, devices.system.chassis_serial_number, "chassis serial number"), .role = IDENTITY},
    {ROW(hwf_baseline, devices.system.bios_vendor, "BIOS vendor"), .role = DETAIL},
    {ROW(hwf_baseline, devices.system.bios_version, "BIOS")},
    {ROW(hwf_baseline, devices.system.bios_date, "BIOS date"), .role = DETAIL},
    {ROW(hwf_baseline, devices.system.microcode, "microcode")},
    {ROW(hwf_baseline, devices.system.kernel, "kernel")},
    {{0}},
};

static const struct row pim_rows[] = {
    {ROW(hwf_pim, counts.ranks, "ranks")},
    {ROW(hwf_pim, counts.dpu_slots, "DPU slots"), .role = DETAIL},
    {ROW(hwf_pim, counts.working_dpus, "working DPUs")},
    {ROW(hwf_pim, driver_version, "driver")},
    {{0}},
};

static const struct row rank_rows[] = {
    {ROW(hwf_pim_rank, numa_node, "NUMA node"), .role = DETAIL},
    {ROW(hwf_pim_rank, channel, "channel"), .role = DETAIL},
    {ROW(hwf_pim_rank, dpu_slots, "DPU slots"), .role = DETAIL},
    {ROW(hwf_pim_rank, mram_bytes_per_dpu, "memory of a DPU"), .role = DETAIL},
    {ROW(hwf_pim_rank, clock_hz, "clock"), .role = DETAIL},
    {ROW(hwf_pim_rank, part_number, "part number"), .role = DETAIL},
    {ROW(hwf_pim_rank, serial_number, "serial number"), .role = IDENTITY},
    {{0}},
};

static const struct row link_rows[] = {
    {ROW(hwf_pcie_link, width, "PCIe lanes")},
    {ROW(hwf_pcie_link, generation, "PCIe generation")},
    {ROW(hwf_pcie_link, max_width, "most PCIe lanes"), .role = DETAIL},
    {ROW(hwf_pcie_link, max_generation, "highest PCIe generation"), .role = DETAIL},
    {ROW(hwf_pcie_link, slot_max_width, "lanes of the slot"), .role = DETAIL},
    {ROW(hwf_pcie_link, slot_max_generation, "generation of the slot"), .role = DETAIL},
    {ROW(hwf_pcie_link, responds, "responds"), .role = DETAIL},
    {{0}},
};

static const struct row hop_rows[] = {
    {ROW(hwf_pcie_hop, width, "lanes")},
    {ROW(hwf_pcie_hop, generation, "generation")},
    {ROW(hwf_pcie_hop, max_width, "most lanes"), .role = DETAIL},
    {ROW(hwf_pcie_hop, max_generation, "highest generation"), .role = DETAIL},
    {{0}},
};

static const struct row gpu_rows[] = {
    {ROW(hwf_gpu, pci_address, "address"), .role = DETAIL},
    {ROW(hwf_gpu, pci_id, "PCI id"), .role = DETAIL},
    {ROW(hwf_gpu, uuid, "UUID"), .role = IDENTITY},
    {ROW(hwf_gpu, serial_number, "serial number"), .role = IDENTITY},
    {ROW(hwf_gpu, slot, "slot"), .role = DETAIL},
    {ROW(hwf_gpu, numa_node, "NUMA node"), .role = DETAIL},
    {ROW(hwf_gpu, memory_bytes, "memory"), .tolerance = MEMORY_TOLERANCE},
    {ROW(hwf_gpu, compute_units, "compute units"), .role = DETAIL},
    {ROW(hwf_gpu, max_clock_hz, "highest clock"), .role = DETAIL},
    {ROW(hwf_gpu, active_links, "links to peers")},
    {ROW(hwf_gpu, fabric_state, "fabric state"), .role = DETAIL},
    {ROW(hwf_gpu, listed, "listed by its library"), .role = DETAIL},
    {ROW(hwf_gpu, driver_version, "driver")},
    {ROW(hwf_gpu, firmware_version, "firmware")},
    {{0}},
};

static const struct row card_rows[] = {
    {ROW(hwf_device, pci_address, "address"), .role = DETAIL},
    {ROW(hwf_device, pci_id, "PCI id"), .role = DETAIL},
    {ROW(hwf_device, fingerprint, "fingerprint"), .role = IDENTITY},
    {ROW(hwf_device, serial_number, "serial number"), .role = IDENTITY},
    {ROW(hwf_device, kind, "kind"), .role = DETAIL},
    {ROW(hwf_device, fabric, "fabric"), .role = DETAIL},
    {ROW(hwf_device, slot, "slot"), .role = DETAIL},
    {ROW(hwf_device, label, "label"), .role = DETAIL},
    {ROW(hwf_device, numa_node, "NUMA node"), .role = DETAIL},
    {ROW(hwf_device, firmware_version, "firmware")},
    {{0}},
};

struct walk {
    struct hwf_inventory *out;
    bool compares;
    bool same_machine;
    struct hwf_part_text subject; /* the part at hand */
    struct hwf_index gpus;        /* from the name that a GPU had to its place among those of today */
    struct hwf_index added;       /* the parts that joined the baseline later */
    bool failed;
};

static char *copy(struct walk *walk, const char *text)
{
    char *result = text ? strdup(text) : NULL;

    walk->failed |= text && !result;
    return result;
}

static bool is_wanted(const struct walk *walk, enum role role, bool differs)
{
    return walk->compares ? differs && (role != IDENTITY || walk->same_machine) : role == MAIN || role == MEASURED;
}

static void add(struct walk *walk, enum role role, const char *name, const char *was, const char *is)
{
    struct hwf_property *property = name ? HWF_LIST_ADD(*walk->out) : NULL;

    walk->failed |= !property;
    if (property)
        *property = (struct hwf_property){.subject = copy(walk, walk->subject.text),
                                          .name = copy(walk, name),
                                          .expected = copy(walk, was),
                                          .actual = copy(walk, is),
                                          .is_measured = role == MEASURED};
}

static void add_text(struct walk *walk, enum role role, const char *name, const char *was, const char *is)
{
    if (was && is && is_wanted(walk, role, strcmp(was, is) != 0))
        add(walk, role, name, was, is);
}

/* The same for new texts, which it frees. */
static void add_new_text(struct walk *walk, enum role role, const char *name, char *was, char *is)
{
    add_text(walk, role, name, was, is);
    free(was);
    free(is);
}

/* OWNER, which may be NULL, says whose property it is where that is not the subject itself. */
static void add_value(struct walk *walk, const struct row *row, const char *owner, struct hwf_field_value was,
                      struct hwf_field_value is)
{
    if (!hwf_field_is_known(was) || !is_wanted(walk, row->role, hwf_field_differs(was, is, row->tolerance)))
        return;

    HWF_AUTO_FREE char *name = hwf_text_format("%s%s%s", row->field.help, owner ? " of " : "", owner ? owner : "");
    HWF_AUTO_FREE char *was_text = hwf_field_format(&row->field, was);
    HWF_AUTO_FREE char *is_text = hwf_field_format(&row->field, is);
    walk->failed |= !was_text || !is_text;
    add(walk, row->role, name, was_text, is_text);
}

static struct hwf_field_value value_of(const struct row *row, const void *record)
{
    struct hwf_field_value value = hwf_field_get(&row->field, record);

    /* These flags are no switches. */
    if (row->field.type == HWF_FIELD_FLAG && value.number.known)
        return (struct hwf_field_value){.text = value.number.value != 0 ? "yes" : "no"};
    return value;
}

static void add_rows(struct walk *walk, const struct row *rows, const char *owner, const void *was, const void *is)
{
    for (const struct row *row = rows; row->field.key; row++)
        add_value(walk, row, owner, value_of(row, was), value_of(row, is));
}

static void add_settings(struct walk *walk, const struct hwf_setting_pairs *pairs)
{
    for (const struct hwf_setting_pair *pair = pairs->items; pair < pairs->items + pairs->count; pair++)
        add_value(walk, &(struct row){.field = pair->setting.field, .tolerance = pair->setting.tolerance}, NULL,
                  pair->was, pair->is);
}

static void set_subject(struct walk *walk, const char *subject)
{
    snprintf(walk->subject.text, sizeof walk->subject.text, "%s", subject);
}

/* How to walk two lists of one kind of thing. WAS or IS is NULL for a thing that only one side has. */
typedef void visitor(struct walk *walk, const void *was, const void *is);

struct lists {
    const struct hwf_list *was, *is;
    size_t item_size;
};

#define LISTS(was_list, is_list) \
    ((struct lists){.was = (const struct hwf_list *)&(was_list), \
                    .is = (const struct hwf_list *)&(is_list), \
                    .item_size = sizeof *(was_list).items})

/* PARTNERS are as in struct hwf_pairs, or NULL for lack of memory. */
static void visit_pairs(struct walk *walk, struct lists lists, const ssize_t *partners, visitor *visit)
{
    HWF_AUTO_FREE bool *paired = calloc(lists.is->count + 1, sizeof *paired);

    walk->failed |= !partners || !paired;
    if (!partners || !paired)
        return;
    for (size_t i = 0; lists.was->items && i < lists.was->count; i++) {
        ssize_t partner = walk->compares ? partners[i] : (ssize_t)i;

        if (partner >= 0)
            paired[partner] = true;
        if (partner >= 0 || lists.is->known)
            visit(walk, lists.was->items + i * lists.item_size,
                  partner >= 0 ? lists.is->items + partner * lists.item_size : NULL);
    }
    for (size_t i = 0; lists.is->items && lists.was->known && i < lists.is->count; i++)
        if (!paired[i])
            visit(walk, NULL, lists.is->items + i * lists.item_size);
}

typedef struct hwf_part_text name_getter(const void *item);

/* Pairs things of one name, in their order where several share it. With RENAMES, the rest pair in their order. */
static ssize_t *pair_by_name(struct lists lists, name_getter *name_of, bool renames)
{
    HWF_AUTO_FREE ssize_t *partners = calloc(lists.was->count + 1, sizeof *partners);
    HWF_AUTO_FREE ssize_t *next = calloc(lists.is->count + 1, sizeof *next);
    HWF_AUTO_FREE bool *paired = calloc(lists.is->count + 1, sizeof *paired);
    HWF_AUTO_INDEX struct hwf_index first_free = {0};

    if (!partners || !next || !paired)
        return NULL;
    for (size_t k = lists.is->count; k-- > 0;) {
        struct hwf_part_text name = name_of(lists.is->items + k * lists.item_size);

        next[k] = hwf_index_find(&first_free, name.text, NULL);
        hwf_index_set(&first_free, name.text, NULL, k);
    }
    for (size_t i = 0; i < lists.was->count; i++) {
        struct hwf_part_text name = name_of(lists.was->items + i * lists.item_size);

        partners[i] = hwf_index_find(&first_free, name.text, NULL);
        if (partners[i] < 0)
            continue;
        paired[partners[i]] = true;
        hwf_index_set(&first_free, name.text, NULL, next[partners[i]]);
    }
    for (size_t i = 0, k = 0; renames && i < lists.was->count; i++) {
        while (k < lists.is->count && paired[k])
            k++;
        if (partners[i] < 0 && k < lists.is->count)
            partners[i] = k++;
    }
    return first_free.failed ? NULL : HWF_TAKE(partners);
}

static void visit_by_name(struct walk *walk, struct lists lists, name_getter *name_of, bool renames, visitor *visit)
{
    HWF_AUTO_FREE ssize_t *partners = pair_by_name(lists, name_of, renames);

    visit_pairs(walk, lists, partners, visit);
}

/* Lists that a part is there, by what it is. Returns whether both sides have it. */
static bool add_part(struct walk *walk, const char *was, const char *is)
{
    if (was && is && hwf_index_find(&walk->added, walk->subject.text, NULL) >= 0)
        add(walk, MAIN, PART, NULL, is);
    else if (was && is)
        add_text(walk, MAIN, PART, was, is);
    else
        add(walk, MAIN, PART, was, is);
    return was && is;
}

static char *format_cpus(hwloc_const_bitmap_t cpus)
{
    return !cpus ? NULL : hwloc_bitmap_iszero(cpus) ? strdup("none") : hwf_cpus_format(cpus);
}

static void add_cpus(struct walk *walk, const struct hwf_topology *was, const struct hwf_topology *is)
{
    set_subject(walk, "cpus");
    add_rows(walk, cpu_rows, NULL, was, is);
    add_new_text(walk, DETAIL, "offline", format_cpus(was->offline_cpus), format_cpus(is->offline_cpus));
    add_new_text(walk, DETAIL, "isolated", format_cpus(was->isolated_cpus), format_cpus(is->isolated_cpus));
    for (size_t i = 0; was->core_kinds.count == is->core_kinds.count && i < was->core_kinds.count; i++)
        add_rows(walk, core_kind_rows, hwf_format_short("core kind %zu", i).text, &was->core_kinds.items[i],
                 &is->core_kinds.items[i]);
}

static char *format_huge_pages(const struct hwf_numa_node *node)
{
    HWF_AUTO_BUFFER struct hwf_buffer text = {0};

    HWF_EACH(pages, node->huge_pages)
        if (pages->count.value > 0)
            hwf_buffer_joinf(&text, ", ", "%" PRId64 " of %s", pages->count.value,
                             hwf_format_bytes(pages->size_bytes.value).text);
    return !node->huge_pages.known ? NULL : text.length > 0 ? hwf_buffer_take(&text) : strdup("none");
}

static char *format_distances(const struct hwf_numa_node *node)
{
    HWF_AUTO_BUFFER struct hwf_buffer text = {0};

    HWF_EACH(distance, node->distances)
        hwf_buffer_joinf(&text, " ", "%" PRId64, *distance);
    return text.length > 0 ? hwf_buffer_take(&text) : NULL;
}

static struct hwf_part_text name_of_numa_node(const void *node)
{
    return hwf_part_numbered(HWF_PART_NUMA, ((const struct hwf_numa_node *)node)->id);
}

static void add_numa_node(struct walk *walk, const void *first, const void *second)
{
    const struct hwf_numa_node *was = first, *is = second;

    /* Their count tells of the others. */
    if (!was || !is)
        return;
    walk->subject = name_of_numa_node(was);
    add_rows(walk, numa_rows, NULL, was, is);
    add_new_text(walk, DETAIL, "reserved huge pages", format_huge_pages(was), format_huge_pages(is));
    if (was->distances.count == is->distances.count)
        add_new_text(walk, DETAIL, "distances", format_distances(was), format_distances(is));
}

static struct hwf_part_text name_of_module(const void *module)
{
    return hwf_part_named(HWF_PART_DIMM, ((const struct hwf_dimm *)module)->locator);
}

static struct hwf_short_text size_of_module(const struct hwf_dimm *module)
{
    return module && module->size_bytes.known ? hwf_format_bytes(module->size_bytes.value)
                                              : hwf_format_short("memory module");
}

static void add_module(struct walk *walk, const void *was, const void *is)
{
    walk->subject = name_of_module(was ? was : is);
    if (add_part(walk, was ? size_of_module(was).text : NULL, is ? size_of_module(is).text : NULL))
        add_rows(walk, module_rows, NULL, was, is);
}

static void add_memory(struct walk *walk, const struct hwf_baseline *was, const struct hwf_baseline *is)
{
    struct hwf_topology was_of_host = was->topology, is_of_host = is->topology;
    const struct hwf_dimm *was_first = was->devices.dimms.items, *is_first = is->devices.dimms.items;

    was_of_host.memory_bytes = hwf_topology_host_memory(&was->topology);
    is_of_host.memory_bytes = hwf_topology_host_memory(&is->topology);
    set_subject(walk, "memory");
    add_rows(walk, memory_rows, NULL, &was_of_host, &is_of_host);
    visit_by_name(walk, LISTS(was->topology.numa_nodes, is->topology.numa_nodes), name_of_numa_node, false,
                  add_numa_node);

    /* udev and EDAC name the same modules in different ways. */
    set_subject(walk, "memory");
    if (was->devices.dimms.count > 0 && is->devices.dimms.count > 0 &&
        !hwf_text_equal(was_first->source, is_first->source))
        add_text(walk, DETAIL, "source of the list of modules", was_first->source, is_first->source);
    else
        visit_by_name(walk, LISTS(was->devices.dimms, is->devices.dimms), name_of_module, false, add_module);
}

static struct hwf_part_text name_of_rank(const void *rank)
{
    struct hwf_part_text name;

    snprintf(name.text, sizeof name.text, "rank %" PRId64, ((const struct hwf_pim_rank *)rank)->id);
    return name;
}

static void add_rank(struct walk *walk, const void *was, const void *is)
{
    if (was && is)
        add_rows(walk, rank_rows, name_of_rank(was).text, was, is);
    else
        add(walk, DETAIL, name_of_rank(was ? was : is).text, was ? "present" : NULL, is ? "present" : NULL);
}

static void add_pim(struct walk *walk, const struct hwf_pim *was, const struct hwf_pim *is)
{
    const char *were = was->counts.ranks.value > 0 ? "UPMEM modules" : NULL;
    const char *are = is->counts.ranks.value > 0 ? "UPMEM modules" : NULL;

    set_subject(walk, "pim");
    if (was->counts.ranks.known && is->counts.ranks.known && (were || are) && add_part(walk, were, are)) {
        add_rows(walk, pim_rows, NULL, was, is);
        visit_by_name(walk, LISTS(was->ranks, is->ranks), name_of_rank, false, add_rank);
    }
}

static void add_link(struct walk *walk, const struct hwf_pcie_link *was, const struct hwf_pcie_link *is)
{
    size_t were = was->upstream_hops.count, are = is->upstream_hops.count;

    add_rows(walk, link_rows, NULL, was, is);
    if (was->upstream_hops.known && is->upstream_hops.known)
        add_text(walk, DETAIL, "hops to the CPU", hwf_format_short("%zu", were).text,
                 hwf_format_short("%zu", are).text);
    for (size_t i = 0; were == are && i < were; i++)
        add_rows(walk, hop_rows, hwf_format_short("hop %zu", i + 1).text, &was->upstream_hops.items[i],
                 &is->upstream_hops.items[i]);
}

static const char *name_of_driver(const char *driver, struct hwf_flag bound)
{
    return bound.known && !bound.value ? "none" : driver;
}

static char *format_partitions(const struct hwf_gpu *gpu)
{
    HWF_AUTO_BUFFER struct hwf_buffer text = {0};

    HWF_EACH(partition, gpu->partitions)
        hwf_buffer_join(&text, ", ", partition->name ? partition->name : "unnamed");
    return !gpu->partitions.known ? NULL : text.length > 0 ? hwf_buffer_take(&text) : strdup("none");
}

/* A model that only one side knows is no difference. */
static const char *first_known(const char *own, const char *other, const char *fallback)
{
    return own ? own : other ? other : fallback;
}

static void add_gpu(struct walk *walk, const void *first, const void *second)
{
    const struct hwf_gpu *was = first, *is = second, *either = was ? was : is;
    struct hwf_setting_pairs settings;

    walk->subject = hwf_part_named(HWF_PART_GPU, either->pci_address);
    if (!add_part(walk, was ? first_known(was->model, is ? is->model : NULL, "GPU") : NULL,
                  is ? first_known(is->model, either->model, "GPU") : NULL))
        return;
    add_rows(walk, gpu_rows, NULL, was, is);
    add_text(walk, DETAIL, "kernel driver", name_of_driver(was->driver, was->bound),
             name_of_driver(is->driver, is->bound));
    add_link(walk, &was->pcie, &is->pcie);
    hwf_pair_gpu_settings(was, is, &settings);
    add_settings(walk, &settings);
    add_new_text(walk, DETAIL, "partitions", format_partitions(was), format_partitions(is));
}

/* An InfiniBand port or a network interface. */
struct port {
    struct hwf_part_text name;
    char *link_layer;
    char *bond;
    struct hwf_integer width;
    char state[96]; /* empty where it is unknown */
};

struct ports {
    HWF_LIST_MEMBERS(struct port);
};

static const struct row port_rows[] = {
    {ROW(port, link_layer, "link layer"), .role = DETAIL},
    {ROW(port, bond, "bond"), .role = DETAIL},
    {ROW(port, width, "lanes"), .role = DETAIL},
    {{0}},
};

static struct port *new_port(struct walk *walk, struct ports *ports, const char *state, struct hwf_integer rate)
{
    struct port *port = HWF_LIST_ADD(*ports);

    walk->failed |= !port;
    if (port && state)
        snprintf(port->state, sizeof port->state, "%.32s%s%s", state, rate.known ? " at " : "",
                 rate.known ? hwf_format_si(rate.value, "bit/s").text : "");
    return port;
}

static void list_infiniband_ports(struct walk *walk, const struct hwf_device *card, struct ports *ports)
{
    ports->known |= card->infiniband_ports.known;
    HWF_EACH(each, card->infiniband_ports) {
        struct port *port = new_port(walk, ports, each->state, each->rate_bits_per_second);
        if (!port)
            return;
        snprintf(port->name.text, sizeof port->name.text, "%.64s/%" PRId64, each->device ? each->device : "",
                 each->port);
        port->link_layer = each->link_layer;
        port->width = each->width;
    }
}

static void list_interfaces(struct walk *walk, const struct hwf_device *card, struct ports *ports)
{
    ports->known |= card->interfaces.known;
    HWF_EACH(each, card->interfaces) {
        struct port *port = new_port(walk, ports, each->state, each->speed_bits_per_second);
        if (!port)
            return;
        snprintf(port->name.text, sizeof port->name.text, "%s", each->name ? each->name : "port");
        port->bond = each->bond;
    }
}

static struct hwf_part_text name_of_port(const void *port)
{
    return ((const struct port *)port)->name;
}

static void add_port(struct walk *walk, const void *first, const void *second)
{
    const struct port *was = first, *is = second, *either = was ? was : is;
    const char *name = either->name.text, *state = *either->state ? either->state : "present";

    if (!was || !is) {
        add(walk, MAIN, name, was ? state : NULL, is ? state : NULL);
        return;
    }
    add_text(walk, DETAIL, "port name", name, is->name.text);
    add_text(walk, MAIN, name, *was->state ? was->state : NULL, *is->state ? is->state : NULL);
    add_rows(walk, port_rows, name, was, is);
}

/* Empties both lists. */
static void add_ports(struct walk *walk, struct ports *was, struct ports *is)
{
    visit_by_name(walk, LISTS(*was, *is), name_of_port, true, add_port);
    free(was->items);
    free(is->items);
    *was = *is = (struct ports){0};
}

static void add_card(struct walk *walk, const void *first, const void *second)
{
    const struct hwf_device *was = first, *is = second, *either = was ? was : is;
    const char *noun = either->kind ? either->kind : "card";
    struct ports were = {0}, are = {0};

    walk->subject = hwf_part_named(HWF_PART_PCI, either->pci_address);
    if (!either->pci_address || !add_part(walk, was ? first_known(was->model, is ? is->model : NULL, noun) : NULL,
                                          is ? first_known(is->model, either->model, noun) : NULL))
        return;
    add_rows(walk, card_rows, NULL, was, is);
    add_text(walk, DETAIL, "kernel driver", name_of_driver(was->driver, was->bound),
             name_of_driver(is->driver, is->bound));
    add_link(walk, &was->pcie, &is->pcie);

    list_infiniband_ports(walk, was, &were);
    list_infiniband_ports(walk, is, &are);
    add_ports(walk, &were, &are);
    list_interfaces(walk, was, &were);
    list_interfaces(walk, is, &are);
    add_ports(walk, &were, &are);
}

/* A network card on another bus than PCI is known by its interfaces alone. */
static struct ports ports_without_address(struct walk *walk, const struct hwf_devices *devices)
{
    struct ports ports = {.known = devices->devices.known};

    HWF_EACH(card, devices->devices)
        if (!card->pci_address)
            list_interfaces(walk, card, &ports);
    return ports;
}

static void add_cards(struct walk *walk, const struct hwf_devices *was, const struct hwf_devices *is,
                      const ssize_t *partners)
{
    struct ports were = ports_without_address(walk, was), are = ports_without_address(walk, is);

    visit_pairs(walk, LISTS(was->devices, is->devices), partners, add_card);
    set_subject(walk, "network");
    add_ports(walk, &were, &are);
}

/* With the peer that it has today. */
static char *name_of_figure(const struct hwf_figure *figure, const char *peer)
{
    struct hwf_buffer name = {0};

    hwf_buffer_add(&name, figure->name ? figure->name : "");
    if (figure->kind.known)
        hwf_buffer_printf(&name, " of core kind %" PRId64, figure->kind.value);
    if (figure->peer)
        hwf_buffer_printf(&name, " with %s", peer);
    if (figure->method)
        hwf_buffer_printf(&name, " (%s)", figure->method);
    return hwf_buffer_take(&name);
}

/* Empty for a GPU that is gone, whose address another may have now. */
static struct hwf_part_text present_name(struct walk *walk, const struct hwf_gpus *gpus, const char *part)
{
    struct hwf_part_text name = {""};
    ssize_t position = hwf_index_find(&walk->gpus, part, NULL);

    if (position >= 0)
        return hwf_part_named(HWF_PART_GPU, gpus->gpus.items[position].pci_address);
    if (part && hwf_part_of(part).type != HWF_PART_GPU)
        snprintf(name.text, sizeof name.text, "%s", part);
    return name;
}

static void add_figure(struct walk *walk, const struct hwf_figure *was, const struct hwf_figure *is)
{
    bool differs = hwf_field_differs((struct hwf_field_value){.number = was->value},
                                     (struct hwf_field_value){.number = is->value}, FIGURE_TOLERANCE);

    if (!was->name || !was->device || !was->value.known || !is_wanted(walk, MEASURED, differs))
        return;
    HWF_AUTO_FREE char *name = name_of_figure(was, was->peer);
    set_subject(walk, was->device);
    add(walk, MEASURED, name, hwf_format_figure(was->value, was->unit).text,
        hwf_format_figure(is->value, is->unit).text);
}

static void add_figures(struct walk *walk, const struct hwf_baseline *was, const struct hwf_baseline *is)
{
    HWF_AUTO_INDEX struct hwf_index present = {0};

    HWF_EACH(figure, is->figures) {
        HWF_AUTO_FREE char *name = name_of_figure(figure, figure->peer);
        walk->failed |= !name;
        hwf_index_set(&present, figure->device, name, figure - is->figures.items);
    }
    HWF_EACH(figure, was->figures) {
        HWF_AUTO_FREE char *name = name_of_figure(figure, present_name(walk, &is->gpus, figure->peer).text);
        ssize_t position = hwf_index_find(&present, present_name(walk, &is->gpus, figure->device).text, name);

        if (!walk->compares || position >= 0)
            add_figure(walk, figure, walk->compares ? &is->figures.items[position] : figure);
    }
    walk->failed |= present.failed;
}

static void add_gpus(struct walk *walk, const struct hwf_gpus *was, const struct hwf_gpus *is, const ssize_t *partners)
{
    for (size_t i = 0; i < was->gpus.count; i++)
        if (partners[i] >= 0)
            hwf_index_set(&walk->gpus, hwf_part_named(HWF_PART_GPU, was->gpus.items[i].pci_address).text, NULL,
                          partners[i]);
    visit_pairs(walk, LISTS(was->gpus, is->gpus), partners, add_gpu);
}

static int walk_baselines(struct walk *walk, const struct hwf_baseline *was, const struct hwf_baseline *is)
{
    HWF_AUTO_PAIRS struct hwf_pairs pairs = {0};
    struct hwf_setting_pairs settings;

    if (hwf_pairs_make(was, &is->gpus, &is->devices, &pairs) < 0)
        return -ENOMEM;
    /* The baseline watches them, but no operator has accepted them. */
    for (size_t i = 0; walk->same_machine && i < was->added.count; i++)
        hwf_index_set(&walk->added, was->added.items[i], NULL, 0);

    add_cpus(walk, &was->topology, &is->topology);
    add_memory(walk, was, is);
    set_subject(walk, "system");
    add_rows(walk, system_rows, NULL, was, is);
    set_subject(walk, "host");
    hwf_pair_host_settings(was, &is->topology, &is->devices, &settings);
    add_settings(walk, &settings);
    add_pim(walk, &was->pim, &is->pim);
    add_gpus(walk, &was->gpus, &is->gpus, pairs.gpus);
    add_cards(walk, &was->devices, &is->devices, pairs.cards);
    add_figures(walk, was, is);

    bool failed = walk->failed || walk->gpus.failed || walk->added.failed;
    hwf_index_clear(&walk->added);
    hwf_index_clear(&walk->gpus);
    return failed ? -ENOMEM : 0;
}

int hwf_inventory_of(const struct hwf_baseline *baseline, struct hwf_inventory *ret)
{
    return walk_baselines(&(struct walk){.out = ret}, baseline, baseline);
}

int hwf_inventory_compare(const struct hwf_baseline *was, const struct hwf_baseline *is, bool same_machine,
                          struct hwf_inventory *ret)
{
    return walk_baselines(&(struct walk){.out = ret, .compares = true, .same_machine = same_machine}, was, is);
}

void hwf_inventory_clear(struct hwf_inventory *inventory)
{
    HWF_EACH(property, *inventory) {
        free(property->subject);
        free(property->name);
        free(property->expected);
        free(property->actual);
    }
    free(inventory->items);
    *inventory = (struct hwf_inventory){0};
}
