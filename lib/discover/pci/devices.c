/* Makes devices and GPUs of the PCI functions. */
#include "discover/pci/pci.h"

static void functions_clear(struct hwf_pci_functions *functions)
{
    HWF_EACH(function, *functions) {
        hwf_strings_clear(&function->path);
        hwf_device_clear(&function->device);
        hwf_gpu_clear(&function->gpu);
        free(function->recorded_vendor);
        free(function->recorded_model);
    }
    free(functions->items);
}

/* A longer address has a larger domain. Cards of other buses come last. */
static int compare_functions(const void *a, const void *b)
{
    const struct hwf_device *left = &((const struct hwf_pci_function *)a)->device;
    const struct hwf_device *right = &((const struct hwf_pci_function *)b)->device;

    if (!left->pci_address && !right->pci_address && left->names.count > 0 && right->names.count > 0)
        return strverscmp(left->names.items[0], right->names.items[0]);
    if (!left->pci_address || !right->pci_address)
        return !left->pci_address - !right->pci_address;
    int by_length = (int)strlen(left->pci_address) - (int)strlen(right->pci_address);
    return by_length != 0 ? by_length : strcmp(left->pci_address, right->pci_address);
}

/* Where firmware names no node, the device's CPUs may still lie in one. */
static void locate(const struct hwf_scan *scan, struct hwf_device *device)
{
    const struct hwf_topology *topology = &scan->facts->topology;

    if (device->cpus && scan->online)
        hwloc_bitmap_and(device->cpus, device->cpus, scan->online);
    if (device->cpus && (!scan->online || hwloc_bitmap_iszero(device->cpus)))
        hwloc_bitmap_free(HWF_TAKE(device->cpus));

    HWF_EACH(node, topology->numa_nodes) {
        bool holds_cpus = device->cpus && node->cpus && hwloc_bitmap_isincluded(device->cpus, node->cpus);
        if (!device->numa_node.known && (holds_cpus || topology->numa_nodes.count == 1))
            device->numa_node = hwf_integer(node->id);
        if (!device->cpus && device->numa_node.known && device->numa_node.value == node->id && node->cpus &&
            !hwloc_bitmap_iszero(node->cpus))
            device->cpus = hwloc_bitmap_dup(node->cpus);
    }
}

/* Some cards can be Ethernet or InfiniBand under one PCI class, so the link layer of a port decides. */
static const char *kind_of(const struct hwf_pci_function *function)
{
    const char *kind = hwf_pci_kind(function->ids);

    HWF_EACH(port, function->device.infiniband_ports)
        if (hwf_text_equal(port->link_layer, "InfiniBand"))
            return "infiniband";
    return kind;
}

static void describe(const struct hwf_scan *scan, struct hwf_pci_function *function)
{
    const struct hwf_pci_ids *ids = &function->ids;

    if (ids->vendor >= 0 && ids->device >= 0)
        function->device.pci_id = hwf_text_format("%04x:%04x", (unsigned)ids->vendor, (unsigned)ids->device);
    hwf_text_set(&function->device.kind, kind_of(function));
    hwf_text_set(&function->device.fabric, hwf_pci_fabric(function));
    /* Its names show a driver at work, whose link the recording lacks. */
    if (!function->device.bound.value && function->device.names.count > 0)
        function->device.bound.known = false;
    if (function->path.count > 1 && hwf_is_pci_address(function->path.items[function->path.count - 2]))
        hwf_text_set(&function->device.pcie.port, function->path.items[function->path.count - 2]);
    locate(scan, &function->device);
}

static bool is_kind(const struct hwf_pci_function *function, const char *kind)
{
    return hwf_text_equal(function->device.kind, kind);
}

/*
 * Higher is nearer. Jobs use a card of the fabric or with RDMA wherever it sits. Among those, the bridges that both lie
 * behind decide, then the NUMA node, then the fabric; a common host bridge alone says the least.
 */
