/* A trait is one thing about a node that should be the same on all nodes of its class. */
#pragma once

#include <stdbool.h>

/* In the order of the report, where a cause stands before what follows from it. */
enum hwf_trait_id {
    HWF_TRAIT_PRODUCT,
    HWF_TRAIT_BOARD,
    HWF_TRAIT_CPU_MODEL,
    HWF_TRAIT_PACKAGES,
    HWF_TRAIT_CORES,
    HWF_TRAIT_MODULE,
    HWF_TRAIT_MODULE_MAKE,
    HWF_TRAIT_INSTALLED_MEMORY,
    HWF_TRAIT_CHANNELS,
    HWF_TRAIT_USABLE_MEMORY,
    HWF_TRAIT_GPU,
    HWF_TRAIT_GPUS,
    HWF_TRAIT_GPU_MEMORY,
    HWF_TRAIT_GPU_UNITS,
    HWF_TRAIT_GPU_LINKS,
    HWF_TRAIT_CARD,
    HWF_TRAIT_INFINIBAND_CARDS,
    HWF_TRAIT_ADDED_PARTS,
    HWF_TRAIT_DRIVER,
    HWF_TRAIT_LINK,
    HWF_TRAIT_LANES,
    HWF_TRAIT_GENERATION,
    HWF_TRAIT_PORT,
    HWF_TRAIT_INFINIBAND_RATE,
    HWF_TRAIT_INTERFACE,
    HWF_TRAIT_DPUS,
    HWF_TRAIT_BIOS,
    HWF_TRAIT_MICROCODE,
    HWF_TRAIT_KERNEL,
    HWF_TRAIT_GPU_DRIVER,
    HWF_TRAIT_FIRMWARE,
    HWF_TRAIT_SMT,
    HWF_TRAIT_THREADS,
    HWF_TRAIT_SETTING,
    HWF_TRAIT_ROUTINE_SETTING,
    HWF_TRAIT_MEMORY_ERRORS,
    HWF_TRAIT_GPU_MEASURED,
    HWF_TRAIT_SPEED,
    HWF_TRAIT_COUNT,
};

/* When a value other than the usual one is a problem of its node, and not only a difference. */
enum hwf_trait_fault {
    HWF_FAULT_IF_OTHER,
    HWF_FAULT_IF_LOWER,
    HWF_FAULT_IF_MANY, /* it counts errors, of which a few are normal */
    HWF_FAULT_NEVER,
};

/* One fault shows in several traits of one of these, and only the first of them is reported. */
enum hwf_trouble {
    HWF_TROUBLE_CORES = 1 << 0,
    HWF_TROUBLE_THREADS = 1 << 1,
    HWF_TROUBLE_MEMORY = 1 << 2,
    HWF_TROUBLE_GPUS = 1 << 3,
    HWF_TROUBLE_CARDS = 1 << 4,
    HWF_TROUBLE_LINK = 1 << 5,
    HWF_TROUBLE_PORT = 1 << 6,
    HWF_TROUBLE_GPU_LINKS = 1 << 7,
};

struct hwf_trait_kind {
    const char *topic; /* NULL for one that is only judged as an amount */
    const char *name;  /* NULL where each trait has its own */
    enum hwf_trait_fault fault;
    unsigned explains;    /* of enum hwf_trouble */
    unsigned follows;     /* the same */
    const char *finding;  /* the code under which a node may report it by itself */
    const char *amount;   /* its aspect, where the rules judge it as an amount */
    const char *lack;     /* its unit in a sentence, where a scheduler counts it */
    const char *firmware; /* its name in mixed_firmware */
};

extern const struct hwf_trait_kind hwf_trait_kinds[HWF_TRAIT_COUNT];

/* Its texts are constant or interned, so equal ones have one address. Traits that agree up to DETAIL are compared. */
struct hwf_trait {
    enum hwf_trait_id id;
    bool unconfirmed; /* the node is about to measure it again */
    const char *name;
    const char *place; /* the part that it belongs to; after the pairing, as the class's usual node has it */
    const char *detail;

    struct hwf_member *member;
    const char *subject; /* the part, as this node has it */
    const char *text;
    double number;
    double tolerance; /* the share by which it may lie beside the median, and count as equal */
    double median;    /* of a speed; 0 where too few nodes have it */
};
