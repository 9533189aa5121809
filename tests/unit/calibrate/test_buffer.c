/* Which steps share a buffer's pages, on a made-up machine of two NUMA nodes. */
#include "base/cpus.h"
#include "calibrate/cpu/buffer.h"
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(pages_on_one_node_serve_any_step_that_wants_them_there, set_up, tear_down),
        cmocka_unit_test_setup_teardown(pages_on_several_nodes_serve_only_the_same_workers_with_the_same_shares, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(shares_are_whole_huge_pages_within_the_size_asked_for, set_up, tear_down),
        cmocka_unit_test_setup_teardown(dropped_pages_read_as_zeros, set_up, tear_down),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
