/* hwfacts check: a monitoring plugin, for Nagios, Icinga, NHC and the Slurm health check program. */
#include <sys/stat.h>

#include "assess/resume.h"
#include "base/cleanup.h"
#include "base/json.h"
#include "base/text.h"
#include "cli.h"
#include "node/output_files.h"
#include "node/paths.h"
#include "source.h"

#define BASELINE_FILE "baseline.json"

static const struct {
    const char *word;
    int exit_status;
} verdicts[] = {
    [HWF_STATUS_OK] = {"OK", EXIT_OK},
    [HWF_STATUS_WARNING] = {"WARNING", EXIT_WARNING},
    [HWF_STATUS_CRITICAL] = {"CRITICAL", EXIT_CRITICAL},
    [HWF_STATUS_UNKNOWN] = {"UNKNOWN", EXIT_UNKNOWN},
};

/* A bar would start the performance data. */
static void print_text(const char *text)
{
    HWF_AUTO_FREE char *printable = hwf_text_printable(text ? text : "");

    for (const char *c = printable; c && *c; c++)
        putchar(*c == '|' ? '/' : *c);
}

static void print_finding(const struct hwf_finding *finding)
{
    print_text(finding->code);
    fputs(":", stdout);
    print_text(finding->subject);
    fputs(": ", stdout);
    print_text(finding->message);
}

static void print_first_line(const struct hwf_health *health)
{
    size_t counts[HWF_COUNT(verdicts)] = {0};

    printf("HWFACTS %s - ", verdicts[health->status].word);
    if (health->findings.count == 0) {
        fputs("no findings; class ", stdout);
        print_text(health->class);
    } else {
        print_finding(&health->findings.items[0]);
    }
    if (health->findings.count > 1)
        printf(" (and %zu more)", health->findings.count - 1);

    HWF_EACH(finding, health->findings)
        counts[finding->severity]++;
    printf(" | critical=%zu;;0;0 warning=%zu;0;;0 unknown=%zu;;;0 silenced=%zu;;;0\n", counts[HWF_STATUS_CRITICAL],
           counts[HWF_STATUS_WARNING], counts[HWF_STATUS_UNKNOWN], health->silenced.count);
}

static void print_report(const struct hwf_health *health)
{
    print_first_line(health);
    HWF_EACH(finding, health->findings) {
        printf("%s ", hwf_status_names[finding->severity]);
        print_finding(finding);
        fputs("\n  ", stdout);
        print_text(finding->action);
        fputs("\n", stdout);
    }
    HWF_EACH(finding, health->silenced) {
        fputs("silenced ", stdout);
        print_finding(finding);
        fputs("\n", stdout);
    }
    HWF_EACH(advice, health->advice) {
        fputs("advice ", stdout);
        print_finding(
            &(struct hwf_finding){.code = advice->code, .subject = advice->subject, .message = advice->message});
        fputs("\n", stdout);
    }
}

static bool exists(const char *directory, const char *name, struct stat *ret)
{
    HWF_AUTO_FREE char *path = directory ? hwf_text_format("%s/%s", directory, name) : NULL;

    return path && stat(path, ret ? ret : &(struct stat){0}) == 0;
}

static bool daemon_has_run_in(const char *runtime_directory)
{
    return exists(runtime_directory, "control", NULL) || exists(runtime_directory, HWF_STATUS_FILE, NULL);
}

static bool system_has_daemon(void)
{
    struct stat baseline;

    /* A baseline that root owns may come from the command. */
    return !getenv("HWFACTS_DAEMON") &&
           (daemon_has_run_in(HWF_SYSTEM_RUNTIME_DIRECTORY) ||
            (exists(HWF_SYSTEM_STATE_DIRECTORY, BASELINE_FILE, &baseline) && baseline.st_uid != 0));
}

/* NULL where a daemon answers, for a recording without state, and where the configuration is wrong. */
static char *local_state_directory(struct cli *cli)
{
    HWF_CLEANUP(hwf_config_clear) struct hwf_config config = {0};

    if (cli_uses_daemon(cli) || hwf_config_load(&cli->source->config, &config, NULL) < 0)
        return NULL;
    return HWF_TAKE(config.node.state_directory);
}

/* Any machine equals a baseline that is taken now, so that must not stand in for the one that a dead daemon has. */
static int refuse_fresh_baseline(const struct cli *cli, const char *directory)
{
    HWF_AUTO_FREE char *runtime_directory = hwf_default_runtime_directory(directory);
    HWF_AUTO_FREE char *usual = hwf_default_state_directory();
    bool is_users_own = hwf_text_equal(directory, usual) && !hwf_text_equal(directory, HWF_SYSTEM_STATE_DIRECTORY);

    if (!directory || cli->source->local)
        return EXIT_OK;
    bool has_baseline = exists(directory, BASELINE_FILE, NULL);
    if (system_has_daemon() ? has_baseline && !is_users_own : has_baseline || !daemon_has_run_in(runtime_directory))
        return EXIT_OK;
    return CLI_FAIL(EXIT_UNKNOWN,
                    "hwfactsd does not answer, and its baseline is not in %s; start the daemon, or check without it "
                    "by --local",
                    directory);
}

