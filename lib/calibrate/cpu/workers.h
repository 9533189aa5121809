/*
 * The workers of one step. Each fills its share of the buffer, then runs slices of a fraction of a millisecond until it
 * is stopped. They take no lock and allocate nothing, so a worker that a job starves holds nobody up.
 *
 * They can be paused. The timeline then goes on where it stopped, so that a pause costs no cell that was measured.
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
    struct hwf_task task;       /* for others to read once the workers are joined */
    struct hwf_task first_task; /* as it was before the filling */
    int node;                   /* where its share belongs */
    bool filled;
    size_t placed_bytes;
    bool prepared;                 /* it is filled and placed */
    atomic_uint asleep;            /* while it is, the coordinator may write all of this */
    atomic_bool wrong;             /* it gave a wrong answer */
    _Atomic int64_t progress_nsec; /* the timeline holds all that it did before this time */
    _Atomic int64_t lost_nsec;     /* for how long it has been off its CPU until then */
    int64_t seen_nsec;             /* the coordinator's: lost time and time without progress, at its last look */
};

struct hwf_workers {
    HWF_OWN_LINE atomic_uint baton;
    HWF_OWN_LINE atomic_bool stop;
    atomic_bool paused;
    atomic_bool buffer_dropped; /* which makes every answer wrong, until they resume and fill it again */
    atomic_bool complete;       /* all threads have been started */
    _Atomic int64_t start_nsec; /* of the timeline, as if there had been no pause; 0 until all are ready */
    int64_t warm_nsec;          /* the end of the latest warm-up; is set before START_NSEC */
    int64_t recorded_nsec;      /* how much of the timeline lies before the latest pause */
    int64_t loaded_since_nsec;  /* since when the cores have worked, but for short pauses */
    atomic_uint ready;
    atomic_uint ended;
    struct hwf_timeline timeline;
    struct hwf_worker *items;
    int64_t *losses_usec;
    unsigned count; /* of threads that run or have yet to be joined */
    bool idle_policy;
};

/* Starts the workers of STEP in zeroed WORKERS, which are to be cleared also after a failure. */
int hwf_workers_start(struct hwf_workers *workers, const struct hwf_step *step, const struct hwf_kernel *kernel,
                      const struct hwf_cpu_buffer *buffer, struct hwf_error *error);
/* Whether all have filled their shares. */
bool hwf_workers_ready(const struct hwf_workers *workers);
/*
 * Starts the timeline after a warm-up, or goes on with it once they have resumed. It waits until the cores have worked
 * for RAMP_USEC, filling included.
 */
void hwf_workers_begin(struct hwf_workers *workers, int64_t ramp_usec);
bool hwf_workers_have_begun(const struct hwf_workers *workers);
/* Says that other work ran between two readings of the clock. */
void hwf_workers_mark_crowded(struct hwf_workers *workers, int64_t from_nsec, int64_t to_nsec);
/* How many cells of the timeline all workers have left behind. */
size_t hwf_workers_cells(const struct hwf_workers *workers);
/* For how long each worker has been kept off its CPU since the last call, until the next call. */
const int64_t *hwf_workers_losses_usec(struct hwf_workers *workers, int64_t now_nsec);

/* Has each go to sleep after its slice, and returns at once. */
void hwf_workers_pause(struct hwf_workers *workers);
/* How many are not asleep. */
unsigned hwf_workers_awake(const struct hwf_workers *workers);
/* For when all are asleep. They are to begin again once they are ready. */
void hwf_workers_resume(struct hwf_workers *workers);

/* Returns at once. */
void hwf_workers_stop(struct hwf_workers *workers);
bool hwf_workers_ended(const struct hwf_workers *workers);
/* Stops them, and waits. */
void hwf_workers_join(struct hwf_workers *workers);
void hwf_workers_clear(struct hwf_workers *workers);
