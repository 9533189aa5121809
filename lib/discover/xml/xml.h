/* hwloc XML, as a recording and as an export. It is all that hwloc's topologies are used for. */
#pragma once

#include "discover/scan.h"

HWF_DEFINE_CLEANUP(hwloc_topology_t, hwloc_topology_destroy)

/* Returns -EBADMSG where hwloc refuses the XML. */
int hwf_hwloc_load_text(const char *xml, hwloc_topology_t *ret);
/* The same for a file that a user named. */
int hwf_hwloc_load_file(const char *path, hwloc_topology_t *ret, struct hwf_error *error);

/* An attribute of the whole machine, such as "HostName", or NULL. */
const char *hwf_hwloc_info(hwloc_topology_t topology, const char *name);

/* What the steps of a scan call in place of reading files. */
int hwf_cpus_from_xml(struct hwf_scan *scan);
int hwf_numa_from_xml(struct hwf_scan *scan);
int hwf_dimms_from_xml(struct hwf_scan *scan);

/* Both append format 2. FACTS without cores give -ENODATA. */
int hwf_xml_from_hwloc(hwloc_topology_t hwloc, struct hwf_buffer *out);
int hwf_xml_from_facts(const struct hwf_facts *facts, struct hwf_buffer *out);

/* A text of struct hwf_system that comes from the DMI tables. */
struct hwf_dmi_field {
    size_t offset;
    const char *file;
    const char *hwloc_name;
};

/* Ended by a zeroed row. */
extern const struct hwf_dmi_field hwf_dmi_fields[];
