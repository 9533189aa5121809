/* Judges counters by their rise between two looks. It reads no file and no clock. */
#pragma once

#include "events/counters/history.h"
#include "events/counters/look.h"

/*
 * Brings HISTORY up to LOOK, and appends to EVENTS the errors that LOGGED lacks. LOGGED is the log, oldest first, and
 * may be NULL. Links may train during the first BOOT_SECONDS. Returns 1 where more than the time has changed.
 */
int hwf_counters_judge(struct hwf_counter_history *history, const struct hwf_counter_look *look,
                       const struct hwf_events *logged, double boot_seconds, struct hwf_events *events);
