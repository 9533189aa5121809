/* The statistics, on made-up slices. */
#include "calibrate/cpu/timeline.h"
#include "support/testing.h"

#define MSEC INT64_C(1000000)
#define CELLS 100
#define TIMELINE __attribute__((cleanup(hwf_timeline_clear))) struct hwf_timeline

#define assert_near(actual, expected) assert_float_equal((actual) / (expected), 1, 1e-4)

static struct hwf_timeline timeline_of(unsigned workers)
{
    struct hwf_timeline timeline;

    assert_int_equal(hwf_timeline_init(&timeline, workers, CELLS * HWF_MSEC), 0);
    return timeline;
}

/* From millisecond FROM to TO, at RATE a second while it is on its CPU, which it is not for the share LOST. */
static void run(struct hwf_timeline *timeline, unsigned worker, int from, int to, double rate, double lost)
{
    int64_t nsec = (to - from) * MSEC;

    hwf_timeline_record(timeline, worker,
                        (struct hwf_slice){from * MSEC, to * MSEC, lost * nsec, rate * (1 - lost) * nsec * 1e-9});
}

static struct hwf_rate figure(struct hwf_timeline *timeline, const char *name, enum hwf_grade worst, int worker)
{
    return hwf_timeline_figure(timeline, hwf_benchmark_find(name), (struct hwf_selection){CELLS, worst}, worker);
}

static void workers_that_take_turns_at_being_fast_do_not_add_their_best_moments(void **state)
{
    TIMELINE timeline = timeline_of(2);

    for (int from = 0; from < CELLS; from += 20) {
        run(&timeline, 0, from, from + 20, from % 40 ? 30e9 : 10e9, 0);
        run(&timeline, 1, from, from + 20, from % 40 ? 10e9 : 30e9, 0);
    }
    struct hwf_rate read = figure(&timeline, "memory_read", HWF_GRADE_CLEAN, HWF_ALL_WORKERS);
    assert_near(read.value, 40e9);
    assert_int_equal(read.samples, 10);
    assert_near(figure(&timeline, "fp64_simd", HWF_GRADE_CLEAN, HWF_ALL_WORKERS).value, 40e9);
}

static void unlike_cores_each_count_at_their_own_speed(void **state)
{
    TIMELINE timeline = timeline_of(2);

    run(&timeline, 0, -10, 150, 5e9, 0);
    run(&timeline, 1, -3, 9000, 3e9, 0);
    assert_near(figure(&timeline, "fp64_simd", HWF_GRADE_CLEAN, HWF_ALL_WORKERS).value, 8e9);
    assert_near(figure(&timeline, "clock", HWF_GRADE_CLEAN, HWF_ALL_WORKERS).value, 4e9);
    assert_near(figure(&timeline, "clock", HWF_GRADE_CLEAN, 1).value, 3e9);
}

static void memory_takes_the_median_and_arithmetic_an_upper_quantile(void **state)
{
    TIMELINE timeline = timeline_of(1);

    run(&timeline, 0, 0, 30, 8e6, 0);
    run(&timeline, 0, 30, 70, 10e6, 0);
    run(&timeline, 0, 70, 100, 12e6, 0);
    assert_near(figure(&timeline, "fp64_simd", HWF_GRADE_CLEAN, HWF_ALL_WORKERS).value, 12e6);

    struct hwf_rate latency = figure(&timeline, "memory_latency", HWF_GRADE_CLEAN, HWF_ALL_WORKERS);
    assert_near(latency.value, 100e-9);
    assert_near(latency.spread, 0.3);
}

static void a_sustained_load_shows_throttling_that_comes_in_bursts(void **state)
{
    TIMELINE timeline = timeline_of(1);
    struct hwf_selection sustained = {CELLS, HWF_GRADE_CLEAN, .sustained = true};

    for (int from = 0; from < CELLS; from += 5)
        run(&timeline, 0, from, from + 5, from % 10 ? 5e9 : 10e9, 0);
    assert_near(figure(&timeline, "fp64_simd", HWF_GRADE_CLEAN, HWF_ALL_WORKERS).value, 10e9);
    assert_near(hwf_timeline_figure(&timeline, hwf_benchmark_find("fp64_simd"), sustained, HWF_ALL_WORKERS).value,
                7.5e9);
}

