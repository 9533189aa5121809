#include "base/clock.h"
#include "base/text.h"
#include "made_up.h"

static struct hwf_plan_status status_at(struct fixture *fixture, int64_t later_usec)
{
    fixture->queue.status_is_current = false;
    hwf_background_queue_update(&fixture->queue, later(later_usec));
    return fixture->queue.status;
}

static bool is_due(struct fixture *fixture, const struct hwf_step *step)
{
    HWF_CLEANUP(hwf_step_clear) struct hwf_step next = {0};
    size_t index = step - fixture->queue.plan.steps.items, position = index;

    return fixture->queue.base.type->next(&fixture->queue.base, &position, later(0), &next) && position == index + 1;
}

static void report(struct fixture *fixture, const struct hwf_step *step, enum hwf_step_status status,
                   const char *reason)
{
    struct hwf_step_report ended = {status};

    hwf_error_set(&ended.reason, "%s", reason);
    fixture->queue.base.type->report(&fixture->queue.base, step, &ended, later(0));
}

#define STEPS fixture->queue.plan.steps.count

static void work_resumes_where_it_stopped_also_after_a_restart(void **state)
{
    FIXTURE struct fixture *before = fixture_new(TWO_CORES, NULL);

    fixture_complete(before, 4);
    fixture_save(before);
    FIXTURE struct fixture *after = fixture_new(TWO_CORES, before->folder);
    for (size_t i = 0; i < after->queue.plan.steps.count; i++)
        assert_int_equal(is_due(after, &after->queue.plan.steps.items[i]), i >= 4);
}

static void nothing_is_due_until_results_are_old(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new(TWO_CORES, NULL);

    fixture_complete(fixture, SIZE_MAX);
    struct hwf_plan_status status = status_at(fixture, 0);
    assert_int_equal(status.done, STEPS);
    assert_in_range(status.changes_at_usec - hwf_time_now().usec, 7 * HWF_DAY - HWF_MINUTE, 7 * HWF_DAY);

    assert_int_equal(status_at(fixture, 8 * HWF_DAY).due, STEPS);
    fixture_set(fixture, "max-age", "0");
    assert_int_equal(status_at(fixture, 0).changes_at_usec, INT64_MAX);
}

static void a_fleet_with_a_new_kernel_takes_turns(void **state)
{
    unsigned in_minute[10] = {0};

    for (int node = 0; node < 100; node++) {
        FIXTURE struct fixture *fixture = fixture_new(TWO_CORES, NULL);
        HWF_AUTO_FREE char *name = hwf_text_format("node%03d", node);

        hwf_text_set(&fixture->facts.topology.hostname, name);
        fixture_update(fixture);
        fixture_complete(fixture, SIZE_MAX);
        hwf_text_set(&fixture->facts.devices.system.kernel, "6.2");
        fixture_update(fixture);
        struct hwf_plan_status status = status_at(fixture, 0);
        int64_t wait = status.due > 0 ? 0 : status.changes_at_usec - hwf_time_now().usec;
        assert_true(wait < 10 * HWF_MINUTE);
        in_minute[wait / HWF_MINUTE]++;
    }
    for (size_t minute = 0; minute < HWF_COUNT(in_minute); minute++)
        assert_in_range(in_minute[minute], 1, 25);
}

static void a_suspect_core_brings_back_its_step_once_after_a_pause(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new(TWO_CORES, NULL);
    struct hwf_result key = {"fp64_simd", "core:1"};

    fixture_complete(fixture, SIZE_MAX);
    fixture_put(fixture, "{'name': 'fp64_simd', 'device': 'core:1', 'cpus': [1], 'value': 1}");
    const struct hwf_result *result = &hwf_results_find(&fixture->results, &key)->result;
    assert_int_equal(hwf_background_queue_recheck(&fixture->queue, result), 1);
    assert_int_equal(hwf_background_queue_recheck(&fixture->queue, result), 0);
    assert_int_equal(status_at(fixture, 0).due, 0);
    assert_int_equal(status_at(fixture, 3 * HWF_MINUTE).due, 1);

    fixture_put(fixture, "{'name': 'fp64_simd', 'device': 'core:1', 'value': 1, 'measured_at': '%s'}",
                hwf_format_time((struct hwf_time){true, hwf_time_now().usec + HWF_MINUTE}).text);
    assert_int_equal(status_at(fixture, HWF_HOUR).due, 0);
}

