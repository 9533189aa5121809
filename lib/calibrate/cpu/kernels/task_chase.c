/*
 * Latency: each cache line holds the offset of the next one. The order is that of a linear congruential generator of
 * full period, so the chain visits every line, is written front to back, and has a known place after any number of
 * steps. Offsets, unlike pointers, stay harmless when the pages turn to zeros.
 */
#include "calibrate/cpu/kernels/task.h"

#ifdef __x86_64__
#include <emmintrin.h>
#endif

#define STEPS_PER_ROUND 4
#define MAX_LINES ((size_t)1 << 30)

/*
 * The period is full where the increment is prime to the length, and the multiplier less one is a multiple of four and
 * of the length's prime factors (Hull and Dobell). So the length is a power of two times a small factor.
 */
static void choose_generator(struct hwf_task *task, size_t lines)
{
    const uint64_t golden = 2654435769, prime = 1000003;
    size_t factor = HWF_MIN(lines, MAX_LINES);
    unsigned shift = 0;

    for (; factor >= 16; factor /= 2)
        shift++;
    task->length = factor << shift;
    while (factor % 2 == 0)
        factor /= 2;
    task->multiplier = (1 + 4 * factor * golden) % task->length;
    task->increment = prime % task->length;
}

static size_t line_after(const struct hwf_task *task, uint64_t line, uint64_t steps)
{
    uint64_t multiplier = task->multiplier, increment = task->increment;

    for (; steps > 0; steps /= 2) {
        if (steps % 2)
            line = (line * multiplier + increment) % task->length;
        increment = (increment * multiplier + increment) % task->length;
        multiplier = multiplier * multiplier % task->length;
    }
    return line;
}

static void write_line(const struct hwf_task *task, size_t line, size_t offset)
{
    char *start = task->buffer + line * task->line_bytes;

#ifdef __x86_64__
    /* All of the line, or the memory would have to read it first. */
    for (size_t i = 0; !task->in_cache && i < task->line_bytes; i += sizeof(__m128i))
        _mm_stream_si128((__m128i *)(start + i), _mm_cvtsi64_si128((long long)offset));
    if (!task->in_cache)
        return;
#endif
    *(size_t *)start = offset;
}

/* Out of the caches, the chain leaves the last quarter alone: writing that evicts the lines that were written first. */
bool hwf_chase_prepare(struct hwf_task *task)
{
    size_t lines = task->buffer_bytes / task->line_bytes;

    if (task->filled == 0)
        choose_generator(task, task->in_cache ? lines : lines - lines / 4);
    if (task->in_cache)
        lines = task->length;

    size_t end = HWF_MIN(task->filled + HWF_FILL_BYTES / task->line_bytes, lines);
    size_t next = line_after(task, task->filled, 1);
    for (size_t line = task->filled; line < end; line++) {
        write_line(task, line, next * task->line_bytes);
        next += task->multiplier;
        next -= next >= task->length ? task->length : 0;
    }
    task->filled = end;
    return end == lines;
}

double hwf_chase_run(struct hwf_task *task, unsigned rounds)
{
    const char *buffer = task->buffer;
    size_t offset = task->position * task->line_bytes;
    unsigned steps = rounds * STEPS_PER_ROUND;

    for (unsigned step = 0; step < steps; step++)
        offset = *(const size_t *)(buffer + offset);

    task->position = line_after(task, task->position, steps);
    if (offset != task->position * task->line_bytes)
        task->wrong = true;
    return steps;
}
