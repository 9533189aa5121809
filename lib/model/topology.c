#include "model/topology.h"

#include "base/text.h"

HWF_DEFINE_RECORD(hwf_cpu, "Cpu") = {
    HWF_FIELD(hwf_cpu, vendor, "Who made the CPU."),
    HWF_FIELD(hwf_cpu, model, "Its name."),
    HWF_FIELD(hwf_cpu, soc, "The system on a chip, where it is one."),
    HWF_FIELD(hwf_cpu, features, "The kernel's names of the features that every online CPU has."),
    HWF_FIELD(hwf_cpu, x86_64_level, "x86-64-v1 to x86-64-v4."),
    HWF_FIELD(hwf_cpu, governor, "The frequency governor; several are joined by commas."),
    HWF_FIELD(hwf_cpu, frequency_driver, "The kernel's driver of the clock, such as intel_pstate."),
    HWF_FIELD(hwf_cpu, min_frequency_hz, "The lowest clock of the fastest kind of core."),
    HWF_FIELD(hwf_cpu, base_frequency_hz, "Its highest clock without turbo."),
    HWF_FIELD(hwf_cpu, rated_power_watts, "The long-term power that a package is made for."),
    {0},
};

HWF_DEFINE_RECORD(hwf_counts, "Counts") = {
    HWF_FIELD(hwf_counts, packages, "Packages with an online CPU."),
    HWF_FIELD(hwf_counts, cores, "Cores with an online CPU."),
    HWF_FIELD(hwf_counts, threads, "Online CPUs."),
    HWF_FIELD(hwf_counts, numa_nodes, "NUMA nodes, with or without CPUs."),
    {0},
};

HWF_DEFINE_RECORD(hwf_cpu_group, "CpuGroup") = {
    HWF_FIELD(hwf_cpu_group, id, "Its number."),
    HWF_FIELD(hwf_cpu_group, cpus, "Its online CPUs."),
    HWF_FIELD(hwf_cpu_group, source, "Who says so: kernel, hwloc_xml, soc_table, cpufreq or inferred."),
    {0},
};

HWF_DEFINE_RECORD(hwf_huge_pages, "HugePages") = {
    HWF_FIELD(hwf_huge_pages, size_bytes, "The size of a page."),
    HWF_FIELD(hwf_huge_pages, count, "Pages set aside."),
    {0},
};

HWF_DEFINE_RECORD(hwf_numa_node, "NumaNode") = {
    HWF_FIELD(hwf_numa_node, id, "The kernel's number."),
    HWF_FIELD(hwf_numa_node, cpus, "Its online CPUs; empty for a node of memory alone."),
    HWF_FIELD(hwf_numa_node, nearest_cpus, "For a node of memory alone, the online CPUs nearest to it."),
    HWF_FIELD(hwf_numa_node, memory_bytes, "Usable memory."),
    HWF_FIELD(hwf_numa_node, memory_kind, "dram, hbm, gpu, cxl or nvm."),
    HWF_FIELD(hwf_numa_node, memory_side_cache_bytes, "Faster memory that serves as a cache before this node's."),
    HWF_FIELD(hwf_numa_node, distances, "To each node, in the order of numa_nodes."),
    HWF_RECORDS(hwf_numa_node, huge_pages, hwf_huge_pages, "Reserved huge pages, by size."),
    {0},
};

HWF_DEFINE_RECORD(hwf_core, "Core") = {
    HWF_FIELD(hwf_core, id, "A dense logical index: the core's place in this list."),
    HWF_FIELD(hwf_core, package, "The id of its package."),
    HWF_FIELD(hwf_core, numa_node, "The id of its NUMA node."),
    HWF_FIELD(hwf_core, kind, "An index into core_kinds."),
    HWF_FIELD(hwf_core, cpus, "Its online hardware threads."),
    {0},
};

HWF_DEFINE_RECORD(hwf_cache, "Cache") = {
    HWF_FIELD(hwf_cache, level, "1 is nearest to the core."),
    HWF_FIELD(hwf_cache, type, "data, instruction or unified."),
    HWF_FIELD(hwf_cache, size_bytes, "The size of this one cache."),
    HWF_FIELD(hwf_cache, line_bytes, "The size of a line."),
    HWF_FIELD(hwf_cache, cpus, "The online CPUs that share it."),
    HWF_FIELD(hwf_cache, source, "Who says so: kernel, hwloc_xml or soc_table."),
    {0},
};

HWF_DEFINE_RECORD(hwf_core_kind, "CoreKind") = {
    HWF_FIELD(hwf_core_kind, microarchitecture, "The design, such as Zen 4 or Cortex-A76."),
    HWF_FIELD(hwf_core_kind, core_type, "performance or efficiency, on Intel's hybrid CPUs."),
    HWF_FIELD(hwf_core_kind, max_frequency_hz, "The highest clock."),
    HWF_FIELD(hwf_core_kind, cpus, "The online CPUs of this kind."),
    HWF_FIELD(hwf_core_kind, source, "Who names the design: kernel, hwloc_xml or soc_table."),
    {0},
};

