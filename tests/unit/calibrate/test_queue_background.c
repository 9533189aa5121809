#include "base/clock.h"
#include "base/text.h"
#include "made_up.h"

static struct hwf_survey survey_at(const struct office *office, int64_t later_usec)
{
    return hwf_backlog_survey(&office->backlog, (struct hwf_time){true, hwf_time_now().usec + later_usec});
}

static void work_resumes_where_it_stopped_also_after_a_restart(void **state)
{
    OFFICE struct office *before = office_new(TWO_CORES, NULL);

    office_complete(before, 4);
    hwf_results_save(&before->ledger);
    OFFICE struct office *after = office_new(TWO_CORES, before->folder);
    for (size_t i = 0; i < after->backlog.plan.steps.count; i++)
        assert_int_equal(hwf_backlog_is_due(&after->backlog, &after->backlog.plan.steps.items[i], hwf_time_now()),
                         i >= 4);
}

static void nothing_is_due_until_results_are_old(void **state)
{
    OFFICE struct office *office = office_new(TWO_CORES, NULL);

    office_complete(office, SIZE_MAX);
    struct hwf_survey survey = survey_at(office, 0);
    assert_int_equal(survey.done, survey.steps);
    assert_in_range(survey.changes_at_usec - hwf_time_now().usec, 7 * HWF_DAY - HWF_MINUTE, 7 * HWF_DAY);

    /* The daemon has been running all that time. */
    office->backlog.started_usec -= 8 * HWF_DAY;
    assert_int_equal(survey_at(office, 8 * HWF_DAY).due, survey.steps);
    office_set(office, "max-age", "0");
    assert_int_equal(survey_at(office, 0).changes_at_usec, INT64_MAX);
}

static void a_fleet_with_a_new_kernel_takes_turns(void **state)
{
    unsigned in_minute[10] = {0};

    for (int node = 0; node < 100; node++) {
        OFFICE struct office *office = office_new(TWO_CORES, NULL);
        HWF_AUTO_FREE char *name = hwf_text_format("node%03d", node);

        hwf_text_set(&office->facts.topology.hostname, name);
        office_update(office);
        office_complete(office, SIZE_MAX);
        hwf_text_set(&office->facts.devices.system.kernel, "6.2");
        office_update(office);
        struct hwf_survey survey = survey_at(office, 0);
        int64_t wait = survey.due > 0 ? 0 : survey.changes_at_usec - hwf_time_now().usec;
        assert_true(wait < 10 * HWF_MINUTE);
        in_minute[wait / HWF_MINUTE]++;
    }
    for (size_t minute = 0; minute < HWF_COUNT(in_minute); minute++)
        assert_in_range(in_minute[minute], 1, 25);
}

static void a_doubted_core_brings_back_its_step_once_after_a_pause(void **state)
{
    OFFICE struct office *office = office_new(TWO_CORES, NULL);
    struct hwf_result key = {"fp64_simd", "core:1"};

    office_complete(office, SIZE_MAX);
    office_put(office, "{'name': 'fp64_simd', 'device': 'core:1', 'cpus': [1], 'value': 1}");
    const struct hwf_result *result = &hwf_results_find(&office->ledger, &key)->result;
    assert_int_equal(hwf_backlog_doubt(&office->backlog, result), 1);
    assert_int_equal(hwf_backlog_doubt(&office->backlog, result), 0);
    assert_int_equal(survey_at(office, 0).due, 0);
    assert_int_equal(survey_at(office, 3 * HWF_MINUTE).due, 1);

    office_put(office, "{'name': 'fp64_simd', 'device': 'core:1', 'value': 1, 'measured_at': '%s'}",
               hwf_format_time((struct hwf_time){true, hwf_time_now().usec + HWF_MINUTE}).text);
    assert_int_equal(survey_at(office, HWF_HOUR).due, 0);
}

static void a_quota_blocks_the_steps_that_it_would_throttle(void **state)
{
    OFFICE struct office *office = office_new(TWO_CORES, NULL);

    scratch_write(office->folder, "0::/\n", "proc/self/cgroup");
    scratch_write(office->folder, "150000 100000\n", "sys/fs/cgroup/cpu.max");
    office_update(office);
    struct hwf_survey survey = survey_at(office, 0);
    assert_contains(survey.blocked.message, "a CPU quota allows 1.5 cores, and fp64_scalar on node needs 2");
    assert_in_range(survey.due, 1, survey.steps - 1);
}

static void too_little_memory_blocks_the_steps_that_need_it(void **state)
{
    OFFICE struct office *office = office_new(TWO_CORES, NULL);

    office_set(office, "max-memory", "128MiB");
    assert_string_equal(survey_at(office, 0).blocked.message, "");
    office_set(office, "max-memory", "64MiB");
    assert_string_equal(survey_at(office, 0).blocked.message,
                        "memory_read on node needs 128 MiB of memory, and the setting max-memory allows 64 MiB");
}

