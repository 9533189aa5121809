#include "model/devices.h"

#include "base/text.h"

#define SLOWEST_DDR4_TRANSFERS 1600e6

HWF_DEFINE_RECORD(hwf_system, "System") = {
    HWF_FIELD(hwf_system, vendor, "Who made the machine."),
    HWF_FIELD(hwf_system, product, "Its model."),
    HWF_FIELD(hwf_system, board_vendor, "Who made the main board."),
    HWF_FIELD(hwf_system, board_name, "The board's model."),
    HWF_FIELD(hwf_system, board_version, "The board's revision."),
    HWF_FIELD(hwf_system, bios_vendor, "Who made the firmware."),
    HWF_FIELD(hwf_system, bios_version, "The firmware's version."),
    HWF_FIELD(hwf_system, bios_date, "The firmware's date, as it writes it."),
    HWF_FIELD(hwf_system, microcode, "The CPU's microcode revision."),
    HWF_FIELD(hwf_system, kernel, "The kernel's release."),
    HWF_FIELD(hwf_system, serial_number, "The machine's, where serial numbers are turned on."),
    HWF_FIELD(hwf_system, board_serial_number, "The main board's, likewise."),
    HWF_FIELD(hwf_system, chassis_serial_number, "That of the chassis, which several machines may share, likewise."),
    {0},
};

HWF_DEFINE_RECORD(hwf_network_interface, "NetworkInterface") = {
    HWF_FIELD(hwf_network_interface, name, "Such as eth0."),
    HWF_FIELD(hwf_network_interface, state, "The kernel's operational state: up, down and so on."),
    HWF_FIELD(hwf_network_interface, speed_bits_per_second, "The negotiated rate."),
    HWF_FIELD(hwf_network_interface, bond, "The bond that it is a member of, such as bond0."),
    {0},
};

HWF_DEFINE_RECORD(hwf_infiniband_port, "InfinibandPort") = {
    HWF_FIELD(hwf_infiniband_port, device, "Such as mlx5_0."),
    HWF_FIELD(hwf_infiniband_port, port, "From 1."),
    HWF_FIELD(hwf_infiniband_port, state, "active, down, init or armed."),
    HWF_FIELD(hwf_infiniband_port, link_layer, "InfiniBand or Ethernet."),
    HWF_FIELD(hwf_infiniband_port, rate_bits_per_second, "The rate of all lanes together."),
    HWF_FIELD(hwf_infiniband_port, width, "Lanes in use."),
    {0},
};

HWF_DEFINE_RECORD(hwf_device, "Device") = {
    HWF_FIELD(hwf_device, kind, "network, infiniband, nvme, storage, accelerator, nvswitch, cxl or display."),
    HWF_FIELD(hwf_device, pci_address, "Like 0000:3b:00.0; null for a network card on another bus."),
    HWF_FIELD(hwf_device, pci_id, "Vendor and device, like 15b3:101b."),
    HWF_FIELD(hwf_device, vendor, "The vendor's name."),
    HWF_FIELD(hwf_device, model, "The model's name."),
    HWF_FIELD(hwf_device, slot, "The slot's name, as the firmware gives it."),
    HWF_FIELD(hwf_device, label, "The firmware's name for a device on the main board."),
    HWF_FIELD(hwf_device, fingerprint, "A digest of its GUID, permanent address or serial number."),
    HWF_FIELD(hwf_device, serial_number, "Where serial numbers are turned on."),
    HWF_FIELD(hwf_device, fabric, "infiniband, omnipath, slingshot or efa; null for Ethernet and all else."),
    HWF_FIELD(hwf_device, configured_as_fabric, "Whether the setting fabric names it; null where that is empty."),
    HWF_FIELD(hwf_device, bound, "Whether it has a kernel driver."),
    HWF_FIELD(hwf_device, driver, "The kernel driver."),
    HWF_FIELD(hwf_device, firmware_version, "The device's firmware."),
    HWF_FIELD(hwf_device, names, "What the kernel calls it: eth0, mlx5_0, nvme0."),
    HWF_FIELD(hwf_device, numa_node, "The nearest NUMA node."),
    HWF_FIELD(hwf_device, cpus, "The nearest CPUs."),
    HWF_RECORD(hwf_device, pcie, hwf_pcie_link, "Its link."),
    HWF_RECORDS(hwf_device, interfaces, hwf_network_interface, "Its network interfaces."),
    HWF_RECORDS(hwf_device, infiniband_ports, hwf_infiniband_port, "Its InfiniBand or RoCE ports."),
    {0},
};

