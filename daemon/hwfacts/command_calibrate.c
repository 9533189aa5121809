#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "calibrate/cpu/method.h"
#include "calibrate/results.h"
#include "calibrate/scheduler.h"
#include "cli.h"
#include "model/part.h"
#include "render/show/show.h"

/* Each poll is other work to the benchmarks, so it asks for little and not too often. */
#define POLL_USEC (50 * HWF_MSEC)
#define SUSTAINED_POLL_USEC (500 * HWF_MSEC)
#define MIN_TIME_FOR_PROBES_USEC (30 * HWF_SECOND)
#define MIN_WITHIN_USEC (100 * HWF_MSEC)
#define BAR_WIDTH 24

static int list_benchmarks(struct cli *cli)
{
    static const char *const scopes[] = {"node",      "core",      "kind", "core",    "numa",
                                         "numa pair", "core pair", "gpu",  "gpu pair"};
    struct hwf_table table = HWF_TABLE("benchmark", "on", "measures");
    HWF_AUTO_JSON json_t *rows = json_array();
    unsigned features = hwf_cpu_features();

    HWF_EACH_BENCHMARK(benchmark) {
        HWF_AUTO_BUFFER struct hwf_buffer where = {0};
        struct hwf_short_text method = hwf_benchmark_method(benchmark, features);
        json_t *names = json_array();

        for (size_t i = 0; i < HWF_COUNT(scopes); i++)
            if (benchmark->scopes & 1U << i) {
                hwf_buffer_join(&where, ", ", scopes[i]);
                json_array_append_new(names, json_string(scopes[i]));
            }
        bool lacking = !*method.text && !(benchmark->scopes & HWF_SCOPES_OF_DEVICES);
        HWF_CELLS(&table, benchmark->name, lacking ? "not on this CPU" : hwf_buffer_text(&where),
                  benchmark->description);
        json_array_append_new(rows, json_pack("{s:s, s:s, s:s, s:o, s:b, s:s?}", "name", benchmark->name, "unit",
                                              benchmark->unit, "description", benchmark->description, "scopes", names,
                                              "quick", hwf_summary_figure_of(benchmark->name) != NULL, "cpu_method",
                                              *method.text ? method.text : NULL));
    }
    struct hwf_screen screen = cli_screen();
    hwf_screen_table(&screen, NULL, &table);
    if (!cli->json)
        return cli_print_screen(&screen);
    hwf_buffer_clear(&screen.text);
    HWF_AUTO_JSON json_t *document = json_pack("{s:i, s:O}", "schema_version", HWF_SCHEMA_VERSION, "benchmarks", rows);
    return cli_print_json(document);
}

static int read_calibration(const json_t *document, struct hwf_calibration *calibration)
{
    struct hwf_error error;

    hwf_calibration_clear(calibration);
    if (hwf_record_from_json(&hwf_calibration_record, document, calibration, &error) < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "cannot read the daemon's answer: %s", error.message);
    return EXIT_OK;
}

static int ask(struct cli *cli, const char *method, const char *path, const json_t *parameters,
               struct hwf_calibration *calibration)
{
    HWF_AUTO_JSON json_t *document = NULL;

    int status = cli_request_json(cli, method, path, parameters, &document);
    return status != EXIT_OK ? status : read_calibration(document, calibration);
}

static void draw_progress(const struct hwf_calibration *calibration, int64_t elapsed_usec, bool sustained)
{
    const struct hwf_progress *progress = &calibration->progress;
    const struct hwf_run *run = &calibration->run;
    double elapsed = (double)elapsed_usec / HWF_SECOND, left = progress->seconds_left.value;
    double share = sustained ? elapsed / (elapsed + left) : (double)progress->steps_done.value / progress->steps.value;
    HWF_AUTO_FREE char *step = hwf_text_printable(progress->step ? progress->step : "");
    HWF_AUTO_BUFFER struct hwf_buffer line = {0};
    struct winsize size = {0};

    share = fmin(fmax(share, 0), 1);
    hwf_buffer_printf(&line, " %3.0f%%  %s left  %s", 100 * share,
                      hwf_format_duration((int64_t)ceil(fmin(fmax(left, 1), 1e9)) * HWF_SECOND).text, step ? step : "");
    for (size_t i = run->trace.count; i-- > 0;)
        if (hwf_text_equal(run->trace.items[i].name, run->trace.items[0].name)) {
            hwf_buffer_printf(&line, "  %s",
                              hwf_format_figure(run->trace.items[i].value, run->trace.items[i].unit).text);
            break;
        }

    /* A line that wraps could not be drawn over. */
    int columns = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
    int bar = HWF_MIN(BAR_WIDTH, columns / 4);
    HWF_AUTO_BUFFER struct hwf_buffer drawing = {0};
    for (int i = 0; i < bar; i++)
        hwf_buffer_add(&drawing, i < share * bar ? "█" : "░");
    fprintf(stderr, "\r%s%.*s\033[K", hwf_buffer_text(&drawing), columns - bar - 1, hwf_buffer_text(&line));
}

