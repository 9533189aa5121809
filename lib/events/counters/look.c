#include "events/counters/look.h"

#include <net/if_arp.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "model/fabric.h"
#include "model/part.h"

#define SYS_RDMA "sys/class/infiniband"
#define SYS_PCI "sys/bus/pci/devices"

/* No real counter gets here, and sums of many stay far from overflow. A card that is gone reads as all ones. */
#define MAX_VALUE (INT64_C(1) << 48)

/* NVML is asked about so often, whenever the looks are. */
#define NVML_SECONDS 270

#define EACH_COUNTER_AT(counter, where) \
    for (const struct hwf_counter *(counter) = hwf_counter_table; (counter)->name; (counter)++) \
        if ((counter)->place == (where))

struct reader {
    const struct hwf_root *root;
    const struct hwf_facts *facts;
    const struct hwf_strings *fabric;
    struct hwf_counter_look *look;
    struct hwf_index positions; /* of cards by their names and addresses, and of GPUs by theirs */
    bool failed;
};

/* What the readings of one part share. It borrows its texts. */
struct part {
    const char *id;
    const char *serial;
    struct hwf_part_text subject;
    const char *group;
    double link_scale;
    double min_seconds;
    bool is_fabric;
    bool is_down;
};

static void add(struct reader *reader, const struct hwf_counter *counter, const struct part *part,
                struct hwf_integer value)
{
    if (!value.known || value.value < 0 || value.value > MAX_VALUE || value.value == UINT32_MAX)
        return;

    const struct hwf_counter_reading reading = {
        .counter = counter,
        .id = hwf_text_valid(part->id ? part->id : part->subject.text),
        .serial = hwf_text_fact(part->serial),
        .subject = strdup(part->subject.text),
        .group = part->group ? strdup(part->group) : NULL,
        .value = value.value / HWF_MAX(counter->per_error, 1),
        .link_scale = part->link_scale,
        .min_seconds = part->min_seconds,
        .is_fabric = part->is_fabric,
        .is_down = part->is_down,
    };
    if (reading.id && reading.subject && HWF_LIST_APPEND(reader->look->readings, reading) >= 0)
        return;
    reader->failed = true;
    free(reading.id);
    free(reading.serial);
    free(reading.subject);
    free(reading.group);
}

static void index_parts(struct reader *reader)
{
    const struct hwf_facts *facts = reader->facts;

    HWF_EACH(card, facts->devices.devices) {
        hwf_index_set(&reader->positions, "card", card->pci_address, card - facts->devices.devices.items);
        HWF_EACH(name, card->names)
            hwf_index_set(&reader->positions, "card", *name, card - facts->devices.devices.items);
    }
    HWF_EACH(gpu, facts->gpus.gpus)
        hwf_index_set(&reader->positions, "gpu", gpu->pci_address, gpu - facts->gpus.gpus.items);
}

static const struct hwf_device *find_card(struct reader *reader, const char *name)
{
    ssize_t at = hwf_index_find(&reader->positions, "card", name);

    return at < 0 ? NULL : &reader->facts->devices.devices.items[at];
}

/* A device that is on no card, as Soft-RoCE's, is judged as a card with nothing but this port. */
static bool is_fabric_port(const struct reader *reader, const struct hwf_device *card, const char *device,
                           const char *port)
{
    HWF_AUTO_FREE char *layer = hwf_root_text(reader->root, SYS_RDMA "/%s/ports/%s/link_layer", device, port);
    struct hwf_infiniband_port own = {.device = (char *)device, .link_layer = layer};
    struct hwf_device alone = {.infiniband_ports = {.items = &own, .count = 1}};

    if (card && hwf_port_is_ethernet(&own))
        return hwf_card_is_named(card, reader->fabric);
    return hwf_card_is_fabric(&alone, reader->fabric);
}

