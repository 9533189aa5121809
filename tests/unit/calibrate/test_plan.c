#include "base/text.h"
#include "calibrate/cpu/kernels/task.h"
#include "made_up.h"

/* Two EPYC 9654, with four NUMA nodes each. */
#define LARGE ((struct shape){2, 8, 192, 2, 8})

static const struct hwf_step *find_step(const struct fixture *fixture, const char *label)
{
    HWF_EACH(step, fixture->queue.plan.steps)
        if (hwf_text_equal(hwf_step_label(step).text, label))
            return step;
    return NULL;
}

static size_t count_steps(const struct fixture *fixture, const char *name)
{
    size_t count = 0;

    HWF_EACH(step, fixture->queue.plan.steps)
        count += hwf_text_equal(step->benchmark->name, name);
    return count;
}

static void a_node_of_384_threads_has_whole_matrices(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new(LARGE, NULL);

    assert_int_equal(count_steps(fixture, "numa_bandwidth"), 8 * 8);
    assert_int_equal(count_steps(fixture, "numa_latency"), 8 * 8);
    assert_int_equal(count_steps(fixture, "memory_triad"), 1 + 8);
}

/* tests/bench/bench_plan.py reads what this prints. */
static void the_largest_servers_take_under_a_minute(void **state)
{
    static const struct {
        const char *name;
        struct shape shape;
        int64_t l2_bytes;
        int64_t l3_bytes;
    } servers[] = {
        {"2 x Xeon 6980P (Granite Rapids), SNC3", {2, 6, 256, 2, 128}, 2 * HWF_MIB, 504 * HWF_MIB},
        {"2 x Xeon 6980P (Granite Rapids), no SNC", {2, 2, 256, 2, 128}, 2 * HWF_MIB, 504 * HWF_MIB},
        {"2 x EPYC 9684X (Genoa-X), NPS1", {2, 2, 192, 2, 8}, HWF_MIB, 96 * HWF_MIB},
        {"2 x EPYC 9684X (Genoa-X), NPS4", {2, 8, 192, 2, 8}, HWF_MIB, 96 * HWF_MIB},
        {"2 x EPYC 9684X (Genoa-X), a node for each L3", {2, 24, 192, 2, 8}, HWF_MIB, 96 * HWF_MIB},
    };

    for (size_t i = 0; i < HWF_COUNT(servers); i++) {
        FIXTURE struct fixture *fixture = fixture_new(servers[i].shape, NULL);
        int64_t first_look = 0, longest = 0, largest = 0;

        HWF_EACH(cache, fixture->facts.topology.caches)
            if (cache->level > 1)
                cache->size_bytes = hwf_integer(cache->level == 2 ? servers[i].l2_bytes : servers[i].l3_bytes);
        fixture_update(fixture);
        HWF_EACH(step, fixture->queue.plan.steps) {
            first_look += step->estimate_usec;
            longest = HWF_MAX(longest, step->estimate_usec);
            largest = HWF_MAX(largest, step->buffer_bytes);
        }
        hwf_background_queue_update(&fixture->queue, later(0));
        int64_t all = fixture->queue.status.work_left_usec;
        print_message("plan of %s: steps=%zu first_look=%.1f seconds=%.1f longest=%.2f buffer_bytes=%lld\n",
                      servers[i].name, fixture->queue.plan.steps.count, (double)first_look / HWF_SECOND,
                      (double)all / HWF_SECOND, (double)longest / HWF_SECOND, (long long)largest);
        assert_in_range(all, first_look + 1, HWF_CHAIN_BYPASSES_CACHES ? HWF_MINUTE : 2 * HWF_MINUTE);
        assert_true(largest <= 9 * HWF_GIB);
    }
}

static void empty_numa_nodes_do_not_thin_out_the_matrices(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new((struct shape){4, 4, 8, 1, 2}, NULL);

    for (int id = 4; id < 36; id++)
        *HWF_LIST_ADD(fixture->facts.topology.numa_nodes) = (struct hwf_numa_node){id, .memory_bytes = hwf_integer(0)};
    fixture_update(fixture);
    assert_int_equal(count_steps(fixture, "numa_latency"), 4 * 4);
}

