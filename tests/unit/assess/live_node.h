/* A simulated node: what is built into it, what is set, what is broken, and what hwfacts would see of all that. */
#pragma once

#include "assess/figures.h"
#include "assess/readings.h"
#include "base/buffer.h"

#define MAX_PARTS 16
#define MAX_MODULES 28
#define MAX_BUS_SHIFT 2
#define PACKAGES 2
#define CORES 8

enum part_kind {
    GPU,
    FABRIC_CARD,
    ETHERNET_CARD,
    DRIVE,
};

enum gpu_make {
    NO_GPUS,
    NVIDIA_SWITCHED, /* an HGX board, whose links the fabric manager trains */
    NVIDIA_MESHED,
    NVIDIA_UNLINKED,
    AMD_MESHED,
};

enum fabric {
    NO_FABRIC,
    INFINIBAND,
    SLINGSHOT,
    ROCE, /* Ethernet that the configuration calls fabric */
};

/* What one look cannot read. */
enum unreadable {
    UNREADABLE_PCI_TREE = 1 << 0,
    UNREADABLE_PORT_LISTS = 1 << 1,
    UNREADABLE_PORT_STATES = 1 << 2,
    UNREADABLE_LINKS = 1 << 3,
    UNREADABLE_DRIVERS = 1 << 4,
    UNREADABLE_IDS = 1 << 5,
    UNREADABLE_SLOTS = 1 << 6,
    UNREADABLE_MODULES = 1 << 7,
    UNREADABLE_ECC = 1 << 8,
    UNREADABLE_CPUS = 1 << 9,
    UNREADABLE_MEMORY = 1 << 10,
    UNREADABLE_SETTINGS = 1 << 11,
    UNREADABLE_BOOT = 1 << 12,
    UNREADABLE_LIBRARIES = 1 << 13,
    UNREADABLE_KINDS = 14,
};

/* The last results of one benchmark on one part, oldest first. */
struct samples {
    int count;
    struct hwf_sample values[HWF_CONFIRMING_SAMPLES];
    bool wrong;
    struct hwf_time measured_at;
};

/* What lasts until a part is repaired or replaced. */
struct damage {
    bool off_bus, reads_all_ones, no_driver, nouveau, unlisted, lost;
    bool narrow, narrow_hop, slow_link;
    int links_down;
    bool port_down, port_slow;
    bool remap_failed, worn_out, fabric_failed, context_fails;
    const char *recovery_action;
    bool slow, wrong;
};

struct part {
    enum part_kind kind;
    int place; /* on the board, from which its slot and its address follow */
    unsigned serial;
    bool newer_model, cabled;
    bool missed_the_boot;      /* it had no driver when the names were given out */
    double driver_at, link_at; /* the uptimes at which they come in this boot */

    bool given_to_guest, mig, mig_slices, power_capped, ecc_off, remap_pending;
    int corrected, deferred, uncorrected, lifetime_uncorrected;
    struct damage damage;
    struct samples flops, peer_copy;
};

struct module {
    unsigned serial;
    bool gone, mapped_out;
    int corrected, uncorrected;
};

enum smt {
    SMT_ON,
    SMT_OFF_IN_FIRMWARE,
    SMT_OFF_IN_KERNEL,
    SMT_SIBLINGS_OFFLINE,
};

struct node {
    /* As it was built. */
    enum gpu_make make;
    enum fabric fabric;
    bool has_slots, has_ids, lists_modules, labels_match, has_switches, has_kdump, has_vgpus, other_board;
    unsigned number, last_serial;
    int module_count, module_gib;
    struct {
        struct part items[MAX_PARTS];
        int count;
    } parts;
    struct module modules[MAX_MODULES];

    /* As it is set. */
    int bus_shift, kernel, bios, reserved_mib, nodes_per_package, max_cpus;
    enum smt smt;
    bool has_added_card, has_newer_card, was_renumbered, newer_cpu, long_names, bonded, rdma_unloaded,
        no_subnet_manager, full_hostname;
    bool powersave, turbo_off, slow_memory_clock, huge_pages_off, iommu_translates, peer_copy_loses_data;

    /* What is broken, beside the damage of its parts. */
    uint32_t offline_cpus, absent_cpus;
    bool gpu_module_missing, library_mismatch, library_hangs, fabric_manager_dead, memory_slow;
    int wrong_core, slow_core; /* from 1; 0 for none */

    /* This moment. */
    int boots;
    double uptime, fabric_manager_at;
    struct hwf_time now;
    bool loaded, probes_pending;
    int library_failures; /* in a row */
    unsigned unreadable;
    struct samples triad, flops, cores[CORES];
};

/* From 0 to COUNT - 1. */
int pick(uint64_t *dice, int count);

/* A healthy node of a random build, which has not booted yet. */
struct node node_new(uint64_t *dice);
/* Another of the same build, with other serial numbers. */
struct node node_sibling(const struct node *node);
struct part *node_add_part(struct node *node, enum part_kind kind);
void node_describe(const struct node *node, struct hwf_buffer *out);

/* Everything comes up within five minutes, each at a time of its own. */
void node_boot(struct node *node, uint64_t *dice);
/* Runs each benchmark once on each part that can. SHARE is 1, or less for a run that something disturbed. */
void node_measure(struct node *node, double share);
void node_forget_gpu_results(struct node *node);
void node_forget_results(struct node *node);

struct hwf_short_text address_of(int place, int bus_shift);
struct hwf_short_text switch_of(int place, int bus_shift);
bool part_has_driver(const struct node *node, const struct part *part);
bool library_works(const struct node *node);
/* Whether its library lists it and can talk to it. */
bool gpu_answers(const struct node *node, const struct part *gpu);
bool gpu_computes(const struct node *node, const struct part *gpu);
uint32_t online_cpus(const struct node *node);

/* In live_facts.c. */
struct hwf_short_text part_id(const struct node *node, const struct part *part);
struct hwf_short_text module_label(const struct node *node, int module);
/* Fills zeroed FACTS and READINGS. */
void node_show(const struct node *node, struct hwf_facts *facts, struct hwf_readings *readings);
