/* What is shown of a node whatever the others are like: status, findings, advice, figures and tests. */
#include <inttypes.h>

#include "assess/class.h"
#include "base/text.h"
#include "fleet/member.h"
#include "model/benchmark.h"
#include "model/part.h"

/* A node with a hundred slow cores must not flood the report. Its lists have the worst first. */
#define MAX_ITEMS 20

static const char *const gpu_figures[] = {"fp64_simd", "fp16_tensor", "memory_triad", "host_to_device"};

static void add_problem(struct hwf_comparison *comparison, struct hwf_member *member, struct hwf_fleet_problem problem)
{
    hwf_keep_record(comparison, &member->shown.problems, &hwf_fleet_problem_record, &problem);
}

static char *description_of(const struct hwf_facts *facts)
{
    const struct hwf_topology *topology = &facts->topology;
    const struct hwf_gpu *gpu = facts->gpus.gpus.items;
    struct hwf_integer memory =
        topology->installed_memory_bytes.known ? topology->installed_memory_bytes : topology->memory_bytes;
    struct hwf_buffer text = {0};

    hwf_buffer_join(&text, ", ", facts->devices.system.product);
    hwf_buffer_join(&text, ", ", topology->cpu.model ? topology->cpu.model : topology->cpu.soc);
    if (topology->counts.cores.known && topology->counts.threads.known)
        hwf_buffer_joinf(&text, ", ", "%" PRId64 " cores, %" PRId64 " threads", topology->counts.cores.value,
                         topology->counts.threads.value);
    if (memory.known)
        hwf_buffer_join(&text, ", ", hwf_format_bytes(memory.value).text);
    if (facts->gpus.gpus.count > 0)
        hwf_buffer_joinf(&text, ", ", "%zu x %s", facts->gpus.gpus.count, gpu->model ? gpu->model : "GPU");
    if (facts->devices.system.bios_version)
        hwf_buffer_joinf(&text, ", ", "BIOS %s", facts->devices.system.bios_version);
    return hwf_buffer_take(&text);
}

static void add_findings(struct hwf_comparison *comparison, struct hwf_member *member, const struct hwf_health *health)
{
    enum hwf_status worst = HWF_STATUS_OK;

    for (size_t i = 0; i < health->findings.count && i < MAX_ITEMS; i++) {
        const struct hwf_finding *finding = &health->findings.items[i];

        add_problem(comparison, member,
                    (struct hwf_fleet_problem){.code = finding->code,
                                               .severity = finding->severity,
                                               .subject = finding->subject,
                                               .message = finding->message ? finding->message : finding->code});
        worst = finding->severity == health->status ? health->status : worst;
    }
    member->finding_count = member->shown.problems.count;
    if (worst != health->status && health->status != HWF_STATUS_OK) {
        struct hwf_short_text message = hwf_format_short("its status is %s", hwf_status_names[health->status]);
        add_problem(comparison, member,
                    (struct hwf_fleet_problem){.code = "status", .severity = health->status, .message = message.text});
    }
    for (size_t i = 0; i < health->advice.count && i < MAX_ITEMS; i++)
        hwf_keep_record(comparison, &member->shown.advice, &hwf_advice_record, &health->advice.items[i]);
}

static void add_figure(struct hwf_comparison *comparison, struct hwf_member *member, const struct hwf_result *result)
{
    hwf_keep_record(comparison, &member->shown.figures, &hwf_fleet_figure_record,
                    &(struct hwf_fleet_figure){.name = result->name,
                                               .device = result->device,
                                               .value = result->value,
                                               .unit = (char *)hwf_benchmark_find(result->name)->unit,
                                               .peak = result->peak});
}

static void add_node_figures(struct hwf_comparison *comparison, struct hwf_member *member,
                             const struct hwf_calibration *calibration)
{
    for (const struct hwf_summary_figure *figure = hwf_summary_figures; figure->key; figure++) {
        const struct hwf_result *result = hwf_calibration_find(calibration, figure->benchmark, "node");
        struct hwf_result summed_up = {.name = (char *)figure->benchmark, .device = "node"};

        memcpy(&summed_up.value, (const char *)&calibration->summary + figure->offset, sizeof summed_up.value);
        if (!result || !hwf_result_is_usable(result))
            result = &summed_up;
        if (result->value.known)
            add_figure(comparison, member, result);
    }
    member->shown.measured = hwf_flag(member->shown.figures.count > 0);
    if (member->shown.measured.value)
        return;

    const char *reason = calibration->reason;
    HWF_AUTO_FREE char *message =
        hwf_text_format("never measured; calibration is %s%s%s", hwf_calibration_state_names[calibration->state],
                        reason ? ": " : "", reason ? reason : "");
    add_problem(
        comparison, member,
        (struct hwf_fleet_problem){.code = "never_measured", .severity = HWF_STATUS_WARNING, .message = message});
}

