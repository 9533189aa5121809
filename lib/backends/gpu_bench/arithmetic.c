/* Peak rates, and the clock at which they are reached. A pass is one iteration of one group on every compute unit. */
#include "backends/gpu_bench/arithmetic.h"

#include "backends/gpu_bench/benchmark.h"
#include "backends/random.h"
#include "discover/gpu_drivers.h"

#define MAX_PASSES (HWF_MAX_GROUPS_PER_UNIT * HWF_MAX_ITERATIONS)
/* So few that all run at once, and the group that reads the clock lives for most of the sample. */
#define CLOCK_GROUPS_PER_UNIT 4
#define MAX_CLOCK_PASSES (CLOCK_GROUPS_PER_UNIT * HWF_MAX_ITERATIONS)
#define MAX_SENSOR_DELAY_USEC (5 * HWF_MSEC)
/* The factors fill 9 of FP16's 11 bits. A product of depth 16 then stays within 2^22, and so its sum exact. */
#define MAX_FACTOR 511

/* The clock's stamps, or a tensor kernel's factors. */
#define EXTRA(run) (&(run)->buffers[0])

struct stamps {
    uint64_t cycles;
    uint64_t nanoseconds;
};

struct hwf_launch hwf_arithmetic_launch(enum hwf_program program, size_t groups,
                                        const struct hwf_accel_buffer *partials, const struct hwf_accel_buffer *extra,
                                        uint64_t iterations, uint32_t start)
{
    return (struct hwf_launch){.program = program,
                               .kernel = "arithmetic",
                               .groups = groups,
                               .buffers = {partials, extra},
                               HWF_NUMBERS(iterations, start, 1)};
}

uint32_t hwf_arithmetic_group_sum(const struct hwf_accel_device *device, enum hwf_program program, uint64_t iterations,
                                  uint32_t start)
{
    uint64_t threads = device->group_size, values = device->programs[program].values_per_thread;

    return threads * values * (start + iterations * HWF_STEPS_PER_ITERATION) + values * (threads * (threads - 1) / 2) +
           threads * (values * (values - 1) / 2);
}

/* The bits of a whole number below 2^11 as FP16. */
static uint16_t to_half(int value)
{
    unsigned size = abs(value), exponent = size ? 31 - __builtin_clz(size) : 0;

    return size ? (value < 0) << 15 | (exponent + 15) << 10 | (size << (10 - exponent) & 0x3FF) : 0;
}

int hwf_tensor_write_factors(struct hwf_accel_device *device, struct hwf_accel_buffer *factors, uint64_t seed,
                             struct hwf_error *error)
{
    uint16_t halves[2][HWF_FACTOR_PLANES / 2 * HWF_GROUP_SIZE * 8];

    for (size_t i = 0; i < HWF_COUNT(halves[0]); i++) {
        int random = (int)(hwf_gpu_random(seed, i) % (2 * MAX_FACTOR + 1)) - MAX_FACTOR;

        halves[0][i] = to_half(1 + random);
        halves[1][i] = to_half(1 - random);
    }
    int r =
        hwf_accel_is_allocated(factors) ? 0 : device->driver->allocate(device, sizeof halves, false, factors, error);
    return r < 0 ? r : device->driver->write(device, factors, halves, sizeof halves, error);
}

/* With many short groups, the one more or less that a unit happens to get is under 1% of its work. */
static uint64_t groups_per_unit(const struct hwf_gpu_run *run)
{
    uint64_t most = run->program == HWF_PROGRAM_CLOCK ? CLOCK_GROUPS_PER_UNIT : HWF_MAX_GROUPS_PER_UNIT;

    return HWF_MIN(run->passes, most);
}

static int set_up(struct hwf_gpu_run *run)
{
    const struct hwf_accel_device *device = run->device;

    run->count = device->group_size * device->programs[run->program].values_per_thread;
    run->work_per_pass = 2.0 * HWF_STEPS_PER_ITERATION * run->count * device->compute_units;
    if (run->program == HWF_PROGRAM_TENSOR)
        return hwf_tensor_write_factors(run->device, EXTRA(run), 0, run->error);
    return hwf_gpu_run_allocate(run, EXTRA(run), sizeof(struct stamps));
}

