/* On which NUMA node each worker's memory belongs, and whether it lies there. */
#pragma once

#include "calibrate/step.h"

/* For memory that may lie anywhere: the machine has one node, or the worker's own has none that we may use. */
#define HWF_ANY_NODE (-1)

/* A new array with the node for each worker of STEP; NULL without memory. */
int *hwf_placement_nodes(const struct hwf_root *root, const struct hwf_step *step);

/* The largest buffer of which each node has room for its workers' shares. Page cache counts as room. */
int64_t hwf_placement_free_bytes(const struct hwf_root *root, const struct hwf_step *step);

/* The shares of a buffer, which have been written. */
struct hwf_shares {
    const char *data;
    size_t share_bytes;
    size_t stride_bytes;
    const int *nodes;
    unsigned count;
};

/* A node much of whose memory lies elsewhere, or HWF_ANY_NODE. */
int hwf_placement_check(const struct hwf_root *root, struct hwf_shares shares);
