#include "discover/cpu/hierarchy.h"

#include "base/cleanup.h"
#include "base/cpus.h"

/* What holds one CPU, while the tree is built from the outside in. */
struct cpu_state {
    hwloc_const_bitmap_t core;
    hwloc_const_bitmap_t package;
    struct hwf_branch *innermost;
};

static int add(struct hwf_hierarchy *hierarchy, enum hwf_branch_type type, const void *item, hwloc_const_bitmap_t cpus)
{
    if (!cpus || hwloc_bitmap_iszero(cpus) || !hwloc_bitmap_isincluded(cpus, hierarchy->cpus))
        return 0;

    struct hwf_branch branch = {.type = type,
                                .item = item,
                                .cpus = cpus,
                                .weight = hwloc_bitmap_weight(cpus),
                                .first_cpu = hwloc_bitmap_first(cpus)};
    return HWF_LIST_APPEND(hierarchy->branches, branch);
}

static int collect(const struct hwf_topology *topology, struct hwf_hierarchy *hierarchy)
{
    int r = add(hierarchy, HWF_BRANCH_MACHINE, topology, hierarchy->cpus);

    HWF_EACH(package, topology->packages)
        r |= add(hierarchy, HWF_BRANCH_PACKAGE, package, package->cpus);
    HWF_EACH(die, topology->dies)
        r |= add(hierarchy, HWF_BRANCH_DIE, die, die->cpus);
    HWF_EACH(cache, topology->caches)
        r |= add(hierarchy, HWF_BRANCH_CACHE, cache, cache->cpus);
    HWF_EACH(node, topology->numa_nodes)
        r |= add(hierarchy, HWF_BRANCH_NUMA_NODE, node, node->cpus);
    HWF_EACH(cluster, topology->clusters)
        r |= add(hierarchy, HWF_BRANCH_CLUSTER, cluster, cluster->cpus);
    HWF_EACH(core, topology->cores)
        r |= add(hierarchy, HWF_BRANCH_CORE, core, core->cpus);
    return r < 0 ? -ENOMEM : 0;
}

static int64_t cache_height(const struct hwf_cache *cache)
{
    return 2 * cache->level - (cache->type && strcmp(cache->type, "instruction") == 0);
}

static int compare_outermost_first(const void *a, const void *b)
{
    const struct hwf_branch *left = a, *right = b;

    if (left->weight != right->weight)
        return right->weight - left->weight;
    if (left->type != right->type)
        return (int)left->type - (int)right->type;
    if (left->type == HWF_BRANCH_CACHE && cache_height(left->item) != cache_height(right->item))
        return (int)(cache_height(right->item) - cache_height(left->item));
    return left->item < right->item ? -1 : left->item > right->item;
}

/* A branch that would split a core, or straddle a package, is wrong: those two are trusted more than the rest. */
static bool can_nest(const struct hwf_branch *branch, const struct cpu_state *states)
{
    hwloc_const_bitmap_t checked_package = NULL;

    HWF_EACH_CPU(cpu, branch->cpus) {
        hwloc_const_bitmap_t package = states[cpu].package;

        if (states[cpu].innermost != states[branch->first_cpu].innermost ||
            !hwloc_bitmap_isincluded(states[cpu].core, branch->cpus))
            return false;
        if (branch->type != HWF_BRANCH_CORE && package && package != checked_package &&
            !hwloc_bitmap_isincluded(package, branch->cpus) && !hwloc_bitmap_isincluded(branch->cpus, package))
            return false;
        checked_package = package;
    }
    return true;
}

static void nest(struct hwf_hierarchy *hierarchy, struct cpu_state *states)
{
    HWF_EACH(branch, hierarchy->branches) {
        if (!can_nest(branch, states))
            continue;
        branch->parent = states[branch->first_cpu].innermost;
        HWF_EACH_CPU(cpu, branch->cpus)
            states[cpu].innermost = branch;
    }

    /* Going up from each CPU in turn meets every branch at its first CPU, and so in the order of its siblings. */
    HWF_EACH_CPU(cpu, hierarchy->cpus)
        for (struct hwf_branch *branch = states[cpu].innermost; branch && branch->parent && branch->first_cpu == cpu;
             branch = branch->parent) {
            struct hwf_branch *parent = branch->parent;
            *(parent->last_child ? &parent->last_child->next_sibling : &parent->first_child) = branch;
            parent->last_child = branch;
        }
}

int hwf_hierarchy_build(const struct hwf_topology *topology, struct hwf_hierarchy *ret)
{
    ret->cpus = hwloc_bitmap_alloc();
    HWF_EACH(core, topology->cores)
        if (!ret->cpus || hwloc_bitmap_or(ret->cpus, ret->cpus, core->cpus) < 0)
            return -ENOMEM;
    if (topology->cores.count == 0)
        return -ENODATA;

    int limit = hwloc_bitmap_last(ret->cpus) + 1;
    HWF_AUTO_FREE struct cpu_state *states = calloc(limit, sizeof *states);
    if (!states || collect(topology, ret) < 0)
        return -ENOMEM;
    HWF_EACH(core, topology->cores)
        HWF_EACH_CPU(cpu, core->cpus)
            states[cpu].core = core->cpus;
    HWF_EACH(package, topology->packages)
        HWF_EACH_CPU(cpu, package->cpus)
            if (cpu < limit)
                states[cpu].package = package->cpus;

    HWF_LIST_SORT(ret->branches, compare_outermost_first);
    nest(ret, states);
    return 0;
}

void hwf_hierarchy_clear(struct hwf_hierarchy *hierarchy)
{
    free(hierarchy->branches.items);
    hwloc_bitmap_free(hierarchy->cpus);
    *hierarchy = (struct hwf_hierarchy){0};
}
