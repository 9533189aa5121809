#include "backends/vendor_errors.h"

#include "base/text.h"

enum meaning {
    UNCLEAR,
    OWN, /* our lack of rights or memory, another user, or a driver too old for our kernels */
    NODE,
    FAULT, /* of the node, since our kernels run on every healthy GPU */
};

static const enum hwf_error_cause causes[] = {
    [UNCLEAR] = HWF_CAUSE_UNCLEAR, [OWN] = HWF_CAUSE_OWN, [NODE] = HWF_CAUSE_NODE, [FAULT] = HWF_CAUSE_NODE};

static const struct vendor_code {
    enum hwf_backend_id backend;
    int code;
    const char *name;
    enum meaning meaning;
} codes[] = {
    {HWF_NVML, 1, "NVML_ERROR_UNINITIALIZED", UNCLEAR},
    {HWF_NVML, 2, "NVML_ERROR_INVALID_ARGUMENT", OWN},
    {HWF_NVML, 3, "NVML_ERROR_NOT_SUPPORTED", OWN},
    {HWF_NVML, 4, "NVML_ERROR_NO_PERMISSION", OWN},
    {HWF_NVML, 6, "NVML_ERROR_NOT_FOUND", UNCLEAR},
    {HWF_NVML, 8, "NVML_ERROR_INSUFFICIENT_POWER", NODE},
    {HWF_NVML, 9, "NVML_ERROR_DRIVER_NOT_LOADED", OWN},
    {HWF_NVML, 10, "NVML_ERROR_TIMEOUT", UNCLEAR},
    {HWF_NVML, 11, "NVML_ERROR_IRQ_ISSUE", NODE},
    {HWF_NVML, 14, "NVML_ERROR_CORRUPTED_INFOROM", UNCLEAR},
    {HWF_NVML, 15, "NVML_ERROR_GPU_IS_LOST", NODE},
    {HWF_NVML, 16, "NVML_ERROR_RESET_REQUIRED", NODE},
    {HWF_NVML, 17, "NVML_ERROR_OPERATING_SYSTEM", OWN},
    {HWF_NVML, 18, "NVML_ERROR_LIB_RM_VERSION_MISMATCH", NODE},
    {HWF_NVML, 19, "NVML_ERROR_IN_USE", OWN},
    {HWF_NVML, 20, "NVML_ERROR_MEMORY", OWN},
    {HWF_NVML, 23, "NVML_ERROR_INSUFFICIENT_RESOURCES", OWN},
    {HWF_NVML, 27, "NVML_ERROR_NOT_READY", UNCLEAR},
    {HWF_NVML, 28, "NVML_ERROR_GPU_NOT_FOUND", UNCLEAR},
    {HWF_NVML, 999, "NVML_ERROR_UNKNOWN", UNCLEAR},

    {HWF_CUDA, 1, "CUDA_ERROR_INVALID_VALUE", OWN},
    {HWF_CUDA, 2, "CUDA_ERROR_OUT_OF_MEMORY", OWN},
    {HWF_CUDA, 3, "CUDA_ERROR_NOT_INITIALIZED", UNCLEAR},
    {HWF_CUDA, 46, "CUDA_ERROR_DEVICE_UNAVAILABLE", OWN},
    {HWF_CUDA, 100, "CUDA_ERROR_NO_DEVICE", UNCLEAR},
    {HWF_CUDA, 101, "CUDA_ERROR_INVALID_DEVICE", UNCLEAR},
    {HWF_CUDA, 102, "CUDA_ERROR_DEVICE_NOT_LICENSED", NODE},
    {HWF_CUDA, 201, "CUDA_ERROR_INVALID_CONTEXT", OWN},
    {HWF_CUDA, 209, "CUDA_ERROR_NO_BINARY_FOR_GPU", OWN},
    {HWF_CUDA, 214, "CUDA_ERROR_ECC_UNCORRECTABLE", NODE},
    {HWF_CUDA, 216, "CUDA_ERROR_CONTEXT_ALREADY_IN_USE", OWN},
    {HWF_CUDA, 218, "CUDA_ERROR_INVALID_PTX", OWN},
    {HWF_CUDA, 220, "CUDA_ERROR_NVLINK_UNCORRECTABLE", NODE},
    {HWF_CUDA, 221, "CUDA_ERROR_JIT_COMPILER_NOT_FOUND", OWN},
    {HWF_CUDA, 222, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION", OWN},
    {HWF_CUDA, 226, "CUDA_ERROR_CONTAINED", FAULT},
    {HWF_CUDA, 304, "CUDA_ERROR_OPERATING_SYSTEM", OWN},
    {HWF_CUDA, 700, "CUDA_ERROR_ILLEGAL_ADDRESS", FAULT},
    {HWF_CUDA, 701, "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES", OWN},
    {HWF_CUDA, 702, "CUDA_ERROR_LAUNCH_TIMEOUT", FAULT},
    {HWF_CUDA, 714, "CUDA_ERROR_HARDWARE_STACK_ERROR", FAULT},
    {HWF_CUDA, 715, "CUDA_ERROR_ILLEGAL_INSTRUCTION", FAULT},
    {HWF_CUDA, 716, "CUDA_ERROR_MISALIGNED_ADDRESS", FAULT},
    {HWF_CUDA, 717, "CUDA_ERROR_INVALID_ADDRESS_SPACE", FAULT},
    {HWF_CUDA, 718, "CUDA_ERROR_INVALID_PC", FAULT},
    {HWF_CUDA, 719, "CUDA_ERROR_LAUNCH_FAILED", FAULT},
    {HWF_CUDA, 800, "CUDA_ERROR_NOT_PERMITTED", OWN},
    {HWF_CUDA, 801, "CUDA_ERROR_NOT_SUPPORTED", OWN},
    {HWF_CUDA, 802, "CUDA_ERROR_SYSTEM_NOT_READY", NODE},
    {HWF_CUDA, 803, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH", NODE},
    {HWF_CUDA, 804, "CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE", NODE},
    {HWF_CUDA, 805, "CUDA_ERROR_MPS_CONNECTION_FAILED", OWN},
    {HWF_CUDA, 999, "CUDA_ERROR_UNKNOWN", UNCLEAR},

    {HWF_HIP, 1, "hipErrorInvalidValue", OWN},
    {HWF_HIP, 2, "hipErrorOutOfMemory", OWN},
    {HWF_HIP, 3, "hipErrorNotInitialized", UNCLEAR},
    {HWF_HIP, 35, "hipErrorInsufficientDriver", NODE},
    {HWF_HIP, 214, "hipErrorECCNotCorrectable", NODE},
    {HWF_HIP, 304, "hipErrorOperatingSystem", OWN},
    {HWF_HIP, 700, "hipErrorIllegalAddress", FAULT},
    {HWF_HIP, 719, "hipErrorLaunchFailure", FAULT},
    {HWF_HIP, 999, "hipErrorUnknown", UNCLEAR},

    /* OpenCL gives the same codes for a broken device as for a lack of memory. */
    {HWF_OPENCL, -2, "CL_DEVICE_NOT_AVAILABLE", OWN},
    {HWF_OPENCL, -3, "CL_COMPILER_NOT_AVAILABLE", OWN},
    {HWF_OPENCL, -4, "CL_MEM_OBJECT_ALLOCATION_FAILURE", OWN},
    {HWF_OPENCL, -5, "CL_OUT_OF_RESOURCES", UNCLEAR},
    {HWF_OPENCL, -6, "CL_OUT_OF_HOST_MEMORY", OWN},
    {HWF_OPENCL, -11, "CL_BUILD_PROGRAM_FAILURE", OWN},
    {HWF_OPENCL, -30, "CL_INVALID_VALUE", OWN},
    {HWF_OPENCL, -36, "CL_INVALID_COMMAND_QUEUE", UNCLEAR},
};

/* Kept like errno, since the many layers between a call and the operation pass on only a message. */
static _Thread_local struct {
    struct hwf_error error;
    enum hwf_backend_id backend;
    int code;
    bool is_own;
} last;

void hwf_vendor_remember(const struct hwf_error *error, enum hwf_backend_id backend, int code)
{
    if (!error)
        return;
    last.error = *error;
    last.backend = backend;
    last.code = code;
    last.is_own = false;
}

void hwf_vendor_excuse(void)
{
    last.is_own = true;
}

struct hwf_library_error *hwf_vendor_report(struct hwf_operation *call, const char *pci_address,
                                            const struct hwf_error *error)
{
    struct hwf_library_error *entry = HWF_LIST_ADD(call->errors);

    if (!entry)
        return NULL;
    hwf_text_set(&entry->pci_address, pci_address);
    hwf_text_set(&entry->message, error->message);

    /* A failure that was got around, such as a kernel that the driver is too old for, is no part of the message. */
    if (!*last.error.message || !strstr(error->message, last.error.message)) {
        entry->cause = HWF_CAUSE_OWN;
        return entry;
    }
    entry->code = hwf_integer(last.code);
    for (const struct vendor_code *row = codes; row < codes + HWF_COUNT(codes); row++)
        if (row->backend == last.backend && row->code == last.code) {
            hwf_text_set(&entry->name, row->name);
            entry->cause = last.is_own ? HWF_CAUSE_OWN : causes[row->meaning];
        }
    return entry;
}

bool hwf_vendor_error_is_fault(const struct hwf_library_error *error)
{
    for (const struct vendor_code *row = codes; row < codes + HWF_COUNT(codes); row++)
        if (hwf_text_equal(row->name, error->name))
            return row->meaning == FAULT;
    return false;
}
