/* GPUs, OpenCL devices and processing-in-memory modules. */
#include <inttypes.h>

#include "base/cleanup.h"
#include "base/cpus.h"
#include "base/text.h"
#include "render/show/show.h"

/* One item of a line. It is left out where its text is NULL or empty. */
struct item {
    const char *before, *text, *after;
};

static void show_items(struct hwf_screen *screen, const char *label, const struct item *items)
{
    struct hwf_buffer line = {0};

    for (; items->before; items++)
        if (items->text && *items->text)
            hwf_buffer_joinf(&line, ", ", "%s%s%s", items->before, items->text, items->after ? items->after : "");
    hwf_screen_flush(screen, HWF_TONE_PLAIN, label, &line);
}

#define SHOW_ITEMS(screen, label, ...) show_items(screen, label, (const struct item[]){__VA_ARGS__, {0}})

static const char *name_of(const struct hwf_gpu *gpu)
{
    return gpu->model ? gpu->model : gpu->architecture ? gpu->architecture : gpu->pci_id ? gpu->pci_id : "unnamed GPU";
}

static struct hwf_short_text count_if_any(struct hwf_integer count)
{
    return hwf_integer_text(hwf_integer_scale(count, 1));
}

static const char *on_or_off(struct hwf_flag flag)
{
    return !flag.known ? NULL : flag.value ? "on" : "off";
}

static void show_identity(struct hwf_screen *screen, const struct hwf_gpu *gpu)
{
    HWF_AUTO_FREE char *cpus = hwf_cpus_format(gpu->cpus);

    SHOW_ITEMS(screen, "Chip", {"", gpu->vendor}, {"", gpu->pci_id}, {"", gpu->architecture},
               {"compute capability ", gpu->compute_capability});
    SHOW_ITEMS(screen, "Identity", {"", gpu->uuid}, {"serial number ", gpu->serial_number});
    SHOW_ITEMS(screen, "Driver", {"", gpu->driver}, {"version ", gpu->driver_version}, {"", gpu->device_file},
               {"firmware ", gpu->firmware_version});
    SHOW_ITEMS(screen, "Modes", {"persistence ", on_or_off(gpu->persistence_mode)},
               {"virtualization ", gpu->virtualization});
    SHOW_ITEMS(screen, "Nearest", {"slot ", gpu->slot}, {"NUMA node ", hwf_integer_text(gpu->numa_node).text},
               {"CPUs ", cpus}, {"network card ", gpu->nearest_network_card});
}

static void show_capacity(struct hwf_screen *screen, const struct hwf_gpu *gpu)
{
    const struct hwf_gpu_ecc *ecc = &gpu->ecc;

    SHOW_ITEMS(screen, "Compute", {"", hwf_integer_text(gpu->compute_units).text, " units"},
               {"up to ", hwf_hertz_text(gpu->max_clock_hz).text},
               {"limited to ", hwf_si_text(gpu->power_limit_watts, "W").text},
               {"",
                gpu->default_power_limit_watts.value == gpu->power_limit_watts.value
                    ? NULL
                    : hwf_si_text(gpu->default_power_limit_watts, "W").text,
                " by default"});
    SHOW_ITEMS(screen, "Kernels", {"warps of ", hwf_integer_text(gpu->warp_size).text},
               {"", hwf_integer_text(gpu->max_threads_per_block).text, " threads a block"},
               {"", hwf_bytes_text(gpu->shared_memory_per_block_bytes).text, " shared"},
               {"", hwf_integer_text(gpu->max_grid_size_x).text, " blocks in x"});
    SHOW_ITEMS(screen, "Memory", {"", hwf_bytes_text(gpu->memory_bytes).text},
               {"", gpu->shares_host_memory.value ? "shared with the host" : NULL},
               {"up to ", hwf_si_text(gpu->memory_bytes_per_second, "B/s").text}, {"ECC ", on_or_off(ecc->enabled)},
               {"", hwf_integer_text(ecc->corrected).text, " corrected"},
               {"", hwf_integer_text(ecc->uncorrected).text, " uncorrected"},
               {"", count_if_any(ecc->deferred).text, " deferred"},
               {"", hwf_integer_text(ecc->remapped_rows).text, " rows remapped"},
               {"", ecc->remap_pending.value ? "a remapping waits for a reset" : NULL},
               {"", ecc->remap_failed.value ? "a remapping failed" : NULL});
    SHOW_ITEMS(screen, "Lifetime", {"", hwf_integer_text(ecc->lifetime_corrected).text, " corrected"},
               {"", hwf_integer_text(ecc->lifetime_uncorrected).text, " uncorrected"},
               {"", hwf_integer_text(ecc->retired_pages).text, " pages retired"},
               {"", ecc->worn_out.value ? "past the vendor's limit for a replacement" : NULL});
}

