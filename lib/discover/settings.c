/*
 * The settings that cost speed. A change is a finding, so each is a limit or a choice, never a reading that moves by
 * itself, and it is unknown where any of its files could not be read.
 */
#include "discover/scan.h"

static void keep_lowest(struct hwf_integer *lowest, struct hwf_integer value)
{
    if (value.known && (!lowest->known || value.value < lowest->value))
        *lowest = value;
}

static void keep_highest(struct hwf_integer *highest, struct hwf_integer value)
{
    if (value.known && (!highest->known || value.value > highest->value))
        *highest = value;
}

static struct hwf_flag flag_of(struct hwf_integer number)
{
    return number.known ? hwf_flag(number.value != 0) : (struct hwf_flag){0};
}

/* Reading some files interrupts their CPU, so one CPU speaks for its package, and not one that is isolated. */
static int sample_cpu(const struct hwf_topology *topology, const struct hwf_cpu_group *package)
{
    HWF_EACH_CPU(cpu, package->cpus)
        if (!topology->isolated_cpus || !hwloc_bitmap_isset(topology->isolated_cpus, cpu))
            return cpu;
    return hwloc_bitmap_first(package->cpus);
}

static void read_preference(const struct hwf_scan *scan, struct hwf_host_settings *settings)
{
    HWF_AUTO_STRINGS struct hwf_strings words = {0};
    HWF_AUTO_BUFFER struct hwf_buffer joined = {0};

    HWF_EACH(package, scan->facts->topology.packages) {
        HWF_AUTO_FREE char *word = hwf_root_text(scan->root, SYS_CPU "/cpu%d/cpufreq/energy_performance_preference",
                                                 sample_cpu(&scan->facts->topology, package));
        if (word && !hwf_natural(word, 10).known)
            word = hwf_kernel_word(word);
        if (word && hwf_strings_add_unique(&words, word) < 0)
            return;
    }
    hwf_strings_sort(&words);
    HWF_EACH(word, words)
        hwf_buffer_join(&joined, ",", *word);
    hwf_text_set(&settings->energy_performance_preference, joined.failed ? NULL : joined.data);
}

static void read_bias(const struct hwf_scan *scan, struct hwf_host_settings *settings)
{
    HWF_EACH(package, scan->facts->topology.packages) {
        int cpu = sample_cpu(&scan->facts->topology, package);
        keep_highest(&settings->energy_performance_bias,
                     hwf_not_negative(hwf_root_integer(scan->root, SYS_CPU "/cpu%d/power/energy_perf_bias", cpu)));
    }
}

static void read_frequency_limit(const struct hwf_scan *scan, struct hwf_host_settings *settings)
{
    HWF_EACH(core, scan->facts->topology.cores) {
        if (core->kind.value != 0)
            continue;
        struct hwf_integer khz =
            hwf_root_integer(scan->root, SYS_CPU "/cpu%d/cpufreq/scaling_max_freq", hwloc_bitmap_first(core->cpus));
        keep_lowest(&settings->frequency_limit_hz, hwf_integer_scale(khz, 1000));
    }
}

static void read_turbo(const struct hwf_scan *scan, struct hwf_host_settings *settings)
{
    struct hwf_integer forbidden = hwf_root_integer(scan->root, SYS_CPU "/intel_pstate/no_turbo");
    struct hwf_integer allowed = hwf_not_negative(hwf_root_integer(scan->root, SYS_CPU "/cpufreq/boost"));

    if (forbidden.known)
        keep_lowest(&allowed, hwf_integer(forbidden.value == 0));
    /* amd-pstate may have only the switch of each CPU. */
    if (!allowed.known && scan->online)
        allowed = hwf_root_integer(scan->root, SYS_CPU "/cpu%d/cpufreq/boost", hwloc_bitmap_first(scan->online));
    settings->turbo = flag_of(allowed);
}

static void read_uncore_limit(const struct hwf_scan *scan, struct hwf_host_settings *settings)
{
    HWF_AUTO_STRINGS struct hwf_strings domains = hwf_root_list(scan->root, SYS_CPU "/intel_uncore_frequency");

    HWF_EACH(domain, domains) {
        struct hwf_integer khz =
            hwf_root_integer(scan->root, SYS_CPU "/intel_uncore_frequency/%s/max_freq_khz", *domain);
        keep_lowest(&settings->uncore_frequency_limit_hz, hwf_integer_scale(khz, 1000));
    }
}

/* The zones within a package, like intel-rapl:0:0, and that of the whole platform have limits of other sizes. */
static struct hwf_number lowest_package_watts(const struct hwf_scan *scan, const char *file)
{
    HWF_AUTO_STRINGS struct hwf_strings zones = hwf_root_list(scan->root, "sys/class/powercap");
    struct hwf_integer microwatts = {0};

