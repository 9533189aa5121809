#include "calibrate/queue_background.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "calibrate/cpu/method.h"
#include "probe/protocol.h"

/* In units of idle-after. A passing slowness lasts seconds, and a second look at once would only see it again. */
#define RECHECK_DELAY 4
/* Enough to confirm that a part is slow. From then on the pause doubles, up to an hour by default. */
#define PROMPT_RECHECKS 3
#define MAX_RECHECK_DOUBLINGS 5
#define MAX_BACKOFF_DOUBLINGS 8
/* A step that never gets through must not hold up those behind it. Its first rest is this part of idle-after. */
#define YIELDS_BEFORE_BACKOFF 2
#define REST_AFTER_YIELDS 6
#define MAX_YIELD_DOUBLINGS 5
/* For an error that drains the node. The longest leaves time for the gate to open, within five minutes of a repair. */
#define FIRST_RETRY_USEC (5 * HWF_SECOND)
#define MAX_RETRY_USEC (4 * HWF_MINUTE)

/* When work on a result starts to be needed, and when it is this node's turn to do it. */
struct need {
    int64_t from_usec;
    int64_t turn_usec;
    enum {
        FOR_FRESHNESS,
        FOR_RECHECK,
        FOR_NEXT_WINDOW,
        FOR_NEXT_TRY
    } cause; /* of the turn */
};

void hwf_background_queue_reset(struct hwf_background_queue *queue)
{
    HWF_EACH(recheck, queue->rechecks)
        hwf_result_clear(&recheck->result);
    queue->rechecks.count = queue->backoffs.count = 0;
}

void hwf_background_queue_clear(struct hwf_background_queue *queue)
{
    hwf_background_queue_reset(queue);
    free(queue->rechecks.items);
    free(queue->backoffs.items);
    hwf_limits_clear(&queue->limits);
    hwf_plan_clear(&queue->plan);
    hwf_strings_clear(&queue->unwatched);
}

static bool is_of_earlier_boot(const struct hwf_background_queue *queue, const struct hwf_cache_entry *entry)
{
    return hwf_texts_conflict(entry->conditions.boot_id, queue->results->boot_id);
}

int hwf_background_queue_plan(struct hwf_background_queue *queue)
{
    const struct hwf_results *results = queue->results;
    struct hwf_plan_input input = {
        .topology = &results->facts.topology, .limits = &queue->limits, .features = results->features};
    HWF_CLEANUP(hwf_plan_clear) struct hwf_plan offered = {0};

    hwf_plan_clear(&queue->plan);
    hwf_strings_clear(&queue->unwatched);
    queue->status_is_current = false;
    if (results->recorded)
        return 0;
    if (queue->limits.boot_id)
        hwf_text_set(&queue->results->boot_id, queue->limits.boot_id);

    int r = hwf_plan_cpus(&queue->plan, &input);
    if (r >= 0 && queue->has_probes && results->settings->accelerators)
        r = hwf_plan_accelerators(&offered, &results->facts);
    HWF_EACH(step, offered.steps)
        if (r >= 0)
            r = hwf_accelerator_shows_users(&step->accelerator, queue->limits.kfd_answers)
                    ? hwf_plan_accelerator(&queue->plan, &step->accelerator)
                    : hwf_strings_add(&queue->unwatched, step->device.text);
    return r;
}

bool hwf_background_queue_has_cpus(const struct hwf_background_queue *queue, struct hwf_error *reason)
{
    if (queue->plan.steps.count > 0 && queue->plan.steps.items[0].executor == HWF_ON_CPUS)
        return true;
    hwf_error_set(reason, "no usable CPU: see the settings cpus and housekeeping-cpus, and the cpuset");
    return false;
}

/* Each node takes its own place in the window, by its name, so that a fleet does not draw its peak power at once. */
static int64_t stagger_usec(const struct hwf_background_queue *queue)
{
    const struct hwf_calibration_settings *settings = queue->results->settings;
    int64_t window = settings->stagger_usec;
    uint64_t hash = hwf_stable_hash(queue->results->facts.topology.hostname);

    if (settings->max_age_usec > 0)
        window = HWF_MIN(window, settings->max_age_usec / 4);
    return window > 0 ? (int64_t)(hash % (uint64_t)window) : 0;
}

static struct need sooner(struct need a, struct need b)
{
    struct need need = a.turn_usec <= b.turn_usec ? a : b;

    need.from_usec = HWF_MIN(a.from_usec, b.from_usec);
    return need;
}

