#include "model/gpus.h"

HWF_DEFINE_RECORD(hwf_gpu_partition, "GpuPartition") = {
    HWF_FIELD(hwf_gpu_partition, name, "A MIG profile, or the partition's number."),
    HWF_FIELD(hwf_gpu_partition, uuid, "Its unique id."),
    HWF_FIELD(hwf_gpu_partition, device_file, "Its device file."),
    HWF_FIELD(hwf_gpu_partition, memory_bytes, "Its memory."),
    HWF_FIELD(hwf_gpu_partition, compute_units, "Its multiprocessors or compute units."),
    {0},
};

HWF_DEFINE_RECORD(hwf_gpu_peer, "GpuPeer") = {
    HWF_FIELD(hwf_gpu_peer, pci_address, "The GPU or switch at the other end."),
    HWF_FIELD(hwf_gpu_peer, type, "nvlink or xgmi."),
    HWF_FIELD(hwf_gpu_peer, links, "Active links to it."),
    {0},
};

HWF_DEFINE_RECORD(hwf_gpu_ecc, "GpuEcc") = {
    HWF_FIELD(hwf_gpu_ecc, enabled, "Whether ECC is on."),
    HWF_FIELD(hwf_gpu_ecc, corrected, "Corrected errors since the driver was loaded."),
    HWF_FIELD(hwf_gpu_ecc, uncorrected, "Uncorrected errors since the driver was loaded."),
    HWF_FIELD(hwf_gpu_ecc, deferred, "Uncorrected errors in data that nothing has used yet, since the same time."),
    HWF_FIELD(hwf_gpu_ecc, lifetime_corrected, "Corrected errors in the life of the GPU."),
    HWF_FIELD(hwf_gpu_ecc, lifetime_uncorrected, "Uncorrected errors in the life of the GPU."),
    HWF_FIELD(hwf_gpu_ecc, retired_pages, "Memory pages that were taken out of use."),
    HWF_FIELD(hwf_gpu_ecc, remapped_rows, "Memory rows that were replaced."),
    HWF_FIELD(hwf_gpu_ecc, remap_pending, "Whether a row or a page waits for a reset to be taken out of use."),
    HWF_FIELD(hwf_gpu_ecc, remap_failed, "Whether taking a row or a page out of use failed."),
    HWF_FIELD(hwf_gpu_ecc, worn_out, "Whether its errors have passed the vendor's limit for a replacement."),
    {0},
};

