#include "calibrate/queue_request.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "calibrate/idle/sample.h"
#include "calibrate/request_plan.h"

/* To stop the workers, write the cache, and let the command print and end. */
#define WITHIN_RESERVE_USEC (150 * HWF_MSEC)
#define PROBE_TIMEOUT_USEC HWF_MINUTE

/* A disturbance may have been a passing one. Where step after step is disturbed, the node is simply busy. */
#define MAX_TRIES 3
#define MAX_DISTURBED_IN_A_ROW 3
#define MAX_YIELDS_IN_A_ROW 6
#define PAUSE_AFTER_YIELD_USEC (100 * HWF_MSEC)

#define MAX_PROBLEMS 16
#define TRACE_POINTS 60
#define MIN_SUSTAINED_STEP_USEC (100 * HWF_MSEC)
/* Keeps a probe's results within the limit of its answer. */
#define MAX_PROBE_STEP_USEC HWF_HOUR

void hwf_request_queue_clear(struct hwf_request_queue *queue)
{
    hwf_run_clear(&queue->run);
    hwf_settings_clear(hwf_calibration_request_table, &queue->request);
    hwf_plan_clear(&queue->plan);
    free(queue->progress.items);
    json_decref(queue->measured);
}

static int64_t deadline_usec(const struct hwf_request_queue *queue)
{
    int64_t within = queue->request.within_usec;

    return within > 0 ? queue->started_usec + within - HWF_MIN(WITHIN_RESERVE_USEC, within / 2) : HWF_NEVER;
}

static int64_t load_left_usec(const struct hwf_request_queue *queue, struct hwf_now now)
{
    return queue->started_usec + queue->request.sustained_usec - now.usec;
}

static void add_problem(struct hwf_request_queue *queue, const char *problem)
{
    if (problem && queue->run.problems.count < MAX_PROBLEMS)
        hwf_strings_add_unique(&queue->run.problems, problem);
}

static void finish(struct hwf_request_queue *queue, enum hwf_run_outcome outcome, const char *why, struct hwf_now now)
{
    if (queue->run.outcome != HWF_RUN_RUNNING)
        return;
    add_problem(queue, why);
    queue->run.outcome = outcome;
    queue->run.finished_at = now.time;
    hwf_plan_clear(&queue->plan);
}

static void stop(struct hwf_queue *base, const char *why, struct hwf_now now)
{
    finish((struct hwf_request_queue *)base, HWF_RUN_STOPPED, why, now);
}

static bool has_work(struct hwf_queue *base, struct hwf_now now)
{
    struct hwf_request_queue *queue = (struct hwf_request_queue *)base;
    int64_t probes_due_usec = queue->started_usec + PROBE_TIMEOUT_USEC;
    struct hwf_error error;
    bool steps_left = false;

    if (queue->run.outcome != HWF_RUN_RUNNING)
        return false;
    /* Under an inhibit file the probes will not answer. */
    if (queue->awaits_probes && (queue->background->results->settled || now.usec >= probes_due_usec ||
                                 (base->ignored_blockers & 1U << HWF_BLOCKER_INHIBIT))) {
        queue->awaits_probes = false;
        if (hwf_request_plan_accelerators(&queue->request, queue->background, now, &queue->plan, &error) < 0)
            add_problem(queue, error.message);
    }
    while (queue->progress.count < queue->plan.steps.count && HWF_LIST_ADD(queue->progress))
        continue;
    base->wake_usec = HWF_MIN(deadline_usec(queue), queue->resume_usec > now.usec ? queue->resume_usec : HWF_NEVER);
    HWF_EACH(progress, queue->progress) {
        steps_left |= !progress->finished;
        if (!progress->finished && progress->resume_usec > now.usec)
            base->wake_usec = HWF_MIN(base->wake_usec, progress->resume_usec);
    }

    if (now.usec >= deadline_usec(queue))
        finish(queue, HWF_RUN_OUT_OF_TIME, NULL, now);
    else if (!steps_left && !queue->awaits_probes && load_left_usec(queue, now) > 0)
        finish(queue, HWF_RUN_STOPPED, "no step is left to keep up the load", now);
    else if (!steps_left && !queue->awaits_probes)
        finish(queue, queue->skipped ? HWF_RUN_OUT_OF_TIME : HWF_RUN_COMPLETE, NULL, now);
    return queue->run.outcome == HWF_RUN_RUNNING;
}

