/* Runs the kernels of kernels/cuda, which the driver compiles from PTX for whatever GPU it has. */
#include "backends/device.h"
#include "backends/cuda/api.h"
#include "backends/cuda/library.h"
#include "backends/kernels/constants.h"

extern const char hwf_ptx_sum_int32[], hwf_ptx_sum_int64[], hwf_ptx_sum_float32[], hwf_ptx_sum_float64[],
    hwf_ptx_memory[], hwf_ptx_spmv[], hwf_ptx_fp32[], hwf_ptx_fp64[], hwf_ptx_clock[], hwf_ptx_wmma[], hwf_ptx_wgmma[],
    hwf_ptx_matrix_fp32[], hwf_ptx_matrix_fp64[], hwf_ptx_patterns[];

/* The first row that suits the GPU is taken. A capability is written as 10 times the major plus the minor. */
static const struct ptx {
    const char *text;
    enum hwf_program program;
    unsigned values_per_thread;
    const char *instruction;
    int least_capability;
    int only_capability;
} modules[] = {
    {hwf_ptx_sum_int32, HWF_PROGRAM_SUM_INT32},
    {hwf_ptx_sum_int64, HWF_PROGRAM_SUM_INT64},
    {hwf_ptx_sum_float32, HWF_PROGRAM_SUM_FLOAT32},
    {hwf_ptx_sum_float64, HWF_PROGRAM_SUM_FLOAT64},
    {hwf_ptx_memory, HWF_PROGRAM_MEMORY},
    {hwf_ptx_spmv, HWF_PROGRAM_SPMV},
    {hwf_ptx_matrix_fp32, HWF_PROGRAM_MATRIX_FP32},
    {hwf_ptx_matrix_fp64, HWF_PROGRAM_MATRIX_FP64},
    {hwf_ptx_patterns, HWF_PROGRAM_PATTERNS},
    {hwf_ptx_fp32, HWF_PROGRAM_FP32, 8},
    {hwf_ptx_fp64, HWF_PROGRAM_FP64, 8},
    {hwf_ptx_clock, HWF_PROGRAM_CLOCK, 8},
    {hwf_ptx_wgmma, HWF_PROGRAM_TENSOR, 64, "wgmma", .only_capability = 90},
    {hwf_ptx_wmma, HWF_PROGRAM_TENSOR, 32, "wmma", .least_capability = 70},
};

static const struct hwf_symbol symbols[] = {
    HWF_REQUIRED(hwf_cuda_run, cuDevicePrimaryCtxRetain),
    HWF_REQUIRED_OR(hwf_cuda_run, cuDevicePrimaryCtxRelease_v2, cuDevicePrimaryCtxRelease),
    HWF_REQUIRED(hwf_cuda_run, cuCtxSetCurrent),
    HWF_REQUIRED(hwf_cuda_run, cuCtxSynchronize),
    HWF_REQUIRED(hwf_cuda_run, cuModuleLoadDataEx),
    HWF_REQUIRED(hwf_cuda_run, cuModuleUnload),
    HWF_REQUIRED(hwf_cuda_run, cuModuleGetFunction),
    HWF_REQUIRED(hwf_cuda_run, cuMemGetInfo_v2),
    HWF_REQUIRED(hwf_cuda_run, cuMemAlloc_v2),
    HWF_REQUIRED(hwf_cuda_run, cuMemFree_v2),
    HWF_REQUIRED(hwf_cuda_run, cuMemAllocHost_v2),
    HWF_REQUIRED(hwf_cuda_run, cuMemFreeHost),
    HWF_REQUIRED(hwf_cuda_run, cuMemcpyHtoD_v2),
    HWF_REQUIRED(hwf_cuda_run, cuMemcpyDtoH_v2),
    HWF_REQUIRED(hwf_cuda_run, cuMemcpyAsync),
    HWF_REQUIRED(hwf_cuda_run, cuLaunchKernel),
    HWF_REQUIRED(hwf_cuda_run, cuDeviceCanAccessPeer),
    HWF_REQUIRED(hwf_cuda_run, cuCtxEnablePeerAccess),
    {0},
};

struct cuda_device {
    struct hwf_accel_device base;
    struct hwf_cuda cuda;
    struct hwf_cuda_run run;
    int handle;
    int capability;
    void *context;
};