HWF_DEFINE_RECORD(hwf_gpu, "Gpu") = {
    HWF_FIELD(hwf_gpu, pci_address, "Like 0000:3b:00.0."),
    HWF_FIELD(hwf_gpu, pci_id, "Vendor and device, like 10de:2330."),
    HWF_FIELD(hwf_gpu, vendor, "nvidia, amd or intel."),
    HWF_FIELD(hwf_gpu, model, "Its name."),
    HWF_FIELD(hwf_gpu, uuid, "Its unique id."),
    HWF_FIELD(hwf_gpu, serial_number, "The board's serial number."),
    HWF_FIELD(hwf_gpu, device_file, "Such as /dev/nvidia0 or /dev/dri/renderD128."),
    HWF_FIELD(hwf_gpu, slot, "The slot's name, as the firmware gives it."),
    HWF_FIELD(hwf_gpu, numa_node, "The nearest NUMA node."),
    HWF_FIELD(hwf_gpu, cpus, "The nearest CPUs."),
    HWF_FIELD(hwf_gpu, nearest_network_card, "The PCI address of the nearest network card."),
    HWF_FIELD(hwf_gpu, bound, "Whether it has a kernel driver."),
    HWF_FIELD(hwf_gpu, driver, "The kernel driver."),
    HWF_FIELD(hwf_gpu, driver_version, "Its version."),
    HWF_FIELD(hwf_gpu, firmware_version, "The video BIOS."),
    HWF_FIELD(hwf_gpu, memory_bytes, "Its memory."),
    HWF_FIELD(hwf_gpu, shares_host_memory, "Whether that memory is the host's own, as in an MI300A or a laptop."),
    HWF_FIELD(hwf_gpu, memory_clock_hz, "The highest clock of its memory, as its driver counts it."),
    HWF_FIELD(hwf_gpu, memory_bus_bits, "The width of the bus to its memory."),
    HWF_FIELD(hwf_gpu, memory_bytes_per_second, "What that bus carries in theory."),
    HWF_FIELD(hwf_gpu, max_clock_hz, "Its highest clock."),
    HWF_FIELD(hwf_gpu, compute_capability, "NVIDIA's, like 9.0."),
    HWF_FIELD(hwf_gpu, architecture, "Like gfx90a or hopper."),
    HWF_FIELD(hwf_gpu, compute_units, "Multiprocessors or compute units."),
    HWF_FIELD(hwf_gpu, warp_size, "Threads that run in step."),
    HWF_FIELD(hwf_gpu, max_threads_per_block, "The largest block."),
    HWF_FIELD(hwf_gpu, max_grid_size_x, "The most blocks in the first dimension."),
    HWF_FIELD(hwf_gpu, shared_memory_per_block_bytes, "Shared memory that a block has by default."),
    HWF_FIELD(hwf_gpu, power_limit_watts, "The enforced power limit."),
    HWF_FIELD(hwf_gpu, default_power_limit_watts, "The power limit that it came with."),
    HWF_FIELD(hwf_gpu, persistence_mode, "Whether NVIDIA's driver keeps it initialised while nothing uses it."),
    HWF_FIELD(hwf_gpu, virtualization, "none, passthrough, vgpu, host_vgpu or host_vsga."),
    HWF_FIELD(hwf_gpu, listed, "Whether its vendor's library lists it; null until the library has answered."),
    HWF_FIELD(hwf_gpu, fault, "lost or reset_required, where its library says so."),
    HWF_FIELD(hwf_gpu, recovery_action,
              "What NVIDIA's driver asks for: none, reset, reboot, drain_p2p, drain_and_reset or recover_imex_domain."),
    HWF_FIELD(hwf_gpu, fabric_state,
              "Its place in an NVLink fabric: not_started, in_progress, ready, limited or failed."),
    HWF_FIELD(hwf_gpu, suspended, "Whether it is powered down. It is then left asleep, and some facts are unknown."),
    HWF_FIELD(hwf_gpu, busy, "Whether it was working when its link was read."),
    HWF_FIELD(hwf_gpu, throttle_reasons,
              "idle, application_clocks, power_cap, sync_boost, display, hardware_slowdown, thermal or power_brake."),
    HWF_RECORD(hwf_gpu, pcie, hwf_pcie_link, "Its link."),
    HWF_FIELD(hwf_gpu, pcie_replays, "Packets that its link had to send again, since the driver was loaded."),
    HWF_RECORD(hwf_gpu, ecc, hwf_gpu_ecc, "Its memory errors."),
    HWF_FIELD(hwf_gpu, partition_mode, "mig where MIG is on; AMD's compute and memory modes, like CPX/NPS4."),
    HWF_FIELD(hwf_gpu, xgmi_hive, "In hexadecimal; equal for AMD GPUs that XGMI joins."),
    HWF_FIELD(hwf_gpu, active_links, "NVLink or XGMI links that are up."),
    HWF_RECORDS(hwf_gpu, peers, hwf_gpu_peer, "Where those links lead."),
    HWF_RECORDS(hwf_gpu, partitions, hwf_gpu_partition, "MIG slices or AMD partitions."),
    {0},
};

const char *const hwf_backend_status_names[] = {"pending", "ok", "absent", "failed", "timeout", NULL};

HWF_DEFINE_RECORD(hwf_backend, "Backend") = {
    HWF_FIELD(hwf_backend, name, "nvml, cuda, hip or opencl."),
    HWF_ENUM(hwf_backend, status, hwf_backend_status_names, "How its last probe ended."),
    HWF_FIELD(hwf_backend, detail, "Why, in words."),
    HWF_FIELD(hwf_backend, observed_at, "When it gave the answer that is in use, or was found to be absent."),
    {0},
};

const char *const hwf_error_cause_names[] = {"unclear", "node", "own", NULL};

HWF_DEFINE_RECORD(hwf_library_error, "LibraryError") = {
    HWF_FIELD(hwf_library_error, backend, "nvml, cuda, hip or opencl."),
    HWF_FIELD(hwf_library_error, pci_address, "The GPU; null where the whole library failed."),
    HWF_FIELD(hwf_library_error, operation, "describe or measure."),
    HWF_FIELD(hwf_library_error, code, "The vendor's number for it; null for a hang or a crash."),
    HWF_FIELD(hwf_library_error, name,
              "The vendor's name for it, like CUDA_ERROR_SYSTEM_NOT_READY; or timeout or crash."),
    HWF_FIELD(hwf_library_error, message, "What happened, in words."),
    HWF_ENUM(hwf_library_error, cause, hwf_error_cause_names,
             "node where jobs would fail too; own for a lack of rights, memory or a function, or a busy GPU."),
    HWF_FIELD(hwf_library_error, count, "How often the operation has failed in a row."),
    HWF_FIELD(hwf_library_error, occurred_at, "When it last failed."),
    {0},
};

HWF_DEFINE_RECORD(hwf_gpus, "Gpus") = {
    HWF_RECORDS(hwf_gpus, gpus, hwf_gpu, "One for each physical PCI device, ascending by address."),
    HWF_RECORDS(hwf_gpus, backends, hwf_backend, "The vendor libraries."),
    HWF_RECORDS(hwf_gpus, errors, hwf_library_error, "Operations that failed, and have not succeeded since."),
    {0},
};

bool hwf_backend_has_failed(const struct hwf_backend *backend)
{
    return backend->status == HWF_BACKEND_FAILED || backend->status == HWF_BACKEND_TIMEOUT;
}
