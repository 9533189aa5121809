#include "events/kernel/log_line.h"

#include <ctype.h>

#include "base/time_range.h"
#include "events/kernel/record.h"
#include "events/kernel/scan.h"

/* A number of seconds above this is a date, 2001 or later, and no uptime. */
#define MIN_EPOCH_SECONDS INT64_C(1000000000)
#define MAX_SECONDS INT64_C(100000000000)

struct date {
    int64_t year; /* 0 where the log has none */
    int64_t month, day, hour, minute, usec;
    bool has_zone;
    long zone_seconds;
};

static const char *skip_word(const char *at)
{
    return hwf_scan_spaces(hwf_scan_pattern(at, "@"));
}

/* "12" or "12.345678"; ISO 8601 allows a comma. */
static const char *scan_seconds(const char *at, int64_t *ret_usec)
{
    int64_t seconds;

    at = hwf_scan_decimal(at, &seconds);
    if (!at || seconds > MAX_SECONDS)
        return NULL;
    *ret_usec = seconds * HWF_SECOND;
    if ((*at == '.' || *at == ',') && isdigit((unsigned char)at[1]))
        for (int64_t unit = HWF_SECOND / 10; isdigit((unsigned char)*++at); unit /= 10)
            *ret_usec += (*at - '0') * unit;
    return at;
}

/* "14:00:59.25". Its first field has two digits, unlike that of a PCI address. */
static const char *scan_clock(const char *at, struct date *date)
{
    if (!at || !at[0] || !at[1] || at[2] != ':')
        return NULL;
    at = hwf_scan_text(hwf_scan_decimal(at, &date->hour), ":");
    return scan_seconds(hwf_scan_text(hwf_scan_decimal(at, &date->minute), ":"), &date->usec);
}

/* "Dec 22 14:00:59" */
static const char *scan_month_and_day(const char *at, struct date *date)
{
    static const char *const months[] = {"Jan ", "Feb ", "Mar ", "Apr ", "May ", "Jun ",
                                         "Jul ", "Aug ", "Sep ", "Oct ", "Nov ", "Dec "};

    for (size_t i = 0; i < HWF_COUNT(months); i++) {
        const char *rest = hwf_scan_spaces(hwf_scan_text(at, months[i]));
        date->month = i + 1;
        if (rest)
            return scan_clock(hwf_scan_spaces(hwf_scan_decimal(rest, &date->day)), date);
    }
    return NULL;
}

/* "2026-12-22T14:00:59+01:00", with a space for the T or without the zone. */
static const char *scan_iso(const char *at, struct date *date)
{
    at = hwf_scan_text(hwf_scan_decimal(at, &date->year), "-");
    at = hwf_scan_decimal(hwf_scan_text(hwf_scan_decimal(at, &date->month), "-"), &date->day);
    at = at && (*at == 'T' || *at == ' ') && date->year > 0 ? scan_clock(at + 1, date) : NULL;

    const char *rest = at ? hwf_parse_zone(at, &date->zone_seconds) : NULL;
    date->has_zone = rest && (*rest == ' ' || *rest == ']');
    return date->has_zone ? rest : at;
}

/* -1 for a day that does not exist. */
static time_t start_of_minute(const struct date *date, int year)
{
    struct tm parts = {.tm_year = year - 1900,
                       .tm_mon = date->month - 1,
                       .tm_mday = date->day,
                       .tm_hour = date->hour,
                       .tm_min = date->minute,
                       .tm_isdst = -1};

    time_t seconds = date->has_zone ? timegm(&parts) : mktime(&parts);
    return parts.tm_mday == date->day ? seconds : -1;
}

static time_t start_of_latest_minute(const struct date *date, struct hwf_time now)
{
    /* The machine that wrote the log may be in a zone that is ahead of ours. */
    time_t limit = (now.usec + HWF_DAY) / HWF_SECOND;
    struct tm parts = {0};

    gmtime_r(&limit, &parts);
    for (int years_ago = 0; years_ago <= 4; years_ago++) {
        time_t seconds = start_of_minute(date, parts.tm_year + 1900 - years_ago);
        if (seconds >= 0 && seconds <= limit)
            return seconds;
    }
    return -1;
}

static struct hwf_time time_of(struct hwf_log_lines *lines, const struct date *date)
{
    if (date->year > 9999 || date->month < 1 || date->month > 12 || date->day > 31 || date->hour > 23 ||
        date->minute > 59 || date->usec >= 61 * HWF_SECOND)
        return (struct hwf_time){0};

    int64_t key = ((((date->year * 16 + date->month) * 32 + date->day) * 32 + date->hour) * 64 + date->minute) * 2 +
                  date->has_zone;
    if (key != lines->cached_key) {
        lines->cached_key = key;
        lines->cached_minute =
            date->year ? start_of_minute(date, date->year) : start_of_latest_minute(date, lines->now);
    }
    lines->guessed_year |= date->year == 0;
    int64_t usec = (lines->cached_minute - (date->has_zone ? date->zone_seconds : 0)) * HWF_SECOND + date->usec;
    return lines->cached_minute >= 0 && usec >= 0 ? (struct hwf_time){true, usec} : (struct hwf_time){0};
}

/* What dmesg puts between brackets: the uptime, a date, a difference, or the thread or CPU that printed. */
static bool read_bracket(struct hwf_log_lines *lines, const char *start, const char *end,
                         struct hwf_kernel_message *ret)
{
    struct date date = {0}, iso = {0};
    struct hwf_time time = {0};
    int64_t usec;

