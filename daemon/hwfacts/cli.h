/* What every subcommand of hwfacts stands on. Functions that return an exit status have printed the reason for it. */
#pragma once

#include <systemd/sd-event.h>

#include "base/setting.h"
#include "model/facts.h"
#include "node/exit_status.h"
#include "render/show/screen.h"

struct cli_option {
    const char *name;     /* without dashes */
    const char *argument; /* its name in the help; NULL for a switch */
    const char *help;
};

struct cli {
    const struct command *command;
    bool json;
    struct hwf_strings arguments; /* what follows the subcommand and is no option, and all after "--" */
    /*
     * The command's own options that were given, as strings by name: "yes" for a switch, and joined by commas where
     * one was repeated. They can serve as a request's parameters as they are.
     */
    json_t *options;
    struct source *source;
};

struct command {
    const char *name;
    const char *usage; /* of its arguments, such as "[SECTION]" */
    const char *summary;
    size_t least_arguments;
    size_t most_arguments;
    const struct cli_option *options;   /* ended by a zeroed row; may be NULL */
    const struct hwf_setting *settings; /* each row is a further option; may be NULL */
    bool many_nodes;                    /* it takes --hosts, --from and --timeout: see nodes.h */
    /* Prints what --help has to say after the options. May be NULL. */
    void (*more_help)(void);
    int (*run)(struct cli *cli);
};

/* command_NAME.c defines each. */
extern const struct command show_command, calibrate_command, test_command, reduce_command, export_command,
    match_command, check_command, clear_command, baseline_command, fleet_command, diff_command, capture_command,
    bind_command, events_command;

/* NULL where it was not given. */
const char *cli_option(const struct cli *cli, const char *name);
/* Gives zeroed SETTINGS the defaults of the command's table, then the options given. The caller clears them. */
int cli_settings(const struct cli *cli, void *settings);

/* Prints "hwfacts: ..." on standard error. */
HWF_PRINTF(1, 2) void cli_note(const char *format, ...);
/* The same, and yields STATUS. */
#define CLI_FAIL(status, ...) (cli_note(__VA_ARGS__), (status))

/* An empty screen that suits standard output. */
struct hwf_screen cli_screen(void);
/* Prints the screen and releases it. */
int cli_print_screen(struct hwf_screen *screen);
int cli_print_json(const json_t *document);
/* Writes a file that the user has named. A plain file is replaced in one step, so a failure leaves the old one. */
int cli_write_file(const char *path, const struct hwf_buffer *content);

/*
 * Answers come from a running daemon, or from a node in this process where there is none or --local says so.
 * Both take the same routes. PARAMETERS is an object of strings, or NULL. An answer's notes go to standard error.
 * A 400 becomes EXIT_USAGE, and any other failure EXIT_UNKNOWN.
 */
int cli_request(struct cli *cli, const char *method, const char *path, const json_t *parameters,
                struct hwf_buffer *ret_body);
int cli_request_json(struct cli *cli, const char *method, const char *path, const json_t *parameters, json_t **ret);
/* Fills zeroed RET. Without WITH_PROBES, a local node does not ask the vendor libraries. */
int cli_facts(struct cli *cli, bool with_probes, struct hwf_facts *ret);

bool cli_uses_daemon(struct cli *cli);
/* The path given with --sysroot, or NULL. */
const char *cli_sysroot(const struct cli *cli);
/* From here on, answers come from this process even where a daemon runs. */
void cli_go_local(struct cli *cli);
/* Lets time pass between two requests: a local node works meanwhile. Returns false after SIGINT or SIGTERM. */
bool cli_wait(struct cli *cli, int64_t usec);
/* The node in this process, made at first use, with its loop and its prober. It belongs to CLI. */
struct hwf_prober;
int cli_local_prober(struct cli *cli, sd_event **ret_event, struct hwf_prober **ret_prober);

/* The last failure that cli_note() printed, for a command that must repeat it on standard output. */
const char *cli_last_note(void);
