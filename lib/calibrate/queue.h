/* What the scheduler takes steps from. A queue reads no file and no clock. */
#pragma once

#include "base/clock.h"
#include "calibrate/step.h"

/* The first member of a queue's own struct. */
struct hwf_queue {
    const struct hwf_queue_type *type;
    bool waits_for_idle;       /* its turn starts when the gate opens, and ends when no step can start */
    unsigned ignored_blockers; /* a bit for each enum hwf_blocker that does not end its turn */
    const char *own_job;       /* a batch job that is no blocker; may be NULL */
    int64_t wake_usec;         /* monotonic: its turn lasts until then, and has_work() is asked again; or 0 */
};

struct hwf_queue_type {
    /* Is asked before anything else, each time. Where it says no, the queue's running steps are cancelled. */
    bool (*has_work)(struct hwf_queue *queue, struct hwf_now now);

    /*
     * Fills zeroed RET with the first step from *POSITION on that could run now, and moves *POSITION past it. It may
     * offer a step that is running, which the scheduler passes over.
     */
    bool (*next)(struct hwf_queue *queue, size_t *position, struct hwf_now now, struct hwf_step *ret);

    /* May be NULL. A queue that has it gets every report of the step, even after that was cancelled. */
    void (*started)(struct hwf_queue *queue, const struct hwf_step *step, struct hwf_now now);

    /* Takes a report of one of its steps, and puts the results that are to be kept. */
    void (*report)(struct hwf_queue *queue, const struct hwf_step *step, const struct hwf_step_report *report,
                   struct hwf_now now);

    /* Its turn has ended. WHY may be NULL. */
    void (*stop)(struct hwf_queue *queue, const char *why, struct hwf_now now);
};
