/* The steps that measure a node, in order. A pure function of the topology and the limits. */
#pragma once

#include "calibrate/benchmark.h"
#include "calibrate/limits.h"
#include "probe/measure.h"

struct hwf_planned_step {
    const struct hwf_benchmark *benchmark; /* NULL where an accelerator runs all of its benchmarks */
    struct hwf_accelerator accelerator;
    enum hwf_scope scope;
    struct hwf_short_text device;
    struct hwf_short_text peer;  /* empty for none */
    struct hwf_short_text alias; /* the only NUMA node, whose figure is the node's; else empty */
    struct hwf_integer kind;
    hwloc_bitmap_t cpus;
    bool partial;
    int memory_node;
    int64_t buffer_bytes; /* below MIN_BYTES, the step can never run */
    int64_t min_bytes;
    const char *buffer_bound;
    int64_t duration_usec; /* of a sustained load; 0 for an ordinary step */
    int64_t estimate_usec;
};

struct hwf_plan {
    HWF_LIST(struct hwf_planned_step) steps;
};

struct hwf_plan_input {
    const struct hwf_topology *topology;
    const struct hwf_limits *limits;
    unsigned features;
    hwloc_const_bitmap_t lone_cores; /* ids of the cores whose caches are measured; NULL for one of each kind */
};

/* Appends the steps for CPUs and memory. PLAN is to be cleared even after a failure. */
int hwf_plan_cpus(struct hwf_plan *plan, const struct hwf_plan_input *input);
/* Appends a step for ACCELERATOR. */
int hwf_plan_accelerator(struct hwf_plan *plan, const struct hwf_accelerator *accelerator);
/* Appends a step for each accelerator that is measured without being named. */
int hwf_plan_accelerators(struct hwf_plan *plan, const struct hwf_facts *facts);
void hwf_plan_clear(struct hwf_plan *plan);

/* TO must be zeroed, and is to be cleared even after a failure. */
int hwf_planned_step_copy(struct hwf_planned_step *to, const struct hwf_planned_step *from);
void hwf_planned_step_clear(struct hwf_planned_step *step);

/* The name, device, peer and kind of the step's own result. It borrows from STEP, and is not to be cleared. */
struct hwf_result hwf_planned_step_key(const struct hwf_planned_step *step);
/* Whether the step gives a figure for each of its cores too. */
bool hwf_planned_step_has_cores(const struct hwf_planned_step *step);
bool hwf_planned_step_is_summary(const struct hwf_planned_step *step);

/* Like "memory_read on numa:1". No two steps of a plan have the same. */
struct hwf_step_label {
    char text[160];
};
struct hwf_step_label hwf_planned_step_label(const struct hwf_planned_step *step);

/* Like "core:7" */
struct hwf_short_text hwf_device_name(const char *type, int64_t id);
