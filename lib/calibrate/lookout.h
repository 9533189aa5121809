/* Feeds the gate from the sampler, cheapest look first, and puts its verdict into words. */
#pragma once

#include "calibrate/idle/gate.h"
#include "calibrate/sampler.h"

enum hwf_obstacle {
    HWF_OBSTACLE_INHIBIT = 1 << 0,
    HWF_OBSTACLE_JOB = 1 << 1,
    HWF_OBSTACLE_BATTERY = 1 << 2,
};

/* Zeroed but for the sampler's places and the rules, it has seen nothing. */
struct hwf_lookout {
    struct hwf_sampler sampler;
    struct hwf_gate_rules rules;
    struct hwf_gate gate;
    bool blind; /* the machine's CPU time cannot be read, so the gate can never open */
    int64_t cost_usec;
    struct hwf_error gave_way; /* why work last did */
};

/* Whether the gate is open; else REASON says why not, in words that stay the same while the cause does. */
bool hwf_lookout_look(struct hwf_lookout *lookout, struct hwf_error *reason);
/* The words for a node that has not been idle for long enough. */
void hwf_lookout_explain_wait(const struct hwf_lookout *lookout, struct hwf_error *reason);
/*
 * How long to sleep until the next look. VAIN_USEC is the CPU time spent on finding that no step could start although
 * the gate was open, as beside a job on a GPU; else 0.
 */
int64_t hwf_lookout_interval_usec(const struct hwf_lookout *lookout, int64_t vain_usec);

/* Which obstacles there are, but for those in IGNORED. REASON names one. It leaves the gate alone. */
unsigned hwf_lookout_obstacles(struct hwf_lookout *lookout, unsigned ignored, struct hwf_error *reason);
/* Our workers have run since the last look, and their CPU time is too large to be subtracted exactly. */
void hwf_lookout_skip(struct hwf_lookout *lookout);
/* Work gave way just now, for CAUSE. */
void hwf_lookout_yielded(struct hwf_lookout *lookout, const struct hwf_error *cause);
/* The wait starts afresh at the next look. */
void hwf_lookout_reset(struct hwf_lookout *lookout);
