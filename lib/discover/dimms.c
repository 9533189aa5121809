/*
 * Memory modules and their error counters. Only root can read the firmware's tables, and root and the service must
 * see the same machine, so the modules come from udev's world-readable copy, or else from EDAC.
 */
#include "discover/unit_ids.h"
#include "discover/xml/xml.h"

struct hwf_flag hwf_dimm_is_persistent(const char *words)
{
    if (!words)
        return (struct hwf_flag){0};
    return hwf_flag(strcasestr(words, "non-volatile") || strcasestr(words, "persistent") ||
                    strcasestr(words, "nvdimm"));
}

static struct hwf_integer read_counter(const struct hwf_root *root, const char *folder, const char *name)
{
    return hwf_not_negative(hwf_root_integer(root, SYS_EDAC "/%s/%s", folder, name));
}

/* Findings and metrics go by the name, so a label that is missing or taken already gets the module's folder. */
static char *name_edac_module(const struct hwf_root *root, const char *folder, json_t *label_counts)
{
    HWF_AUTO_FREE char *text = hwf_root_text(root, SYS_EDAC "/%s/dimm_label", folder);
    HWF_AUTO_FREE char *label = hwf_firmware_fact(text);

    hwf_tally(label_counts, label);
    if (hwf_is_shared(label_counts, label))
        return hwf_text_format("%s (%s)", label, folder);
    return hwf_text_fact(label ? label : folder);
}

/* Returns -EIO where its name cannot be read. */
static int add_edac_module(struct hwf_scan *scan, struct hwf_memory_errors *controller, const char *name,
                           json_t *label_counts)
{
    HWF_AUTO_FREE char *folder = hwf_text_format("%s/%s", controller->name, name);
    struct hwf_module_errors *module = folder ? HWF_LIST_ADD(controller->modules) : NULL;
    struct hwf_dimm *dimm = module ? HWF_LIST_ADD(scan->facts->devices.dimms) : NULL;
    unsigned before = hwf_root_failures().count;

    if (!dimm)
        return -ENOMEM;
    module->name = name_edac_module(scan->root, folder, label_counts);
    if (hwf_failed_since(before))
        return -EIO;
    module->corrected = read_counter(scan->root, folder, "dimm_ce_count");
    module->uncorrected = read_counter(scan->root, folder, "dimm_ue_count");

    HWF_AUTO_FREE char *megabytes = hwf_root_text(scan->root, SYS_EDAC "/%s/size", folder);
    HWF_AUTO_FREE char *type = hwf_root_text(scan->root, SYS_EDAC "/%s/dimm_mem_type", folder);
    hwf_text_set(&dimm->locator, module->name);
    dimm->size_bytes = hwf_kernel_size(megabytes, HWF_MIB);
    dimm->type = hwf_firmware_fact(type);
    dimm->persistent = hwf_dimm_is_persistent(dimm->type);
    hwf_text_set(&dimm->source, "edac");
    return 0;
}

/* Some controllers see ranks, and cannot tell which of them make a module. */
static int read_edac_modules(struct hwf_scan *scan, struct hwf_memory_errors *controller, json_t *label_counts)
{
    HWF_AUTO_STRINGS struct hwf_strings parts = hwf_root_list(scan->root, SYS_EDAC "/%s", controller->name);
    HWF_CLEANUP(hwf_memory_errors_clear) struct hwf_memory_errors dropped = {0};
    int r = parts.known ? 0 : -EIO;

    HWF_EACH(part, parts)
        if (r >= 0 && (hwf_numbered(*part, "dimm") >= 0 || hwf_numbered(*part, "rank") >= 0))
            r = add_edac_module(scan, controller, *part, label_counts);
    if (r != -EIO)
        return r;
    scan->modules_unreadable = true;
    HWF_SWAP(controller->modules, dropped.modules);
    return 0;
}

int hwf_scan_ecc(struct hwf_scan *scan)
{
    HWF_AUTO_STRINGS struct hwf_strings names = hwf_root_list(scan->root, SYS_EDAC);
    HWF_AUTO_JSON json_t *label_counts = json_object();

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
        if (read_edac_modules(scan, controller, label_counts) < 0)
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

    if (bank && hwf_is_shared(locator_counts, locator))
        return hwf_text_format("%s %s", bank, locator);
    return hwf_firmware_fact(locator);
}

