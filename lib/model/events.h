/* What happened to the machine. What each field means stands in its row in events.c. */
#pragma once

#include "model/health.h"

enum hwf_event_kind {
    HWF_EVENT_ERROR,
    HWF_EVENT_FINDING,
    HWF_EVENT_CHANGE,
    HWF_EVENT_BOOT,
    HWF_EVENT_TEST,
};
extern const char *const hwf_event_kind_names[];

enum hwf_event_severity {
    HWF_EVENT_INFO,
    HWF_EVENT_WARNING,
    HWF_EVENT_CRITICAL,
};
extern const char *const hwf_event_severity_names[];

struct hwf_event {
    struct hwf_time time;
    enum hwf_event_kind kind;
    struct hwf_flag from_counter;
    char *source;
    char *code;
    char *subject;
    enum hwf_event_severity severity;
    enum hwf_remedy remedy;
    int64_t count;
    char *message;

    /* The rest is the log's. */
    struct hwf_time last_time;
    char *part;
    char *part_id;
    char *slot;
    struct hwf_integer id;
    struct hwf_integer boot;
    struct hwf_number runtime_seconds;
    struct hwf_number last_runtime_seconds;
    struct hwf_number reset_runtime_seconds;
    struct hwf_time cleared_at;
};
HWF_DECLARE_RECORD(hwf_event);

struct hwf_events {
    HWF_LIST(struct hwf_event) events;
    struct hwf_integer boot;
    struct hwf_number runtime_seconds;
    struct hwf_flag kernel_log_readable;
    char *kernel_log_detail;
};
HWF_DECLARE_RECORD(hwf_events);
