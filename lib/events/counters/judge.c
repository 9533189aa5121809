#include "events/counters/judge.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/text.h"

#define HOUR 3600.0
#define DAY (24 * HOUR)

/* Firmware, the boot loader, the driver and the network's configuration may each take a link down once. */
#define DROPS_OF_A_BOOT 4
/* A counter that rises at every look gets so many events, and from then on one an hour, which has the sum. */
#define BURST_OF_EVENTS 10
/* The errors of a link that trains are a warning from so many times their limit on, and never more. */
#define TRAINING_FACTOR 100
#define RISES_PER_WINDOW 24
#define FORGET_SECONDS (7 * DAY)

/* What became of one reading since the last look. */
struct change {
    const struct hwf_counter_reading *reading;
    size_t position; /* of its entry */
    int64_t before;
    int64_t rise;
    double seconds; /* over which it rose */
    bool is_total;  /* nobody saw it start, so its errors may be of any age */
    bool was_down;
    bool became_full;
};

struct judge {
    struct hwf_counter_history *history;
    const struct hwf_counter_look *look;
    struct hwf_events *events;
    double now;
    double last_look; /* negative where there was none in this boot */
    bool is_booting;

    HWF_LIST(struct change) changes;
    struct hwf_index positions;
    struct hwf_index dropped; /* the subjects whose link went down */
    struct hwf_index rises;   /* of the counters that are no sums, by family and group */
    struct hwf_index logged;  /* in this boot, by source and code, and by the part's name */
    struct hwf_index logged_in_group;
    bool changed;
    bool failed;
};

/* A tally is an index that holds sums. */
static int64_t tally_get(struct hwf_index *tally, const char *first, const char *second)
{
    ssize_t sum = hwf_index_find(tally, first, second);

    return HWF_MAX(sum, 0);
}

static void tally_add(struct hwf_index *tally, const char *first, const char *second, int64_t count)
{
    int64_t sum;

    if (count > 0 && !__builtin_add_overflow(tally_get(tally, first, second), count, &sum))
        hwf_index_set(tally, first, second, sum);
}

static bool is_another_boot(const struct hwf_counter_history *history, const struct hwf_counter_look *look)
{
    if (history->boot_id && look->boot_id)
        return strcmp(history->boot_id, look->boot_id) != 0;
    return look->uptime_seconds.known && look->uptime_seconds.value < history->uptime_seconds.value;
}

/* A recording's uptime may stand still, or be missing. */
static void advance_clock(struct judge *judge)
{
    struct hwf_counter_history *history = judge->history;
    const struct hwf_counter_look *look = judge->look;
    bool is_first = !history->clock.known || is_another_boot(history, look);
    double by_wall = history->time.known ? fmax(((double)look->time.usec - (double)history->time.usec) / 1e6, 0) : 0;
    double by_uptime = history->uptime_seconds.known ? look->uptime_seconds.value - history->uptime_seconds.value : 0;
    double elapsed = is_first ? fmax(look->uptime_seconds.value, by_wall) : by_uptime > 0 ? by_uptime : by_wall;

    judge->last_look = is_first ? -1 : history->clock.value;
    judge->now = history->clock.value + elapsed;
    judge->changed = is_first;
    history->clock = hwf_number(judge->now);
    history->time = look->time;
    history->uptime_seconds = look->uptime_seconds;
    if (is_first || look->boot_id)
        hwf_text_set(&history->boot_id, look->boot_id);
    HWF_EACH(entry, history->entries) {
        entry->is_of_this_boot &= !is_first;
        hwf_index_set(&judge->positions, entry->counter, entry->id, entry - history->entries.items);
    }
}

/* The kernel keeps AER's counters in memory from a device's first moment, so one without an entry was zero. */
static struct hwf_counter_entry *find_entry(struct judge *judge, const struct hwf_counter_reading *reading,
                                            const char *id)
{
    struct hwf_counter_history *history = judge->history;
    ssize_t at = hwf_index_find(&judge->positions, reading->counter->name, id);

    if (at >= 0)
        return &history->entries.items[at];
    struct hwf_counter_entry *entry = HWF_LIST_ADD(history->entries);
    if (!entry)
        return NULL;
    entry->counter = strdup(reading->counter->name);
    entry->id = strdup(id);
    entry->is_of_this_boot = reading->counter->place == HWF_AT_PCI_FUNCTION && judge->last_look >= 0;
    entry->read_at = hwf_number(judge->last_look);
    hwf_index_set(&judge->positions, entry->counter, entry->id, entry - history->entries.items);
    judge->changed = true;
    return entry;
}

