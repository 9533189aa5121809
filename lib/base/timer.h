/* One-shot timers on the monotonic clock. */
#pragma once

#include <systemd/sd-event.h>

/* A new timer that is not running. */
int hwf_timer_new(sd_event *event, sd_event_time_handler_t handler, void *userdata, sd_event_source **ret);
/* Lets it fire once, after DELAY_USEC, and forgets any earlier time. */
void hwf_timer_start(sd_event_source *timer, int64_t delay_usec);
/* The same, unless it would fire sooner anyway. */
void hwf_timer_hasten(sd_event_source *timer, int64_t delay_usec);
