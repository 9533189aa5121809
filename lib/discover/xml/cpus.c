/* What hwloc XML says of the CPUs, beyond their layout. */
#include "discover/survey.h"
#include "discover/text_files.h"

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

static int read_kinds(struct hwf_survey *survey)
{
    HWF_AUTO_BITMAP hwloc_bitmap_t cpus = hwloc_bitmap_alloc();

    if (!cpus)
        return -ENOMEM;
    for (int kind = 0; kind < hwloc_cpukinds_get_nr(survey->hwloc, 0); kind++) {
#if HAVE_HWLOC_INFOS
        struct hwloc_infos_s *list;
        hwloc_cpukinds_get_info(survey->hwloc, kind, cpus, NULL, &list, 0);
        const struct hwloc_info_s *infos = list->array;
        unsigned count = list->count;
#else
        struct hwloc_info_s *infos;
        unsigned count;
        hwloc_cpukinds_get_info(survey->hwloc, kind, cpus, NULL, &count, &infos, 0);
#endif
        hwloc_bitmap_and(cpus, cpus, survey->online);
        HWF_EACH_CPU(cpu, cpus)
            for (unsigned i = 0; i < count; i++)
                read_kind_info(&survey->threads[cpu], infos[i].name, infos[i].value);
    }
    return 0;
}

#define HAS_ONE_KIND(hwloc, cpus) \
    (hwloc_cpukinds_get_nr(hwloc, 0) < 2 || hwloc_cpukinds_get_by_cpuset(hwloc, cpus, 0) >= 0)
#else
#define read_kinds(survey) 0
#define HAS_ONE_KIND(hwloc, cpus) ((cpus) != NULL)
#endif

/* Each package carries the part of its first CPU, which need not be that of the others. */
static void read_arm_ids(struct hwf_survey *survey, hwloc_obj_t first)
{
    for (hwloc_obj_t pu = first; pu; pu = pu->next_cousin) {
        struct hwf_integer implementer = hwf_natural(inherited_info(pu, "CPUImplementer"), 0);
        struct hwf_integer part = hwf_natural(inherited_info(pu, "CPUPart"), 0);
        if (!implementer.known || !part.known || pu->os_index >= (unsigned)survey->thread_limit)
            continue;

        hwloc_obj_t package = hwloc_get_ancestor_obj_by_type(survey->hwloc, HWLOC_OBJ_PACKAGE, pu);
        hwloc_const_bitmap_t alike = package ? package->cpuset : survey->online;
        survey->is_arm = true;
        if (HAS_ONE_KIND(survey->hwloc, alike))
            survey->threads[pu->os_index].arm = (struct hwf_arm_id){implementer.value, part.value};
    }
}

int hwf_cpus_from_xml(struct hwf_survey *survey)
{
    struct hwf_cpu *cpu = &survey->facts->topology.cpu;
    hwloc_obj_t first = hwloc_get_obj_by_type(survey->hwloc, HWLOC_OBJ_PU, 0);

    if (!survey->online)
        return 0;
    hwf_text_set(&cpu->vendor, inherited_info(first, "CPUVendor"));
    hwf_text_set(&cpu->model, inherited_info(first, "CPUModel"));
    hwf_text_set(&survey->hardware, inherited_info(first, "HardwareName"));
    if (inherited_info(first, "CPUFamilyNumber"))
        survey->x86 = hwf_x86_id(cpu->vendor, inherited_info(first, "CPUFamilyNumber"),
                                 inherited_info(first, "CPUModelNumber"), inherited_info(first, "CPUStepping"));
    survey->design = hwf_other_design(cpu->model);
    read_arm_ids(survey, first);
    return read_kinds(survey);
}
