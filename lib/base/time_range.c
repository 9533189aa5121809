#include "base/time_range.h"

#include <ctype.h>
#include <stdio.h>

#include "base/text.h"

/* 2200-01-01: far enough, and its microseconds fit a double. */
#define MAX_SECONDS INT64_C(7258118400)

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t");
}

/* What follows WORD, in any case, unless that is another letter. */
static const char *after_word(const char *text, const char *word, size_t length)
{
    return strncasecmp(text, word, length) == 0 && !isalpha((unsigned char)text[length]) ? text + length : NULL;
}

#define AFTER_WORD(text, word) after_word(text, word, strlen(word))

static const char *read_two_digits(const char *text, int limit, int *ret)
{
    if (!isdigit((unsigned char)text[0]) || !isdigit((unsigned char)text[1]))
        return NULL;
    *ret = (text[0] - '0') * 10 + text[1] - '0';
    return *ret <= limit ? text + 2 : NULL;
}

const char *hwf_parse_zone(const char *text, long *ret_seconds)
{
    static const char *const names[] = {"Z", "UTC", "GMT"};
    int hours, minutes = 0;

    text = skip_spaces(text);
    *ret_seconds = 0;
    for (size_t i = 0; i < HWF_COUNT(names); i++)
        if (AFTER_WORD(text, names[i]))
            return text + strlen(names[i]);

    const char *rest = *text == '+' || *text == '-' ? read_two_digits(text + 1, 23, &hours) : NULL;
    if (rest && isdigit((unsigned char)rest[*rest == ':']))
        rest = read_two_digits(rest + (*rest == ':'), 59, &minutes);
    if (rest)
        *ret_seconds = (*text == '-' ? -60 : 60) * (hours * 60 + minutes);
    return rest;
}

static const char *read_date(const char *text, struct tm *day)
{
    struct tm date = {0};

    const char *rest = strspn(text, "0123456789") == 4 ? strptime(text, "%Y-%m-%d", &date) : NULL;
    if (!rest)
        return NULL;
    int day_of_month = date.tm_mday;
    timegm(&date); /* moves 30 February into March */
    if (date.tm_mday != day_of_month)
        return NULL;
    *day = date;
    return rest;
}

/* A weekday is the latest such day, which may be today unless "last" precedes it. */
static const char *read_weekday(const char *text, struct tm *day)
{
    static const char *const names[] = {"sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"};
    const char *last = AFTER_WORD(text, "last");

    text = last ? skip_spaces(last) : text;
    for (int i = 0; i < 7; i++) {
        const char *rest = AFTER_WORD(text, names[i]);
        if (!rest && !(rest = after_word(text, names[i], 3)))
            continue;
        int days = (day->tm_wday - i + 7) % 7;
        day->tm_mday -= days == 0 && last ? 7 : days;
        return rest;
    }
    return NULL;
}

/* DAY comes as today. */
static const char *read_day(const char *text, struct tm *day)
{
    static const char *const names[] = {"yesterday", "today", "tomorrow"};

    for (int i = 0; i < 3; i++)
        if (AFTER_WORD(text, names[i])) {
            day->tm_mday += i - 1;
            return text + strlen(names[i]);
        }
    const char *rest = read_weekday(text, day);
    if (!rest)
        return read_date(text, day);
    /* systemd writes "Tue 2026-12-22". */
    const char *after_date = read_date(skip_spaces(rest), day);
    return after_date ? after_date : rest;
}

static const char *read_time_of_day(const char *text, struct tm *parts, double *fraction)
{
    const char *rest = strptime(text, "%H:%M", parts);

    if (rest && *rest == ':')
        rest = strptime(rest, ":%S", parts);
    return rest && *rest == '.' ? hwf_parse_decimal(rest, fraction) : rest;
}

