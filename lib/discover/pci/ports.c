/* What the kernel's drivers make of a card: network interfaces, InfiniBand ports, disks. */
#include "discover/pci/pci.h"

const char *hwf_infiniband_state(const char *text)
{
    static const char *const states[] = {"down", "init", "armed", "active", "active"};

    if (!text || text[0] < '1' || text[0] > '5' || (text[1] != '\0' && text[1] != ':'))
        return NULL;
    return states[text[0] - '1'];
}

int hwf_device_add_name(struct hwf_device *device, const char *name)
{
    HWF_AUTO_FREE char *fact = hwf_text_fact(name);

    /* With multipath, a controller holds the hidden nvme0c0n1, and people know the disk as nvme0n1. */
    char *controller = hwf_text_after(fact, "nvme") ? strchr(fact, 'c') : NULL;
    if (controller && strchr(controller, 'n'))
        memmove(controller, strchr(controller, 'n'), strlen(strchr(controller, 'n')) + 1);
    return fact ? hwf_strings_add_unique(&device->names, fact) : 0;
}

static int read_interface(const struct hwf_root *root, const char *name, struct hwf_device *device)
{
    struct hwf_network_interface *interface = HWF_LIST_ADD(device->interfaces);

    if (!interface)
        return -ENOMEM;
    interface->name = hwf_text_fact(name);
    interface->state = hwf_kernel_word(hwf_root_text(root, "sys/class/net/%s/operstate", name));
    /* Asking for the speed calls the driver, which has none to give while the link is down. */
    if (!interface->state || strcmp(interface->state, "up") == 0 || strcmp(interface->state, "unknown") == 0) {
        struct hwf_integer megabits = hwf_root_integer(root, "sys/class/net/%s/speed", name);
        if (megabits.value != UINT16_MAX && megabits.value < INT32_MAX)
            interface->speed_bits_per_second = hwf_integer_scale(megabits, 1000000);
    }
    return 0;
}

/* From a text like "200 Gb/sec (4X HDR)". */
static void parse_rate(const char *text, struct hwf_infiniband_port *port)
{
    double gigabits = 0, lanes = 0;
    const char *rest = text ? hwf_text_after(hwf_parse_decimal(text, &gigabits), " Gb/sec") : NULL;

    if (!rest || gigabits <= 0 || gigabits > 1e6)
        return;
    port->rate_bits_per_second = hwf_integer(llround(gigabits * 1e9));
    rest = hwf_text_after(rest, " (");
    if (rest && hwf_text_after(hwf_parse_decimal(rest, &lanes), "X") && lanes >= 1 && lanes <= 64)
        port->width = hwf_integer((int64_t)lanes);
}

static int read_infiniband(const struct hwf_root *root, const char *name, struct hwf_device *device)
{
    HWF_AUTO_STRINGS struct hwf_strings numbers = hwf_root_list(root, "sys/class/infiniband/%s/ports", name);

    if (!device->firmware_version)
        device->firmware_version = hwf_root_text(root, "sys/class/infiniband/%s/fw_ver", name);
    HWF_EACH(number, numbers) {
        if (hwf_numbered(*number, "") < 0)
            continue;
        struct hwf_infiniband_port *port = HWF_LIST_ADD(device->infiniband_ports);
        if (!port)
            return -ENOMEM;

        HWF_AUTO_FREE char *state = hwf_root_text(root, "sys/class/infiniband/%s/ports/%s/state", name, *number);
        HWF_AUTO_FREE char *rate = hwf_root_text(root, "sys/class/infiniband/%s/ports/%s/rate", name, *number);
        port->device = hwf_text_fact(name);
        port->port = hwf_numbered(*number, "");
        port->link_layer =
            hwf_kernel_word(hwf_root_text(root, "sys/class/infiniband/%s/ports/%s/link_layer", name, *number));
        hwf_text_set(&port->state, hwf_infiniband_state(state));
        /* A port that is down claims the lowest rate. */
        if (!hwf_text_equal(port->state, "down"))
            parse_rate(rate, port);
    }
    return 0;
}

static int read_nvme(const struct hwf_root *root, const char *name, struct hwf_device *device)
{
    if (!device->model)
        device->model = hwf_root_text(root, "sys/class/nvme/%s/model", name);
    if (!device->firmware_version)
        device->firmware_version = hwf_root_text(root, "sys/class/nvme/%s/firmware_rev", name);
    return 0;
}

static const struct device_class {
    const char *name;
    int (*read)(const struct hwf_root *root, const char *name, struct hwf_device *device);
} classes[] = {
    {"net", read_interface},
    {"infiniband", read_infiniband},
    {"nvme", read_nvme},
    {"block"},
    {"accel"},
    {"cxi"},
    {"mic"},
};

const char *hwf_last_pci_address(char *path)
{
    const char *address = NULL;

    for (char *part; (part = strsep(&path, "/"));)
        if (hwf_is_pci_address(part))
            address = part;
        else if (hwf_numbered(part, "usb") >= 0)
            return NULL;
    return address;
}

static struct hwf_device *add_card_of_other_bus(const struct hwf_root *root, const char *name,
                                                struct hwf_pci_functions *functions)
{
    struct hwf_pci_function *function = HWF_LIST_ADD(*functions);
    HWF_AUTO_FREE char *driver = hwf_root_link(root, "sys/class/net/%s/device/driver", name);

    if (!function)
        return NULL;
    function->ids = (struct hwf_pci_ids){.class = hwf_pci_class_of_kind("network"), .vendor = -1, .device = -1};
    hwf_text_set(&function->device.driver, driver ? basename(driver) : NULL);
    return &function->device;
}

static int read_member(const struct hwf_root *root, const struct device_class *class, const char *name,
                       struct hwf_pci_functions *functions)
{
    HWF_AUTO_FREE char *target = hwf_root_link(root, "sys/class/%s/%s", class->name, name);
    struct hwf_device *device = NULL;

    if (!target)
        target = hwf_root_link(root, "sys/class/%s/%s/device", class->name, name);
    if (!target || strstr(target, "/virtual/"))
        return 0;
    if (strcmp(class->name, "block") == 0 && (!hwf_text_after(name, "nvme") || strchr(name, 'p')))
        return 0;

    const char *address = hwf_last_pci_address(target);
    HWF_EACH(function, *functions)
        if (address && hwf_text_equal(function->device.pci_address, address))
            device = &function->device;
    if (!address && class->read == read_interface) {
        device = add_card_of_other_bus(root, name, functions);
        if (!device)
            return -ENOMEM;
    }
    if (!device)
        return 0;
    if (hwf_device_add_name(device, name) < 0)
        return -ENOMEM;
    return class->read ? class->read(root, name, device) : 0;
}

int hwf_ports_read(const struct hwf_root *root, struct hwf_pci_functions *functions)
{
    for (size_t i = 0; i < HWF_COUNT(classes); i++) {
        HWF_AUTO_STRINGS struct hwf_strings names = hwf_root_list(root, "sys/class/%s", classes[i].name);
        HWF_EACH(name, names)
            if (functions->count <= HWF_MAX_DEVICES && read_member(root, &classes[i], *name, functions) < 0)
                return -ENOMEM;
    }
    return 0;
}
