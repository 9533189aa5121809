/*
 * One pass over a machine's files or XML, private to this folder. Each step reads what it can and leaves the rest
 * unknown. The steps are declared in the order in which they run, and each may use the results of those before it.
 */
#pragma once

#include "base/cpus.h"
#include "base/root.h"
#include "base/text.h"
#include "discover/cpu/designs.h"
#include "discover/memory/slots.h"
#include "discover/text_files.h"
#include "model/facts.h"

#define SYS_CPU "sys/devices/system/cpu"
#define SYS_NODE "sys/devices/system/node"
#define SYS_PCI "sys/bus/pci/devices"
#define SYS_EDAC "sys/devices/system/edac/mc"

/* Some steps compare every pair, so their input is limited. The first two limits are Linux's own. */
#define HWF_MAX_CPUS 8192
#define HWF_MAX_NUMA_NODES 1024
#define HWF_MAX_DEVICES 4096
#define HWF_TOO_MANY(scan, limit, what) \
    HWF_FAIL((scan)->error, -E2BIG, "the machine has more than the limit of %d " what, limit)

#define HWF_SORT_BY_ID(list) \
    ({ \
        _Static_assert(offsetof(__typeof__(*(list).items), id) == 0, "the id must come first"); \
        HWF_LIST_SORT(list, hwf_compare_ids); \
    })

static inline int hwf_compare_ids(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

enum hwf_core_type {
    HWF_CORE_UNIFORM,
    HWF_CORE_PERFORMANCE,
    HWF_CORE_EFFICIENCY,
};

/* What is known of one CPU. Zero is unknown. */
struct hwf_thread {
    struct hwf_integer package_id; /* from cpuinfo, for where sysfs has none */
    struct hwf_integer core_id;
    struct hwf_arm_id arm;
    const struct hwf_design *design;
    bool design_from_table;
    enum hwf_core_type core_type;
    int64_t max_frequency_hz;
    int64_t capacity;
};

struct hwf_scan {
    const struct hwf_root *root; /* NULL for XML */
    hwloc_topology_t hwloc;      /* NULL except for XML */
    json_t *pci_names;           /* what pci.ids and the cards were asked so far; outlives the scan */
    bool serial_numbers;
    struct hwf_facts *facts;
    struct hwf_error *error; /* set with -E2BIG alone; a step's only other failure is -ENOMEM */

    hwloc_bitmap_t online;
    struct hwf_thread *threads; /* by the kernel's number */
    int thread_limit;           /* the last online CPU + 1 */
    bool layout_unreadable;     /* some file that tells a CPU's core or package is there, and could not be read */
    bool modules_unreadable;    /* the same for the list of EDAC's modules */
    bool pci_unreadable;        /* and for the list of PCI devices */

    struct hwf_x86_id x86;
    bool is_arm;
    struct hwf_arm_id sole_arm_id;   /* old kernels describe one CPU, and do not say which */
    const struct hwf_design *design; /* of all CPUs, on other architectures */
    char *hardware;                  /* cpuinfo's name for the board or the SoC */
    char *platform;                  /* cpuinfo's, on POWER */
    const struct hwf_soc *soc;
    struct hwf_slots slots; /* of memory modules; none where they come from EDAC */
};

/* Whether a read has failed, by other than absence, since hwf_root_failures() had this count. */
static inline bool hwf_failed_since(unsigned count)
{
    return hwf_root_failures().count != count;
}

/* The one in /proc is a link to the one in /sys, and a recording may have either. */
static inline const char *hwf_device_tree(const struct hwf_root *root)
{
    return hwf_root_exists(root, "proc/device-tree/.") ? "proc/device-tree" : "sys/firmware/devicetree/base";
}

/* By WORDS, which describe the type of a memory module, and may be NULL. */
struct hwf_flag hwf_dimm_is_persistent(const char *words);

int hwf_scan_cpu_states(struct hwf_scan *scan);
int hwf_scan_cpuinfo(struct hwf_scan *scan);
int hwf_scan_system(struct hwf_scan *scan);
int hwf_scan_soc(struct hwf_scan *scan);
int hwf_scan_numa(struct hwf_scan *scan);
int hwf_scan_layout(struct hwf_scan *scan);
int hwf_scan_clusters(struct hwf_scan *scan);
int hwf_scan_frequencies(struct hwf_scan *scan);
int hwf_scan_designs(struct hwf_scan *scan);
int hwf_scan_soc_caches(struct hwf_scan *scan);
int hwf_scan_kinds(struct hwf_scan *scan);
int hwf_scan_cores(struct hwf_scan *scan);
int hwf_scan_ecc(struct hwf_scan *scan);
int hwf_scan_dimms(struct hwf_scan *scan);
int hwf_scan_memory_channels(struct hwf_scan *scan);
int hwf_scan_devices(struct hwf_scan *scan);
int hwf_scan_settings(struct hwf_scan *scan);
/* Fills zeroed PIM from sysfs, without opening a rank. ROOT may be NULL. */
int hwf_discover_pim(const struct hwf_root *root, struct hwf_pim *pim);
