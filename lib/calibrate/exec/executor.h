/* What runs steps. For the loop's thread alone. */
#pragma once

#include "base/source.h"
#include "calibrate/step.h"
#include "probe/call.h"

/* It belongs to whoever starts it, and stays until its last report. */
struct hwf_running_step {
    struct hwf_step step;
    const struct hwf_topology *topology;
    void (*report)(struct hwf_running_step *running, struct hwf_step_report *report);
    void *state; /* the executor's */
};

/* The first member of an executor's own struct. */
struct hwf_executor {
    /* After a success, reports follow from the loop. -EBUSY where the step has to wait. Failures have a message. */
    int (*start)(struct hwf_executor *executor, struct hwf_running_step *running, struct hwf_error *error);
    /* The last report still comes: at once, or within milliseconds. */
    void (*cancel)(struct hwf_executor *executor, struct hwf_running_step *running);
    /* Waits for the last report of a cancelled step. */
    void (*free)(struct hwf_executor *executor);
};

/* What these are given outlives the executor. NULL without memory. */
struct hwf_executor *hwf_cpu_executor_new(sd_event *event, struct hwf_sources *sources, const struct hwf_root *root);
struct hwf_executor *hwf_probe_executor_new(struct hwf_prober *prober);

/* The same for steps of tests. */
struct hwf_executor *hwf_cpu_test_executor_new(sd_event *event, struct hwf_sources *sources,
                                               const struct hwf_root *root);