/* Follows the run until it ends. An interrupt ends it in the daemon too. */
static int follow(struct cli *cli, const struct hwf_calibration_request *request, struct hwf_calibration *calibration)
{
    bool draws = isatty(STDERR_FILENO) && !hwf_text_equal(getenv("TERM"), "dumb");
    bool sustained = request->sustained_usec > 0;
    int64_t started = hwf_monotonic_usec(), run_id = calibration->run.started_at.usec;
    int status = EXIT_OK;

    while (status == EXIT_OK && calibration->run.outcome == HWF_RUN_RUNNING) {
        HWF_AUTO_JSON json_t *cancel = json_pack("{s:s}", "cancel", "yes");

        if (draws)
            draw_progress(calibration, hwf_monotonic_usec() - started, sustained);
        if (cli_wait(cli, sustained ? SUSTAINED_POLL_USEC : POLL_USEC))
            status = ask(cli, "GET", "/calibration/progress", NULL, calibration);
        else
            status = ask(cli, "POST", "/calibration", cancel, calibration);
        if (status == EXIT_OK && calibration->run.started_at.usec != run_id)
            status = CLI_FAIL(EXIT_UNKNOWN, "the daemon no longer knows of this run");
    }
    if (draws)
        fputs("\r\033[K", stderr);
    return status;
}

/* Leaves the results of this run alone in CALIBRATION, those that the cache did not take included. */
static void keep_own_results(struct hwf_calibration *calibration, const struct hwf_calibration_request *request)
{
    size_t kept = 0;

    HWF_EACH(result, calibration->results) {
        HWF_EACH(discarded, calibration->run.discarded)
            if (hwf_result_same_figure(result, discarded)) {
                hwf_result_clear(result);
                hwf_record_fill(&hwf_result_record, result, discarded);
            }
        bool other_part = request->devices.count > 0 && hwf_part_of(result->device).class->on_host &&
                          !hwf_strings_contain(&request->devices, result->device);
        if (result->measured_at.usec >= calibration->run.started_at.usec && !other_part)
            calibration->results.items[kept++] = *result;
        else
            hwf_result_clear(result);
    }
    calibration->results.count = kept;
}

/* Says what went wrong. Running out of time is what --within asks for, and a prolog that fails drains its node. */
static int judge(const struct hwf_calibration *calibration, const struct hwf_calibration_request *request)
{
    const struct hwf_run *run = &calibration->run;
    size_t disturbed = 0, wrong = 0, unsure = 0;

    HWF_EACH(result, calibration->results) {
        disturbed += result->quality == HWF_QUALITY_DISTURBED;
        unsure += !result->sure && result->windows.value > 1 && hwf_text_equal(result->device, "node");
        if (hwf_result_is_wrong(result) && result->name && result->device && wrong++ < 8)
            cli_note("%s on %s gave a wrong answer", result->name, result->device);
    }
    HWF_EACH(limit, calibration->limits)
        if (!hwf_strings_contain(&run->problems, *limit))
            cli_note("%s", *limit);
    HWF_EACH(problem, run->problems)
        cli_note("%s%s",
                 run->outcome == HWF_RUN_STOPPED && problem == run->problems.items + run->problems.count - 1
                     ? "the run was stopped: "
                     : "",
                 *problem);
    if (disturbed > 0)
        cli_note("other work disturbed %zu of %zu results, which therefore replace no earlier ones", disturbed,
                 calibration->results.count);
    if (unsure > 0 && request->repeat)
        cli_note("the windows of %zu of the node's figures did not agree in time", unsure);
    if (run->outcome == HWF_RUN_OUT_OF_TIME)
        cli_note("the time is up; the next run goes on from here");

    if (wrong > 0)
        return EXIT_CRITICAL;
    if (request->within_usec > 0 || run->problems.count == 0)
        return EXIT_OK;
    return run->outcome == HWF_RUN_STOPPED || calibration->results.count == 0 ? EXIT_UNKNOWN : EXIT_WARNING;
}

