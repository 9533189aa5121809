#pragma once

#include "base/time_range.h"
#include "events/kernel/reader.h"
#include "render/show/screen.h"

/* All of `hwfacts events`, with times in the local zone. RANGE is what was asked for. STAMPS is empty, or tells how far
 * apart the events of a saved log are. */
void hwf_show_events(struct hwf_screen *screen, const struct hwf_events *events, const struct hwf_kernel_stamps *stamps,
                     struct hwf_time_range range);
