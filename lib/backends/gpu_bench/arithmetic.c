/* Peak rates, and the clock at which they are reached. A pass is one iteration of one group on every compute unit. */
#include "backends/gpu_bench/benchmark.h"
#include "backends/kernels/constants.h"

/* Values grow by HWF_STEPS_PER_ITERATION, and must stay well below 2^24 to be exact in FP32 and in tensor cores. */
#define MAX_ITERATIONS 65536
#define MAX_PASSES (HWF_MAX_GROUPS_PER_UNIT * MAX_ITERATIONS)
/* So few that all run at once, and the group that reads the clock lives for most of the sample. */
#define CLOCK_GROUPS_PER_UNIT 4
#define MAX_CLOCK_PASSES (CLOCK_GROUPS_PER_UNIT * MAX_ITERATIONS)

#define STAMPS(run) (&(run)->buffers[0])

struct stamps {
    uint64_t cycles;
    uint64_t nanoseconds;
};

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
    return hwf_gpu_run_allocate(run, STAMPS(run), sizeof(struct stamps));
}

static int run_arithmetic(struct hwf_gpu_run *run)
{
    uint64_t groups = groups_per_unit(run), iterations = (run->passes + groups - 1) / groups;
    struct hwf_launch launch = {run->program,
                                "arithmetic",
                                groups * run->device->compute_units,
                                {&run->partials, STAMPS(run)},
                                HWF_NUMBERS(iterations, run->seed, 1)};

    run->passes = groups * iterations;
    return hwf_accel_launch(run->device, &launch, run->error);
}

/* Each group's sum by itself, since a fault that hits every group alike could vanish in a total that wraps around. */
static int check(struct hwf_gpu_run *run)
{
    struct hwf_accel_device *device = run->device;
    uint64_t threads = device->group_size, values = device->programs[run->program].values_per_thread;
    uint64_t iterations = run->passes / groups_per_unit(run);
    size_t groups = groups_per_unit(run) * device->compute_units;
    uint32_t expected = threads * values * (run->seed + iterations * HWF_STEPS_PER_ITERATION) +
                        values * (threads * (threads - 1) / 2) + threads * (values * (values - 1) / 2);

    HWF_AUTO_FREE uint32_t *sums = calloc(groups, sizeof *sums);
    if (!sums)
        return HWF_NO_MEMORY(run->error);
    int r = device->driver->read(device, sums, &run->partials, groups * sizeof *sums, run->error);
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
        r = run->device->driver->read(run->device, &stamps, STAMPS(run), sizeof stamps, run->error);
    /* The timer of older GPUs ticks once in a microsecond, which the shortest tuning run may not see. */
    run->figure = 1e9 * stamps.cycles / HWF_MAX(stamps.nanoseconds, 1);
    return r;
}

const struct hwf_gpu_benchmark hwf_gpu_fp32 = {
    "fma", HWF_PROGRAM_FP32, MAX_PASSES, .set_up = set_up, .run = run_arithmetic, .check = check};
const struct hwf_gpu_benchmark hwf_gpu_clock = {"counter",        HWF_PROGRAM_CLOCK,     MAX_CLOCK_PASSES,
                                                .set_up = set_up, .run = run_arithmetic, .check = check_clock};
const struct hwf_gpu_benchmark hwf_gpu_fp64 = {
    "fma", HWF_PROGRAM_FP64, MAX_PASSES, .set_up = set_up, .run = run_arithmetic, .check = check};
const struct hwf_gpu_benchmark hwf_gpu_tensor = {
    "mma", HWF_PROGRAM_TENSOR, MAX_PASSES, .set_up = set_up, .run = run_arithmetic, .check = check};
