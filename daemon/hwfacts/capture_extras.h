/* What a recording holds besides the machine's own files: all that a vendor asks for in a warranty case. */
#pragma once

#include "cli.h"
#include "discover/capture.h"

/* Adds the findings, the event log, the baseline and all facts. What cannot be had is noted, and left out. */
int capture_documents(struct cli *cli, struct hwf_capture_options *options);

/* Adds dev/kmsg with the kernel's records of hardware errors, less the names of processes, where ROOT has that file. */
int capture_kernel_log(const struct hwf_root *root, struct hwf_capture_options *options);
