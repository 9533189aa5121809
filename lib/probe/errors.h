/* The operations that have failed, and have not succeeded since. There is one entry for each operation and device. */
#pragma once

#include "probe/call.h"

/* An operation that has ended, and has not merely yielded or been stopped. */
struct hwf_attempt {
    const char *backend;
    const char *operation;
    const char *pci_address; /* of the GPU that was measured; else NULL */
    const struct hwf_probe_outcome *outcome;
    const struct hwf_description *answer; /* of a description that is believed; else NULL */
};

struct hwf_attempt_summary {
    int64_t failures; /* in a row, of the newest of its errors; 0 for a success */
    bool tells_of_node;
    bool changed;
};

struct hwf_attempt_summary hwf_errors_note(struct hwf_library_errors *errors, const struct hwf_attempt *attempt,
                                           struct hwf_time now);

/* Copies ERRORS into GPUS, but for those of SKIPPED back ends, and of GPUs that are no longer ours to try. */
int hwf_errors_list(const struct hwf_library_errors *errors, const struct hwf_strings *skipped, struct hwf_gpus *gpus);

void hwf_errors_clear(struct hwf_library_errors *errors);
