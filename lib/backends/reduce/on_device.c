/* A CUDA or OpenCL device: a unit is a work group. */
#include "backends/device.h"
#include "backends/elements.h"
#include "backends/reduce/reduce.h"

/* As many as a GPU's compute unit runs at once. */
#define GROUPS_PER_GPU_UNIT 8

struct state {
    struct hwf_accel_device *device;
    struct hwf_accel_buffer array;
    struct hwf_accel_buffer partials;
    void *host_partials;
};

static size_t bytes_of(const struct hwf_reduce_job *job, size_t elements)
{
    return elements * hwf_element_bytes(job->settings->type);
}

static int open_device(struct hwf_reduce_job *job)
{
    struct state *state = job->state;

    int r = hwf_accel_open(&job->order->accelerator, &state->device, job->error);
    if (r < 0)
        return r;

    const struct hwf_accel_device *device = state->device;
    if (job->document->units == 0)
        job->document->units = device->compute_units * (device->on_cpu ? 1 : GROUPS_PER_GPU_UNIT);
    if (device->largest_buffer_bytes > 0)
        job->max_elements = device->largest_buffer_bytes / bytes_of(job, 1);
    job->copies_within_host = device->on_cpu;
    state->host_partials = malloc(bytes_of(job, job->document->units));
    return state->host_partials ? 0 : HWF_NO_MEMORY(job->error);
}

static int alloc(struct hwf_reduce_job *job)
{
    struct state *state = job->state;
    struct hwf_accel_device *device = state->device;

    int r = device->driver->attach(device, job->error);
    if (r >= 0)
        r = device->driver->allocate(device, bytes_of(job, job->input.count), false, &state->array, job->error);
    if (r >= 0)
        r = device->driver->allocate(device, bytes_of(job, job->document->units), false, &state->partials, job->error);
    return r;
}

static int unload(struct hwf_reduce_job *job)
{
    struct state *state = job->state;

    hwf_accel_unload(state->device);
    return 0;
}

static int sum_first(struct hwf_reduce_job *job, size_t elements)
{
    struct state *state = job->state;
    struct hwf_launch launch = {hwf_sum_program(job->settings->type),
                                "sum",
                                job->document->units,
                                {&state->partials, &state->array},
                                HWF_NUMBERS(elements)};

    int r = hwf_accel_launch(state->device, &launch, job->error);
    return r < 0 ? r : state->device->driver->finish(state->device, job->error);
}

/* Drivers put off part of the compiling and loading until the first launch, so an empty one belongs to this phase. */
static int load(struct hwf_reduce_job *job)
{
    return sum_first(job, 0);
}

static int write_array(struct hwf_reduce_job *job)
{
    struct state *state = job->state;
    struct hwf_accel_device *device = state->device;

    int r = device->driver->write(device, &state->array, job->input.data, bytes_of(job, job->input.count), job->error);
    return r < 0 ? r : device->driver->finish(device, job->error);
}

static int kernel(struct hwf_reduce_job *job)
{
    return sum_first(job, job->input.count);
}

static int read_sum(struct hwf_reduce_job *job)
{
    struct state *state = job->state;
    size_t groups = job->document->units;

    int r = state->device->driver->read(state->device, state->host_partials, &state->partials, bytes_of(job, groups),
                                        job->error);
    if (r >= 0)
        job->sum = hwf_elements_sum(job->settings->type, state->host_partials, groups);
    return r;
}

static int free_device(struct hwf_reduce_job *job)
{
    struct state *state = job->state;
    struct hwf_accel_device *device = state->device;

    if (!device)
        return 0;
    device->driver->release(device, &state->array);
    device->driver->release(device, &state->partials);
    device->driver->detach(device);
    return 0;
}

static int close_device(struct hwf_reduce_job *job)
{
    struct state *state = job->state;

    hwf_accel_freep(&state->device);
    free(state->host_partials);
    return 0;
}

const struct hwf_reduce_target hwf_reduce_on_device = {
    .state_bytes = sizeof(struct state),
    .open = open_device,
    .alloc = alloc,
    .unload = unload,
    .load = load,
    .write = write_array,
    .kernel = kernel,
    .read = read_sum,
    .free = free_device,
    .close = close_device,
};
