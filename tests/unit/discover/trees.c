#include "trees.h"

#include "discover/discover.h"

#define FORMAT(text, format) \
    HWF_AUTO_BUFFER struct hwf_buffer text = {0}; \
    va_list arguments; \
    va_start(arguments, format); \
    hwf_buffer_vprintf(&(text), format, arguments); \
    va_end(arguments)

void put(const char *tree, const char *format, ...)
{
    FORMAT(line, format);
    hwf_buffer_add(&line, "\n");
    char *content = line.data;
    const char *path = strsep(&content, "=");

    assert_non_null(content);
    scratch_write(tree, content, "%s", path);
}

void drop(const char *tree, const char *format, ...)
{
    FORMAT(name, format);
    char *path = hwf_text_format("%s/%s", tree, name.data);

    scratch_remove(&path);
}

void put_siblings(const char *tree, int cpu, int package, const char *package_cpus, const char *core_cpus)
{
    put(tree, SYS_CPU "/cpu%d/topology/physical_package_id=%d", cpu, package);
    put(tree, SYS_CPU "/cpu%d/topology/core_siblings_list=%s", cpu, package_cpus);
    put(tree, SYS_CPU "/cpu%d/topology/thread_siblings_list=%s", cpu, core_cpus);
}

void put_cache(const char *tree, int cpu, int index, int level, const char *type, const char *size, const char *cpus)
{
    put(tree, SYS_CPU "/cpu%d/cache/index%d/level=%d", cpu, index, level);
    put(tree, SYS_CPU "/cpu%d/cache/index%d/type=%s", cpu, index, type);
    put(tree, SYS_CPU "/cpu%d/cache/index%d/shared_cpu_list=%s", cpu, index, cpus);
    if (size)
        put(tree, SYS_CPU "/cpu%d/cache/index%d/size=%s", cpu, index, size);
}

void put_x86_cpuinfo(const char *tree, int cpus, const char *vendor, int family, int model, const char *flags)
{
    HWF_AUTO_BUFFER struct hwf_buffer text = {0};

    for (int cpu = 0; cpu < cpus; cpu++)
        hwf_buffer_printf(&text,
                          "processor\t: %d\nvendor_id\t: %s\ncpu family\t: %d\nmodel\t\t: %d\nmodel name\t: Made Up 1\n"
                          "stepping\t: 7\nmicrocode\t: 0x2b\nflags\t\t: lm cmov cx8 fpu fxsr mmx sse sse2 %s\n\n",
                          cpu, vendor, family, model, flags);
    put(tree, "proc/cpuinfo=%s", text.data);
}

void put_server(const char *tree)
{
    static const char *const packages[] = {"0-1,4-5", "2-3,6-7"}, *const cores[] = {"0,4", "1,5", "2,6", "3,7"};

    put_x86_cpuinfo(tree, 8, "GenuineIntel", 6, 0x55, "");
    put(tree, "proc/meminfo=MemTotal:       16000000 kB\nMemFree: 1 kB");
    put(tree, "proc/hwloc-nofile-info=OSRelease: 6.1.0\nHostName: node7\nArchitecture: x86_64");
    put(tree, SYS_CPU "/online=0-7");
    put(tree, SYS_CPU "/present=0-7");
    put(tree, SYS_CPU "/isolated=");
    for (int cpu = 0; cpu < 8; cpu++) {
        int core = cpu % 4, package = core / 2;
        put_siblings(tree, cpu, package, packages[package], cores[core]);
        put_cache(tree, cpu, 0, 1, "Data", "32K", cores[core]);
        put_cache(tree, cpu, 1, 3, "Unified", "8192K", packages[package]);
        put(tree, SYS_CPU "/cpu%d/cpufreq/cpuinfo_max_freq=3000000", cpu);
        put(tree, SYS_CPU "/cpu%d/cpufreq/scaling_governor=performance", cpu);
    }
    for (int node = 0; node < 2; node++) {
        put(tree, SYS_NODE "/node%d/cpulist=%s", node, packages[node]);
        put(tree, SYS_NODE "/node%d/distance=%s", node, node == 0 ? "10 21" : "21 10");
        put(tree, SYS_NODE "/node%d/meminfo=Node %d MemTotal:  8000000 kB", node, node);
        put(tree, SYS_NODE "/node%d/hugepages/hugepages-2048kB/nr_hugepages=%d", node, 16 * node);
    }
}

