/* Looks at the node for the gate. */
#pragma once

#include "calibrate/idle/jobs.h"

struct hwf_sampler {
    const struct hwf_root *root;
    const char *directories[2]; /* where an inhibit file may stand; either may be NULL */
    struct hwf_job_finder finder;
};

bool hwf_sampler_inhibited(const struct hwf_sampler *sampler, struct hwf_error *reason);
bool hwf_sampler_on_battery(const struct hwf_sampler *sampler, struct hwf_error *reason);

/* The CPU time that the whole machine has worked since it started, without interrupts and stolen time. */
struct hwf_integer hwf_sampler_machine_usec(const struct hwf_sampler *sampler);
/* The CPU time of this process, and of the children that it has reaped. */
int64_t hwf_sampler_own_usec(void);
