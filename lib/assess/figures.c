#include "assess/figures.h"

#include "base/cleanup.h"
#include "base/json.h"
#include "base/text.h"

HWF_DEFINE_RECORD(hwf_figure, "Figure") = {
    HWF_FIELD(hwf_figure, name, "The benchmark."),
    HWF_FIELD(hwf_figure, device, "The part, as in the results of calibration."),
    HWF_FIELD(hwf_figure, peer, "For a figure between two parts, the other part."),
    HWF_FIELD(hwf_figure, kind, "For a figure of one kind of core, an index into core_kinds."),
    HWF_FIELD(hwf_figure, cpus, "The CPUs that did the work."),
    HWF_FIELD(hwf_figure, method, "Only results of this method are compared with it."),
    HWF_FIELD(hwf_figure, unit, "As in the results of calibration."),
    HWF_FIELD(hwf_figure, value, "The figure."),
    HWF_FIELD(hwf_figure, spread, "The interquartile range of its samples over their median."),
    HWF_FIELD(hwf_figure, measured_at, "When."),
    HWF_FIELD(hwf_figure, uncertainty, "As in the results of calibration; null unless it was sure."),
    {0},
};

/* A sure result within this share of a figure confirms it. */
#define CONFIRMING_SHARE 0.05
/* For so long after a first look, a faster result is taken for the same measurement, and not for a change. */
#define FIRST_LOOK_USEC HWF_HOUR

struct key {
    char text[384];
};

static struct key make_key(const char *name, const char *device, const char *peer, struct hwf_integer kind,
                           const char *method)
{
    struct key key;

    snprintf(key.text, sizeof key.text, "%s|%s|%s|%lld|%s", name ? name : "", device ? device : "", peer ? peer : "",
             kind.known ? (long long)kind.value : -1, method ? method : "");
    return key;
}

/* Results, series and figures name their subject by the same members. */
#define KEY_OF(item) make_key((item)->name, (item)->device, (item)->peer, (item)->kind, (item)->method).text

static char *renamed(const json_t *subjects, char *subject)
{
    const char *name = subject ? json_string_value(json_object_get(subjects, subject)) : NULL;

    return name ? (char *)name : subject;
}

static void add_sample(struct hwf_measure *measure, struct hwf_sample sample)
{
    if (!sample.value.known || sample.value.value <= 0)
        return;
    if (measure->recent_count == 0)
        measure->first = sample;
    measure->last = sample;
    memmove(measure->recent + 1, measure->recent, sizeof measure->recent - sizeof *measure->recent);
    memmove(measure->recent_at + 1, measure->recent_at, sizeof measure->recent_at - sizeof *measure->recent_at);
    memmove(measure->recent_uncertainty + 1, measure->recent_uncertainty,
            sizeof measure->recent_uncertainty - sizeof *measure->recent_uncertainty);
    measure->recent_uncertainty[0] = sample.uncertainty;
    measure->recent_at[0] = sample.measured_at;
    measure->recent[0] = sample.value.value;
    measure->recent_count = HWF_MIN(measure->recent_count + 1, HWF_CONFIRMING_SAMPLES);
}

static struct hwf_measure measure_of(const struct hwf_result *result, const struct hwf_series *series)
{
    struct hwf_measure measure = {.benchmark = hwf_benchmark_find(result->name), .result = result};

    if (series)
        HWF_EACH(sample, series->samples)
            add_sample(&measure, *sample);
    else if (hwf_result_is_usable(result))
        add_sample(&measure, hwf_result_sample(result));
    return measure;
}

int hwf_measures_collect(const struct hwf_calibration *calibration, const struct hwf_figures *figures,
                         const json_t *subjects, struct hwf_measures *ret)
{
    /* A large node has a thousand of each, and is judged at every change: too many for a linear search. */
    HWF_AUTO_INDEX struct hwf_index series_index = {0}, figure_index = {0};

    for (size_t i = 0; i < calibration->history.count; i++)
        hwf_index_set(&series_index, KEY_OF(&calibration->history.items[i]), NULL, i);
    for (size_t i = 0; figures && i < figures->count; i++)
        hwf_index_set(&figure_index, KEY_OF(&figures->items[i]), NULL, i);

    HWF_EACH(result, calibration->results) {
        ssize_t series = hwf_index_find(&series_index, KEY_OF(result), NULL);
        ssize_t figure = hwf_index_find(&figure_index,
                                        make_key(result->name, renamed(subjects, result->device),
                                                 renamed(subjects, result->peer), result->kind, result->method)
                                            .text,
                                        NULL);
        struct hwf_measure measure = measure_of(result, series >= 0 ? &calibration->history.items[series] : NULL);

        if (!measure.benchmark || !measure.benchmark->watched || measure.recent_count == 0 || !result->device ||
            result->partial)
            continue;
        if (figures && figure >= 0)
            measure.figure = &figures->items[figure];
        if (HWF_LIST_APPEND(*ret, measure) < 0)
            return -ENOMEM;
    }
    return series_index.failed || figure_index.failed ? -ENOMEM : 0;
}

