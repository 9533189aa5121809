/* Our own declarations of NVML. Handles are plain pointers. */
#pragma once

/* Each is the constant of nvml.h that has the same name without "HWF_". */
enum {
    HWF_NVML_ERROR_INVALID_ARGUMENT = 2,
    HWF_NVML_ERROR_NOT_SUPPORTED = 3,
    HWF_NVML_ERROR_NO_PERMISSION = 4,
    HWF_NVML_ERROR_NOT_FOUND = 6,
    HWF_NVML_ERROR_INSUFFICIENT_SIZE = 7,
    HWF_NVML_ERROR_DRIVER_NOT_LOADED = 9,
    HWF_NVML_ERROR_GPU_IS_LOST = 15,
    HWF_NVML_ERROR_RESET_REQUIRED = 16,
    HWF_NVML_ERROR_LIB_RM_VERSION_MISMATCH = 18,
    HWF_NVML_ERROR_UNKNOWN = 999,

    HWF_NVML_CLOCK_SM = 1,
    HWF_NVML_CLOCK_MEM = 2,
    HWF_NVML_MEMORY_ERROR_TYPE_CORRECTED = 0,
    HWF_NVML_MEMORY_ERROR_TYPE_UNCORRECTED = 1,
    HWF_NVML_VOLATILE_ECC = 0,
    HWF_NVML_AGGREGATE_ECC = 1,
    HWF_NVML_PAGE_RETIREMENT_CAUSE_MULTIPLE_SINGLE_BIT_ECC_ERRORS = 0,
    HWF_NVML_PAGE_RETIREMENT_CAUSE_DOUBLE_BIT_ECC_ERROR = 1,
    HWF_NVML_PSTATE_8 = 8,
    HWF_NVML_PSTATE_15 = 15,

    HWF_NVML_FI_DEV_GET_GPU_RECOVERY_ACTION = 230,
    HWF_NVML_GPU_RECOVERY_ACTION_NONE = 0,
    HWF_NVML_GPU_RECOVERY_ACTION_GPU_RESET = 1,
    HWF_NVML_GPU_RECOVERY_ACTION_NODE_REBOOT = 2,
    HWF_NVML_GPU_RECOVERY_ACTION_DRAIN_P2P = 3,
    HWF_NVML_GPU_RECOVERY_ACTION_DRAIN_AND_RESET = 4,

    HWF_NVML_GPU_FABRIC_STATE_NOT_STARTED = 1,
    HWF_NVML_GPU_FABRIC_STATE_IN_PROGRESS = 2,
    HWF_NVML_GPU_FABRIC_STATE_COMPLETED = 3,
    HWF_NVML_GPU_FABRIC_HEALTH_SUMMARY_UNHEALTHY = 2,
    HWF_NVML_GPU_FABRIC_HEALTH_SUMMARY_LIMITED_CAPACITY = 3,

    HWF_NVML_GPU_VIRTUALIZATION_MODE_NONE = 0,
    HWF_NVML_GPU_VIRTUALIZATION_MODE_PASSTHROUGH = 1,
    HWF_NVML_GPU_VIRTUALIZATION_MODE_VGPU = 2,
    HWF_NVML_GPU_VIRTUALIZATION_MODE_HOST_VGPU = 3,
    HWF_NVML_GPU_VIRTUALIZATION_MODE_HOST_VSGA = 4,
};

/* What a struct's member "version" is set to. */
#define HWF_STRUCT_VERSION(value, number) ((unsigned)(number) << 24 | (unsigned)sizeof(value))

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
    unsigned version;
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

struct hwf_nvml_field {
    unsigned id;
    unsigned scope;
    long long timestamp_usec;
    long long latency_usec;
    int type;
    int code;
    union {
        unsigned narrow;
        unsigned long long wide;
    } value;
};

struct hwf_nvml_fabric {
    unsigned char cluster[16];
    int status;
    unsigned clique;
    unsigned char state;
};

/* Version 2 ends before the summary. */
struct hwf_nvml_fabric_v3 {
    unsigned version;
    unsigned char cluster[16];
    int status;
    unsigned clique;
    unsigned char state;
    unsigned health_mask;
    unsigned char health_summary;
};

struct hwf_nvml_sram_errors {
    unsigned version;
    unsigned long long counts[11];
    unsigned threshold_exceeded;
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
    int (*nvmlGetExcludedDeviceCount)(unsigned *count);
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
    int (*nvmlDeviceGetPowerManagementDefaultLimit)(void *device, unsigned *milliwatts);
    int (*nvmlDeviceGetMemoryBusWidth)(void *device, unsigned *bits);
    int (*nvmlDeviceGetUtilizationRates)(void *device, struct hwf_nvml_utilization *utilization);
    int (*nvmlDeviceGetComputeRunningProcesses_v3)(void *device, unsigned *count, struct hwf_nvml_process *list);
    int (*nvmlDeviceGetGraphicsRunningProcesses_v3)(void *device, unsigned *count, struct hwf_nvml_process *list);
    int (*nvmlDeviceGetMPSComputeRunningProcesses_v3)(void *device, unsigned *count, struct hwf_nvml_process *list);
    int (*nvmlDeviceGetEccMode)(void *device, unsigned *current, unsigned *pending);
    int (*nvmlDeviceGetTotalEccErrors)(void *device, int type, int counter, unsigned long long *count);
    int (*nvmlDeviceGetRemappedRows)(void *device, unsigned *corrected, unsigned *uncorrected, unsigned *pending,
                                     unsigned *failed);
    int (*nvmlDeviceGetRetiredPages)(void *device, int cause, unsigned *count, unsigned long long *addresses);
    int (*nvmlDeviceGetRetiredPagesPendingStatus)(void *device, unsigned *pending);
    int (*nvmlDeviceGetSramEccErrorStatus)(void *device, struct hwf_nvml_sram_errors *errors);
    int (*nvmlDeviceGetFieldValues)(void *device, int count, struct hwf_nvml_field *fields);
    int (*nvmlDeviceGetGpuFabricInfo)(void *device, struct hwf_nvml_fabric *fabric);
    int (*nvmlDeviceGetGpuFabricInfoV)(void *device, struct hwf_nvml_fabric_v3 *fabric);
    int (*nvmlDeviceGetPersistenceMode)(void *device, unsigned *enabled);
    int (*nvmlDeviceGetVirtualizationMode)(void *device, unsigned *mode);
    int (*nvmlDeviceGetPerformanceState)(void *device, unsigned *state);
    int (*nvmlDeviceGetPcieReplayCounter)(void *device, unsigned *count);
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
