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
