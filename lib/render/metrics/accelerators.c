/* GPUs, OpenCL devices and processing-in-memory modules. */
#include "base/text.h"
#include "render/metrics/metrics.h"

#define ERRORS_HELP "Memory errors since the driver was loaded."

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
    const char *address = gpu->pci_address;

    hwf_metrics_counter(metrics, "gpu_ecc_errors_total", ERRORS_HELP, gpu->ecc.corrected,
                        HWF_LABELS("pci_address", address, "type", "corrected"));
    hwf_metrics_counter(metrics, "gpu_ecc_errors_total", ERRORS_HELP, gpu->ecc.uncorrected,
                        HWF_LABELS("pci_address", address, "type", "uncorrected"));
    hwf_metrics_flag(metrics, "gpu_ecc_enabled", "Whether ECC is on.", gpu->ecc.enabled, labels);
    hwf_metrics_integer(metrics, "gpu_remapped_rows", "Memory rows that were replaced.", gpu->ecc.remapped_rows,
                        labels);
    HWF_EACH(reason, gpu->throttle_reasons)
        if (!hwf_text_equal(*reason, "idle"))
            hwf_metrics_info(metrics, "gpu_throttled", "A reason, other than idleness, why its clock is held down.",
                             HWF_LABELS("pci_address", address, "reason", *reason));
}

/* A healthy GPU has none of these series, since eight GPUs leave few to spare. */
static void add_advice(struct hwf_metrics *metrics, const struct hwf_gpu *gpu)
{
    const char *address = gpu->pci_address;
    const char *const *labels = HWF_LABELS("pci_address", address);

    if (gpu->recovery_action && !hwf_text_equal(gpu->recovery_action, "none"))
        hwf_metrics_info(metrics, "gpu_recovery_needed", "What NVIDIA's driver asks for, while it does.",
                         HWF_LABELS("pci_address", address, "action", gpu->recovery_action));
    if (gpu->fabric_state && !hwf_text_equal(gpu->fabric_state, "ready"))
        hwf_metrics_info(metrics, "gpu_fabric_not_ready", "The state of a GPU that is not fully in its NVLink fabric.",
                         HWF_LABELS("pci_address", address, "state", gpu->fabric_state));
    if (gpu->ecc.deferred.value > 0)
        hwf_metrics_counter(metrics, "gpu_ecc_errors_total", ERRORS_HELP, gpu->ecc.deferred,
                            HWF_LABELS("pci_address", address, "type", "deferred"));
    if (gpu->ecc.lifetime_uncorrected.value > 0)
        hwf_metrics_counter(metrics, "gpu_ecc_lifetime_uncorrected_errors_total",
                            "Uncorrected errors in the life of the GPU, where it had any.",
                            gpu->ecc.lifetime_uncorrected, labels);
    if (gpu->ecc.retired_pages.value > 0)
        hwf_metrics_integer(metrics, "gpu_retired_pages", "Memory pages taken out of use, where there are any.",
                            gpu->ecc.retired_pages, labels);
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
    add_advice(metrics, gpu);
}

void hwf_metrics_gpus(struct hwf_metrics *metrics, const struct hwf_facts *facts)
{
    const struct hwf_gpus *gpus = &facts->gpus;

    if (gpus->gpus.known)
        hwf_metrics_integer(metrics, "gpus", "Physical GPUs.", hwf_integer(gpus->gpus.count), NULL);
    HWF_EACH(gpu, gpus->gpus)
        add_gpu(metrics, gpu);
    HWF_EACH(error, gpus->errors)
        hwf_metrics_integer(metrics, "gpu_library_failures",
                            "How often in a row a vendor library has failed, while it does.", hwf_integer(error->count),
                            HWF_LABELS("backend", error->backend, "operation", error->operation, "pci_address",
                                       error->pci_address, "error", error->name, "cause",
                                       hwf_error_cause_names[error->cause]));
    HWF_EACH(backend, gpus->backends) {
        hwf_metrics_info(metrics, "gpu_backend_status", "How the last probe of a vendor library ended.",
                         HWF_LABELS("backend", backend->name, "status", hwf_backend_status_names[backend->status]));
        if (backend->status != HWF_BACKEND_ABSENT)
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