/* Like " gen 4 x16". */
static struct hwf_short_text link_text(struct hwf_integer generation, struct hwf_integer width)
{
    return hwf_format_short("%s%s%s%s", generation.known ? " gen " : "", hwf_integer_text(generation).text,
                            width.known ? " x" : "", hwf_integer_text(width).text);
}

static struct hwf_short_text count_partitions(const struct hwf_gpu *gpu)
{
    return count_if_any(hwf_integer(gpu->partitions.count));
}

static void show_links(struct hwf_screen *screen, const struct hwf_gpu *gpu)
{
    HWF_AUTO_BUFFER struct hwf_buffer peers = {0};
    bool limited = hwf_pcie_is_limited_above(&gpu->pcie);

    SHOW_ITEMS(screen, "PCIe", {"now", link_text(gpu->pcie.generation, gpu->pcie.width).text},
               {"GPU can do", link_text(gpu->pcie.max_generation, gpu->pcie.max_width).text},
               {"slot", limited ? "" : link_text(gpu->pcie.slot_max_generation, gpu->pcie.slot_max_width).text},
               {"limited on the way to the CPU to",
                limited ? link_text(gpu->pcie.path_generation, gpu->pcie.path_width).text : ""},
               {"", count_if_any(gpu->pcie_replays).text, " replays"});
    HWF_EACH(peer, gpu->peers) {
        hwf_buffer_join(&peers, ", ", peer->pci_address ? peer->pci_address : "a switch");
        if (peer->links.value > 1)
            hwf_buffer_printf(&peers, " (%" PRId64 " links)", peer->links.value);
    }
    SHOW_ITEMS(screen, hwf_text_equal(gpu->vendor, "amd") ? "XGMI" : "NVLink", {"", peers.data},
               {"hive ", gpu->xgmi_hive}, {"fabric ", gpu->fabric_state});
}

static void show_state(struct hwf_screen *screen, const struct hwf_gpu *gpu)
{
    struct hwf_buffer line = {0};

    if (gpu->fault)
        hwf_screen_toned_field(screen, HWF_TONE_BAD, "Fault", "%s", gpu->fault);
    if (gpu->listed.known && !gpu->listed.value)
        hwf_screen_toned_field(screen, HWF_TONE_WARNING, "Unlisted", "%s does not list it",
                               hwf_text_equal(gpu->vendor, "amd") ? "KFD" : "NVML");
    if (gpu->recovery_action && !hwf_text_equal(gpu->recovery_action, "none"))
        hwf_screen_toned_field(screen, HWF_TONE_BAD, "Recovery", "the driver asks for %s", gpu->recovery_action);
    if (gpu->suspended.value || gpu->busy.known)
        hwf_buffer_add(&line, gpu->suspended.value ? "asleep" : gpu->busy.value ? "busy" : "not busy");
    HWF_EACH(reason, gpu->throttle_reasons)
        if (!hwf_text_equal(*reason, "idle"))
            hwf_buffer_joinf(&line, ", ", "throttled by %s", *reason);
    hwf_screen_flush(screen, HWF_TONE_PLAIN, "State", &line);
    SHOW_ITEMS(screen, "Partitions", {"", count_partitions(gpu).text}, {"mode ", gpu->partition_mode});
    HWF_EACH(partition, gpu->partitions)
        SHOW_ITEMS(screen, "", {"", partition->name}, {"", hwf_integer_text(partition->compute_units).text, " units"},
                   {"", hwf_bytes_text(partition->memory_bytes).text}, {"", partition->uuid},
                   {"", partition->device_file});
}

static void show_backends(struct hwf_screen *screen, const struct hwf_gpus *gpus)
{
    static const enum hwf_tone tones[] = {
        [HWF_BACKEND_PENDING] = HWF_TONE_PLAIN, [HWF_BACKEND_OK] = HWF_TONE_GOOD,
        [HWF_BACKEND_ABSENT] = HWF_TONE_FAINT,  [HWF_BACKEND_FAILED] = HWF_TONE_BAD,
        [HWF_BACKEND_TIMEOUT] = HWF_TONE_BAD,
    };

    if (gpus->backends.count > 0)
        hwf_screen_heading(screen, "Vendor libraries");
    HWF_EACH(backend, gpus->backends) {
        HWF_AUTO_BUFFER struct hwf_buffer line = {0};

        hwf_buffer_add(&line, hwf_backend_status_names[backend->status]);
        if (backend->detail)
            hwf_buffer_printf(&line, ": %s", backend->detail);
        if (backend->status != HWF_BACKEND_ABSENT && backend->observed_at.known && screen->now.known) {
            int64_t age = HWF_MAX(screen->now.usec - backend->observed_at.usec, 0) / HWF_SECOND * HWF_SECOND;

            if (age > 0)
                hwf_buffer_printf(&line, " (answer of %s ago)", hwf_format_duration(age).text);
        }
        hwf_screen_flush(screen, tones[backend->status], backend->name ? backend->name : "?", &line);
    }
}

