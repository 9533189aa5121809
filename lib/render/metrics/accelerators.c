/* GPUs, OpenCL devices and processing-in-memory modules. */
#include "base/text.h"
#include "render/metrics/metrics.h"

static void add_capacity(struct hwf_metrics *metrics, const struct hwf_gpu *gpu, const char *const *labels)
{
    hwf_metrics_integer(metrics, "gpu_memory_bytes", "The GPU's memory.", gpu->memory_bytes, labels);
    hwf_metrics_integer(metrics, "gpu_compute_units", "Its multiprocessors or compute units.", gpu->compute_units,
                        labels);
    hwf_metrics_integer(metrics, "gpu_max_clock_hertz", "Its highest clock.", gpu->max_clock_hz, labels);
    hwf_metrics_number(metrics, "gpu_power_limit_watts", "Its enforced power limit.", gpu->power_limit_watts, labels);
    if (gpu->partitions.known)
        hwf_metrics_integer(metrics, "gpu_partitions", "Its MIG slices or AMD partitions.",
                            hwf_integer(gpu->partitions.count), labels);
}

static void add_links(struct hwf_metrics *metrics, const struct hwf_gpu *gpu, const char *const *labels)
{
    hwf_metrics_integer(metrics, "gpu_pcie_generation", "The PCIe generation in use, which an idle link may lower.",
                        gpu->pcie.generation, labels);
    hwf_metrics_integer(metrics, "gpu_pcie_max_generation", "The GPU's highest PCIe generation.",
                        gpu->pcie.max_generation, labels);
    hwf_metrics_integer(metrics, "gpu_pcie_lanes", "PCIe lanes in use.", gpu->pcie.width, labels);
    hwf_metrics_integer(metrics, "gpu_pcie_max_lanes", "The GPU's PCIe lanes.", gpu->pcie.max_width, labels);
    hwf_metrics_integer(metrics, "gpu_active_links", "NVLink or XGMI links that are up.", gpu->active_links, labels);
    hwf_metrics_flag(metrics, "gpu_busy", "Whether the GPU was working when its link was read.", gpu->busy, labels);
}

static void add_faults(struct hwf_metrics *metrics, const struct hwf_gpu *gpu, const char *const *labels)
{
    static const char errors_help[] = "Memory errors since the driver was loaded.";
    const char *address = gpu->pci_address;

    hwf_metrics_counter(metrics, "gpu_ecc_errors_total", errors_help, gpu->ecc.corrected,
                        HWF_LABELS("pci_address", address, "type", "corrected"));
    hwf_metrics_counter(metrics, "gpu_ecc_errors_total", errors_help, gpu->ecc.uncorrected,
                        HWF_LABELS("pci_address", address, "type", "uncorrected"));
    hwf_metrics_flag(metrics, "gpu_ecc_enabled", "Whether ECC is on.", gpu->ecc.enabled, labels);
    hwf_metrics_integer(metrics, "gpu_remapped_rows", "Memory rows that were replaced.", gpu->ecc.remapped_rows,
                        labels);
    HWF_EACH(reason, gpu->throttle_reasons)
        if (!hwf_text_equal(*reason, "idle"))
            hwf_metrics_info(metrics, "gpu_throttled", "A reason, other than idleness, why its clock is held down.",
                             HWF_LABELS("pci_address", address, "reason", *reason));
}

static void add_gpu(struct hwf_metrics *metrics, const struct hwf_gpu *gpu)
{
    const char *const *labels = HWF_LABELS("pci_address", gpu->pci_address);

    hwf_metrics_info(
        metrics, "gpu_info", "A GPU.",
        HWF_LABELS("pci_address", gpu->pci_address, "vendor", gpu->vendor, "model", gpu->model, "uuid", gpu->uuid));
    hwf_metrics_info(metrics, "gpu_driver_info", "A GPU's driver, firmware and architecture.",
                     HWF_LABELS("pci_address", gpu->pci_address, "driver", gpu->driver, "version", gpu->driver_version,
                                "firmware_version", gpu->firmware_version, "architecture", gpu->architecture,
                                "compute_capability", gpu->compute_capability));
    hwf_metrics_integer(metrics, "gpu_numa_node", "The NUMA node nearest to the GPU.", gpu->numa_node, labels);
    add_capacity(metrics, gpu, labels);
    add_links(metrics, gpu, labels);
    add_faults(metrics, gpu, labels);
}

void hwf_metrics_gpus(struct hwf_metrics *metrics, const struct hwf_facts *facts)
{
    const struct hwf_gpus *gpus = &facts->gpus;

    if (gpus->gpus.known)
        hwf_metrics_integer(metrics, "gpus", "Physical GPUs.", hwf_integer(gpus->gpus.count), NULL);
    HWF_EACH(gpu, gpus->gpus)
        add_gpu(metrics, gpu);
    HWF_EACH(backend, gpus->backends) {
        hwf_metrics_info(metrics, "gpu_backend_status", "How the last probe of a vendor library ended.",
                         HWF_LABELS("backend", backend->name, "status", hwf_backend_status_names[backend->status]));
        hwf_metrics_time(metrics, "gpu_backend_observed_timestamp_seconds",
                         "When the library gave the answer that is in use.", backend->observed_at,
                         HWF_LABELS("backend", backend->name));
    }
}

void hwf_metrics_opencl(struct hwf_metrics *metrics, const struct hwf_facts *facts)
{
    int64_t count = 0;

    HWF_EACH(platform, facts->opencl.platforms)
        HWF_EACH(device, platform->devices) {
            struct hwf_short_text id = hwf_opencl_device_id(platform, device);

            hwf_metrics_info(metrics, "opencl_device_info", "An OpenCL device.",
                             HWF_LABELS("device", id.text, "platform", platform->name, "name", device->name, "type",
                                        device->type, "driver_version", device->driver_version, "pci_address",
                                        device->pci_address));
            count++;
        }
    if (facts->opencl.platforms.known)
        hwf_metrics_integer(metrics, "opencl_devices", "OpenCL devices of all platforms.", hwf_integer(count), NULL);
}

/* A machine has up to 40 ranks, all alike, so each rank's facts stay in JSON. */
void hwf_metrics_pim(struct hwf_metrics *metrics, const struct hwf_facts *facts)
{
    const struct hwf_pim *pim = &facts->pim;

    hwf_metrics_integer(metrics, "pim_ranks", "UPMEM ranks.", pim->counts.ranks, NULL);
    if (pim->ranks.count == 0)
        return;
    hwf_metrics_integer(metrics, "pim_dpu_slots", "Places for a DPU, working or not.", pim->counts.dpu_slots, NULL);
    hwf_metrics_integer(metrics, "pim_working_dpus", "DPUs that work.", pim->counts.working_dpus, NULL);
    hwf_metrics_integer(metrics, "pim_memory_bytes", "The memory of all DPU slots.", hwf_pim_memory_bytes(pim), NULL);
}