static void a_quota_blocks_the_steps_that_it_would_throttle(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new(TWO_CORES, NULL);

    scratch_write(fixture->folder, "0::/\n", "proc/self/cgroup");
    scratch_write(fixture->folder, "150000 100000\n", "sys/fs/cgroup/cpu.max");
    fixture_update(fixture);
    struct hwf_plan_status status = status_at(fixture, 0);
    assert_contains(status.blocked.message, "a CPU quota allows 1.5 cores, and fp64_scalar on node needs 2");
    assert_in_range(status.due, 1, STEPS - 1);
}

static void too_little_memory_blocks_the_steps_that_need_it(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new(TWO_CORES, NULL);

    fixture_set(fixture, "max-memory", "128MiB");
    assert_string_equal(status_at(fixture, 0).blocked.message, "");
    fixture_set(fixture, "max-memory", "64MiB");
    assert_string_equal(status_at(fixture, 0).blocked.message,
                        "memory_read on node needs 128 MiB of memory, and the setting max-memory allows 64 MiB");
}

static void no_usable_cpu_blocks_everything(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new(TWO_CORES, NULL);

    fixture_set(fixture, "cpus", "77");
    assert_contains(status_at(fixture, 0).blocked.message, "no usable CPU");
}

static void a_part_is_enough_until_more_cores_come_within_reach(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new(TWO_CORES, NULL);

    fixture_set(fixture, "cpus", "0");
    fixture_complete(fixture, SIZE_MAX);
    assert_int_equal(status_at(fixture, 0).due, 0);
    fixture_set(fixture, "cpus", "");
    assert_true(is_due(fixture, fixture->queue.plan.steps.items));

    fixture_complete(fixture, SIZE_MAX);
    fixture_set(fixture, "cpus", "0");
    assert_int_equal(status_at(fixture, 0).due, 0);
    assert_contains(status_at(fixture, 8 * HWF_DAY).blocked.message, "some of its cores are no longer usable");
}

static void a_step_that_failed_rests_and_says_why(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new(TWO_CORES, NULL);
    const struct hwf_step *step = fixture->queue.plan.steps.items;

    report(fixture, step, HWF_STEP_FAILED, "it broke");
    struct hwf_plan_status status = status_at(fixture, 0);
    assert_string_equal(status.blocked.message, "it broke");
    assert_int_equal(status.due, STEPS - 1);
    assert_true(status.changes_at_usec < hwf_time_now().usec + HWF_HOUR);
    assert_int_equal(status_at(fixture, 6 * HWF_MINUTE).due, STEPS);
}

static void a_step_that_keeps_yielding_lets_the_others_pass_for_a_while(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new(TWO_CORES, NULL);
    const struct hwf_step *first = fixture->queue.plan.steps.items;

    report(fixture, first + 1, HWF_STEP_YIELDED, "noise");
    report(fixture, first, HWF_STEP_YIELDED, "noise");
    assert_int_equal(status_at(fixture, 0).due, STEPS);
    report(fixture, first, HWF_STEP_YIELDED, "noise");
    assert_false(is_due(fixture, first));
    struct hwf_plan_status status = status_at(fixture, 0);
    assert_string_equal(status.later.message, "fp64_scalar on node was paused again and again: noise");
    assert_int_equal(status_at(fixture, 5 * HWF_SECOND).due, STEPS);
}

