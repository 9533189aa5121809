#include "backends/describe.h"
#include "backends/opencl/library.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "discover/gpu_drivers.h"

static bool query(const struct hwf_cl *cl, void *device, uint32_t which, void *value, size_t size)
{
    return HWF_TRY(cl->clGetDeviceInfo, device, which, size, value, NULL);
}

/* What is known of the AMD GPUs' addresses. */
struct amd_places {
    const json_t *on_the_bus;
    struct hwf_kfd_nodes unclaimed; /* by the devices of this platform */
};

static bool is_at(const char *address, const struct hwf_cl_amd_topology *place, unsigned function)
{
    return *address &&
           hwf_text_equal(address,
                          hwf_gpu_address(strtoul(address, NULL, 16), place->bus, place->device, function).text);
}

/*
 * AMD's extension has no domain, in which alone the GPUs of an MI300A node differ. The runtime lists them in KFD's
 * order. Without KFD, the domain is that of the only AMD GPU at the same bus and device, or 0 where none is known.
 */
static struct hwf_short_text amd_address(const struct hwf_cl_amd_topology *place, struct amd_places *places)
{
    struct hwf_short_text address = hwf_gpu_address(0, place->bus, place->device, place->function);
    size_t matches = 0;

    HWF_EACH(node, places->unclaimed)
        if (is_at(node->address.text, place, place->function)) {
            address = node->address;
            node->address = (struct hwf_short_text){0};
            return address;
        }
    for (size_t i = 0; i < json_array_size(places->on_the_bus); i++) {
        struct hwf_short_text known = hwf_gpu_address_parse(json_string_value(json_array_get(places->on_the_bus, i)));

        if (is_at(known.text, place, 0)) {
            address = hwf_gpu_address(strtoul(known.text, NULL, 16), place->bus, place->device, place->function);
            matches++;
        }
    }
    return matches > 1 ? (struct hwf_short_text){0} : address;
}

static struct amd_places amd_places_read(const struct hwf_operation *call)
{
    HWF_CLEANUP(hwf_root_freep) struct hwf_root *root = NULL;

    hwf_root_open(NULL, &root);
    return (struct amd_places){.on_the_bus = hwf_known_addresses(call, "amd"), .unclaimed = hwf_kfd_nodes_read(root)};
}

static void amd_places_clear(struct amd_places *places)
{
    free(places->unclaimed.items);
}

static struct hwf_short_text find_address(const struct hwf_cl *cl, void *device, struct amd_places *places)
{
    struct hwf_cl_pci_bus_info info = {0};
    struct hwf_cl_amd_topology place = {0};
    uint32_t slot = 0;

    if (query(cl, device, HWF_CL_DEVICE_PCI_BUS_INFO_KHR, &info, sizeof info))
        return hwf_gpu_address(info.domain, info.bus, info.device, info.function);
    if (query(cl, device, HWF_AMD_CL_DEVICE_TOPOLOGY, &place, sizeof place) &&
        place.type == HWF_AMD_CL_DEVICE_TOPOLOGY_TYPE_PCIE)
        return amd_address(&place, places);
    if (!query(cl, device, HWF_NVIDIA_CL_DEVICE_PCI_BUS_ID, &info.bus, sizeof info.bus) ||
        !query(cl, device, HWF_NVIDIA_CL_DEVICE_PCI_SLOT_ID, &slot, sizeof slot))
        return (struct hwf_short_text){0};
    query(cl, device, HWF_NVIDIA_CL_DEVICE_PCI_DOMAIN_ID, &info.domain, sizeof info.domain);
    return hwf_gpu_address(info.domain, info.bus, slot >> 3, slot & 7);
}

static const char *type_name(struct hwf_integer bits)
{
    if (!bits.known)
        return NULL;
    if (bits.value & HWF_CL_DEVICE_TYPE_GPU)
        return "gpu";
    return bits.value & HWF_CL_DEVICE_TYPE_CPU ? "cpu" : "accelerator";
}

/* Takes TEXT over, and cuts it to the length that a name may have. */
static char *as_name(char *text)
{
    HWF_AUTO_FREE char *whole = text;

    if (whole && strlen(whole) > HWF_NAME_ROOM)
        whole[HWF_NAME_ROOM] = '\0';
    return hwf_text_fact(whole);
}

static struct hwf_integer read_count(const struct hwf_cl *cl, void *handle, uint32_t which, int64_t most)
{
    return hwf_believable_count(hwf_cl_device_integer(cl, handle, which), most);
}