/*
 * The CPUs' steps of a sustained run go round. The first round is an ordinary one, whose results are kept, and later
 * the first step carries the load. Each accelerator has one long step beside them. False where it is another's turn.
 */
static bool set_load(const struct hwf_request_queue *queue, struct hwf_step *step, struct hwf_now now)
{
    unsigned rounds = queue->progress.items[step->index].rounds;
    int64_t longest = HWF_MIN(queue->request.sustained_usec / TRACE_POINTS, HWF_STEP_LIMIT_USEC);
    bool carries_load = rounds > 0;

    for (size_t i = 0; step->executor == HWF_ON_CPUS && i < queue->progress.count; i++) {
        if (queue->plan.steps.items[i].executor != HWF_ON_CPUS || queue->progress.items[i].finished)
            continue;
        if (queue->progress.items[i].rounds < rounds)
            return false;
        carries_load &= i >= step->index;
    }
    if (step->executor != HWF_ON_CPUS)
        longest = MAX_PROBE_STEP_USEC;
    if (carries_load || step->executor != HWF_ON_CPUS)
        step->duration_usec = HWF_MAX(HWF_MIN(longest, load_left_usec(queue, now)), MIN_SUSTAINED_STEP_USEC);
    step->side_by_side = true;
    return true;
}

static bool next(struct hwf_queue *base, size_t *position, struct hwf_now now, struct hwf_step *ret)
{
    struct hwf_request_queue *queue = (struct hwf_request_queue *)base;

    while (*position < queue->progress.count && now.usec >= queue->resume_usec) {
        size_t index = (*position)++;
        struct hwf_step_progress *progress = &queue->progress.items[index];
        struct hwf_step step = queue->plan.steps.items[index];

        /* The estimate errs on the long side, and the deadline cuts a step short in any case. */
        if (!progress->finished && step.estimate_usec / 2 > deadline_usec(queue) - now.usec) {
            progress->finished = queue->skipped = true;
            base->wake_usec = now.usec;
        }
        step.index = index;
        step.yield = queue->request.within_usec > 0 &&
                     (step.executor == HWF_ON_CPUS ||
                      hwf_accelerator_shows_users(&step.accelerator, queue->background->limits.kfd_answers));
        if (!progress->finished && now.usec >= progress->resume_usec &&
            (queue->request.sustained_usec == 0 || set_load(queue, &step, now)))
            return hwf_step_copy(ret, &step) >= 0;
    }
    return false;
}

static bool is_worse(const struct hwf_result *result, const struct hwf_trace_point *point)
{
    if (!result->value.known || !point->value.known)
        return point->value.known;
    return (result->value.value < point->value.value) != hwf_text_equal(result->unit, "seconds");
}

/*
 * Each figure gets one point for each stretch of the run, the worst, so that a long run stays small and hides no dip.
 * Its first point stays as well, since that shows the machine before it was hot.
 */
static void trace(struct hwf_request_queue *queue, const struct hwf_result *result, struct hwf_now now)
{
    double elapsed = (double)(now.usec - queue->started_usec) / HWF_SECOND;
    double stretch = (double)queue->request.sustained_usec / HWF_SECOND / TRACE_POINTS;
    struct hwf_trace_point fresh = {.name = result->name,
                                    .device = result->device,
                                    .elapsed_seconds = hwf_number(elapsed),
                                    .value = result->value,
                                    .unit = result->unit,
                                    .quality = result->quality};
    struct hwf_trace_point *point = NULL;
    size_t points = 0;

    HWF_EACH(earlier, queue->run.trace)
        if (hwf_text_equal(earlier->name, result->name) && hwf_text_equal(earlier->device, result->device) &&
            points++ > 0 && floor(earlier->elapsed_seconds.value / stretch) == floor(elapsed / stretch))
            point = earlier;
    if (point ? !is_worse(result, point) : !(point = HWF_LIST_ADD(queue->run.trace)))
        return;
    hwf_trace_point_clear(point);
    hwf_record_fill(&hwf_trace_point_record, point, &fresh);
}

/* A hot machine's figures do not compare with the baseline's, nor do transfers beside those of other devices. */
static bool is_worth_keeping(struct hwf_request_queue *queue, const struct hwf_step *step,
                             const struct hwf_result *result)
{
    HWF_AUTO_FREE char *key =
        hwf_text_format("%s %s %s", result->name, result->device, result->peer ? result->peer : "");
    bool is_first = key && !json_object_get(queue->measured, key);
    bool shares_links = step->executor != HWF_ON_CPUS && queue->plan.steps.count > 1 &&
                        !hwf_benchmark_find(result->name)->equal_in_peers;

    json_object_set_new(queue->measured, key, json_true());
    return !step->side_by_side || hwf_result_is_wrong(result) || (is_first && !shares_links);
}

