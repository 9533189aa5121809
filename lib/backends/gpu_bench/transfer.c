/* Benchmarks of the ways to a device: copies, and launches. A pass is one copy, or one launch and the wait for it. */
#include "backends/elements.h"
#include "backends/gpu_bench/benchmark.h"

#define MAX_COPIES 1024
#define MAX_LAUNCHES 10000
#define WORD_BYTES 4
/* Each takes about a millisecond on today's links, beside which the 10 microseconds of starting a copy are 1%. */
#define HOST_COPY_BYTES (64 * HWF_MIB)
#define PEER_COPY_BYTES (256 * HWF_MIB)

#define ARRAY(state) (&(state)->buffers[0])
#define PINNED(state) (&(state)->buffers[1])
#define BYTES(state) ((state)->count * WORD_BYTES)

static int set_up_array(struct hwf_gpu_run *state, size_t wanted_bytes)
{
    size_t allowed_bytes = hwf_gpu_run_array_bytes(state);

    state->within_cache = false;
    state->count = HWF_MIN(wanted_bytes, allowed_bytes) / WORD_BYTES;
    state->work_per_pass = BYTES(state);
    return hwf_gpu_run_allocate(state, ARRAY(state), BYTES(state));
}

static int set_up_host_copy(struct hwf_gpu_run *state)
{
    int r = set_up_array(state, HOST_COPY_BYTES);
    if (r >= 0)
        r = state->device->driver->allocate(state->device, BYTES(state), true, PINNED(state), state->error);
    if (r >= 0)
        state->known_sum = hwf_elements_fill(HWF_ELEMENT_INT32, PINNED(state)->host, 0, state->count);
    return r;
}

static int fill_anew(struct hwf_gpu_run *state)
{
    return hwf_gpu_run_fill(state, ARRAY(state), state->count, state->seed);
}

static int run_to_device(struct hwf_gpu_run *state)
{
    int r = 0;

    for (uint64_t pass = 0; pass < state->passes && r >= 0; pass++)
        r = state->device->driver->write(state->device, ARRAY(state), PINNED(state)->host, BYTES(state), state->error);
    return r;
}

static int check_on_device(struct hwf_gpu_run *state)
{
    return hwf_gpu_run_check_array(state, HWF_ELEMENT_INT32, ARRAY(state), state->count, state->known_sum);
}

static int run_to_host(struct hwf_gpu_run *state)
{
    int r = 0;

    for (uint64_t pass = 0; pass < state->passes && r >= 0; pass++)
        r = state->device->driver->read(state->device, PINNED(state)->host, ARRAY(state), BYTES(state), state->error);
    return r;
}

static int check_on_host(struct hwf_gpu_run *state)
{
    int64_t sum = hwf_elements_sum(HWF_ELEMENT_INT32, PINNED(state)->host, state->count);

    return sum == hwf_pattern_sum(state->count, state->seed, 1) ? 0 : HWF_WRONG_ANSWER;
}

static int set_up_peer_copy(struct hwf_gpu_run *state)
{
    int r = hwf_cuda_connect(state->device, state->peer, state->error);
    if (r >= 0)
        r = set_up_array(state, PEER_COPY_BYTES);
    return r < 0 ? r
                 : state->peer->driver->allocate(state->peer, BYTES(state), false, &state->peer_buffer, state->error);
}

static int run_to_peer(struct hwf_gpu_run *state)
{
    int r = 0;

    for (uint64_t pass = 0; pass < state->passes && r >= 0; pass++)
        r = hwf_cuda_copy(state->device, &state->peer_buffer, ARRAY(state), BYTES(state), state->error);
    return r;
}

/* The copy comes back to be summed, which spares compiling the kernels for the peer. */
static int check_on_peer(struct hwf_gpu_run *state)
{
    state->known_sum = hwf_pattern_sum(state->count, state->seed, 1);

    int r = hwf_gpu_run_fill(state, ARRAY(state), state->count, 0);
    if (r >= 0)
        r = state->device->driver->finish(state->device, state->error);
    if (r >= 0)
        r = hwf_cuda_copy(state->device, ARRAY(state), &state->peer_buffer, BYTES(state), state->error);
    return r < 0 ? r : check_on_device(state);
}

static int set_up_launches(struct hwf_gpu_run *state)
{
    state->work_per_pass = 1;
    return 0;
}

static int zero_counter(struct hwf_gpu_run *state)
{
    const uint32_t zero = 0;

    return state->device->driver->write(state->device, &state->partials, &zero, sizeof zero, state->error);
}

static int run_launches(struct hwf_gpu_run *state)
{
    struct hwf_launch launch = {HWF_PROGRAM_MEMORY, "count_launch", 1, {&state->partials}};
    int r = 0;

    for (uint64_t pass = 0; pass < state->passes && r >= 0; pass++) {
        r = hwf_accel_launch(state->device, &launch, state->error);
        if (r >= 0)
            r = state->device->driver->finish(state->device, state->error);
    }
    return r;
}

static int check_launches(struct hwf_gpu_run *state)
{
    state->figure = state->seconds / state->passes;
    return hwf_gpu_run_check_partials(state, HWF_ELEMENT_INT32, 1, state->passes);
}

const struct hwf_gpu_benchmark hwf_gpu_upload = {"pinned",
                                                 HWF_PROGRAM_MEMORY,
                                                 MAX_COPIES,
                                                 .set_up = set_up_host_copy,
                                                 .prepare = fill_anew,
                                                 .run = run_to_device,
                                                 .check = check_on_device};
const struct hwf_gpu_benchmark hwf_gpu_download = {
    "pinned",           HWF_PROGRAM_MEMORY,    MAX_COPIES, .set_up = set_up_host_copy, .prepare = fill_anew,
    .run = run_to_host, .check = check_on_host};
const struct hwf_gpu_benchmark hwf_gpu_launch = {
    "round-trip",        HWF_PROGRAM_MEMORY,     MAX_LAUNCHES, .set_up = set_up_launches, .prepare = zero_counter,
    .run = run_launches, .check = check_launches};
const struct hwf_gpu_benchmark hwf_gpu_peer_copy = {
    "direct",           HWF_PROGRAM_MEMORY,    MAX_COPIES, .set_up = set_up_peer_copy, .prepare = fill_anew,
    .run = run_to_peer, .check = check_on_peer};
