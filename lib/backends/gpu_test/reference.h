#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What a group of the kernel "multiply" gives for one product, in FP64 where WIDE is set, and else in FP32. */
uint64_t hwf_gpu_reference_product(uint64_t seed, bool wide);
