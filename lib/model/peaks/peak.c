#include <stdarg.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "model/part.h"
#include "model/peaks/peaks.h"

struct hwf_peak hwf_peak_make(const struct hwf_result *result, double value, double tolerance, double min_ratio,
                              const char *basis, ...)
{
    double measured = result->value.value;
    struct hwf_peak peak = {0};
    va_list arguments;

    if (!isfinite(value) || value <= 0 || measured > value * (1 + tolerance))
        return peak;
    peak.value = hwf_number(fmax(value, measured));
    peak.min_ratio = (struct hwf_number){min_ratio > 0, min_ratio};
    va_start(arguments, basis);
    vsnprintf(peak.basis, sizeof peak.basis, basis, arguments);
    va_end(arguments);
    return peak;
}

static struct hwf_peak peak_of(const struct hwf_facts *facts, const struct hwf_core_rates *rates,
                               const struct hwf_result *result)
{
    struct hwf_part part = hwf_part_of(result->device);

    if (part.type == HWF_PART_GPU)
        return hwf_gpu_peak(facts, result);
    if (!part.class->on_host || result->peer)
        return (struct hwf_peak){0};
    if (hwf_text_after(result->name, "memory_"))
        return hwf_memory_peak(&facts->topology, result);
    return hwf_cpu_peak(&facts->topology, rates, result);
}

struct hwf_peak hwf_peak_of(const struct hwf_facts *facts, const struct hwf_result *result)
{
    HWF_CLEANUP(hwf_core_rates_clear) struct hwf_core_rates rates = {0};

    if (hwf_part_of(result->device).class->on_host && !hwf_text_after(result->name, "memory_"))
        rates = hwf_core_rates_of(facts);
    return peak_of(facts, &rates, result);
}

bool hwf_peak_is_missed(const struct hwf_peak *peak, double value)
{
    return peak->value.known && peak->min_ratio.known && value < peak->value.value * peak->min_ratio.value;
}

void hwf_peaks_fill(struct hwf_facts *facts)
{
    HWF_CLEANUP(hwf_core_rates_clear) struct hwf_core_rates rates = hwf_core_rates_of(facts);

    HWF_EACH(result, facts->calibration.results)
        result->peak = peak_of(facts, &rates, result).value;
}

struct hwf_number hwf_peak_ratio(const struct hwf_result *result)
{
    return hwf_number(result->value.known && result->peak.known ? result->value.value / result->peak.value : NAN);
}