void put_function(const char *tree, const char *place, unsigned class, unsigned vendor, unsigned device, int node)
{
    HWF_AUTO_FREE char *target = hwf_text_format("../../../devices/%s", place);

    put(tree, "sys/devices/%s/class=0x%04x00", place, class);
    put(tree, "sys/devices/%s/vendor=0x%04x", place, vendor);
    put(tree, "sys/devices/%s/device=0x%04x", place, device);
    put(tree, "sys/devices/%s/modalias=pci:v%08Xd%08Xsv00000000sd00000000bc%02Xsc%02Xi00", place, vendor, device,
        class >> 8, class & 0xff);
    put(tree, "sys/devices/%s/numa_node=%d", place, node);
    put(tree, "sys/devices/%s/current_link_speed=16.0 GT/s PCIe", place);
    put(tree, "sys/devices/%s/max_link_speed=16.0 GT/s PCIe", place);
    put(tree, "sys/devices/%s/current_link_width=16", place);
    put(tree, "sys/devices/%s/max_link_width=16", place);
    scratch_link(tree, target, SYS_PCI "/%s", basename(place));
}

#define SWITCH "pci0000:80/0000:80:01.0/0000:81:00.0"
#define GPU SWITCH "/0000:82:00.0/0000:83:00.0"
#define HCA SWITCH "/0000:82:01.0/0000:84:00.0"
#define NIC "pci0000:00/0000:00:02.0"

static void put_memory_modules(const char *tree)
{
    put(tree, "run/udev/data/+dmi:id=E:MEMORY_ARRAY_NUM_DEVICES=3\n"
              "E:MEMORY_DEVICE_0_SIZE=8589934592\nE:MEMORY_DEVICE_0_LOCATOR=A1\nE:MEMORY_DEVICE_0_TYPE=DDR4\n"
              "E:MEMORY_DEVICE_0_CONFIGURED_SPEED_MTS=3200\nE:MEMORY_DEVICE_0_PART_NUMBER=M393A1\n"
              "E:MEMORY_DEVICE_0_SERIAL_NUMBER=SECRET\nE:MEMORY_DEVICE_0_MANUFACTURER=Not Specified\n"
              "E:MEMORY_DEVICE_1_PRESENT=0\nE:MEMORY_DEVICE_1_LOCATOR=A2\n"
              "E:MEMORY_DEVICE_2_SIZE=8589934592\nE:MEMORY_DEVICE_2_LOCATOR=B1");
    put(tree, SYS_EDAC "/mc0/ce_count=3");
    put(tree, SYS_EDAC "/mc0/ue_count=0");
}

void put_cards(const char *tree)
{
    put_function(tree, "pci0000:80/0000:80:01.0", 0x0604, 0x8086, 0x2030, 1);
    put_function(tree, SWITCH, 0x0604, 0x1000, 0xc010, 1);
    put_function(tree, SWITCH "/0000:82:00.0", 0x0604, 0x1000, 0xc010, 1);
    put_function(tree, SWITCH "/0000:82:01.0", 0x0604, 0x1000, 0xc010, 1);
    put_function(tree, GPU, 0x0302, 0x10de, 0x20b0, 1);
    put_function(tree, HCA, 0x0207, 0x15b3, 0x101b, 1);
    put_function(tree, NIC, 0x0200, 0x8086, 0x1521, 0);
    put_function(tree, "pci0000:00/0000:00:03.0", 0x0300, 0x1a03, 0x2000, 0);
    put(tree, "sys/bus/pci/slots/4/address=0000:84:00");
    scratch_link(tree, "../../../bus/pci/drivers/igb", "sys/devices/" NIC "/driver");

    put(tree, "sys/devices/" NIC "/net/eth0/operstate=up");
    put(tree, "sys/devices/" NIC "/net/eth0/speed=1000");
    put(tree, "sys/devices/" NIC "/net/eth0/address=SECRET");
    scratch_link(tree, "../../devices/" NIC "/net/eth0", "sys/class/net/eth0");
    put(tree, "sys/devices/virtual/net/lo/operstate=unknown");
    scratch_link(tree, "../../devices/virtual/net/lo", "sys/class/net/lo");

    put(tree, "sys/devices/" HCA "/infiniband/mlx5_0/fw_ver=20.31.1014");
    put(tree, "sys/devices/" HCA "/infiniband/mlx5_0/node_guid=SECRET");
    put(tree, "sys/devices/" HCA "/infiniband/mlx5_0/ports/1/state=4: ACTIVE");
    put(tree, "sys/devices/" HCA "/infiniband/mlx5_0/ports/1/rate=200 Gb/sec (4X HDR)");
    put(tree, "sys/devices/" HCA "/infiniband/mlx5_0/ports/1/link_layer=InfiniBand");
    scratch_link(tree, "../../devices/" HCA "/infiniband/mlx5_0", "sys/class/infiniband/mlx5_0");

    put(tree, "sys/class/dmi/id/sys_vendor=Example");
    put(tree, "sys/class/dmi/id/board_name=To be filled by O.E.M.");
    put(tree, "sys/class/dmi/id/product_serial=SECRET");
    put_memory_modules(tree);
}