    HWF_EACH(zone, zones) {
        if (hwf_numbered(*zone, "intel-rapl:") < 0)
            continue;
        HWF_AUTO_FREE char *name = hwf_root_text(scan->root, "sys/class/powercap/%s/name", *zone);
        if (name && !hwf_text_after(name, "package"))
            continue;
        struct hwf_integer limit = hwf_root_integer(scan->root, "sys/class/powercap/%s/%s", *zone, file);
        keep_lowest(&microwatts, hwf_integer_scale(limit, 1));
    }
    return hwf_number(microwatts.known ? (double)microwatts.value / 1e6 : NAN);
}

static void read_power_limit(const struct hwf_scan *scan, struct hwf_host_settings *settings)
{
    settings->power_limit_watts = lowest_package_watts(scan, "constraint_0_power_limit_uw");
}

static void read_wake_latency(const struct hwf_scan *scan, struct hwf_host_settings *settings)
{
    struct hwf_integer usec = {0};

    HWF_EACH(package, scan->facts->topology.packages) {
        int cpu = sample_cpu(&scan->facts->topology, package);
        HWF_AUTO_STRINGS struct hwf_strings states = hwf_root_list(scan->root, SYS_CPU "/cpu%d/cpuidle", cpu);

        HWF_EACH(state, states) {
            if (hwf_numbered(*state, "state") < 0)
                continue;
            bool disabled = hwf_root_integer(scan->root, SYS_CPU "/cpu%d/cpuidle/%s/disable", cpu, *state).value != 0;
            struct hwf_integer latency = hwf_root_integer(scan->root, SYS_CPU "/cpu%d/cpuidle/%s/latency", cpu, *state);
            keep_highest(&usec, disabled ? hwf_integer(0) : hwf_not_negative(latency));
        }
    }
    if (usec.known)
        settings->wake_latency_seconds = hwf_number((double)usec.value / 1e6);
}

/* The control stays "on" where a script takes the siblings offline one by one. */
static void read_smt(const struct hwf_scan *scan, struct hwf_host_settings *settings)
{
    const struct hwf_topology *topology = &scan->facts->topology;
    HWF_AUTO_FREE char *control = hwf_root_text(scan->root, SYS_CPU "/smt/control");
    struct hwf_flag active = flag_of(hwf_root_integer(scan->root, SYS_CPU "/smt/active"));
    bool any_offline = topology->offline_cpus && !hwloc_bitmap_iszero(topology->offline_cpus);

    if (hwf_text_equal(control, "off") || hwf_text_equal(control, "forceoff") ||
        hwf_text_equal(control, "notsupported"))
        settings->smt = hwf_flag(false);
    else if (hwf_text_equal(control, "on") && !any_offline)
        settings->smt = active.known ? active : hwf_flag(true);
    else if (topology->counts.cores.known && !scan->layout_unreadable)
        settings->smt = hwf_flag(topology->counts.threads.value > topology->counts.cores.value);
}

/* A reason behind a colon, such as "no microcode", says that the kernel did what it could. */
static bool is_switched_off(const char *name, const char *state)
{
    const char *rest = hwf_text_after(state, "Vulnerable");

    /* These two have no other words for a CPU whose firmware offers no remedy. */
    if (!rest || strcmp(name, "old_microcode") == 0 || strcmp(name, "spec_store_bypass") == 0)
        return false;
    return *rest != ':' || strcmp(name, "spectre_v1") == 0;
}

static void read_mitigations(const struct hwf_scan *scan, struct hwf_host_settings *settings)
{
    HWF_AUTO_STRINGS struct hwf_strings names = hwf_root_list(scan->root, SYS_CPU "/vulnerabilities");
    bool any_off = false;

    HWF_EACH(name, names) {
        HWF_AUTO_FREE char *state = hwf_root_text(scan->root, SYS_CPU "/vulnerabilities/%s", *name);
        any_off |= is_switched_off(*name, state);
        if (state)
            settings->mitigations = hwf_flag(!any_off);
    }
}

static void read_numa_balancing(const struct hwf_scan *scan, struct hwf_host_settings *settings)
{
    settings->numa_balancing = flag_of(hwf_root_integer(scan->root, "proc/sys/kernel/numa_balancing"));
}

struct iommu_groups {
    bool any;
    bool passthrough;
    bool translating;
};

/* A device that is given to a guest has a type of its own, which says nothing of the host. */
static void add_iommu_group(const struct hwf_root *root, const char *address, struct iommu_groups *groups)
{
    if (!address || !hwf_root_exists(root, SYS_PCI "/%s/iommu_group", address))
        return;

    HWF_AUTO_FREE char *type = hwf_root_text(root, SYS_PCI "/%s/iommu_group/type", address);
    groups->any = true;
    groups->passthrough |= hwf_text_equal(type, "identity");
    groups->translating |= hwf_text_after(type, "DMA") != NULL;
}

