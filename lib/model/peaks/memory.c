/* Filled channels x transfers a second x 8 bytes. */
#include "base/text.h"
#include "model/part.h"
#include "model/peaks/peaks.h"

/* A healthy server reaches 70 to 85%, and less with modules of one rank. */
#define MIN_RATIO 0.55
/* Few cores cannot draw all that the channels give. These are about half of what is usual. */
#define MIN_BYTES_PER_CORE 4e9
#define MIN_BYTES_PER_ZEN_L3 15e9
#define MIN_BYTES_PER_ZEN3_L3 25e9
/* With more, they are caches that are presented as nodes, and share their channels. */
#define MAX_NODES_PER_PACKAGE 4
#define NODE_SIZE_TOLERANCE 0.15

static bool overlap(hwloc_const_bitmap_t a, hwloc_const_bitmap_t b)
{
    return a && b && hwloc_bitmap_intersects(a, b);
}

/* What the cores among CPUS, or all without them, draw at least. AMD's cores share one link for each L3 cache. */
static double min_demand(const struct hwf_topology *topology, hwloc_const_bitmap_t cpus)
{
    const char *design = topology->core_kinds.count > 0 ? topology->core_kinds.items[0].microarchitecture : NULL;
    const char *zen = hwf_text_after(design, "Zen");
    double cores = 0, links = 0;

    HWF_EACH(core, topology->cores)
        cores += !cpus || overlap(core->cpus, cpus);
    HWF_EACH(cache, topology->caches)
        links += zen && cache->level == 3 && (!cpus || overlap(cache->cpus, cpus));
    if (!zen || links == 0)
        return cores * MIN_BYTES_PER_CORE;
    /* Not every source lists each cache. */
    links = fmax(links, floor(cores / (strcmp(zen, " 5c") == 0 ? 16 : 8)));

    bool is_early = zen[0] != ' ' || zen[1] == '2';
    return fmin(cores * MIN_BYTES_PER_CORE, links * (is_early ? MIN_BYTES_PER_ZEN_L3 : MIN_BYTES_PER_ZEN3_L3));
}

/* The nodes of a package have equal shares of its channels where they have equal shares of its memory. */
static int64_t nodes_sharing(const struct hwf_topology *topology, const struct hwf_cpu_group *package,
                             const struct hwf_numa_node *node)
{
    double bytes = (double)node->memory_bytes.value;
    int64_t nodes = 0;

    HWF_EACH(other, topology->numa_nodes) {
        if (!overlap(other->cpus, package->cpus))
            continue;
        if (fabs((double)other->memory_bytes.value - bytes) > NODE_SIZE_TOLERANCE * bytes)
            return 0;
        nodes++;
    }
    return nodes <= MAX_NODES_PER_PACKAGE ? nodes : 0;
}

static int64_t channels_of_package(const struct hwf_topology *topology, int64_t id)
{
    const struct hwf_memory *memory = &topology->memory;

    HWF_EACH(package, memory->packages)
        if (package->id == id)
            return package->filled_channels.value;
    bool is_full = memory->filled_channels.value == memory->channels.value;
    return is_full ? memory->channels.value / (int64_t)topology->packages.count : 0;
}

static int64_t channels_of_node(const struct hwf_topology *topology, const struct hwf_numa_node *node)
{
    if (!node->cpus || hwloc_bitmap_iszero(node->cpus))
        return 0;
    if (topology->numa_nodes.count == 1)
        return topology->memory.filled_channels.value;
    HWF_EACH(package, topology->packages) {
        if (!package->cpus || !hwloc_bitmap_isincluded(node->cpus, package->cpus))
            continue;
        int64_t nodes = nodes_sharing(topology, package, node), channels = channels_of_package(topology, package->id);
        return nodes > 0 && channels % nodes == 0 ? channels / nodes : 0;
    }
    return 0;
}

/* Then the channels are not what sets the speed. */
static bool is_cached(const struct hwf_topology *topology)
{
    HWF_EACH(node, topology->numa_nodes)
        if (node->memory_side_cache_bytes.value > HWF_GIB)
            return true;
    return false;
}

struct hwf_peak hwf_memory_peak(const struct hwf_topology *topology, const struct hwf_result *result)
{
    const struct hwf_memory *memory = &topology->memory;
    bool is_judged = hwf_text_equal(result->name, "memory_read") || hwf_text_equal(result->name, "memory_triad");
    struct hwf_part part = hwf_part_of(result->device);
    struct hwf_integer id = hwf_part_number(part);
    int64_t channels = part.type == HWF_PART_NODE ? memory->filled_channels.value : 0;
    hwloc_const_bitmap_t cpus = result->cpus;

    if (!is_judged && !hwf_text_equal(result->name, "memory_write") && !hwf_text_equal(result->name, "memory_copy"))
        return (struct hwf_peak){0};
    HWF_EACH(node, topology->numa_nodes)
        if (part.type == HWF_PART_NUMA && id.known && node->id == id.value) {
            channels = channels_of_node(topology, node);
            cpus = cpus ? cpus : node->cpus;
        }
    if (channels <= 0 || memory->filled_channels.value <= 0 || is_cached(topology))
        return (struct hwf_peak){0};

    double each = (double)memory->peak_bytes_per_second.value / (double)memory->filled_channels.value;
    double value = each * (double)channels;
    double min_ratio = is_judged && value > 0 ? fmin(MIN_RATIO, min_demand(topology, cpus) / value) : 0;
    return hwf_peak_make(result, value, 0, min_ratio, "%lld channel%s x %.0f MT/s x 8 bytes", (long long)channels,
                         channels == 1 ? "" : "s", each / 8e6);
}
