/* The figures of UPMEM's DPUs, which are two phases of a reduction on all of them. */
#include <sched.h>

#include "backends/gpu_bench/measure.h"
#include "backends/reduce/reduce.h"
#include "base/quantile.h"

#define SAMPLES 7

static const struct phase_benchmark {
    const char *name;
    size_t offset; /* in struct hwf_phases */
} benchmarks[] = {
    {"memory_read", offsetof(struct hwf_phases, kernel)},
    {"host_to_device", offsetof(struct hwf_phases, write)},
};

static struct hwf_result result_of(const struct phase_benchmark *benchmark, const struct hwf_reduction *reduction)
{
    struct hwf_result result = {.name = strdup(benchmark->name), .verified = hwf_flag(reduction->verified)};
    double bytes = (double)reduction->elements * hwf_element_bytes(reduction->element_type), rates[SAMPLES];

    if (!reduction->verified)
        return result;
    for (size_t i = 0; i < SAMPLES; i++) {
        const char *seconds = (const char *)&reduction->repetitions.items[i].seconds + benchmark->offset;
        rates[i] = bytes / ((const struct hwf_number *)seconds)->value;
    }
    result.value = hwf_number(hwf_quantile(rates, SAMPLES, 0.5));
    result.spread = hwf_number(hwf_spread(rates, SAMPLES));
    result.samples = hwf_integer(SAMPLES);
    return result;
}

int hwf_accel_measure_dpus(struct hwf_operation *call, struct hwf_error *error)
{
    HWF_CLEANUP(hwf_reduce_order_clear) struct hwf_reduce_order order = {0};
    HWF_CLEANUP(hwf_reduction_clear) struct hwf_reduction reduction = {0};

    int r = hwf_accel_read_accelerator(call, &order.accelerator, error);
    if (r < 0)
        return r;
    /* The host's own time is of no interest here, so one thread will do. */
    order.core_cpus = hwloc_bitmap_alloc();
    order.options = json_pack("{s:s, s:o}", "scaling", "weak", "repetitions", json_sprintf("%d", SAMPLES));
    if (!order.options || !order.core_cpus || hwloc_bitmap_set(order.core_cpus, HWF_MAX(sched_getcpu(), 0)) < 0)
        return HWF_NO_MEMORY(error);

    r = hwf_reduce(call, &order, &reduction, error);
    for (size_t i = 0; i < HWF_COUNT(benchmarks) && r >= 0; i++) {
        if (!hwf_strings_contain(&order.accelerator.benchmarks, benchmarks[i].name))
            continue;
        HWF_CLEANUP(hwf_result_clear) struct hwf_result result = result_of(&benchmarks[i], &reduction);
        r = hwf_accel_deliver(call, &order.accelerator, "sum", &result, error);
    }
    return r;
}
