/*
 * A device that runs our kernels, through CUDA or OpenCL. Both languages have the same kernels with the same
 * arguments, so what is measured is written once, above this. For one thread at a time.
 */
#pragma once

#include "base/cleanup.h"
#include "model/reduction.h"
#include "probe/accelerators.h"

enum hwf_program {
    HWF_PROGRAM_SUM_INT32, /* these four are in the order of enum hwf_element_type */
    HWF_PROGRAM_SUM_INT64,
    HWF_PROGRAM_SUM_FLOAT32,
    HWF_PROGRAM_SUM_FLOAT64,
    HWF_PROGRAM_MEMORY,
    HWF_PROGRAM_SPMV,
    HWF_PROGRAM_FP32,
    HWF_PROGRAM_FP64,
    HWF_PROGRAM_CLOCK,
    HWF_PROGRAM_TENSOR,
    HWF_PROGRAM_MATRIX_FP32,
    HWF_PROGRAM_MATRIX_FP64,
    HWF_PROGRAM_PATTERNS,
    HWF_PROGRAM_COUNT,
};

static inline enum hwf_program hwf_sum_program(enum hwf_element_type type)
{
    return (enum hwf_program)(HWF_PROGRAM_SUM_INT32 + type);
}

struct hwf_loaded_program {
    void *handle;               /* NULL until it is loaded */
    unsigned values_per_thread; /* of an arithmetic kernel */
    const char *instruction;    /* where devices of one back end use different ones; else NULL */
    bool inexact;               /* that rounds even whole numbers, though alike in every group */
};

/* A zeroed one is not allocated. */
struct hwf_accel_buffer {
    uint64_t address; /* CUDA's */
    void *handle;     /* OpenCL's */
    void *host;       /* where it is pinned memory of the host */
};

static inline bool hwf_accel_is_allocated(const struct hwf_accel_buffer *buffer)
{
    return buffer->address || buffer->handle || buffer->host;
}

#define HWF_MAX_BUFFERS 5
#define HWF_MAX_NUMBERS 4

/* A kernel's arguments are its buffers, and then its numbers, of 64 bits each. */
struct hwf_launch {
    enum hwf_program program;
    const char *kernel; /* a literal */
    size_t groups;
    const struct hwf_accel_buffer *buffers[HWF_MAX_BUFFERS]; /* those that it has not are NULL */
    uint64_t numbers[HWF_MAX_NUMBERS];
    size_t number_count;
};

#define HWF_NUMBERS(...) .numbers = {__VA_ARGS__}, .number_count = HWF_COUNT(((uint64_t[]){__VA_ARGS__}))

struct hwf_accel_device;

/* Work is done in the order in which it was asked for. */
struct hwf_accel_driver {
    /* Takes a context, which all that follows needs. */
    int (*attach)(struct hwf_accel_device *device, struct hwf_error *error);
    /* Gives the context back, and the programs; not the buffers. Does nothing without a context. */
    void (*detach)(struct hwf_accel_device *device);
    /* Returns -EOPNOTSUPP where the device cannot run it. */
    int (*load)(struct hwf_accel_device *device, enum hwf_program program, struct hwf_loaded_program *ret,
                struct hwf_error *error);
    void (*unload)(struct hwf_accel_device *device, enum hwf_program program);
    /* Returns -ENOMEM where so much is not free. */
    int (*allocate)(struct hwf_accel_device *device, size_t bytes, bool pinned, struct hwf_accel_buffer *ret,
                    struct hwf_error *error);
    void (*release)(struct hwf_accel_device *device, struct hwf_accel_buffer *buffer);
    /* DATA may be reused once these return. */
    int (*write)(struct hwf_accel_device *device, const struct hwf_accel_buffer *to, const void *data, size_t bytes,
                 struct hwf_error *error);
    int (*read)(struct hwf_accel_device *device, void *data, const struct hwf_accel_buffer *from, size_t bytes,
                struct hwf_error *error);
    /* Does not wait. */
    int (*launch)(struct hwf_accel_device *device, const struct hwf_launch *launch, struct hwf_error *error);
    /* Starts what is queued, where the library may hold it back; else NULL. Does not wait. */
    void (*flush)(struct hwf_accel_device *device);
    int (*finish)(struct hwf_accel_device *device, struct hwf_error *error);
    /* PEER is attached, and has the same driver. Returns -EOPNOTSUPP where DEVICE cannot reach into its memory. */
    int (*connect)(struct hwf_accel_device *device, struct hwf_accel_device *peer, struct hwf_error *error);
    /* Has DEVICE copy between its own memory and that of a connected peer. Does not wait. */
    int (*copy)(struct hwf_accel_device *device, const struct hwf_accel_buffer *to, const struct hwf_accel_buffer *from,
                size_t bytes, struct hwf_error *error);
};

/* The first member of its driver's own struct, which is one allocation. */
struct hwf_accel_device {
    const struct hwf_accel_driver *driver;
    bool on_cpu;
    bool exclusive; /* while we hold a context, nobody else can have one */
    bool shares_host_memory;
    bool tells_free_memory;
    size_t compute_units;
    size_t group_size;
    int64_t cache_bytes;
    int64_t memory_bytes;         /* once attached, what is free, where the library or the host says */
    int64_t largest_buffer_bytes; /* likewise */
    struct hwf_loaded_program programs[HWF_PROGRAM_COUNT];
};

/* Finds the device, without taking a context. */
int hwf_accel_open(const struct hwf_accelerator *accelerator, struct hwf_accel_device **ret, struct hwf_error *error);
int hwf_accel_open_cuda(const struct hwf_accelerator *accelerator, struct hwf_accel_device **ret,
                        struct hwf_error *error);
int hwf_accel_open_opencl(const struct hwf_accelerator *accelerator, struct hwf_accel_device **ret,
                          struct hwf_error *error);
/* Takes a context, and finds how much memory is free. */
int hwf_accel_attach(struct hwf_accel_device *device, struct hwf_error *error);
void hwf_accel_free(struct hwf_accel_device *device);
HWF_DEFINE_CLEANUP(struct hwf_accel_device *, hwf_accel_free)

/* Does nothing where it is loaded already. */
int hwf_accel_load(struct hwf_accel_device *device, enum hwf_program program, struct hwf_error *error);
/* Unloads every program. */
void hwf_accel_unload(struct hwf_accel_device *device);
/* Loads the program first where that is still to do. */
int hwf_accel_launch(struct hwf_accel_device *device, const struct hwf_launch *launch, struct hwf_error *error);
/* The groups for a kernel of memory.* or spmv.* with so many items. */
size_t hwf_accel_cover(const struct hwf_accel_device *device, size_t items);
