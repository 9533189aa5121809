#include "base/text.h"
#include "calibrate/cache.h"

#define MAX_SAMPLES 24
/* A large node has hundreds of figures for single cores and for pairs. */
#define MAX_SAMPLES_OF_PARTS 8
/* Whoever confirms a drop looks at the latest ones, so these always stay. */
#define RECENT_SAMPLES 4

static double difference(const struct hwf_sample *a, const struct hwf_sample *b)
{
    return fabs(a->value.value - b->value.value);
}

/*
 * The two samples on either side of a drop date it, and each differs much from one neighbour. The one to forget is
 * the one that is most like both of its neighbours.
 */
static void forget_one(struct hwf_cache_entry *entry)
{
    struct hwf_sample *samples = entry->history.items;
    double least = INFINITY;
    size_t dullest = 1;

    for (size_t i = 1; i + RECENT_SAMPLES < entry->history.count; i++) {
        double change = HWF_MAX(difference(&samples[i], &samples[i - 1]), difference(&samples[i], &samples[i + 1]));
        if (change < least) {
            least = change;
            dullest = i;
        }
    }
    entry->history.count--;
    memmove(samples + dullest, samples + dullest + 1, (entry->history.count - dullest) * sizeof *samples);
}

int hwf_history_add(struct hwf_cache_entry *entry)
{
    const struct hwf_result *result = &entry->result;
    size_t most = result->peer || hwf_text_after(result->device, "core:") ? MAX_SAMPLES_OF_PARTS : MAX_SAMPLES;

    struct hwf_sample *sample = HWF_LIST_ADD(entry->history);
    if (!sample)
        return -ENOMEM;
    *sample = (struct hwf_sample){result->value, result->measured_at};
    while (entry->history.count > most)
        forget_one(entry);
    return 0;
}
