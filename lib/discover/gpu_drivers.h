#pragma once

#include "base/root.h"
#include "model/gpus.h"

/*
 * Adds what the kernel drivers' files say to GPUS, which the PCI bus has listed, and appends those that only a driver
 * knows. Wakes no sleeping GPU. ROOT may be NULL.
 */
int hwf_discover_gpu_drivers(const struct hwf_root *root, struct hwf_gpus *gpus);

/* The part of it for amdgpu's counts of errors, which ask the hardware. */
void hwf_discover_amd_errors(const struct hwf_root *root, struct hwf_gpu *gpu);

/* The part of it for AMD's compute driver. */
int hwf_discover_kfd(const struct hwf_root *root, struct hwf_gpus *gpus);
