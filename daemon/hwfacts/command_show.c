#include "base/cleanup.h"
#include "base/text.h"
#include "cli.h"
#include "render/sections.h"

static int refuse_section(const char *name)
{
    HWF_AUTO_BUFFER struct hwf_buffer names = {0};
    struct hwf_suggestion suggestion = {.word = name};

    for (const struct hwf_section *section = hwf_sections; section->name; section++) {
        hwf_suggestion_offer(&suggestion, section->name);
        hwf_buffer_join(&names, ", ", section->name);
    }
    if (suggestion.best)
        return CLI_FAIL(EXIT_USAGE, "unknown section '%s'; did you mean '%s'? The sections are %s", name,
                        suggestion.best, hwf_buffer_text(&names));
    return CLI_FAIL(EXIT_USAGE, "unknown section '%s'; the sections are %s", name, hwf_buffer_text(&names));
}

static int select_opencl(const struct cli *cli, struct hwf_opencl *opencl)
{
    struct hwf_opencl_selection selection = {0};
    struct hwf_error error;

    int status = cli_settings(cli, &selection);
    if (status == EXIT_OK && hwf_opencl_select(opencl, &selection, &error) < 0)
        status = CLI_FAIL(EXIT_USAGE, "%s", error.message);
    hwf_settings_clear(hwf_opencl_selection_table, &selection);
    return status;
}

/* The route's own bytes, with any keys that a newer daemon has added. */
static int print_route(struct cli *cli, const char *name)
{
    HWF_AUTO_FREE char *path = hwf_text_format("/%s", name);
    HWF_AUTO_JSON json_t *document = NULL;

    int status = path ? cli_request_json(cli, "GET", path, NULL, &document) : CLI_FAIL(EXIT_UNKNOWN, "out of memory");
    return status == EXIT_OK ? cli_print_json(document) : status;
}

static int run(struct cli *cli)
{
    const char *name = cli->arguments.count > 0 ? cli->arguments.items[0] : "facts";
    const struct hwf_section *section = hwf_section_find(name);
    bool selects = json_object_size(cli->options) > 0;
    HWF_AUTO_FACTS struct hwf_facts facts = {0};

    if (!section && strcmp(name, "facts") != 0)
        return refuse_section(name);
    if (selects && strcmp(name, "opencl") != 0)
        return CLI_FAIL(EXIT_USAGE, "--%s goes with hwfacts show opencl alone",
                        json_object_iter_key(json_object_iter(cli->options)));
    if (cli->json && !selects)
        return print_route(cli, name);

    int status = cli_facts(cli, !section || section->needs_probes, &facts);
    if (status == EXIT_OK && selects)
        status = select_opencl(cli, &facts.opencl);
    if (status != EXIT_OK)
        return status;
    if (cli->json) {
        HWF_AUTO_JSON json_t *document = hwf_section_document(section, &facts);
        return cli_print_json(document);
    }
    struct hwf_screen screen = cli_screen();
    hwf_section_show(section, &facts, &screen);
    return cli_print_screen(&screen);
}

static void more_help(void)
{
    puts("Sections:");
    for (const struct hwf_section *section = hwf_sections; section->name; section++)
        printf("  %-12s  %s.\n", section->name, section->summary);
}

const struct command show_command = {
    .name = "show",
    .usage = "[SECTION]",
    .summary = "Print a summary of the machine, or one section in full.",
    .most_arguments = 1,
    .settings = hwf_opencl_selection_table,
    .more_help = more_help,
    .run = run,
};
