/* Which steps share a buffer's pages, on a made-up machine of two NUMA nodes. */
#include "base/cpus.h"
#include "base/text.h"
#include "calibrate/cpu/buffer.h"
#include "calibrate/cpu/placement.h"
#include "support/testing.h"

struct place {
    char *directory;
    struct hwf_root *root;
    struct hwf_cpu_buffer buffer;
};

static int set_up(void **state)
{
    struct place *place = calloc(1, sizeof *place);

    place->directory = scratch_new();
    scratch_write(place->directory, "0-1\n", "sys/devices/system/node/node0/cpulist");
    scratch_write(place->directory, "2-3\n", "sys/devices/system/node/node1/cpulist");
    scratch_write(place->directory, "0-1\n", "sys/devices/system/node/online");
    assert_int_equal(hwf_root_open(place->directory, &place->root), 0);
    *state = place;
    return 0;
}

static int tear_down(void **state)
{
    struct place *place = *state;

    hwf_cpu_buffer_clear(&place->buffer);
    hwf_root_free(place->root);
    scratch_remove(&place->directory);
    free(place);
    return 0;
}

/* Returns whether the step got the pages of the one before. */
static bool keeps(struct place *place, const char *benchmark, const char *cpu_list, int node, int64_t bytes)
{
    HWF_AUTO_BITMAP hwloc_bitmap_t cpus = NULL;

    assert_int_equal(hwf_cpus_parse(cpu_list, &cpus), 0);
    struct hwf_step step = {hwf_benchmark_find(benchmark), cpus, node, bytes};
    assert_int_equal(hwf_cpu_buffer_prepare(&place->buffer, place->root, &step, NULL), 0);

    bool kept = place->buffer.data[0] == 1;
    place->buffer.data[0] = 1;
    return kept;
}

static void pages_on_one_node_serve_any_step_that_wants_them_there(void **state)
{
    assert_false(keeps(*state, "memory_read", "0-1", HWF_LOCAL_MEMORY, 8 * HWF_MIB));
    assert_true(keeps(*state, "memory_latency", "1", HWF_LOCAL_MEMORY, 8 * HWF_MIB));
    assert_true(keeps(*state, "numa_bandwidth", "2-3", 0, 4 * HWF_MIB));
    assert_false(keeps(*state, "memory_read", "0-1", HWF_LOCAL_MEMORY, 16 * HWF_MIB));
    assert_false(keeps(*state, "memory_read", "2-3", HWF_LOCAL_MEMORY, 16 * HWF_MIB));
}

static void pages_on_several_nodes_serve_only_the_same_workers_with_the_same_shares(void **state)
{
    assert_false(keeps(*state, "memory_read", "0-3", HWF_LOCAL_MEMORY, 16 * HWF_MIB));
    assert_true(keeps(*state, "memory_triad", "0-3", HWF_LOCAL_MEMORY, 16 * HWF_MIB));
    assert_false(keeps(*state, "memory_triad", "0-3", HWF_LOCAL_MEMORY, 8 * HWF_MIB));
    assert_false(keeps(*state, "memory_triad", "1-2", HWF_LOCAL_MEMORY, 4 * HWF_MIB));
    assert_false(keeps(*state, "memory_latency", "1", HWF_LOCAL_MEMORY, 2 * HWF_MIB));
}

static void shares_are_whole_huge_pages_within_the_size_asked_for(void **state)
{
    struct place *place = *state;

    keeps(place, "memory_read", "0-2", HWF_LOCAL_MEMORY, 17 * HWF_MIB);
    assert_int_equal(place->buffer.share_bytes, 4 * HWF_MIB);
    assert_int_equal(place->buffer.data_bytes, 12 * HWF_MIB);
    assert_int_equal((uintptr_t)place->buffer.data % (2 * HWF_MIB), 0);

    keeps(place, "l3_read", "0", HWF_LOCAL_MEMORY, 3 * HWF_MIB);
    assert_int_equal(place->buffer.share_bytes, 3 * HWF_MIB);
}

