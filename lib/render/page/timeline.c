/* The latest events, the newest first. */
#include "base/cleanup.h"
#include "render/page/parts.h"

#define MAX_UNFOLDED 8
#define MAX_SHOWN 100

/* An event that goes on counts by its last error. */
static struct hwf_time time_of(const struct hwf_event *event)
{
    return event->last_time.known ? event->last_time : event->time;
}

static int newest_first(const void *first, const void *second)
{
    const struct hwf_event *a = *(const struct hwf_event *const *)first, *b = *(const struct hwf_event *const *)second;

    if (time_of(a).usec != time_of(b).usec)
        return time_of(a).usec > time_of(b).usec ? -1 : 1;
    return (a < b) - (a > b);
}

static void write_event(struct hwf_buffer *out, const struct hwf_event *event)
{
    const char *severity = hwf_event_severity_names[event->severity];

    hwf_html(out, "<li id='event-%lld' class='%s'><small>", (long long)event->id.value, severity);
    hwf_html_time(out, time_of(event));
    hwf_html(out, " · %s", hwf_event_kind_names[event->kind]);
    if (event->kind == HWF_EVENT_ERROR || event->kind == HWF_EVENT_FINDING)
        hwf_html(out, " <code>%s %s</code>", event->kind == HWF_EVENT_ERROR ? event->source : "", event->code);
    if (event->count > 1)
        hwf_html(out, " · %lld times", (long long)event->count);
    if (event->time.known && time_of(event).usec > event->time.usec + HWF_MINUTE) {
        hwf_html(out, " since ");
        hwf_html_time(out, event->time);
    }
    if (event->remedy != HWF_REMEDY_NONE)
        hwf_html(out, " · remedy: %s", hwf_remedy_names[event->remedy]);
    hwf_html(out, "</small>");
    if (event->severity != HWF_EVENT_INFO)
        hwf_html_badge(out, severity);
    hwf_html(out, " <b>%s</b> %s</li>\n", event->subject, event->message);
}

static void write_timeline(struct hwf_buffer *out, const struct hwf_events *log)
{
    size_t count = log->events.count, shown = HWF_MIN(count, MAX_SHOWN);
    HWF_AUTO_FREE const struct hwf_event **sorted = calloc(count, sizeof(struct hwf_event *));

    out->failed |= !sorted;
    if (!sorted)
        return;
    for (size_t i = 0; i < count; i++)
        sorted[i] = &log->events.items[i];
    qsort(sorted, count, sizeof(struct hwf_event *), newest_first);

    hwf_html(out, "<ol class='timeline'>\n");
    for (size_t i = 0; i < shown; i++) {
        if (i == MAX_UNFOLDED)
            hwf_html(out, "</ol><details id='more-events'><summary>%zu earlier</summary><ol class='timeline'>\n",
                     shown - i);
        write_event(out, sorted[i]);
    }
    hwf_buffer_add(out, shown > MAX_UNFOLDED ? "</ol></details>" : "</ol>");
    if (count > shown)
        hwf_html(out, "<p class='faint'><a href='events'>The log</a> has all %zu.</p>", count);
}

void hwf_page_events(struct hwf_buffer *out, const struct hwf_page_input *input)
{
    const struct hwf_events *log = input->events;

    if (!log)
        return;
    hwf_html(out, "<section id='events' class='wide'><h2>Events</h2>");
    if (log->events.count > 0)
        write_timeline(out, log);
    else
        hwf_html(out, "<p>None has been logged.</p>");
    if (log->kernel_log_readable.known && !log->kernel_log_readable.value)
        hwf_html(out, "<p class='faint'>The kernel's log is not read, so most errors go unseen%s%s.</p>",
                 log->kernel_log_detail ? ": " : "", log->kernel_log_detail);
    hwf_html(out, "</section>\n");
}
