/* Many machines in one file of another tool, with those that are built alike on one line. */
#pragma once

#include "base/cleanup.h"
#include "fleet/comparison.h"
#include "render/export/export.h"

struct hwf_cluster;

/* -EINVAL for a format that describes one machine alone. SETTINGS outlives it. */
int hwf_cluster_new(const struct hwf_export *format, const struct hwf_export_settings *settings,
                    struct hwf_cluster **ret, struct hwf_error *error);
void hwf_cluster_free(struct hwf_cluster *cluster);
HWF_DEFINE_CLEANUP(struct hwf_cluster *, hwf_cluster_free)

/* NODE has facts. One that is degraded, or that the format cannot describe, is left out. */
int hwf_cluster_add(struct hwf_cluster *cluster, const struct hwf_node_report *node);

/* Appends the document to OUT, to LEFT_OUT a line for each reason with its nodes, and to NOTES all else. */
int hwf_cluster_write(struct hwf_cluster *cluster, struct hwf_buffer *out, struct hwf_strings *left_out,
                      struct hwf_strings *notes, struct hwf_error *error);
