#include <fcntl.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "calibrate/test/plan.h"
#include "cli.h"
#include "render/sections.h"
#include "render/show/show.h"
#include "render/test.h"

/* Each poll is other work to a burn-in's benchmarks, so it is frequent only when the run is about to end. */
#define POLL_USEC (500 * HWF_MSEC)
#define LAST_POLL_USEC (25 * HWF_MSEC)
#define BAR_WIDTH 24
/* Without a terminal, a burn-in gets so many lines of progress, and one at least in this time. */
#define PROGRESS_LINES 10
#define MAX_SILENT_SECONDS 600

static int list_tests(struct cli *cli)
{
    struct hwf_table table = HWF_TABLE("test", "on", "checks");
    HWF_AUTO_JSON json_t *rows = json_array();
    struct hwf_screen screen = cli_screen();

    for (const struct hwf_test_type *test = hwf_test_types; test->name; test++) {
        const char *target = test->targets & HWF_TESTS_CORES ? "core" : test->targets & HWF_TESTS_GPUS ? "gpu" : "numa";

        HWF_CELLS(&table, test->name, target, test->description);
        json_array_append_new(
            rows, json_pack("{s:s, s:s, s:s}", "name", test->name, "on", target, "description", test->description));
    }
    hwf_screen_table(&screen, NULL, &table);
    if (!cli->json)
        return cli_print_screen(&screen);
    hwf_buffer_clear(&screen.text);
    HWF_AUTO_JSON json_t *document = json_pack("{s:i, s:O}", "schema_version", HWF_SCHEMA_VERSION, "tests", rows);
    return cli_print_json(document);
}

struct answer {
    json_t *document;
    struct hwf_test test;
};

static void answer_clear(struct answer *answer)
{
    json_decref(HWF_TAKE(answer->document));
    hwf_test_clear(&answer->test);
}

static int ask(struct cli *cli, const char *method, const char *path, const json_t *parameters, struct answer *answer)
{
    struct hwf_error error;

    answer_clear(answer);
    int status = cli_request_json(cli, method, path, parameters, &answer->document);
    if (status == EXIT_OK && hwf_record_from_json(&hwf_test_record, answer->document, &answer->test, &error) < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "cannot read the daemon's answer: %s", error.message);
    return status;
}

struct progress {
    bool draws;
    double printed_seconds;
    struct hwf_index told; /* the failures */
};

static void draw_bar(double share, const char *text)
{
    struct winsize size = {0};
    /* A line that wraps could not be drawn over. */
    int columns = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
    int bar = HWF_MIN(BAR_WIDTH, columns / 4);
    HWF_AUTO_BUFFER struct hwf_buffer drawing = {0};

    for (int i = 0; i < bar; i++)
        hwf_buffer_add(&drawing, i < share * bar ? "█" : "░");
    fprintf(stderr, "\r%s %.*s\033[K", hwf_buffer_text(&drawing), HWF_MAX(columns - bar - 2, 0), text);
}

static void show_progress(struct progress *progress, const struct hwf_test *test)
{
    double elapsed = test->elapsed_seconds.value, duration = test->duration_seconds.value;
    double share = fmin(fmax(elapsed / duration, 0), 1);
    HWF_AUTO_BUFFER struct hwf_buffer line = {0};

    HWF_EACH(failure, test->tests) {
        if (!test->burn_in || hwf_index_find(&progress->told, failure->name, failure->subject) >= 0)
            continue;
        hwf_index_set(&progress->told, failure->name, failure->subject, 0);
        fputs(progress->draws ? "\r\033[K" : "", stderr);
        cli_note("%s failed on %s: %s", failure->name, failure->subject, failure->message);
    }
    hwf_buffer_printf(&line, "%3.0f%%  %s left  ", 100 * share,
                      hwf_seconds_text(hwf_number(ceil(duration - elapsed))).text);
    if (test->tests.count > 0)
        hwf_buffer_printf(&line, "%zu failed", test->tests.count);
    else
        hwf_buffer_add(&line, "no failure so far");

    if (progress->draws) {
        draw_bar(share, hwf_buffer_text(&line));
    } else if (test->burn_in &&
               elapsed - progress->printed_seconds >= fmin(duration / PROGRESS_LINES, MAX_SILENT_SECONDS)) {
        progress->printed_seconds = elapsed;
        cli_note("%s", hwf_buffer_text(&line));
    }
}

