/* Sums up the figures of single cores in a few numbers for each kind. */
#pragma once

#include "model/facts.h"

struct hwf_core_summary {
    size_t count; /* of usable results; the rest is zero without any */
    double min;
    double median;
    double max;
    int64_t min_core;
};

/* The kind of a device like "core:7". It is 0 where there is none to tell. */
int64_t hwf_device_kind(const struct hwf_topology *topology, const char *device);

struct hwf_core_summary hwf_summarize_cores(const struct hwf_facts *facts, const char *benchmark, int64_t kind);
