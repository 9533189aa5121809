#include "backends/nvml/device.h"
#include "base/cleanup.h"
#include "base/text.h"

static const char *fault_name(int code)
{
    if (code == HWF_NVML_ERROR_GPU_IS_LOST)
        return "lost";
    return code == HWF_NVML_ERROR_RESET_REQUIRED ? "reset_required" : NULL;
}

/* A GPU with a fault may still give a handle, and then fails the calls that reach the hardware. */
static int find_fault(const struct hwf_nvml *nvml, void *device)
{
    struct hwf_nvml_utilization load;
    struct hwf_nvml_memory memory;

    int code = nvml->nvmlDeviceGetUtilizationRates ? nvml->nvmlDeviceGetUtilizationRates(device, &load) : 0;
    if (!fault_name(code) && nvml->nvmlDeviceGetMemoryInfo)
        code = nvml->nvmlDeviceGetMemoryInfo(device, &memory);
    return fault_name(code) ? code : 0;
}

/* Returns NVML's code for what is wrong with the GPU, or a negative errno. */
static int describe_index(const struct hwf_nvml *nvml, unsigned index, struct hwf_description *description)
{
    void *device = NULL;

    int code = nvml->nvmlDeviceGetHandleByIndex_v2(index, &device);
    if (code != 0)
        return code & INT32_MAX;

    int r = hwf_nvml_describe_device(nvml, device, description);
    if (r < 0)
        return r;

    struct hwf_gpu *gpu = &description->gpus.items[description->gpus.count - 1];
    code = find_fault(nvml, device);
    hwf_text_set(&gpu->fault, fault_name(code));
    if (code != 0 && !gpu->pci_address)
        hwf_gpu_clear(&description->gpus.items[--description->gpus.count]);
    return code;
}

static bool is_described(const struct hwf_description *description, const char *address)
{
    HWF_EACH(gpu, description->gpus)
        if (hwf_text_equal(gpu->pci_address, address))
            return true;
    return false;
}

/* An index that gives no handle has no address either, so the addresses that the caller knows are tried in turn. */
static int place_faults(const struct hwf_nvml *nvml, const json_t *addresses, struct hwf_description *description)
{
    for (size_t i = 0; i < json_array_size(addresses) && nvml->nvmlDeviceGetHandleByPciBusId_v2; i++) {
        struct hwf_short_text address = hwf_gpu_address_parse(json_string_value(json_array_get(addresses, i)));
        void *device = NULL;

        if (!*address.text || is_described(description, address.text))
            continue;

        int code = nvml->nvmlDeviceGetHandleByPciBusId_v2(address.text, &device);
        const char *fault = fault_name(code == 0 ? find_fault(nvml, device) : code);
        if (!fault)
            continue;

        struct hwf_gpu *gpu = hwf_description_add_gpu(description, "nvidia", address.text);
        if (!gpu)
            return -ENOMEM;
        hwf_text_set(&gpu->fault, fault);
    }
    return 0;
}

int hwf_describe_nvml(struct hwf_operation *call, struct hwf_error *error)
{
    HWF_AUTO_DESCRIPTION struct hwf_description description = {0};
    HWF_CLEANUP(hwf_nvml_close) struct hwf_nvml nvml = {0};
    bool faulty = false;

    int count = hwf_nvml_open(&nvml, error);
    if (count < 0)
        return count;
    for (int index = 0; index < count && !call->stopping; index++) {
        int code = describe_index(&nvml, index, &description);

        if (code == -EBADMSG)
            return HWF_FAIL(error, code, "the library gives GPU %d of %d an impossible PCI address", index + 1, count);
        if (code < 0)
            return HWF_NO_MEMORY(error);
        if (hwf_nvml_check(&nvml, code, "NVML", error) < 0)
            hwf_description_note(&description, "GPU %d of %d: %s", index + 1, count, error->message);
        /* A device cgroup may keep a GPU from us, which is no fault of the GPU or the library. */
        faulty |= code != 0 && code != HWF_NVML_ERROR_NO_PERMISSION;
    }
    if (faulty && place_faults(&nvml, hwf_known_addresses(call, "nvidia"), &description) < 0)
        return HWF_NO_MEMORY(error);
    if (description.gpus.count == 0 && description.note)
        return HWF_FAIL(error, -EIO, "%s", description.note);

    int r = hwf_description_send(&description, call, error);
    return r >= 0 && faulty ? HWF_FAIL(error, -EIO, "%s", description.note) : r;
}
