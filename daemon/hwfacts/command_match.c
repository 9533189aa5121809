#include "base/cleanup.h"
#include "base/json.h"
#include "cli.h"
#include "match/capabilities.h"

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
    .summary = "Tell whether this node has what a job asks for.",
    .least_arguments = 1,
    .most_arguments = SIZE_MAX,
    .more_help = more_help,
    .run = run,
};
