/* Runs of tests, burn-ins and screening, on simulated time. */
#include "base/text.h"
#include "tested_node.h"

#define SLURM_JOB "sys/fs/cgroup/system.slice/slurmstepd.scope/job_17"

static const struct hwf_event *last_test_event(const struct tested_node *node)
{
    const struct hwf_event *last = NULL;

    HWF_EACH(event, node->log.content.history.events)
        last = event->kind == HWF_EVENT_TEST ? event : last;
    assert_non_null(last);
    return last;
}

static void a_test_loads_all_parts_at_once_and_judges_each(void **state)
{
    struct tested_node *node = *state;
    const struct hwf_test *test = &node->facts.test;

    assert_string_equal(node_test(node, ""), "pass");
    assert_int_equal(node->most_at_once, 3);
    assert_float_equal(test->elapsed_seconds.value, 10, 0.01);
    assert_int_equal(test->parts.count, 4 + 1 + 2);
    assert_contains(node_results(node, HWF_VERDICT_PASS), "vector:package:0, ");
    assert_contains(last_test_event(node)->message, "the test of 4 cores, 57.6 GiB of memory, 2 GPUs passed in 10s");

    node->bad = "core:2";
    assert_string_equal(node_test(node, "seed=7"), "fail");
    assert_string_equal(node_results(node, HWF_VERDICT_FAIL), "vector:core:2");
    assert_int_equal(test->tests.items[0].seed.value, 7);
    HWF_EACH(part, test->parts)
        assert_int_equal(part->verdict, strcmp(part->subject, "core:2") == 0 ? HWF_VERDICT_FAIL : HWF_VERDICT_PASS);
    assert_string_equal(last_test_event(node)->subject, "core:2");
    assert_int_equal(last_test_event(node)->severity, HWF_EVENT_CRITICAL);
}

static void only_what_was_asked_for_runs(void **state)
{
    struct tested_node *node = *state;
    struct hwf_error error;

    node_test(node, "only=memory");
    assert_string_equal(node_results(node, HWF_VERDICT_PASS), "memory:numa:0");
    node_test(node, "device=" GPU_1);
    assert_string_equal(node_results(node, HWF_VERDICT_PASS), "gpu_matrix:" GPU_1 ", gpu_memory:" GPU_1);
    node_test(node, "device=core:1");
    assert_int_equal(node->facts.test.parts.count, 1);

    assert_int_equal(node_ask(node, "device=core:9", &error), -EINVAL);
    assert_contains(error.message, "core:0 to core:3");
    assert_int_equal(node_ask(node, "device=core:1&only=gpu_memory", &error), -EINVAL);
    assert_contains(error.message, "gpu_memory cannot run on core:1");
    assert_int_equal(node_ask(node, "", NULL), 0);
    assert_int_equal(node_ask(node, "", &error), -EBUSY);
    assert_int_equal(hwf_scheduler_request(node->testing.scheduler, &(struct hwf_calibration_request){0}, &error),
                     -EBUSY);
    assert_contains(error.message, "hwfacts test --cancel");
}

static void a_part_that_could_not_be_tested_is_no_pass_and_no_failure(void **state)
{
    struct tested_node *node = *state;

    node->busy = GPU_0;
    assert_string_equal(node_test(node, ""), "unknown");
    assert_string_equal(node_results(node, HWF_VERDICT_UNKNOWN), "run:" GPU_0);
    assert_findings(node, "");
}

static void a_job_or_an_inhibit_file_keeps_a_test_from_starting_and_ends_it(void **state)
{
    struct tested_node *node = *state;
    const struct hwf_test *test = &node->facts.test;

    assert_int_equal(node_ask(node, "", NULL), 0);
    node_pass(node, 4 * HWF_SECOND);
    scratch_write(node->folder, "4242\n", SLURM_JOB "/cgroup.procs");
    scratch_write(node->folder, "populated 1\n", SLURM_JOB "/cgroup.events");
    node_pass(node, 4 * HWF_SECOND);
    assert_int_equal(test->outcome, HWF_RUN_STOPPED);
    assert_int_equal(test->verdict, HWF_VERDICT_UNKNOWN);
    assert_float_equal(test->parts.items[1].seconds.value, 6, 0.01);

    size_t steps = node->started.count;
    assert_string_equal(node_test(node, ""), "unknown");
    assert_int_equal(node->started.count, steps);
    assert_float_equal(test->elapsed_seconds.value, 6, 0.01);
    assert_string_equal(node_test(node, "job=17"), "pass");
    scratch_write(node->folder, "", "inhibit");
    assert_string_equal(node_test(node, "job=17"), "unknown");
    assert_string_equal(node_test(node, "force=yes"), "pass");
}