HWF_DEFINE_RECORD(hwf_dimm, "Dimm") = {
    HWF_FIELD(hwf_dimm, locator, "The name of its socket on the board."),
    HWF_FIELD(hwf_dimm, size_bytes, "Its size."),
    HWF_FIELD(hwf_dimm, type, "Such as DDR5."),
    HWF_FIELD(hwf_dimm, persistent, "Whether it keeps its data without power, as Optane does."),
    HWF_FIELD(hwf_dimm, transfers_per_second, "Its configured speed."),
    HWF_FIELD(hwf_dimm, rated_transfers_per_second, "The speed that it is made for."),
    HWF_FIELD(hwf_dimm, package, "The id of the package that it belongs to."),
    HWF_FIELD(hwf_dimm, channel, "A number that the modules of one channel share, and no others."),
    HWF_FIELD(hwf_dimm, manufacturer, "Who made it."),
    HWF_FIELD(hwf_dimm, part_number, "What to order."),
    HWF_FIELD(hwf_dimm, fingerprint, "A digest of its serial number."),
    HWF_FIELD(hwf_dimm, serial_number, "Where serial numbers are turned on."),
    HWF_FIELD(hwf_dimm, source, "Who says so: udev, edac or hwloc_xml."),
    {0},
};

HWF_DEFINE_RECORD(hwf_module_errors, "ModuleErrors") = {
    HWF_FIELD(hwf_module_errors, name, "The module's label."),
    HWF_FIELD(hwf_module_errors, corrected, "Corrected errors since boot."),
    HWF_FIELD(hwf_module_errors, uncorrected, "Uncorrected errors since boot."),
    {0},
};

HWF_DEFINE_RECORD(hwf_memory_errors, "MemoryErrors") = {
    HWF_FIELD(hwf_memory_errors, name, "The memory controller, such as mc0."),
    HWF_FIELD(hwf_memory_errors, corrected, "Corrected errors since boot."),
    HWF_FIELD(hwf_memory_errors, uncorrected, "Uncorrected errors since boot."),
    HWF_RECORDS(hwf_memory_errors, modules, hwf_module_errors, "The share of each module, where it is known."),
    {0},
};

HWF_DEFINE_RECORD(hwf_devices, "Devices") = {
    HWF_RECORD(hwf_devices, system, hwf_system, "The machine and its firmware."),
    HWF_RECORDS(hwf_devices, devices, hwf_device, "Ascending by PCI address. GPUs have a section of their own."),
    HWF_RECORDS(hwf_devices, dimms, hwf_dimm, "Installed memory modules."),
    HWF_RECORDS(hwf_devices, ecc, hwf_memory_errors, "ECC counters."),
    {0},
};

bool hwf_devices_have_dram(const struct hwf_devices *devices)
{
    HWF_EACH(module, devices->dimms)
        if (!module->persistent.value)
            return true;
    return false;
}

bool hwf_dimm_gives_clock(const struct hwf_dimm *dimm, const char *cpu_model)
{
    double configured = (double)dimm->transfers_per_second.value,
           rated = (double)dimm->rated_transfers_per_second.value;

    /* Many boards for the first Threadrippers do so at any speed. */
    return hwf_text_equal(dimm->type, "DDR4") && fabs(2 * configured - rated) < 0.01 * rated &&
           (configured < SLOWEST_DDR4_TRANSFERS || (cpu_model && strstr(cpu_model, "Threadripper")));
}
