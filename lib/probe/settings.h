#pragma once

#include <systemd/sd-event.h>

#include "base/list.h"
#include "base/setting.h"

/* [probe] */
struct hwf_probe_settings {
    int64_t timeout_usec; /* the key "timeout" */
    int64_t interval_usec;
    double cpu_share;
    struct hwf_strings skip;
    char *program;
};
extern const struct hwf_setting hwf_probe_settings_table[];

/* All that it points to outlives the prober. The settings may change in place, at a reload. */
struct hwf_prober_setup {
    sd_event *event; /* SIGCHLD is blocked */
    const struct hwf_probe_settings *settings;
    const struct hwf_log *log;
    const char *cache_directory; /* where vendor libraries may write; may be NULL or unwritable */
    /* Called from the loop, never from within a call to the prober, when hwf_prober_merge() would say something new. */
    void (*changed)(void *userdata);
    void *userdata;
};
