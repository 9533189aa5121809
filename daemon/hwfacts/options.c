#include "options.h"

#include <getopt.h>

#include "base/build.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "source.h"

static const struct cli_option common_options[] = {
    {"json", NULL, "Print the same document as the matching route."},
    {"url", "URL", "Ask the daemon at http://HOST:PORT or unix:PATH, and nobody else."},
    {"local", NULL, "Do the work in this process, even where a daemon runs."},
    {"config", "FILE", "Read FILE and FILE.d/*.conf in place of /etc/hwfacts/hwfactsd.conf."},
    {"sysroot", "PATH", "Describe a recorded machine: a folder, an archive or hwloc XML; implies --local."},
    {"state-dir", "DIR", "Keep results and the baseline in DIR; implies --local."},
    {"probe-timeout", "DURATION", "How long a vendor library may take to answer, where no daemon is asked."},
    {"help", NULL, "Print this help."},
    {"version", NULL, "Print the version."},
    {0},
};

static const struct cli_option many_nodes_options[] = {
    {"hosts", "LIST", "Ask the daemons of a Slurm host list, like 'n[01-16]', 'n1:[8001-8004]' or 'https://n[1-9]'."},
    {"from", "DIR", "Read the nodes from a folder of NAME.json, each as hwfacts show --json prints it."},
    {"timeout", "DURATION", "How long a host may take to answer. All are asked at once. Default: 10s."},
    {0},
};

struct option_list {
    HWF_LIST_MEMBERS(struct cli_option);
};

/* Appends the command's own options, and those that stand for its settings. The caller frees the items. */
static int command_options(const struct command *command, struct option_list *list)
{
    static const char *const arguments[] = {
        [HWF_SETTING_TEXT] = "TEXT",     [HWF_SETTING_WORDS] = "LIST",      [HWF_SETTING_SWITCH] = NULL,
        [HWF_SETTING_CHOICE] = "CHOICE", [HWF_SETTING_INTEGER] = "N",       [HWF_SETTING_DURATION] = "DURATION",
        [HWF_SETTING_SIZE] = "SIZE",     [HWF_SETTING_PERCENT] = "PERCENT", [HWF_SETTING_CPUS] = "CPUS",
    };
    int r = 0;

    for (const struct hwf_setting *setting = command->settings; r >= 0 && setting && setting->key; setting++)
        r = HWF_LIST_APPEND(
            *list,
            (struct cli_option){.name = setting->key, .argument = arguments[setting->type], .help = setting->help});
    for (const struct cli_option *option = command->options; r >= 0 && option && option->name; option++)
        r = HWF_LIST_APPEND(*list, *option);
    for (const struct cli_option *option = many_nodes_options; r >= 0 && command->many_nodes && option->name; option++)
        r = HWF_LIST_APPEND(*list, *option);
    return r;
}

static const struct hwf_setting *find_setting(const struct command *command, const char *name)
{
    return command->settings ? hwf_settings_find(command->settings, name, NULL) : NULL;
}

static void print_option(const struct cli_option *option, const struct hwf_setting *setting)
{
    HWF_AUTO_BUFFER struct hwf_buffer argument = {0};

    for (const char *const *choice = setting ? setting->choices : NULL; choice && *choice; choice++) {
        hwf_buffer_join(&argument, "|", *choice);
    }
    if (argument.length == 0 && option->argument)
        hwf_buffer_add(&argument, option->argument);
    printf("  --%s %-*s  %s", option->name, HWF_MAX(23 - (int)strlen(option->name), 0), hwf_buffer_text(&argument),
           option->help);
    if (setting && setting->initial && option->argument)
        printf(" Default: %s.", setting->initial);
    putchar('\n');
}

static void print_command(const struct command *command)
{
    struct option_list own = {0};

    printf("Usage: hwfacts %s%s%s [OPTION]...\n\n%s\n", command->name, command->usage && *command->usage ? " " : "",
           command->usage ? command->usage : "", command->summary);
    command_options(command, &own);
    if (own.count > 0)
        puts("\nOptions:");
    HWF_EACH(option, own)
        print_option(option, find_setting(command, option->name));
    free(own.items);
}

static void print_program(void)
{
    puts("Usage: hwfacts COMMAND [OPTION]...\n\n"
         "Tells what this machine is, what it can really do, and whether that is still true.\n"
         "It asks a running hwfactsd, or does the work itself where there is none.\n\nCommands:");
    for (const struct command *const *command = commands; *command; command++)
        printf("  %-10s  %s\n", (*command)->name, (*command)->summary);
}

static void print_help(const struct command *command)
{
    if (command)
        print_command(command);
    else
        print_program();
    puts("\nOptions of every command:");
    for (const struct cli_option *option = common_options; option->name; option++)
        print_option(option, NULL);

    if (command && command->more_help) {
        putchar('\n');
        command->more_help();
    } else if (!command) {
        puts("\nExit status: 0 done, matches or ok; 1 no match, or warning; 2 critical; 3 could not answer; 64 wrong "
             "usage.\nSee hwfacts COMMAND --help for more.");
    }
}

