/* The back ends, and when each is asked again. */
#pragma once

#include "probe/prober.h"

#define HWF_BACKEND_COUNT 6

struct hwf_backend_kind {
    const char *name;
    const char *vendor; /* of the GPUs that its library touches; NULL for all */
    bool described;     /* else it runs only when a user asks */
    bool live;          /* its answer changes while the hardware stays the same */
};

/* Where two know a fact, the earlier one counts. */
extern const struct hwf_backend_kind hwf_backend_kinds[HWF_BACKEND_COUNT];

struct hwf_backend_history {
    enum hwf_backend_status status;
    unsigned failures; /* in a row */
    int64_t cpu_usec;  /* of its last probe */
};

/* How long after its last probe a back end is due again, unless the hardware changes. */
int64_t hwf_backend_pause_usec(const struct hwf_backend_kind *kind, const struct hwf_backend_history *history,
                               const struct hwf_probe_settings *settings);

/* One of GPUS that asking the library would wake, or NULL. */
const struct hwf_gpu *hwf_backend_sleeping_gpu(const struct hwf_backend_kind *kind, const struct hwf_gpus *gpus);
