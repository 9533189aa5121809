/* CPUs and memory. What each field means stands in its row in topology.c. */
#pragma once

#include "model/record.h"

struct hwf_cpu {
    char *vendor;
    char *model;
    char *soc;
    struct hwf_strings features;
    char *x86_64_level;
    char *governor;
    char *frequency_driver;
    struct hwf_integer min_frequency_hz;
    struct hwf_integer base_frequency_hz;
    struct hwf_number rated_power_watts;
};
HWF_DECLARE_RECORD(hwf_cpu);

struct hwf_counts {
    struct hwf_integer packages;
    struct hwf_integer cores;
    struct hwf_integer threads;
    struct hwf_integer numa_nodes;
};
HWF_DECLARE_RECORD(hwf_counts);

struct hwf_cpu_group {
    int64_t id;
    hwloc_bitmap_t cpus;
    char *source;
};
HWF_DECLARE_RECORD(hwf_cpu_group);

struct hwf_cpu_groups {
    HWF_LIST_MEMBERS(struct hwf_cpu_group);
};

struct hwf_huge_pages {
    struct hwf_integer size_bytes;
    struct hwf_integer count;
};
HWF_DECLARE_RECORD(hwf_huge_pages);

struct hwf_numa_node {
    int64_t id;
    hwloc_bitmap_t cpus;
    hwloc_bitmap_t nearest_cpus;
    struct hwf_integer memory_bytes;
    char *memory_kind;
    struct hwf_integer memory_side_cache_bytes;
    struct hwf_integers distances;
    HWF_LIST(struct hwf_huge_pages) huge_pages;
};
HWF_DECLARE_RECORD(hwf_numa_node);

struct hwf_core {
    int64_t id;
    struct hwf_integer package;
    struct hwf_integer numa_node;
    struct hwf_integer kind;
    hwloc_bitmap_t cpus;
};
HWF_DECLARE_RECORD(hwf_core);

struct hwf_cache {
    int64_t level;
    char *type;
    struct hwf_integer size_bytes;
    struct hwf_integer line_bytes;
    hwloc_bitmap_t cpus;
    char *source;
};
HWF_DECLARE_RECORD(hwf_cache);

struct hwf_core_kind {
    char *microarchitecture;
    char *core_type;
    struct hwf_integer max_frequency_hz;
    hwloc_bitmap_t cpus;
    char *source;
};
HWF_DECLARE_RECORD(hwf_core_kind);

/* What an administrator can set, in the firmware or in the kernel, that costs speed. */
struct hwf_host_settings {
    char *governor;
    char *energy_performance_preference;
    struct hwf_integer energy_performance_bias;
    struct hwf_integer frequency_limit_hz;
    struct hwf_flag turbo;
    struct hwf_integer uncore_frequency_limit_hz;
    struct hwf_number power_limit_watts;
    struct hwf_number wake_latency_seconds;
    struct hwf_flag smt;
    struct hwf_flag mitigations;
    struct hwf_integer numa_nodes_per_package;
    struct hwf_integer memory_transfers_per_second;
    char *transparent_huge_pages;
    struct hwf_flag numa_balancing;
    char *iommu;
    char *clock_source;
};
HWF_DECLARE_RECORD(hwf_host_settings);

struct hwf_package_memory {
    int64_t id;
    struct hwf_integer filled_channels;
    struct hwf_integer size_bytes;
};
HWF_DECLARE_RECORD(hwf_package_memory);

struct hwf_memory {
    struct hwf_integer channels;
    struct hwf_integer filled_channels;
    struct hwf_integer peak_bytes_per_second;
    struct hwf_integer slots;
    struct hwf_strings slots_of_empty_channels;
    struct hwf_integer max_transfers_per_second;
    HWF_LIST(struct hwf_package_memory) packages;
};
HWF_DECLARE_RECORD(hwf_memory);

struct hwf_topology {
    char *hostname;
    char *architecture;
    char *hypervisor;
    struct hwf_cpu cpu;
    struct hwf_counts counts;
    struct hwf_integer memory_bytes;
    struct hwf_integer installed_memory_bytes;
    struct hwf_memory memory;
    char *transparent_huge_pages;
    struct hwf_host_settings settings;
    hwloc_bitmap_t offline_cpus;
    hwloc_bitmap_t isolated_cpus;
    struct hwf_cpu_groups packages;
    struct hwf_cpu_groups dies;
    struct hwf_cpu_groups clusters;
    HWF_LIST(struct hwf_numa_node) numa_nodes;
    HWF_LIST(struct hwf_core) cores;
    HWF_LIST(struct hwf_cache) caches;
    HWF_LIST(struct hwf_core_kind) core_kinds;
};
HWF_DECLARE_RECORD(hwf_topology);

/* Usable memory, less what GPUs lend to the kernel as NUMA nodes. */
struct hwf_integer hwf_topology_host_memory(const struct hwf_topology *topology);
