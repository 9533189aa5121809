/* What NVML says of a GPU's errors, and what NVIDIA advises about them. */
#pragma once

#include "backends/nvml/library.h"
#include "model/gpus.h"

/* Fills ecc, pcie_replays, recovery_action, fabric_state and throttle_reasons. */
int hwf_nvml_describe_health(const struct hwf_nvml *nvml, void *device, struct hwf_gpu *gpu);
/* The last of those, into a zeroed list. */
int hwf_nvml_throttle_reasons(const struct hwf_nvml *nvml, void *device, struct hwf_strings *reasons);
