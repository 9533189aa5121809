/* The sum of an array on a device, phase by phase. One driver runs the phases; each kind of device supplies them. */
#pragma once

#include "backends/reduce/thread_pool.h"
#include "probe/protocol.h"
#include "probe/reduce.h"

struct hwf_reduce_job {
    const struct hwf_reduce_order *order;
    const struct hwf_reduce_settings *settings;
    struct hwf_error *error;
    struct hwf_reduction *document;
    void *state; /* zeroed, and of the size that the target names */

    /* Set by open(), which also sets the document's units where they were not given. */
    int64_t max_elements;
    bool copies_within_host;

    /* From alloc() on. */
    struct hwf_array input;
    struct hwf_repetition current;
    int64_t sum;                   /* set by read() */
    struct hwf_number own_seconds; /* set by a phase that knows its time better than the driver */
};

typedef int hwf_reduce_step(struct hwf_reduce_job *job);

/* Only the phases are timed. Those that are marked may be NULL. */
struct hwf_reduce_target {
    size_t state_bytes;
    hwf_reduce_step *open;
    hwf_reduce_step *alloc;
    hwf_reduce_step *unload; /* may be NULL; comes before each load() */
    hwf_reduce_step *load;   /* may be NULL */
    hwf_reduce_step *write;
    hwf_reduce_step *before_kernel; /* may be NULL */
    hwf_reduce_step *kernel;
    hwf_reduce_step *after_kernel; /* may be NULL */
    hwf_reduce_step *read;
    hwf_reduce_step *free;  /* is also called at the end, in whatever state things are */
    hwf_reduce_step *close; /* may be NULL; likewise */
};

extern const struct hwf_reduce_target hwf_reduce_on_node, hwf_reduce_on_device, hwf_reduce_on_dpus;

/*
 * Fills zeroed RET, which is to be cleared even after a failure, but for what hwf_reduction_derive() adds. It answers
 * {} after each repetition, as a sign of life. Returns -ERANGE for a size that the device or the host has no room for.
 */
int hwf_reduce(struct hwf_operation *call, const struct hwf_reduce_order *order, struct hwf_reduction *ret,
               struct hwf_error *error);

/* The operation "reduce": that, with the document as its last answer. */
int hwf_accel_reduce(struct hwf_operation *call, struct hwf_error *error);