static void show_errors(struct hwf_screen *screen, const struct hwf_gpus *gpus)
{
    if (gpus->errors.count > 0)
        hwf_screen_heading(screen, "Errors of the libraries");
    HWF_EACH(error, gpus->errors) {
        HWF_AUTO_BUFFER struct hwf_buffer line = {0};

        hwf_buffer_printf(&line, "cannot %s %s", error->operation ? error->operation : "use",
                          error->pci_address ? error->pci_address : "its devices");
        if (error->count > 1)
            hwf_buffer_printf(&line, ", %" PRId64 " times in a row", error->count);
        if (error->name)
            hwf_buffer_printf(&line, " (%s)", error->name);
        if (error->message)
            hwf_buffer_printf(&line, ": %s", error->message);
        hwf_screen_flush(screen, error->cause == HWF_CAUSE_NODE ? HWF_TONE_BAD : HWF_TONE_WARNING,
                         error->backend ? error->backend : "?", &line);
    }
}

void hwf_show_gpus(struct hwf_screen *screen, const struct hwf_facts *facts)
{
    const struct hwf_gpus *gpus = &facts->gpus;

    if (gpus->gpus.count == 0) {
        hwf_screen_heading(screen, "GPUs");
        hwf_screen_line(screen, HWF_TONE_FAINT, "%s", gpus->gpus.known ? "None." : "Not known: there is no PCI tree.");
    }
    HWF_EACH(gpu, gpus->gpus) {
        hwf_screen_heading(screen, "GPU %s: %s", gpu->pci_address ? gpu->pci_address : "?", name_of(gpu));
        show_identity(screen, gpu);
        show_capacity(screen, gpu);
        show_links(screen, gpu);
        show_state(screen, gpu);
    }
    show_backends(screen, gpus);
    show_errors(screen, gpus);
}

static bool are_alike(const struct hwf_gpu *a, const struct hwf_gpu *b)
{
    return hwf_text_equal(name_of(a), name_of(b)) && a->memory_bytes.value == b->memory_bytes.value &&
           a->partitions.count == b->partitions.count && hwf_text_equal(a->driver_version, b->driver_version) &&
           hwf_text_equal(a->fault, b->fault);
}

/* How many are like GPU; 0 where one of them stands before it. */
static size_t count_alike(const struct hwf_gpus *gpus, const struct hwf_gpu *gpu)
{
    size_t count = 0;

    HWF_EACH(other, gpus->gpus) {
        if (other < gpu && are_alike(other, gpu))
            return 0;
        count += are_alike(other, gpu);
    }
    return count;
}

void hwf_brief_gpus(struct hwf_screen *screen, const struct hwf_facts *facts)
{
    const struct hwf_gpus *gpus = &facts->gpus;

    HWF_EACH(gpu, gpus->gpus) {
        size_t count = count_alike(gpus, gpu);

        if (count > 0)
            SHOW_ITEMS(screen, gpu == gpus->gpus.items ? "GPUs" : "",
                       {hwf_format_short("%zu x ", count).text, name_of(gpu)},
                       {"", hwf_bytes_text(gpu->memory_bytes).text}, {"", count_partitions(gpu).text, " partitions"},
                       {"driver ", gpu->driver_version}, {"", gpu->fault});
    }
    HWF_EACH(backend, gpus->backends)
        if (hwf_backend_has_failed(backend))
            hwf_screen_toned_field(screen, HWF_TONE_WARNING, "Probe", "%s: %s", backend->name ? backend->name : "?",
                                   backend->detail ? backend->detail : hwf_backend_status_names[backend->status]);
}

static const char *yes_or_no(struct hwf_flag flag)
{
    return !flag.known ? NULL : flag.value ? "yes" : "no";
}

