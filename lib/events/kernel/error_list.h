/* The errors of a saved log, in bounded memory: repeats become a count. */
#pragma once

#include "base/json.h"
#include "events/kernel/reader.h"

/* Beyond this many, only new kinds of warnings and critical errors get an entry, and beyond twice as many none. */
#define HWF_ERROR_LIST_LIMIT 2000

struct hwf_listed_error {
    struct hwf_event event;
    struct hwf_kernel_stamp stamp;
    size_t position;
};

/* A zeroed one is empty. */
struct hwf_error_list {
    HWF_LIST(struct hwf_listed_error) errors;
    struct hwf_index latest; /* by all that makes two errors the same */
    bool is_coarse;          /* repeats were joined however far apart they were */
    int64_t left_out;
    bool failed;
};

void hwf_error_list_add(struct hwf_error_list *list, const struct hwf_event *event, struct hwf_integer uptime_usec);
/* Moves the events into zeroed RET, oldest first. Returns -ENOMEM where any was lost for lack of memory. */
int hwf_error_list_take(struct hwf_error_list *list, struct hwf_events *ret, struct hwf_kernel_stamps *ret_stamps);
void hwf_error_list_clear(struct hwf_error_list *list);
