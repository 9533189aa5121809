#include "assess/checks/slowness.h"

#include "base/json.h"
#include "base/text.h"

/* Strangers on the same host take a core's turbo or its other thread, and memory bandwidth swings by half. */
#define GUEST_NOISE 0.2
#define GUEST_MEMORY_NOISE 0.45

static bool is_of_gpu(const struct hwf_result *result)
{
    return hwf_part_of(result->device).type == HWF_PART_GPU;
}

static double allowance_for_noise(const struct hwf_assessment *assessment, const struct hwf_measure *measure)
{
    const struct hwf_result *result = measure->result;
    double spread = result->quality == HWF_QUALITY_DISTURBED ? 0 : fmax(result->spread.value, 0);

    if (measure->figure)
        spread = fmax(spread, measure->figure->spread.value);
    if (!assessment->facts->topology.hypervisor || (is_of_gpu(result) && measure->benchmark->equal_in_peers))
        return spread;
    return fmax(spread, measure->benchmark->uses_memory ? GUEST_MEMORY_NOISE : GUEST_NOISE);
}

static void report_slow(struct hwf_assessment *assessment, const struct hwf_measure *measure,
                        struct hwf_expected_speed expected, double excess)
{
    const struct hwf_result *result = measure->result;
    double typical = hwf_measure_typical(measure);
    bool is_critical =
        excess > assessment->settings->slow_critical && (!assessment->facts->topology.hypervisor || is_of_gpu(result));

    hwf_report(assessment,
               (struct hwf_report){HWF_SLOW, is_critical ? HWF_STATUS_CRITICAL : HWF_STATUS_WARNING, result->device,
                                   hwf_json_number(expected.value), hwf_json_number(typical), result->name},
               "%s of %s%s%s is %s, %.0f%% slower than the %s of %s, in %d measurements in a row", result->name,
               result->device, result->peer ? " with " : "", result->peer ? result->peer : "",
               hwf_format_figure(hwf_number(typical), result->unit).text,
               100 * hwf_shortfall(result->unit, typical, expected.value),
               hwf_format_figure(hwf_number(expected.value), result->unit).text, expected.source,
               HWF_CONFIRMING_SAMPLES);
}

static void ask_for_confirmation(struct hwf_assessment *assessment, const struct hwf_result *result)
{
    const struct hwf_result **recheck = HWF_LIST_ADD(assessment->rechecks);

    if (recheck)
        *recheck = result;
    /* With calibration off no second measurement will come, and the fleet's rules must not wait for one. */
    if (assessment->facts->calibration.state != HWF_CALIBRATION_OFF &&
        !hwf_strings_contain(&assessment->unconfirmed, result->device))
        assessment->failed |= hwf_strings_add(&assessment->unconfirmed, result->device) < 0;
}

void hwf_judge_speed(struct hwf_assessment *assessment, const struct hwf_measure *measure,
                     struct hwf_expected_speed expected)
{
    double allowance = expected.variation + allowance_for_noise(assessment, measure);
    double limit = assessment->settings->slow_warning + allowance, least_shortfall = 1;
    size_t slow_samples = 0;

    /* Once slow, a part must come halfway back, so that one near the limit does not come and go. */
    const struct hwf_finding *earlier = hwf_earlier(assessment, HWF_SLOW, measure->result->device);
    bool was_slow = earlier && hwf_finding_is_about(earlier, measure->result);
    if (was_slow)
        limit -= assessment->settings->slow_warning / 2;

    for (; slow_samples < measure->recent_count; slow_samples++) {
        double shortfall = hwf_shortfall(measure->result->unit, measure->recent[slow_samples], expected.value);
        if (shortfall <= limit)
            break;
        least_shortfall = fmin(least_shortfall, shortfall);
    }
    if (slow_samples == HWF_CONFIRMING_SAMPLES) {
        report_slow(assessment, measure, expected, least_shortfall - allowance);
    } else if (slow_samples > 0) {
        if (was_slow)
            hwf_keep(assessment, HWF_SLOW, measure->result->device);
        ask_for_confirmation(assessment, measure->result);
    }
}

/* Cores are numbered anew when one goes offline, and a new cpuset changes what "node" measures. */
bool hwf_measure_is_comparable(const struct hwf_measure *measure)
{
    const struct hwf_figure *figure = measure->figure;

    if (!figure || !figure->value.known || hwf_cpu_count(figure->cpus) != hwf_cpu_count(measure->result->cpus))
        return false;
    return hwf_part_of(figure->device).type != HWF_PART_CORE || hwf_cpu_count(figure->cpus) == 0 ||
           hwloc_bitmap_isequal(figure->cpus, measure->result->cpus);
}

/* A finding whose benchmark is not at hand, as after the loss of the cache, is not mended by that. */
static void keep_unmeasured(struct hwf_assessment *assessment, const struct hwf_measures *measures)
{
    HWF_EACH(finding, *assessment->earlier) {
        bool is_measured = !hwf_text_equal(finding->code, hwf_codes[HWF_SLOW].name) || !finding->subject;

        for (size_t i = 0; i < measures->count && !is_measured; i++)
            is_measured = hwf_finding_is_about(finding, measures->items[i].result);
        if (!is_measured)
            hwf_keep(assessment, HWF_SLOW, finding->subject);
    }
}

void hwf_compare_speed(struct hwf_assessment *assessment)
{
    HWF_AUTO_MEASURES struct hwf_measures measures = {0};
    bool is_reference = assessment->expected == assessment->reference;

    if (is_reference && !hwf_reference_fits(assessment->reference, assessment->facts))
        return;
    assessment->failed |=
        hwf_measures_collect(&assessment->facts->calibration, &assessment->expected->figures, &measures) < 0;

    HWF_EACH(measure, measures) {
        /* Which cores are the favoured ones differs from chip to chip. */
        if (!hwf_measure_is_comparable(measure) ||
            (is_reference && hwf_part_of(measure->result->device).type == HWF_PART_CORE))
            continue;
        double variation = is_reference ? HWF_SILICON_VARIATION : 0;
        hwf_judge_speed(assessment, measure,
                        (struct hwf_expected_speed){measure->figure->value.value, variation, assessment->origin});
    }
    if (!is_reference)
        keep_unmeasured(assessment, &measures);
}
