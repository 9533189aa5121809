/* From errors to findings, through the log and the checks, with the clocks passed in. */
#include "assess/faults.h"
#include "base/text.h"
#include "log_error.h"
#include "node/changes.h"
#include "support/testing.h"

#define GPU_0 "gpu:0000:3b:00.0"
#define GPU_1 "gpu:0000:5e:00.0"
#define CRITICAL "critical hardware_error:"
#define DAY 86400

struct node {
    struct hwf_health_settings settings;
    struct hwf_facts facts;
    struct hwf_readings readings;
    struct hwf_baseline baseline;
    struct hwf_event_log log;
    struct hwf_time now;
    struct hwf_buffer summary;
    int boots;
};

#define FIRST_GPU(node) (&(node)->facts.gpus.gpus.items[0])

static void reboot(struct node *node)
{
    struct hwf_short_text id = hwf_format_short("%d", ++node->boots);

    assert_true(hwf_event_log_follow_boot(&node->log, &(struct hwf_boot){id.text, hwf_number(600)}, node->now) >= 0);
}

static int start(void **state)
{
    struct node *node = *state = calloc(1, sizeof *node);

    hwf_settings_init(hwf_health_settings_table, &node->settings);
    node->now = (struct hwf_time){true, 1800000000 * HWF_SECOND};
    node->facts = facts_literal("{'gpus': {'gpus': [{'pci_address': '0000:3b:00.0', 'uuid': 'GPU-a', 'slot': '3', "
                                "'bound': true, 'listed': true},"
                                "                   {'pci_address': '0000:5e:00.0', 'uuid': 'GPU-b', 'slot': '4', "
                                "'bound': true, 'listed': true}]},"
                                " 'devices': {'dimms': [{'locator': 'DIMM A1', 'fingerprint': 'a1'}, {'locator': 'DIMM "
                                "B1', 'fingerprint': 'b1'}]}}");
    reboot(node);
    return hwf_baseline_take(&node->facts, &node->readings, false, node->now, &node->baseline);
}

static int end(void **state)
{
    struct node *node = *state;

    hwf_settings_clear(hwf_health_settings_table, &node->settings);
    hwf_facts_clear(&node->facts);
    hwf_baseline_clear(&node->baseline);
    hwf_log_content_clear(&node->log.content);
    hwf_buffer_clear(&node->summary);
    free(node);
    return 0;
}

static void pass(struct node *node, double seconds)
{
    hwf_event_log_tick(&node->log, seconds, node->now);
}

static void happen(struct node *node, const char *source, const char *code, const char *subject,
                   enum hwf_event_severity severity, enum hwf_remedy remedy)
{
    log_error(&node->log, &node->facts, source, code, subject, severity, remedy);
}

static void xid(struct node *node, const char *code, const char *subject, enum hwf_remedy remedy)
{
    happen(node, "xid", code, subject, remedy > HWF_REMEDY_RESTART_JOB ? HWF_EVENT_CRITICAL : HWF_EVENT_INFO, remedy);
}

/* Gives "SEVERITY CODE:SUBJECT REMEDY" of each finding that comes of errors. */
static const char *judge(struct node *node)
{
    assert_true(hwf_log_resets(&node->log, &node->facts.gpus) >= 0);
    HWF_CLEANUP(hwf_assessment_clear)
    struct hwf_assessment assessment = {.settings = &node->settings,
                                        .facts = &node->facts,
                                        .readings = &node->readings,
                                        .baseline = &node->baseline,
                                        .earlier = &node->facts.health.findings,
                                        .events = &node->log.content.history,
                                        .now = node->now};

    assert_int_equal(hwf_assessment_run(&assessment), 0);
    HWF_SWAP(node->facts.health.findings, assessment.found);
    assert_true(hwf_log_changes(&node->log, &node->facts, &node->readings) >= 0);
    hwf_buffer_clear(&node->summary);
    HWF_EACH(finding, node->facts.health.findings)
        if (hwf_code_of(finding->code) == HWF_HARDWARE_ERROR || hwf_code_of(finding->code) == HWF_ERROR_RATE)
            hwf_buffer_joinf(&node->summary, ", ", "%s %s:%s %s", hwf_status_names[finding->severity], finding->code,
                             finding->subject, hwf_remedy_names[finding->remedy]);
    return hwf_buffer_text(&node->summary);
}

#define assert_findings(node, expected) assert_string_equal(judge(node), expected)