/* A counter that fell was reset, and what it shows now has come since. */
static struct change compare(const struct judge *judge, const struct hwf_counter_entry *entry,
                             const struct hwf_counter_reading *reading)
{
    const struct hwf_counter *counter = reading->counter;
    bool goes_on =
        (entry->is_of_this_boot || counter->kept_by_card) && entry->value >= 0 && reading->value >= entry->value;

    return (struct change){
        .reading = reading,
        .position = entry - judge->history->entries.items,
        .before = goes_on ? entry->value : 0,
        .rise = reading->value - (goes_on ? entry->value : 0),
        .seconds = fmax(judge->now - entry->read_at.value, reading->min_seconds),
        .is_total = !entry->is_of_this_boot,
        .was_down = entry->was_down,
        .became_full = counter->full > 0 && reading->value == counter->full && entry->value != counter->full,
    };
}

static void take_reading(struct judge *judge, const struct hwf_counter_reading *reading, const char *id)
{
    const struct hwf_counter *counter = reading->counter;
    struct hwf_counter_entry *entry = find_entry(judge, reading, id);
    struct change *change = entry ? HWF_LIST_ADD(judge->changes) : NULL;

    if (!change) {
        judge->failed = true;
        return;
    }
    if (entry->serial && reading->serial && strcmp(entry->serial, reading->serial) != 0) {
        hwf_counter_entry_end_alarm(entry);
        entry->rises.count = 0;
    }
    if (reading->serial)
        hwf_text_set(&entry->serial, reading->serial);
    *change = compare(judge, entry, reading);
    judge->changed |= entry->value != reading->value || entry->was_down != reading->is_down ||
                      entry->is_fabric != reading->is_fabric || !hwf_text_equal(entry->subject, reading->subject);
    if (change->is_total)
        entry->counted = entry->unreported = 0;
    hwf_text_set(&entry->subject, reading->subject);
    entry->value = reading->value;
    entry->read_at = hwf_number(judge->now);
    entry->is_of_this_boot = true;
    entry->was_down = reading->is_down;
    entry->is_fabric = reading->is_fabric;

    if (counter->kind == HWF_COUNTER_FLAP && change->rise > 0)
        hwf_index_set(&judge->dropped, reading->subject, NULL, 0);
    if (counter->family && !counter->is_sum && reading->group)
        tally_add(&judge->rises, counter->family, reading->group, change->rise);
}

/* Parts that share an id are told apart by their names. */
static void take_readings(struct judge *judge)
{
    HWF_AUTO_INDEX struct hwf_index uses = {0};

    HWF_EACH(reading, judge->look->readings)
        tally_add(&uses, reading->counter->name, reading->id, 1);
    HWF_EACH(reading, judge->look->readings) {
        bool is_shared = tally_get(&uses, reading->counter->name, reading->id) > 1;
        bool is_idle = reading->counter->place == HWF_AT_PCI_FUNCTION && reading->value == 0 &&
                       hwf_index_find(&judge->positions, reading->counter->name, reading->id) < 0;

        if (!is_idle)
            take_reading(judge, reading, is_shared ? reading->subject : reading->id);
    }
}

static struct hwf_short_text log_key(const char *source, const char *code)
{
    return hwf_format_short("%s %s", source ? source : "", code ? code : "");
}

/* Without the prefix, since the kernel's log may call a GPU by its address alone. */
static const char *log_name(const char *subject)
{
    const char *colon = subject ? strchr(subject, ':') : NULL;

    return colon ? colon + 1 : subject;
}

static void tally_log(struct judge *judge, const struct hwf_events *log)
{
    HWF_AUTO_INDEX struct hwf_index seen = {0};
    size_t first = log ? log->events.count : 0;

    while (first > 0 && log->events.items[first - 1].kind != HWF_EVENT_BOOT)
        first--;
    for (size_t i = first; log && i < log->events.count; i++) {
        const struct hwf_event *event = &log->events.items[i];

        if (event->kind == HWF_EVENT_ERROR)
            tally_add(&judge->logged, log_key(event->source, event->code).text, log_name(event->subject), event->count);
    }
    HWF_EACH(reading, judge->look->readings) {
        const struct hwf_counter *counter = reading->counter;
        struct hwf_short_text key = log_key(counter->source, counter->code);

        if (!counter->family || !reading->group || hwf_index_find(&seen, key.text, reading->subject) >= 0)
            continue;
        hwf_index_set(&seen, key.text, reading->subject, 0);
        tally_add(&judge->logged_in_group, key.text, reading->group,
                  tally_get(&judge->logged, key.text, log_name(reading->subject)));
    }
}

