/* The real scheduler, queues and gate, on a made-up root, with a clock and executors that the test drives. */
#include "base/text.h"
#include "calibrate/scheduler.h"
#include "made_up.h"

#define GPU_A "gpu:0000:3b:00.0"
#define GPU_B "gpu:0000:5e:00.0"
#define SLURM_JOB "sys/fs/cgroup/system.slice/slurmstepd.scope/job_17"
#define TICK_USEC (50 * HWF_MSEC)

struct fake_executor {
    struct hwf_executor base;
    struct world *world;
};

struct world {
    char *folder;
    struct hwf_root *root;
    struct hwf_store *store;
    const char *inhibit_directories[2];
    struct loop loop;
    struct hwf_calibration_settings settings;
    struct hwf_facts facts;
    struct hwf_scheduler *scheduler;
    struct hwf_now now;
    double load; /* cores' worth of other work */
    double busy_seconds;

    struct fake_executor executor;
    struct {
        struct hwf_running_step *running;
        int64_t ends_usec;
    } slots[4];
    struct hwf_strings started; /* labels */
    size_t most_at_once;

    /* How steps whose label contains ODD end. */
    const char *odd;
    enum hwf_step_status odd_status;
    enum hwf_quality odd_quality;
    bool odd_is_wrong;
    bool gives_windows; /* as the CPUs' executor does; else each result is a whole measurement */

    struct hwf_calibration seen;
};

static void end_step(struct world *world, size_t slot, enum hwf_step_status status)
{
    struct hwf_running_step *running = HWF_TAKE(world->slots[slot].running);
    const struct hwf_step *step = &running->step;
    bool is_odd = world->odd && strstr(hwf_step_label(step).text, world->odd), is_wrong = is_odd && world->odd_is_wrong;
    HWF_CLEANUP(hwf_step_report_clear)
    struct hwf_step_report report = {is_odd && status == HWF_STEP_DONE ? world->odd_status : status,
                                     {"as the test says"}};
    struct hwf_result result =
        step->executor == HWF_ON_CPUS ? hwf_step_key(step) : (struct hwf_result){.device = (char *)step->device.text};

    result.cpus = step->cpus;
    result.value = hwf_number(is_wrong ? NAN : 100);
    result.verified = hwf_flag(!is_wrong);
    result.quality = is_odd ? world->odd_quality : HWF_QUALITY_GOOD;
    result.measured_at = world->now.time;
    result.windows = (struct hwf_integer){world->gives_windows, world->gives_windows};
    for (size_t i = 0;
         (report.status == HWF_STEP_DONE || is_wrong) && i < HWF_MAX(step->accelerator.benchmarks.count, 1); i++) {
        if (step->executor != HWF_ON_CPUS)
            result.name = step->accelerator.benchmarks.items[i];
        hwf_step_report_add(&report, &result);
    }
    running->report(running, &report);
}

static int start_step(struct hwf_executor *executor, struct hwf_running_step *running, struct hwf_error *error)
{
    struct world *world = ((struct fake_executor *)executor)->world;
    size_t slot = 0;

    while (world->slots[slot].running)
        slot++;
    world->slots[slot].running = running;
    world->slots[slot].ends_usec = world->now.usec + HWF_MAX(running->step.duration_usec, 2 * TICK_USEC);
    world->most_at_once = HWF_MAX(world->most_at_once, slot + 1);
    return hwf_strings_add(&world->started, hwf_step_label(&running->step).text);
}

static void cancel_step(struct hwf_executor *executor, struct hwf_running_step *running)
{
    struct world *world = ((struct fake_executor *)executor)->world;

    for (size_t slot = 0; slot < HWF_COUNT(world->slots); slot++)
        if (world->slots[slot].running == running)
            end_step(world, slot, HWF_STEP_CANCELLED);
}

static void keep_executor(struct hwf_executor *executor)
{
}

static struct hwf_now read_clock(void *world)
{
    return ((struct world *)world)->now;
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
    for (int quiet = 0; quiet < 2;) {
        hwf_scheduler_run(world->scheduler);
        quiet = hwf_sources_busy(world->loop.sources) ? 0 : quiet + 1;
        loop_wait(&world->loop);
    }
}

