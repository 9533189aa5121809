/* The table behind /capabilities, matching and the schedulers' labels, and how each row is read from the facts. */
#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/json.h"
#include "base/text.h"
#include "match/capabilities.h"
#include "model/part.h"

#define READER(name) \
    static json_t *name(const struct hwf_facts *facts, HWF_UNUSED const struct hwf_capability *capability)

static const void *field_of(const void *record, const struct hwf_capability *capability)
{
    return (const char *)record + capability->offset;
}

static json_t *integer_json(struct hwf_integer integer)
{
    return integer.known ? json_integer(integer.value) : json_null();
}

static struct hwf_integer larger(struct hwf_integer a, struct hwf_integer b)
{
    return !a.known || (b.known && b.value > a.value) ? b : a;
}

static struct hwf_integer quotient(struct hwf_integer total, struct hwf_integer parts)
{
    bool known = total.known && parts.known && parts.value > 0;

    return known ? hwf_integer(total.value / parts.value) : (struct hwf_integer){0};
}

READER(read_text)
{
    return hwf_json_text(*(char *const *)field_of(facts, capability));
}

READER(read_integer)
{
    return integer_json(*(const struct hwf_integer *)field_of(facts, capability));
}

READER(read_number)
{
    const struct hwf_number *number = field_of(facts, capability);

    return number->known ? hwf_json_number(number->value) : json_null();
}

READER(read_switch)
{
    const struct hwf_flag *flag = field_of(facts, capability);

    return flag->known ? json_boolean(flag->value) : json_null();
}

READER(read_features)
{
    json_t *features = facts->topology.cpu.features.known ? json_array() : json_null();

    HWF_EACH(feature, facts->topology.cpu.features)
        json_array_append_new(features, hwf_json_text(*feature));
    return features;
}

READER(read_cpu_vendor)
{
    static const char *const spellings[][2] = {
        {"GenuineIntel", "Intel"}, {"AuthenticAMD", "AMD"}, {"HygonGenuine", "Hygon"}, {"IBM/S390", "IBM"}};

    for (size_t i = 0; i < HWF_COUNT(spellings); i++)
        if (hwf_text_equal(facts->topology.cpu.vendor, spellings[i][0]))
            return json_string(spellings[i][1]);
    return hwf_json_text(facts->topology.cpu.vendor);
}

READER(read_microarchitecture)
{
    const struct hwf_topology *topology = &facts->topology;

    return hwf_json_text(topology->core_kinds.count > 0 ? topology->core_kinds.items[0].microarchitecture : NULL);
}

READER(read_frequency)
{
    struct hwf_integer highest = {0};

    HWF_EACH(kind, facts->topology.core_kinds)
        highest = larger(highest, kind->max_frequency_hz);
    return integer_json(highest);
}

READER(read_x86_64_level)
{
    int64_t level;

    if (hwf_text_to_integer(hwf_text_after(facts->topology.cpu.x86_64_level, "x86-64-v"), 10, &level) < 0)
        return json_null();
    return json_integer(level);
}

READER(read_threads_per_core)
{
    return integer_json(quotient(facts->topology.counts.threads, facts->topology.counts.cores));
}

static struct hwf_integer memory_of(const struct hwf_topology *topology)
{
    return topology->installed_memory_bytes.known ? topology->installed_memory_bytes
                                                  : hwf_topology_host_memory(topology);
}

READER(read_memory)
{
    return integer_json(memory_of(&facts->topology));
}

READER(read_memory_per_core)
{
    return integer_json(quotient(memory_of(&facts->topology), facts->topology.counts.cores));
}

READER(read_gpus)
{
    return facts->gpus.gpus.known ? json_integer(facts->gpus.gpus.count) : json_null();
}

/* Unlike GPUs give "A + B", which contains each and equals neither. */
READER(read_gpu_text)
{
    HWF_AUTO_STRINGS struct hwf_strings seen = {0};
    HWF_AUTO_BUFFER struct hwf_buffer joined = {0};

    HWF_EACH(gpu, facts->gpus.gpus) {
        const char *text = *(char *const *)field_of(gpu, capability);

        if (!text)
            return json_null();
        if (hwf_strings_contain(&seen, text))
            continue;
        if (hwf_strings_add(&seen, text) < 0)
            return NULL;
        hwf_buffer_join(&joined, " + ", text);
    }
    return joined.failed ? NULL : hwf_json_text(joined.data);
}

