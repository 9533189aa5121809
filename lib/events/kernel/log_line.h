/* A line of a saved log, as dmesg, journalctl or a syslog daemon wrote it. */
#pragma once

#include "events/kernel/reader.h"

/* Set NOW, and zero the rest. */
struct hwf_log_lines {
    struct hwf_time now; /* a date without a year is the latest that is not after it */
    bool guessed_year;

    /* The line before, for those that continue it. */
    bool had_header;
    bool was_from_kernel;
    struct hwf_kernel_stamp stamp;

    /* mktime() is slow, and a log stays within one minute for many lines. */
    int64_t cached_key;
    time_t cached_minute;
};

/* Returns false where LINE is known not to be the kernel's. RET points into LINE. */
bool hwf_log_line_parse(struct hwf_log_lines *lines, const char *line, struct hwf_kernel_message *ret);
