#include "events/totals.h"

#include "base/text.h"

/* A sum that has not risen for so long gives its place to any other error. */
#define STALE_SECONDS (7 * 24 * 3600)

static struct hwf_event *find_total(const struct hwf_events *totals, const struct hwf_event *key)
{
    HWF_EACH(total, totals->events)
        if (total->kind == key->kind && total->severity == key->severity &&
            hwf_text_equal(total->subject, key->subject) && hwf_text_equal(total->code, key->code) &&
            hwf_text_equal(total->source, key->source))
            return total;
    return NULL;
}

static bool is_less_wanted(const struct hwf_event *a, const struct hwf_event *b)
{
    return a->severity != b->severity ? a->severity < b->severity
                                      : a->last_runtime_seconds.value < b->last_runtime_seconds.value;
}

/* Whether there is room for the sum of the error KEY. Where another must go for that, *RET is its place. */
static bool find_room(const struct hwf_events *totals, const struct hwf_event *key, struct hwf_event **ret)
{
    struct hwf_event *least = NULL;
    size_t count = 0;

    HWF_EACH(total, totals->events) {
        bool may_go = total->severity < key->severity ||
                      key->last_runtime_seconds.value - total->last_runtime_seconds.value > STALE_SECONDS;

        count += total->source != NULL;
        if (total->source && may_go && (!least || is_less_wanted(total, least)))
            least = total;
    }
    *ret = count < HWF_MAX_ERROR_TOTALS ? NULL : least;
    return count < HWF_MAX_ERROR_TOTALS || least;
}

static int add_to(struct hwf_events *totals, const struct hwf_event *key)
{
    struct hwf_event *total = find_total(totals, key);

    if (total) {
        total->count = hwf_count_sum(total->count, key->count);
        total->last_runtime_seconds = key->last_runtime_seconds;
        return 0;
    }
    if (key->source && !find_room(totals, key, &total))
        return 0;
    if (!total && !(total = HWF_LIST_ADD(totals->events)))
        return -ENOMEM;
    hwf_event_clear(total);
    return hwf_record_fill(&hwf_event_record, total, key);
}

int hwf_totals_add(struct hwf_events *totals, const struct hwf_event *event)
{
    struct hwf_event key = {.kind = event->kind,
                            .severity = event->severity,
                            .count = HWF_MAX(event->count, 0),
                            .last_runtime_seconds = event->last_runtime_seconds};

    int r = add_to(totals, &key);
    key.source = event->source;
    key.code = event->code;
    key.subject = event->subject;
    return r < 0 || event->kind != HWF_EVENT_ERROR ? r : add_to(totals, &key);
}
