/* Figures over time: within a sustained run, and from one calibration to the next. */
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "render/show/calibration.h"

#define SPARK_WIDTH 20
/* The lowest bar stands for this share of the best value, so that noise stays flat and throttling shows. */
#define SPARK_FLOOR 0.6
#define NOTABLE_CHANGE 0.15
#define MAX_CHANGES 12

static bool same_figure(const struct hwf_trace_point *a, const struct hwf_trace_point *b)
{
    return hwf_text_equal(a->name, b->name) && hwf_text_equal(a->device, b->device);
}

/* Higher is better. */
static double merit(const struct hwf_trace_point *point)
{
    double value = point->value.value;

    return value > 0 && hwf_text_equal(point->unit, "seconds") ? 1 / value : value;
}

struct course {
    const struct hwf_trace_point *first, *last, *best, *worst;
    size_t count;
    bool flawed;
};

static struct course course_of(const struct hwf_run *run, const struct hwf_trace_point *figure)
{
    struct course course = {NULL, figure, figure, figure};

    HWF_EACH(point, run->trace) {
        if (!same_figure(point, figure))
            continue;
        course.first = course.first ? course.first : point;
        course.last = point;
        course.best = merit(point) > merit(course.best) ? point : course.best;
        course.worst = merit(point) < merit(course.worst) ? point : course.worst;
        course.flawed |= point->quality != HWF_QUALITY_GOOD;
        course.count++;
    }
    return course;
}

static void add_spark(struct hwf_table *table, const struct hwf_run *run, const struct course *course)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    size_t width = HWF_MIN(course->count, SPARK_WIDTH), seen = 0, drawn = 0, top = HWF_COUNT(bars) - 1;
    HWF_AUTO_BUFFER struct hwf_buffer spark = {0};
    double least = 1;

    HWF_EACH(point, run->trace) {
        if (!same_figure(point, course->first))
            continue;
        least = fmin(least, merit(point) / merit(course->best));
        if (++seen * width / course->count == drawn)
            continue;
        hwf_buffer_add(&spark, bars[lround(fmax(least - SPARK_FLOOR, 0) / (1 - SPARK_FLOOR) * top)]);
        least = 1;
        drawn++;
    }
    hwf_table_text(table, hwf_buffer_text(&spark));
}

void hwf_show_trace(struct hwf_screen *screen, const struct hwf_run *run)
{
    struct hwf_table table = HWF_TABLE("benchmark", "on", ">first", ">last", ">worst", ">at", "course");
    bool flawed = false;

    if (run->trace.count == 0)
        return;
    HWF_EACH(point, run->trace) {
        struct course course = course_of(run, point);
        if (course.first != point)
            continue;
        hwf_table_text(&table, point->name);
        hwf_table_text(&table, hwf_text_equal(point->device, "node") ? NULL : point->device);
        hwf_table_text(&table, hwf_format_figure(point->value, point->unit).text);
        hwf_table_text(&table, hwf_format_figure(course.last->value, point->unit).text);
        if (course.worst->value.known && merit(point) > 0)
            hwf_table_cell(&table, "%.0f%%", 100 * merit(course.worst) / merit(point));
        else
            hwf_table_text(&table, "WRONG ANSWER");
        hwf_table_cell(&table, "%.0fs", course.worst->elapsed_seconds.value);
        add_spark(&table, run, &course);
        flawed |= course.flawed;
    }
    hwf_screen_heading(screen, "Under sustained load");
    hwf_screen_table(screen, &table);
    if (flawed)
        hwf_screen_line(screen, HWF_TONE_WARNING, "Other work or a quota disturbed some of these figures.");
}

static bool differs(const struct hwf_sample *a, const struct hwf_sample *b)
{
    return fabs(a->value.value - b->value.value) > NOTABLE_CHANGE * HWF_MAX(a->value.value, b->value.value);
}

/* The first sample of the present level, where two in a row are on it and the two before them were on another. */
static const struct hwf_sample *start_of_level(const struct hwf_series *series)
{
    const struct hwf_sample *samples = series->samples.items;
    size_t count = series->samples.count, start = count;

    while (start > 0 && !differs(&samples[start - 1], &samples[count - 1]))
        start--;
    if (start == 0 || count - start < 2 || !differs(&samples[start - 1], &samples[start]))
        return NULL;
    return start < 2 || !differs(&samples[start - 2], &samples[start - 1]) ? &samples[start] : NULL;
}

void hwf_show_changes(struct hwf_screen *screen, const struct hwf_calibration *calibration)
{
    struct hwf_table table = HWF_TABLE("benchmark", "on", "to", ">was", "until", ">is", "since");
    size_t changes = 0;

    HWF_EACH(series, calibration->history) {
        const struct hwf_sample *start = start_of_level(series);
        if (!start || ++changes > MAX_CHANGES)
            continue;
        hwf_table_text(&table, series->name);
        hwf_table_text(&table, series->device);
        hwf_table_text(&table, series->peer);
        hwf_table_text(&table, hwf_format_figure(start[-1].value, series->unit).text);
        hwf_table_cell(&table, "%.10s", hwf_format_time(start[-1].measured_at).text);
        hwf_table_text(&table,
                       hwf_format_figure(series->samples.items[series->samples.count - 1].value, series->unit).text);
        hwf_table_cell(&table, "%.10s", hwf_format_time(start->measured_at).text);
    }
    if (changes > 0)
        hwf_screen_heading(screen, "Changes");
    hwf_screen_table(screen, &table);
    if (changes > MAX_CHANGES)
        hwf_screen_line(screen, HWF_TONE_FAINT, "and %zu more in the history of --json", changes - MAX_CHANGES);
}
