/* hwfacts clear: ends one finding, without accepting anything else. */
#include "base/cleanup.h"
#include "base/json.h"
#include "base/text.h"
#include "cli.h"
#include "render/show/show.h"

/* 'hwfacts check' prints a colon after the subject, which is easily copied with it. */
static const char *trim_finding(char *text)
{
    text = hwf_text_trim(text);

    char *last = strrchr(text, ':');
    if (last && !last[1] && last != strchr(text, ':'))
        *last = '\0';
    return text;
}

static int run_clear(struct cli *cli)
{
    const char *finding = trim_finding(cli->arguments.items[0]);

    if (!*finding)
        return CLI_FAIL(EXIT_USAGE, "name the finding as CODE:SUBJECT, like slow:core:3");

    HWF_AUTO_JSON json_t *parameters = json_pack("{s:o}", "finding", hwf_json_text(finding));
    HWF_AUTO_JSON json_t *document = NULL;
    HWF_AUTO_FACTS struct hwf_facts facts = {0};
    struct hwf_error error;

    int status = parameters ? cli_request_json(cli, "POST", "/clear", parameters, &document)
                            : CLI_FAIL(EXIT_UNKNOWN, "out of memory");
    if (status != EXIT_OK || cli->json)
        return status != EXIT_OK ? status : cli_print_json(document);
    if (hwf_record_from_json(&hwf_health_record, document, &facts.health, &error) < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "the answer is no health report: %s", error.message);

    struct hwf_screen screen = cli_screen();
    hwf_show_health(&screen, &facts);
    return cli_print_screen(&screen);
}

static void clear_help(void)
{
    puts(
        "Write the finding as 'hwfacts check' prints it, like slow:core:3. The subject may hold * and ?, or be left\n"
        "out. The finding no longer counts, until it gets worse or happens anew. One that is not there can be cleared\n"
        "too, so that a node which has forgotten why it was drained is resumed. The exit status is 0 either way.");
}

const struct command clear_command = {
    .name = "clear",
    .usage = "CODE:SUBJECT",
    .summary = "Clear one finding, without accepting anything else.",
    .least_arguments = 1,
    .most_arguments = 1,
    .more_help = clear_help,
    .run = run_clear,
};
