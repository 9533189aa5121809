#include "backends/nvml/library.h"

#include <sys/stat.h>

#include "backends/nvidia_files.h"
#include "backends/vendor_errors.h"
#include "base/text.h"
#include "model/gpus.h"

/* A display server holds a few MiB of each GPU for ever, and a login screen some hundreds. */
#define MAX_DESKTOP_BYTES (512 * HWF_MIB)
#define MAX_DESKTOP_PROCESSES 8
#define MAX_DESKTOP_PERCENT 2

static const struct hwf_symbol symbols[] = {
    HWF_REQUIRED_OR(hwf_nvml, nvmlInit_v2, nvmlInit),
    HWF_REQUIRED_OR(hwf_nvml, nvmlDeviceGetCount_v2, nvmlDeviceGetCount),
    HWF_REQUIRED_OR(hwf_nvml, nvmlDeviceGetHandleByIndex_v2, nvmlDeviceGetHandleByIndex),
    HWF_OPTIONAL(hwf_nvml, nvmlShutdown),
    HWF_OPTIONAL(hwf_nvml, nvmlErrorString),
    HWF_OPTIONAL(hwf_nvml, nvmlSystemGetDriverVersion),
    HWF_OPTIONAL(hwf_nvml, nvmlGetExcludedDeviceCount),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetHandleByPciBusId_v2),
    HWF_OPTIONAL_OR(hwf_nvml, nvmlDeviceGetPciInfo_v3, nvmlDeviceGetPciInfo_v2),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetName),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetUUID),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetSerial),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetVbiosVersion),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetMinorNumber),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetCudaComputeCapability),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetMemoryInfo),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetMemoryInfo_v2),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetMaxClockInfo),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetEnforcedPowerLimit),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetPowerManagementDefaultLimit),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetMemoryBusWidth),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetUtilizationRates),
    HWF_OPTIONAL_OR(hwf_nvml, nvmlDeviceGetComputeRunningProcesses_v3, nvmlDeviceGetComputeRunningProcesses_v2),
    HWF_OPTIONAL_OR(hwf_nvml, nvmlDeviceGetGraphicsRunningProcesses_v3, nvmlDeviceGetGraphicsRunningProcesses_v2),
    HWF_OPTIONAL_OR(hwf_nvml, nvmlDeviceGetMPSComputeRunningProcesses_v3, nvmlDeviceGetMPSComputeRunningProcesses_v2),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetEccMode),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetTotalEccErrors),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetRemappedRows),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetRetiredPages),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetRetiredPagesPendingStatus),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetSramEccErrorStatus),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetFieldValues),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetGpuFabricInfo),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetGpuFabricInfoV),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetPersistenceMode),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetVirtualizationMode),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetPerformanceState),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetPcieReplayCounter),
    HWF_OPTIONAL_OR(hwf_nvml, nvmlDeviceGetCurrentClocksEventReasons, nvmlDeviceGetCurrentClocksThrottleReasons),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetCurrPcieLinkGeneration),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetCurrPcieLinkWidth),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetGpuMaxPcieLinkGeneration),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetMaxPcieLinkGeneration),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetMaxPcieLinkWidth),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetNvLinkState),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetNvLinkRemotePciInfo_v2),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetMigMode),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetMaxMigDeviceCount),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetMigDeviceHandleByIndex),
    HWF_OPTIONAL(hwf_nvml, nvmlDeviceGetAttributes_v2),
    {0},
};

int hwf_nvml_check(const struct hwf_nvml *nvml, int code, const char *function, struct hwf_error *error)
{
    if (code == 0)
        return 0;
    if (code == HWF_NVML_ERROR_LIB_RM_VERSION_MISMATCH)
        return HWF_VENDOR_FAIL(error, HWF_NVML, code,
                               "the library and the kernel module differ in version: reboot after an upgrade");

    const char *text = nvml->nvmlErrorString ? nvml->nvmlErrorString(code) : NULL;
    if (text)
        return HWF_VENDOR_FAIL(error, HWF_NVML, code, "%s failed with error %d: %.200s", function, code, text);
    return HWF_VENDOR_FAIL(error, HWF_NVML, code, "%s failed with error %d", function, code);
}

static int start(struct hwf_nvml *nvml, bool driver_is_loaded, struct hwf_error *error)
{
    static const char *const names[] = {"libnvidia-ml.so.1", NULL};

    int r = hwf_library_open(names, &nvml->library, error);
    if (r >= 0)
        r = hwf_library_bind(nvml->library, symbols, nvml, error);
    if (r < 0)
        return r;

    int code = nvml->nvmlInit_v2();
    /* The library would have the setuid nvidia-modprobe make the files, which a hardened service cannot do. */
    if (code == HWF_NVML_ERROR_DRIVER_NOT_LOADED && driver_is_loaded)
        return HWF_VENDOR_FAIL(error, HWF_NVML, code,
                               "the NVIDIA driver is loaded, but NVML does not reach it: where /dev/nvidiactl and "
                               "/dev/nvidia0 are missing, " HWF_NVIDIA_FILES_ADVICE);
    if (code == HWF_NVML_ERROR_DRIVER_NOT_LOADED)
        return HWF_FAIL(error, -ENODEV, "the NVIDIA driver is not loaded");
    return hwf_nvml_check(nvml, code, "nvmlInit", error);
}

