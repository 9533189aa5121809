/* Core-to-core latency: two workers take turns at raising a counter, so that its cache line travels to and fro. */
#include "calibrate/cpu/kernels/task.h"

/* Tens of microseconds. The other side may have been stopped or preempted, so a slice must end without it. */
#define MAX_SPINS 50000

/* No pause instruction: on some cores it takes longer than the journey. */
static bool await_turn(atomic_uint *baton, unsigned side, unsigned *ret_count)
{
    for (unsigned spins = 0; spins < MAX_SPINS; spins++) {
        *ret_count = atomic_load_explicit(baton, memory_order_relaxed);
        if (*ret_count % 2 == side)
            return true;
    }
    return false;
}

double hwf_handoff_run(struct hwf_task *task, unsigned rounds)
{
    unsigned turns = 0, count;

    for (; turns < rounds && await_turn(task->baton, task->side, &count); turns++) {
        atomic_store_explicit(task->baton, count + 1, memory_order_relaxed);
        if (count != (unsigned)(2 * (task->position + turns) + task->side))
            task->wrong = true;
    }
    task->position += turns;
    return 2.0 * turns;
}
