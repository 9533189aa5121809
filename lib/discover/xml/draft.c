#include "discover/xml/draft.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "discover/pci/pci.h"

void hwf_draft_attribute(struct hwf_buffer *out, const char *name, const char *value)
{
    static const char *const entities[128] = {['"'] = "&quot;", ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;"};

    if (!value)
        return;
    hwf_buffer_printf(out, " %s=\"", name);
    /* hwloc writes printable ASCII alone. */
    for (const unsigned char *byte = (const unsigned char *)value; *byte; byte++)
        if (*byte >= ' ' && *byte <= '~' && entities[*byte])
            hwf_buffer_add(out, entities[*byte]);
        else
            hwf_buffer_write(out, *byte >= ' ' && *byte <= '~' ? (const char *)byte : "?", 1);
    hwf_buffer_add(out, "\"");
}

void hwf_draft_info(struct hwf_buffer *out, const char *name, const char *value)
{
    if (!value)
        return;
    hwf_buffer_printf(out, "<info name=\"%s\"", name);
    hwf_draft_attribute(out, "value", value);
    hwf_buffer_add(out, "/>\n");
}

void hwf_draft_info_printf(struct hwf_buffer *out, const char *name, const char *format, ...)
{
    HWF_AUTO_BUFFER struct hwf_buffer value = {0};
    va_list arguments;

    va_start(arguments, format);
    hwf_buffer_vprintf(&value, format, arguments);
    va_end(arguments);
    hwf_draft_info(out, name, value.data);
}

void hwf_draft_set(struct hwf_buffer *out, const char *name, hwloc_const_bitmap_t set)
{
    HWF_AUTO_FREE char *text = NULL;

    if (set && hwloc_bitmap_asprintf(&text, set) < 0)
        out->failed = true;
    hwf_buffer_printf(out, " %s=\"%s\"", name, text ? text : "0x0");
}

/* The numbers of XML format 2. hwloc 3 gives its own constants other values. */
enum os_device_type {
    OS_DEVICE_BLOCK = 0,
    OS_DEVICE_NETWORK = 2,
    OS_DEVICE_OPENFABRICS = 3
};

static void write_os_device(struct hwf_buffer *out, const char *name, enum os_device_type type)
{
    hwf_buffer_printf(out, "<object type=\"OSDev\" osdev_type=\"%d\"", (int)type);
    hwf_draft_attribute(out, "name", name);
    hwf_buffer_add(out, ">\n");
}

static void write_os_devices(struct hwf_buffer *out, const struct hwf_device *device)
{
    HWF_EACH(interface, device->interfaces) {
        write_os_device(out, interface->name, OS_DEVICE_NETWORK);
        hwf_buffer_add(out, "</object>\n");
    }
    HWF_EACH(name, device->names) {
        bool is_infiniband = false;
        HWF_EACH(port, device->infiniband_ports)
            is_infiniband |= hwf_text_equal(port->device, *name);
        bool is_disk = hwf_text_after(*name, "nvme") && strchr(*name + 1, 'n');
        if (!is_infiniband && !is_disk)
            continue;
        write_os_device(out, *name, is_disk ? OS_DEVICE_BLOCK : OS_DEVICE_OPENFABRICS);
        hwf_buffer_add(out, "</object>\n");
    }
}

/* Opens the object of a device that belongs here. */
static bool open_device(struct hwf_buffer *out, const struct hwf_device *device, hwloc_const_bitmap_t cpus,
                        json_t *written)
{
    if (!hwf_is_pci_address(device->pci_address) || !device->pci_id || json_object_get(written, device->pci_address))
        return false;
    if (cpus && !(device->cpus && hwloc_bitmap_isequal(device->cpus, cpus)))
        return false;
    /* Most builds of hwloc keep 16 bits of the domain, and Intel's VMD makes up larger ones. */
    if (strlen(device->pci_address) > strlen("0000:00:00.0"))
        return false;

    json_object_set_new(written, device->pci_address, json_true());
    hwf_buffer_printf(out, "<object type=\"PCIDev\" pci_busid=\"%s\" pci_type=\"%04x [%s] [0000:0000] 00\"",
                      device->pci_address, hwf_pci_class_of_kind(device->kind), device->pci_id);
    hwf_buffer_printf(out, " pci_link_speed=\"%f\">\n", (double)device->pcie.bytes_per_second.value / 1e9);
    hwf_draft_info(out, "PCIDevice", device->model);
    hwf_draft_info(out, "PCISlot", device->slot);
    return true;
}

void hwf_draft_devices(struct hwf_buffer *out, const struct hwf_facts *facts, hwloc_const_bitmap_t cpus,
                       json_t *written)
{
    HWF_EACH(device, facts->devices.devices)
        if (open_device(out, device, cpus, written)) {
            hwf_draft_info(out, "PCIVendor", device->vendor);
            write_os_devices(out, device);
            hwf_buffer_add(out, "</object>\n");
        }
    HWF_EACH(gpu, facts->gpus.gpus) {
        struct hwf_device view = {.pci_address = gpu->pci_address,
                                  .pci_id = gpu->pci_id,
                                  .model = gpu->model,
                                  .slot = gpu->slot,
                                  .cpus = gpu->cpus,
                                  .pcie = gpu->pcie};
        if (open_device(out, &view, cpus, written))
            hwf_buffer_add(out, "</object>\n");
    }
}
