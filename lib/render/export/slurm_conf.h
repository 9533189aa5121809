/* Reads what a slurm.conf or a gres.conf says about nodes, as Slurm itself would. */
#pragma once

#include "base/error.h"
#include "base/list.h"
#include "base/optional.h"

enum hwf_slurm_key {
    HWF_SLURM_CPUS,
    HWF_SLURM_BOARDS,
    HWF_SLURM_SOCKETS,
    HWF_SLURM_SOCKETS_PER_BOARD,
    HWF_SLURM_CORES_PER_SOCKET,
    HWF_SLURM_THREADS_PER_CORE,
    HWF_SLURM_REAL_MEMORY,
    /* The keys above hold numbers. */
    HWF_SLURM_GRES,
    HWF_SLURM_FEATURES,
    HWF_SLURM_PARAMETERS,
    /* Those of gres.conf. */
    HWF_SLURM_NAME,
    HWF_SLURM_TYPE,
    HWF_SLURM_FILE,
    HWF_SLURM_COUNT,
    HWF_SLURM_CORES,
    HWF_SLURM_LINKS,
    HWF_SLURM_AUTODETECT,
    /* The keys below hold host lists. */
    HWF_SLURM_NODE_NAME,
    HWF_SLURM_NODE_HOSTNAME,
    HWF_SLURM_KEY_COUNT,
};

/* Its texts belong to the configuration. */
struct hwf_slurm_value {
    const char *text;  /* NULL where the key is not set */
    const char *place; /* "FILE:LINE" */
    int64_t number;    /* for a host list, its size in bytes when written out */
};

/* A NodeName line, with what NodeName=DEFAULT adds to it; or a line of gres.conf about GPUs. */
struct hwf_slurm_line {
    const char *place;
    struct hwf_slurm_value values[HWF_SLURM_KEY_COUNT];
};

enum hwf_slurm_file {
    HWF_SLURM_CONF,
    HWF_GRES_CONF,
};

struct hwf_slurm_conf {
    enum hwf_slurm_file file;
    HWF_LIST(struct hwf_slurm_line) nodes;
    struct hwf_slurm_value cluster_name;
    struct hwf_slurm_value slurmd_parameters;
    struct hwf_slurm_value gres_types;
    struct hwf_strings texts;
};

/*
 * Fills zeroed RET from PATH and the files it includes. RET is to be cleared even after a failure, whose message names
 * the file and the line. NOTES gets what was understood here but would trouble Slurm.
 */
int hwf_slurm_conf_read(const char *path, enum hwf_slurm_file file, struct hwf_slurm_conf *ret,
                        struct hwf_strings *notes, struct hwf_error *error);
void hwf_slurm_conf_clear(struct hwf_slurm_conf *conf);
