/* What a run of tests is judged by besides their answers. It reads no file and no clock. */
#pragma once

#include "assess/readings.h"

/* How the node stood when the run began. */
struct hwf_run_start {
    double runtime_seconds; /* on the log's clock */
    struct hwf_integers throttled_msec;
};

struct hwf_run_input {
    const struct hwf_test *run;
    const struct hwf_run_start *start;
    const struct hwf_facts *facts;
    const struct hwf_readings *readings;
    const struct hwf_events *log;
    const struct hwf_calibration *figures; /* its undisturbed results, oldest first */
};

/* Replaces what START holds. */
int hwf_run_start_take(struct hwf_run_start *start, const struct hwf_readings *readings, const struct hwf_events *log);

/* Appends the results on error events and, of a burn-in, on the CPUs' throttling and on figures. */
int hwf_judge_run(const struct hwf_run_input *input, struct hwf_test_results *out);