static int report(struct cli *cli, const struct hwf_calibration_request *request, struct hwf_facts *facts)
{
    HWF_AUTO_JSON json_t *document = NULL;

    int status = cli_request_json(cli, "GET", "/calibration", NULL, &document);
    if (status == EXIT_OK)
        status = read_calibration(document, &facts->calibration);
    if (status != EXIT_OK)
        return status;
    keep_own_results(&facts->calibration, request);

    if (cli->json) {
        status = cli_print_json(document);
    } else {
        struct hwf_screen screen = cli_screen();
        if (facts->calibration.run.trace.count > 0)
            hwf_show_trace(&screen, &facts->calibration.run);
        else
            hwf_show_results(&screen, facts);
        if (screen.text.length > 0 && request->quick && !request->repeat && request->within_usec == 0 &&
            request->sustained_usec == 0)
            hwf_screen_heading(&screen, "This is one look. With --repeat, each figure is measured until it is sure.");
        if (screen.text.length == 0 && facts->calibration.run.outcome == HWF_RUN_COMPLETE && request->within_usec > 0 &&
            facts->calibration.run.problems.count == 0)
            hwf_screen_heading(&screen, "All results are fresh.");
        status = cli_print_screen(&screen);
    }
    return status != EXIT_OK ? status : judge(&facts->calibration, request);
}

/* Vendor libraries take seconds to answer, which neither the summary nor a short prolog has. */
static bool needs_probes(const struct hwf_calibration_request *request)
{
    if (hwf_parts_name_accelerator(&request->devices))
        return true;
    if (request->devices.count > 0 || request->quick || request->sustained_usec > 0 || request->cancel ||
        (request->within_usec > 0 && request->within_usec < MIN_TIME_FOR_PROBES_USEC))
        return false;
    HWF_EACH(name, request->only)
        if (hwf_benchmark_find(*name)->scopes & HWF_SCOPES_OF_DEVICES)
            return true;
    return request->only.count == 0;
}

static int measure(struct cli *cli, const struct hwf_calibration_request *request)
{
    HWF_AUTO_FACTS struct hwf_facts facts = {0};
    int64_t started = hwf_monotonic_usec();

    int status = cli_facts(cli, needs_probes(request), &facts);
    /* Finding out about the machine counts towards the time. */
    int64_t left = HWF_MAX(request->within_usec - (hwf_monotonic_usec() - started), MIN_WITHIN_USEC);
    if (request->within_usec > 0)
        json_object_set_new(cli->options, "within", json_sprintf("%lldms", (long long)(left / HWF_MSEC)));
    const char *job = getenv("SLURM_JOB_ID") ? getenv("SLURM_JOB_ID") : getenv("PBS_JOBID");
    if (request->within_usec > 0 && job && !request->job)
        json_object_set_new(cli->options, "job", hwf_json_text(job));
    if (status == EXIT_OK)
        status = ask(cli, "POST", "/calibration", cli->options, &facts.calibration);
    if (status != EXIT_OK || request->cancel)
        return status;
    status = follow(cli, request, &facts.calibration);
    return status != EXIT_OK ? status : report(cli, request, &facts);
}

static int run_calibrate(struct cli *cli)
{
    struct hwf_calibration_request request = {0};

    if (cli_option(cli, "list"))
        return list_benchmarks(cli);
    int status = cli_settings(cli, &request);
    if (status == EXIT_OK)
        status = measure(cli, &request);
    hwf_settings_clear(hwf_calibration_request_table, &request);
    return status;
}

static const struct cli_option options[] = {
    {"list", NULL, "List the benchmarks, and measure nothing."},
    {0},
};

const struct command calibrate_command = {
    .name = "calibrate",
    .summary = "Measure the node now, whatever else it is doing.",
    .options = options,
    .settings = hwf_calibration_request_table,
    .run = run_calibrate,
};
