#include "render/cores.h"

#include "base/cleanup.h"
#include "base/quantile.h"
#include "base/text.h"
#include "model/part.h"

int64_t hwf_device_kind(const struct hwf_topology *topology, const char *device)
{
    const struct hwf_core *core = hwf_part_core(hwf_part_of(device), topology);

    return core ? core->kind.value : 0;
}

struct hwf_core_summary hwf_summarize_cores(const struct hwf_facts *facts, const char *benchmark, int64_t kind)
{
    HWF_AUTO_FREE double *values = calloc(facts->calibration.results.count + 1, sizeof *values);
    struct hwf_core_summary cores = {0};

    HWF_EACH(result, facts->calibration.results) {
        if (!values || !hwf_text_equal(result->name, benchmark) || !hwf_result_is_usable(result) || result->peer)
            continue;
        const struct hwf_core *core = hwf_part_core(hwf_part_of(result->device), &facts->topology);
        if (!core || core->kind.value != kind)
            continue;
        if (cores.count == 0 || result->value.value < cores.min) {
            cores.min = result->value.value;
            cores.min_core = core->id;
        }
        cores.max = HWF_MAX(cores.max, result->value.value);
        values[cores.count++] = result->value.value;
    }
    if (cores.count > 0)
        cores.median = hwf_quantile(values, cores.count, 0.5);
    return cores;
}
