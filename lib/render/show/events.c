#include "render/show/events.h"

#include "base/text.h"
#include "events/kernel/bursts.h"

#define MAX_PARTS 32
#define MAX_BURST 32

static const char *const remedy_texts[] = {
    [HWF_REMEDY_NONE] = "",
    [HWF_REMEDY_RESTART_JOB] = "restart the job",
    [HWF_REMEDY_RESET] = "reset the part",
    [HWF_REMEDY_REBOOT] = "reboot the node",
    [HWF_REMEDY_INSPECT] = "inspect the part",
    [HWF_REMEDY_REPLACE] = "replace the part",
    [HWF_REMEDY_CONFIGURE] = "change the configuration",
};

static const enum hwf_tone tones[] = {
    [HWF_EVENT_INFO] = HWF_TONE_PLAIN, [HWF_EVENT_WARNING] = HWF_TONE_WARNING, [HWF_EVENT_CRITICAL] = HWF_TONE_BAD};

/* With the zone, so that it can be given to --since anywhere. Empty where unknown. */
static struct hwf_short_text local_time(struct hwf_time time, bool with_zone)
{
    time_t seconds = time.usec / HWF_SECOND;
    struct hwf_short_text out = {0};
    struct tm parts;

    if (time.known && localtime_r(&seconds, &parts))
        strftime(out.text, sizeof out.text, with_zone ? "%F %T %z" : "%F %T", &parts);
    return out;
}

static void show_list(struct hwf_screen *screen, const struct hwf_events *events)
{
    struct hwf_table table = HWF_TABLE("local time", "severity", "source", "part", ">count", "what happened");

    HWF_EACH(event, events->events) {
        bool is_error = event->kind == HWF_EVENT_ERROR;
        HWF_CELLS(&table, local_time(event->time, false).text, hwf_event_severity_names[event->severity],
                  is_error ? event->source : hwf_event_kind_names[event->kind], event->subject,
                  hwf_integer_text((struct hwf_integer){is_error, event->count}).text, event->message);
    }
    hwf_screen_table(screen, NULL, &table);
}

static bool is_fault(const struct hwf_event *event)
{
    return event->severity > HWF_EVENT_INFO && event->kind != HWF_EVENT_BOOT && event->kind != HWF_EVENT_CHANGE;
}

static struct hwf_kernel_stamp stamp_of(const struct hwf_events *events, const struct hwf_kernel_stamps *stamps,
                                        size_t index)
{
    return index < stamps->count ? stamps->items[index]
                                 : (struct hwf_kernel_stamp){.time = events->events.items[index].time};
}

/* Where nothing tells how far apart two errors are, both are shown. */
static bool is_explained(const struct hwf_events *events, const struct hwf_kernel_stamps *stamps, size_t index)
{
    const struct hwf_kernel_stamp effect = stamp_of(events, stamps, index);

    for (size_t i = index - HWF_MIN(index, MAX_BURST); i < events->events.count && i <= index + MAX_BURST; i++) {
        struct hwf_kernel_stamp cause = stamp_of(events, stamps, i);
        if (((cause.time.known && effect.time.known) || (cause.uptime_usec.known && effect.uptime_usec.known)) &&
            hwf_kernel_event_explains(&events->events.items[i], &events->events.items[index],
                                      hwf_kernel_distance_usec(cause, effect)))
            return true;
    }
    return false;
}

static bool is_worse(const struct hwf_event *a, const struct hwf_event *b)
{
    return a->severity != b->severity ? a->severity > b->severity : a->remedy > b->remedy;
}

/* Fills WORST with the worst event of each part, and returns their number. Critical parts come first. */
static size_t find_faults(const struct hwf_events *events, const struct hwf_kernel_stamps *stamps,
                          const struct hwf_event *worst[MAX_PARTS + 1])
{
    size_t count = 0;

    for (enum hwf_event_severity severity = HWF_EVENT_CRITICAL; severity > HWF_EVENT_INFO; severity--)
        HWF_EACH(event, events->events) {
            if (event->severity != severity || !is_fault(event) ||
                is_explained(events, stamps, event - events->events.items))
                continue;
            size_t at = 0;
            while (at < count && !hwf_text_equal(worst[at]->subject, event->subject))
                at++;
            if (at > MAX_PARTS || (at < count && !is_worse(event, worst[at])))
                continue;
            worst[at] = event;
            count += at == count;
        }
    return count;
}

static void show_faults(struct hwf_screen *screen, const struct hwf_events *events,
                        const struct hwf_kernel_stamps *stamps)
{
    const struct hwf_event *worst[MAX_PARTS + 1];

    size_t count = find_faults(events, stamps, worst);
    hwf_screen_heading(screen, "%s", count > 0 ? "The worst for each part" : "No fault of the hardware among them");
    for (size_t i = 0; i < count && i < MAX_PARTS; i++) {
        const struct hwf_event *event = worst[i];
        hwf_screen_toned_field(screen, tones[event->severity], hwf_event_severity_names[event->severity], "%s",
                               event->subject ? event->subject : "node");
        hwf_screen_text(screen, "", event->message);
        hwf_screen_text(screen, "Remedy", remedy_texts[event->remedy]);
    }
    if (count > MAX_PARTS)
        hwf_screen_text(screen, "", "and further parts: see the list above");
}

void hwf_show_events(struct hwf_screen *screen, const struct hwf_events *events, const struct hwf_kernel_stamps *stamps,
                     struct hwf_time_range range)
{
    hwf_screen_heading(screen, "%s%s%s%s%s", events->events.count > 0 ? "Events" : "No events",
                       range.since.known ? " since " : "", local_time(range.since, true).text,
                       range.until.known ? " until " : "", local_time(range.until, true).text);
    if (events->kernel_log_readable.known && !events->kernel_log_readable.value)
        hwf_screen_toned_field(screen, HWF_TONE_WARNING, "Incomplete",
                               "most errors go unseen, since the kernel's log is not read: %s",
                               events->kernel_log_detail ? events->kernel_log_detail : "no reason is given");
    if (events->events.count == 0)
        return;
    show_list(screen, events);
    show_faults(screen, events, stamps);
}
