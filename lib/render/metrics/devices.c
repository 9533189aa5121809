#include <inttypes.h>

#include "base/text.h"
#include "render/metrics/metrics.h"

static double value_or_nan(struct hwf_integer integer)
{
    return integer.known ? (double)integer.value : NAN;
}

static void add_ports(struct hwf_metrics *metrics, const struct hwf_device *device)
{

    HWF_EACH(interface, device->interfaces)
        hwf_metrics_number(metrics, "network_speed_bytes_per_second", "The negotiated rate of an interface that is up.",
                           hwf_number(value_or_nan(interface->speed_bits_per_second) / 8),
                           HWF_LABELS("interface", interface->name, "pci_address", device->pci_address));
    HWF_EACH(port, device->infiniband_ports) {
        struct hwf_short_text number = hwf_format_short("%" PRId64, port->port);
        const char *const *labels =
            HWF_LABELS("device", port->device, "port", number.text, "pci_address", device->pci_address);

        if (port->state)
            hwf_metrics_flag(metrics, "infiniband_port_active", "Whether an InfiniBand or RoCE port carries traffic.",
                             hwf_flag(strcmp(port->state, "active") == 0), labels);
        if (port->rate_bits_per_second.known)
            hwf_metrics_integer(metrics, "infiniband_port_rate_bytes_per_second", "The rate of all its lanes together.",
                                hwf_integer(port->rate_bits_per_second.value / 8), labels);
    }
}

static void add_device(struct hwf_metrics *metrics, const struct hwf_device *device)
{
    const char *const *address = HWF_LABELS("pci_address", device->pci_address);
    HWF_AUTO_BUFFER struct hwf_buffer names = {0};

    HWF_EACH(name, device->names) {
        hwf_buffer_join(&names, ",", *name);
    }
    hwf_metrics_info(
        metrics, "device_info", "A card: what it is, where it sits, and what the kernel calls it.",
        HWF_LABELS("pci_address", device->pci_address, "kind", device->kind, "names", names.data, "vendor",
                   device->vendor, "model", device->model, "slot", device->slot, "driver", device->driver,
                   "firmware_version", device->firmware_version, "serial_number", device->serial_number, "numa_node",
                   device->numa_node.known ? hwf_format_short("%" PRId64, device->numa_node.value).text : NULL));
    add_ports(metrics, device);
    if (hwf_text_equal(device->kind, "display"))
        return;
    hwf_metrics_integer(metrics, "device_pcie_generation", "The generation in use, which an idle link may lower.",
                        device->pcie.generation, address);
    hwf_metrics_integer(metrics, "device_pcie_lanes", "Lanes in use.", device->pcie.width, address);
    hwf_metrics_integer(metrics, "device_pcie_max_lanes", "The device's own lanes.", device->pcie.max_width, address);
}

static struct hwf_integer total_of(double sum)
{
    return sum >= 0 && sum < 1e18 ? hwf_integer((int64_t)sum) : (struct hwf_integer){0};
}

static void add_module_errors(struct hwf_metrics *metrics, const char *module, const char *type,
                              struct hwf_integer count)
{
    /* A server has dozens of modules, and nearly always none has an error. */
    if (count.value > 0)
        hwf_metrics_counter(metrics, "memory_module_errors_total",
                            "ECC errors since boot, of each module that has any.", count,
                            HWF_LABELS("module", module, "type", type));
}

static void add_memory_errors(struct hwf_metrics *metrics, const struct hwf_devices *devices)
{
    static const char help[] = "ECC errors of main memory since boot.";
    double corrected = 0, uncorrected = 0;

    if (devices->ecc.count == 0)
        return;
    HWF_EACH(controller, devices->ecc) {
        corrected += value_or_nan(controller->corrected);
        uncorrected += value_or_nan(controller->uncorrected);
        HWF_EACH(module, controller->modules) {
            add_module_errors(metrics, module->name, "corrected", module->corrected);
            add_module_errors(metrics, module->name, "uncorrected", module->uncorrected);
        }
    }
    hwf_metrics_counter(metrics, "memory_errors_total", help, total_of(corrected), HWF_LABELS("type", "corrected"));
    hwf_metrics_counter(metrics, "memory_errors_total", help, total_of(uncorrected), HWF_LABELS("type", "uncorrected"));
}

void hwf_metrics_devices(struct hwf_metrics *metrics, const struct hwf_facts *facts)
{
    const struct hwf_devices *devices = &facts->devices;
    const struct hwf_system *system = &devices->system;

    hwf_metrics_info(metrics, "system_info", "The machine, its firmware and its kernel.",
                     HWF_LABELS("vendor", system->vendor, "product", system->product, "board", system->board_name,
                                "bios_version", system->bios_version, "bios_date", system->bios_date, "microcode",
                                system->microcode, "kernel", system->kernel, "serial_number", system->serial_number,
                                "chassis_serial_number", system->chassis_serial_number));
    if (devices->dimms.known)
        hwf_metrics_integer(metrics, "memory_modules", "Installed memory modules.",
                            hwf_integer((int64_t)devices->dimms.count), NULL);
    add_memory_errors(metrics, devices);
    HWF_EACH(device, devices->devices)
        add_device(metrics, device);
}
