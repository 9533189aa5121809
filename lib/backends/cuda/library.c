#include "backends/cuda/library.h"

#include "backends/vendor_errors.h"
#include "base/text.h"
#include "model/gpus.h"

#define UVM_DEVICE "/dev/nvidia-uvm"

static const struct hwf_symbol symbols[] = {
    HWF_REQUIRED(hwf_cuda, cuInit),           HWF_REQUIRED(hwf_cuda, cuDeviceGetCount),
    HWF_OPTIONAL(hwf_cuda, cuDeviceGet),      HWF_OPTIONAL(hwf_cuda, cuDeviceGetAttribute),
    HWF_OPTIONAL(hwf_cuda, cuDeviceGetName),  HWF_OPTIONAL(hwf_cuda, cuDeviceGetPCIBusId),
    HWF_OPTIONAL(hwf_cuda, cuDeviceGetUuid),  HWF_OPTIONAL(hwf_cuda, cuDeviceTotalMem_v2),
    HWF_OPTIONAL(hwf_cuda, cuGetErrorString), {0},
};

int hwf_cuda_check(const struct hwf_cuda *cuda, int code, const char *function, struct hwf_error *error)
{
    const char *text = NULL;

    if (code == 0)
        return 0;
    if (HWF_TRY(cuda->cuGetErrorString, code, &text) && text)
        return HWF_VENDOR_FAIL(error, HWF_CUDA, code, "%s failed with error %d: %.200s", function, code, text);
    return HWF_VENDOR_FAIL(error, HWF_CUDA, code, "%s failed with error %d", function, code);
}

int hwf_cuda_open(struct hwf_cuda *cuda, struct hwf_error *error)
{
    static const char *const names[] = {"libcuda.so.1", NULL};
    int count = 0;

    int r = hwf_library_open(names, &cuda->library, error);
    if (r >= 0)
        r = hwf_library_bind(cuda->library, symbols, cuda, error);
    if (r < 0)
        return r;

    int code = cuda->cuInit(0);
    if (code == HWF_CUDA_ERROR_STUB_LIBRARY)
        return HWF_FAIL(error, -ENODEV, "libcuda.so.1 is the toolkit's stub, not the driver's library");
    if (code == HWF_CUDA_ERROR_NO_DEVICE)
        return HWF_FAIL(error, -ENODEV, "no device");
    /* The library would have the setuid nvidia-modprobe make that file, which a hardened service cannot do. */
    if (code == HWF_CUDA_ERROR_UNKNOWN && access(UVM_DEVICE, F_OK) < 0) {
        r = HWF_VENDOR_FAIL(error, HWF_CUDA, code,
                            "cuInit failed with error %d, and " UVM_DEVICE " is missing: have root run "
                            "'nvidia-modprobe -u -c 0' at boot",
                            code);
        hwf_vendor_excuse();
        return r;
    }
    r = hwf_cuda_check(cuda, code, "cuInit", error);
    if (r >= 0)
        r = hwf_cuda_check(cuda, cuda->cuDeviceGetCount(&count), "cuDeviceGetCount", error);
    return r < 0 ? r : hwf_library_check_count(count, error);
}

struct hwf_integer hwf_cuda_attribute(const struct hwf_cuda *cuda, int device, int attribute)
{
    int value = -1;

    if (!HWF_TRY(cuda->cuDeviceGetAttribute, &value, attribute, device) || value < 0)
        return (struct hwf_integer){0};
    return hwf_integer(value);
}

static struct hwf_short_text device_address(const struct hwf_cuda *cuda, int device)
{
    char text[64] = "";

    if (HWF_TRY(cuda->cuDeviceGetPCIBusId, text, sizeof text - 1, device))
        return hwf_gpu_address_parse(text);

    struct hwf_integer domain = hwf_cuda_attribute(cuda, device, HWF_CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID);
    struct hwf_integer bus = hwf_cuda_attribute(cuda, device, HWF_CU_DEVICE_ATTRIBUTE_PCI_BUS_ID);
    struct hwf_integer slot = hwf_cuda_attribute(cuda, device, HWF_CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID);
    if (!bus.known || !slot.known)
        return (struct hwf_short_text){0};
    return hwf_gpu_address(domain.value, bus.value, slot.value, 0);
}

int hwf_cuda_device(const struct hwf_cuda *cuda, int ordinal, struct hwf_short_text *ret_pci_address)
{
    int device;

    /* In every driver so far, a device's handle is its ordinal. */
    if (!HWF_TRY(cuda->cuDeviceGet, &device, ordinal))
        device = ordinal;
    *ret_pci_address = device_address(cuda, device);
    return device;
}

int hwf_cuda_find_device(const struct hwf_cuda *cuda, const char *pci_address, int *ret_device, struct hwf_error *error)
{
    int count = 0;

    int r = hwf_cuda_check(cuda, cuda->cuDeviceGetCount(&count), "cuDeviceGetCount", error);
    if (r < 0)
        return r;
    for (int ordinal = 0; ordinal < HWF_MIN(count, HWF_DEVICE_LIMIT); ordinal++) {
        struct hwf_short_text address;

        *ret_device = hwf_cuda_device(cuda, ordinal, &address);
        if (hwf_text_equal(address.text, pci_address))
            return 0;
    }
    return HWF_FAIL(error, -ENODEV, "CUDA has no device at %s", pci_address);
}
