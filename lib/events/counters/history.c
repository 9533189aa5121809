#include "events/counters/history.h"

#include "base/text.h"

HWF_DEFINE_RECORD(hwf_counter_rise, "CounterRise") = {
    HWF_FIELD(hwf_counter_rise, at, "When it was seen."),
    HWF_FIELD(hwf_counter_rise, count, "How many of its errors fall into one window."),
    {0},
};

HWF_DEFINE_RECORD(hwf_counter_entry, "CounterEntry") = {
    HWF_FIELD(hwf_counter_entry, counter, "Its row in the table."),
    HWF_FIELD(hwf_counter_entry, id, "Whose counter it is."),
    HWF_FIELD(hwf_counter_entry, serial, "The UUID or fingerprint of the part, where the id is only its place."),
    HWF_FIELD(hwf_counter_entry, subject, "What that part was last called."),
    HWF_FIELD(hwf_counter_entry, value, "The last reading."),
    HWF_FIELD(hwf_counter_entry, read_at, "When that was taken."),
    HWF_FIELD(hwf_counter_entry, is_of_this_boot, "Whether that was in the history's boot."),
    HWF_FIELD(hwf_counter_entry, was_down, "Whether its port was down then."),
    HWF_FIELD(hwf_counter_entry, is_blind, "Whether its warning lasts because it is saturated."),
    HWF_FIELD(hwf_counter_entry, is_fabric, "Whether jobs depend on its port."),
    HWF_RECORDS(hwf_counter_entry, rises, hwf_counter_rise, "Those within its window, oldest first."),
    HWF_FIELD(hwf_counter_entry, counted, "The errors of this boot that belong in the log."),
    HWF_FIELD(hwf_counter_entry, unreported, "How many of those wait for the next event."),
    HWF_FIELD(hwf_counter_entry, reports_until, "Up to when its allowance of events is spent."),
    HWF_FIELD(hwf_counter_entry, warning_until, "When its warning ends."),
    HWF_FIELD(hwf_counter_entry, critical_until, "When it stops being critical."),
    HWF_FIELD(hwf_counter_entry, rose_at, "When it last rose above a limit."),
    HWF_FIELD(hwf_counter_entry, message, "By how much, in words."),
    {0},
};

HWF_DEFINE_RECORD(hwf_counter_history, "CounterHistory") = {
    HWF_FIELD(hwf_counter_history, boot_id, "The boot of the last look."),
    HWF_FIELD(hwf_counter_history, uptime_seconds, "Its age then."),
    HWF_FIELD(hwf_counter_history, time, "The wall clock then."),
    HWF_FIELD(hwf_counter_history, clock, "The history's own clock then."),
    HWF_RECORDS(hwf_counter_history, entries, hwf_counter_entry, "All counters, but for AER's that are zero."),
    {0},
};

const struct hwf_state_format hwf_counter_history_format = {
    .name = "counters", .version = 1, .record = &hwf_counter_history_record};

enum hwf_event_severity hwf_counter_alarm_level(const struct hwf_counter_history *history,
                                                const struct hwf_counter_entry *entry)
{
    double now = history->clock.value;

    if (entry->critical_until.value > now)
        return entry->is_fabric ? HWF_EVENT_CRITICAL : HWF_EVENT_WARNING;
    return entry->warning_until.value > now ? HWF_EVENT_WARNING : HWF_EVENT_INFO;
}

void hwf_counter_entry_end_alarm(struct hwf_counter_entry *entry)
{
    entry->warning_until = entry->critical_until = (struct hwf_number){0};
    entry->is_blind = false;
    free(HWF_TAKE(entry->message));
}

static bool is_cleared(const struct hwf_counter_entry *entry, const struct hwf_finding *finding)
{
    const struct hwf_counter *counter = hwf_counter_named(entry->counter);
    const char *code = counter && counter->kind == HWF_COUNTER_FLAP ? "link_flapping" : "error_rate";

    return finding->cleared_at.known && finding->cleared_at.usec >= entry->rose_at.usec &&
           hwf_text_equal(finding->code, code) && hwf_text_equal(finding->subject, entry->subject);
}

bool hwf_counter_history_forgive(struct hwf_counter_history *history, const struct hwf_findings *cleared)
{
    bool any = false;

    HWF_EACH(entry, history->entries)
        for (size_t i = 0; entry->message && i < cleared->count; i++)
            if (is_cleared(entry, &cleared->items[i])) {
                hwf_counter_entry_end_alarm(entry);
                entry->rises.count = 0;
                any = true;
            }
    return any;
}

int hwf_counter_history_alarms(const struct hwf_counter_history *history, struct hwf_events *ret)
{
    ret->events.known = true;
    HWF_EACH(entry, history->entries) {
        const struct hwf_counter *counter = hwf_counter_named(entry->counter);
        enum hwf_event_severity level = hwf_counter_alarm_level(history, entry);

        if (!counter || level == HWF_EVENT_INFO || !entry->subject || !entry->message)
            continue;
        const struct hwf_event alarm = {.time = entry->rose_at,
                                        .source = (char *)counter->source,
                                        .code = (char *)counter->code,
                                        .subject = entry->subject,
                                        .severity = level,
                                        .remedy = entry->is_blind && level == HWF_EVENT_WARNING ? HWF_REMEDY_CONFIGURE
                                                                                                : counter->remedy,
                                        .count = HWF_MAX(entry->counted, 1),
                                        .message = entry->message};
        struct hwf_event *added = HWF_LIST_ADD(ret->events);
        if (!added || hwf_record_fill(&hwf_event_record, added, &alarm) < 0)
            return -ENOMEM;
    }
    return 0;
}
