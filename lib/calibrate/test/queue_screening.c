#include "calibrate/test/queue_screening.h"

#include "base/cpus.h"
#include "base/text.h"
#include "calibrate/test/plan.h"

#define HOST_STEP_USEC (2 * HWF_SECOND)
/* The probe takes a second to start. */
#define ACCELERATOR_STEP_USEC (5 * HWF_SECOND)
/* The first step is written at once. After that a crash loses minutes of coverage, and a flash disk lasts. */
#define SAVE_INTERVAL_USEC (10 * HWF_MINUTE)

static double share_of(const struct hwf_screening_queue *queue)
{
    return queue->settings ? fmin(queue->settings->screening, 1) : 0;
}

static int64_t idle_after_usec(const struct hwf_screening_queue *queue)
{
    return queue->background->results->settings->idle_after_usec;
}

/* The rest that WORK_USEC calls for. The gate's wait, which follows every rest, is a part of it. */
static double rest_usec(const struct hwf_screening_queue *queue, int64_t work_usec)
{
    return fmin(work_usec * (1 - share_of(queue)) / share_of(queue), 30.0 * HWF_DAY) - idle_after_usec(queue);
}

static int64_t rest_end_usec(const struct hwf_screening_queue *queue)
{
    return queue->rested_usec + (int64_t)fmax(rest_usec(queue, queue->rest_earned_usec), 0);
}

void hwf_screening_queue_save(struct hwf_screening_queue *queue, struct hwf_now now)
{
    if (!queue->is_unsaved)
        return;
    queue->is_unsaved = false;
    queue->saved_usec = now.usec;
    hwf_state_save(&queue->history->file);
}

static bool has_work(struct hwf_queue *base, struct hwf_now now)
{
    struct hwf_screening_queue *queue = (struct hwf_screening_queue *)base;

    base->wake_usec = 0;
    if (share_of(queue) <= 0)
        return false;
    if (!queue->running && rest_usec(queue, queue->used_usec) > 0) {
        queue->rest_earned_usec = queue->used_usec;
        queue->rested_usec = now.usec;
        queue->used_usec = 0;
        queue->has_news = true;
    }
    if (now.usec >= rest_end_usec(queue))
        return true;
    base->wake_usec = rest_end_usec(queue);
    return false;
}

/* ROUND chooses the NUMA node. */
static bool plan_host(const struct hwf_screening_queue *queue, int64_t round, struct hwf_step *ret)
{
    const struct hwf_calibration_settings *calibration = queue->background->results->settings;
    const struct hwf_test_request request = {.max_memory_bytes = queue->settings->max_memory_bytes > 0
                                                                     ? queue->settings->max_memory_bytes
                                                                     : calibration->max_memory_bytes};
    HWF_CLEANUP(hwf_plan_clear) struct hwf_plan plan = {0};
    HWF_AUTO_STRINGS struct hwf_strings problems = {0};

    if (hwf_test_plan_host(&request, queue->background, &plan, &problems, NULL) < 0 || plan.steps.count == 0)
        return false;
    HWF_SWAP(*ret, plan.steps.items[0]);
    ret->duration_usec = HOST_STEP_USEC;

    int nodes = hwloc_bitmap_weight(ret->memory_nodes), chosen = -1;
    for (int64_t i = 0; nodes > 0 && i <= round % nodes; i++)
        chosen = hwloc_bitmap_next(ret->memory_nodes, chosen);
    return chosen < 0 || hwloc_bitmap_only(ret->memory_nodes, chosen) == 0;
}

/* The accelerator at PLACE, counted from 1, among those whose users can be seen; else NULL. Counts them too. */
static const struct hwf_step *accelerator_at(const struct hwf_screening_queue *queue, size_t place, size_t *ret_count)
{
    const struct hwf_step *found = NULL;

    *ret_count = 0;
    HWF_EACH(step, queue->background->plan.steps)
        if (step->executor == HWF_ON_ACCELERATOR && hwf_accelerator_can_test(&step->accelerator) &&
            ++*ret_count == place)
            found = step;
    return found;
}

static bool next(struct hwf_queue *base, size_t *position, struct hwf_now now, struct hwf_step *ret)
{
    struct hwf_screening_queue *queue = (struct hwf_screening_queue *)base;
    uint64_t steps = HWF_MAX(queue->history->value.screening.steps.value, 0) % HWF_SEED_LIMIT;
    size_t accelerators;

    accelerator_at(queue, 0, &accelerators);
    while (*position <= accelerators) {
        uint64_t number = steps + (*position)++;
        const struct hwf_step *planned = accelerator_at(queue, number % (accelerators + 1), &accelerators);

        if (planned ? hwf_step_copy(ret, planned) < 0 : !plan_host(queue, number / (accelerators + 1), ret)) {
            hwf_step_clear(ret);
            continue;
        }
        if (planned) {
            ret->tests = hwf_tests_of(HWF_TESTS_GPUS);
            ret->duration_usec = ACCELERATOR_STEP_USEC;
        }
        ret->index = number;
        ret->yield = true;
        ret->seed = hwf_test_fresh_seed(now);
        return true;
    }
    return false;
}

static void started(struct hwf_queue *base, HWF_UNUSED const struct hwf_step *step, struct hwf_now now)
{
    struct hwf_screening_queue *queue = (struct hwf_screening_queue *)base;

    queue->running = true;
    queue->started_usec = now.usec;
    queue->started_at = now.time;
    queue->has_news = true;
}

