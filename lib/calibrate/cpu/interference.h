/*
 * Looks for other work while a step runs. A burst of a monitoring agent and the start of a job look alike, so the
 * answer depends on how long the work has lasted, and each answer costs the step more than the one before.
 *
 * The quickest sign is the count of running tasks in /proc/loadavg, but that includes the housekeeping CPUs, and a
 * container may show its host's count or a made-up one. So it also goes by /proc/stat, and by the time that each
 * worker loses. The loop and its sources are not other work. The time is passed in.
 */
#pragma once

#include "calibrate/idle/cpu_times.h"
#include "calibrate/step.h"

#define HWF_TICK_USEC (2 * HWF_MSEC)

/* From PAUSE on, an answer stays or rises until the work has ended. */
enum hwf_other_work {
    HWF_OTHER_WORK_NONE,
    HWF_OTHER_WORK_BRIEF,     /* the workers go on, but what they measure now does not count */
    HWF_OTHER_WORK_PAUSE,     /* it may be a job: the workers are to sleep */
    HWF_OTHER_WORK_RELEASE,   /* and their memory is to go back */
    HWF_OTHER_WORK_JOB,       /* it is longer than any burst: the step is to end */
    HWF_OTHER_WORK_DISPLACED, /* so it is, since a job that nothing else shows or a hypervisor keeps taking a CPU */
};

/* A reading of how long some CPUs have been busy. */
struct hwf_busy_mark {
    int64_t at_usec;
    struct hwf_integer busy_usec;
};

struct hwf_task_count {
    int fd;
    long ignored;         /* tasks that always run, on none of the watched CPUs */
    bool was_exact;       /* it has shown our own threads and nothing else */
    unsigned too_high;    /* times that it showed work which no CPU did */
    int too_low;          /* readings that missed our own workers, less those that did not */
    int64_t lasting_usec; /* for how long it has shown other work, less short gaps */
    int64_t work_usec;    /* that times the number of tasks */

    /* While it is checked against /proc/stat. */
    struct hwf_cpu_times times;
    int64_t times_at_usec;
    long fewest;  /* tasks since then */
    bool checked; /* for a whole period at least */
};

struct hwf_cpu_load {
    struct hwf_cpu_times times;
    int64_t times_at_usec; /* 0 while it is not needed */
    bool workers_ran;      /* since then */
    int64_t *busy_usec;    /* of late, for each CPU number */
    int64_t total_usec;    /* and for all */
    int64_t worst_usec;
};

struct hwf_interference {
    const struct hwf_root *root;
    hwloc_bitmap_t workers;
    hwloc_bitmap_t watched;      /* the online CPUs but for housekeeping */
    hwloc_bitmap_t housekeeping; /* may be empty */
    hwloc_bitmap_t neighbours;   /* watched CPUs without a worker that share the measured part with one */
    int64_t burst_usec;

    int64_t looked_at_usec;
    enum hwf_other_work seen;
    int64_t paused_at_usec;
    int64_t releases_left;

    struct hwf_task_count count;
    struct hwf_cpu_load load;
    int64_t *loss_usec; /* of late, for each worker */
};

/* Takes the CPUs and the housekeeping CPUs from STEP, whose benchmark may be NULL. Close it also after a failure. */
int hwf_interference_open(struct hwf_interference *interference, const struct hwf_root *root,
                          const struct hwf_step *step, int64_t now_usec);
void hwf_interference_close(struct hwf_interference *interference);

struct hwf_workers_state {
    unsigned count; /* of those that are not asleep */
    bool filling;   /* they may be waiting for pages, so their loss says nothing */
    bool paused;
    const int64_t *losses_usec; /* for how long each was off its CPU since the last look, by ascending CPU; or NULL */
    int64_t loop_usec;          /* the CPU time of the loop and its sources since then */
};

/* For each tick. */
enum hwf_other_work hwf_interference_look(struct hwf_interference *interference, struct hwf_workers_state workers,
                                          int64_t now_usec);

/* The same before the workers start, which they do once it sees nothing. */
enum hwf_other_work hwf_interference_look_before(struct hwf_interference *interference, bool loop_ran,
                                                 int64_t now_usec);

struct hwf_busy_mark hwf_interference_mark_neighbours(const struct hwf_interference *interference, int64_t now_usec);

/* The cores' worth of work that the neighbours have done since MARK; 0 where it is too little to move a figure. */
double hwf_interference_neighbour_load(const struct hwf_interference *interference, struct hwf_busy_mark mark,
                                       int64_t now_usec);
