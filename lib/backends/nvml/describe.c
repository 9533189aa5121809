#include "backends/describe.h"
#include "backends/nvml/library.h"
#include "base/cleanup.h"
#include "base/text.h"

/* nvml.h has 18 today. A number beyond a GPU's last link only gives an error. */
#define MAX_LINKS 36
#define MAX_SLICES 64

static const struct {
    unsigned long long bits;
    const char *name;
} throttle_reasons[] = {
    {0x1, "idle"},        {0x2, "application_clocks"}, {0x4, "power_cap"},    {0x8, "hardware_slowdown"},
    {0x10, "sync_boost"}, {0x20 | 0x40, "thermal"},    {0x80, "power_brake"}, {0x100, "display"},
};

static char *read_text(int (*get)(void *, char *, unsigned), void *device)
{
    struct hwf_name name = {0};

    return HWF_TRY(get, device, name.text, HWF_NAME_ROOM) ? hwf_text_fact(name.text) : NULL;
}

/* Unknown unless it is from 1 to MOST. */
static struct hwf_integer read_count(int (*get)(void *, unsigned *), void *device, int64_t most)
{
    unsigned value = 0;

    return hwf_believable_count(hwf_integer(HWF_TRY(get, device, &value) ? value : 0), most);
}

static struct hwf_integer read_memory(const struct hwf_nvml *nvml, void *device)
{
    struct hwf_nvml_memory_v2 newer = {.version = 2U << 24 | sizeof newer};
    struct hwf_nvml_memory older = {0};

    /* nvidia-smi asks the newer way. */
    if (HWF_TRY(nvml->nvmlDeviceGetMemoryInfo_v2, device, &newer))
        return hwf_believable_bytes(newer.total);
    return hwf_believable_bytes(HWF_TRY(nvml->nvmlDeviceGetMemoryInfo, device, &older) ? older.total : 0);
}

static int describe_identity(const struct hwf_nvml *nvml, void *device, struct hwf_gpu *gpu)
{
    struct hwf_nvml_pci_info pci = {0};
    unsigned minor_number = 0;
    int major = 0, minor = 0;

    if (HWF_TRY(nvml->nvmlDeviceGetPciInfo_v3, device, &pci)) {
        hwf_text_set(&gpu->pci_address, hwf_nvml_address(&pci).text);
        if (!gpu->pci_address)
            return -EBADMSG;
        if (pci.ids != 0)
            gpu->pci_id = hwf_text_format("%04x:%04x", pci.ids & 0xffff, pci.ids >> 16);
    }
    gpu->model = read_text(nvml->nvmlDeviceGetName, device);
    gpu->uuid = read_text(nvml->nvmlDeviceGetUUID, device);
    gpu->serial_number = read_text(nvml->nvmlDeviceGetSerial, device);
    gpu->firmware_version = read_text(nvml->nvmlDeviceGetVbiosVersion, device);
    if (HWF_TRY(nvml->nvmlDeviceGetMinorNumber, device, &minor_number) && minor_number < HWF_DEVICE_LIMIT)
        gpu->device_file = hwf_text_format("/dev/nvidia%u", minor_number);
    if (HWF_TRY(nvml->nvmlDeviceGetCudaComputeCapability, device, &major, &minor))
        hwf_gpu_set_capability(gpu, major, minor);
    return 0;
}

static void describe_limits(const struct hwf_nvml *nvml, void *device, struct hwf_gpu *gpu)
{
    struct hwf_integer milliwatts = read_count(nvml->nvmlDeviceGetEnforcedPowerLimit, device, 100 * 1000 * 1000);
    unsigned mhz = 0;

    gpu->memory_bytes = read_memory(nvml, device);
    if (HWF_TRY(nvml->nvmlDeviceGetMaxClockInfo, device, HWF_NVML_CLOCK_SM, &mhz))
        gpu->max_clock_hz = hwf_believable_hz(hwf_integer(mhz), 1000 * 1000);
    if (milliwatts.known)
        gpu->power_limit_watts = hwf_number(milliwatts.value / 1000.0);
}

