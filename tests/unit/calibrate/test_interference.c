/* Telling a job from noise, on a made-up /proc and simulated time. The machine has four CPUs; 0 and 2 are one core. */
#include "base/cpus.h"
#include "base/text.h"
#include "calibrate/cpu/interference.h"
#include "support/testing.h"

#define NEVER (-1)
#define PAUSE HWF_OTHER_WORK_PAUSE
#define RELEASE HWF_OTHER_WORK_RELEASE
#define JOB HWF_OTHER_WORK_JOB

struct world {
    char *directory;
    struct hwf_root *root;
    struct hwf_interference interference;
    int64_t now_usec;
    int64_t busy_usec[4];
    enum hwf_other_work seen;
    int polling_cpu;
};

/* What goes on besides two workers on CPUs 0 and 1, and the coordinator. */
struct scene {
    int running; /* as /proc/loadavg has it while the workers are awake */
    int busy_cpu;
    int64_t losses_usec[2]; /* of each tick */
    int64_t loop_usec;
    bool fixed_count; /* it stays the same while they sleep */
};

static const struct scene alone = {3, NEVER};

/* In place, since the code keeps one of the files open. */
static FILE *rewrite(const struct world *world, const char *name)
{
    HWF_AUTO_FREE char *path = hwf_text_format("%s/proc/%s", world->directory, name);
    FILE *file = fopen(path, "r+");

    assert_non_null(file);
    return file;
}

static void advance(struct world *world, struct scene scene, int64_t usec)
{
    HWF_AUTO_FILE FILE *stat = rewrite(world, "stat");
    HWF_AUTO_FILE FILE *loadavg = rewrite(world, "loadavg");

    world->now_usec += usec;
    if (scene.busy_cpu != NEVER)
        world->busy_usec[scene.busy_cpu] += usec;
    if (world->polling_cpu != NEVER)
        world->busy_usec[world->polling_cpu] += usec;
    fputs("cpu  9 9 9 9 9 9 9\n", stat);
    for (int cpu = 0; cpu < 4; cpu++)
        fprintf(stat, "cpu%d %lld 0 7 5000 3 0 0\n", cpu, (long long)world->busy_usec[cpu] / 10000);
    fprintf(loadavg, "0.20 0.18 0.12 %d/80 11206\n", scene.running);
}

static void open_interference(struct world *world, const char *benchmark)
{
    HWF_AUTO_BITMAP hwloc_bitmap_t cpus = NULL, housekeeping = hwloc_bitmap_alloc();

    assert_int_equal(hwf_cpus_parse("0-1", &cpus), 0);
    struct hwf_step step = {hwf_benchmark_find(benchmark), cpus, .housekeeping_cpus = housekeeping};
    if (world->polling_cpu != NEVER)
        hwloc_bitmap_set(housekeeping, world->polling_cpu);
    world->seen = HWF_OTHER_WORK_NONE;
    hwf_interference_close(&world->interference);
    assert_int_equal(hwf_interference_open(&world->interference, world->root, &step, world->now_usec), 0);
}

static int set_up(void **state)
{
    struct world *world = calloc(1, sizeof *world);

    world->directory = scratch_new();
    world->polling_cpu = NEVER;
    scratch_write(world->directory, "0-3\n", "sys/devices/system/cpu/online");
    scratch_write(world->directory, "0,2\n", "sys/devices/system/cpu/cpu0/topology/thread_siblings_list");
    scratch_write(world->directory, "", "proc/stat");
    scratch_write(world->directory, "", "proc/loadavg");
    advance(world, alone, HWF_SECOND);
    assert_int_equal(hwf_root_open(world->directory, &world->root), 0);
    open_interference(world, "fp64_simd");
    *state = world;
    return 0;
}

static int tear_down(void **state)
{
    struct world *world = *state;

    hwf_interference_close(&world->interference);
    hwf_root_free(world->root);
    scratch_remove(&world->directory);
    free(world);
    return 0;
}

/* The workers sleep when they are told to. */
static enum hwf_other_work look(struct world *world, struct scene scene, int64_t after_usec)
{
    bool paused = world->seen >= PAUSE;
    struct hwf_workers_state workers = {
        .count = paused ? 0 : 2, .paused = paused, .losses_usec = scene.losses_usec, .loop_usec = scene.loop_usec};

    scene.running -= paused && !scene.fixed_count ? 2 : 0;
    advance(world, scene, after_usec);
    return world->seen = hwf_interference_look(&world->interference, workers, world->now_usec);
}

/* After how many of the next MILLISECONDS it answers LEVEL or more; or NEVER. */
static int seen_after(struct world *world, enum hwf_other_work level, struct scene scene, int milliseconds)
{
    for (int64_t usec = HWF_TICK_USEC; usec <= milliseconds * HWF_MSEC; usec += HWF_TICK_USEC)
        if (look(world, scene, HWF_TICK_USEC) >= level)
            return (int)(usec / HWF_MSEC);
    return NEVER;
}

