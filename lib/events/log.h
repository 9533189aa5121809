/*
 * The log of events in memory: it folds repeats, stays bounded, and keeps its own clock, which is the time that the
 * node has run over all its boots. No step of the wall clock moves that. It reads no file and no clock.
 */
#pragma once

#include "base/clock.h"
#include "model/facts.h"

#define HWF_LOG_MAX_EVENTS 1000
/* Errors that repeat within this time of the first are one event. */
#define HWF_LOG_FOLD_SECONDS 600
/* With more changed events than this, the whole log is to be written. */
#define HWF_LOG_MAX_UNSAVED 32

/* What the machine says of its boot. */
struct hwf_boot {
    char *id;
    struct hwf_number uptime_seconds;
};
HWF_DECLARE_RECORD(hwf_boot);

/* How far the log has come. What each field of these records means stands in its row in log.c. */
struct hwf_log_position {
    struct hwf_time time;
    struct hwf_boot boot;
    struct hwf_integer boots;
    struct hwf_number boot_runtime_seconds;
    struct hwf_number runtime_seconds;
    struct hwf_time earliest_time;
    struct hwf_number read_runtime_seconds;
    struct hwf_integer sequence;
    struct hwf_integer record_digest;
    struct hwf_integer last_id;
    struct hwf_time accepted_at;
    struct hwf_time tested_at;
    struct hwf_strings gpus_to_reset;
};
HWF_DECLARE_RECORD(hwf_log_position);

struct hwf_seen {
    struct hwf_time time;
    struct hwf_topology topology;
    struct hwf_gpus gpus;
    struct hwf_devices devices;
    struct hwf_pim pim;
};
HWF_DECLARE_RECORD(hwf_seen);

/* The whole log, or one line of its file. */
struct hwf_log_content {
    struct hwf_log_position position;
    struct hwf_events history;
    struct hwf_events totals;
    struct hwf_events findings;
    struct hwf_seen seen;
};
HWF_DECLARE_RECORD(hwf_log_content);

/* A zeroed one is empty. */
struct hwf_event_log {
    struct hwf_log_content content;
    struct hwf_log_changes {
        bool any;   /* that are worth a write */
        bool minor; /* that can wait for the next write, or for the end */
        bool whole;
        bool seen;
        int64_t ids[HWF_LOG_MAX_UNSAVED];
        size_t count;
    } unsaved;
};

bool hwf_boot_is_new(const struct hwf_log_position *position, const struct hwf_boot *boot);

/* Moves the clock on by SECONDS that have passed in this process. */
void hwf_event_log_tick(struct hwf_event_log *log, double seconds, struct hwf_time now);

/* Takes note of the machine's BOOT, and logs it if it is new. */
int hwf_event_log_follow_boot(struct hwf_event_log *log, const struct hwf_boot *boot, struct hwf_time now);

/*
 * Logs a copy of EVENT, which began AGE_SECONDS and ended LAST_AGE_SECONDS before the log's present. Returns 1 where it
 * is a new event, and 0 where it was folded into an earlier one.
 */
int hwf_event_log_add(struct hwf_event_log *log, const struct hwf_event *event, double age_seconds,
                      double last_age_seconds);

/* Says that EVENT, which is one of the log's, was changed in place. */
void hwf_event_log_touch(struct hwf_event_log *log, const struct hwf_event *event);

/* Applies one line of the file, of which it may take the content. */
int hwf_event_log_apply(struct hwf_event_log *log, struct hwf_log_content *line);

/* Fills zeroed RET with a copy of what is unsaved, or of all, and counts that as saved. */
int hwf_event_log_take_unsaved(struct hwf_event_log *log, struct hwf_log_content *ret);

/* Whether both are errors of one source, code and subject, and are judged alike. */
bool hwf_event_repeats(const struct hwf_event *a, const struct hwf_event *b);