/* A job may be given any of the GPUs, so this and the next two promise only what the weakest has. */
READER(read_gpu_version)
{
    const char *lowest = NULL;

    HWF_EACH(gpu, facts->gpus.gpus) {
        const char *version = *(char *const *)field_of(gpu, capability);

        /* Other vendors have no compute capability, and the kernel's own drivers no version. */
        if (!version && !hwf_text_equal(gpu->vendor, "nvidia"))
            continue;
        if (!version)
            return json_null();
        if (!lowest || strverscmp(version, lowest) < 0)
            lowest = version;
    }
    return hwf_json_text(lowest);
}

READER(read_gpu_memory)
{
    struct hwf_integer least = {0};

    HWF_EACH(gpu, facts->gpus.gpus) {
        if (!gpu->memory_bytes.known)
            return json_null();
        if (!least.known || gpu->memory_bytes.value < least.value)
            least = gpu->memory_bytes;
    }
    return integer_json(least);
}

READER(read_gpu_power_limit)
{
    double least = NAN;

    HWF_EACH(gpu, facts->gpus.gpus) {
        if (!gpu->power_limit_watts.known)
            return json_null();
        least = fmin(least, gpu->power_limit_watts.value);
    }
    return hwf_json_number(least);
}

/* On only where it is on for all. */
READER(read_gpu_switch)
{
    bool all_known = facts->gpus.gpus.count > 0;

    HWF_EACH(gpu, facts->gpus.gpus) {
        const struct hwf_flag *flag = field_of(gpu, capability);

        if (flag->known && !flag->value)
            return json_false();
        all_known &= flag->known;
    }
    return all_known ? json_true() : json_null();
}

READER(read_gpu_figure)
{
    double least = NAN;

    HWF_EACH(gpu, facts->gpus.gpus) {
        struct hwf_part_text device = hwf_part_named(HWF_PART_GPU, gpu->pci_address);
        const struct hwf_result *result = hwf_calibration_find(&facts->calibration, capability->benchmark, device.text);
        if (!result || !hwf_result_is_usable(result))
            return json_null();
        least = fmin(least, result->value.value);
    }
    return hwf_json_number(least);
}

/*
 * Many drivers give an RDMA device to any port, even to that for management. Where the configuration names no fabric,
 * a ConnectX passes for one from 25 Gb/s on, and also while its rate is unknown; other cards from 100 Gb/s on.
 */
static bool looks_like_roce(const struct hwf_facts *facts, const struct hwf_device *card)
{
    bool is_connectx = hwf_text_after(card->pci_id, "15b3:") != NULL;
    struct hwf_integer fastest = {0};

    HWF_EACH(port, card->infiniband_ports)
        fastest = larger(fastest, port->rate_bits_per_second);
    if (fastest.known)
        return fastest.value >= (is_connectx ? 25 : 100) * INT64_C(1000000000);
    /* The spare port of a slow card has no rate either. */
    HWF_EACH(other, facts->devices.devices)
        HWF_EACH(port, other->infiniband_ports)
            if (port->rate_bits_per_second.known && hwf_text_equal(other->pci_id, card->pci_id))
                return false;
    return is_connectx;
}

/* The documents of an earlier daemon do not name it. */
static const char *own_fabric_of(const struct hwf_device *card)
{
    HWF_EACH(port, card->infiniband_ports)
        if (!card->fabric && hwf_text_equal(port->link_layer, "InfiniBand"))
            return hwf_text_after(card->driver, "hfi") ? "omnipath" : "infiniband";
    return card->fabric;
}

static const char *fabric_of(const struct hwf_facts *facts, const struct hwf_device *card)
{
    bool has_rdma = false;

    if (own_fabric_of(card))
        return own_fabric_of(card);
    HWF_EACH(port, card->infiniband_ports)
        has_rdma |= hwf_text_equal(port->link_layer, "Ethernet");
    if (card->configured_as_fabric.value)
        return has_rdma ? "roce" : "ethernet";
    return has_rdma && !card->configured_as_fabric.known && looks_like_roce(facts, card) ? "roce" : NULL;
}

