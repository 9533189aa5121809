/* How much memory a test may take, so that the node neither swaps nor kills. Any thread may call. */
#pragma once

#include "base/root.h"
#include "calibrate/step.h"
#include "selftest/selftest.h"

/* A zeroed one has seen nothing. */
struct hwf_swap_watch {
    struct hwf_integer most_free_bytes;
    bool swapping; /* it has begun since the first look */
};

/* Gives each NUMA node of PLAN its bytes and its free bytes, and chooses the size of pages. */
void hwf_test_memory_plan(const struct hwf_root *root, const struct hwf_step *step, struct hwf_swap_watch *swap,
                          struct hwf_selftest_plan *plan);

/* Sets what each pool may hold now, which is less than it does where a job has taken memory. */
void hwf_test_memory_adjust(const struct hwf_root *root, struct hwf_swap_watch *swap, struct hwf_memory_pool *pools,
                            size_t count);
