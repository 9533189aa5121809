/* Cards, memory modules and firmware. What each field means stands in its row in devices.c. */
#pragma once

#include "model/pcie.h"

struct hwf_system {
    char *vendor;
    char *product;
    char *board_vendor;
    char *board_name;
    char *board_version;
    char *bios_vendor;
    char *bios_version;
    char *bios_date;
    char *microcode;
    char *kernel;
    char *serial_number;
    char *board_serial_number;
    char *chassis_serial_number;
};
HWF_DECLARE_RECORD(hwf_system);

struct hwf_network_interface {
    char *name;
    char *state;
    struct hwf_integer speed_bits_per_second;
    char *bond;
};
HWF_DECLARE_RECORD(hwf_network_interface);

struct hwf_infiniband_port {
    char *device;
    int64_t port;
    char *state;
    char *link_layer;
    struct hwf_integer rate_bits_per_second;
    struct hwf_integer width;
};
HWF_DECLARE_RECORD(hwf_infiniband_port);

struct hwf_device {
    char *kind;
    char *pci_address;
    char *pci_id;
    char *vendor;
    char *model;
    char *slot;
    char *label;
    char *fingerprint;
    char *serial_number;
    char *fabric;
    struct hwf_flag configured_as_fabric;
    struct hwf_flag bound;
    char *driver;
    char *firmware_version;
    struct hwf_strings names;
    struct hwf_integer numa_node;
    hwloc_bitmap_t cpus;
    struct hwf_pcie_link pcie;
    HWF_LIST(struct hwf_network_interface) interfaces;
    HWF_LIST(struct hwf_infiniband_port) infiniband_ports;
};
HWF_DECLARE_RECORD(hwf_device);

struct hwf_dimm {
    char *locator;
    struct hwf_integer size_bytes;
    char *type;
    struct hwf_flag persistent;
    struct hwf_integer transfers_per_second;
    struct hwf_integer rated_transfers_per_second;
    struct hwf_integer package;
    struct hwf_integer channel;
    char *manufacturer;
    char *part_number;
    char *fingerprint;
    char *serial_number;
    char *source;
};
HWF_DECLARE_RECORD(hwf_dimm);

/* Whether the firmware seems to give the clock as the configured speed, which is twice that. CPU_MODEL may be NULL. */
bool hwf_dimm_gives_clock(const struct hwf_dimm *dimm, const char *cpu_model);

struct hwf_module_errors {
    char *name;
    struct hwf_integer corrected;
    struct hwf_integer uncorrected;
};
HWF_DECLARE_RECORD(hwf_module_errors);

struct hwf_memory_errors {
    char *name;
    struct hwf_integer corrected;
    struct hwf_integer uncorrected;
    HWF_LIST(struct hwf_module_errors) modules;
};
HWF_DECLARE_RECORD(hwf_memory_errors);

struct hwf_devices {
    struct hwf_system system;
    HWF_LIST(struct hwf_device) devices;
    HWF_LIST(struct hwf_dimm) dimms;
    HWF_LIST(struct hwf_memory_errors) ecc;
};
HWF_DECLARE_RECORD(hwf_devices);

/* Some firmware calls ordinary modules non-volatile, so where no module is DRAM, the persistent ones count as such. */
bool hwf_devices_have_dram(const struct hwf_devices *devices);
