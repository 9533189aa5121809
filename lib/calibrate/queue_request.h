/* The run that was last asked for: its steps, their order in time, and the account of how it went. */
#pragma once

#include "calibrate/queue_background.h"

struct hwf_step_progress {
    unsigned rounds;     /* of a sustained run, or windows */
    int64_t resume_usec; /* for its next window */
    bool gave_result;
    bool finished;
};

struct hwf_request_queue {
    struct hwf_queue base;
    struct hwf_background_queue *background;

    struct hwf_run run;
    struct hwf_calibration_request request;
    int64_t started_usec;
    struct hwf_plan plan;
    HWF_LIST(struct hwf_step_progress) progress; /* of each step */
    json_t *measured;                            /* an object with a key for each figure that has had a result */
    bool awaits_probes;                          /* accelerators join the plan once they are known */
    unsigned tries;                              /* of the current step */
    unsigned disturbed;                          /* tries in a row */
    int64_t resume_usec;                         /* after a step has yielded */
    bool skipped;                                /* a step, for lack of time */
};

void hwf_request_queue_init(struct hwf_request_queue *queue, struct hwf_background_queue *background);
void hwf_request_queue_clear(struct hwf_request_queue *queue);

/*
 * Replaces the last run by a new one. BLOCKERS has a bit for each enum hwf_blocker that is present. With MAY_WAIT it
 * waits for probes that have not answered. -EINVAL or -EBUSY, with a message, leave the last run as it was.
 */
int hwf_request_queue_start(struct hwf_request_queue *queue, const struct hwf_calibration_request *request,
                            unsigned blockers, bool may_wait, struct hwf_now now, struct hwf_error *error);

/* Fills all but the step. */
void hwf_request_queue_progress(const struct hwf_request_queue *queue, struct hwf_now now,
                                struct hwf_progress *progress);
