#include "discover/capture.h"

#include <fnmatch.h>
#include <sys/utsname.h>

#include "discover/pci/pci.h"

#define CPU SYS_CPU "/cpu[0-9]*/"
#define NODE SYS_NODE "/node[0-9]*/"
#define PCI SYS_PCI "/*/"
#define MAX_NESTED_LINKS 8

/*
 * What facts and checks read, less serial numbers and addresses. Each part of a path is an extended pattern of
 * fnmatch(). A path that ends in "/" keeps only the folder, and one that ends in "@" only the link. The masks and
 * the ids of cores are there for lstopo and lscpu.
 */
static const char *const patterns[] = {
    "proc/@(cpuinfo|meminfo|sysinfo|uptime|hwloc-nofile-info)",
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
    "sys/class/powercap/intel-rapl:+([0-9])/@(name|constraint_0_power_limit_uw)",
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
    PCI "@(class|vendor|device|modalias|label|numa_node|local_cpulist|local_cpus)",
    PCI "@(current|max)_link_@(speed|width)",
    PCI "power/runtime_status",
    PCI "@(driver|physfn)@",
    PCI "iommu_group/type",
    PCI "aer_@(dev_*|rootport_total_err_*)",
    PCI "@(product_name|vbios_version|unique_id|mem_info_vram_total|gpu_busy_percent)",
    PCI "current_@(compute|memory)_partition",
    PCI "ras/@(*_err_count|aca_*|gpu_vram_bad_pages)",
    PCI "pcie_replay_count",
    PCI "hwmon/hwmon*/power1_cap",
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
    "sys/class/net/*/bonding_slave/",
    "sys/class/infiniband/*/fw_ver",
    "sys/class/infiniband/*/ports/*/@(state|rate|link_layer)",
    "sys/class/infiniband/*/ports/*/counters/@(link_*|*_error|*_errors|port_xmit_discards)",
    "sys/class/infiniband/*/ports/*/hw_counters/@(link_downed|rx_icrc_encapsulated)",
    "sys/class/nvme/*/@(model|firmware_rev|state)",
    "sys/class/block/nvme*@",
    "sys/class/@(accel|cxi|mic)/*@",
};

/* Reading these powers a sleeping device up. */
#define WAKING_FILES \
    "@(*_link_*|information|gpu_busy_percent|current_*_partition|*_err_count|aca_*|pcie_replay_count|power1_cap|rp0_" \
    "freq)"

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

static bool keeps_udev_line(char *line)
{
    return hwf_text_after(line, "E:MEMORY_DEVICE_") && !strstr(line, "_SERIAL_NUMBER=") && !strstr(line, "_ASSET_TAG=");
}

/* On many of AMD's cards, the unique id is the serial number. */
static bool keeps_kfd_line(char *line)
{
    return !hwf_text_after(line, "unique_id ");
}

static bool keeps_nothing(HWF_UNUSED char *line)
{
    return false;
}

static const struct {
    const char *pattern;
    bool (*keeps_line)(char *line);
} redactions[] = {
    {"proc/cpuinfo", keeps_cpuinfo_line},       {"proc/sysinfo", keeps_sysinfo_line},
    {"run/udev/data/+dmi:id", keeps_udev_line}, {"sys/*/kfd/*/properties", keeps_kfd_line},
    {"sys/*/unique_id", keeps_nothing},
};

/* Removes from the file at PATH whatever identifies the unit rather than the model. */
static void redact(const char *path, struct hwf_buffer *content)
{
    for (size_t i = 0; i < HWF_COUNT(redactions); i++) {
        if (fnmatch(redactions[i].pattern, path, 0) != 0)
            continue;
        HWF_AUTO_FREE char *original = hwf_buffer_take(content);
        for (char *rest = original, *line; (line = strsep(&rest, "\n"));)
            if ((rest || *line) && redactions[i].keeps_line(line))
                hwf_buffer_printf(content, "%s\n", line);
    }
}

/* Paths here start with a slash, and the root's is empty. */
struct capture {
    const struct hwf_root *root;
    int (*write_entry)(void *userdata, const struct hwf_entry *entry);
    void *userdata;
    json_t *emitted;
    json_t *aliases; /* for addresses within names */
    int status;
};

