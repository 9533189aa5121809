/* The figures of the node and of each accelerator: beside their peaks, how sure they are, and why one is missing. */
#include "base/text.h"
#include "render/page/parts.h"

static const struct column {
    const char *benchmark;
    const char *label;
} columns[] = {
    {"fp64_simd", "FP64"},
    {"fp32_simd", "FP32"},
    {"fp16_tensor", "FP16 matrix"},
    {"memory_triad", "memory triad"},
    {"host_to_device", "from the host"},
};

/* What stands for a result that is not usable, and why. */
struct flaw {
    const char *word;
    const char *reason;
};

static struct flaw flaw_of(const struct hwf_result *result)
{
    if (result && hwf_result_is_wrong(result))
        return (struct flaw){"wrong answer", "the benchmark's result was not the known one"};
    if (result && result->quality == HWF_QUALITY_DISTURBED)
        return (struct flaw){"disturbed", "other work ran at the same time"};
    if (result && result->quality == HWF_QUALITY_LIMITED)
        return (struct flaw){"limited", "a quota held the benchmark back"};
    if (result && result->partial)
        return (struct flaw){"in part", "only some of the cores could be used"};
    return (struct flaw){"not measured", ""};
}

static void write_sureness(struct hwf_buffer *out, const struct hwf_result *result)
{
    if (result->windows.value == 1)
        hwf_html(out, "one look");
    else if (result->windows.value > 1)
        hwf_html(out, "%d windows%s", (int)result->windows.value, result->sure ? " agree" : ", not sure yet");
    else if (result->spread.known)
        hwf_html(out, "spread %.1f%%", 100 * result->spread.value);
    if (result->windows.value > 1 && result->uncertainty.known)
        hwf_html(out, " (±%.1f%%)", 100 * result->uncertainty.value);
    if (result->quality == HWF_QUALITY_STALE)
        hwf_html(out, " <b>stale</b>");
}

/* RESULT may be NULL. */
static void write_figure(struct hwf_buffer *out, const struct hwf_result *result)
{
    if (!result || !hwf_result_is_usable(result)) {
        struct flaw flaw = flaw_of(result);

        hwf_html(out, "<span class='flaw%s'>%s</span><small>%s", result && hwf_result_is_wrong(result) ? " wrong" : "",
                 flaw.word, flaw.reason);
        if (result && *flaw.reason && result->value.known)
            hwf_html(out, ", so its %s does not count", hwf_format_figure(result->value, result->unit).text);
        hwf_html(out, "</small>");
        return;
    }
    hwf_html(out, "%s", hwf_format_figure(result->value, result->unit).text);
    if (result->peak.value > 0) {
        hwf_html_bar(out, result->value.value / result->peak.value);
        hwf_html(out, "<small>%.0f%% of %s peak</small>", 100 * result->value.value / result->peak.value,
                 hwf_format_figure(result->peak, result->unit).text);
    }
    hwf_html(out, "<small>");
    write_sureness(out, result);
    hwf_html(out, "</small>");
}

/* Without a figure for the node, a wrong answer of one of its cores may be the reason. */
static const struct hwf_result *result_of_node(const struct hwf_calibration *calibration, const char *benchmark)
{
    const struct hwf_result *whole = hwf_calibration_find(calibration, benchmark, "node");

    if (whole && hwf_result_is_usable(whole))
        return whole;
    HWF_EACH(result, calibration->results)
        if (hwf_result_is_wrong(result) && hwf_text_equal(result->name, benchmark) &&
            hwf_part_of(result->device).class->on_host)
            return result;
    return whole;
}

static void write_state(struct hwf_buffer *out, const struct hwf_calibration *calibration, int missing)
{
    const struct hwf_progress *progress = &calibration->progress;

    hwf_html(out, "<p>Calibration is <b>%s</b>", hwf_calibration_state_names[calibration->state]);
    if (calibration->state == HWF_CALIBRATION_DONE && missing > 0)
        hwf_html(out, ", but could not get %d of these figures", missing);
    hwf_html(out, "%s%s.", calibration->reason ? ": " : "", calibration->reason);
    if (progress->steps_done.known && progress->steps_done.value < progress->steps.value)
        hwf_html(out, " <progress max='%d' value='%d'></progress> %d of %d steps", (int)progress->steps.value,
                 (int)progress->steps_done.value, (int)progress->steps_done.value, (int)progress->steps.value);
    hwf_html(out, "</p>\n");
    hwf_page_notes(out, &calibration->limits);
    hwf_page_notes(out, &calibration->run.problems);
}

void hwf_page_summary(struct hwf_buffer *out, const struct hwf_page_input *input)
{
    const struct hwf_calibration *calibration = &input->facts->calibration;
    struct hwf_time oldest = {0};
    int missing = 0;

    hwf_html(out, "<section id='calibration' class='wide'><h2>Measured</h2><dl class='figures'>\n");
    for (const struct hwf_summary_figure *figure = hwf_summary_figures; figure->key; figure++) {
        const struct hwf_result *result = result_of_node(calibration, figure->benchmark);

        if (!result || !hwf_result_is_usable(result))
            missing++;
        else if (!oldest.known || result->measured_at.usec < oldest.usec)
            oldest = result->measured_at;
        hwf_html(out, "<div><dt>%s</dt><dd>", figure->label);
        write_figure(out, result);
        hwf_html(out, "</dd></div>\n");
    }
    hwf_html(out, "</dl>");
    write_state(out, calibration, missing);
    if (oldest.known) {
        hwf_html(out, "<p class='faint'>The oldest figure is from ");
        hwf_html_time(out, oldest);
        hwf_html(out, ".</p>");
    }
    hwf_html(out, "</section>\n");
}

static void write_accelerator(struct hwf_buffer *out, const struct hwf_facts *facts, const char *device, unsigned shown)
{
    struct hwf_part_details details;

    hwf_part_find(hwf_part_of(device), facts, &details);
    hwf_html(out, "<tr><th>%s<small>%s</small></th>", device, details.model);
    for (size_t i = 0; i < HWF_COUNT(columns); i++) {
        const struct hwf_result *result = hwf_calibration_find(&facts->calibration, columns[i].benchmark, device);

        if (!(shown & 1U << i))
            continue;
        hwf_html(out, "<td data-label='%s'>", columns[i].label);
        write_figure(out, result);
        hwf_html(out, "</td>");
    }
    hwf_html(out, "</tr>\n");
}

void hwf_page_accelerators(struct hwf_buffer *out, const struct hwf_page_input *input)
{
    HWF_AUTO_STRINGS struct hwf_strings devices = {0};
    unsigned shown = 0;

    HWF_EACH(result, input->facts->calibration.results)
        for (size_t i = 0; i < HWF_COUNT(columns); i++)
            if (hwf_text_equal(result->name, columns[i].benchmark) && result->device &&
                !hwf_part_of(result->device).class->on_host) {
                out->failed |= hwf_strings_add_unique(&devices, result->device) < 0;
                shown |= 1U << i;
            }
    if (devices.count == 0)
        return;

    hwf_html(out, "<section id='accelerators' class='wide'><h2>Measured on each accelerator</h2><div class='scroll'>"
                  "<table class='rows'><thead><tr><td></td>");
    for (size_t i = 0; i < HWF_COUNT(columns); i++)
        if (shown & 1U << i)
            hwf_html(out, "<th>%s</th>", columns[i].label);
    hwf_html(out, "</tr></thead><tbody>\n");
    HWF_EACH(device, devices)
        write_accelerator(out, input->facts, *device, shown);
    hwf_html(out, "</tbody></table></div></section>\n");
}
