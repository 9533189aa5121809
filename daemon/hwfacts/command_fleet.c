#include "base/clock.h"
#include "base/text.h"
#include "fleet/summary.h"
#include "nodes.h"
#include "prometheus.h"
#include "render/page/fleet_report.h"
#include "render/sections.h"
#include "render/show/fleet.h"

static int check_options(const struct cli *cli)
{
    bool has_prometheus = cli_option(cli, "prometheus");

    if (has_prometheus == cli_has_many_nodes(cli))
        return CLI_FAIL(EXIT_USAGE, "name the nodes in one way: --hosts 'n[01-16]', --from DIR, or --prometheus "
                                    "http://localhost:9090");
    if (has_prometheus && cli_option(cli, "report"))
        return CLI_FAIL(EXIT_USAGE, "--report needs more than Prometheus has; give --hosts or --from");
    if (!has_prometheus && cli_option(cli, "token-file"))
        return CLI_FAIL(EXIT_USAGE, "--token-file goes with --prometheus");
    if (cli->json && cli_option(cli, "csv"))
        return CLI_FAIL(EXIT_USAGE, "--json and --csv both go to standard output; give one of them");
    return EXIT_OK;
}

static int print(const struct cli *cli, const struct hwf_fleet *fleet)
{
    struct hwf_screen screen = cli_screen();

    if (cli->json) {
        HWF_AUTO_JSON json_t *document = hwf_document(hwf_record_to_json(&hwf_fleet_record, fleet));
        return cli_print_json(document);
    }
    if (cli_option(cli, "csv"))
        hwf_write_fleet_csv(fleet, &screen.text);
    else if (cli_option(cli, "prometheus"))
        hwf_show_recorded_fleet(&screen, fleet);
    else
        hwf_show_fleet(&screen, fleet);
    return cli_print_screen(&screen);
}

static int write_report(const char *path, const struct hwf_fleet *fleet)
{
    HWF_AUTO_BUFFER struct hwf_buffer report = {0};

    hwf_write_fleet_report(fleet, hwf_time_now(), &report);
    return cli_write_file(path, &report);
}

/* A report that cannot be written does not keep the answer from being printed. */
static int tell(const struct cli *cli, const struct hwf_fleet *fleet)
{
    static const int exit_statuses[] = {[HWF_STATUS_OK] = EXIT_OK,
                                        [HWF_STATUS_WARNING] = EXIT_WARNING,
                                        [HWF_STATUS_CRITICAL] = EXIT_CRITICAL,
                                        [HWF_STATUS_UNKNOWN] = EXIT_UNKNOWN};
    const char *path = cli_option(cli, "report");

    int written = path ? write_report(path, fleet) : EXIT_OK;
    int printed = print(cli, fleet);
    if (cli->json || cli_option(cli, "csv"))
        HWF_EACH(warning, fleet->warnings)
            cli_note("Prometheus's answer may be partial: %s", *warning);
    return written != EXIT_OK ? written : printed != EXIT_OK ? printed : exit_statuses[hwf_fleet_status(fleet)];
}

static int run(struct cli *cli)
{
    HWF_CLEANUP(hwf_comparison_freep) struct hwf_comparison *comparison = NULL;
    HWF_CLEANUP(hwf_fleet_clear) struct hwf_fleet recorded = {0};

    int status = check_options(cli);
    if (status == EXIT_OK)
        status = cli_has_many_nodes(cli) ? cli_compare_nodes(cli, &comparison) : prometheus_read_fleet(cli, &recorded);
    return status == EXIT_OK ? tell(cli, comparison ? hwf_comparison_fleet(comparison) : &recorded) : status;
}

static void more_help(void)
{
    puts("The exit status is 2 where a node is critical; else 3 where one did not answer or cannot tell, or "
         "Prometheus's\n"
         "answer is partial; else 1 where one has a warning, was never measured, or falls short of its class.");
}

static const struct cli_option options[] = {
    {"csv", NULL, "Print a row for each node, for a spreadsheet."},
    {"report", "FILE", "Also write one self-contained HTML report, with each node's figures and tests."},
    {"prometheus", "URL", "Ask the Prometheus that has the nodes' metrics and the rules, and not the nodes."},
    {"token-file", "FILE", "Send Prometheus the bearer token in FILE."},
    {0},
};

const struct command fleet_command = {
    .name = "fleet",
    .usage = "--hosts LIST | --from DIR | --prometheus URL",
    .summary = "Give the status of many nodes, and name each that falls short of its class, and why.",
    .options = options,
    .many_nodes = true,
    .more_help = more_help,
    .run = run,
};