static void pass(struct world *world, int64_t usec)
{
    for (int64_t end_usec = world->now.usec + usec; world->now.usec < end_usec;) {
        bool working = world->slots[0].running || world->slots[1].running || world->slots[2].running;
        int64_t sleep_usec = working ? 0 : hwf_scheduler_run(world->scheduler);
        int64_t tick_usec = HWF_MIN(end_usec - world->now.usec, HWF_MAX(sleep_usec, TICK_USEC));
        char stat[64];

        world->now.usec += tick_usec;
        world->now.time.usec += tick_usec;
        world->busy_seconds += world->load * tick_usec / HWF_SECOND;
        snprintf(stat, sizeof stat, "cpu  %.0f 0 0 0\n", world->busy_seconds * sysconf(_SC_CLK_TCK));
        loop_wait(&world->loop);
        scratch_write(world->folder, stat, "proc/stat");
        for (size_t slot = 0; slot < HWF_COUNT(world->slots); slot++)
            if (world->slots[slot].running && world->slots[slot].ends_usec <= world->now.usec)
                end_step(world, slot, HWF_STEP_DONE);
        settle(world);
    }
    describe(world);
}

static void update(struct world *world)
{
    hwf_scheduler_refresh(world->scheduler, false);
    loop_wait(&world->loop);
    assert_true(hwf_scheduler_set_facts(world->scheduler, &world->facts, true) >= 0);
    settle(world);
    describe(world);
}

static void configure(struct world *world, const char *key, const char *value)
{
    assert_int_equal(hwf_settings_set(hwf_calibration_settings_table, &world->settings, key, value, NULL), 0);
    update(world);
}

static void stop(struct world *world)
{
    if (world->scheduler)
        hwf_scheduler_stop(world->scheduler);
    loop_wait(&world->loop);
    hwf_scheduler_free(world->scheduler);
}

static void restart(struct world *world)
{
    const struct hwf_scheduler_setup setup = {world->loop.event,
                                              world->loop.sources,
                                              &world->settings,
                                              .root = world->root,
                                              .resident = true,
                                              .store = world->store,
                                              .inhibit_directories = world->inhibit_directories,
                                              .executors = {&world->executor.base, &world->executor.base},
                                              .clock = read_clock,
                                              .changed = describe,
                                              .userdata = world};

    stop(world);
    assert_int_equal(hwf_scheduler_new(&setup, &world->scheduler), 0);
    update(world);
}

static int set_up(void **state)
{
    struct world *world = *state = calloc(1, sizeof *world);

    world->inhibit_directories[0] = world->folder = scratch_new();
    world->store = hwf_store_new(world->folder);
    world->facts = made_up_machine(TWO_CORES);
    world->now = later(0);
    world->executor = (struct fake_executor){{start_step, cancel_step, keep_executor}, world};
    scratch_write(world->folder, "cpu  0 0 0 0\n", "proc/stat");
    assert_int_equal(hwf_root_open(world->folder, &world->root), 0);
    assert_int_equal(hwf_settings_init(hwf_calibration_settings_table, &world->settings), 0);
    world->settings.stagger_usec = 0;
    loop_open(&world->loop, NULL, NULL);
    restart(world);
    return 0;
}

static int tear_down(void **state)
{
    struct world *world = *state;

    stop(world);
    loop_close(&world->loop);
    hwf_calibration_clear(&world->seen);
    hwf_strings_clear(&world->started);
    hwf_facts_clear(&world->facts);
    hwf_settings_clear(hwf_calibration_settings_table, &world->settings);
    hwf_store_free(world->store);
    hwf_root_free(world->root);
    scratch_remove(&world->folder);
    free(world);
    return 0;
}

/* QUERY is like "only=clock&device=node". */
static int ask(struct world *world, const char *query)
{
    HWF_AUTO_STRINGS struct hwf_strings words = {0};
    struct hwf_calibration_request request = {0};

    hwf_strings_split(&words, query, "&=");
    for (size_t i = 0; i + 1 < words.count; i += 2)
        assert_int_equal(
            hwf_settings_set(hwf_calibration_request_table, &request, words.items[i], words.items[i + 1], NULL), 0);
    hwf_scheduler_refresh(world->scheduler, true);
    loop_wait(&world->loop);
    int r = hwf_scheduler_request(world->scheduler, &request, NULL);
    hwf_settings_clear(hwf_calibration_request_table, &request);
    settle(world);
    describe(world);
    return r;
}

static size_t starts(const struct world *world, const char *part_of_label)
{
    size_t count = 0;

    HWF_EACH(label, world->started)
        count += strstr(*label, part_of_label) != NULL;
    return count;
}

