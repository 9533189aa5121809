/* The steps that measure a node, in order. A pure function of the topology and the limits. */
#pragma once

#include "calibrate/limits.h"
#include "calibrate/step.h"

struct hwf_plan {
    HWF_LIST(struct hwf_step) steps;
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
