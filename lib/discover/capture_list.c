#include "discover/capture_list.h"

#include <fnmatch.h>

#include "discover/pci/pci.h"

#define CPU SYS_CPU "/cpu[0-9]*/"
#define NODE SYS_NODE "/node[0-9]*/"
#define PCI SYS_PCI "/*/"

/* The masks and the ids of cores are there for lstopo and lscpu. */
const char *const hwf_capture_patterns[] = {
    "proc/@(cpuinfo|cmdline|meminfo|sysinfo|uptime|hwloc-nofile-info)",
    "proc/sys/kernel/@(hostname|osrelease|arch|numa_balancing)",
    "proc/sys/kernel/random/boot_id",
    "proc/device-tree/@(model|compatible)",
    "proc/device-tree/hypervisor/compatible",
    "proc/driver/nvidia/version",
    "proc/driver/nvidia/gpus/*/@(information|numa_status)",
    "run/udev/data/+dmi:id",
    "sys/firmware/devicetree/base/@(model|compatible)",
    "sys/hypervisor/type",
    "sys/devices/system/clocksource/clocksource0/@(available|current)_clocksource",
    "sys/devices/soc0/@(family|machine|soc_id)",
    "sys/devices/cpu_@(core|atom)/cpus",
    "sys/class/dmi/id/@(sys_vendor|product_name|board_@(vendor|name|version)|bios_@(vendor|version|date))",
    "sys/devices/virtual/dmi/id/@(sys_vendor|product_name|board_@(vendor|name|version)|bios_@(vendor|version|date))",
    "sys/kernel/mm/transparent_hugepage/enabled",
    "sys/kernel/mm/hugepages/*/nr_hugepages",
    SYS_CPU "/@(online|present|possible|isolated|kernel_max|modalias)",
    "sys/kernel/iommu_groups/",
    "sys/kernel/kexec_crash_size",
    "sys/class/powercap/intel-rapl:+([0-9])/@(name|constraint_0_@(power_limit|max_power)_uw)",
    SYS_CPU "/smt/@(control|active)",
    SYS_CPU "/vulnerabilities/*",
    SYS_CPU "/intel_pstate/no_turbo",
    SYS_CPU "/cpufreq/boost",
    SYS_CPU "/intel_uncore_frequency/*/max_freq_khz",
    CPU "power/energy_perf_bias",
    CPU "cpuidle/state*/@(latency|disable)",
    CPU "@(online|cpu_capacity)",
    CPU "thermal_throttle/package_throttle_total_time_ms",
    CPU "topology/@(physical_package|die|cluster|core)_id",
    CPU "topology/@(thread_siblings|core_siblings|die_cpus|cluster_cpus|core_cpus|package_cpus)?(_list)",
    CPU "cache/index*/@(level|type|size|coherency_line_size|shared_cpu_list|shared_cpu_map)",
    CPU
    "cpufreq/@(cpuinfo_max_freq|related_cpus|scaling_governor|scaling_max_freq|energy_performance_preference|boost)",
    CPU "cpufreq/@(scaling_driver|cpuinfo_min_freq|base_frequency|scaling_available_frequencies)",
    CPU "cpufreq/stats/time_in_state",
    CPU "regs/identification/midr_el1",
    CPU "microcode/version",
    SYS_NODE "/online",
    NODE "@(cpulist|cpumap|distance|meminfo)",
    NODE "hugepages/*/nr_hugepages",
    NODE "memory_side_cache/index1/size",
    NODE "access0/initiators/read_bandwidth",
    "sys/bus/dax/devices/*/target_node",
    SYS_EDAC "/mc[0-9]*/@(ce|ue)?(_noinfo)_count",
    SYS_EDAC "/mc[0-9]*/@(dimm|rank)[0-9]*/@(size|dimm_label|dimm_mem_type|dimm_ce_count|dimm_ue_count)",
    "sys/bus/pci/slots/*/address",
    PCI "@(class|vendor|device|modalias|config|label|numa_node|local_cpulist|local_cpus|driver_override)",
    PCI "@(current|max)_link_@(speed|width)",
    PCI "power/runtime_status",
    PCI "@(driver|physfn)@",
    PCI "iommu_group/type",
    PCI "aer_@(dev_*|rootport_total_err_*)",
    PCI "@(product_name|vbios_version|unique_id|mem_info_vram_total|pp_dpm_sclk|gpu_busy_percent|gpu_metrics)",
    PCI "current_@(compute|memory)_partition",
    PCI "ras/@(*_err_count|aca_*|gpu_vram_bad_pages)",
    PCI "pcie_replay_count",
    PCI "hwmon/hwmon*/power1_cap?(_default)",
    PCI "drm/renderD*/",
    PCI "drm/card*/@(gt_RP0_freq_mhz|lmem_total_bytes)",
    PCI "tile*/physical_vram_size_bytes",
    PCI "tile0/gt0/freq0/rp0_freq",
    "sys/module/*/version",
    "sys/class/kfd/kfd/topology/nodes/*/properties",
    "sys/class/kfd/kfd/topology/nodes/*/@(mem_banks|io_links)/*/properties",
    "sys/class/dpu_rank/*/@(rank_id|nb_ci|nb_dpus_per_ci|mram_size|fck_frequency|clock_division|channel_id)",
    "sys/class/dpu_rank/*/@(part_number|is_owned)",
    "sys/class/dpu_rank/*/device/dpu_dax/dax*/numa_node",
    "sys/class/net/*/@(operstate|speed|addr_assign_type|type|carrier_changes)",
    "sys/class/net/*/statistics/@(rx_crc_errors|rx_errors|tx_errors)",
    "sys/class/net/*/device/driver@",
    "sys/class/net/*/master@",
    "sys/class/net/*/@(bonding_slave|phy80211)/",
    "sys/class/nvme/*/hwmon*/temp1_@(input|max|crit|alarm)",
    "sys/class/infiniband/*/fw_ver",
    "sys/class/infiniband/*/ports/*/@(state|rate|link_layer)",
    "sys/class/infiniband/*/ports/*/counters/@(link_*|*_error|*_errors|port_xmit_discards)",
    "sys/class/infiniband/*/ports/*/hw_counters/@(link_downed|rx_icrc_encapsulated)",
    "sys/class/nvme/*/@(model|firmware_rev|state)",
    "sys/class/block/nvme*@",
    "sys/class/@(accel|cxi|mic)/*@",
    NULL,
};

