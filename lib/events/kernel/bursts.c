#include "events/kernel/bursts.h"

#include <stdlib.h>

#include "base/text.h"

bool hwf_kernel_event_explains(const struct hwf_event *cause, const struct hwf_event *effect, int64_t distance_usec)
{
    return llabs(distance_usec) <= HWF_BURST_MAX_USEC && cause->severity >= effect->severity &&
           hwf_text_equal(cause->source, "xid") && hwf_text_equal(cause->code, "79") &&
           hwf_text_equal(effect->source, "sxid") && hwf_text_equal(effect->code, "20034");
}
