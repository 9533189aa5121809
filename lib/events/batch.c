#include "events/batch.h"

#include <stdlib.h>

#include "events/log.h"
#include "events/totals.h"

static uint32_t hash_text(uint32_t hash, const char *text)
{
    for (; *text; text++)
        hash = hash * 31 + (unsigned char)*text;
    return hash;
}

static uint32_t hash_of(const struct hwf_event *event)
{
    return hash_text(hash_text(event->severity, event->code), event->subject);
}

static struct hwf_event *find_repeated(const struct hwf_batch *batch, const struct hwf_event *event)
{
    uint32_t hash = hash_of(event);

    for (size_t i = batch->hashes.count; i-- > 0;)
        if (batch->hashes.items[i] == hash && hwf_event_repeats(&batch->gathered.events.items[i], event))
            return &batch->gathered.events.items[i];
    return NULL;
}

static struct hwf_event *append(struct hwf_batch *batch, struct hwf_event event, double uptime_seconds)
{
    struct hwf_event *copy = batch->failed ? NULL : HWF_LIST_ADD(batch->gathered.events);

    event.count = 0;
    event.from_counter = hwf_flag(false);
    event.runtime_seconds = hwf_number(uptime_seconds);
    batch->counts[event.severity]++;
    batch->failed = !copy || hwf_record_fill(&hwf_event_record, copy, &event) < 0 ||
                    HWF_LIST_APPEND(batch->hashes, hash_of(&event)) < 0;
    return batch->failed ? NULL : copy;
}

static struct hwf_event *find_others(struct hwf_batch *batch, const struct hwf_event *event, double uptime_seconds)
{
    const struct hwf_event others = {.source = event->source,
                                     .code = "other",
                                     .subject = "node",
                                     .severity = event->severity,
                                     .remedy = event->severity == HWF_EVENT_INFO ? HWF_REMEDY_NONE : HWF_REMEDY_INSPECT,
                                     .message = "errors of more kinds and parts than are listed one by one"};
    struct hwf_event *found = find_repeated(batch, &others);

    return found ? found : append(batch, others, uptime_seconds);
}

void hwf_batch_add(struct hwf_batch *batch, const struct hwf_event *event, double uptime_seconds)
{
    struct hwf_event *sum = find_repeated(batch, event);
    size_t count = batch->counts[event->severity];

    /* Half of the share is kept for errors that are not repeats. */
    bool is_due = sum && uptime_seconds - sum->runtime_seconds.value > HWF_LOG_FOLD_SECONDS;
    if (sum ? is_due && count < HWF_BATCH_SHARE / 2 : count < HWF_BATCH_SHARE)
        sum = append(batch, *event, uptime_seconds);
    else if (!sum)
        sum = find_others(batch, event, uptime_seconds);
    if (!sum)
        return;
    sum->count = hwf_count_sum(sum->count, event->count);
    sum->last_runtime_seconds = hwf_number(fmax(uptime_seconds, sum->last_runtime_seconds.value));
}

void hwf_batch_clear(struct hwf_batch *batch)
{
    hwf_events_clear(&batch->gathered);
    free(batch->hashes.items);
    *batch = (struct hwf_batch){0};
}
