/* The design of each CPU. */
#include "discover/scan.h"

/* From Sunny Cove to Cougar Cove. Tremont to Darkmont have 32 KiB. */
#define PERFORMANCE_L1D_BYTES (48 * HWF_KIB)

static void read_arm_register(const struct hwf_root *root, int cpu, struct hwf_arm_id *id)
{
    struct hwf_integer midr = hwf_root_hex(root, SYS_CPU "/cpu%d/regs/identification/midr_el1", cpu);

    if (midr.known && midr.value > 0)
        *id = (struct hwf_arm_id){.implementer = midr.value >> 24 & 0xff, .part = midr.value >> 4 & 0xfff};
}

static bool has_one_frequency(const struct hwf_scan *scan)
{
    int64_t seen_hz = 0;

    HWF_EACH_CPU(cpu, scan->online) {
        int64_t hz = scan->threads[cpu].max_frequency_hz;
        if (hz > 0 && seen_hz > 0 && hz != seen_hz)
            return false;
        seen_hz = hz > 0 ? hz : seen_hz;
    }
    return true;
}

/*
 * Some kernels print the reading CPU's part for every CPU. So one that names a single design may be wrong, unless all
 * online CPUs lie in one cluster.
 */
static bool parts_are_credible(const struct hwf_scan *scan)
{
    const struct hwf_design *seen = NULL;

    HWF_EACH_CPU(cpu, scan->online) {
        const struct hwf_design *design = scan->threads[cpu].design;
        if (design && seen && !hwf_same_design(design, seen))
            return true;
        seen = design ? design : seen;
    }
    return hwf_soc_cluster_of(scan->soc, hwloc_bitmap_first(scan->online)) ==
           hwf_soc_cluster_of(scan->soc, hwloc_bitmap_last(scan->online));
}

static void apply_soc_table(struct hwf_scan *scan)
{
    bool credible = parts_are_credible(scan);

    HWF_EACH_CPU(cpu, scan->online) {
        struct hwf_thread *thread = &scan->threads[cpu];
        const struct hwf_design *listed = hwf_arm_design(hwf_soc_cluster_of(scan->soc, cpu)->id);
        if (hwf_same_design(thread->design, listed) || (thread->design && credible))
            continue;
        thread->design = listed;
        thread->design_from_table = true;
    }
}

static void identify_arm(struct hwf_scan *scan)
{
    struct hwf_cpu *summary = &scan->facts->topology.cpu;
    bool all_alike = !scan->soc && has_one_frequency(scan);

    HWF_EACH_CPU(cpu, scan->online) {
        struct hwf_thread *thread = &scan->threads[cpu];
        if (thread->arm.implementer == 0)
            read_arm_register(scan->root, cpu, &thread->arm);
        if (thread->arm.implementer == 0 && all_alike)
            thread->arm = scan->sole_arm_id;
        if (!thread->design)
            thread->design = hwf_arm_design(thread->arm);
        if (!summary->vendor)
            hwf_text_set(&summary->vendor, hwf_arm_vendor(thread->arm));
    }
    if (!summary->vendor)
        hwf_text_set(&summary->vendor, hwf_arm_vendor(scan->sole_arm_id));
    if (scan->soc)
        apply_soc_table(scan);
}

static void set_core_type(struct hwf_scan *scan, hwloc_const_bitmap_t cpus, enum hwf_core_type type)
{
    HWF_EACH_CPU(cpu, cpus)
        if (cpu < scan->thread_limit)
            scan->threads[cpu].core_type = type;
}

/* Linux gives a hybrid CPU one set of performance counters for each type of core. */
static bool core_types_by_counters(struct hwf_scan *scan)
{
    HWF_AUTO_BITMAP hwloc_bitmap_t performance = hwf_root_cpus(scan->root, "sys/devices/cpu_core/cpus");
    HWF_AUTO_BITMAP hwloc_bitmap_t efficiency = hwf_root_cpus(scan->root, "sys/devices/cpu_atom/cpus");

    if (!performance || !efficiency || hwloc_bitmap_intersects(performance, efficiency))
        return false;
    set_core_type(scan, scan->online, HWF_CORE_EFFICIENCY);
    set_core_type(scan, performance, HWF_CORE_PERFORMANCE);
    return true;
}

static bool spans_cores(const struct hwf_topology *topology, hwloc_const_bitmap_t cpus)
{
    HWF_EACH(core, topology->cores)
        if (hwloc_bitmap_isincluded(cpus, core->cpus))
            return false;
    return true;
}

/*
 * An efficiency core has the smaller L1 data cache. Where that size is unknown, a shared L2 cache identifies it, as
 * long as another core of its module is online.
 */
static void core_types_by_caches(struct hwf_scan *scan)
{
    const struct hwf_topology *topology = &scan->facts->topology;
    bool any_efficient = false;

    set_core_type(scan, scan->online, HWF_CORE_PERFORMANCE);
    HWF_EACH(cache, topology->caches)
        if (cache->level == 2 && spans_cores(topology, cache->cpus))
            set_core_type(scan, cache->cpus, HWF_CORE_EFFICIENCY);
    HWF_EACH(cache, topology->caches)
        if (cache->level == 1 && hwf_text_equal(cache->type, "data") && cache->size_bytes.known)
            set_core_type(scan, cache->cpus,
                          cache->size_bytes.value < PERFORMANCE_L1D_BYTES ? HWF_CORE_EFFICIENCY : HWF_CORE_PERFORMANCE);

    /* Some CPUs of a hybrid model have performance cores alone. */
    HWF_EACH_CPU(cpu, scan->online)
        any_efficient |= scan->threads[cpu].core_type == HWF_CORE_EFFICIENCY;
    if (!any_efficient)
        set_core_type(scan, scan->online, HWF_CORE_UNIFORM);
}

static void identify_x86(struct hwf_scan *scan)
{
    const struct hwf_x86_designs *designs = hwf_x86_designs(scan->x86);
    bool may_be_hybrid = designs && designs->performance.name;
    bool typed = scan->threads[hwloc_bitmap_first(scan->online)].core_type != HWF_CORE_UNIFORM;

    /* A hypervisor makes up the caches, and moves a CPU between the types. */
    if (!typed && !core_types_by_counters(scan) && may_be_hybrid && !scan->facts->topology.hypervisor)
        core_types_by_caches(scan);
    HWF_EACH_CPU(cpu, scan->online) {
        struct hwf_thread *thread = &scan->threads[cpu];
        if (may_be_hybrid && thread->core_type != HWF_CORE_UNIFORM)
            thread->design = thread->core_type == HWF_CORE_PERFORMANCE ? &designs->performance : &designs->efficiency;
        else if (!thread->design)
            thread->design = designs ? &designs->whole : scan->design;
    }
}

int hwf_scan_designs(struct hwf_scan *scan)
{
    if (scan->online && scan->is_arm)
        identify_arm(scan);
    else if (scan->online)
        identify_x86(scan);
    return 0;
}
