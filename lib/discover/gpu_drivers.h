#pragma once

#include "base/root.h"
#include "model/gpus.h"

/*
 * Adds what the kernel drivers' files say to GPUS, which the PCI bus has listed, and appends those that only a driver
 * knows. Wakes no sleeping GPU. ROOT may be NULL.
 */
int hwf_discover_gpu_drivers(const struct hwf_root *root, struct hwf_gpus *gpus);

/* The part of it for amdgpu's counts of errors, which ask the hardware. */
void hwf_discover_amd_errors(const struct hwf_root *root, struct hwf_gpu *gpu);

/* The part of it for AMD's compute driver. */
int hwf_discover_kfd(const struct hwf_root *root, struct hwf_gpus *gpus);

/* A whole AMD GPU or a partition, as the compute driver has it. */
struct hwf_kfd_node {
    struct hwf_short_text address; /* a partition's has its number as the function */
    struct hwf_integer id;         /* by which the files of a process name it */
};

struct hwf_kfd_nodes {
    HWF_LIST_MEMBERS(struct hwf_kfd_node);
};

/* Those that are not hidden from us, in the driver's order, which AMD's libraries keep. The caller frees the items. */
struct hwf_kfd_nodes hwf_kfd_nodes_read(const struct hwf_root *root);

/* The rest asks an AMD GPU's firmware, and so wakes one that sleeps. */

/* 0 while its compute units are powered down. */
struct hwf_integer hwf_amd_clock_hz(const struct hwf_root *root, const char *pci_address);

enum hwf_amd_limiter {
    HWF_AMD_POWER,
    HWF_AMD_HEAT,
    HWF_AMD_EXTERNAL, /* the board's signal PROCHOT */
    HWF_AMD_LIMITERS,
};

/* What holds its clock down. */
struct hwf_amd_limiters {
    bool known;
    bool counted; /* ACTIVE has the TICKS in which each was so, as from MI300 on; else whether it is so now */
    uint32_t ticks;
    uint32_t active[HWF_AMD_LIMITERS];
};

struct hwf_amd_limiters hwf_amd_limiters_read(const struct hwf_root *root, const char *pci_address);
/* Fills zeroed REASONS as those of /gpus, from two readings. They stay unknown where no time has passed for counts. */
int hwf_amd_throttle_reasons(const struct hwf_amd_limiters *before, const struct hwf_amd_limiters *after,
                             struct hwf_strings *reasons);
