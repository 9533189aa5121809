/* A saved kernel log, and with it the readers of all messages. */
#include "events/kernel/bursts.h"
#include "events/kernel/saved_log.h"
#include "harness.h"
#include "render/show/events.h"

static int explain(const uint8_t *data, size_t size, size_t cut, struct hwf_saved_log_result *ret)
{
    const struct hwf_time now = {true, INT64_C(1800000000) * HWF_SECOND};
    HWF_CLEANUP(hwf_saved_log_freep)
    struct hwf_saved_log *log = hwf_saved_log_new(&(struct hwf_kernel_settings){0}, (struct hwf_time_range){0}, now);

    hwf_saved_log_write(log, (const char *)data, cut, NULL);
    hwf_saved_log_write(log, (const char *)data + cut, size - cut, NULL);
    return hwf_saved_log_finish(log, ret, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    HWF_CLEANUP(hwf_saved_log_result_clear) struct hwf_saved_log_result result = {0}, again = {0};
    struct hwf_screen screen = {0};

    REQUIRE(explain(data, size, 0, &result) == explain(data, size, size / 2, &again));
    REQUIRE(hwf_record_equal(&hwf_events_record, &result.events, &again.events));
    HWF_EACH(event, result.events.events) {
        REQUIRE(event->count > 0 && *event->source && *event->code && *event->subject && *event->message);
        for (const char *c = event->message; *c; c++)
            REQUIRE(*c >= ' ' && *c <= '~');
        HWF_EACH(other, result.events.events)
            REQUIRE(!hwf_kernel_event_explains(event, other, 0) || !hwf_kernel_event_explains(other, event, 0));
    }
    hwf_show_events(&screen, &result.events, &result.stamps, (struct hwf_time_range){0});
    hwf_buffer_clear(&screen.text);
    return 0;
}
