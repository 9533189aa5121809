/* One node beside the lines that describe it. */
#pragma once

#include "base/json.h"
#include "render/export/formats.h"
#include "render/export/slurm_conf.h"
#include "render/export/slurm_node.h"

struct hwf_slurm_comparison {
    const struct hwf_slurm_conf *conf;
    const struct hwf_facts *facts;
    const struct hwf_export_settings *settings;
    const struct hwf_slurm_line *line;
    const struct hwf_slurm_node *node;
    const char *name;    /* of the node, where there are many */
    json_t *differences; /* by what makes two the same */
    bool failed;         /* out of memory */
};

struct hwf_slurm_lines {
    HWF_LIST_MEMBERS(const struct hwf_slurm_line *);
};

/* Adds a difference once, though many lines may inherit it. It takes CONFIGURED and ACTUAL over. PLACE may be NULL. */
HWF_PRINTF(6, 7)
void hwf_report_difference(struct hwf_slurm_comparison *comparison, const char *place, const char *key,
                           json_t *configured, json_t *actual, const char *format, ...);

/* These compare the present line. */
void hwf_compare_node_line(struct hwf_slurm_comparison *comparison);
void hwf_compare_features(struct hwf_slurm_comparison *comparison);
/* LINES are all that apply to the node. */
void hwf_compare_gres_lines(struct hwf_slurm_comparison *comparison, const struct hwf_slurm_lines *lines);

bool hwf_gpu_type_fits(const char *type, const struct hwf_slurm_gpu *gpu);