int hwf_nvml_open(struct hwf_nvml *nvml, bool driver_is_loaded, struct hwf_error *error)
{
    unsigned count = 0;

    int r = start(nvml, driver_is_loaded, error);
    if (r < 0) {
        *nvml = (struct hwf_nvml){0};
        return r;
    }

    r = hwf_nvml_check(nvml, nvml->nvmlDeviceGetCount_v2(&count), "nvmlDeviceGetCount", error);
    /* That a loaded driver has not one working GPU is an answer. */
    if (r >= 0 && (count > 0 || !driver_is_loaded))
        r = hwf_library_check_count(count, error);
    if (r < 0)
        hwf_nvml_close(nvml);
    return r;
}

void hwf_nvml_close(struct hwf_nvml *nvml)
{
    if (nvml->nvmlShutdown)
        nvml->nvmlShutdown();
    *nvml = (struct hwf_nvml){0};
}

struct hwf_short_text hwf_nvml_address(const struct hwf_nvml_pci_info *pci)
{
    char text[sizeof pci->address + 1] = "";
    struct hwf_short_text address = hwf_gpu_address(pci->domain, pci->bus, pci->device, 0);

    /* Only the text has the function, which is not 0 for a virtual function. */
    memcpy(text, pci->address, sizeof pci->address);
    struct hwf_short_text written = hwf_gpu_address_parse(text);
    if (*address.text && strncmp(written.text, address.text, strlen(address.text) - 1) == 0)
        return written;
    return address;
}

void *hwf_nvml_find_device(const struct hwf_nvml *nvml, const char *pci_address)
{
    unsigned count = 0;
    void *device = NULL;

    /* Taking a handle initialises its GPU, so the others are tried only where the direct way fails. */
    if (HWF_TRY(nvml->nvmlDeviceGetHandleByPciBusId_v2, pci_address, &device))
        return device;
    if (!HWF_TRY(nvml->nvmlDeviceGetCount_v2, &count))
        return NULL;
    for (unsigned i = 0; i < HWF_MIN(count, HWF_DEVICE_LIMIT); i++) {
        struct hwf_nvml_pci_info pci = {0};

        if (nvml->nvmlDeviceGetHandleByIndex_v2(i, &device) == 0 &&
            HWF_TRY(nvml->nvmlDeviceGetPciInfo_v3, device, &pci) &&
            hwf_text_equal(hwf_nvml_address(&pci).text, pci_address))
            return device;
    }
    return NULL;
}

typedef int list_processes(void *device, unsigned *count, struct hwf_nvml_process *list);

/* Asks with no room, which gives the count and needs no struct. Negative where NVML does not say. */
static int64_t count_processes(list_processes *list, void *device)
{
    unsigned count = 0;
    int code = list ? list(device, &count, NULL) : HWF_NVML_ERROR_NOT_SUPPORTED;

    if (code == HWF_NVML_ERROR_INSUFFICIENT_SIZE)
        return HWF_MAX(count, 1);
    return code == 0 ? (int64_t)count : -1;
}

/* The driver leaves out processes that the caller's PID namespace cannot name. The host's has a fixed inode. */
static bool in_host_pid_namespace(void)
{
    struct stat status;

    return stat("/proc/self/ns/pid", &status) == 0 && status.st_ino == 0xEFFFFFFC; /* PROC_PID_INIT_INO */
}

static bool is_at_rest(const struct hwf_nvml *nvml, void *device)
{
    struct hwf_nvml_utilization load = {0};

    return HWF_TRY(nvml->nvmlDeviceGetUtilizationRates, device, &load) && load.gpu_percent <= MAX_DESKTOP_PERCENT;
}

/* Their names cannot be asked: a hardened service does not see other users' processes. */
static bool hold_no_more_than_a_desktop(const struct hwf_nvml *nvml, void *device)
{
    struct hwf_nvml_process processes[MAX_DESKTOP_PROCESSES] = {0};
    unsigned long long left_bytes = MAX_DESKTOP_BYTES;
    unsigned count = HWF_COUNT(processes);

    if (nvml->nvmlDeviceGetGraphicsRunningProcesses_v3(device, &count, processes) != 0 || count > HWF_COUNT(processes))
        return false;
    for (unsigned i = 0; i < count; i++) {
        if (processes[i].memory_bytes == 0 || processes[i].memory_bytes > left_bytes)
            return false;
        left_bytes -= processes[i].memory_bytes;
    }
    return true;
}

/* Once we work there ourselves the load says nothing, and only another process or more memory shows a user. */
static bool someone_draws(const struct hwf_nvml *nvml, void *device, bool holding_context, int64_t *desktop_processes)
{
    int64_t count = count_processes(nvml->nvmlDeviceGetGraphicsRunningProcesses_v3, device);

    if (!holding_context)
        *desktop_processes = count > 0 && is_at_rest(nvml, device) ? count : 0;
    return count > 0 && (count > *desktop_processes || !hold_no_more_than_a_desktop(nvml, device));
}

enum hwf_gpu_use hwf_nvml_use(const struct hwf_nvml *nvml, void *device, bool holding_context,
                              int64_t *desktop_processes)
{
    if (!device)
        return HWF_GPU_USE_UNKNOWN;

    int64_t computing = count_processes(nvml->nvmlDeviceGetComputeRunningProcesses_v3, device);
    if (computing > (holding_context ? 1 : 0) || someone_draws(nvml, device, holding_context, desktop_processes) ||
        count_processes(nvml->nvmlDeviceGetMPSComputeRunningProcesses_v3, device) > 0)
        return HWF_GPU_USE_OTHERS;
    return computing < 0 || !in_host_pid_namespace() ? HWF_GPU_USE_UNKNOWN : HWF_GPU_USE_NONE;
}