static void dropped_pages_read_as_zeros(void **state)
{
    struct place *place = *state;

    keeps(place, "memory_read", "0", HWF_LOCAL_MEMORY, 70 * HWF_MIB);
    place->buffer.data[70 * HWF_MIB - 1] = 1;
    hwf_cpu_buffer_drop(&place->buffer);
    assert_int_equal(place->buffer.data[0] + place->buffer.data[70 * HWF_MIB - 1], 0);
}

/* Returns the complaint about local memory for four workers, whose pages lie as COUNTS say. */
static struct hwf_error inspect(struct place *place, const char *counts)
{
    HWF_AUTO_BITMAP hwloc_bitmap_t cpus = NULL;
    struct hwf_error error = {""};

    assert_int_equal(hwf_cpus_parse("0-3", &cpus), 0);
    struct hwf_step step = {hwf_benchmark_find("memory_read"), cpus, HWF_LOCAL_MEMORY, 16 * HWF_MIB,
                            .device = {"node"}};
    assert_int_equal(hwf_cpu_buffer_prepare(&place->buffer, place->root, &step, NULL), 0);
    HWF_AUTO_FREE char *maps = hwf_text_format(
        "00400000 default file=/a N1=9999\n%llx local anon=4096 %s kernelpagesize_kB=4\nffff default N1=9999\n",
        (unsigned long long)(uintptr_t)place->buffer.data, counts);
    scratch_write(place->directory, maps, "proc/self/numa_maps");
    int r = hwf_cpu_buffer_inspect(&place->buffer, place->root, &step, &error);
    assert_int_equal(r, *error.message ? -ENOMEM : 0);
    return error;
}

static void local_memory_that_landed_on_another_node_is_refused(void **state)
{
    assert_string_equal(inspect(*state, "N0=2048 N1=2048").message, "");
    assert_string_equal(inspect(*state, "N0=2040 N1=2056").message, "");
    assert_contains(inspect(*state, "N0=1024 N1=3072").message,
                    "NUMA node 0 has too little free memory for memory_read");
    assert_contains(inspect(*state, "N0=4096").message, "NUMA node 1 ");
}

static void cores_whose_node_has_no_memory_for_us_take_any(void **state)
{
    struct place *place = *state;

    scratch_write(place->directory, "0\n", "sys/devices/system/node/has_memory");
    assert_string_equal(inspect(place, "N0=4096").message, "");
    scratch_write(place->directory, "Name: x\nMems_allowed_list:\t1\n", "proc/self/status");
    assert_string_equal(inspect(place, "N1=4096").message, "");
}

static void the_fullest_node_bounds_local_memory_and_its_page_cache_is_room(void **state)
{
    struct place *place = *state;
    HWF_AUTO_BITMAP hwloc_bitmap_t cpus = NULL;

    assert_int_equal(hwf_cpus_parse("0-3", &cpus), 0);
    struct hwf_step step = {hwf_benchmark_find("memory_read"), cpus, HWF_LOCAL_MEMORY};
    scratch_write(place->directory, "MemAvailable: 9000000 kB\n", "proc/meminfo");
    scratch_write(place->directory, "Node 0 MemFree: 8000000 kB\n", "sys/devices/system/node/node0/meminfo");
    scratch_write(
        place->directory,
        "Node 1 MemFree: 100 kB\nNode 1 Active(file): 900 kB\nNode 1 Inactive(file): 200 kB\nNode 1 Mapped: 400 kB\n",
        "sys/devices/system/node/node1/meminfo");
    assert_int_equal(hwf_placement_free_bytes(place->root, &step), 800 * HWF_KIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(pages_on_one_node_serve_any_step_that_wants_them_there, set_up, tear_down),
        cmocka_unit_test_setup_teardown(pages_on_several_nodes_serve_only_the_same_workers_with_the_same_shares, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(shares_are_whole_huge_pages_within_the_size_asked_for, set_up, tear_down),
        cmocka_unit_test_setup_teardown(local_memory_that_landed_on_another_node_is_refused, set_up, tear_down),
        cmocka_unit_test_setup_teardown(cores_whose_node_has_no_memory_for_us_take_any, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_fullest_node_bounds_local_memory_and_its_page_cache_is_room, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(dropped_pages_read_as_zeros, set_up, tear_down),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
