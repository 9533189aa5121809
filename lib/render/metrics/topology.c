#include <inttypes.h>

#include "render/metrics/metrics.h"

#define MAX_CACHE_LEVELS 5

static struct hwf_short_text label_of(int64_t number)
{
    return hwf_format_short("%" PRId64, number);
}

static struct hwf_integer weight_of(hwloc_const_bitmap_t cpus)
{
    return cpus ? hwf_integer(hwloc_bitmap_weight(cpus)) : (struct hwf_integer){0};
}

static void add_counts(struct hwf_metrics *metrics, const struct hwf_topology *topology)
{
    const struct hwf_counts *counts = &topology->counts;

    hwf_metrics_integer(metrics, "cpu_packages", "Packages with an online CPU.", counts->packages, NULL);
    hwf_metrics_integer(metrics, "cpu_cores", "Cores with an online CPU.", counts->cores, NULL);
    hwf_metrics_integer(metrics, "cpu_threads", "Online CPUs.", counts->threads, NULL);
    hwf_metrics_integer(metrics, "cpu_offline_threads", "CPUs that are present but not online.",
                        weight_of(topology->offline_cpus), NULL);
    hwf_metrics_integer(metrics, "cpu_isolated_threads", "CPUs that the scheduler leaves alone.",
                        weight_of(topology->isolated_cpus), NULL);
    hwf_metrics_integer(metrics, "numa_nodes", "NUMA nodes, with or without CPUs.", counts->numa_nodes, NULL);
    hwf_metrics_integer(metrics, "memory_bytes", "Memory that the kernel can use.", topology->memory_bytes, NULL);
    hwf_metrics_integer(metrics, "memory_installed_bytes", "The sum of the memory modules.",
                        topology->installed_memory_bytes, NULL);
    hwf_metrics_integer(metrics, "memory_channels", "The CPUs' memory channels, of 64 data bits each.",
                        topology->memory.channels, NULL);
    hwf_metrics_integer(metrics, "memory_filled_channels", "Memory channels that have a module.",
                        topology->memory.filled_channels, NULL);
    hwf_metrics_integer(metrics, "memory_peak_bytes_per_second", "What the filled channels could carry in theory.",
                        topology->memory.peak_bytes_per_second, NULL);
}

static void add_kinds(struct hwf_metrics *metrics, const struct hwf_topology *topology)
{
    HWF_EACH(kind, topology->core_kinds) {
        struct hwf_short_text index = label_of(kind - topology->core_kinds.items);
        const char *const *labels = HWF_LABELS("kind", index.text, "microarchitecture", kind->microarchitecture);

        hwf_metrics_integer(metrics, "cpu_kind_threads", "Online CPUs of each kind of core; kind 0 is the fastest.",
                            weight_of(kind->cpus), labels);
        hwf_metrics_integer(metrics, "cpu_kind_max_frequency_hertz", "The highest clock of each kind of core.",
                            kind->max_frequency_hz, labels);
    }
}

/* Unknown where there is none, or where one that may belong to the sum lacks its size or its type. */
static struct hwf_number sum_caches(const struct hwf_topology *topology, int64_t level, const char *type)
{
    double total = 0;

    HWF_EACH(cache, topology->caches)
        if (cache->level == level && (!cache->type || strcmp(cache->type, type) == 0))
            total += cache->type && cache->size_bytes.known ? (double)cache->size_bytes.value : NAN;
    return hwf_number(total > 0 ? total : NAN);
}

static void add_caches(struct hwf_metrics *metrics, const struct hwf_topology *topology)
{
    static const char *const types[] = {"data", "instruction", "unified"};

    for (int64_t level = 1; level <= MAX_CACHE_LEVELS; level++)
        for (size_t i = 0; i < HWF_COUNT(types); i++)
            hwf_metrics_number(metrics, "cpu_cache_bytes", "All caches of one level and type together.",
                               sum_caches(topology, level, types[i]),
                               HWF_LABELS("level", label_of(level).text, "type", types[i]));
}