#define CALL(self, error, function, ...) \
    hwf_cuda_check(&(self)->cuda, (self)->run.function(__VA_ARGS__), #function, error)

/* A call acts on the thread's current context, and a peer may have been used last. A failure here fails that call. */
static struct cuda_device *enter(struct hwf_accel_device *device)
{
    struct cuda_device *self = (struct cuda_device *)device;

    self->run.cuCtxSetCurrent(self->context);
    return self;
}

static int attach(struct hwf_accel_device *device, struct hwf_error *error)
{
    struct cuda_device *self = (struct cuda_device *)device;
    size_t free_bytes = 0, total_bytes = 0;
    void *context = NULL;

    int r = CALL(self, error, cuDevicePrimaryCtxRetain, &context, self->handle);
    if (r < 0)
        return r;
    self->context = context;
    r = CALL(self, error, cuCtxSetCurrent, context);
    if (r >= 0)
        r = CALL(self, error, cuMemGetInfo_v2, &free_bytes, &total_bytes);
    device->memory_bytes = device->largest_buffer_bytes = free_bytes;
    return r;
}

static void detach(struct hwf_accel_device *device)
{
    struct cuda_device *self = (struct cuda_device *)device;

    if (!self->context)
        return;
    hwf_accel_unload(device);
    self->run.cuCtxSetCurrent(NULL);
    self->run.cuDevicePrimaryCtxRelease_v2(self->handle);
    self->context = NULL;
}

static int compile(struct cuda_device *self, const struct ptx *ptx, struct hwf_loaded_program *ret,
                   struct hwf_error *error)
{
    char log[400] = "";
    int options[] = {HWF_CU_JIT_ERROR_LOG_BUFFER, HWF_CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)(sizeof log - 1)}, *module = NULL;
    struct hwf_error cause;

    int r = CALL(self, &cause, cuModuleLoadDataEx, &module, ptx->text, HWF_COUNT(options), options, values);
    if (r < 0)
        return HWF_FAIL(error, r, "%s%s%s", cause.message, *log ? ": " : "", log);
    *ret = (struct hwf_loaded_program){module, ptx->values_per_thread, ptx->instruction};
    return 0;
}

/* Where a driver is too old for one row, the next may do. */
static int load(struct hwf_accel_device *device, enum hwf_program program, struct hwf_loaded_program *ret,
                struct hwf_error *error)
{
    struct cuda_device *self = enter(device);
    int r = HWF_FAIL(error, -EOPNOTSUPP, "the GPU is too old for this kernel");

    for (const struct ptx *ptx = modules; ptx < modules + HWF_COUNT(modules) && r < 0; ptx++)
        if (ptx->program == program && self->capability >= ptx->least_capability &&
            (!ptx->only_capability || self->capability == ptx->only_capability))
            r = compile(self, ptx, ret, error);
    return r;
}

static void unload(struct hwf_accel_device *device, enum hwf_program program)
{
    enter(device)->run.cuModuleUnload(device->programs[program].handle);
}

static int allocate(struct hwf_accel_device *device, size_t bytes, bool pinned, struct hwf_accel_buffer *ret,
                    struct hwf_error *error)
{
    struct cuda_device *self = enter(device);
    unsigned long long address = 0;
    void *host = NULL;

    int code = pinned ? self->run.cuMemAllocHost_v2(&host, bytes) : self->run.cuMemAlloc_v2(&address, bytes);
    int r = hwf_cuda_check(&self->cuda, code, pinned ? "cuMemAllocHost_v2" : "cuMemAlloc_v2", error);
    if (code == HWF_CUDA_ERROR_OUT_OF_MEMORY)
        return -ENOMEM;
    if (r >= 0)
        *ret = (struct hwf_accel_buffer){.address = address, .host = host};
    return r;
}

static void release(struct hwf_accel_device *device, struct hwf_accel_buffer *buffer)
{
    if (buffer->host)
        enter(device)->run.cuMemFreeHost(buffer->host);
    else if (buffer->address)
        enter(device)->run.cuMemFree_v2(buffer->address);
    *buffer = (struct hwf_accel_buffer){0};
}

static int write_buffer(struct hwf_accel_device *device, const struct hwf_accel_buffer *to, const void *data,
                        size_t bytes, struct hwf_error *error)
{
    struct cuda_device *self = enter(device);

    return CALL(self, error, cuMemcpyHtoD_v2, to->address, data, bytes);
}

