/* PCI functions from sysfs. Only files that the kernel answers from memory are read here, so nothing wakes. */
#include "discover/pci/pci.h"

#define ALL_ONES 0xffff

static int64_t read_id(const struct hwf_root *root, const char *address, const char *name, int64_t max)
{
    struct hwf_integer id = hwf_root_hex(root, SYS_PCI "/%s/%s", address, name);
    return id.known && id.value >= 0 && id.value <= max ? id.value : -1;
}

/* DIGITS hexadecimal digits at OFFSET of a text like "pci:v000010DEd00002330sv000010DEsd000016C1bc03sc02i00". */
static int64_t alias_field(const char *alias, size_t offset, size_t digits)
{
    char field[8] = {0};

    struct hwf_integer value = hwf_natural(memcpy(field, alias + offset, digits), 16);
    return value.known && value.value != ALL_ONES ? value.value : -1;
}

/* One damaged file must not make a card look as if it had gone. */
static void complete_ids(const struct hwf_root *root, const char *address, struct hwf_pci_ids *ids)
{
    HWF_AUTO_FREE char *alias = hwf_root_text(root, SYS_PCI "/%s/modalias", address);

    if (hwf_text_after(alias, "pci:v") && strlen(alias) == 53) {
        ids->class = ids->class >= 0 ? ids->class : alias_field(alias, 44, 2) * 256 + alias_field(alias, 48, 2);
        ids->vendor = ids->vendor >= 0 ? ids->vendor : alias_field(alias, 9, 4);
        ids->device = ids->device >= 0 ? ids->device : alias_field(alias, 18, 4);
    }
    if (ids->vendor < 0 && hwf_root_exists(root, "proc/driver/nvidia/gpus/%s", address))
        ids->vendor = HWF_PCI_NVIDIA;
}

/* A device that is off the bus keeps its driver. */
static void complete_ids_by_driver(const struct hwf_root *root, const char *address, struct hwf_pci_ids *ids)
{
    static const struct {
        const char *name;
        int64_t class;
        int64_t vendor;
    } drivers[] = {
        {"nvidia", 0x0302, HWF_PCI_NVIDIA}, {"amdgpu", 0x0380, HWF_PCI_AMD},         {"i915", 0x0380, HWF_PCI_INTEL},
        {"xe", 0x0380, HWF_PCI_INTEL},      {"mlx5_core", 0x0200, HWF_PCI_MELLANOX}, {"nvme", 0x0108, -1},
    };
    HWF_AUTO_FREE char *driver = hwf_root_link(root, SYS_PCI "/%s/driver", address);

    for (size_t i = 0; driver && i < HWF_COUNT(drivers); i++)
        if (strcmp(basename(driver), drivers[i].name) == 0) {
            ids->class = ids->class >= 0 ? ids->class : drivers[i].class;
            ids->vendor = ids->vendor >= 0 ? ids->vendor : drivers[i].vendor;
        }
}

static struct hwf_pci_ids read_ids(const struct hwf_root *root, const char *address)
{
    int64_t class = read_id(root, address, "class", 0xffffff);
    struct hwf_pci_ids ids = {
        .class = class < 0 || class >> 8 == ALL_ONES ? -1 : class >> 8, .vendor = HWF_PCI_NVIDIA, .device = -1};

    /* Most functions are parts of the CPUs, so skip their ids. NVIDIA has a row for every class that is listed. */
    if (ids.class >= 0 && !hwf_pci_kind(ids))
        return ids;
    ids.vendor = read_id(root, address, "vendor", ALL_ONES);
    ids.device = read_id(root, address, "device", ALL_ONES);
    ids.all_ones = ids.vendor == ALL_ONES;
    if (ids.all_ones)
        ids.vendor = ids.device = -1;
    if (ids.class < 0 || ids.vendor < 0 || ids.device < 0)
        complete_ids(root, address, &ids);
    if (ids.all_ones)
        complete_ids_by_driver(root, address, &ids);
    return ids;
}

/* The vendor tells a GPU from a console, and a switch from another bridge. */
static bool tell_the_kind(struct hwf_pci_ids ids)
{
    struct hwf_pci_ids of_nvidia = {.class = ids.class, .vendor = HWF_PCI_NVIDIA, .device = -1};

    return ids.class >= 0 &&
           (ids.vendor >= 0 || (ids.class != 0x1200 && hwf_text_equal(hwf_pci_kind(ids), hwf_pci_kind(of_nvidia))));
}

/* A second host bridge on the way, as behind Intel's VMD, starts the path anew. */
static int read_path(const struct hwf_root *root, const char *address, struct hwf_strings *path)
{
    HWF_AUTO_FREE char *target = hwf_root_link(root, SYS_PCI "/%s", address);

    for (char *rest = target, *part; (part = strsep(&rest, "/")) && strcmp(part, address) != 0;) {
        bool is_host_bridge = hwf_text_after(part, "pci") && strchr(part, ':');
        if (is_host_bridge)
            hwf_strings_clear(path);
        if ((is_host_bridge || hwf_is_pci_address(part)) && hwf_strings_add(path, part) < 0)
            return -ENOMEM;
    }
    return hwf_strings_add(path, address);
}

