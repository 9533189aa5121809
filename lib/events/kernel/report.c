#include "events/kernel/report.h"

#include "base/text.h"

/* A serial console takes its time over each line of a report. */
#define OPEN_MAX_USEC (5 * HWF_SECOND)

const struct hwf_kernel_meaning *hwf_kernel_rules_find(const struct hwf_kernel_rule *rules, const char *text)
{
    for (; text && rules->pattern; rules++)
        if (hwf_scan_pattern(text, rules->pattern))
            return rules->meaning.code ? &rules->meaning : NULL;
    return NULL;
}

/* At least WIDTH digits, then SEPARATOR. */
static char *write_hex(char *out, unsigned value, int width, char separator)
{
    while (width < 8 && value >> 4 * width != 0)
        width++;
    while (width-- > 0)
        *out++ = "0123456789abcdef"[value >> 4 * width & 0xf];
    *out = separator;
    return out + 1;
}

struct hwf_part_text hwf_kernel_pci_part(enum hwf_part_type type, struct hwf_pci_address address)
{
    char name[4 * 9];

    char *end = write_hex(name, address.domain, 4, ':');
    end = write_hex(end, address.bus, 2, ':');
    end = write_hex(end, address.device, 2, '.');
    write_hex(end, address.function, 1, '\0');
    return hwf_part_named(type, name);
}

void hwf_kernel_join(char *out, size_t size, const char *const *pieces)
{
    const char *end = out + size - 1;

    for (; *pieces; pieces++)
        out = mempcpy(out, *pieces, strnlen(*pieces, end - out));
    *out = '\0';
}

void hwf_kernel_set_detail(struct hwf_kernel_report *report, const char *text)
{
    size_t length = 0;

    for (; text && text[length] && length + 1 < sizeof report->detail; length++)
        report->detail[length] = text[length] >= ' ' && text[length] <= '~' ? text[length] : '?';
    while (length > 0 && (report->detail[length - 1] == ' ' || report->detail[length - 1] == '.'))
        length--;
    report->detail[length] = '\0';
}

static void call_handler(const struct hwf_kernel_reader *reader, const struct hwf_kernel_report *report,
                         struct hwf_kernel_stamp stamp)
{
    char message[384];

    if (*report->detail)
        HWF_KERNEL_JOIN(message, report->meaning.text, " (", report->detail, ")");
    else
        HWF_KERNEL_JOIN(message, report->meaning.text);
    const struct hwf_event event = {
        .time = stamp.time,
        .kind = HWF_EVENT_ERROR,
        .source = (char *)report->source,
        .code = (char *)report->meaning.code,
        .subject = (char *)report->subject.text,
        .severity = report->meaning.severity,
        .remedy = report->meaning.remedy,
        .count = HWF_MAX(report->count, 1),
        .message = message,
    };
    reader->handler(reader->userdata, &event, stamp.uptime_usec);
}

void hwf_kernel_reader_flush(struct hwf_kernel_reader *reader)
{
    struct hwf_kernel_context *context = &reader->context;

    if (!context->open.source || context->open_was_given)
        return;
    context->open_was_given = true;
    call_handler(reader, &context->open, context->open_stamp);
}

void hwf_kernel_close(struct hwf_kernel_reader *reader)
{
    hwf_kernel_reader_flush(reader);
    reader->context.open.source = NULL;
}

void hwf_kernel_give(struct hwf_kernel_reader *reader, const struct hwf_kernel_report *report)
{
    hwf_kernel_close(reader);
    call_handler(reader, report, reader->now);
}

void hwf_kernel_open(struct hwf_kernel_reader *reader, const struct hwf_kernel_report *report)
{
    hwf_kernel_close(reader);
    reader->context.open = *report;
    reader->context.open_stamp = reader->now;
    reader->context.open_was_given = false;
}

const struct hwf_kernel_report *hwf_kernel_find_open(const struct hwf_kernel_reader *reader, const char *source)
{
    const struct hwf_kernel_context *context = &reader->context;

    return hwf_text_equal(context->open.source, source) &&
                   hwf_kernel_distance_usec(context->open_stamp, reader->now) <= OPEN_MAX_USEC
               ? &context->open
               : NULL;
}

void hwf_kernel_improve(struct hwf_kernel_reader *reader, const struct hwf_kernel_report *report)
{
    struct hwf_kernel_report *open = &reader->context.open;

    if (report->meaning.severity > open->meaning.severity ||
        (report->meaning.severity > HWF_EVENT_INFO && strcmp(report->subject.text, open->subject.text) != 0))
        reader->context.open_was_given = false;
    *open = *report;
}

struct hwf_kernel_mention hwf_kernel_mention(const struct hwf_kernel_reader *reader, struct hwf_part_text subject)
{
    return (struct hwf_kernel_mention){.subject = subject, .stamp = reader->now};
}

bool hwf_kernel_is_recent(const struct hwf_kernel_reader *reader, const struct hwf_kernel_mention *mention,
                          int64_t max_usec)
{
    return *mention->subject.text && hwf_kernel_distance_usec(mention->stamp, reader->now) <= max_usec;
}
