/* The PCI devices of hwloc XML, with what the vendors' libraries told hwloc. */
#include "discover/pci/pci.h"
#include "discover/unit_ids.h"

#define NVLINK_MEGABYTES_PER_SECOND 25000
#define FIRST_NVLINK_MEGABYTES_PER_SECOND 20000

#if HAVE_HWLOC_OSDEV_TYPES
#define HAS_TYPE(object, wanted) ((object)->attr->osdev.types & (wanted))
#else
#define HAS_TYPE(object, wanted) ((object)->attr->osdev.type == (wanted))
#endif

static bool is_on_pci(const struct hwloc_obj *object)
{
    return object && (object->type == HWLOC_OBJ_PCI_DEVICE ||
                      (object->type == HWLOC_OBJ_BRIDGE && object->attr->bridge.upstream_type == HWLOC_OBJ_BRIDGE_PCI));
}

/* Of the device, or of the one that an operating system's device belongs to. A new string, or NULL. */
static char *address_of(const struct hwloc_obj *object)
{
    if (object && object->type == HWLOC_OBJ_OS_DEVICE)
        object = object->parent;
    if (!is_on_pci(object))
        return NULL;

    const struct hwloc_pcidev_attr_s *pci = &object->attr->pcidev;
    return hwf_text_format("%04x:%02x:%02x.%x", pci->domain, pci->bus, pci->dev, pci->func);
}

static void take_text(char **field, hwloc_obj_t object, const char *name)
{
    if (!*field)
        *field = hwf_text_fact(hwloc_obj_get_info_by_name(object, name));
}

static void take_size(struct hwf_integer *field, hwloc_obj_t object, const char *name)
{
    if (!field->known)
        *field = hwf_kernel_size(hwloc_obj_get_info_by_name(object, name), HWF_KIB);
}

static void take_count(struct hwf_integer *field, hwloc_obj_t object, const char *name)
{
    if (!field->known)
        *field = hwf_natural(hwloc_obj_get_info_by_name(object, name), 10);
}

static void read_gpu(hwloc_obj_t object, struct hwf_gpu *gpu)
{
    /* AMD's OpenCL names the architecture where the others name the model. */
    if (hwf_text_after(hwloc_obj_get_info_by_name(object, "GPUModel"), "gfx"))
        take_text(&gpu->architecture, object, "GPUModel");
    else
        take_text(&gpu->model, object, "GPUModel");
    if (gpu->architecture)
        gpu->architecture[strcspn(gpu->architecture, ":")] = '\0';
    take_text(&gpu->model, object, "LevelZeroModel");
    take_text(&gpu->uuid, object, "NVIDIAUUID");
    take_text(&gpu->uuid, object, "AMDUUID");
    take_text(&gpu->uuid, object, "LevelZeroUUID");
    take_text(&gpu->serial_number, object, "NVIDIASerial");
    take_text(&gpu->serial_number, object, "AMDSerial");
    take_size(&gpu->memory_bytes, object, "CUDAGlobalMemorySize");
    take_size(&gpu->memory_bytes, object, "RSMIVRAMSize");
    take_size(&gpu->memory_bytes, object, "LevelZeroHBMSize");
    take_size(&gpu->memory_bytes, object, "OpenCLGlobalMemorySize");
    take_count(&gpu->compute_units, object, "CUDAMultiProcessors");
    take_count(&gpu->compute_units, object, "OpenCLComputeUnits");
    /* The N of nvmlN is not that of /dev/nvidiaN, so NVIDIA's device file stays unknown. */
    if (!gpu->device_file && hwf_numbered(object->name, "renderD") >= 0)
        gpu->device_file = hwf_text_format("/dev/dri/%s", object->name);
}

/* XML has no link layer. Only a port on Ethernet is active without a LID, but Intel's driver for it makes one up. */
static const char *guess_link_layer(struct hwf_pci_ids ids, struct hwf_integer lid, const char *state)
{
    if (ids.class == 0x0200 && ids.vendor != HWF_PCI_MELLANOX)
        return "Ethernet";
    if (lid.value > 0)
        return "InfiniBand";
    return lid.known && hwf_text_equal(state, "active") ? "Ethernet" : NULL;
}

