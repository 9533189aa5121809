#include "calibrate/queue_request.h"

#include "base/clock.h"
#include "base/text.h"

/* To stop the workers, write the cache, and let the command print and end. */
#define WITHIN_RESERVE_USEC (150 * HWF_MSEC)
/* A disturbance may have been a passing one. Where step after step is disturbed, the node is simply busy. */
#define MAX_TRIES 3
#define MAX_DISTURBED_IN_A_ROW 3
#define MAX_PROBLEMS 16
#define TRACE_POINTS 60
#define MIN_SUSTAINED_STEP_USEC (100 * HWF_MSEC)

void hwf_errand_clear(struct hwf_errand *errand)
{
    hwf_run_clear(&errand->run);
    hwf_settings_clear(hwf_calibration_request_table, &errand->request);
    hwf_plan_clear(&errand->plan);
    *errand = (struct hwf_errand){0};
}

int64_t hwf_errand_deadline_usec(const struct hwf_errand *errand)
{
    int64_t within = errand->request.within_usec;

    return within > 0 ? errand->started_usec + within - HWF_MIN(WITHIN_RESERVE_USEC, within / 2) : INT64_MAX;
}

/* The first round is an ordinary one, whose results are kept. Later the first step carries the load. */
static void start_round(struct hwf_errand *errand, int64_t left_usec)
{
    int64_t share = HWF_MIN(errand->request.sustained_usec / TRACE_POINTS, HWF_STEP_LIMIT_USEC);

    errand->round++;
    errand->next = 0;
    errand->plan.steps.items[0].duration_usec = HWF_MAX(HWF_MIN(share, left_usec), MIN_SUSTAINED_STEP_USEC);
}

const struct hwf_planned_step *hwf_errand_next(struct hwf_errand *errand, int64_t now_usec)
{
    int64_t sustained_left = errand->started_usec + errand->request.sustained_usec - now_usec;
    int64_t within_left = hwf_errand_deadline_usec(errand) - now_usec;
    size_t count = errand->plan.steps.count;

    if (errand->next >= count && count > 0 && sustained_left > 0 && errand->run.problems.count == 0)
        start_round(errand, sustained_left);
    /* The estimate errs on the long side, and the deadline cuts a step short in any case. */
    for (; errand->next < count && errand->plan.steps.items[errand->next].estimate_usec / 2 > within_left;
         errand->next++)
        errand->skipped = true;
    return errand->next < count ? &errand->plan.steps.items[errand->next] : NULL;
}

void hwf_errand_add_problem(struct hwf_errand *errand, const char *problem)
{
    if (errand->run.problems.count < MAX_PROBLEMS && !hwf_strings_contain(&errand->run.problems, problem))
        hwf_strings_add(&errand->run.problems, problem);
}

static bool is_worse(const struct hwf_result *result, const struct hwf_trace_point *point)
{
    if (!result->value.known || !point->value.known)
        return point->value.known;
    return (result->value.value < point->value.value) != hwf_text_equal(result->unit, "seconds");
}

/* Each figure gets one point for each stretch of the run, the worst, so that a long run stays small and hides no dip.
 */
static void trace(struct hwf_errand *errand, const struct hwf_result *result, int64_t now_usec)
{
    double elapsed = (double)(now_usec - errand->started_usec) / HWF_SECOND;
    double stretch = (double)errand->request.sustained_usec / HWF_SECOND / TRACE_POINTS;
    struct hwf_trace_point fresh = {result->name,  result->device, hwf_number(elapsed),
                                    result->value, result->unit,   result->quality};
    struct hwf_trace_point *point = NULL;

    /* The first round's point stays, since it shows the machine before it was hot. */
    for (size_t i = errand->first_round_points; errand->round > 0 && i < errand->run.trace.count; i++) {
        struct hwf_trace_point *earlier = &errand->run.trace.items[i];
        if (floor(earlier->elapsed_seconds.value / stretch) == floor(elapsed / stretch) &&
            hwf_text_equal(earlier->name, result->name) && hwf_text_equal(earlier->device, result->device))
            point = earlier;
    }
    if (point ? !is_worse(result, point) : !(point = HWF_LIST_ADD(errand->run.trace)))
        return;
    hwf_trace_point_clear(point);
    hwf_record_fill(&hwf_trace_point_record, point, &fresh);
    if (errand->round == 0)
        errand->first_round_points = errand->run.trace.count;
}

static bool is_asked_for(const struct hwf_errand *errand, const struct hwf_planned_step *step,
                         const struct hwf_result *result)
{
    if (errand->request.devices.count > 0 && step->benchmark)
        return hwf_strings_contain(&errand->request.devices, result->device);
    return !step->benchmark || hwf_text_equal(result->device, step->device.text);
}

static void take_result(struct hwf_errand *errand, const struct hwf_planned_step *step, const struct hwf_result *result,
                        struct hwf_results *ledger, int64_t now_usec)
{
    bool wrong = result->verified.known && !result->verified.value;
    bool asked_for = is_asked_for(errand, step, result);

    if (errand->request.sustained_usec > 0 && asked_for && result->verified.known && !result->peer)
        trace(errand, result, now_usec);
    /* A hot machine's figures do not compare with the baseline's. */
    if ((errand->round > 0 && !wrong) || hwf_results_put(ledger, result) != 0 || !asked_for)
        return;
    struct hwf_result *discarded = HWF_LIST_ADD(errand->run.discarded);
    if (discarded)
        hwf_record_fill(&hwf_result_record, discarded, result);
}

static bool deserves_another_try(const struct hwf_errand *errand, const struct hwf_step_report *report)
{
    HWF_EACH(result, report->results)
        if (!result->verified.value)
            return false;
    return report->disturbed && errand->round == 0 && errand->tries < MAX_TRIES &&
           errand->disturbed <= MAX_DISTURBED_IN_A_ROW;
}

void hwf_errand_report(struct hwf_errand *errand, const struct hwf_step_report *report, struct hwf_results *ledger,
                       int64_t now_usec)
{
    errand->tries++;
    errand->disturbed = report->disturbed ? errand->disturbed + 1 : 0;
    if (deserves_another_try(errand, report))
        return;

    HWF_EACH(result, report->results)
        take_result(errand, report->step, result, ledger, now_usec);
    if (report->status != HWF_STEP_DONE)
        hwf_errand_add_problem(errand, report->reason.message);
    errand->tries = 0;
    errand->next++;
}

void hwf_errand_finish(struct hwf_errand *errand, enum hwf_run_outcome outcome)
{
    errand->run.outcome = outcome == HWF_RUN_COMPLETE && errand->skipped ? HWF_RUN_OUT_OF_TIME : outcome;
    errand->run.finished_at = hwf_time_now();
    hwf_plan_clear(&errand->plan);
}

void hwf_errand_progress(const struct hwf_errand *errand, int64_t now_usec, struct hwf_progress *progress)
{
    int64_t left = 0;

    for (size_t i = errand->next; i < errand->plan.steps.count; i++)
        left += errand->plan.steps.items[i].estimate_usec;
    if (errand->request.sustained_usec > 0)
        left = errand->started_usec + errand->request.sustained_usec - now_usec;
    left = HWF_MIN(left, hwf_errand_deadline_usec(errand) - now_usec);

    progress->steps = hwf_integer(errand->plan.steps.count);
    progress->steps_done = hwf_integer(errand->next);
    progress->seconds_left = hwf_number((double)HWF_MAX(left, 0) / HWF_SECOND);
}