static void cells_in_which_one_worker_stood_still_are_dropped_for_all(void **state)
{
    TIMELINE timeline = timeline_of(2);

    /* Too often for any ten milliseconds in a row to be clean. */
    for (int from = 0; from < CELLS; from += 5) {
        run(&timeline, 0, from, from + 2, 20e9, 0);
        run(&timeline, 1, from, from + 2, 20e9, 0);
        run(&timeline, 0, from + 2, from + 5, 20e9, 1);
        run(&timeline, 1, from + 2, from + 5, 30e9, 0);
    }
    assert_int_equal(hwf_timeline_grade(&timeline, 1), HWF_GRADE_CLEAN);
    assert_int_equal(hwf_timeline_grade(&timeline, 2), HWF_GRADE_STOLEN);
    assert_near(hwf_timeline_lost_share(&timeline, CELLS), 0.3);
    assert_near(figure(&timeline, "memory_read", HWF_GRADE_CLEAN, HWF_ALL_WORKERS).value, 40e9);
    assert_near(figure(&timeline, "memory_read", HWF_GRADE_STOLEN, HWF_ALL_WORKERS).value, 34e9);
}

static void crowded_cells_count_only_where_they_are_asked_for(void **state)
{
    TIMELINE timeline = timeline_of(1);

    run(&timeline, 0, 0, 70, 5e9, 0);
    run(&timeline, 0, 70, 100, 9e9, 0);
    hwf_timeline_mark_crowded(&timeline, -5 * MSEC, 69 * MSEC + 1);
    hwf_timeline_mark_crowded(&timeline, 9000 * MSEC, 9002 * MSEC);
    assert_near(figure(&timeline, "memory_read", HWF_GRADE_CLEAN, HWF_ALL_WORKERS).value, 9e9);
    assert_near(figure(&timeline, "memory_read", HWF_GRADE_CROWDED, HWF_ALL_WORKERS).value, 5e9);
}

static void one_shared_core_among_many_neither_spoils_the_node_nor_looks_slow(void **state)
{
    TIMELINE timeline = timeline_of(100);

    for (unsigned worker = 0; worker < 100; worker++)
        run(&timeline, worker, 0, CELLS, 1e9, worker == 7 ? 0.5 : 0);
    assert_near(figure(&timeline, "fp64_simd", HWF_GRADE_CLEAN, HWF_ALL_WORKERS).value, 99.5e9);
    assert_near(figure(&timeline, "fp64_simd", HWF_GRADE_CLEAN, 7).value, 1e9);
}

static void no_work_is_no_figure(void **state)
{
    TIMELINE timeline = timeline_of(1);

    run(&timeline, 0, 0, CELLS, 1e9, 1);
    assert_true(isnan(figure(&timeline, "memory_latency", HWF_GRADE_STOLEN, HWF_ALL_WORKERS).value));
    assert_true(isnan(figure(&timeline, "memory_latency", HWF_GRADE_CLEAN, 0).value));
}

static void a_long_step_has_longer_cells_and_retries_for_a_second_at_most(void **state)
{
    TIMELINE timeline;

    assert_int_equal(hwf_timeline_init(&timeline, 192, HWF_STEP_LIMIT_USEC), 0);
    assert_int_equal(timeline.planned * timeline.cell_nsec, 10000 * MSEC);
    assert_int_equal(timeline.capacity * timeline.cell_nsec, 11000 * MSEC);
    assert_in_range(timeline.capacity, 1, 2000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(workers_that_take_turns_at_being_fast_do_not_add_their_best_moments),
        cmocka_unit_test(unlike_cores_each_count_at_their_own_speed),
        cmocka_unit_test(memory_takes_the_median_and_arithmetic_an_upper_quantile),
        cmocka_unit_test(a_sustained_load_shows_throttling_that_comes_in_bursts),
        cmocka_unit_test(cells_in_which_one_worker_stood_still_are_dropped_for_all),
        cmocka_unit_test(crowded_cells_count_only_where_they_are_asked_for),
        cmocka_unit_test(one_shared_core_among_many_neither_spoils_the_node_nor_looks_slow),
        cmocka_unit_test(no_work_is_no_figure),
        cmocka_unit_test(a_long_step_has_longer_cells_and_retries_for_a_second_at_most),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
