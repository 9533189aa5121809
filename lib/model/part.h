/*
 * A part of the machine, as results and findings name it: "node", "core:7", "gpu:0000:3b:00.0". Documents and state
 * hold the text. Only this module makes it or takes it apart, and one table says what each class of part is like.
 */
#pragma once

#include "model/facts.h"

enum hwf_part_type {
    HWF_PART_OTHER,
    HWF_PART_NODE,
    HWF_PART_NUMA,
    HWF_PART_CORE,
    HWF_PART_GPU,
    HWF_PART_OPENCL,
    HWF_PART_PIM,
    HWF_PART_PACKAGE,
    HWF_PART_CPU,
    HWF_PART_DIMM,
    HWF_PART_MEMORY_CONTROLLER,
    HWF_PART_PCI,
    HWF_PART_NVME,
    HWF_PART_PORT,
    HWF_PART_PROBE,
    HWF_PART_SOURCE,
    HWF_PART_TYPES,
};

/* What the facts say of one part. It borrows from them. */
struct hwf_part_details {
    const char *model;
    const char *identity; /* where this changes, another part is in its place */
    const char *driver_version;
    char likeness[160]; /* equal for parts that should give the same figures; empty where that is unknown */

    /* Its entry in the facts, and the keys that say what it is rather than how it is doing; NULL for all. */
    const struct hwf_record *record;
    const void *entry;
    const char *const *keys;
};

struct hwf_part_class {
    const char *prefix;
    const char *name_form; /* what follows the prefix and a colon, like "ADDRESS"; NULL for a class of one part */
    const char *plural;

    /* The rest is for classes that are measured. */
    bool (*find)(const struct hwf_facts *facts, const char *name, struct hwf_part_details *ret);
    bool on_host;              /* the daemon's own threads measure it; else a back end lists and measures it */
    bool needs_probe;          /* the facts lack it until the probes have answered */
    bool kept_fresh;           /* it is measured unasked, so old results are worth a warning */
    const char *metric_prefix; /* hwfacts_measured_PREFIXbenchmark_unit{LABEL="name"}; NULL for no metric */
    const char *metric_label;
    const char *metric_help;
};

struct hwf_part {
    enum hwf_part_type type;
    const struct hwf_part_class *class;
    const char *name; /* points into the text; empty for a class of one part */
};

/* TEXT may be NULL, or anything: what fits no class is HWF_PART_OTHER. */
struct hwf_part hwf_part_of(const char *text);

/* Unknown where the part's name is no number. */
struct hwf_integer hwf_part_number(struct hwf_part part);

/* Whether the part is in FACTS. Fills RET either way. */
bool hwf_part_find(struct hwf_part part, const struct hwf_facts *facts, struct hwf_part_details *ret);

/* That of the GPU that TEXT names; NULL for other parts, and where it is unknown. */
const char *hwf_part_uuid(const struct hwf_facts *facts, const char *text);

/* By their identities where both have one, and else by their texts. */
bool hwf_is_same_part(const char *a, const char *a_id, const char *b, const char *b_id);

/* Whether it has memory that the host's programs use, rather than none or a GPU's. */
bool hwf_numa_node_has_host_memory(const struct hwf_numa_node *node);

/* NULL unless the part is a core of TOPOLOGY. */
const struct hwf_core *hwf_part_core(struct hwf_part part, const struct hwf_topology *topology);

/* Whether one of DEVICES is not on the host. */
bool hwf_parts_name_accelerator(const struct hwf_strings *devices);

/* Refuses a text that names no class which is measured, and says how to write one. */
int hwf_part_check_measured(const char *text, struct hwf_error *error);

/* Refuses a core or a NUMA node that TOPOLOGY lacks, and says which there are. */
int hwf_part_check_on_host(const char *device, const struct hwf_topology *topology, struct hwf_error *error);

/* One word, so that the configuration can name it. */
struct hwf_part_text {
    char text[96];
};

/* NAME may be NULL. */
struct hwf_part_text hwf_part_named(enum hwf_part_type type, const char *name);
struct hwf_part_text hwf_part_numbered(enum hwf_part_type type, int64_t id);