static void take_result(struct hwf_request_queue *queue, const struct hwf_step *step, const struct hwf_result *result,
                        struct hwf_window_use use, struct hwf_now now)
{
    bool asked_for = step->executor == HWF_ON_CPUS && queue->request.devices.count > 0
                         ? hwf_strings_contain(&queue->request.devices, result->device)
                         : hwf_text_equal(result->device, step->device.text);

    queue->progress.items[step->index].gave_result |= result->verified.known;
    if (queue->request.sustained_usec > 0 && asked_for && result->verified.known && !result->peer)
        trace(queue, result, now);
    if (!is_worth_keeping(queue, step, result))
        return;

    /* A run within a time comes from an epilog, after every job, and not from an operator. */
    int r = queue->request.within_usec > 0 ? hwf_background_queue_put(queue->background, result, use, now)
                                           : hwf_results_put_window(queue->background->results, result, use);
    if (r != 0 || !asked_for || use.continues)
        return;

    struct hwf_result *discarded = HWF_LIST_ADD(queue->run.discarded);
    if (discarded)
        hwf_record_fill(&hwf_result_record, discarded, result);
}

static bool tries_again(struct hwf_request_queue *queue, const struct hwf_step *step,
                        const struct hwf_step_report *report, struct hwf_now now)
{
    bool yielded = report->status == HWF_STEP_YIELDED;
    bool again = yielded || (report->disturbed && queue->progress.items[step->index].rounds == 0 &&
                             queue->disturbed < MAX_DISTURBED_IN_A_ROW);

    queue->disturbed = yielded || report->disturbed ? queue->disturbed + 1 : 0;
    if (yielded)
        queue->resume_usec = now.usec + PAUSE_AFTER_YIELD_USEC;
    HWF_EACH(result, report->results)
        again &= !hwf_result_is_wrong(result);
    queue->tries = again ? (queue->tries + 1) % MAX_TRIES : 0;
    return queue->tries > 0;
}

/* What an operator asks for is measured anew. An epilog adds a window to a figure that needs one. */
static struct hwf_window_use window_use(const struct hwf_request_queue *queue, const struct hwf_step *step,
                                        struct hwf_now now)
{
    bool repeats = queue->request.repeat && hwf_step_has_windows(step);

    if (queue->request.within_usec > 0)
        return (struct hwf_window_use){.continues = hwf_background_queue_continues(queue->background, step, now)};
    return (struct hwf_window_use){.continues = repeats && queue->progress.items[step->index].rounds > 0,
                                   .repeats = repeats};
}

/* How long STEP waits for its next window in this run; negative where there is none. */
static int64_t pause_usec(const struct hwf_request_queue *queue, const struct hwf_step *step, struct hwf_now now)
{
    struct hwf_result key = hwf_step_key(step);
    const struct hwf_cache_entry *entry = hwf_results_find(queue->background->results, &key);

    if (!entry || entry->result.measured_at.usec < queue->run.started_at.usec)
        return -1;
    struct hwf_next_window next = hwf_windows_next(&entry->windows, &entry->result, now.time);
    int64_t usec = next.at_usec - now.time.usec;

    /* A disturbed window leaves the result as it was, and the clock may have been set. */
    if (next.in_try)
        return HWF_WINDOW_PAUSE_USEC;
    return next.is_soon && !queue->request.one_try && usec > 0 && usec < HWF_MINUTE ? usec : -1;
}

static void take_report(struct hwf_queue *base, const struct hwf_step *step, const struct hwf_step_report *report,
                        struct hwf_now now)
{
    struct hwf_request_queue *queue = (struct hwf_request_queue *)base;
    struct hwf_step_progress *progress = &queue->progress.items[step->index];
    struct hwf_window_use use = window_use(queue, step, now);

    if (step->executor == HWF_ON_CPUS && tries_again(queue, step, report, now))
        return;
    HWF_EACH(result, report->results)
        take_result(queue, step, result, use, now);
    if (report->status == HWF_STEP_RUNNING)
        return;

