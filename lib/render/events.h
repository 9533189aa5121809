/* The document of /events. */
#pragma once

#include "base/buffer.h"
#include "base/time_range.h"
#include "model/events.h"

/* Appends the events of LOG that reach into RANGE, oldest first. */
void hwf_write_events(const struct hwf_events *log, const struct hwf_time_range *range, struct hwf_buffer *out);