static void new_housekeeping_cpus_have_the_rest_measured_as_the_whole_node(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new(TWO_CORES, NULL);
    struct hwf_result of_core = {"fp64_simd", "core:1"}, of_node = {"fp64_scalar", "node"};

    fixture_complete(fixture, SIZE_MAX);
    fixture_put(fixture, "{'name': 'fp64_simd', 'device': 'core:1', 'value': 1}");
    fixture_set(fixture, "housekeeping-cpus", "1");
    assert_false(fixture->queue.plan.steps.items[0].partial);
    assert_true(is_due(fixture, fixture->queue.plan.steps.items));
    assert_null(hwf_results_find(&fixture->results, &of_core));

    fixture_complete(fixture, SIZE_MAX);
    assert_int_equal(status_at(fixture, 0).done, STEPS);
    assert_int_equal(hwf_results_find(&fixture->results, &of_node)->history.count, 1);
}

static void an_accelerator_is_asked_only_for_what_is_missing(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new(TWO_CORES, NULL);
    HWF_CLEANUP(hwf_step_clear) struct hwf_step step = {.executor = HWF_ON_ACCELERATOR, .device = {"gpu:0000:3b:00.0"}};

    HWF_LIST_ADD(fixture->facts.gpus.gpus)->pci_address = strdup("0000:3b:00.0");
    fixture_update(fixture);
    hwf_strings_split(&step.accelerator.benchmarks, "fp32_simd peer_copy memory_read", " ");
    fixture_put(fixture, "{'name': 'fp32_simd', 'device': '%s', 'value': 1}", step.device.text);
    fixture_put(fixture, "{'name': 'peer_copy', 'device': '%s', 'peer': 'gpu:x', 'value': 1}", step.device.text);
    assert_true(hwf_background_queue_narrow(&fixture->queue, &step, later(0)));
    assert_int_equal(step.accelerator.benchmarks.count, 1);
    assert_string_equal(step.accelerator.benchmarks.items[0], "memory_read");
}

static void boot(struct fixture *fixture, const char *id)
{
    scratch_write(fixture->folder, id, "proc/sys/kernel/random/boot_id");
    fixture_update(fixture);
}

static void a_wrong_answer_stands_for_its_boot_and_is_tried_again_after_the_next(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new(TWO_CORES, NULL);
    struct hwf_result right = {"fp64_simd", "core:1", .value = {true, 1}, .verified = {true, true},
                               .measured_at = later(HWF_MINUTE).time};

    boot(fixture, "first");
    fixture_complete(fixture, SIZE_MAX);
    fixture_put(fixture, "{'name': 'fp64_simd', 'device': 'core:1', 'cpus': [1], 'verified': false}");
    fixture_put(fixture, "{'name': 'fp64_scalar', 'device': 'node', 'verified': false}");
    assert_int_equal(status_at(fixture, HWF_HOUR).due, 0);
    assert_int_equal(status_at(fixture, 8 * HWF_DAY).due, STEPS - 1);
    assert_int_equal(hwf_background_queue_put(&fixture->queue, &right, (struct hwf_window_use){0}, later(8 * HWF_DAY)),
                     0);

    boot(fixture, "second");
    assert_int_equal(status_at(fixture, 3 * HWF_MINUTE).due, 2);
    assert_int_equal(hwf_background_queue_put(&fixture->queue, &right, (struct hwf_window_use){0}, later(0)), 1);
    fixture_put(fixture, "{'name': 'fp64_scalar', 'device': 'node', 'verified': false, 'measured_at': '%s'}",
                hwf_format_time(later(HWF_MINUTE).time).text);
    assert_int_equal(status_at(fixture, HWF_HOUR).due, 0);
}

static void a_part_that_stays_slow_is_measured_ever_more_rarely_but_every_hour(void **state)
{
    static const int64_t minutes[] = {2, 2, 2, 4, 8, 16, 32, 64, 64};
    FIXTURE struct fixture *fixture = fixture_new(TWO_CORES, NULL);
    struct hwf_result key = {"fp64_simd", "core:1"};
    int64_t at = 0;

    fixture_complete(fixture, SIZE_MAX);
    for (size_t i = 0; i < HWF_COUNT(minutes); i++) {
        fixture_put(fixture, "{'name': 'fp64_simd', 'device': 'core:1', 'value': 1, 'measured_at': '%s'}",
                    hwf_format_time(later(at).time).text);
        hwf_background_queue_recheck(&fixture->queue, &hwf_results_find(&fixture->results, &key)->result);
        at += minutes[i] * HWF_MINUTE;
        assert_int_equal(status_at(fixture, at - HWF_MINUTE).due, 0);
        assert_int_equal(status_at(fixture, at + HWF_SECOND).due, 1);
    }
}

