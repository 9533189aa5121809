/* The kernels called "arithmetic", whose answer is known: for the benchmarks, and for the test of tensor cores. */
#pragma once

#include "backends/device.h"

/* Values grow by HWF_STEPS_PER_ITERATION, and must stay well below 2^24 to be exact in FP32 and in tensor cores. */
#define HWF_MAX_ITERATIONS 65536

/* EXTRA has a tensor kernel's factors, and takes the stamps of the clock's. Values start at START. */
struct hwf_launch hwf_arithmetic_launch(enum hwf_program program, size_t groups,
                                        const struct hwf_accel_buffer *partials, const struct hwf_accel_buffer *extra,
                                        uint64_t iterations, uint32_t start);
/* What each group of that launch gives. */
uint32_t hwf_arithmetic_group_sum(const struct hwf_accel_device *device, enum hwf_program program, uint64_t iterations,
                                  uint32_t start);

/* Writes the random factors that kernels/constants.h describes. Allocates a zeroed buffer first. */
int hwf_tensor_write_factors(struct hwf_accel_device *device, struct hwf_accel_buffer *factors, uint64_t seed,
                             struct hwf_error *error);