static int64_t poll_usec(const struct hwf_test *test)
{
    double left_usec = (test->duration_seconds.value - test->elapsed_seconds.value) * HWF_SECOND;

    if (test->burn_in)
        return POLL_USEC;
    return test->elapsed_seconds.value > 0 ? (int64_t)fmin(fmax(left_usec, LAST_POLL_USEC), POLL_USEC) : LAST_POLL_USEC;
}

/* Follows the run until it ends. An interrupt ends it in the daemon too. */
static int follow(struct cli *cli, struct answer *answer)
{
    struct progress progress = {.draws = isatty(STDERR_FILENO) && !hwf_text_equal(getenv("TERM"), "dumb")};
    HWF_AUTO_JSON json_t *cancel = json_pack("{s:s}", "cancel", "yes");
    int64_t run_id = answer->test.started_at.usec;
    int status = EXIT_OK;

    while (status == EXIT_OK && answer->test.outcome == HWF_RUN_RUNNING) {
        show_progress(&progress, &answer->test);
        if (cli_wait(cli, poll_usec(&answer->test))) {
            status = ask(cli, "GET", "/test/progress", NULL, answer);
        } else {
            usleep(LAST_POLL_USEC);
            status = ask(cli, "POST", "/test", cancel, answer);
        }
        /* An automatic test may follow at once. The end of ours is then the last that is kept. */
        if (status == EXIT_OK && answer->test.started_at.usec != run_id)
            status = ask(cli, "GET", "/test", NULL, answer);
        if (status == EXIT_OK && answer->test.started_at.usec != run_id)
            status = CLI_FAIL(EXIT_UNKNOWN, "the daemon no longer knows of this run");
    }
    if (progress.draws)
        fputs("\r\033[K", stderr);
    hwf_index_clear(&progress.told);
    return status;
}

/* The command's own options are not the route's. */
static json_t *parameters_of(const struct cli *cli, const struct hwf_test_request *request)
{
    json_t *parameters = json_copy(cli->options);
    const char *job = getenv("SLURM_JOB_ID") ? getenv("SLURM_JOB_ID") : getenv("PBS_JOBID");

    json_object_del(parameters, "report");
    if (job && *job && !request->job)
        json_object_set_new(parameters, "job", hwf_json_text(job));
    return parameters;
}

/* Vendor libraries take seconds to answer, which a test of the host alone need not wait for. */
static bool needs_probes(const struct hwf_test_request *request)
{
    if (request->cancel || !(hwf_test_request_tests(request) & hwf_tests_of(HWF_TESTS_GPUS)))
        return false;
    if (hwf_parts_name_accelerator(&request->devices))
        return true;
    return request->devices.count == 0;
}

/* Should memory run out, the kernel is to take the test, as it would the daemon, and not somebody's work. */
static void offer_to_oom_killer(void)
{
    HWF_AUTO_FILE FILE *score = fopen("/proc/self/oom_score_adj", "we");

    if (score)
        fputs("1000", score);
}

/* Leaves the whole document in ANSWER. A run that never began is not kept, and has only its progress. */
static int run_tests(struct cli *cli, const struct hwf_test_request *request, struct answer *answer)
{
    HWF_AUTO_JSON json_t *parameters = parameters_of(cli, request);
    HWF_CLEANUP(answer_clear) struct answer whole = {0};
    HWF_AUTO_FACTS struct hwf_facts facts = {0};

    bool is_local = !cli_uses_daemon(cli);
    if (is_local)
        offer_to_oom_killer();
    int status = is_local && needs_probes(request) ? cli_facts(cli, true, &facts) : EXIT_OK;
    if (status == EXIT_OK)
        status = ask(cli, "POST", "/test", parameters, answer);
    if (status != EXIT_OK || request->cancel)
        return status;
    status = follow(cli, answer);
    if (status == EXIT_OK)
        status = ask(cli, "GET", "/test", NULL, &whole);
    if (status == EXIT_OK && whole.test.started_at.usec == answer->test.started_at.usec)
        HWF_SWAP(*answer, whole);
    else if (status == EXIT_OK && answer->test.problems.count > 0 && answer->test.elapsed_seconds.value == 0)
        return CLI_FAIL(EXIT_UNKNOWN, "nothing was tested: %s%s",
                        answer->test.problems.items[answer->test.problems.count - 1],
                        request->force ? "" : "; --force tests beside a batch job or an inhibit file");
    return status;
}

