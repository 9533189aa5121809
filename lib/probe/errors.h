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

/* Whether ERROR is about a GPU that has since left GPUS, gone to a guest, or been divided and so is not measured. */
bool hwf_error_is_outdated(const struct hwf_library_error *error, const struct hwf_gpus *gpus);

void hwf_errors_clear(struct hwf_library_errors *errors);
