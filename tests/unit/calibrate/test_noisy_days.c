/*
 * The real scheduler, queues, gate and look for interference on a simulated node with 0.5 cores of noise.
 * With HWFACTS_DAYS set, it lives through so many days with each kind of noise, and prints the worst that it saw.
 */
#include "base/text.h"
#include "calibrate/scheduler.h"
#include "noisy_executor.h"

#define SLURM_JOB "sys/fs/cgroup/system.slice/slurmstepd.scope/job_17/cgroup.events"

struct world {
    struct noisy_node node;
    struct noisy_executor executor;
    struct loop loop;
    struct hwf_calibration_settings settings;
    struct hwf_facts facts;
    struct hwf_scheduler *scheduler;
    const char *inhibit_directories[2];
    int64_t wall_offset_usec;
    int64_t wake_usec;
    struct hwf_calibration seen;

    /* The worst so far, from the start of idleness or of a job. */
    int64_t summary_usec, all_usec, stop_usec, memory_usec;
    unsigned boots, jobs;
};

static struct hwf_now read_clock(void *userdata)
{
    const struct world *world = userdata;

    return (struct hwf_now){world->node.now_usec, {true, world->node.now_usec + world->wall_offset_usec}};
}

static void describe(void *userdata)
{
    struct world *world = userdata;

    hwf_calibration_clear(&world->seen);
    assert_int_equal(hwf_scheduler_describe(world->scheduler, &world->seen), 0);
}

/* Lets all happen that is due at this moment. */
static void settle(struct world *world)
{
    int64_t sleep_usec = 0;

    for (int quiet = 0; quiet < 2;) {
        sleep_usec = hwf_scheduler_run(world->scheduler);
        quiet = hwf_sources_busy(world->loop.sources) ? 0 : quiet + 1;
        loop_wait(&world->loop);
    }
    world->wake_usec = world->node.now_usec + HWF_MIN(HWF_MAX(sleep_usec, 1), HWF_DAY);
}

/* To the next tick of a step, or else to the scheduler's next waking, but not beyond END_USEC. */
static void advance(struct world *world, int64_t end_usec)
{
    bool working = world->executor.running;

    noisy_node_advance(&world->node,
                       working ? HWF_TICK_USEC : HWF_MIN(world->wake_usec, end_usec) - world->node.now_usec);
    if (working)
        noisy_executor_tick(&world->executor, read_clock(world).time);
    if (world->node.now_usec >= world->wake_usec || (working && !world->executor.running))
        settle(world);
}

static void pass(struct world *world, int64_t usec)
{
    for (int64_t end_usec = world->node.now_usec + usec; world->node.now_usec < end_usec;)
        advance(world, end_usec);
}

/* Returns how long it took for CONDITION to hold, or more than LIMIT_USEC. */
static int64_t pass_until(struct world *world, bool (*condition)(const struct world *), int64_t limit_usec)
{
    int64_t start_usec = world->node.now_usec;

    while (!condition(world) && world->node.now_usec <= start_usec + limit_usec)
        advance(world, start_usec + limit_usec + 1);
    return world->node.now_usec - start_usec;
}

static bool has_summary(const struct world *world)
{
    for (const struct hwf_summary_figure *figure = hwf_summary_figures; figure->key; figure++)
        if (!((const struct hwf_number *)((const char *)&world->seen.summary + figure->offset))->known)
            return false;
    return true;
}

static bool is_done(const struct world *world)
{
    return world->seen.state == HWF_CALIBRATION_DONE;
}

static bool lacks_one_step_at_most(const struct world *world)
{
    return world->seen.progress.steps_done.value + 1 >= world->seen.progress.steps.value;
}

static bool works_or_is_done(const struct world *world)
{
    return world->node.workers || is_done(world);
}

static void shut_down(struct world *world)
{
    if (world->scheduler)
        hwf_scheduler_stop(world->scheduler);
    loop_wait(&world->loop);
    hwf_scheduler_free(world->scheduler);
}

/* As another node of a diskless fleet, with no results. */
static void boot(struct world *world)
{
    const struct hwf_scheduler_setup setup = {.event = world->loop.event,
                                              .sources = world->loop.sources,
                                              .settings = &world->settings,
                                              .root = world->node.root,
                                              .resident = true,
                                              .inhibit_directories = world->inhibit_directories,
                                              .executors = {[HWF_ON_CPUS] = &world->executor.base},
                                              .clock = read_clock,
                                              .changed = describe,
                                              .userdata = world};

    shut_down(world);
    free(world->facts.topology.hostname);
    world->facts.topology.hostname = hwf_text_format("node%03u", ++world->boots);
    assert_int_equal(hwf_scheduler_new(&setup, &world->scheduler), 0);
    hwf_scheduler_refresh(world->scheduler, false);
    loop_wait(&world->loop);
    assert_true(hwf_scheduler_set_facts(world->scheduler, &world->facts, true) >= 0);
    settle(world);
    describe(world);
}

