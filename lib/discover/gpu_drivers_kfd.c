/* The topology of AMD's compute driver. It is a table in the kernel's memory, so reading it wakes nothing. */
#include <inttypes.h>

#include "discover/gpu_drivers.h"
#include "discover/scan.h"

#define NODES "sys/class/kfd/kfd/topology/nodes"

enum {
    HEAP_PUBLIC_VRAM = 1,
    HEAP_PRIVATE_VRAM = 2,
    LINK_XGMI = 11,
    DEVICE_MI300A = 0x74a0,
    /* A GPU that is reached by way of another has a multiple of this. */
    WEIGHT_OF_ONE_XGMI_HOP = 15,
    /* Between partitions, the way through each of the two chips adds 13. */
    WEIGHT_BETWEEN_PARTITIONS = WEIGHT_OF_ONE_XGMI_HOP + 2 * 13,
};

/* A whole GPU, or one partition of it. */
struct node {
    const char *name;
    char *properties;
    struct hwf_short_text gpu_address;
};

struct nodes {
    HWF_LIST_MEMBERS(struct node);
    bool some_hidden;
};

static void nodes_clear(struct nodes *nodes)
{
    HWF_EACH(node, *nodes)
        free(node->properties);
    free(nodes->items);
}

/* PROPERTIES has lines of a key and a decimal number, which may need all 64 bits. */
static bool find_property(const char *properties, const char *key, uint64_t *ret)
{
    for (const char *line = properties; line; line = hwf_text_after(strchr(line, '\n'), "\n")) {
        const char *digits = hwf_text_after(hwf_text_after(line, key), " ");
        char *end;

        if (!digits || *digits < '0' || *digits > '9')
            continue;
        errno = 0;
        *ret = strtoull(digits, &end, 10);
        return errno == 0 && strchr(" \r\n", *end);
    }
    return false;
}

static struct hwf_integer property(const char *properties, const char *key)
{
    uint64_t value;

    return find_property(properties, key, &value) && value <= INT64_MAX ? hwf_integer((int64_t)value)
                                                                        : (struct hwf_integer){0};
}

/* A new string, or NULL for an id of 0, which means none. */
static char *id_text(const struct node *node, const char *key, const char *prefix)
{
    uint64_t id;

    return find_property(node->properties, key, &id) && id != 0 ? hwf_text_format("%s%016" PRIx64, prefix, id) : NULL;
}

static struct hwf_short_text node_address(const char *properties)
{
    struct hwf_integer location = property(properties, "location_id");
    struct hwf_integer domain = property(properties, "domain");

    if (!location.known || location.value > UINT16_MAX || domain.value > UINT32_MAX)
        return (struct hwf_short_text){0};
    return hwf_gpu_address(domain.value, location.value >> 8, (location.value >> 3) & 0x1f, location.value & 7);
}

/* The driver puts a partition's number in the function bits, where no PCI device is. */
static struct hwf_short_text physical_address(const char *properties, const struct hwf_gpus *on_the_bus)
{
    struct hwf_short_text address = node_address(properties);

    return !*address.text || hwf_gpus_find(on_the_bus, address.text) ? address : hwf_gpu_address_base(address.text);
}

struct hwf_kfd_nodes hwf_kfd_nodes_read(const struct hwf_root *root)
{
    HWF_AUTO_STRINGS struct hwf_strings names = hwf_root_list(root, NODES);
    struct hwf_kfd_nodes nodes = {0};

    HWF_EACH(name, names) {
        HWF_AUTO_FREE char *properties = hwf_root_text(root, NODES "/%s/properties", *name);
        struct hwf_kfd_node *node = property(properties, "simd_count").value > 0 ? HWF_LIST_ADD(nodes) : NULL;

        if (node)
            *node = (struct hwf_kfd_node){.address = node_address(properties),
                                          .id = hwf_root_integer(root, NODES "/%s/gpu_id", *name)};
    }
    return nodes;
}

/* A node that the device cgroup hides has no properties, and is left out like a CPU's. */
static int read_nodes(const struct hwf_root *root, const struct hwf_strings *names, const struct hwf_gpus *on_the_bus,
                      struct nodes *nodes)
{
    HWF_EACH(name, *names) {
        HWF_AUTO_FREE char *properties = hwf_root_text(root, NODES "/%s/properties", *name);
        struct hwf_short_text address = physical_address(properties, on_the_bus);
        struct hwf_integer simds = property(properties, "simd_count");

        nodes->some_hidden |= !simds.known || (simds.value > 0 && !*address.text);
        if (simds.value == 0 || !*address.text)
            continue;

        struct node *node = HWF_LIST_ADD(*nodes);
        if (!node)
            return -ENOMEM;
        *node = (struct node){.name = *name, .properties = HWF_TAKE(properties), .gpu_address = address};
    }
    return 0;
}

