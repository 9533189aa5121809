/* Work that stays in registers: peak operations, and the clock. */
#include "calibrate/cpu/kernels/task.h"

/* For each value and round: two instructions, each of which multiplies and adds one, two or four pairs. */
static const unsigned operations[HWF_WORK_COUNT] = {
    [HWF_WORK_FP64_SCALAR] = 4, [HWF_WORK_FP64_SIMD] = 4, [HWF_WORK_FP32_SIMD] = 4,
    [HWF_WORK_BF16_DOT] = 8,    [HWF_WORK_INT8_DOT] = 16, [HWF_WORK_CLOCK] = HWF_GAIN,
};

static double run_checked(struct hwf_task *task, const struct hwf_kernel *kernel, unsigned rounds)
{
    int unit = 1 + task->slices % HWF_MAX_UNIT;
    struct hwf_tally tally = kernel->arithmetic(rounds, unit);
    double value_rounds = (double)tally.values * rounds;

    if (tally.values == 0 || tally.sum != value_rounds * HWF_GAIN * unit)
        task->wrong = true;
    return value_rounds * operations[kernel->work];
}

double hwf_arithmetic_run(struct hwf_task *task, unsigned rounds)
{
    return run_checked(task, task->kernel, rounds);
}

/*
 * Additions mixed into the vector loop would compete with it for ports, and thin out the load. So a short chain is
 * timed after each burst at full load: a core takes hundreds of microseconds to raise its clock again.
 */
double hwf_loaded_clock_run(struct hwf_task *task, unsigned rounds)
{
    const unsigned chain_rounds = 2048;
    const struct hwf_kernel *chain = hwf_kernel_choose(HWF_WORK_CLOCK, 0);

    int64_t start = hwf_task_clock_nsec();
    run_checked(task, task->kernel, rounds);
    int64_t chain_start = hwf_task_clock_nsec();
    double cycles = run_checked(task, chain, chain_rounds);
    int64_t end = hwf_task_clock_nsec();

    /* Some clock sources take a microsecond to read. An interrupt in that reading must not shorten the chain. */
    int64_t again = hwf_task_clock_nsec();
    int64_t reading = HWF_MIN(again - end, hwf_task_clock_nsec() - again);
    int64_t chain_nsec = end - chain_start - reading;
    return chain_nsec > 0 ? cycles * (double)(end - start) / (double)chain_nsec : 0;
}
