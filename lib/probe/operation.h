/* What a back end is given when hwfacts-probe runs one of its operations. */
#pragma once

#include <jansson.h>
#include <stdatomic.h>

#include "base/error.h"

struct hwf_operation {
    const json_t *arguments; /* an object, never NULL */
    /* Delivers ANSWER at once, any number of times, from one thread at a time. NULL gives -ENOMEM. */
    int (*send)(struct hwf_operation *call, const json_t *answer);
    /* Set by SIGTERM. SIGKILL follows after HWF_PROBE_GRACE_USEC, so look often and return. */
    atomic_bool stopping;
};

/* -ENODEV means that there is no such library or device, which is "absent"; any other error is "failed". */
typedef int hwf_operation_function(struct hwf_operation *call, struct hwf_error *error);