/* Takes MESSAGE. */
static void add_event(struct judge *judge, const struct hwf_counter_reading *reading, struct hwf_event event,
                      char *message)
{
    HWF_AUTO_FREE char *owned = message;
    struct hwf_event *added = message ? HWF_LIST_ADD(judge->events->events) : NULL;

    event.time = judge->look->time;
    event.source = (char *)reading->counter->source;
    event.subject = reading->subject;
    event.message = owned;
    judge->failed |= !added || hwf_record_fill(&hwf_event_record, added, &event) < 0;
    judge->changed = true;
}

static int64_t errors_that_count(const struct judge *judge, const struct change *change)
{
    const struct hwf_counter_reading *reading = change->reading;

    if (!judge->is_booting || reading->counter->since_boot)
        return change->rise;
    if (reading->counter->kind != HWF_COUNTER_FLAP)
        return 0;
    return HWF_MIN(change->rise, HWF_MAX(reading->value - HWF_MAX(change->before, DROPS_OF_A_BOOT), 0));
}

/* A link that trains, as after its switch has restarted, makes errors that say little of its cable. */
static bool has_trained(struct judge *judge, const struct change *change)
{
    const struct hwf_counter_reading *reading = change->reading;

    return reading->counter->kind == HWF_COUNTER_RATE &&
           (change->was_down || reading->is_down || hwf_index_find(&judge->dropped, reading->subject, NULL) >= 0);
}

/* Errors that came within less than a window count whole, however close the two looks were. */
static double add_to_window(const struct judge *judge, struct hwf_counter_entry *entry, double window, double errors,
                            double seconds)
{
    struct hwf_counter_rise *last = entry->rises.count > 0 ? &entry->rises.items[entry->rises.count - 1] : NULL;
    double sum = 0;

    if (!last || judge->now - last->at.value > window / RISES_PER_WINDOW) {
        last = HWF_LIST_ADD(entry->rises);
        if (!last)
            return errors;
        last->at = hwf_number(judge->now);
    }
    last->count = hwf_number(last->count.value + ceil(errors * (seconds > window ? window / seconds : 1)));
    HWF_EACH(rise, entry->rises)
        sum += judge->now - rise->at.value < window ? rise->count.value : 0;
    return sum;
}

/* Takes MESSAGE. An alarm outlasts its last error by a window, and by an hour at least. */
static void raise_alarm(struct judge *judge, struct hwf_counter_entry *entry, const struct hwf_counter *counter,
                        bool is_critical, char *message)
{
    entry->warning_until = hwf_number(judge->now + fmax((double)counter->window_seconds, HOUR));
    if (is_critical)
        entry->critical_until = entry->warning_until;
    entry->rose_at = judge->look->time;
    free(entry->message);
    entry->message = message;
    judge->failed |= !message;
}

static void judge_rate(struct judge *judge, const struct change *change, struct hwf_counter_entry *entry)
{
    const struct hwf_counter_reading *reading = change->reading;
    const struct hwf_counter *counter = reading->counter;
    const char *name = log_name(reading->subject);
    int64_t errors = errors_that_count(judge, change);

    if (change->is_total && counter->total > 0 && errors >= counter->total)
        raise_alarm(judge, entry, counter, false,
                    hwf_text_format("%s has had %" PRId64 " %s since the boot", name, change->rise, counter->what));
    if (change->is_total || errors == 0)
        return;

    if (has_trained(judge, change)) {
        if (errors >= TRAINING_FACTOR * counter->warning)
            raise_alarm(judge, entry, counter, false,
                        hwf_text_format("%s had %" PRId64 " %s while its link went down or came up", name, errors,
                                        counter->what));
        return;
    }

    double sum = add_to_window(judge, entry, (double)counter->window_seconds, (double)errors, change->seconds);
    double limit = ceil((double)counter->warning * (counter->scales_with_link ? fmax(reading->link_scale, 1) : 1));
    if (sum >= limit)
        raise_alarm(judge, entry, counter, counter->critical > 0 && sum >= (double)counter->critical,
                    hwf_text_format("%s had %.0f %s within %s, where it should have %s%.0f", name, sum, counter->what,
                                    hwf_format_duration(counter->window_seconds * HWF_SECOND).text,
                                    limit > 1 ? "at most " : "", limit - 1));
}

