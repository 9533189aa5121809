/* What a failed test drains, and what a passed one lets return. */
#include "base/text.h"
#include "tested_node.h"

#define BAD_CORE "test_failed:core:2 "

static void fail_once(struct tested_node *node, const char *subject, const char *query)
{
    node->bad = subject;
    assert_string_equal(node_test(node, query), "fail");
    node->bad = NULL;
}

static void reboot_and_idle(struct tested_node *node)
{
    node_reboot(node);
    node_pass(node, 5 * HWF_MINUTE);
}

static void a_failure_lasts_until_the_daemon_has_tested_the_part_after_a_reboot(void **state)
{
    struct tested_node *node = *state;

    fail_once(node, "core:2", "");
    hwf_strings_clear(&node->started);
    hwf_findings_clear(&node->facts.health.findings);
    node_restart(node);
    node_pass(node, HWF_DAY);
    assert_findings(node, BAD_CORE "inspect");
    assert_int_equal(node->started.count, 0);

    node_reboot(node);
    assert_findings(node, BAD_CORE "inspect");
    node_pass(node, 45 * HWF_SECOND);
    node_yield(node);
    assert_findings(node, BAD_CORE "inspect");
    node_pass(node, 5 * HWF_MINUTE);
    assert_findings(node, "");
    assert_true(node->facts.test.automatic);
    HWF_EACH(label, node->started)
        assert_string_equal(*label, "the test of node");
}

static void the_automatic_test_waits_for_hours_if_it_must(void **state)
{
    struct tested_node *node = *state;
    HWF_AUTO_FREE char *inhibit = hwf_text_format("%s/inhibit", node->folder);

    fail_once(node, "core:2", "");
    scratch_write(node->folder, "", "inhibit");
    node_reboot(node);
    node_pass(node, 70 * HWF_MINUTE);
    assert_findings(node, BAD_CORE "inspect");
    assert_int_equal(unlink(inhibit), 0);
    node_pass(node, 5 * HWF_MINUTE);
    assert_findings(node, "");
}

static void a_part_that_is_still_bad_gets_one_try_in_a_boot(void **state)
{
    struct tested_node *node = *state;

    fail_once(node, GPU_1, "");
    hwf_strings_clear(&node->started);
    node->bad = GPU_1;
    reboot_and_idle(node);
    node->bad = NULL;
    node_restart(node);
    node_pass(node, HWF_DAY);
    assert_findings(node, "test_failed:" GPU_1 " inspect");
    assert_int_equal(node->started.count, 1);
    assert_string_equal(node->started.items[0], "the test of " GPU_1);
}

static void a_part_that_fails_again_after_a_pass_does_not_flap(void **state)
{
    struct tested_node *node = *state;

    fail_once(node, "core:2", "");
    reboot_and_idle(node);
    fail_once(node, "core:2", "");
    reboot_and_idle(node);
    assert_string_equal(node_test(node, ""), "pass");
    assert_string_equal(node_test(node, "duration=5min&device=node"), "pass");
    assert_findings(node, BAD_CORE "replace");
    assert_string_equal(node_test(node, "duration=10min&device=node"), "pass");
    assert_findings(node, "");
}

static void a_pass_counts_only_where_it_would_have_found_the_fault(void **state)
{
    static const char *const too_little[] = {"job=17&duration=30s", "only=crc&duration=30s",
                                             "device=core:1&duration=30s", "duration=10s"};
    struct tested_node *node = *state;

    node->bad_after_usec = 20 * HWF_SECOND;
    fail_once(node, "core:2", "duration=30s");
    for (size_t i = 0; i < HWF_COUNT(too_little); i++) {
        assert_string_equal(node_test(node, too_little[i]), "pass");
        assert_findings(node, BAD_CORE "inspect");
    }
    node_test(node, "duration=30s");
    assert_findings(node, "");

    node->bad_after_usec = 0;
    fail_once(node, "numa:0", "");
    node->coverage = 0.1;
    node_test(node, "");
    assert_findings(node, "test_failed:numa:0 inspect");
    assert_contains(node->facts.health.findings.items[0].action, "until it covers 70% of the part's memory");
    node->coverage = 0.85;
    node_test(node, "only=memory");
    assert_findings(node, "");
}

