/*
 * Products of random matrices, in rounds that take turns among the device's kinds of arithmetic. All groups get the
 * same operands, so the compute units check each other at full speed, and the host checks a sample.
 */
#include <inttypes.h>

#include "backends/gpu_bench/arithmetic.h"
#include "backends/gpu_test/reference.h"
#include "backends/gpu_test/test.h"
#include "backends/random.h"
#include "base/clock.h"

/* The host's CPUs are being tested too, so the device must not need them often. A job, however, cannot wait long. */
#define ROUND_SECONDS 0.1
#define YIELDING_ROUND_SECONDS 0.008
#define MIN_ROUNDS 50
#define MAX_GROWTH 8

/* The rate that is told is that of the first which the device has. */
static const struct precision {
    const char *name;
    enum hwf_program program;
} precisions[] = {
    {.name = "FP16", .program = HWF_PROGRAM_TENSOR},
    {.name = "FP32", .program = HWF_PROGRAM_MATRIX_FP32},
    {.name = "FP64", .program = HWF_PROGRAM_MATRIX_FP64},
};

struct state {
    struct hwf_accel_buffer factors;
    uint64_t rounds;
    uint64_t products[HWF_COUNT(precisions)]; /* in the next round of each */
    bool lacks[HWF_COUNT(precisions)];
};

/* One launch, which can be replayed. */
struct work {
    const struct precision *precision;
    uint64_t seed;
    uint64_t products;
};

struct outcome {
    size_t wrong_groups;
    bool unanimous; /* all groups gave one answer, and not what a dead device reads as */
    double seconds;
};

static bool is_tensor(const struct work *work)
{
    return work->precision->program == HWF_PROGRAM_TENSOR;
}

static int start(struct hwf_gpu_test_run *run, const struct work *work)
{
    struct state *state = run->state;
    struct hwf_launch launch = {.program = work->precision->program,
                                .kernel = "multiply",
                                .groups = run->groups,
                                .buffers = {&run->partials},
                                HWF_NUMBERS(work->products, work->seed)};

    if (!is_tensor(work))
        return hwf_gpu_test_launch(run, &launch);
    launch = hwf_arithmetic_launch(HWF_PROGRAM_TENSOR, run->groups, &run->partials, &state->factors, work->products, 0);
    int r = hwf_tensor_write_factors(run->device, &state->factors, work->seed, run->error);
    return r < 0 ? r : hwf_gpu_test_launch(run, &launch);
}

/* The answer of more than half of the groups, if there is one. */
static uint64_t majority(const uint64_t *answers, size_t count)
{
    uint64_t leader = 0;
    size_t lead = 0;

    for (size_t i = 0; i < count; i++) {
        if (lead == 0)
            leader = answers[i];
        lead = answers[i] == leader ? lead + 1 : lead - 1;
    }
    return leader;
}

static uint64_t right_answer(const struct hwf_gpu_test_run *run, const struct work *work)
{
    enum hwf_program program = work->precision->program;

    if (is_tensor(work) && !run->device->programs[program].inexact)
        return hwf_arithmetic_group_sum(run->device, program, work->products, 0);
    if (!is_tensor(work) && work->products == 1)
        return hwf_gpu_reference_product(work->seed, program == HWF_PROGRAM_MATRIX_FP64);
    return majority(run->answers, run->groups);
}

static int attempt(struct hwf_gpu_test_run *run, const struct work *work, struct outcome *ret)
{
    double began = hwf_monotonic_seconds();

    int r = start(run, work);
    if (r >= 0)
        r = hwf_gpu_test_read_answers(run, is_tensor(work) ? sizeof(uint32_t) : sizeof(uint64_t));
    if (r < 0)
        return r;

    uint64_t first = run->answers[0];
    *ret = (struct outcome){.unanimous = first != 0 && first != UINT32_MAX && first != UINT64_MAX,
                            .seconds = hwf_monotonic_seconds() - began};
    uint64_t right = right_answer(run, work);
    for (size_t group = 0; group < run->groups; group++) {
        ret->wrong_groups += run->answers[group] != right;
        ret->unanimous &= run->answers[group] == first;
    }
    return 0;
}