static bool read_calendar_time(const char *text, struct hwf_time now, bool is_end, int64_t *ret_usec)
{
    time_t seconds = now.usec / HWF_SECOND;
    struct tm parts = {0};
    double fraction = 0;
    long zone = 0;

    localtime_r(&seconds, &parts);
    parts.tm_hour = parts.tm_min = parts.tm_sec = 0;
    const char *rest = read_day(text, &parts);
    rest = rest ? skip_spaces(rest + (*rest == 'T' || *rest == 't' || *rest == '_')) : text;

    bool has_time = isdigit((unsigned char)*rest);
    if (has_time)
        rest = read_time_of_day(rest, &parts, &fraction);
    if (!rest || rest == text)
        return false;

    /* In a URL, the "+" of a zone that nobody escaped has become a space. */
    char zone_text[16];
    bool has_zone = *rest, lost_plus = has_time && *rest == ' ' && isdigit((unsigned char)rest[1]);
    snprintf(zone_text, sizeof zone_text, "%s%s", lost_plus ? "+" : "", skip_spaces(rest));
    if (has_zone && (!(rest = hwf_parse_zone(zone_text, &zone)) || *rest))
        return false;

    bool to_end_of_day = is_end && !has_time;
    parts.tm_mday += to_end_of_day;
    parts.tm_isdst = -1;
    seconds = has_zone ? timegm(&parts) - zone : mktime(&parts);
    *ret_usec = seconds * HWF_SECOND + llround(fraction * HWF_SECOND) - to_end_of_day * HWF_MSEC;
    return true;
}

static bool read_time_ago(char *text, struct hwf_time now, int64_t *ret_usec)
{
    size_t length = strlen(text);
    int64_t usec = 0;

    if (length > 3 && strcasecmp(text + length - 3, "ago") == 0)
        text[length - 3] = '\0';
    text += strncasecmp(text, "now-", 4) == 0 ? 4 : *text == '-';
    if (strcasecmp(text, "now") != 0 && hwf_parse_duration(text, &usec, NULL) < 0)
        return false;
    *ret_usec = now.usec - usec;
    return true;
}

/* A bare number of fewer than nine digits is more likely a year, a date or a duration without its unit. */
static bool read_epoch_time(const char *text, int64_t *ret_usec)
{
    double seconds;

    const char *rest = hwf_parse_decimal(text + (*text == '@'), &seconds);
    if (!rest || *rest || seconds > MAX_SECONDS || (*text != '@' && seconds < 1e8))
        return false;
    *ret_usec = llround(seconds * HWF_SECOND);
    return true;
}

static int parse_end(const char *text, bool is_end, struct hwf_time now, struct hwf_time *ret, struct hwf_error *error)
{
    char copy[80];
    int64_t usec;

    if (!text || !*skip_spaces(text))
        return 0;
    bool fits = (size_t)snprintf(copy, sizeof copy, "%s", text) < sizeof copy;
    char *trimmed = hwf_text_trim(copy);
    if (!fits || !(read_epoch_time(trimmed, &usec) || read_calendar_time(trimmed, now, is_end, &usec) ||
                   read_time_ago(trimmed, now, &usec)))
        return HWF_FAIL(error, -EINVAL,
                        "%s: '%.80s' is not a time; write it like 2026-12-22, '2026-12-22 14:00', "
                        "2026-12-22T14:00:00Z, 2h, yesterday or tuesday",
                        is_end ? "until" : "since", text);
    *ret = (struct hwf_time){.known = true, .usec = HWF_MAX(usec, 0)};
    return 0;
}

int hwf_time_range_parse(const char *since, const char *until, struct hwf_time now, struct hwf_time_range *ret,
                         struct hwf_error *error)
{
    struct hwf_time_range range = {0};

    int r = parse_end(since, false, now, &range.since, error);
    if (r == 0)
        r = parse_end(until, true, now, &range.until, error);
    if (r < 0)
        return r;
    if (range.since.known && range.until.known && range.since.usec > range.until.usec)
        return HWF_FAIL(error, -EINVAL, "since (%s) is later than until (%s); give the earlier time as since",
                        hwf_format_time(range.since).text, hwf_format_time(range.until).text);
    *ret = range;
    return 0;
}

bool hwf_time_range_contains(const struct hwf_time_range *range, struct hwf_time time)
{
    /* In milliseconds, so that an event is found by the time that was printed for it. */
    int64_t msec = time.usec / HWF_MSEC;

    return !time.known || ((!range->since.known || msec >= range->since.usec / HWF_MSEC) &&
                           (!range->until.known || msec <= range->until.usec / HWF_MSEC));
}
