/* What hwloc XML says of the CPUs. */
#include "discover/cpu/layout.h"
#include "discover/xml/xml.h"

/* hwloc keeps these on each package, or on the machine where it knows no packages. */
static const char *inherited_info(hwloc_obj_t object, const char *name)
{
    for (; object; object = object->parent) {
        const char *value = hwloc_obj_get_info_by_name(object, name);
        if (value)
            return value;
    }
    return NULL;
}

#if HAVE_HWLOC_CPUKINDS
static void read_kind_info(struct hwf_thread *thread, const char *name, const char *value)
{
    if (strcmp(name, "FrequencyMaxMHz") == 0)
        thread->max_frequency_hz = hwf_integer_scale(hwf_natural(value, 10), 1000000).value;
    else if (strcmp(name, "LinuxCapacity") == 0)
        thread->capacity = hwf_natural(value, 10).value;
    else if (strcmp(name, "Microarchitecture") == 0) /* from our own export */
        thread->design = hwf_arm_design_named(value) ? hwf_arm_design_named(value) : hwf_x86_design_named(value);
    else if (strcmp(name, "CoreType") == 0)
        thread->core_type = strcmp(value, "IntelCore") == 0 ? HWF_CORE_PERFORMANCE : HWF_CORE_EFFICIENCY;
}

static int read_kinds(struct hwf_scan *scan)
{
    HWF_AUTO_BITMAP hwloc_bitmap_t cpus = hwloc_bitmap_alloc();

    if (!cpus)
        return -ENOMEM;
    for (int kind = 0; kind < hwloc_cpukinds_get_nr(scan->hwloc, 0); kind++) {
#if HAVE_HWLOC_INFOS
        struct hwloc_infos_s *list;
        hwloc_cpukinds_get_info(scan->hwloc, kind, cpus, NULL, &list, 0);
        const struct hwloc_info_s *infos = list->array;
        unsigned count = list->count;
#else
        struct hwloc_info_s *infos;
        unsigned count;
        hwloc_cpukinds_get_info(scan->hwloc, kind, cpus, NULL, &count, &infos, 0);
#endif
        hwloc_bitmap_and(cpus, cpus, scan->online);
        HWF_EACH_CPU(cpu, cpus)
            for (unsigned i = 0; i < count; i++)
                read_kind_info(&scan->threads[cpu], infos[i].name, infos[i].value);
    }
    return 0;
}

#define HAS_ONE_KIND(hwloc, cpus) \
    (hwloc_cpukinds_get_nr(hwloc, 0) < 2 || hwloc_cpukinds_get_by_cpuset(hwloc, cpus, 0) >= 0)
#else
#define read_kinds(scan) 0
#define HAS_ONE_KIND(hwloc, cpus) ((cpus) != NULL)
#endif

/* Each package carries the part of its first CPU, which need not be that of the others. */
static void read_arm_ids(struct hwf_scan *scan, hwloc_obj_t first)
{
    for (hwloc_obj_t pu = first; pu; pu = pu->next_cousin) {
        struct hwf_integer implementer = hwf_natural(inherited_info(pu, "CPUImplementer"), 0);
        struct hwf_integer part = hwf_natural(inherited_info(pu, "CPUPart"), 0);
        if (!implementer.known || !part.known || pu->os_index >= (unsigned)scan->thread_limit)
            continue;

        hwloc_obj_t package = hwloc_get_ancestor_obj_by_type(scan->hwloc, HWLOC_OBJ_PACKAGE, pu);
        hwloc_const_bitmap_t alike = package ? package->cpuset : scan->online;
        scan->is_arm = true;
        if (HAS_ONE_KIND(scan->hwloc, alike))
            scan->threads[pu->os_index].arm = (struct hwf_arm_id){.implementer = implementer.value, .part = part.value};
    }
}

static const char *const cache_types[] = {
    [HWLOC_OBJ_CACHE_UNIFIED] = "unified",
    [HWLOC_OBJ_CACHE_DATA] = "data",
    [HWLOC_OBJ_CACHE_INSTRUCTION] = "instruction",
};

static int add_object(struct hwf_scan *scan, const struct hwloc_obj *object)
{
    struct hwf_topology *topology = &scan->facts->topology;
    const char *source = "hwloc_xml";

    if (hwloc_obj_type_is_cache(object->type)) {
        struct hwf_cache numbers = {
            .level = object->attr->cache.depth,
            .size_bytes = hwf_integer_scale(hwf_integer((int64_t)object->attr->cache.size), 1),
            .line_bytes = hwf_integer_scale(hwf_integer(object->attr->cache.linesize), 1),
        };
        unsigned type = object->attr->cache.type;
        return hwf_caches_add(topology, numbers, cache_types[type < HWF_COUNT(cache_types) ? type : 0], object->cpuset,
                              source);
    }
    if (object->type == HWLOC_OBJ_PACKAGE)
        return hwf_groups_add(&topology->packages, (int)object->os_index, object->cpuset, source);
    if (object->type == HWLOC_OBJ_DIE)
        return hwf_groups_add(&topology->dies, object->logical_index, object->cpuset, source);
    if (object->type == HWLOC_OBJ_GROUP && hwf_text_equal(object->subtype, "Cluster"))
        return hwf_groups_add(&topology->clusters, (int64_t)topology->clusters.count, object->cpuset, source);
    return 0;
}

static int add_below(struct hwf_scan *scan, const struct hwloc_obj *object, bool in_core)
{
    bool is_core = !in_core && (object->type == HWLOC_OBJ_CORE || object->type == HWLOC_OBJ_PU);

    if (hwloc_bitmap_iszero(object->cpuset) || !hwloc_bitmap_isincluded(object->cpuset, scan->online))
        return 0;
    if ((is_core ? hwf_cores_add(&scan->facts->topology, object->cpuset) : add_object(scan, object)) < 0)
        return -ENOMEM;
    for (const struct hwloc_obj *child = object->first_child; child; child = child->next_sibling)
        if (add_below(scan, child, in_core || is_core) < 0)
            return -ENOMEM;
    return 0;
}

int hwf_cpus_from_xml(struct hwf_scan *scan)
{
    struct hwf_cpu *cpu = &scan->facts->topology.cpu;
    hwloc_obj_t first = hwloc_get_obj_by_type(scan->hwloc, HWLOC_OBJ_PU, 0);

    if (!scan->online)
        return 0;
    hwf_text_set(&cpu->vendor, inherited_info(first, "CPUVendor"));
    hwf_text_set(&cpu->model, inherited_info(first, "CPUModel"));
    hwf_text_set(&scan->hardware, inherited_info(first, "HardwareName"));
    if (inherited_info(first, "CPUFamilyNumber"))
        scan->x86 = hwf_x86_id(cpu->vendor, inherited_info(first, "CPUFamilyNumber"),
                               inherited_info(first, "CPUModelNumber"), inherited_info(first, "CPUStepping"));
    scan->design = hwf_other_design(cpu->model);
    read_arm_ids(scan, first);
    return read_kinds(scan) < 0 ? -ENOMEM : add_below(scan, hwloc_get_root_obj(scan->hwloc), false);
}
