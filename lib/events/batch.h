/* Gathers the errors of many kernel records into a bounded number of events, before they reach the log. */
#pragma once

#include "model/events.h"

/* For each severity, so that a storm of harmless errors leaves room for a serious one. */
#define HWF_BATCH_SHARE 128

/* A zeroed one is empty. The times of its events are the kernel's: runtime_seconds is the uptime. */
struct hwf_batch {
    struct hwf_events gathered;
    HWF_LIST(uint32_t) hashes; /* one for each event */
    size_t counts[HWF_EVENT_CRITICAL + 1];
    bool failed;
};

/* Beyond its share, an error of a new code or part counts as "other" on "node". */
void hwf_batch_add(struct hwf_batch *batch, const struct hwf_event *event, double uptime_seconds);
void hwf_batch_clear(struct hwf_batch *batch);
