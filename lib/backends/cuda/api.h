/* Our own declarations of the CUDA driver API, as far as finding and describing devices needs it. */
#pragma once

#include <stddef.h>

/* Each is the constant of cuda.h that has the same name without "HWF_". */
enum {
    HWF_CUDA_ERROR_STUB_LIBRARY = 34,
    HWF_CUDA_ERROR_NO_DEVICE = 100,
    HWF_CUDA_ERROR_UNKNOWN = 999,

    HWF_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 1,
    HWF_CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X = 5,
    HWF_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK = 8,
    HWF_CU_DEVICE_ATTRIBUTE_WARP_SIZE = 10,
    HWF_CU_DEVICE_ATTRIBUTE_CLOCK_RATE = 13,
    HWF_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
    HWF_CU_DEVICE_ATTRIBUTE_COMPUTE_MODE = 20,
    HWF_CU_DEVICE_ATTRIBUTE_PCI_BUS_ID = 33,
    HWF_CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID = 34,
    HWF_CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE = 38,
    HWF_CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID = 50,
    HWF_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
    HWF_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
};

struct hwf_cuda_uuid {
    unsigned char bytes[16];
};

struct hwf_cuda {
    void *library;

    int (*cuInit)(unsigned flags);
    int (*cuDeviceGetCount)(int *count);

    /* These may be NULL. */
    int (*cuDeviceGet)(int *device, int ordinal);
    int (*cuDeviceGetAttribute)(int *value, int attribute, int device);
    int (*cuDeviceGetName)(char *name, int size, int device);
    int (*cuDeviceGetPCIBusId)(char *address, int size, int device);
    int (*cuDeviceGetUuid)(struct hwf_cuda_uuid *uuid, int device);
    int (*cuDeviceTotalMem_v2)(size_t *bytes, int device);
    int (*cuGetErrorString)(int code, const char **text);
};
