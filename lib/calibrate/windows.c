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

#define MAX_KEPT 24
#define MIN_WINDOWS 5
#define MIN_FOR_UNCERTAINTY 3
/* Where noise only slows, a window that is this far below the best had a neighbour on its core. */
#define SPOILT 0.1
/* The best is one of so many latest windows, a try's worth, so that older ones cannot spoil all of a slowed core's. */
#define BEST_OF 12
/* After a longer gap anything may have happened to the node. It leaves time for the gate to open for a second try. */
#define MAX_GAP_USEC (2 * HWF_MINUTE)
/* The second try comes soon. From the third on, each rest is three times the last, which makes 20 hours in all. */
#define SHORT_REST_USEC (20 * HWF_SECOND)
#define LONG_REST_USEC (10 * HWF_MINUTE)
#define MAX_TRIES 7

struct rules {
    bool only_slowed; /* by noise, as is what shares nothing */
    double agreement;
    size_t kept; /* older windows drop out, so that they cannot outvote a change */
    size_t min_windows;
    int64_t min_span_usec;
};

static const struct rules for_memory = {.agreement = 0.05, .kept = MIN_WINDOWS, .min_windows = MIN_WINDOWS};
static const struct rules for_cores = {
    .only_slowed = true, .agreement = 0.03, .kept = MIN_WINDOWS, .min_windows = MIN_WINDOWS};
/*
 * An unseen tenant shares a core for up to 15 s, in which all windows agree on too low a figure. And the tenants' load
 * moves the host's clock by several percent within a minute.
 */
static const struct rules for_cores_of_guest = {
    .only_slowed = true, .agreement = 0.05, .kept = MAX_KEPT, .min_windows = 16, .min_span_usec = HWF_MINUTE};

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

/* Fills VALUES with those of the windows that count, and returns how many there are. */
static size_t select_windows(const struct hwf_windows *windows, const struct rules *rules, double *values)
{
    size_t all = windows->recent.count, count = 0;
    double best = 0;

    for (size_t i = all - HWF_MIN(all, BEST_OF); i < all; i++)
        best = fmax(best, windows->recent.items[i].value.value);
    HWF_EACH(window, windows->recent)
        if (!rules->only_slowed || is_within(window->value.value, best, SPOILT))
            values[count++] = window->value.value;
    return count;
}

/* The median rather than the best, which is as much a matter of luck as the clock's highest moment is. */
static void build_figure(const struct hwf_windows *windows, const struct rules *rules, struct hwf_result *result)
{
    double values[MAX_KEPT], last = result->value.value;
    size_t count = select_windows(windows, rules, values);

    result->value = hwf_number(hwf_quantile(values, count, 0.5));
    if (count < MIN_FOR_UNCERTAINTY)
        return;
    result->uncertainty = hwf_number(hwf_spread(values, count));

    /* A last window that is far off may be the first of a lasting change. */
    bool agree = result->uncertainty.known && result->uncertainty.value <= rules->agreement &&
                 2 * count >= rules->min_windows && is_within(last, result->value.value, 2 * rules->agreement);
    result->sure = agree && windows->recent.count >= rules->min_windows &&
                   result->measured_at.usec - result->first_window_at.usec >= rules->min_span_usec;
}

/* Windows from before a gap may confirm a new one, and never outvote it: the part may have broken or been repaired. */
static bool still_counts(const struct hwf_result *earlier, const struct hwf_result *fresh, const struct rules *rules)
{
    return earlier->first_window_at.known && hwf_text_equal(earlier->method, fresh->method) &&
           (llabs(fresh->measured_at.usec - earlier->measured_at.usec) <= MAX_GAP_USEC ||
            is_within(fresh->value.value, earlier->value.value, rules->agreement));
}

bool hwf_windows_in_try(const struct hwf_windows *windows, struct hwf_time time)
{
    return windows->try_ends_at.known && time.usec < windows->try_ends_at.usec + SHORT_REST_USEC / 2;
}

int hwf_windows_add(struct hwf_windows *windows, const struct hwf_result *earlier, struct hwf_result *fresh,
                    bool repeats, bool in_guest)
{
    const struct rules *rules = rules_of(fresh, in_guest);
    bool goes_on = earlier && still_counts(earlier, fresh, rules);
    size_t kept = goes_on ? HWF_MIN(windows->recent.count, rules->kept - 1) : 0;

    if (!hwf_windows_in_try(windows, fresh->measured_at)) {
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
    int64_t rest_usec = LONG_REST_USEC;

    if (result->sure || windows->recent.count == 0)
        return (struct hwf_next_window){.at_usec = HWF_NEVER};
    /* A clock that was set back ends the try, and does not stretch it. */
    if (windows->try_ends_at.known && HWF_MAX(soon_usec, now.usec) < windows->try_ends_at.usec &&
        result->measured_at.usec <= now.usec)
        return (struct hwf_next_window){.at_usec = soon_usec, .in_try = true, .is_soon = true};
    if (windows->tries >= MAX_TRIES)
        return (struct hwf_next_window){.at_usec = HWF_NEVER};
    if (windows->tries == 1 && windows->try_ends_at.known)
        return (struct hwf_next_window){.at_usec = windows->try_ends_at.usec + SHORT_REST_USEC, .is_soon = true};
    for (int64_t try = 2; try < windows->tries; try++)
        rest_usec *= 3;
    return (struct hwf_next_window){.at_usec = result->measured_at.usec + rest_usec};
}

int64_t hwf_windows_estimate_usec(int64_t step_usec)
{
    return (MIN_WINDOWS - 1) * step_usec;
}
