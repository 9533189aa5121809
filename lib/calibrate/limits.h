/* What the benchmarks of this process may use. */
#pragma once

#include "base/root.h"
#include "calibrate/settings.h"
#include "model/topology.h"

/* A zeroed one limits nothing. */
struct hwf_limits {
    hwloc_bitmap_t cpus;               /* by affinity, which the cpuset bounds, and by configuration */
    hwloc_bitmap_t housekeeping_cores; /* the housekeeping CPUs and their siblings; none of them is in CPUS */
    hwloc_bitmap_t isolated_cpus;      /* those that isolcpus= keeps from us, but for housekeeping cores */
    hwloc_bitmap_t memory_nodes;       /* by the cpuset */
    struct hwf_number quota_cores;
    struct hwf_integer buffer_bytes;
    char *boot_id;
    bool kfd_answers;         /* the users of AMD GPUs can be seen */
    const char *buffer_bound; /* what sets that, in words */
};

/* Fills zeroed RET, which is to be cleared even after a failure. */
int hwf_limits_read(const struct hwf_root *root, const struct hwf_calibration_settings *settings,
                    struct hwf_limits *ret);
void hwf_limits_clear(struct hwf_limits *limits);

/* Says why some cores are not usable, if the plan is PARTIAL, and what to do about it. Else TEXT stays as it is. */
void hwf_limits_explain_cpus(const struct hwf_limits *limits, bool partial, struct hwf_error *text);
/* Says what the figures cover, if housekeeping takes any core. Else TEXT stays as it is. */
void hwf_limits_explain_housekeeping(const struct hwf_limits *limits, const struct hwf_topology *topology,
                                     struct hwf_error *text);

/* A new set of the NUMA nodes that the cpuset allows; NULL where that is unknown. */
hwloc_bitmap_t hwf_limits_memory_nodes(const struct hwf_root *root);

/* Whether the quota would hold back so many workers. */
bool hwf_limits_throttle(const struct hwf_limits *limits, unsigned workers);

/* The largest buffer that may be taken right now, on one NUMA node or, where NODE is negative, on all together. */
int64_t hwf_limits_free_bytes(const struct hwf_root *root, int node);