static void add_gpus(struct world *world, const char *gpus, const char *opencl_devices)
{
    HWF_AUTO_FACTS struct hwf_facts more =
        facts_literal("{'gpus': {'gpus': [%s], 'backends': [{'name': 'cuda', 'status': 'ok'}, {'name': 'nvml', "
                      "'status': 'ok'}]}, 'opencl': {'platforms': [{'devices': [%s]}]}}",
                      gpus, opencl_devices);

    HWF_SWAP(world->facts.gpus, more.gpus);
    HWF_SWAP(world->facts.opencl, more.opencl);
    update(world);
}
#define NVIDIA(bus, more) \
    "{'pci_address': '0000:" bus ":00.0', 'vendor': 'nvidia', 'compute_capability': '9.0'" more "}"

static void remove_path(const struct world *world, const char *name)
{
    HWF_AUTO_FREE char *path = hwf_text_format("%s/%s", world->folder, name);

    assert_int_equal(remove(path), 0);
}

static void start_job(const struct world *world)
{
    scratch_write(world->folder, "4711\n", SLURM_JOB "/cgroup.procs");
}

static void an_idle_node_is_measured_once_after_the_wait_and_again_when_that_is_stale(void **state)
{
    struct world *world = *state;

    pass(world, 29 * HWF_SECOND);
    assert_int_equal(world->started.count, 0);
    assert_string_equal(world->seen.reason, "the node has not yet been idle for 30s");
    pass(world, 2 * HWF_SECOND);
    assert_int_equal(world->seen.state, HWF_CALIBRATION_RUNNING);
    pass(world, HWF_MINUTE);
    assert_int_equal(world->seen.state, HWF_CALIBRATION_DONE);
    assert_int_equal(world->started.count, world->seen.progress.steps.value);
    assert_int_equal(world->most_at_once, 1);
    assert_true(hwf_scheduler_run(world->scheduler) > 6 * HWF_DAY);

    pass(world, 7 * HWF_DAY + HWF_HOUR);
    assert_int_equal(world->started.count, 2 * world->seen.progress.steps.value);
}

static void one_turn_lasts_through_all_windows_and_then_it_sleeps(void **state)
{
    struct world *world = *state;

    world->gives_windows = true;
    pass(world, 31 * HWF_SECOND);
    for (int second = 0; second < 8; second++, pass(world, HWF_SECOND))
        assert_int_equal(world->seen.state, HWF_CALIBRATION_RUNNING);
    pass(world, 5 * HWF_SECOND);
    assert_int_equal(world->seen.state, HWF_CALIBRATION_DONE);
    assert_int_equal(starts(world, "fp64_simd on node"), 5);
    assert_true(hwf_calibration_find(&world->seen, "fp64_simd", "node")->sure);
    assert_true(hwf_scheduler_run(world->scheduler) > 6 * HWF_DAY);

    configure(world, "mode", "now");
    pass(world, 15 * HWF_SECOND);
    assert_int_equal(world->seen.state, HWF_CALIBRATION_DONE);
    assert_int_equal(starts(world, "fp64_simd on node"), 10);
}

static void a_busy_node_waits_until_it_is_idle(void **state)
{
    struct world *world = *state;

    world->load = 1;
    pass(world, 10 * HWF_MINUTE);
    assert_int_equal(world->started.count, 0);
    assert_contains(world->seen.reason, "the node is busy");
    world->load = 0.1;
    pass(world, 3 * HWF_MINUTE);
    assert_int_equal(world->seen.state, HWF_CALIBRATION_DONE);
}

static void a_job_ends_the_turn_and_work_resumes_after_it_and_after_a_restart(void **state)
{
    struct world *world = *state;

    pass(world, 31 * HWF_SECOND);
    start_job(world);
    pass(world, 250 * HWF_MSEC);
    size_t started = world->started.count;
    assert_null(world->slots[0].running);
    pass(world, 10 * HWF_MINUTE);
    assert_int_equal(world->started.count, started);
    assert_string_equal(world->seen.reason, "a job of Slurm is on the node (17)");

    restart(world);
    remove_path(world, SLURM_JOB "/cgroup.procs");
    remove_path(world, SLURM_JOB);
    pass(world, 3 * HWF_MINUTE);
    assert_int_equal(world->seen.state, HWF_CALIBRATION_DONE);
    assert_int_equal(starts(world, "fp64_scalar on node"), 1);
}