/* getopt_long() returns this plus the option's index. Distinct values also make it refuse an ambiguous abbreviation. */
#define FIRST_OPTION 256

struct parser {
    struct cli *cli;
    const struct command *command; /* NULL until its name has come by */
    struct option_list known;      /* the common options first */
    size_t common_count;
    struct option *table;     /* the same, for getopt_long() */
    struct hwf_strings given; /* the names of the options so far that took one value */
    bool wants_help;
    bool wants_version;
};

static void parser_clear(struct parser *parser)
{
    free(parser->known.items);
    free(parser->table);
    hwf_strings_clear(&parser->given);
}

static int add_options(struct parser *parser, const struct command *command)
{
    free(parser->table);
    parser->table =
        command_options(command, &parser->known) < 0 ? NULL : calloc(parser->known.count + 1, sizeof *parser->table);
    if (!parser->table)
        return CLI_FAIL(EXIT_UNKNOWN, "out of memory");

    for (size_t i = 0; i < parser->known.count; i++) {
        const struct cli_option *option = &parser->known.items[i];
        /* A switch of the command's takes "=no", to overrule the configuration. */
        int argument = option->argument                               ? required_argument
                       : i < parser->common_count || !parser->command ? no_argument
                                                                      : optional_argument;
        parser->table[i] = (struct option){.name = option->name, .has_arg = argument, .val = FIRST_OPTION + (int)i};
    }
    return EXIT_OK;
}

static int take_word(struct parser *parser, const char *word)
{
    struct hwf_suggestion suggestion = {.word = word};

    if (parser->command)
        return hwf_strings_add(&parser->cli->arguments, word) < 0 ? CLI_FAIL(EXIT_UNKNOWN, "out of memory") : EXIT_OK;
    if (strcmp(word, "help") == 0) {
        parser->wants_help = true;
        return EXIT_OK;
    }
    for (const struct command *const *command = commands; *command; command++) {
        if (strcmp((*command)->name, word) == 0) {
            parser->command = *command;
            return add_options(parser, *command);
        }
        hwf_suggestion_offer(&suggestion, (*command)->name);
    }
    if (suggestion.best)
        return CLI_FAIL(EXIT_USAGE, "unknown command '%s'; did you mean '%s'?", word, suggestion.best);
    return CLI_FAIL(EXIT_USAGE, "unknown command '%s'; see hwfacts --help", word);
}

static int take_common(struct parser *parser, const char *name, const char *value)
{
    struct source *source = parser->cli->source;
    int r = 0;

    parser->cli->json |= strcmp(name, "json") == 0;
    parser->wants_help |= strcmp(name, "help") == 0;
    parser->wants_version |= strcmp(name, "version") == 0;
    source->local |= strcmp(name, "local") == 0 || strcmp(name, "sysroot") == 0 || strcmp(name, "state-dir") == 0;
    if (strcmp(name, "url") == 0)
        source->url = value;
    else if (strcmp(name, "config") == 0)
        source->config.file = value;
    else if (strcmp(name, "sysroot") == 0)
        source->config.sysroot = value;
    else if (strcmp(name, "state-dir") == 0)
        r = hwf_config_source_add(
            &source->config,
            (struct hwf_config_flag){.name = name, .section = "node", .key = "state-dir", .value = value});
    else if (strcmp(name, "probe-timeout") == 0)
        r = hwf_config_source_add(
            &source->config,
            (struct hwf_config_flag){.name = name, .section = "probe", .key = "timeout", .value = value});
    return r < 0 ? CLI_FAIL(EXIT_UNKNOWN, "out of memory") : EXIT_OK;
}

static int take_own(struct cli *cli, const struct cli_option *option, const struct hwf_setting *setting,
                    const char *value)
{
    const char *earlier = setting && setting->type == HWF_SETTING_WORDS ? cli_option(cli, option->name) : NULL;

    if (value && !option->argument && !setting)
        return CLI_FAIL(EXIT_USAGE, "--%s takes no value", option->name);
    HWF_AUTO_FREE char *joined =
        hwf_text_format("%s%s%s", earlier ? earlier : "", earlier ? "," : "", value ? value : "yes");
    /* A file's name need not be UTF-8. */
    if (!joined || json_object_set_new(cli->options, option->name, json_string_nocheck(joined)) < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "out of memory");
    return EXIT_OK;
}

static int refuse_option(const struct parser *parser, const char *argument)
{
    HWF_AUTO_FREE char *word = strndup(argument, strcspn(argument, "="));
    struct hwf_suggestion suggestion = {.word = word ? word + strspn(word, "-") : ""};

    /* Its value may be a password. */
    argument = word ? word : "";
    HWF_EACH(option, parser->known)
        hwf_suggestion_offer(&suggestion, option->name);
    if (suggestion.best)
        return CLI_FAIL(EXIT_USAGE, "unknown option '%s'; did you mean --%s?", argument, suggestion.best);
    if (!parser->command)
        return CLI_FAIL(EXIT_USAGE, "unknown option '%s'; a command's own options follow its name", argument);
    return CLI_FAIL(EXIT_USAGE, "unknown option '%s'; see hwfacts %s --help", argument, parser->command->name);
}

