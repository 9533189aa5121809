/* hwfacts baseline: shows, compares, accepts and exports what the machine is expected to be. */
#include "assess/inventory.h"
#include "assess/reference_files.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "cli.h"
#include "model/part.h"

/* What every action starts from. */
struct situation {
    struct hwf_facts facts;
    json_t *document;
    struct hwf_baseline baseline;
};

static void situation_clear(struct situation *situation)
{
    hwf_facts_clear(&situation->facts);
    json_decref(situation->document);
    hwf_baseline_clear(&situation->baseline);
}

static int request_baseline(struct cli *cli, const char *method, struct situation *situation)
{
    struct hwf_error error;

    /* That there is none yet is no fault of the command line. */
    if (cli_request_json(cli, method, "/baseline", NULL, &situation->document) != EXIT_OK) {
        HWF_EACH(finding, situation->facts.health.findings)
            if (hwf_text_equal(finding->subject, "baseline") && finding->message)
                cli_note("%s", finding->message);
        return EXIT_UNKNOWN;
    }
    if (hwf_record_from_json(&hwf_baseline_record, situation->document, &situation->baseline, &error) < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "the answer is no baseline: %s", error.message);
    return EXIT_OK;
}

static void show_origin(struct hwf_screen *screen, const struct hwf_baseline *baseline)
{
    hwf_screen_text(screen, "Class", baseline->class);
    hwf_screen_text(screen, "Machine", baseline->machine.hostname);
    hwf_screen_field(screen, baseline->accepted ? "Accepted" : "Taken", "%.19sZ",
                     hwf_format_time(baseline->taken_at).text);
}

/* Single cores would fill pages, and are left to --json. */
static void show_parts(struct hwf_screen *screen, const struct hwf_inventory *inventory, bool measured)
{
    struct hwf_table table = HWF_TABLE("PART", measured ? "BENCHMARK" : "PROPERTY", "VALUE");
    const char *previous = NULL;

    HWF_EACH(property, *inventory) {
        if (property->is_measured != measured || hwf_part_of(property->subject).type == HWF_PART_CORE)
            continue;
        HWF_CELLS(&table, hwf_text_equal(previous, property->subject) ? " " : property->subject, property->name,
                  property->expected);
        previous = property->subject;
    }
    if (previous)
        hwf_screen_line(screen, HWF_TONE_PLAIN, "%s", "");
    hwf_screen_table(screen, NULL, &table);
}

static int show(struct cli *cli, struct situation *situation)
{
    HWF_AUTO_INVENTORY struct hwf_inventory inventory = {0};

    int status = request_baseline(cli, "GET", situation);
    if (status != EXIT_OK || cli->json)
        return status != EXIT_OK ? status : cli_print_json(situation->document);
    if (hwf_inventory_of(&situation->baseline, &inventory) < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "out of memory");

    struct hwf_screen screen = cli_screen();
    hwf_screen_heading(&screen, "Baseline");
    show_origin(&screen, &situation->baseline);
    show_parts(&screen, &inventory, false);
    show_parts(&screen, &inventory, true);
    return cli_print_screen(&screen);
}

static int print_differences(const struct hwf_inventory *differences, const struct hwf_baseline *baseline,
                             const char *origin)
{
    struct hwf_table table = HWF_TABLE("PART", "PROPERTY", "EXPECTED", "NOW");
    struct hwf_screen screen = cli_screen();

    hwf_screen_heading(&screen, "%s from %s", differences->count > 0 ? "Differences" : "No difference", origin);
    show_origin(&screen, baseline);
    HWF_EACH(property, *differences)
        HWF_CELLS(&table, property->subject, property->name, property->expected ? property->expected : "none",
                  property->actual ? property->actual : "none");
    if (differences->count > 0)
        hwf_screen_line(&screen, HWF_TONE_PLAIN, "%s", "");
    hwf_screen_table(&screen, NULL, &table);
    return cli_print_screen(&screen);
}

static int print_differences_json(const struct hwf_inventory *differences)
{
    HWF_AUTO_JSON json_t *rows = json_array();

    HWF_EACH(property, *differences)
        if (json_array_append_new(rows, json_pack("{s:o, s:o, s:o, s:o}", "subject", hwf_json_text(property->subject),
                                                  "property", hwf_json_text(property->name), "expected",
                                                  hwf_json_text(property->expected), "actual",
                                                  hwf_json_text(property->actual))) < 0)
            return CLI_FAIL(EXIT_UNKNOWN, "out of memory");

    HWF_AUTO_JSON json_t *document = json_pack("{s:i, s:b, s:O}", "schema_version", HWF_SCHEMA_VERSION, "same",
                                               differences->count == 0, "differences", rows);
    return document ? cli_print_json(document) : CLI_FAIL(EXIT_UNKNOWN, "out of memory");
}

