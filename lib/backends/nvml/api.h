/* Our own declarations of NVML. Handles are plain pointers. */
#pragma once

/* Each is the constant of nvml.h that has the same name without "HWF_". */
enum {
    HWF_NVML_ERROR_NOT_SUPPORTED = 3,
    HWF_NVML_ERROR_NO_PERMISSION = 4,
    HWF_NVML_ERROR_NOT_FOUND = 6,
    HWF_NVML_ERROR_INSUFFICIENT_SIZE = 7,
    HWF_NVML_ERROR_DRIVER_NOT_LOADED = 9,
    HWF_NVML_ERROR_GPU_IS_LOST = 15,
    HWF_NVML_ERROR_RESET_REQUIRED = 16,
    HWF_NVML_ERROR_LIB_RM_VERSION_MISMATCH = 18,

    HWF_NVML_CLOCK_SM = 1,
    HWF_NVML_MEMORY_ERROR_TYPE_CORRECTED = 0,
    HWF_NVML_MEMORY_ERROR_TYPE_UNCORRECTED = 1,
    HWF_NVML_VOLATILE_ECC = 0,
};

struct hwf_nvml_pci_info {
    char short_address[16];
    unsigned domain;
    unsigned bus;
    unsigned device;
    unsigned ids; /* the device's in the upper half, the vendor's in the lower */
    unsigned subsystem_ids;
    char address[32];
};

struct hwf_nvml_memory {
    unsigned long long total;
    unsigned long long free;
    unsigned long long used;
};

struct hwf_nvml_memory_v2 {
    unsigned version; /* the struct's size, with a 2 in the highest byte */
    unsigned long long total;
    unsigned long long reserved;
    unsigned long long free;
    unsigned long long used;
};

struct hwf_nvml_utilization {
    unsigned gpu_percent;
    unsigned memory_percent;
};

struct hwf_nvml_process {
    unsigned pid;
    unsigned long long memory_bytes;
    unsigned gpu_instance;
    unsigned compute_instance;
};

struct hwf_nvml_attributes {
    unsigned multiprocessors;
    unsigned shared_engines[5];
    unsigned gpu_slices;
    unsigned compute_slices;
    unsigned long long memory_mib;
};

struct hwf_nvml {
    void *library;

    int (*nvmlInit_v2)(void);
    int (*nvmlDeviceGetCount_v2)(unsigned *count);
    int (*nvmlDeviceGetHandleByIndex_v2)(unsigned index, void **device);

    /* These may be NULL. */
    int (*nvmlShutdown)(void);
    const char *(*nvmlErrorString)(int code);
    int (*nvmlSystemGetDriverVersion)(char *text, unsigned size);
    int (*nvmlDeviceGetHandleByPciBusId_v2)(const char *address, void **device);
    int (*nvmlDeviceGetPciInfo_v3)(void *device, struct hwf_nvml_pci_info *pci);
    int (*nvmlDeviceGetName)(void *device, char *text, unsigned size);
    int (*nvmlDeviceGetUUID)(void *device, char *text, unsigned size);
    int (*nvmlDeviceGetSerial)(void *device, char *text, unsigned size);
    int (*nvmlDeviceGetVbiosVersion)(void *device, char *text, unsigned size);
    int (*nvmlDeviceGetMinorNumber)(void *device, unsigned *minor);
    int (*nvmlDeviceGetCudaComputeCapability)(void *device, int *major, int *minor);
    int (*nvmlDeviceGetMemoryInfo)(void *device, struct hwf_nvml_memory *memory);
    int (*nvmlDeviceGetMemoryInfo_v2)(void *device, struct hwf_nvml_memory_v2 *memory);
    int (*nvmlDeviceGetMaxClockInfo)(void *device, int type, unsigned *mhz);
    int (*nvmlDeviceGetEnforcedPowerLimit)(void *device, unsigned *milliwatts);
    int (*nvmlDeviceGetUtilizationRates)(void *device, struct hwf_nvml_utilization *utilization);
    int (*nvmlDeviceGetComputeRunningProcesses_v3)(void *device, unsigned *count, struct hwf_nvml_process *list);
    int (*nvmlDeviceGetGraphicsRunningProcesses_v3)(void *device, unsigned *count, struct hwf_nvml_process *list);
    int (*nvmlDeviceGetMPSComputeRunningProcesses_v3)(void *device, unsigned *count, struct hwf_nvml_process *list);
    int (*nvmlDeviceGetEccMode)(void *device, unsigned *current, unsigned *pending);
    int (*nvmlDeviceGetTotalEccErrors)(void *device, int type, int counter, unsigned long long *count);
    int (*nvmlDeviceGetRemappedRows)(void *device, unsigned *corrected, unsigned *uncorrected, unsigned *pending,
                                     unsigned *failed);
    int (*nvmlDeviceGetCurrentClocksEventReasons)(void *device, unsigned long long *reasons);
    int (*nvmlDeviceGetCurrPcieLinkGeneration)(void *device, unsigned *generation);
    int (*nvmlDeviceGetCurrPcieLinkWidth)(void *device, unsigned *lanes);
    int (*nvmlDeviceGetGpuMaxPcieLinkGeneration)(void *device, unsigned *generation);
    int (*nvmlDeviceGetMaxPcieLinkGeneration)(void *device, unsigned *generation);
    int (*nvmlDeviceGetMaxPcieLinkWidth)(void *device, unsigned *lanes);
    int (*nvmlDeviceGetNvLinkState)(void *device, unsigned link, unsigned *active);
    int (*nvmlDeviceGetNvLinkRemotePciInfo_v2)(void *device, unsigned link, struct hwf_nvml_pci_info *pci);
    int (*nvmlDeviceGetMigMode)(void *device, unsigned *current, unsigned *pending);
    int (*nvmlDeviceGetMaxMigDeviceCount)(void *device, unsigned *count);
    int (*nvmlDeviceGetMigDeviceHandleByIndex)(void *device, unsigned index, void **slice);
    int (*nvmlDeviceGetAttributes_v2)(void *slice, struct hwf_nvml_attributes *attributes);
};
