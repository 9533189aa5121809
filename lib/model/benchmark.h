/* The one table of benchmarks. All of it is constant or pure, so any thread may call. */
#pragma once

#include "model/gpus.h"
#include "model/work.h"

/* What a benchmark is planned over. Every step runs one thread on each of its cores. */
enum hwf_scope {
    HWF_SCOPE_NODE = 1 << 0,        /* one step on all cores */
    HWF_SCOPE_EACH_CORE = 1 << 1,   /* no step of its own: each worker's figure of the node's step */
    HWF_SCOPE_KIND = 1 << 2,        /* a step on all cores of each kind, where there are several kinds */
    HWF_SCOPE_LONE_CORE = 1 << 3,   /* a step on one core of each kind, with the others at rest */
    HWF_SCOPE_NUMA = 1 << 4,        /* a step on the cores of each NUMA node, with its own memory */
    HWF_SCOPE_NUMA_PAIR = 1 << 5,   /* a step on the cores of each NUMA node, with the memory of each node */
    HWF_SCOPE_CORE_PAIR = 1 << 6,   /* a step on two cores, for a sample of pairs */
    HWF_SCOPE_DEVICE = 1 << 7,      /* the probe runs it on each accelerator, by this name */
    HWF_SCOPE_DEVICE_PAIR = 1 << 8, /* the probe runs it between two accelerators */
};
#define HWF_SCOPES_OF_DEVICES (HWF_SCOPE_DEVICE | HWF_SCOPE_DEVICE_PAIR)

/* Where the working set lies. */
enum hwf_level {
    HWF_LEVEL_REGISTERS,
    HWF_LEVEL_L1,
    HWF_LEVEL_L2,
    HWF_LEVEL_L3,
    HWF_LEVEL_MEMORY,
};

/* How the workers' rates become the step's figure. */
enum hwf_combine {
    HWF_COMBINE_SUM,
    HWF_COMBINE_MEAN,
    HWF_COMBINE_TIME, /* seconds for one operation, so that lower is better */
};

struct hwf_benchmark {
    const char *name;
    const char *unit;
    const char *description;
    unsigned scopes;      /* of enum hwf_scope */
    unsigned max_workers; /* where not 0, a step takes only so many of its scope's cores, the fastest first */
    enum hwf_work work;   /* HWF_WORK_NONE where the CPU has nothing to run */
    enum hwf_level level;
    enum hwf_combine combine;
    unsigned version;      /* raised when figures stop being comparable with earlier ones */
    int64_t duration_usec; /* of the timed part */
    unsigned backends;     /* a bit for each back end that runs it on its devices */
    enum hwf_gpu_work gpu_work;
    unsigned device_changes; /* how often its figures on devices have stopped being comparable with earlier ones */

    /* Health watches only the figures that a fault would move, since each is a chance of a false alarm. */
    bool watched;
    bool uses_memory;    /* which a virtual machine shares with other guests */
    bool equal_in_peers; /* parts of one kind in one machine should give the same figure */

    /* A derived row has no steps: it is the quotient of these two benchmarks' figures for the same device. */
    const char *numerator;
    const char *denominator;
};

/* In the order of measuring, those of hwf_summary_figures first, and ended by a row without a name. */
extern const struct hwf_benchmark hwf_benchmarks[];

/* NOLINTBEGIN(bugprone-macro-parentheses): BENCHMARK is a declared name */
#define HWF_EACH_BENCHMARK(benchmark) \
    for (const struct hwf_benchmark *benchmark = hwf_benchmarks; (benchmark)->name; (benchmark)++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* NULL for an unknown name. */
const struct hwf_benchmark *hwf_benchmark_find(const char *name);

/* The version in the method of its results on devices. BENCHMARK may be NULL. */
int hwf_benchmark_device_version(const struct hwf_benchmark *benchmark);
