/* What hwfacts-probe can be asked to do: one row for each operation of each back end. */
#pragma once

#include <jansson.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "base/error.h"

struct hwf_operation {
    const json_t *arguments; /* an object, never NULL */
    /* Delivers ANSWER at once, any number of times, from one thread at a time. NULL gives -ENOMEM. */
    int (*send)(struct hwf_operation *call, const json_t *answer);
    /* Set by SIGTERM. SIGKILL follows after HWF_PROBE_GRACE_USEC, so look often and return. */
    atomic_bool stopping;
};

struct hwf_accel_operation {
    const char *backend;
    const char *name;
    /* -ENODEV means that there is no such library or device, which is "absent"; any other error is "failed". */
    int (*run)(struct hwf_operation *call, struct hwf_error *error);
};

/* NULL where there is none. */
const struct hwf_accel_operation *hwf_accel_find_operation(const char *backend, const char *name);
