#include "model/reduction.h"

#include "base/cleanup.h"
#include "base/quantile.h"
#include "base/text.h"

const char *const hwf_element_type_names[] = {"int32", "int64", "float32", "float64", NULL};

const char *const hwf_scaling_names[] = {"strong", "weak", NULL};

HWF_DEFINE_RECORD(hwf_phases, "Phases") = {
    HWF_FIELD(hwf_phases, alloc, "Taking the device and its memory."),
    HWF_FIELD(hwf_phases, load, "Compiling and loading the program."),
    HWF_FIELD(hwf_phases, host, "The same sum on all cores of the host."),
    HWF_FIELD(hwf_phases, write, "Copying the array to the device."),
    HWF_FIELD(hwf_phases, kernel, "The sum on the device."),
    HWF_FIELD(hwf_phases, read, "Fetching the units' partial sums and adding them."),
    HWF_FIELD(hwf_phases, free, "Giving the device back."),
    {0},
};

HWF_DEFINE_RECORD(hwf_rates, "Rates") = {
    HWF_FIELD(hwf_rates, host, "Over the host's time."),
    HWF_FIELD(hwf_rates, kernel, "Over the kernel's time."),
    HWF_FIELD(hwf_rates, write_kernel_read, "Over write, kernel and read."),
    HWF_FIELD(hwf_rates, with_load, "Over those and load."),
    HWF_FIELD(hwf_rates, with_alloc, "Over those and alloc."),
    HWF_FIELD(hwf_rates, total, "Over those and free: every phase but host."),
    {0},
};

HWF_DEFINE_RECORD(hwf_repetition, "Repetition") = {
    HWF_RECORD(hwf_repetition, seconds, hwf_phases, "A phase that ran only once has that time in every repetition."),
    HWF_RECORD(hwf_repetition, bytes_per_second, hwf_rates, "Of the array."),
    HWF_RECORD(hwf_repetition, elements_per_second, hwf_rates, "Of the array."),
    HWF_FIELD(hwf_repetition, dpu_cycles, "Of the slowest DPU."),
    HWF_FIELD(hwf_repetition, energy_joules, "Of the DPUs during the kernel, where the SDK has its probe."),
    {0},
};

HWF_DEFINE_RECORD(hwf_offload, "Offload") = {
    HWF_FIELD(hwf_offload, pays, "Whether write, kernel and read together are faster than the host."),
    HWF_FIELD(hwf_offload, speedup, "The host's time over that of write, kernel and read."),
    HWF_FIELD(hwf_offload, resident_speedup, "The host's time over that of kernel and read."),
    HWF_FIELD(hwf_offload, break_even_sums, "Sums of one array that repay all other phases; null for never."),
    {0},
};

HWF_DEFINE_RECORD(hwf_used_rank, "UsedRank") = {
    HWF_FIELD(hwf_used_rank, id, "As in /pim."),
    HWF_FIELD(hwf_used_rank, numa_node, "Where it is."),
    HWF_FIELD(hwf_used_rank, working_dpus, "Its DPUs that took part."),
    {0},
};

HWF_DEFINE_RECORD(hwf_pim_run, "PimRun") = {
    HWF_FIELD(hwf_pim_run, working_dpus, "The DPUs that took part."),
    HWF_FIELD(hwf_pim_run, tasklets, "Threads on each."),
    HWF_FIELD(hwf_pim_run, block_bytes, "What a tasklet fetches from MRAM at a time."),
    HWF_RECORDS(hwf_pim_run, ranks, hwf_used_rank, "The ranks that took part."),
    HWF_FIELD(hwf_pim_run, logs, "What each DPU printed in the last repetition, where that was asked for."),
    {0},
};

HWF_DEFINE_RECORD(hwf_reduction, "Reduction") = {
    HWF_FIELD(hwf_reduction, device, "node, gpu:ADDRESS, opencl:PLATFORM.DEVICE or pim."),
    HWF_FIELD(hwf_reduction, model, "Its name."),
    HWF_ENUM(hwf_reduction, element_type, hwf_element_type_names, "Sums of integers wrap around."),
    HWF_FIELD(hwf_reduction, elements, "Of the whole array."),
    HWF_ENUM(hwf_reduction, scaling, hwf_scaling_names, "Whether the size was given for all units or for each."),
    HWF_FIELD(hwf_reduction, units, "Threads, work groups or DPUs."),
    HWF_FIELD(hwf_reduction, host_threads, "Of the host phase: one on each core."),
    HWF_FIELD(hwf_reduction, warm_up, "Repetitions that ran first, and were verified but not kept."),
    HWF_FIELD(hwf_reduction, inside, "Which of alloc, load and free ran in every repetition."),
    HWF_FIELD(hwf_reduction, verified, "Whether every sum was the expected one."),
    HWF_FIELD(hwf_reduction, sum, "The device's, or the first wrong one. It is text, since JSON numbers lose digits."),
    HWF_FIELD(hwf_reduction, expected_sum, "Added up by plain C while the array was made."),
    HWF_RECORDS(hwf_reduction, repetitions, hwf_repetition, "In the order in which they ran."),
    HWF_RECORD(hwf_reduction, median, hwf_repetition, "The median of each phase, and the rates that follow from them."),
    HWF_RECORD(hwf_reduction, offload, hwf_offload, "The verdict, from the medians; unknown for the node itself."),
    HWF_RECORD(hwf_reduction, pim, hwf_pim_run, "Known for UPMEM alone."),
    {0},
};

