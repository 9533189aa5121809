/* Finds a batch job on the node, whether or not it uses the CPUs. */
#pragma once

#include "base/error.h"
#include "base/root.h"

/* What earlier looks have learnt, so that the next one is cheap. A zeroed one knows nothing. */
struct hwf_job_finder {
    char own_job[64];       /* one that does not count, since it asked for the work; else empty */
    int64_t job_pid;        /* the process that gave a job away last time */
    int64_t searched_to[2]; /* the newest process at the last look, and at the one before */
};

/* Looks at control groups and spool directories. REASON names the job. */
bool hwf_job_in_files(const struct hwf_job_finder *finder, const struct hwf_root *root, struct hwf_error *reason);

/* Looks at the titles of the processes that are visible; after the first time, at new ones alone. */
bool hwf_job_in_processes(struct hwf_job_finder *finder, const struct hwf_root *root, struct hwf_error *reason);
