#include "base/cleanup.h"
#include "base/text.h"
#include "model/benchmark.h"
#include "model/part.h"
#include "render/cores.h"
#include "render/show/calibration.h"

#define MAX_MATRIX_COLUMNS 16

static void show_table(struct hwf_screen *screen, const char *heading, struct hwf_table *table)
{
    if (table->cells.count > 0)
        hwf_screen_heading(screen, "%s", heading);
    hwf_screen_table(screen, table);
}

static void show_cores(struct hwf_screen *screen, const struct hwf_facts *facts)
{
    struct hwf_table table = HWF_TABLE("benchmark", ">kind", ">cores", ">median", ">highest", ">lowest", "on");
    size_t kinds = HWF_MAX(facts->topology.core_kinds.count, 1);

    HWF_EACH_BENCHMARK(benchmark)
        for (size_t kind = 0; (benchmark->scopes & HWF_SCOPE_EACH_CORE) && kind < kinds; kind++) {
            struct hwf_core_fold fold = hwf_fold_cores(facts, benchmark->name, (int64_t)kind);
            if (fold.count == 0)
                continue;
            hwf_table_text(&table, benchmark->name);
            hwf_table_integer(&table, (struct hwf_integer){kinds > 1, (int64_t)kind});
            hwf_table_cell(&table, "%zu", fold.count);
            hwf_table_text(&table, hwf_format_figure(hwf_number(fold.median), benchmark->unit).text);
            hwf_table_text(&table,
                           hwf_format_figure((struct hwf_number){fold.count > 1, fold.most}, benchmark->unit).text);
            hwf_table_text(&table,
                           hwf_format_figure((struct hwf_number){fold.count > 1, fold.least}, benchmark->unit).text);
            hwf_table_text(&table, hwf_part_numbered(HWF_PART_CORE, fold.least_core).text);
        }
    show_table(screen, "Each core, with all at work", &table);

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
            char read_name[16], latency_name[16];

            snprintf(read_name, sizeof read_name, "l%d_read", level);
            snprintf(latency_name, sizeof latency_name, "l%d_latency", level);
            const struct hwf_result *read = hwf_calibration_find(&facts->calibration, read_name, device.text);
            const struct hwf_result *latency = hwf_calibration_find(&facts->calibration, latency_name, device.text);
            if (!read && !latency)
                continue;
            hwf_table_text(&table, device.text);
            hwf_table_cell(&table, "L%d", level);
            hwf_table_result(&table, read);
            hwf_table_result(&table, latency);
        }
    show_table(screen, "Caches, from one core", &table);
}

static void show_numa_nodes(struct hwf_screen *screen, const struct hwf_facts *facts)
{
    static const char *const names[] = {"memory_read", "memory_write", "memory_copy", "memory_triad", "memory_latency"};
    struct hwf_table table = HWF_TABLE("node", ">read", ">write", ">copy", ">triad", ">latency");

    HWF_EACH(node, facts->topology.numa_nodes) {
        const struct hwf_result *results[HWF_COUNT(names)];
        bool news = false;
        struct hwf_part_text device = hwf_part_numbered(HWF_PART_NUMA, node->id);

        for (size_t i = 0; i < HWF_COUNT(names); i++) {
            const struct hwf_result *whole = hwf_calibration_find(&facts->calibration, names[i], "node");
            results[i] = hwf_calibration_find(&facts->calibration, names[i], device.text);
            /* The only node's figures are the whole machine's, which stand above. */
            news |= results[i] && (!whole || whole->value.value != results[i]->value.value);
        }
        if (!news)
            continue;
        hwf_table_text(&table, device.text);
        for (size_t i = 0; i < HWF_COUNT(names); i++)
            hwf_table_result(&table, results[i]);
    }
    show_table(screen, "Each NUMA node, with its own memory", &table);
}

struct matrix {
    const char *benchmark;
    const char *heading;
    double scale;
    const char *corner;
};

static void add_cell(struct hwf_table *table, const struct hwf_calibration *calibration, const struct matrix *matrix,
                     char *device, char *peer)
{
    struct hwf_result key = {(char *)matrix->benchmark, device, peer};

    HWF_EACH(result, calibration->results) {
        if (!hwf_result_same_figure(result, &key))
            continue;
        double value = result->value.value * matrix->scale;
        if (hwf_result_is_usable(result))
            hwf_table_cell(table, "%.*f", value < 99.95 ? 1 : 0, value);
        else
            hwf_table_cell(table, result->value.known ? "(%.0f)" : "WRONG", value);
        return;
    }
    hwf_table_text(table, NULL);
}

static void add_once(struct hwf_strings *names, const char *name)
{
    if (!hwf_strings_contain(names, name))
        hwf_strings_add(names, name);
}

/* The columns are numbers alone, so that many fit a line. */
static void show_columns(struct hwf_screen *screen, const struct hwf_calibration *calibration,
                         const struct matrix *matrix, const struct hwf_strings *rows, char **columns, size_t count)
{
    const char *headings[MAX_MATRIX_COLUMNS + 2] = {matrix->corner};
    struct hwf_short_text texts[MAX_MATRIX_COLUMNS];
    struct hwf_table table = {headings};

    for (size_t i = 0; i < count; i++) {
        const char *colon = strchr(columns[i], ':');
        int64_t number = 0;

        hwf_text_to_integer(colon ? colon + 1 : "", 10, &number);
        snprintf(texts[i].text, sizeof texts[i].text, ">%lld", (long long)number);
        headings[i + 1] = texts[i].text;
    }
    HWF_EACH(row, *rows) {
        hwf_table_text(&table, *row);
        for (size_t i = 0; i < count; i++)
            add_cell(&table, calibration, matrix, *row, columns[i]);
    }
    hwf_screen_table(screen, &table);
}

static void show_matrix(struct hwf_screen *screen, const struct hwf_calibration *calibration,
                        const struct matrix *matrix)
{
    HWF_AUTO_STRINGS struct hwf_strings rows = {0}, columns = {0};
    size_t fitting = (screen->columns > 0 ? HWF_MAX(screen->columns, 40) : 80) / 6 - 3;
    size_t width = HWF_MIN(fitting, MAX_MATRIX_COLUMNS);

    HWF_EACH(result, calibration->results)
        if (hwf_text_equal(result->name, matrix->benchmark) && result->device && result->peer) {
            add_once(&rows, result->device);
            add_once(&columns, result->peer);
        }
    hwf_strings_sort(&rows);
    hwf_strings_sort(&columns);
    if (rows.count > 0)
        hwf_screen_heading(screen, "%s", matrix->heading);
    for (size_t first = 0; first < columns.count; first += width)
        show_columns(screen, calibration, matrix, &rows, columns.items + first, HWF_MIN(width, columns.count - first));
}

void hwf_show_parts(struct hwf_screen *screen, const struct hwf_facts *facts)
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
