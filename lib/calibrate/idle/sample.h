/* One reading of all that says whether the node may be measured. Taking it waits for files, so a source does that. */
#pragma once

#include "calibrate/idle/cpu_times.h"
#include "calibrate/idle/jobs.h"
#include "calibrate/limits.h"
#include "probe/accelerators.h"

#define HWF_INHIBIT_NAME "inhibit"
#define HWF_INHIBIT_PLACES 2

/* Whether an inhibit file, or a link of that name, is in one of DIRECTORIES, any of which may be NULL. */
bool hwf_is_inhibited(const char *const directories[HWF_INHIBIT_PLACES], struct hwf_error *reason);

/* What keeps work from starting, whatever the load is. The first that is present gives the reason. */
enum hwf_blocker {
    HWF_BLOCKER_HANG, /* an earlier sample has not ended, so any of the others may be hidden */
    HWF_BLOCKER_INHIBIT,
    HWF_BLOCKER_JOB,
    HWF_BLOCKER_BATTERY,
    HWF_BLOCKERS,
};

/* Each costs more than the one before it. */
enum hwf_sample_part {
    HWF_SAMPLE_LOAD = 1 << 0, /* CPU time, and the blockers that show in a few files */
    HWF_SAMPLE_PROCESSES = 1 << 1,
    HWF_SAMPLE_LIMITS = 1 << 2,
    HWF_SAMPLE_ALL = (1 << 3) - 1, /* with the users of the accelerators */
};

struct hwf_idle_sample {
    /* What to read. */
    unsigned parts;
    const struct hwf_root *root;
    const char *const *directories;
    struct hwf_calibration_settings settings;
    struct hwf_job_finder finder; /* is brought up to date */
    struct hwf_accelerators accelerators;

    unsigned blockers; /* a bit for each */
    struct hwf_error reasons[HWF_BLOCKERS];
    struct hwf_cpu_times times;
    int64_t own_usec;             /* a counter of the CPU time of this process and its children */
    struct hwf_integer used_usec; /* and of all else that ran outside the housekeeping CPUs */
    struct hwf_limits limits;
    json_t *busy_devices; /* an object with the reason for each */
    int64_t cost_usec;    /* of CPU time */
};

void hwf_idle_sample_take(struct hwf_idle_sample *sample);
void hwf_idle_sample_clear(struct hwf_idle_sample *sample);