/* udev names a card without a fixed slot after its MAC address or GUID: enx02005ec2e701, ibx02005efffec2e702. */
static void add_anonymous(struct capture *capture, struct hwf_buffer *out, const char *name)
{
    size_t prefix = strcspn(name, "x") + 1;
    size_t digits = prefix > 2 && prefix <= HWF_MIN(strlen(name), 6U) ? strspn(name + prefix, "0123456789abcdef") : 0;

    if (digits != 12 && digits != 16) {
        hwf_buffer_add(out, name);
        return;
    }
    if (!json_object_get(capture->aliases, name))
        json_object_set_new_nocheck(capture->aliases, name,
                                    json_integer((json_int_t)json_object_size(capture->aliases)));
    hwf_buffer_printf(out, "%.*s%0*llx%s", (int)prefix, name, (int)digits,
                      (unsigned long long)json_integer_value(json_object_get(capture->aliases, name)),
                      name + prefix + digits);
}

static char *anonymous_path(struct capture *capture, const char *path)
{
    HWF_AUTO_FREE char *copy = strdup(path);
    struct hwf_buffer out = {.failed = !copy};

    for (char *rest = copy, *name; (name = strsep(&rest, "/"));) {
        add_anonymous(capture, &out, name);
        hwf_buffer_add(&out, rest ? "/" : "");
    }
    return hwf_buffer_take(&out);
}

static void emit(struct capture *capture, enum hwf_entry_type type, const char *path, const char *data, size_t length)
{
    if (capture->status < 0 || json_object_get(capture->emitted, path))
        return;

    HWF_AUTO_FREE char *name = anonymous_path(capture, path + 1);
    if (!name || json_object_set_new_nocheck(capture->emitted, path, json_true()) < 0)
        capture->status = -ENOMEM;
    else
        capture->status = capture->write_entry(
            capture->userdata, &(struct hwf_entry){.type = type, .path = name, .data = data, .length = length});
}

/* A link that is absolute, or climbs too high, would lead out of the unpacked recording. */
static void emit_link(struct capture *capture, const char *path, const char *target)
{
    HWF_AUTO_BUFFER struct hwf_buffer inside = {0};
    size_t depth = 0, climbs = 0;

    for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
        depth++;
    for (; hwf_text_after(target, "../"); target += strlen("../"))
        climbs++;
    for (size_t i = 0; i < (*target == '/' ? depth : HWF_MIN(climbs, depth)); i++)
        hwf_buffer_add(&inside, "../");
    target += strspn(target, "/");
    if (!*target || strstr(target, "/.."))
        return;
    hwf_buffer_add(&inside, target);

    HWF_AUTO_FREE char *anonymous = anonymous_path(capture, hwf_buffer_text(&inside));
    if (anonymous)
        emit(capture, HWF_ENTRY_LINK, path, anonymous, strlen(anonymous));
}

/* Software makes these by the hundred, and they say nothing of the hardware. */
static bool is_virtual(const char *target)
{
    return strstr(target, "/virtual/net/") || strstr(target, "/virtual/block/");
}