static int nearness(const struct hwf_pci_function *gpu, const struct hwf_pci_function *card)
{
    const struct hwf_device *from = &gpu->device, *to = &card->device;
    size_t shared = 0;

    while (shared < gpu->path.count && shared < card->path.count &&
           strcmp(gpu->path.items[shared], card->path.items[shared]) == 0)
        shared++;
    bool same_node = from->numa_node.known && to->numa_node.known && from->numa_node.value == to->numa_node.value;
    bool is_fabric = to->fabric || is_kind(card, "infiniband"), is_fast = is_fabric || to->infiniband_ports.count > 0;
    return 1024 * is_fast + (shared > 1 ? 8 * (int)HWF_MIN(shared, 100) : 0) + 4 * same_node + 2 * is_fabric +
           (shared > 0);
}

/* Of cards that are equally near, each GPU takes the one that the fewest other GPUs have. */
static const char *assign_nearest_card(struct hwf_pci_functions *functions, const struct hwf_pci_function *gpu)
{
    struct hwf_pci_function *best = NULL;
    int best_nearness = -1;

    HWF_EACH(card, *functions) {
        if (!card->device.pci_address || (!is_kind(card, "network") && !is_kind(card, "infiniband")))
            continue;
        int near = nearness(gpu, card);
        if (!best || near > best_nearness || (near == best_nearness && card->gpus_nearby < best->gpus_nearby)) {
            best = card;
            best_nearness = near;
        }
    }
    if (best)
        best->gpus_nearby++;
    return best ? best->device.pci_address : NULL;
}

static int add_gpu(struct hwf_pci_functions *functions, const struct hwf_pci_function *function, struct hwf_gpus *gpus)
{
    const struct hwf_device *device = &function->device;
    struct hwf_gpu view = {
        .pci_address = device->pci_address,
        .pci_id = device->pci_id,
        .model = device->model,
        .slot = device->slot,
        .numa_node = device->numa_node,
        .cpus = device->cpus,
        .bound = device->bound,
        .driver = device->driver,
        .pcie = device->pcie,
    };
    struct hwf_gpu *gpu = HWF_LIST_ADD(gpus->gpus);

    if (!gpu || hwf_record_fill(&hwf_gpu_record, gpu, &function->gpu) < 0 ||
        hwf_record_fill(&hwf_gpu_record, gpu, &view) < 0)
        return -ENOMEM;
    hwf_text_set(&gpu->vendor, hwf_gpu_vendor_name(function->ids.vendor));
    hwf_text_set(&gpu->nearest_network_card, assign_nearest_card(functions, function));
    return 0;
}

static int add_device(const struct hwf_pci_function *function, struct hwf_devices *devices)
{
    struct hwf_device *device = HWF_LIST_ADD(devices->devices);

    if (!device || hwf_record_fill(&hwf_device_record, device, &function->device) < 0)
        return -ENOMEM;
    return 0;
}

int hwf_scan_devices(struct hwf_scan *scan)
{
    HWF_CLEANUP(functions_clear) struct hwf_pci_functions functions = {0};
    struct hwf_facts *facts = scan->facts;

    if ((scan->root ? hwf_pci_from_files(scan, &functions) : hwf_pci_from_xml(scan, &functions)) < 0)
        return -ENOMEM;
    /* Without some function the lists would be shorter, as if a part had gone. */
    scan->pci_unreadable = functions.unreadable;
    if (functions.unreadable)
        return 0;
    facts->gpus.gpus.known = facts->devices.devices.known = functions.known;
    if (hwf_ports_read(scan->root, &functions) < 0)
        return -ENOMEM;
    if (functions.count > HWF_MAX_DEVICES)
        return HWF_TOO_MANY(scan, HWF_MAX_DEVICES, "cards and GPUs");

    HWF_LIST_SORT(functions, compare_functions);
    HWF_EACH(function, functions)
        describe(scan, function);
    hwf_fingerprints_read(scan->root, &functions);
    hwf_pci_names_fill(scan->pci_names, &functions);

    HWF_EACH(function, functions) {
        hwf_card_serial_read(scan, &function->device);
        int r = is_kind(function, "gpu") ? add_gpu(&functions, function, &facts->gpus)
                                         : add_device(function, &facts->devices);
        if (r < 0)
            return r;
    }
    return 0;
}
