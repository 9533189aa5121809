#include "model/calibration.h"

#include <stdio.h>

#include "base/text.h"

const char *const hwf_calibration_state_names[] = {"off", "waiting", "running", "blocked", "done", NULL};

const char *const hwf_quality_names[] = {"good", "stale", "disturbed", "limited", NULL};

const char *const hwf_run_outcome_names[] = {"none", "running", "complete", "out_of_time", "stopped", NULL};

#define FIGURE(benchmark, member, label) \
    { \
        benchmark, #member, label, offsetof(struct hwf_summary, member) \
    }

const struct hwf_summary_figure hwf_summary_figures[] = {
    FIGURE("fp64_scalar", fp64_scalar_flops_per_second, "FP64 scalar"),
    FIGURE("fp64_simd", fp64_simd_flops_per_second, "FP64 SIMD"),
    FIGURE("fp32_simd", fp32_simd_flops_per_second, "FP32 SIMD"),
    FIGURE("memory_read", memory_read_bytes_per_second, "memory read"),
    FIGURE("memory_triad", memory_triad_bytes_per_second, "memory triad"),
    FIGURE("memory_latency", memory_latency_seconds, "memory latency"),
    {0},
};

HWF_DEFINE_RECORD(hwf_summary, "Summary") = {
    HWF_FIELD(hwf_summary, fp64_scalar_flops_per_second, "Peak FP64 rate without vectors."),
    HWF_FIELD(hwf_summary, fp64_simd_flops_per_second, "Peak FP64 rate with the best vector instructions."),
    HWF_FIELD(hwf_summary, fp32_simd_flops_per_second, "Peak FP32 rate with the best vector instructions."),
    HWF_FIELD(hwf_summary, memory_read_bytes_per_second, "Bandwidth of reading main memory."),
    HWF_FIELD(hwf_summary, memory_triad_bytes_per_second, "Bandwidth of the STREAM triad, at 24 bytes an element."),
    HWF_FIELD(hwf_summary, memory_latency_seconds, "Time of one dependent load from main memory."),
    {0},
};

HWF_DEFINE_RECORD(hwf_result, "Result") = {
    HWF_FIELD(hwf_result, name, "The benchmark."),
    HWF_FIELD(hwf_result, device, "node, numa:N, core:N, gpu:ADDRESS, opencl:PLATFORM.DEVICE or pim."),
    HWF_FIELD(hwf_result, peer, "For a figure between two parts, the other part, written like device."),
    HWF_FIELD(hwf_result, kind, "For a figure of one kind of core, an index into core_kinds."),
    HWF_FIELD(hwf_result, cpus, "The CPUs that did the work."),
    HWF_FIELD(hwf_result, value, "The figure; null where the answer was wrong."),
    HWF_FIELD(hwf_result, unit,
              "flops_per_second, operations_per_second, bytes_per_second, seconds, hertz or flops_per_byte."),
    HWF_FIELD(hwf_result, peak, "What the part could do in theory, in the same unit."),
    HWF_FIELD(hwf_result, spread, "The interquartile range of the last window's samples over their median."),
    HWF_FIELD(hwf_result, samples, "How many samples that window has."),
    HWF_ENUM(hwf_result, quality, hwf_quality_names,
             "Disturbed and limited results never reach the summary or the metrics."),
    HWF_FIELD(hwf_result, partial,
              "Whether some cores of the device were out of reach. It then never reaches the summary or the metrics."),
    HWF_FIELD(hwf_result, method,
              "The kernel and the version of the method. Only results of one method are comparable."),
    HWF_FIELD(hwf_result, verified, "Whether every sample gave the known answer."),
    HWF_FIELD(hwf_result, measured_at, "When; of several windows, the last."),
    HWF_FIELD(hwf_result, first_window_at, "When the first window of this measurement was taken."),
    HWF_FIELD(hwf_result, windows, "From how many short runs, seconds or hours apart, it is built. 1 is one look."),
    HWF_FIELD(
        hwf_result, uncertainty,
        "The interquartile range of the windows that count, over the value; null where they are too few to tell."),
    HWF_FIELD(hwf_result, sure, "Whether enough windows agree on it."),
    {0},
};

HWF_DEFINE_RECORD(hwf_sample, "Sample") = {
    HWF_FIELD(hwf_sample, value, "The figure."),
    HWF_FIELD(hwf_sample, measured_at, "When."),
    HWF_FIELD(hwf_sample, uncertainty, "As in results; null unless it was sure."),
    {0},
};

HWF_DEFINE_RECORD(hwf_series, "Series") = {
    HWF_FIELD(hwf_series, name, "The benchmark."),
    HWF_FIELD(hwf_series, device, "As in results."),
    HWF_FIELD(hwf_series, peer, "As in results."),
    HWF_FIELD(hwf_series, kind, "As in results."),
    HWF_FIELD(hwf_series, unit, "As in results."),
    HWF_FIELD(hwf_series, method, "As in results."),
    HWF_RECORDS(hwf_series, samples, hwf_sample, "Its good results, oldest first. The last is the current one."),
    {0},
};

HWF_DEFINE_RECORD(hwf_measured_device, "MeasuredDevice") = {
    HWF_FIELD(hwf_measured_device, device, "As in results. The node stands for its cores and NUMA nodes too."),
    HWF_FIELD(hwf_measured_device, model, "Its name."),
    HWF_FIELD(hwf_measured_device, description, "What it is, with the keys of /topology, /devices, /gpus or /opencl."),
    {0},
};