static int read_buffer(struct hwf_accel_device *device, void *data, const struct hwf_accel_buffer *from, size_t bytes,
                       struct hwf_error *error)
{
    struct cuda_device *self = enter(device);

    return CALL(self, error, cuMemcpyDtoH_v2, data, from->address, bytes);
}

static int launch_kernel(struct hwf_accel_device *device, const struct hwf_launch *launch, struct hwf_error *error)
{
    struct cuda_device *self = enter(device);
    void *arguments[HWF_MAX_BUFFERS + HWF_MAX_NUMBERS] = {0}, *function = NULL;
    size_t count = 0;

    int r = CALL(self, error, cuModuleGetFunction, &function, device->programs[launch->program].handle, launch->kernel);
    if (r < 0)
        return r;
    for (; count < HWF_MAX_BUFFERS && launch->buffers[count]; count++)
        arguments[count] = (void *)&launch->buffers[count]->address;
    for (size_t i = 0; i < launch->number_count; i++)
        arguments[count++] = (void *)&launch->numbers[i];
    return CALL(self, error, cuLaunchKernel, function, launch->groups, 1, 1, HWF_GROUP_SIZE, 1, 1, 0, NULL, arguments,
                NULL);
}

static int finish(struct hwf_accel_device *device, struct hwf_error *error)
{
    struct cuda_device *self = enter(device);

    return CALL(self, error, cuCtxSynchronize, );
}

static int connect_peer(struct hwf_accel_device *device, struct hwf_accel_device *peer, struct hwf_error *error)
{
    struct cuda_device *self = enter(device), *other = (struct cuda_device *)peer;
    int can = 0;

    int r = CALL(self, error, cuDeviceCanAccessPeer, &can, self->handle, other->handle);
    if (r < 0)
        return r;
    if (!can)
        return HWF_FAIL(error, -EOPNOTSUPP, "the GPUs cannot reach each other's memory");
    int code = self->run.cuCtxEnablePeerAccess(other->context, 0);
    if (code == HWF_CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED)
        return 0;
    return hwf_cuda_check(&self->cuda, code, "cuCtxEnablePeerAccess", error);
}

/* All GPUs of a process share one space of addresses, from which the driver tells where each buffer is. */
static int copy(struct hwf_accel_device *device, const struct hwf_accel_buffer *to, const struct hwf_accel_buffer *from,
                size_t bytes, struct hwf_error *error)
{
    struct cuda_device *self = enter(device);

    return CALL(self, error, cuMemcpyAsync, to->address, from->address, bytes, NULL);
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
    .finish = finish,
    .connect = connect_peer,
    .copy = copy,
};

static int64_t attribute(const struct cuda_device *self, int which)
{
    return hwf_cuda_attribute(&self->cuda, self->handle, which).value;
}

int hwf_accel_open_cuda(const struct hwf_accelerator *accelerator, struct hwf_accel_device **ret,
                        struct hwf_error *error)
{
    HWF_AUTO_FREE struct cuda_device *self = calloc(1, sizeof *self);

    if (!self)
        return HWF_NO_MEMORY(error);
    if (!accelerator->pci_address)
        return HWF_FAIL(error, -EINVAL, "the accelerator needs a pci_address");
    int r = hwf_cuda_open(&self->cuda, error);
    if (r >= 0)
        r = hwf_library_bind(self->cuda.library, symbols, &self->run, error);
    if (r >= 0)
        r = hwf_cuda_find_device(&self->cuda, accelerator->pci_address, &self->handle, error);
    if (r < 0)
        return r;

    size_t total_bytes = 0;
    (void)HWF_TRY(self->cuda.cuDeviceTotalMem_v2, &total_bytes, self->handle);
    self->capability = 10 * attribute(self, HWF_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                       attribute(self, HWF_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    self->base = (struct hwf_accel_device){
        .driver = &driver,
        .exclusive = attribute(self, HWF_CU_DEVICE_ATTRIBUTE_COMPUTE_MODE) != HWF_CU_COMPUTEMODE_DEFAULT,
        .shares_host_memory = attribute(self, HWF_CU_DEVICE_ATTRIBUTE_INTEGRATED),
        .tells_free_memory = true,
        .compute_units = HWF_MAX(attribute(self, HWF_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT), 1),
        .group_size = HWF_GROUP_SIZE,
        .cache_bytes = attribute(self, HWF_CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
        .largest_buffer_bytes = total_bytes,
    };
    *ret = &HWF_TAKE(self)->base;
    return 0;
}
