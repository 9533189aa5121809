/* Telling a job from noise, on a made-up /proc and simulated time. The machine has four CPUs; 0 and 2 are one core. */
#include "base/cpus.h"
#include "base/text.h"
#include "calibrate/cpu/interference.h"
#include "support/testing.h"

#define NEVER (-1)

struct world {
    char *directory;
    struct hwf_root *root;
    struct hwf_interference interference;
    int64_t now_usec;
    int64_t busy_usec[4];
};

/* What goes on besides two workers on CPUs 0 and 1, and the coordinator. */
struct scene {
    int running; /* as /proc/loadavg has it */
    int busy_cpu;
    int64_t loss_usec; /* of each tick */
    int64_t loop_usec;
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
    fputs("cpu  9 9 9 9 9 9 9\n", stat);
    for (int cpu = 0; cpu < 4; cpu++)
        fprintf(stat, "cpu%d %lld 0 7 5000 3 0 0\n", cpu, (long long)world->busy_usec[cpu] / 10000);
    fprintf(loadavg, "0.20 0.18 0.12 %d/80 11206\n", scene.running);
}

static void open_interference(struct world *world, const char *benchmark)
{
    HWF_AUTO_BITMAP hwloc_bitmap_t cpus = NULL;

    assert_int_equal(hwf_cpus_parse("0-1", &cpus), 0);
    struct hwf_step step = {hwf_benchmark_find(benchmark), cpus};
    hwf_interference_close(&world->interference);
    assert_int_equal(hwf_interference_open(&world->interference, world->root, &step, world->now_usec), 0);
}

static int set_up(void **state)
{
    struct world *world = calloc(1, sizeof *world);

    world->directory = scratch_new();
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

static enum hwf_other_work look(struct world *world, struct scene scene, int64_t after_usec)
{
    advance(world, scene, after_usec);
    return hwf_interference_look(
        &world->interference, (struct hwf_workers_state){2, false, scene.loss_usec, scene.loop_usec}, world->now_usec);
}

/* After how many of the next MILLISECONDS it sees a job, or NEVER. */
static int job_seen_after(struct world *world, struct scene scene, int milliseconds)
{
    for (int64_t usec = HWF_TICK_USEC; usec <= milliseconds * HWF_MSEC; usec += HWF_TICK_USEC)
        if (look(world, scene, HWF_TICK_USEC) >= HWF_OTHER_WORK_JOB)
            return (int)(usec / HWF_MSEC);
    return NEVER;
}

static enum hwf_other_work look_before(struct world *world, struct scene scene)
{
    enum hwf_other_work seen = HWF_OTHER_WORK_BRIEF;

    for (int ticks = 0; seen == HWF_OTHER_WORK_BRIEF && ticks < 20; ticks++) {
        advance(world, scene, HWF_TICK_USEC);
        seen = hwf_interference_look_before(&world->interference, false, world->now_usec);
    }
    return seen;
}

static void a_job_on_any_cpu_is_seen_within_milliseconds(void **state)
{
    assert_int_equal(look_before(*state, (struct scene){1, NEVER}), HWF_OTHER_WORK_NONE);
    assert_int_equal(job_seen_after(*state, alone, 100), NEVER);
    assert_in_range(job_seen_after(*state, (struct scene){4, 3}, 100), 10, 15);
}

static void a_client_that_polls_is_no_job(void **state)
{
    for (int poll = 0; poll < 20; poll++) {
        assert_int_equal(job_seen_after(*state, (struct scene){5, NEVER, HWF_TICK_USEC}, 2), NEVER);
        assert_int_equal(look(*state, (struct scene){4, NEVER}, HWF_TICK_USEC), HWF_OTHER_WORK_BRIEF);
        assert_int_equal(job_seen_after(*state, alone, 16), NEVER);
    }
}

static void the_loop_is_no_job_however_busy(void **state)
{
    for (int tick = 0; tick < 20; tick++)
        assert_int_equal(look(*state, (struct scene){4, NEVER, HWF_TICK_USEC, HWF_TICK_USEC}, HWF_TICK_USEC),
                         HWF_OTHER_WORK_NONE);
}

static void one_pause_of_the_whole_machine_is_no_job(void **state)
{
    assert_int_equal(job_seen_after(*state, alone, 10), NEVER);
    assert_int_equal(look(*state, (struct scene){4, NEVER, 80 * HWF_MSEC}, 80 * HWF_MSEC), HWF_OTHER_WORK_BRIEF);
    assert_int_equal(job_seen_after(*state, alone, 10), NEVER);
}

static void a_job_that_is_there_already_keeps_the_workers_from_starting(void **state)
{
    assert_int_equal(look_before(*state, (struct scene){2, 1}), HWF_OTHER_WORK_JOB);
}

static void with_the_count_of_a_busy_host_it_starts_and_still_sees_a_job(void **state)
{
    assert_int_equal(look_before(*state, (struct scene){40, NEVER}), HWF_OTHER_WORK_NONE);
    assert_int_equal(job_seen_after(*state, (struct scene){42, NEVER}, 100), NEVER);
    assert_in_range(job_seen_after(*state, (struct scene){42, 3}, 100), 10, 50);
}

static void with_a_made_up_count_it_sees_a_job_on_another_cpu(void **state)
{
    /* The workers' own CPUs are busy, of course. */
    assert_int_equal(job_seen_after(*state, (struct scene){0, 1}, 100), NEVER);
    assert_in_range(job_seen_after(*state, (struct scene){0, 2}, 100), 10, 50);
}

static void with_a_made_up_count_it_sees_a_job_that_takes_half_of_a_workers_cpu(void **state)
{
    assert_in_range(job_seen_after(*state, (struct scene){1, NEVER, HWF_TICK_USEC / 2}, 100), 10, 45);
}

static bool minds(struct world *world, const char *benchmark, int busy_cpu)
{
    open_interference(world, benchmark);
    struct hwf_busy_mark mark = hwf_interference_mark_neighbours(&world->interference, world->now_usec);
    advance(world, (struct scene){4, busy_cpu}, 100 * HWF_MSEC);
    return hwf_interference_neighbours_busy(&world->interference, mark, 2, world->now_usec);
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
        cmocka_unit_test_setup_teardown(a_job_on_any_cpu_is_seen_within_milliseconds, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_client_that_polls_is_no_job, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_loop_is_no_job_however_busy, set_up, tear_down),
        cmocka_unit_test_setup_teardown(one_pause_of_the_whole_machine_is_no_job, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_job_that_is_there_already_keeps_the_workers_from_starting, set_up, tear_down),
        cmocka_unit_test_setup_teardown(with_the_count_of_a_busy_host_it_starts_and_still_sees_a_job, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(with_a_made_up_count_it_sees_a_job_on_another_cpu, set_up, tear_down),
        cmocka_unit_test_setup_teardown(with_a_made_up_count_it_sees_a_job_that_takes_half_of_a_workers_cpu, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(arithmetic_minds_only_its_siblings_and_memory_minds_everyone, set_up,
                                        tear_down),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
