#include "model/part.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/buffer.h"
#include "base/text.h"

static bool find_node(const struct hwf_facts *facts, HWF_UNUSED const char *name, struct hwf_part_details *ret)
{
    static const char *const keys[] = {"hostname", "architecture", "hypervisor",   "cpu",
                                       "counts",   "core_kinds",   "memory_bytes", NULL};

    *ret = (struct hwf_part_details){
        .model = facts->topology.cpu.model, .record = &hwf_topology_record, .entry = &facts->topology, .keys = keys};
    return true;
}

static bool find_numa_node(const struct hwf_facts *facts, const char *name, struct hwf_part_details *ret)
{
    struct hwf_integer id = hwf_part_number((struct hwf_part){.name = name});

    HWF_EACH(node, facts->topology.numa_nodes)
        if (id.known && node->id == id.value) {
            snprintf(ret->likeness, sizeof ret->likeness, "%s, %d CPUs", node->memory_kind ? node->memory_kind : "",
                     node->cpus ? hwloc_bitmap_weight(node->cpus) : 0);
            return true;
        }
    return false;
}

static bool find_core(const struct hwf_facts *facts, const char *name, struct hwf_part_details *ret)
{
    const struct hwf_core *core =
        hwf_part_core((struct hwf_part){.type = HWF_PART_CORE, .name = name}, &facts->topology);

    if (core && (core->kind.known || facts->topology.core_kinds.count == 1))
        snprintf(ret->likeness, sizeof ret->likeness, "kind %" PRId64, core->kind.value);
    return core;
}

static bool find_gpu(const struct hwf_facts *facts, const char *name, struct hwf_part_details *ret)
{
    static const char *const keys[] = {"vendor",
                                       "model",
                                       "uuid",
                                       "pci_address",
                                       "numa_node",
                                       "driver",
                                       "driver_version",
                                       "memory_bytes",
                                       "max_clock_hz",
                                       "compute_units",
                                       "architecture",
                                       "compute_capability",
                                       "power_limit_watts",
                                       NULL};
    const struct hwf_gpu *gpu = hwf_gpus_find(&facts->gpus, name);

    if (!gpu)
        return false;
    *ret = (struct hwf_part_details){.model = gpu->model,
                                     .identity = gpu->uuid,
                                     .driver_version = gpu->driver_version,
                                     .record = &hwf_gpu_record,
                                     .entry = gpu,
                                     .keys = keys};
    if (gpu->pci_id || gpu->model)
        snprintf(ret->likeness, sizeof ret->likeness, "%s, %zu partitions", gpu->pci_id ? gpu->pci_id : gpu->model,
                 gpu->partitions.count);
    return true;
}

static bool find_opencl_device(const struct hwf_facts *facts, const char *name, struct hwf_part_details *ret)
{
    HWF_EACH(platform, facts->opencl.platforms)
        HWF_EACH(device, platform->devices)
            if (hwf_text_equal(hwf_part_of(hwf_opencl_device_id(platform, device).text).name, name)) {
                *ret = (struct hwf_part_details){.model = device->name,
                                                 .identity = device->name,
                                                 .driver_version = device->driver_version,
                                                 .record = &hwf_opencl_device_record,
                                                 .entry = device};
                return true;
            }
    return false;
}

/* Always there, since a container may reach the modules without seeing them in sysfs. */
static bool find_pim(const struct hwf_facts *facts, HWF_UNUSED const char *name, struct hwf_part_details *ret)
{
    *ret = (struct hwf_part_details){.record = &hwf_pim_counts_record, .entry = &facts->pim.counts};
    return true;
}

static const struct hwf_part_class classes[] = {
    [HWF_PART_OTHER] = {""},
    [HWF_PART_NODE] = {"node", .find = find_node, .on_host = true, .kept_fresh = true, .metric_prefix = "",
                       .metric_help = ", for the whole node"},
    [HWF_PART_NUMA] = {"numa", "N", "memory nodes", find_numa_node, .on_host = true, .metric_prefix = "numa_",
                       .metric_label = "numa_node", .metric_help = ", within one NUMA node"},
    [HWF_PART_CORE] = {"core", "N", "cores", find_core, .on_host = true},
    [HWF_PART_GPU] = {"gpu", "ADDRESS", "GPUs", find_gpu, .kept_fresh = true, .metric_prefix = "gpu_",
                      .metric_label = "pci_address", .metric_help = ", on a GPU"},
    [HWF_PART_OPENCL] = {"opencl", "P.D", .find = find_opencl_device, .needs_probe = true, .metric_prefix = "opencl_",
                         .metric_label = "device", .metric_help = ", on an OpenCL device"},
    [HWF_PART_PIM] = {"pim", .find = find_pim, .metric_prefix = "pim_", .metric_help = ", on all UPMEM DPUs"},
    [HWF_PART_PACKAGE] = {"package", "N"},
    [HWF_PART_CPU] = {"cpu", "N"},
    [HWF_PART_DIMM] = {"dimm", "LOCATOR"},
    [HWF_PART_MEMORY_CONTROLLER] = {"memory", "CONTROLLER"},
    [HWF_PART_PCI] = {"pci", "ADDRESS"},
    [HWF_PART_NVME] = {"nvme", "NAME"},
    [HWF_PART_PORT] = {"port", "NAME"},
    [HWF_PART_PROBE] = {"probe", "BACKEND"},
    [HWF_PART_SOURCE] = {"source", "NAME"},
};
_Static_assert(HWF_COUNT(classes) == HWF_PART_TYPES, "each type of part needs a row");

