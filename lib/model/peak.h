/* What a part could do in theory, by arithmetic on today's facts. All of it is pure. */
#pragma once

#include "model/facts.h"

struct hwf_peak {
    struct hwf_number value;     /* in the result's unit */
    struct hwf_number min_ratio; /* the least share of it that a healthy part reaches; unknown for no verdict */
    char basis[128];             /* like "12 channels x 4800 MT/s x 8 bytes"; empty without a value */
};

/*
 * RESULT need not be among the facts' own, and needs only a name and a device. The peak is never below its value: it is
 * unknown where the value refutes it. The time taken grows with the number of results, so use their own peak in a loop.
 */
struct hwf_peak hwf_peak_of(const struct hwf_facts *facts, const struct hwf_result *result);

/* Whether VALUE is less than a healthy part gives. False where that cannot be told. */
bool hwf_peak_is_missed(const struct hwf_peak *peak, double value);

/* Sets the peak of each result. */
void hwf_peaks_fill(struct hwf_facts *facts);

/* The result's value over its peak. */
struct hwf_number hwf_peak_ratio(const struct hwf_result *result);