/* Follows ROUTE from FOLDER, and emits the folders and links on it. Returns a new string, its real path, or NULL. */
static char *follow(struct capture *capture, const char *folder, const char *route, int links_left)
{
    HWF_AUTO_FREE char *copy = strdup(route);
    HWF_AUTO_FREE char *here = strdup(*route == '/' ? "" : folder);

    for (char *rest = copy, *name; here && (name = strsep(&rest, "/"));) {
        if (strcmp(name, "..") == 0 && *here)
            *strrchr(here, '/') = '\0';
        if (!*name || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
            continue;

        HWF_AUTO_FREE char *parent = HWF_TAKE(here);
        HWF_AUTO_FREE char *path = hwf_text_format("%s/%s", parent, name);
        HWF_AUTO_FREE char *target = path ? hwf_root_link(capture->root, "%s", path + 1) : NULL;
        if (*parent)
            emit(capture, HWF_ENTRY_FOLDER, parent, NULL, 0);
        if (!target) {
            here = path && hwf_root_exists(capture->root, "%s", path + 1) ? HWF_TAKE(path) : NULL;
        } else if (links_left > 0 && !is_virtual(target)) {
            emit_link(capture, path, target);
            here = follow(capture, parent, target, links_left - 1);
        }
    }
    return copy ? HWF_TAKE(here) : NULL;
}

static bool would_wake(const struct hwf_root *root, const char *path)
{
    if (fnmatch(WAKING_FILES, basename(path), FNM_EXTMATCH) != 0)
        return false;

    HWF_AUTO_FREE char *copy = strdup(path);
    const char *address = hwf_last_pci_address(copy);
    return !address || hwf_pci_is_asleep(root, address);
}

static void copy_file(struct capture *capture, const char *path)
{
    HWF_AUTO_BUFFER struct hwf_buffer content = {0};

    if (!*path || json_object_get(capture->emitted, path) || would_wake(capture->root, path) ||
        hwf_root_read(capture->root, &content, "%s", path + 1) < 0)
        return;
    redact(path + 1, &content);
    emit(capture, HWF_ENTRY_FILE, path, hwf_buffer_text(&content), content.length);
}

static void copy_link(struct capture *capture, const char *folder, const char *name)
{
    HWF_AUTO_FREE char *path = hwf_text_format("%s/%s", folder, name);
    HWF_AUTO_FREE char *target = path ? hwf_root_link(capture->root, "%s", path + 1) : NULL;

    if (target && (!is_virtual(target) || strcmp(name, "master") == 0))
        emit_link(capture, path, target);
}

static void copy_matches(struct capture *capture, const char *folder, const char *pattern)
{
    size_t length = strcspn(pattern, "/");
    bool is_last = pattern[length] == '\0', link_only = is_last && length > 0 && pattern[length - 1] == '@';
    HWF_AUTO_FREE char *part = strndup(pattern, length - link_only);
    HWF_AUTO_STRINGS struct hwf_strings names = {0};

    if (*folder && hwf_root_exists(capture->root, "%s/.", folder + 1))
        emit(capture, HWF_ENTRY_FOLDER, folder, NULL, 0);
    if (!part || !*part)
        return;
    if (strpbrk(part, "*?[("))
        names = hwf_root_list(capture->root, "%s", *folder ? folder + 1 : ".");
    else
        hwf_strings_add(&names, part);

    HWF_EACH(name, names) {
        if (capture->status < 0 || fnmatch(part, *name, FNM_EXTMATCH) != 0)
            continue;
        HWF_AUTO_FREE char *path = link_only ? NULL : follow(capture, folder, *name, MAX_NESTED_LINKS);
        if (link_only)
            copy_link(capture, folder, *name);
        else if (path && is_last)
            copy_file(capture, path);
        else if (path)
            copy_matches(capture, path, pattern + length + 1);
    }
}

/* What uname() says, in the file where hwloc's own recordings have it. */
static void emit_identity(struct capture *capture)
{
    HWF_AUTO_BUFFER struct hwf_buffer text = {0};
    struct utsname live = {0};

    uname(&live);
    hwf_buffer_printf(&text, "OSName: %s\nOSRelease: %s\nHostName: %s\nArchitecture: %s\nPageSize: %ld\n", live.sysname,
                      live.release, live.nodename, live.machine, sysconf(_SC_PAGESIZE));
    emit(capture, HWF_ENTRY_FOLDER, "/proc", NULL, 0);
    emit(capture, HWF_ENTRY_FILE, "/proc/hwloc-nofile-info", hwf_buffer_text(&text), text.length);
}

int hwf_capture(const struct hwf_root *root, int (*write_entry)(void *userdata, const struct hwf_entry *entry),
                void *userdata)
{
    HWF_AUTO_JSON json_t *emitted = json_object(), *aliases = json_object();
    struct capture capture = {
        .root = root, .write_entry = write_entry, .userdata = userdata, .emitted = emitted, .aliases = aliases};

    if (!emitted || !aliases)
        return -ENOMEM;
    if (hwf_root_is_host(root))
        emit_identity(&capture);
    for (size_t i = 0; i < HWF_COUNT(patterns); i++)
        copy_matches(&capture, "", patterns[i]);
    return capture.status;
}
