/* One fault is often reported on several parts. These rules say which report names the part to blame. */
#pragma once

#include "base/units.h"
#include "model/events.h"

/* No rule joins errors that are further apart. */
#define HWF_BURST_MAX_USEC (2 * HWF_MINUTE)

/* What SXid 20034 means when a GPU was lost. The switch is not at fault, so its event is only a note. */
#define HWF_LOST_LINK_TEXT "the link to a lost GPU went down"

/*
 * Whether EFFECT is only a result of CAUSE, which came DISTANCE_USEC before or after it. A cause is never less severe
 * than its effect, and no chain of causes leads back to its start.
 */
bool hwf_kernel_event_explains(const struct hwf_event *cause, const struct hwf_event *effect, int64_t distance_usec);
