/* Keeps the files of [files] filled, for tools that read files rather than ports. */
#pragma once

#include "node/node.h"

/* In the runtime directory, unless [files] names another. */
#define HWF_STATUS_FILE "status"

struct hwf_output_files;

/* NODE and LOG outlive it. */
int hwf_output_files_new(sd_event *event, struct hwf_node *node, const struct hwf_log *log,
                         struct hwf_output_files **ret);
void hwf_output_files_free(struct hwf_output_files *files);

/* Says that the facts or the configuration changed. The files follow within a second, and the status at once. */
void hwf_output_files_touch(struct hwf_output_files *files);
