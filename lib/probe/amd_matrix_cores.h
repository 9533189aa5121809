/* Which AMD GPUs have matrix cores, and how kernels/opencl/tensor.cl reaches them. */
#pragma once

#include <stdbool.h>

struct hwf_amd_matrix_cores {
    const char *target;      /* how the names of such GPUs start */
    const char *instruction; /* in a result's method */
    const char *macro;
    int wave_size;
    unsigned sum_width;
    bool inexact; /* it rounds sums of small whole numbers too */
};

/* TARGET is like "gfx90a:sramecc+:xnack-", as AMD's runtime names a device, or NULL. Returns NULL where it has none. */
const struct hwf_amd_matrix_cores *hwf_amd_matrix_cores_of(const char *target);
