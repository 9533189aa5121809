/* Names of nodes, gathered by what is to be said of them. */
#pragma once

#include <jansson.h>

#include "base/list.h"

/* A new string: a host name up to its first dot, as schedulers call a node. An IP address stays whole. */
char *hwf_export_short_name(const char *hostname);

/* A new string: the host list of an array of names. */
json_t *hwf_export_host_list(const json_t *names);

/* GROUPS is an object with an array of names under each text. */
int hwf_export_add_node(json_t *groups, const char *text, const char *name);
/* Appends "HOST LIST: TEXT" for each group. */
int hwf_export_list_nodes(json_t *groups, struct hwf_strings *lines);
