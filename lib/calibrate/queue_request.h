/* A run that was asked for: its steps, their order in time, and the account of how it went. */
#pragma once

#include "calibrate/queue_background.h"
#include "calibrate/runner.h"

/* A zeroed one was never asked for. */
struct hwf_errand {
    struct hwf_run run;
    struct hwf_calibration_request request;
    struct hwf_plan plan;
    bool awaits_probes; /* accelerators join the plan once they are known */
    size_t next;
    unsigned round;     /* of a sustained run */
    unsigned tries;     /* of the next step */
    unsigned disturbed; /* steps in a row */
    bool skipped;       /* a step, for lack of time */
    size_t first_round_points;
    int64_t started_usec;
};

void hwf_errand_clear(struct hwf_errand *errand);

/* Plans zeroed ERRAND, which is to be cleared even after a failure. -EINVAL, with a message, for a wrong request. */
int hwf_errand_plan(struct hwf_errand *errand, const struct hwf_calibration_request *request,
                    const struct hwf_backlog *backlog, struct hwf_error *error);
/* Adds the accelerators that the request asks for. */
int hwf_errand_plan_accelerators(struct hwf_errand *errand, const struct hwf_backlog *backlog, struct hwf_error *error);

/* When a step that still runs is cut short; INT64_MAX for never. All its times are monotonic. */
int64_t hwf_errand_deadline_usec(const struct hwf_errand *errand);
/* The step to run now, or NULL where there is none left. */
const struct hwf_planned_step *hwf_errand_next(struct hwf_errand *errand, int64_t now_usec);
/* Takes the report of that step, and puts its results into LEDGER. */
void hwf_errand_report(struct hwf_errand *errand, const struct hwf_step_report *report, struct hwf_results *ledger,
                       int64_t now_usec);
void hwf_errand_add_problem(struct hwf_errand *errand, const char *problem);
void hwf_errand_finish(struct hwf_errand *errand, enum hwf_run_outcome outcome);
/* Fills all but the step. */
void hwf_errand_progress(const struct hwf_errand *errand, int64_t now_usec, struct hwf_progress *progress);
