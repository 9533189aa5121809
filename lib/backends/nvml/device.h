/* The facts that NVML has of one GPU. */
#pragma once

#include "backends/describe.h"
#include "backends/nvml/library.h"

/* Appends the GPU. A function that is missing or fails costs its own fact alone; an impossible address is -EBADMSG. */
int hwf_nvml_describe_device(const struct hwf_nvml *nvml, void *device, struct hwf_description *description);
