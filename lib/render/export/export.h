/* A machine in the formats of other tools. */
#pragma once

#include "base/buffer.h"
#include "base/setting.h"
#include "model/facts.h"

enum hwf_slurm_socket {
    HWF_SLURM_SOCKET_PACKAGE,
    HWF_SLURM_SOCKET_NUMA,
    HWF_SLURM_SOCKET_L3,
};

enum hwf_slurm_cpus {
    HWF_SLURM_CPUS_THREADS,
    HWF_SLURM_CPUS_CORES,
};

enum hwf_gpu_vendor_choice {
    HWF_GPU_VENDOR_ANY,
    HWF_GPU_VENDOR_NVIDIA,
    HWF_GPU_VENDOR_AMD,
    HWF_GPU_VENDOR_INTEL,
};

enum hwf_gpu_type_style {
    HWF_GPU_TYPE_SHORT,
    HWF_GPU_TYPE_FULL,
    HWF_GPU_TYPE_NONE,
};

enum hwf_gpu_id_style {
    HWF_GPU_ID_PCI,
    HWF_GPU_ID_INDEX,
};

/* [export], which a request's parameters and the flags of `hwfacts export` override under the same keys. */
struct hwf_export_settings {
    char *name;
    char *nodes;
    enum hwf_slurm_socket slurm_socket;
    bool slurm_ecores;
    enum hwf_slurm_cpus slurm_cpus;
    double memory_margin;
    struct hwf_strings cpu_features;
    struct hwf_strings site_features;
    enum hwf_gpu_vendor_choice gpu_vendor;
    enum hwf_gpu_type_style gpu_type;
    enum hwf_gpu_id_style gpu_id;
    char *nfd_prefix;
    int64_t nfd_expiry_usec;
};
extern const struct hwf_setting hwf_export_settings_table[];

struct hwf_export_input {
    const struct hwf_facts *facts;
    const struct hwf_export_settings *settings;
    struct hwf_time now;
    /* Appends the machine as hwloc XML. */
    int (*write_xml)(const void *machine, struct hwf_buffer *out, struct hwf_error *error);
    const void *machine;
};

struct hwf_export {
    const char *name;
    const char *content_type;
    const char *summary;
    /*
     * Appends the document to OUT, and to NOTES what its reader should be told besides, a line each.
     * -EINVAL blames the settings, and -ENODATA what is known of the machine; both with a message.
     */
    int (*write)(const struct hwf_export_input *input, struct hwf_buffer *out, struct hwf_strings *notes,
                 struct hwf_error *error);
};

/* Ended by a zeroed row. */
extern const struct hwf_export hwf_exports[];
