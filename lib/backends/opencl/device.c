/* Runs the kernels of kernels/opencl, which are compiled for the kind of device at hand. */
#include <sched.h>

#include "backends/device.h"
#include "backends/kernels/constants.h"
#include "backends/opencl/api.h"
#include "backends/opencl/library.h"
#include "backends/vendor_errors.h"
#include "base/text.h"
#include "probe/amd_matrix_cores.h"

extern const char hwf_cl_constants[], hwf_cl_common[], hwf_cl_sum[], hwf_cl_memory[], hwf_cl_spmv[], hwf_cl_fma[],
    hwf_cl_tensor[], hwf_cl_matrix[], hwf_cl_patterns[];

#define MAX_KERNELS_IN_PROGRAM 3
/* Two pipes of latency 5, with room for the factor in 16 registers; a GPU also has other threads to run. */
#define CHAINS_ON_CPU 12
#define CHAINS_ON_GPU 8
#define SUMS_OF_TENSOR_KERNEL 4

static const struct source {
    const char *text;
    const char *type;
    unsigned type_bytes;
    unsigned gpu_width; /* 16 bytes for memory, and pairs for arithmetic, which some AMD GPUs need for their peak */
} sources[HWF_PROGRAM_COUNT] = {
    [HWF_PROGRAM_SUM_INT32] = {hwf_cl_sum, "uint", 4, 4},
    [HWF_PROGRAM_SUM_INT64] = {hwf_cl_sum, "ulong", 8, 2},
    [HWF_PROGRAM_SUM_FLOAT32] = {hwf_cl_sum, "float", 4, 4},
    [HWF_PROGRAM_SUM_FLOAT64] = {hwf_cl_sum, "double", 8, 2},
    [HWF_PROGRAM_MEMORY] = {hwf_cl_memory, "float", 4, 4},
    [HWF_PROGRAM_SPMV] = {hwf_cl_spmv, "double", 8, 2},
    [HWF_PROGRAM_FP32] = {hwf_cl_fma, "float", 4, 2},
    [HWF_PROGRAM_FP64] = {hwf_cl_fma, "double", 8, 2},
    [HWF_PROGRAM_TENSOR] = {hwf_cl_tensor, "float", 4},
    [HWF_PROGRAM_MATRIX_FP32] = {hwf_cl_matrix, "float", 4, 4},
    [HWF_PROGRAM_MATRIX_FP64] = {hwf_cl_matrix, "double", 8, 4},
    [HWF_PROGRAM_PATTERNS] = {hwf_cl_patterns, "ulong", 8, 2},
};

static const struct hwf_symbol symbols[] = {
    HWF_REQUIRED(hwf_cl_run, clCreateContext),
    HWF_REQUIRED(hwf_cl_run, clReleaseContext),
    HWF_REQUIRED(hwf_cl_run, clCreateCommandQueue),
    HWF_REQUIRED(hwf_cl_run, clReleaseCommandQueue),
    HWF_REQUIRED(hwf_cl_run, clCreateProgramWithSource),
    HWF_REQUIRED(hwf_cl_run, clBuildProgram),
    HWF_REQUIRED(hwf_cl_run, clGetProgramBuildInfo),
    HWF_REQUIRED(hwf_cl_run, clReleaseProgram),
    HWF_REQUIRED(hwf_cl_run, clCreateKernel),
    HWF_REQUIRED(hwf_cl_run, clSetKernelArg),
    HWF_REQUIRED(hwf_cl_run, clReleaseKernel),
    HWF_REQUIRED(hwf_cl_run, clCreateBuffer),
    HWF_REQUIRED(hwf_cl_run, clReleaseMemObject),
    HWF_REQUIRED(hwf_cl_run, clEnqueueMapBuffer),
    HWF_REQUIRED(hwf_cl_run, clEnqueueUnmapMemObject),
    HWF_REQUIRED(hwf_cl_run, clEnqueueWriteBuffer),
    HWF_REQUIRED(hwf_cl_run, clEnqueueReadBuffer),
    HWF_REQUIRED(hwf_cl_run, clEnqueueNDRangeKernel),
    HWF_REQUIRED(hwf_cl_run, clFinish),
    HWF_OPTIONAL(hwf_cl_run, clFlush),
    HWF_OPTIONAL(hwf_cl_run, clGetExtensionFunctionAddressForPlatform),
    {0},
};

struct kernel {
    const char *name;
    void *handle;
};

