/* The random numbers of the kernels, as the host makes them. */
#pragma once

#include <stdint.h>

#include "backends/kernels/constants.h"

static inline uint64_t hwf_gpu_mix(uint64_t value)
{
    value *= HWF_MIXER;
    return value ^ value >> 32;
}

/* The NUMBER-th of the random numbers that follow from SEED. */
static inline uint64_t hwf_gpu_random(uint64_t seed, uint64_t number)
{
    return hwf_gpu_mix(hwf_gpu_mix(hwf_gpu_mix(~seed) + number));
}