static void a_part_must_pass_all_that_it_has_failed(void **state)
{
    struct tested_node *node = *state;

    fail_once(node, "core:2", "only=crc");
    fail_once(node, "core:2", "only=aes");
    node_test(node, "only=aes");
    assert_findings(node, BAD_CORE "inspect");
    node_test(node, "only=aes,crc");
    assert_findings(node, "");
}

static void a_core_that_fails_in_the_test_of_memory_must_pass_that(void **state)
{
    struct tested_node *node = *state;

    node->slipping = "core:2";
    assert_string_equal(node_test(node, ""), "fail");
    assert_findings(node, BAD_CORE "inspect");
    node->slipping = NULL;
    assert_string_equal(node_test(node, "device=core:2"), "pass");
    assert_findings(node, BAD_CORE "inspect");
    node_test(node, "");
    assert_findings(node, "");
}

static void the_automatic_test_has_time_for_each_part_in_turn(void **state)
{
    struct tested_node *node = *state;

    node_configure(node, "[test]\nafter-boot = 70min");
    fail_once(node, GPU_0, "device=" GPU_0);
    fail_once(node, GPU_1, "device=" GPU_1);
    node_reboot(node);
    node_pass(node, 150 * HWF_MINUTE);
    assert_findings(node, "");
}

static void a_failure_without_a_culprit_takes_a_pass_of_the_whole_host(void **state)
{
    struct tested_node *node = *state;

    fail_once(node, "node", "");
    node_test(node, "device=core:0,core:1");
    assert_findings(node, "test_failed:node inspect");
    reboot_and_idle(node);
    assert_findings(node, "");
}

static void a_failure_follows_its_gpu_and_ends_with_its_replacement(void **state)
{
    struct tested_node *node = *state;
    struct hwf_gpu *gpus = node->facts.gpus.gpus.items;

    node_configure(node, "[test]\nafter-boot = 0");
    fail_once(node, GPU_0, "");
    HWF_SWAP(gpus[0].uuid, gpus[1].uuid);
    reboot_and_idle(node);
    node_test(node, "device=" GPU_0);
    assert_findings(node, "test_failed:" GPU_1 " inspect");
    hwf_text_set(&gpus[1].uuid, "GPU-new");
    node_reboot(node);
    assert_findings(node, "");
    hwf_text_set(&gpus[1].uuid, NULL);
    node_reboot(node);
    assert_findings(node, "");
}

static void the_finding_outlasts_the_loss_of_the_history(void **state)
{
    struct tested_node *node = *state;

    fail_once(node, "core:2", "");
    node_restart(node);
    scratch_write(node->folder, "{torn", "test.json");
    node_restart(node);
    assert_int_equal(node->facts.test.failures.count, 0);
    assert_findings(node, BAD_CORE "inspect");
    reboot_and_idle(node);
    assert_findings(node, "");
}

static void have_uncorrected_error(struct tested_node *node)
{
    node->facts.devices.ecc.items[0].uncorrected = hwf_integer(1);
    node_error(node, "edac", "uncorrected", "memory:mc0", HWF_EVENT_CRITICAL, HWF_REMEDY_REPLACE);
    assert_string_equal(node_test(node, ""), "pass");
    assert_findings(node, "ecc_uncorrected:memory:mc0 replace");
    node->facts.devices.ecc.items[0].uncorrected = hwf_integer(0);
}

static void one_uncorrected_error_ends_with_a_test_of_most_memory_and_a_second_does_not(void **state)
{
    struct tested_node *node = *state;

    have_uncorrected_error(node);
    node->coverage = 0.3;
    reboot_and_idle(node);
    assert_int_equal(node->facts.test.verdict, HWF_VERDICT_PASS);
    assert_findings(node, "ecc_uncorrected:memory:mc0 replace");
    node->coverage = 0.9;
    reboot_and_idle(node);
    assert_findings(node, "");

    have_uncorrected_error(node);
    reboot_and_idle(node);
    node_test(node, "");
    assert_findings(node, "ecc_uncorrected:memory:mc0 replace");
}

static void compute_wrongly(struct tested_node *node)
{
    HWF_AUTO_FACTS struct hwf_facts wrong =
        facts_literal("{'calibration': {'results': [{'name': 'fp64_simd', 'device': 'core:2', 'verified': false, "
                      "'measured_at': '%s'}]}}",
                      hwf_format_time(node->now.time).text);

    HWF_SWAP(node->facts.calibration, wrong.calibration);
    node_pass(node, HWF_HOUR);
    assert_findings(node, "wrong_result:core:2 inspect");
}