    const char *rest = scan_seconds(start, &usec);
    if (rest && (rest == end || *rest == ' ') && memchr(start, '.', rest - start)) {
        ret->uptime_usec = hwf_integer(usec);
        return true;
    }
    if (hwf_scan_decimal(hwf_scan_text(scan_month_and_day(skip_word(start), &date), " "), &date.year))
        time = time_of(lines, &date);
    else if (scan_iso(start, &iso))
        time = time_of(lines, &iso);
    if (!ret->time.known)
        ret->time = time;

    /* A date in another language, or without its year, is passed over. */
    const char *colon = memchr(start, ':', end - start);
    return (colon && colon > start && isdigit((unsigned char)colon[-1])) || *start == '+' || *start == '<' ||
           hwf_scan_pattern(start, "T#]") || hwf_scan_pattern(start, "C#]");
}

static const char *skip_brackets(struct hwf_log_lines *lines, const char *at, struct hwf_kernel_message *ret)
{
    for (const char *end; *at == '[' && (end = memchr(at, ']', strnlen(at, 64))); at = hwf_scan_spaces(end + 1))
        if (!read_bracket(lines, hwf_scan_spaces(at + 1), end, ret))
            break;
    return at;
}

/* "kernel:" after at most MAX_WORDS, such as the zone and the host. Another program's tag ends the search. */
static const char *skip_kernel_tag(const char *at, int max_words)
{
    for (int words = 0; at && words <= max_words; words++, at = skip_word(at)) {
        const char *rest = hwf_scan_text(at, "kernel:");
        if (rest || (rest = hwf_scan_text(at, "kernel - - - ")))
            return hwf_scan_spaces(rest);
        size_t length = strcspn(at, " [");
        if (length == 0 || at[length] == '[' || at[length - 1] == ':')
            break;
    }
    return NULL;
}

/* "<3>" of dmesg -r and syslog, or "kern  :err   : " of dmesg -x. */
static const char *skip_priority(const char *at, bool *ret_from_kernel)
{
    int64_t priority;

    const char *rest = hwf_scan_text(hwf_scan_decimal(hwf_scan_text(at, "<"), &priority), ">");
    if (rest) {
        *ret_from_kernel = priority <= LOG_DEBUG;
        return hwf_scan_optional(rest, "1 ");
    }

    static const char *const levels[] = {"emerg", "alert", "crit", "err", "warn", "notice", "info", "debug"};
    const char *level = hwf_scan_text(hwf_scan_spaces(at + strspn(at, "abcdefghijklmnopqrstuvwxyz01234567")), ":");
    for (size_t i = 0; level && i < HWF_COUNT(levels); i++)
        if ((rest = hwf_scan_text(hwf_scan_spaces(hwf_scan_text(level, levels[i])), ":"))) {
            *ret_from_kernel = hwf_scan_text(at, "kern");
            return hwf_scan_spaces(rest);
        }
    return at;
}

/* The date with which syslog and the journal start a line. NULL where there is none. */
static const char *skip_date(struct hwf_log_lines *lines, const char *at, struct hwf_time *ret)
{
    struct date date = {0};
    const char *rest;
    int64_t usec;

    if ((rest = scan_month_and_day(at, &date)) || (rest = scan_iso(at, &date)) ||
        (rest = scan_iso(skip_word(at), &date))) {
        *ret = time_of(lines, &date);
        return hwf_scan_spaces(rest);
    }
    if ((rest = scan_seconds(at, &usec)) && *rest == ' ' && usec >= MIN_EPOCH_SECONDS * HWF_SECOND) {
        *ret = (struct hwf_time){true, usec};
        return hwf_scan_spaces(rest);
    }
    /* A month in another language. */
    return hwf_scan_spaces(scan_clock(skip_word(skip_word(at)), &date));
}

static bool parse_header(struct hwf_log_lines *lines, const char *at, struct hwf_kernel_message *ret)
{
    bool from_kernel = true;

    at = skip_priority(at, &from_kernel);
    const char *after_date = skip_date(lines, at, &ret->time);
    const char *text = after_date ? after_date : skip_brackets(lines, at, ret);
    const char *after_tag = skip_kernel_tag(text, after_date ? 2 : 1);

    /* Of all that start with a date, only dmesg writes no tag. It is known by the comma in its seconds. */
    if (after_date && !after_tag && !memchr(at, ',', after_date - at) && *text != '[')
        from_kernel = false;
    ret->text = skip_brackets(lines, after_tag ? after_tag : text, ret);
    return from_kernel;
}

bool hwf_log_line_parse(struct hwf_log_lines *lines, const char *line, struct hwf_kernel_message *ret)
{
    const char *start = hwf_scan_spaces(line);
    struct hwf_kernel_record record;
    bool from_kernel;

    *ret = (struct hwf_kernel_message){0};
    if (hwf_kernel_record_parse(start, &record) == 0) {
        *ret = (struct hwf_kernel_message){.text = record.text, .uptime_usec = hwf_integer(record.uptime_usec)};
        from_kernel = record.from_kernel;
    } else {
        from_kernel = parse_header(lines, start, ret);
    }

    if (ret->text == start && start > line && lines->had_header) {
        ret->is_continuation = true;
        ret->time = lines->stamp.time;
        ret->uptime_usec = lines->stamp.uptime_usec;
        return lines->was_from_kernel;
    }
    lines->had_header = ret->text != start;
    lines->was_from_kernel = from_kernel;
    lines->stamp = (struct hwf_kernel_stamp){.time = ret->time, .uptime_usec = ret->uptime_usec};
    return from_kernel;
}
