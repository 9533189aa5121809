#include "render/page/parts.h"

#include <stdio.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"

struct hwf_short_text hwf_page_time(struct hwf_time time)
{
    struct hwf_short_text exact = hwf_format_time(time), brief = {""};

    if (time.known)
        snprintf(brief.text, sizeof brief.text, "%.10s %.5s UTC", exact.text, exact.text + strlen("2026-01-31T"));
    return brief;
}

struct hwf_number hwf_page_value(const struct hwf_facts *facts, const char *benchmark, const char *device)
{
    const struct hwf_result *result = hwf_calibration_find(&facts->calibration, benchmark, device);

    return result && hwf_result_is_usable(result) && result->value.value > 0 ? result->value : (struct hwf_number){0};
}