HWF_DEFINE_RECORD(hwf_host_settings, "HostSettings") = {
    HWF_FIELD(hwf_host_settings, governor, "The frequency governor; several are joined by commas."),
    HWF_FIELD(hwf_host_settings, energy_performance_preference, "Such as performance; several are joined by commas."),
    HWF_FIELD(hwf_host_settings, energy_performance_bias, "Intel's, from 0 for speed to 15; the highest of any CPU."),
    HWF_FIELD(hwf_host_settings, frequency_limit_hz, "The lowest limit on the clock of a core of the fastest kind."),
    HWF_FIELD(hwf_host_settings, turbo, "Whether cores may run above their base clock."),
    HWF_FIELD(hwf_host_settings, uncore_frequency_limit_hz, "The lowest limit on the clock of Intel's uncore."),
    HWF_FIELD(hwf_host_settings, power_limit_watts, "The lowest long-term power limit of a package."),
    HWF_FIELD(hwf_host_settings, wake_latency_seconds, "Of the deepest sleep state that is enabled."),
    HWF_FIELD(hwf_host_settings, smt, "Whether cores run more than one thread."),
    HWF_FIELD(hwf_host_settings, mitigations, "False where those against the CPU's vulnerabilities are switched off."),
    HWF_FIELD(hwf_host_settings, numa_nodes_per_package, "NUMA nodes with CPUs over packages, as NPS or SNC set them."),
    HWF_FIELD(hwf_host_settings, memory_transfers_per_second, "The configured speed of the slowest memory module."),
    HWF_FIELD(hwf_host_settings, transparent_huge_pages, "always, madvise or never."),
    HWF_FIELD(hwf_host_settings, numa_balancing, "Whether the kernel moves pages between NUMA nodes by itself."),
    HWF_FIELD(hwf_host_settings, iommu, "off, passthrough or translating, for the GPUs and cards of the host."),
    HWF_FIELD(hwf_host_settings, clock_source, "Such as tsc. hpet and acpi_pm are slow."),
    {0},
};

HWF_DEFINE_RECORD(hwf_package_memory, "PackageMemory") = {
    HWF_FIELD(hwf_package_memory, id, "The package's id."),
    HWF_FIELD(hwf_package_memory, filled_channels, "Its channels that have a module."),
    HWF_FIELD(hwf_package_memory, size_bytes, "The sum of its modules, without persistent ones."),
    {0},
};

HWF_DEFINE_RECORD(hwf_memory, "Memory") = {
    HWF_FIELD(hwf_memory, channels, "The CPUs' memory channels over all sockets, of 64 data bits each."),
    HWF_FIELD(hwf_memory, filled_channels, "Those that have a module."),
    HWF_FIELD(hwf_memory, peak_bytes_per_second, "Filled channels x configured transfers a second x 8."),
    HWF_FIELD(hwf_memory, slots, "The slots that the firmware lists, filled or not."),
    HWF_FIELD(hwf_memory, slots_of_empty_channels, "One slot of each empty channel that the firmware names."),
    HWF_FIELD(hwf_memory, max_transfers_per_second,
              "A speed that the CPU does not exceed, though it may not reach it."),
    HWF_RECORDS(hwf_memory, packages, hwf_package_memory, "The share of each package, where the slots' names tell."),
    {0},
};

HWF_DEFINE_RECORD(hwf_topology, "Topology") = {
    HWF_FIELD(hwf_topology, hostname, "The machine's name."),
    HWF_FIELD(hwf_topology, architecture, "As uname -m prints it."),
    HWF_FIELD(hwf_topology, hypervisor, "The hypervisor, in a virtual machine."),
    HWF_RECORD(hwf_topology, cpu, hwf_cpu, "What the CPU is."),
    HWF_RECORD(hwf_topology, counts, hwf_counts, "Of the whole machine, whatever the daemon's cpuset."),
    HWF_FIELD(hwf_topology, memory_bytes, "Memory that the kernel can use."),
    HWF_FIELD(hwf_topology, installed_memory_bytes, "The sum of the modules that serve as main memory."),
    HWF_RECORD(hwf_topology, memory, hwf_memory, "The channels to the main memory."),
    HWF_FIELD(hwf_topology, transparent_huge_pages, "always, madvise or never."),
    HWF_RECORD(hwf_topology, settings, hwf_host_settings, "The settings that cost speed."),
    HWF_FIELD(hwf_topology, offline_cpus, "CPUs that are present but not online."),
    HWF_FIELD(hwf_topology, isolated_cpus, "CPUs that the scheduler leaves alone."),
    HWF_RECORDS(hwf_topology, packages, hwf_cpu_group, "Ascending by id."),
    HWF_RECORDS(hwf_topology, dies, hwf_cpu_group, "Dies, where the kernel tells them apart."),
    HWF_RECORDS(hwf_topology, clusters, hwf_cpu_group, "Clusters of cores."),
    HWF_RECORDS(hwf_topology, numa_nodes, hwf_numa_node, "Ascending by id."),
    HWF_RECORDS(hwf_topology, cores, hwf_core, "Package by package, in hwloc's logical order."),
    HWF_RECORDS(hwf_topology, caches, hwf_cache, "Every cache, once."),
    HWF_RECORDS(hwf_topology, core_kinds, hwf_core_kind, "From fastest to slowest."),
    {0},
};

struct hwf_integer hwf_topology_host_memory(const struct hwf_topology *topology)
{
    struct hwf_integer bytes = topology->memory_bytes;

    HWF_EACH(node, topology->numa_nodes)
        if (hwf_text_equal(node->memory_kind, "gpu") && node->memory_bytes.value > 0 &&
            node->memory_bytes.value < bytes.value)
            bytes.value -= node->memory_bytes.value;
    return bytes;
}