/* Opened before the run, since hours of it must not end in a mistyped path. The old content stays until then. */
static int open_report(const char *path, int *ret_fd, bool *ret_is_new)
{
    *ret_is_new = access(path, F_OK) < 0;
    *ret_fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    return *ret_fd >= 0 ? EXIT_OK : CLI_FAIL(EXIT_USAGE, "cannot write %s: %s", path, strerror(errno));
}

static int write_report(struct cli *cli, const char *path, int fd)
{
    HWF_AUTO_BUFFER struct hwf_buffer html = {0};

    int status = cli_request(cli, "GET", "/test/report", NULL, &html);
    if (status != EXIT_OK)
        return status;
    if ((ftruncate(fd, 0) < 0 && errno != EINVAL) || dprintf(fd, "%s", hwf_buffer_text(&html)) < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "cannot write %s: %s; 'hwfacts test --last --report FILE' tries again", path,
                        strerror(errno));
    return EXIT_OK;
}

static int print_run(struct cli *cli, const struct answer *answer)
{
    if (cli->json)
        return cli_print_json(answer->document);

    struct hwf_screen screen = cli_screen();
    hwf_show_test_run(&screen, &answer->test);
    return cli_print_screen(&screen);
}

/* A script that reads the verdict gets one whatever happened. */
static void print_unknown(const struct cli *cli)
{
    HWF_CLEANUP(hwf_test_clear)
    struct hwf_test test = {.outcome = HWF_RUN_STOPPED, .tests.known = true, .parts.known = true};

    if (!cli->json || hwf_strings_add(&test.problems, cli_last_note()) < 0)
        return;
    HWF_AUTO_JSON json_t *document = hwf_document(hwf_record_to_json(&hwf_test_record, &test));
    cli_print_json(document);
}

static int test(struct cli *cli, const struct hwf_test_request *request)
{
    const char *path = cli_option(cli, "report");
    HWF_CLEANUP(answer_clear) struct answer answer = {0};
    HWF_AUTO_CLOSE int fd = -1;
    bool is_new = false;

    int status = path ? open_report(path, &fd, &is_new) : EXIT_OK;
    if (status == EXIT_OK)
        status = cli_option(cli, "last") ? ask(cli, "GET", "/test", NULL, &answer) : run_tests(cli, request, &answer);
    if (status == EXIT_UNKNOWN)
        print_unknown(cli);
    if (status != EXIT_OK || request->cancel) {
        if (fd >= 0 && is_new)
            unlink(path);
        return status;
    }

    int reported = path ? write_report(cli, path, fd) : EXIT_OK, printed = print_run(cli, &answer);
    if (answer.test.verdict == HWF_VERDICT_FAIL)
        return EXIT_CRITICAL;
    return answer.test.verdict == HWF_VERDICT_PASS && reported == EXIT_OK && printed == EXIT_OK ? EXIT_OK
                                                                                                : EXIT_UNKNOWN;
}

static int run_test(struct cli *cli)
{
    struct hwf_test_request request = {0};

    if (cli_option(cli, "list"))
        return list_tests(cli);
    if (cli_option(cli, "last") && json_object_size(cli->options) > (cli_option(cli, "report") ? 2 : 1))
        return CLI_FAIL(EXIT_USAGE, "--last runs no test, so it goes with --report and --json alone");
    int status = cli_settings(cli, &request);
    if (status == EXIT_OK)
        status = test(cli, &request);
    hwf_settings_clear(hwf_test_request_table, &request);
    return status;
}

static const struct cli_option options[] = {
    {"report", "FILE", "Also write a report for the vendor, as one HTML file."},
    {"last", NULL, "Give the last test again, and run none."},
    {"list", NULL, "List the tests, and run none."},
    {0},
};

const struct command test_command = {
    .name = "test",
    .summary = "Test whether the CPUs, the memory and the GPUs compute rightly.",
    .options = options,
    .settings = hwf_test_request_table,
    .run = run_test,
};
