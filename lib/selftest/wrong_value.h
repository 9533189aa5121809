/* Wrong values that one worker has found in one place. Any thread that sees a count above 0 may read the rest. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

struct hwf_wrong_value {
    const void *address;
    uint64_t expected;
    uint64_t actual;
};

struct hwf_wrong_values {
    _Atomic int64_t count;
    struct hwf_wrong_value first;
};

/* For a counter that one thread writes. It takes no atomic instruction, which may be the very thing that is broken. */
static inline void hwf_count_up(_Atomic int64_t *counter, int64_t by)
{
    atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + by, memory_order_release);
}

static inline void hwf_wrong_values_add(struct hwf_wrong_values *values, struct hwf_wrong_value value)
{
    if (values->count == 0)
        values->first = value;
    hwf_count_up(&values->count, 1);
}
