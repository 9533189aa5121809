/*
 * Which card it is. The answer must not depend on the drivers that are loaded or on how they are set up, or a bond
 * would look like a swapped card.
 */
#include "discover/pci/pci.h"
#include "discover/unit_ids.h"

#define MAC_LENGTH strlen("00:00:00:00:00:00")

/* The kernel's addr_assign_type. */
#define ADDRESS_PERMANENT 0
#define ADDRESS_RANDOM 1

/* Mellanox makes a GUID of a MAC address, with 03:00 in its middle. A card keeps that address in either mode. */
static bool holds_mac_address(const char *guid)
{
    return guid && strlen(guid) == strlen("0000:0000:0000:0000") && hwf_text_after(guid + 7, "03:00");
}

char *hwf_fingerprint_of_guid(const char *guid, const char *link_layer)
{
    if (holds_mac_address(guid)) {
        HWF_AUTO_FREE char *address = hwf_text_format("%.7s%s", guid, guid + 12);
        return hwf_fingerprint_of(address);
    }
    /* Other drivers for Ethernet derive it from whatever address the interface has now. */
    return hwf_text_equal(link_layer, "Ethernet") ? NULL : hwf_fingerprint_of(guid);
}

static char *of_ports(const struct hwf_root *root, const struct hwf_device *card, bool on_ethernet)
{
    HWF_EACH(port, card->infiniband_ports)
        if (port->device && port->link_layer && hwf_text_equal(port->link_layer, "Ethernet") == on_ethernet) {
            HWF_AUTO_FREE char *guid = hwf_root_text(root, "sys/class/infiniband/%s/node_guid", port->device);
            return hwf_fingerprint_of_guid(guid, port->link_layer);
        }
    return NULL;
}

/* A bond gives its members one address, and remembers theirs. */
static char *read_permanent_address(const struct hwf_root *root, const struct hwf_network_interface *interface,
                                    struct hwf_integer origin)
{
    if (interface->bond)
        return hwf_root_text(root, "sys/class/net/%s/bonding_slave/perm_hwaddr", interface->name);
    return origin.value == ADDRESS_PERMANENT ? hwf_root_text(root, "sys/class/net/%s/address", interface->name) : NULL;
}

/* The lowest address, since names and their order change. One that is hidden might be the lowest. */
static char *of_interfaces(const struct hwf_root *root, const struct hwf_device *card)
{
    HWF_AUTO_FREE char *lowest = NULL;

    HWF_EACH(interface, card->interfaces) {
        struct hwf_integer origin = hwf_root_integer(root, "sys/class/net/%s/addr_assign_type", interface->name);
        if (origin.value == ADDRESS_RANDOM)
            continue;

        HWF_AUTO_FREE char *address = read_permanent_address(root, interface, origin);
        if (!address)
            return NULL;
        if (strlen(address) == MAC_LENGTH && (!lowest || strcmp(address, lowest) < 0))
            HWF_SWAP(lowest, address);
    }
    return hwf_fingerprint_of(lowest);
}

char *hwf_drive_serial_read(const struct hwf_root *root, const struct hwf_device *drive)
{
    HWF_EACH(name, drive->names)
        if (hwf_numbered(*name, "nvme") >= 0) {
            HWF_AUTO_FREE char *serial = hwf_root_text(root, "sys/class/nvme/%s/serial", *name);
            return hwf_serial_fact(serial);
        }
    return NULL;
}

static char *read_fingerprint(const struct hwf_root *root, const struct hwf_device *card)
{
    unsigned before = hwf_root_failures().count;
    HWF_AUTO_FREE char *serial = hwf_drive_serial_read(root, card);
    HWF_AUTO_FREE char *fingerprint = serial ? hwf_fingerprint_of(serial) : of_ports(root, card, false);

    if (!fingerprint)
        fingerprint = of_interfaces(root, card);
    if (!fingerprint)
        fingerprint = of_ports(root, card, true);
    return hwf_failed_since(before) ? NULL : HWF_TAKE(fingerprint);
}

void hwf_fingerprints_read(const struct hwf_root *root, struct hwf_pci_functions *functions)
{
    HWF_AUTO_JSON json_t *counts = json_object();

    /* Only cards on the PCI bus count: a BMC's USB interface has the same address in every machine of a make. */
    HWF_EACH(function, *functions) {
        struct hwf_device *card = &function->device;
        if (root && card->pci_address && card->interfaces.known && card->infiniband_ports.known)
            card->fingerprint = read_fingerprint(root, card);
        hwf_tally(counts, card->fingerprint);
    }
    HWF_EACH(function, *functions)
        if (hwf_is_shared(counts, function->device.fingerprint))
            free(HWF_TAKE(function->device.fingerprint));
}
