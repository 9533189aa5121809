#include "backends/describe.h"
#include "backends/nvidia_files.h"
#include "backends/nvml/health.h"
#include "backends/vendor_errors.h"
#include "base/cleanup.h"
#include "base/text.h"

/* A GPU with more than 18 links says so for the 19th. A number beyond a GPU's last link only gives an error. */
#define USUAL_LINKS 18
#define MAX_LINKS 36
#define MAX_SLICES 64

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

static struct hwf_number read_watts(int (*get)(void *, unsigned *), void *device)
{
    struct hwf_integer milliwatts = read_count(get, device, 100 * 1000 * 1000);

    return (struct hwf_number){milliwatts.known, milliwatts.value / 1000.0};
}

static struct hwf_integer read_memory(const struct hwf_nvml *nvml, void *device)
{
    struct hwf_nvml_memory_v2 newer = {.version = HWF_STRUCT_VERSION(newer, 2)};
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

    if (HWF_TRY(nvml->nvmlDeviceGetPciInfo_v3, device, &pci)) {
        hwf_text_set(&gpu->pci_address, hwf_nvml_address(&pci).text);
        if (!gpu->pci_address)
            return -EBADMSG;
        if (pci.ids != 0)
            gpu->pci_id = hwf_text_format("%04x:%04x", pci.ids & 0xffff, pci.ids >> 16);
    }
    gpu->uuid = read_text(nvml->nvmlDeviceGetUUID, device);
    if (HWF_TRY(nvml->nvmlDeviceGetMinorNumber, device, &minor_number) && minor_number < HWF_DEVICE_LIMIT)
        gpu->device_file = hwf_text_format("/dev/nvidia%u", minor_number);
    return 0;
}

/* What the caller keeps from one look to the next: see hwf_description_complete(). */
static void describe_board(const struct hwf_nvml *nvml, void *device, struct hwf_gpu *gpu)
{
    unsigned mhz = 0;
    int major = 0, minor = 0;

    gpu->model = read_text(nvml->nvmlDeviceGetName, device);
    gpu->serial_number = read_text(nvml->nvmlDeviceGetSerial, device);
    gpu->firmware_version = read_text(nvml->nvmlDeviceGetVbiosVersion, device);
    if (HWF_TRY(nvml->nvmlDeviceGetCudaComputeCapability, device, &major, &minor))
        hwf_gpu_set_capability(gpu, major, minor);
    if (HWF_TRY(nvml->nvmlDeviceGetMaxClockInfo, device, HWF_NVML_CLOCK_SM, &mhz))
        gpu->max_clock_hz = hwf_believable_hz(hwf_integer(mhz), 1000 * 1000);
    if (HWF_TRY(nvml->nvmlDeviceGetMaxClockInfo, device, HWF_NVML_CLOCK_MEM, &mhz))
        hwf_gpu_set_memory_bus(gpu, hwf_integer_scale(hwf_integer(mhz), 1000 * 1000),
                               read_count(nvml->nvmlDeviceGetMemoryBusWidth, device, INT32_MAX).value,
                               HWF_NVIDIA_TRANSFERS);
    gpu->default_power_limit_watts = read_watts(nvml->nvmlDeviceGetPowerManagementDefaultLimit, device);
}

static void describe_settings(const struct hwf_nvml *nvml, void *device, struct hwf_gpu *gpu)
{
    static const char *const virtualizations[] = {
        [HWF_NVML_GPU_VIRTUALIZATION_MODE_NONE] = "none",
        [HWF_NVML_GPU_VIRTUALIZATION_MODE_PASSTHROUGH] = "passthrough",
        [HWF_NVML_GPU_VIRTUALIZATION_MODE_VGPU] = "vgpu",
        [HWF_NVML_GPU_VIRTUALIZATION_MODE_HOST_VGPU] = "host_vgpu",
        [HWF_NVML_GPU_VIRTUALIZATION_MODE_HOST_VSGA] = "host_vsga",
    };
    unsigned persistent = 0, mode = 0;

    gpu->memory_bytes = read_memory(nvml, device);
    gpu->power_limit_watts = read_watts(nvml->nvmlDeviceGetEnforcedPowerLimit, device);
    if (HWF_TRY(nvml->nvmlDeviceGetPersistenceMode, device, &persistent))
        gpu->persistence_mode = hwf_flag(persistent);
    if (HWF_TRY(nvml->nvmlDeviceGetVirtualizationMode, device, &mode) && mode < HWF_COUNT(virtualizations))
        hwf_text_set(&gpu->virtualization, virtualizations[mode]);
}

