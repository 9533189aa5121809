/* NUMA nodes and the size of memory. */
#include <limits.h>

#include "discover/xml/xml.h"

static struct hwf_integer read_memory_total(const struct hwf_root *root, const char *folder)
{
    HWF_AUTO_FREE char *content = hwf_root_text(root, "%s/meminfo", folder);
    char *key, *value;

    for (char *rest = content; hwf_next_pair(&rest, ':', &key, &value);)
        if (strstr(key, "MemTotal"))
            return strcmp(value, "0 kB") == 0 ? hwf_integer(0) : hwf_kernel_size(value, HWF_KIB);
    return (struct hwf_integer){0};
}

static int read_huge_pages(const struct hwf_root *root, const char *folder, struct hwf_numa_node *node)
{
    HWF_AUTO_STRINGS struct hwf_strings names = hwf_root_list(root, "%s/hugepages", folder);

    node->huge_pages.known = names.known;
    HWF_EACH(name, names) {
        struct hwf_integer size = hwf_kernel_size(hwf_text_after(*name, "hugepages-"), HWF_KIB);
        struct hwf_integer count =
            hwf_not_negative(hwf_root_integer(root, "%s/hugepages/%s/nr_hugepages", folder, *name));

        if (size.known &&
            HWF_LIST_APPEND(node->huge_pages, (struct hwf_huge_pages){.size_bytes = size, .count = count}) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* A row has one entry for each online node. Where it is longer, it still has those that went offline. */
static int read_distances(const struct hwf_scan *scan, struct hwf_numa_node *node)
{
    const struct hwf_topology *topology = &scan->facts->topology;
    HWF_AUTO_FREE char *row = hwf_root_text(scan->root, SYS_NODE "/node%d/distance", (int)node->id);
    HWF_AUTO_STRINGS struct hwf_strings words = {0};

    if (row && hwf_strings_split(&words, row, " ") < 0)
        return -ENOMEM;
    HWF_EACH(other, topology->numa_nodes) {
        size_t index = words.count == topology->numa_nodes.count ? other - topology->numa_nodes.items : other->id;
        struct hwf_integer distance = hwf_natural(index < words.count ? words.items[index] : NULL, 10);
        if (!distance.known || distance.value > UCHAR_MAX) {
            free(node->distances.items);
            node->distances = (struct hwf_integers){0};
            return 0;
        }
        if (HWF_LIST_APPEND(node->distances, distance.value) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int add_node(struct hwf_scan *scan, int id)
{
    struct hwf_numa_node *node = HWF_LIST_ADD(scan->facts->topology.numa_nodes);
    char folder[64];

    if (!node)
        return -ENOMEM;
    snprintf(folder, sizeof folder, SYS_NODE "/node%d", id);
    node->id = id;
    node->cpus = scan->online ? hwf_read_cpu_set(scan->root, folder, "cpulist", "cpumap") : NULL;
    if (node->cpus && hwloc_bitmap_and(node->cpus, node->cpus, scan->online) < 0)
        return -ENOMEM;
    node->memory_bytes = read_memory_total(scan->root, folder);
    node->memory_side_cache_bytes =
        hwf_integer_scale(hwf_root_integer(scan->root, "%s/memory_side_cache/index1/size", folder), 1);
    return read_huge_pages(scan->root, folder, node);
}

/* A kernel without NUMA has no folder for the one node that it runs on. */
static int add_only_node(struct hwf_scan *scan)
{
    struct hwf_numa_node *node = HWF_LIST_ADD(scan->facts->topology.numa_nodes);

    if (!node || HWF_LIST_APPEND(node->distances, 10) < 0)
        return -ENOMEM;
    node->cpus = hwloc_bitmap_dup(scan->online);
    node->memory_bytes = scan->facts->topology.memory_bytes;
    return read_huge_pages(scan->root, "sys/kernel/mm", node);
}

static void name_memory(struct hwf_topology *topology, struct hwf_integer id, const char *kind)
{
    HWF_EACH(node, topology->numa_nodes)
        if (id.known && node->id == id.value && !node->memory_kind)
            hwf_text_set(&node->memory_kind, kind);
}

static void name_gpu_memory(struct hwf_scan *scan)
{
    HWF_AUTO_STRINGS struct hwf_strings gpus = hwf_root_list(scan->root, "proc/driver/nvidia/gpus");

    HWF_EACH(gpu, gpus) {
        HWF_AUTO_FREE char *path = hwf_text_format("proc/driver/nvidia/gpus/%s/numa_status", *gpu);
        HWF_AUTO_FREE char *node = path ? hwf_read_value(scan->root, path, "Node") : NULL;
        name_memory(&scan->facts->topology, hwf_natural(node, 10), "gpu");
    }
}

/* Such memory becomes a node through a DAX device, whose path in sysfs names its bus. */
static void name_dax_memory(struct hwf_scan *scan)
{
    HWF_AUTO_STRINGS struct hwf_strings devices = hwf_root_list(scan->root, "sys/bus/dax/devices");

    HWF_EACH(device, devices) {
        HWF_AUTO_FREE char *target = hwf_root_link(scan->root, "sys/bus/dax/devices/%s", *device);
        struct hwf_integer node = hwf_root_integer(scan->root, "sys/bus/dax/devices/%s/target_node", *device);
        if (target && strstr(target, "/ndbus"))
            name_memory(&scan->facts->topology, node, "nvm");
        else if (target && strstr(target, "/decoder"))
            name_memory(&scan->facts->topology, node, "cxl");
    }
}

static int64_t rated_bandwidth(const struct hwf_scan *scan, const struct hwf_numa_node *node)
{
    return hwf_root_integer(scan->root, SYS_NODE "/node%d/access0/initiators/read_bandwidth", (int)node->id).value;
}

static bool lacks_cpus(const struct hwf_numa_node *node)
{
    return node->cpus && hwloc_bitmap_iszero(node->cpus);
}

static void name_memory_kinds(struct hwf_scan *scan)
{
    struct hwf_topology *topology = &scan->facts->topology;
    const char *model = topology->cpu.model ? topology->cpu.model : "";
    bool has_hbm = strstr(model, "Xeon Phi") || strstr(model, "CPU Max");
    int64_t dram_bandwidth = 0;

    HWF_EACH(node, topology->numa_nodes) {
        bool empty = node->memory_bytes.known && node->memory_bytes.value == 0;
        if (node->cpus && !lacks_cpus(node) && !empty && !node->memory_kind) {
            int64_t bandwidth = rated_bandwidth(scan, node);
            hwf_text_set(&node->memory_kind, "dram");
            dram_bandwidth = HWF_MAX(dram_bandwidth, bandwidth);
        }
    }
    name_gpu_memory(scan);
    name_dax_memory(scan);
    HWF_EACH(node, topology->numa_nodes)
        if (lacks_cpus(node) && node->memory_bytes.value > 0 && !node->memory_kind)
            if (has_hbm || (dram_bandwidth > 0 && (double)rated_bandwidth(scan, node) > 1.5 * dram_bandwidth))
                hwf_text_set(&node->memory_kind, "hbm");
}

/* Without distances, the node keeps the nearest CPUs that XML gave it. */
static int find_nearest_cpus(const struct hwf_topology *topology, struct hwf_numa_node *node)
{
    HWF_AUTO_BITMAP hwloc_bitmap_t nearest = hwloc_bitmap_alloc();
    int64_t shortest = INT64_MAX;

    if (!nearest)
        return -ENOMEM;
    for (size_t i = 0; i < node->distances.count; i++) {
        const struct hwf_numa_node *other = &topology->numa_nodes.items[i];
        if (!other->cpus || lacks_cpus(other) || node->distances.items[i] > shortest)
            continue;
        if (node->distances.items[i] < shortest)
            hwloc_bitmap_zero(nearest);
        shortest = node->distances.items[i];
        if (hwloc_bitmap_or(nearest, nearest, other->cpus) < 0)
            return -ENOMEM;
    }
    if (shortest < INT64_MAX) {
        hwloc_bitmap_free(node->nearest_cpus);
        node->nearest_cpus = HWF_TAKE(nearest);
    }
    return 0;
}

static int read_nodes(struct hwf_scan *scan)
{
    struct hwf_topology *topology = &scan->facts->topology;
    unsigned before = hwf_root_failures().count;
    HWF_AUTO_STRINGS struct hwf_strings names = hwf_root_list(scan->root, SYS_NODE);

    if (hwf_failed_since(before))
        return 0;
    HWF_EACH(name, names) {
        int id = hwf_numbered(*name, "node");
        if (id >= 0 && add_node(scan, id) < 0)
            return -ENOMEM;
        if (topology->numa_nodes.count > HWF_MAX_NUMA_NODES)
            return HWF_TOO_MANY(scan, HWF_MAX_NUMA_NODES, "NUMA nodes");
    }
    HWF_EACH(node, topology->numa_nodes)
        if (read_distances(scan, node) < 0)
            return -ENOMEM;
    return topology->numa_nodes.count == 0 && scan->online ? add_only_node(scan) : 0;
}

static struct hwf_integer sum_of_nodes(const struct hwf_topology *topology)
{
    int64_t sum = 0;

    HWF_EACH(node, topology->numa_nodes)
        if (!node->memory_bytes.known || __builtin_add_overflow(sum, node->memory_bytes.value, &sum))
            return (struct hwf_integer){0};
    return hwf_integer_scale(hwf_integer(sum), 1);
}

/* The file lists all choices, with the one in force in brackets. */
static char *read_transparent_huge_pages(const struct hwf_root *root)
{
    HWF_AUTO_FREE char *choices = hwf_root_text(root, "sys/kernel/mm/transparent_hugepage/enabled");
    char choice[16];

    return choices && strchr(choices, '[') && sscanf(strchr(choices, '['), "[%15[a-z]]", choice) == 1 ? strdup(choice)
                                                                                                      : NULL;
}

int hwf_scan_numa(struct hwf_scan *scan)
{
    struct hwf_topology *topology = &scan->facts->topology;

    topology->memory_bytes = hwf_integer_scale(read_memory_total(scan->root, "proc"), 1);
    topology->transparent_huge_pages = read_transparent_huge_pages(scan->root);
    int r = scan->root ? read_nodes(scan) : hwf_numa_from_xml(scan);
    if (r < 0)
        return r;

    if (!topology->memory_bytes.known)
        topology->memory_bytes = sum_of_nodes(topology);
    if (topology->numa_nodes.known)
        topology->counts.numa_nodes = hwf_integer(topology->numa_nodes.count);
    HWF_EACH(node, topology->numa_nodes)
        if (lacks_cpus(node) && find_nearest_cpus(topology, node) < 0)
            return -ENOMEM;
    name_memory_kinds(scan);
    return 0;
}
