/*
 * Builds a figure from windows: runs of its step that lie seconds or hours apart. One window is at the mercy of
 * whatever else the host does. All of it is pure.
 */
#pragma once

#include "calibrate/step.h"

/* The pause between the windows of one try, and how long a try lasts at most. */
#define HWF_WINDOW_PAUSE_USEC (2 * HWF_SECOND)
#define HWF_TRY_USEC (24 * HWF_SECOND)

struct hwf_window {
    struct hwf_number value;
};
HWF_DECLARE_RECORD(hwf_window);

/* What the cache keeps beside a result, to go on with it. */
struct hwf_windows {
    HWF_LIST(struct hwf_window) recent;
    int64_t tries;
    struct hwf_time try_ends_at;
};
HWF_DECLARE_RECORD(hwf_windows);

struct hwf_window_use {
    bool continues; /* it adds to the result that is there, rather than starting a new measurement */
    bool repeats;   /* more follow within seconds, until they agree */
};

/* Only what health watches on all cores at once: the rest is too much to repeat on a large node. */
bool hwf_step_has_windows(const struct hwf_step *step);

/*
 * Turns FRESH, a usable result of one window, into the figure of all. WINDOWS are those of EARLIER, or zeroed where
 * that is NULL, and are brought up to date.
 */
int hwf_windows_add(struct hwf_windows *windows, const struct hwf_result *earlier, struct hwf_result *fresh,
                    bool repeats, bool in_guest);

/* Whether a window that ends at TIME is of the latest try. One that began just before its end still is. */
bool hwf_windows_in_try(const struct hwf_windows *windows, struct hwf_time time);

struct hwf_next_window {
    int64_t at_usec; /* by the wall clock; HWF_NEVER where the figure is sure, or has been tried often enough */
    bool in_try;     /* the present try goes on; else the figure is done for now */
    bool is_soon;    /* within seconds: in this try, or at the start of the second */
};

struct hwf_next_window hwf_windows_next(const struct hwf_windows *windows, const struct hwf_result *result,
                                        struct hwf_time now);
/* How long the windows after the first take on an idle machine, where they agree, for a step of STEP_USEC. */
int64_t hwf_windows_estimate_usec(int64_t step_usec);