static void a_burn_in_fails_on_a_figure_that_sags(void **state)
{
    struct tested_node *node = *state;

    assert_string_equal(node_test(node, "duration=1h"), "pass");
    assert_contains(node_results(node, HWF_VERDICT_PASS), "sag_fp64_simd:node");
    assert_float_equal(node->facts.test.elapsed_seconds.value, 3600, 5);

    assert_int_equal(node_ask(node, "duration=1h&device=" GPU_0, NULL), 0);
    node_pass(node, 35 * HWF_MINUTE);
    node->speed = 0.8;
    node_pass(node, 30 * HWF_MINUTE);
    assert_string_equal(node_results(node, HWF_VERDICT_FAIL), "sag_fp32_simd:" GPU_0);
    assert_string_equal(node_test(node, ""), "pass");
    assert_findings(node, "test_failed:" GPU_0 " inspect");
    assert_string_equal(node_test(node, "duration=1h&device=" GPU_0), "pass");
    assert_findings(node, "");
}

static void one_low_sample_or_a_guests_noise_is_no_sag(void **state)
{
    struct tested_node *node = *state;

    assert_int_equal(node_ask(node, "duration=1h&device=node", NULL), 0);
    node_pass(node, 25 * HWF_MINUTE);
    node->speed = 0.5;
    node_pass(node, 10 * HWF_MINUTE);
    node->speed = 1;
    node_pass(node, 30 * HWF_MINUTE);
    assert_int_equal(node->facts.test.verdict, HWF_VERDICT_PASS);
    assert_int_equal(node->facts.test.problems.count, 0);

    hwf_text_set(&node->facts.topology.hypervisor, "kvm");
    assert_int_equal(node_ask(node, "duration=1h&device=node", NULL), 0);
    node_pass(node, 25 * HWF_MINUTE);
    node->speed = 0.5;
    node_pass(node, 40 * HWF_MINUTE);
    assert_int_equal(node->facts.test.verdict, HWF_VERDICT_PASS);
    assert_int_equal(node->facts.test.problems.count, 1);
    assert_contains(node->facts.test.problems.items[0], "not judged: the speed of node");
}

static void a_burn_in_fails_a_gpu_far_below_its_peak_where_that_is_known(void **state)
{
    struct tested_node *node = *state;
    struct hwf_gpu *gpu = &node->facts.gpus.gpus.items[0];

    assert_string_equal(node_test(node, "duration=1min&device=" GPU_0), "pass");
    gpu->compute_units = hwf_integer(132);
    gpu->max_clock_hz = hwf_integer(1980000000);
    node_update(node);
    node->speed = 62;
    assert_string_equal(node_test(node, "duration=1min&device=" GPU_0), "pass");
    assert_contains(node_results(node, HWF_VERDICT_PASS), "peak_fp32_simd:" GPU_0);
    node->speed = 10;
    assert_string_equal(node_test(node, "duration=1min&device=" GPU_0), "fail");
    assert_string_equal(node_results(node, HWF_VERDICT_FAIL), "peak_fp32_simd:" GPU_0);
}

static void a_burn_in_fails_on_errors_and_heat_of_its_own_time(void **state)
{
    struct tested_node *node = *state;

    assert_int_equal(HWF_LIST_APPEND(node->readings.throttled_msec, 900000), 0);
    node_error(node, "edac", "corrected", "dimm:A1", HWF_EVENT_INFO, HWF_REMEDY_NONE);
    assert_string_equal(node_test(node, "duration=1min&device=node"), "pass");

    assert_int_equal(node_ask(node, "duration=1min&device=node", NULL), 0);
    node_pass(node, 20 * HWF_SECOND);
    node_error(node, "edac", "corrected", "dimm:A1", HWF_EVENT_INFO, HWF_REMEDY_NONE);
    node_error(node, "aer", "corrected", "pci:0000:86:00.0", HWF_EVENT_INFO, HWF_REMEDY_NONE);
    node->readings.throttled_msec.items[0] += 5000;
    node_pass(node, HWF_MINUTE);
    assert_string_equal(node_results(node, HWF_VERDICT_FAIL), "errors:dimm:A1, throttling:package:0");
}

static void a_short_test_fails_on_critical_errors_alone(void **state)
{
    struct tested_node *node = *state;

    assert_int_equal(node_ask(node, "", NULL), 0);
    node_pass(node, 2 * HWF_SECOND);
    node_error(node, "edac", "corrected", "dimm:A1", HWF_EVENT_INFO, HWF_REMEDY_NONE);
    node_error(node, "xid", "119", GPU_0, HWF_EVENT_CRITICAL, HWF_REMEDY_RESET);
    node_pass(node, 10 * HWF_SECOND);
    assert_string_equal(node_results(node, HWF_VERDICT_FAIL), "errors:" GPU_0);
    assert_findings(node, "hardware_error:" GPU_0 " reset");
}

