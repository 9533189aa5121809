/* The table of benchmarks, and the sizes of their buffers. */
#include "base/cpus.h"
#include "calibrate/cpu/kernels/task.h"
#include "calibrate/cpu/method.h"
#include "support/testing.h"

/* Two dies, each with two cores and an L3 of its own. */
static const char chiplets[] = "{'level': 1, 'type': 'data', 'size_bytes': 49152, 'cpus': [0]},"
                               "{'level': 1, 'type': 'instruction', 'size_bytes': 32768, 'cpus': [0]},"
                               "{'level': 2, 'type': 'unified', 'size_bytes': 1048576, 'cpus': [0]},"
                               "{'level': 3, 'type': 'unified', 'size_bytes': 33554432, 'cpus': [0, 1]},"
                               "{'level': 3, 'type': 'unified', 'size_bytes': 33554432, 'cpus': [2, 3]}";

static struct hwf_working_set working_set(const char *name, const char *caches, const char *cpu_list)
{
    struct hwf_facts facts = facts_literal("{'topology': {'caches': [%s]}}", caches);
    HWF_AUTO_BITMAP hwloc_bitmap_t cpus = NULL;

    assert_int_equal(hwf_cpus_parse(cpu_list, &cpus), 0);
    struct hwf_working_set set = hwf_benchmark_working_set(hwf_benchmark_find(name), &facts.topology, cpus);
    hwf_facts_clear(&facts);
    return set;
}

static void every_row_is_complete_and_has_a_name_of_its_own(void **state)
{
    HWF_EACH_BENCHMARK(benchmark) {
        assert_ptr_equal(hwf_benchmark_find(benchmark->name), benchmark);
        assert_true(benchmark->unit && benchmark->description && benchmark->scopes);
        assert_int_equal(benchmark->combine == HWF_COMBINE_TIME, strcmp(benchmark->unit, "seconds") == 0);
        assert_int_equal(benchmark->level != HWF_LEVEL_REGISTERS, hwf_task_needs_buffer(benchmark->work));
        if (benchmark->numerator)
            assert_true(hwf_benchmark_find(benchmark->numerator) && hwf_benchmark_find(benchmark->denominator));
        else
            assert_int_equal(benchmark->duration_usec > 0, (benchmark->scopes & ~HWF_SCOPES_OF_DEVICES) != 0);
    }
    assert_null(hwf_benchmark_find("fp64"));
}

static void the_summary_comes_first_and_runs_on_any_cpu(void **state)
{
    const struct hwf_benchmark *benchmark = hwf_benchmarks;

    for (const struct hwf_summary_figure *figure = hwf_summary_figures; figure->benchmark; figure++, benchmark++) {
        assert_string_equal(benchmark->name, figure->benchmark);
        assert_true(hwf_benchmark_available(benchmark, 0));
    }
}

static void the_method_names_the_kernel_and_the_version(void **state)
{
    assert_string_equal(hwf_benchmark_method(hwf_benchmark_find("fp64_simd"), 0).text, "portable/1");
    assert_string_equal(hwf_benchmark_method(hwf_benchmark_find("ridge_point"), 0).text, "quotient/1");
    assert_string_equal(hwf_benchmark_method(hwf_benchmark_find("bf16_dot"), 0).text, "");
    assert_false(hwf_benchmark_available(hwf_benchmark_find("host_to_device"), ~0U));
}

static void memory_is_eight_times_the_last_level_caches_of_the_workers(void **state)
{
    assert_int_equal(working_set("memory_read", chiplets, "0-3").wanted_bytes, 512 * HWF_MIB);
    assert_int_equal(working_set("memory_read", chiplets, "0-3").min_bytes, 256 * HWF_MIB);
    assert_int_equal(working_set("memory_latency", chiplets, "0").wanted_bytes, 256 * HWF_MIB);
    assert_int_equal(working_set("fp64_simd", chiplets, "0-3").wanted_bytes, 0);
    /* Three shares of whole huge pages. */
    assert_int_equal(working_set("memory_read", chiplets, "0-2").min_bytes, 258 * HWF_MIB);
}

static void unknown_or_tiny_caches_do_not_make_a_small_buffer(void **state)
{
    const char *tiny = "{'level': 2, 'type': 'unified', 'size_bytes': 524288, 'cpus': [0]}";
    const char *sizeless = "{'level': 3, 'type': 'unified', 'size_bytes': null, 'cpus': [0]}";

    assert_int_equal(working_set("memory_read", tiny, "0").wanted_bytes, 64 * HWF_MIB);
    assert_int_equal(working_set("memory_read", sizeless, "0").wanted_bytes, 256 * HWF_MIB);
    assert_int_equal(working_set("memory_read", "", "0-63").wanted_bytes, 1 * HWF_GIB);
    assert_false(working_set("l3_read", sizeless, "0").possible);
}

static void a_cache_is_measured_well_inside_it_and_well_outside_the_nearer_one(void **state)
{
    const char *small_l3 = "{'level': 2, 'type': 'unified', 'size_bytes': 1048576, 'cpus': [0]},"
                           "{'level': 3, 'type': 'unified', 'size_bytes': 2097152, 'cpus': [0]}";

    assert_int_equal(working_set("l1_read", chiplets, "0").wanted_bytes, 24 * HWF_KIB);
    assert_int_equal(working_set("l2_latency", chiplets, "0").wanted_bytes, 384 * HWF_KIB);
    assert_int_equal(working_set("l3_latency", chiplets, "0").wanted_bytes, 4 * HWF_MIB);
    assert_false(working_set("l3_latency", small_l3, "0").possible);
}

static void the_estimate_grows_with_the_buffer_and_shrinks_with_those_who_fill_it(void **state)
{
    const struct hwf_benchmark *read = hwf_benchmark_find("memory_read");

    assert_true(hwf_benchmark_estimate_usec(read, 1, 0) > read->duration_usec);
    assert_true(hwf_benchmark_estimate_usec(read, 1, HWF_GIB) > hwf_benchmark_estimate_usec(read, 8, HWF_GIB));
    assert_true(hwf_benchmark_estimate_usec(read, 8, HWF_GIB) > hwf_benchmark_estimate_usec(read, 8, 0));
    assert_int_equal(hwf_benchmark_estimate_usec(hwf_benchmark_find("ridge_point"), 8, 0), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_row_is_complete_and_has_a_name_of_its_own),
        cmocka_unit_test(the_summary_comes_first_and_runs_on_any_cpu),
        cmocka_unit_test(the_method_names_the_kernel_and_the_version),
        cmocka_unit_test(memory_is_eight_times_the_last_level_caches_of_the_workers),
        cmocka_unit_test(unknown_or_tiny_caches_do_not_make_a_small_buffer),
        cmocka_unit_test(a_cache_is_measured_well_inside_it_and_well_outside_the_nearer_one),
        cmocka_unit_test(the_estimate_grows_with_the_buffer_and_shrinks_with_those_who_fill_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