static void a_step_that_yields_is_retried_after_pauses_that_double(void **state)
{
    struct world *world = *state;

    world->odd = "";
    world->odd_status = HWF_STEP_YIELDED;
    pass(world, 90 * HWF_SECOND);
    assert_in_range(world->started.count, 5, 7);
    assert_string_equal(world->seen.reason, "paused, and will retry: as the test says");
}

static void a_step_that_fails_backs_off_and_the_others_go_on(void **state)
{
    struct world *world = *state;

    world->odd = "memory_read on node";
    world->odd_status = HWF_STEP_FAILED;
    pass(world, HWF_HOUR);
    assert_int_equal(starts(world, world->odd), 4);
    assert_int_equal(world->seen.progress.steps_done.value, world->seen.progress.steps.value - 1);
    assert_int_equal(world->seen.state, HWF_CALIBRATION_BLOCKED);
    assert_string_equal(world->seen.reason, "memory_read on node failed: as the test says");
}

static void a_gpu_with_limited_results_backs_off(void **state)
{
    struct world *world = *state;

    world->odd = GPU_A;
    world->odd_quality = HWF_QUALITY_LIMITED;
    add_gpus(world, NVIDIA("3b", ""), "");
    pass(world, HWF_HOUR);
    assert_in_range(starts(world, GPU_A), 2, 8);
    assert_contains(world->seen.reason, "limited");
}

static void a_gpu_in_use_waits_and_one_whose_users_cannot_be_seen_is_not_due(void **state)
{
    struct world *world = *state;
    const char *opencl = "{'type': 'gpu', 'pci_address': '0000:00:02.0'}";

    add_gpus(world, "{'pci_address': '0000:00:02.0', 'vendor': 'intel'}," NVIDIA("3b", ", 'busy': true"), opencl);
    pass(world, 5 * HWF_MINUTE);
    assert_string_equal(world->seen.reason, GPU_A " is in use");
    assert_int_equal(starts(world, "gpu:"), 0);

    add_gpus(world, "{'pci_address': '0000:00:02.0', 'vendor': 'intel'}," NVIDIA("3b", ""), opencl);
    pass(world, 2 * HWF_MINUTE);
    assert_int_equal(starts(world, "gpu:"), 1);
    assert_int_equal(world->seen.state, HWF_CALIBRATION_DONE);
    assert_contains(world->seen.limits.items[0], "gpu:0000:00:02.0 is measured only on request");
}

static void a_request_takes_over_from_background_work_and_hands_back(void **state)
{
    struct world *world = *state;

    pass(world, 30 * HWF_SECOND + 5 * TICK_USEC);
    assert_non_null(world->slots[0].running);
    assert_int_equal(ask(world, "only=clock&device=node"), 0);
    assert_string_equal(world->seen.progress.step, "clock on node");
    assert_int_equal(ask(world, "quick=yes"), -EBUSY);
    pass(world, HWF_SECOND);
    assert_int_equal(world->seen.run.outcome, HWF_RUN_COMPLETE);
    assert_int_equal(world->seen.state, HWF_CALIBRATION_WAITING);
    pass(world, HWF_MINUTE);
    assert_int_equal(world->seen.state, HWF_CALIBRATION_DONE);
    assert_int_equal(starts(world, "clock on node"), 1);
}

static void a_wrong_answer_outlasts_a_cancellation_and_a_restart(void **state)
{
    struct world *world = *state;

    world->odd = "fp64_scalar";
    world->odd_is_wrong = true;
    assert_int_equal(ask(world, "quick=yes"), 0);
    assert_int_equal(ask(world, "cancel=yes"), 0);
    assert_int_equal(world->seen.run.outcome, HWF_RUN_STOPPED);
    restart(world);
    assert_int_equal(world->seen.results.count, 1);
    assert_true(hwf_result_is_wrong(world->seen.results.items));
}