static int run_arithmetic(struct hwf_gpu_run *run)
{
    uint64_t groups = groups_per_unit(run), iterations = (run->passes + groups - 1) / groups;
    struct hwf_launch launch = hwf_arithmetic_launch(run->program, groups * run->device->compute_units, &run->partials,
                                                     EXTRA(run), iterations, run->seed);

    run->passes = groups * iterations;
    return hwf_accel_launch(run->device, &launch, run->error);
}

/* Each group's sum by itself, since a fault that hits every group alike could vanish in a total that wraps around. */
static int check(struct hwf_gpu_run *run)
{
    struct hwf_accel_device *device = run->device;
    size_t groups = groups_per_unit(run) * device->compute_units;
    uint32_t expected = hwf_arithmetic_group_sum(device, run->program, run->passes / groups_per_unit(run), run->seed);

    HWF_AUTO_FREE uint32_t *sums = calloc(groups, sizeof *sums);
    if (!sums)
        return HWF_NO_MEMORY(run->error);
    int r = device->driver->read(device, sums, &run->partials, groups * sizeof *sums, run->error);
    if (device->programs[run->program].inexact)
        expected = sums[0];
    for (size_t group = 0; group < groups && r == 0; group++)
        if (sums[group] != expected)
            r = HWF_WRONG_ANSWER;
    return r;
}

static int check_clock(struct hwf_gpu_run *run)
{
    struct stamps stamps = {0};

    int r = check(run);
    if (r == 0)
        r = run->device->driver->read(run->device, &stamps, EXTRA(run), sizeof stamps, run->error);
    /* The timer of older GPUs ticks once in a microsecond, which the shortest tuning run may not see. */
    run->figure = 1e9 * stamps.cycles / HWF_MAX(stamps.nanoseconds, 1);
    return r;
}

/* AMD's cycle counters differ in width and rate between generations, so its driver is asked in the midst of a run. */
static int run_with_sensor(struct hwf_gpu_run *run)
{
    const struct hwf_gpu_interference *interference = run->interference;

    int r = run_arithmetic(run);
    if (r < 0)
        return r;
    run->device->driver->flush(run->device);
    usleep((useconds_t)fmin(run->seconds / 2 * 1e6, MAX_SENSOR_DELAY_USEC));
    run->sensor_hz = hwf_amd_clock_hz(interference->root, interference->own.pci_address);
    return run->sensor_hz.known ? 0 : HWF_FAIL(run->error, -EOPNOTSUPP, "the driver does not tell the clock");
}

static int check_with_sensor(struct hwf_gpu_run *run)
{
    run->figure = run->sensor_hz.value;
    return check(run);
}

const struct hwf_gpu_benchmark hwf_gpu_clock_sensor = {
    "sensor", HWF_PROGRAM_FP32, MAX_PASSES, .set_up = set_up, .run = run_with_sensor, .check = check_with_sensor};
const struct hwf_gpu_benchmark hwf_gpu_fp32 = {
    "fma", HWF_PROGRAM_FP32, MAX_PASSES, .set_up = set_up, .run = run_arithmetic, .check = check};
const struct hwf_gpu_benchmark hwf_gpu_clock = {"counter",        HWF_PROGRAM_CLOCK,     MAX_CLOCK_PASSES,
                                                .set_up = set_up, .run = run_arithmetic, .check = check_clock};
const struct hwf_gpu_benchmark hwf_gpu_fp64 = {
    "fma", HWF_PROGRAM_FP64, MAX_PASSES, .set_up = set_up, .run = run_arithmetic, .check = check};
const struct hwf_gpu_benchmark hwf_gpu_tensor = {"mma",
                                                 HWF_PROGRAM_TENSOR,
                                                 MAX_PASSES,
                                                 .set_up = set_up,
                                                 .prepare = hwf_gpu_run_spoil_partials,
                                                 .run = run_arithmetic,
                                                 .check = check};
