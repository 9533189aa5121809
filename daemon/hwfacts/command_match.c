#include "base/cleanup.h"
#include "base/hostlist.h"
#include "base/json.h"
#include "match/capabilities.h"
#include "nodes.h"
#include "render/export/node_groups.h"

static int print_verdict(const json_t *answer, bool match)
{
    struct hwf_screen screen = cli_screen();
    struct hwf_table table = HWF_TABLE("verdict", "term", "this node");
    const json_t *terms = json_object_get(answer, "terms");

    hwf_screen_heading(&screen, "%s", match ? "Match" : "No match");
    for (size_t i = 0; i < json_array_size(terms); i++) {
        const json_t *term = json_array_get(terms, i);
        const char *text = json_string_value(json_object_get(term, "term"));
        HWF_AUTO_FREE char *actual = text ? hwf_match_explain(text, json_object_get(term, "actual")) : NULL;

        HWF_CELLS(&table, json_is_true(json_object_get(term, "holds")) ? "holds" : "FAILS", text, actual);
    }
    hwf_screen_table(&screen, NULL, &table);
    return cli_print_screen(&screen);
}

struct matches {
    const char *query;
    struct hwf_strings matching;
    struct hwf_strings not_matching;
    struct hwf_strings unreachable;
    json_t *nodes_by_reason; /* of being unreachable */
};

static void matches_clear(struct matches *matches)
{
    hwf_strings_clear(&matches->matching);
    hwf_strings_clear(&matches->not_matching);
    hwf_strings_clear(&matches->unreachable);
    json_decref(matches->nodes_by_reason);
}

static int visit(const struct hwf_node_report *node, void *userdata)
{
    struct matches *matches = userdata;
    HWF_AUTO_JSON json_t *answer = NULL;

    if (!node->facts)
        return hwf_strings_add(&matches->unreachable, node->name) < 0
                   ? -ENOMEM
                   : hwf_export_add_node(matches->nodes_by_reason, node->reason, node->name);
    int r = hwf_match(node->facts, matches->query, &answer, NULL);
    if (r < 0)
        return r;
    return hwf_strings_add(json_is_true(json_object_get(answer, "match")) ? &matches->matching : &matches->not_matching,
                           node->name);
}

static json_t *names_json(struct hwf_strings *names)
{
    HWF_AUTO_JSON json_t *list = json_array();

    hwf_strings_sort(names);
    HWF_EACH(name, *names)
        if (json_array_append_new(list, hwf_json_text(*name)) < 0)
            return NULL;
    return HWF_TAKE(list);
}

/* The list is for a scheduler to take, so a host name that could mean something else there stays out. */
static int print_host_list(const struct hwf_strings *names)
{
    HWF_AUTO_STRINGS struct hwf_strings usable = {0};
    struct hwf_screen screen = cli_screen();

    HWF_EACH(name, *names) {
        HWF_AUTO_FREE char *node = hwf_export_short_name(*name);

        if (!node || hwf_hostlist_is_name(node))
            screen.text.failed |= !node || hwf_strings_add(&usable, node) < 0;
        else
            cli_note("'%s' matches, but cannot stand in a host list", *name);
    }

    HWF_AUTO_FREE char *list = hwf_hostlist_fold(&usable);
    screen.text.failed |= !list;
    if (list && *list)
        hwf_buffer_printf(&screen.text, "%s\n", list);
    return cli_print_screen(&screen);
}

static int print_matches(struct cli *cli, struct matches *matches)
{
    HWF_AUTO_STRINGS struct hwf_strings reasons = {0};

    if (hwf_export_list_nodes(matches->nodes_by_reason, &reasons) < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "out of memory");
    HWF_EACH(reason, reasons)
        cli_note("no answer from %s", *reason);
    if (!cli->json)
        return print_host_list(&matches->matching);

    HWF_AUTO_JSON json_t *document = json_pack(
        "{s:i, s:o, s:o, s:o}", "schema_version", HWF_SCHEMA_VERSION, "matching", names_json(&matches->matching),
        "not_matching", names_json(&matches->not_matching), "unreachable", names_json(&matches->unreachable));
    return cli_print_json(document);
}

static int match_many(struct cli *cli, const char *query)
{
    HWF_CLEANUP(matches_clear) struct matches matches = {.query = query, .nodes_by_reason = json_object()};
    HWF_AUTO_JSON json_t *answer = NULL;
    struct hwf_error error;

    if (hwf_match(&(struct hwf_facts){0}, query, &answer, &error) < 0)
        return CLI_FAIL(EXIT_USAGE, "%s", error.message);
    int status = cli_each_node(cli, visit, &matches);
    if (status == EXIT_OK)
        status = print_matches(cli, &matches);
    if (status != EXIT_OK)
        return status;
    return matches.unreachable.count > 0 ? EXIT_UNKNOWN : matches.matching.count > 0 ? EXIT_OK : EXIT_WARNING;
}

static int run(struct cli *cli)
{
    HWF_AUTO_BUFFER struct hwf_buffer query = {0};
    HWF_AUTO_JSON json_t *answer = NULL;

    HWF_EACH(argument, cli->arguments) {
        hwf_buffer_join(&query, ",", *argument);
    }
    HWF_AUTO_JSON json_t *parameters = json_pack("{s:o}", "q", hwf_json_text(hwf_buffer_text(&query)));
    if (!parameters || query.failed)
        return CLI_FAIL(EXIT_UNKNOWN, "out of memory");
    if (cli_has_many_nodes(cli))
        return match_many(cli, hwf_buffer_text(&query));
    int status = cli_request_json(cli, "GET", "/match", parameters, &answer);
    if (status != EXIT_OK)
        return status;

    bool match = json_is_true(json_object_get(answer, "match"));
    status = cli->json ? cli_print_json(answer) : print_verdict(answer, match);
    if (status != EXIT_OK)
        return status;
    return match ? EXIT_OK : EXIT_WARNING;
}

static void more_help(void)
{
    printf("\nA query is terms with commas between them, in %d bytes at most. All must hold:\n"
           "  hwfacts match 'cores>=64,memory>=256GiB,feature=avx512f,triad>=300GB/s,gpu_model~a100|h100'\n"
           "Numbers take = != < <= > >=, and names = != ~ (contains) !~. Quote the query, or the shell takes > and |.\n"
           "\nNames:\n",
           HWF_MATCH_LIMIT_BYTES);
    for (const struct hwf_capability *capability = hwf_capabilities; capability->name; capability++)
        printf("  %-31s%s\n", capability->name, capability->help);
}

const struct command match_command = {
    .name = "match",
    .usage = "QUERY...",
    .summary = "Tell whether this node, or which of many, has what a job asks for.",
    .least_arguments = 1,
    .most_arguments = SIZE_MAX,
    .many_nodes = true,
    .more_help = more_help,
    .run = run,
};
