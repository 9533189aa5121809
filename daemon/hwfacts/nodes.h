/* The nodes that --hosts or --from names, for a command that has many_nodes. */
#pragma once

#include "cli.h"
#include "fleet/comparison.h"

struct cli_node {
    size_t index;        /* in the order of the list, or of the files' names; nodes do not come in that order */
    const char *name;    /* its hostname; as it was asked for where it has none or did not answer. Two may share one */
    const char *address; /* as it was asked for: "n01", "127.0.0.1:20001", or its file's name less ".json" */
    /* In brief, as model/brief.h says. NULL where the node is unreachable. The visitor may take parts of them. */
    struct hwf_facts *facts;
    const char *reason; /* why it is unreachable, without its name; else NULL */
};

/* NODE lasts until it returns. Returns 0 to go on, or a negative errno to stop. */
typedef int cli_node_visitor(const struct cli_node *node, void *userdata);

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