    progress->rounds++;
    progress->finished = report->status != HWF_STEP_DONE || !progress->gave_result || load_left_usec(queue, now) <= 0;
    int64_t pause = use.repeats && report->status == HWF_STEP_DONE ? pause_usec(queue, step, now) : -1;
    if (pause >= 0) {
        progress->finished = false;
        progress->resume_usec = now.usec + pause;
    }
    if (report->status != HWF_STEP_DONE)
        add_problem(queue, report->reason.message);
    if (report->status == HWF_STEP_YIELDED && queue->disturbed >= MAX_YIELDS_IN_A_ROW)
        finish(queue, HWF_RUN_STOPPED, NULL, now);
}

void hwf_request_queue_init(struct hwf_request_queue *queue, struct hwf_background_queue *background)
{
    static const struct hwf_queue_type type = {.has_work = has_work, .next = next, .report = take_report, .stop = stop};

    *queue = (struct hwf_request_queue){.base.type = &type, .background = background};
}

/*
 * A plain run is over in seconds, and only a new inhibit file stops it. A sustained one was asked for by somebody who
 * saw the node as it is, and stops for what is new. One within a time comes from a script, which saw nothing.
 */
static unsigned ignored_blockers(const struct hwf_calibration_request *request, unsigned present)
{
    if (request->within_usec > 0)
        return present & 1U << HWF_BLOCKER_BATTERY;
    return request->sustained_usec > 0 ? present : present | ~(1U << HWF_BLOCKER_INHIBIT);
}

int hwf_request_queue_start(struct hwf_request_queue *queue, const struct hwf_calibration_request *request,
                            unsigned blockers, bool may_wait, struct hwf_now now, struct hwf_error *error)
{
    HWF_CLEANUP(hwf_request_queue_clear) struct hwf_request_queue fresh;
    struct hwf_background_queue *background = queue->background;

    hwf_request_queue_init(&fresh, background);
    if (request->within_usec > 0 && request->sustained_usec > 0)
        return HWF_FAIL(error, -EINVAL, "within and sustained both say how long to run; give one of them");
    if (request->repeat && (request->within_usec > 0 || request->sustained_usec > 0))
        return HWF_FAIL(error, -EINVAL, "repeat and %s both say how long to run; give one of them",
                        request->within_usec > 0 ? "within" : "sustained");
    if (hwf_settings_copy(hwf_calibration_request_table, &fresh.request, request) < 0)
        return HWF_NO_MEMORY(error);

    fresh.request.one_try = request->one_try;
    fresh.awaits_probes =
        may_wait && !background->results->settled && hwf_request_wants_accelerators(request, background);
    int on_cpus = hwf_request_plan_cpus(request, background, now, &fresh.plan, error);
    int on_accelerators = on_cpus < 0 || fresh.awaits_probes
                              ? 0
                              : hwf_request_plan_accelerators(request, background, now, &fresh.plan, error);
    if (on_cpus < 0 || on_accelerators < 0)
        return HWF_MIN(on_cpus, on_accelerators);
    if (on_cpus + on_accelerators == 0 && !fresh.awaits_probes)
        return hwf_request_refuse(request, background, error);

    fresh.base.ignored_blockers = ignored_blockers(request, blockers);
    fresh.base.own_job = fresh.request.job;
    fresh.started_usec = now.usec;
    fresh.measured = json_object();
    fresh.run = (struct hwf_run){.outcome = HWF_RUN_RUNNING,
                                 .started_at = now.time,
                                 .problems.known = true,
                                 .discarded.known = true,
                                 .trace.known = true};
    HWF_SWAP(*queue, fresh);
    return 0;
}

void hwf_request_queue_progress(const struct hwf_request_queue *queue, struct hwf_now now,
                                struct hwf_progress *progress)
{
    int64_t left = 0, done = 0;

    for (size_t i = 0; i < queue->plan.steps.count; i++) {
        bool finished = i < queue->progress.count && queue->progress.items[i].finished;
        left += finished ? 0 : queue->plan.steps.items[i].estimate_usec;
        done += finished;
    }
    if (queue->request.sustained_usec > 0)
        left = load_left_usec(queue, now);
    left = HWF_MIN(left, deadline_usec(queue) - now.usec);
    progress->steps = hwf_integer(queue->plan.steps.count);
    progress->steps_done = hwf_integer(done);
    progress->seconds_left = hwf_number((double)HWF_MAX(left, 0) / HWF_SECOND);
}
