#include "calibrate/queue_background.h"

#include "base/clock.h"
#include "base/cpus.h"
#include "base/text.h"
#include "calibrate/runner.h"

#define NEVER INT64_MAX
/* In units of idle-after. A passing slowness lasts seconds, and a second look at once would only see it again. */
#define DOUBT_DELAY 4
#define MAX_SETBACK_DOUBLINGS 8
#define YIELDS_BEFORE_SETBACK 4

/* When work on a result starts to be needed, and when it is this node's turn to do it. */
struct need {
    int64_t from_usec;
    int64_t turn_usec;
    bool doubt; /* rather than staleness, sets the turn */
};

void hwf_backlog_clear(struct hwf_backlog *backlog)
{
    hwf_limits_clear(&backlog->limits);
    hwf_plan_clear(&backlog->plan);
    HWF_EACH(doubt, backlog->doubts)
        hwf_result_clear(doubt);
    free(backlog->doubts.items);
    HWF_EACH(setback, backlog->setbacks)
        free(setback->reason);
    free(backlog->setbacks.items);
    *backlog = (struct hwf_backlog){backlog->ledger, backlog->started_usec};
}

int hwf_backlog_plan(struct hwf_backlog *backlog)
{
    const struct hwf_results *ledger = backlog->ledger;
    const struct hwf_scheduler_setup *setup = ledger->setup;
    struct hwf_plan_input input = {&ledger->facts.topology, &backlog->limits, ledger->features};

    hwf_limits_clear(&backlog->limits);
    hwf_plan_clear(&backlog->plan);
    if (setup->recorded)
        return 0;
    int r = hwf_limits_read(setup->root, setup->settings, &backlog->limits);
    if (r >= 0)
        r = hwf_plan_cpus(&backlog->plan, &input);
    if (r >= 0 && setup->prober && setup->settings->accelerators)
        r = hwf_plan_accelerators(&backlog->plan, &ledger->facts);
    return r;
}

bool hwf_backlog_reaches_cpus(const struct hwf_backlog *backlog, struct hwf_error *reason)
{
    if (backlog->plan.steps.count > 0 && backlog->plan.steps.items[0].benchmark)
        return true;
    hwf_error_set(reason, "no CPU is within reach: see the setting cpus, and the cpuset");
    return false;
}

