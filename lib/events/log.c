#include "events/log.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "events/totals.h"
#include "events/trim.h"

/* Trimming has the whole file written, so it makes room for many. */
#define TRIMMED_EVENTS (HWF_LOG_MAX_EVENTS * 9 / 10)
#define MAX_MESSAGE_BYTES 400

HWF_DEFINE_RECORD(hwf_boot, "Boot") = {
    HWF_FIELD(hwf_boot, id, "The kernel's boot_id."),
    HWF_FIELD(hwf_boot, uptime_seconds, "Its age."),
    {0},
};

HWF_DEFINE_RECORD(hwf_log_position, "LogPosition") = {
    HWF_FIELD(hwf_log_position, time, "The wall clock at the log's present."),
    HWF_RECORD(hwf_log_position, boot, hwf_boot, "As it was last read."),
    HWF_FIELD(hwf_log_position, boots, "How many boots the log has seen."),
    HWF_FIELD(hwf_log_position, boot_runtime_seconds, "The log's clock when this boot began."),
    HWF_FIELD(hwf_log_position, runtime_seconds, "The log's clock."),
    HWF_FIELD(hwf_log_position, earliest_time,
              "Of the last event of the boot before, which none of this one precedes."),
    HWF_FIELD(hwf_log_position, read_runtime_seconds, "When the kernel's log was last read to its end in this boot."),
    HWF_FIELD(hwf_log_position, sequence, "The last record of the kernel's log that was read in this boot."),
    HWF_FIELD(hwf_log_position, record_digest, "Of that record, for a recording that does not name its boot."),
    HWF_FIELD(hwf_log_position, last_id, "Of the newest event."),
    HWF_FIELD(hwf_log_position, accepted_at, "Of the last accepted baseline; the start of 1970 for none."),
    HWF_FIELD(hwf_log_position, tested_at, "When the last test that was logged began."),
    HWF_FIELD(hwf_log_position, gpus_to_reset, "Those that have shown a need for a reset in this boot, and may still."),
    {0},
};

HWF_DEFINE_RECORD(hwf_seen, "Seen") = {
    HWF_FIELD(hwf_seen, time, "When it last changed."),
    HWF_RECORD(hwf_seen, topology, hwf_topology, "As in a baseline."),
    HWF_RECORD(hwf_seen, gpus, hwf_gpus, "As in a baseline."),
    HWF_RECORD(hwf_seen, devices, hwf_devices, "As in a baseline."),
    HWF_RECORD(hwf_seen, pim, hwf_pim, "As in a baseline."),
    {0},
};

HWF_DEFINE_RECORD(hwf_log_content, "LogContent") = {
    HWF_RECORD(hwf_log_content, position, hwf_log_position, "How far the log has come."),
    HWF_RECORD(hwf_log_content, history, hwf_events, "Ascending by id. An event replaces an earlier one of its id."),
    HWF_RECORD(hwf_log_content, totals, hwf_events, "Sums over all that was ever logged."),
    HWF_RECORD(hwf_log_content, findings, hwf_events, "The findings that were logged as raised, and not as cleared."),
    HWF_RECORD(hwf_log_content, seen, hwf_seen, "The machine as it was last seen, from which changes are told."),
    {0},
};

bool hwf_boot_is_new(const struct hwf_log_position *position, const struct hwf_boot *boot)
{
    const struct hwf_boot *last = &position->boot;

    if (!position->boots.known)
        return true;
    if (last->id && boot->id)
        return strcmp(last->id, boot->id) != 0;
    return boot->uptime_seconds.known && boot->uptime_seconds.value < last->uptime_seconds.value;
}

void hwf_event_log_tick(struct hwf_event_log *log, double seconds, struct hwf_time now)
{
    struct hwf_log_position *position = &log->content.position;

    position->time = now;
    position->runtime_seconds = hwf_number(position->runtime_seconds.value + seconds);
    log->content.history.runtime_seconds = position->runtime_seconds;
    log->content.history.boot = position->boots;
}