static struct hwf_flag read_busy(const struct hwf_nvml *nvml, void *device)
{
    struct hwf_nvml_utilization load = {0};

    if (!HWF_TRY(nvml->nvmlDeviceGetUtilizationRates, device, &load) || load.gpu_percent > 100)
        return (struct hwf_flag){0};
    return hwf_flag(load.gpu_percent >= HWF_GPU_BUSY_PERCENT);
}

static void describe_link(const struct hwf_nvml *nvml, void *device, struct hwf_gpu *gpu)
{
    /* A job may start or end between the calls, so the load is read on both sides of the link. */
    struct hwf_flag before = read_busy(nvml, device);
    gpu->pcie.generation = read_count(nvml->nvmlDeviceGetCurrPcieLinkGeneration, device, 16);
    gpu->pcie.width = read_count(nvml->nvmlDeviceGetCurrPcieLinkWidth, device, 32);
    gpu->busy = read_busy(nvml, device);
    gpu->busy.value &= before.value;

    gpu->pcie.max_generation = read_count(nvml->nvmlDeviceGetGpuMaxPcieLinkGeneration, device, 16);
    gpu->pcie.max_width = read_count(nvml->nvmlDeviceGetMaxPcieLinkWidth, device, 32);
    /* This is what GPU and slot can do together. The slot may do more, which makes no difference to the link. */
    gpu->pcie.slot_max_generation = read_count(nvml->nvmlDeviceGetMaxPcieLinkGeneration, device, 16);
}

static struct hwf_integer read_errors(const struct hwf_nvml *nvml, void *device, int type)
{
    unsigned long long count = 0;

    if (!HWF_TRY(nvml->nvmlDeviceGetTotalEccErrors, device, type, HWF_NVML_VOLATILE_ECC, &count) || count > INT64_MAX)
        return (struct hwf_integer){0};
    return hwf_integer((int64_t)count);
}

static void describe_ecc(const struct hwf_nvml *nvml, void *device, struct hwf_gpu_ecc *ecc)
{
    unsigned enabled = 0, pending = 0, corrected = 0, uncorrected = 0, failed = 0;

    if (HWF_TRY(nvml->nvmlDeviceGetEccMode, device, &enabled, &pending))
        ecc->enabled = hwf_flag(enabled);
    ecc->corrected = read_errors(nvml, device, HWF_NVML_MEMORY_ERROR_TYPE_CORRECTED);
    ecc->uncorrected = read_errors(nvml, device, HWF_NVML_MEMORY_ERROR_TYPE_UNCORRECTED);
    if (HWF_TRY(nvml->nvmlDeviceGetRemappedRows, device, &corrected, &uncorrected, &pending, &failed)) {
        ecc->remapped_rows = hwf_integer((int64_t)corrected + uncorrected);
        ecc->remap_pending = hwf_flag(pending);
        ecc->remap_failed = hwf_flag(failed);
    }
}

static int describe_throttling(const struct hwf_nvml *nvml, void *device, struct hwf_gpu *gpu)
{
    unsigned long long bits = 0;

    gpu->throttle_reasons.known = HWF_TRY(nvml->nvmlDeviceGetCurrentClocksEventReasons, device, &bits);
    for (size_t i = 0; i < HWF_COUNT(throttle_reasons) && gpu->throttle_reasons.known; i++)
        if ((bits & throttle_reasons[i].bits) && hwf_strings_add(&gpu->throttle_reasons, throttle_reasons[i].name) < 0)
            return -ENOMEM;
    return 0;
}