static void no_cpu_within_reach_blocks_everything(void **state)
{
    OFFICE struct office *office = office_new(TWO_CORES, NULL);

    office_set(office, "cpus", "77");
    assert_contains(survey_at(office, 0).blocked.message, "no CPU is within reach");
}

static void a_part_is_enough_until_more_cores_come_within_reach(void **state)
{
    OFFICE struct office *office = office_new(TWO_CORES, NULL);

    office_set(office, "cpus", "0");
    office_complete(office, SIZE_MAX);
    assert_int_equal(survey_at(office, 0).due, 0);
    office_set(office, "cpus", "");
    assert_true(hwf_backlog_is_due(&office->backlog, office->backlog.plan.steps.items, hwf_time_now()));

    office_complete(office, SIZE_MAX);
    office_set(office, "cpus", "0");
    assert_int_equal(survey_at(office, 0).due, 0);
    assert_contains(survey_at(office, 8 * HWF_DAY).blocked.message, "some of its cores are now out of reach");
}

static void a_step_that_failed_rests_and_says_why(void **state)
{
    OFFICE struct office *office = office_new(TWO_CORES, NULL);
    const struct hwf_planned_step *step = office->backlog.plan.steps.items;

    hwf_backlog_set_back(&office->backlog, step, true, "it broke");
    struct hwf_survey survey = survey_at(office, 0);
    assert_string_equal(survey.blocked.message, "it broke");
    assert_int_equal(survey.due, survey.steps - 1);
    assert_true(survey.changes_at_usec < hwf_time_now().usec + HWF_HOUR);
    hwf_backlog_succeeded(&office->backlog, step);
    assert_int_equal(survey_at(office, 0).due, survey.steps);
}

static void a_step_that_keeps_giving_way_lets_the_others_pass_unless_it_is_of_the_summary(void **state)
{
    OFFICE struct office *office = office_new(TWO_CORES, NULL);
    const struct hwf_planned_step *first = office->backlog.plan.steps.items;
    const struct hwf_planned_step *last = first + office->backlog.plan.steps.count - 1;

    hwf_backlog_yielded(&office->backlog, first, 100, "noise");
    hwf_backlog_yielded(&office->backlog, last, 1, "noise");
    assert_int_equal(survey_at(office, 0).due, survey_at(office, 0).steps);
    hwf_backlog_yielded(&office->backlog, last, 100, "noise");
    assert_false(hwf_backlog_is_due(&office->backlog, last, hwf_time_now()));
    struct hwf_survey survey = survey_at(office, 0);
    assert_string_equal(survey.later.message, "core_latency from core:0 to core:1 gave way again and again: noise");
}

static void an_accelerator_is_asked_only_for_what_is_missing(void **state)
{
    OFFICE struct office *office = office_new(TWO_CORES, NULL);
    HWF_CLEANUP(hwf_planned_step_clear) struct hwf_planned_step step = {.device = {"gpu:0000:3b:00.0"}};

    HWF_LIST_ADD(office->facts.gpus.gpus)->pci_address = strdup("0000:3b:00.0");
    office_update(office);
    hwf_strings_split(&step.accelerator.benchmarks, "fp32_simd peer_copy memory_read", " ");
    office_put(office, "{'name': 'fp32_simd', 'device': '%s', 'value': 1}", step.device.text);
    office_put(office, "{'name': 'peer_copy', 'device': '%s', 'peer': 'gpu:x', 'value': 1}", step.device.text);
    assert_true(hwf_backlog_narrow(&office->backlog, &step, hwf_time_now()));
    assert_int_equal(step.accelerator.benchmarks.count, 1);
    assert_string_equal(step.accelerator.benchmarks.items[0], "memory_read");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(work_resumes_where_it_stopped_also_after_a_restart),
        cmocka_unit_test(nothing_is_due_until_results_are_old),
        cmocka_unit_test(a_fleet_with_a_new_kernel_takes_turns),
        cmocka_unit_test(a_doubted_core_brings_back_its_step_once_after_a_pause),
        cmocka_unit_test(a_quota_blocks_the_steps_that_it_would_throttle),
        cmocka_unit_test(too_little_memory_blocks_the_steps_that_need_it),
        cmocka_unit_test(no_cpu_within_reach_blocks_everything),
        cmocka_unit_test(a_part_is_enough_until_more_cores_come_within_reach),
        cmocka_unit_test(a_step_that_failed_rests_and_says_why),
        cmocka_unit_test(a_step_that_keeps_giving_way_lets_the_others_pass_unless_it_is_of_the_summary),
        cmocka_unit_test(an_accelerator_is_asked_only_for_what_is_missing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
