#include "base/cleanup.h"
#include "base/json.h"
#include "base/text.h"
#include "nodes.h"
#include "options.h"
#include "render/export/cluster.h"
#include "render/export/node_groups.h"
#include "render/export/slurm_diff.h"
#include "source.h"

/* What a run over many nodes has gathered. One of CLUSTER and DIFF is set. */
struct many {
    struct hwf_cluster *cluster;
    struct hwf_slurm_diff *diff;
    json_t *unreachable;      /* names */
    json_t *nodes_by_problem; /* those that did not answer, or that cannot be compared */
    size_t answered;
};

static void many_clear(struct many *many)
{
    hwf_cluster_freep(&many->cluster);
    hwf_slurm_diff_freep(&many->diff);
    json_decref(many->unreachable);
    json_decref(many->nodes_by_problem);
}

static int visit(const struct hwf_node_report *node, void *userdata)
{
    struct many *many = userdata;
    HWF_AUTO_FREE char *name = hwf_export_short_name(node->name);
    struct hwf_error error;

    if (!name)
        return -ENOMEM;
    if (!node->facts)
        return json_array_append_new(many->unreachable, hwf_json_text(node->name)) < 0
                   ? -ENOMEM
                   : hwf_export_add_node(many->nodes_by_problem, node->reason, node->name);
    many->answered++;
    if (many->cluster)
        return hwf_cluster_add(many->cluster, node);

    int r = hwf_slurm_diff_add(many->diff, name, node->facts, &error);
    return r == -ENODATA ? hwf_export_add_node(many->nodes_by_problem, error.message, name) : r;
}

static void print_notes(const struct hwf_strings *notes, const char *prefix)
{
    HWF_EACH(note, *notes)
        cli_note("%s%s", prefix, *note);
}

static int read_nodes(struct cli *cli, struct many *many)
{
    HWF_AUTO_STRINGS struct hwf_strings problems = {0};

    many->unreachable = json_array();
    many->nodes_by_problem = json_object();
    int status = cli_each_node(cli, visit, many);
    if (status != EXIT_OK)
        return status;
    if (hwf_export_list_nodes(many->nodes_by_problem, &problems) < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "out of memory");
    print_notes(&problems, "left out ");
    return EXIT_OK;
}

/* A file that lacks nodes must not pass for the whole. */
static int status_of(const struct many *many, bool all_is_well)
{
    return json_object_size(many->nodes_by_problem) > 0 ? EXIT_UNKNOWN : all_is_well ? EXIT_OK : EXIT_WARNING;
}

static int print_differences(struct cli *cli, const char *path, json_t *differences, const struct many *many)
{
    bool agrees = json_array_size(differences) == 0 && status_of(many, true) == EXIT_OK;

    if (cli->json) {
        HWF_AUTO_JSON json_t *document =
            json_pack("{s:i, s:b, s:O, s:O*}", "schema_version", HWF_SCHEMA_VERSION, "agrees", agrees, "differences",
                      differences, "unreachable", many->unreachable);
        return cli_print_json(document);
    }

    /* One line each, led by FILE:LINE as editors and grep expect. */
    struct hwf_screen screen = cli_screen();
    screen.columns = 0;
    if (agrees && !many->diff)
        hwf_screen_heading(&screen, "%s agrees with this node", path);
    else if (json_array_size(differences) == 0 && many->answered > 0)
        hwf_screen_heading(&screen, "%s agrees with the %zu node%s that answered", path, many->answered,
                           many->answered == 1 ? "" : "s");
    for (size_t i = 0; i < json_array_size(differences); i++) {
        const json_t *difference = json_array_get(differences, i);
        const char *place = json_string_value(json_object_get(difference, "place"));
        const char *nodes = json_string_value(json_object_get(difference, "nodes"));
        HWF_AUTO_FREE char *raw =
            hwf_text_format("%s: %s%s%s", place ? place : path, nodes ? nodes : "", nodes ? ": " : "",
                            json_string_value(json_object_get(difference, "message")));
        HWF_AUTO_FREE char *line = raw ? hwf_text_printable(raw) : NULL;

        hwf_buffer_printf(&screen.text, "%s\n", line ? line : "out of memory");
    }
    return cli_print_screen(&screen);
}

static int compare_one(struct cli *cli, const struct hwf_slurm_conf *conf, const struct hwf_export_settings *settings,
                       json_t **ret, struct hwf_strings *notes)
{
    HWF_AUTO_FACTS struct hwf_facts facts = {0};
    struct hwf_error error;

    int status = cli_facts(cli, true, &facts);
    if (status == EXIT_OK && hwf_slurm_diff_one(conf, &facts, settings, ret, notes, &error) < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "%s", error.message);
    return status;
}

static int compare_many(struct cli *cli, const struct hwf_slurm_conf *conf, const struct hwf_export_settings *settings,
                        struct many *many, json_t **ret, struct hwf_strings *notes)
{
    struct hwf_error error;

