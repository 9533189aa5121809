/* Read, write, copy and triad. The buffer holds one to three arrays, and each double starts as its own index. */
#include "calibrate/cpu/kernels/task.h"

/* With indices below this, the sum of a slice is a whole number that a double holds exactly. */
#define MAX_ELEMENTS ((size_t)1 << 30)

static size_t array_count(enum hwf_work work)
{
    if (work == HWF_WORK_TRIAD)
        return 3;
    return work == HWF_WORK_COPY ? 2 : 1;
}

bool hwf_stream_prepare(struct hwf_task *task)
{
    double *data = (double *)task->buffer;
    size_t arrays = array_count(task->work);
    size_t blocks = HWF_MIN(task->buffer_bytes / sizeof *data, MAX_ELEMENTS) / arrays / HWF_STREAM_BLOCK;

    /* Arrays that lie a power of two apart fight for the same cache sets and memory banks. */
    if (arrays > 1 && blocks % 2 == 0)
        blocks--;
    task->length = blocks * HWF_STREAM_BLOCK;

    size_t end = HWF_MIN(task->filled + HWF_FILL_BYTES / sizeof *data, arrays * task->length);
    for (size_t i = task->filled; i < end; i++)
        data[i] = (int32_t)i;
    task->filled = end;
    return end == arrays * task->length;
}

/* Returns how many elements the slice at the old position has. */
static size_t advance(struct hwf_task *task, unsigned rounds)
{
    size_t count = HWF_MIN((size_t)rounds * HWF_STREAM_BLOCK, task->length - task->position);

    task->position = (task->position + count) % task->length;
    return count;
}

double hwf_read_run(struct hwf_task *task, unsigned rounds)
{
    size_t first = task->position;
    size_t count = advance(task, rounds);
    size_t passes = count == task->length ? (size_t)rounds * HWF_STREAM_BLOCK / count : 1;

    double sum = task->kernel->read((const double *)task->buffer + first, count, passes);
    uint64_t expected = (uint64_t)count * (2 * (uint64_t)first + count - 1) / 2 * passes;
    if (sum != (double)expected)
        task->wrong = true;
    return (double)count * passes * sizeof(double);
}

static double expected_element(const struct hwf_task *task, size_t index, double scalar)
{
    double b = index + task->length, c = index + 2 * task->length;

    if (task->work == HWF_WORK_TRIAD)
        return b + scalar * c;
    return task->work == HWF_WORK_COPY ? b : scalar;
}

double hwf_store_run(struct hwf_task *task, unsigned rounds)
{
    size_t arrays = array_count(task->work);
    size_t first = task->position;
    double *a = (double *)task->buffer + first;
    struct hwf_streams streams = {
        .a = a,
        .b = arrays > 1 ? a + task->length : NULL,
        .c = arrays > 2 ? a + 2 * task->length : NULL,
        .scalar = 2 + task->slices % 1021,
        .count = advance(task, rounds),
    };
    size_t stride = hwf_check_stride(task, streams.count);

    /* What an earlier pass left there must not pass for this one's work. */
    for (size_t back = 1; back <= streams.count; back += stride)
        a[streams.count - back] = -1;
    task->kernel->store(streams);
    for (size_t back = 1; back <= streams.count; back += stride)
        if (a[streams.count - back] != expected_element(task, first + streams.count - back, streams.scalar))
            task->wrong = true;

    return (double)streams.count * arrays * sizeof(double);
}