/* The slots' names by their addresses, which lack the function. */
static json_t *read_slots(const struct hwf_root *root)
{
    HWF_AUTO_STRINGS struct hwf_strings names = hwf_root_list(root, "sys/bus/pci/slots");
    json_t *slots = json_object();

    HWF_EACH(name, names) {
        HWF_AUTO_FREE char *address = hwf_root_text(root, "sys/bus/pci/slots/%s/address", *name);
        if (address && !json_object_get(slots, address))
            json_object_set_new(slots, address, json_string(*name));
    }
    return slots;
}

/* A card with a switch of its own sits in the slot of that switch. */
static const char *find_slot(const json_t *slots, const struct hwf_strings *path)
{
    char address[32];

    for (size_t i = path->count; i-- > 0;) {
        snprintf(address, sizeof address, "%.*s", (int)strcspn(path->items[i], "."), path->items[i]);
        if (json_object_get(slots, address))
            return json_string_value(json_object_get(slots, address));
    }
    return NULL;
}

/* A copy of sysfs that followed the links has a folder in the place of this one. */
static void read_driver(const struct hwf_root *root, const char *folder, struct hwf_device *device)
{
    unsigned before = hwf_root_failures().count;
    HWF_AUTO_FREE char *driver = hwf_root_link(root, "%s/driver", folder);
    bool bound = driver || hwf_root_exists(root, "%s/driver", folder);

    hwf_text_set(&device->driver, driver ? basename(driver) : NULL);
    if (!hwf_failed_since(before))
        device->bound = hwf_flag(bound);
}

/* Many recordings lack these links, and then a missing one means nothing. */
static bool shows_drivers(const struct hwf_root *root, const struct hwf_strings *addresses)
{
    HWF_EACH(address, *addresses) {
        HWF_AUTO_FREE char *driver = hwf_root_link(root, SYS_PCI "/%s/driver", *address);
        if (driver)
            return true;
    }
    return false;
}

static int read_function(const struct hwf_root *root, const char *address, struct hwf_pci_function *function)
{
    struct hwf_device *device = &function->device;
    HWF_AUTO_FREE char *folder = hwf_text_format(SYS_PCI "/%s", address);

    device->pci_address = strdup(address);
    if (!folder || !device->pci_address || read_path(root, address, &function->path) < 0)
        return -ENOMEM;

    read_driver(root, folder, device);
    HWF_AUTO_FREE char *label = hwf_root_text(root, "%s/label", folder);
    device->label = hwf_firmware_fact(label);
    device->numa_node = hwf_not_negative(hwf_root_integer(root, "%s/numa_node", folder));
    device->cpus = hwf_read_cpu_set(root, folder, "local_cpulist", "local_cpus");
    int r = hwf_pcie_read(root, &function->path, &device->pcie);
    if (function->ids.all_ones)
        device->pcie.responds = hwf_flag(false);
    return r;
}

/* A virtual function is a share of a card, and comes and goes with the jobs. */
static bool is_virtual_function(const struct hwf_root *root, const char *address)
{
    HWF_AUTO_FREE char *physical = hwf_root_link(root, SYS_PCI "/%s/physfn", address);
    return physical != NULL;
}

int hwf_pci_from_files(const struct hwf_scan *scan, struct hwf_pci_functions *functions)
{
    unsigned before = hwf_root_failures().count;
    HWF_AUTO_STRINGS struct hwf_strings addresses = hwf_root_list(scan->root, SYS_PCI);
    functions->known = addresses.known;
    functions->unreadable = hwf_failed_since(before);

    HWF_AUTO_JSON json_t *slots = read_slots(scan->root);
    bool has_drivers = shows_drivers(scan->root, &addresses);
    HWF_EACH(address, addresses) {
        if (!hwf_is_pci_address(*address))
            continue;
        before = hwf_root_failures().count;
        struct hwf_pci_ids ids = read_ids(scan->root, *address);
        functions->unreadable |= hwf_failed_since(before) && !tell_the_kind(ids);
        if (!hwf_pci_kind(ids) || is_virtual_function(scan->root, *address))
            continue;

        struct hwf_pci_function *function = HWF_LIST_ADD(*functions);
        if (!function)
            return -ENOMEM;
        function->ids = ids;
        if (read_function(scan->root, *address, function) < 0)
            return -ENOMEM;
        function->device.bound.known &= has_drivers || function->device.bound.value;
        hwf_text_set(&function->device.slot, find_slot(slots, &function->path));
    }
    return 0;
}
