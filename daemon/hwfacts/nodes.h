/* The nodes that --hosts or --from names, for a command that has many_nodes. */
#pragma once

#include "cli.h"
#include "fleet/comparison.h"

/* NODE lasts for the call, and its facts are in brief (model/brief.h). Returns 0 to go on, or a negative errno. */
typedef int cli_node_visitor(const struct hwf_node_report *node, void *userdata);

/* Whether --hosts or --from was given. */
bool cli_has_many_nodes(const struct cli *cli);

/*
 * Calls VISIT once for each node, and holds the facts of one at a time. Unreachable nodes do not make it fail.
 * Standard error is told of hostnames that several nodes have, and of files in the folder that are not NAME.json.
 */
int cli_each_node(struct cli *cli, cli_node_visitor *visit, void *userdata);

/* Compares all nodes, and gives the finished comparison to the caller, who frees it. */
int cli_compare_nodes(struct cli *cli, struct hwf_comparison **ret);

/* The value of --timeout, or its default. */
int cli_timeout(const struct cli *cli, int64_t *ret_usec);