    if (hwf_slurm_diff_new(conf, settings, &many->diff, &error) < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "%s", error.message);
    int status = read_nodes(cli, many);
    if (status == EXIT_OK && hwf_slurm_diff_finish(many->diff, ret, notes, &error) < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "%s", error.message);
    return status;
}

static int run_diff(struct cli *cli, enum hwf_slurm_file file, const struct hwf_export_settings *settings)
{
    HWF_CLEANUP(hwf_slurm_conf_clear) struct hwf_slurm_conf conf = {0};
    HWF_CLEANUP(many_clear) struct many many = {0};
    HWF_AUTO_STRINGS struct hwf_strings notes = {0};
    HWF_AUTO_JSON json_t *differences = NULL;
    const char *path = cli_option(cli, "diff");
    struct hwf_error error;

    if (hwf_slurm_conf_read(path, file, &conf, &notes, &error) < 0)
        return CLI_FAIL(EXIT_USAGE, "%s", error.message);
    int status = cli_has_many_nodes(cli) ? compare_many(cli, &conf, settings, &many, &differences, &notes)
                                         : compare_one(cli, &conf, settings, &differences, &notes);
    if (status != EXIT_OK)
        return status;
    print_notes(&notes, "");
    status = print_differences(cli, path, differences, &many);
    return status == EXIT_OK ? status_of(&many, json_array_size(differences) == 0) : status;
}

static int run_cluster(struct cli *cli, const struct hwf_export *format, const struct hwf_export_settings *settings)
{
    HWF_CLEANUP(many_clear) struct many many = {0};
    HWF_AUTO_STRINGS struct hwf_strings left_out = {0}, notes = {0};
    struct hwf_screen screen = cli_screen();
    struct hwf_error error;

    if (hwf_cluster_new(format, settings, &many.cluster, &error) < 0)
        return CLI_FAIL(EXIT_USAGE, "%s", error.message);
    int status = read_nodes(cli, &many);
    if (status != EXIT_OK)
        return status;
    if (hwf_cluster_write(many.cluster, &screen.text, &left_out, &notes, &error) < 0) {
        hwf_buffer_clear(&screen.text);
        return CLI_FAIL(EXIT_UNKNOWN, "%s", error.message);
    }
    print_notes(&left_out, "left out ");
    print_notes(&notes, "");
    status = cli_print_screen(&screen);
    return status == EXIT_OK ? status_of(&many, left_out.count == 0) : status;
}

/* Where the command does the work and not a daemon, the flags are laid over [export] here. */
static int run_here(struct cli *cli, const struct hwf_export *format)
{
    HWF_CLEANUP(hwf_config_clear) struct hwf_config config = {0};
    bool is_gres = strcmp(format->name, "gres") == 0, is_slurm = is_gres || strcmp(format->name, "slurm") == 0;
    struct hwf_error error;

    if (cli_option(cli, "diff") && !is_slurm)
        return CLI_FAIL(EXIT_USAGE, "--diff reads a slurm.conf or a gres.conf; use it with the format slurm or gres");
    if (cli_has_many_nodes(cli) && (cli_option(cli, "nodes") || (is_slurm && cli_option(cli, "name"))))
        return CLI_FAIL(EXIT_USAGE, "with --hosts or --from, each node has its own host name; leave out --%s",
                        cli_option(cli, "nodes") ? "nodes" : "name");
    if (hwf_config_load(&cli->source->config, &config, &error) < 0)
        return CLI_FAIL(EXIT_USAGE, "%s", error.message);
    /* That of the configuration is this node's, and not the cluster's. */
    if (cli_has_many_nodes(cli))
        free(HWF_TAKE(config.export.name));
    int status = options_apply(cli, &config.export);
    if (status != EXIT_OK)
        return status;
    return cli_option(cli, "diff") ? run_diff(cli, is_gres ? HWF_GRES_CONF : HWF_SLURM_CONF, &config.export)
                                   : run_cluster(cli, format, &config.export);
}

static int run(struct cli *cli)
{
    struct hwf_error error;

    const struct hwf_export *format =
        hwf_find_row(hwf_exports, sizeof *format, cli->arguments.items[0], "format", &error);
    if (!format)
        return CLI_FAIL(EXIT_USAGE, "%s", error.message);
    if (cli_option(cli, "diff") || cli_has_many_nodes(cli))
        return run_here(cli, format);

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
     "With the format slurm or gres, show where this slurm.conf or gres.conf disagrees, and exit 1 if it does."},
    {0},
};

const struct command export_command = {
    .name = "export",
    .usage = "FORMAT",
    .summary = "Describe this node, or many, in a scheduler's or another tool's format.",
    .least_arguments = 1,
    .most_arguments = 1,
    .many_nodes = true,
    .options = options,
    .settings = hwf_export_settings_table,
    .more_help = more_help,
    .run = run,
};