static int describe_nvlinks(const struct hwf_nvml *nvml, void *device, struct hwf_gpu *gpu)
{
    for (unsigned link = 0; link < MAX_LINKS && nvml->nvmlDeviceGetNvLinkState; link++) {
        struct hwf_nvml_pci_info remote = {0};
        unsigned active = 0;

        int code = nvml->nvmlDeviceGetNvLinkState(device, link, &active);
        if ((code == 0 || code == HWF_NVML_ERROR_NOT_SUPPORTED) && !gpu->peers.known) {
            gpu->peers.known = true;
            gpu->active_links = hwf_integer(0);
        }
        if (code != 0 || !active)
            continue;

        /* An NVSwitch that is not on this machine's PCI bus has an address of all ones. */
        bool placed = HWF_TRY(nvml->nvmlDeviceGetNvLinkRemotePciInfo_v2, device, link, &remote);
        struct hwf_short_text address = hwf_nvml_address(&remote);
        if (hwf_gpu_add_link(gpu, "nvlink", placed && *address.text ? address.text : NULL) < 0)
            return -ENOMEM;
    }
    return 0;
}

static void describe_slice(const struct hwf_nvml *nvml, void *slice, struct hwf_gpu_partition *partition)
{
    HWF_AUTO_FREE char *name = read_text(nvml->nvmlDeviceGetName, slice);
    const char *profile = name ? hwf_text_after(strstr(name, "MIG "), "MIG ") : NULL;
    struct hwf_nvml_attributes attributes = {0};

    hwf_text_set(&partition->name, profile ? profile : name);
    partition->uuid = read_text(nvml->nvmlDeviceGetUUID, slice);
    partition->memory_bytes = read_memory(nvml, slice);
    if (!HWF_TRY(nvml->nvmlDeviceGetAttributes_v2, slice, &attributes))
        return;
    partition->compute_units = hwf_believable_count(hwf_integer(attributes.multiprocessors), 65536);
    if (!partition->memory_bytes.known && attributes.memory_mib <= UINT32_MAX)
        partition->memory_bytes = hwf_believable_bytes(attributes.memory_mib * HWF_MIB);
}

static int describe_slices(const struct hwf_nvml *nvml, void *device, struct hwf_gpu *gpu)
{
    unsigned enabled = 0, pending = 0;

    if (!nvml->nvmlDeviceGetMigMode)
        return 0;

    int code = nvml->nvmlDeviceGetMigMode(device, &enabled, &pending);
    if (code != 0 || !enabled) {
        gpu->partitions.known = code == 0 || code == HWF_NVML_ERROR_NOT_SUPPORTED;
        return 0;
    }
    hwf_text_set(&gpu->partition_mode, "mig");

    struct hwf_integer slots = read_count(nvml->nvmlDeviceGetMaxMigDeviceCount, device, MAX_SLICES);
    for (unsigned i = 0; i < slots.value && nvml->nvmlDeviceGetMigDeviceHandleByIndex; i++) {
        void *slice = NULL;

        code = nvml->nvmlDeviceGetMigDeviceHandleByIndex(device, i, &slice);
        gpu->partitions.known |= code == HWF_NVML_ERROR_NOT_FOUND;
        if (code != 0)
            continue;

        struct hwf_gpu_partition *partition = HWF_LIST_ADD(gpu->partitions);
        if (!partition)
            return -ENOMEM;
        describe_slice(nvml, slice, partition);
    }
    return 0;
}

/* Appends the GPU. A function that is missing or fails costs its own fact alone; an impossible address is -EBADMSG. */
static int hwf_nvml_describe_device(const struct hwf_nvml *nvml, void *device, struct hwf_description *description)
{
    struct hwf_gpu *gpu = hwf_description_add_gpu(description, "nvidia", "");
    struct hwf_name version = {0};

    if (!gpu)
        return -ENOMEM;
    hwf_text_set(&gpu->driver, "nvidia");
    if (HWF_TRY(nvml->nvmlSystemGetDriverVersion, version.text, HWF_NAME_ROOM))
        hwf_text_set(&gpu->driver_version, version.text);

    int r = describe_identity(nvml, device, gpu);
    if (r < 0)
        return r;
    describe_limits(nvml, device, gpu);
    describe_link(nvml, device, gpu);
    describe_ecc(nvml, device, &gpu->ecc);
    r = describe_throttling(nvml, device, gpu);
    if (r >= 0)
        r = describe_nvlinks(nvml, device, gpu);
    return r < 0 ? r : describe_slices(nvml, device, gpu);
}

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