/*
 * A full counter cannot show that its errors have stopped, so it is a warning until it is reset. Not so one that was
 * found full, or filled up during the boot: plugging a cable in can do that.
 */
static void judge_saturation(struct judge *judge, const struct change *change, struct hwf_counter_entry *entry)
{
    const struct hwf_counter_reading *reading = change->reading;
    const struct hwf_counter *counter = reading->counter;
    bool was_blind = entry->is_blind;

    entry->is_blind = counter->full > 0 && reading->value == counter->full;
    if (!change->became_full) {
        entry->is_blind &= was_blind;
        if (entry->is_blind)
            entry->warning_until = hwf_number(fmax(entry->warning_until.value, judge->now + HOUR));
        return;
    }

    char *message =
        hwf_text_format("%s of %s is saturated at %" PRId64 ", and blind to further %s until 'perfquery -R'",
                        counter->name, log_name(reading->subject), counter->full, counter->what);
    entry->is_blind = message && (entry->message || (counter->critical > 0 && !change->is_total && !judge->is_booting));
    if (entry->is_blind)
        raise_alarm(
            judge, entry, counter, false,
            hwf_text_format("%s%s%s", entry->message ? entry->message : "", entry->message ? "; " : "", message));
    add_event(
        judge, reading,
        (struct hwf_event){
            .code = HWF_COUNTER_FULL_CODE, .severity = HWF_EVENT_WARNING, .remedy = HWF_REMEDY_CONFIGURE, .count = 1},
        message);
}

static void judge_state(struct judge *judge, const struct change *change, struct hwf_counter_entry *entry)
{
    const struct hwf_counter_reading *reading = change->reading;
    const struct hwf_counter *counter = reading->counter;
    struct hwf_time since = entry->rose_at;

    if (reading->value == 0) {
        hwf_counter_entry_end_alarm(entry);
        return;
    }
    raise_alarm(judge, entry, counter, false,
                hwf_text_format("the drive at %s is %s", log_name(reading->subject), counter->what));
    if (change->rise == 0)
        entry->rose_at = since;
    else if (entry->message)
        add_event(
            judge, reading,
            (struct hwf_event){
                .code = (char *)counter->code, .severity = counter->severity, .remedy = counter->remedy, .count = 1},
            strdup(entry->message));
}

/* How many of the entry's errors the log lacks. It may have them from the kernel, or from a run that was killed. */
static int64_t missing_from_log(struct judge *judge, const struct hwf_counter_reading *reading,
                                const struct hwf_counter_entry *entry)
{
    const struct hwf_counter *counter = reading->counter;
    struct hwf_short_text key = log_key(counter->source, counter->code);
    int64_t missing = entry->counted - tally_get(&judge->logged, key.text, log_name(reading->subject));

    /* The kernel's log may name any part below a sum, whether or not that part's own counter rose. */
    if (counter->is_sum && counter->since_boot && reading->group)
        missing = reading->value - tally_get(&judge->logged_in_group, key.text, reading->group);
    return HWF_MIN(missing, entry->unreported);
}

static void report(struct judge *judge, const struct change *change, struct hwf_counter_entry *entry, bool is_urgent)
{
    const struct hwf_counter_reading *reading = change->reading;
    const struct hwf_counter *counter = reading->counter;
    int64_t count = missing_from_log(judge, reading, entry);
    enum hwf_event_severity level = hwf_counter_alarm_level(judge->history, entry);
    enum hwf_event_severity severity = HWF_MAX(level, counter->severity);

    entry->unreported = HWF_MAX(count, 0);
    if (count <= 0 || (!is_urgent && entry->reports_until.value > judge->now + (BURST_OF_EVENTS - 1) * HOUR))
        return;
    entry->unreported = 0;
    if (!is_urgent)
        entry->reports_until = hwf_number(fmax(entry->reports_until.value, judge->now) + HOUR);
    if (reading->group)
        tally_add(&judge->logged_in_group, log_key(counter->source, counter->code).text, reading->group, count);
    add_event(judge, reading,
              (struct hwf_event){.code = (char *)counter->code,
                                 .severity = severity,
                                 .remedy = severity == HWF_EVENT_INFO ? HWF_REMEDY_NONE : counter->remedy,
                                 .count = count},
              hwf_text_format("%s %s %s: %" PRId64 " %s, by the counter %s", counter->what,
                              counter->is_sum && counter->since_boot ? "at or below" : "on", log_name(reading->subject),
                              count, change->is_total ? "since the boot" : "more", counter->name));
}

