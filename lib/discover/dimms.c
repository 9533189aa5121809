/*
 * Memory modules and their error counters. Only root can read the firmware's tables, and root and the service must
 * see the same machine, so the modules come from udev's world-readable copy, or else from EDAC.
 */
#include "discover/xml/xml.h"

static struct hwf_integer read_counter(const struct hwf_root *root, const char *folder, const char *name)
{
    return hwf_not_negative(hwf_root_integer(root, SYS_EDAC "/%s/%s", folder, name));
}

static int add_edac_module(struct hwf_scan *scan, struct hwf_memory_errors *controller, const char *name)
{
    HWF_AUTO_FREE char *folder = hwf_text_format("%s/%s", controller->name, name);
    struct hwf_module_errors *module = folder ? HWF_LIST_ADD(controller->modules) : NULL;
    struct hwf_dimm *dimm = module ? HWF_LIST_ADD(scan->facts->devices.dimms) : NULL;

    if (!dimm)
        return -ENOMEM;
    HWF_AUTO_FREE char *label = hwf_root_text(scan->root, SYS_EDAC "/%s/dimm_label", folder);
    hwf_text_set(&module->name, label ? label : folder);
    module->corrected = read_counter(scan->root, folder, "dimm_ce_count");
    module->uncorrected = read_counter(scan->root, folder, "dimm_ue_count");

    HWF_AUTO_FREE char *megabytes = hwf_root_text(scan->root, SYS_EDAC "/%s/size", folder);
    HWF_AUTO_FREE char *type = hwf_root_text(scan->root, SYS_EDAC "/%s/dimm_mem_type", folder);
    hwf_text_set(&dimm->locator, module->name);
    dimm->size_bytes = hwf_kernel_size(megabytes, HWF_MIB);
    dimm->type = hwf_firmware_fact(type);
    hwf_text_set(&dimm->source, "edac");
    return 0;
}

int hwf_scan_ecc(struct hwf_scan *scan)
{
    HWF_AUTO_STRINGS struct hwf_strings names = hwf_root_list(scan->root, SYS_EDAC);

    scan->facts->devices.ecc.known = names.known;
    HWF_EACH(name, names) {
        if (hwf_numbered(*name, "mc") < 0)
            continue;
        struct hwf_memory_errors *controller = HWF_LIST_ADD(scan->facts->devices.ecc);
        if (!controller)
            return -ENOMEM;
        controller->name = strdup(*name);
        if (!controller->name)
            return -ENOMEM;
        controller->corrected = read_counter(scan->root, *name, "ce_count");
        controller->uncorrected = read_counter(scan->root, *name, "ue_count");

        /* Some controllers see ranks, and cannot tell which of them make a module. */
        HWF_AUTO_STRINGS struct hwf_strings parts = hwf_root_list(scan->root, SYS_EDAC "/%s", *name);
        HWF_EACH(part, parts)
            if (hwf_numbered(*part, "dimm") >= 0 || hwf_numbered(*part, "rank") >= 0)
                if (add_edac_module(scan, controller, *part) < 0)
                    return -ENOMEM;
    }
    return 0;
}

/* The properties of each socket, from lines like "E:MEMORY_DEVICE_3_SIZE=34359738368", by the socket's number. */
static json_t *read_udev_sockets(const struct hwf_root *root)
{
    HWF_AUTO_FREE char *content = hwf_root_text(root, "run/udev/data/+dmi:id");
    json_t *sockets = json_object();
    char *key, *value;

    for (char *rest = content; hwf_next_pair(&rest, '=', &key, &value);) {
        if (!hwf_text_after(key, "E:MEMORY_DEVICE_"))
            continue;
        char *property = key + strlen("E:MEMORY_DEVICE_");
        const char *number = strsep(&property, "_");
        if (!property)
            continue;
        if (!json_object_get(sockets, number))
            json_object_set_new(sockets, number, json_object());
        json_object_set_new(json_object_get(sockets, number), property, json_string(value));
    }
    return sockets;
}

static const char *property(const json_t *socket, const char *name)
{
    return json_string_value(json_object_get(socket, name));
}

/* Some boards call a socket of every channel "DIMM 0", and name the channel as its bank. */
static char *name_socket(const json_t *locator_counts, const json_t *socket)
{
    const char *locator = property(socket, "LOCATOR");
    HWF_AUTO_FREE char *bank = hwf_firmware_fact(property(socket, "BANK_LOCATOR"));

    if (bank && json_integer_value(json_object_get(locator_counts, locator)) > 1)
        return hwf_text_format("%s %s", bank, locator);
    return hwf_firmware_fact(locator);
}

static int read_udev_modules(const struct hwf_root *root, struct hwf_devices *devices)
{
    HWF_AUTO_JSON json_t *sockets = read_udev_sockets(root), *locator_counts = json_object();
    const char *number;
    json_t *socket;

    json_object_foreach(sockets, number, socket) {
        const char *locator = property(socket, "LOCATOR");
        json_object_set_new(locator_counts, locator,
                            json_integer(json_integer_value(json_object_get(locator_counts, locator)) + 1));
    }
    json_object_foreach(sockets, number, socket) {
        /* The firmware's flash chip may be listed among the modules. */
        if (hwf_text_equal(property(socket, "PRESENT"), "0") || hwf_text_equal(property(socket, "TYPE"), "Flash"))
            continue;
        struct hwf_dimm *dimm = HWF_LIST_ADD(devices->dimms);
        if (!dimm)
            return -ENOMEM;

        const char *speed = property(socket, "CONFIGURED_SPEED_MTS");
        dimm->locator = name_socket(locator_counts, socket);
        dimm->size_bytes = hwf_kernel_size(property(socket, "SIZE"), 1);
        dimm->type = hwf_firmware_fact(property(socket, "TYPE"));
        dimm->transfers_per_second = hwf_integer_scale(hwf_natural(speed, 10), 1000000);
        dimm->manufacturer = hwf_firmware_fact(property(socket, "MANUFACTURER"));
        dimm->part_number = hwf_firmware_fact(property(socket, "PART_NUMBER"));
        hwf_text_set(&dimm->source, "udev");
    }
    return 0;
}

/* Unknown where the modules add up to less than is in use: then some are not listed. */
static struct hwf_integer installed_bytes(const struct hwf_facts *facts)
{
    int64_t installed = 0, in_use = facts->topology.memory_bytes.value;

    HWF_EACH(dimm, facts->devices.dimms)
        if (!dimm->size_bytes.known || __builtin_add_overflow(installed, dimm->size_bytes.value, &installed))
            return (struct hwf_integer){0};
    HWF_EACH(node, facts->topology.numa_nodes)
        if (node->cpus && hwloc_bitmap_iszero(node->cpus) && in_use > 0)
            in_use -= node->memory_bytes.value;
    return installed > 0 && installed >= in_use ? hwf_integer(installed) : (struct hwf_integer){0};
}

int hwf_scan_dimms(struct hwf_scan *scan)
{
    struct hwf_devices *devices = &scan->facts->devices;
    HWF_CLEANUP(hwf_devices_clear) struct hwf_devices other = {0};

    int r = scan->root ? read_udev_modules(scan->root, &other) : hwf_dimms_from_xml(scan);
    if (r < 0)
        return r;
    if (other.dimms.known) {
        __typeof__(other.dimms) from_edac = devices->dimms;
        devices->dimms = other.dimms;
        other.dimms = from_edac;
    }
    scan->facts->topology.installed_memory_bytes = installed_bytes(scan->facts);
    return 0;
}