static void a_reboot_ends_a_fault_only_once_the_part_is_seen_working(void **state)
{
    struct node *node = *state;

    xid(node, "79", GPU_0, HWF_REMEDY_REBOOT);
    pass(node, 400 * DAY);
    assert_findings(node, CRITICAL GPU_0 " reboot");
    reboot(node);
    FIRST_GPU(node)->listed = (struct hwf_flag){0};
    assert_findings(node, CRITICAL GPU_0 " reboot");
    FIRST_GPU(node)->listed = hwf_flag(true);
    assert_findings(node, "");
    FIRST_GPU(node)->listed = (struct hwf_flag){0};
    assert_findings(node, "");
}

static void a_fault_that_comes_back_follows_its_part_until_that_is_replaced(void **state)
{
    struct node *node = *state;
    struct hwf_gpu *gpus = FIRST_GPU(node);

    xid(node, "79", GPU_0, HWF_REMEDY_REBOOT);
    reboot(node);
    HWF_SWAP(gpus[0].uuid, gpus[1].uuid);
    xid(node, "79", GPU_0, HWF_REMEDY_REBOOT);
    assert_findings(node, CRITICAL GPU_0 " reboot");
    reboot(node);
    xid(node, "79", GPU_1, HWF_REMEDY_REBOOT);
    reboot(node);
    assert_findings(node, CRITICAL GPU_1 " replace");

    HWF_SWAP(gpus[0].uuid, gpus[1].uuid);
    assert_findings(node, CRITICAL GPU_0 " replace");
    hwf_text_set(&gpus[0].uuid, NULL);
    assert_findings(node, CRITICAL GPU_0 " replace");
    hwf_text_set(&gpus[0].uuid, "GPU-new");
    assert_findings(node, "");
}

static void other_faults_and_distant_ones_are_no_repeats(void **state)
{
    struct node *node = *state;

    xid(node, "79", GPU_0, HWF_REMEDY_REBOOT);
    xid(node, "154", GPU_0, HWF_REMEDY_REBOOT);
    pass(node, DAY);
    xid(node, "79", GPU_0, HWF_REMEDY_REBOOT);
    assert_findings(node, CRITICAL GPU_0 " reboot");
    reboot(node);
    xid(node, "119", GPU_0, HWF_REMEDY_RESET);
    xid(node, "154", GPU_0, HWF_REMEDY_REBOOT);
    assert_findings(node, CRITICAL GPU_0 " reboot");
    reboot(node);
    pass(node, HWF_REPEAT_SECONDS);
    xid(node, "79", GPU_0, HWF_REMEDY_REBOOT);
    assert_findings(node, CRITICAL GPU_0 " reboot");
}

static void a_reset_that_the_driver_shows_cures_once(void **state)
{
    struct node *node = *state;

    hwf_text_set(&FIRST_GPU(node)->recovery_action, "none");
    assert_findings(node, "");
    xid(node, "119", GPU_0, HWF_REMEDY_RESET);
    pass(node, DAY);
    assert_findings(node, CRITICAL GPU_0 " reset");
    hwf_text_set(&FIRST_GPU(node)->recovery_action, "reset");
    assert_findings(node, "");
    assert_string_equal(node->facts.health.findings.items[0].code, "gpu_reset_needed");
    assert_contains(node->facts.health.findings.items[0].message, "; 119");

    hwf_text_set(&FIRST_GPU(node)->recovery_action, "none");
    assert_findings(node, "");
    assert_int_equal(node->facts.health.findings.count, 0);
    xid(node, "119", GPU_0, HWF_REMEDY_RESET);
    assert_findings(node, CRITICAL GPU_0 " replace");
}

static void the_first_look_takes_the_drivers_word_on_old_errors(void **state)
{
    struct node *node = *state;

    xid(node, "119", GPU_0, HWF_REMEDY_RESET);
    pass(node, 20 * DAY);
    xid(node, "119", GPU_1, HWF_REMEDY_RESET);
    HWF_EACH(gpu, node->facts.gpus.gpus)
        hwf_text_set(&gpu->recovery_action, "none");
    assert_findings(node, CRITICAL GPU_1 " reset");
}

static void what_a_lost_gpu_causes_elsewhere_is_no_finding_in_either_order(void **state)
{
    struct node *node = *state;

    happen(node, "sxid", "20034", "pci:0000:05:00.0", HWF_EVENT_CRITICAL, HWF_REMEDY_REBOOT);
    pass(node, 2);
    xid(node, "79", GPU_0, HWF_REMEDY_REBOOT);
    xid(node, "74", GPU_1, HWF_REMEDY_INSPECT);
    assert_findings(node, CRITICAL GPU_0 " reboot");
    pass(node, 300);
    xid(node, "74", GPU_1, HWF_REMEDY_INSPECT);
    assert_findings(node, CRITICAL GPU_0 " reboot, " CRITICAL GPU_1 " inspect");
}