static void read_udev_module(const json_t *socket, struct hwf_dimm *dimm)
{
    static const char *const descriptions[] = {"TYPE", "TYPE_DETAIL", "MEMORY_TECHNOLOGY"};
    const char *speed = property(socket, "CONFIGURED_SPEED_MTS");

    dimm->size_bytes = hwf_kernel_size(property(socket, "SIZE"), 1);
    dimm->type = hwf_firmware_fact(property(socket, "TYPE"));
    for (size_t i = 0; i < HWF_COUNT(descriptions); i++)
        if (!dimm->persistent.value && property(socket, descriptions[i]))
            dimm->persistent = hwf_dimm_is_persistent(property(socket, descriptions[i]));
    dimm->transfers_per_second = hwf_integer_scale(hwf_natural(speed, 10), 1000000);
    dimm->rated_transfers_per_second = hwf_integer_scale(hwf_natural(property(socket, "SPEED_MTS"), 10), 1000000);
    dimm->manufacturer = hwf_firmware_fact(property(socket, "MANUFACTURER"));
    dimm->part_number = hwf_firmware_fact(property(socket, "PART_NUMBER"));
    dimm->fingerprint = hwf_fingerprint_of(property(socket, "SERIAL_NUMBER"));
    dimm->serial_number = hwf_serial_fact(property(socket, "SERIAL_NUMBER"));
    hwf_text_set(&dimm->source, "udev");
}

/* Memory on the package or behind CXL may be listed among the modules, but uses no channel. */
static int add_slot(struct hwf_slots *slots, const json_t *socket, ptrdiff_t module)
{
    HWF_AUTO_FREE char *locator = hwf_text_fact(property(socket, "LOCATOR"));
    HWF_AUTO_FREE char *bank = hwf_firmware_fact(property(socket, "BANK_LOCATOR"));

    if (hwf_text_after(property(socket, "TYPE"), "HBM") ||
        (locator && (strstr(locator, "HBM") || strstr(locator, "CXL"))))
        return 0;
    slots->lists_empty_ones = true;
    return hwf_slots_add(slots, locator, bank, module);
}

static int read_udev_modules(struct hwf_scan *scan, struct hwf_devices *devices)
{
    HWF_AUTO_JSON json_t *sockets = read_udev_sockets(scan->root), *locator_counts = json_object();
    const char *number;
    json_t *socket;

    json_object_foreach(sockets, number, socket)
        hwf_tally(locator_counts, property(socket, "LOCATOR"));
    json_object_foreach(sockets, number, socket) {
        /* The firmware's flash chip may be listed among the modules. */
        if (hwf_text_equal(property(socket, "TYPE"), "Flash"))
            continue;
        bool is_empty = hwf_text_equal(property(socket, "PRESENT"), "0");
        if (add_slot(&scan->slots, socket, is_empty ? -1 : (ptrdiff_t)devices->dimms.count) < 0)
            return -ENOMEM;
        if (is_empty)
            continue;
        struct hwf_dimm *dimm = HWF_LIST_ADD(devices->dimms);
        if (!dimm)
            return -ENOMEM;
        dimm->locator = name_socket(locator_counts, socket);
        read_udev_module(socket, dimm);
    }
    return 0;
}

/*
 * Persistent modules are storage, unless the firmware makes them the main memory and DRAM their cache: then more is in
 * use than there is DRAM. Unknown where neither adds up to what is in use, since some are not listed.
 */
static struct hwf_integer installed_bytes(const struct hwf_facts *facts)
{
    int64_t dram = 0, persistent = 0, in_use = facts->topology.memory_bytes.value;

    HWF_EACH(dimm, facts->devices.dimms) {
        int64_t *sum = dimm->persistent.value ? &persistent : &dram;
        if (!dimm->size_bytes.known || __builtin_add_overflow(*sum, dimm->size_bytes.value, sum))
            return (struct hwf_integer){0};
    }
    HWF_EACH(node, facts->topology.numa_nodes)
        if (node->cpus && hwloc_bitmap_iszero(node->cpus) && in_use > 0)
            in_use -= node->memory_bytes.value;

    int64_t installed = dram >= in_use ? dram : persistent;
    return installed > 0 && installed >= in_use ? hwf_integer(installed) : (struct hwf_integer){0};
}

static void drop_shared_fingerprints(struct hwf_devices *devices)
{
    HWF_AUTO_JSON json_t *counts = json_object();

    HWF_EACH(dimm, devices->dimms)
        hwf_tally(counts, dimm->fingerprint);
    HWF_EACH(dimm, devices->dimms)
        if (hwf_is_shared(counts, dimm->fingerprint))
            free(HWF_TAKE(dimm->fingerprint));
}

int hwf_scan_dimms(struct hwf_scan *scan)
{
    struct hwf_devices *devices = &scan->facts->devices;
    HWF_CLEANUP(hwf_devices_clear) struct hwf_devices other = {0};
    unsigned before = hwf_root_failures().count;

    int r = scan->root ? read_udev_modules(scan, &other) : hwf_dimms_from_xml(scan);
    if (r < 0)
        return r;
    /* EDAC names the modules otherwise, so it cannot stand in for a copy of udev's that is unreadable for a while. */
    if (other.dimms.known || hwf_failed_since(before) || scan->modules_unreadable)
        HWF_SWAP(devices->dimms, other.dimms);
    else if (scan->root)
        scan->slots = (struct hwf_slots){.items = scan->slots.items, .capacity = scan->slots.capacity};
    drop_shared_fingerprints(devices);
    scan->facts->topology.installed_memory_bytes = installed_bytes(scan->facts);
    return 0;
}
