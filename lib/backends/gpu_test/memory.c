/*
 * Patterns in the device's free memory. A sweep writes all blocks before it checks the first, so that no cache answers,
 * and a write that reaches a second address shows. Blocks are added while it writes.
 */
#include <inttypes.h>

#include "backends/gpu_test/test.h"
#include "backends/random.h"
#include "base/clock.h"

#define WORD_BYTES 8
#define ITEM_BYTES 16
/* A block then takes about a millisecond on any device. */
#define BLOCK_BYTES_PER_UNIT (16 * HWF_MIB)
#define MAX_BLOCK_BYTES HWF_GIB
#define MIN_BLOCK_BYTES HWF_MIB
/* For the driver, which needs some to launch a kernel. */
#define MAX_RESERVE_BYTES (512 * HWF_MIB)
/* The test of the host's memory takes the rest at the same time. */
#define MAX_SHARED_BYTES HWF_GIB
/* No block is added once a sweep has been writing for this share of the test's time, or it might never be checked. */
#define GROWTH_SHARE 0.2

/* Each is followed by its inverse, so that every bit holds both values. The first finds the most. */
static const struct pattern {
    const char *name;
    uint64_t mask;
    uint64_t fixed;
    bool walks;
} patterns[] = {
    {.name = "random words", .mask = UINT64_MAX}, {.name = "equal bits"},
    {.name = "random words", .mask = UINT64_MAX}, {.name = "alternating bits", .fixed = UINT64_C(0x5555555555555555)},
    {.name = "random words", .mask = UINT64_MAX}, {.name = "a walking bit", .walks = true},
};

struct block {
    struct hwf_accel_buffer buffer;
    int64_t bytes;
    int64_t start; /* the bytes of the blocks before it */
};

struct fault {
    uint64_t word;
    uint64_t bits;
};

struct state {
    HWF_LIST(struct block) blocks;
    struct hwf_accel_buffer faults;
    int64_t held_bytes;
    int64_t refused_bytes; /* the smallest block that the driver would not give */
    uint64_t sweep;
    size_t next; /* block */
    bool checking;
    double writing_seconds;
};

static int64_t allowed_bytes(const struct hwf_gpu_test_run *run)
{
    const struct hwf_accel_device *device = run->device;
    int64_t bytes = device->memory_bytes;

    if (device->shares_host_memory)
        return HWF_MIN(bytes / 8, MAX_SHARED_BYTES);
    /* A job shows only once it has a context, and it needs memory for that. */
    if (run->yielding && !run->whole_memory)
        return bytes / 2;
    return device->tells_free_memory ? bytes - HWF_MIN(bytes / 16, MAX_RESERVE_BYTES) : bytes / 4 * 3;
}

static const struct pattern *pattern_of(const struct state *state)
{
    return &patterns[state->sweep / 2 % HWF_COUNT(patterns)];
}

static struct hwf_launch pattern_launch(const struct hwf_gpu_test_run *run, const struct block *block)
{
    const struct state *state = run->state;
    const struct pattern *pattern = pattern_of(state);
    uint64_t key = hwf_gpu_random(~run->seed, state->sweep / 2);
    uint64_t fixed = pattern->walks ? UINT64_C(1) << key % 64 : pattern->fixed;

    return (struct hwf_launch){.program = HWF_PROGRAM_PATTERNS,
                               .kernel = "write_pattern",
                               .groups = run->groups,
                               .buffers = {&block->buffer},
                               HWF_NUMBERS(block->bytes / ITEM_BYTES, key + block->start / WORD_BYTES, pattern->mask,
                                           state->sweep % 2 ? ~fixed : fixed)};
}

static int write_block(struct hwf_gpu_test_run *run, const struct block *block)
{
    struct hwf_launch launch = pattern_launch(run, block);

    int r = hwf_accel_launch(run->device, &launch, run->error);
    return r < 0 ? r : run->device->driver->finish(run->device, run->error);
}

/* Returns the number of wrong words. */
static int64_t check_block(struct hwf_gpu_test_run *run, const struct block *block)
{
    const struct state *state = run->state;
    struct hwf_launch launch = pattern_launch(run, block);
    uint64_t words = block->bytes / WORD_BYTES, right = 0;

    launch.kernel = "check_pattern";
    launch.buffers[0] = &run->partials;
    launch.buffers[1] = &state->faults;
    launch.buffers[2] = &block->buffer;
    int r = hwf_gpu_test_launch(run, &launch);
    if (r >= 0)
        r = hwf_gpu_test_read_answers(run, sizeof(uint64_t));
    if (r < 0)
        return r;
    for (size_t group = 0; group < run->groups; group++)
        right += run->answers[group];
    return (int64_t)(right <= words ? words - right : words);
}

static size_t threads_of(const struct hwf_gpu_test_run *run)
{
    return run->groups * run->device->group_size;
}

/* One of the wrong words of the last check. It has no bits where only the count was wrong. */
static struct fault find_fault(struct hwf_gpu_test_run *run, const struct block *block)
{
    const struct state *state = run->state;
    size_t threads = threads_of(run);
    HWF_AUTO_FREE struct fault *faults = threads > 0 ? calloc(threads, sizeof *faults) : NULL;

    if (faults && run->device->driver->read(run->device, faults, &state->faults, threads * sizeof *faults, NULL) >= 0)
        for (size_t i = 0; i < threads; i++)
            if (faults[i].bits != 0 && faults[i].word < (uint64_t)block->bytes / WORD_BYTES)
                return faults[i];
    return (struct fault){0};
}