/* NULL unless this very result is to be measured again. */
static const struct hwf_recheck *recheck_of(const struct hwf_background_queue *queue, const struct hwf_result *result)
{
    HWF_EACH(recheck, queue->rechecks)
        if (recheck->result.measured_at.usec == result->measured_at.usec &&
            hwf_result_same_figure(&recheck->result, result))
            return recheck;
    return NULL;
}

/* The windows that follow the first are no new measurement. */
static int64_t began_at_usec(const struct hwf_result *result)
{
    return result->first_window_at.known ? result->first_window_at.usec : result->measured_at.usec;
}

/* A new driver or microcode is as good a reason as a reboot to try again. */
static bool wrong_answer_stands(const struct hwf_background_queue *queue, const struct hwf_cache_entry *entry,
                                struct hwf_now now)
{
    return hwf_result_is_wrong(&entry->result) && entry->conditions.boot_id && !is_of_earlier_boot(queue, entry) &&
           hwf_results_stale_at(queue->results, entry, now.time) != 0 && !recheck_of(queue, &entry->result);
}

static struct need need_of_entry(const struct hwf_background_queue *queue, const struct hwf_cache_entry *entry,
                                 struct hwf_now now)
{
    if (!entry || hwf_cache_worth(&entry->result) == HWF_WORTH_NOTHING)
        return (struct need){0, 0};
    if (wrong_answer_stands(queue, entry, now))
        return (struct need){HWF_NEVER, HWF_NEVER};

    /* A boot resets a GPU's counts of errors, and only a benchmark shows that it still works. */
    int64_t stale_at = is_of_earlier_boot(queue, entry) ? 0 : hwf_results_stale_at(queue->results, entry, now.time);
    int64_t started_at = now.time.usec - (now.usec - queue->started_usec);
    struct need need = {stale_at,
                        stale_at == HWF_NEVER ? HWF_NEVER : HWF_MAX(stale_at, started_at) + stagger_usec(queue)};
    const struct hwf_recheck *recheck = recheck_of(queue, &entry->result);
    if (!recheck)
        return need;

    unsigned doublings = recheck->count < PROMPT_RECHECKS ? 0 : recheck->count - PROMPT_RECHECKS + 1;
    int64_t delay = RECHECK_DELAY * queue->results->settings->idle_after_usec
                    << HWF_MIN(doublings, MAX_RECHECK_DOUBLINGS);
    return sooner(need, (struct need){.turn_usec = began_at_usec(&entry->result) + delay, .cause = FOR_RECHECK});
}

/* Results from before a measurement failed are no evidence that the GPU works, however fresh they are. */
static bool has_failed_since(const struct hwf_background_queue *queue, const struct hwf_step *step,
                             const struct hwf_result *result)
{
    HWF_EACH(error, queue->results->facts.gpus.errors)
        if (hwf_text_equal(error->operation, HWF_PROBE_MEASURE) && error->cause != HWF_CAUSE_OWN &&
            error->pci_address && hwf_text_equal(error->pci_address, step->accelerator.pci_address) &&
            result->measured_at.usec <= error->occurred_at.usec)
            return true;
    return false;
}

/* Of one benchmark on an accelerator, which may have a result for each peer. */
static struct need need_on_accelerator(const struct hwf_background_queue *queue, const struct hwf_step *step,
                                       const char *name, struct hwf_now now)
{
    const struct hwf_cache_entry *newest = NULL;

    HWF_EACH(entry, hwf_results_machine(queue->results)->entries) {
        if (!hwf_text_equal(entry->result.device, step->device.text) || !hwf_text_equal(entry->result.name, name) ||
            !hwf_results_holds(queue->results, entry))
            continue;
        if (recheck_of(queue, &entry->result))
            return need_of_entry(queue, entry, now);
        if (!newest || entry->result.measured_at.usec > newest->result.measured_at.usec)
            newest = entry;
    }
    return need_of_entry(queue, newest && has_failed_since(queue, step, &newest->result) ? NULL : newest, now);
}

/* Whether running STEP would replace RECHECK, which is not the step's own result. */
static bool comes_with(const struct hwf_step *step, const struct hwf_result *recheck)
{
    bool is_core = hwf_step_has_cores(step) && hwf_part_of(recheck->device).type == HWF_PART_CORE &&
                   (!recheck->cpus || hwloc_bitmap_intersects(recheck->cpus, step->cpus));

    return hwf_text_equal(recheck->name, step->benchmark->name) &&
           (is_core || (!step->partial && hwf_text_equal(recheck->device, step->alias.text)));
}