static struct world *world_new(const struct agent *agents, uint64_t seed)
{
    struct world *world = calloc(1, sizeof *world);

    noisy_node_open(&world->node, agents, seed, HWF_DAY);
    noisy_executor_init(&world->executor, &world->node);
    world->wall_offset_usec = hwf_time_now().usec;
    world->facts = made_up_machine(NODE_SHAPE);
    /* Those of Genoa-X, which make for the largest buffers. */
    HWF_EACH(cache, world->facts.topology.caches)
        cache->size_bytes.value *= cache->level == 3 ? 3 : 1;
    assert_int_equal(hwf_settings_init(hwf_calibration_settings_table, &world->settings), 0);
    loop_open(&world->loop, NULL, NULL);
    return world;
}

static void world_free(struct world **pointer)
{
    struct world *world = *pointer;

    shut_down(world);
    loop_close(&world->loop);
    hwf_calibration_clear(&world->seen);
    hwf_facts_clear(&world->facts);
    hwf_settings_clear(hwf_calibration_settings_table, &world->settings);
    noisy_node_close(&world->node);
    free(world);
}
#define WORLD __attribute__((cleanup(world_free))) struct world

/* Three in four have one thread, and half of them show in no cgroup. Notes the last moment at which we were in its way.
 */
static void run_job(struct world *world, int64_t usec)
{
    struct noisy_node *node = &world->node;
    int64_t start_usec = node->now_usec, kind = noisy_node_random(node, 0, 7);

    if (kind < 2)
        hwloc_bitmap_set_range(node->job_cpus, 0, NODE_CPUS / 2 - 1);
    /* What runs on housekeeping CPUs alone is by definition no job. */
    while (hwloc_bitmap_isincluded(node->job_cpus, node->polling_cpus))
        hwloc_bitmap_only(node->job_cpus, noisy_node_random(node, 0, NODE_CPUS - 1));
    scratch_write(node->folder, kind % 2 ? "populated 1\n" : "populated 0\n", SLURM_JOB);
    while (node->now_usec < start_usec + usec) {
        bool worked = node->workers, held = world->executor.holds_memory;

        advance(world, start_usec + usec);
        world->stop_usec = HWF_MAX(world->stop_usec, worked ? node->now_usec - start_usec : 0);
        world->memory_usec = HWF_MAX(world->memory_usec, held ? node->now_usec - start_usec : 0);
    }
    hwloc_bitmap_zero(node->job_cpus);
    scratch_write(node->folder, "populated 0\n", SLURM_JOB);
    world->jobs++;
}

/* A job of JOB_USEC, and then no other. */
static void live_idly(struct world *world, int64_t job_usec)
{
    boot(world);
    run_job(world, job_usec);

    int64_t summary_usec = pass_until(world, has_summary, HWF_HOUR);
    int64_t all_usec = summary_usec + pass_until(world, is_done, HWF_HOUR);
    world->summary_usec = HWF_MAX(world->summary_usec, summary_usec);
    world->all_usec = HWF_MAX(world->all_usec, all_usec);
}

/* Jobs of up to JOB_USEC, each of which starts while the workers run, until all is measured or there were COUNT. */
static void live_busily(struct world *world, int64_t job_usec, unsigned count)
{
    boot(world);
    for (unsigned job = 0; job < count && !is_done(world); job++) {
        assert_true(pass_until(world, works_or_is_done, HWF_HOUR) <= HWF_HOUR);
        pass(world, noisy_node_random(&world->node, 0, 3 * HWF_SECOND));
        pass_until(world, works_or_is_done, HWF_HOUR);
        run_job(world, noisy_node_random(&world->node, HWF_SECOND, job_usec));
    }
}

static void all_is_measured_in_time_beside_the_agents_of_a_cluster(void **state)
{
    WORLD *world = world_new(cluster_agents, 1);

    live_idly(world, 10 * HWF_MINUTE);
    assert_in_range(world->node.noise_usec * 100 / (world->node.now_usec - HWF_DAY), 48, 52);
    assert_in_range(world->summary_usec, 30 * HWF_SECOND, 2 * HWF_MINUTE);
    assert_in_range(world->all_usec, 0, 10 * HWF_MINUTE);
    assert_int_equal(world->stop_usec, 0);
}

static void jobs_stop_the_work_in_time_even_beside_a_housekeeping_core(void **state)
{
    WORLD *world = world_new(short_bursts, 2);

    live_busily(world, HWF_MINUTE, 4);
    hwloc_bitmap_set(world->node.polling_cpus, 7);
    world->settings.housekeeping_cpus = hwloc_bitmap_dup(world->node.polling_cpus);
    live_busily(world, HWF_MINUTE, 4);
    assert_int_equal(world->jobs, 8);
    assert_in_range(world->stop_usec, 1, 50 * HWF_MSEC);
    assert_in_range(world->memory_usec, 1, 50 * HWF_MSEC);
}

