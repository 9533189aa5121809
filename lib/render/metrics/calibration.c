#include "base/cleanup.h"
#include "base/text.h"
#include "model/benchmark.h"
#include "model/part.h"
#include "model/peak.h"
#include "render/cores.h"
#include "render/metrics/metrics.h"

/* The one figure by which single cores are compared in Prometheus. The others stay in JSON. */
#define CORE_BENCHMARK "fp64_simd"

/* Where a result is published: hwfacts_measured_PREFIXbenchmarkSUFFIX_unit{LABEL="VALUE"}. */
struct naming {
    const char *prefix;
    const char *suffix;
    const char *where; /* for the help */
    const char *label;
    const char *value;
};

static void add_figure(struct hwf_metrics *metrics, const struct hwf_benchmark *benchmark, struct naming naming,
                       struct hwf_number value)
{
    HWF_AUTO_FREE char *name =
        hwf_text_format("measured_%s%s%s_%s", naming.prefix, benchmark->name, naming.suffix, benchmark->unit);
    HWF_AUTO_FREE char *help = hwf_text_format("%s%s. It is cached.", benchmark->description, naming.where);

    if (name && help)
        hwf_metrics_number(metrics, name, help, value, naming.label ? HWF_LABELS(naming.label, naming.value) : NULL);
    else
        metrics->failed = true;
}

/* Over all other peers of the result's device, or of any core. */
static struct hwf_number worst_pair(const struct hwf_calibration *calibration, const struct hwf_benchmark *benchmark,
                                    const char *device)
{
    struct hwf_number worst = {0};

    HWF_EACH(result, calibration->results) {
        if (!result->peer || !hwf_text_equal(result->name, benchmark->name) || !hwf_result_is_usable(result) ||
            hwf_text_equal(result->peer, result->device) || (device && !hwf_text_equal(result->device, device)))
            continue;
        if (!worst.known || (result->value.value < worst.value) != (benchmark->combine == HWF_COMBINE_TIME))
            worst = result->value;
    }
    return worst;
}

static void add_pair(struct hwf_metrics *metrics, const struct hwf_calibration *calibration,
                     const struct hwf_benchmark *benchmark, const struct hwf_result *result)
{
    struct hwf_part part = hwf_part_of(result->device);
    const char *label = part.class->metric_label;

    /* The names of the host's pairs, such as numa_latency, already say what they are of. */
    struct naming naming = {.prefix = label && !part.class->on_host ? part.class->metric_prefix : "",
                            .suffix = "_worst",
                            .where = label ? ", for the worst peer" : ", for the worst pair that was measured",
                            .label = label,
                            .value = part.name};
    add_figure(metrics, benchmark, naming, worst_pair(calibration, benchmark, label ? result->device : NULL));
}

static void add_result(struct hwf_metrics *metrics, const struct hwf_facts *facts,
                       const struct hwf_benchmark *benchmark, const struct hwf_result *result)
{
    struct hwf_part part = hwf_part_of(result->device);
    const struct hwf_part_class *class = part.class;
    struct naming naming = {class->metric_prefix, "", class->metric_help, class->metric_label, part.name};
    int64_t index = result->kind.known ? result->kind.value : hwf_device_kind(&facts->topology, result->device);
    struct hwf_short_text kind = hwf_format_short("%lld", (long long)index);

    if (part.type == HWF_PART_NODE && result->kind.known)
        naming = (struct naming){"kind_", "", ", on all cores of one kind", "kind", kind.text};
    else if (part.type == HWF_PART_CORE && (benchmark->scopes & HWF_SCOPE_LONE_CORE))
        naming = (struct naming){"", "", "", "kind", kind.text};
    if (naming.prefix)
        add_figure(metrics, benchmark, naming, result->value);
}

static void add_method_and_time(struct hwf_metrics *metrics, const struct hwf_result *result)
{
    struct hwf_part part = hwf_part_of(result->device);
    const char *gpu = part.type == HWF_PART_GPU ? part.name : NULL;
    bool is_node = part.type == HWF_PART_NODE && !result->kind.known;

    if ((is_node || gpu) && result->method)
        hwf_metrics_info(metrics, gpu ? "calibration_gpu_method_info" : "calibration_method_info",
                         "How a benchmark was measured. Only figures of one method compare.",
                         HWF_LABELS("benchmark", result->name, "method", result->method));
    if (is_node && hwf_summary_figure_of(result->name))
        hwf_metrics_time(metrics, "calibration_timestamp_seconds", "When a figure of the summary was measured.",
                         result->measured_at, HWF_LABELS("benchmark", result->name));
    if (gpu)
        hwf_metrics_time(metrics, "calibration_gpu_timestamp_seconds", "When a GPU was measured.", result->measured_at,
                         HWF_LABELS("pci_address", gpu));
}