/* NULL where there is none, or it is of other cores. That of a whole part serves while only some cores are usable. */
static const struct hwf_cache_entry *entry_of(const struct hwf_background_queue *queue, const struct hwf_step *step)
{
    struct hwf_result key = hwf_step_key(step);
    const struct hwf_cache_entry *entry = hwf_results_find(queue->results, &key);
    hwloc_const_bitmap_t cpus = entry ? entry->result.cpus : NULL;

    if (entry && entry->result.partial)
        return step->partial && cpus && hwloc_bitmap_isequal(cpus, step->cpus) ? entry : NULL;
    return cpus && !step->partial && hwloc_bitmap_weight(cpus) != hwloc_bitmap_weight(step->cpus) ? NULL : entry;
}

static struct need need_of_measurement(const struct hwf_background_queue *queue, const struct hwf_step *step,
                                       const struct hwf_cache_entry *entry, struct hwf_now now)
{
    struct need need = need_of_entry(queue, entry, now);
    HWF_EACH(recheck, queue->rechecks) {
        const struct hwf_cache_entry *other =
            comes_with(step, &recheck->result) ? hwf_results_find(queue->results, &recheck->result) : NULL;
        if (other && recheck_of(queue, &other->result))
            need = sooner(need, need_of_entry(queue, other, now));
    }
    return need;
}

static bool has_windows(const struct hwf_background_queue *queue, const struct hwf_step *step)
{
    return queue->results->settings->repeat && hwf_step_has_windows(step);
}

/* A figure that is not sure is still a result, so a step that can no longer run lacks nothing. */
static struct need need_of_window(const struct hwf_background_queue *queue, const struct hwf_step *step,
                                  const struct hwf_cache_entry *entry, struct hwf_now now)
{
    struct need never = {.from_usec = HWF_NEVER, .turn_usec = HWF_NEVER};

    if (!entry || !has_windows(queue, step) || step->throttled || step->buffer_bytes < step->min_bytes ||
        hwf_results_stale_at(queue->results, entry, now.time) <= now.time.usec)
        return never;
    struct hwf_next_window next = hwf_windows_next(&entry->windows, &entry->result, now.time);
    if (next.in_try)
        return (struct need){.turn_usec = next.at_usec, .cause = FOR_NEXT_WINDOW};
    if (next.at_usec == HWF_NEVER)
        return never;
    int64_t at_usec = next.at_usec + (next.is_soon ? 0 : stagger_usec(queue));
    return (struct need){.from_usec = at_usec, .turn_usec = at_usec, .cause = FOR_NEXT_TRY};
}

static struct need need_on_cpus(const struct hwf_background_queue *queue, const struct hwf_step *step,
                                struct hwf_now now)
{
    const struct hwf_cache_entry *entry = entry_of(queue, step);
    struct need need = need_of_measurement(queue, step, entry, now);

    return need.turn_usec <= now.time.usec ? need : sooner(need, need_of_window(queue, step, entry, now));
}

bool hwf_background_queue_continues(const struct hwf_background_queue *queue, const struct hwf_step *step,
                                    struct hwf_now now)
{
    if (!has_windows(queue, step))
        return false;

    struct need need = need_on_cpus(queue, step, now);
    const struct hwf_cache_entry *entry = entry_of(queue, step);
    if (need.cause == FOR_NEXT_WINDOW || (need.cause == FOR_NEXT_TRY && need.turn_usec <= now.time.usec))
        return true;
    return entry && need.turn_usec > now.time.usec && hwf_windows_in_try(&entry->windows, now.time);
}

static struct need need_of_step(const struct hwf_background_queue *queue, const struct hwf_step *step,
                                struct hwf_now now)
{
    struct need need =
        step->executor == HWF_ON_CPUS ? need_on_cpus(queue, step, now) : (struct need){HWF_NEVER, HWF_NEVER};

    HWF_EACH(name, step->accelerator.benchmarks)
        need = sooner(need, need_on_accelerator(queue, step, *name, now));
    return need;
}

static struct hwf_backoff *backoff_of(const struct hwf_background_queue *queue, const struct hwf_step *step)
{
    HWF_EACH(backoff, queue->backoffs)
        if (hwf_text_equal(backoff->label.text, hwf_step_label(step).text))
            return backoff;
    return NULL;
}

