/* Which PCI functions are listed, and as what. */
#include "discover/pci/pci.h"

#define NVIDIA HWF_PCI_NVIDIA
#define AMD HWF_PCI_AMD
#define INTEL HWF_PCI_INTEL
#define ANY 0

/* The first row that fits is taken. A BMC and an emulated screen have a GPU's class, so the vendor decides. */
static const struct {
    int first_class;
    int last_class;
    int vendor;
    const char *kind;
} rows[] = {
    {0x0302, 0x0302, NVIDIA, "gpu"},      {0x0300, 0x03ff, NVIDIA, "gpu"},      {0x0300, 0x03ff, AMD, "gpu"},
    {0x0300, 0x03ff, INTEL, "gpu"},       {0x1200, 0x1200, AMD, "gpu"},         {0x0300, 0x03ff, ANY, "display"},
    {0x0680, 0x0680, NVIDIA, "nvswitch"}, {0x0207, 0x0207, ANY, "infiniband"},  {0x0c06, 0x0c06, ANY, "infiniband"},
    {0x0200, 0x02ff, ANY, "network"},     {0x0108, 0x0108, ANY, "nvme"},        {0x0104, 0x0104, ANY, "storage"},
    {0x0107, 0x0107, ANY, "storage"},     {0x0c04, 0x0c04, ANY, "storage"},     {0x0502, 0x0502, ANY, "cxl"},
    {0x1200, 0x12ff, ANY, "accelerator"}, {0x0b40, 0x0b40, ANY, "accelerator"},
};

/* ATI's ES1000 and Rage XL drew the consoles of servers before BMCs did. */
static bool is_console_chip(struct hwf_pci_ids ids)
{
    return ids.vendor == AMD && (ids.device == 0x515e || ids.device == 0x4752);
}

const char *hwf_pci_kind(struct hwf_pci_ids ids)
{
    if (is_console_chip(ids))
        return "display";
    for (size_t i = 0; i < HWF_COUNT(rows); i++)
        if (rows[i].first_class <= ids.class && ids.class <= rows[i].last_class &&
            (rows[i].vendor == ANY || rows[i].vendor == ids.vendor))
            return rows[i].kind;
    return NULL;
}

/* These cards give Ethernet or a general class, and their ports a link layer that is not theirs. */
static const struct {
    int vendor;
    int first_device;
    int last_device;
    const char *driver; /* how its name starts */
    const char *fabric;
} fabrics[] = {
    {INTEL, 0x24f0, 0x24f1, "hfi1", "omnipath"},   {0x434e, 0x0001, 0x0001, "hfi2", "omnipath"},
    {0x17db, 0x0501, 0x0501, "cxi_", "slingshot"}, {0x1590, 0x0371, 0x0371, "cxi_", "slingshot"},
    {0x1590, 0x0501, 0x0501, "cxi_", "slingshot"}, {0x1d0f, 0xefa0, 0xefaf, "efa", "efa"},
};

const char *hwf_pci_fabric(const struct hwf_pci_function *function)
{
    const struct hwf_pci_ids *ids = &function->ids;
    const char *kind = hwf_pci_kind(*ids);
    bool on_ethernet = false;

    for (size_t i = 0; i < HWF_COUNT(fabrics); i++)
        if (hwf_text_after(function->device.driver, fabrics[i].driver) ||
            (fabrics[i].vendor == ids->vendor && fabrics[i].first_device <= ids->device &&
             ids->device <= fabrics[i].last_device))
            return fabrics[i].fabric;
    HWF_EACH(name, function->device.names)
        if (hwf_numbered(*name, "cxi") >= 0 || hwf_numbered(*name, "hfi1_") >= 0)
            return **name == 'c' ? "slingshot" : "omnipath";
    HWF_EACH(port, function->device.infiniband_ports) {
        if (hwf_text_equal(port->link_layer, "InfiniBand"))
            return "infiniband";
        on_ethernet |= hwf_text_equal(port->link_layer, "Ethernet");
    }
    return !on_ethernet && hwf_text_equal(kind, "infiniband") ? "infiniband" : NULL;
}

unsigned hwf_pci_class_of_kind(const char *kind)
{
    for (size_t i = 0; i < HWF_COUNT(rows); i++)
        if (hwf_text_equal(rows[i].kind, kind))
            return rows[i].first_class;
    return rows[0].first_class;
}

bool hwf_is_pci_address(const char *text)
{
    static const char digits[] = "0123456789abcdef";
    size_t domain = text ? strspn(text, digits) : 0;

    if (domain < 4 || domain > 8 || strlen(text + domain) != strlen(":00:00.0"))
        return false;
    text += domain;
    return text[0] == ':' && strspn(text + 1, digits) == 2 && text[3] == ':' && strspn(text + 4, digits) == 2 &&
           text[6] == '.' && strspn(text + 7, digits) == 1;
}
