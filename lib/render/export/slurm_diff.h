/* Where an existing slurm.conf or gres.conf disagrees with one machine, or with many. */
#pragma once

#include "base/cleanup.h"
#include "render/export/export.h"
#include "render/export/slurm_conf.h"

/*
 * Gives a new array of {place, key, configured, actual, message}, which is empty where all agrees. It covers the lines
 * of the nodes or the name in SETTINGS, else the machine's own. The file's SlurmdParameters add to SETTINGS.
 */
int hwf_slurm_diff_one(const struct hwf_slurm_conf *conf, const struct hwf_facts *facts,
                       const struct hwf_export_settings *settings, json_t **ret, struct hwf_strings *notes,
                       struct hwf_error *error);

/* The same for many machines, each under its own host name. CONF and SETTINGS outlive it. */
struct hwf_slurm_diff;

int hwf_slurm_diff_new(const struct hwf_slurm_conf *conf, const struct hwf_export_settings *settings,
                       struct hwf_slurm_diff **ret, struct hwf_error *error);
int hwf_slurm_diff_add(struct hwf_slurm_diff *diff, const char *name, const struct hwf_facts *facts,
                       struct hwf_error *error);
/* Each difference also has "nodes", a host list. NOTES is told of the file's nodes that were not added. */
int hwf_slurm_diff_finish(struct hwf_slurm_diff *diff, json_t **ret, struct hwf_strings *notes,
                          struct hwf_error *error);
void hwf_slurm_diff_free(struct hwf_slurm_diff *diff);
HWF_DEFINE_CLEANUP(struct hwf_slurm_diff *, hwf_slurm_diff_free)