/* This becomes a feature in slurm.conf, so it goes by the cards, and not by which of them have a link. */
READER(read_fabric)
{
    const char *fabric = NULL;

    HWF_EACH(card, facts->devices.devices) {
        if (own_fabric_of(card))
            return json_string(own_fabric_of(card));
        if (!fabric || (strcmp(fabric, "ethernet") == 0 && card->configured_as_fabric.value))
            fabric = fabric_of(facts, card);
    }
    return hwf_json_text(fabric);
}

/* Slingshot has interfaces alone. */
READER(read_fabric_rate)
{
    struct hwf_integer fastest = {0};

    HWF_EACH(card, facts->devices.devices) {
        if (!fabric_of(facts, card))
            continue;
        HWF_EACH(port, card->infiniband_ports)
            if (hwf_text_equal(port->state, "active"))
                fastest = larger(fastest, port->rate_bits_per_second);
        HWF_EACH(interface, card->interfaces)
            if (card->infiniband_ports.count == 0 && hwf_text_equal(interface->state, "up"))
                fastest = larger(fastest, interface->speed_bits_per_second);
    }
    return integer_json(fastest);
}

READER(read_network_rate)
{
    struct hwf_integer fastest = {0};

    HWF_EACH(device, facts->devices.devices)
        HWF_EACH(interface, device->interfaces)
            if (hwf_text_equal(interface->state, "up"))
                fastest = larger(fastest, interface->speed_bits_per_second);
    return integer_json(fastest);
}

READER(read_nvme_drives)
{
    int64_t drives = 0;

    HWF_EACH(device, facts->devices.devices)
        drives += hwf_text_equal(device->kind, "nvme");
    return facts->devices.devices.known ? json_integer(drives) : json_null();
}

READER(read_health)
{
    return json_string(hwf_status_names[facts->health.status]);
}

#define TEXT(member) HWF_CAPABILITY_TEXT, read_text, offsetof(struct hwf_facts, member)
#define INTEGER(type, member) HWF_CAPABILITY_##type, read_integer, offsetof(struct hwf_facts, member)
#define SUMMARY(type, key) #key, HWF_CAPABILITY_##type, read_number, offsetof(struct hwf_facts, calibration.summary.key)
#define GPU(type, reader, member) HWF_CAPABILITY_##type, reader, offsetof(struct hwf_gpu, member)
#define SETTING(type, reader, key) \
#key, HWF_CAPABILITY_##type, reader, offsetof(struct hwf_facts, topology.settings.key)
#define DERIVED(type, reader) HWF_CAPABILITY_##type, reader, 0

static const char *const huge_page_modes[] = {"always", "madvise", "never", NULL};
static const char *const iommu_modes[] = {"off", "passthrough", "translating", NULL};

