/* Many nodes, for a terminal and for a spreadsheet. */
#pragma once

#include "model/fleet.h"
#include "render/show/screen.h"

/* `hwfacts fleet`, of nodes that were asked, and of what Prometheus has recorded. */
void hwf_show_fleet(struct hwf_screen *screen, const struct hwf_fleet *fleet);
void hwf_show_recorded_fleet(struct hwf_screen *screen, const struct hwf_fleet *fleet);
/* `hwfacts diff` */
void hwf_show_differences(struct hwf_screen *screen, const struct hwf_fleet *fleet);

/* A row for each node, by RFC 4180. */
void hwf_write_fleet_csv(const struct hwf_fleet *fleet, struct hwf_buffer *out);
