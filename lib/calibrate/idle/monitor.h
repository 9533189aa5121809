/* Takes samples of the node off the loop, feeds the gate from them, and says in words why work has to wait. */
#pragma once

#include "base/clock.h"
#include "base/source.h"
#include "calibrate/idle/gate.h"
#include "calibrate/idle/sample.h"

/* The owner sets the members down to USERDATA, and zeroes the rest. It must not move. */
struct hwf_idle_monitor {
    const struct hwf_root *root;
    const char *const *directories; /* of inhibit files */
    const struct hwf_calibration_settings *settings;
    void (*prepare)(void *userdata, struct hwf_idle_sample *sample); /* may add a job and accelerators */
    void (*sampled)(void *userdata, struct hwf_idle_sample *sample); /* may take the limits and the busy devices */
    void *userdata;

    struct hwf_source source;
    unsigned wanted_parts; /* of the next sample */
    struct hwf_job_finder finder;
    unsigned blockers; /* at the last sample that looked for them */
    struct hwf_gate_rules rules;
    struct hwf_gate gate;
    bool blind;                     /* the machine's CPU time cannot be read, so the gate can never open */
    bool workers_ran;               /* since the last sample; their CPU time is too large to be subtracted exactly */
    struct hwf_cpu_times busy_from; /* since when the CPUs of a busy node are compared */
    int64_t busy_from_usec;
    struct hwf_error polling;      /* names the few CPUs that never rest; else empty */
    struct hwf_error yield_reason; /* why work was last paused */
    struct hwf_error wait_reason;  /* stays the same while the cause does */
};

void hwf_idle_monitor_open(struct hwf_idle_monitor *monitor, struct hwf_sources *sources);
void hwf_idle_monitor_close(struct hwf_idle_monitor *monitor);

/* Has a sample with PARTS taken. */
void hwf_idle_monitor_sample(struct hwf_idle_monitor *monitor, unsigned parts);

/* Whether SAMPLE has a blocker that is not IGNORED. That then is the wait reason. */
bool hwf_idle_monitor_blocked(struct hwf_idle_monitor *monitor, const struct hwf_idle_sample *sample, unsigned ignored);

/* Whether the gate is open after SAMPLE, whose times it may take. */
bool hwf_idle_monitor_weigh(struct hwf_idle_monitor *monitor, struct hwf_idle_sample *sample, int64_t now_usec);

/* For a SAMPLE during a turn on the CPUs: whether the work has to yield to the load. The gate then knows. */
bool hwf_idle_monitor_overloaded(struct hwf_idle_monitor *monitor, const struct hwf_idle_sample *sample,
                                 int64_t now_usec);

/* The wait starts afresh at the next sample. */
void hwf_idle_monitor_reset(struct hwf_idle_monitor *monitor);
