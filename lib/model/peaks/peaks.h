/* The peaks of each kind of part, private to this folder. */
#pragma once

#include "model/peak.h"

/* More kinds of core than any chip has. */
#define HWF_MAX_PEAK_KINDS 8

/* In hertz; 0 where it was not measured. */
struct hwf_measured_clock {
    double scalar;
    double simd;
};

/* What is looked up once for all results of the CPUs. */
struct hwf_core_rates {
    const struct hwf_core_design *designs[HWF_MAX_PEAK_KINDS];
    struct hwf_measured_clock kinds[HWF_MAX_PEAK_KINDS];
    struct hwf_measured_clock *cores; /* by id; may be NULL */
};

struct hwf_core_rates hwf_core_rates_of(const struct hwf_facts *facts);
void hwf_core_rates_clear(struct hwf_core_rates *rates);

/*
 * Unknown unless VALUE is positive. Where the result exceeds it by no more than TOLERANCE, which is the error of the
 * clock behind it, the result is the peak; by more, it is unknown. A MIN_RATIO of 0 is unknown.
 */
HWF_PRINTF(5, 6)
struct hwf_peak hwf_peak_make(const struct hwf_result *result, double value, double tolerance, double min_ratio,
                              const char *basis, ...);

/* By the name in core_kinds. NULL where the table lacks it. */
const struct hwf_core_design *hwf_core_design_of(const char *name, const char *model);
/* Of one core with the result's instructions, where it is of FP64 or FP32 arithmetic. 0 where that is unknown. */
double hwf_flops_per_cycle(const struct hwf_cpu *cpu, const struct hwf_core_design *design,
                           const struct hwf_result *result);

struct hwf_peak hwf_cpu_peak(const struct hwf_topology *topology, const struct hwf_core_rates *rates,
                             const struct hwf_result *result);
struct hwf_peak hwf_memory_peak(const struct hwf_topology *topology, const struct hwf_result *result);
struct hwf_peak hwf_gpu_peak(const struct hwf_facts *facts, const struct hwf_result *result);
