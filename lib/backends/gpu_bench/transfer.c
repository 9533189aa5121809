/* Benchmarks of the ways to a device: copies, and launches. A pass is one copy, or one launch and the wait for it. */
#include "backends/elements.h"
#include "backends/gpu_bench/benchmark.h"

#define MAX_COPIES 1024
#define MAX_LAUNCHES 10000
#define WORD_BYTES 4
/* Each takes about a millisecond on today's links, beside which the 10 microseconds of starting a copy are 1%. */
#define HOST_COPY_BYTES (64 * HWF_MIB)
#define PEER_COPY_BYTES (256 * HWF_MIB)

#define ARRAY(run) (&(run)->buffers[0])
#define PINNED(run) (&(run)->buffers[1])
#define BYTES(run) ((run)->count * WORD_BYTES)

static int set_up_array(struct hwf_gpu_run *run, size_t wanted_bytes)
{
    size_t allowed_bytes = hwf_gpu_run_array_bytes(run);

    run->within_cache = false;
    run->count = HWF_MIN(wanted_bytes, allowed_bytes) / WORD_BYTES;
    run->work_per_pass = BYTES(run);
    return hwf_gpu_run_allocate(run, ARRAY(run), BYTES(run));
}

static int set_up_host_copy(struct hwf_gpu_run *run)
{
    int r = set_up_array(run, HOST_COPY_BYTES);
    if (r >= 0)
        r = run->device->driver->allocate(run->device, BYTES(run), true, PINNED(run), run->error);
    if (r >= 0)
        run->known_sum = hwf_elements_fill(HWF_ELEMENT_INT32, PINNED(run)->host, 0, run->count);
    return r;
}

static int fill_anew(struct hwf_gpu_run *run)
{
    return hwf_gpu_run_fill(run, ARRAY(run), run->count, run->seed);
}

static int run_to_device(struct hwf_gpu_run *run)
{
    int r = 0;

    for (uint64_t pass = 0; pass < run->passes && r >= 0; pass++)
        r = run->device->driver->write(run->device, ARRAY(run), PINNED(run)->host, BYTES(run), run->error);
    return r;
}

static int check_on_device(struct hwf_gpu_run *run)
{
    return hwf_gpu_run_check_array(run, HWF_ELEMENT_INT32, ARRAY(run), run->count, run->known_sum);
}

static int run_to_host(struct hwf_gpu_run *run)
{
    int r = 0;

    for (uint64_t pass = 0; pass < run->passes && r >= 0; pass++)
        r = run->device->driver->read(run->device, PINNED(run)->host, ARRAY(run), BYTES(run), run->error);
    return r;
}

static int check_on_host(struct hwf_gpu_run *run)
{
    int64_t sum = hwf_elements_sum(HWF_ELEMENT_INT32, PINNED(run)->host, run->count);

    return sum == hwf_pattern_sum(run->count, run->seed, 1) ? 0 : HWF_WRONG_ANSWER;
}

static int set_up_peer_copy(struct hwf_gpu_run *run)
{
    int r = run->device->driver->connect(run->device, run->peer, run->error);
    if (r >= 0)
        r = set_up_array(run, PEER_COPY_BYTES);
    return r < 0 ? r : run->peer->driver->allocate(run->peer, BYTES(run), false, &run->peer_buffer, run->error);
}

static int run_to_peer(struct hwf_gpu_run *run)
{
    int r = 0;

    for (uint64_t pass = 0; pass < run->passes && r >= 0; pass++)
        r = run->device->driver->copy(run->device, &run->peer_buffer, ARRAY(run), BYTES(run), run->error);
    return r;
}

/* The copy comes back to be summed, which spares compiling the kernels for the peer. */
static int check_on_peer(struct hwf_gpu_run *run)
{
    run->known_sum = hwf_pattern_sum(run->count, run->seed, 1);

    int r = hwf_gpu_run_fill(run, ARRAY(run), run->count, 0);
    if (r >= 0)
        r = run->device->driver->finish(run->device, run->error);
    if (r >= 0)
        r = run->device->driver->copy(run->device, ARRAY(run), &run->peer_buffer, BYTES(run), run->error);
    return r < 0 ? r : check_on_device(run);
}

static int set_up_launches(struct hwf_gpu_run *run)
{
    run->work_per_pass = 1;
    return 0;
}

static int zero_counter(struct hwf_gpu_run *run)
{
    const uint32_t zero = 0;

    return run->device->driver->write(run->device, &run->partials, &zero, sizeof zero, run->error);
}

static int run_launches(struct hwf_gpu_run *run)
{
    struct hwf_launch launch = {HWF_PROGRAM_MEMORY, "count_launch", 1, {&run->partials}};
    int r = 0;

    for (uint64_t pass = 0; pass < run->passes && r >= 0; pass++) {
        r = hwf_accel_launch(run->device, &launch, run->error);
        if (r >= 0)
            r = run->device->driver->finish(run->device, run->error);
    }
    return r;
}

static int check_launches(struct hwf_gpu_run *run)
{
    run->figure = run->seconds / run->passes;
    return hwf_gpu_run_check_partials(run, HWF_ELEMENT_INT32, 1, run->passes);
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