static void show_platform(struct hwf_screen *screen, const struct hwf_opencl_platform *platform)
{
    hwf_screen_heading(screen, "OpenCL platform %" PRId64, platform->index);
    hwf_screen_text(screen, "Name", platform->name);
    hwf_screen_text(screen, "Vendor", platform->vendor);
    hwf_screen_text(screen, "Version", platform->version);
    if (platform->devices.count == 0)
        hwf_screen_text(screen, "Devices", platform->devices.known ? "none" : "not known");

    HWF_EACH(device, platform->devices) {
        hwf_screen_heading(screen, "Device %s", hwf_opencl_device_id(platform, device).text);
        hwf_screen_text(screen, "Name", device->name);
        hwf_screen_text(screen, "Board", device->board_name);
        hwf_screen_text(screen, "Type", device->type);
        hwf_screen_text(screen, "Vendor", device->vendor);
        hwf_screen_text(screen, "PCI address", device->pci_address);
        hwf_screen_text(screen, "Version", device->device_version);
        hwf_screen_text(screen, "Driver", device->driver_version);
        hwf_screen_text(screen, "Units", hwf_integer_text(device->compute_units).text);
        hwf_screen_text(screen, "Clock", hwf_hertz_text(device->max_clock_hz).text);
        hwf_screen_text(screen, "Memory", hwf_bytes_text(device->memory_bytes).text);
        hwf_screen_text(screen, "Local memory", hwf_bytes_text(device->local_memory_bytes).text);
        SHOW_ITEMS(screen, "Work group", {"up to ", hwf_integer_text(device->max_work_group_size).text});
        hwf_screen_text(screen, "FP64", yes_or_no(device->fp64));
    }
}

void hwf_show_opencl(struct hwf_screen *screen, const struct hwf_facts *facts)
{

    HWF_EACH(platform, facts->opencl.platforms)
        show_platform(screen, platform);
    if (facts->opencl.platforms.count == 0) {
        hwf_screen_heading(screen, "OpenCL");
        hwf_screen_line(screen, HWF_TONE_FAINT, "%s", facts->opencl.platforms.known ? "No devices." : "Not known.");
    }
    HWF_EACH(backend, facts->gpus.backends)
        if (hwf_text_equal(backend->name, "opencl") && backend->detail)
            hwf_screen_line(screen, HWF_TONE_FAINT, "The probe says %s: %s", hwf_backend_status_names[backend->status],
                            backend->detail);
}

void hwf_brief_opencl(struct hwf_screen *screen, const struct hwf_facts *facts)
{
    HWF_AUTO_BUFFER struct hwf_buffer text = {0};

    HWF_EACH(platform, facts->opencl.platforms)
        if (platform->devices.count > 0)
            hwf_buffer_joinf(&text, ", ", "%s (%zu device%s)", platform->name ? platform->name : "unnamed platform",
                             platform->devices.count, platform->devices.count == 1 ? "" : "s");
    hwf_screen_text(screen, "OpenCL", text.data);
}

static void show_pim_counts(struct hwf_screen *screen, const char *label, const struct hwf_pim *pim)
{
    SHOW_ITEMS(screen, label,
               {"", hwf_format_short("%zu UPMEM rank", pim->ranks.count).text, pim->ranks.count == 1 ? "" : "s"},
               {"", hwf_integer_text(pim->counts.dpu_slots).text, " DPU slots"},
               {"", hwf_integer_text(pim->counts.working_dpus).text, " working"},
               {"", hwf_bytes_text(hwf_pim_memory_bytes(pim)).text});
}

void hwf_brief_pim(struct hwf_screen *screen, const struct hwf_facts *facts)
{
    if (facts->pim.ranks.count > 0)
        show_pim_counts(screen, "PIM", &facts->pim);
}

void hwf_show_pim(struct hwf_screen *screen, const struct hwf_facts *facts)
{
    const struct hwf_pim *pim = &facts->pim;
    struct hwf_table table =
        HWF_TABLE(">Rank", ">NUMA", ">Channel", ">DPU slots", ">MRAM each", ">Clock", "Module", "In use");

    hwf_screen_heading(screen, "Processing in memory");
    if (pim->ranks.count == 0) {
        hwf_screen_line(screen, HWF_TONE_FAINT, "%s", pim->ranks.known ? "No UPMEM ranks." : "Not known.");
        return;
    }
    show_pim_counts(screen, "Modules", pim);
    hwf_screen_text(screen, "Driver", pim->driver_version);
    HWF_EACH(rank, pim->ranks)
        HWF_CELLS(&table, hwf_integer_text(hwf_integer(rank->id)).text, hwf_integer_text(rank->numa_node).text,
                  hwf_integer_text(rank->channel).text, hwf_integer_text(rank->dpu_slots).text,
                  hwf_bytes_text(rank->mram_bytes_per_dpu).text, hwf_hertz_text(rank->clock_hz).text, rank->part_number,
                  yes_or_no(rank->in_use));
    hwf_screen_table(screen, NULL, &table);
}
