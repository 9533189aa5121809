#include "options.h"
#include "source.h"

const struct command *const commands[] = {
    &show_command,   &calibrate_command, &test_command,   &check_command,   &clear_command,
    &events_command, &baseline_command,  &match_command,  &export_command,  &fleet_command,
    &diff_command,   &bind_command,      &reduce_command, &capture_command, NULL,
};

int main(int argc, char **argv)
{
    struct source source = {0};
    struct cli cli = {.options = json_object(), .source = &source};

    int status = options_parse(argc, argv, &cli);
    if (status == EXIT_OK && cli.command)
        status = cli.command->run(&cli);
    if (status == EXIT_OK && (fflush(stdout) != 0 || ferror(stdout)))
        status = CLI_FAIL(EXIT_UNKNOWN, "cannot write the output: %s", strerror(errno));

    source_clear(&source);
    json_decref(cli.options);
    hwf_strings_clear(&cli.arguments);
    return status;
}
