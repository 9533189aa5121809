/*
 * One worker's run of one kernel, in short slices, each checked against the known answer. Nothing here allocates, locks
 * or sleeps. The buffer may turn to zeros at any moment, when its pages are taken away: answers are then wrong, but
 * no access leaves it.
 */
#pragma once

#include <stdatomic.h>

#include "base/macros.h"
#include "calibrate/cpu/kernels/kernel.h"

#define HWF_TASK_MIN_BYTES 4096
#define HWF_TASK_ALIGNMENT (HWF_STREAM_BLOCK * sizeof(double))

/* Whether the chain of a latency is written past the caches. Elsewhere the rest of the buffer has to evict it. */
#ifdef __x86_64__
#define HWF_CHAIN_BYPASSES_CACHES true
#else
#define HWF_CHAIN_BYPASSES_CACHES false
#endif

struct hwf_task {
    /* The caller sets these, and zeroes the rest. */
    enum hwf_work work;
    const struct hwf_kernel *kernel;
    char *buffer;
    size_t buffer_bytes;
    size_t line_bytes;
    bool in_cache;      /* the buffer is meant to stay in a cache */
    atomic_uint *baton; /* what the two sides of a handoff pass; starts at 0 */
    unsigned side;      /* 0 or 1 */

    bool wrong; /* some slice gave a wrong answer */
    uint64_t slices;
    size_t filled;
    size_t position;
    size_t length; /* elements, lines or rows */
    uint64_t multiplier;
    uint64_t increment;
};

/* The kernel to put into a task for WORK, or NULL where a CPU with FEATURES cannot do it. */
const struct hwf_kernel *hwf_task_kernel(enum hwf_work work, unsigned features);
bool hwf_task_needs_buffer(enum hwf_work work);

/* Fills the next few hundred kilobytes of the buffer. Returns true once the task can run. */
bool hwf_task_prepare(struct hwf_task *task);

/*
 * Runs a slice of up to ROUNDS, from 1 to HWF_MAX_ROUNDS, each a matter of nanoseconds. Returns what it did, in
 * operations, cycles, bytes or steps.
 */
double hwf_task_run(struct hwf_task *task, unsigned rounds);

/* The monotonic clock. */
int64_t hwf_task_clock_nsec(void);

#define HWF_FILL_BYTES ((size_t)256 * 1024)

bool hwf_stream_prepare(struct hwf_task *task);
bool hwf_chase_prepare(struct hwf_task *task);
bool hwf_spmv_prepare(struct hwf_task *task);

double hwf_arithmetic_run(struct hwf_task *task, unsigned rounds);
double hwf_loaded_clock_run(struct hwf_task *task, unsigned rounds);
double hwf_read_run(struct hwf_task *task, unsigned rounds);
double hwf_store_run(struct hwf_task *task, unsigned rounds);
double hwf_chase_run(struct hwf_task *task, unsigned rounds);
double hwf_spmv_run(struct hwf_task *task, unsigned rounds);
double hwf_handoff_run(struct hwf_task *task, unsigned rounds);

/*
 * Reading all output back would halve a bandwidth. So the first slices, which fall into the warm-up, check every
 * element, and the later ones a few that are spread over the slice. Returns how far apart those are, counted back
 * from the last one. It varies, so that every lane has its turn.
 */
static inline size_t hwf_check_stride(const struct hwf_task *task, size_t count)
{
    const unsigned thorough_slices = 8;

    return task->slices < thorough_slices ? 1 : count / 3 + 1 + task->slices % 16;
}
