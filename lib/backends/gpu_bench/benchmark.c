/* Samples a benchmark: short runs, each timed by the host, checked, and followed by a look for other users. */
#include "backends/gpu_bench/benchmark.h"

#include "backends/elements.h"
#include "backends/kernels/constants.h"
#include "base/clock.h"
#include "base/quantile.h"

/* Long enough that the 10 to 20 microseconds of launching and waiting are lost in it; a job waits no longer. */
#define SAMPLE_SECONDS 0.008
#define SAMPLES 15
/* These also give the device time to raise its clock. */
#define MIN_TUNING_RUNS 5
#define MAX_TUNING_RUNS 20
/* A device on which a single pass takes long gets fewer runs. */
#define TIME_LIMIT_SECONDS 0.25
#define MIN_RUNS 3

static void release_buffers(struct hwf_gpu_run *run)
{
    struct hwf_accel_device *device = run->device;

    device->driver->finish(device, NULL);
    for (size_t i = 0; i < HWF_MAX_BUFFERS; i++)
        device->driver->release(device, &run->buffers[i]);
    device->driver->release(device, &run->partials);
    if (run->peer)
        run->peer->driver->release(run->peer, &run->peer_buffer);
}

static int take_sample(const struct hwf_gpu_benchmark *benchmark, struct hwf_gpu_run *run,
                       struct hwf_gpu_interference *interference)
{
    struct hwf_accel_device *device = run->device;

    run->seed = run->seed % HWF_MAX_SEED + 1;
    int r = hwf_gpu_interference_check(interference, run->error);
    if (r >= 0 && benchmark->prepare)
        r = benchmark->prepare(run);
    if (r >= 0)
        r = device->driver->finish(device, run->error);
    if (r < 0)
        return r;

    double start = hwf_monotonic_seconds();
    r = benchmark->run(run);
    if (r >= 0)
        r = device->driver->finish(device, run->error);
    run->seconds = hwf_monotonic_seconds() - start;
    if (r < 0)
        return r;

    run->figure = run->passes * run->work_per_pass / run->seconds;
    return benchmark->check(run);
}

/* Finds the passes that take SAMPLE_SECONDS. It goes by the fastest run, since compiling and noise only slow one. */
static int tune(const struct hwf_gpu_benchmark *benchmark, struct hwf_gpu_run *run,
                struct hwf_gpu_interference *interference)
{
    double fastest_pass_seconds = INFINITY;

    run->passes = 1;
    for (unsigned runs = 1; runs <= MAX_TUNING_RUNS; runs++) {
        int r = take_sample(benchmark, run, interference);
        if (r != 0)
            return r;
        fastest_pass_seconds = fmin(fastest_pass_seconds, run->seconds / run->passes);

        uint64_t before = run->passes;
        run->passes = (uint64_t)fmin(ceil(SAMPLE_SECONDS / fastest_pass_seconds), benchmark->max_passes);
        bool settled = run->passes <= before + before / 4 && runs >= MIN_TUNING_RUNS;
        if (settled || (runs > 1 && runs * fastest_pass_seconds > TIME_LIMIT_SECONDS))
            break;
    }
    return 0;
}

int hwf_gpu_benchmark_measure(const struct hwf_gpu_benchmark *benchmark, struct hwf_accel_device *device,
                              struct hwf_accel_device *peer, struct hwf_gpu_interference *interference,
                              struct hwf_result *ret, struct hwf_error *error)
{
    HWF_CLEANUP(release_buffers)
    struct hwf_gpu_run run = {
        .device = device, .peer = peer, .program = benchmark->program, .interference = interference, .error = error};
    double figures[SAMPLES], spent_seconds = 0;
    size_t count = 0;

    int r = hwf_gpu_interference_check(interference, error);
    if (r >= 0)
        r = hwf_accel_load(device, benchmark->program, error);
    if (r >= 0)
        r = hwf_gpu_run_allocate(&run, &run.partials, device->compute_units * HWF_MAX_GROUPS_PER_UNIT * sizeof(double));
    if (r >= 0)
        r = benchmark->set_up(&run);
    if (r >= 0)
        r = tune(benchmark, &run, interference);
    while (r == 0 && count < SAMPLES && (count < MIN_RUNS || spent_seconds < TIME_LIMIT_SECONDS)) {
        r = take_sample(benchmark, &run, interference);
        figures[count++] = run.figure;
        spent_seconds += run.seconds;
    }
    if (r < 0)
        return r;

