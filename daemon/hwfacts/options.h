/* The command line: the options of every subcommand, and those of each. */
#pragma once

#include "cli.h"

/* Ended by NULL. */
extern const struct command *const commands[];

/* Fills CLI, whose source and options must be there, and sets its command unless nothing but help was asked for. */
int options_parse(int argc, char **argv, struct cli *cli);

/* Lays the options given over SETTINGS, which the command's table describes. */
int options_apply(const struct cli *cli, void *settings);