size_t hwf_element_bytes(enum hwf_element_type type)
{
    return type == HWF_ELEMENT_INT32 || type == HWF_ELEMENT_FLOAT32 ? 4 : 8;
}

static struct hwf_rates rates_of(double amount, const struct hwf_phases *seconds)
{
    double moved = seconds->write.value + seconds->kernel.value + seconds->read.value;
    double loaded = moved + seconds->load.value;
    double allocated = loaded + seconds->alloc.value;

    return (struct hwf_rates){.host = hwf_number(amount / seconds->host.value),
                              .kernel = hwf_number(amount / seconds->kernel.value),
                              .write_kernel_read = hwf_number(amount / moved),
                              .with_load = hwf_number(amount / loaded),
                              .with_alloc = hwf_number(amount / allocated),
                              .total = hwf_number(amount / (allocated + seconds->free.value))};
}

static void derive_rates(const struct hwf_reduction *reduction, struct hwf_repetition *repetition)
{
    double elements = reduction->elements;

    repetition->elements_per_second = rates_of(elements, &repetition->seconds);
    repetition->bytes_per_second =
        rates_of(elements * hwf_element_bytes(reduction->element_type), &repetition->seconds);
}

static struct hwf_number *number_at(struct hwf_repetition *repetition, size_t offset)
{
    return (struct hwf_number *)((char *)repetition + offset);
}

/* Of the number at OFFSET in each repetition. SCRATCH has room for all of them. */
static void derive_median(struct hwf_reduction *reduction, size_t offset, double *scratch)
{
    size_t count = 0;

    HWF_EACH(repetition, reduction->repetitions)
        if (number_at(repetition, offset)->known)
            scratch[count++] = number_at(repetition, offset)->value;
    *number_at(&reduction->median, offset) = hwf_number(hwf_quantile(scratch, count, 0.5));
}

static struct hwf_integer median_cycles(const struct hwf_reduction *reduction, double *scratch)
{
    size_t count = 0;

    HWF_EACH(repetition, reduction->repetitions)
        if (repetition->dpu_cycles.known)
            scratch[count++] = repetition->dpu_cycles.value;
    return count > 0 ? hwf_integer(llround(hwf_quantile(scratch, count, 0.5))) : (struct hwf_integer){0};
}

static struct hwf_offload judge(const struct hwf_phases *seconds)
{
    double each_sum = seconds->kernel.value + seconds->read.value;
    double once = seconds->alloc.value + seconds->load.value + seconds->write.value + seconds->free.value;
    double saved = seconds->host.value - each_sum;
    struct hwf_offload offload = {.pays = hwf_flag(saved > seconds->write.value),
                                  .speedup = hwf_number(seconds->host.value / (seconds->write.value + each_sum)),
                                  .resident_speedup = hwf_number(seconds->host.value / each_sum)};

    if (saved > 0 && once / saved < INT32_MAX)
        offload.break_even_sums = hwf_integer((int64_t)(once / saved) + 1);
    return offload;
}

int hwf_reduction_derive(struct hwf_reduction *reduction)
{
    if (reduction->repetitions.count == 0)
        return 0;
    HWF_AUTO_FREE double *scratch = calloc(reduction->repetitions.count, sizeof *scratch);
    if (!scratch)
        return -ENOMEM;

    for (const struct hwf_field *phase = hwf_phases_record.fields; phase->key; phase++)
        derive_median(reduction, offsetof(struct hwf_repetition, seconds) + phase->offset, scratch);
    derive_median(reduction, offsetof(struct hwf_repetition, energy_joules), scratch);
    reduction->median.dpu_cycles = median_cycles(reduction, scratch);

    HWF_EACH(repetition, reduction->repetitions)
        derive_rates(reduction, repetition);
    derive_rates(reduction, &reduction->median);
    if (reduction->verified && !hwf_text_equal(reduction->device, "node"))
        reduction->offload = judge(&reduction->median.seconds);
    return 0;
}
