/* A machine as Slurm sees it, for the node line, for gres.conf and for comparing with an existing slurm.conf. */
#pragma once

#include "render/export/export.h"

struct hwf_slurm_domain {
    hwloc_bitmap_t cpus;
    int64_t cores;
};

/* What a job can be given: a GPU, or a partition of one. It points into the facts. */
struct hwf_slurm_gpu {
    const struct hwf_gpu *gpu;
    const struct hwf_gpu_partition *partition; /* or NULL */
    char *type;                                /* or NULL */
    char *detected_name;                       /* as AutoDetect spells it, or NULL */
};

struct hwf_slurm_node {
    HWF_LIST(struct hwf_slurm_domain) sockets; /* in the order of their cores' logical indexes */
    int64_t cores_per_socket;
    int64_t threads_per_core;
    int64_t cores;   /* sockets times cores_per_socket */
    int64_t threads; /* that times threads_per_core */
    struct hwf_integer memory_mib;
    struct hwf_integer real_memory_mib; /* less the margin */
    HWF_LIST(struct hwf_slurm_gpu) gpus;
    struct hwf_strings features;
};

/* Fills zeroed RET, which is to be cleared even after a failure. NOTES may be NULL. */
int hwf_slurm_node_describe(const struct hwf_facts *facts, const struct hwf_export_settings *settings,
                            struct hwf_slurm_node *ret, struct hwf_strings *notes, struct hwf_error *error);
void hwf_slurm_node_clear(struct hwf_slurm_node *node);

/* Appends the value of Gres=, like "gpu:a100:4,gpu:t4:1". */
void hwf_slurm_write_gres(const struct hwf_slurm_node *node, struct hwf_buffer *out);
/* Appends "NodeName=...". */
void hwf_slurm_write_name(const struct hwf_export_input *input, struct hwf_buffer *out, struct hwf_strings *notes);
