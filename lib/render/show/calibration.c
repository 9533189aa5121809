/* The results of calibration: by part, as matrices of pairs, and over time. */
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "model/benchmark.h"
#include "model/part.h"
#include "model/peak.h"
#include "render/cores.h"
#include "render/show/show.h"

#define MAX_MATRIX_COLUMNS 16
/* A narrower table has room for the peaks or for the methods. */
#define MIN_COLUMNS_FOR_ALL 110
#define NARROW_COLUMNS 80

/* NULL for a good result. */
static const char *flaw_of(const struct hwf_result *result)
{
    if (hwf_result_is_wrong(result))
        return "WRONG ANSWER";
    if (result->quality != HWF_QUALITY_GOOD)
        return hwf_quality_names[result->quality];
    return result->partial ? "some cores" : NULL;
}

/* A result's figure, with a word after it where it is not usable. RESULT may be NULL. */
static struct hwf_short_text result_text(const struct hwf_result *result)
{
    const char *flaw = result ? flaw_of(result) : NULL;

    if (!result || !result->value.known)
        return hwf_format_short("%s", flaw ? flaw : "");
    struct hwf_short_text figure = hwf_format_figure(result->value, result->unit);
    return flaw && !hwf_result_is_usable(result) ? hwf_format_short("%s (%s)", figure.text, flaw) : figure;
}

/* Like "96%". RESULT may be NULL. */
static struct hwf_short_text share_of_peak(const struct hwf_result *result)
{
    struct hwf_number ratio = result ? hwf_peak_ratio(result) : (struct hwf_number){0};

    return ratio.known ? hwf_format_short("%.0f%%", 100 * ratio.value) : (struct hwf_short_text){""};
}

static void show_cores(struct hwf_screen *screen, const struct hwf_facts *facts)
{
    struct hwf_table table =
        HWF_TABLE("benchmark", ">kind", ">cores", ">median", ">highest", ">lowest", ">of peak", "on");
    size_t kinds = HWF_MAX(facts->topology.core_kinds.count, 1);

    HWF_EACH_BENCHMARK(benchmark)
        for (size_t kind = 0; (benchmark->scopes & HWF_SCOPE_EACH_CORE) && kind < kinds; kind++) {
            struct hwf_core_summary cores = hwf_summarize_cores(facts, benchmark->name, (int64_t)kind);
            if (cores.count == 0)
                continue;
            struct hwf_part_text lowest = hwf_part_numbered(HWF_PART_CORE, cores.min_core);
            HWF_CELLS(&table, benchmark->name, hwf_integer_text((struct hwf_integer){kinds > 1, (int64_t)kind}).text,
                      hwf_format_short("%zu", cores.count).text,
                      hwf_format_figure(hwf_number(cores.median), benchmark->unit).text,
                      hwf_format_figure((struct hwf_number){cores.count > 1, cores.max}, benchmark->unit).text,
                      hwf_format_figure((struct hwf_number){cores.count > 1, cores.min}, benchmark->unit).text,
                      share_of_peak(hwf_calibration_find(&facts->calibration, benchmark->name, lowest.text)).text,
                      lowest.text);
        }
    hwf_screen_table(screen, "Each core, with all at work", &table);

    HWF_EACH(result, facts->calibration.results)
        if (hwf_result_is_wrong(result) && hwf_part_of(result->device).type == HWF_PART_CORE)
            hwf_screen_line(screen, HWF_TONE_BAD, "%s gave a wrong answer in %s", result->device,
                            result->name ? result->name : "a benchmark");
}

static void show_caches(struct hwf_screen *screen, const struct hwf_facts *facts)
{
    struct hwf_table table = HWF_TABLE("core", "level", ">read", ">latency");

    HWF_EACH(core, facts->topology.cores)
        for (int level = 1; level <= 3; level++) {
            struct hwf_part_text device = hwf_part_numbered(HWF_PART_CORE, core->id);
            const struct hwf_result *read =
                hwf_calibration_find(&facts->calibration, hwf_format_short("l%d_read", level).text, device.text);
            const struct hwf_result *latency =
                hwf_calibration_find(&facts->calibration, hwf_format_short("l%d_latency", level).text, device.text);

            if (read || latency)
                HWF_CELLS(&table, device.text, hwf_format_short("L%d", level).text, result_text(read).text,
                          result_text(latency).text);
        }
    hwf_screen_table(screen, "Caches, from one core", &table);
}

