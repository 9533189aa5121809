#include "events/kernel/saved_log.h"

#include <inttypes.h>

#include "base/text.h"
#include "events/kernel/error_list.h"
#include "events/kernel/log_line.h"
#include "events/kernel/scan.h"

/* The rest of a longer line is passed over. The kernel's are far shorter. */
#define MAX_LINE_BYTES 16384
#define MAX_BYTES_WITHOUT_LINE (64 * HWF_MIB)
#define MIN_BINARY_BYTES 16

struct hwf_saved_log {
    struct hwf_kernel_reader *reader;
    struct hwf_time_range range;
    struct hwf_log_lines lines;
    struct hwf_error_list list;

    int64_t bytes, binary_bytes, bytes_in_line;
    int64_t kernel_lines, other_lines;
    bool has_unreadable_format;
    size_t length;
    char line[MAX_LINE_BYTES];
};

static void on_event(void *userdata, const struct hwf_event *event, struct hwf_integer uptime_usec)
{
    struct hwf_saved_log *log = userdata;

    if (hwf_time_range_contains(&log->range, event->time))
        hwf_error_list_add(&log->list, event, uptime_usec);
}

struct hwf_saved_log *hwf_saved_log_new(const struct hwf_kernel_settings *settings, struct hwf_time_range range,
                                        struct hwf_time now)
{
    HWF_CLEANUP(hwf_saved_log_freep) struct hwf_saved_log *log = calloc(1, sizeof *log);

    if (!log || !(log->reader = hwf_kernel_reader_new(on_event, log)))
        return NULL;
    hwf_kernel_reader_configure(log->reader, settings);
    log->range = range;
    log->lines.now = now;
    return HWF_TAKE(log);
}

void hwf_saved_log_free(struct hwf_saved_log *log)
{
    hwf_kernel_reader_free(log->reader);
    hwf_error_list_clear(&log->list);
    free(log);
}

static const char *field_of(const json_t *entry, const char *key)
{
    return json_string_value(json_object_get(entry, key));
}

static struct hwf_integer usec_of(const json_t *entry, const char *key)
{
    int64_t usec;

    return hwf_scan_decimal(field_of(entry, key), &usec) ? hwf_integer(usec) : (struct hwf_integer){0};
}

/* A line of journalctl -o json. */
static bool read_journal_entry(struct hwf_saved_log *log, const char *line)
{
    HWF_AUTO_JSON json_t *entry = json_loads(line, 0, NULL);
    const char *facility = field_of(entry, "SYSLOG_FACILITY"), *text = field_of(entry, "MESSAGE");

    if (!text || !hwf_text_equal(field_of(entry, "_TRANSPORT"), "kernel") || (facility && strcmp(facility, "0") != 0))
        return false;

    struct hwf_integer time = usec_of(entry, "__REALTIME_TIMESTAMP");
    struct hwf_kernel_message message = {.time = {time.known, time.value},
                                         .uptime_usec = usec_of(entry, "__MONOTONIC_TIMESTAMP")};
    for (; text; text = hwf_scan_text(strchr(text, '\n'), "\n"), message.is_continuation = true) {
        message.text = text;
        hwf_kernel_reader_feed(log->reader, &message);
    }
    return true;
}

static bool read_text_line(struct hwf_saved_log *log, const char *line)
{
    /* Forms of journalctl and dmesg that spread a message over fields. Finding nothing in them would mislead. */
    static const char *const unreadable[] = {"_TRANSPORT=", "\"_TRANSPORT\" :", "\"dmesg\": ["};
    struct hwf_kernel_message message;

    for (size_t i = 0; i < HWF_COUNT(unreadable); i++)
        log->has_unreadable_format |= log->kernel_lines < 64 && hwf_scan_text(hwf_scan_spaces(line), unreadable[i]);
    if (!hwf_log_line_parse(&log->lines, line, &message))
        return false;
    hwf_kernel_reader_feed(log->reader, &message);
    return true;
}

/* Removes colours, and the no-break spaces of text that was copied from a web page. */
static void make_plain(char *line)
{
    char *to = strpbrk(line, "\033\xc2");

    for (const char *from = to; from && *from;)
        if (from[0] == '\033' && from[1] == '[') {
            from += 2 + strspn(from + 2, "0123456789;:");
            from += *from != '\0';
        } else if (hwf_scan_text(from, "\xc2\xa0")) {
            *to++ = ' ';
            from += 2;
        } else {
            *to++ = *from++;
        }
    if (to)
        *to = '\0';
}

