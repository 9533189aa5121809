/* The fleet as Prometheus has it. The recording rules do the comparing, and this only reads what they recorded. */
#pragma once

#include "cli.h"
#include "model/fleet.h"

/* Fills zeroed RET, by the options --prometheus, --token-file and --timeout. Returns an exit status. */
int prometheus_read_fleet(const struct cli *cli, struct hwf_fleet *ret);
