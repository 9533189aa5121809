/* What gres.conf should say of a GPU. */
#pragma once

#include "render/export/slurm_node.h"

/* Of logical indexes. */
struct hwf_core_range {
    int64_t first;
    int64_t count;
};

/* NULL where it is unknown. */
const char *hwf_gres_file(const struct hwf_slurm_gpu *gpu);
/* From the first to the last socket that the GPU is near; empty where that is unknown. */
struct hwf_core_range hwf_gres_cores(const struct hwf_slurm_node *node, const struct hwf_slurm_gpu *gpu);
/* Writes the value of Links= to empty OUT, or nothing where no GPU has a peer. */
void hwf_gres_links(const struct hwf_slurm_node *node, const struct hwf_slurm_gpu *gpu, struct hwf_buffer *out);
