#include <pthread.h>
#include <sched.h>
#include <sys/utsname.h>

#include "discover/discover.h"
#include "trees.h"

static const char gpu_xml[] =
    "\xef\xbb\xbf<?xml version='1.0'?>\r\n<!-- as an editor left it -->\r\n<topology version=\"2.0\">\r\n"
    "<object type=\"Machine\" os_index=\"0\" cpuset=\"0x1\" complete_cpuset=\"0x3\" allowed_cpuset=\"0x1\""
    " nodeset=\"0x3\" complete_nodeset=\"0x3\" allowed_nodeset=\"0x3\">\r\n"
    "<object type=\"NUMANode\" os_index=\"0\" cpuset=\"0x1\" complete_cpuset=\"0x1\" nodeset=\"0x1\""
    " complete_nodeset=\"0x1\" local_memory=\"4096\"/>"
    "<object type=\"NUMANode\" os_index=\"1\" cpuset=\"0x1\" complete_cpuset=\"0x1\" nodeset=\"0x2\""
    " complete_nodeset=\"0x2\" local_memory=\"1024\" subtype=\"MCDRAM\"/>"
    "<object type=\"PU\" os_index=\"0\" cpuset=\"0x1\" complete_cpuset=\"0x1\" nodeset=\"0x3\" "
    "complete_nodeset=\"0x3\"/>"
    "<object type=\"PCIDev\" pci_busid=\"0000:06:00.0\" pci_type=\"0302 [10de:2335] [0000:0000] a1\">"
    "<object type=\"OSDev\" gp_index=\"50\" name=\"nvml0\" osdev_type=\"5\"><!-- inside -->"
    "<info name=\"GPUModel\" value=\"H200\"/><info name=\"NVIDIAUUID\" value=\"GPU-1\"/>"
    "<info name=\"CUDAGlobalMemorySize\" value=\"1024\"/></object></object>"
    "<object type=\"PCIDev\" pci_busid=\"0000:16:00.0\" pci_type=\"0302 [10de:2335] [0000:0000] a1\">"
    "<object type=\"OSDev\" gp_index=\"51\" name=\"nvml1\" osdev_type=\"5\"/></object></object>"
    "<distances2 type=\"OSDev\" nbobjs=\"2\" kind=\"9\" name=\"NVLinkBandwidth\" indexing=\"gp\">"
    "<indexes length=\"6\">50 51 </indexes><u64values length=\"18\">0 150000 150000 0 </u64values></distances2>"
    "</topology>\r\n";

static void assert_refused(const char *folder, const char *name, const char *reason)
{
    HWF_AUTO_FREE char *path = hwf_text_format("%s/%s", folder, name);
    struct hwf_machine *machine = NULL;
    struct hwf_error error;

    assert_true(hwf_machine_open(path, &machine, &error) < 0);
    assert_null(machine);
    assert_contains(error.message, path);
    assert_contains(error.message, reason);
}

static void what_is_no_recording_is_refused_with_the_reason(void **state)
{
    SCRATCH char *folder = scratch_new();

    put(folder, "empty/notes.txt=hello");
    put(folder, "node.tar.gz=\x1f\x8b");
    put(folder, "three.xml=<topology version=\"3.0\"></topology>");
    put(folder, "short.xml=%.400s", gpu_xml);
    assert_refused(folder, "absent", "No such file");
    assert_refused(folder, "empty", "is no recording");
    assert_refused(folder, "empty/notes.txt", "is no recording");
    assert_refused(folder, "node.tar.gz", "unpack it");
    assert_refused(folder, "three.xml", "--export-xml-flags v2");
    assert_refused(folder, "short.xml", "damaged");
}

static void nothing_of_the_host_reaches_a_recording(void **state)
{
    SCRATCH char *tree = scratch_new();

    put(tree, SYS_CPU "/online=0");
    scratch_link(tree, "/proc/cpuinfo", "proc/cpuinfo");
    scratch_link(tree, "../../../../../../../../proc/meminfo", "proc/meminfo");
    scratch_link(tree, "/sys/bus", "sys/bus");
    assert_finds(tree, "{'topology': {'hostname': null, 'architecture': null, 'memory_bytes': null,"
                       "'cpu': {'vendor': null, 'features': null}, 'counts': {'threads': 1}},"
                       "'devices': {'system': {'kernel': null}, 'devices': null}}");
}

