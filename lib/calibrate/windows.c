#include "calibrate/windows.h"

#include "base/clock.h"
#include "base/quantile.h"
#include "base/text.h"

HWF_DEFINE_RECORD(hwf_window, "Window") = {
    HWF_FIELD(hwf_window, value, "The figure of this window alone."),
    {0},
};

HWF_DEFINE_RECORD(hwf_windows, "Windows") = {
    HWF_RECORDS(hwf_windows, recent, hwf_window, "Those from which the result is built, oldest first."),
    HWF_FIELD(hwf_windows, tries, "How often the windows were taken up, after pauses of minutes or hours."),
    HWF_FIELD(hwf_windows, try_ends_at, "Until when further windows follow within seconds."),
    {0},
};

#define MAX_KEPT 12
#define MIN_WINDOWS 5
/* So many windows decide a figure, and have to agree. */
#define DECIDING 3
/* A last window that is this far off may be the first of a lasting change, so it is never the end of a sure figure. */
#define CHANGE 0.1
/* After a longer gap anything may have happened to the node. */
#define MAX_GAP_USEC HWF_MINUTE
/* Each pause is three times the one before, so the last try comes after some 20 hours. */
#define FIRST_REST_USEC (10 * HWF_MINUTE)
#define MAX_TRIES 6

struct rules {
    bool takes_best; /* noise only slows what shares nothing; for the rest, the median counts */
    double agreement;
    size_t kept; /* older windows drop out, so that they cannot outvote a change */
    size_t min_windows;
    int64_t min_span_usec;
};

static const struct rules for_memory = {.agreement = 0.05, .kept = MIN_WINDOWS, .min_windows = MIN_WINDOWS};
static const struct rules for_cores = {
    .takes_best = true, .agreement = 0.03, .kept = MIN_WINDOWS, .min_windows = MIN_WINDOWS};
/* An unseen tenant shares a core for up to 15 s at a time, in which all windows agree on too low a figure. */
static const struct rules for_cores_of_guest = {
    .takes_best = true, .agreement = 0.03, .kept = MAX_KEPT, .min_windows = 8, .min_span_usec = 20 * HWF_SECOND};

static const struct rules *rules_of(const struct hwf_result *result, bool in_guest)
{
    const struct hwf_benchmark *benchmark = hwf_benchmark_find(result->name);

    if (!benchmark || benchmark->level != HWF_LEVEL_REGISTERS)
        return &for_memory;
    return in_guest ? &for_cores_of_guest : &for_cores;
}

bool hwf_step_has_windows(const struct hwf_step *step)
{
    return step->executor == HWF_ON_CPUS && step->benchmark && step->benchmark->watched && !step->partial &&
           (step->scope & (HWF_SCOPE_NODE | HWF_SCOPE_KIND));
}

static bool is_within(double value, double figure, double share)
{
    return fabs(value - figure) <= share * figure;
}

/* The mean of the best windows, of which there are few enough to pass over a bad spell. VALUES ascend. */
static double best_of(const double *values, size_t count, double agreement)
{
    double sum = 0;
    size_t taken = 0;

    for (; taken < HWF_MIN(count, DECIDING) && is_within(values[count - 1 - taken], values[count - 1], agreement);
         taken++)
        sum += values[count - 1 - taken];
    return taken > 0 ? sum / taken : NAN;
}

static void build_figure(const struct hwf_windows *windows, const struct rules *rules, struct hwf_result *result)
{
    size_t count = windows->recent.count;
    double values[MAX_KEPT], last = result->value.value;

    for (size_t i = 0; i < count; i++)
        values[i] = windows->recent.items[i].value.value;
    double median = hwf_quantile(values, count, 0.5);
    result->value = hwf_number(rules->takes_best ? best_of(values, count, rules->agreement) : median);
    if (count < DECIDING)
        return;

    /* The best three, or the three or four in the middle. */
    size_t lowest = rules->takes_best ? count - DECIDING : (count - DECIDING) / 2;
    size_t highest = rules->takes_best ? count - 1 : count - 1 - lowest;
    result->uncertainty = hwf_number((values[highest] - values[lowest]) / result->value.value);
    result->sure = result->uncertainty.known && result->uncertainty.value <= rules->agreement &&
                   count >= rules->min_windows && is_within(last, result->value.value, CHANGE) &&
                   result->measured_at.usec - result->first_window_at.usec >= rules->min_span_usec;
}

static bool is_after_gap(const struct hwf_result *earlier, const struct hwf_result *fresh)
{
    return llabs(fresh->measured_at.usec - earlier->measured_at.usec) > MAX_GAP_USEC;
}

/* Windows from before a gap may confirm a new one, and never outvote it: the part may have broken or been repaired. */
static bool still_counts(const struct hwf_result *earlier, const struct hwf_result *fresh, const struct rules *rules)
{
    return earlier->first_window_at.known && hwf_text_equal(earlier->method, fresh->method) &&
           (!is_after_gap(earlier, fresh) || is_within(fresh->value.value, earlier->value.value, rules->agreement));
}

int hwf_windows_add(struct hwf_windows *windows, const struct hwf_result *earlier, struct hwf_result *fresh,
                    bool repeats, bool in_guest)
{
    const struct rules *rules = rules_of(fresh, in_guest);
    bool goes_on = earlier && still_counts(earlier, fresh, rules);
    size_t kept = goes_on ? HWF_MIN(windows->recent.count, rules->kept - 1) : 0;

    if (!earlier || is_after_gap(earlier, fresh)) {
        windows->tries = HWF_MIN(windows->tries, MAX_TRIES) + 1;
        windows->try_ends_at = repeats
                                   ? (struct hwf_time){.known = true, .usec = fresh->measured_at.usec + HWF_TRY_USEC}
                                   : (struct hwf_time){0};
    }
    if (kept > 0)
        memmove(windows->recent.items, windows->recent.items + windows->recent.count - kept,
                kept * sizeof *windows->recent.items);
    windows->recent.count = kept;
    if (HWF_LIST_APPEND(windows->recent, (struct hwf_window){.value = fresh->value}) < 0)
        return -ENOMEM;

    fresh->first_window_at = goes_on ? earlier->first_window_at : fresh->measured_at;
    fresh->windows = hwf_integer((int64_t)windows->recent.count);
    build_figure(windows, rules, fresh);
    return 0;
}

struct hwf_next_window hwf_windows_next(const struct hwf_windows *windows, const struct hwf_result *result,
                                        struct hwf_time now)
{
    int64_t soon_usec = result->measured_at.usec + HWF_WINDOW_PAUSE_USEC;
    int64_t rest_usec = FIRST_REST_USEC;

    if (result->sure || windows->recent.count == 0)
        return (struct hwf_next_window){.at_usec = HWF_NEVER};
    /* A clock that was set back ends the try, and does not stretch it. */
    if (windows->try_ends_at.known && HWF_MAX(soon_usec, now.usec) < windows->try_ends_at.usec &&
        result->measured_at.usec <= now.usec)
        return (struct hwf_next_window){.at_usec = soon_usec, .in_try = true};
    if (windows->tries >= MAX_TRIES)
        return (struct hwf_next_window){.at_usec = HWF_NEVER};
    for (int64_t try = 1; try < windows->tries; try++)
        rest_usec *= 3;
    return (struct hwf_next_window){.at_usec = result->measured_at.usec + rest_usec};
}

int64_t hwf_windows_estimate_usec(int64_t step_usec)
{
    return (MIN_WINDOWS - 1) * step_usec;
}
