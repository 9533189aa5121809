/* Building the lists of packages, dies, clusters and caches. */
#pragma once

#include "discover/scan.h"

/* Each adds a copy of CPUS. */
int hwf_groups_add(struct hwf_cpu_groups *groups, int64_t id, hwloc_const_bitmap_t cpus, const char *source);
int hwf_caches_add(struct hwf_topology *topology, struct hwf_cache numbers, const char *type, hwloc_const_bitmap_t cpus,
                   const char *source);
int hwf_cores_add(struct hwf_topology *topology, hwloc_const_bitmap_t cpus);

/* NULL for a CPU beyond the SoC's last. */
const struct hwf_soc_cluster *hwf_soc_cluster_of(const struct hwf_soc *soc, int cpu);
/* A new set of the cluster's online CPUs. */
hwloc_bitmap_t hwf_soc_cluster_cpus(const struct hwf_scan *scan, const struct hwf_soc_cluster *cluster);

/* One design may stand in a table under several numbers. */
static inline bool hwf_same_design(const struct hwf_design *a, const struct hwf_design *b)
{
    return a == b || (a && b && strcmp(a->name, b->name) == 0);
}
