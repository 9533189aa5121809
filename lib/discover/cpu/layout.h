/* Building the lists of packages, dies, clusters and caches. */
#pragma once

#include "discover/scan.h"

/* Each adds a copy of CPUS. */
int hwf_groups_add(struct hwf_cpu_groups *groups, int64_t id, hwloc_const_bitmap_t cpus, const char *source);
int hwf_caches_add(struct hwf_topology *topology, struct hwf_cache numbers, const char *type, hwloc_const_bitmap_t cpus,
                   const char *source);
int hwf_cores_add(struct hwf_topology *topology, hwloc_const_bitmap_t cpus);

/* A new set of the cluster's online CPUs. */
hwloc_bitmap_t hwf_soc_cluster_cpus(const struct hwf_scan *scan, const struct hwf_soc_cluster *cluster);