/* A second look tells a bit that is stored wrongly from one that was read wrongly, and a replay one that is stuck. */
static int judge(struct hwf_gpu_test_run *run, const struct block *block, int64_t wrong_words)
{
    struct fault fault = find_fault(run, block);
    unsigned replays = 0, repeats = 0;
    struct hwf_error what;

    int64_t r = check_block(run, block);
    const char *second_look = r < 0 ? "failed" : r > 0 ? "was wrong too" : "was right";
    for (; replays < HWF_TEST_REPLAYS && r >= 0; replays += r >= 0) {
        r = write_block(run, block);
        r = r < 0 ? r : check_block(run, block);
        repeats += r > 0;
    }
    if (fault.bits != 0)
        hwf_error_set(&what,
                      "%" PRId64 " wrong word%s, such as the bits 0x%016" PRIx64 " at byte %" PRIu64
                      " of the tested memory",
                      wrong_words, wrong_words == 1 ? "" : "s", fault.bits, block->start + fault.word * WORD_BYTES);
    else
        hwf_error_set(&what, "a wrong count of the right words");
    run->result.errors.value += fault.bits != 0 ? wrong_words : 1;
    hwf_gpu_test_end(run, HWF_VERDICT_FAIL,
                     "a pattern of %s gave %s; a second reading %s, and %u of %u replays were wrong",
                     pattern_of(run->state)->name, what.message, second_look, repeats, replays);
    return (int)HWF_MIN(r, 0);
}

static int check_next(struct hwf_gpu_test_run *run)
{
    struct state *state = run->state;
    const struct block *block = &state->blocks.items[state->next++];
    struct hwf_test_result *result = &run->result;
    double began = hwf_monotonic_seconds();

    int64_t wrong_words = check_block(run, block);
    if (wrong_words < 0)
        return (int)wrong_words;
    run->best_rate = fmax(run->best_rate, block->bytes / (hwf_monotonic_seconds() - began));
    result->checks.value += block->bytes / WORD_BYTES;
    result->checked_bytes = hwf_integer(result->checked_bytes.value + block->bytes);
    result->covered_bytes = hwf_integer(HWF_MAX(result->covered_bytes.value, block->start + block->bytes));
    if (wrong_words > 0)
        return judge(run, block, wrong_words);
    if (state->next == state->blocks.count) {
        state->checking = false;
        state->next = 0;
        state->writing_seconds = 0;
        run->has_checked_all = ++state->sweep >= 2;
    }
    return 0;
}

/* 0 where no more is to be had. */
static int64_t next_block_bytes(const struct hwf_gpu_test_run *run)
{
    const struct state *state = run->state;
    const struct hwf_accel_device *device = run->device;
    int64_t bytes = HWF_MIN((int64_t)device->compute_units * BLOCK_BYTES_PER_UNIT, MAX_BLOCK_BYTES);

    bytes = HWF_MIN(bytes, HWF_MIN(device->largest_buffer_bytes, allowed_bytes(run) - state->held_bytes));
    if (state->refused_bytes > 0)
        bytes = HWF_MIN(bytes, state->refused_bytes / 2);
    return bytes / MIN_BLOCK_BYTES * MIN_BLOCK_BYTES;
}

/* Some drivers find that they lack the memory only when it is first written. */
static int add_block(struct hwf_gpu_test_run *run, int64_t bytes)
{
    struct state *state = run->state;
    struct hwf_accel_device *device = run->device;
    struct block *block = HWF_LIST_ADD(state->blocks);

    if (!block)
        return HWF_NO_MEMORY(run->error);
    *block = (struct block){.bytes = bytes, .start = state->held_bytes};
    int r = device->driver->allocate(device, bytes, false, &block->buffer, run->error);
    if (r >= 0)
        r = write_block(run, block);
    if (r >= 0) {
        state->held_bytes += bytes;
        state->next++;
        return 0;
    }
    device->driver->release(device, &block->buffer);
    state->blocks.count--;
    state->refused_bytes = bytes;
    return r == -ENOMEM ? 0 : r;
}

static int write_next(struct hwf_gpu_test_run *run)
{
    struct state *state = run->state;
    bool has_time = state->blocks.count == 0 || state->writing_seconds < GROWTH_SHARE * run->duration_seconds;

    if (state->next < state->blocks.count)
        return write_block(run, &state->blocks.items[state->next++]);
    if (has_time && next_block_bytes(run) > 0)
        return add_block(run, next_block_bytes(run));
    if (state->blocks.count == 0)
        hwf_gpu_test_end(run, HWF_VERDICT_UNKNOWN, "none of its memory is free");
    state->checking = true;
    state->next = 0;
    return 0;
}

static int advance(struct hwf_gpu_test_run *run)
{
    struct state *state = run->state;
    struct hwf_accel_device *device = run->device;

    int r = hwf_accel_load(device, HWF_PROGRAM_PATTERNS, run->error);
    if (r >= 0 && !hwf_accel_is_allocated(&state->faults))
        r = device->driver->allocate(device, threads_of(run) * sizeof(struct fault), false, &state->faults, run->error);
    if (r < 0 || state->checking)
        return r < 0 ? r : check_next(run);

    double began = hwf_monotonic_seconds();
    r = write_next(run);
    state->writing_seconds += hwf_monotonic_seconds() - began;
    return r;
}

static void release(struct hwf_gpu_test_run *run)
{
    struct state *state = run->state;

    HWF_EACH(block, state->blocks)
        run->device->driver->release(run->device, &block->buffer);
    free(state->blocks.items);
    run->device->driver->release(run->device, &state->faults);
}

const struct hwf_gpu_test hwf_gpu_memory_test = {
    .unit = "bytes_per_second", .state_bytes = sizeof(struct state), .advance = advance, .release = release};
