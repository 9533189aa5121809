/* The error counters that are watched: where each is, what it counts, and how much of it is too much. */
#pragma once

#include "model/events.h"

enum hwf_counter_kind {
    HWF_COUNTER_NONE,  /* each error is a fault by itself, as where the kernel's log reports it */
    HWF_COUNTER_FLAP,  /* a link went down */
    HWF_COUNTER_RATE,  /* errors that are harmless until they come too often */
    HWF_COUNTER_STATE, /* no counter, but 1 while a drive is too hot */
};

enum hwf_counter_place {
    HWF_AT_RDMA_PORT,
    HWF_AT_INTERFACE,
    HWF_AT_PCI_FUNCTION,
    HWF_AT_GPU,
    HWF_AT_AMD_GPU,
    HWF_AT_MODULE,
    HWF_AT_MEMORY_CONTROLLER,
    HWF_AT_MEMINFO,
    HWF_AT_NVME_STATE,
    HWF_AT_NVME_SENSOR,
};

struct hwf_counter {
    const char *name; /* in the state file, and in messages */
    const char *file; /* below the folder of its place; NULL where it is not a file of its own */
    const char *source;
    const char *code;
    const char *what; /* what it counts, in the plural; for a state, what the drive is */
    enum hwf_counter_place place;
    enum hwf_counter_kind kind;
    enum hwf_event_severity severity; /* of a fault or a state */
    enum hwf_remedy remedy;

    /* So many errors within the window are a warning, or critical on a fabric's port; 0 for never. */
    int64_t window_seconds;
    int64_t warning;
    int64_t critical;
    /* A total that nobody saw rise is a warning from here on; 0 where it tells nothing. */
    int64_t total;

    int64_t full;          /* where it stops counting; 0 for a wide one */
    int64_t per_error;     /* by how much it rises for one error; 0 for 1 */
    const char *family;    /* a sum also counts the errors of this family's other counters in its group */
    bool since_boot;       /* it counts real errors from the boot on, and no training of links */
    bool kept_by_card;     /* it may outlive a boot */
    bool scales_with_link; /* WARNING is for 16 lanes of 16 GT/s */
    bool is_sum;
    bool is_uncorrected; /* which of its part's two counts of ECC it is */
};

/* The code of the event which says that a counter has stopped at its largest value. */
#define HWF_COUNTER_FULL_CODE "counter_saturated"

/* Ended by a zeroed row. */
extern const struct hwf_counter hwf_counter_table[];

/* NULL where no row has the name. */
const struct hwf_counter *hwf_counter_named(const char *name);

/* By the event's source and code. Where it is not HWF_COUNTER_NONE, only an alarm makes a finding of such events. */
enum hwf_counter_kind hwf_counter_kind_of(const struct hwf_event *event);
