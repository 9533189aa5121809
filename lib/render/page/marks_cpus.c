/*
 * The cores that are lost. A baseline has the CPUs of each package and node, but no list of cores, and the kernel
 * tells nothing of an offline CPU. So a lost core is taken to have been numbered like those that are left.
 */
#include "base/cleanup.h"
#include "base/cpus.h"
#include "render/page/marks_place.h"

struct siblings {
    int count; /* 0 where the cores that are left do not tell */
    int stride;
    int64_t limit; /* on a hybrid CPU, the cores from this CPU on have one thread */
};

static struct siblings siblings_of(const struct hwf_topology *was, const struct hwf_topology *is)
{
    int64_t threads = was->counts.threads.value, cores = was->counts.cores.value;
    struct siblings siblings = {.count = threads == cores, .stride = 1, .limit = HWF_CPU_LIMIT};

    HWF_EACH(core, is->cores)
        if (core->cpus && hwloc_bitmap_weight(core->cpus) > HWF_MAX(siblings.count, 1)) {
            int first = hwloc_bitmap_first(core->cpus);

            siblings.count = hwloc_bitmap_weight(core->cpus);
            siblings.stride = hwloc_bitmap_next(core->cpus, first) - first;
        }
    if (siblings.count > 1 && threads != siblings.count * cores)
        siblings.limit = (threads - cores) / (siblings.count - 1) * siblings.count;
    return siblings;
}

static bool has(hwloc_const_bitmap_t cpus, int cpu)
{
    return cpus && cpu >= 0 && hwloc_bitmap_isset(cpus, cpu);
}

/* The place of CPU in WAS. */
static struct hwf_core core_at(const struct hwf_topology *was, int cpu)
{
    struct hwf_core core = {0};

    HWF_EACH(package, was->packages)
        core.package = has(package->cpus, cpu) ? hwf_integer(package->id) : core.package;
    HWF_EACH(node, was->numa_nodes)
        core.numa_node = has(node->cpus, cpu) ? hwf_integer(node->id) : core.numa_node;
    HWF_EACH(kind, was->core_kinds)
        core.kind = has(kind->cpus, cpu) ? hwf_integer(kind - was->core_kinds.items) : core.kind;
    return core;
}

/* Returns its new set of CPUs, or NULL without memory. */
static hwloc_bitmap_t add_core(struct hwf_placing *placing, struct hwf_core core)
{
    core.cpus = hwloc_bitmap_alloc();
    if (core.cpus && HWF_LIST_APPEND(placing->marks->lost_cores, core) == 0)
        return core.cpus;
    hwloc_bitmap_free(core.cpus);
    placing->failed = true;
    return NULL;
}

static void add_offline_cores(struct hwf_placing *placing, const struct hwf_topology *was)
{
    const struct hwf_topology *is = &placing->input->facts->topology;
    struct siblings siblings = siblings_of(was, is);
    HWF_AUTO_BITMAP hwloc_bitmap_t done = hwloc_bitmap_alloc();

    placing->failed |= !done;
    HWF_EACH_CPU(cpu, is->offline_cpus) {
        if (placing->failed || siblings.count == 0 || has(was->offline_cpus, cpu) || has(done, cpu))
            continue;

        int count = cpu < siblings.limit ? siblings.count : 1;
        int first = cpu - cpu / siblings.stride % count * siblings.stride;
        hwloc_bitmap_t cpus = add_core(placing, core_at(was, cpu));
        for (int i = 0; cpus && i < count && first + i * siblings.stride < HWF_CPU_LIMIT; i++) {
            hwloc_bitmap_set(cpus, first + i * siblings.stride);
            hwloc_bitmap_set(done, first + i * siblings.stride);
        }
    }
}

/* CPUS are those that a node or a package had. */
static void add_hidden_cores_of(struct hwf_placing *placing, const struct hwf_topology *was, hwloc_const_bitmap_t cpus,
                                bool by_node)
{
    if (!cpus || hwloc_bitmap_iszero(cpus))
        return;

    struct hwf_core lost = core_at(was, hwloc_bitmap_first(cpus));
    int64_t missing = hwloc_bitmap_weight(cpus) * was->counts.cores.value / was->counts.threads.value;
    HWF_EACH(core, placing->input->facts->topology.cores)
        missing -= by_node ? core->numa_node.value == lost.numa_node.value : core->package.value == lost.package.value;
    lost.numa_node.known &= by_node;
    while (missing-- > 0 && placing->marks->lost_cores.count < HWF_CPU_LIMIT && !placing->failed)
        add_core(placing, lost);
}

/* Where the firmware hides a core, the kernel numbers the rest without a gap. Only its node or package can be told. */
static void add_hidden_cores(struct hwf_placing *placing, const struct hwf_topology *was)
{
    const struct hwf_topology *is = &placing->input->facts->topology;

    if (is->cores.count == 0 || (int64_t)is->cores.count >= was->counts.cores.value)
        return;
    if (was->numa_nodes.count > 0 && was->numa_nodes.count == is->numa_nodes.count)
        HWF_EACH(node, was->numa_nodes)
            add_hidden_cores_of(placing, was, node->cpus, true);
    else
        HWF_EACH(package, was->packages)
            add_hidden_cores_of(placing, was, package->cpus, false);
}

void hwf_place_lost_cpus(struct hwf_placing *placing, const struct hwf_topology *was)
{
    int64_t threads = was->counts.threads.value, cores = was->counts.cores.value;

    /* The list must not grow once a mark points into it. */
    if (placing->marks->lost_cores.count > 0 || cores <= 0 || threads < cores || threads > HWF_CPU_LIMIT)
        return;
    add_offline_cores(placing, was);
    if (placing->marks->lost_cores.count == 0)
        add_hidden_cores(placing, was);
    HWF_EACH(core, placing->marks->lost_cores)
        hwf_place_on(placing, core);
}
