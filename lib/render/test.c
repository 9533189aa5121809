#include "render/test.h"

#include <inttypes.h>

#include "model/part.h"
#include "model/test_table.h"

const char *hwf_test_kind(const struct hwf_test *test)
{
    return test->burn_in ? "burn-in" : test->automatic ? "automatic test" : "test";
}

struct hwf_short_text hwf_seconds_text(struct hwf_number seconds)
{
    double value = fmin(fmax(seconds.value, 0), 1e9);

    if (!seconds.known)
        return (struct hwf_short_text){""};
    return value < 59.95 ? hwf_format_short("%.3gs", round(value * 10) / 10)
                         : hwf_format_duration(llround(value) * HWF_SECOND);
}

struct hwf_short_text hwf_coverage_text(struct hwf_number ratio)
{
    if (!ratio.known)
        return (struct hwf_short_text){""};
    return ratio.value > 0 && ratio.value < 0.01 ? hwf_format_short("under 1%%")
                                                 : hwf_format_short("%.0f%%", floor(100 * ratio.value));
}

void hwf_describe_coverage(const struct hwf_test *test, struct hwf_buffer *out)
{
    HWF_AUTO_BUFFER struct hwf_buffer list = {0};
    size_t cores = 0, accelerators = 0;
    double memory_bytes = 0;

    HWF_EACH(part, test->parts) {
        enum hwf_part_type type = hwf_part_of(part->subject).type;
        bool has_run = part->verdict != HWF_VERDICT_UNKNOWN || part->seconds.value > 0;

        cores += has_run && type == HWF_PART_CORE;
        accelerators += has_run && (type == HWF_PART_GPU || type == HWF_PART_OPENCL);
    }
    HWF_EACH(result, test->tests)
        if (hwf_part_of(result->subject).type == HWF_PART_NUMA)
            memory_bytes += result->covered_bytes.value;

    if (cores > 0)
        hwf_buffer_joinf(&list, ", ", "%zu core%s", cores, cores > 1 ? "s" : "");
    if (memory_bytes > 0)
        hwf_buffer_joinf(&list, ", ", "%s of memory", hwf_format_bytes((int64_t)fmin(memory_bytes, 1e18)).text);
    if (accelerators > 0)
        hwf_buffer_joinf(&list, ", ", "%zu GPU%s", accelerators, accelerators > 1 ? "s" : "");
    hwf_buffer_add(out, list.length > 0 ? hwf_buffer_text(&list) : "nothing");
}

void hwf_describe_replay(const struct hwf_test *test, const struct hwf_test_result *failure, struct hwf_buffer *out)
{
    enum hwf_part_type type = hwf_part_of(failure->subject).type;
    struct hwf_integer seed = failure->seed.known ? failure->seed : test->seed;

    if (!seed.known || !hwf_test_named(failure->name))
        return;
    hwf_buffer_printf(out, "hwfacts test --seed %" PRId64 " --only %s", seed.value, failure->name);
    if (type == HWF_PART_GPU || type == HWF_PART_OPENCL || type == HWF_PART_NUMA)
        hwf_buffer_printf(out, " --device %s", hwf_part_named(type, hwf_part_of(failure->subject).name).text);
}
