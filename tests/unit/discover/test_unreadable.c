/* What is there and cannot be read is unknown, and never taken for absent. */
#include <sys/resource.h>

#include "discover/discover.h"
#include "trees.h"

/* Even root cannot follow a link to itself. */
static void make_unreadable(const char *tree, const char *path)
{
    drop(tree, "%s", path);
    scratch_link(tree, basename(path), "%s", path);
}

static void an_unreadable_folder_makes_its_list_unknown(void **state)
{
    static const char *const cases[][2] = {
        {"sys/class/infiniband", "{'devices': {'devices': [{'interfaces': [{}], 'infiniband_ports': null}, {},"
                                 "{'fabric': 'infiniband', 'names': null, 'infiniband_ports': null}]}}"},
        {"sys/class/infiniband/mlx5_0/ports",
         "{'devices': {'devices': [{'infiniband_ports': []}, {}, {'infiniband_ports': null, 'fingerprint': null}]}}"},
        {"sys/class/net", "{'devices': {'devices': [{'interfaces': null}, {}, {'infiniband_ports': [{}]}]}}"},
        {SYS_PCI, "{'devices': {'devices': null}, 'gpus': {'gpus': null}}"},
        {"sys/devices/pci0000:80/0000:80:01.0", "{'devices': {'devices': null}, 'gpus': {'gpus': null}}"},
        {SYS_NODE, "{'topology': {'numa_nodes': null, 'settings': {'numa_nodes_per_package': null}}}"},
        {"run/udev", "{'devices': {'dimms': null}, 'topology': {'installed_memory_bytes': null}}"},
        {SYS_EDAC, "{'devices': {'ecc': null, 'dimms': [{}, {}]}}"},
        {SYS_EDAC "/mc0/dimm0/dimm_label", "{'devices': {'ecc': [{'corrected': 3, 'modules': null}]}}"},
        {SYS_CPU "/cpu2/cpufreq", "{'topology': {'settings': {'governor': null}}}"},
        {"sys/class/dpu_rank", "{'pim': {'ranks': null}}"},
    };

    for (size_t i = 0; i < HWF_COUNT(cases); i++) {
        SCRATCH char *tree = scratch_new();

        put_server(tree);
        put_cards(tree);
        put(tree, SYS_EDAC "/mc0/dimm0/size=16384");
        put(tree, SYS_EDAC "/mc0/dimm0/dimm_label=A1");
        put(tree, "proc/driver/nvidia/gpus/0000:83:00.0/information=Model: A100");
        make_unreadable(tree, cases[i][0]);
        assert_finds(tree, cases[i][1]);
    }
}

static void half_the_packages_or_modules_are_not_all(void **state)
{
    SCRATCH char *tree = scratch_new();

    put_server(tree);
    put(tree, SYS_EDAC "/mc0/dimm0/size=16384");
    make_unreadable(tree, SYS_EDAC "/mc1");
    for (int cpu = 0; cpu < 8; cpu++) {
        HWF_AUTO_FREE char *path = hwf_text_format(SYS_CPU "/cpu%d/topology", cpu);
        if (cpu % 4 >= 2)
            make_unreadable(tree, path);
    }
    assert_finds(tree, "{'topology': {'counts': {'packages': null, 'threads': 8}, 'settings': {'smt': null}},"
                       "'devices': {'dimms': null}}");
}

static void a_scan_without_descriptors_fails_as_a_whole(void **state)
{
    SCRATCH char *tree = scratch_new();
    HWF_CLEANUP(hwf_machine_freep) struct hwf_machine *machine = NULL;
    HWF_AUTO_FACTS struct hwf_facts facts = {0};
    struct hwf_error error;
    struct rlimit usual;

    put_server(tree);
    assert_int_equal(hwf_machine_open(tree, &machine, NULL), 0);
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &usual), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){.rlim_max = usual.rlim_max}), 0);
    int r = hwf_discover(machine, &facts, &error);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &usual), 0);

    assert_int_equal(r, -EMFILE);
    assert_contains(error.message, "Too many open files");
    assert_int_equal(hwf_discover(machine, &facts, NULL), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unreadable_folder_makes_its_list_unknown),
        cmocka_unit_test(half_the_packages_or_modules_are_not_all),
        cmocka_unit_test(a_scan_without_descriptors_fails_as_a_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