struct hwf_part hwf_part_of(const char *text)
{
    for (enum hwf_part_type type = HWF_PART_OTHER + 1; type < HWF_PART_TYPES; type++) {
        const struct hwf_part_class *class = &classes[type];
        const char *rest = hwf_text_after(text, class->prefix);
        if (rest && *rest == (class->name_form ? ':' : '\0'))
            return (struct hwf_part){.type = type, .class = class, .name = class->name_form ? rest + 1 : rest};
    }
    return (struct hwf_part){.class = &classes[HWF_PART_OTHER], .name = ""};
}

struct hwf_integer hwf_part_number(struct hwf_part part)
{
    int64_t id;
    bool is_plain = isdigit((unsigned char)*part.name) && (*part.name != '0' || !part.name[1]);

    return is_plain && hwf_text_to_integer(part.name, 10, &id) == 0 ? hwf_integer(id) : (struct hwf_integer){0};
}

bool hwf_part_find(struct hwf_part part, const struct hwf_facts *facts, struct hwf_part_details *ret)
{
    *ret = (struct hwf_part_details){0};
    return part.class->find && part.class->find(facts, part.name, ret);
}

const char *hwf_part_uuid(const struct hwf_facts *facts, const char *text)
{
    struct hwf_part part = hwf_part_of(text);
    const struct hwf_gpu *gpu = part.type == HWF_PART_GPU ? hwf_gpus_find(&facts->gpus, part.name) : NULL;

    return gpu ? gpu->uuid : NULL;
}

bool hwf_is_same_part(const char *a, const char *a_id, const char *b, const char *b_id)
{
    return a_id && b_id ? strcmp(a_id, b_id) == 0 : a && hwf_text_equal(a, b);
}

bool hwf_numa_node_has_host_memory(const struct hwf_numa_node *node)
{
    return (!node->memory_bytes.known || node->memory_bytes.value > 0) && !hwf_text_equal(node->memory_kind, "gpu");
}

const struct hwf_core *hwf_part_core(struct hwf_part part, const struct hwf_topology *topology)
{
    struct hwf_integer id = hwf_part_number(part);

    return part.type == HWF_PART_CORE && id.known && (uint64_t)id.value < topology->cores.count
               ? &topology->cores.items[id.value]
               : NULL;
}

int hwf_part_check_measured(const char *text, struct hwf_error *error)
{
    HWF_AUTO_BUFFER struct hwf_buffer forms = {0};

    if (hwf_part_of(text).class->find)
        return 0;
    for (enum hwf_part_type type = 0; type < HWF_PART_TYPES; type++)
        if (classes[type].find) {
            hwf_buffer_separate(&forms, ", ");
            hwf_buffer_add(&forms, hwf_part_named(type, classes[type].name_form).text);
        }
    return HWF_FAIL(error, -EINVAL, "'%.80s' is no device; write %s", text, hwf_buffer_text(&forms));
}

bool hwf_parts_name_accelerator(const struct hwf_strings *devices)
{
    HWF_EACH(device, *devices)
        if (!hwf_part_of(*device).class->on_host)
            return true;
    return false;
}

int hwf_part_check_on_host(const char *device, const struct hwf_topology *topology, struct hwf_error *error)
{
    HWF_AUTO_BUFFER struct hwf_buffer nodes = {0};

    if (hwf_part_of(device).type == HWF_PART_CORE && !hwf_part_core(hwf_part_of(device), topology))
        return HWF_FAIL(error, -EINVAL, "there is no %.80s; the cores are core:0 to core:%d", device,
                        (int)topology->cores.count - 1);
    if (hwf_part_of(device).type != HWF_PART_NUMA)
        return 0;
    HWF_EACH(node, topology->numa_nodes) {
        if (hwf_text_equal(hwf_part_numbered(HWF_PART_NUMA, node->id).text, device))
            return 0;
        hwf_buffer_separate(&nodes, ", ");
        hwf_buffer_add(&nodes, hwf_part_numbered(HWF_PART_NUMA, node->id).text);
    }
    return HWF_FAIL(error, -EINVAL, "there is no %.80s; the NUMA nodes are %s", device, hwf_buffer_text(&nodes));
}

struct hwf_part_text hwf_part_named(enum hwf_part_type type, const char *name)
{
    const struct hwf_part_class *class = &classes[type];
    struct hwf_part_text part;

    snprintf(part.text, sizeof part.text, "%s%s%s", class->prefix, class->name_form ? ":" : "",
             !class->name_form ? ""
             : name            ? name
                               : "unknown");
    for (char *c = part.text; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr(":./-", *c))
            *c = '_';
    return part;
}

struct hwf_part_text hwf_part_numbered(enum hwf_part_type type, int64_t id)
{
    char name[24];

    snprintf(name, sizeof name, "%" PRId64, id);
    return hwf_part_named(type, name);
}
