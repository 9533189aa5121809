#include "backends/describe.h"
#include "backends/cuda/library.h"
#include "backends/nvidia_files.h"
#include "base/buffer.h"
#include "base/text.h"

/* As NVML and nvidia-smi write it. */
static char *read_uuid(const struct hwf_cuda *cuda, int device)
{
    static const struct hwf_cuda_uuid zeros;
    struct hwf_cuda_uuid uuid = zeros;
    struct hwf_buffer text = {0};

    if (!HWF_TRY(cuda->cuDeviceGetUuid, &uuid, device) || memcmp(&uuid, &zeros, sizeof uuid) == 0)
        return NULL;
    hwf_buffer_add(&text, "GPU");
    for (size_t i = 0; i < sizeof uuid.bytes; i++) {
        bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;

        hwf_buffer_printf(&text, "%s%02x", starts_group ? "-" : "", uuid.bytes[i]);
    }
    return hwf_buffer_take(&text);
}

static void describe_memory_bus(const struct hwf_cuda *cuda, int device, struct hwf_gpu *gpu)
{
    struct hwf_integer integrated = hwf_cuda_attribute(cuda, device, HWF_CU_DEVICE_ATTRIBUTE_INTEGRATED);
    struct hwf_integer khz = hwf_cuda_attribute(cuda, device, HWF_CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
    struct hwf_integer bits = hwf_cuda_attribute(cuda, device, HWF_CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH);

    gpu->shares_host_memory = (struct hwf_flag){integrated.known, integrated.value != 0};
    /* For the host's memory the "clock" is at times the rate of transfers, and at times half of it. */
    hwf_gpu_set_memory_bus(gpu, hwf_integer_scale(khz, 1000), bits.value, integrated.value ? 0 : HWF_NVIDIA_TRANSFERS);
}

static void describe_device(const struct hwf_cuda *cuda, int device, struct hwf_gpu *gpu)
{
    struct hwf_launch_limits limits = {
        .clock_khz = hwf_cuda_attribute(cuda, device, HWF_CU_DEVICE_ATTRIBUTE_CLOCK_RATE),
        .compute_units = hwf_cuda_attribute(cuda, device, HWF_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        .warp_size = hwf_cuda_attribute(cuda, device, HWF_CU_DEVICE_ATTRIBUTE_WARP_SIZE),
        .threads_per_block = hwf_cuda_attribute(cuda, device, HWF_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        .grid_size_x = hwf_cuda_attribute(cuda, device, HWF_CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X),
        .shared_memory_bytes = hwf_cuda_attribute(cuda, device, HWF_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
    };
    struct hwf_integer major = hwf_cuda_attribute(cuda, device, HWF_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    struct hwf_integer minor = hwf_cuda_attribute(cuda, device, HWF_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    struct hwf_name name = {0};
    size_t bytes = 0;

    hwf_gpu_set_launch_limits(gpu, &limits);
    if (major.known && minor.known)
        hwf_gpu_set_capability(gpu, major.value, minor.value);
    if (HWF_TRY(cuda->cuDeviceTotalMem_v2, &bytes, device))
        gpu->memory_bytes = hwf_believable_bytes(bytes);
    if (HWF_TRY(cuda->cuDeviceGetName, name.text, HWF_NAME_ROOM, device))
        hwf_gpu_set_model(gpu, name.text);
    gpu->uuid = read_uuid(cuda, device);

    /* Under MIG, CUDA shows a slice in its GPU's place, with a name like "NVIDIA A100-SXM4-80GB MIG 1g.10gb". */
    char *slice = gpu->model ? strstr(gpu->model, " MIG ") : NULL;
    if (slice) {
        *slice = '\0';
        gpu->memory_bytes = gpu->compute_units = (struct hwf_integer){0};
        hwf_text_set(&gpu->partition_mode, "mig");
    } else {
        describe_memory_bus(cuda, device, gpu);
    }
}

int hwf_describe_cuda(struct hwf_operation *call, struct hwf_error *error)
{
    HWF_AUTO_DESCRIPTION struct hwf_description description = {0};
    struct hwf_cuda cuda = {0};

    int count = hwf_cuda_open(&cuda, error);
    if (count == -ENODEV && cuda.library && hwf_nvidia_may_hide_gpus(call))
        return HWF_FAIL(error, count, "%s; device files /dev/nvidiaN are missing or closed to us", error->message);
    if (count < 0)
        return count;
    for (int ordinal = 0; ordinal < count && !call->stopping; ordinal++) {
        struct hwf_short_text address;
        int device = hwf_cuda_device(&cuda, ordinal, &address);
        struct hwf_gpu *gpu = hwf_description_add_gpu(&description, "nvidia", address.text);

        if (!gpu)
            return HWF_NO_MEMORY(error);
        describe_device(&cuda, device, gpu);
    }
    return hwf_description_send(&description, call, error);
}

/* cuInit is what fails without a fabric manager. It takes no context, and its cost goes by the GPUs that it sees. */
int hwf_check_cuda(struct hwf_operation *call, struct hwf_error *error)
{
    json_t *known = json_object_get(call->arguments, "known");
    const char *uuid = json_string_value(json_object_get(json_object_iter_value(json_object_iter(known)), "uuid"));
    struct hwf_cuda cuda = {0};

    if (uuid)
        setenv("CUDA_VISIBLE_DEVICES", uuid, true);
    int count = hwf_cuda_open(&cuda, error);
    return HWF_MIN(count, 0);
}
