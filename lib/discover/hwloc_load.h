/* hwloc's view of the running machine or of an XML file, without plugins, messages or a change of binding. */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"

HWF_DEFINE_CLEANUP(hwloc_topology_t, hwloc_topology_destroy)
#define HWF_AUTO_HWLOC HWF_CLEANUP(hwloc_topology_destroyp)

/* Replaces the inherited HWLOC_* variables by our own. Call it before any thread starts. */
int hwf_hwloc_prepare(void);

/* CPUs and caches only: hwloc reads the configuration space of every PCI device, which wakes those that sleep. */
int hwf_hwloc_load_host(hwloc_topology_t *ret);

/* Loads XML with all that is in it. Returns -EBADMSG where hwloc refuses it. */
int hwf_hwloc_load_text(const char *xml, hwloc_topology_t *ret);

/* The same for a file that a user named. Call it before any thread starts. */
int hwf_hwloc_load_file(const char *path, hwloc_topology_t *ret, struct hwf_error *error);

/* An attribute of the whole machine, such as "HostName", or NULL. */
const char *hwf_hwloc_info(hwloc_topology_t topology, const char *name);
