/*
 * Runs steps on a noisy node, in its time. The real look for interference decides; the workers are a model of those in
 * lib/calibrate/cpu, which take as long to fill their buffer as the plan estimates.
 */
#pragma once

#include "calibrate/cpu/interference.h"
#include "calibrate/cpu/timeline.h"
#include "calibrate/exec/executor.h"
#include "noisy_node.h"

struct noisy_executor {
    struct hwf_executor base;
    struct noisy_node *node;
    int64_t latency_fill_usec; /* of memory_latency on the node; 0 for the plan's estimate */
    bool holds_memory;
    unsigned steps_done, yields;

    struct hwf_running_step *running;
    struct hwf_interference interference;
    struct hwf_timeline timeline; /* for its sizes alone */
    int64_t filled_usec, warm_usec, measured_usec, clean_usec;
};

void noisy_executor_init(struct noisy_executor *executor, struct noisy_node *node);

/* To be called after the node has advanced by a tick, while a step runs. */
void noisy_executor_tick(struct noisy_executor *executor, struct hwf_time now);
