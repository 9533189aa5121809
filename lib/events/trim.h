/* Which events a full log gives up, so that a storm does not push out what is rare. */
#pragma once

#include "model/events.h"

/* Drops the events that are least missed until COUNT are left. The others keep their order. */
int hwf_events_trim(struct hwf_events *events, size_t count);
