#include "backends/opencl/library.h"
#include "backends/vendor_errors.h"

#include "base/cleanup.h"
#include "base/text.h"

/* The longest real answers are lists of extensions, of some 4 kB. */
#define TEXT_LIMIT (64 * HWF_KIB)

static const struct hwf_symbol symbols[] = {
    HWF_REQUIRED(hwf_cl, clGetPlatformIDs),
    HWF_REQUIRED(hwf_cl, clGetDeviceIDs),
    HWF_OPTIONAL(hwf_cl, clGetPlatformInfo),
    HWF_OPTIONAL(hwf_cl, clGetDeviceInfo),
    {0},
};

int hwf_cl_open(struct hwf_cl *cl, struct hwf_error *error)
{
    static const char *const names[] = {"libOpenCL.so.1", NULL};

    int r = hwf_library_open(names, &cl->library, error);
    return r < 0 ? r : hwf_library_bind(cl->library, symbols, cl, error);
}

int hwf_cl_platforms(const struct hwf_cl *cl, struct hwf_cl_handles *ret, struct hwf_error *error)
{
    uint32_t count = 0;

    *ret = (struct hwf_cl_handles){0};
    int32_t code = cl->clGetPlatformIDs(0, NULL, &count);
    if (code == HWF_CL_PLATFORM_NOT_FOUND_KHR || (code == 0 && count == 0))
        return HWF_FAIL(error, -ENODEV, "no platform is installed");
    if (code == 0 && count > HWF_DEVICE_LIMIT)
        return HWF_FAIL(error, -EBADMSG, "the library claims %u platforms, which no machine has", count);
    if (code == 0)
        code = cl->clGetPlatformIDs(count, ret->items, NULL);
    if (code != 0)
        return HWF_VENDOR_FAIL(error, HWF_OPENCL, code, "clGetPlatformIDs failed with error %d", code);
    ret->count = count;
    return 0;
}

int hwf_cl_devices(const struct hwf_cl *cl, void *platform, struct hwf_cl_handles *ret, struct hwf_error *error)
{
    uint32_t count = 0;

    *ret = (struct hwf_cl_handles){0};
    int32_t code = cl->clGetDeviceIDs(platform, HWF_CL_DEVICE_TYPE_ALL, 0, NULL, &count);
    if (code == HWF_CL_DEVICE_NOT_FOUND || (code == 0 && count == 0))
        return 0;
    if (code == 0 && count > HWF_DEVICE_LIMIT)
        return hwf_library_check_count(count, error);
    if (code == 0)
        code = cl->clGetDeviceIDs(platform, HWF_CL_DEVICE_TYPE_ALL, count, ret->items, NULL);
    if (code != 0)
        return HWF_VENDOR_FAIL(error, HWF_OPENCL, code, "clGetDeviceIDs failed with error %d", code);
    ret->count = count;
    return 0;
}

int hwf_cl_find_device(const struct hwf_cl *cl, size_t platform_index, size_t device_index, void **ret_device,
                       struct hwf_error *error)
{
    struct hwf_cl_handles platforms, devices;

    int r = hwf_cl_platforms(cl, &platforms, error);
    if (r < 0)
        return r;
    if (platform_index >= platforms.count)
        return HWF_FAIL(error, -ENODEV, "there is no OpenCL platform %zu: the last is %zu", platform_index,
                        platforms.count - 1);

    r = hwf_cl_devices(cl, platforms.items[platform_index], &devices, error);
    if (r < 0)
        return r;
    if (device_index >= devices.count)
        return HWF_FAIL(error, -ENODEV, "OpenCL platform %zu has no device %zu: it has %zu, counted from 0",
                        platform_index, device_index, devices.count);
    *ret_device = devices.items[device_index];
    return 0;
}

typedef int32_t get_info(void *object, uint32_t query, size_t room, void *value, size_t *size);

static char *query_text(get_info *get, void *object, uint32_t query)
{
    size_t size = 0;

    if (!HWF_TRY(get, object, query, 0, NULL, &size) || size == 0 || size > TEXT_LIMIT)
        return NULL;

    HWF_AUTO_FREE char *text = calloc(size + 1, 1);
    return text && get(object, query, size, text, NULL) == 0 ? hwf_text_fact(text) : NULL;
}

char *hwf_cl_platform_text(const struct hwf_cl *cl, void *platform, uint32_t query)
{
    return query_text(cl->clGetPlatformInfo, platform, query);
}

char *hwf_cl_device_text(const struct hwf_cl *cl, void *device, uint32_t query)
{
    return query_text(cl->clGetDeviceInfo, device, query);
}

struct hwf_integer hwf_cl_device_integer(const struct hwf_cl *cl, void *device, uint32_t query)
{
    uint32_t narrow = 0;
    int64_t wide = 0;
    size_t size = 0;

    if (!HWF_TRY(cl->clGetDeviceInfo, device, query, 0, NULL, &size))
        return (struct hwf_integer){0};
    if (size == sizeof narrow && cl->clGetDeviceInfo(device, query, size, &narrow, NULL) == 0)
        return hwf_integer(narrow);
    if (size == sizeof wide && cl->clGetDeviceInfo(device, query, size, &wide, NULL) == 0 && wide >= 0)
        return hwf_integer(wide);
    return (struct hwf_integer){0};
}
