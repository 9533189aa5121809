/* Runs one planned step at a time, on the CPUs or in the probe, and turns what comes back into results. */
#pragma once

#include "calibrate/cpu/coordinator.h"
#include "calibrate/plan.h"

struct hwf_step_report {
    const struct hwf_planned_step *step;
    enum hwf_step_status status;
    struct hwf_error reason;
    bool disturbed;
    HWF_LIST(struct hwf_result) results; /* an accelerator may have some even where it did not finish */
};

/* Zeroed but for the first five members, it is at rest. What they point to outlives it. */
struct hwf_runner {
    const struct hwf_scheduler_setup *setup;
    const struct hwf_topology *topology;
    unsigned features;
    /* Called from the loop, when a step has ended. The runner is at rest by then. */
    void (*done)(void *userdata, const struct hwf_step_report *report);
    void *userdata;

    bool busy;
    bool abandoned;
    bool limited;
    struct hwf_planned_step step;
    struct hwf_coordinator *coordinator;
    sd_event_source *outcome_source;
    struct hwf_measurement *measurement;
};

/* Returns -EAGAIN where the step must wait, for memory or for its device. Every failure has a message. */
int hwf_runner_start(struct hwf_runner *runner, const struct hwf_planned_step *step, const struct hwf_limits *limits,
                     bool yield, struct hwf_error *error);
/* Ends the step and drops what it measured. Until workers have stopped it stays busy, and then reports a cancellation.
 */
void hwf_runner_abandon(struct hwf_runner *runner);
/* Says that no step follows, so that the buffer goes back at once. */
void hwf_runner_rest(struct hwf_runner *runner);
void hwf_runner_clear(struct hwf_runner *runner);

/* Whether the step's buffer is large enough to measure what it is meant to; else REASON says why not. */
bool hwf_planned_step_fits(const struct hwf_planned_step *step, struct hwf_error *reason);