static struct hwf_number count_huge_pages(const struct hwf_topology *topology, int64_t size_bytes)
{
    double total = 0;

    HWF_EACH(node, topology->numa_nodes)
        HWF_EACH(pages, node->huge_pages)
            if (pages->size_bytes.value == size_bytes)
                total += pages->count.known ? (double)pages->count.value : NAN;
    return hwf_number(total);
}

static void add_nodes(struct hwf_metrics *metrics, const struct hwf_topology *topology)
{
    HWF_EACH(node, topology->numa_nodes) {
        struct hwf_short_text id = label_of(node->id);

        hwf_metrics_integer(metrics, "numa_node_memory_bytes", "Usable memory of each NUMA node.", node->memory_bytes,
                            HWF_LABELS("numa_node", id.text, "memory_kind", node->memory_kind));
        hwf_metrics_integer(metrics, "numa_node_threads", "Online CPUs of each NUMA node.", weight_of(node->cpus),
                            HWF_LABELS("numa_node", id.text));
        HWF_EACH(pages, node->huge_pages)
            hwf_metrics_number(metrics, "huge_pages", "Huge pages set aside, on all nodes together.",
                               count_huge_pages(topology, pages->size_bytes.value),
                               HWF_LABELS("page_bytes", label_of(pages->size_bytes.value).text));
    }
}

static const char *switch_label(struct hwf_flag flag)
{
    if (!flag.known)
        return NULL;
    return flag.value ? "on" : "off";
}

static void add_settings(struct hwf_metrics *metrics, const struct hwf_host_settings *settings)
{
    struct hwf_integer bias = settings->energy_performance_bias, nodes = settings->numa_nodes_per_package;

    hwf_metrics_info(metrics, "settings_info", "The choices in the firmware and the kernel that cost speed.",
                     HWF_LABELS("governor", settings->governor, "energy_performance_preference",
                                settings->energy_performance_preference, "energy_performance_bias",
                                bias.known ? label_of(bias.value).text : NULL, "turbo", switch_label(settings->turbo),
                                "smt", switch_label(settings->smt), "mitigations", switch_label(settings->mitigations),
                                "numa_nodes_per_package", nodes.known ? label_of(nodes.value).text : NULL,
                                "transparent_huge_pages", settings->transparent_huge_pages, "numa_balancing",
                                switch_label(settings->numa_balancing), "iommu", settings->iommu, "clock_source",
                                settings->clock_source));
    hwf_metrics_integer(metrics, "cpu_frequency_limit_hertz", "The lowest limit on the clock of the fastest cores.",
                        settings->frequency_limit_hz, NULL);
    hwf_metrics_integer(metrics, "cpu_uncore_frequency_limit_hertz", "The lowest limit on the clock of the uncore.",
                        settings->uncore_frequency_limit_hz, NULL);
    hwf_metrics_number(metrics, "cpu_power_limit_watts", "The lowest long-term power limit of a package.",
                       settings->power_limit_watts, NULL);
    hwf_metrics_number(metrics, "cpu_wake_latency_seconds", "The latency of the deepest sleep state that is enabled.",
                       settings->wake_latency_seconds, NULL);
    hwf_metrics_integer(metrics, "memory_transfers_per_second", "The configured speed of the slowest module.",
                        settings->memory_transfers_per_second, NULL);
}

void hwf_metrics_topology(struct hwf_metrics *metrics, const struct hwf_facts *facts)
{
    const struct hwf_topology *topology = &facts->topology;
    const struct hwf_cpu *cpu = &topology->cpu;

    hwf_metrics_info(metrics, "cpu_info", "What the CPU is, and how it is run.",
                     HWF_LABELS("architecture", topology->architecture, "vendor", cpu->vendor, "model", cpu->model,
                                "soc", cpu->soc, "x86_64_level", cpu->x86_64_level, "governor", cpu->governor,
                                "hypervisor", topology->hypervisor));
    add_counts(metrics, topology);
    add_settings(metrics, &topology->settings);
    add_kinds(metrics, topology);
    add_caches(metrics, topology);
    add_nodes(metrics, topology);
}