    ret->verified = hwf_flag(r != HWF_WRONG_ANSWER);
    if (!ret->verified.value)
        return 0;
    ret->value = hwf_number(hwf_quantile(figures, count, 0.5));
    if (ret->value.value <= 0)
        return HWF_FAIL(error, -EOPNOTSUPP, "its sensor shows nothing");
    ret->spread = hwf_number(hwf_spread(figures, count));
    ret->samples = hwf_integer(count);
    ret->quality = run.within_cache ? HWF_QUALITY_LIMITED : HWF_QUALITY_GOOD;
    return 0;
}

/* Arrays on a device: their size, the pattern in them, and the checking of their sums. */

/* Bandwidth grows with the units, so this keeps a pass long beside its launch: 2 GiB and 0.7 ms on an H100. */
#define ARRAY_BYTES_PER_UNIT (16 * HWF_MIB)
/* OpenCL reports a GPU's first cache as often as its last. */
#define MIN_ARRAY_BYTES (256 * HWF_MIB)
/* The kernels count words in 32 bits. */
#define MAX_ARRAY_BYTES (4 * HWF_GIB - HWF_MIB)
/* Several times what a unit holds at once, so that a unit which gets less bandwidth takes fewer groups. */
#define SUM_GROUPS_PER_UNIT 64

int hwf_gpu_run_allocate(struct hwf_gpu_run *run, struct hwf_accel_buffer *buffer, size_t bytes)
{
    return run->device->driver->allocate(run->device, bytes, false, buffer, run->error);
}

size_t hwf_gpu_run_array_bytes(struct hwf_gpu_run *run)
{
    const struct hwf_accel_device *device = run->device;
    int64_t by_units = (int64_t)device->compute_units * ARRAY_BYTES_PER_UNIT;
    int64_t wanted = HWF_MAX(HWF_MAX(8 * device->cache_bytes, by_units), MIN_ARRAY_BYTES);
    /* The triad's three arrays then leave most of the memory to a job that is just starting. */
    int64_t allowed = HWF_MIN(HWF_MIN(device->memory_bytes / 8, device->largest_buffer_bytes), MAX_ARRAY_BYTES);
    int64_t bytes = HWF_MAX(HWF_MIN(wanted, allowed) / HWF_MIB, 1) * HWF_MIB;

    run->within_cache = bytes < 4 * device->cache_bytes;
    return bytes;
}

int hwf_gpu_run_repeat(struct hwf_gpu_run *run, const struct hwf_launch *launch)
{
    int r = 0;

    for (uint64_t pass = 0; pass < run->passes && r >= 0; pass++)
        r = hwf_accel_launch(run->device, launch, run->error);
    return r;
}

int hwf_gpu_run_fill(struct hwf_gpu_run *run, const struct hwf_accel_buffer *array, size_t words, uint32_t shift)
{
    struct hwf_launch launch = {
        HWF_PROGRAM_MEMORY, "fill", hwf_accel_cover(run->device, words), {array}, HWF_NUMBERS(words, shift)};

    return hwf_accel_launch(run->device, &launch, run->error);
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

struct hwf_launch hwf_gpu_run_sum(const struct hwf_gpu_run *run, enum hwf_element_type type,
                                  const struct hwf_accel_buffer *array, size_t count)
{
    const struct hwf_accel_device *device = run->device;
    size_t groups = device->on_cpu ? hwf_accel_cover(device, count) : device->compute_units * SUM_GROUPS_PER_UNIT;

    return (struct hwf_launch){hwf_sum_program(type), "sum", groups, {&run->partials, array}, HWF_NUMBERS(count)};
}

int hwf_gpu_run_spoil_partials(struct hwf_gpu_run *run)
{
    return hwf_gpu_run_fill(run, &run->partials, run->device->compute_units * HWF_MAX_GROUPS_PER_UNIT, run->seed);
}

int hwf_gpu_run_check_partials(struct hwf_gpu_run *run, enum hwf_element_type type, size_t groups, int64_t expected)
{
    struct hwf_accel_device *device = run->device;
    HWF_AUTO_FREE void *partials = calloc(groups, hwf_element_bytes(type));

    if (!partials)
        return HWF_NO_MEMORY(run->error);
    int r = device->driver->read(device, partials, &run->partials, groups * hwf_element_bytes(type), run->error);
    if (r < 0)
        return r;
    return hwf_elements_sum(type, partials, groups) == expected ? 0 : HWF_WRONG_ANSWER;
}

int hwf_gpu_run_check_array(struct hwf_gpu_run *run, enum hwf_element_type type, const struct hwf_accel_buffer *array,
                            size_t count, int64_t expected)
{
    struct hwf_launch launch = hwf_gpu_run_sum(run, type, array, count);

    int r = hwf_gpu_run_spoil_partials(run);
    if (r >= 0)
        r = hwf_accel_launch(run->device, &launch, run->error);
    return r < 0 ? r : hwf_gpu_run_check_partials(run, type, launch.groups, expected);
}