void put_phone(const char *tree, const char *hardware, const struct cluster *clusters)
{
    HWF_AUTO_BUFFER struct hwf_buffer cpuinfo = {0};
    int first = 0;

    for (const struct cluster *cluster = clusters; cluster->cores > 0; first += cluster++->cores)
        for (int cpu = first; cpu < first + cluster->cores; cpu++) {
            HWF_AUTO_FREE char *members = hwf_text_format("%d-%d", first, first + cluster->cores - 1);
            HWF_AUTO_FREE char *own = hwf_text_format("%d", cpu);

            put_siblings(tree, cpu, (int)(cluster - clusters), members, own);
            put(tree, SYS_CPU "/cpu%d/cpufreq/cpuinfo_max_freq=%d", cpu, cluster->khz);
            put(tree, SYS_CPU "/cpu%d/cpufreq/related_cpus=%s", cpu, members);
            hwf_buffer_printf(&cpuinfo, "processor\t: %d\nFeatures\t: fp asimd\n", cpu);
            if (cluster->part)
                hwf_buffer_printf(&cpuinfo, "CPU implementer\t: 0x41\nCPU architecture: 8\nCPU part\t: 0x%03x\n\n",
                                  cluster->part);
        }
    put(tree, "proc/cpuinfo=%sHardware\t: %s\nSerial\t: SECRET", cpuinfo.data, hardware);
    put(tree, SYS_CPU "/online=0-%d", first - 1);
    put(tree, SYS_CPU "/present=0-%d", first - 1);
    put(tree, SYS_CPU "/modalias=cpu:type:aarch64:feature:,0000");
}

static struct hwf_machine *open_and_discover(const char *sysroot, struct hwf_facts *facts)
{
    struct hwf_machine *machine = NULL;
    struct hwf_error error;

    assert_int_equal(hwf_hwloc_prepare(), 0);
    if (hwf_machine_open(sysroot, &machine, &error) < 0 || hwf_discover(machine, facts, &error) < 0)
        fail_msg("%s", error.message);
    return machine;
}

struct hwf_facts facts_of(const char *sysroot)
{
    struct hwf_facts facts = {0};

    hwf_machine_free(open_and_discover(sysroot, &facts));
    return facts;
}

char *xml_of(const char *sysroot)
{
    HWF_AUTO_FACTS struct hwf_facts facts = {0};
    HWF_CLEANUP(hwf_machine_freep) struct hwf_machine *machine = open_and_discover(sysroot, &facts);
    struct hwf_buffer xml = {0};
    struct hwf_error error;

    if (hwf_machine_export_xml(machine, &xml, &error) < 0)
        fail_msg("%s", error.message);
    return hwf_buffer_take(&xml);
}

static void assert_like(json_t *actual, json_t *expected, const char *place)
{
    const char *key;
    json_t *value;
    size_t i;

    if (json_is_object(expected) && json_is_object(actual)) {
        json_object_foreach(expected, key, value) {
            HWF_AUTO_FREE char *inner = hwf_text_format("%s.%s", place, key);
            assert_like(json_object_get(actual, key), value, inner);
        }
    } else if (json_is_object(json_array_get(expected, 0)) && json_array_size(actual) == json_array_size(expected)) {
        json_array_foreach(expected, i, value) {
            HWF_AUTO_FREE char *inner = hwf_text_format("%s[%zu]", place, i);
            assert_like(json_array_get(actual, i), value, inner);
        }
    } else if (!json_equal(actual, expected)) {
        fail_msg("%s is %s, not %s", place, json_dumps(actual, JSON_ENCODE_ANY), json_dumps(expected, JSON_ENCODE_ANY));
    }
}

void assert_facts_like(const struct hwf_facts *facts, const char *expected)
{
    HWF_AUTO_JSON json_t *actual = hwf_record_to_json(&hwf_facts_record, facts);
    HWF_AUTO_JSON json_t *wanted = json_literal("%s", expected);

    assert_like(actual, wanted, "facts");
}

void assert_finds(const char *sysroot, const char *expected)
{
    HWF_AUTO_FACTS struct hwf_facts facts = facts_of(sysroot);
    assert_facts_like(&facts, expected);
}
