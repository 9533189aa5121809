#include "render/show/calibration.h"

#include "base/cleanup.h"
#include "base/text.h"

/* NULL for a good result. */
static const char *flaw_of(const struct hwf_result *result)
{
    if (hwf_result_is_wrong(result))
        return "WRONG ANSWER";
    if (result->quality != HWF_QUALITY_GOOD)
        return hwf_quality_names[result->quality];
    return result->partial ? "some cores" : NULL;
}

void hwf_table_result(struct hwf_table *table, const struct hwf_result *result)
{
    const char *flaw = result ? flaw_of(result) : NULL;

    if (!result || !result->value.known)
        hwf_table_text(table, flaw);
    else if (flaw && !hwf_result_is_usable(result))
        hwf_table_cell(table, "%s (%s)", hwf_format_figure(result->value, result->unit).text, flaw);
    else
        hwf_table_text(table, hwf_format_figure(result->value, result->unit).text);
}

/* Empty for what is less than a minute old, or has no known age. */
static struct hwf_short_text age_of(const struct hwf_screen *screen, struct hwf_time time)
{
    int64_t age = screen->now.usec - time.usec;

    if (!screen->now.known || !time.known || age < HWF_MINUTE)
        return (struct hwf_short_text){""};
    int64_t unit = age >= HWF_DAY ? HWF_DAY : HWF_HOUR;
    return hwf_format_duration(age - age % (age >= HWF_HOUR ? unit : HWF_MINUTE));
}

static void add_row(const struct hwf_screen *screen, struct hwf_table *table, const struct hwf_result *result)
{
    hwf_table_text(table, result->name);
    hwf_table_integer(table, result->kind);
    hwf_table_text(table, result->peer);
    hwf_table_text(table, hwf_format_figure(result->value, result->unit).text);
    if (result->spread.known)
        hwf_table_cell(table, "%.1f%%", 100 * result->spread.value);
    else
        hwf_table_text(table, NULL);
    hwf_table_text(table, result->method);
    hwf_table_text(table, age_of(screen, result->measured_at).text);
    hwf_table_text(table, flaw_of(result));
}

static void show_device(struct hwf_screen *screen, const struct hwf_calibration *calibration,
                        const struct hwf_measured_device *device)
{
    struct hwf_table table = HWF_TABLE("benchmark", ">kind", "to", ">result", ">spread", "method", ">age", "note");

    HWF_EACH(result, calibration->results)
        if (hwf_text_equal(result->device, device->device))
            add_row(screen, &table, result);
    if (table.cells.count > 0)
        hwf_screen_heading(screen, "%s%s%s", hwf_text_equal(device->device, "node") ? "Node" : device->device,
                           device->model ? ": " : "", device->model ? device->model : "");
    hwf_screen_table(screen, &table);
}

void hwf_show_results(struct hwf_screen *screen, const struct hwf_facts *facts)
{
    HWF_EACH(device, facts->calibration.devices)
        if (hwf_text_equal(device->device, "node"))
            show_device(screen, &facts->calibration, device);
    hwf_show_parts(screen, facts);
    HWF_EACH(device, facts->calibration.devices)
        if (device->device && !hwf_text_equal(device->device, "node"))
            show_device(screen, &facts->calibration, device);
}

static void show_state(struct hwf_screen *screen, const char *label, const struct hwf_calibration *calibration)
{
    const char *detail = calibration->reason ? calibration->reason : calibration->progress.step;

    hwf_screen_toned_field(screen, calibration->state == HWF_CALIBRATION_BLOCKED ? HWF_TONE_WARNING : HWF_TONE_PLAIN,
                           label, "%s%s%s", hwf_calibration_state_names[calibration->state], detail ? ": " : "",
                           detail ? detail : "");
}

void hwf_show_calibration(struct hwf_screen *screen, const struct hwf_facts *facts)
{
    const struct hwf_calibration *calibration = &facts->calibration;
    const struct hwf_progress *progress = &calibration->progress;

    hwf_screen_heading(screen, "Calibration");
    show_state(screen, "State", calibration);
    if (calibration->state != HWF_CALIBRATION_OFF && progress->steps_done.value < progress->steps.value)
        hwf_screen_field(screen, "Progress", "%lld of %lld steps", (long long)progress->steps_done.value,
                         (long long)progress->steps.value);
    HWF_EACH(limit, calibration->limits)
        hwf_screen_toned_field(screen, HWF_TONE_WARNING, limit == calibration->limits.items ? "Limits" : "", "%s",
                               *limit);
    if (calibration->results.count == 0)
        hwf_screen_field(screen, "Results", "none yet");
    hwf_show_results(screen, facts);
    hwf_show_changes(screen, calibration);
    hwf_show_trace(screen, &calibration->run);
}

static void add_brief(struct hwf_buffer *line, const char *label, struct hwf_number value, const char *unit)
{
    if (!value.known)
        return;
    hwf_buffer_separate(line, ", ");
    hwf_buffer_printf(line, "%s %s", hwf_format_figure(value, unit).text, label);
}

void hwf_brief_calibration(struct hwf_screen *screen, const struct hwf_facts *facts)
{
    const struct hwf_calibration *calibration = &facts->calibration;
    const struct hwf_summary *summary = &calibration->summary;
    const struct hwf_result *peak = hwf_calibration_find(calibration, "fp64_simd", "node");
    HWF_AUTO_BUFFER struct hwf_buffer arithmetic = {0}, memory = {0};

    add_brief(&arithmetic, "FP64", summary->fp64_simd_flops_per_second, "flops_per_second");
    add_brief(&arithmetic, "FP32", summary->fp32_simd_flops_per_second, "flops_per_second");
    add_brief(&arithmetic, "scalar", summary->fp64_scalar_flops_per_second, "flops_per_second");
    add_brief(&memory, "read", summary->memory_read_bytes_per_second, "bytes_per_second");
    add_brief(&memory, "triad", summary->memory_triad_bytes_per_second, "bytes_per_second");
    add_brief(&memory, "latency", summary->memory_latency_seconds, "seconds");
    hwf_screen_field(screen, "Measured", "%s", hwf_buffer_text(&arithmetic));
    hwf_screen_field(screen, arithmetic.length > 0 ? "" : "Measured", "%s", hwf_buffer_text(&memory));

    bool has_figures = arithmetic.length + memory.length > 0;
    if (peak && has_figures && *age_of(screen, peak->measured_at).text)
        hwf_screen_toned_field(screen, HWF_TONE_FAINT, "", "%s ago%s", age_of(screen, peak->measured_at).text,
                               peak->quality == HWF_QUALITY_STALE ? ", stale" : "");
    if (!has_figures && calibration->state == HWF_CALIBRATION_OFF && !calibration->progress.steps.known)
        return;
    if (!has_figures && calibration->state == HWF_CALIBRATION_OFF)
        hwf_screen_field(screen, "Measured", "not yet; 'hwfacts calibrate' takes a few seconds");
    else if (!has_figures || (calibration->state != HWF_CALIBRATION_DONE && calibration->state != HWF_CALIBRATION_OFF))
        show_state(screen, "Calibration", calibration);
}
