#include "base/cleanup.h"
#include "base/text.h"
#include "options.h"
#include "render/export/slurm_diff.h"
#include "source.h"

static int print_differences(struct cli *cli, const char *path, json_t *differences)
{
    bool agrees = json_array_size(differences) == 0;

    if (cli->json) {
        HWF_AUTO_JSON json_t *document = json_pack("{s:i, s:b, s:O}", "schema_version", HWF_SCHEMA_VERSION, "agrees",
                                                   agrees, "differences", differences);
        return cli_print_json(document);
    }

    /* One line each, led by FILE:LINE as editors and grep expect. */
    struct hwf_screen screen = cli_screen();
    screen.columns = 0;
    if (agrees)
        hwf_screen_heading(&screen, "%s agrees with this node", path);
    for (size_t i = 0; i < json_array_size(differences); i++) {
        const json_t *difference = json_array_get(differences, i);
        const char *place = json_string_value(json_object_get(difference, "place"));
        HWF_AUTO_FREE char *raw =
            hwf_text_format("%s: %s", place ? place : path, json_string_value(json_object_get(difference, "message")));
        HWF_AUTO_FREE char *line = raw ? hwf_text_printable(raw) : NULL;

        hwf_buffer_printf(&screen.text, "%s\n", line ? line : "out of memory");
    }
    return cli_print_screen(&screen);
}

static int run_diff(struct cli *cli, const char *path)
{
    HWF_CLEANUP(hwf_config_clear) struct hwf_config config = {0};
    HWF_CLEANUP(hwf_slurm_conf_clear) struct hwf_slurm_conf conf = {0};
    HWF_AUTO_STRINGS struct hwf_strings notes = {0};
    HWF_AUTO_FACTS struct hwf_facts facts = {0};
    HWF_AUTO_JSON json_t *differences = NULL;
    struct hwf_error error;

    /* The file is read by the command and not by a daemon, so here the flags are laid over [export]. */
    if (hwf_config_load(&cli->source->config, &config, &error) < 0)
        return CLI_FAIL(EXIT_USAGE, "%s", error.message);
    int status = options_apply(cli, &config.export);
    if (status != EXIT_OK)
        return status;
    if (hwf_slurm_conf_read(path, &conf, &notes, &error) < 0)
        return CLI_FAIL(EXIT_USAGE, "%s", error.message);
    status = cli_facts(cli, true, &facts);
    if (status != EXIT_OK)
        return status;
    if (hwf_slurm_diff(&conf, &facts, &config.export, &differences, &notes, &error) < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "%s", error.message);

    HWF_EACH(note, notes)
        cli_note("%s", *note);
    status = print_differences(cli, path, differences);
    return status == EXIT_OK && json_array_size(differences) > 0 ? EXIT_WARNING : status;
}

static int run(struct cli *cli)
{
    struct hwf_error error;

    const struct hwf_export *format =
        hwf_find_row(hwf_exports, sizeof *format, cli->arguments.items[0], "format", &error);
    if (!format)
        return CLI_FAIL(EXIT_USAGE, "%s", error.message);
    if (cli_option(cli, "diff") && strcmp(format->name, "slurm") != 0)
        return CLI_FAIL(EXIT_USAGE, "--diff reads a slurm.conf; use it with 'hwfacts export slurm'");
    if (cli_option(cli, "diff"))
        return run_diff(cli, cli_option(cli, "diff"));

    HWF_AUTO_FREE char *route = hwf_text_format("/export/%s", format->name);
    if (!route)
        return CLI_FAIL(EXIT_UNKNOWN, "out of memory");
    struct hwf_screen screen = cli_screen();
    int status = cli_request(cli, "GET", route, cli->options, &screen.text);
    if (status == EXIT_OK)
        return cli_print_screen(&screen);
    hwf_buffer_clear(&screen.text);
    return status;
}

static void more_help(void)
{
    printf("\nFormats:\n");
    for (const struct hwf_export *format = hwf_exports; format->name; format++)
        printf("  %-16s%s\n", format->name, format->summary);
}

static const struct cli_option options[] = {
    {"diff", "FILE",
     "With the format slurm, show where this slurm.conf disagrees with the node, and exit 1 if it does."},
    {0},
};

const struct command export_command = {
    .name = "export",
    .usage = "FORMAT",
    .summary = "Describe this node in a scheduler's or another tool's format.",
    .least_arguments = 1,
    .most_arguments = 1,
    .options = options,
    .settings = hwf_export_settings_table,
    .more_help = more_help,
    .run = run,
};
