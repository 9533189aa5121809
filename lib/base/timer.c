#include "base/timer.h"

#include <time.h>

#include "base/clock.h"

int hwf_timer_new(sd_event *event, sd_event_time_handler_t handler, void *userdata, sd_event_source **ret)
{
    int r = sd_event_add_time(event, ret, CLOCK_MONOTONIC, 0, HWF_MSEC, handler, userdata);

    return r < 0 ? r : sd_event_source_set_enabled(*ret, SD_EVENT_OFF);
}

void hwf_timer_start(sd_event_source *timer, int64_t delay_usec)
{
    sd_event_source_set_time(timer, hwf_monotonic_usec() + HWF_MAX(delay_usec, 0));
    sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT);
}

void hwf_timer_hasten(sd_event_source *timer, int64_t delay_usec)
{
    uint64_t due;
    int enabled;

    if (sd_event_source_get_enabled(timer, &enabled) < 0 || enabled == SD_EVENT_OFF ||
        sd_event_source_get_time(timer, &due) < 0 || (int64_t)due > hwf_monotonic_usec() + delay_usec)
        hwf_timer_start(timer, delay_usec);
}