/* The functions of one card may share a serial number. */
static char *port_id(const struct hwf_device *card, const char *fallback, const char *port)
{
    if (!card || !card->pci_address || !*card->pci_address)
        return hwf_text_format("%s/%s", fallback, port);
    if (!card->fingerprint)
        return hwf_text_format("%s/%s", card->pci_address, port);
    return hwf_text_format("%s.%c/%s", card->fingerprint, card->pci_address[strlen(card->pci_address) - 1], port);
}

static void read_rdma_port(struct reader *reader, const char *device, const char *port)
{
    const struct hwf_device *card = find_card(reader, device);
    HWF_AUTO_FREE char *id = port_id(card, device, port), *name = hwf_text_format("%s/%s", device, port);
    HWF_AUTO_FREE char *state = hwf_root_text(reader->root, SYS_RDMA "/%s/ports/%s/state", device, port);
    const struct part part = {
        .id = id,
        .subject = hwf_part_named(HWF_PART_PORT, name),
        .group = card ? card->pci_address : NULL,
        .is_fabric = is_fabric_port(reader, card, device, port),
        .is_down = state && !strstr(state, "ACTIVE"),
    };

    EACH_COUNTER_AT(counter, HWF_AT_RDMA_PORT)
    add(reader, counter, &part,
        hwf_root_integer(reader->root, SYS_RDMA "/%s/ports/%s/%s", device, port, counter->file));
}

/* Not from the facts, which lack Soft-RoCE. A virtual function would only repeat the counters of its card. */
static void read_rdma(struct reader *reader)
{
    HWF_AUTO_STRINGS struct hwf_strings devices = hwf_root_list(reader->root, SYS_RDMA);

    HWF_EACH(device, devices) {
        if (hwf_root_exists(reader->root, SYS_RDMA "/%s/device/physfn", *device))
            continue;
        HWF_AUTO_STRINGS struct hwf_strings ports = hwf_root_list(reader->root, SYS_RDMA "/%s/ports", *device);
        HWF_EACH(port, ports)
            read_rdma_port(reader, *device, *port);
    }
}

/* IP over InfiniBand loses its carrier whenever the subnet manager restarts, and Wi-Fi whenever it roams. */
static bool is_ethernet(const struct reader *reader, const struct hwf_device *card, const char *name)
{
    struct hwf_integer type = hwf_root_integer(reader->root, "sys/class/net/%s/type", name);

    if (hwf_root_exists(reader->root, "sys/class/net/%s/phy80211", name))
        return false;
    if (type.known)
        return type.value == ARPHRD_ETHER;
    HWF_EACH(port, card->infiniband_ports)
        if (!hwf_port_is_ethernet(port))
            return false;
    return true;
}

static void read_interface(struct reader *reader, const struct hwf_device *card,
                           const struct hwf_network_interface *interface)
{
    const char *name = interface->name;

    if (!name || !is_ethernet(reader, card, name))
        return;
    HWF_AUTO_FREE char *id = port_id(card, name, card->interfaces.count == 1 ? "net" : name);
    struct part part = {.id = id,
                        .subject = hwf_part_named(HWF_PART_PORT, name),
                        .is_fabric = hwf_interface_is_fabric(card, interface, reader->fabric),
                        .is_down = hwf_text_equal(interface->state, "down")};

    EACH_COUNTER_AT(counter, HWF_AT_INTERFACE)
    {
        part.group = counter->kind == HWF_COUNTER_FLAP ? card->pci_address : name;
        add(reader, counter, &part, hwf_root_integer(reader->root, "sys/class/net/%s/%s", name, counter->file));
    }
}