static void many_numa_nodes_get_the_diagonal_and_the_row_of_the_first_usable_core(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new((struct shape){2, 24, 24, 1, 1}, NULL);

    fixture_set(fixture, "cpus", "1-23");
    assert_int_equal(count_steps(fixture, "numa_latency"), 24 + 22);
    assert_non_null(find_step(fixture, "numa_latency from numa:1 to numa:0"));
}

static void a_memory_side_cache_is_outgrown_or_else_named(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new(TWO_CORES, NULL);
    HWF_AUTO_STRINGS struct hwf_strings limits = {0};

    fixture->facts.topology.numa_nodes.items[0].memory_side_cache_bytes = hwf_integer(256 * HWF_MIB);
    fixture_update(fixture);
    assert_int_equal(find_step(fixture, "memory_read on node")->buffer_bytes, 2 * HWF_GIB);
    assert_int_equal(find_step(fixture, "memory_latency on node")->buffer_bytes, 2 * HWF_GIB);
    assert_int_equal(hwf_background_queue_describe_limits(&fixture->queue, &limits), 0);
    assert_int_equal(limits.count, 0);

    fixture->facts.topology.numa_nodes.items[0].memory_side_cache_bytes = hwf_integer(64 * HWF_GIB);
    fixture_update(fixture);
    assert_int_equal(find_step(fixture, "memory_read on node")->buffer_bytes, 256 * HWF_MIB);
    assert_int_equal(hwf_background_queue_describe_limits(&fixture->queue, &limits), 0);
    assert_contains(limits.items[0], "memory-side cache, 64 GiB on NUMA node 0");
}

static void more_cores_bring_no_more_steps(void **state)
{
    FIXTURE struct fixture *large = fixture_new(LARGE, NULL);
    FIXTURE struct fixture *huge = fixture_new((struct shape){2, 8, 768, 2, 8}, NULL);

    assert_int_equal(huge->queue.plan.steps.count, large->queue.plan.steps.count);
}

static void the_summary_comes_first_with_one_thread_on_each_core(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new(LARGE, NULL);
    const struct hwf_step *step = fixture->queue.plan.steps.items;

    for (const struct hwf_summary_figure *figure = hwf_summary_figures; figure->key; figure++, step++) {
        assert_string_equal(step->benchmark->name, figure->benchmark);
        assert_string_equal(step->device.text, "node");
        assert_int_equal(hwloc_bitmap_weight(step->cpus), step->benchmark->max_workers ? 1 : 192);
        assert_false(step->partial);
    }
    assert_true(find_step(fixture, "memory_read on node")->buffer_bytes >= 4 * 24 * 32 * HWF_MIB);
}

static void pairs_of_cores_cross_each_kind_of_border(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new((struct shape){2, 4, 32, 2, 4}, NULL);

    assert_non_null(find_step(fixture, "core_latency from core:0 to core:1"));
    assert_non_null(find_step(fixture, "core_latency from core:0 to core:4"));
    assert_non_null(find_step(fixture, "core_latency from core:0 to core:8"));
    assert_non_null(find_step(fixture, "core_latency from core:0 to core:16"));
    assert_int_equal(count_steps(fixture, "core_latency"), 8);
}

static void each_kind_of_core_is_measured_by_itself(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new((struct shape){1, 1, 14, 1, 14, 8}, NULL);

    assert_int_equal(hwloc_bitmap_weight(find_step(fixture, "fp64_simd on cores of kind 0")->cpus), 6);
    assert_int_equal(hwloc_bitmap_weight(find_step(fixture, "fp64_simd on cores of kind 1")->cpus), 8);
    assert_non_null(find_step(fixture, "l2_latency on core:0"));
    assert_non_null(find_step(fixture, "l2_latency on core:6"));
    assert_int_equal(count_steps(fixture, "l2_latency"), 2);
}