/* Broken units do not agree with each other, so one wrong answer from all of them blames none. */
static int judge(struct hwf_gpu_test_run *run, const struct work *work, const struct outcome *first)
{
    const struct state *state = run->state;
    unsigned replays = 0, repeats = 0;
    bool unanimous = first->unanimous;
    int r = 0;

    for (struct outcome again; replays < HWF_TEST_REPLAYS && (r = attempt(run, work, &again)) >= 0; replays++) {
        repeats += again.wrong_groups > 0;
        unanimous &= again.unanimous;
    }
    run->result.errors.value += (int64_t)first->wrong_groups;
    if (unanimous)
        hwf_gpu_test_end(run, HWF_VERDICT_UNKNOWN,
                         "in round %" PRIu64 ", all work groups agreed on a product in %s that differs from the "
                         "host's, and so in %u of %u replays: suspect the driver's compiler or the host, not the GPU",
                         state->rounds, work->precision->name, repeats, replays);
    else
        hwf_gpu_test_end(run, HWF_VERDICT_FAIL,
                         "in round %" PRIu64 ", %zu of %zu work groups got a wrong product of random matrices in %s; "
                         "%u of %u replays of the same operands were wrong too",
                         state->rounds, first->wrong_groups, run->groups, work->precision->name, repeats, replays);
    return r;
}

static int check(struct hwf_gpu_test_run *run, const struct work *work, struct outcome *ret)
{
    int r = attempt(run, work, ret);

    if (r < 0)
        return r;
    run->result.checks.value += (int64_t)run->groups;
    return ret->wrong_groups > 0 ? judge(run, work, ret) : 0;
}

static double flops(const struct hwf_gpu_test_run *run, const struct work *work)
{
    const struct hwf_accel_device *device = run->device;
    double steps = HWF_MATRIX_SIDE * HWF_MATRIX_SIDE * HWF_MATRIX_DEPTH;

    if (is_tensor(work))
        steps = (double)HWF_STEPS_PER_ITERATION * device->group_size *
                device->programs[HWF_PROGRAM_TENSOR].values_per_thread;
    return 2 * steps * work->products * run->groups;
}

static int run_round(struct hwf_gpu_test_run *run, size_t index)
{
    struct state *state = run->state;
    struct work work = {.precision = &precisions[index],
                        .seed = hwf_gpu_random(run->seed, state->rounds),
                        .products = HWF_MAX(state->products[index], 2)};
    struct work sample = {.precision = work.precision, .seed = work.seed, .products = 1};
    struct outcome outcome;

    int r = is_tensor(&work) ? 0 : check(run, &sample, &outcome);
    if (r >= 0 && !run->ended)
        r = check(run, &work, &outcome);
    if (r < 0 || run->ended)
        return r;

    double seconds = fmin(run->yielding ? YIELDING_ROUND_SECONDS : ROUND_SECONDS, run->duration_seconds / MIN_ROUNDS);
    double wanted = work.products * fmin(seconds / outcome.seconds, MAX_GROWTH);
    state->products[index] = (uint64_t)fmin(wanted, HWF_MAX_ITERATIONS);
    if (index == (state->lacks[0] ? 1 : 0))
        run->best_rate = fmax(run->best_rate, flops(run, &work) / outcome.seconds);
    return 0;
}

static int advance(struct hwf_gpu_test_run *run)
{
    struct state *state = run->state;
    size_t index = state->rounds++ % HWF_COUNT(precisions);

    int r = state->lacks[index] ? -EOPNOTSUPP : hwf_accel_load(run->device, precisions[index].program, run->error);
    state->lacks[index] = r == -EOPNOTSUPP;
    if (r >= 0)
        r = run_round(run, index);
    if (r < 0 && !state->lacks[index])
        return r;
    run->has_checked_all = state->rounds >= HWF_COUNT(precisions);
    return 0;
}

static void release(struct hwf_gpu_test_run *run)
{
    run->device->driver->release(run->device, &((struct state *)run->state)->factors);
}

const struct hwf_gpu_test hwf_gpu_matrix_test = {
    .unit = "flops_per_second", .state_bytes = sizeof(struct state), .advance = advance, .release = release};
