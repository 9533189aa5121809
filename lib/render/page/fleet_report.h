/* The report of a delivery: one HTML file that needs nothing else, and has no script. */
#pragma once

#include "base/buffer.h"
#include "model/fleet.h"

void hwf_write_fleet_report(const struct hwf_fleet *fleet, struct hwf_time now, struct hwf_buffer *out);
