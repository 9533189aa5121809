#include "probe/protocol.h"

#include "base/text.h"

HWF_DEFINE_RECORD(hwf_description, "Description") = {
    HWF_RECORDS(hwf_description, gpus, hwf_gpu, "The library's devices."),
    HWF_RECORD(hwf_description, opencl, hwf_opencl, "Its platforms, where it is OpenCL."),
    HWF_FIELD(hwf_description, note, "What it would not say, and why."),
    {0},
};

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