static void end_line(struct hwf_saved_log *log)
{
    log->line[log->length] = '\0';
    log->length = 0;
    log->bytes_in_line = 0;
    make_plain(log->line);

    const char *line = hwf_scan_optional(log->line, "\xef\xbb\xbf");
    line = hwf_scan_optional(hwf_scan_optional(line, "\xff\xfe"), "\xfe\xff");
    /* journalctl has remarks of its own, such as "-- Boot 1f2e... --". */
    if (!*hwf_scan_spaces(line) || hwf_scan_text(line, "-- "))
        return;
    bool is_json = hwf_scan_text(hwf_scan_spaces(hwf_scan_text(line, "{")), "\"");
    if (is_json ? read_journal_entry(log, line) : read_text_line(log, line))
        log->kernel_lines++;
    else
        log->other_lines++;
}

static int check_format(const struct hwf_saved_log *log, struct hwf_error *error)
{
    if ((log->binary_bytes >= MIN_BINARY_BYTES && log->binary_bytes > log->bytes / 20) ||
        log->bytes_in_line > MAX_BYTES_WITHOUT_LINE)
        return HWF_FAIL(error, -EBADMSG,
                        "it is not text; give the output of dmesg or journalctl -k, or a syslog file, as it is or "
                        "compressed with gzip or xz");
    if (log->has_unreadable_format)
        return HWF_FAIL(error, -EBADMSG,
                        "it has a line for each field; save it with plain dmesg, or journalctl -k -o short-iso");
    return 0;
}

static void add_to_line(struct hwf_saved_log *log, const char *data, size_t size)
{
    size_t length = HWF_MIN(size, sizeof log->line - 1 - log->length);

    memcpy(log->line + log->length, data, length);
    log->length += length;
    log->bytes += size;
    log->bytes_in_line += size;
}

static void read_control(struct hwf_saved_log *log, char byte)
{
    if (byte == '\n' || byte == '\r') {
        end_line(log);
    } else if (byte == '\0') {
        /* A crash leaves runs of NULs in a log. Without them, UTF-16 from PowerShell is readable too. */
        log->bytes_in_line++;
    } else {
        log->binary_bytes += !strchr("\t\f\033", byte);
        add_to_line(log, &byte, 1);
    }
}

int hwf_saved_log_write(struct hwf_saved_log *log, const char *data, size_t size, struct hwf_error *error)
{
    for (const char *end = data + size; data < end;) {
        size_t length = 0;
        while (data + length < end && (unsigned char)data[length] >= ' ')
            length++;
        add_to_line(log, data, length);
        data += length;
        if (data < end)
            read_control(log, *data++);
    }
    return check_format(log, error);
}

static int add_notes(const struct hwf_saved_log *log, const struct hwf_events *events, struct hwf_strings *notes)
{
    bool has_time = false, lacks_time = false;
    char left_out[128];

    HWF_EACH(event, events->events) {
        has_time |= event->time.known;
        lacks_time |= !event->time.known;
    }
    bool has_range = log->range.since.known || log->range.until.known;
    snprintf(left_out, sizeof left_out,
             "the log has too many different errors; %" PRId64 " are left out, the mildest first", log->list.left_out);

    const struct {
        bool applies;
        const char *text;
    } rows[] = {
        {log->kernel_lines == 0 && log->other_lines == 0, "the log is empty"},
        {log->kernel_lines == 0 && log->other_lines > 0, "no line of the log is the kernel's"},
        {log->lines.guessed_year && (has_time || has_range), "the log gives no year; the last 12 months are assumed"},
        {lacks_time && has_range, "events without a time are listed whatever --since and --until say"},
        {log->list.is_coarse, "the log has many errors, so later repeats are counted with an earlier event; "
                              "--since and --until show a part in full"},
        {log->list.left_out > 0, left_out},
    };
    for (size_t i = 0; i < HWF_COUNT(rows); i++)
        if (rows[i].applies && hwf_strings_add(notes, rows[i].text) < 0)
            return -ENOMEM;
    return 0;
}

void hwf_saved_log_result_clear(struct hwf_saved_log_result *result)
{
    hwf_events_clear(&result->events);
    free(HWF_TAKE(result->stamps.items));
    hwf_strings_clear(&result->notes);
}

int hwf_saved_log_finish(struct hwf_saved_log *log, struct hwf_saved_log_result *ret, struct hwf_error *error)
{
    end_line(log);
    hwf_kernel_reader_flush(log->reader);

    int r = check_format(log, error);
    if (r < 0)
        return r;
    if (hwf_error_list_take(&log->list, &ret->events, &ret->stamps) < 0 ||
        add_notes(log, &ret->events, &ret->notes) < 0)
        return HWF_NO_MEMORY(error);
    return 0;
}