static void show_numa_nodes(struct hwf_screen *screen, const struct hwf_facts *facts)
{
    static const char *const names[] = {"memory_read", "memory_write", "memory_copy", "memory_triad", "memory_latency"};
    struct hwf_table table = HWF_TABLE("node", ">read", ">write", ">copy", ">triad", ">latency", ">peak");

    HWF_EACH(node, facts->topology.numa_nodes) {
        const struct hwf_result *results[HWF_COUNT(names)];
        struct hwf_number peak = {0};
        bool differs = false;
        struct hwf_part_text device = hwf_part_numbered(HWF_PART_NUMA, node->id);

        for (size_t i = 0; i < HWF_COUNT(names); i++) {
            const struct hwf_result *whole = hwf_calibration_find(&facts->calibration, names[i], "node");
            results[i] = hwf_calibration_find(&facts->calibration, names[i], device.text);
            peak = results[i] && results[i]->peak.known ? results[i]->peak : peak;
            /* The only node's figures are the whole machine's, which stand above. */
            differs |= results[i] && (!whole || whole->value.value != results[i]->value.value);
        }
        if (!differs)
            continue;
        HWF_CELLS(&table, device.text);
        for (size_t i = 0; i < HWF_COUNT(names); i++)
            HWF_CELLS(&table, result_text(results[i]).text);
        HWF_CELLS(&table, hwf_si_text(peak, "B/s").text);
    }
    hwf_screen_table(screen, "Each NUMA node, with its own memory", &table);
}

struct matrix {
    const char *benchmark;
    const char *heading;
    double scale;
    const char *corner;
};

static struct hwf_short_text pair_text(const struct hwf_calibration *calibration, const struct matrix *matrix,
                                       char *device, char *peer)
{
    struct hwf_result key = {.name = (char *)matrix->benchmark, .device = device, .peer = peer};

    HWF_EACH(result, calibration->results) {
        if (!hwf_result_same_figure(result, &key))
            continue;
        double value = result->value.value * matrix->scale;
        if (hwf_result_is_usable(result))
            return hwf_format_short("%.*f", value < 99.95 ? 1 : 0, value);
        return hwf_format_short(result->value.known ? "(%.0f)" : "WRONG", value);
    }
    return (struct hwf_short_text){0};
}

/* The columns are numbers alone, so that many fit a line. */
static void show_columns(struct hwf_screen *screen, const struct hwf_calibration *calibration,
                         const struct matrix *matrix, const struct hwf_strings *rows, char **columns, size_t count)
{
    const char *headings[MAX_MATRIX_COLUMNS + 2] = {matrix->corner};
    struct hwf_short_text texts[MAX_MATRIX_COLUMNS];
    struct hwf_table table = {.headings = headings};

    for (size_t i = 0; i < count; i++) {
        texts[i] = hwf_format_short(">%lld", (long long)hwf_part_number(hwf_part_of(columns[i])).value);
        headings[i + 1] = texts[i].text;
    }
    HWF_EACH(row, *rows) {
        HWF_CELLS(&table, *row);
        for (size_t i = 0; i < count; i++)
            HWF_CELLS(&table, pair_text(calibration, matrix, *row, columns[i]).text);
    }
    hwf_screen_table(screen, NULL, &table);
}