static bool gpu_is_needed(struct fixture *fixture)
{
    HWF_CLEANUP(hwf_step_clear) struct hwf_step step = {.executor = HWF_ON_ACCELERATOR, .device = {"gpu:0000:3b:00.0"}};

    step.accelerator.pci_address = strdup("0000:3b:00.0");
    hwf_strings_add(&step.accelerator.benchmarks, "fp32_simd");
    return hwf_background_queue_narrow(&fixture->queue, &step, later(0));
}

static void a_gpu_is_measured_again_after_a_boot_and_after_a_failure(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new(TWO_CORES, NULL);

    HWF_LIST_ADD(fixture->facts.gpus.gpus)->pci_address = strdup("0000:3b:00.0");
    boot(fixture, "first");
    fixture_put(fixture, "{'name': 'fp32_simd', 'device': 'gpu:0000:3b:00.0', 'value': 1}");
    assert_false(gpu_is_needed(fixture));
    boot(fixture, "second");
    assert_true(gpu_is_needed(fixture));
    fixture_put(fixture, "{'name': 'fp32_simd', 'device': 'gpu:0000:3b:00.0', 'value': 1}");
    assert_false(gpu_is_needed(fixture));

    *HWF_LIST_ADD(fixture->facts.gpus.errors) = (struct hwf_library_error){.pci_address = strdup("0000:3b:00.0"),
                                                                           .operation = strdup("measure"),
                                                                           .cause = HWF_CAUSE_NODE,
                                                                           .occurred_at = later(HWF_SECOND).time};
    fixture_update(fixture);
    assert_true(gpu_is_needed(fixture));
}

static void a_failure_that_drains_the_node_is_retried_in_seconds_and_then_within_minutes(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new(TWO_CORES, NULL);
    struct hwf_step_report failed = {HWF_STEP_FAILED, .tells_of_node = true};

    for (int i = 0; i < 40; i++) {
        fixture->queue.base.type->report(&fixture->queue.base, fixture->queue.plan.steps.items, &failed, later(0));
        assert_int_equal(status_at(fixture, i == 0 ? 5 * HWF_SECOND : 4 * HWF_MINUTE).due, STEPS);
    }
    assert_int_equal(status_at(fixture, HWF_MINUTE).due, STEPS - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(work_resumes_where_it_stopped_also_after_a_restart),
        cmocka_unit_test(nothing_is_due_until_results_are_old),
        cmocka_unit_test(a_fleet_with_a_new_kernel_takes_turns),
        cmocka_unit_test(a_suspect_core_brings_back_its_step_once_after_a_pause),
        cmocka_unit_test(a_quota_blocks_the_steps_that_it_would_throttle),
        cmocka_unit_test(too_little_memory_blocks_the_steps_that_need_it),
        cmocka_unit_test(no_usable_cpu_blocks_everything),
        cmocka_unit_test(a_part_is_enough_until_more_cores_come_within_reach),
        cmocka_unit_test(a_step_that_failed_rests_and_says_why),
        cmocka_unit_test(a_step_that_keeps_yielding_lets_the_others_pass_for_a_while),
        cmocka_unit_test(new_housekeeping_cpus_have_the_rest_measured_as_the_whole_node),
        cmocka_unit_test(an_accelerator_is_asked_only_for_what_is_missing),
        cmocka_unit_test(a_wrong_answer_stands_for_its_boot_and_is_tried_again_after_the_next),
        cmocka_unit_test(a_part_that_stays_slow_is_measured_ever_more_rarely_but_every_hour),
        cmocka_unit_test(a_gpu_is_measured_again_after_a_boot_and_after_a_failure),
        cmocka_unit_test(a_failure_that_drains_the_node_is_retried_in_seconds_and_then_within_minutes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