static struct hwf_integer read_memory(const struct hwf_root *root, const struct node *node)
{
    HWF_AUTO_STRINGS struct hwf_strings banks = hwf_root_list(root, NODES "/%s/mem_banks", node->name);
    int64_t total = 0;

    HWF_EACH(bank, banks) {
        HWF_AUTO_FREE char *text = hwf_root_text(root, NODES "/%s/mem_banks/%s/properties", node->name, *bank);
        int64_t heap = property(text, "heap_type").value;

        if ((heap == HEAP_PUBLIC_VRAM || heap == HEAP_PRIVATE_VRAM) &&
            __builtin_add_overflow(total, property(text, "size_in_bytes").value, &total))
            return (struct hwf_integer){0};
    }
    return hwf_integer_scale(hwf_integer(total), 1);
}

static struct hwf_gpu_partition read_partition(const struct hwf_root *root, const struct node *node)
{
    struct hwf_gpu_partition partition = {.memory_bytes = read_memory(root, node)};
    struct hwf_integer render_minor = property(node->properties, "drm_render_minor");
    int64_t simds_per_unit = property(node->properties, "simd_per_cu").value;

    if (simds_per_unit > 0)
        partition.compute_units = hwf_integer(property(node->properties, "simd_count").value / simds_per_unit);
    if (render_minor.value > 0)
        partition.device_file = hwf_text_format("/dev/dri/renderD%" PRId64, render_minor.value);
    return partition;
}

/* What all partitions of a GPU have in common. */
static void describe_chip(const struct node *node, struct hwf_gpu *gpu)
{
    int64_t target = property(node->properties, "gfx_target_version").value;
    int64_t vendor_id = property(node->properties, "vendor_id").value;
    int64_t device_id = property(node->properties, "device_id").value;

    hwf_text_set(&gpu->vendor, "amd");
    if (!gpu->driver)
        hwf_text_set(&gpu->driver, "amdgpu");
    if (!gpu->pci_id && vendor_id > 0 && vendor_id <= UINT16_MAX && device_id <= UINT16_MAX)
        gpu->pci_id = hwf_text_format("%04x:%04x", (unsigned)vendor_id, (unsigned)device_id);
    if (target > 0 && target < 1000000)
        hwf_replace_text(&gpu->architecture, hwf_text_format("gfx%d%x%x", (int)target / 10000,
                                                             (unsigned)target / 100 % 100, (unsigned)target % 100));
    hwf_replace_text(&gpu->uuid, id_text(node, "unique_id", "GPU-"));
    hwf_replace_text(&gpu->xgmi_hive, id_text(node, "hive_id", ""));
    gpu->max_clock_hz = hwf_integer_scale(property(node->properties, "max_engine_clk_fcompute"), 1000000);
    gpu->warp_size = hwf_integer_scale(property(node->properties, "wave_front_size"), 1);
    gpu->shared_memory_per_block_bytes = hwf_integer_scale(property(node->properties, "lds_size_in_kb"), HWF_KIB);
}

/* Of HBM. What the driver calls the clock of GDDR differs between generations, so that has no row. */
static int transfers_in_a_cycle(const char *architecture)
{
    static const struct {
        const char *architecture;
        int transfers;
    } rows[] = {{"gfx906", 2}, {"gfx908", 2}, {"gfx90a", 2}, {"gfx94", 4}, {"gfx950", 4}};

    for (size_t i = 0; i < HWF_COUNT(rows); i++)
        if (hwf_text_after(architecture, rows[i].architecture))
            return rows[i].transfers;
    return 0;
}

/* A partition gives the bus of the whole GPU. */
static void describe_memory_bus(const struct hwf_root *root, const struct node *node, struct hwf_gpu *gpu)
{
    HWF_AUTO_FREE char *bank = hwf_root_text(root, NODES "/%s/mem_banks/0/properties", node->name);

    hwf_gpu_set_memory_bus(gpu, hwf_integer_scale(property(bank, "mem_clk_max"), 1000000),
                           property(bank, "width").value, transfers_in_a_cycle(gpu->architecture));
    if (property(node->properties, "device_id").value == DEVICE_MI300A)
        gpu->shares_host_memory = hwf_flag(true);
}