/* Whether running STEP could never give a result that the cache would keep. */
static bool is_blocked(const struct hwf_background_queue *queue, const struct hwf_step *step, struct hwf_error *reason)
{
    if (step->throttled) {
        hwf_error_set(reason, "a CPU quota allows %.3g cores, and %s needs %d", queue->limits.quota_cores.value,
                      hwf_step_label(step).text, hwloc_bitmap_weight(step->cpus));
        return true;
    }
    struct hwf_result key = step->partial ? hwf_step_key(step) : (struct hwf_result){0};
    const struct hwf_cache_entry *entry = step->partial ? hwf_results_find(queue->results, &key) : NULL;
    if (entry && hwf_cache_worth(&entry->result) == HWF_WORTH_WHOLE) {
        hwf_error_set(reason, "%s cannot be measured again, since some of its cores are no longer usable",
                      hwf_step_label(step).text);
        return true;
    }
    return !hwf_step_fits(step, reason);
}

static void say_once(struct hwf_error *first, const char *message)
{
    if (!*first->message)
        hwf_error_set(first, "%s", message);
}

static void note_change(struct hwf_plan_status *status, int64_t at_usec, struct hwf_now now)
{
    if (at_usec > now.time.usec)
        status->changes_at_usec = HWF_MIN(status->changes_at_usec, at_usec);
}

/* Returns when the step may start, by the wall clock; HWF_NEVER unless it is due. */
static int64_t count_step(const struct hwf_background_queue *queue, const struct hwf_step *step, struct hwf_now now,
                          struct hwf_plan_status *status)
{
    const struct hwf_backoff *backoff = backoff_of(queue, step);
    int64_t rest_usec = backoff ? backoff->until_usec - now.usec : 0;
    struct need need = need_of_step(queue, step, now);
    bool is_window = need.cause == FOR_NEXT_WINDOW || need.cause == FOR_NEXT_TRY;
    struct hwf_error reason;

    if (need.cause == FOR_NEXT_WINDOW)
        note_change(status, entry_of(queue, step)->windows.try_ends_at.usec, now);
    if (need.from_usec > now.time.usec || (need.cause == FOR_NEXT_TRY && rest_usec > 0)) {
        if (is_window)
            note_change(status, HWF_MAX(need.turn_usec, now.time.usec + rest_usec), now);
        status->done++;
        return HWF_NEVER;
    }
    if (is_blocked(queue, step, &reason)) {
        say_once(&status->blocked, reason.message);
        return HWF_NEVER;
    }
    status->work_left_usec += step->estimate_usec;
    if (!is_window && has_windows(queue, step))
        status->work_left_usec += hwf_windows_estimate_usec(step->estimate_usec);
    if (rest_usec > 0) {
        say_once(backoff->failed ? &status->blocked : &status->later, backoff->reason.message);
        note_change(status, now.time.usec + rest_usec, now);
        return HWF_NEVER;
    }
    if (need.turn_usec > now.time.usec && need.cause != FOR_NEXT_WINDOW) {
        say_once(&status->later, need.cause == FOR_FRESHNESS
                                     ? "stale results are measured again at this node's turn in the fleet"
                                     : "a result that looks wrong is measured again after a pause");
        note_change(status, need.turn_usec, now);
        return HWF_NEVER;
    }
    status->due++;
    return need.turn_usec;
}

void hwf_background_queue_update(struct hwf_background_queue *queue, struct hwf_now now)
{
    struct hwf_plan_status *status = &queue->status;

    if (queue->status_is_current && now.time.usec < status->changes_at_usec)
        return;
    *status = (struct hwf_plan_status){.changes_at_usec = HWF_NEVER};
    /* A reboot may have been the repair, and the drained node waits for the evidence. */
    HWF_EACH(entry, hwf_results_machine(queue->results)->entries)
        if (hwf_result_is_wrong(&entry->result) && is_of_earlier_boot(queue, entry))
            hwf_background_queue_recheck(queue, &entry->result);
    HWF_EACH(step, queue->plan.steps)
        count_step(queue, step, now, status);
    HWF_EACH(entry, hwf_results_machine(queue->results)->entries)
        note_change(status, hwf_results_stale_at(queue->results, entry, now.time), now);
    hwf_background_queue_has_cpus(queue, &status->blocked);
    queue->status_is_current = true;
}

struct question {
    const struct hwf_background_queue *queue;
    struct hwf_now now;
};

