/* Watches for a file named "inhibit", with which an operator keeps the probes away from the GPUs. */
#pragma once

#include "base/source.h"
#include "calibrate/idle/sample.h"
#include "store/store.h"

/* The owner sets the members down to USERDATA, and zeroes the rest. It must not move. */
struct hwf_inhibit {
    const char *directories[HWF_INHIBIT_PLACES]; /* any may be NULL */
    struct hwf_store *store_to_make;             /* so that it can be watched; may be NULL */
    const struct hwf_log *log;
    void (*changed)(void *userdata, bool present);
    void *userdata;

    struct hwf_source source;
    sd_event_source *watch;
};

/* Without EVENT it looks only when SOURCE is run. Running that also picks up directories that were missing. */
void hwf_inhibit_open(struct hwf_inhibit *inhibit, struct hwf_sources *sources, sd_event *event);
void hwf_inhibit_close(struct hwf_inhibit *inhibit);
