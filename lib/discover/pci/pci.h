/* PCI functions as they are read from files or XML, before they become devices and GPUs. */
#pragma once

#include "discover/scan.h"

#define HWF_PCI_NVIDIA 0x10de
#define HWF_PCI_AMD 0x1002
#define HWF_PCI_INTEL 0x8086
#define HWF_PCI_MELLANOX 0x15b3

/* The vendor and the device are -1 where unknown. */
struct hwf_pci_ids {
    int64_t class; /* without the programming interface, like 0x0302 */
    int64_t vendor;
    int64_t device;
    bool all_ones; /* they read so, and come from elsewhere */
};

struct hwf_pci_function {
    struct hwf_pci_ids ids;
    struct hwf_strings path; /* from the host bridge, like "pci0000:00", through the bridges to its own address */
    struct hwf_device device;
    struct hwf_gpu gpu;    /* what only a GPU has */
    char *recorded_vendor; /* for where pci.ids lacks them */
    char *recorded_model;
    bool ports_unreadable;
    size_t gpus_nearby; /* of a network card: how many GPUs have it as their nearest */
};

struct hwf_pci_functions {
    HWF_LIST_MEMBERS(struct hwf_pci_function);
    bool unreadable; /* some function is there, and what it is could not be read */
};

/* "gpu", the kind of a device, or NULL for a function that is not listed. */
const char *hwf_pci_kind(struct hwf_pci_ids ids);
/* The name of its fabric, or NULL. It needs the driver and the ports. */
const char *hwf_pci_fabric(const struct hwf_pci_function *function);
/* The usual class of that kind of device; for NULL, of a GPU. */
unsigned hwf_pci_class_of_kind(const char *kind);
/* Whether TEXT, which may be NULL, is like "0000:3b:00.0". */
bool hwf_is_pci_address(const char *text);

/* The last PCI address in PATH, a path in sysfs, which is cut up. NULL for what hangs on a USB controller. */
const char *hwf_last_pci_address(char *path);

int hwf_pci_from_files(const struct hwf_scan *scan, struct hwf_pci_functions *functions);
int hwf_pci_from_xml(const struct hwf_scan *scan, struct hwf_pci_functions *functions);

/* Whether reading the function's link would wake it. */
bool hwf_pci_is_asleep(const struct hwf_root *root, const char *address);
int hwf_pcie_read(const struct hwf_root *root, const struct hwf_strings *path, struct hwf_pcie_link *link);

/*
 * Gives FUNCTIONS their interfaces, ports and names, and appends the network cards of other buses. A list of which a
 * part could not be read is unknown. ROOT is NULL for XML, whose lists are complete already.
 */
int hwf_ports_read(const struct hwf_root *root, struct hwf_pci_functions *functions);
int hwf_device_add_name(struct hwf_device *device, const char *name);
/* From "4: ACTIVE" or "4"; NULL where it is no state. */
const char *hwf_infiniband_state(const char *text);

/* After the ports. Without ROOT, it only drops those that are shared. */
void hwf_fingerprints_read(const struct hwf_root *root, struct hwf_pci_functions *functions);
/* New strings, or NULL. */
char *hwf_fingerprint_of_guid(const char *guid, const char *link_layer);
char *hwf_drive_serial_read(const struct hwf_root *root, const struct hwf_device *drive);
char *hwf_vpd_serial(const uint8_t *data, size_t size);
/* After the fingerprints. */
void hwf_card_serial_read(const struct hwf_scan *scan, struct hwf_device *card);

/* Names vendors and models from the system's pci.ids. CACHE keeps the answers, so that the file is read once. */
void hwf_pci_names_fill(json_t *cache, struct hwf_pci_functions *functions);
