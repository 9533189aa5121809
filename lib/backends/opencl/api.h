/* Our own declarations of OpenCL, as far as finding and describing devices needs it. Handles are plain pointers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Each is the constant of cl.h or cl_ext.h that has the same name without "HWF_". */
enum {
    HWF_CL_DEVICE_NOT_FOUND = -1,
    HWF_CL_PLATFORM_NOT_FOUND_KHR = -1001,

    HWF_CL_PLATFORM_VERSION = 0x0901,
    HWF_CL_PLATFORM_NAME = 0x0902,
    HWF_CL_PLATFORM_VENDOR = 0x0903,

    HWF_CL_DEVICE_TYPE_CPU = 1 << 1,
    HWF_CL_DEVICE_TYPE_GPU = 1 << 2,

    HWF_CL_DEVICE_TYPE = 0x1000,
    HWF_CL_DEVICE_VENDOR_ID = 0x1001,
    HWF_CL_DEVICE_MAX_COMPUTE_UNITS = 0x1002,
    HWF_CL_DEVICE_MAX_WORK_GROUP_SIZE = 0x1004,
    HWF_CL_DEVICE_MAX_CLOCK_FREQUENCY = 0x100C,
    HWF_CL_DEVICE_MAX_MEM_ALLOC_SIZE = 0x1010,
    HWF_CL_DEVICE_GLOBAL_MEM_CACHE_SIZE = 0x101E,
    HWF_CL_DEVICE_GLOBAL_MEM_SIZE = 0x101F,
    HWF_CL_DEVICE_LOCAL_MEM_SIZE = 0x1023,
    HWF_CL_DEVICE_NAME = 0x102B,
    HWF_CL_DEVICE_VENDOR = 0x102C,
    HWF_CL_DRIVER_VERSION = 0x102D,
    HWF_CL_DEVICE_VERSION = 0x102F,
    HWF_CL_DEVICE_DOUBLE_FP_CONFIG = 0x1032,
    HWF_CL_DEVICE_HOST_UNIFIED_MEMORY = 0x1035,
    HWF_CL_DEVICE_WARP_SIZE_NV = 0x4003,
    HWF_CL_DEVICE_BOARD_NAME_AMD = 0x4038,
    HWF_CL_DEVICE_WAVEFRONT_WIDTH_AMD = 0x4043,
    HWF_CL_DEVICE_PCI_BUS_INFO_KHR = 0x410F,
};

#define HWF_CL_DEVICE_TYPE_ALL UINT64_C(0xFFFFFFFF)

/* These are in their vendors' headers alone. */
enum {
    HWF_NVIDIA_CL_DEVICE_PCI_BUS_ID = 0x4008,
    HWF_NVIDIA_CL_DEVICE_PCI_SLOT_ID = 0x4009,
    HWF_NVIDIA_CL_DEVICE_PCI_DOMAIN_ID = 0x400A,
    HWF_AMD_CL_DEVICE_TOPOLOGY = 0x4037,
    HWF_AMD_CL_DEVICE_TOPOLOGY_TYPE_PCIE = 1,
};

struct hwf_cl_pci_bus_info {
    uint32_t domain;
    uint32_t bus;
    uint32_t device;
    uint32_t function;
};

struct hwf_cl_amd_topology {
    uint32_t type;
    uint8_t unused[17];
    uint8_t bus;
    uint8_t device;
    uint8_t function;
};

struct hwf_cl {
    void *library;

    int32_t (*clGetPlatformIDs)(uint32_t room, void **platforms, uint32_t *count);
    int32_t (*clGetDeviceIDs)(void *platform, uint64_t type, uint32_t room, void **devices, uint32_t *count);

    /* These may be NULL. */
    int32_t (*clGetPlatformInfo)(void *platform, uint32_t query, size_t room, void *value, size_t *size);
    int32_t (*clGetDeviceInfo)(void *device, uint32_t query, size_t room, void *value, size_t *size);
};

/* Our own declarations of OpenCL 1.1, as far as running kernels needs it. Handles are plain pointers. */

