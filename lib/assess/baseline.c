#include "assess/baseline.h"

#include "assess/class.h"
#include "assess/links.h"
#include "base/text.h"
#include "model/serial_numbers.h"

HWF_DEFINE_RECORD(hwf_baseline, "Baseline") = {
    HWF_FIELD(hwf_baseline, class, "The class that the machine had, whatever the configuration pins."),
    HWF_FIELD(hwf_baseline, taken_at, "When it was taken."),
    HWF_FIELD(hwf_baseline, accepted, "Whether an operator accepted it, rather than hwfacts taking it by itself."),
    HWF_RECORD(hwf_baseline, machine, hwf_identity, "Which machine it describes."),
    HWF_RECORD(hwf_baseline, topology, hwf_topology, "Its CPUs and memory, without the finer structure."),
    HWF_RECORD(hwf_baseline, gpus, hwf_gpus, "Its GPUs, without counters and load."),
    HWF_FIELD(hwf_baseline, gpus_on_bus, "The GPUs that the PCI tree showed. Only a probe can tell of the others."),
    HWF_RECORD(hwf_baseline, devices, hwf_devices, "Its cards, memory modules and firmware."),
    HWF_RECORD(hwf_baseline, pim, hwf_pim, "Its processing-in-memory modules."),
    HWF_RECORDS(hwf_baseline, figures, hwf_figure, "What it could do. Each joins when it is first measured."),
    HWF_FIELD(hwf_baseline, working_libraries, "The vendor libraries that have answered beside a GPU."),
    HWF_FIELD(hwf_baseline, crash_kernel_bytes, "The memory that was reserved for a crash kernel."),
    HWF_FIELD(hwf_baseline, memory_limits, "The words of the kernel's command line that limited its memory."),
    HWF_FIELD(hwf_baseline, boot_id, "The boot in which it was taken."),
    HWF_FIELD(hwf_baseline, uptime_seconds, "How old that boot was."),
    HWF_FIELD(hwf_baseline, added, "The parts that joined it later."),
    HWF_FIELD(hwf_baseline, gpu_addresses, "Where each of its GPUs was last seen; empty for one that has not moved."),
    HWF_FIELD(hwf_baseline, card_addresses, "The same for its cards."),
    {0},
};

/* Every field may be unknown, so an emptied file would otherwise pass for a machine of which nothing is expected. */
const struct hwf_state_format hwf_baseline_format = {"baseline", 1, &hwf_baseline_record, .required_key = "taken_at",
                                                     .protected = true};

/* Makes the list unknown. */
#define FORGET(list, clear_item) \
    do { \
        HWF_EACH(item_, list) \
            clear_item(item_); \
        free((list).items); \
        memset(&(list), 0, sizeof(list)); \
    } while (0)

static void forget_fine_structure(struct hwf_topology *topology)
{
    hwf_strings_clear(&topology->cpu.features);
    FORGET(topology->dies, hwf_cpu_group_clear);
    FORGET(topology->clusters, hwf_cpu_group_clear);
    FORGET(topology->cores, hwf_core_clear);
    FORGET(topology->caches, hwf_cache_clear);
}

void hwf_gpu_forget_the_moment(struct hwf_gpu *gpu)
{
    hwf_link_forget_idle_speed(&gpu->pcie, hwf_gpu_load(gpu));
    hwf_strings_clear(&gpu->throttle_reasons);
    free(HWF_TAKE(gpu->recovery_action));
    gpu->busy = (struct hwf_flag){0};
    gpu->ecc = (struct hwf_gpu_ecc){.enabled = gpu->ecc.enabled};
}

static void forget_the_moment(struct hwf_baseline *baseline)
{
    HWF_EACH(gpu, baseline->gpus.gpus)
        hwf_gpu_forget_the_moment(gpu);
    HWF_EACH(card, baseline->devices.devices)
        hwf_link_forget_idle_speed(&card->pcie, hwf_card_load(card));
    FORGET(baseline->gpus.backends, hwf_backend_clear);
    FORGET(baseline->gpus.errors, hwf_library_error_clear);
    FORGET(baseline->devices.ecc, hwf_memory_errors_clear);
}

static int list_gpus_on_bus(const struct hwf_gpus *gpus, const struct hwf_readings *readings, struct hwf_strings *ret)
{
    ret->known = true;
    HWF_EACH(gpu, gpus->gpus)
        if (gpu->pci_address && hwf_strings_contain(&readings->pci_addresses, gpu->pci_address) &&
            hwf_strings_add(ret, gpu->pci_address) < 0)
            return -ENOMEM;
    return 0;
}

int hwf_baseline_take(const struct hwf_facts *facts, const struct hwf_readings *readings, bool accepted,
                      struct hwf_time now, struct hwf_baseline *ret)
{
    *ret = (struct hwf_baseline){
        .class = hwf_class_of(facts),
        .taken_at = now,
        .accepted = accepted,
        .crash_kernel_bytes = hwf_integer(readings->crash_kernel_bytes),
        .memory_limits = hwf_text_fact(readings->command_line.memory_limits),
        .boot_id = hwf_text_fact(readings->boot_id),
        .uptime_seconds = hwf_number(readings->uptime_seconds > 0 ? readings->uptime_seconds : NAN),
    };

    if (!ret->class || hwf_record_fill(&hwf_identity_record, &ret->machine, &readings->identity) < 0 ||
        hwf_record_fill(&hwf_topology_record, &ret->topology, &facts->topology) < 0 ||
        hwf_record_fill(&hwf_gpus_record, &ret->gpus, &facts->gpus) < 0 ||
        list_gpus_on_bus(&facts->gpus, readings, &ret->gpus_on_bus) < 0 ||
        hwf_record_fill(&hwf_devices_record, &ret->devices, &facts->devices) < 0 ||
        hwf_record_fill(&hwf_pim_record, &ret->pim, &facts->pim) < 0 ||
        hwf_figures_join(&ret->figures, NULL, &facts->calibration, accepted ? HWF_FIGURE_RECENT : HWF_FIGURE_FIRST) <
            0) {
        hwf_baseline_clear(ret);
        return -ENOMEM;
    }
    forget_fine_structure(&ret->topology);
    forget_the_moment(ret);
    hwf_drop_serial_numbers(&hwf_baseline_record, ret);
    return 0;
}

bool hwf_baseline_is_of_this_boot(const struct hwf_baseline *baseline, const struct hwf_readings *readings)
{
    return baseline->uptime_seconds.known && readings->uptime_seconds >= baseline->uptime_seconds.value &&
           hwf_text_equal(baseline->boot_id, readings->boot_id);
}

bool hwf_baseline_has_added(const struct hwf_baseline *baseline, enum hwf_part_type type, const char *address)
{
    return hwf_strings_contain(&baseline->added, hwf_part_named(type, address).text);
}
