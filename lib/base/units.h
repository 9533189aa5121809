/* Durations, sizes and rates, as people type and read them. */
#pragma once

#include <stdint.h>

#include "base/error.h"

#define HWF_MSEC INT64_C(1000)
#define HWF_SECOND (1000 * HWF_MSEC)
#define HWF_MINUTE (60 * HWF_SECOND)
#define HWF_HOUR (60 * HWF_MINUTE)
#define HWF_DAY (24 * HWF_HOUR)

#define HWF_KIB INT64_C(1024)
#define HWF_MIB (1024 * HWF_KIB)
#define HWF_GIB (1024 * HWF_MIB)

/* Reads "500ms", "1.5 s" or "1h 30min", up to ten years. A number without a unit is refused, except 0. */
int hwf_parse_duration(const char *text, int64_t *ret_usec, struct hwf_error *error);

/* Reads "4096", "256GiB" or "1.5 TB", in any case. GB is 10^9; GiB is 2^30, and so is a bare G, as in Slurm. */
int hwf_parse_size(const char *text, int64_t *ret_bytes, struct hwf_error *error);

/* Reads digits with an optional fraction, and no sign, exponent or name. Returns what follows, or NULL. */
const char *hwf_parse_decimal(const char *text, double *ret);

/* A short text by value, so that hwf_format_bytes(n).text can be an argument of printf. */
struct hwf_short_text {
    char text[48];
};

/* Cut off where it does not fit. */
HWF_PRINTF(1, 2) struct hwf_short_text hwf_format_short(const char *format, ...);
/* "32 MiB", "23.5 GiB" */
struct hwf_short_text hwf_format_bytes(int64_t bytes);
/* Three digits and a metric prefix: "229 Gflop/s", "98.5 ns" */
struct hwf_short_text hwf_format_si(double value, const char *unit);
/* "250ms", "5min", "3d 4h": the two largest units, in a form that hwf_parse_duration() reads */
struct hwf_short_text hwf_format_duration(int64_t usec);