static void a_run_that_the_daemon_did_not_outlive_says_what_it_covered(void **state)
{
    struct tested_node *node = *state;
    HWF_CLEANUP(hwf_test_clear) struct hwf_test kept = {0};
    HWF_AUTO_FREE char *path = hwf_text_format("%s/test.json", node->folder);

    assert_int_equal(node_ask(node, "duration=4h&device=node", NULL), 0);
    node_pass(node, 20 * HWF_MINUTE);
    assert_int_equal(hwf_state_read_path(&hwf_test_format, path, &kept, NULL), 0);
    assert_int_equal(kept.outcome, HWF_RUN_STOPPED);
    assert_true(kept.elapsed_seconds.value > 18 * 60);
    assert_contains(kept.problems.items[0], "not seen to end");

    node_restart(node);
    assert_float_equal(node->facts.test.elapsed_seconds.value, 20 * 60, 1);
    assert_contains(last_test_event(node)->message, "had no verdict after 20min");
}

static double screened_seconds(const struct tested_node *node, const char *subject)
{
    HWF_EACH(part, node->facts.test.screening.parts)
        if (strcmp(part->subject, subject) == 0)
            return part->seconds.value;
    return 0;
}

static void screening_is_off_until_it_gets_a_share_and_keeps_to_that(void **state)
{
    static const struct {
        const char *text;
        double share;
        int64_t usec;
    } cases[] = {{"[test]\nscreening = 1%", 0.01, 2 * HWF_HOUR}, {"[test]\nscreening = 50%", 0.5, 10 * HWF_MINUTE}};
    struct tested_node *node = *state;

    node_pass(node, HWF_DAY);
    assert_int_equal(node->started.count, 0);
    assert_int_equal(node->facts.test.screening.state, HWF_CALIBRATION_OFF);
    for (size_t i = 0; i < HWF_COUNT(cases); i++) {
        node->worked_usec = 0;
        node_configure(node, cases[i].text);
        node_pass(node, cases[i].usec);
        assert_float_equal((double)node->worked_usec / cases[i].usec, cases[i].share, cases[i].share / 8);
    }
    assert_true(screened_seconds(node, "core:3") > 0 && screened_seconds(node, GPU_1) > 0);
    assert_int_equal(node->facts.test.outcome, HWF_RUN_NONE);
}

static void await_step(struct tested_node *node)
{
    for (size_t before = node->started.count, turns = 0; node->started.count == before; turns++) {
        assert_true(turns < 300);
        node_pass(node, HWF_SECOND);
    }
}

#define LAST_STEP(node) ((node)->started.items[(node)->started.count - 1])

static void screening_yields_and_goes_on_where_it_stopped(void **state)
{
    struct tested_node *node = *state;

    node_configure(node, "[test]\nscreening = 100%\n[calibration]\nidle-after = 2s");
    await_step(node);
    node_pass(node, HWF_SECOND / 2);
    node_yield(node);
    await_step(node);
    assert_string_equal(LAST_STEP(node), "the test of node");
    await_step(node);
    await_step(node);
    assert_string_equal(LAST_STEP(node), "the test of " GPU_1);

    double seconds = screened_seconds(node, "core:0");
    assert_true(seconds > 2);
    node_restart(node);
    assert_float_equal(screened_seconds(node, "core:0"), seconds, 0.001);
    await_step(node);
    assert_string_equal(LAST_STEP(node), "the test of " GPU_1);
}

static void screening_finds_a_fault_and_never_ends_one(void **state)
{
    struct tested_node *node = *state;

    node->bad = "core:1";
    node_configure(node, "[test]\nscreening = 10%");
    node_pass(node, HWF_MINUTE);
    assert_findings(node, "test_failed:core:1 inspect");
    assert_string_equal(node_results(node, HWF_VERDICT_FAIL), "vector:core:1");
    node->bad = NULL;
    node_pass(node, 5 * HWF_MINUTE);
    assert_findings(node, "test_failed:core:1 inspect");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        NODE_TEST(a_test_loads_all_parts_at_once_and_judges_each),
        NODE_TEST(only_what_was_asked_for_runs),
        NODE_TEST(a_part_that_could_not_be_tested_is_no_pass_and_no_failure),
        NODE_TEST(a_job_or_an_inhibit_file_keeps_a_test_from_starting_and_ends_it),
        NODE_TEST(a_burn_in_fails_on_a_figure_that_sags),
        NODE_TEST(one_low_sample_or_a_guests_noise_is_no_sag),
        NODE_TEST(a_burn_in_fails_a_gpu_far_below_its_peak_where_that_is_known),
        NODE_TEST(a_burn_in_fails_on_errors_and_heat_of_its_own_time),
        NODE_TEST(a_short_test_fails_on_critical_errors_alone),
        NODE_TEST(a_run_that_the_daemon_did_not_outlive_says_what_it_covered),
        NODE_TEST(screening_is_off_until_it_gets_a_share_and_keeps_to_that),
        NODE_TEST(screening_yields_and_goes_on_where_it_stopped),
        NODE_TEST(screening_finds_a_fault_and_never_ends_one),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