/* Each is the constant of cl.h that has the same name without "HWF_". */
enum {
    HWF_CL_MEM_OBJECT_ALLOCATION_FAILURE = -4,
    HWF_CL_OUT_OF_RESOURCES = -5,
    HWF_CL_OUT_OF_HOST_MEMORY = -6,

    HWF_CL_MEM_READ_WRITE = 1 << 0,
    HWF_CL_MEM_ALLOC_HOST_PTR = 1 << 4,
    HWF_CL_MAP_READ = 1 << 0,
    HWF_CL_MAP_WRITE = 1 << 1,

    HWF_CL_DEVICE_PLATFORM = 0x1031,
    HWF_CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT = 0x103A,
    HWF_CL_DEVICE_GLOBAL_FREE_MEMORY_AMD = 0x4039,
    HWF_CL_CONTEXT_PLATFORM = 0x1084,
    HWF_CL_PROGRAM_BUILD_LOG = 0x1183,
};

/* The extension cl_amd_copy_buffer_p2p, which is in AMD's headers alone. */
#define HWF_AMD_CL_DEVICE_P2P_DEVICES 0x4089
#define HWF_AMD_CL_COPY_TO_PEER "clEnqueueCopyBufferP2PAMD"
typedef int32_t hwf_cl_copy_to_peer(void *queue, void *from, void *to, size_t from_offset, size_t to_offset,
                                    size_t bytes, uint32_t wait_count, void *const *wait_for, void **event);

struct hwf_cl_run {
    void *(*clCreateContext)(const intptr_t *properties, uint32_t count, void *const *devices,
                             void (*notify)(const char *, const void *, size_t, void *), void *userdata, int32_t *code);
    int32_t (*clReleaseContext)(void *context);
    void *(*clCreateCommandQueue)(void *context, void *device, uint64_t properties, int32_t *code);
    int32_t (*clReleaseCommandQueue)(void *queue);
    void *(*clCreateProgramWithSource)(void *context, uint32_t count, const char **texts, const size_t *lengths,
                                       int32_t *code);
    int32_t (*clBuildProgram)(void *program, uint32_t count, void *const *devices, const char *options,
                              void (*notify)(void *, void *), void *userdata);
    int32_t (*clGetProgramBuildInfo)(void *program, void *device, uint32_t query, size_t room, void *value,
                                     size_t *size);
    int32_t (*clReleaseProgram)(void *program);
    void *(*clCreateKernel)(void *program, const char *name, int32_t *code);
    int32_t (*clSetKernelArg)(void *kernel, uint32_t index, size_t size, const void *value);
    int32_t (*clReleaseKernel)(void *kernel);
    void *(*clCreateBuffer)(void *context, uint64_t flags, size_t bytes, void *host, int32_t *code);
    int32_t (*clReleaseMemObject)(void *buffer);
    void *(*clEnqueueMapBuffer)(void *queue, void *buffer, uint32_t blocking, uint64_t flags, size_t offset,
                                size_t bytes, uint32_t wait_count, void *const *wait_for, void **event, int32_t *code);
    int32_t (*clEnqueueUnmapMemObject)(void *queue, void *buffer, void *host, uint32_t wait_count,
                                       void *const *wait_for, void **event);
    int32_t (*clEnqueueWriteBuffer)(void *queue, void *buffer, uint32_t blocking, size_t offset, size_t bytes,
                                    const void *from, uint32_t wait_count, void *const *wait_for, void **event);
    int32_t (*clEnqueueReadBuffer)(void *queue, void *buffer, uint32_t blocking, size_t offset, size_t bytes, void *to,
                                   uint32_t wait_count, void *const *wait_for, void **event);
    int32_t (*clEnqueueNDRangeKernel)(void *queue, void *kernel, uint32_t dimensions, const size_t *offsets,
                                      const size_t *threads, const size_t *group_sizes, uint32_t wait_count,
                                      void *const *wait_for, void **event);
    int32_t (*clFinish)(void *queue);

    /* These may be NULL. */
    int32_t (*clFlush)(void *queue);
    void *(*clGetExtensionFunctionAddressForPlatform)(void *platform, const char *name);
};