/* Asking for the temperature sends the drive a command, which would wake it, or wait for one that is being reset. */
static void read_drive(struct reader *reader, const struct hwf_device *card, const char *name)
{
    HWF_AUTO_FREE char *state = hwf_root_text(reader->root, "sys/class/nvme/%s/state", name);

    if (!state)
        return;
    HWF_AUTO_FREE char *id = port_id(card, name, "nvme");
    HWF_AUTO_FREE char *power = hwf_root_text(reader->root, SYS_PCI "/%s/power/runtime_status", card->pci_address);
    const struct part part = {.id = id, .subject = hwf_part_named(HWF_PART_PCI, card->pci_address)};

    EACH_COUNTER_AT(counter, HWF_AT_NVME_STATE)
    add(reader, counter, &part, hwf_integer(strcmp(state, "dead") == 0));
    if (strcmp(state, "live") != 0 || hwf_text_after(power, "suspend"))
        return;

    HWF_AUTO_STRINGS struct hwf_strings entries = hwf_root_list(reader->root, "sys/class/nvme/%s", name);
    HWF_EACH(entry, entries)
        EACH_COUNTER_AT(counter, HWF_AT_NVME_SENSOR)
    if (hwf_text_after(*entry, "hwmon"))
        add(reader, counter, &part,
            hwf_root_integer(reader->root, "sys/class/nvme/%s/%s/%s", name, *entry, counter->name));
}

static void read_cards(struct reader *reader)
{
    HWF_EACH(card, reader->facts->devices.devices) {
        HWF_EACH(interface, card->interfaces)
            read_interface(reader, card, interface);
        HWF_EACH(name, card->names)
            if (card->pci_address && hwf_text_after(*name, "nvme"))
                read_drive(reader, card, *name);
    }
}

/* By what the link can do, since an idle one is slow for the moment. */
static double link_scale(const struct hwf_pcie_link *link)
{
    if (!link->max_generation.known || !link->max_width.known)
        return 0;
    return ldexp((double)link->max_width.value / 16, (int)HWF_MIN(link->max_generation.value, 8) - 4);
}

/* A root port's file is a number. A device's has a line for each kind of error, and ends with the total. */
static struct hwf_integer read_aer(const struct hwf_root *root, const char *address, const char *file)
{
    HWF_AUTO_FREE char *text = hwf_root_text(root, SYS_PCI "/%s/%s", address, file);
    char *total = text ? strstr(text, "TOTAL_ERR_") : NULL;
    char *number = total ? total + strcspn(total, " \t") : text;
    int64_t value;

    if (!number || hwf_text_to_integer(strsep(&number, "\n"), 10, &value) < 0)
        return (struct hwf_integer){0};
    return hwf_integer(value);
}

/* The first function on the way from the CPU, as in ../pci0000:00/0000:00:01.0/0000:01:00.0. It cuts PATH up. */
static const char *root_port_of(char *path)
{
    const char *port = NULL;

    /* Intel's VMD has a second root below its own function. */
    for (const char *folder, *above = ""; (folder = strsep(&path, "/")); above = folder)
        if (hwf_text_after(above, "pci"))
            port = folder;
    return port;
}

static void read_pci_function(struct reader *reader, const char *address)
{
    HWF_AUTO_FREE char *path = hwf_root_link(reader->root, SYS_PCI "/%s", address);
    const struct hwf_device *card = find_card(reader, address);
    ssize_t at = hwf_index_find(&reader->positions, "gpu", address);
    const struct hwf_gpu *gpu = at < 0 ? NULL : &reader->facts->gpus.gpus.items[at];
    const struct hwf_pcie_link *link = gpu ? &gpu->pcie : card ? &card->pcie : NULL;
    const struct part part = {.id = address,
                              .serial = gpu    ? gpu->uuid
                                        : card ? card->fingerprint
                                               : NULL,
                              .subject = hwf_part_named(gpu ? HWF_PART_GPU : HWF_PART_PCI, address),
                              .group = root_port_of(path),
                              .link_scale = link ? link_scale(link) : 0};

    EACH_COUNTER_AT(counter, HWF_AT_PCI_FUNCTION)
    if (!counter->is_sum || !part.group || strcmp(part.group, address) == 0)
        add(reader, counter, &part, read_aer(reader->root, address, counter->file));
}

static void read_pci(struct reader *reader)
{
    HWF_AUTO_STRINGS struct hwf_strings addresses = hwf_root_list(reader->root, SYS_PCI);

    HWF_EACH(address, addresses)
        read_pci_function(reader, *address);
}

