#pragma once

#include <time.h>

#include "base/optional.h"
#include "base/units.h"

/* Any thread may call these. */
int64_t hwf_clock_usec(clockid_t clock);
int64_t hwf_monotonic_usec(void);
double hwf_monotonic_seconds(void);
/* In whole milliseconds, so that it equals itself once written and read back. */
struct hwf_time hwf_time_now(void);

/* One moment on both clocks. */
struct hwf_now {
    int64_t usec; /* monotonic */
    struct hwf_time time;
};

#define HWF_NEVER INT64_MAX

/* RFC 3339 in UTC: "2026-01-31T12:00:00.250Z". The fraction is left out where it is zero. */
struct hwf_short_text hwf_format_time(struct hwf_time time);
/* Reads what hwf_format_time() writes. */
int hwf_parse_time(const char *text, struct hwf_time *ret);