/* The workers stop within 50 ms, the memory has 30 ms and more to go back, and the step ends. */
static void assert_yields(struct world *world, struct scene job)
{
    int paused = seen_after(world, PAUSE, job, 100);

    assert_in_range(paused, 10, 46);
    assert_in_range(paused + (world->seen >= RELEASE ? 0 : seen_after(world, RELEASE, job, 100)), 30, 70);
    assert_in_range(seen_after(world, JOB, job, 500), 100, 300);
}

static void assert_goes_on(struct world *world, struct scene quiet)
{
    assert_int_equal(seen_after(world, JOB, quiet, 30), NEVER);
    assert_int_equal(world->seen, HWF_OTHER_WORK_NONE);
}

static enum hwf_other_work look_before(struct world *world, struct scene scene)
{
    enum hwf_other_work seen;

    do {
        advance(world, scene, HWF_TICK_USEC);
        seen = hwf_interference_look_before(&world->interference, false, world->now_usec);
    } while (seen != HWF_OTHER_WORK_NONE && seen < RELEASE);
    return seen;
}

static void a_job_on_any_cpu_pauses_the_workers_gets_the_memory_and_ends_the_step(void **state)
{
    assert_int_equal(look_before(*state, (struct scene){1, NEVER}), HWF_OTHER_WORK_NONE);
    assert_int_equal(seen_after(*state, HWF_OTHER_WORK_BRIEF, alone, 100), NEVER);
    assert_int_equal(seen_after(*state, PAUSE, (struct scene){4, 3}, 100), 12);
    assert_int_equal(seen_after(*state, RELEASE, (struct scene){4, 3}, 100), 40 - 12);
    assert_in_range(seen_after(*state, JOB, (struct scene){4, 3}, 500), 220, 240);
}

static void a_job_of_many_tasks_ends_the_step_at_once(void **state)
{
    assert_goes_on(*state, alone);
    assert_int_equal(seen_after(*state, JOB, (struct scene){100, 3}, 100), 12);
}

static void a_job_that_sleeps_for_moments_is_still_a_job(void **state)
{
    struct world *world = *state;

    assert_goes_on(world, alone);
    for (int round = 0; round < 20 && world->seen < JOB; round++) {
        seen_after(world, JOB, (struct scene){4, 3}, 20);
        assert_true(look(world, alone, HWF_TICK_USEC) >= PAUSE);
    }
    assert_int_equal(world->seen, JOB);
}

static void a_burst_costs_more_the_longer_it_is_but_not_the_step(void **state)
{
    const struct scene burst = {4, 0, {HWF_TICK_USEC}};

    for (int round = 0; round < 3; round++) {
        assert_goes_on(*state, alone);
        assert_int_equal(seen_after(*state, PAUSE, burst, 10), NEVER);
        assert_goes_on(*state, alone);
        assert_int_equal(seen_after(*state, RELEASE, burst, 36), NEVER);
        assert_goes_on(*state, alone);
        assert_int_equal(seen_after(*state, JOB, burst, 200), NEVER);
    }
}

static void a_step_that_keeps_losing_its_buffer_ends(void **state)
{
    int bursts = 0;

    do
        assert_goes_on(*state, alone);
    while (seen_after(*state, JOB, (struct scene){4, 3}, 60) == NEVER && ++bursts < 100);
    assert_int_equal(bursts, 8);
}

static void the_losses_of_different_workers_do_not_add_up(void **state)
{
    for (int round = 0; round < 4; round++) {
        assert_int_equal(seen_after(*state, PAUSE, (struct scene){3, NEVER, {HWF_TICK_USEC, 0}}, 4), NEVER);
        assert_int_equal(seen_after(*state, PAUSE, (struct scene){3, NEVER, {0, HWF_TICK_USEC}}, 4), NEVER);
    }
}

static void the_loop_is_no_job_however_busy(void **state)
{
    const struct scene scene = {4, NEVER, {HWF_TICK_USEC}, HWF_TICK_USEC};

    assert_int_equal(seen_after(*state, HWF_OTHER_WORK_BRIEF, scene, 40), NEVER);
}

static void one_pause_of_the_whole_machine_is_no_job(void **state)
{
    assert_goes_on(*state, alone);
    assert_int_equal(look(*state, (struct scene){4, NEVER, {80 * HWF_MSEC}}, 80 * HWF_MSEC), HWF_OTHER_WORK_BRIEF);
    assert_int_equal(seen_after(*state, PAUSE, alone, 10), NEVER);
}

static void a_job_that_is_there_already_keeps_the_workers_from_starting(void **state)
{
    assert_int_equal(look_before(*state, (struct scene){2, 1}), RELEASE);
}

static void with_the_count_of_a_busy_host_it_starts_and_still_sees_a_job(void **state)
{
    assert_int_equal(look_before(*state, (struct scene){40, NEVER}), HWF_OTHER_WORK_NONE);
    assert_int_equal(seen_after(*state, PAUSE, (struct scene){47, NEVER}, 100), NEVER);
    assert_yields(*state, (struct scene){42, 3});
}

