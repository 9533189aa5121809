/* Our own declarations of the CUDA driver API, as far as running kernels needs it. Handles are plain pointers. */
#pragma once

#include <stddef.h>

/* Each is the constant of cuda.h that has the same name without "HWF_". */
enum {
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
