/* Peak rates, and the clock at which they are reached. A pass is one iteration of one group on every compute unit. */
#include "backends/gpu_bench/benchmark.h"
#include "backends/kernels/constants.h"

/* Values grow by HWF_STEPS_PER_ITERATION, and must stay well below 2^24 to be exact in FP32 and in tensor cores. */
#define MAX_ITERATIONS 65536
#define MAX_PASSES (HWF_MAX_GROUPS_PER_UNIT * MAX_ITERATIONS)
/* So few that all run at once, and the group that reads the clock lives for most of the sample. */
#define CLOCK_GROUPS_PER_UNIT 4
#define MAX_CLOCK_PASSES (CLOCK_GROUPS_PER_UNIT * MAX_ITERATIONS)

#define STAMPS(state) (&(state)->buffers[0])

struct stamps {
    uint64_t cycles;
    uint64_t nanoseconds;
};

/* With many short groups, the one more or less that a unit happens to get is under 1% of its work. */
static uint64_t groups_per_unit(const struct hwf_gpu_run *state)
{
    uint64_t most = state->program == HWF_PROGRAM_CLOCK ? CLOCK_GROUPS_PER_UNIT : HWF_MAX_GROUPS_PER_UNIT;

    return HWF_MIN(state->passes, most);
}

static int set_up(struct hwf_gpu_run *state)
{
    const struct hwf_accel_device *device = state->device;

    state->count = device->group_size * device->programs[state->program].values_per_thread;
    state->work_per_pass = 2.0 * HWF_STEPS_PER_ITERATION * state->count * device->compute_units;
    return hwf_gpu_run_allocate(state, STAMPS(state), sizeof(struct stamps));
}

static int run(struct hwf_gpu_run *state)
{
    uint64_t groups = groups_per_unit(state), iterations = (state->passes + groups - 1) / groups;
    struct hwf_launch launch = {state->program,
                                "arithmetic",
                                groups * state->device->compute_units,
                                {&state->partials, STAMPS(state)},
                                HWF_NUMBERS(iterations, state->seed, 1)};

    state->passes = groups * iterations;
    return hwf_accel_launch(state->device, &launch, state->error);
}

/* Each group's sum by itself, since a fault that hits every group alike could vanish in a total that wraps around. */
static int check(struct hwf_gpu_run *state)
{
    struct hwf_accel_device *device = state->device;
    uint64_t threads = device->group_size, values = device->programs[state->program].values_per_thread;
    uint64_t iterations = state->passes / groups_per_unit(state);
    size_t groups = groups_per_unit(state) * device->compute_units;
    uint32_t expected = threads * values * (state->seed + iterations * HWF_STEPS_PER_ITERATION) +
                        values * (threads * (threads - 1) / 2) + threads * (values * (values - 1) / 2);

    HWF_AUTO_FREE uint32_t *sums = calloc(groups, sizeof *sums);
    if (!sums)
        return HWF_NO_MEMORY(state->error);
    int r = device->driver->read(device, sums, &state->partials, groups * sizeof *sums, state->error);
    for (size_t group = 0; group < groups && r == 0; group++)
        if (sums[group] != expected)
            r = HWF_WRONG_ANSWER;
    return r;
}

static int check_clock(struct hwf_gpu_run *state)
{
    struct stamps stamps = {0};

    int r = check(state);
    if (r == 0)
        r = state->device->driver->read(state->device, &stamps, STAMPS(state), sizeof stamps, state->error);
    /* The timer of older GPUs ticks once in a microsecond, which the shortest tuning run may not see. */
    state->figure = 1e9 * stamps.cycles / HWF_MAX(stamps.nanoseconds, 1);
    return r;
}

const struct hwf_gpu_benchmark hwf_gpu_fp32 = {"fma",      HWF_PROGRAM_FP32, MAX_PASSES, .set_up = set_up,
                                               .run = run, .check = check};
const struct hwf_gpu_benchmark hwf_gpu_clock = {"counter",        HWF_PROGRAM_CLOCK, MAX_CLOCK_PASSES,
                                                .set_up = set_up, .run = run,        .check = check_clock};
const struct hwf_gpu_benchmark hwf_gpu_fp64 = {"fma",      HWF_PROGRAM_FP64, MAX_PASSES, .set_up = set_up,
                                               .run = run, .check = check};
const struct hwf_gpu_benchmark hwf_gpu_tensor = {"mma",      HWF_PROGRAM_TENSOR, MAX_PASSES, .set_up = set_up,
                                                 .run = run, .check = check};