static void show_matrix(struct hwf_screen *screen, const struct hwf_calibration *calibration,
                        const struct matrix *matrix)
{
    HWF_AUTO_STRINGS struct hwf_strings rows = {0}, columns = {0};
    size_t fitting = (screen->columns > 0 ? HWF_MAX(screen->columns, 40) : 80) / 6 - 3;
    size_t width = HWF_MIN(fitting, MAX_MATRIX_COLUMNS);

    HWF_EACH(result, calibration->results)
        if (hwf_text_equal(result->name, matrix->benchmark) && result->device && result->peer) {
            hwf_strings_add_unique(&rows, result->device);
            hwf_strings_add_unique(&columns, result->peer);
        }
    hwf_strings_sort(&rows);
    hwf_strings_sort(&columns);
    if (rows.count > 0)
        hwf_screen_heading(screen, "%s", matrix->heading);
    for (size_t first = 0; first < columns.count; first += width)
        show_columns(screen, calibration, matrix, &rows, columns.items + first, HWF_MIN(width, columns.count - first));
}

static void show_parts(struct hwf_screen *screen, const struct hwf_facts *facts)
{
    static const struct matrix matrices[] = {
        {"numa_bandwidth", "Bandwidth between NUMA nodes, in GB/s", 1e-9, "from \\ memory"},
        {"numa_latency", "Latency between NUMA nodes, in ns", 1e9, "from \\ memory"},
        {"core_latency", "Latency between cores, in ns", 1e9, "from \\ core"},
    };

    show_cores(screen, facts);
    show_caches(screen, facts);
    show_numa_nodes(screen, facts);
    for (size_t i = 0; i < HWF_COUNT(matrices); i++)
        show_matrix(screen, &facts->calibration, &matrices[i]);
}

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
static double speed_of(const struct hwf_trace_point *point)
{
    double value = point->value.value;

    return value > 0 && hwf_text_equal(point->unit, "seconds") ? 1 / value : value;
}

struct trend {
    const struct hwf_trace_point *first, *last, *best, *worst;
    size_t count;
    bool disturbed;
};

static struct trend trend_of(const struct hwf_run *run, const struct hwf_trace_point *figure)
{
    struct trend trend = {.last = figure, .best = figure, .worst = figure};

    HWF_EACH(point, run->trace) {
        if (!same_figure(point, figure))
            continue;
        trend.first = trend.first ? trend.first : point;
        trend.last = point;
        trend.best = speed_of(point) > speed_of(trend.best) ? point : trend.best;
        trend.worst = speed_of(point) < speed_of(trend.worst) ? point : trend.worst;
        trend.disturbed |= point->quality != HWF_QUALITY_GOOD;
        trend.count++;
    }
    return trend;
}

static void add_spark(struct hwf_table *table, const struct hwf_run *run, const struct trend *trend)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    size_t width = HWF_MIN(trend->count, SPARK_WIDTH), seen = 0, drawn = 0, top = HWF_COUNT(bars) - 1;
    HWF_AUTO_BUFFER struct hwf_buffer spark = {0};
    double lowest = 1;

    HWF_EACH(point, run->trace) {
        if (!same_figure(point, trend->first))
            continue;
        lowest = fmin(lowest, speed_of(point) / speed_of(trend->best));
        if (++seen * width / trend->count == drawn)
            continue;
        hwf_buffer_add(&spark, bars[lround(fmax(lowest - SPARK_FLOOR, 0) / (1 - SPARK_FLOOR) * top)]);
        lowest = 1;
        drawn++;
    }
    HWF_CELLS(table, hwf_buffer_text(&spark));
}

