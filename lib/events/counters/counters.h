/* Watches the error counters: looks at them off the loop, judges their rise, and keeps their history in the store. */
#pragma once

#include "base/root.h"
#include "base/source.h"
#include "events/counters/table.h"
#include "model/facts.h"
#include "store/store.h"

/* All that it points to outlives the counters. */
struct hwf_counters_setup {
    sd_event *event;
    struct hwf_sources *sources;
    const struct hwf_root *root;
    struct hwf_store *store; /* may be NULL */
    const struct hwf_log *log;
    const struct hwf_strings *fabric;
    const int64_t *boot_time_usec;
    bool follow_links;

    const struct hwf_facts *(*facts)(void *userdata);   /* may return NULL */
    const struct hwf_events *(*logged)(void *userdata); /* the log, oldest first */
    /* After a look that found errors for the log, or changed the alarms. */
    void (*looked)(void *userdata, const struct hwf_events *events);
    void (*link_changed)(void *userdata);
    void *userdata;
};

struct hwf_counters;

int hwf_counters_new(const struct hwf_counters_setup *setup, struct hwf_counters **ret);
/* Ends its looks and callbacks. A write that has begun goes on. COUNTERS may be NULL, here and below. */
void hwf_counters_stop(struct hwf_counters *counters);
/* Only after hwf_sources_free() has succeeded. */
void hwf_counters_free(struct hwf_counters *counters);

/* Starts a look. The kernel's log must have been read to its end, or an error that both report counts twice. */
void hwf_counters_look(struct hwf_counters *counters);

/* What is above its limit. Each stands for a finding while it is listed; its time is that of its last error. */
const struct hwf_events *hwf_counters_alarms(const struct hwf_counters *counters);
