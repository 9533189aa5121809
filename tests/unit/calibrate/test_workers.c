/* Pausing real workers. The machine may be busy, so nothing here depends on a figure or on a quiet moment. */
#include "calibrate/cpu/workers.h"
#include "support/testing.h"

#define AWAIT(condition) \
    for (int64_t end_usec = hwf_monotonic_usec() + HWF_MINUTE; !(condition); usleep(500)) \
    assert_true(hwf_monotonic_usec() < end_usec)

struct bench {
    struct hwf_workers workers;
    struct hwf_cpu_buffer buffer;
    struct hwf_step step;
};

static void start(struct bench *bench, const char *benchmark)
{
    cpu_set_t allowed;

    *bench = (struct bench){.step = {.benchmark = hwf_benchmark_find(benchmark),
                                     .cpus = hwloc_bitmap_alloc(),
                                     .memory_node = HWF_LOCAL_MEMORY,
                                     .buffer_bytes = 4 * HWF_MIB,
                                     .duration_usec = HWF_STEP_LIMIT_USEC / 10}};
    assert_int_equal(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    for (int cpu = 0; cpu < CPU_SETSIZE && hwloc_bitmap_weight(bench->step.cpus) < 2; cpu++)
        if (CPU_ISSET(cpu, &allowed))
            hwloc_bitmap_set(bench->step.cpus, cpu);
    assert_int_equal(hwf_cpu_buffer_prepare(&bench->buffer, NULL, &bench->step, NULL), 0);
    assert_int_equal(hwf_workers_start(&bench->workers, &bench->step,
                                       hwf_task_kernel(bench->step.benchmark->work, hwf_cpu_features()), &bench->buffer,
                                       NULL),
                     0);
}

static void finish(struct bench *bench)
{
    hwf_workers_clear(&bench->workers);
    hwf_cpu_buffer_clear(&bench->buffer);
    hwf_step_clear(&bench->step);
}

static void measure_cells(struct hwf_workers *workers, size_t count)
{
    size_t before = workers->recorded_nsec / workers->timeline.cell_nsec;

    AWAIT(hwf_workers_ready(workers));
    hwf_workers_begin(workers, 0);
    AWAIT(hwf_workers_cells(workers) >= HWF_MIN(before + count, workers->timeline.capacity));
}

static void pause_all(struct hwf_workers *workers)
{
    hwf_workers_pause(workers);
    AWAIT(hwf_workers_awake(workers) == 0);
}

static void a_pause_keeps_the_cells_before_it_and_leaves_no_idle_one_that_counts(void **state)
{
    struct bench bench;
    struct hwf_workers *workers = &bench.workers;

    start(&bench, "memory_read");
    measure_cells(workers, 5);
    pause_all(workers);
    size_t cells = hwf_workers_cells(workers);
    struct hwf_cell last = workers->timeline.cells[cells - 1];
    int64_t progress_nsec = workers->items[0].progress_nsec;
    usleep(30 * HWF_MSEC);
    assert_int_equal(workers->items[0].progress_nsec, progress_nsec);

    hwf_workers_resume(workers);
    measure_cells(workers, 5);
    size_t all_cells = hwf_workers_cells(workers);
    hwf_workers_join(workers);
    assert_memory_equal(&workers->timeline.cells[cells - 1], &last, sizeof last);
    for (size_t cell = 0; cell < all_cells; cell++)
        assert_true(workers->timeline.cells[cell].work > 0 ||
                    hwf_timeline_grade(&workers->timeline, cell) == HWF_GRADE_STOLEN);
    finish(&bench);
}

static void a_buffer_that_went_back_is_filled_again_and_gives_no_wrong_answer(void **state)
{
    static const char *const benchmarks[] = {"memory_triad", "memory_latency", "spmv"};

    for (size_t i = 0; i < HWF_COUNT(benchmarks); i++) {
        struct bench bench;

        start(&bench, benchmarks[i]);
        for (int round = 0; round < 3; round++) {
            /* At first while they fill it, and always before they sleep. */
            hwf_workers_pause(&bench.workers);
            bench.workers.buffer_dropped = true;
            hwf_cpu_buffer_drop(&bench.buffer);
            pause_all(&bench.workers);
            hwf_workers_resume(&bench.workers);
            measure_cells(&bench.workers, 2);
        }
        hwf_workers_join(&bench.workers);
        assert_false(bench.workers.items[0].wrong || bench.workers.items[0].task.wrong);
        finish(&bench);
    }
}

static void no_cell_counts_until_the_governor_has_had_its_time(void **state)
{
    struct bench bench;

    start(&bench, "l1_read");
    AWAIT(hwf_workers_ready(&bench.workers));
    hwf_workers_begin(&bench.workers, HWF_HOUR);
    usleep(3 * HWF_WARM_UP_USEC);
    assert_int_equal(hwf_workers_cells(&bench.workers), 0);

    /* Those that sleep can be stopped too. */
    pause_all(&bench.workers);
    finish(&bench);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pause_keeps_the_cells_before_it_and_leaves_no_idle_one_that_counts),
        cmocka_unit_test(a_buffer_that_went_back_is_filled_again_and_gives_no_wrong_answer),
        cmocka_unit_test(no_cell_counts_until_the_governor_has_had_its_time),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
