/* A small chart of each figure of the summary over time, and of each part that is slow. */
#include "base/clock.h"
#include "base/text.h"
#include "render/page/parts.h"

#define WIDTH 200.0
#define HEIGHT 36.0
#define MARGIN 4.0

static bool is_shown(const struct hwf_facts *facts, const struct hwf_series *series)
{
    if (series->samples.count == 0 || series->peer || series->kind.known || !hwf_summary_figure_of(series->name))
        return false;
    HWF_EACH(finding, facts->health.findings)
        if (hwf_text_equal(finding->subject, series->device) && hwf_text_equal(finding->benchmark, series->name))
            return true;
    return hwf_text_equal(series->device, "node");
}

/* Samples are evenly spaced, since the old ones are thinned out. The scale keeps noise from looking like a cliff. */
static void draw_chart(struct hwf_buffer *out, const struct hwf_series *series)
{
    double max = 0, min = INFINITY;
    double step = (WIDTH - 2 * MARGIN) / HWF_MAX(series->samples.count - 1, 1);
    HWF_AUTO_BUFFER struct hwf_buffer line = {0}, dots = {0};

    HWF_EACH(sample, series->samples) {
        max = fmax(max, sample->value.value);
        min = fmin(min, sample->value.value);
    }
    double span = fmax(max - min, 0.25 * max);
    for (size_t i = 0; i < series->samples.count && span > 0; i++) {
        const struct hwf_sample *sample = &series->samples.items[i];
        double x = WIDTH - MARGIN - step * (series->samples.count - 1 - i);
        double y = HEIGHT / 2 - (HEIGHT - 2 * MARGIN) * (sample->value.value - (max + min) / 2) / span;

        hwf_html(&line, "%.1f,%.1f ", x, y);
        hwf_html(&dots, "<circle cx='%.1f' cy='%.1f' r='2.5'><title>%s, %s</title></circle>", x, y,
                 hwf_format_figure(sample->value, series->unit).text, hwf_format_time(sample->measured_at).text);
    }
    hwf_html(out, "<svg class='series0' viewBox='0 0 %.0f %.0f'><polyline class='line' points='%s'/>", WIDTH, HEIGHT,
             hwf_buffer_text(&line));
    hwf_buffer_printf(out, "%s</svg>", hwf_buffer_text(&dots));
}

static void write_row(struct hwf_buffer *out, const struct hwf_series *series)
{
    const struct hwf_sample *first = series->samples.items, *last = first + series->samples.count - 1;

    hwf_html(out, "<tr><th>%s %s<small>since %s</small></th><td class='chart'>",
             hwf_summary_figure_of(series->name)->label, hwf_text_equal(series->device, "node") ? "" : series->device,
             hwf_format_short("%.10s", hwf_format_time(first->measured_at).text).text);
    draw_chart(out, series);
    hwf_html(out, "</td><td class='number'>%s</td></tr>\n", hwf_format_figure(last->value, series->unit).text);
}

void hwf_page_history(struct hwf_buffer *out, const struct hwf_page_input *input)
{
    const struct hwf_facts *facts = input->facts;
    HWF_AUTO_BUFFER struct hwf_buffer rows = {0};

    HWF_EACH(series, facts->calibration.history)
        if (is_shown(facts, series))
            write_row(&rows, series);
    if (rows.length > 0)
        hwf_buffer_printf(out, "<section id='history'><h2>History</h2><table>\n%s</table></section>\n", rows.data);
}
