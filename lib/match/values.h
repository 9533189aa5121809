/* The right-hand side of a query's term: amounts with units, versions and names. */
#pragma once

#include "match/capabilities.h"

/* Reads an amount of a numeric TYPE, like "64", "256GiB", "2T" or "1.5e11", into base units. */
int hwf_match_parse_amount(enum hwf_capability_type type, const char *text, double *ret, struct hwf_error *error);

/* Whether TEXT is numbers joined by dots. */
bool hwf_match_is_version(const char *text);
/* Like strcmp(), number by number, where a missing one is 0: "9" equals "9.0", and "10.0" is above both. */
int hwf_match_compare_versions(const char *a, const char *b);

/*
 * A new string that is equal for all spellings of a name: in lower case, without trade marks and without punctuation,
 * except "_" between two digits and "plus" for "+". "Zen 4" gives "zen4", and "SSE4.1" gives "sse4_1".
 */
char *hwf_match_fold(const char *text);
/* The length of the "(R)" or "(TM)" that TEXT starts with, or 0. */
size_t hwf_trade_mark_length(const char *text);
