/* PCI functions from sysfs. Only files that the kernel answers from memory are read here, so nothing wakes. */
#include "discover/pci/pci.h"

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
    return value.known ? value.value : -1;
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

static struct hwf_pci_ids read_ids(const struct hwf_root *root, const char *address)
{
    int64_t class = read_id(root, address, "class", 0xffffff);
    struct hwf_pci_ids ids = {.class = class < 0 ? -1 : class >> 8, .vendor = HWF_PCI_NVIDIA, .device = -1};

    /* Most functions are parts of the CPUs, so skip their ids. NVIDIA has a row for every class that is listed. */
    if (class >= 0 && !hwf_pci_kind(ids))
        return ids;
    ids.vendor = read_id(root, address, "vendor", 0xffff);
    ids.device = read_id(root, address, "device", 0xffff);
    if (ids.class < 0 || ids.vendor < 0 || ids.device < 0)
        complete_ids(root, address, &ids);
    return ids;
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

static int read_function(const struct hwf_root *root, const char *address, struct hwf_pci_function *function)
{
    struct hwf_device *device = &function->device;
    HWF_AUTO_FREE char *folder = hwf_text_format(SYS_PCI "/%s", address);

    device->pci_address = strdup(address);
    if (!folder || !device->pci_address || read_path(root, address, &function->path) < 0)
        return -ENOMEM;

    HWF_AUTO_FREE char *driver = hwf_root_link(root, "%s/driver", folder);
    HWF_AUTO_FREE char *label = hwf_root_text(root, "%s/label", folder);
    hwf_text_set(&device->driver, driver ? basename(driver) : NULL);
    device->label = hwf_firmware_fact(label);
    device->numa_node = hwf_not_negative(hwf_root_integer(root, "%s/numa_node", folder));
    device->cpus = hwf_read_cpu_set(root, folder, "local_cpulist", "local_cpus");
    return hwf_pcie_read(root, &function->path, &device->pcie);
}

int hwf_pci_from_files(const struct hwf_scan *scan, struct hwf_pci_functions *functions)
{
    HWF_AUTO_STRINGS struct hwf_strings addresses = hwf_root_list(scan->root, SYS_PCI);
    HWF_AUTO_JSON json_t *slots = read_slots(scan->root);

    functions->known = addresses.known;
    HWF_EACH(address, addresses) {
        if (!hwf_is_pci_address(*address))
            continue;
        struct hwf_pci_ids ids = read_ids(scan->root, *address);
        /* A virtual function is a share of a card, and comes and goes with the jobs. */
        HWF_AUTO_FREE char *physical =
            hwf_pci_kind(ids) ? hwf_root_link(scan->root, SYS_PCI "/%s/physfn", *address) : NULL;
        if (!hwf_pci_kind(ids) || physical)
            continue;

        struct hwf_pci_function *function = HWF_LIST_ADD(*functions);
        if (!function)
            return -ENOMEM;
        function->ids = ids;
        if (read_function(scan->root, *address, function) < 0)
            return -ENOMEM;
        hwf_text_set(&function->device.slot, find_slot(slots, &function->path));
    }
    return 0;
}