static void a_wrong_result_ends_unasked_only_the_first_time(void **state)
{
    struct tested_node *node = *state;

    compute_wrongly(node);
    reboot_and_idle(node);
    assert_findings(node, "");
    compute_wrongly(node);
    reboot_and_idle(node);
    assert_findings(node, "wrong_result:core:2 inspect");
    node_test(node, "");
    assert_findings(node, "");
}

static void a_gpu_that_had_a_critical_error_is_tested_after_the_reboot(void **state)
{
    struct tested_node *node = *state;

    node_error(node, "xid", "79", GPU_0, HWF_EVENT_CRITICAL, HWF_REMEDY_REBOOT);
    node->bad = GPU_0;
    reboot_and_idle(node);
    assert_findings(node, "test_failed:" GPU_0 " inspect");
}

static void an_operators_test_replaces_the_automatic_one(void **state)
{
    struct tested_node *node = *state;

    fail_once(node, "core:2", "");
    node_reboot(node);
    node_pass(node, 45 * HWF_SECOND);
    assert_int_equal(node->facts.test.outcome, HWF_RUN_RUNNING);
    assert_string_equal(node_test(node, ""), "pass");
    assert_false(node->facts.test.automatic);
    assert_findings(node, "");
}

static bool resumes(struct tested_node *node, const char *reason, struct hwf_resume *resume)
{
    const struct hwf_resume_input input = {.facts = &node->facts, .settings = &node->config.health};

    node->facts.health.status = *node_findings(node) ? HWF_STATUS_CRITICAL : HWF_STATUS_OK;
    node->facts.health.may_resume = true;
    hwf_resume_clear(resume);
    assert_int_equal(hwf_resume_judge(&input, reason, resume, NULL), 0);
    assert_int_equal(hwf_due_tests_for_drain(&node->testing.asked, &input, reason), 0);
    return resume->resume;
}

static void a_node_without_state_tests_the_part_that_its_reason_names(void **state)
{
    struct tested_node *node = *state;
    HWF_CLEANUP(hwf_resume_clear) struct hwf_resume resume = {0};

    fail_once(node, "core:2", "");
    assert_false(resumes(node, "", &resume));
    HWF_AUTO_FREE char *reason = HWF_TAKE(resume.reason);
    node_restart(node);
    scratch_write(node->folder, "", "test.json");
    hwf_findings_clear(&node->facts.health.findings);
    reboot_and_idle(node);
    assert_findings(node, "");

    assert_false(resumes(node, reason, &resume));
    assert_contains(resume.waits_for.items[0], "a passed test");
    node_update(node);
    node_pass(node, 5 * HWF_MINUTE);
    assert_true(resumes(node, reason, &resume));

    const char *uncorrected = "ecc_uncorrected:memory:mc0: memory mc0 had uncorrected errors";
    assert_false(resumes(node, uncorrected, &resume));
    node_test(node, "");
    assert_true(resumes(node, uncorrected, &resume));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        NODE_TEST(a_failure_lasts_until_the_daemon_has_tested_the_part_after_a_reboot),
        NODE_TEST(the_automatic_test_waits_for_hours_if_it_must),
        NODE_TEST(a_part_that_is_still_bad_gets_one_try_in_a_boot),
        NODE_TEST(a_part_that_fails_again_after_a_pass_does_not_flap),
        NODE_TEST(a_pass_counts_only_where_it_would_have_found_the_fault),
        NODE_TEST(a_part_must_pass_all_that_it_has_failed),
        NODE_TEST(a_core_that_fails_in_the_test_of_memory_must_pass_that),
        NODE_TEST(the_automatic_test_has_time_for_each_part_in_turn),
        NODE_TEST(a_failure_without_a_culprit_takes_a_pass_of_the_whole_host),
        NODE_TEST(a_failure_follows_its_gpu_and_ends_with_its_replacement),
        NODE_TEST(the_finding_outlasts_the_loss_of_the_history),
        NODE_TEST(one_uncorrected_error_ends_with_a_test_of_most_memory_and_a_second_does_not),
        NODE_TEST(a_wrong_result_ends_unasked_only_the_first_time),
        NODE_TEST(a_gpu_that_had_a_critical_error_is_tested_after_the_reboot),
        NODE_TEST(an_operators_test_replaces_the_automatic_one),
        NODE_TEST(a_node_without_state_tests_the_part_that_its_reason_names),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
