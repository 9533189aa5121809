/* Arrays on a device: their size, the pattern in them, and the checking of their sums. */
#include "backends/elements.h"
#include "backends/gpu_bench/benchmark.h"
#include "backends/kernels/constants.h"

/* Bandwidth grows with the units, so this keeps a pass long beside its launch: 2 GiB and 0.7 ms on an H100. */
#define ARRAY_BYTES_PER_UNIT (16 * HWF_MIB)
/* OpenCL reports a GPU's first cache as often as its last. */
#define MIN_ARRAY_BYTES (256 * HWF_MIB)
/* The kernels count words in 32 bits. */
#define MAX_ARRAY_BYTES (4 * HWF_GIB - HWF_MIB)
/* Several times what a unit holds at once, so that a unit which gets less bandwidth takes fewer groups. */
#define SUM_GROUPS_PER_UNIT 64

int hwf_gpu_run_allocate(struct hwf_gpu_run *state, struct hwf_accel_buffer *buffer, size_t bytes)
{
    return state->device->driver->allocate(state->device, bytes, false, buffer, state->error);
}

size_t hwf_gpu_run_array_bytes(struct hwf_gpu_run *state)
{
    const struct hwf_accel_device *device = state->device;
    int64_t by_units = (int64_t)device->compute_units * ARRAY_BYTES_PER_UNIT;
    int64_t wanted = HWF_MAX(HWF_MAX(8 * device->cache_bytes, by_units), MIN_ARRAY_BYTES);
    /* The triad's three arrays then leave most of the memory to a job that is just starting. */
    int64_t allowed = HWF_MIN(HWF_MIN(device->memory_bytes / 8, device->largest_buffer_bytes), MAX_ARRAY_BYTES);
    int64_t bytes = HWF_MAX(HWF_MIN(wanted, allowed) / HWF_MIB, 1) * HWF_MIB;

    state->within_cache = bytes < 4 * device->cache_bytes;
    return bytes;
}

int hwf_gpu_run_repeat(struct hwf_gpu_run *state, const struct hwf_launch *launch)
{
    int r = 0;

    for (uint64_t pass = 0; pass < state->passes && r >= 0; pass++)
        r = hwf_accel_launch(state->device, launch, state->error);
    return r;
}

int hwf_gpu_run_fill(struct hwf_gpu_run *state, const struct hwf_accel_buffer *array, size_t words, uint32_t shift)
{
    struct hwf_launch launch = {
        HWF_PROGRAM_MEMORY, "fill", hwf_accel_cover(state->device, words), {array}, HWF_NUMBERS(words, shift)};

    return hwf_accel_launch(state->device, &launch, state->error);
}

int64_t hwf_pattern_sum(size_t words, uint32_t shift, uint32_t scale)
{
    uint32_t sum = 0;

    for (uint32_t index = 0; index < HWF_PATTERN_PERIOD; index++) {
        uint32_t occurrences = words / HWF_PATTERN_PERIOD + (index < words % HWF_PATTERN_PERIOD), bits;
        float value = (float)((index + shift) % HWF_PATTERN_PERIOD * scale);

        memcpy(&bits, &value, sizeof bits);
        sum += occurrences * bits;
    }
    return (int32_t)sum;
}

struct hwf_launch hwf_gpu_run_sum(const struct hwf_gpu_run *state, enum hwf_element_type type,
                                  const struct hwf_accel_buffer *array, size_t count)
{
    const struct hwf_accel_device *device = state->device;
    size_t groups = device->on_cpu ? hwf_accel_cover(device, count) : device->compute_units * SUM_GROUPS_PER_UNIT;

    return (struct hwf_launch){hwf_sum_program(type), "sum", groups, {&state->partials, array}, HWF_NUMBERS(count)};
}

int hwf_gpu_run_spoil_partials(struct hwf_gpu_run *state)
{
    return hwf_gpu_run_fill(state, &state->partials, state->device->compute_units * HWF_MAX_GROUPS_PER_UNIT,
                            state->seed);
}

int hwf_gpu_run_check_partials(struct hwf_gpu_run *state, enum hwf_element_type type, size_t groups, int64_t expected)
{
    struct hwf_accel_device *device = state->device;
    HWF_AUTO_FREE void *partials = calloc(groups, hwf_element_bytes(type));

    if (!partials)
        return HWF_NO_MEMORY(state->error);
    int r = device->driver->read(device, partials, &state->partials, groups * hwf_element_bytes(type), state->error);
    if (r < 0)
        return r;
    return hwf_elements_sum(type, partials, groups) == expected ? 0 : HWF_WRONG_ANSWER;
}

int hwf_gpu_run_check_array(struct hwf_gpu_run *state, enum hwf_element_type type, const struct hwf_accel_buffer *array,
                            size_t count, int64_t expected)
{
    struct hwf_launch launch = hwf_gpu_run_sum(state, type, array, count);

    int r = hwf_gpu_run_spoil_partials(state);
    if (r >= 0)
        r = hwf_accel_launch(state->device, &launch, state->error);
    return r < 0 ? r : hwf_gpu_run_check_partials(state, type, launch.groups, expected);
}
