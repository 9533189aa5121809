/*
 * Our own declarations of HIP. hipDeviceProp_t changed its layout in 6.0, while these numbers are the same from 5.2
 * on, so we ask for attributes one by one and declare no struct.
 */
#pragma once

#include <stddef.h>

/* Each is the constant of hip_runtime_api.h that has the same name without "HWF_". */
enum {
    HWF_hipErrorNoDevice = 100,
    HWF_hipErrorInvalidDevice = 101,

    HWF_hipDeviceAttributeClockRate = 5,
    HWF_hipDeviceAttributeMaxGridDimX = 29,
    HWF_hipDeviceAttributeMaxThreadsPerBlock = 56,
    HWF_hipDeviceAttributeMultiprocessorCount = 63,
    HWF_hipDeviceAttributeMaxSharedMemoryPerBlock = 74,
    HWF_hipDeviceAttributeWarpSize = 87,
};

struct hwf_hip {
    int (*hipGetDeviceCount)(int *count);

    /* These may be NULL. */
    const char *(*hipGetErrorString)(int code);
    int (*hipDeviceGetAttribute)(int *value, int attribute, int device);
    int (*hipDeviceGetName)(char *name, int size, int device);
    int (*hipDeviceGetPCIBusId)(char *address, int size, int device);
    int (*hipDeviceTotalMem)(size_t *bytes, int device);
};
