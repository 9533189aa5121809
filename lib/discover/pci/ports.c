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
    HWF_AUTO_FREE char *master = hwf_root_link(root, "sys/class/net/%s/master", name);
    /* A bridge is a master too. */
    if (master && hwf_root_exists(root, "sys/class/net/%s/bonding_slave", name))
        interface->bond = hwf_text_fact(basename(master));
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
    unsigned before = hwf_root_failures().count;
    HWF_AUTO_STRINGS struct hwf_strings numbers = hwf_root_list(root, "sys/class/infiniband/%s/ports", name);

    if (hwf_failed_since(before))
        return -EIO;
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
    /* Returns -ENOMEM, or -EIO where the card's ports cannot be listed. */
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

static struct hwf_pci_function *add_card_of_other_bus(const struct hwf_root *root, const char *name,
                                                      struct hwf_pci_functions *functions)
{
    struct hwf_pci_function *function = HWF_LIST_ADD(*functions);
    HWF_AUTO_FREE char *driver = hwf_root_link(root, "sys/class/net/%s/device/driver", name);

    if (!function)
        return NULL;
    function->ids = (struct hwf_pci_ids){.class = hwf_pci_class_of_kind("network"), .vendor = -1, .device = -1};
    hwf_text_set(&function->device.driver, driver ? basename(driver) : NULL);
    if (driver)
        function->device.bound = hwf_flag(true);
    return function;
}

/* A new string with the member's place in sysfs; NULL for one that is no part of a card. */
static char *read_target(const struct hwf_root *root, const struct device_class *class, const char *name)
{
    if (strcmp(class->name, "block") == 0 && (!hwf_text_after(name, "nvme") || strchr(name, 'p')))
        return NULL;
    /* The one file among the interfaces. */
    if (strcmp(name, "bonding_masters") == 0)
        return NULL;

    HWF_AUTO_FREE char *target = hwf_root_link(root, "sys/class/%s/%s", class->name, name);
    if (!target)
        target = hwf_root_link(root, "sys/class/%s/%s/device", class->name, name);
    return target && !strstr(target, "/virtual/") ? HWF_TAKE(target) : NULL;
}

static int read_member(const struct hwf_root *root, const struct device_class *class, const char *name, char *target,
                       struct hwf_pci_functions *functions)
{
    const char *address = hwf_last_pci_address(target);
    struct hwf_pci_function *card = NULL;

    HWF_EACH(function, *functions)
        if (address && hwf_text_equal(function->device.pci_address, address))
            card = function;
    if (!address && class->read == read_interface) {
        card = add_card_of_other_bus(root, name, functions);
        if (!card)
            return -ENOMEM;
    }
    if (!card)
        return 0;
    if (hwf_device_add_name(&card->device, name) < 0)
        return -ENOMEM;

    int r = class->read ? class->read(root, name, &card->device) : 0;
    card->ports_unreadable |= r == -EIO;
    return r == -EIO ? 0 : r;
}

/* Returns -EIO where it is not known which members there are, or whose. */
static int read_class(const struct hwf_root *root, const struct device_class *class,
                      struct hwf_pci_functions *functions)
{
    unsigned before = hwf_root_failures().count;
    HWF_AUTO_STRINGS struct hwf_strings names = hwf_root_list(root, "sys/class/%s", class->name);
    bool unreadable = hwf_failed_since(before);

    HWF_EACH(name, names) {
        before = hwf_root_failures().count;
        HWF_AUTO_FREE char *target = read_target(root, class, *name);
        unreadable |= hwf_failed_since(before);
        if (target && functions->count <= HWF_MAX_DEVICES && read_member(root, class, *name, target, functions) < 0)
            return -ENOMEM;
    }
    return unreadable ? -EIO : 0;
}

struct unreadable {
    bool names;
    bool interfaces;
    bool ports;
};

static void settle_lists(struct hwf_pci_function *function, struct unreadable unreadable)
{
    HWF_CLEANUP(hwf_device_clear) struct hwf_device dropped = {0};
    struct hwf_device *device = &function->device;

    device->names.known = device->interfaces.known = device->infiniband_ports.known = true;
    if (unreadable.names)
        HWF_SWAP(device->names, dropped.names);
    if (unreadable.interfaces)
        HWF_SWAP(device->interfaces, dropped.interfaces);
    if (unreadable.ports || function->ports_unreadable)
        HWF_SWAP(device->infiniband_ports, dropped.infiniband_ports);
}

int hwf_ports_read(const struct hwf_root *root, struct hwf_pci_functions *functions)
{
    struct unreadable unreadable = {0};

    for (size_t i = 0; i < HWF_COUNT(classes); i++) {
        int r = read_class(root, &classes[i], functions);
        if (r == -ENOMEM)
            return r;
        unreadable.names |= r < 0;
        unreadable.interfaces |= r < 0 && classes[i].read == read_interface;
        unreadable.ports |= r < 0 && classes[i].read == read_infiniband;
    }
    HWF_EACH(function, *functions)
        settle_lists(function, unreadable);
    return 0;
}
