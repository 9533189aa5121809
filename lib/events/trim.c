/*
 * Events compete within groups, one for each kind and severity. An event is the more likely to go the more newer ones
 * its group has, and the more of those are about its own part. So a group or a part that floods the log trims itself.
 */
#include "events/trim.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/json.h"
#include "base/units.h"

/* A newer event about the same part counts as much as so many about others. */
#define SAME_PART_WEIGHT 8
/* The last of each critical error in a boot, on which findings and escalation rest, has a group that counts less. */
#define USUAL_WEIGHT 4

struct candidate {
    size_t position;
    size_t weight;
};

/* How often the key was met before. */
static size_t count_key(struct hwf_index *index, const char *first, const char *second)
{
    ssize_t before = hwf_index_find(index, first, second) + 1;

    hwf_index_set(index, first, second, before);
    return before;
}

/* Events are to be given from the newest on. */
static size_t weigh(struct hwf_index *index, const struct hwf_event *event)
{
    bool is_basis =
        event->kind == HWF_EVENT_ERROR && event->severity == HWF_EVENT_CRITICAL && !event->cleared_at.known &&
        count_key(index, hwf_format_short("%" PRId64 " %s %s", event->boot.value, event->source, event->code).text,
                  event->subject) == 0;
    struct hwf_short_text group = hwf_format_short("%d,%d,%d", event->kind, event->severity, is_basis);

    return (count_key(index, group.text, NULL) + SAME_PART_WEIGHT * count_key(index, group.text, event->subject)) *
           (is_basis ? 1 : USUAL_WEIGHT);
}

static int heaviest_first(const void *first, const void *second)
{
    const struct candidate *a = first, *b = second;

    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    return a->position < b->position ? -1 : 1;
}

int hwf_events_trim(struct hwf_events *events, size_t count)
{
    struct hwf_event *items = events->events.items;
    size_t before = events->events.count;

    if (before <= count)
        return 0;
    HWF_AUTO_FREE struct candidate *candidates = calloc(before, sizeof *candidates);
    HWF_AUTO_INDEX struct hwf_index index = {0};
    if (!candidates)
        return -ENOMEM;
    for (size_t i = before; i-- > 0;)
        candidates[i] = (struct candidate){.position = i, .weight = weigh(&index, &items[i])};
    qsort(candidates, before, sizeof *candidates, heaviest_first);
    for (size_t i = 0; i < before - count; i++)
        hwf_event_clear(&items[candidates[i].position]);

    events->events.count = 0;
    for (size_t i = 0; i < before; i++)
        if (items[i].id.known)
            items[events->events.count++] = items[i];
    return 0;
}