static int begin_boot(struct hwf_event_log *log, const struct hwf_boot *boot, struct hwf_time now)
{
    struct hwf_log_position *position = &log->content.position;
    HWF_AUTO_FREE char *message =
        hwf_text_format("the node booted%s%.40s", boot->id ? ", with the boot id " : "", boot->id ? boot->id : "");
    const struct hwf_event event = {
        .kind = HWF_EVENT_BOOT, .source = "kernel", .code = "boot", .subject = "node", .count = 1, .message = message};
    double uptime = boot->uptime_seconds.value;

    hwf_boot_clear(&position->boot);
    hwf_strings_clear(&position->gpus_to_reset);
    position->boots = hwf_integer(position->boots.value + 1);
    position->boot_runtime_seconds = hwf_number(position->runtime_seconds.value);
    position->sequence = (struct hwf_integer){0};
    position->read_runtime_seconds = (struct hwf_number){0};
    HWF_EACH(earlier, log->content.history.events)
        if (earlier->last_time.usec > position->earliest_time.usec && earlier->last_time.usec <= now.usec)
            position->earliest_time = earlier->last_time;
    hwf_event_log_tick(log, uptime, now);
    if (hwf_record_fill(&hwf_boot_record, &position->boot, boot) < 0)
        return -ENOMEM;
    return boot->id || boot->uptime_seconds.known ? hwf_event_log_add(log, &event, uptime, uptime) : 0;
}

int hwf_event_log_follow_boot(struct hwf_event_log *log, const struct hwf_boot *boot, struct hwf_time now)
{
    struct hwf_log_position *position = &log->content.position;

    if (hwf_boot_is_new(position, boot))
        return begin_boot(log, boot, now);

    /* Only a recording lacks an uptime, and then the wall clock is all that tells how long no process looked. */
    double missed = boot->uptime_seconds.known ? position->boot_runtime_seconds.value + boot->uptime_seconds.value -
                                                     position->runtime_seconds.value
                    : position->boot.uptime_seconds.known ? 0
                                                          : (double)(now.usec - position->time.usec) / HWF_SECOND;
    hwf_event_log_tick(log, fmax(missed, 0), now);
    if (boot->uptime_seconds.known)
        position->boot.uptime_seconds = boot->uptime_seconds;
    return hwf_record_fill(&hwf_boot_record, &position->boot, boot);
}

void hwf_event_log_touch(struct hwf_event_log *log, const struct hwf_event *event)
{
    struct hwf_log_changes *unsaved = &log->unsaved;

    unsaved->any = true;
    for (size_t i = 0; i < unsaved->count; i++)
        if (unsaved->ids[i] == event->id.value)
            return;
    if (unsaved->count < HWF_COUNT(unsaved->ids))
        unsaved->ids[unsaved->count++] = event->id.value;
    else
        unsaved->whole = true;
}

bool hwf_event_repeats(const struct hwf_event *a, const struct hwf_event *b)
{
    return a->kind == HWF_EVENT_ERROR && b->kind == HWF_EVENT_ERROR && a->severity == b->severity &&
           a->remedy == b->remedy && a->from_counter.value == b->from_counter.value &&
           hwf_text_equal(a->subject, b->subject) && hwf_text_equal(a->code, b->code) &&
           hwf_text_equal(a->source, b->source);
}

/* An error after a clearing, a reset or a replacement is news, however soon it comes. */
static struct hwf_event *find_repeated(const struct hwf_events *history, const struct hwf_event *event)
{
    for (size_t i = history->events.count; i-- > 0;) {
        struct hwf_event *earlier = &history->events.items[i];

        if (!hwf_event_repeats(earlier, event))
            continue;
        bool is_open = earlier->boot.value == event->boot.value && !earlier->cleared_at.known &&
                       !earlier->reset_runtime_seconds.known && hwf_text_equal(earlier->part_id, event->part_id);
        return is_open && event->runtime_seconds.value - earlier->runtime_seconds.value <= HWF_LOG_FOLD_SECONDS
                   ? earlier
                   : NULL;
    }
    return NULL;
}

static int keep_bounded(struct hwf_event_log *log)
{
    if (log->content.history.events.count <= HWF_LOG_MAX_EVENTS)
        return 0;
    log->unsaved.whole = true;
    return hwf_events_trim(&log->content.history, TRIMMED_EVENTS);
}

static int append(struct hwf_event_log *log, struct hwf_event event)
{
    struct hwf_log_position *position = &log->content.position;
    HWF_CLEANUP(hwf_event_clear) struct hwf_event copy = {0};

    copy.message = strndup(event.message ? event.message : "", MAX_MESSAGE_BYTES);
    event.id = position->last_id = hwf_integer(position->last_id.value + 1);
    if (hwf_record_fill(&hwf_event_record, &copy, &event) < 0 || HWF_LIST_APPEND(log->content.history.events, copy) < 0)
        return -ENOMEM;
    copy = (struct hwf_event){0};
    hwf_event_log_touch(log, &event);
    return keep_bounded(log) < 0 ? -ENOMEM : 1;
}