static struct hwf_test run_of(const struct hwf_screening_queue *queue, const struct hwf_step *step, struct hwf_now now)
{
    return (struct hwf_test){.outcome = HWF_RUN_COMPLETE,
                             .problems.known = true,
                             .automatic = true,
                             .seed = hwf_integer(step->seed),
                             .duration_seconds = hwf_number((double)step->duration_usec / HWF_SECOND),
                             .elapsed_seconds = hwf_number((double)(now.usec - queue->started_usec) / HWF_SECOND),
                             .started_at = queue->started_at,
                             .finished_at = now.time};
}

static bool is_known_to_fail(const struct hwf_screening_queue *queue, const char *subject)
{
    HWF_EACH(failure, queue->history->value.failures)
        if (!failure->passed_at.known && hwf_text_equal(failure->subject, subject) &&
            failure->failed_at.usec < queue->started_at.usec &&
            queue->started_at.usec - failure->failed_at.usec < HWF_HOUR)
            return true;
    return false;
}

/* A step that finds a fault becomes the node's last test. A part that fails every step does so once an hour. */
static void note_failures(struct hwf_screening_queue *queue, const struct hwf_step *step, bool has_ended,
                          struct hwf_now now)
{
    HWF_CLEANUP(hwf_test_clear) struct hwf_test run = run_of(queue, step, now);
    HWF_CLEANUP(hwf_test_tally_clear) struct hwf_test_tally tally = {0};
    bool is_news = false;

    HWF_EACH(result, queue->latest)
        if (result->verdict == HWF_VERDICT_FAIL && !is_known_to_fail(queue, result->subject)) {
            hwf_test_history_fail(queue->history, &run, result, now.time);
            is_news = queue->has_news = true;
        }
    if (!is_news || !has_ended)
        return;
    hwf_test_tally_add_all(&tally, &queue->latest);
    if (hwf_test_tally_describe(&tally, &queue->background->results->facts, &run) >= 0)
        hwf_test_history_keep_run(queue->history, &run);
}

static void take_report(struct hwf_queue *base, const struct hwf_step *step, const struct hwf_step_report *report,
                        struct hwf_now now)
{
    struct hwf_screening_queue *queue = (struct hwf_screening_queue *)base;
    bool is_paused = report->status == HWF_STEP_YIELDED || report->status == HWF_STEP_CANCELLED;

    if (report->tests.count > 0)
        hwf_test_results_clear(&queue->latest);
    HWF_EACH(result, report->tests)
        if (hwf_test_named(result->name))
            hwf_test_results_add(&queue->latest, result);
    note_failures(queue, step, report->status != HWF_STEP_RUNNING, now);
    if (report->status == HWF_STEP_RUNNING)
        return;

    hwf_test_history_screen(queue->history, &queue->latest, now.time);
    hwf_test_results_clear(&queue->latest);
    /* A step that could not run counts in full, lest it be tried in a tight loop. */
    queue->used_usec += HWF_MAX(now.usec - queue->started_usec, is_paused ? 0 : step->duration_usec);
    if (!is_paused)
        queue->history->value.screening.steps = hwf_integer((int64_t)step->index + 1);
    queue->problem = is_paused || report->status == HWF_STEP_DONE ? (struct hwf_error){0} : report->reason;
    if (*queue->problem.message) {
        queue->rest_earned_usec = 0;
        queue->rested_usec = now.usec + step->duration_usec;
    }
    queue->running = false;
    queue->has_news = queue->is_unsaved = true;
    if (!is_paused && (queue->saved_usec == 0 || now.usec - queue->saved_usec >= SAVE_INTERVAL_USEC))
        hwf_screening_queue_save(queue, now);
}

static void stop(HWF_UNUSED struct hwf_queue *base, HWF_UNUSED const char *why, HWF_UNUSED struct hwf_now now)
{
}

void hwf_screening_queue_init(struct hwf_screening_queue *queue, const struct hwf_background_queue *background,
                              struct hwf_test_history *history, const struct hwf_test_settings *settings)
{
    static const struct hwf_queue_type type = {
        .has_work = has_work, .next = next, .started = started, .report = take_report, .stop = stop};

    *queue = (struct hwf_screening_queue){.base = {.type = &type, .waits_for_idle = true},
                                          .background = background,
                                          .history = history,
                                          .settings = settings};
}

void hwf_screening_queue_clear(struct hwf_screening_queue *queue)
{
    hwf_test_results_clear(&queue->latest);
}

void hwf_screening_queue_describe(const struct hwf_screening_queue *queue, const char *wait_reason, struct hwf_now now,
                                  struct hwf_screening *screening)
{
    const char *reason = NULL;

    screening->share_ratio = hwf_number(share_of(queue));
    screening->parts.known = true;
    if (share_of(queue) <= 0) {
        screening->state = HWF_CALIBRATION_OFF;
    } else if (queue->running) {
        screening->state = HWF_CALIBRATION_RUNNING;
    } else if (*queue->problem.message) {
        screening->state = HWF_CALIBRATION_BLOCKED;
        reason = queue->problem.message;
    } else {
        screening->state = HWF_CALIBRATION_WAITING;
        reason = now.usec < rest_end_usec(queue) ? "it has used its share of the idle time" : wait_reason;
    }
    hwf_text_set(&screening->reason, reason);
}
