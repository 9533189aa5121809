/*
 * Runs every kernel that this CPU can, not only the best ones, and prints the methods that would be chosen. It needs
 * the C library alone, so that it can be built for any architecture.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/macros.h"
#include "calibrate/cpu/kernels/task.h"

#define MAX_BUFFER_BYTES ((size_t)300 * 1024)

static _Alignas(HWF_TASK_ALIGNMENT) char buffer[MAX_BUFFER_BYTES];

/* Sizes that no vector length divides, and slices that wrap round the buffer. */
static const size_t sizes[] = {HWF_TASK_MIN_BYTES, 23 * HWF_TASK_ALIGNMENT, MAX_BUFFER_BYTES};
static const unsigned slices[] = {1, 2, 3, 7, 100, 1000, 5, 1000, 11, 64, 1};

static bool runs_right(enum hwf_work work, const struct hwf_kernel *kernel, size_t bytes)
{
    atomic_uint baton = 0;
    struct hwf_task task = {work, kernel, buffer, bytes, .line_bytes = 64, .baton = &baton};
    double done = 0;

    while (!hwf_task_prepare(&task))
        continue;
    for (size_t i = 0; i < HWF_COUNT(slices); i++)
        done += hwf_task_run(&task, slices[i]);
    return done > 0 && !task.wrong;
}

static unsigned count_failures(enum hwf_work work, const struct hwf_kernel *kernel)
{
    unsigned failures = 0;

    for (size_t i = 0; i < (hwf_task_needs_buffer(work) ? HWF_COUNT(sizes) : 1); i++) {
        if (runs_right(work, kernel, sizes[i]))
            continue;
        fprintf(stderr, "%s gives a wrong answer for work %d on %zu bytes\n", kernel->method, work, sizes[i]);
        failures++;
    }
    return failures;
}

int main(void)
{
    static const enum hwf_work shown[] = {HWF_WORK_FP64_SCALAR, HWF_WORK_FP64_SIMD, HWF_WORK_TRIAD, HWF_WORK_BF16_DOT,
                                          HWF_WORK_INT8_DOT};
    unsigned features = hwf_cpu_features(), failures = 0;

    for (const struct hwf_kernel *const *list = hwf_kernel_lists; *list; list++)
        for (const struct hwf_kernel *kernel = *list; kernel->method; kernel++)
            if ((kernel->needs & ~(features | HWF_CPU_SVE_WIDE)) == 0)
                failures += count_failures(kernel->work, kernel);

    const struct hwf_kernel *load = hwf_task_kernel(HWF_WORK_CLOCK_SIMD, features);
    if (load)
        failures += count_failures(HWF_WORK_CLOCK_SIMD, load);

    for (size_t i = 0; i < HWF_COUNT(shown); i++) {
        const struct hwf_kernel *kernel = hwf_task_kernel(shown[i], features);
        printf("%s ", kernel ? kernel->method : "-");
    }
    printf("%u\n", hwf_task_kernel(HWF_WORK_FP64_SIMD, features)->arithmetic(1, 1).values);
    return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
