/* Puts cores and caches in order, and gives each core its package, NUMA node and kind. */
#include "discover/cpu/hierarchy.h"
#include "discover/scan.h"

struct location {
    struct hwf_integer package;
    struct hwf_integer numa_node;
    struct hwf_integer kind;
};

static void number_cores_below(const struct hwf_branch *branch, struct hwf_topology *topology, int64_t *next_id)
{
    if (branch->type == HWF_BRANCH_CORE)
        topology->cores.items[(const struct hwf_core *)branch->item - topology->cores.items].id = (*next_id)++;
    for (const struct hwf_branch *child = branch->first_child; child; child = child->next_sibling)
        number_cores_below(child, topology, next_id);
}

/* Slurm, and every other user of hwloc, numbers the cores by a walk through this tree. */
static int sort_as_hwloc_would(struct hwf_topology *topology)
{
    HWF_CLEANUP(hwf_hierarchy_clear) struct hwf_hierarchy hierarchy = {0};
    int64_t next_id = 0;

    int r = hwf_hierarchy_build(topology, &hierarchy);
    if (r < 0)
        return r;
    number_cores_below(hierarchy.branches.items, topology, &next_id);
    HWF_SORT_BY_ID(topology->cores);
    return 0;
}

static int compare_caches(const void *a, const void *b)
{
    const struct hwf_cache *left = a, *right = b;

    if (left->level != right->level)
        return left->level < right->level ? -1 : 1;
    int by_type = hwf_text_equal(left->type, "instruction") - hwf_text_equal(right->type, "instruction");
    return by_type != 0 ? by_type : hwloc_bitmap_compare_first(left->cpus, right->cpus);
}

static void set_once(struct hwf_integer *field, int64_t value)
{
    if (!field->known)
        *field = hwf_integer(value);
}

int hwf_scan_cores(struct hwf_scan *scan)
{
    struct hwf_topology *topology = &scan->facts->topology;

    if (topology->cores.count == 0)
        return 0;
    HWF_AUTO_FREE struct location *locations = calloc(scan->thread_limit, sizeof *locations);
    if (!locations || (!scan->hwloc && sort_as_hwloc_would(topology) < 0))
        return -ENOMEM;

    HWF_EACH(package, topology->packages)
        HWF_EACH_CPU(cpu, package->cpus)
            set_once(&locations[cpu].package, package->id);
    HWF_EACH(node, topology->numa_nodes)
        HWF_EACH_CPU(cpu, node->cpus)
            set_once(&locations[cpu].numa_node, node->id);
    HWF_EACH(kind, topology->core_kinds)
        HWF_EACH_CPU(cpu, kind->cpus)
            set_once(&locations[cpu].kind, kind - topology->core_kinds.items);
    HWF_EACH(core, topology->cores) {
        const struct location *location = &locations[hwloc_bitmap_first(core->cpus)];
        core->id = core - topology->cores.items;
        core->package = location->package;
        core->numa_node = location->numa_node;
        core->kind = location->kind;
    }
    topology->counts.cores = hwf_integer((int64_t)topology->cores.count);
    HWF_LIST_SORT(topology->caches, compare_caches);
    return 0;
}
