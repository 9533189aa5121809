#include "calibrate/cgroup.h"
#include "made_up.h"

#define CGROUP "sys/fs/cgroup/"

static void the_tightest_ancestor_sets_the_limits_in_version_2(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new(TWO_CORES, NULL);
    const char *folder = fixture->folder;

    scratch_write(folder, "0::/system.slice/hwfactsd.service\n", "proc/self/cgroup");
    scratch_write(folder, "max 100000\n", CGROUP "system.slice/hwfactsd.service/cpu.max");
    scratch_write(folder, "max\n", CGROUP "system.slice/hwfactsd.service/memory.max");
    assert_false(hwf_cgroup_cpu_quota(fixture->root).known);
    assert_false(hwf_cgroup_memory(fixture->root).limit_bytes.known);

    scratch_write(folder, "150000 100000\n", CGROUP "system.slice/cpu.max");
    scratch_write(folder, "5000\n", CGROUP "system.slice/hwfactsd.service/memory.high");
    scratch_write(folder, "9000\n", CGROUP "system.slice/memory.max");
    scratch_write(folder, "8000\n", CGROUP "system.slice/memory.current");
    scratch_write(folder, "anon 1\nactive_file 7\ninactive_file 2000\n", CGROUP "system.slice/memory.stat");
    assert_true(hwf_cgroup_cpu_quota(fixture->root).value == 1.5);
    assert_int_equal(hwf_cgroup_memory(fixture->root).limit_bytes.value, 5000);
    assert_int_equal(hwf_cgroup_memory(fixture->root).room_bytes.value, 3000);
}

static void each_controller_has_its_own_place_in_version_1(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new(TWO_CORES, NULL);
    const char *folder = fixture->folder;

    scratch_write(folder, "4:memory:/a\n3:cpuset:/c\n2:cpu,cpuacct:/b\n0::/d\n", "proc/self/cgroup");
    scratch_write(folder, "-1\n", CGROUP "cpu,cpuacct/cpu.cfs_quota_us");
    scratch_write(folder, "100000\n", CGROUP "cpu,cpuacct/cpu.cfs_period_us");
    scratch_write(folder, "9223372036854771712\n", CGROUP "memory/memory.limit_in_bytes");
    assert_false(hwf_cgroup_cpu_quota(fixture->root).known);
    assert_false(hwf_cgroup_memory(fixture->root).limit_bytes.known);

    scratch_write(folder, "50000\n", CGROUP "cpu,cpuacct/b/cpu.cfs_quota_us");
    scratch_write(folder, "100000\n", CGROUP "cpu,cpuacct/b/cpu.cfs_period_us");
    scratch_write(folder, "9000\n", CGROUP "memory/a/memory.limit_in_bytes");
    scratch_write(folder, "4000\n", CGROUP "memory/a/memory.usage_in_bytes");
    assert_true(hwf_cgroup_cpu_quota(fixture->root).value == 0.5);
    assert_int_equal(hwf_cgroup_memory(fixture->root).room_bytes.value, 5000);
}

static void a_container_finds_its_limits_at_the_top(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new(TWO_CORES, NULL);

    scratch_write(fixture->folder, "0::/docker/0123abcd\n", "proc/self/cgroup");
    scratch_write(fixture->folder, "200000 100000\n", CGROUP "cpu.max");
    fixture_update(fixture);
    assert_false(hwf_limits_throttle(&fixture->queue.limits, 2));
    assert_true(hwf_limits_throttle(&fixture->queue.limits, 3));
}

static void the_setting_cannot_widen_the_affinity(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new(TWO_CORES, NULL);

    scratch_write(fixture->folder, "Name:\tx\nCpus_allowed_list:\t0-3\nMems_allowed_list:\t1\n", "proc/self/status");
    fixture_set(fixture, "cpus", "3-7");
    assert_int_equal(hwloc_bitmap_weight(fixture->queue.limits.cpus), 1);
    assert_int_equal(hwloc_bitmap_first(fixture->queue.limits.cpus), 3);
    assert_int_equal(hwloc_bitmap_first(fixture->queue.limits.memory_nodes), 1);
}

static void housekeeping_takes_whole_cores(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new((struct shape){1, 1, 4, 2, 4}, NULL);
    struct hwf_error text = {0};

    scratch_write(fixture->folder, "Name:\tx\nCpus_allowed_list:\t0-7\n", "proc/self/status");
    scratch_write(fixture->folder, "0-7\n", "sys/devices/system/cpu/online");
    scratch_write(fixture->folder, "1,5\n", "sys/devices/system/cpu/cpu5/topology/thread_siblings_list");
    fixture_set(fixture, "housekeeping-cpus", "5,99");
    assert_int_equal(hwloc_bitmap_to_ulong(fixture->queue.limits.cpus), 0xdd);
    hwf_limits_explain_housekeeping(&fixture->queue.limits, &fixture->facts.topology, &text);
    assert_string_equal(text.message, "the figures cover 3 of 4 cores, since housekeeping-cpus leaves out CPUs 1,5");
}

static void isolated_cpus_are_named_until_they_are_ours_or_for_housekeeping(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new((struct shape){1, 1, 4, 1, 4}, NULL);
    struct hwf_error text = {0};

    scratch_write(fixture->folder, "Name:\tx\nCpus_allowed_list:\t0-1\n", "proc/self/status");
    scratch_write(fixture->folder, "1-3\n", "sys/devices/system/cpu/isolated");
    fixture_update(fixture);
    hwf_limits_explain_cpus(&fixture->queue.limits, true, &text);
    assert_contains(text.message,
                    "isolcpus= keeps the daemon off CPUs 2-3; list them in the setting housekeeping-cpus");
    fixture_set(fixture, "housekeeping-cpus", "2-3");
    assert_true(hwloc_bitmap_iszero(fixture->queue.limits.isolated_cpus));
}

static void half_of_the_free_memory_is_left_alone(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new(TWO_CORES, NULL);

    scratch_write(fixture->folder, "MemTotal:  9000 kB\nMemAvailable:   4000 kB\n", "proc/meminfo");
    scratch_write(fixture->folder, "Node 1 MemFree:    500 kB\nNode 1 Inactive(file):  100 kB\n",
                  "sys/devices/system/node/node1/meminfo");
    assert_int_equal(hwf_limits_free_bytes(fixture->root, -1), 2000 * HWF_KIB);
    assert_int_equal(hwf_limits_free_bytes(fixture->root, 1), 300 * HWF_KIB);
    /* The buffer of the step before does not count against the next. */
    scratch_write(fixture->folder, "Name:\tx\nRssAnon:\t    1000 kB\n", "proc/self/status");
    assert_int_equal(hwf_limits_free_bytes(fixture->root, -1), 2500 * HWF_KIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tightest_ancestor_sets_the_limits_in_version_2),
        cmocka_unit_test(each_controller_has_its_own_place_in_version_1),
        cmocka_unit_test(a_container_finds_its_limits_at_the_top),
        cmocka_unit_test(the_setting_cannot_widen_the_affinity),
        cmocka_unit_test(housekeeping_takes_whole_cores),
        cmocka_unit_test(isolated_cpus_are_named_until_they_are_ours_or_for_housekeeping),
        cmocka_unit_test(half_of_the_free_memory_is_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