static struct hwf_time time_before(const struct hwf_log_position *position, double seconds)
{
    struct hwf_time now = position->time;
    int64_t room_usec = now.usec - (position->earliest_time.usec <= now.usec ? position->earliest_time.usec : 0);

    return (struct hwf_time){now.known,
                             now.usec - llround(fmin(seconds * 1000, (double)room_usec / HWF_MSEC)) * HWF_MSEC};
}

/* Whatever its stamp says, an error that the last look did not find has happened since. */
static struct hwf_number runtime_before(const struct hwf_log_position *position, double seconds)
{
    double runtime = position->runtime_seconds.value - seconds;

    return hwf_number(position->read_runtime_seconds.known ? fmax(runtime, position->read_runtime_seconds.value)
                                                           : runtime);
}

int hwf_event_log_add(struct hwf_event_log *log, const struct hwf_event *event, double age_seconds,
                      double last_age_seconds)
{
    const struct hwf_log_position *position = &log->content.position;
    struct hwf_event dated = *event;

    dated.time = time_before(position, age_seconds);
    dated.last_time = time_before(position, last_age_seconds);
    dated.boot = position->boots;
    dated.runtime_seconds = runtime_before(position, age_seconds);
    dated.last_runtime_seconds = runtime_before(position, last_age_seconds);
    if (hwf_totals_add(&log->content.totals, &dated) < 0)
        return -ENOMEM;

    struct hwf_event *earlier = find_repeated(&log->content.history, &dated);
    if (!earlier)
        return append(log, dated);
    earlier->count = hwf_count_sum(earlier->count, dated.count);
    if (dated.last_runtime_seconds.value > earlier->last_runtime_seconds.value) {
        earlier->last_time = dated.last_time;
        earlier->last_runtime_seconds = dated.last_runtime_seconds;
    }
    hwf_event_log_touch(log, earlier);
    return 0;
}

static int compare_ids(const void *first, const void *second)
{
    const struct hwf_event *a = first, *b = second;

    return (a->id.value > b->id.value) - (a->id.value < b->id.value);
}

static struct hwf_event *find_id(const struct hwf_events *history, int64_t id)
{
    const struct hwf_event key = {.id = hwf_integer(id)};

    return history->events.count > 0
               ? bsearch(&key, history->events.items, history->events.count, sizeof key, compare_ids)
               : NULL;
}

static bool is_whole(const struct hwf_event *event)
{
    return event->id.value > 0 && event->id.value < INT64_MAX / 2 && event->source && event->code && event->subject &&
           event->message;
}

static int apply_event(struct hwf_event_log *log, struct hwf_event *event)
{
    struct hwf_events *history = &log->content.history;
    struct hwf_event *place = find_id(history, event->id.value);
    size_t count = history->events.count;

    if (!is_whole(event) || (!place && count > 0 && compare_ids(event, &history->events.items[count - 1]) < 0))
        return 0;
    if (!place && !(place = HWF_LIST_ADD(history->events)))
        return -ENOMEM;
    log->content.position.last_id = hwf_integer(HWF_MAX(log->content.position.last_id.value, event->id.value));
    HWF_SWAP(*place, *event);
    return keep_bounded(log);
}

int hwf_event_log_apply(struct hwf_event_log *log, struct hwf_log_content *line)
{
    struct hwf_log_content *content = &log->content;

    if (line->position.boots.known)
        HWF_SWAP(content->position, line->position);
    if (line->totals.events.known)
        HWF_SWAP(content->totals, line->totals);
    if (line->findings.events.known)
        HWF_SWAP(content->findings, line->findings);
    if (line->seen.time.known)
        HWF_SWAP(content->seen, line->seen);
    HWF_EACH(event, line->history.events)
        if (apply_event(log, event) < 0)
            return -ENOMEM;
    return 0;
}

int hwf_event_log_take_unsaved(struct hwf_event_log *log, struct hwf_log_content *ret)
{
    struct hwf_log_changes unsaved = log->unsaved;
    struct hwf_event changed[HWF_LOG_MAX_UNSAVED];
    struct hwf_log_content part = log->content;

    part.history = (struct hwf_events){.events = part.history.events};
    if (!unsaved.whole) {
        part.history.events.items = changed;
        part.history.events.count = 0;
        for (size_t i = 0; i < unsaved.count; i++)
            changed[part.history.events.count++] = *find_id(&log->content.history, unsaved.ids[i]);
        HWF_LIST_SORT(part.history.events, compare_ids);
        if (!unsaved.seen)
            part.seen = (struct hwf_seen){0};
    }
    log->unsaved = (struct hwf_log_changes){0};
    return hwf_record_fill(&hwf_log_content_record, ret, &part);
}