static void the_only_numa_node_is_not_measured_twice(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new(TWO_CORES, NULL);

    assert_int_equal(count_steps(fixture, "memory_read"), 1);
    assert_string_equal(find_step(fixture, "memory_read on node")->alias.text, "numa:0");
}

static void memory_without_cores_is_measured_unless_it_is_a_gpus(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new((struct shape){2, 2, 8, 1, 4}, NULL);
    struct hwf_topology *topology = &fixture->facts.topology;

    *HWF_LIST_ADD(topology->numa_nodes) =
        (struct hwf_numa_node){4, .memory_bytes = hwf_integer(HWF_GIB), .memory_kind = strdup("cxl")};
    *HWF_LIST_ADD(topology->numa_nodes) =
        (struct hwf_numa_node){255, .memory_bytes = hwf_integer(HWF_GIB), .memory_kind = strdup("gpu")};
    topology->numa_nodes.items[1].memory_bytes = hwf_integer(0);
    fixture_update(fixture);
    assert_int_equal(find_step(fixture, "numa_latency from numa:1 to numa:4")->memory_node, 4);
    assert_null(find_step(fixture, "memory_read on numa:1"));
    assert_int_equal(count_steps(fixture, "numa_latency"), 2 * 2);
}

static void one_thread_of_each_core_is_the_whole_node(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new((struct shape){1, 2, 8, 2, 4}, NULL);

    fixture_set(fixture, "cpus", "8-15");
    assert_false(find_step(fixture, "fp64_simd on node")->partial);
    fixture_set(fixture, "cpus", "0-4");
    assert_true(find_step(fixture, "memory_latency on node")->partial);
    assert_false(find_step(fixture, "memory_read on numa:0")->partial);
    assert_true(find_step(fixture, "memory_read on numa:1")->partial);
}

static void no_plan_leaves_its_limits(void **state)
{
    uint64_t seed = 3;

    for (int turn = 0; turn < 40; turn++) {
        int nodes = 1 << random_next(&seed) % 3, cores = nodes * (int)(1 + random_next(&seed) % 6);
        FIXTURE struct fixture *fixture = fixture_new((struct shape){1, nodes, cores, 2, cores / nodes}, NULL);
        HWF_AUTO_STRINGS struct hwf_strings labels = {0};

        fixture->settings.cpus = hwloc_bitmap_alloc();
        hwloc_bitmap_from_ulong(fixture->settings.cpus, random_next(&seed));
        fixture->settings.max_memory_bytes = (int64_t)(1 + random_next(&seed) % HWF_GIB);
        fixture_update(fixture);
        HWF_EACH(step, fixture->queue.plan.steps) {
            assert_true(hwloc_bitmap_isincluded(step->cpus, fixture->settings.cpus));
            assert_true(step->buffer_bytes <= fixture->settings.max_memory_bytes);
            HWF_EACH(core, fixture->facts.topology.cores)
                assert_false(hwloc_bitmap_isincluded(core->cpus, step->cpus));
            assert_false(hwf_strings_contain(&labels, hwf_step_label(step).text));
            hwf_strings_add(&labels, hwf_step_label(step).text);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_node_of_384_threads_has_whole_matrices),
        cmocka_unit_test(the_largest_servers_take_under_a_minute),
        cmocka_unit_test(empty_numa_nodes_do_not_thin_out_the_matrices),
        cmocka_unit_test(many_numa_nodes_get_the_diagonal_and_the_row_of_the_first_usable_core),
        cmocka_unit_test(a_memory_side_cache_is_outgrown_or_else_named),
        cmocka_unit_test(more_cores_bring_no_more_steps),
        cmocka_unit_test(the_summary_comes_first_with_one_thread_on_each_core),
        cmocka_unit_test(pairs_of_cores_cross_each_kind_of_border),
        cmocka_unit_test(each_kind_of_core_is_measured_by_itself),
        cmocka_unit_test(the_only_numa_node_is_not_measured_twice),
        cmocka_unit_test(memory_without_cores_is_measured_unless_it_is_a_gpus),
        cmocka_unit_test(one_thread_of_each_core_is_the_whole_node),
        cmocka_unit_test(no_plan_leaves_its_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
