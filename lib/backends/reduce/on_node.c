/* The node's own CPUs as the device: a unit is a pinned thread, and its memory a copy that lies near that thread. */
#include "backends/reduce/reduce.h"

/* Each has a stack, and the machine is somebody's. */
#define MAX_THREADS_PER_CPU 16
#define SMALLEST_PAGE_BYTES 4096

struct state {
    struct hwf_thread_pool *pool;
    struct hwf_array copy;
};

static int open_node(struct hwf_reduce_job *job)
{
    int cpus = hwloc_bitmap_weight(job->order->cpus);

    if (job->document->units > cpus * MAX_THREADS_PER_CPU)
        return HWF_FAIL(job->error, -ERANGE, "too many units for %d CPUs; the most is %d", cpus,
                        cpus * MAX_THREADS_PER_CPU);
    if (job->document->units == 0)
        job->document->units = job->document->host_threads;
    job->copies_within_host = true;
    return 0;
}

static int64_t touch_share(const struct hwf_array *array, size_t first, size_t count, HWF_UNUSED const void *userdata)
{
    size_t element_bytes = hwf_element_bytes(array->type);

    for (size_t offset = 0; offset < count * element_bytes; offset += SMALLEST_PAGE_BYTES)
        array->data[first * element_bytes + offset] = 0;
    return 0;
}

static int alloc(struct hwf_reduce_job *job)
{
    struct state *state = job->state;
    bool shares_cores = job->document->units > job->document->host_threads;

    int r = hwf_thread_pool_new(shares_cores ? job->order->cpus : job->order->core_cpus, job->document->units,
                                &state->pool, job->error);
    if (r >= 0)
        r = hwf_array_map(job->input.type, job->input.count, &state->copy, job->error);
    if (r >= 0)
        hwf_thread_pool_run(state->pool, touch_share, &state->copy, NULL);
    return r;
}

static int64_t copy_share(const struct hwf_array *array, size_t first, size_t count, const void *from)
{
    size_t element_bytes = hwf_element_bytes(array->type);

    memcpy(array->data + first * element_bytes, (const char *)from + first * element_bytes, count * element_bytes);
    return 0;
}

static int write_array(struct hwf_reduce_job *job)
{
    struct state *state = job->state;

    job->own_seconds = hwf_number(hwf_thread_pool_run(state->pool, copy_share, &state->copy, job->input.data));
    return 0;
}

static int kernel(struct hwf_reduce_job *job)
{
    struct state *state = job->state;

    job->own_seconds = hwf_number(hwf_thread_pool_run(state->pool, hwf_thread_pool_sum_share, &state->copy, NULL));
    return 0;
}

static int read_sum(struct hwf_reduce_job *job)
{
    struct state *state = job->state;

    job->sum = hwf_thread_pool_total(state->pool);
    return 0;
}

static int free_node(struct hwf_reduce_job *job)
{
    struct state *state = job->state;

    if (state->pool)
        hwf_thread_pool_free(HWF_TAKE(state->pool));
    hwf_array_clear(&state->copy);
    return 0;
}

const struct hwf_reduce_target hwf_reduce_on_node = {
    .state_bytes = sizeof(struct state),
    .open = open_node,
    .alloc = alloc,
    .write = write_array,
    .kernel = kernel,
    .read = read_sum,
    .free = free_node,
};
