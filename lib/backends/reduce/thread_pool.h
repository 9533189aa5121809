/* Pinned threads of the host that each work on their own share of an array, and arrays for them. */
#pragma once

#include "base/cleanup.h"
#include "model/reduction.h"

struct hwf_thread_pool;

/* Spreads SIZE threads evenly over CPUS; several share one where there are too few. */
int hwf_thread_pool_new(hwloc_const_bitmap_t cpus, size_t size, struct hwf_thread_pool **ret, struct hwf_error *error);
void hwf_thread_pool_free(struct hwf_thread_pool *pool);
HWF_DEFINE_CLEANUP(struct hwf_thread_pool *, hwf_thread_pool_free)

/* A zeroed one holds nothing. */
struct hwf_array {
    enum hwf_element_type type;
    size_t count;
    char *data; /* on huge pages, and followed by at least HWF_ARRAY_SLACK_BYTES that may be read */
    void *mapping;
    size_t mapping_bytes;
};

#define HWF_ARRAY_SLACK_BYTES (2 << 20)

/* Touches no page, so that each lies on the NUMA node of the thread that first writes it. */
int hwf_array_map(enum hwf_element_type type, size_t count, struct hwf_array *ret, struct hwf_error *error);
void hwf_array_clear(struct hwf_array *array);

/* Works on COUNT elements from FIRST on, and returns their sum, if it has one. */
typedef int64_t hwf_thread_pool_work(const struct hwf_array *array, size_t first, size_t count, const void *userdata);

/* Returns the seconds from the first thread's start to the last one's end. They start together, once all are awake. */
double hwf_thread_pool_run(struct hwf_thread_pool *pool, hwf_thread_pool_work *work, const struct hwf_array *array,
                           const void *userdata);
/* The work that sums. */
int64_t hwf_thread_pool_sum_share(const struct hwf_array *array, size_t first, size_t count, const void *userdata);
/* Adds up what the threads returned in the last run. */
int64_t hwf_thread_pool_total(const struct hwf_thread_pool *pool);
