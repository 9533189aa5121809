/* Times as people type them after --since and --until. */
#pragma once

#include "base/clock.h"

/* Both ends belong to it. An unknown end is open. */
struct hwf_time_range {
    struct hwf_time since;
    struct hwf_time until;
};

/*
 * SINCE and UNTIL may be NULL or empty. Each is RFC 3339, "@SECONDS", "now", a duration before NOW ("2h", "2h ago"), or
 * a day ("2026-12-22", "today", "yesterday", "tuesday"), a time of day ("14:00"), or both. Without a zone they are
 * local. A day alone begins the range with its start, and ends it with its end. The message names the end at fault.
 */
int hwf_time_range_parse(const char *since, const char *until, struct hwf_time now, struct hwf_time_range *ret,
                         struct hwf_error *error);

/* An unknown TIME is in every range, since nothing shows that it is not. */
bool hwf_time_range_contains(const struct hwf_time_range *range, struct hwf_time time);

/* Reads "Z", " UTC", "+01:00", "+0100" or "-05" as seconds east of UTC. Returns what follows, or NULL. */
const char *hwf_parse_zone(const char *text, long *ret_seconds);