const char *const hwf_capture_serial_patterns[] = {
    "sys/class/dmi/id/@(product|board|chassis)_serial",
    "sys/devices/virtual/dmi/id/@(product|board|chassis)_serial",
    "proc/device-tree/serial-number",
    "sys/firmware/devicetree/base/serial-number",
    "sys/class/@(nvme|infiniband)/*/serial",
    "sys/class/dpu_rank/*/serial_number",
    "sys/bus/pci/devices/*/serial_number",
    NULL,
};

/* Reading these powers a sleeping device up. */
#define WAKING_FILES \
    "@(*_link_*|information|gpu_busy_percent|current_*_partition|*_err_count|aca_*|pcie_replay_count|power1_cap*|" \
    "gpu_metrics|config|rp0_freq|pp_dpm_sclk|temp1_*)"

static bool keeps_cpuinfo_line(char *line)
{
    /* A mainframe writes its serial number into the line of each CPU. */
    if (hwf_text_after(line, "processor ") && strstr(line, "identification") && strchr(line, ':'))
        strchr(line, ':')[1] = '\0';
    return strncasecmp(line, "serial", strlen("serial")) != 0 && !hwf_text_after(line, "identification");
}

static bool keeps_sysinfo_line(char *line)
{
    return hwf_text_after(line, "Type:") || hwf_text_after(line, "LPAR Number:") || strstr(line, "Control Program:");
}

static bool keeps_module_line(char *line)
{
    return hwf_text_after(line, "E:MEMORY_DEVICE_") != NULL;
}

static bool keeps_udev_line(char *line)
{
    return keeps_module_line(line) && !strstr(line, "_SERIAL_NUMBER=") && !strstr(line, "_ASSET_TAG=");
}

/* On many of AMD's cards, the unique id is the serial number. */
static bool keeps_kfd_line(char *line)
{
    return !hwf_text_after(line, "unique_id ");
}

/* The kernel's command line may hold addresses and keys, so only the words that shape the machine stay. */
static bool keeps_command_line(char *line)
{
    static const char pattern[] = "@(nosmp|nosmt?(=*)|@(maxcpus|nr_cpus|possible_cpus|isolcpus|nohz_full|mem|memmap|"
                                  "crashkernel|mitigations|*iommu*|pci|pcie_*|numa|mce)=*)";
    HWF_AUTO_STRINGS struct hwf_strings words = {0};
    HWF_AUTO_BUFFER struct hwf_buffer kept = {0};

    hwf_strings_split(&words, line, " ");
    HWF_EACH(word, words)
        if (fnmatch(pattern, *word, FNM_EXTMATCH) == 0)
            hwf_buffer_join(&kept, " ", *word);
    memcpy(line, hwf_buffer_text(&kept), strlen(hwf_buffer_text(&kept)) + 1);
    return true;
}

static bool keeps_nothing(HWF_UNUSED char *line)
{
    return false;
}

static const struct {
    const char *pattern;
    bool (*keeps_line)(char *line);
    bool (*keeps_with_serial_numbers)(char *line); /* NULL keeps all */
} redactions[] = {
    {"proc/cpuinfo", keeps_cpuinfo_line},
    {"proc/sysinfo", keeps_sysinfo_line, keeps_sysinfo_line},
    {"run/udev/data/+dmi:id", keeps_udev_line, keeps_module_line},
    {"sys/*/kfd/*/properties", keeps_kfd_line},
    {"proc/cmdline", keeps_command_line, keeps_command_line},
    {"sys/*/unique_id", keeps_nothing},
};

void hwf_capture_redact(const char *path, bool serial_numbers, struct hwf_buffer *content)
{
    for (size_t i = 0; i < HWF_COUNT(redactions); i++) {
        bool (*keeps_line)(char *) =
            serial_numbers ? redactions[i].keeps_with_serial_numbers : redactions[i].keeps_line;
        if (!keeps_line || fnmatch(redactions[i].pattern, path, 0) != 0)
            continue;
        HWF_AUTO_FREE char *original = hwf_buffer_take(content);
        for (char *rest = original, *line; (line = strsep(&rest, "\n"));)
            if ((rest || *line) && keeps_line(line))
                hwf_buffer_printf(content, "%s\n", line);
    }
}

bool hwf_capture_would_wake(const struct hwf_root *root, const char *path)
{
    if (fnmatch(WAKING_FILES, basename(path), FNM_EXTMATCH) != 0)
        return false;

    HWF_AUTO_FREE char *copy = strdup(path);
    const char *address = hwf_last_pci_address(copy);
    return !address || hwf_pci_is_asleep(root, address);
}