static void xml_tells_of_gpus_and_of_memory_without_cpus(void **state)
{
    SCRATCH char *folder = scratch_new();
    HWF_AUTO_FREE char *path = hwf_text_format("%s/node.xml", folder);

    put(folder, "node.xml=%s", gpu_xml);
    assert_finds(path, "{'topology': {'hostname': null, 'offline_cpus': [1], 'memory_bytes': 5120,"
                       "'counts': {'packages': null, 'cores': 1},"
                       "'numa_nodes': [{'cpus': [0]}, {'cpus': [], 'memory_kind': 'hbm'}]},"
                       "'gpus': {'gpus': [{'model': 'H200', 'uuid': 'GPU-1', 'memory_bytes': 1048576, 'numa_node': 0,"
                       "'peers': [{'pci_address': '0000:16:00.0', 'type': 'nvlink', 'links': 6}]}, {'uuid': null}]}}");
}

static void the_export_reads_back(void **state)
{
    SCRATCH char *tree = scratch_new();
    HWF_AUTO_FREE char *path = hwf_text_format("%s/node.xml", tree);

    put_server(tree);
    put_cards(tree);
    put(tree, SYS_CPU "/online=0-6");
    put(tree, "sys/class/dmi/id/sys_vendor=<A & \"B\">");
    HWF_AUTO_FREE char *xml = xml_of(tree);
    put(tree, "node.xml=%s", xml);

    HWF_AUTO_FACTS struct hwf_facts facts = facts_of(path);
    assert_string_equal(facts.devices.system.vendor, "<A & \"B\">");
    assert_facts_like(&facts,
                      "{'topology': {'hostname': 'node7', 'offline_cpus': [7],"
                      "'counts': {'packages': 2, 'cores': 4, 'threads': 7, 'numa_nodes': 2},"
                      "'numa_nodes': [{'distances': [10, 21], 'memory_bytes': 8192000000}, {'cpus': [2, 3, 6]}],"
                      "'caches': [{'size_bytes': 32768, 'source': 'hwloc_xml'}, {}, {}, {}, {'level': 3}, {}],"
                      "'memory_bytes': 16384000000},"
                      "'gpus': {'gpus': [{'pci_address': '0000:83:00.0', 'numa_node': 1}]},"
                      "'devices': {'devices': [{'names': ['eth0']}, {}, {'names': ['mlx5_0'], 'slot': '4'}]}}");
    assert_string_equal(facts.devices.devices.items[0].interfaces.items[0].name, "eth0");
    assert_int_equal(facts.devices.devices.items[2].interfaces.count, 0);
    assert_contains(xml, "<topology version=\"2.0\">");
    assert_facts_like(&facts, HAVE_HWLOC_PAGE_TYPES
                                  ? "{'topology': {'numa_nodes': [{}, {'huge_pages': [{'count': 16}]}]}}"
                                  : "{'topology': {'numa_nodes': [{}, {'huge_pages': null}]}}");
    assert_facts_like(&facts, HAVE_HWLOC_CPUKINDS ? "{'topology': {'core_kinds': [{'microarchitecture': 'Cascade Lake',"
                                                    "'max_frequency_hz': 3000000000}]}}"
                                                  : "{'topology': {'core_kinds': [{'max_frequency_hz': null}]}}");
}

static void the_export_of_a_phone_keeps_its_kinds(void **state)
{
    SCRATCH char *tree = scratch_new();
    HWF_AUTO_FREE char *path = hwf_text_format("%s/node.xml", tree);

    if (!HAVE_HWLOC_CPUKINDS)
        skip();
    put_phone(tree, "Some Board", CLUSTERS({2, 0xd03, 1800000}, {2, 0xd09, 1800000}));
    drop(tree, SYS_CPU "/cpu3");
    HWF_AUTO_FREE char *xml = xml_of(tree);
    put(tree, "node.xml=%s", xml);
    assert_finds(path, "{'topology': {'counts': {'packages': 1, 'cores': 4}, 'clusters': [{}, {'cpus': [2, 3]}],"
                       "'core_kinds': [{'microarchitecture': 'Cortex-A73', 'cpus': [2, 3]}, {'cpus': [0, 1]}]}}");
}