static void judge_change(struct judge *judge, struct change *change)
{
    const struct hwf_counter_reading *reading = change->reading;
    const struct hwf_counter *counter = reading->counter;
    struct hwf_counter_entry *entry = &judge->history->entries.items[change->position];
    enum hwf_event_severity before = hwf_counter_alarm_level(judge->history, entry);

    if (counter->kind == HWF_COUNTER_STATE) {
        judge_state(judge, change, entry);
        return;
    }
    if (counter->is_sum && reading->group)
        change->rise -= HWF_MIN(change->rise, tally_get(&judge->rises, counter->family, reading->group));
    if (counter->kind != HWF_COUNTER_NONE)
        judge_rate(judge, change, entry);

    bool is_worse = hwf_counter_alarm_level(judge->history, entry) > before;
    if (!change->is_total || counter->since_boot || is_worse)
        judge->failed |= __builtin_add_overflow(entry->counted, change->rise, &entry->counted) ||
                         __builtin_add_overflow(entry->unreported, change->rise, &entry->unreported);
    if (entry->unreported > 0)
        report(judge, change, entry, is_worse || counter->kind == HWF_COUNTER_NONE);
    judge_saturation(judge, change, entry);
}

static void forget_rises(const struct judge *judge, struct hwf_counter_entry *entry, double window)
{
    size_t kept = 0;

    HWF_EACH(rise, entry->rises)
        if (judge->now - rise->at.value < window)
            entry->rises.items[kept++] = *rise;
    entry->rises.count = kept;
}

/* Where another part has taken its name, it was replaced. One that only cannot be read keeps its alarm. */
static bool is_gone(const struct judge *judge, struct hwf_index *present, const struct hwf_counter_entry *entry)
{
    return judge->now - entry->read_at.value > FORGET_SECONDS ||
           (!entry->is_of_this_boot && hwf_index_find(present, entry->counter, entry->subject) >= 0);
}

static void forget(struct judge *judge)
{
    struct hwf_counter_history *history = judge->history;
    HWF_AUTO_INDEX struct hwf_index present = {0};
    size_t kept = 0;

    HWF_EACH(change, judge->changes)
        hwf_index_set(&present, change->reading->counter->name, change->reading->subject, 0);
    HWF_EACH(entry, history->entries) {
        const struct hwf_counter *counter = hwf_counter_named(entry->counter);

        if (!counter || is_gone(judge, &present, entry)) {
            hwf_counter_entry_clear(entry);
            continue;
        }
        forget_rises(judge, entry, (double)counter->window_seconds);
        if (hwf_counter_alarm_level(history, entry) == HWF_EVENT_INFO)
            hwf_counter_entry_end_alarm(entry);
        history->entries.items[kept++] = *entry;
    }
    history->entries.count = kept;
}

static void clear_judge(struct judge *judge)
{
    free(judge->changes.items);
    hwf_index_clear(&judge->positions);
    hwf_index_clear(&judge->dropped);
    hwf_index_clear(&judge->rises);
    hwf_index_clear(&judge->logged);
    hwf_index_clear(&judge->logged_in_group);
}

static bool has_errors_to_report(const struct judge *judge)
{
    HWF_EACH(change, judge->changes)
        if (change->rise > 0 || judge->history->entries.items[change->position].unreported > 0)
            return true;
    return false;
}

int hwf_counters_judge(struct hwf_counter_history *history, const struct hwf_counter_look *look,
                       const struct hwf_events *logged, double boot_seconds, struct hwf_events *events)
{
    HWF_CLEANUP(clear_judge)
    struct judge judge = {.history = history,
                          .look = look,
                          .events = events,
                          .is_booting = look->uptime_seconds.known && look->uptime_seconds.value < boot_seconds};

    advance_clock(&judge);
    take_readings(&judge);
    if (has_errors_to_report(&judge))
        tally_log(&judge, logged);
    /* Sums come last, since they report only what the counters below them have not. */
    for (int sums = 0; sums <= 1; sums++)
        HWF_EACH(change, judge.changes)
            if (change->reading->counter->is_sum == sums)
                judge_change(&judge, change);
    forget(&judge);
    return judge.failed ? -ENOMEM : judge.changed;
}
