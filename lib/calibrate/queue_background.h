/* The steps whose results are missing, stale, unsure or to be rechecked. It all follows from the results. */
#pragma once

#include "calibrate/plan.h"
#include "calibrate/queue.h"
#include "calibrate/results.h"

/* A step that failed, kept yielding, found its device in use or gave no usable result rests for a time that doubles. */
struct hwf_backoff {
    struct hwf_step_label label;
    struct hwf_error reason;
    bool failed;
    unsigned count;
    unsigned yields;    /* in a row, since it last rested */
    int64_t until_usec; /* monotonic */
};

struct hwf_recheck {
    struct hwf_result result;
    unsigned count; /* of the rechecks of this figure that came shortly before it */
};

struct hwf_plan_status {
    size_t done;
    size_t due; /* now, or for its next window within seconds */
    int64_t work_left_usec;
    int64_t changes_at_usec;  /* by the wall clock: when a result next goes stale or falls due */
    struct hwf_error later;   /* why a step waits for its time; else empty */
    struct hwf_error blocked; /* why a step cannot be done; else empty */
};

struct hwf_background_queue {
    struct hwf_queue base;
    struct hwf_results *results;
    int64_t started_usec; /* monotonic */
    bool enabled;
    bool has_probes;

    struct hwf_limits limits;
    struct hwf_plan plan;
    struct hwf_strings unwatched; /* accelerators that are not in the plan, since their users cannot be seen */
    struct hwf_plan_status status;
    bool status_is_current;
    HWF_LIST(struct hwf_recheck) rechecks;
    HWF_LIST(struct hwf_backoff) backoffs;
};

void hwf_background_queue_init(struct hwf_background_queue *queue, struct hwf_results *results, struct hwf_now now);

/* Forgets rechecks and backoffs. */
void hwf_background_queue_reset(struct hwf_background_queue *queue);
void hwf_background_queue_clear(struct hwf_background_queue *queue);

/* Plans for the facts of the results and for LIMITS, which the owner fills. */
int hwf_background_queue_plan(struct hwf_background_queue *queue);

/* Brings STATUS up to date, unless it is current. */
void hwf_background_queue_update(struct hwf_background_queue *queue, struct hwf_now now);

/* Whether the plan has a step on any CPU; else REASON says so. */
bool hwf_background_queue_has_cpus(const struct hwf_background_queue *queue, struct hwf_error *reason);

/* Appends what keeps the plan from covering the node. */
int hwf_background_queue_describe_limits(const struct hwf_background_queue *queue, struct hwf_strings *out);

/* Cuts STEP down to what needs work, whatever its turn, and says whether anything does. */
bool hwf_background_queue_narrow(const struct hwf_background_queue *queue, struct hwf_step *step, struct hwf_now now);

/* Whether a run of STEP would add a window to its result, rather than measure it anew. */
bool hwf_background_queue_continues(const struct hwf_background_queue *queue, const struct hwf_step *step,
                                    struct hwf_now now);

/*
 * Like hwf_results_put_window(), for a result that no operator asked for. That does not replace a wrong answer of this
 * boot: a chip that errs now and then would pass in the end, and go back to work.
 */
int hwf_background_queue_put(struct hwf_background_queue *queue, const struct hwf_result *result,
                             struct hwf_window_use use, struct hwf_now now);

/* Returns 1 where the recheck is new. It ends when the result is replaced. Those that follow each other slow down. */
int hwf_background_queue_recheck(struct hwf_background_queue *queue, const struct hwf_result *result);
