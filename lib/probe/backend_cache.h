/* Keeps the description of one back end up to date, as cheaply as it can, and keeps the last good one. */
#pragma once

#include "base/buffer.h"
#include "probe/backends.h"
#include "probe/call.h"
#include "probe/protocol.h"

struct hwf_backend_cache {
    /* The owner sets these. */
    const struct hwf_backend_kind *kind;
    const struct hwf_prober_setup *setup;
    struct hwf_call_queue *queue;
    /* Called from the loop after each probe. OTHER_DEVICES says that they differ from those of its answer before. */
    void (*answered)(void *userdata, struct hwf_backend_cache *cache, bool other_devices);
    void *userdata;

    bool wanted; /* at the next chance, due or not */
    struct hwf_probe_call *call;
    int64_t asked_usec;
    struct hwf_backend_history history;
    char *detail;
    struct hwf_description description;
    struct hwf_time observed_at;
};

void hwf_backend_cache_clear(struct hwf_backend_cache *cache);

bool hwf_backend_cache_is_skipped(const struct hwf_backend_cache *cache);

/* Starts a probe where one is wanted or due, and would wake none of DISCOVERED. */
void hwf_backend_cache_consider(struct hwf_backend_cache *cache, const struct hwf_gpus *discovered);

/* Appends a text that changes with the GPU, its driver or its partitions, and not with its state. */
void hwf_gpu_identity(const struct hwf_gpu *gpu, struct hwf_buffer *out);
