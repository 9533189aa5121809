#include "model/fabric.h"

#include <fnmatch.h>
#include <strings.h>

#include "base/text.h"

bool hwf_port_is_ethernet(const struct hwf_infiniband_port *port)
{
    return port->link_layer && strcasecmp(port->link_layer, "ethernet") == 0;
}

static bool is_named(const char *name, const struct hwf_strings *names)
{
    for (size_t i = 0; name && names && i < names->count; i++)
        if (fnmatch(names->items[i], name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

static bool is_named_whole(const struct hwf_device *card, const struct hwf_strings *names)
{
    HWF_EACH(port, card->infiniband_ports)
        if (is_named(port->device, names))
            return true;
    return is_named(card->pci_address, names);
}

bool hwf_card_is_named(const struct hwf_device *card, const struct hwf_strings *names)
{
    HWF_EACH(interface, card->interfaces)
        if (is_named(interface->name, names) || is_named(interface->bond, names))
            return true;
    return is_named_whole(card, names);
}

/* A baseline or a reference of the first release does not have the card's fabric, only its ports. */
bool hwf_card_is_fabric(const struct hwf_device *card, const struct hwf_strings *names)
{
    HWF_EACH(port, card->infiniband_ports)
        if (port->link_layer ? !hwf_port_is_ethernet(port) : !hwf_text_equal(card->kind, "network"))
            return true;
    return card->fabric || hwf_card_is_named(card, names);
}

bool hwf_interface_is_fabric(const struct hwf_device *card, const struct hwf_network_interface *interface,
                             const struct hwf_strings *names)
{
    return (card->fabric && card->infiniband_ports.count == 0) || is_named(interface->name, names) ||
           is_named(interface->bond, names) || is_named_whole(card, names);
}

void hwf_devices_mark_fabric(struct hwf_devices *devices, const struct hwf_strings *names)
{
    HWF_EACH(card, devices->devices)
        card->configured_as_fabric = names->count > 0 ? hwf_flag(hwf_card_is_named(card, names)) : (struct hwf_flag){0};
}
