#include <inttypes.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "render/show/show.h"

static const struct {
    const char *kind;
    const char *label;
    const char *heading;
} kinds[] = {
    {"network", "Network", "Network cards"},
    {"infiniband", "InfiniBand", "InfiniBand cards"},
    {"nvme", "NVMe", "NVMe drives"},
    {"storage", "Storage", "Storage controllers"},
    {"accelerator", "Accelerator", "Accelerators"},
    {"nvswitch", "NVSwitch", "NVSwitches"},
    {"cxl", "CXL", "CXL memory devices"},
    {"display", NULL, "Console displays"},
};

/* "Mellanox" of "Mellanox Technologies", and "AMD" of "Advanced Micro Devices, Inc. [AMD/ATI]". A new string. */
static char *short_vendor(const char *vendor)
{
    static const char *const endings[] = {",", "/", "]", " Co", " Inc", " Ltd", " Tech", " Electronics", " Semi"};
    char *name = strdup(strchr(vendor, '[') ? strchr(vendor, '[') + 1 : vendor);

    for (size_t i = 0; name && i < HWF_COUNT(endings); i++)
        if (strstr(name, endings[i]))
            *strstr(name, endings[i]) = '\0';
    return name;
}

static void add_model(struct hwf_buffer *line, const struct hwf_device *device)
{
    HWF_AUTO_FREE char *vendor = device->vendor ? short_vendor(device->vendor) : NULL;
    const char *model = device->model ? device->model : device->pci_id;

    if (vendor && !(model && strcasestr(model, vendor)))
        hwf_buffer_join(line, " ", vendor);
    hwf_buffer_join(line, " ", model ? model : device->driver);
}

static void add_link(struct hwf_buffer *line, const struct hwf_pcie_link *link)
{
    if (link->generation.known)
        hwf_buffer_joinf(line, " ", "Gen%" PRId64, link->generation.value);
    if (link->width.known)
        hwf_buffer_joinf(line, " ", "x%" PRId64, link->width.value);
    if (line->length > 0 && link->max_generation.known && link->max_width.known &&
        (link->generation.value < link->max_generation.value || link->width.value < link->max_width.value))
        hwf_buffer_joinf(line, " ", "of Gen%" PRId64 " x%" PRId64, link->max_generation.value, link->max_width.value);
    if (hwf_pcie_is_limited_above(link))
        hwf_buffer_joinf(line, ", ", "Gen%" PRId64 " x%" PRId64 " further up", link->path_generation.value,
                         link->path_width.value);
    if (link->responds.known && !link->responds.value)
        hwf_buffer_join(line, ", ", "does not respond");
    if (line->length == 0 && link->bytes_per_second.known)
        hwf_buffer_add(line, hwf_format_si((double)link->bytes_per_second.value, "B/s").text);
}

static void add_state(struct hwf_buffer *line, const char *state, struct hwf_integer bits_per_second)
{
    hwf_buffer_join(line, ", ", state);
    if (state && bits_per_second.value >= 1000000000)
        hwf_buffer_joinf(line, " ", "%g Gb/s", (double)bits_per_second.value / 1e9);
    else if (state && bits_per_second.known)
        hwf_buffer_joinf(line, " ", "%g Mb/s", (double)bits_per_second.value / 1e6);
}

/* An RDMA port's state says more than that of the interface above it. */
static void add_states(struct hwf_buffer *line, const struct hwf_device *device)
{
    HWF_EACH(port, device->infiniband_ports)
        add_state(line, port->state, port->rate_bits_per_second);
    if (device->infiniband_ports.count == 0)
        HWF_EACH(interface, device->interfaces)
            add_state(line, interface->state, interface->speed_bits_per_second);
}

static void add_row(struct hwf_table *table, const struct hwf_device *device)
{
    HWF_AUTO_BUFFER struct hwf_buffer names = {0}, states = {0}, link = {0}, model = {0};
    const char *driver = device->bound.known && !device->bound.value ? "none" : device->driver;

    HWF_EACH(name, device->names)
        hwf_buffer_join(&names, " ", *name);
    HWF_EACH(interface, device->interfaces)
        if (interface->bond)
            hwf_buffer_joinf(&names, " ", "(in %s)", interface->bond);
    add_states(&states, device);
    add_link(&link, &device->pcie);
    add_model(&model, device);
    HWF_CELLS(table, names.data, states.data, device->slot ? device->slot : device->label, device->pci_address,
              hwf_integer_text(device->numa_node).text, link.data, driver, device->firmware_version,
              device->serial_number, model.data);
}

static void show_cards(struct hwf_screen *screen, const struct hwf_devices *devices, size_t kind)
{
    struct hwf_table table =
        HWF_TABLE("Name", "State", "Slot", "Address", ">Node", "PCIe", "Driver", "Firmware", "Serial number", "Model");

    HWF_EACH(device, devices->devices)
        if (hwf_text_equal(device->kind, kinds[kind].kind))
            add_row(&table, device);
    hwf_screen_table(screen, kinds[kind].heading, &table);
}

static void show_dimms(struct hwf_screen *screen, const struct hwf_devices *devices)
{
    struct hwf_table table = HWF_TABLE("Socket", ">Size", "Type", ">MT/s", ">Rated", "Maker", "Part", "Serial number");

    HWF_EACH(dimm, devices->dimms) {
        struct hwf_integer speed = dimm->transfers_per_second, rated = dimm->rated_transfers_per_second;

        speed.value /= 1000000;
        rated.value /= 1000000;
        HWF_CELLS(&table, dimm->locator, hwf_bytes_text(dimm->size_bytes).text, dimm->type,
                  hwf_integer_text(speed).text, hwf_integer_text(rated).text, dimm->manufacturer, dimm->part_number,
                  dimm->serial_number);
    }
    hwf_screen_table(screen, "Memory modules", &table);
}

