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
    HWF_CU_DEVICE_ATTRIBUTE_INTEGRATED = 18,
    HWF_CU_DEVICE_ATTRIBUTE_COMPUTE_MODE = 20,
    HWF_CU_DEVICE_ATTRIBUTE_PCI_BUS_ID = 33,
    HWF_CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID = 34,
    HWF_CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE = 36,
    HWF_CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH = 37,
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

/* Our own declarations of the CUDA driver API, as far as running kernels needs it. Handles are plain pointers. */

/* Each is the constant of cuda.h that has the same name without "HWF_". */
enum {
    HWF_CUDA_ERROR_OUT_OF_MEMORY = 2,
    HWF_CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED = 704,
    HWF_CU_COMPUTEMODE_DEFAULT = 0,
    HWF_CU_JIT_ERROR_LOG_BUFFER = 5,
    HWF_CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6,
};

struct hwf_cuda_run {
    int (*cuDevicePrimaryCtxRetain)(void **context, int device);
    int (*cuDevicePrimaryCtxRelease_v2)(int device);
    int (*cuCtxSetCurrent)(void *context);
    int (*cuCtxSynchronize)(void);
    int (*cuModuleLoadDataEx)(void **module, const void *text, unsigned count, int *options, void **values);
    int (*cuModuleUnload)(void *module);
    int (*cuModuleGetFunction)(void **function, void *module, const char *name);
    int (*cuMemGetInfo_v2)(size_t *free_bytes, size_t *total_bytes);
    int (*cuMemAlloc_v2)(unsigned long long *address, size_t bytes);
    int (*cuMemFree_v2)(unsigned long long address);
    int (*cuMemAllocHost_v2)(void **memory, size_t bytes);
    int (*cuMemFreeHost)(void *memory);
    int (*cuMemcpyHtoD_v2)(unsigned long long to, const void *from, size_t bytes);
    int (*cuMemcpyDtoH_v2)(void *to, unsigned long long from, size_t bytes);
    int (*cuMemcpyAsync)(unsigned long long to, unsigned long long from, size_t bytes, void *stream);
    int (*cuLaunchKernel)(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                          unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream, void **arguments,
                          void **extra);
    int (*cuDeviceCanAccessPeer)(int *can, int device, int peer);
    int (*cuCtxEnablePeerAccess)(void *peer_context, unsigned flags);
};
