/* Which steps of the plan need work, and from when. It follows from the results, so work resumes after a restart. */
#pragma once

#include "calibrate/plan.h"
#include "calibrate/results.h"

/* A step that failed, kept giving way, or found its device in use, rests for a time that doubles. */
struct hwf_setback {
    struct hwf_step_label label;
    char *reason;
    bool failed;
    unsigned count;
    int64_t until_usec; /* monotonic */
};

struct hwf_survey {
    size_t steps;
    size_t done;
    size_t due;
    int64_t work_left_usec;
    int64_t changes_at_usec;  /* by the wall clock: when a result next goes stale or falls due; INT64_MAX for never */
    struct hwf_error later;   /* why a step waits for its time; else empty */
    struct hwf_error blocked; /* why a step cannot be done; else empty */
};

/* Zeroed but for the first two members, it is empty. */
struct hwf_backlog {
    const struct hwf_results *ledger;
    int64_t started_usec; /* monotonic */
    struct hwf_limits limits;
    struct hwf_plan plan;
    HWF_LIST(struct hwf_result) doubts; /* results that are to be measured again */
    HWF_LIST(struct hwf_setback) setbacks;
};

void hwf_backlog_clear(struct hwf_backlog *backlog);
/* Reads the limits, and plans for the ledger's facts. */
int hwf_backlog_plan(struct hwf_backlog *backlog);
/* Whether the plan has a step on any CPU; else REASON says so. */
bool hwf_backlog_reaches_cpus(const struct hwf_backlog *backlog, struct hwf_error *reason);
/* Appends what keeps the plan from covering the node. */
int hwf_backlog_describe_limits(const struct hwf_backlog *backlog, struct hwf_strings *out);

struct hwf_survey hwf_backlog_survey(const struct hwf_backlog *backlog, struct hwf_time now);
/* Whether STEP is to be run as soon as the node is idle. */
bool hwf_backlog_is_due(const struct hwf_backlog *backlog, const struct hwf_planned_step *step, struct hwf_time now);
/*
 * Whether a result of STEP is missing, stale or in doubt, whatever its turn. An accelerator's step is cut down to the
 * benchmarks for which that is so.
 */
bool hwf_backlog_narrow(const struct hwf_backlog *backlog, struct hwf_planned_step *step, struct hwf_time now);

/* Returns 1 where the doubt is new. It ends when the result is replaced. */
int hwf_backlog_doubt(struct hwf_backlog *backlog, const struct hwf_result *result);
void hwf_backlog_set_back(struct hwf_backlog *backlog, const struct hwf_planned_step *step, bool failed,
                          const char *reason);
/* STEP gave way, as the last of IN_A_ROW steps. One that never gets through must not hold up those behind it. */
void hwf_backlog_yielded(struct hwf_backlog *backlog, const struct hwf_planned_step *step, unsigned in_a_row,
                         const char *reason);
void hwf_backlog_succeeded(struct hwf_backlog *backlog, const struct hwf_planned_step *step);
