/* Host lists as ClusterCockpit wants them. */
#pragma once

#include "base/buffer.h"
#include "base/hostlist.h"

/*
 * Writes the Slurm host list LIST to empty OUT in ClusterCockpit's narrower form, where a bracket ends its name and
 * holds ranges of one width. A list that has that form stays as it is. -EINVAL where a name cannot be written at all.
 */
int hwf_clustercockpit_nodes(const char *list, struct hwf_buffer *out, struct hwf_error *error);
