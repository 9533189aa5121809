/* What task.c expects of each family of work. */
#pragma once

#include "base/macros.h"
#include "calibrate/cpu/kernels/task.h"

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
