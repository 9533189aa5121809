/* Samples a benchmark: short runs, each timed by the host, checked, and followed by a look for other users. */
#include "backends/gpu_bench/benchmark.h"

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

static void release_buffers(struct hwf_gpu_run *state)
{
    struct hwf_accel_device *device = state->device;

    device->driver->finish(device, NULL);
    for (size_t i = 0; i < HWF_MAX_BUFFERS; i++)
        device->driver->release(device, &state->buffers[i]);
    device->driver->release(device, &state->partials);
    if (state->peer)
        state->peer->driver->release(state->peer, &state->peer_buffer);
}

static int take_sample(const struct hwf_gpu_benchmark *benchmark, struct hwf_gpu_run *state,
                       struct hwf_gpu_interference *interference)
{
    struct hwf_accel_device *device = state->device;

    state->seed = state->seed % HWF_MAX_SEED + 1;
    int r = hwf_gpu_interference_check(interference, state->error);
    if (r >= 0 && benchmark->prepare)
        r = benchmark->prepare(state);
    if (r >= 0)
        r = device->driver->finish(device, state->error);
    if (r < 0)
        return r;

    double start = hwf_monotonic_seconds();
    r = benchmark->run(state);
    if (r >= 0)
        r = device->driver->finish(device, state->error);
    state->seconds = hwf_monotonic_seconds() - start;
    if (r < 0)
        return r;

    state->figure = state->passes * state->work_per_pass / state->seconds;
    return benchmark->check(state);
}

/* Finds the passes that take SAMPLE_SECONDS. It goes by the fastest run, since compiling and noise only slow one. */
static int tune(const struct hwf_gpu_benchmark *benchmark, struct hwf_gpu_run *state,
                struct hwf_gpu_interference *interference)
{
    double fastest_pass_seconds = INFINITY;

    state->passes = 1;
    for (unsigned runs = 1; runs <= MAX_TUNING_RUNS; runs++) {
        int r = take_sample(benchmark, state, interference);
        if (r != 0)
            return r;
        fastest_pass_seconds = fmin(fastest_pass_seconds, state->seconds / state->passes);

        uint64_t before = state->passes;
        state->passes = (uint64_t)fmin(ceil(SAMPLE_SECONDS / fastest_pass_seconds), benchmark->max_passes);
        bool settled = state->passes <= before + before / 4 && runs >= MIN_TUNING_RUNS;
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
    struct hwf_gpu_run state = {.device = device, .peer = peer, .program = benchmark->program, .error = error};
    double figures[SAMPLES], spent_seconds = 0;
    size_t count = 0;

    int r = hwf_gpu_interference_check(interference, error);
    if (r >= 0)
        r = hwf_accel_load(device, benchmark->program, error);
    if (r >= 0)
        r = hwf_gpu_run_allocate(&state, &state.partials,
                                 device->compute_units * HWF_MAX_GROUPS_PER_UNIT * sizeof(double));
    if (r >= 0)
        r = benchmark->set_up(&state);
    if (r >= 0)
        r = tune(benchmark, &state, interference);
    while (r == 0 && count < SAMPLES && (count < MIN_RUNS || spent_seconds < TIME_LIMIT_SECONDS)) {
        r = take_sample(benchmark, &state, interference);
        figures[count++] = state.figure;
        spent_seconds += state.seconds;
    }
    if (r < 0)
        return r;

    ret->verified = hwf_flag(r != HWF_WRONG_ANSWER);
    if (!ret->verified.value)
        return 0;
    ret->value = hwf_number(hwf_quantile(figures, count, 0.5));
    ret->spread = hwf_number(hwf_spread(figures, count));
    ret->samples = hwf_integer(count);
    ret->quality = state.within_cache ? HWF_QUALITY_LIMITED : HWF_QUALITY_GOOD;
    return 0;
}
