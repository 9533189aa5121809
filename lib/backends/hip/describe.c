#include "backends/describe.h"
#include "backends/hip/api.h"
#include "backends/library.h"
#include "backends/vendor_errors.h"

static const struct hwf_symbol symbols[] = {
    HWF_REQUIRED(hwf_hip, hipGetDeviceCount),
    HWF_OPTIONAL(hwf_hip, hipGetErrorString),
    HWF_OPTIONAL(hwf_hip, hipDeviceGetAttribute),
    HWF_OPTIONAL(hwf_hip, hipDeviceGetName),
    HWF_OPTIONAL(hwf_hip, hipDeviceGetPCIBusId),
    HWF_OPTIONAL(hwf_hip, hipDeviceTotalMem),
    {0},
};

/* Returns the number of devices. */
static int open_hip(struct hwf_hip *hip, struct hwf_error *error)
{
    static const char *const names[] = {
        "libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5", NULL,
    };
    void *library;
    int count = 0;

    int r = hwf_library_open(names, &library, error);
    if (r >= 0)
        r = hwf_library_bind(library, symbols, hip, error);
    if (r < 0)
        return r;

    int code = hip->hipGetDeviceCount(&count);
    if (code == 0)
        return hwf_library_check_count(count, error);
    /* HIP 5 says "invalid device" where the kernel has no KFD. */
    if (code == HWF_hipErrorNoDevice || code == HWF_hipErrorInvalidDevice)
        return HWF_FAIL(error, -ENODEV, "no device");

    const char *text = hip->hipGetErrorString ? hip->hipGetErrorString(code) : NULL;
    return HWF_VENDOR_FAIL(error, HWF_HIP, code, "hipGetDeviceCount failed with error %d%s%.200s", code,
                           text ? ": " : "", text ? text : "");
}

static struct hwf_integer attribute(const struct hwf_hip *hip, int device, int which)
{
    int value = 0;

    return HWF_TRY(hip->hipDeviceGetAttribute, &value, which, device) ? hwf_integer(value) : (struct hwf_integer){0};
}

static int describe_device(const struct hwf_hip *hip, int device, struct hwf_description *description)
{
    struct hwf_launch_limits limits = {
        .clock_khz = attribute(hip, device, HWF_hipDeviceAttributeClockRate),
        .compute_units = attribute(hip, device, HWF_hipDeviceAttributeMultiprocessorCount),
        .warp_size = attribute(hip, device, HWF_hipDeviceAttributeWarpSize),
        .threads_per_block = attribute(hip, device, HWF_hipDeviceAttributeMaxThreadsPerBlock),
        .grid_size_x = attribute(hip, device, HWF_hipDeviceAttributeMaxGridDimX),
        .shared_memory_bytes = attribute(hip, device, HWF_hipDeviceAttributeMaxSharedMemoryPerBlock),
    };
    struct hwf_name address = {0}, name = {0};
    size_t bytes = 0;

    bool placed = HWF_TRY(hip->hipDeviceGetPCIBusId, address.text, HWF_NAME_ROOM, device);
    struct hwf_gpu *gpu =
        hwf_description_add_gpu(description, "amd", hwf_gpu_address_parse(placed ? address.text : NULL).text);
    if (!gpu)
        return -ENOMEM;

    hwf_gpu_set_launch_limits(gpu, &limits);
    if (HWF_TRY(hip->hipDeviceGetName, name.text, HWF_NAME_ROOM, device))
        hwf_gpu_set_model(gpu, name.text);
    if (HWF_TRY(hip->hipDeviceTotalMem, &bytes, device))
        gpu->memory_bytes = hwf_believable_bytes(bytes);
    return 0;
}

int hwf_describe_hip(struct hwf_operation *call, struct hwf_error *error)
{
    HWF_AUTO_DESCRIPTION struct hwf_description description = {0};
    struct hwf_hip hip = {0};

    int count = open_hip(&hip, error);
    if (count < 0)
        return count;
    for (int device = 0; device < count && !call->stopping; device++)
        if (describe_device(&hip, device, &description) < 0)
            return HWF_NO_MEMORY(error);
    return hwf_description_send(&description, call, error);
}