/* The same holds for a baseline that is taken anew at every run. What is critical even so stays critical. */
static int require_kept_baseline(const char *directory, const json_t *document)
{
    const char *status = json_string_value(json_object_get(document, "status"));

    if (!directory || exists(directory, BASELINE_FILE, NULL) ||
        hwf_text_equal(status, hwf_status_names[HWF_STATUS_CRITICAL]) ||
        hwf_text_equal(status, hwf_status_names[HWF_STATUS_UNKNOWN]))
        return EXIT_OK;
    return CLI_FAIL(EXIT_UNKNOWN,
                    "no baseline can be kept in %s, so no change would be noticed; make it writable, or name "
                    "another folder with --state-dir",
                    directory);
}

/* A program that asked for a document gets one, as it does for any other reason why hwfacts cannot tell. */
static int print_no_baseline(const struct cli *cli, int status)
{
    HWF_AUTO_JSON json_t *document =
        json_pack("{s:i, s:s, s:n, s:[{s:s, s:s, s:s, s:o, s:s, s:s, s:s}]}", "schema_version", HWF_SCHEMA_VERSION,
                  "status", "unknown", "class", "findings", "code", "baseline_unreadable", "severity", "unknown",
                  "subject", "baseline", "message", hwf_json_text(cli_last_note()), "expected", "readable", "actual",
                  "unreadable", "remedy", "configure");

    if (status != EXIT_OK && cli->json && !cli_option(cli, "drained-for"))
        cli_print_json(document);
    return status;
}

static int fetch(struct cli *cli, const char *path, json_t **ret)
{
    HWF_AUTO_FREE char *directory = local_state_directory(cli);

    int status = print_no_baseline(cli, refuse_fresh_baseline(cli, directory));
    if (status == EXIT_OK)
        status = cli_request_json(cli, "GET", path, cli->options, ret);
    return status != EXIT_OK ? status : print_no_baseline(cli, require_kept_baseline(directory, *ret));
}

/* This and check_resume() print the verdict unless JSON is wanted. RET_VERDICT is its exit status. */
static int check_health(struct cli *cli, json_t **ret_document, int *ret_verdict)
{
    HWF_CLEANUP(hwf_health_clear) struct hwf_health health = {0};
    struct hwf_error error;

    int status = fetch(cli, "/health", ret_document);
    if (status != EXIT_OK)
        return status;
    if (hwf_record_from_json(&hwf_health_record, *ret_document, &health, &error) < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "the answer is no health report: %s", error.message);
    if (!health.findings.known)
        return CLI_FAIL(EXIT_UNKNOWN, "the answer is no health report: it lacks the findings");

    if (!cli->json)
        print_report(&health);
    *ret_verdict = verdicts[health.status].exit_status;
    return EXIT_OK;
}

/* One line, which hwfacts-slurm-health reads. */
static void print_resume(const struct hwf_resume *resume, enum hwf_status verdict)
{
    printf("HWFACTS %s - ", verdicts[verdict].word);
    if (verdict == HWF_STATUS_CRITICAL) {
        print_text(resume->reason);
    } else if (resume->resume) {
        fputs("nothing keeps the node from service", stdout);
    } else {
        fputs(resume->status == HWF_STATUS_UNKNOWN ? "cannot tell before " : "waits for ", stdout);
        HWF_EACH(words, resume->waits_for) {
            fputs(words == resume->waits_for.items ? "" : "; and ", stdout);
            print_text(*words);
        }
    }
    fputs("\n", stdout);
}

static int check_resume(struct cli *cli, json_t **ret_document, int *ret_verdict)
{
    HWF_CLEANUP(hwf_resume_clear) struct hwf_resume resume = {0};
    struct hwf_error error = {"it lacks waits_for"};

    int status = fetch(cli, "/resume", ret_document);
    if (status != EXIT_OK)
        return status;
    if (hwf_record_from_json(&hwf_resume_record, *ret_document, &resume, &error) < 0 || !resume.waits_for.known)
        return CLI_FAIL(EXIT_UNKNOWN, "the answer does not say whether to resume: %s", error.message);

    enum hwf_status verdict =
        resume.resume || resume.status == HWF_STATUS_CRITICAL ? resume.status : HWF_STATUS_UNKNOWN;
    if (!cli->json)
        print_resume(&resume, verdict);
    *ret_verdict = verdicts[verdict].exit_status;
    return EXIT_OK;
}

static int run_check(struct cli *cli)
{
    HWF_AUTO_JSON json_t *document = NULL;
    int verdict = EXIT_UNKNOWN;

    int status = (cli_option(cli, "drained-for") ? check_resume : check_health)(cli, &document, &verdict);
    if (status != EXIT_OK && !cli->json) {
        /* Monitoring systems show standard output alone. */
        fputs("HWFACTS UNKNOWN - ", stdout);
        print_text(cli_last_note());
        fputs("\n", stdout);
    }
    if (status == EXIT_OK && cli->json)
        status = cli_print_json(document);
    return status != EXIT_OK ? status : verdict;
}

static void check_help(void)
{
    puts("The exit status is 0 for ok, 1 for a warning, 2 for a critical finding, and 3 where hwfacts cannot tell.\n"
         "With --drained-for, it is 3 too until every finding in TEXT is shown to have ended.\n"
         "An unknown option gives 64, where other monitoring plugins give 3.");
}

static const struct cli_option check_options[] = {
    {.name = "drained-for",
     .argument = "TEXT",
     .help = "Say whether a node that was drained with this reason may be resumed, or else what its reason is now."},
    {0},
};

const struct command check_command = {
    .name = "check",
    .summary = "Say whether the machine is still what it was, as a monitoring plugin does.",
    .options = check_options,
    .more_help = check_help,
    .run = run_check,
};
