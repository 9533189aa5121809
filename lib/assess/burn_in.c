#include "assess/burn_in.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/json.h"
#include "base/quantile.h"
#include "base/text.h"
#include "model/part.h"
#include "model/peak.h"

/* A sound link has a corrected error now and then. Sound memory has none in hours. */
#define MAX_PCIE_CORRECTED 100

/* Healthy CPUs touch their thermal limit for moments at a time. */
#define MIN_THROTTLED_SECONDS 1
#define MIN_THROTTLED_SHARE 0.02

/* A figure is the median of so many samples in a row, so that one bad sample fails nothing. */
#define WINDOW 3
#define MAX_SAG 0.15
/* The first sample is of a cold part, whose turbo is allowed this much more. */
#define COLD_BONUS 0.15

int hwf_run_start_take(struct hwf_run_start *start, const struct hwf_readings *readings, const struct hwf_events *log)
{
    start->runtime_seconds = log->runtime_seconds.value;
    start->throttled_msec.count = 0;
    HWF_EACH(msec, readings->throttled_msec)
        if (HWF_LIST_APPEND(start->throttled_msec, *msec) < 0)
            return -ENOMEM;
    return 0;
}

/* Adds RESULT with a message. */
HWF_PRINTF(3, 4) static int add(struct hwf_test_results *out, struct hwf_test_result result, const char *format, ...)
{
    HWF_PRINTABLE_ARGUMENTS(message, format);

    result.message = message;
    return message ? hwf_test_results_add(out, &result) : -ENOMEM;
}

static enum hwf_verdict fails_if(bool condition)
{
    return condition ? HWF_VERDICT_FAIL : HWF_VERDICT_PASS;
}

static bool counts(const struct hwf_run_input *input, const struct hwf_event *event)
{
    if (event->kind != HWF_EVENT_ERROR || event->last_runtime_seconds.value <= input->start->runtime_seconds)
        return false;
    if (!input->run->burn_in)
        return event->severity == HWF_EVENT_CRITICAL;
    return event->severity > HWF_EVENT_INFO ||
           (hwf_text_equal(event->code, "corrected") &&
            (!hwf_text_equal(event->source, "aer") || event->count >= MAX_PCIE_CORRECTED));
}

static int judge_errors(const struct hwf_run_input *input, struct hwf_test_results *out)
{
    size_t before = out->count;
    int r = 0;

    HWF_EACH(event, input->log->events)
        if (r >= 0 && counts(input, event))
            r = add(out,
                    (struct hwf_test_result){.name = HWF_TEST_ERRORS,
                                             .subject = event->part ? event->part : event->subject,
                                             .verdict = HWF_VERDICT_FAIL,
                                             .errors = hwf_integer(event->count)},
                    "%s, during the test", event->message);
    if (r < 0 || out->count > before || !input->run->burn_in)
        return r;
    return add(out, (struct hwf_test_result){.name = HWF_TEST_ERRORS, .subject = "node", .verdict = HWF_VERDICT_PASS},
               "%s",
               input->log->kernel_log_readable.value ? "neither the kernel's log nor a counter showed an error"
                                                     : "no counter showed an error; the kernel's log cannot be read");
}

/* Intel's CPUs count the time; others show their heat only by being slow. */
static int judge_heat(const struct hwf_run_input *input, struct hwf_test_results *out)
{
    const struct hwf_cpu_groups *packages = &input->facts->topology.packages;
    const struct hwf_integers *before = &input->start->throttled_msec, *after = &input->readings->throttled_msec;
    double elapsed = input->run->elapsed_seconds.value;
    int r = 0;

    for (size_t i = 0; r >= 0 && before->count == after->count && i < HWF_MIN(after->count, packages->count); i++) {
        struct hwf_part_text package = hwf_part_numbered(HWF_PART_PACKAGE, packages->items[i].id);
        double seconds = (after->items[i] - before->items[i]) / 1000.0;
        const struct hwf_test_result result = {
            .name = HWF_TEST_THROTTLING,
            .subject = package.text,
            .verdict = fails_if(seconds >= MIN_THROTTLED_SECONDS && seconds >= MIN_THROTTLED_SHARE * elapsed)};

        if (after->items[i] > 0)
            r = add(out, result, "heat lowered its clock for %.1f of %.0f seconds", seconds, elapsed);
    }
    return r;
}