static void with_a_made_up_count_it_sees_a_job_on_another_cpu(void **state)
{
    /* The workers' own CPUs are busy, of course. */
    assert_int_equal(seen_after(*state, PAUSE, (struct scene){0, 1, .fixed_count = true}, 100), NEVER);
    assert_yields(*state, (struct scene){0, 2, .fixed_count = true});
}

static void with_a_made_up_count_it_sees_a_job_that_takes_half_of_a_workers_cpu(void **state)
{
    assert_yields(*state, (struct scene){1, 0, {HWF_TICK_USEC / 2}, .fixed_count = true});
}

static void a_hypervisor_that_keeps_taking_a_cpu_ends_the_step(void **state)
{
    assert_int_not_equal(seen_after(*state, JOB, (struct scene){3, NEVER, {HWF_TICK_USEC}}, 500), NEVER);
    assert_int_equal(((struct world *)*state)->seen, HWF_OTHER_WORK_DISPLACED);
}

static void start_polling(struct world *world)
{
    world->polling_cpu = 3;
    open_interference(world, "memory_read");
}

static void a_housekeeping_cpu_is_no_job_and_hides_none(void **state)
{
    start_polling(*state);
    assert_int_equal(look_before(*state, (struct scene){2, NEVER}), HWF_OTHER_WORK_NONE);
    assert_int_equal(seen_after(*state, HWF_OTHER_WORK_BRIEF, (struct scene){4, NEVER}, 200), NEVER);
    assert_yields(*state, (struct scene){5, 2});

    start_polling(*state);
    assert_int_equal(look_before(*state, (struct scene){3, 2}), RELEASE);
}

static void more_tasks_on_a_housekeeping_cpu_cost_a_pause_at_most(void **state)
{
    start_polling(*state);
    assert_int_equal(look_before(*state, (struct scene){2, NEVER}), HWF_OTHER_WORK_NONE);
    for (int round = 0; round < 5; round++) {
        assert_int_equal(seen_after(*state, RELEASE, (struct scene){6, NEVER}, 300), NEVER);
        assert_goes_on(*state, (struct scene){4, NEVER});
    }
    assert_yields(*state, (struct scene){5, 2});
}

static void a_job_that_starts_as_a_housekeeping_task_ends_is_seen(void **state)
{
    struct world *world = *state;

    start_polling(world);
    assert_int_equal(look_before(world, (struct scene){2, NEVER}), HWF_OTHER_WORK_NONE);
    world->polling_cpu = NEVER;
    assert_in_range(seen_after(world, PAUSE, (struct scene){4, 2}, 100), 10, 46);
    assert_int_not_equal(seen_after(world, JOB, (struct scene){4, 2}, 500), NEVER);
}

static bool minds(struct world *world, const char *benchmark, int busy_cpu)
{
    open_interference(world, benchmark);
    struct hwf_busy_mark mark = hwf_interference_mark_neighbours(&world->interference, world->now_usec);
    advance(world, (struct scene){4, busy_cpu}, 100 * HWF_MSEC);
    return hwf_interference_neighbour_load(&world->interference, mark, world->now_usec) > 0.8;
}

static void arithmetic_minds_only_its_siblings_and_memory_minds_everyone(void **state)
{
    assert_true(minds(*state, "fp64_simd", 2));
    assert_false(minds(*state, "fp64_simd", 3));
    assert_true(minds(*state, "memory_read", 3));
    assert_false(minds(*state, "memory_read", 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_job_on_any_cpu_pauses_the_workers_gets_the_memory_and_ends_the_step, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_job_of_many_tasks_ends_the_step_at_once, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_job_that_sleeps_for_moments_is_still_a_job, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_burst_costs_more_the_longer_it_is_but_not_the_step, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_step_that_keeps_losing_its_buffer_ends, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_losses_of_different_workers_do_not_add_up, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_loop_is_no_job_however_busy, set_up, tear_down),
        cmocka_unit_test_setup_teardown(one_pause_of_the_whole_machine_is_no_job, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_job_that_is_there_already_keeps_the_workers_from_starting, set_up, tear_down),
        cmocka_unit_test_setup_teardown(with_the_count_of_a_busy_host_it_starts_and_still_sees_a_job, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(with_a_made_up_count_it_sees_a_job_on_another_cpu, set_up, tear_down),
        cmocka_unit_test_setup_teardown(with_a_made_up_count_it_sees_a_job_that_takes_half_of_a_workers_cpu, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_hypervisor_that_keeps_taking_a_cpu_ends_the_step, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_housekeeping_cpu_is_no_job_and_hides_none, set_up, tear_down),
        cmocka_unit_test_setup_teardown(more_tasks_on_a_housekeeping_cpu_cost_a_pause_at_most, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_job_that_starts_as_a_housekeeping_task_ends_is_seen, set_up, tear_down),
        cmocka_unit_test_setup_teardown(arithmetic_minds_only_its_siblings_and_memory_minds_everyone, set_up,
                                        tear_down),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