struct opencl_device {
    struct hwf_accel_device base;
    struct hwf_cl cl;
    struct hwf_cl_run run;
    void *handle;
    void *platform; /* NULL where the device does not say */
    void *context;
    void *queue;
    hwf_cl_copy_to_peer *copy_to_peer;
    const struct hwf_amd_matrix_cores *matrix_cores; /* NULL for none */
    int wave_size;                                   /* of an AMD GPU, and else 0 */
    bool has_fp64;
    unsigned cpu_vector_bytes;
    /* Kept, so that making one is no part of a launch's latency. */
    struct kernel kernels[HWF_PROGRAM_COUNT][MAX_KERNELS_IN_PROGRAM];
};

static int check(int32_t code, const char *function, struct hwf_error *error)
{
    if (code == HWF_CL_MEM_OBJECT_ALLOCATION_FAILURE || code == HWF_CL_OUT_OF_RESOURCES ||
        code == HWF_CL_OUT_OF_HOST_MEMORY)
        return HWF_FAIL(error, -ENOMEM, "%s failed: out of memory or resources (%d)", function, code);
    return code == 0 ? 0 : HWF_VENDOR_FAIL(error, HWF_OPENCL, code, "%s failed with the error %d", function, code);
}

#define CALL(self, error, function, ...) check((self)->run.function(__VA_ARGS__), #function, error)
/* For the functions that return a handle, and leave their error in their last argument. */
#define CREATE(self, error, handle, function, ...) \
    ({ \
        int32_t created_ = -1; \
        (handle) = (self)->run.function(__VA_ARGS__, &created_); \
        check(created_, #function, error); \
    })

static struct opencl_device *self_of(struct hwf_accel_device *device)
{
    return (struct opencl_device *)device;
}

static int attach(struct hwf_accel_device *device, struct hwf_error *error)
{
    struct opencl_device *self = self_of(device);
    intptr_t properties[] = {HWF_CL_CONTEXT_PLATFORM, (intptr_t)self->platform, 0};
    size_t free_kib[2] = {0};

    int r = CREATE(self, error, self->context, clCreateContext, self->platform ? properties : NULL, 1, &self->handle,
                   NULL, NULL);
    if (r < 0)
        return r;
    device->tells_free_memory = HWF_TRY(self->cl.clGetDeviceInfo, self->handle, HWF_CL_DEVICE_GLOBAL_FREE_MEMORY_AMD,
                                        sizeof free_kib, free_kib, NULL);
    if (device->tells_free_memory && free_kib[0] < (size_t)device->memory_bytes / HWF_KIB)
        device->memory_bytes = (int64_t)free_kib[0] * HWF_KIB;
    return CREATE(self, error, self->queue, clCreateCommandQueue, self->context, self->handle, 0);
}

static void detach(struct hwf_accel_device *device)
{
    struct opencl_device *self = self_of(device);

    if (self->queue)
        self->run.clFinish(self->queue);
    hwf_accel_unload(device);
    if (self->queue)
        self->run.clReleaseCommandQueue(HWF_TAKE(self->queue));
    if (self->context)
        self->run.clReleaseContext(HWF_TAKE(self->context));
}

static int build(struct opencl_device *self, void *program, const char *options, struct hwf_error *error)
{
    size_t size = 0;

    int32_t code = self->run.clBuildProgram(program, 1, &self->handle, options, NULL, NULL);
    if (code == 0)
        return 0;
    self->run.clGetProgramBuildInfo(program, self->handle, HWF_CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    HWF_AUTO_FREE char *log = calloc(size + 1, 1);
    if (log)
        self->run.clGetProgramBuildInfo(program, self->handle, HWF_CL_PROGRAM_BUILD_LOG, size, log, NULL);
    return HWF_VENDOR_FAIL(error, HWF_OPENCL, code, "clBuildProgram failed with the error %d: %.500s", code,
                           log ? log : "");
}

/* Gives RET its handle. DEFINITION is one more macro, or empty. */
static int compile(struct opencl_device *self, const struct source *source, unsigned width, unsigned chains,
                   const char *definition, struct hwf_loaded_program *ret, struct hwf_error *error)
{
    const char *texts[] = {hwf_cl_constants, hwf_cl_common, source->text};
    HWF_AUTO_FREE char *options = hwf_text_format(
        "-w -DON_CPU=%d -DGROUP_SIZE=%zu -DWAVE=%d -DTYPE=%s -DTYPE_BYTES=%u -DWIDTH=%u -DCHAINS=%u%s%s",
        self->base.on_cpu, self->base.group_size, self->wave_size, source->type, source->type_bytes, width, chains,
        *definition ? " -D" : "", definition);
    void *handle;

    if (!options)
        return HWF_NO_MEMORY(error);
    int r = CREATE(self, error, handle, clCreateProgramWithSource, self->context, HWF_COUNT(texts), texts, NULL);
    if (r < 0)
        return r;
    r = build(self, handle, options, error);
    if (r < 0)
        self->run.clReleaseProgram(handle);
    else
        *ret = (struct hwf_loaded_program){.handle = handle, .values_per_thread = chains * width};
    return r;
}

/* A runtime whose compiler lacks the instruction must still give its other figures. */
static int load_tensor(struct opencl_device *self, struct hwf_loaded_program *ret, struct hwf_error *error)
{
    const struct hwf_amd_matrix_cores *cores = self->matrix_cores;

    if (!cores || cores->wave_size != self->wave_size || self->base.group_size < (size_t)cores->wave_size)
        return HWF_FAIL(error, -EOPNOTSUPP, "the device has no matrix cores that OpenCL reaches");
    if (compile(self, &sources[HWF_PROGRAM_TENSOR], cores->sum_width, SUMS_OF_TENSOR_KERNEL, cores->macro, ret, error) <
        0)
        return -EOPNOTSUPP;
    ret->instruction = cores->instruction;
    ret->inexact = cores->inexact;
    return 0;
}

static int load(struct hwf_accel_device *device, enum hwf_program program, struct hwf_loaded_program *ret,
                struct hwf_error *error)
{
    struct opencl_device *self = self_of(device);
    const struct source *source = &sources[program];

    if (!source->text)
        return HWF_FAIL(error, -EOPNOTSUPP, "OpenCL has no such kernel");
    if (program == HWF_PROGRAM_TENSOR)
        return load_tensor(self, ret, error);
    if (hwf_text_equal(source->type, "double") && !self->has_fp64)
        return HWF_FAIL(error, -EOPNOTSUPP, "the device has no FP64");
    if (device->on_cpu)
        return compile(self, source, self->cpu_vector_bytes / source->type_bytes, CHAINS_ON_CPU, "", ret, error);

    int r = compile(self, source, source->gpu_width, CHAINS_ON_GPU, "", ret, error);
    /* The GPUs that have WMMA are those for which fma.cl pairs its instructions. */
    if (program == HWF_PROGRAM_FP32 && self->matrix_cores && self->wave_size == 32)
        ret->instruction = "dual-fma";
    return r;
}

static void unload(struct hwf_accel_device *device, enum hwf_program program)
{
    struct opencl_device *self = self_of(device);

    for (size_t i = 0; i < MAX_KERNELS_IN_PROGRAM; i++)
        if (self->kernels[program][i].handle)
            self->run.clReleaseKernel(HWF_TAKE(self->kernels[program][i].handle));
    self->run.clReleaseProgram(device->programs[program].handle);
}

static void release(struct hwf_accel_device *device, struct hwf_accel_buffer *buffer)
{
    struct opencl_device *self = self_of(device);

    if (buffer->host)
        self->run.clEnqueueUnmapMemObject(self->queue, buffer->handle, buffer->host, 0, NULL, NULL);
    if (buffer->handle)
        self->run.clReleaseMemObject(buffer->handle);
    *buffer = (struct hwf_accel_buffer){0};
}

/* OpenCL has no call for pinned memory, but the vendors pin a mapped buffer that was allocated on the host. */
static int allocate(struct hwf_accel_device *device, size_t bytes, bool pinned, struct hwf_accel_buffer *ret,
                    struct hwf_error *error)
{
    struct opencl_device *self = self_of(device);
    uint64_t flags = HWF_CL_MEM_READ_WRITE | (pinned ? HWF_CL_MEM_ALLOC_HOST_PTR : 0);

    int r = CREATE(self, error, ret->handle, clCreateBuffer, self->context, flags, bytes, NULL);
    if (r >= 0 && pinned)
        r = CREATE(self, error, ret->host, clEnqueueMapBuffer, self->queue, ret->handle, true,
                   HWF_CL_MAP_READ | HWF_CL_MAP_WRITE, 0, bytes, 0, NULL, NULL);
    if (r < 0)
        release(device, ret);
    return r;
}

static int write_buffer(struct hwf_accel_device *device, const struct hwf_accel_buffer *to, const void *data,
                        size_t bytes, struct hwf_error *error)
{
    struct opencl_device *self = self_of(device);

    return CALL(self, error, clEnqueueWriteBuffer, self->queue, to->handle, true, 0, bytes, data, 0, NULL, NULL);
}

static int read_buffer(struct hwf_accel_device *device, void *data, const struct hwf_accel_buffer *from, size_t bytes,
                       struct hwf_error *error)
{
    struct opencl_device *self = self_of(device);

    return CALL(self, error, clEnqueueReadBuffer, self->queue, from->handle, true, 0, bytes, data, 0, NULL, NULL);
}

static int find_kernel(struct opencl_device *self, const struct hwf_launch *launch, void **ret, struct hwf_error *error)
{
    struct kernel *kernel = self->kernels[launch->program], *end = kernel + MAX_KERNELS_IN_PROGRAM;
    int r = 0;

    while (kernel < end && kernel->handle && !hwf_text_equal(kernel->name, launch->kernel))
        kernel++;
    if (kernel == end)
        return HWF_FAIL(error, -E2BIG, "the program of %s has too many kernels", launch->kernel);
    kernel->name = launch->kernel;
    if (!kernel->handle)
        r = CREATE(self, error, kernel->handle, clCreateKernel, self->base.programs[launch->program].handle,
                   kernel->name);
    *ret = kernel->handle;
    return r;
}

static int launch_kernel(struct hwf_accel_device *device, const struct hwf_launch *launch, struct hwf_error *error)
{
    struct opencl_device *self = self_of(device);
    size_t threads = launch->groups * device->group_size;
    uint32_t index = 0;
    void *kernel = NULL;

    int r = find_kernel(self, launch, &kernel, error);
    for (; r >= 0 && index < HWF_MAX_BUFFERS && launch->buffers[index]; index++)
        r = CALL(self, error, clSetKernelArg, kernel, index, sizeof(void *), &launch->buffers[index]->handle);
    for (size_t i = 0; r >= 0 && i < launch->number_count; i++)
        r = CALL(self, error, clSetKernelArg, kernel, index + i, sizeof(uint64_t), &launch->numbers[i]);
    if (r < 0)
        return r;
    return CALL(self, error, clEnqueueNDRangeKernel, self->queue, kernel, 1, NULL, &threads, &device->group_size, 0,
                NULL, NULL);
}

static void flush(struct hwf_accel_device *device)
{
    (void)HWF_TRY(self_of(device)->run.clFlush, self_of(device)->queue);
}

static int finish(struct hwf_accel_device *device, struct hwf_error *error)
{
    return CALL(self_of(device), error, clFinish, self_of(device)->queue);
}

/* Between other devices, the runtime would copy by way of the host. */
static bool is_direct_peer(const struct opencl_device *self, const struct opencl_device *other)
{
    void *peers[HWF_DEVICE_LIMIT] = {0};

    if (HWF_TRY(self->cl.clGetDeviceInfo, self->handle, HWF_AMD_CL_DEVICE_P2P_DEVICES, sizeof peers, peers, NULL))
        for (size_t i = 0; i < HWF_COUNT(peers); i++)
            if (peers[i] == other->handle)
                return true;
    return false;
}

static int connect_peer(struct hwf_accel_device *device, struct hwf_accel_device *peer, struct hwf_error *error)
{
    struct opencl_device *self = self_of(device);
    void *(*find)(void *, const char *) = self->run.clGetExtensionFunctionAddressForPlatform;
    bool is_direct = find && is_direct_peer(self, self_of(peer));

    self->copy_to_peer = is_direct ? (hwf_cl_copy_to_peer *)find(self->platform, HWF_AMD_CL_COPY_TO_PEER) : NULL;
    return self->copy_to_peer ? 0 : HWF_FAIL(error, -EOPNOTSUPP, "the GPUs cannot reach each other's memory");
}

static int copy(struct hwf_accel_device *device, const struct hwf_accel_buffer *to, const struct hwf_accel_buffer *from,
                size_t bytes, struct hwf_error *error)
{
    struct opencl_device *self = self_of(device);

    return check(self->copy_to_peer(self->queue, from->handle, to->handle, 0, 0, bytes, 0, NULL, NULL),
                 HWF_AMD_CL_COPY_TO_PEER, error);
}

static const struct hwf_accel_driver driver = {
    .attach = attach,
    .detach = detach,
    .load = load,
    .unload = unload,
    .allocate = allocate,
    .release = release,
    .write = write_buffer,
    .read = read_buffer,
    .launch = launch_kernel,
    .flush = flush,
    .finish = finish,
    .connect = connect_peer,
    .copy = copy,
};

static int64_t query(const struct opencl_device *self, uint32_t which)
{
    return hwf_cl_device_integer(&self->cl, self->handle, which).value;
}

/* The largest power of two from LEAST to MOST that is no more than WANTED, or else LEAST. */
static size_t power_of_two(int64_t wanted, int64_t least, int64_t most)
{
    while (most > least && most > wanted)
        most /= 2;
    return most;
}

/*
 * A sample is over before the kernel has moved apart threads that it woke on one CPU, which halves the figure.
 * PoCL pins its thread N to CPU N whatever we were given, so it may do so only where we have all CPUs.
 */
static void have_pocl_pin_threads(void)
{
    cpu_set_t allowed;

    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0 && CPU_COUNT(&allowed) == sysconf(_SC_NPROCESSORS_ONLN))
        setenv("POCL_AFFINITY", "1", false);
}

static void read_device(struct opencl_device *self)
{
    HWF_AUTO_FREE char *name = hwf_cl_device_text(&self->cl, self->handle, HWF_CL_DEVICE_NAME);
    /* A simulator claims to be of every type. */
    bool on_cpu =
        (query(self, HWF_CL_DEVICE_TYPE) & (HWF_CL_DEVICE_TYPE_CPU | HWF_CL_DEVICE_TYPE_GPU)) == HWF_CL_DEVICE_TYPE_CPU;
    size_t gpu_group =
        power_of_two(query(self, HWF_CL_DEVICE_MAX_WORK_GROUP_SIZE), HWF_THREADS_PER_ROW, HWF_GROUP_SIZE);

    (void)HWF_TRY(self->cl.clGetDeviceInfo, self->handle, HWF_CL_DEVICE_PLATFORM, sizeof(void *), &self->platform,
                  NULL);
    self->matrix_cores = hwf_amd_matrix_cores_of(name);
    self->wave_size = (int)query(self, HWF_CL_DEVICE_WAVEFRONT_WIDTH_AMD);
    self->has_fp64 = query(self, HWF_CL_DEVICE_DOUBLE_FP_CONFIG) != 0;
    self->cpu_vector_bytes = sizeof(float) * power_of_two(query(self, HWF_CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT), 4, 16);
    self->base = (struct hwf_accel_device){
        .driver = &driver,
        .on_cpu = on_cpu,
        .shares_host_memory = on_cpu || query(self, HWF_CL_DEVICE_HOST_UNIFIED_MEMORY),
        .compute_units = HWF_MAX(query(self, HWF_CL_DEVICE_MAX_COMPUTE_UNITS), 1),
        .group_size = on_cpu ? 1 : gpu_group,
        .cache_bytes = query(self, HWF_CL_DEVICE_GLOBAL_MEM_CACHE_SIZE),
        .memory_bytes = query(self, HWF_CL_DEVICE_GLOBAL_MEM_SIZE),
        .largest_buffer_bytes = query(self, HWF_CL_DEVICE_MAX_MEM_ALLOC_SIZE),
    };
}

int hwf_accel_open_opencl(const struct hwf_accelerator *accelerator, struct hwf_accel_device **ret,
                          struct hwf_error *error)
{
    HWF_AUTO_FREE struct opencl_device *self = calloc(1, sizeof *self);

    if (!self)
        return HWF_NO_MEMORY(error);
    if (!accelerator->opencl_platform.known || !accelerator->opencl_device.known)
        return HWF_FAIL(error, -EINVAL, "the accelerator needs an opencl_platform and an opencl_device");
    have_pocl_pin_threads();
    int r = hwf_cl_open(&self->cl, error);
    if (r >= 0)
        r = hwf_library_bind(self->cl.library, symbols, &self->run, error);
    if (r >= 0)
        r = hwf_cl_find_device(&self->cl, accelerator->opencl_platform.value, accelerator->opencl_device.value,
                               &self->handle, error);
    if (r < 0)
        return r;

    read_device(self);
    *ret = &HWF_TAKE(self)->base;
    return 0;
}