/* From P8 down a GPU only draws a desktop or plays a video. That can load its slow clock well, while its link sleeps.
 */
static bool is_in_low_power_state(const struct hwf_nvml *nvml, void *device)
{
    unsigned state = 0;

    return HWF_TRY(nvml->nvmlDeviceGetPerformanceState, device, &state) && state >= HWF_NVML_PSTATE_8 &&
           state <= HWF_NVML_PSTATE_15;
}

static struct hwf_flag read_busy(const struct hwf_nvml *nvml, void *device)
{
    struct hwf_nvml_utilization load = {0};

    if (!HWF_TRY(nvml->nvmlDeviceGetUtilizationRates, device, &load) || load.gpu_percent > 100)
        return (struct hwf_flag){0};
    return hwf_flag(load.gpu_percent >= HWF_GPU_BUSY_PERCENT && !is_in_low_power_state(nvml, device));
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

/* A bit for each link that is up. */
static uint64_t read_link_states(const struct hwf_nvml *nvml, void *device, struct hwf_gpu *gpu)
{
    uint64_t up = 0;

    for (unsigned link = 0; link < MAX_LINKS && nvml->nvmlDeviceGetNvLinkState; link++) {
        unsigned active = 0;

        int code = nvml->nvmlDeviceGetNvLinkState(device, link, &active);
        if (code != 0 && link >= USUAL_LINKS)
            break;
        gpu->active_links.known |= code == 0 || code == HWF_NVML_ERROR_NOT_SUPPORTED;
        up |= (uint64_t)(code == 0 && active) << link;
    }
    return up;
}

static int describe_nvlinks(const struct hwf_nvml *nvml, void *device, const json_t *known, struct hwf_gpu *gpu)
{
    uint64_t up = read_link_states(nvml, device, gpu);

    if (up != 0 && __builtin_popcountll(up) == json_integer_value(json_object_get(known, "active_links"))) {
        gpu->active_links.value = __builtin_popcountll(up);
        return 0;
    }
    gpu->peers.known = gpu->active_links.known;
    for (unsigned link = 0; link < MAX_LINKS; link++) {
        struct hwf_nvml_pci_info remote = {0};

        if (!(up >> link & 1))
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

/* One look at all GPUs. */
struct look {
    struct hwf_operation *call;
    struct hwf_nvml nvml;
    struct hwf_description description;
    size_t failures;
    size_t placed_failures;
};

static void look_end(struct look *look)
{
    hwf_nvml_close(&look->nvml);
    hwf_description_clear(&look->description);
}

/* What the caller still knows of this very GPU from an earlier look, or NULL. */
static const json_t *find_known(const struct look *look, const struct hwf_gpu *gpu)
{
    const json_t *known = json_object_get(look->call->arguments, "known");
    const json_t *entry = gpu->pci_address ? json_object_get(known, gpu->pci_address) : NULL;

    return gpu->uuid && hwf_text_equal(json_string_value(json_object_get(entry, "uuid")), gpu->uuid) ? entry : NULL;
}

/* Appends the GPU. A function that is missing or fails costs its own fact alone; an impossible address is -EBADMSG. */
static int describe_device(struct look *look, void *device)
{
    const struct hwf_nvml *nvml = &look->nvml;
    struct hwf_gpu *gpu = hwf_description_add_gpu(&look->description, "nvidia", "");
    struct hwf_name version = {0};

    if (!gpu)
        return -ENOMEM;
    hwf_text_set(&gpu->driver, "nvidia");
    if (HWF_TRY(nvml->nvmlSystemGetDriverVersion, version.text, HWF_NAME_ROOM))
        hwf_text_set(&gpu->driver_version, version.text);

    int r = describe_identity(nvml, device, gpu);
    if (r < 0)
        return r;

    const json_t *known = find_known(look, gpu);
    if (!known)
        describe_board(nvml, device, gpu);
    describe_settings(nvml, device, gpu);
    describe_link(nvml, device, gpu);
    r = hwf_nvml_describe_health(nvml, device, gpu);
    if (r >= 0)
        r = describe_nvlinks(nvml, device, known, gpu);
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

/* A device cgroup may keep a GPU from us, which is no fault of the GPU or the library. */
static bool is_failure(int code)
{
    return code != 0 && code != HWF_NVML_ERROR_NO_PERMISSION;
}

static void report(struct look *look, const char *address, int code)
{
    struct hwf_error error;

    hwf_nvml_check(&look->nvml, code, "NVML", &error);
    struct hwf_library_error *told = hwf_vendor_report(look->call, address, &error);
    look->placed_failures += address != NULL;

    /* "Unable to determine the device handle: Unknown Error" is how most drivers tell of a GPU that is off the bus. */
    if (told && address && code == HWF_NVML_ERROR_UNKNOWN && !look->description.may_hide_gpus)
        told->cause = HWF_CAUSE_NODE;
}

/* Returns NVML's code for what is wrong with the GPU, or a negative errno. */
static int describe_index(struct look *look, unsigned index)
{
    struct hwf_description *description = &look->description;
    void *device = NULL;

    int code = look->nvml.nvmlDeviceGetHandleByIndex_v2(index, &device);
    if (code != 0)
        return code & INT32_MAX;

    int r = describe_device(look, device);
    if (r < 0)
        return r;

    struct hwf_gpu *gpu = &description->gpus.items[description->gpus.count - 1];
    code = find_fault(&look->nvml, device);
    hwf_text_set(&gpu->fault, fault_name(code));
    if (code != 0 && gpu->pci_address)
        report(look, gpu->pci_address, code);
    else if (code != 0)
        hwf_gpu_clear(&description->gpus.items[--description->gpus.count]);
    return code;
}

/* An index that gives no handle has no address either, so the addresses that the caller knows are tried in turn. */
static int place_failures(struct look *look)
{
    const json_t *addresses = hwf_known_addresses(look->call, "nvidia");
    const struct hwf_nvml *nvml = &look->nvml;

    for (size_t i = 0; i < json_array_size(addresses) && nvml->nvmlDeviceGetHandleByPciBusId_v2; i++) {
        struct hwf_short_text address = hwf_gpu_address_parse(json_string_value(json_array_get(addresses, i)));
        void *device = NULL;

        if (!*address.text || hwf_description_find(&look->description, address.text))
            continue;

        int code = nvml->nvmlDeviceGetHandleByPciBusId_v2(address.text, &device);
        code = code == 0 ? find_fault(nvml, device) : code;
        if (is_failure(code) && code != HWF_NVML_ERROR_NOT_FOUND && code != HWF_NVML_ERROR_INVALID_ARGUMENT)
            report(look, address.text, code);
        if (!fault_name(code))
            continue;

        struct hwf_gpu *gpu = hwf_description_add_gpu(&look->description, "nvidia", address.text);
        if (!gpu)
            return -ENOMEM;
        hwf_text_set(&gpu->fault, fault_name(code));
    }
    return 0;
}

/* Returns the code of the last GPU that failed, 0, or a negative errno. */
static int describe_all(struct look *look, int count, struct hwf_error *error)
{
    int failure = 0;

    for (int index = 0; index < count && !look->call->stopping; index++) {
        int code = describe_index(look, index);

        if (code == -EBADMSG)
            return HWF_FAIL(error, code, "the library gives GPU %d of %d an impossible PCI address", index + 1, count);
        if (code < 0)
            return HWF_NO_MEMORY(error);
        if (hwf_nvml_check(&look->nvml, code, "NVML", error) < 0)
            hwf_description_note(&look->description, "GPU %d of %d: %s", index + 1, count, error->message);
        look->description.may_hide_gpus |= code == HWF_NVML_ERROR_NO_PERMISSION;
        look->failures += is_failure(code);
        failure = is_failure(code) ? code : failure;
    }
    return failure;
}

int hwf_describe_nvml(struct hwf_operation *call, struct hwf_error *error)
{
    HWF_CLEANUP(look_end) struct look look = {.call = call};
    struct hwf_description *description = &look.description;
    unsigned excluded = 0;

    int count = hwf_nvml_open(&look.nvml, hwf_nvidia_driver_is_loaded(call), error);
    if (count < 0)
        return count;
    if (hwf_nvidia_may_hide_gpus(call)) {
        description->may_hide_gpus = true;
        hwf_description_note(
            description,
            "some of the device files /dev/nvidiaN are closed to us, or missing: if so, " HWF_NVIDIA_FILES_ADVICE);
    }
    description->may_hide_gpus |= HWF_TRY(look.nvml.nvmlGetExcludedDeviceCount, &excluded) && excluded > 0;

    int failure = describe_all(&look, count, error);
    if (failure < 0)
        return failure;
    if (failure > 0 && place_failures(&look) < 0)
        return HWF_NO_MEMORY(error);
    if (look.placed_failures < look.failures)
        report(&look, NULL, failure);
    if (description->gpus.count == 0 && count > 0 && description->note)
        return HWF_FAIL(error, -EIO, "%s", description->note);

    int r = hwf_description_send(description, call, error);
    return r >= 0 && failure > 0 ? HWF_FAIL(error, -EIO, "%s", description->note) : r;
}