static void a_sustained_run_loads_all_devices_at_once_and_outlasts_a_failure(void **state)
{
    struct world *world = *state;

    configure(world, "mode", "off");
    add_gpus(world, NVIDIA("3b", "") "," NVIDIA("5e", ""), "");
    world->odd = "fp64_simd";
    world->odd_status = HWF_STEP_FAILED;
    assert_int_equal(ask(world, "sustained=20s&device=node," GPU_A "," GPU_B), 0);
    pass(world, 19 * HWF_SECOND);
    assert_int_equal(world->seen.run.outcome, HWF_RUN_RUNNING);
    assert_int_equal(world->most_at_once, 3);
    pass(world, 2 * HWF_SECOND);
    assert_int_equal(world->seen.run.outcome, HWF_RUN_COMPLETE);
    assert_int_equal(starts(world, "gpu:"), 2);
    assert_contains(world->seen.run.problems.items[0], "fp64_simd on node failed");

    assert_int_equal(ask(world, "sustained=20s&only=fp64_simd"), 0);
    pass(world, HWF_SECOND);
    assert_int_equal(world->seen.run.outcome, HWF_RUN_STOPPED);
}

static void within_starts_nothing_beside_a_job_other_than_its_own(void **state)
{
    struct world *world = *state;

    start_job(world);
    assert_int_equal(ask(world, "within=5s&job=1"), 0);
    assert_int_equal(world->seen.run.outcome, HWF_RUN_STOPPED);
    assert_contains(world->seen.run.problems.items[0], "a job of Slurm");
    assert_int_equal(world->started.count, 0);

    assert_int_equal(ask(world, "within=1s&job=17"), 0);
    assert_true(world->slots[0].running->step.yield);
    pass(world, HWF_SECOND);
    assert_int_equal(world->seen.run.outcome, HWF_RUN_OUT_OF_TIME);
}

static void within_gives_up_on_busy_cpus(void **state)
{
    struct world *world = *state;

    world->odd = "";
    world->odd_status = HWF_STEP_YIELDED;
    assert_int_equal(ask(world, "within=10min"), 0);
    pass(world, 3 * HWF_SECOND);
    assert_int_equal(world->seen.run.outcome, HWF_RUN_STOPPED);
}

static void an_inhibit_file_even_a_dangling_link_stops_all_but_a_plain_request(void **state)
{
    struct world *world = *state;

    scratch_link(world->folder, "nowhere", "inhibit");
    pass(world, 5 * HWF_MINUTE);
    assert_contains(world->seen.reason, "the inhibit file");
    assert_int_equal(ask(world, "within=5s"), 0);
    assert_int_equal(world->seen.run.outcome, HWF_RUN_STOPPED);
    assert_int_equal(world->started.count, 0);

    assert_int_equal(ask(world, "quick=yes"), 0);
    pass(world, HWF_SECOND);
    assert_int_equal(world->seen.run.outcome, HWF_RUN_COMPLETE);
}

static void switching_it_off_or_other_hardware_ends_the_work(void **state)
{
    struct world *world = *state;

    configure(world, "mode", "now");
    assert_int_equal(world->seen.run.outcome, HWF_RUN_RUNNING);
    configure(world, "mode", "off");
    assert_string_equal(world->seen.run.problems.items[0], "calibration was switched off");
    assert_null(world->slots[0].running);

    assert_int_equal(ask(world, "quick=yes"), 0);
    hwf_text_set(&world->facts.topology.cpu.model, "Another");
    update(world);
    assert_string_equal(world->seen.run.problems.items[0], "the hardware changed");
    assert_int_equal(world->seen.state, HWF_CALIBRATION_OFF);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(an_idle_node_is_measured_once_after_the_wait_and_again_when_that_is_stale,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(one_turn_lasts_through_all_windows_and_then_it_sleeps, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_busy_node_waits_until_it_is_idle, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_job_ends_the_turn_and_work_resumes_after_it_and_after_a_restart, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_step_that_yields_is_retried_after_pauses_that_double, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_step_that_fails_backs_off_and_the_others_go_on, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_gpu_with_limited_results_backs_off, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_gpu_in_use_waits_and_one_whose_users_cannot_be_seen_is_not_due, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_request_takes_over_from_background_work_and_hands_back, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_wrong_answer_outlasts_a_cancellation_and_a_restart, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_sustained_run_loads_all_devices_at_once_and_outlasts_a_failure, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(within_starts_nothing_beside_a_job_other_than_its_own, set_up, tear_down),
        cmocka_unit_test_setup_teardown(within_gives_up_on_busy_cpus, set_up, tear_down),
        cmocka_unit_test_setup_teardown(an_inhibit_file_even_a_dangling_link_stops_all_but_a_plain_request, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(switching_it_off_or_other_hardware_ends_the_work, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
