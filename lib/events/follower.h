/* The source that follows the kernel's log, and with it the machine's boot. */
#pragma once

#include "base/source.h"
#include "events/log.h"
#include "events/settings.h"
#include "events/stream.h"

/* What one job found. */
struct hwf_followed {
    struct hwf_boot boot;
    struct hwf_stream_read read;
    double uptime_seconds; /* the present, on the clock of the batch's events */
    int code;
    struct hwf_error error; /* why the kernel's log is not read */
};

/* The owner sets the members down to USERDATA, and zeroes the rest. It must not move. */
struct hwf_follower {
    const struct hwf_root *root;
    const char *sysroot; /* NULL for the running machine */
    int passed_fd;       /* /dev/kmsg, or -1 */
    bool takes_unended_line;
    const struct hwf_event_settings *settings;
    const struct hwf_log_position *position; /* the owner moves it on */
    void (*followed)(void *userdata, struct hwf_followed *followed);
    void *userdata;

    struct hwf_source source;
    struct hwf_stream *stream; /* NULL while a job has it */
    bool has_caught_up;
    bool has_more;
    bool is_outdated;      /* what the job that runs will bring */
    sd_event_source *wake; /* the stream's descriptor, or inotify for a recording */
    sd_event_source *pause;
};

/* With EVENT it reads by itself whenever records come, and else only when its source is run. */
int hwf_follower_open(struct hwf_follower *follower, struct hwf_sources *sources, sd_event *event);

/* Forgets what it was reading. The next run starts at the oldest record. */
void hwf_follower_rewind(struct hwf_follower *follower);

/* It starts no further job. */
void hwf_follower_stop(struct hwf_follower *follower);
/* Once no job remains. */
void hwf_follower_close(struct hwf_follower *follower);