static void an_uncorrected_error_lasts_until_its_module_is_replaced(void **state)
{
    struct node *node = *state;
    struct hwf_dimm *modules = node->facts.devices.dimms.items;

    happen(node, "mce", "uncorrected", "cpu:3", HWF_EVENT_CRITICAL, HWF_REMEDY_REBOOT);
    happen(node, "edac", "uncorrected", "dimm:P0_DIMM_A1", HWF_EVENT_CRITICAL, HWF_REMEDY_REPLACE);
    assert_findings(node, CRITICAL "dimm:P0_DIMM_A1 replace");
    reboot(node);
    hwf_text_set(&modules[1].fingerprint, "b2");
    assert_findings(node, CRITICAL "dimm:P0_DIMM_A1 replace");
    hwf_text_set(&modules[0].fingerprint, NULL);
    assert_findings(node, CRITICAL "dimm:P0_DIMM_A1 replace");
    hwf_text_set(&modules[0].fingerprint, "a2");
    assert_findings(node, "");
}

static void a_warning_ends_by_running_time_and_not_by_the_wall_clock(void **state)
{
    struct node *node = *state;

    happen(node, "aer", "nonfatal", "pci:0000:3b:00.1", HWF_EVENT_WARNING, HWF_REMEDY_INSPECT);
    node->now.usec += 365 * HWF_DAY;
    pass(node, DAY - 1);
    assert_findings(node, "warning hardware_error:" GPU_0 " inspect");
    pass(node, 1);
    assert_findings(node, "");
    node->now.usec -= 365 * HWF_DAY;
    pass(node, 0);
    assert_findings(node, "");
}

static void faults_of_jobs_are_a_warning_only_where_one_gpu_alone_keeps_having_them(void **state)
{
    struct node *node = *state;

    for (int i = 0; i < 1000; i++)
        xid(node, "31", GPU_0, HWF_REMEDY_RESTART_JOB);
    assert_findings(node, "");
    for (int i = 0; i < 4; i++) {
        pass(node, 3600);
        xid(node, "31", GPU_0, HWF_REMEDY_RESTART_JOB);
    }
    assert_findings(node, "warning error_rate:" GPU_0 " inspect");
    xid(node, "31", GPU_1, HWF_REMEDY_RESTART_JOB);
    assert_findings(node, "");
}

static void corrected_machine_checks_are_judged_by_their_rate(void **state)
{
    struct node *node = *state;

    for (int i = 0; i < 199; i++)
        happen(node, "mce", "corrected", "cpu:3", HWF_EVENT_INFO, HWF_REMEDY_NONE);
    assert_findings(node, "");
    happen(node, "mce", "corrected", "cpu:3", HWF_EVENT_INFO, HWF_REMEDY_NONE);
    assert_findings(node, "warning error_rate:cpu:3 inspect");
    pass(node, DAY);
    assert_findings(node, "");
}

static const char *changes(struct node *node)
{
    judge(node);
    hwf_buffer_clear(&node->summary);
    HWF_EACH(event, node->log.content.history.events)
        if (event->kind == HWF_EVENT_CHANGE)
            hwf_buffer_join(&node->summary, "; ", event->message);
    return hwf_buffer_text(&node->summary);
}

static void a_late_driver_is_no_change_and_a_swap_behind_an_unknown_is_one(void **state)
{
    struct node *node = *state;

    assert_string_equal(changes(node), "");
    node->facts.health.booting = true;
    FIRST_GPU(node)->listed = hwf_flag(false);
    assert_string_equal(changes(node), "");
    FIRST_GPU(node)->listed = hwf_flag(true);
    hwf_text_set(&FIRST_GPU(node)->uuid, NULL);
    assert_string_equal(changes(node), "");
    hwf_text_set(&FIRST_GPU(node)->uuid, "GPU-new");
    assert_string_equal(changes(node), "UUID changed from GPU-a to GPU-new");
    assert_string_equal(changes(node), "UUID changed from GPU-a to GPU-new");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_reboot_ends_a_fault_only_once_the_part_is_seen_working),
        TEST(a_fault_that_comes_back_follows_its_part_until_that_is_replaced),
        TEST(other_faults_and_distant_ones_are_no_repeats),
        TEST(a_reset_that_the_driver_shows_cures_once),
        TEST(the_first_look_takes_the_drivers_word_on_old_errors),
        TEST(what_a_lost_gpu_causes_elsewhere_is_no_finding_in_either_order),
        TEST(an_uncorrected_error_lasts_until_its_module_is_replaced),
        TEST(a_warning_ends_by_running_time_and_not_by_the_wall_clock),
        TEST(faults_of_jobs_are_a_warning_only_where_one_gpu_alone_keeps_having_them),
        TEST(corrected_machine_checks_are_judged_by_their_rate),
        TEST(a_late_driver_is_no_change_and_a_swap_behind_an_unknown_is_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