static void add_gpu_figure(struct hwf_comparison *comparison, struct hwf_member *member,
                           const struct hwf_calibration *calibration, const char *name)
{
    const struct hwf_result *lowest = NULL;

    HWF_EACH(result, calibration->results)
        if (hwf_text_equal(result->name, name) && hwf_part_of(result->device).type == HWF_PART_GPU &&
            hwf_result_is_usable(result) && (!lowest || result->value.value < lowest->value.value))
            lowest = result;
    if (lowest)
        add_figure(comparison, member, lowest);
}

static void add_test(struct hwf_comparison *comparison, struct hwf_fleet_member *shown,
                     const struct hwf_test_result *result)
{
    bool passed = result->verdict == HWF_VERDICT_PASS;
    size_t alike = 0;

    HWF_EACH(test, shown->tests) {
        alike += test->verdict == result->verdict;
        if (passed && test->verdict == HWF_VERDICT_PASS && hwf_text_equal(test->name, result->name)) {
            test->parts++;
            return;
        }
    }
    if (alike < (passed ? 4 * MAX_ITEMS : MAX_ITEMS))
        hwf_keep_record(comparison, &shown->tests, &hwf_fleet_test_record,
                        &(struct hwf_fleet_test){.name = result->name,
                                                 .verdict = result->verdict,
                                                 .parts = 1,
                                                 .subject = passed ? NULL : result->subject,
                                                 .message = passed ? NULL : result->message});
}

static bool has_finding(const struct hwf_findings *findings, const char *code)
{
    HWF_EACH(finding, *findings)
        if (hwf_text_equal(finding->code, code))
            return true;
    return false;
}

static void add_tests(struct hwf_comparison *comparison, struct hwf_member *member, const struct hwf_facts *facts)
{
    struct hwf_fleet_member *shown = &member->shown;
    struct hwf_fleet_problem problem = {
        .code = "test_failed", .severity = HWF_STATUS_WARNING, .message = "its last test failed"};
    HWF_AUTO_FREE char *message = NULL;

    shown->test_verdict = facts->test.verdict;
    shown->tested_at = facts->test.started_at;
    shown->test_seconds = facts->test.elapsed_seconds;
    HWF_EACH(result, facts->test.tests) {
        add_test(comparison, shown, result);
        if (result->verdict == HWF_VERDICT_FAIL && !message && result->name && result->message) {
            problem.message = message = hwf_text_format("the test %s failed: %s", result->name, result->message);
            problem.subject = result->subject;
        }
    }
    /* A burn-in also fails for what is no finding, such as a figure that sags. */
    if (facts->test.verdict == HWF_VERDICT_FAIL && !has_finding(&facts->health.findings, problem.code) &&
        !has_finding(&facts->health.silenced, problem.code))
        add_problem(comparison, member, problem);
}

/* A node that crashes under load comes back without a finding. */
static void add_unfinished_burn_in(struct hwf_comparison *comparison, struct hwf_member *member,
                                   const struct hwf_test *test)
{
    if (!test->burn_in || test->verdict != HWF_VERDICT_UNKNOWN || test->outcome == HWF_RUN_RUNNING)
        return;
    bool has_reason = test->outcome != HWF_RUN_COMPLETE && test->problems.count > 0;
    const char *why = has_reason ? test->problems.items[test->problems.count - 1] : NULL;
    HWF_AUTO_FREE char *message =
        hwf_text_format("its last burn-in ended without a verdict%s%s", why ? ": " : "", why ? why : "");

    add_problem(
        comparison, member,
        (struct hwf_fleet_problem){.code = "test_unfinished", .severity = HWF_STATUS_WARNING, .message = message});
}

void hwf_describe_member(struct hwf_comparison *comparison, struct hwf_member *member, const struct hwf_facts *facts)
{
    struct hwf_fleet_member *shown = &member->shown;

    shown->status = (enum hwf_node_status)facts->health.status;
    shown->class = facts->health.class ? strdup(facts->health.class) : hwf_class_of(facts);
    shown->description = description_of(facts);
    shown->serial_number = hwf_text_fact(facts->devices.system.serial_number);
    shown->problems.known = shown->advice.known = shown->figures.known = shown->tests.known = true;
    comparison->failed |= !shown->class || !shown->description;
    member->class = hwf_intern(comparison, shown->class);

    add_findings(comparison, member, &facts->health);
    add_node_figures(comparison, member, &facts->calibration);
    for (size_t i = 0; i < HWF_COUNT(gpu_figures); i++)
        add_gpu_figure(comparison, member, &facts->calibration, gpu_figures[i]);
    add_tests(comparison, member, facts);
    add_unfinished_burn_in(comparison, member, &facts->test);
}