static void a_core_that_polls_is_named_and_the_setting_fills_the_summary(void **state)
{
    WORLD *world = world_new(cluster_agents, 3);

    hwloc_bitmap_set(world->node.polling_cpus, 199);
    boot(world);
    pass(world, 2 * HWF_MINUTE);
    assert_contains(world->seen.reason, "CPU 199 never rests");
    assert_contains(world->seen.reason, "housekeeping-cpus");

    world->settings.idle_load = 2;
    boot(world);
    pass(world, 3 * HWF_MINUTE);
    assert_int_equal(world->executor.steps_done, 0);
    assert_contains(world->seen.reason, "CPU 199 never rests");

    world->settings.housekeeping_cpus = hwloc_bitmap_dup(world->node.polling_cpus);
    boot(world);
    assert_in_range(pass_until(world, has_summary, HWF_HOUR), 0, 2 * HWF_MINUTE);
    assert_contains(world->seen.limits.items[0], "cover 191 of 192 cores");
    assert_false(hwloc_bitmap_isset(world->seen.results.items[0].cpus, 7));
}

static void a_fill_of_two_seconds_gets_through_short_bursts(void **state)
{
    WORLD *world = world_new(short_bursts, 4);

    world->executor.latency_fill_usec = 2 * HWF_SECOND;
    boot(world);
    assert_in_range(pass_until(world, has_summary, HWF_HOUR), 0, 2 * HWF_MINUTE);
}

static void a_step_that_never_gets_through_holds_up_no_other(void **state)
{
    WORLD *world = world_new(cluster_agents, 5);

    world->executor.latency_fill_usec = HWF_MINUTE;
    boot(world);
    assert_in_range(pass_until(world, lacks_one_step_at_most, HWF_HOUR), 0, 10 * HWF_MINUTE);
    assert_false(has_summary(world));
}

static void a_fleet_without_results_does_not_start_at_once(void **state)
{
    WORLD *world = world_new((const struct agent[]){{0}}, 6);
    unsigned starts[3] = {0};

    for (int node = 0; node < 12; node++) {
        boot(world);
        int64_t usec = pass_until(world, works_or_is_done, HWF_HOUR);
        assert_in_range(usec, 30 * HWF_SECOND, 61 * HWF_SECOND);
        starts[(usec - 30 * HWF_SECOND) / (11 * HWF_SECOND)]++;
    }
    assert_true(starts[0] > 0 && starts[1] > 0 && starts[2] > 0);
}

static void live_days(const char *name, const struct agent *agents, bool housekeeping, double days)
{
    WORLD *world = world_new(agents, 7);

    if (housekeeping) {
        hwloc_bitmap_set_range(world->node.polling_cpus, 0, 1);
        world->settings.housekeeping_cpus = hwloc_bitmap_dup(world->node.polling_cpus);
    }
    while (world->node.now_usec < (1 + days) * HWF_DAY) {
        for (int i = 0; i < 4; i++)
            live_idly(world, noisy_node_random(&world->node, 0, HWF_HOUR));
        live_busily(world, 10 * HWF_MINUTE, 1000);
    }
    printf("%s: noise=%.3f days=%.2f boots=%u jobs=%u steps=%u yields=%u summary=%.1f all=%.1f stop=%.3f memory=%.3f\n",
           name, (double)world->node.noise_usec / (double)(world->node.now_usec - HWF_DAY),
           (double)world->node.now_usec / HWF_DAY - 1, world->boots, world->jobs, world->executor.steps_done,
           world->executor.yields, world->summary_usec / 1e6, world->all_usec / 1e6, world->stop_usec / 1e6,
           world->memory_usec / 1e6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_is_measured_in_time_beside_the_agents_of_a_cluster),
        cmocka_unit_test(jobs_stop_the_work_in_time_even_beside_a_housekeeping_core),
        cmocka_unit_test(a_core_that_polls_is_named_and_the_setting_fills_the_summary),
        cmocka_unit_test(a_fill_of_two_seconds_gets_through_short_bursts),
        cmocka_unit_test(a_step_that_never_gets_through_holds_up_no_other),
        cmocka_unit_test(a_fleet_without_results_does_not_start_at_once),
    };
    const char *days = getenv("HWFACTS_DAYS");

    if (!days)
        return cmocka_run_group_tests(tests, NULL, NULL);
    live_days("a cluster's agents", cluster_agents, false, strtod(days, NULL));
    live_days("bursts of 10 ms", short_bursts, false, strtod(days, NULL));
    live_days("the agents and two housekeeping cores", cluster_agents, true, strtod(days, NULL));
    return 0;
}