static void describe_device(const struct hwf_cl *cl, void *handle, struct hwf_opencl_device *device)
{
    struct hwf_integer mhz = hwf_cl_device_integer(cl, handle, HWF_CL_DEVICE_MAX_CLOCK_FREQUENCY);
    struct hwf_integer doubles = hwf_cl_device_integer(cl, handle, HWF_CL_DEVICE_DOUBLE_FP_CONFIG);

    device->name = as_name(hwf_cl_device_text(cl, handle, HWF_CL_DEVICE_NAME));
    device->vendor = as_name(hwf_cl_device_text(cl, handle, HWF_CL_DEVICE_VENDOR));
    device->device_version = as_name(hwf_cl_device_text(cl, handle, HWF_CL_DEVICE_VERSION));
    device->driver_version = as_name(hwf_cl_device_text(cl, handle, HWF_CL_DRIVER_VERSION));
    device->board_name = as_name(hwf_cl_device_text(cl, handle, HWF_CL_DEVICE_BOARD_NAME_AMD));
    hwf_text_set(&device->type, type_name(hwf_cl_device_integer(cl, handle, HWF_CL_DEVICE_TYPE)));
    device->compute_units = read_count(cl, handle, HWF_CL_DEVICE_MAX_COMPUTE_UNITS, 65536);
    device->max_clock_hz = hwf_believable_hz(mhz, 1000 * 1000);
    device->memory_bytes = hwf_believable_bytes(hwf_cl_device_integer(cl, handle, HWF_CL_DEVICE_GLOBAL_MEM_SIZE).value);
    device->local_memory_bytes = read_count(cl, handle, HWF_CL_DEVICE_LOCAL_MEM_SIZE, HWF_GIB);
    device->max_work_group_size = read_count(cl, handle, HWF_CL_DEVICE_MAX_WORK_GROUP_SIZE, 1024 * 1024);
    if (doubles.known)
        device->fp64 = hwf_flag(doubles.value != 0);
}

static int describe_as_gpu(const struct hwf_cl *cl, void *handle, const struct hwf_opencl_device *device,
                           struct hwf_description *description)
{
    const char *vendor = hwf_gpu_vendor_name(hwf_cl_device_integer(cl, handle, HWF_CL_DEVICE_VENDOR_ID).value);
    bool is_amd = hwf_text_equal(vendor, "amd") || (!vendor && device->board_name);

    if (!hwf_text_equal(device->type, "gpu") || !device->pci_address || (!vendor && !is_amd))
        return 0;

    struct hwf_gpu *gpu = hwf_description_add_gpu(description, is_amd ? "amd" : vendor, device->pci_address);
    if (!gpu)
        return -ENOMEM;

    /* AMD's runtime names a device by its target, like "gfx90a:sramecc+:xnack-". */
    bool is_target = hwf_text_after(device->name, "gfx");
    if (is_target)
        gpu->architecture = strndup(device->name, strcspn(device->name, ":"));
    hwf_gpu_set_model(gpu, device->board_name || is_target ? device->board_name : device->name);
    gpu->memory_bytes = device->memory_bytes;
    struct hwf_integer unified = hwf_cl_device_integer(cl, handle, HWF_CL_DEVICE_HOST_UNIFIED_MEMORY);
    gpu->shares_host_memory = (struct hwf_flag){unified.known, unified.value != 0};
    gpu->max_clock_hz = device->max_clock_hz;
    gpu->compute_units = device->compute_units;
    gpu->warp_size =
        read_count(cl, handle, is_amd ? HWF_CL_DEVICE_WAVEFRONT_WIDTH_AMD : HWF_CL_DEVICE_WARP_SIZE_NV, 1024);
    gpu->shared_memory_per_block_bytes = device->local_memory_bytes;
    /* AMD's runtime gives the size that it prefers, which is a quarter of the limit. */
    if (!is_amd)
        gpu->max_threads_per_block = device->max_work_group_size;
    return 0;
}

static int describe_devices(const struct hwf_cl *cl, const struct hwf_cl_handles *handles,
                            const struct hwf_operation *call, struct hwf_opencl_platform *platform,
                            struct hwf_description *description)
{
    HWF_CLEANUP(amd_places_clear) struct amd_places places = amd_places_read(call);

    platform->devices.known = true;
    for (size_t i = 0; i < handles->count; i++) {
        struct hwf_opencl_device *device = HWF_LIST_ADD(platform->devices);
        if (!device)
            return -ENOMEM;

        device->index = i;
        describe_device(cl, handles->items[i], device);
        if (!hwf_text_equal(device->type, "cpu"))
            hwf_text_set(&device->pci_address, find_address(cl, handles->items[i], &places).text);
        if (describe_as_gpu(cl, handles->items[i], device, description) < 0)
            return -ENOMEM;
    }
    return 0;
}

int hwf_describe_opencl(struct hwf_operation *call, struct hwf_error *error)
{
    HWF_AUTO_DESCRIPTION struct hwf_description description = {0};
    struct hwf_cl_handles platforms, devices;
    struct hwf_cl cl = {0};
    size_t failures = 0;

    int r = hwf_cl_open(&cl, error);
    if (r >= 0)
        r = hwf_cl_platforms(&cl, &platforms, error);
    if (r < 0)
        return r;

    for (size_t i = 0; i < platforms.count && !call->stopping; i++) {
        struct hwf_opencl_platform *platform = HWF_LIST_ADD(description.opencl.platforms);
        if (!platform)
            return HWF_NO_MEMORY(error);

        platform->index = i;
        platform->name = as_name(hwf_cl_platform_text(&cl, platforms.items[i], HWF_CL_PLATFORM_NAME));
        platform->vendor = as_name(hwf_cl_platform_text(&cl, platforms.items[i], HWF_CL_PLATFORM_VENDOR));
        platform->version = as_name(hwf_cl_platform_text(&cl, platforms.items[i], HWF_CL_PLATFORM_VERSION));
        if (hwf_cl_devices(&cl, platforms.items[i], &devices, error) < 0) {
            hwf_description_note(&description, "platform %zu: %s", i, error->message);
            failures++;
        } else if (describe_devices(&cl, &devices, call, platform, &description) < 0) {
            return HWF_NO_MEMORY(error);
        }
    }
    if (failures == platforms.count)
        return HWF_FAIL(error, -EIO, "%s", description.note);
    return hwf_description_send(&description, call, error);
}
