/* What a comparison keeps of each node, and its stages. Each stage notes a failed allocation in FAILED, and goes on. */
#pragma once

#include "base/buffer.h"
#include "fleet/comparison.h"
#include "fleet/summary.h"
#include "fleet/traits.h"

/* A module, a GPU or a card. Its texts are interned. */
struct hwf_member_part {
    enum hwf_trait_id id; /* HWF_TRAIT_MODULE, HWF_TRAIT_GPU or HWF_TRAIT_CARD */
    const char *subject;
    const char *slot;
    const char *kind;
    const char *model_id; /* the same for parts of one model, whatever their drivers and pci.ids say */
    const char *model;
    const char *title; /* like "InfiniBand card mlx5_0" */
};

/* What a class is made of. A number that is unknown is 0. */
struct hwf_shape {
    const char *cpu;
    const char *product;
    const char *gpu;
    const char *cards;
    int64_t cores, threads, numa_nodes, memory_bytes, modules, module_bytes, gpus;
    bool is_unbalanced; /* its sockets differ in their memory */
};

struct hwf_member {
    struct hwf_fleet_member shown;
    const char *class;    /* NULL where it did not answer */
    bool is_guest;        /* it is compared with a class that it nearly is, and has no say in that class's medians */
    bool may_be_intended; /* what it lacks beside that class may be no fault */
    struct hwf_shape shape;
    const char *layout;          /* the same for nodes with the same parts */
    bool lists[HWF_TRAIT_COUNT]; /* whether its parts with that id are known */
    HWF_LIST(struct hwf_member_part) parts;
    HWF_LIST(struct hwf_trait) traits;
    size_t finding_count; /* its first problems are its findings */
    unsigned explained;   /* of enum hwf_trouble */
    struct hwf_buffer shortfall;
};

struct hwf_members {
    HWF_LIST_MEMBERS(struct hwf_member *);
};

/* The nodes that are compared with each other. */
struct hwf_class {
    const char *name;
    struct hwf_members members; /* its own, then its guests */
    size_t own_count;
    const struct hwf_member *usual; /* one with the parts that most have */
    struct hwf_class *host;         /* where its nodes are guests of another class */
};

struct hwf_classes {
    HWF_LIST_MEMBERS(struct hwf_class);
};

/* Traits of one class that are compared with each other. */
struct hwf_trait_set {
    const struct hwf_class *class;
    struct hwf_trait **items;
    size_t count;
};

struct hwf_trait_sets {
    HWF_LIST_MEMBERS(struct hwf_trait_set);
};

struct hwf_comparison {
    json_t *texts;
    struct hwf_members members; /* by the caller's index */
    struct hwf_fleet fleet;
    bool failed;
};

/* A copy that lasts as long as COMPARISON, with one address for equal texts. NULL gives NULL. */
const char *hwf_intern(struct hwf_comparison *comparison, const char *text);
HWF_PRINTF(2, 3) const char *hwf_intern_format(struct hwf_comparison *comparison, const char *format, ...);
/* An order for interned texts, which is good for bringing equal ones together and for nothing else. */
static inline int hwf_compare_addresses(const void *a, const void *b)
{
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

/* Appends a copy of VALUE to LIST, a list of that RECORD, and returns it. */
void *hwf_keep_record(struct hwf_comparison *comparison, void *list, const struct hwf_record *record,
                      const void *value);
void hwf_add_trait(struct hwf_comparison *comparison, struct hwf_member *member, struct hwf_trait trait);
/* A warning about TRAIT, unless its node reports the same by itself, or a cause of it has been reported. */
HWF_PRINTF(4, 5)
void hwf_add_problem(struct hwf_comparison *comparison, const struct hwf_trait *trait, const char *code,
                     const char *format, ...);

/* The stages, in their order. */
void hwf_describe_member(struct hwf_comparison *comparison, struct hwf_member *member, const struct hwf_facts *facts);
void hwf_collect_traits(struct hwf_comparison *comparison, struct hwf_member *member, const struct hwf_facts *facts);
void hwf_collect_speeds(struct hwf_comparison *comparison, struct hwf_member *member, const struct hwf_facts *facts);
/* The largest first. SORTED is every node, by name. */
void hwf_form_classes(struct hwf_comparison *comparison, const struct hwf_members *sorted, struct hwf_classes *ret);
void hwf_pair_parts(struct hwf_comparison *comparison, const struct hwf_member *usual, struct hwf_member *member);
void hwf_judge_speeds(struct hwf_comparison *comparison, const struct hwf_trait_sets *sets);
void hwf_find_differences(struct hwf_comparison *comparison, const struct hwf_trait_sets *sets);
void hwf_judge_amounts(struct hwf_comparison *comparison, const struct hwf_trait_sets *sets);

/* Of the numbers of the class's own nodes; 0 where too few have the trait. */
double hwf_set_median(struct hwf_comparison *comparison, const struct hwf_trait_set *set);