static void show_errors_of(struct hwf_screen *screen, const char *name, struct hwf_integer corrected,
                           struct hwf_integer uncorrected, size_t *shown)
{
    if (corrected.value > 0 || uncorrected.value > 0)
        hwf_screen_toned_field(screen, uncorrected.value > 0 ? HWF_TONE_BAD : HWF_TONE_WARNING, (*shown)++ ? "" : "ECC",
                               "%s: %" PRId64 " corrected and %" PRId64 " uncorrected errors", name ? name : "memory",
                               corrected.value, uncorrected.value);
}

/* Names the modules at fault, or their controller where it cannot tell. Returns how many lines that took. */
static size_t show_errors(struct hwf_screen *screen, const struct hwf_devices *devices)
{
    size_t shown = 0;

    HWF_EACH(controller, devices->ecc) {
        size_t before = shown;
        HWF_EACH(module, controller->modules)
            show_errors_of(screen, module->name, module->corrected, module->uncorrected, &shown);
        if (shown == before)
            show_errors_of(screen, controller->name, controller->corrected, controller->uncorrected, &shown);
    }
    return shown;
}

static void show_system(struct hwf_screen *screen, const struct hwf_system *system)
{
    const struct {
        const char *label;
        const char *parts[3];
    } rows[] = {
        {"System", {system->vendor, system->product}},
        {"Board", {system->board_vendor, system->board_name, system->board_version}},
        {"BIOS", {system->bios_vendor, system->bios_version, system->bios_date}},
        {"Serial", {system->serial_number}},
        {"Board serial", {system->board_serial_number}},
        {"Chassis", {system->chassis_serial_number}},
        {"Microcode", {system->microcode}},
        {"Kernel", {system->kernel}},
    };
    HWF_AUTO_BUFFER struct hwf_buffer line = {0};

    for (size_t i = 0; i < HWF_COUNT(rows); i++) {
        const char *const *parts = rows[i].parts;

        /* Some models begin with their maker's name. */
        if (!parts[0] || !hwf_text_after(parts[1], parts[0]))
            hwf_buffer_join(&line, "", parts[0]);
        hwf_buffer_join(&line, " ", parts[1]);
        hwf_buffer_join(&line, ", ", parts[2]);
        hwf_screen_flush(screen, HWF_TONE_PLAIN, rows[i].label, &line);
    }
}

void hwf_show_devices(struct hwf_screen *screen, const struct hwf_facts *facts)
{
    const struct hwf_devices *devices = &facts->devices;

    hwf_screen_heading(screen, "Devices");
    show_system(screen, &devices->system);
    if (show_errors(screen, devices) == 0 && devices->ecc.count > 0)
        hwf_screen_toned_field(screen, HWF_TONE_GOOD, "ECC", "no errors since boot");
    if (devices->devices.count == 0)
        hwf_screen_toned_field(screen, HWF_TONE_FAINT, "Cards", "%s",
                               devices->devices.known ? "none"
                                                      : "unknown: no PCI bus is in view, or it cannot be read");
    for (size_t i = 0; i < HWF_COUNT(kinds); i++)
        show_cards(screen, devices, i);
    show_dimms(screen, devices);
}

static bool same_model(const struct hwf_device *a, const struct hwf_device *b)
{
    return hwf_text_equal(a->kind, b->kind) && hwf_text_equal(a->pci_id, b->pci_id) &&
           hwf_text_equal(a->model, b->model);
}

/* Like "ib0, ib1 (active 400 Gb/s), ib2 (down)": a state follows the last of the neighbours that share it. */
static void add_names_with_states(struct hwf_buffer *line, const struct hwf_devices *devices,
                                  const struct hwf_device *model)
{
    HWF_AUTO_BUFFER struct hwf_buffer pending = {0};
    const char *separator = ": ";

    HWF_EACH(device, devices->devices) {
        HWF_AUTO_BUFFER struct hwf_buffer states = {0};
        if (!same_model(device, model) || device->names.count == 0)
            continue;

        add_states(&states, device);
        if (pending.length > 0 && !hwf_text_equal(pending.data, states.data))
            hwf_buffer_joinf(line, " ", "(%s)", pending.data);
        hwf_buffer_clear(&pending);
        hwf_buffer_join(&pending, "", states.data);
        hwf_buffer_join(line, separator, device->names.items[0]);
        separator = ", ";
    }
    if (pending.length > 0)
        hwf_buffer_joinf(line, " ", "(%s)", pending.data);
}

/* One line for all that are like FIRST; none unless it is the first of them. Returns whether there was a line. */
static bool show_model(struct hwf_screen *screen, const struct hwf_devices *devices, const struct hwf_device *first,
                       const char *label)
{
    HWF_AUTO_BUFFER struct hwf_buffer line = {0};
    size_t count = 0;

    HWF_EACH(device, devices->devices) {
        if (same_model(device, first) && device < first)
            return false;
        count += same_model(device, first);
    }
    if (count > 1)
        hwf_buffer_joinf(&line, "", "%zu x", count);
    add_model(&line, first);
    add_names_with_states(&line, devices, first);
    hwf_screen_flush(screen, HWF_TONE_PLAIN, label, &line);
    return true;
}

void hwf_brief_devices(struct hwf_screen *screen, const struct hwf_facts *facts)
{
    for (size_t i = 0; i < HWF_COUNT(kinds); i++) {
        const char *label = kinds[i].label;
        HWF_EACH(device, facts->devices.devices)
            if (label && hwf_text_equal(device->kind, kinds[i].kind) &&
                show_model(screen, &facts->devices, device, label))
                label = "";
    }
    show_errors(screen, &facts->devices);
}