void hwf_show_trace(struct hwf_screen *screen, const struct hwf_run *run)
{
    struct hwf_table table = HWF_TABLE("benchmark", "on", ">first", ">last", ">worst", ">at", "course");
    bool disturbed = false;

    HWF_EACH(point, run->trace) {
        struct trend trend = trend_of(run, point);
        if (trend.first != point)
            continue;
        bool wrong = !trend.worst->value.known || speed_of(point) <= 0;
        HWF_CELLS(
            &table, point->name, hwf_text_equal(point->device, "node") ? NULL : point->device,
            hwf_format_figure(point->value, point->unit).text, hwf_format_figure(trend.last->value, point->unit).text,
            wrong ? "WRONG ANSWER" : hwf_format_short("%.0f%%", 100 * speed_of(trend.worst) / speed_of(point)).text,
            hwf_format_short("%.0fs", trend.worst->elapsed_seconds.value).text);
        add_spark(&table, run, &trend);
        disturbed |= trend.disturbed;
    }
    hwf_screen_table(screen, "Under sustained load", &table);
    if (disturbed)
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

/* The figures that have moved away from what they were, and since when. */
static void show_changes(struct hwf_screen *screen, const struct hwf_calibration *calibration)
{
    struct hwf_table table = HWF_TABLE("benchmark", "on", "to", ">was", "until", ">is", "since");
    size_t changes = 0;

    HWF_EACH(series, calibration->history) {
        const struct hwf_sample *start = start_of_level(series);
        if (!start || ++changes > MAX_CHANGES)
            continue;
        HWF_CELLS(&table, series->name, series->device, series->peer,
                  hwf_format_figure(start[-1].value, series->unit).text,
                  hwf_format_short("%.10s", hwf_format_time(start[-1].measured_at).text).text,
                  hwf_format_figure(series->samples.items[series->samples.count - 1].value, series->unit).text,
                  hwf_format_short("%.10s", hwf_format_time(start->measured_at).text).text);
    }
    hwf_screen_table(screen, "Changes", &table);
    if (changes > MAX_CHANGES)
        hwf_screen_line(screen, HWF_TONE_FAINT, "and %zu more in the history of --json", changes - MAX_CHANGES);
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

/* Only the node's watched figures are built from several windows. */
static struct hwf_short_text certainty_of(const struct hwf_result *result)
{
    const struct hwf_benchmark *benchmark = hwf_benchmark_find(result->name);

    if (!benchmark || !benchmark->watched || !result->value.known || hwf_part_of(result->device).type != HWF_PART_NODE)
        return (struct hwf_short_text){""};
    if (result->sure)
        return hwf_format_short("±%.1f%%", 100 * result->uncertainty.value);
    return hwf_format_short("%s", result->windows.value > 1 ? "unsure" : "one look");
}

static void add_row(const struct hwf_screen *screen, struct hwf_table *table, const struct hwf_result *result,
                    bool with_method)
{
    HWF_CELLS(table, result->name, hwf_integer_text(result->kind).text, result->peer,
              hwf_format_figure(result->value, result->unit).text, certainty_of(result).text,
              result->peak.known ? hwf_format_figure(result->peak, result->unit).text : NULL,
              share_of_peak(result).text,
              result->spread.known ? hwf_format_short("%.1f%%", 100 * result->spread.value).text : NULL,
              with_method ? result->method : NULL, age_of(screen, result->measured_at).text, flaw_of(result));
}

/* For a table without room for them. Figures of one method stand together. */
static void show_methods(struct hwf_screen *screen, const struct hwf_calibration *calibration, const char *device)
{
    HWF_AUTO_STRINGS struct hwf_strings methods = {0};
    HWF_AUTO_BUFFER struct hwf_buffer line = {0};

    HWF_EACH(result, calibration->results)
        if (result->method && hwf_text_equal(result->device, device))
            screen->text.failed |= hwf_strings_add_unique(&methods, result->method) < 0;
    HWF_EACH(method, methods) {
        HWF_AUTO_STRINGS struct hwf_strings names = {0};

        HWF_EACH(result, calibration->results)
            if (hwf_text_equal(result->method, *method) && hwf_text_equal(result->device, device) && result->name)
                screen->text.failed |= hwf_strings_add_unique(&names, result->name) < 0;
        hwf_buffer_joinf(&line, "; ", "%s for", *method);
        HWF_EACH(name, names)
            hwf_buffer_printf(&line, "%s %s", name == names.items ? "" : ",", *name);
    }

    /* It is a part of the table, and so is no wider than that in a pipe either. */
    unsigned columns = screen->columns;
    screen->columns = columns > 0 ? columns : NARROW_COLUMNS;
    hwf_screen_flush(screen, HWF_TONE_FAINT, "Methods", &line);
    screen->columns = columns;
}

static void show_device(struct hwf_screen *screen, const struct hwf_calibration *calibration,
                        const struct hwf_measured_device *device)
{
    struct hwf_table table = HWF_TABLE("benchmark", ">kind", "to", ">result", ">sure to", ">peak", ">share", ">spread",
                                       "method", ">age", "note");
    bool has_peaks = false;

    HWF_EACH(result, calibration->results)
        has_peaks |= result->peak.known && hwf_text_equal(result->device, device->device);

    bool has_room = !has_peaks || screen->columns >= MIN_COLUMNS_FOR_ALL;
    HWF_EACH(result, calibration->results)
        if (hwf_text_equal(result->device, device->device))
            add_row(screen, &table, result, has_room);
    if (table.cells.count > 0)
        hwf_screen_heading(screen, "%s%s%s", hwf_text_equal(device->device, "node") ? "Node" : device->device,
                           device->model ? ": " : "", device->model ? device->model : "");
    hwf_screen_table(screen, NULL, &table);
    if (!has_room)
        show_methods(screen, calibration, device->device);
}

void hwf_show_results(struct hwf_screen *screen, const struct hwf_facts *facts)
{
    HWF_EACH(device, facts->calibration.devices)
        if (hwf_text_equal(device->device, "node"))
            show_device(screen, &facts->calibration, device);
    show_parts(screen, facts);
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
    show_changes(screen, calibration);
    hwf_show_trace(screen, &calibration->run);
}

static void add_brief(struct hwf_buffer *line, const char *label, struct hwf_number value, const char *unit)
{
    if (value.known)
        hwf_buffer_joinf(line, ", ", "%s %s", hwf_format_figure(value, unit).text, label);
}

/* Goes on with the figure that add_brief() has just added. */
static void add_share(struct hwf_buffer *line, const struct hwf_result *result)
{
    if (result && hwf_result_is_usable(result) && result->peak.known)
        hwf_buffer_printf(line, " (%s of peak)", share_of_peak(result).text);
}

void hwf_brief_calibration(struct hwf_screen *screen, const struct hwf_facts *facts)
{
    const struct hwf_calibration *calibration = &facts->calibration;
    const struct hwf_summary *summary = &calibration->summary;
    const struct hwf_result *fp64 = hwf_calibration_find(calibration, "fp64_simd", "node");
    HWF_AUTO_BUFFER struct hwf_buffer arithmetic = {0}, memory = {0};

    add_brief(&arithmetic, "FP64", summary->fp64_simd_flops_per_second, "flops_per_second");
    add_share(&arithmetic, fp64);
    add_brief(&arithmetic, "FP32", summary->fp32_simd_flops_per_second, "flops_per_second");
    add_brief(&arithmetic, "scalar", summary->fp64_scalar_flops_per_second, "flops_per_second");
    add_brief(&memory, "read", summary->memory_read_bytes_per_second, "bytes_per_second");
    add_brief(&memory, "triad", summary->memory_triad_bytes_per_second, "bytes_per_second");
    add_share(&memory, hwf_calibration_find(calibration, "memory_triad", "node"));
    add_brief(&memory, "latency", summary->memory_latency_seconds, "seconds");
    hwf_screen_text(screen, "Measured", arithmetic.data);
    hwf_screen_text(screen, arithmetic.length > 0 ? "" : "Measured", memory.data);

    bool has_figures = arithmetic.length + memory.length > 0;
    if (fp64 && has_figures && *age_of(screen, fp64->measured_at).text)
        hwf_screen_toned_field(screen, HWF_TONE_FAINT, "", "%s ago%s", age_of(screen, fp64->measured_at).text,
                               fp64->quality == HWF_QUALITY_STALE ? ", stale" : "");
    if (!has_figures && calibration->state == HWF_CALIBRATION_OFF && !calibration->progress.steps.known)
        return;
    if (!has_figures && calibration->state == HWF_CALIBRATION_OFF)
        hwf_screen_field(screen, "Measured", "not yet; 'hwfacts calibrate' takes a few seconds");
    else if (!has_figures || (calibration->state != HWF_CALIBRATION_DONE && calibration->state != HWF_CALIBRATION_OFF))
        show_state(screen, "Calibration", calibration);
}
