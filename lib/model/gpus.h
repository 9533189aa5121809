/* GPUs, and the vendor libraries that describe them. What each field means stands in its row in gpus.c. */
#pragma once

#include "base/units.h"
#include "model/pcie.h"

struct hwf_gpu_partition {
    char *name;
    char *uuid;
    char *device_file;
    struct hwf_integer memory_bytes;
    struct hwf_integer compute_units;
};
HWF_DECLARE_RECORD(hwf_gpu_partition);

struct hwf_gpu_peer {
    char *pci_address;
    char *type;
    struct hwf_integer links;
};
HWF_DECLARE_RECORD(hwf_gpu_peer);

struct hwf_gpu_ecc {
    struct hwf_flag enabled;
    struct hwf_integer corrected;
    struct hwf_integer uncorrected;
    struct hwf_integer deferred;
    struct hwf_integer lifetime_corrected;
    struct hwf_integer lifetime_uncorrected;
    struct hwf_integer retired_pages;
    struct hwf_integer remapped_rows;
    struct hwf_flag remap_pending;
    struct hwf_flag remap_failed;
    struct hwf_flag worn_out;
};
HWF_DECLARE_RECORD(hwf_gpu_ecc);

/* From this load on, a GPU counts as busy: it has left the power states in which it slows its link. */
#define HWF_GPU_BUSY_PERCENT 25

struct hwf_gpu {
    char *pci_address;
    char *pci_id;
    char *vendor;
    char *model;
    char *uuid;
    char *serial_number;
    char *device_file;
    char *slot;
    struct hwf_integer numa_node;
    hwloc_bitmap_t cpus;
    char *nearest_network_card;
    struct hwf_flag bound;
    char *driver;
    char *driver_version;
    char *firmware_version;
    struct hwf_integer memory_bytes;
    struct hwf_flag shares_host_memory;
    struct hwf_integer memory_clock_hz;
    struct hwf_integer memory_bus_bits;
    struct hwf_number memory_bytes_per_second;
    struct hwf_integer max_clock_hz;
    char *compute_capability;
    char *architecture;
    struct hwf_integer compute_units;
    struct hwf_integer warp_size;
    struct hwf_integer max_threads_per_block;
    struct hwf_integer max_grid_size_x;
    struct hwf_integer shared_memory_per_block_bytes;
    struct hwf_number power_limit_watts;
    struct hwf_number default_power_limit_watts;
    struct hwf_flag persistence_mode;
    char *virtualization;
    struct hwf_flag listed;
    char *fault;
    char *recovery_action;
    char *fabric_state;
    struct hwf_flag suspended;
    struct hwf_flag busy;
    struct hwf_strings throttle_reasons;
    struct hwf_pcie_link pcie;
    struct hwf_integer pcie_replays;
    struct hwf_gpu_ecc ecc;
    char *partition_mode;
    char *xgmi_hive;
    struct hwf_integer active_links;
    HWF_LIST(struct hwf_gpu_peer) peers;
    HWF_LIST(struct hwf_gpu_partition) partitions;
};
HWF_DECLARE_RECORD(hwf_gpu);

/* Where two know a fact or reach a device, the earlier one counts. Each has a row in lib/backends/table.c. */
enum hwf_backend_id {
    HWF_NVML,
    HWF_CUDA,
    HWF_HIP,
    HWF_OPENCL,
    HWF_UPMEM,
    HWF_HOST,
    HWF_BACKEND_COUNT,
};

enum hwf_backend_status {
    HWF_BACKEND_PENDING,
    HWF_BACKEND_OK,
    HWF_BACKEND_ABSENT,
    HWF_BACKEND_FAILED,
    HWF_BACKEND_TIMEOUT,
};
extern const char *const hwf_backend_status_names[];

struct hwf_backend {
    char *name;
    enum hwf_backend_status status;
    char *detail;
    struct hwf_time observed_at;
};
HWF_DECLARE_RECORD(hwf_backend);

bool hwf_backend_has_failed(const struct hwf_backend *backend);

enum hwf_error_cause {
    HWF_CAUSE_UNCLEAR,
    HWF_CAUSE_NODE,
    HWF_CAUSE_OWN,
};
extern const char *const hwf_error_cause_names[];

struct hwf_library_error {
    char *backend;
    char *pci_address;
    char *operation;
    struct hwf_integer code;
    char *name;
    char *message;
    enum hwf_error_cause cause;
    int64_t count;
    struct hwf_time occurred_at;
};
HWF_DECLARE_RECORD(hwf_library_error);

struct hwf_library_errors {
    HWF_LIST_MEMBERS(struct hwf_library_error);
};

struct hwf_gpus {
    HWF_LIST(struct hwf_gpu) gpus;
    HWF_LIST(struct hwf_backend) backends;
    struct hwf_library_errors errors;
};
HWF_DECLARE_RECORD(hwf_gpus);

/* A PCI address as /gpus writes it, like "0000:3b:00.0". Empty where a part is out of range. */
struct hwf_short_text hwf_gpu_address(uint32_t domain, uint32_t bus, uint32_t device, uint32_t function);
/* The same from text in any case, with a domain of any length or none. Empty where TEXT is NULL or no address. */
struct hwf_short_text hwf_gpu_address_parse(const char *text);

/* Function 0 of the same PCI device. */
struct hwf_short_text hwf_gpu_address_base(const char *pci_address);

/* NULL where no GPU has the address. */
struct hwf_gpu *hwf_gpus_find(const struct hwf_gpus *gpus, const char *pci_address);
/* Appends a GPU where none has the address. NULL without memory. */
struct hwf_gpu *hwf_gpus_find_or_add(struct hwf_gpus *gpus, const char *pci_address);
void hwf_gpus_sort(struct hwf_gpus *gpus);
/* Makes unknown the UUIDs that two GPUs share, and the UUIDs and serial numbers that are all zeros. */
int hwf_gpus_forget_false_ids(struct hwf_gpus *gpus);

/* Keeps what is believable of its memory's clock and bus. TRANSFERS are those in a cycle, or 0 where not known. */
void hwf_gpu_set_memory_bus(struct hwf_gpu *gpu, struct hwf_integer clock_hz, int64_t bits, int transfers);

/* Counts one more active link, of TYPE, to PEER_ADDRESS, which is NULL where the other end is not known. */
int hwf_gpu_add_link(struct hwf_gpu *gpu, const char *type, const char *peer_address);

/* Makes PART a partition of GPU, whose memory and compute units become the sums over its partitions. */
int hwf_gpu_add_partition(struct hwf_gpu *gpu, const struct hwf_gpu_partition *part);

/* "nvidia", "amd" or "intel" for their PCI vendor ids, else NULL. */
const char *hwf_gpu_vendor_name(int64_t vendor_id);