static int take(struct parser *parser, int code, const char *argument)
{
    if (code == 1)
        return take_word(parser, optarg);
    if (code == 'h')
        return take_common(parser, "help", NULL);
    if (code == ':')
        return CLI_FAIL(EXIT_USAGE, "%s needs a value", argument);

    size_t index = code - FIRST_OPTION;
    if (code < FIRST_OPTION || index >= parser->known.count)
        return refuse_option(parser, argument);

    const struct cli_option *option = &parser->known.items[index];
    bool is_common = index < parser->common_count || !parser->command;
    const struct hwf_setting *setting = is_common ? NULL : find_setting(parser->command, option->name);

    if (optarg && !(setting && setting->type == HWF_SETTING_WORDS)) {
        if (hwf_strings_contain(&parser->given, option->name))
            return CLI_FAIL(EXIT_USAGE, "--%s takes one value, and is given twice", option->name);
        if (hwf_strings_add(&parser->given, option->name) < 0)
            return CLI_FAIL(EXIT_UNKNOWN, "out of memory");
    }
    return is_common ? take_common(parser, option->name, optarg) : take_own(parser->cli, option, setting, optarg);
}

static int check_many_nodes(const struct cli *cli)
{
    bool has_hosts = cli_option(cli, "hosts"), has_folder = cli_option(cli, "from");

    if (has_hosts && has_folder)
        return CLI_FAIL(EXIT_USAGE, "--hosts and --from both name the nodes; give one of them");
    if ((has_hosts || has_folder) && (cli->source->url || cli->source->local))
        return CLI_FAIL(EXIT_USAGE,
                        "--%s names the nodes, so it cannot go with --url, --local, --sysroot or --state-dir",
                        has_hosts ? "hosts" : "from");
    if (cli_option(cli, "timeout") && !has_hosts && !has_folder && !cli_option(cli, "prometheus"))
        return CLI_FAIL(EXIT_USAGE, "--timeout goes with --hosts");
    return EXIT_OK;
}

static int finish(const struct parser *parser)
{
    const struct command *command = parser->command;
    struct cli *cli = parser->cli;

    if (parser->wants_version) {
        puts("hwfacts " HWF_VERSION);
        return EXIT_OK;
    }
    if (parser->wants_help) {
        print_help(command);
        return EXIT_OK;
    }
    if (!command)
        return CLI_FAIL(EXIT_USAGE, "name a command; try hwfacts show, or see hwfacts --help");
    if (cli->source->url && cli->source->local)
        return CLI_FAIL(EXIT_USAGE, "--url asks a daemon, so it cannot go with --local, --sysroot or --state-dir");
    if (cli->arguments.count < command->least_arguments)
        return CLI_FAIL(EXIT_USAGE, "an argument is missing; write hwfacts %s %s", command->name, command->usage);
    if (cli->arguments.count > command->most_arguments) {
        HWF_AUTO_FREE char *word = remote_hide_password(cli->arguments.items[command->most_arguments]);
        return CLI_FAIL(EXIT_USAGE, "unexpected argument '%s'; see hwfacts %s --help", word ? word : "", command->name);
    }
    if (command->many_nodes && check_many_nodes(cli) != EXIT_OK)
        return EXIT_USAGE;
    cli->command = command;
    return unpack_sysroot(&cli->source->config.sysroot, &cli->source->unpacked);
}

int options_parse(int argc, char **argv, struct cli *cli)
{
    HWF_CLEANUP(parser_clear) struct parser parser = {.cli = cli};

    int status = add_options(&parser, &(struct command){.options = common_options});
    parser.common_count = parser.known.count;
    /* The leading "-" has words delivered in their place, so that a command's options are known from its name on. */
    for (int at = optind, code; status == EXIT_OK && (code = getopt_long(argc, argv, "-:h", parser.table, NULL)) != -1;
         at = optind)
        status = take(&parser, code, argv[at]);
    while (status == EXIT_OK && optind < argc)
        status = take_word(&parser, argv[optind++]);
    return status == EXIT_OK ? finish(&parser) : status;
}

const char *cli_option(const struct cli *cli, const char *name)
{
    return json_string_value(json_object_get(cli->options, name));
}

int options_apply(const struct cli *cli, void *settings)
{
    struct hwf_error error;

    for (const struct hwf_setting *setting = cli->command->settings; setting->key; setting++) {
        const char *value = cli_option(cli, setting->key);
        if (value && hwf_setting_parse(setting, settings, value, &error) < 0)
            return CLI_FAIL(EXIT_USAGE, "--%s: %s", setting->key, error.message);
    }
    return EXIT_OK;
}

int cli_settings(const struct cli *cli, void *settings)
{
    if (hwf_settings_init(cli->command->settings, settings) < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "out of memory");
    return options_apply(cli, settings);
}
