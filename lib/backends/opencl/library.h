/* Loads the OpenCL loader and finds its devices, in the order that /opencl shows. */
#pragma once

#include "backends/library.h"
#include "backends/opencl/api.h"
#include "base/optional.h"
#include "base/units.h"

struct hwf_cl_handles {
    void *items[HWF_DEVICE_LIMIT];
    size_t count;
};

/* Returns -ENODEV without the library. */
int hwf_cl_open(struct hwf_cl *cl, struct hwf_error *error);

/* Returns -ENODEV without a platform. */
int hwf_cl_platforms(const struct hwf_cl *cl, struct hwf_cl_handles *ret, struct hwf_error *error);
/* A platform may have no device. */
int hwf_cl_devices(const struct hwf_cl *cl, void *platform, struct hwf_cl_handles *ret, struct hwf_error *error);

/* The device that "opencl:PLATFORM.DEVICE" names, or -ENODEV. */
int hwf_cl_find_device(const struct hwf_cl *cl, size_t platform_index, size_t device_index, void **ret_device,
                       struct hwf_error *error);

/* New strings, trimmed and valid; NULL where there is no answer. */
char *hwf_cl_platform_text(const struct hwf_cl *cl, void *platform, uint32_t query);
char *hwf_cl_device_text(const struct hwf_cl *cl, void *device, uint32_t query);
/* For answers of 32 or 64 bits without a sign. */
struct hwf_integer hwf_cl_device_integer(const struct hwf_cl *cl, void *device, uint32_t query);
