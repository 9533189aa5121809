/*
 * The workers of one step. Each fills its share of the buffer, then runs slices of a fraction of a millisecond until it
 * is stopped. They take no lock and allocate nothing, so a worker that a job starves holds nobody up.
 */
#pragma once

#include <pthread.h>

#include "calibrate/cpu/buffer.h"
#include "calibrate/cpu/kernels/task.h"
#include "calibrate/cpu/timeline.h"

/* Keeps what one core writes off the cache lines that others use, also where lines are 256 bytes or fetched in pairs.
 */
#define HWF_OWN_LINE _Alignas(256)

struct hwf_worker {
    HWF_OWN_LINE struct hwf_workers *all;
    unsigned index;
    int cpu;
    pthread_t thread;
    struct hwf_task task;          /* for others to read once the workers are joined */
    atomic_bool wrong;             /* it gave a wrong answer */
    _Atomic int64_t progress_nsec; /* the timeline holds all that it did before this time */
    _Atomic int64_t lost_nsec;     /* for how long it has been off its CPU until then */
    int64_t seen_nsec;             /* the coordinator's: lost time and time without progress, at its last look */
};

struct hwf_workers {
    HWF_OWN_LINE atomic_uint baton;
    HWF_OWN_LINE atomic_bool stop;
    atomic_bool buffer_dropped; /* which makes every answer wrong */
    atomic_bool complete;       /* all threads have been started */
    _Atomic int64_t start_nsec; /* of the timeline; 0 until all are ready */
    atomic_uint ready;
    atomic_uint ended;
    struct hwf_timeline timeline;
    struct hwf_worker *items;
    unsigned count; /* of threads that run or have yet to be joined */
    bool idle_policy;
};

/* Starts the workers of STEP in zeroed WORKERS, which are to be cleared also after a failure. */
int hwf_workers_start(struct hwf_workers *workers, const struct hwf_step *step, const struct hwf_kernel *kernel,
                      const struct hwf_cpu_buffer *buffer, struct hwf_error *error);
/* Whether all have filled their shares. */
bool hwf_workers_ready(const struct hwf_workers *workers);
/* Starts the timeline after a warm-up. */
void hwf_workers_begin(struct hwf_workers *workers);
/* How many cells of the timeline all workers have left behind. */
size_t hwf_workers_cells(const struct hwf_workers *workers);
/* The longest that any worker has been kept off its CPU since the last call. */
int64_t hwf_workers_worst_loss_nsec(struct hwf_workers *workers, int64_t now_nsec);

/* Returns at once. */
void hwf_workers_stop(struct hwf_workers *workers);
bool hwf_workers_ended(const struct hwf_workers *workers);
/* Stops them, and waits. */
void hwf_workers_join(struct hwf_workers *workers);
void hwf_workers_clear(struct hwf_workers *workers);