static int read_infiniband(hwloc_obj_t object, struct hwf_pci_function *function)
{
    struct hwf_device *device = &function->device;
    char key[32];

    for (int number = 1;; number++) {
        snprintf(key, sizeof key, "Port%dState", number);
        const char *state = hwloc_obj_get_info_by_name(object, key);
        if (!state)
            return 0;

        struct hwf_infiniband_port *port = HWF_LIST_ADD(device->infiniband_ports);
        if (!port)
            return -ENOMEM;
        port->device = hwf_text_fact(object->name);
        port->port = number;
        hwf_text_set(&port->state, hwf_infiniband_state(state));

        snprintf(key, sizeof key, "Port%dLID", number);
        struct hwf_integer lid = hwf_natural(hwloc_obj_get_info_by_name(object, key), 0);
        hwf_text_set(&port->link_layer, guess_link_layer(function->ids, lid, port->state));
        if (!device->fingerprint)
            device->fingerprint =
                hwf_fingerprint_of_guid(hwloc_obj_get_info_by_name(object, "NodeGUID"), port->link_layer);
    }
}

static int read_os_device(hwloc_obj_t object, struct hwf_pci_function *function)
{
    struct hwf_device *device = &function->device;

    if (object->type != HWLOC_OBJ_OS_DEVICE || !object->name)
        return 0;
    if (hwf_device_add_name(device, object->name) < 0)
        return -ENOMEM;

    /* Where a device has several types, an InfiniBand card is of the network type too. */
    if (HAS_TYPE(object, HWLOC_OBJ_OSDEV_OPENFABRICS))
        return read_infiniband(object, function);
    if (HAS_TYPE(object, HWLOC_OBJ_OSDEV_NETWORK)) {
        struct hwf_network_interface *interface = HWF_LIST_ADD(device->interfaces);
        if (!interface)
            return -ENOMEM;
        interface->name = hwf_text_fact(object->name);
    } else if (!HAS_TYPE(object, HWLOC_OBJ_OSDEV_BLOCK)) {
        read_gpu(object, &function->gpu);
    } else if (hwf_text_after(object->name, "nvme")) {
        take_text(&device->model, object, "Model");
        take_text(&device->firmware_version, object, "Revision");
        hwf_replace_text(&device->serial_number, hwf_serial_fact(hwloc_obj_get_info_by_name(object, "SerialNumber")));
        hwf_replace_text(&device->fingerprint, hwf_fingerprint_of(device->serial_number));
    }
    return 0;
}

static size_t count_children(hwloc_obj_t object, const char *prefix)
{
    size_t count = 0;

    for (hwloc_obj_t child = object->io_first_child; child; child = child->next_sibling)
        count += hwf_text_after(child->name, prefix) != NULL;
    return count;
}

/* Each of AMD's libraries lists every partition as a device of its own. */
static int read_partitions(hwloc_obj_t object, struct hwf_pci_function *function)
{
    const char *prefix = count_children(object, "rsmi") > 0 ? "rsmi" : "opencl0d";
    struct hwf_integer compute_units = function->gpu.compute_units;

    if (function->ids.vendor != HWF_PCI_AMD || count_children(object, prefix) < 2)
        return 0;
    for (hwloc_obj_t child = object->io_first_child; child; child = child->next_sibling) {
        HWF_CLEANUP(hwf_gpu_clear) struct hwf_gpu part = {0};
        if (!hwf_text_after(child->name, prefix))
            continue;

        read_gpu(child, &part);
        struct hwf_gpu_partition view = {
            .uuid = part.uuid, .memory_bytes = part.memory_bytes, .compute_units = compute_units};
        if (hwf_gpu_add_partition(&function->gpu, &view) < 0)
            return -ENOMEM;
    }
    return 0;
}

static bool has_peer(const struct hwf_gpu *gpu, const struct hwloc_obj *other)
{
    HWF_AUTO_FREE char *address = address_of(other);

    HWF_EACH(peer, gpu->peers)
        if (address && hwf_text_equal(peer->pci_address, address))
            return true;
    return false;
}

static int add_peer(struct hwf_gpu *gpu, const struct hwloc_obj *other, const char *type, uint64_t megabytes_per_second)
{
    struct hwf_gpu_peer *peer = HWF_LIST_ADD(gpu->peers);

    if (!peer)
        return -ENOMEM;
    peer->pci_address = address_of(other);
    hwf_text_set(&peer->type, type);
    /* For XGMI hwloc writes a constant, which says nothing of the links. */
    if (strcmp(type, "nvlink") != 0 || megabytes_per_second > INT32_MAX)
        return 0;

    bool later = megabytes_per_second % NVLINK_MEGABYTES_PER_SECOND == 0;
    int64_t links =
        (int64_t)megabytes_per_second / (later ? NVLINK_MEGABYTES_PER_SECOND : FIRST_NVLINK_MEGABYTES_PER_SECOND);
    peer->links = hwf_integer(links);
    gpu->active_links = hwf_integer(gpu->active_links.value + links);
    return 0;
}

