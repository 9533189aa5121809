/* Compares nodes with the others of their class. It keeps little of each, so that thousands fit. */
#pragma once

#include "base/cleanup.h"
#include "model/facts.h"
#include "model/fleet.h"

/* One of many nodes, as it has answered or failed to. */
struct hwf_node_report {
    size_t index;        /* from 0, in the order in which they were named; they do not come in that order */
    const char *name;    /* its hostname, which two may share; its address where it has none or did not answer */
    const char *address; /* as it was asked for: "n01", "127.0.0.1:20001", or its file's name less ".json" */
    const struct hwf_facts *facts; /* NULL where it did not answer */
    const char *reason;            /* why not, without its name */
};

struct hwf_comparison;

/* NULL without memory. */
struct hwf_comparison *hwf_comparison_new(void);
void hwf_comparison_free(struct hwf_comparison *comparison);
HWF_DEFINE_CLEANUP(struct hwf_comparison *, hwf_comparison_free)

/* Copies what it needs. The order of the nodes makes no difference. */
int hwf_comparison_add(struct hwf_comparison *comparison, const struct hwf_node_report *report);
/* Once, after the last node. */
int hwf_comparison_finish(struct hwf_comparison *comparison);

/* What these two return belongs to the finished COMPARISON. */
const struct hwf_fleet *hwf_comparison_fleet(const struct hwf_comparison *comparison);
/*
 * Like "it has 64 threads where its class has 128"; NULL where the node lacks no CPUs, memory or GPUs.
 * RET_MAY_BE_INTENDED says whether it could as well be a smaller kind of node.
 */
const char *hwf_comparison_shortfall(const struct hwf_comparison *comparison, size_t index, bool *ret_may_be_intended);
