/* The GPUs as a job numbers them. */
#pragma once

#include "model/gpus.h"

/* Each member may be NULL. */
struct hwf_gpu_view {
    /* The values of CUDA_VISIBLE_DEVICES, ROCR_VISIBLE_DEVICES and HIP_VISIBLE_DEVICES. */
    const char *cuda;
    const char *rocr;
    const char *hip;
    bool (*is_denied)(const char *device_file);
};

struct hwf_visible_gpu {
    const struct hwf_gpu *gpu;
    const char *device_file;
};

struct hwf_visible_gpus {
    HWF_LIST_MEMBERS(struct hwf_visible_gpu);
    bool is_limited; /* else these are all GPUs, in PCI order */
};

/* Fills zeroed RET, which points into GPUS. The caller frees its items, even after a failure. VIEW may be NULL. */
int hwf_visible_gpus(const struct hwf_gpus *gpus, const struct hwf_gpu_view *view, struct hwf_visible_gpus *ret);