static const struct node *find_node(const struct nodes *nodes, struct hwf_integer number)
{
    HWF_EACH(node, *nodes)
        if (number.known && hwf_numbered(node->name, "") == number.value)
            return node;
    return NULL;
}

static bool has_peer(const struct hwf_gpu *gpu, const char *address)
{
    HWF_EACH(peer, gpu->peers)
        if (hwf_text_equal(peer->pci_address, address))
            return true;
    return false;
}

/* The driver lists a link to each partition of a peer, and none for each wire: so a peer counts once. */
static int read_peers(const struct hwf_root *root, const struct nodes *nodes, const struct node *node,
                      struct hwf_gpu *gpu)
{
    HWF_AUTO_STRINGS struct hwf_strings links = hwf_root_list(root, NODES "/%s/io_links", node->name);

    if (links.count > 0) {
        gpu->peers.known = true;
        gpu->active_links = hwf_integer(0);
    }
    HWF_EACH(link, links) {
        HWF_AUTO_FREE char *text = hwf_root_text(root, NODES "/%s/io_links/%s/properties", node->name, *link);
        const struct node *other = find_node(nodes, property(text, "node_to"));
        int64_t weight = property(text, "weight").value;

        if (!other || property(text, "type").value != LINK_XGMI ||
            (weight > WEIGHT_OF_ONE_XGMI_HOP && weight != WEIGHT_BETWEEN_PARTITIONS))
            continue;

        const char *address = other->gpu_address.text;
        if (!hwf_text_equal(address, gpu->pci_address) && !has_peer(gpu, address) &&
            hwf_gpu_add_link(gpu, "xgmi", address) < 0)
            return -ENOMEM;
    }
    return 0;
}

static size_t count_nodes_at(const struct nodes *nodes, const char *address)
{
    size_t count = 0;

    HWF_EACH(node, *nodes)
        count += hwf_text_equal(node->gpu_address.text, address);
    return count;
}

static int add_node(const struct hwf_root *root, const struct nodes *nodes, const struct node *node,
                    struct hwf_gpus *gpus)
{
    HWF_CLEANUP(hwf_gpu_partition_clear) struct hwf_gpu_partition partition = read_partition(root, node);
    struct hwf_gpu *gpu = hwf_gpus_find_or_add(gpus, node->gpu_address.text);

    if (!gpu)
        return -ENOMEM;
    if (!gpu->partitions.known) {
        gpu->partitions.known = true;
        gpu->listed = hwf_flag(true);
        describe_chip(node, gpu);
        describe_memory_bus(root, node, gpu);
        hwf_text_set(&gpu->device_file, partition.device_file);
        gpu->memory_bytes = partition.memory_bytes;
        gpu->compute_units = partition.compute_units;
        if (read_peers(root, nodes, node, gpu) < 0)
            return -ENOMEM;
    }
    return count_nodes_at(nodes, gpu->pci_address) > 1 ? hwf_gpu_add_partition(gpu, &partition) : 0;
}

/* A node or a link that could not be read must not look like one that is gone. */
static void forget_counts(struct hwf_gpu *gpu)
{
    HWF_CLEANUP(hwf_gpu_clear) struct hwf_gpu dropped = {0};

    HWF_SWAP(dropped.peers, gpu->peers);
    gpu->active_links = (struct hwf_integer){0};
    if (gpu->partitions.count == 0)
        return;
    HWF_SWAP(dropped.partitions, gpu->partitions);
    gpu->memory_bytes = gpu->compute_units = (struct hwf_integer){0};
}

int hwf_discover_kfd(const struct hwf_root *root, struct hwf_gpus *gpus)
{
    unsigned failures = hwf_root_failures().count;
    HWF_AUTO_STRINGS struct hwf_strings names = hwf_root_list(root, NODES);
    HWF_CLEANUP(nodes_clear) struct nodes nodes = {0};

    int r = read_nodes(root, &names, gpus, &nodes);
    HWF_EACH(node, nodes)
        if (r >= 0)
            r = add_node(root, &nodes, node, gpus);
    HWF_EACH(gpu, gpus->gpus) {
        if (gpu->listed.value && hwf_failed_since(failures))
            forget_counts(gpu);
        if (names.count > 0 && !nodes.some_hidden && hwf_text_equal(gpu->vendor, "amd"))
            gpu->listed.known = true;
    }
    return r;
}
