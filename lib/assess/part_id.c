#include "assess/part_id.h"

#include "base/text.h"

/* The end of a UUID or a fingerprint is enough to tell the parts of one node apart. */
#define ID_LENGTH 8

/* NULL where ID is too short, or could be taken for a part of the reason. */
static const char *short_id(const char *id)
{
    const char *end = id && strlen(id) >= ID_LENGTH ? id + strlen(id) - ID_LENGTH : NULL;

    return end && strspn(end, "0123456789abcdefABCDEF") == ID_LENGTH ? end : NULL;
}

/* Whether CARD has the port NAME, which is an interface or DEVICE/NUMBER. */
static bool has_port(const struct hwf_device *card, const char *name)
{
    HWF_EACH(port, card->infiniband_ports)
        if (port->device && hwf_text_after(hwf_text_after(name, port->device), "/"))
            return true;
    HWF_EACH(interface, card->interfaces)
        if (hwf_text_equal(interface->name, name))
            return true;
    return false;
}

/* Empty where the card has several ports, and it is unclear which had that name. */
static struct hwf_part_text port_of(const struct hwf_device *card, const char *name)
{
    const char *number = strchr(name, '/');

    if (has_port(card, name))
        return hwf_part_named(HWF_PART_PORT, name);
    if (number && card->infiniband_ports.count > 0 && card->infiniband_ports.items[0].device)
        return hwf_part_named(HWF_PART_PORT,
                              hwf_format_short("%s%s", card->infiniband_ports.items[0].device, number).text);
    return !number && card->interfaces.count == 1 ? hwf_part_named(HWF_PART_PORT, card->interfaces.items[0].name)
                                                  : (struct hwf_part_text){0};
}

struct hwf_part_text hwf_part_id_locate(const struct hwf_facts *facts, const struct hwf_finding *finding)
{
    struct hwf_part part = hwf_part_of(finding->subject);
    struct hwf_part_text found = {0};
    size_t count = 0;

    if (!finding->part_id)
        return found;
    HWF_EACH(gpu, facts->gpus.gpus)
        if (part.type == HWF_PART_GPU && hwf_text_equal(short_id(gpu->uuid), finding->part_id)) {
            found = hwf_part_named(HWF_PART_GPU, gpu->pci_address);
            count++;
        }
    HWF_EACH(card, facts->devices.devices)
        if (part.type != HWF_PART_GPU && hwf_text_equal(short_id(card->fingerprint), finding->part_id)) {
            found =
                part.type == HWF_PART_PORT ? port_of(card, part.name) : hwf_part_named(HWF_PART_PCI, card->pci_address);
            count++;
        }
    return count == 1 ? found : (struct hwf_part_text){0};
}

const char *hwf_part_id_of(const struct hwf_facts *facts, const struct hwf_finding *finding)
{
    struct hwf_part part = hwf_part_of(finding->subject);
    const struct hwf_gpu *gpu = part.type == HWF_PART_GPU ? hwf_gpus_find(&facts->gpus, part.name) : NULL;

    if (part.type != HWF_PART_GPU && part.type != HWF_PART_PCI && part.type != HWF_PART_PORT)
        return NULL;
    if (finding->part_id)
        return short_id(finding->part_id);
    HWF_EACH(card, facts->devices.devices)
        if (part.type == HWF_PART_PCI && hwf_text_equal(card->pci_address, part.name))
            return short_id(card->fingerprint);
    return gpu ? short_id(gpu->uuid) : NULL;
}
