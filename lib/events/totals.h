/*
 * Sums of events, which outlast the events themselves. A sum is an event with a count. There is one without a source
 * for each kind and severity, and one for each of a bounded number of errors.
 */
#pragma once

#include "model/events.h"

#define HWF_MAX_ERROR_TOTALS 24

/* EVENT has its time on the log's clock. */
int hwf_totals_add(struct hwf_events *totals, const struct hwf_event *event);

/* Counts come from text, so they stop at the largest number rather than wrap. */
static inline int64_t hwf_count_sum(int64_t a, int64_t b)
{
    int64_t sum;

    return __builtin_add_overflow(a, b, &sum) ? INT64_MAX : sum;
}