static bool is_needed(const struct hwf_step *step, const char *benchmark, const void *userdata)
{
    const struct question *asked = userdata;
    struct need need = step->executor == HWF_ON_CPUS ? need_on_cpus(asked->queue, step, asked->now)
                                                     : need_on_accelerator(asked->queue, step, benchmark, asked->now);

    return need.from_usec <= asked->now.time.usec;
}

bool hwf_background_queue_narrow(const struct hwf_background_queue *queue, struct hwf_step *step, struct hwf_now now)
{
    return hwf_step_narrow(step, is_needed, &(struct question){.queue = queue, .now = now});
}

int hwf_background_queue_put(struct hwf_background_queue *queue, const struct hwf_result *result,
                             struct hwf_window_use use, struct hwf_now now)
{
    const struct hwf_cache_entry *held = hwf_results_find(queue->results, result);

    if (held && wrong_answer_stands(queue, held, now) && !hwf_result_is_wrong(result))
        return 0;
    return hwf_results_put_window(queue->results, result, use);
}

int hwf_background_queue_recheck(struct hwf_background_queue *queue, const struct hwf_result *result)
{
    struct hwf_recheck *recheck = NULL;

    if (recheck_of(queue, result))
        return 0;
    HWF_EACH(earlier, queue->rechecks)
        if (hwf_result_same_figure(&earlier->result, result))
            recheck = earlier;

    bool follows = recheck && result->measured_at.usec - recheck->result.measured_at.usec < HWF_DAY;
    if (!recheck && !(recheck = HWF_LIST_ADD(queue->rechecks)))
        return -ENOMEM;
    recheck->count = follows ? recheck->count + (began_at_usec(result) != began_at_usec(&recheck->result)) : 0;
    hwf_result_clear(&recheck->result);
    queue->status_is_current = false;
    return hwf_record_fill(&hwf_result_record, &recheck->result, result) < 0 ? -ENOMEM : 1;
}

static void explain_memory_side_cache(const struct hwf_topology *topology, struct hwf_error *text)
{
    HWF_EACH(node, topology->numa_nodes)
        if (hwf_cache_holds_buffer(node) && !*text->message)
            hwf_error_set(
                text, "the memory figures are those of a memory-side cache, %s on NUMA node %d, which holds any buffer",
                hwf_format_bytes(node->memory_side_cache_bytes.value).text, (int)node->id);
}

int hwf_background_queue_describe_limits(const struct hwf_background_queue *queue, struct hwf_strings *out)
{
    const struct hwf_limits *limits = &queue->limits;
    const struct hwf_step *first = queue->plan.steps.count > 0 ? queue->plan.steps.items : NULL;
    struct hwf_error text[5] = {0};

    hwf_limits_explain_cpus(limits, first && first->partial, &text[0]);
    if (first && first->throttled)
        hwf_error_set(&text[1], "a CPU quota allows %.3g cores", limits->quota_cores.value);
    HWF_EACH(step, queue->plan.steps)
        if (!hwf_step_fits(step, &text[2]))
            break;
    hwf_limits_explain_housekeeping(limits, &queue->results->facts.topology, &text[3]);
    explain_memory_side_cache(&queue->results->facts.topology, &text[4]);

    out->known = true;
    for (size_t i = 0; i < HWF_COUNT(text); i++)
        if (*text[i].message && hwf_strings_add(out, text[i].message) < 0)
            return -ENOMEM;
    HWF_EACH(device, queue->unwatched) {
        hwf_error_set(text, "%s is measured only on request, since its users cannot be seen", *device);
        if (hwf_strings_add(out, text->message) < 0)
            return -ENOMEM;
    }
    return 0;
}

static bool has_work(struct hwf_queue *base, struct hwf_now now)
{
    struct hwf_background_queue *queue = (struct hwf_background_queue *)base;

    if (base->wake_usec <= now.usec)
        base->wake_usec = 0;
    hwf_background_queue_update(queue, now);
    return queue->enabled && queue->status.due > 0;
}

