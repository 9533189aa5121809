#pragma once

#include "base/time_range.h"
#include "model/events.h"
#include "render/show/screen.h"

/* All of `hwfacts events`, with times in the local zone. RANGE is what was asked for. */
void hwf_show_events(struct hwf_screen *screen, const struct hwf_events *events, struct hwf_time_range range);