HWF_DEFINE_RECORD(hwf_trace_point, "TracePoint") = {
    HWF_FIELD(hwf_trace_point, name, "The benchmark."),
    HWF_FIELD(hwf_trace_point, device, "As in results."),
    HWF_FIELD(hwf_trace_point, elapsed_seconds, "Since the run started."),
    HWF_FIELD(hwf_trace_point, value, "The worst since the point before; null where an answer was wrong."),
    HWF_FIELD(hwf_trace_point, unit, "As in results."),
    HWF_ENUM(hwf_trace_point, quality, hwf_quality_names, "As in results."),
    {0},
};

HWF_DEFINE_RECORD(hwf_run, "Run") = {
    HWF_ENUM(hwf_run, outcome, hwf_run_outcome_names, "How it ended; none before the first request."),
    HWF_FIELD(hwf_run, started_at, "When it was asked for. Its results were measured since then."),
    HWF_FIELD(hwf_run, finished_at, "When it ended."),
    HWF_FIELD(hwf_run, problems, "What it could not measure, and why."),
    HWF_RECORDS(hwf_run, discarded, hwf_result, "Its results that did not replace a better one."),
    HWF_RECORDS(hwf_run, trace, hwf_trace_point, "Of a sustained run: each figure over time."),
    {0},
};

HWF_DEFINE_RECORD(hwf_progress, "Progress") = {
    HWF_FIELD(hwf_progress, steps, "The steps of the request that runs, or else of the whole plan."),
    HWF_FIELD(hwf_progress, steps_done, "Those that need no more work."),
    HWF_FIELD(hwf_progress, step, "What is being measured."),
    HWF_FIELD(hwf_progress, seconds_left, "An estimate of the work that is left."),
    {0},
};

HWF_DEFINE_RECORD(hwf_calibration, "Calibration") = {
    HWF_ENUM(hwf_calibration, state, hwf_calibration_state_names, "What calibration is doing."),
    HWF_FIELD(hwf_calibration, reason, "Why it waits or is blocked."),
    HWF_FIELD(hwf_calibration, limits, "What keeps it from measuring the whole node."),
    HWF_FIELD(hwf_calibration, fingerprint, "Names this hardware in the cache."),
    HWF_RECORD(hwf_calibration, progress, hwf_progress, "How far it is."),
    HWF_RECORD(hwf_calibration, run, hwf_run, "The latest run that was asked for, rather than started by idleness."),
    HWF_RECORD(hwf_calibration, summary, hwf_summary, "For the whole node, with one thread on each core."),
    HWF_RECORDS(hwf_calibration, results, hwf_result, "The latest result of each benchmark on each device."),
    HWF_RECORDS(hwf_calibration, history, hwf_series, "Earlier results, so that a drop can be dated."),
    HWF_RECORDS(hwf_calibration, devices, hwf_measured_device, "What the results were measured on."),
    {0},
};

bool hwf_result_is_usable(const struct hwf_result *result)
{
    bool sound = result->quality == HWF_QUALITY_GOOD || result->quality == HWF_QUALITY_STALE;

    return sound && result->value.known && !result->partial;
}

bool hwf_result_is_wrong(const struct hwf_result *result)
{
    return result->verified.known && !result->verified.value;
}

struct hwf_sample hwf_result_sample(const struct hwf_result *result)
{
    return (struct hwf_sample){.value = result->value,
                               .measured_at = result->measured_at,
                               .uncertainty = result->sure ? result->uncertainty : (struct hwf_number){0}};
}

bool hwf_result_same_figure(const struct hwf_result *a, const struct hwf_result *b)
{
    return hwf_text_equal(a->device, b->device) && hwf_text_equal(a->name, b->name) &&
           hwf_text_equal(a->peer, b->peer) && a->kind.known == b->kind.known && a->kind.value == b->kind.value;
}

const struct hwf_summary_figure *hwf_summary_figure_of(const char *benchmark)
{
    for (const struct hwf_summary_figure *figure = hwf_summary_figures; figure->key; figure++)
        if (hwf_text_equal(figure->benchmark, benchmark))
            return figure;
    return NULL;
}

const struct hwf_result *hwf_calibration_find(const struct hwf_calibration *calibration, const char *name,
                                              const char *device)
{
    HWF_EACH(result, calibration->results)
        if (hwf_text_equal(result->name, name) && hwf_text_equal(result->device, device) && !result->peer &&
            !result->kind.known)
            return result;
    return NULL;
}

struct hwf_short_text hwf_format_figure(struct hwf_number value, const char *unit)
{
    static const char *const symbols[][2] = {
        {"flops_per_second", "flop/s"},
        {"operations_per_second", "op/s"},
        {"bytes_per_second", "B/s"},
        {"seconds", "s"},
        {"hertz", "Hz"},
        {"flops_per_byte", "flop/B"},
    };
    struct hwf_short_text text = {"-"};

    if (!value.known)
        return text;
    for (size_t i = 0; i < HWF_COUNT(symbols); i++)
        if (hwf_text_equal(unit, symbols[i][0]))
            return hwf_format_si(value.value, symbols[i][1]);
    snprintf(text.text, sizeof text.text, "%.3g %.24s", value.value, unit ? unit : "");
    return text;
}