/* Each node takes its own place in the window, by its name, so that a fleet does not draw its peak power at once. */
static int64_t stagger_usec(const struct hwf_backlog *backlog)
{
    const struct hwf_calibration_settings *settings = backlog->ledger->setup->settings;
    int64_t window = settings->stagger_usec;
    uint64_t hash = hwf_stable_hash(backlog->ledger->facts.topology.hostname);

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

static bool is_in_doubt(const struct hwf_backlog *backlog, const struct hwf_result *result)
{
    HWF_EACH(doubt, backlog->doubts)
        if (doubt->measured_at.usec == result->measured_at.usec && hwf_result_same_figure(doubt, result))
            return true;
    return false;
}

static struct need need_of_entry(const struct hwf_backlog *backlog, const struct hwf_cache_entry *entry,
                                 struct hwf_time now)
{
    if (!entry || hwf_cache_worth(&entry->result) == HWF_WORTH_NOTHING)
        return (struct need){0, 0};

    int64_t stale_at = hwf_results_stale_at(backlog->ledger, entry, now);
    int64_t started_at = now.usec - (hwf_monotonic_usec() - backlog->started_usec);
    struct need need = {stale_at, stale_at == NEVER ? NEVER : HWF_MAX(stale_at, started_at) + stagger_usec(backlog)};
    if (!is_in_doubt(backlog, &entry->result))
        return need;
    int64_t delay = DOUBT_DELAY * backlog->ledger->setup->settings->idle_after_usec;
    return sooner(need, (struct need){0, entry->result.measured_at.usec + delay, true});
}

/* Of one benchmark on an accelerator, which may have a result for each peer. */
static struct need need_on_accelerator(const struct hwf_backlog *backlog, const struct hwf_planned_step *step,
                                       const char *name, struct hwf_time now)
{
    const struct hwf_cache_entry *newest = NULL;

    HWF_EACH(entry, hwf_results_machine(backlog->ledger)->entries) {
        if (!hwf_text_equal(entry->result.device, step->device.text) || !hwf_text_equal(entry->result.name, name) ||
            !hwf_results_holds(backlog->ledger, entry))
            continue;
        if (is_in_doubt(backlog, &entry->result))
            return need_of_entry(backlog, entry, now);
        if (!newest || entry->result.measured_at.usec > newest->result.measured_at.usec)
            newest = entry;
    }
    return need_of_entry(backlog, newest, now);
}

/* Whether running STEP would replace DOUBT, which is not the step's own result. */
static bool comes_with(const struct hwf_planned_step *step, const struct hwf_result *doubt)
{
    bool is_core = hwf_planned_step_has_cores(step) && hwf_text_after(doubt->device, "core:") &&
                   (!doubt->cpus || hwloc_bitmap_intersects(doubt->cpus, step->cpus));

    return hwf_text_equal(doubt->name, step->benchmark->name) &&
           (is_core || (!step->partial && hwf_text_equal(doubt->device, step->alias.text)));
}

static struct need need_on_cpus(const struct hwf_backlog *backlog, const struct hwf_planned_step *step,
                                struct hwf_time now)
{
    struct hwf_result key = hwf_planned_step_key(step);
    const struct hwf_cache_entry *entry = hwf_results_find(backlog->ledger, &key);

    if (entry && entry->result.partial &&
        (!step->partial || !entry->result.cpus || !hwloc_bitmap_isequal(entry->result.cpus, step->cpus)))
        entry = NULL;
    struct need need = need_of_entry(backlog, entry, now);
    HWF_EACH(doubt, backlog->doubts) {
        const struct hwf_cache_entry *other = comes_with(step, doubt) ? hwf_results_find(backlog->ledger, doubt) : NULL;
        if (other && is_in_doubt(backlog, &other->result))
            need = sooner(need, need_of_entry(backlog, other, now));
    }
    return need;
}

static struct need need_of_step(const struct hwf_backlog *backlog, const struct hwf_planned_step *step,
                                struct hwf_time now)
{
    struct need need = step->benchmark ? need_on_cpus(backlog, step, now) : (struct need){NEVER, NEVER};

    HWF_EACH(name, step->accelerator.benchmarks)
        need = sooner(need, need_on_accelerator(backlog, step, *name, now));
    return need;
}

static struct hwf_setback *setback_of(const struct hwf_backlog *backlog, const struct hwf_planned_step *step)
{
    HWF_EACH(setback, backlog->setbacks)
        if (hwf_text_equal(setback->label.text, hwf_planned_step_label(step).text))
            return setback;
    return NULL;
}

/* Whether running STEP could never give a result that the cache would keep. */
static bool is_blocked(const struct hwf_backlog *backlog, const struct hwf_planned_step *step, struct hwf_error *reason)
{
    if (!step->benchmark)
        return false;
    int workers = hwloc_bitmap_weight(step->cpus);
    if (hwf_limits_throttle(&backlog->limits, workers)) {
        hwf_error_set(reason, "a CPU quota allows %.3g cores, and %s needs %d", backlog->limits.quota_cores.value,
                      hwf_planned_step_label(step).text, workers);
        return true;
    }
    struct hwf_result key = hwf_planned_step_key(step);
    const struct hwf_cache_entry *entry = step->partial ? hwf_results_find(backlog->ledger, &key) : NULL;
    if (entry && hwf_cache_worth(&entry->result) == HWF_WORTH_WHOLE) {
        hwf_error_set(reason, "%s cannot be measured again, since some of its cores are now out of reach",
                      hwf_planned_step_label(step).text);
        return true;
    }
    return !hwf_planned_step_fits(step, reason);
}

static void say_once(struct hwf_error *first, const char *message)
{
    if (!*first->message)
        hwf_error_set(first, "%s", message);
}

static void note_change(struct hwf_survey *survey, int64_t at_usec, struct hwf_time now)
{
    if (at_usec > now.usec)
        survey->changes_at_usec = HWF_MIN(survey->changes_at_usec, at_usec);
}

static void survey_step(const struct hwf_backlog *backlog, const struct hwf_planned_step *step, struct hwf_time now,
                        struct hwf_survey *survey)
{
    const struct hwf_setback *setback = setback_of(backlog, step);
    int64_t rest_usec = setback ? setback->until_usec - hwf_monotonic_usec() : 0;
    struct need need = need_of_step(backlog, step, now);
    struct hwf_error reason;

    if (need.from_usec > now.usec) {
        survey->done++;
        return;
    }
    if (is_blocked(backlog, step, &reason)) {
        say_once(&survey->blocked, reason.message);
        return;
    }
    survey->work_left_usec += step->estimate_usec;
    if (rest_usec > 0) {
        say_once(setback->failed ? &survey->blocked : &survey->later, setback->reason);
        note_change(survey, now.usec + rest_usec, now);
    } else if (need.turn_usec > now.usec) {
        say_once(&survey->later, need.doubt ? "a result that looks wrong is measured again after a pause"
                                            : "stale results are measured again at this node's turn in the fleet");
        note_change(survey, need.turn_usec, now);
    } else {
        survey->due++;
    }
}

struct hwf_survey hwf_backlog_survey(const struct hwf_backlog *backlog, struct hwf_time now)
{
    struct hwf_survey survey = {.steps = backlog->plan.steps.count, .changes_at_usec = NEVER};

    HWF_EACH(step, backlog->plan.steps)
        survey_step(backlog, step, now, &survey);
    HWF_EACH(entry, hwf_results_machine(backlog->ledger)->entries)
        note_change(&survey, hwf_results_stale_at(backlog->ledger, entry, now), now);
    hwf_backlog_reaches_cpus(backlog, &survey.blocked);
    return survey;
}

bool hwf_backlog_is_due(const struct hwf_backlog *backlog, const struct hwf_planned_step *step, struct hwf_time now)
{
    struct hwf_survey survey = {.changes_at_usec = NEVER};

    survey_step(backlog, step, now, &survey);
    return survey.due > 0;
}

bool hwf_backlog_narrow(const struct hwf_backlog *backlog, struct hwf_planned_step *step, struct hwf_time now)
{
    struct hwf_strings *names = &step->accelerator.benchmarks;
    size_t kept = 0;

    if (step->benchmark)
        return need_on_cpus(backlog, step, now).from_usec <= now.usec;
    HWF_EACH(name, *names) {
        if (need_on_accelerator(backlog, step, *name, now).from_usec <= now.usec)
            names->items[kept++] = *name;
        else
            free(*name);
    }
    names->count = kept;
    return kept > 0;
}

int hwf_backlog_doubt(struct hwf_backlog *backlog, const struct hwf_result *result)
{
    struct hwf_result *doubt = NULL;

    if (is_in_doubt(backlog, result))
        return 0;
    HWF_EACH(earlier, backlog->doubts)
        if (hwf_result_same_figure(earlier, result))
            doubt = earlier;
    if (!doubt && !(doubt = HWF_LIST_ADD(backlog->doubts)))
        return -ENOMEM;
    hwf_result_clear(doubt);
    return hwf_record_fill(&hwf_result_record, doubt, result) < 0 ? -ENOMEM : 1;
}

void hwf_backlog_set_back(struct hwf_backlog *backlog, const struct hwf_planned_step *step, bool failed,
                          const char *reason)
{
    int64_t first = HWF_MAX(backlog->ledger->setup->settings->idle_after_usec, HWF_SECOND) * (failed ? 10 : 1);
    struct hwf_setback *setback = setback_of(backlog, step);
    HWF_AUTO_FREE char *copy = strdup(reason);

    if (!copy || (!setback && !(setback = HWF_LIST_ADD(backlog->setbacks))))
        return;
    free(setback->reason);
    setback->reason = HWF_TAKE(copy);
    setback->label = hwf_planned_step_label(step);
    setback->failed = failed;
    setback->until_usec = hwf_monotonic_usec() + (first << HWF_MIN(setback->count, MAX_SETBACK_DOUBLINGS));
    setback->count++;
}

void hwf_backlog_yielded(struct hwf_backlog *backlog, const struct hwf_planned_step *step, unsigned in_a_row,
                         const char *reason)
{
    struct hwf_error text;

    if (in_a_row < YIELDS_BEFORE_SETBACK || hwf_planned_step_is_summary(step))
        return;
    hwf_error_set(&text, "%s gave way again and again: %s", hwf_planned_step_label(step).text, reason);
    hwf_backlog_set_back(backlog, step, false, text.message);
}

void hwf_backlog_succeeded(struct hwf_backlog *backlog, const struct hwf_planned_step *step)
{
    struct hwf_setback *setback = setback_of(backlog, step);

    if (setback) {
        free(setback->reason);
        *setback = backlog->setbacks.items[--backlog->setbacks.count];
    }
}

int hwf_backlog_describe_limits(const struct hwf_backlog *backlog, struct hwf_strings *out)
{
    const struct hwf_limits *limits = &backlog->limits;
    const struct hwf_planned_step *first = backlog->plan.steps.count > 0 ? backlog->plan.steps.items : NULL;
    HWF_AUTO_FREE char *cpus = hwf_cpus_format(limits->cpus);
    struct hwf_error text[3] = {0};

    if (first && first->partial && cpus)
        hwf_error_set(&text[0], "only CPUs %s are within reach, so the summary cannot be measured", cpus);
    if (first && first->cpus && hwf_limits_throttle(limits, hwloc_bitmap_weight(first->cpus)))
        hwf_error_set(&text[1], "a CPU quota allows %.3g cores", limits->quota_cores.value);
    HWF_EACH(step, backlog->plan.steps)
        if (!hwf_planned_step_fits(step, &text[2]))
            break;

    out->known = true;
    for (size_t i = 0; i < HWF_COUNT(text); i++)
        if (*text[i].message && hwf_strings_add(out, text[i].message) < 0)
            return -ENOMEM;
    return 0;
}
