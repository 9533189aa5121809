/* Tables of core designs and of SoCs. What they return lives for ever; NULL means that the table lacks it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct hwf_design {
    const char *name;
    /* Orders the designs that can meet on one chip by their work in a cycle. It is no measurement. */
    int strength;
};

/* One design may appear in a table under several numbers. */
static inline bool hwf_same_design(const struct hwf_design *a, const struct hwf_design *b)
{
    return a == b || (a && b && strcmp(a->name, b->name) == 0);
}

/* The implementer is 0 where unknown. */
struct hwf_arm_id {
    int64_t implementer;
    int64_t part;
};

const char *hwf_arm_vendor(struct hwf_arm_id id);
/* A licensed design goes by ARM's name for it. */
const struct hwf_design *hwf_arm_design(struct hwf_arm_id id);

/* By the name that any of the tables gives it. NAME may be NULL. */
const struct hwf_design *hwf_arm_design_named(const char *name);
const struct hwf_design *hwf_x86_design_named(const char *name);

/* The vendor is NULL where unknown. */
struct hwf_x86_id {
    const char *vendor;
    int64_t family;
    int64_t model;
    int64_t stepping;
};

struct hwf_x86_designs {
    struct hwf_design whole; /* also of a hybrid whose cores cannot be told apart, as in a virtual machine */
    struct hwf_design performance;
    struct hwf_design efficiency;
};

/* From texts, any of which may be NULL. The result points to VENDOR. */
struct hwf_x86_id hwf_x86_id(const char *vendor, const char *family, const char *model, const char *stepping);
const struct hwf_x86_designs *hwf_x86_designs(struct hwf_x86_id id);

/* By a POWER CPU's name, or a mainframe's machine type. */
const struct hwf_design *hwf_other_design(const char *name);
const char *hwf_riscv_vendor(int64_t id);

/* Sizes are in KiB, and 0 where no source confirms them. */
struct hwf_soc_cluster {
    int cores;
    struct hwf_arm_id id;
    int l1d_kib;
    int l1i_kib;
    int l2_kib;
};

struct hwf_soc {
    const char *name;
    struct hwf_soc_cluster clusters[4]; /* in the order of the CPUs' numbers; ended by a zeroed one */
    bool has_l3;                        /* and so an L2 for each core; otherwise a cluster shares its L2 */
    int l3_kib;
};

/* NAME is a part number in upper case, which may go on with letters that the table does not tell apart. */
const struct hwf_soc *hwf_soc_find(const char *name);
/* NULL for a CPU beyond the SoC's last. */
const struct hwf_soc_cluster *hwf_soc_cluster_of(const struct hwf_soc *soc, int cpu);