static int read_peers(hwloc_topology_t hwloc, hwloc_obj_t object, const char *matrix_name, const char *type,
                      struct hwf_gpu *gpu)
{
    struct hwloc_distances_s *matrix;
    unsigned count = 1;
    int r = 0;

    if (hwloc_distances_get_by_name(hwloc, matrix_name, &count, &matrix, 0) < 0 || count == 0)
        return 0;
    for (unsigned from = 0; from < matrix->nbobjs; from++) {
        if (!matrix->objs[from] || matrix->objs[from]->parent != object)
            continue;
        gpu->peers.known = true;
        for (unsigned to = 0; r >= 0 && to < matrix->nbobjs; to++) {
            const struct hwloc_obj *other = matrix->objs[to];
            uint64_t rate = matrix->values[from * matrix->nbobjs + to];
            bool is_own = other && other->parent == object;

            if (rate > 0 && !is_own && !(strcmp(type, "xgmi") == 0 && has_peer(gpu, other)))
                r = add_peer(gpu, other, type, rate);
        }
        /* Further rows are those of further partitions. */
        break;
    }
    hwloc_distances_release(hwloc, matrix);
    return r;
}

static int read_path(hwloc_obj_t object, struct hwf_pci_function *function)
{
    if (!object || !hwloc_obj_type_is_io(object->type))
        return 0;
    take_text(&function->device.slot, object, "PCISlot");
    if (read_path(object->parent, function) < 0)
        return -ENOMEM;

    const struct hwloc_bridge_attr_s *bridge = &object->attr->bridge;
    HWF_AUTO_FREE char *name =
        object->type == HWLOC_OBJ_BRIDGE && !is_on_pci(object)
            ? hwf_text_format("pci%04x:%02x", bridge->downstream.pci.domain, bridge->downstream.pci.secondary_bus)
            : address_of(object);
    return name ? hwf_strings_add(&function->path, name) : 0;
}

static int read_function(const struct hwf_scan *scan, hwloc_obj_t object, struct hwf_pci_function *function)
{
    struct hwf_device *device = &function->device;
    double gigabytes_per_second = object->attr->pcidev.linkspeed;

    device->pci_address = address_of(object);
    take_text(&function->recorded_vendor, object, "PCIVendor");
    take_text(&function->recorded_model, object, "PCIDevice");
    device->cpus = hwloc_bitmap_dup(hwloc_get_non_io_ancestor_obj(scan->hwloc, object)->cpuset);
    if (gigabytes_per_second > 0 && gigabytes_per_second < 1e6)
        device->pcie.bytes_per_second = hwf_integer(llround(gigabytes_per_second * 1e3) * 1000000);

    for (hwloc_obj_t child = object->io_first_child; child; child = child->next_sibling)
        if (read_os_device(child, function) < 0)
            return -ENOMEM;
    if (!device->pci_address || read_path(object, function) < 0 || read_partitions(object, function) < 0 ||
        read_peers(scan->hwloc, object, "NVLinkBandwidth", "nvlink", &function->gpu) < 0)
        return -ENOMEM;
    return read_peers(scan->hwloc, object, "XGMIBandwidth", "xgmi", &function->gpu);
}

int hwf_pci_from_xml(const struct hwf_scan *scan, struct hwf_pci_functions *functions)
{
    for (hwloc_obj_t object = NULL; (object = hwloc_get_next_pcidev(scan->hwloc, object));) {
        const struct hwloc_pcidev_attr_s *pci = &object->attr->pcidev;
        struct hwf_pci_ids ids = {.class = pci->class_id, .vendor = pci->vendor_id, .device = pci->device_id};

        /* hwloc knows a switch from NVML even where the bus did not show its ids. */
        if (hwf_text_equal(object->subtype, "NVSwitch") && ids.vendor == 0)
            ids = (struct hwf_pci_ids){
                .class = hwf_pci_class_of_kind("nvswitch"), .vendor = HWF_PCI_NVIDIA, .device = -1};
        functions->known = true;
        if (!hwf_pci_kind(ids))
            continue;
        struct hwf_pci_function *function = HWF_LIST_ADD(*functions);
        if (!function)
            return -ENOMEM;
        function->ids = ids;
        if (read_function(scan, object, function) < 0)
            return -ENOMEM;
    }
    return 0;
}
