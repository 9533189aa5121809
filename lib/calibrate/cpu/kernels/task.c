#include <time.h>

#include "calibrate/cpu/kernels/task.h"

static const struct {
    double (*run)(struct hwf_task *task, unsigned rounds);
    bool (*prepare)(struct hwf_task *task);
} families[HWF_WORK_COUNT] = {
    [HWF_WORK_FP64_SCALAR] = {hwf_arithmetic_run},
    [HWF_WORK_FP64_SIMD] = {hwf_arithmetic_run},
    [HWF_WORK_FP32_SIMD] = {hwf_arithmetic_run},
    [HWF_WORK_BF16_DOT] = {hwf_arithmetic_run},
    [HWF_WORK_INT8_DOT] = {hwf_arithmetic_run},
    [HWF_WORK_CLOCK] = {hwf_arithmetic_run},
    [HWF_WORK_CLOCK_SIMD] = {hwf_loaded_clock_run},
    [HWF_WORK_READ] = {hwf_read_run, hwf_stream_prepare},
    [HWF_WORK_WRITE] = {hwf_store_run, hwf_stream_prepare},
    [HWF_WORK_COPY] = {hwf_store_run, hwf_stream_prepare},
    [HWF_WORK_TRIAD] = {hwf_store_run, hwf_stream_prepare},
    [HWF_WORK_CHASE] = {hwf_chase_run, hwf_chase_prepare},
    [HWF_WORK_SPMV] = {hwf_spmv_run, hwf_spmv_prepare},
    [HWF_WORK_HANDOFF] = {hwf_handoff_run},
};

const struct hwf_kernel *hwf_task_kernel(enum hwf_work work, unsigned features)
{
    if (work != HWF_WORK_CLOCK_SIMD)
        return hwf_kernel_choose(work, features);
    return hwf_kernel_choose(HWF_WORK_CLOCK, 0) ? hwf_kernel_choose(HWF_WORK_FP64_SIMD, features) : NULL;
}

bool hwf_task_needs_buffer(enum hwf_work work)
{
    return families[work].prepare;
}

bool hwf_task_prepare(struct hwf_task *task)
{
    return !families[task->work].prepare || families[task->work].prepare(task);
}

double hwf_task_run(struct hwf_task *task, unsigned rounds)
{
    double done = families[task->work].run(task, rounds);

    task->slices++;
    return done;
}

int64_t hwf_task_clock_nsec(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}
