/* What can be said of a device's users without a vendor's library. */
#include "base/text.h"
#include "probe/accelerators.h"

#define KFD_PROCESSES "sys/class/kfd/kfd/proc"

/* A monitoring tool opens KFD too, but takes no memory. */
static bool holds_memory(const struct hwf_root *root, const char *process)
{
    HWF_AUTO_STRINGS struct hwf_strings files = hwf_root_list(root, KFD_PROCESSES "/%s", process);
    bool told = false;

    HWF_EACH(file, files) {
        if (!hwf_text_after(*file, "vram_"))
            continue;
        struct hwf_integer bytes = hwf_root_integer(root, KFD_PROCESSES "/%s/%s", process, *file);
        if (!bytes.known || bytes.value > 0)
            return true;
        told = true;
    }
    return !told;
}

struct hwf_flag hwf_kfd_has_other_users(const struct hwf_root *root, bool holding_context)
{
    HWF_AUTO_STRINGS struct hwf_strings processes = hwf_root_list(root, KFD_PROCESSES);
    size_t ours_under_another_id = holding_context, users = 0;

    if (!processes.known)
        return (struct hwf_flag){0};
    HWF_EACH(process, processes) {
        if (strtol(*process, NULL, 10) == getpid())
            ours_under_another_id = 0;
        else
            users += holds_memory(root, *process);
    }
    return hwf_flag(users > ours_under_another_id);
}

/* KFD knows nothing of graphics work, but the load shows it. Reading the load would wake a sleeping GPU. */
static bool amd_gpu_works(const struct hwf_root *root, const char *address)
{
    HWF_AUTO_FREE char *power = hwf_root_text(root, "sys/bus/pci/devices/%s/power/runtime_status", address);

    if (hwf_text_after(power, "suspend"))
        return false;
    return hwf_root_integer(root, "sys/bus/pci/devices/%s/gpu_busy_percent", address).value > 0;
}

bool hwf_accelerator_shows_users(const struct hwf_accelerator *accelerator, bool kfd_answers)
{
    return hwf_text_equal(accelerator->vendor, "amd") ? kfd_answers : accelerator->busy.known;
}

bool hwf_accelerator_is_idle(const struct hwf_root *root, const struct hwf_accelerator *accelerator,
                             struct hwf_error *reason)
{
    struct hwf_flag busy = accelerator->on_host ? hwf_flag(false) : accelerator->busy;

    if (hwf_text_equal(accelerator->vendor, "amd") && accelerator->pci_address) {
        busy = hwf_kfd_has_other_users(root, false);
        if (busy.known && !busy.value)
            busy.value = amd_gpu_works(root, accelerator->pci_address);
    }
    if (!busy.known)
        hwf_error_set(reason, "cannot see who uses %s", accelerator->device);
    else if (busy.value)
        hwf_error_set(reason, "%s is in use", accelerator->device);
    return busy.known && !busy.value;
}
