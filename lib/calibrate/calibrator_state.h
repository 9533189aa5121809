/* The inside of a calibrator, for calibrator.c, which answers its callers, and calibrator_loop.c, which does its work.
 */
#pragma once

#include "calibrate/lookout.h"
#include "calibrate/queue_request.h"

struct hwf_scheduler {
    struct hwf_scheduler_setup setup;
    struct hwf_results ledger;
    struct hwf_backlog backlog;
    struct hwf_runner runner;
    struct hwf_lookout lookout;
    struct hwf_errand errand;
    sd_event_source *tick;  /* monotonic: the next look at the node, or the next step */
    sd_event_source *alarm; /* by the wall clock: the next result to go stale or fall due */

    enum hwf_calibrate_mode mode; /* as last seen, so that a reload to "now" is noticed */
    struct hwf_survey survey;
    bool new_doubts;            /* that the survey has not yet counted */
    bool working;               /* the gate has opened, and step follows step */
    bool request_is_last;       /* nothing has been measured since a request ended */
    unsigned ignored_obstacles; /* those that were there when the request came */
    int64_t watched_usec;       /* when obstacles were last looked for during work */
    struct hwf_error hindrance; /* why due work does not start */

    /* What CHANGED has last told of. */
    enum hwf_calibration_state told_state;
    struct hwf_error told_reason;
    int64_t told_usec;
    bool untold_results;
    enum hwf_calibration_state logged_state;
};

int hwf_scheduler_add_timers(struct hwf_scheduler *calibrator);
/* Has the loop look at everything in its next turn. */
void hwf_scheduler_wake(struct hwf_scheduler *calibrator);
/* Brings the survey up to date with the results and the clock. */
void hwf_scheduler_survey(struct hwf_scheduler *calibrator);
/* Ends whatever is being measured. A request that runs is told why. */
void hwf_scheduler_stop(struct hwf_scheduler *calibrator, enum hwf_run_outcome outcome, const char *why);
/* REASON is empty where there is none. */
enum hwf_calibration_state hwf_scheduler_state(const struct hwf_scheduler *calibrator, struct hwf_error *reason);

static inline bool hwf_scheduler_has_request(const struct hwf_scheduler *calibrator)
{
    return calibrator->errand.run.outcome == HWF_RUN_RUNNING;
}

static inline bool hwf_scheduler_works_unasked(const struct hwf_scheduler *calibrator)
{
    return calibrator->setup.resident && !calibrator->setup.recorded && calibrator->mode != HWF_CALIBRATE_OFF;
}
