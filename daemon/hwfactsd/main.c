#include "base/build.h"

#include "base/text.h"
#include "discover/discover.h"
#include "log.h"
#include "node/config.h"
#include "node/exit_status.h"
#include "service.h"
#include <getopt.h>
#include <malloc.h>

enum action {
    ACTION_SERVE,
    ACTION_CHECK_CONFIG,
    ACTION_PRINT_CONFIG,
    ACTION_HELP,
    ACTION_VERSION,
};

struct options {
    enum action action;
    struct hwf_config_source source; /* borrows from argv */
};

static const struct flag {
    const char *name;
    const char *argument; /* NULL for a switch */
    const char *help;
    const char *section; /* of the setting that it stands for */
    const char *key;
    enum action action;
    bool is_list;
} flags[] = {
    {"config", "FILE", "Read FILE and FILE.d/*.conf in place of /etc/hwfacts/hwfactsd.conf."},
    {"listen", "HOST:PORT|unix:PATH", "Listen here, and not at the default addresses; may be repeated.", "server",
     "listen", .is_list = true},
    {"state-dir", "DIR", "Keep results and the baseline in DIR.", "node", "state-dir"},
    {"sysroot", "DIR|FILE.xml", "Describe a recorded machine; nothing is measured or probed."},
    {"calibrate", "idle|now|off", "Measure when the node is idle (the default), at once, or only when asked.",
     "calibration", "mode"},
    {"idle-after", "DURATION", "How long the node must be quiet to count as idle.", "calibration", "idle-after"},
    {"probe-timeout", "DURATION", "How long a vendor library may take to answer.", "probe", "timeout"},
    {"check-config", NULL, "Read the configuration, report the first mistake, and exit.",
     .action = ACTION_CHECK_CONFIG},
    {"print-config", NULL, "Print a configuration file that explains every setting.", .action = ACTION_PRINT_CONFIG},
    {"help", NULL, "Print this help.", .action = ACTION_HELP},
    {"version", NULL, "Print the version.", .action = ACTION_VERSION},
};

/* getopt_long() returns this plus the flag's index. Distinct values also make it refuse an ambiguous abbreviation. */
#define FIRST_FLAG 256

static void options_print_help(void)
{
    puts("Usage: hwfactsd [OPTION]...\n\n"
         "Serves what this machine is, what it can really do, and whether that is still true.\n\nOptions:");
    for (size_t i = 0; i < HWF_COUNT(flags); i++)
        printf("  --%s %-*s %s\n", flags[i].name, 26 - (int)strlen(flags[i].name),
               flags[i].argument ? flags[i].argument : "", flags[i].help);
    puts("\nBy default it listens on 127.0.0.1:10842 and on a control socket. Durations read like 500ms, 2s or 5min.");
}

static int take(const struct flag *flag, const char *value, struct options *options)
{
    if (flag->section)
        return hwf_config_source_add(
            &options->source,
            (struct hwf_config_flag){.name = flag->name, .section = flag->section, .key = flag->key, .value = value});
    if (strcmp(flag->name, "config") == 0)
        options->source.file = value;
    else if (strcmp(flag->name, "sysroot") == 0)
        options->source.sysroot = value;
    else
        options->action = flag->action;
    return 0;
}

static int refuse(const char *argument, struct hwf_error *error)
{
    HWF_AUTO_FREE char *word = strndup(argument, strcspn(argument, "="));
    struct hwf_suggestion suggestion = {.word = word ? word + strspn(word, "-") : ""};

    for (size_t i = 0; i < HWF_COUNT(flags); i++)
        hwf_suggestion_offer(&suggestion, flags[i].name);
    if (suggestion.best)
        return HWF_FAIL(error, -EINVAL, "unknown option '%.80s'; did you mean --%s?", argument, suggestion.best);
    return HWF_FAIL(error, -EINVAL, "unknown option '%.80s'; see hwfactsd --help", argument);
}

/* Fills zeroed RET, whose source the caller clears in any case. */
static int options_parse(int argc, char **argv, struct options *ret, struct hwf_error *error)
{
    struct option known[HWF_COUNT(flags) + 1] = {0};
    bool given[HWF_COUNT(flags)] = {0};

    if (hwf_hwloc_prepare() < 0)
        return HWF_NO_MEMORY(error);
    for (size_t i = 0; i < HWF_COUNT(flags); i++)
        known[i] =
            (struct option){.name = flags[i].name, .has_arg = flags[i].argument != NULL, .val = FIRST_FLAG + (int)i};

    for (int at = optind, code; (code = getopt_long(argc, argv, "+:h", known, NULL)) != -1; at = optind) {
        if (code == ':' && optopt >= FIRST_FLAG)
            return HWF_FAIL(error, -EINVAL, "%s needs a value: %s", argv[at], flags[optopt - FIRST_FLAG].argument);
        if (code == 'h') {
            ret->action = ACTION_HELP;
            continue;
        }
        if (code < FIRST_FLAG)
            return refuse(argv[at], error);

        const struct flag *flag = &flags[code - FIRST_FLAG];
        if (given[flag - flags])
            return HWF_FAIL(error, -EINVAL, "--%s takes one value, and is given twice", flag->name);
        given[flag - flags] = flag->argument && !flag->is_list;
        if (take(flag, optarg, ret) < 0)
            return HWF_NO_MEMORY(error);
    }
    if (optind < argc)
        return HWF_FAIL(error, -EINVAL,
                        "unexpected argument '%.80s'; hwfactsd takes options alone, and the command is hwfacts",
                        argv[optind]);
    return 0;
}

static int print_config(void)
{
    HWF_AUTO_BUFFER struct hwf_buffer text = {0};

    hwf_config_write_defaults(&text);
    return text.failed || fputs(hwf_buffer_text(&text), stdout) < 0 || fflush(stdout) != 0 ? EXIT_UNKNOWN : EXIT_OK;
}

static int act(const struct options *options, const struct hwf_log *log)
{
    switch (options->action) {
    case ACTION_HELP:
        options_print_help();
        return EXIT_OK;
    case ACTION_VERSION:
        puts("hwfactsd " HWF_VERSION);
        return EXIT_OK;
    case ACTION_PRINT_CONFIG:
        return print_config();
    case ACTION_CHECK_CONFIG:
        return service_check(&options->source, log);
    default:
        return service_run(&options->source, log);
    }
}

int main(int argc, char **argv)
{
    const struct hwf_log *log = log_open();
    struct options options = {0};
    struct hwf_error error;
    int status = EXIT_USAGE;

    /* With an arena for each thread, what the sources have freed would stay resident several times over. */
    mallopt(M_ARENA_MAX, 1);
    if (options_parse(argc, argv, &options, &error) < 0)
        hwf_log(log, LOG_ERR, "%s", error.message);
    else
        status = act(&options, log);
    hwf_config_source_clear(&options.source);
    return status;
}