static void read_gpus(struct reader *reader)
{
    HWF_EACH(gpu, reader->facts->gpus.gpus) {
        const struct part part = {.serial = gpu->uuid,
                                  .subject = hwf_part_named(HWF_PART_GPU, gpu->pci_address),
                                  .link_scale = link_scale(&gpu->pcie),
                                  .min_seconds = hwf_text_equal(gpu->vendor, "nvidia") ? NVML_SECONDS : 0};

        EACH_COUNTER_AT(counter, HWF_AT_GPU)
        add(reader, counter, &part, gpu->pcie_replays);
        EACH_COUNTER_AT(counter, HWF_AT_AMD_GPU)
        if (hwf_text_equal(gpu->vendor, "amd"))
            add(reader, counter, &part, counter->is_uncorrected ? gpu->ecc.uncorrected : gpu->ecc.corrected);
    }
}

static void read_modules(struct reader *reader, const struct hwf_memory_errors *controller)
{
    struct part part = {.subject = hwf_part_named(HWF_PART_MEMORY_CONTROLLER, controller->name),
                        .group = controller->name};

    EACH_COUNTER_AT(counter, HWF_AT_MEMORY_CONTROLLER)
    add(reader, counter, &part, counter->is_uncorrected ? controller->uncorrected : controller->corrected);
    /* By position, because labels repeat, and ras-mc-ctl writes new ones during the boot. */
    HWF_EACH(module, controller->modules) {
        HWF_AUTO_FREE char *id =
            hwf_text_format("%s/%td", controller->name ? controller->name : "", module - controller->modules.items);

        part.id = id;
        part.subject = hwf_part_named(HWF_PART_DIMM, module->name);
        EACH_COUNTER_AT(counter, HWF_AT_MODULE)
        add(reader, counter, &part, counter->is_uncorrected ? module->uncorrected : module->corrected);
    }
}

static void read_memory(struct reader *reader)
{
    HWF_AUTO_FREE char *meminfo = hwf_root_text(reader->root, "proc/meminfo");
    const struct part part = {.subject = {"memory"}};
    long page_kib = hwf_root_is_host(reader->root) ? sysconf(_SC_PAGESIZE) / 1024 : 4;

    HWF_EACH(controller, reader->facts->devices.ecc)
        read_modules(reader, controller);
    EACH_COUNTER_AT(counter, HWF_AT_MEMINFO)
    {
        const char *line = meminfo ? strstr(meminfo, counter->name) : NULL;
        const char *number = line ? hwf_text_after(line + strlen(counter->name), ":") : NULL;

        if (number)
            add(reader, counter, &part, hwf_integer(strtoll(number, NULL, 10) / page_kib));
    }
}

int hwf_counter_look_take(const struct hwf_root *root, const struct hwf_facts *facts, const struct hwf_strings *fabric,
                          struct hwf_counter_look *ret)
{
    struct reader reader = {.root = root, .facts = facts, .fabric = fabric, .look = ret};
    HWF_AUTO_FREE char *uptime = hwf_root_text(root, "proc/uptime");
    double seconds;

    ret->boot_id = hwf_root_text(root, "proc/sys/kernel/random/boot_id");
    ret->time = hwf_time_now();
    if (uptime && hwf_parse_decimal(uptime, &seconds))
        ret->uptime_seconds = hwf_number(seconds);

    index_parts(&reader);
    read_rdma(&reader);
    read_cards(&reader);
    read_pci(&reader);
    read_gpus(&reader);
    read_memory(&reader);
    reader.failed |= reader.positions.failed;
    hwf_index_clear(&reader.positions);
    return reader.failed ? -ENOMEM : 0;
}

void hwf_counter_look_clear(struct hwf_counter_look *look)
{
    HWF_EACH(reading, look->readings) {
        free(reading->id);
        free(reading->serial);
        free(reading->subject);
        free(reading->group);
    }
    free(look->readings.items);
    free(look->boot_id);
    *look = (struct hwf_counter_look){0};
}
