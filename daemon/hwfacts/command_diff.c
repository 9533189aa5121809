#include "nodes.h"
#include "render/sections.h"
#include "render/show/fleet.h"

static int print_json(const struct hwf_fleet *fleet)
{
    static const char *const keys[] = {"differences", "classes", "unreachable", "unmeasured"};
    const struct hwf_fleet part = {.differences = fleet->differences,
                                   .classes = fleet->classes,
                                   .unreachable = fleet->unreachable,
                                   .unmeasured = fleet->unmeasured};
    HWF_AUTO_JSON json_t *all = hwf_record_to_json(&hwf_fleet_record, &part);
    HWF_AUTO_JSON json_t *document = hwf_document(json_object());

    for (size_t i = 0; i < HWF_COUNT(keys); i++)
        if (json_object_set(document, keys[i], json_object_get(all, keys[i])) < 0)
            return CLI_FAIL(EXIT_UNKNOWN, "out of memory");
    return cli_print_json(document);
}

static int print_text(const struct hwf_fleet *fleet)
{
    struct hwf_screen screen = cli_screen();

    hwf_show_differences(&screen, fleet);
    return cli_print_screen(&screen);
}

static int run(struct cli *cli)
{
    HWF_CLEANUP(hwf_comparison_freep) struct hwf_comparison *comparison = NULL;

    int status = cli_compare_nodes(cli, &comparison);
    if (status != EXIT_OK)
        return status;
    const struct hwf_fleet *fleet = hwf_comparison_fleet(comparison);
    status = cli->json ? print_json(fleet) : print_text(fleet);
    if (status != EXIT_OK)
        return status;
    return fleet->unreachable.count > 0 ? EXIT_UNKNOWN : fleet->differences.count > 0 ? EXIT_WARNING : EXIT_OK;
}

static void more_help(void)
{
    puts("The exit status is 3 where a node did not answer, else 1 where anything differs.");
}

const struct command diff_command = {
    .name = "diff",
    .usage = "--hosts LIST | --from DIR",
    .summary = "Show what differs among nodes of one class: parts, firmware, settings and figures.",
    .many_nodes = true,
    .more_help = more_help,
    .run = run,
};