/* An idle GPU may have shed lanes, and a baseline keeps the speed only of links that were awake. */
static void forget_idle_lanes(struct hwf_pcie_link *link)
{
    link->width.known &= link->generation.known;
    HWF_EACH(hop, link->upstream_hops)
        hop->width.known &= hop->generation.known;
}

/* A file may be this machine's own export, or its previous baseline. */
static bool is_of_this_machine(const struct situation *situation)
{
    const char *theirs = situation->baseline.machine.hostname, *ours = situation->facts.topology.hostname;

    return theirs && ours && hwf_is_same_host(theirs, ours);
}

static int find_differences(const struct situation *situation, bool same_machine, struct hwf_inventory *ret)
{
    HWF_AUTO_BASELINE struct hwf_baseline present = {0};

    if (hwf_baseline_take(&situation->facts, &(struct hwf_readings){0}, true, hwf_time_now(), &present) < 0)
        return -ENOMEM;
    HWF_EACH(gpu, present.gpus.gpus)
        forget_idle_lanes(&gpu->pcie);
    return hwf_inventory_compare(&situation->baseline, &present, same_machine, ret);
}

static int compare(struct cli *cli, struct situation *situation)
{
    HWF_AUTO_INVENTORY struct hwf_inventory differences = {0};
    const char *path = cli->arguments.count > 1 ? cli->arguments.items[1] : NULL;
    struct hwf_error error;

    if (path && hwf_state_read_path(&hwf_baseline_format, path, &situation->baseline, &error) < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "%s; 'hwfacts baseline export' makes such a file", error.message);
    int status = path ? EXIT_OK : request_baseline(cli, "GET", situation);
    if (status != EXIT_OK)
        return status;
    if (find_differences(situation, !path || is_of_this_machine(situation), &differences) < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "out of memory");

    status = cli->json ? print_differences_json(&differences)
                       : print_differences(&differences, &situation->baseline, path ? path : "the baseline");
    return status == EXIT_OK && differences.count > 0 ? EXIT_WARNING : status;
}

static int accept_as_it_is(struct cli *cli, struct situation *situation)
{
    int status = request_baseline(cli, "POST", situation);
    if (status != EXIT_OK || cli->json)
        return status != EXIT_OK ? status : cli_print_json(situation->document);

    struct hwf_screen screen = cli_screen();
    hwf_screen_heading(&screen, "The machine as it is now is the baseline");
    show_origin(&screen, &situation->baseline);
    return cli_print_screen(&screen);
}

static int export(struct cli *cli, struct situation *situation)
{
    HWF_AUTO_BUFFER struct hwf_buffer text = {0};

    int status = request_baseline(cli, "GET", situation);
    if (status != EXIT_OK)
        return status;
    if (hwf_state_encode(&hwf_baseline_format, &situation->baseline, &text) < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "out of memory");

    if (situation->facts.health.status != HWF_STATUS_OK)
        cli_note("this node's health is %s: see 'hwfacts check' before you make it a reference",
                 hwf_status_names[situation->facts.health.status]);
    if (situation->baseline.figures.count == 0)
        cli_note("nothing has been measured here yet, so this reference cannot show that a node is slow");
    fputs(hwf_buffer_text(&text), stdout);
    return EXIT_OK;
}

static const struct action {
    const char *name;
    int (*run)(struct cli *cli, struct situation *situation);
    bool takes_a_file;
} actions[] = {{"show", show}, {"compare", compare, true}, {"accept", accept_as_it_is}, {"export", export}};

static int run_baseline(struct cli *cli)
{
    HWF_CLEANUP(situation_clear) struct situation situation = {0};
    const char *name = cli->arguments.count > 0 ? cli->arguments.items[0] : "show";

    for (const struct action *action = actions; action < actions + HWF_COUNT(actions); action++) {
        if (strcmp(action->name, name) != 0)
            continue;
        if (cli->arguments.count > 1 && !action->takes_a_file)
            return CLI_FAIL(EXIT_USAGE, "'baseline %s' takes no file; it writes to standard output", name);
        int status = cli_facts(cli, true, &situation.facts);
        return status != EXIT_OK ? status : action->run(cli, &situation);
    }
    return CLI_FAIL(EXIT_USAGE, "unknown action '%s'; write show, compare, accept or export", name);
}

static void baseline_help(void)
{
    puts("Actions:\n"
         "  show            Print what the machine is expected to be. This is the default.\n"
         "  compare [FILE]  List how it differs from its baseline, or from a reference; exit with 1 where it does.\n"
         "  accept          Make the machine as it is now the baseline, after a change that was meant.\n"
         "  export          Print the baseline as a reference for other nodes.");
}

const struct command baseline_command = {
    .name = "baseline",
    .usage = "[show | compare [FILE] | accept | export]",
    .summary = "Show, compare, accept or export what the machine is expected to be.",
    .most_arguments = 2,
    .more_help = baseline_help,
    .run = run_baseline,
};
