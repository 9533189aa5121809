/* Keeps the files of [files] filled, for tools that read files rather than ports. */
#pragma once

#include "node/node.h"

struct hwf_output_files;

/* NODE and LOG outlive it. */
int hwf_output_files_new(sd_event *event, struct hwf_node *node, const struct hwf_log *log,
                         struct hwf_output_files **ret);
void hwf_output_files_free(struct hwf_output_files *files);

/* Says that the facts or the configuration changed. The files follow within a second. */
void hwf_output_files_touch(struct hwf_output_files *files);