void hwf_measures_clear(struct hwf_measures *measures)
{
    free(measures->items);
    *measures = (struct hwf_measures){0};
}

double hwf_measure_typical(const struct hwf_measure *measure)
{
    const double *recent = measure->recent;

    if (measure->recent_count < HWF_CONFIRMING_SAMPLES)
        return recent[0];
    return fmax(fmin(recent[0], recent[1]), fmin(fmax(recent[0], recent[1]), recent[2]));
}

double hwf_shortfall(const char *unit, double value, double expected)
{
    if (value <= 0 || expected <= 0)
        return 0;
    return 1 - (hwf_text_equal(unit, "seconds") ? expected / value : value / expected);
}

int hwf_cpu_count(hwloc_const_bitmap_t cpus)
{
    return cpus ? hwloc_bitmap_weight(cpus) : 0;
}

static struct hwf_number uncertainty_of_typical(const struct hwf_measure *measure)
{
    size_t i = 0;

    while (i + 1 < measure->recent_count && measure->recent[i] != hwf_measure_typical(measure))
        i++;
    return measure->recent_uncertainty[i];
}

/* Never by a result that is clearly slower, which would hide just what the figure is there to show. */
static bool make_sure(struct hwf_figure *figure, const struct hwf_measure *measure)
{
    double shortfall = hwf_shortfall(figure->unit, measure->last.value.value, figure->value.value);
    bool is_first_look = llabs(measure->last.measured_at.usec - figure->measured_at.usec) < FIRST_LOOK_USEC;

    if (figure->uncertainty.known || !figure->value.known || !measure->last.uncertainty.known ||
        hwf_cpu_count(figure->cpus) != hwf_cpu_count(measure->result->cpus) || shortfall > CONFIRMING_SHARE ||
        (shortfall < -CONFIRMING_SHARE && !is_first_look))
        return false;
    if (is_first_look)
        figure->value = measure->last.value;
    figure->uncertainty = measure->last.uncertainty;
    return true;
}

static int set_figure(struct hwf_figure *figure, const json_t *subjects, const struct hwf_measure *measure,
                      enum hwf_figure_choice choice)
{
    const struct hwf_result *result = measure->result;
    bool first = choice == HWF_FIGURE_FIRST;
    const struct hwf_figure borrowed = {
        .name = result->name,
        .device = renamed(subjects, result->device),
        .peer = renamed(subjects, result->peer),
        .kind = result->kind,
        .cpus = result->cpus,
        .method = result->method,
        .unit = result->unit,
        .value = first ? measure->first.value : hwf_number(hwf_measure_typical(measure)),
        .spread = result->spread,
        .measured_at = first ? measure->first.measured_at : measure->last.measured_at,
        .uncertainty = first ? measure->first.uncertainty : uncertainty_of_typical(measure),
    };

    hwf_figure_clear(figure);
    return hwf_record_fill(&hwf_figure_record, figure, &borrowed);
}

int hwf_figures_join(struct hwf_figures *figures, const json_t *subjects, const struct hwf_calibration *calibration,
                     enum hwf_figure_choice choice)
{
    HWF_AUTO_MEASURES struct hwf_measures measures = {0};
    bool changed = false;

    if (hwf_measures_collect(calibration, figures, subjects, &measures) < 0)
        return -ENOMEM;
    figures->known = true;

    /* These first, since adding a figure moves the others. */
    HWF_EACH(measure, measures) {
        if (!measure->figure || !hwf_result_is_usable(measure->result))
            continue;
        struct hwf_figure *figure = &figures->items[measure->figure - figures->items];
        bool has_more_cpus = hwf_cpu_count(measure->result->cpus) > hwf_cpu_count(figure->cpus);
        if (has_more_cpus && set_figure(figure, subjects, measure, HWF_FIGURE_RECENT) < 0)
            return -ENOMEM;
        changed |= has_more_cpus || make_sure(figure, measure);
    }
    HWF_EACH(measure, measures) {
        /* The CPUs and the spread of a disturbed or limited result say nothing of the good samples before it. */
        if (measure->figure || (choice == HWF_FIGURE_FIRST && !hwf_result_is_usable(measure->result)))
            continue;
        struct hwf_figure *figure = HWF_LIST_ADD(*figures);
        if (!figure || set_figure(figure, subjects, measure, choice) < 0)
            return -ENOMEM;
        changed = true;
    }
    return changed;
}
