/* The parts that have failed a test, and have not passed one since. */
#include <inttypes.h>

#include "assess/checks/check.h"
#include "assess/tested.h"
#include "base/clock.h"
#include "base/text.h"

/* Where the part is now. NULL for a GPU that is away, was replaced, or has not told its UUID yet. */
static const char *locate(struct hwf_assessment *assessment, const struct hwf_test_failure *failure)
{
    if (hwf_part_of(failure->subject).type != HWF_PART_GPU)
        return failure->subject;
    HWF_EACH(part, assessment->present.list)
        if (failure->part_id && hwf_text_equal(part->id, failure->part_id))
            return part->subject.text;

    const struct hwf_present_part *there = hwf_present_part(assessment, failure->subject);
    const char *id = hwf_part_uuid(assessment->facts, failure->subject);
    return there && (!failure->part_id || hwf_text_equal(id, failure->part_id)) ? failure->subject : NULL;
}

static char *action_for(const struct hwf_test_failure *failure, int64_t seconds)
{
    struct hwf_short_text duration = hwf_format_short("%" PRId64 "s", HWF_MAX(seconds, 10));

    if (failure->count > 1)
        return hwf_text_format("Replace the part; 'hwfacts test --last --report FILE.html' writes what its vendor "
                               "asks for. Then run 'hwfacts test --duration %s', or 'hwfacts clear' on the finding.",
                               duration.text);
    if (failure->needs_burn_in)
        return hwf_text_format("Check the cooling, the power and the part's seating, and see 'hwfacts events'. Then "
                               "run 'hwfacts test --burn-in --duration %s'.",
                               duration.text);
    if (failure->needs_coverage_ratio.value >= 0.01)
        return hwf_text_format("Distrust recent results from this node. Repair the part, and run 'hwfacts test "
                               "--duration %s', or longer until it covers %.0f%% of the part's memory; after a "
                               "reboot the daemon tests it by itself.",
                               duration.text, ceil(100 * failure->needs_coverage_ratio.value));
    return hwf_text_format("Distrust recent results from this node. Repair the part, and run 'hwfacts test "
                           "--duration %s'; after a reboot the daemon tests it by itself.",
                           duration.text);
}

static void report_failure(struct hwf_assessment *assessment, const struct hwf_test_failure *failure,
                           const char *subject)
{
    int64_t seconds = (int64_t)ceil(fmin(fmax(failure->needs_seconds.value, 0), 7.0 * HWF_DAY / HWF_SECOND));
    struct hwf_finding *finding =
        hwf_report(assessment, HWF_TEST_FAILED, HWF_STATUS_CRITICAL, subject, json_integer(seconds), json_integer(0),
                   "%s failed the test %s%s: %s", subject, failure->name,
                   failure->count > 1 ? " again, after it had passed" : "", failure->message ? failure->message : "");
    HWF_AUTO_FREE char *action = action_for(failure, seconds);

    if (!finding)
        return;
    finding->remedy = failure->count > 1 ? HWF_REMEDY_REPLACE : HWF_REMEDY_INSPECT;
    finding->observed_at = failure->failed_at;
    finding->occurrence = strdup(hwf_format_time(failure->failed_at).text);
    hwf_text_set(&finding->benchmark, failure->needs_burn_in ? HWF_NEEDS_BURN_IN : failure->name);
    hwf_text_set(&finding->action, action);
}

/* The history says so, or where it was lost, a later pass does. */
static bool has_ended(const struct hwf_facts *facts, const struct hwf_finding *finding)
{
    HWF_EACH(failure, facts->test.failures)
        if (hwf_is_same_part(failure->subject, failure->part_id, finding->subject, finding->part_id))
            return failure->passed_at.known && failure->failed_at.usec >= finding->observed_at.usec;
    return hwf_has_passed(facts, &(struct hwf_suspect){
                                     .subject = finding->subject,
                                     .since = finding->observed_at,
                                     .seconds = json_number_value(finding->expected),
                                     .needs_operator = hwf_text_equal(finding->benchmark, HWF_NEEDS_BURN_IN),
                                 });
}

void hwf_check_tests(struct hwf_assessment *assessment)
{
    /* A clone has inherited the failures of the other machine too. */
    bool is_clone = hwf_found(assessment, HWF_BASELINE_FOREIGN, "baseline");

    HWF_EACH(failure, assessment->facts->test.failures) {
        const char *subject = failure->subject && !failure->passed_at.known ? locate(assessment, failure) : NULL;

        if (subject && (!is_clone || hwf_text_equal(failure->boot_id, assessment->readings->boot_id)))
            report_failure(assessment, failure, subject);
    }
    HWF_EACH(finding, *assessment->earlier)
        if (hwf_code_of(finding->code) == HWF_TEST_FAILED && !has_ended(assessment->facts, finding))
            hwf_keep(assessment, HWF_TEST_FAILED, finding->subject);
}