/* clang-format off */
const struct hwf_capability hwf_capabilities[] = {
    {"architecture", TEXT(topology.architecture), "As uname -m prints it.",
     {"arch"}, "architecture", .slurm_prefix = ""},
    {"cpu_vendor", DERIVED(TEXT, read_cpu_vendor), "Who made the CPU, as people say it: Intel, AMD, ARM.",
     .label = "cpu_vendor", .slurm_prefix = ""},
    {"cpu_model", TEXT(topology.cpu.model), "The CPU's name.",
     .label = "cpu_model"},
    {"soc", TEXT(topology.cpu.soc), "The system on a chip, where it is one.",
     .label = "soc"},
    {"microarchitecture", DERIVED(TEXT, read_microarchitecture), "The design of the fastest cores.",
     {"microarch", "uarch"}, "microarchitecture", .slurm_prefix = ""},
    {"x86_64_level", DERIVED(COUNT, read_x86_64_level), "1 to 4, for x86-64-v1 to x86-64-v4.",
     .label = "x86_64_level", .slurm_prefix = "x86_64_v"},
    {"feature", DERIVED(WORDS, read_features), "The kernel's names of the features that every CPU has.",
     {"features"}, "feature", .slurm_prefix = ""},
    {"hypervisor", TEXT(topology.hypervisor), "The hypervisor, in a virtual machine.",
     .label = "hypervisor"},
    {"packages", INTEGER(COUNT, topology.counts.packages), "CPU packages.",
     {"sockets"}, "packages"},
    {"cores", INTEGER(COUNT, topology.counts.cores), "Online cores.",
     .label = "cores"},
    {"threads", INTEGER(COUNT, topology.counts.threads), "Online hardware threads.",
     {"cpus"}, "threads"},
    {"threads_per_core", DERIVED(COUNT, read_threads_per_core), "Threads over cores, rounded down.",
     .label = "threads_per_core"},
    {"numa_nodes", INTEGER(COUNT, topology.counts.numa_nodes), "NUMA nodes, with or without CPUs.",
     .label = "numa_nodes"},
    {"max_frequency_hz", DERIVED(FREQUENCY, read_frequency), "The highest clock of any core.",
     {"max_frequency"}, "max_frequency_mhz"},
    {"memory", DERIVED(SIZE, read_memory), "In bytes: installed memory where known, else usable.",
     {"mem", "ram"}, "memory_gib"},
    {"memory_bytes", INTEGER(SIZE, topology.memory_bytes), "Memory that the kernel can use.",
     {"usable_memory"}},
    {"memory_per_core_bytes", DERIVED(SIZE, read_memory_per_core), "The value of memory, divided by cores.",
     {"memory_per_core"}},

    {"gpus", DERIVED(COUNT, read_gpus), "Physical GPUs.",
     .label = "gpus"},
    {"gpu_vendor", GPU(TEXT, read_gpu_text, vendor), "nvidia, amd or intel.",
     .label = "gpu_vendor", .slurm_prefix = "gpu_"},
    {"gpu_model", GPU(TEXT, read_gpu_text, model), "The GPUs' name.",
     .label = "gpu_model"},
    {"gpu_architecture", GPU(TEXT, read_gpu_text, architecture), "Like gfx90a or hopper.",
     .label = "gpu_architecture", .slurm_prefix = "gpu_"},
    {"gpu_compute_capability", GPU(VERSION, read_gpu_version, compute_capability), "NVIDIA's, of the oldest GPU.",
     {"compute_capability"}, "gpu_compute_capability", .slurm_prefix = "gpu_cc"},
    {"gpu_driver_version", GPU(VERSION, read_gpu_version, driver_version), "The version of the GPUs' driver.",
     .label = "gpu_driver_version"},
    {"gpu_memory_bytes", DERIVED(SIZE, read_gpu_memory), "The memory of the smallest GPU.",
     {"gpu_memory"}, "gpu_memory_gib"},
    {"dpus", INTEGER(COUNT, pim.counts.working_dpus), "Working UPMEM DPUs.",
     .label = "dpus"},

    {"fabric", DERIVED(TEXT, read_fabric), "infiniband, omnipath, slingshot, efa, roce or ethernet: what joins jobs.",
     .label = "fabric", .slurm_prefix = ""},
    {"fabric_bits_per_second", DERIVED(BIT_RATE, read_fabric_rate), "The fastest active port of such a fabric.",
     {"fabric_rate"}, "fabric_gbits"},
    {"network_bits_per_second", DERIVED(BIT_RATE, read_network_rate), "The fastest network interface that is up.",
     {"network_rate"}, "network_gbits"},
    {"nvme_drives", DERIVED(COUNT, read_nvme_drives), "NVMe controllers.",
     .label = "nvme_drives"},

    {SETTING(TEXT, read_text, governor), "The frequency governor."},
    {SETTING(TEXT, read_text, energy_performance_preference), "Such as performance.", {"epp"}},
    {SETTING(COUNT, read_integer, energy_performance_bias), "Intel's, from 0 for speed to 15.", {"epb"}},
    {SETTING(FREQUENCY, read_integer, frequency_limit_hz), "The limit on the clock of the fastest cores.",
     {"frequency_limit"}},
    {SETTING(SWITCH, read_switch, turbo), "Whether cores may run above their base clock.", {"boost"}},
    {SETTING(FREQUENCY, read_integer, uncore_frequency_limit_hz), "The limit on the clock of Intel's uncore.",
     {"uncore_limit"}},
    {SETTING(POWER, read_number, power_limit_watts), "The long-term power limit of a package.", {"power_limit"}},
    {SETTING(LATENCY, read_number, wake_latency_seconds), "The latency of the deepest sleep state that is enabled.",
     {"wake_latency"}},
    {SETTING(SWITCH, read_switch, smt), "Whether cores run more than one thread."},
    {SETTING(SWITCH, read_switch, mitigations), "Whether the CPU's vulnerabilities are mitigated."},
    {SETTING(COUNT, read_integer, numa_nodes_per_package), "NUMA nodes with CPUs over packages.", {"nps", "snc"}},
    {SETTING(TRANSFER_RATE, read_integer, memory_transfers_per_second), "The speed of the slowest memory module.",
     {"memory_speed"}},
    {SETTING(TEXT, read_text, transparent_huge_pages), "always, madvise or never.",
     {"thp", "huge_pages"}, .choices = huge_page_modes},
    {SETTING(SWITCH, read_switch, numa_balancing), "Whether the kernel moves pages between NUMA nodes."},
    {SETTING(TEXT, read_text, iommu), "off, passthrough or translating.", .choices = iommu_modes},
    {SETTING(TEXT, read_text, clock_source), "Such as tsc."},
    {"gpu_power_limit_watts", DERIVED(POWER, read_gpu_power_limit), "The lowest power limit of a GPU.",
     {"gpu_power_limit"}},
    {"gpu_persistence_mode", GPU(SWITCH, read_gpu_switch, persistence_mode), "Whether it is on for every GPU.",
     {"persistence", "persistence_mode"}},
    {"gpu_ecc", GPU(SWITCH, read_gpu_switch, ecc.enabled), "Whether ECC is on for every GPU."},
    {"gpu_virtualization", GPU(TEXT, read_gpu_text, virtualization), "none, passthrough, vgpu, host_vgpu or host_vsga."},

    {SUMMARY(FLOPS, fp64_scalar_flops_per_second), "Measured FP64 rate without vectors.",
     {"fp64_scalar"}, "fp64_scalar_gflops", .benchmark = "fp64_scalar"},
    {SUMMARY(FLOPS, fp64_simd_flops_per_second), "Measured FP64 rate with vectors.",
     {"fp64_simd", "fp64"}, "fp64_gflops", .benchmark = "fp64_simd"},
    {SUMMARY(FLOPS, fp32_simd_flops_per_second), "Measured FP32 rate with vectors.",
     {"fp32_simd", "fp32"}, "fp32_gflops", .benchmark = "fp32_simd"},
    {SUMMARY(BANDWIDTH, memory_read_bytes_per_second), "Measured bandwidth of reading memory.",
     {"memory_read"}, "read_gbs", .benchmark = "memory_read"},
    {SUMMARY(BANDWIDTH, memory_triad_bytes_per_second), "Measured bandwidth of the STREAM triad.",
     {"memory_triad", "triad"}, "triad_gbs", .benchmark = "memory_triad"},
    {SUMMARY(LATENCY, memory_latency_seconds), "Measured time of one load from memory.",
     {"memory_latency", "latency"}, "latency_ns", .benchmark = "memory_latency"},
    {"gpu_fp64_flops_per_second", DERIVED(FLOPS, read_gpu_figure), "Measured FP64 rate of the slowest GPU.",
     {"gpu_fp64"}, "gpu_fp64_gflops", .benchmark = "fp64_simd"},
    {"gpu_fp32_flops_per_second", DERIVED(FLOPS, read_gpu_figure), "Measured FP32 rate of the slowest GPU.",
     {"gpu_fp32"}, "gpu_fp32_gflops", .benchmark = "fp32_simd"},
    {"gpu_triad_bytes_per_second", DERIVED(BANDWIDTH, read_gpu_figure), "Measured triad bandwidth of the slowest GPU.",
     {"gpu_triad"}, "gpu_triad_gbs", .benchmark = "memory_triad"},

    {"health", DERIVED(TEXT, read_health), "ok, warning, critical or unknown.",
     .label = "health", .choices = hwf_status_names},
    {"class", TEXT(health.class), "The model of machine: equal for nodes built alike.",
     .label = "class"},
    {0},
};
/* clang-format on */