/* The turn goes on through the pause between two windows, which is far shorter than the wait for a new one. */
static bool next(struct hwf_queue *base, size_t *position, struct hwf_now now, struct hwf_step *ret)
{
    struct hwf_background_queue *queue = (struct hwf_background_queue *)base;

    if (*position == 0)
        base->wake_usec = 0;
    while (*position < queue->plan.steps.count) {
        const struct hwf_step *step = &queue->plan.steps.items[(*position)++];
        int64_t at_usec = count_step(queue, step, now, &(struct hwf_plan_status){0});

        if (at_usec <= now.time.usec && hwf_step_copy(ret, step) >= 0 && hwf_background_queue_narrow(queue, ret, now)) {
            ret->yield = true;
            return true;
        }
        hwf_step_clear(ret);
        if (at_usec > now.time.usec && at_usec != HWF_NEVER)
            base->wake_usec =
                HWF_MIN(base->wake_usec ? base->wake_usec : HWF_NEVER, now.usec + at_usec - now.time.usec);
    }
    return false;
}

static int64_t pause_usec(const struct hwf_background_queue *queue, const struct hwf_step_report *report,
                          unsigned count)
{
    int64_t first = HWF_MAX(queue->results->settings->idle_after_usec, HWF_SECOND);
    unsigned doublings = HWF_MIN(count, MAX_BACKOFF_DOUBLINGS);

    if (report->status == HWF_STEP_YIELDED)
        return HWF_MAX(first / REST_AFTER_YIELDS, HWF_SECOND) << HWF_MIN(count, MAX_YIELD_DOUBLINGS);
    if (report->tells_of_node)
        return HWF_MIN(HWF_MIN(first, FIRST_RETRY_USEC) << doublings, MAX_RETRY_USEC);
    return first * (report->status == HWF_STEP_FAILED ? 10 : 1) << doublings;
}

static void back_off(struct hwf_background_queue *queue, const struct hwf_step *step,
                     const struct hwf_step_report *report, const struct hwf_error *reason, struct hwf_now now)
{
    struct hwf_backoff *backoff = backoff_of(queue, step);

    if (!backoff && !(backoff = HWF_LIST_ADD(queue->backoffs)))
        return;
    backoff->label = hwf_step_label(step);
    if (report->status == HWF_STEP_YIELDED && ++backoff->yields < YIELDS_BEFORE_BACKOFF)
        return;
    *backoff = (struct hwf_backoff){.label = backoff->label,
                                    .reason = *reason,
                                    .failed = report->status == HWF_STEP_FAILED,
                                    .count = backoff->count + 1,
                                    .until_usec = now.usec + pause_usec(queue, report, backoff->count)};
}

/* A step has succeeded only if it is no longer due: a limited result, or one that is stale at once, is no success. */
static void take_report(struct hwf_queue *base, const struct hwf_step *step, const struct hwf_step_report *report,
                        struct hwf_now now)
{
    struct hwf_background_queue *queue = (struct hwf_background_queue *)base;
    struct hwf_window_use use = {.continues = hwf_background_queue_continues(queue, step, now),
                                 .repeats = has_windows(queue, step)};
    struct hwf_backoff *backoff = backoff_of(queue, step);
    struct hwf_error reason = report->reason;

    HWF_EACH(result, report->results)
        hwf_background_queue_put(queue, result, use, now);
    if (report->status == HWF_STEP_RUNNING)
        return;
    if (report->status == HWF_STEP_DONE)
        hwf_error_set(&reason, "%s gave a result that is limited or already stale", hwf_step_label(step).text);
    if (report->status == HWF_STEP_YIELDED)
        hwf_error_set(&reason, "%s was paused again and again: %s", hwf_step_label(step).text, reason.message);

    struct need need = need_of_step(queue, step, now);
    if (report->status != HWF_STEP_DONE || need.turn_usec <= now.time.usec) {
        back_off(queue, step, report, &reason, now);
        return;
    }

    /* Counting all steps afresh is left to the end of the turn. */
    queue->status.done = HWF_MIN(queue->status.done + (need.cause != FOR_NEXT_WINDOW), queue->plan.steps.count);
    queue->status.work_left_usec = HWF_MAX(queue->status.work_left_usec - step->estimate_usec, 0);
    if (backoff)
        *backoff = queue->backoffs.items[--queue->backoffs.count];
}

static void stop(struct hwf_queue *base, HWF_UNUSED const char *why, HWF_UNUSED struct hwf_now now)
{
    base->wake_usec = 0;
    ((struct hwf_background_queue *)base)->status_is_current = false;
}

void hwf_background_queue_init(struct hwf_background_queue *queue, struct hwf_results *results, struct hwf_now now)
{
    static const struct hwf_queue_type type = {.has_work = has_work, .next = next, .report = take_report, .stop = stop};

    *queue = (struct hwf_background_queue){
        .base = {.type = &type, .waits_for_idle = true}, .results = results, .started_usec = now.usec};
}
