/*
 * Looks for other work while a step runs. The quickest sign is the count of running tasks in /proc/loadavg, but a
 * container may show its host's count or a made-up one. So it also goes by the time that the workers lose, and by
 * /proc/stat. The loop and its sources are not other work.
 */
#pragma once

#include <time.h>

#include "calibrate/step.h"

#define HWF_TICK_USEC (2 * HWF_MSEC)

/* A reading of how long some CPUs have been busy. */
struct hwf_busy_mark {
    int64_t at_usec;
    struct hwf_integer busy_usec;
};

struct hwf_interference {
    const struct hwf_root *root;
    int loadavg_fd;
    hwloc_bitmap_t others;     /* online CPUs without a worker */
    hwloc_bitmap_t neighbours; /* those of them that share the measured part with a worker */

    bool count_too_high;         /* it counts tasks that run on none of our CPUs */
    int count_too_low;           /* readings that missed our own workers, less those that did not */
    int64_t quiet_at_usec;       /* when the count last showed nothing else */
    int64_t looked_at_usec;      /* when the last look was */
    int64_t loss_usec;           /* what the workers have lost of late */
    struct hwf_busy_mark recent; /* of the others, where the count is of no use */
};

/* Close it also after a failure. */
int hwf_interference_open(struct hwf_interference *interference, const struct hwf_root *root,
                          const struct hwf_step *step, int64_t now_usec);
void hwf_interference_close(struct hwf_interference *interference);

enum hwf_other_work {
    HWF_OTHER_WORK_NONE,
    HWF_OTHER_WORK_BRIEF, /* which may be gone in a millisecond */
    HWF_OTHER_WORK_JOB,
    HWF_OTHER_WORK_DISPLACED, /* by a job that nothing else shows, or by a hypervisor */
};

/* For each tick before the workers start, until it sees nothing or a job. */
enum hwf_other_work hwf_interference_look_before(struct hwf_interference *interference, bool loop_ran,
                                                 int64_t now_usec);

struct hwf_workers_state {
    unsigned count;
    bool filling;      /* they may be waiting for pages, so their loss says nothing */
    int64_t loss_usec; /* the longest that any of them was off its CPU since the last look */
    int64_t loop_usec; /* the CPU time of the loop and its sources since then */
};

/* For each tick while the workers run. */
enum hwf_other_work hwf_interference_look(struct hwf_interference *interference, struct hwf_workers_state workers,
                                          int64_t now_usec);

struct hwf_busy_mark hwf_interference_mark_neighbours(const struct hwf_interference *interference, int64_t now_usec);
/* Whether the neighbours have done enough since MARK to move a figure of so many WORKERS. */
bool hwf_interference_neighbours_busy(const struct hwf_interference *interference, struct hwf_busy_mark mark,
                                      unsigned workers, int64_t now_usec);