static void read_iommu(const struct hwf_scan *scan, struct hwf_host_settings *settings)
{
    struct iommu_groups groups = {0};

    HWF_EACH(gpu, scan->facts->gpus.gpus)
        add_iommu_group(scan->root, gpu->pci_address, &groups);
    HWF_EACH(card, scan->facts->devices.devices)
        if (!hwf_text_equal(card->kind, "display"))
            add_iommu_group(scan->root, card->pci_address, &groups);
    if (groups.translating || groups.passthrough)
        hwf_text_set(&settings->iommu, groups.translating ? "translating" : "passthrough");
    if (groups.any)
        return;

    HWF_AUTO_STRINGS struct hwf_strings all = hwf_root_list(scan->root, "sys/kernel/iommu_groups");
    if (all.known && all.count == 0)
        hwf_text_set(&settings->iommu, "off");
}

static void read_clock_source(const struct hwf_scan *scan, struct hwf_host_settings *settings)
{
    HWF_AUTO_FREE char *name =
        hwf_root_text(scan->root, "sys/devices/system/clocksource/clocksource0/current_clocksource");

    /* The kernel goes by this name until it has refined the clock's rate. */
    hwf_text_set(&settings->clock_source, hwf_text_equal(name, "tsc-early") ? "tsc" : name);
}

static void (*const readers[])(const struct hwf_scan *scan, struct hwf_host_settings *settings) = {
    read_preference,   read_bias, read_frequency_limit, read_turbo,          read_uncore_limit, read_power_limit,
    read_wake_latency, read_smt,  read_mitigations,     read_numa_balancing, read_iommu,        read_clock_source,
};

/* Zero where memory is interleaved over the packages, which AMD calls NPS0. */
static struct hwf_integer nodes_per_package(const struct hwf_topology *topology)
{
    int64_t nodes = 0;

    HWF_EACH(node, topology->numa_nodes) {
        if (!node->cpus)
            return (struct hwf_integer){0};
        nodes += !hwloc_bitmap_iszero(node->cpus);
    }
    return nodes > 0 && topology->counts.packages.value > 0 ? hwf_integer(nodes / topology->counts.packages.value)
                                                            : (struct hwf_integer){0};
}

static struct hwf_integer read_hertz(const struct hwf_root *root, int cpu, const char *file)
{
    return hwf_integer_scale(hwf_root_integer(root, SYS_CPU "/cpu%d/cpufreq/%s", cpu, file), 1000);
}

/* What the settings are to be held against. */
static void read_ratings(const struct hwf_scan *scan, struct hwf_topology *topology)
{
    struct hwf_cpu *ratings = &topology->cpu;

    ratings->rated_power_watts = lowest_package_watts(scan, "constraint_0_max_power_uw");
    if (topology->core_kinds.count == 0 || !topology->core_kinds.items[0].cpus)
        return;

    int cpu = hwloc_bitmap_first(topology->core_kinds.items[0].cpus);
    ratings->frequency_driver = hwf_root_text(scan->root, SYS_CPU "/cpu%d/cpufreq/scaling_driver", cpu);
    ratings->min_frequency_hz = read_hertz(scan->root, cpu, "cpuinfo_min_freq");
    ratings->base_frequency_hz = read_hertz(scan->root, cpu, "base_frequency");

    /* This driver lists its steps from the highest down, and leaves turbo out of them. */
    if (hwf_text_equal(ratings->frequency_driver, "acpi-cpufreq")) {
        HWF_AUTO_FREE char *steps =
            hwf_root_text(scan->root, SYS_CPU "/cpu%d/cpufreq/scaling_available_frequencies", cpu);
        ratings->base_frequency_hz = hwf_integer_scale(hwf_integer(steps ? strtoll(steps, NULL, 10) : 0), 1000);
    }
}

int hwf_scan_settings(struct hwf_scan *scan)
{
    struct hwf_topology *topology = &scan->facts->topology;
    struct hwf_host_settings *settings = &topology->settings;

    for (size_t i = 0; i < HWF_COUNT(readers); i++) {
        HWF_CLEANUP(hwf_host_settings_clear) struct hwf_host_settings found = {0};
        unsigned before = hwf_root_failures().count;

        readers[i](scan, &found);
        if (!hwf_failed_since(before) && hwf_record_fill(&hwf_host_settings_record, settings, &found) < 0)
            return -ENOMEM;
    }
    read_ratings(scan, topology);
    hwf_text_set(&settings->transparent_huge_pages, topology->transparent_huge_pages);
    settings->numa_nodes_per_package = nodes_per_package(topology);
    HWF_EACH(dimm, scan->facts->devices.dimms)
        keep_lowest(&settings->memory_transfers_per_second, dimm->transfers_per_second);
    return 0;
}
