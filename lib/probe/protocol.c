#include "probe/protocol.h"

#include "base/text.h"

HWF_DEFINE_RECORD(hwf_description, "Description") = {
    HWF_RECORDS(hwf_description, gpus, hwf_gpu, "The library's devices."),
    HWF_RECORD(hwf_description, opencl, hwf_opencl, "Its platforms, where it is OpenCL."),
    HWF_FIELD(hwf_description, note, "What it would not say, and why."),
    HWF_FIELD(hwf_description, may_hide_gpus, "Whether working GPUs may be kept from the probe."),
    {0},
};

const struct hwf_gpu *hwf_description_find(const struct hwf_description *description, const char *pci_address)
{
    HWF_EACH(gpu, description->gpus)
        if (pci_address && hwf_text_equal(gpu->pci_address, pci_address))
            return gpu;
    return NULL;
}

json_t *hwf_description_known(const struct hwf_description *description)
{
    json_t *known = json_object();

    HWF_EACH(gpu, description->gpus)
        if (gpu->pci_address && gpu->uuid && gpu->model && !gpu->fault)
            json_object_set_new(
                known, gpu->pci_address,
                json_pack("{s:s, s:I}", "uuid", gpu->uuid, "active_links", (json_int_t)gpu->active_links.value));
    return known;
}

int hwf_description_complete(struct hwf_description *description, const struct hwf_description *earlier)
{
    HWF_EACH(gpu, description->gpus) {
        const struct hwf_gpu *was = hwf_description_find(earlier, gpu->pci_address);
        if (!was || !was->uuid || !hwf_text_equal(was->uuid, gpu->uuid))
            continue;

        struct hwf_gpu lasting = {.model = was->model,
                                  .serial_number = was->serial_number,
                                  .firmware_version = was->firmware_version,
                                  .compute_capability = was->compute_capability,
                                  .architecture = was->architecture,
                                  .memory_clock_hz = was->memory_clock_hz,
                                  .memory_bus_bits = was->memory_bus_bits,
                                  .memory_bytes_per_second = was->memory_bytes_per_second,
                                  .max_clock_hz = was->max_clock_hz,
                                  .default_power_limit_watts = was->default_power_limit_watts};
        if (gpu->active_links.known && gpu->active_links.value == was->active_links.value)
            lasting.peers = was->peers;
        if (hwf_record_fill(&hwf_gpu_record, gpu, &lasting) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int check_address(const char *address, struct hwf_error *error)
{
    if (address && (!*address || !hwf_text_equal(address, hwf_gpu_address_parse(address).text)))
        return HWF_FAIL(error, -EBADMSG, "\"%.40s\" is no PCI address", address);
    return 0;
}

int hwf_description_read(const json_t *answer, struct hwf_description *ret, struct hwf_error *error)
{
    int r = hwf_record_from_json(&hwf_description_record, answer, ret, error);

    if (r >= 0 && !ret->gpus.known)
        r = HWF_FAIL(error, -EBADMSG, "it has no list of GPUs");
    HWF_EACH(gpu, ret->gpus)
        if (r >= 0)
            r = check_address(gpu->pci_address, error);
    if (r < 0)
        hwf_description_clear(ret);
    return r;
}