static void a_second_look_sees_what_changed(void **state)
{
    SCRATCH char *tree = scratch_new();
    HWF_CLEANUP(hwf_machine_freep) struct hwf_machine *machine = NULL;
    HWF_AUTO_FACTS struct hwf_facts before = {0}, after = {0};

    put_server(tree);
    assert_int_equal(hwf_machine_open(tree, &machine, NULL), 0);
    assert_int_equal(hwf_discover(machine, &before, NULL), 0);
    put(tree, SYS_CPU "/online=0-3");
    put_cards(tree);
    assert_int_equal(hwf_discover(machine, &after, NULL), 0);
    assert_facts_like(&before, "{'topology': {'counts': {'threads': 8}}, 'gpus': {'gpus': null}}");
    assert_facts_like(&after, "{'topology': {'counts': {'threads': 4}}, 'gpus': {'gpus': [{}]}}");
}

static void the_running_machine_is_itself_whatever_hwloc_is_told(void **state)
{
    cpu_set_t before, after;
    struct utsname system;

    assert_int_equal(setenv("HWLOC_SYNTHETIC", "core:99 pu:1", 1), 0);
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    HWF_AUTO_FACTS struct hwf_facts facts = facts_of(NULL);
    assert_int_equal(sched_getaffinity(0, sizeof after, &after), 0);
    assert_int_equal(uname(&system), 0);

    assert_true(CPU_EQUAL(&before, &after));
    assert_null(getenv("HWLOC_SYNTHETIC"));
    assert_string_equal(facts.topology.architecture, system.machine);
    assert_true(facts.topology.counts.threads.value >= CPU_COUNT(&before));
    assert_in_range(facts.topology.counts.cores.value, 1, facts.topology.counts.threads.value);
}

static void no_plugin_of_hwloc_is_loaded(void **state)
{
    HWF_CLEANUP(hwf_machine_freep) struct hwf_machine *machine = NULL;
    HWF_AUTO_FREE char *xml = xml_of(NULL);

    assert_contains(xml, "\"PU\"");
    assert_int_equal(hwf_machine_open(NULL, &machine, NULL), 0);
    HWF_AUTO_FREE char *maps = hwf_root_text(hwf_machine_root(machine), "proc/self/maps");
    assert_contains(maps, "libhwloc");
    assert_null(strstr(maps, "/hwloc_"));
}

static void *discover_often(void *machine)
{
    for (int round = 0; round < 50; round++) {
        HWF_AUTO_FACTS struct hwf_facts facts = {0};
        if (hwf_discover(machine, &facts, NULL) < 0)
            return machine;
    }
    return NULL;
}

static void one_thread_may_export_while_another_discovers(void **state)
{
    SCRATCH char *tree = scratch_new();
    HWF_CLEANUP(hwf_machine_freep) struct hwf_machine *machine = NULL;
    HWF_AUTO_FACTS struct hwf_facts facts = {0};
    pthread_t thread;
    void *failed;

    put_server(tree);
    HWF_AUTO_FREE char *expected = xml_of(tree);
    assert_int_equal(setenv("HWLOC_UNTOUCHED", "1", 1), 0);
    assert_int_equal(hwf_machine_open(tree, &machine, NULL), 0);
    assert_int_equal(hwf_discover(machine, &facts, NULL), 0);
    assert_int_equal(pthread_create(&thread, NULL, discover_often, machine), 0);
    while (pthread_tryjoin_np(thread, &failed) != 0) {
        HWF_AUTO_BUFFER struct hwf_buffer xml = {0};
        assert_int_equal(hwf_machine_export_xml(machine, &xml, NULL), 0);
        assert_string_equal(xml.data, expected);
        usleep(1000);
    }
    assert_null(failed);
    assert_non_null(getenv("HWLOC_UNTOUCHED"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_no_recording_is_refused_with_the_reason),
        cmocka_unit_test(nothing_of_the_host_reaches_a_recording),
        cmocka_unit_test(xml_tells_of_gpus_and_of_memory_without_cpus),
        cmocka_unit_test(the_export_reads_back),
        cmocka_unit_test(the_export_of_a_phone_keeps_its_kinds),
        cmocka_unit_test(a_second_look_sees_what_changed),
        cmocka_unit_test(the_running_machine_is_itself_whatever_hwloc_is_told),
        cmocka_unit_test(no_plugin_of_hwloc_is_loaded),
        cmocka_unit_test(one_thread_may_export_while_another_discovers),
    };
    return hwf_hwloc_prepare() < 0 || cmocka_run_group_tests(tests, NULL, NULL);
}
