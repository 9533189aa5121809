/*
 * Runs one step at a time in the background: starts a pinned worker on each CPU, watches for other work, and holds
 * the buffer. The functions are for one thread, the loop's, and only the freeing waits for anything.
 */
#pragma once

#include "base/error.h"
#include "base/root.h"
#include "calibrate/benchmark.h"

#define HWF_LOCAL_MEMORY (-1)
/* A longer measurement is a row of steps, between which the cores rest for some milliseconds. */
#define HWF_STEP_LIMIT_USEC (10 * INT64_C(1000000))

struct hwf_step {
    const struct hwf_benchmark *benchmark;
    hwloc_const_bitmap_t cpus; /* one worker on each, so one CPU of each core; two for HWF_SCOPE_CORE_PAIR */
    int memory_node;           /* the kernel's number, or HWF_LOCAL_MEMORY for each worker's own node */
    int64_t buffer_bytes;      /* for all workers together: see hwf_benchmark_working_set() */
    int64_t duration_usec;     /* of the timed part; 0 for the benchmark's own */
    /* If set, other work ends the step. If not, it always finishes, taking a few times longer beside other work. */
    bool yield;
    bool sustained; /* the figure is what the cores keep up, not their peak */
};

enum hwf_step_status {
    HWF_STEP_DONE,
    HWF_STEP_YIELDED,
    HWF_STEP_CANCELLED,
    HWF_STEP_FAILED,
};

struct hwf_rate {
    double value;  /* in the benchmark's unit; NaN where other work left a disturbed step no turn at all */
    double spread; /* the interquartile range over the median */
    unsigned samples;
    bool verified; /* false where a kernel gave a wrong answer */
};

struct hwf_worker_figure {
    int cpu;
    struct hwf_rate figure;
};

struct hwf_outcome {
    enum hwf_step_status status;
    struct hwf_error reason; /* why it yielded or failed, or what disturbed it */
    int error;               /* a negative errno, where it failed */
    /* The rest is for a step that is done. */
    bool disturbed; /* never for a step that yields: that one gives up instead */
    struct hwf_short_text method;
    struct hwf_rate figure;
    HWF_LIST(struct hwf_worker_figure) workers; /* ascending by CPU */
};

void hwf_outcome_clear(struct hwf_outcome *outcome);

struct hwf_coordinator;

/*
 * ROOT is where other work is looked for, and outlives the coordinator. FEATURES, from hwf_cpu_features(), choose the
 * kernels. The thread starts with the first step, and never wakes between steps.
 */
int hwf_coordinator_new(const struct hwf_root *root, unsigned features, struct hwf_coordinator **ret);
/* Cancels, gives the memory back and returns promptly, even where a job starves the workers. Takes NULL. */
void hwf_coordinator_free(struct hwf_coordinator *coordinator);

/* An eventfd, owned by the coordinator, that is readable while an outcome waits to be collected. */
int hwf_coordinator_fd(const struct hwf_coordinator *coordinator);

/*
 * Copies STEP and starts it. Exactly one outcome follows each success. Returns -EBUSY until the last one has been
 * collected, and -EINVAL for a step that cannot be run; both with a message.
 */
int hwf_coordinator_submit(struct hwf_coordinator *coordinator, const struct hwf_step *step, struct hwf_error *error);
/* Fills RET, which the caller clears, or returns -EAGAIN. */
int hwf_coordinator_collect(struct hwf_coordinator *coordinator, struct hwf_outcome *ret);

/* Ends the running step, if any, within milliseconds. Its outcome still comes: cancelled, unless it had just ended. */
void hwf_coordinator_cancel(struct hwf_coordinator *coordinator);

/*
 * Gives the buffer back as soon as no step runs. That also happens unasked: at once after a step that is not done, and
 * otherwise where no step follows within 50 ms. Consecutive steps share the buffer's pages where they name the same
 * memory node, or ask for local memory with the same CPUs and size, so plan such steps side by side.
 */
void hwf_coordinator_release(struct hwf_coordinator *coordinator);
