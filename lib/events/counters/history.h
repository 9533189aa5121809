/*
 * What is remembered of the counters between two looks. Times are seconds on the history's own clock, which follows
 * the uptime and goes on across boots, so that a step of the wall clock neither ends an alarm nor prolongs it. What
 * each field means stands in its row in history.c.
 */
#pragma once

#include "events/counters/table.h"
#include "store/store.h"

struct hwf_counter_rise {
    struct hwf_number at;
    struct hwf_number count;
};
HWF_DECLARE_RECORD(hwf_counter_rise);

struct hwf_counter_entry {
    char *counter;
    char *id;
    char *serial;
    char *subject;
    int64_t value;
    struct hwf_number read_at;
    bool is_of_this_boot;
    bool was_down;
    bool is_blind;
    bool is_fabric;
    HWF_LIST(struct hwf_counter_rise) rises;

    int64_t counted;
    int64_t unreported;
    struct hwf_number reports_until;

    struct hwf_number warning_until;
    struct hwf_number critical_until;
    struct hwf_time rose_at;
    char *message;
};
HWF_DECLARE_RECORD(hwf_counter_entry);

struct hwf_counter_history {
    char *boot_id;
    struct hwf_number uptime_seconds;
    struct hwf_time time;
    struct hwf_number clock;
    HWF_LIST(struct hwf_counter_entry) entries;
};
HWF_DECLARE_RECORD(hwf_counter_history);

extern const struct hwf_state_format hwf_counter_history_format;

/* HWF_EVENT_INFO where no alarm stands. */
enum hwf_event_severity hwf_counter_alarm_level(const struct hwf_counter_history *history,
                                                const struct hwf_counter_entry *entry);

/* Forgets the rises and the alarm behind each of CLEARED that an operator has cleared. Returns whether it did. */
bool hwf_counter_history_forgive(struct hwf_counter_history *history, const struct hwf_findings *cleared);

void hwf_counter_entry_end_alarm(struct hwf_counter_entry *entry);

/* Appends an event for each counter that is above its limit, or was so a short while ago. */
int hwf_counter_history_alarms(const struct hwf_counter_history *history, struct hwf_events *ret);
