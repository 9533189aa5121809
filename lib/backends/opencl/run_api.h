/* Our own declarations of OpenCL 1.1, as far as running kernels needs it. Handles are plain pointers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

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
    HWF_CL_CONTEXT_PLATFORM = 0x1084,
    HWF_CL_PROGRAM_BUILD_LOG = 0x1183,
};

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
};
