#include "render/page/parts.h"

struct hwf_number hwf_page_value(const struct hwf_facts *facts, const char *benchmark, const char *device)
{
    const struct hwf_result *result = hwf_calibration_find(&facts->calibration, benchmark, device);

    return result && hwf_result_is_usable(result) && result->value.value > 0 ? result->value : (struct hwf_number){0};
}

const char *hwf_page_plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

void hwf_page_cpus(struct hwf_buffer *out, const char *prefix, hwloc_const_bitmap_t cpus)
{
    HWF_AUTO_BUFFER struct hwf_buffer list = {0};

    hwf_describe_cpus(cpus, &list);
    if (list.length > 0)
        hwf_html(out, "%s%s", prefix, list.data);
}

void hwf_page_notes(struct hwf_buffer *out, const struct hwf_strings *notes)
{
    HWF_EACH(note, *notes)
        hwf_html(out, "<p class='faint'>%s</p>\n", *note);
}