static void add_slowest_cores(struct hwf_metrics *metrics, const struct hwf_facts *facts)
{
    for (size_t i = 0; i < HWF_MAX(facts->topology.core_kinds.count, 1); i++) {
        struct hwf_core_summary cores = hwf_summarize_cores(facts, CORE_BENCHMARK, (int64_t)i);
        struct hwf_short_text kind = hwf_format_short("%zu", i);

        if (cores.count < 2)
            continue;
        hwf_metrics_number(metrics, "measured_slowest_core_ratio",
                           "The FP64 rate of the slowest core over the median of its kind. It is cached.",
                           hwf_number(cores.min / cores.median), HWF_LABELS("kind", kind.text));
        hwf_metrics_integer(metrics, "measured_slowest_core_id", "The id of the core with the lowest FP64 rate.",
                            hwf_integer(cores.min_core), HWF_LABELS("kind", kind.text));
    }
}

static void add_summary_details(struct hwf_metrics *metrics, const struct hwf_calibration *calibration)
{
    for (const struct hwf_summary_figure *figure = hwf_summary_figures; figure->key; figure++) {
        const struct hwf_result *result = hwf_calibration_find(calibration, figure->benchmark, "node");
        const char *const *labels = HWF_LABELS("benchmark", figure->benchmark);

        if (!result || !hwf_result_is_usable(result))
            continue;
        /* The memory's peak is among the metrics of the topology. */
        if (!hwf_text_after(figure->benchmark, "memory_"))
            hwf_metrics_number(metrics, hwf_format_short("peak_%s", figure->key).text,
                               "What the cores could do in theory, at their clock under this load.", result->peak,
                               NULL);
        hwf_metrics_number(metrics, "peak_ratio", "A figure of the summary over its theoretical peak.",
                           hwf_peak_ratio(result), labels);
        hwf_metrics_number(metrics, "calibration_uncertainty_ratio", "How far off a figure of the summary may be.",
                           result->uncertainty, labels);
        hwf_metrics_flag(metrics, "calibration_sure", "Whether enough windows agree on a figure of the summary.",
                         hwf_flag(result->sure), labels);
    }
}

/* Each GPU's own peaks stay in JSON. */
static void add_gpu_peak_ratios(struct hwf_metrics *metrics, const struct hwf_calibration *calibration)
{
    static const char *const names[] = {"fp64_simd", "fp32_simd", "fp16_tensor", "memory_triad", "host_to_device"};

    for (size_t i = 0; i < HWF_COUNT(names); i++) {
        double lowest = NAN;
        HWF_EACH(result, calibration->results)
            if (result->peak.known && hwf_text_equal(result->name, names[i]) && hwf_result_is_usable(result) &&
                hwf_part_of(result->device).type == HWF_PART_GPU)
                lowest = fmin(lowest, hwf_peak_ratio(result).value);
        hwf_metrics_number(metrics, "gpu_peak_ratio",
                           "A figure over its theoretical peak, on the GPU where that is lowest.", hwf_number(lowest),
                           HWF_LABELS("benchmark", names[i]));
    }
}

static void add_state(struct hwf_metrics *metrics, const struct hwf_calibration *calibration)
{
    int64_t stale = 0;

    for (unsigned state = 0; hwf_calibration_state_names[state]; state++)
        hwf_metrics_flag(metrics, "calibration_state", "1 for what calibration is doing, and 0 for the other states.",
                         hwf_flag(calibration->state == state),
                         HWF_LABELS("state", hwf_calibration_state_names[state]));
    hwf_metrics_integer(metrics, "calibration_steps", "The steps that it takes to measure the node.",
                        calibration->progress.steps, NULL);
    hwf_metrics_integer(metrics, "calibration_steps_done", "The steps that need no more work.",
                        calibration->progress.steps_done, NULL);
    HWF_EACH(result, calibration->results)
        stale += result->quality == HWF_QUALITY_STALE;
    hwf_metrics_integer(metrics, "calibration_stale_results", "Results that are served, but are to be measured again.",
                        hwf_integer(stale), NULL);
}

void hwf_metrics_calibration(struct hwf_metrics *metrics, const struct hwf_facts *facts)
{
    const struct hwf_calibration *calibration = &facts->calibration;

    add_state(metrics, calibration);
    HWF_EACH(result, calibration->results) {
        /* A metric's name comes from the table, never from a file. */
        const struct hwf_benchmark *benchmark = hwf_benchmark_find(result->name);
        if (!benchmark || !hwf_result_is_usable(result))
            continue;
        if (result->peer)
            add_pair(metrics, calibration, benchmark, result);
        else
            add_result(metrics, facts, benchmark, result);
        add_method_and_time(metrics, result);
    }
    add_slowest_cores(metrics, facts);
    add_summary_details(metrics, calibration);
    add_gpu_peak_ratios(metrics, calibration);
}
