/* Loads NVML, finds its devices, and says who uses them. */
#pragma once

#include "backends/library.h"
#include "backends/nvml/api.h"
#include "base/units.h"

/* Returns the number of GPUs, or -ENODEV without library or driver. Close it after a success. */
int hwf_nvml_open(struct hwf_nvml *nvml, bool driver_is_loaded, struct hwf_error *error);
/* Does nothing to a zeroed one. */
void hwf_nvml_close(struct hwf_nvml *nvml);

/* Returns 0 where CODE is 0. Else it says that FUNCTION failed and why, and returns -EIO. */
int hwf_nvml_check(const struct hwf_nvml *nvml, int code, const char *function, struct hwf_error *error);

/* In the form of /gpus; empty where the numbers are no address. */
struct hwf_short_text hwf_nvml_address(const struct hwf_nvml_pci_info *pci);

/* NULL where there is none, or where NVML is not open. */
void *hwf_nvml_find_device(const struct hwf_nvml *nvml, const char *pci_address);

enum hwf_gpu_use {
    HWF_GPU_USE_UNKNOWN, /* cannot see, which is not idle */
    HWF_GPU_USE_NONE,
    HWF_GPU_USE_OTHERS,
};

/*
 * Whether other processes are on DEVICE, which may be NULL. They are only counted, so the caller says whether it is
 * among them: that is, whether it holds a context on the device. Never "none" outside the host's PID namespace.
 * An idle desktop is no user. A call without a context notes its DESKTOP_PROCESSES for the calls with one.
 */
enum hwf_gpu_use hwf_nvml_use(const struct hwf_nvml *nvml, void *device, bool holding_context,
                              int64_t *desktop_processes);
