/* How the CPUs run a benchmark: with which kernel, on how much memory, and for how long. All of it is pure. */
#pragma once

#include "base/units.h"
#include "calibrate/cpu/kernels/kernel.h"
#include "model/benchmark.h"
#include "model/topology.h"

/* Whether a CPU with FEATURES, as hwf_cpu_features() gives them, can run it. False for derived and device rows. */
bool hwf_benchmark_available(const struct hwf_benchmark *benchmark, unsigned features);

/* Like "avx512-fma/1": only figures of one method compare. Empty for a row that is neither available nor derived. */
struct hwf_short_text hwf_benchmark_method(const struct hwf_benchmark *benchmark, unsigned features);

/* The same for a step that got no huge pages. It differs for a latency, which is then up to half as long again. */
struct hwf_short_text hwf_benchmark_small_page_method(const struct hwf_benchmark *benchmark, unsigned features);
/* Whether METHOD is one of these two. */
bool hwf_benchmark_has_method(const struct hwf_benchmark *benchmark, unsigned features, const char *method);

/* The working set of a step, for all its workers together. */
struct hwf_working_set {
    bool possible;        /* false where the cores lack that level of cache, or its size is unknown */
    int64_t wanted_bytes; /* 0 where none is needed */
    int64_t min_bytes;    /* with less, the figure would be that of a cache */
};

/* Whether the node's memory has a cache that no buffer could outgrow, such as HBM before DDR, or DDR before Optane. */
bool hwf_cache_holds_buffer(const struct hwf_numa_node *node);

/* CPUS has one CPU for each worker. */
struct hwf_working_set hwf_benchmark_working_set(const struct hwf_benchmark *benchmark,
                                                 const struct hwf_topology *topology, hwloc_const_bitmap_t cpus);

/* How long a step takes on an idle machine, with the faulting and filling of a fresh buffer. It errs on the long side.
 */
int64_t hwf_benchmark_estimate_usec(const struct hwf_benchmark *benchmark, unsigned workers, int64_t buffer_bytes);
/* The part of that which a step saves where it takes over the pages of the one before. */
int64_t hwf_fault_estimate_usec(unsigned workers, int64_t buffer_bytes);
