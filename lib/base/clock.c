#include "base/clock.h"

#include <stdio.h>
#include <time.h>

static struct timespec read_clock(clockid_t clock)
{
    struct timespec now = {0};

    clock_gettime(clock, &now);
    return now;
}

int64_t hwf_clock_usec(clockid_t clock)
{
    struct timespec now = read_clock(clock);
    return now.tv_sec * HWF_SECOND + now.tv_nsec / 1000;
}

int64_t hwf_monotonic_usec(void)
{
    return hwf_clock_usec(CLOCK_MONOTONIC);
}

double hwf_monotonic_seconds(void)
{
    struct timespec now = read_clock(CLOCK_MONOTONIC);

    return now.tv_sec + now.tv_nsec * 1e-9;
}

struct hwf_time hwf_time_now(void)
{
    return (struct hwf_time){.known = true, .usec = hwf_clock_usec(CLOCK_REALTIME) / HWF_MSEC * HWF_MSEC};
}

struct hwf_short_text hwf_format_time(struct hwf_time time)
{
    int64_t usec = HWF_MAX(time.usec, 0);
    time_t seconds = usec / HWF_SECOND;
    int msec = usec % HWF_SECOND / HWF_MSEC;
    struct hwf_short_text out;
    struct tm parts = {0};

    gmtime_r(&seconds, &parts);
    size_t length = strftime(out.text, sizeof out.text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    if (msec > 0 && length > 0)
        snprintf(out.text + length - 1, sizeof out.text - length, ".%03dZ", msec);
    return out;
}

int hwf_parse_time(const char *text, struct hwf_time *ret)
{
    struct tm parts = {0};
    double fraction = 0;

    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &parts);
    if (rest && *rest == '.')
        rest = hwf_parse_decimal(rest, &fraction);
    if (!rest || strcmp(rest, "Z") != 0 || parts.tm_year < 70)
        return -EINVAL;
    *ret = (struct hwf_time){true, timegm(&parts) * HWF_SECOND + llround(fraction * HWF_SECOND)};
    return 0;
}
