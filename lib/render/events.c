#include "render/events.h"

#include "base/cleanup.h"
#include "base/json.h"
#include "render/sections.h"

static int oldest_first(const void *first, const void *second)
{
    const struct hwf_event *a = *(const struct hwf_event *const *)first, *b = *(const struct hwf_event *const *)second;

    if (a->time.usec != b->time.usec)
        return a->time.usec < b->time.usec ? -1 : 1;
    return a < b ? -1 : 1;
}

static bool reaches_into(const struct hwf_event *event, const struct hwf_time_range *range)
{
    return hwf_time_range_contains(&(struct hwf_time_range){.until = range->until}, event->time) &&
           hwf_time_range_contains(&(struct hwf_time_range){.since = range->since}, event->last_time);
}

static void write_item(const struct hwf_event *event, struct hwf_buffer *out)
{
    HWF_AUTO_JSON json_t *json = hwf_record_to_json(&hwf_event_record, event);
    HWF_AUTO_BUFFER struct hwf_buffer text = {0};

    hwf_json_write(&text, json);
    out->failed |= text.failed;
    for (const char *line = hwf_buffer_text(&text), *end; (end = strchr(line, '\n')); line = end + 1) {
        hwf_buffer_add(out, "\n    ");
        hwf_buffer_write(out, line, end - line);
    }
}

/* One event at a time: a full log as one tree of JSON would take more memory than the rest of the daemon's heap. */
void hwf_write_events(const struct hwf_events *log, const struct hwf_time_range *range, struct hwf_buffer *out)
{
    HWF_AUTO_FREE const struct hwf_event **chosen = calloc(log->events.count + 1, sizeof(struct hwf_event *));
    HWF_AUTO_BUFFER struct hwf_buffer frame = {0};
    struct hwf_events empty = *log;
    size_t count = 0;

    empty.events.count = 0;
    empty.events.known = true;
    HWF_AUTO_JSON json_t *document = hwf_document(hwf_record_to_json(&hwf_events_record, &empty));
    hwf_json_write(&frame, document);
    const char *list = strchr(hwf_buffer_text(&frame), '[');
    if (!chosen || !list || frame.failed) {
        out->failed = true;
        return;
    }

    HWF_EACH(event, log->events)
        if (reaches_into(event, range))
            chosen[count++] = event;
    qsort(chosen, count, sizeof(struct hwf_event *), oldest_first);
    hwf_buffer_write(out, frame.data, list + 1 - frame.data);
    for (size_t i = 0; i < count; i++) {
        write_item(chosen[i], out);
        hwf_buffer_add(out, i + 1 < count ? "," : "\n  ");
    }
    hwf_buffer_add(out, list + 1);
}