/* Other guests take their share of a virtual CPU or GPU, and no sample shows it. */
static bool is_shared(const struct hwf_facts *facts, const char *device)
{
    struct hwf_part part = hwf_part_of(device);
    const struct hwf_gpu *gpu = part.type == HWF_PART_GPU ? hwf_gpus_find(&facts->gpus, part.name) : NULL;

    return gpu ? hwf_text_equal(gpu->virtualization, "vgpu") : facts->topology.hypervisor != NULL;
}

/* The samples of one benchmark on one device. */
struct series {
    const struct hwf_result *last;
    HWF_LIST(double) values;
    double spread;
};

static double median_from(const struct series *series, size_t first)
{
    double window[WINDOW];

    memcpy(window, series->values.items + first, sizeof window);
    return hwf_quantile(window, WINDOW, 0.5);
}

static int judge_sag(const struct series *series, struct hwf_test_results *out)
{
    const struct hwf_result *last = series->last;
    double early = fmax(median_from(series, 0), series->values.items[0] * (1 - COLD_BONUS)), worst = INFINITY;

    for (size_t first = 1; first + WINDOW <= series->values.count; first++)
        worst = fmin(worst, median_from(series, first));
    worst = fmin(worst,
                 fmax(series->values.items[series->values.count - 1], series->values.items[series->values.count - 2]));

    HWF_AUTO_FREE char *name = hwf_text_format(HWF_TEST_SAG "%s", last->name);
    const struct hwf_test_result result = {.name = name,
                                           .subject = last->device,
                                           .verdict = fails_if(worst < early * (1 - MAX_SAG - series->spread)),
                                           .value = hwf_number(worst),
                                           .unit = last->unit};
    return !name ? -ENOMEM
                 : add(out, result, "%s began at %s, and its lowest level was %s, in %zu samples", last->name,
                       hwf_format_figure(hwf_number(early), last->unit).text,
                       hwf_format_figure(result.value, last->unit).text, series->values.count);
}

/* Whether the part can reach its peak at all is told by its best sample, which no disturbance can have made. */
static int judge_peak(const struct hwf_facts *facts, const struct series *series, struct hwf_test_results *out)
{
    struct hwf_result best = *series->last;

    HWF_EACH(value, series->values)
        best.value.value = fmax(best.value.value, *value);

    struct hwf_peak peak = hwf_peak_of(facts, &best);
    HWF_AUTO_FREE char *name = hwf_text_format(HWF_TEST_PEAK "%s", best.name);
    const struct hwf_test_result result = {.name = name,
                                           .subject = best.device,
                                           .verdict = fails_if(hwf_peak_is_missed(&peak, best.value.value)),
                                           .value = best.value,
                                           .unit = best.unit};
    if (!peak.value.known || !peak.min_ratio.known)
        return 0;
    return !name ? -ENOMEM
                 : add(out, result, "%s reached %s, %.0f%% of its peak (%s); a sound part reaches %.0f%%", best.name,
                       hwf_format_figure(best.value, best.unit).text, 100 * best.value.value / peak.value.value,
                       peak.basis, 100 * peak.min_ratio.value);
}

static int judge_figure(const struct hwf_run_input *input, const struct hwf_result *first, struct hwf_test_results *out)
{
    struct series series = {.last = first, .spread = INFINITY};
    int r = 0;

    HWF_EACH(result, input->figures->results)
        if (r >= 0 && hwf_result_same_figure(result, first)) {
            r = HWF_LIST_APPEND(series.values, result->value.value);
            series.last = result;
            series.spread = fmin(series.spread, fmax(result->spread.value, 0));
        }
    if (r >= 0 && series.values.count > WINDOW)
        r = judge_sag(&series, out);
    if (r >= 0 && series.values.count >= WINDOW)
        r = judge_peak(input->facts, &series, out);
    free(series.values.items);
    return r;
}

int hwf_judge_run(const struct hwf_run_input *input, struct hwf_test_results *out)
{
    HWF_AUTO_INDEX struct hwf_index judged = {0};
    int r = judge_errors(input, out);

    if (r < 0 || !input->run->burn_in)
        return r;
    r = judge_heat(input, out);
    HWF_EACH(result, input->figures->results) {
        if (r >= 0 && hwf_index_find(&judged, result->name, result->device) < 0 &&
            !is_shared(input->facts, result->device))
            r = judge_figure(input, result, out);
        hwf_index_set(&judged, result->name, result->device, 0);
    }
    return r;
}
