/* What can be said of a device's users without a vendor's library. */
#include "base/text.h"
#include "discover/gpu_drivers.h"
#include "probe/accelerators.h"
#include "probe/protocol.h"

#define KFD_PROCESSES "sys/class/kfd/kfd/proc"

struct hwf_kfd_ids hwf_kfd_ids_of(const struct hwf_root *root, const char *pci_address)
{
    struct hwf_kfd_nodes nodes = hwf_kfd_nodes_read(root);
    struct hwf_kfd_ids ids = {.looked_up = true};

    HWF_EACH(node, nodes) {
        bool is_part = hwf_text_equal(node->address.text, pci_address) ||
                       hwf_text_equal(hwf_gpu_address_base(node->address.text).text, pci_address);

        if (is_part && (!node->id.known || ids.count == HWF_COUNT(ids.items))) {
            ids.count = 0;
            break;
        }
        if (is_part)
            ids.items[ids.count++] = node->id.value;
    }
    free(nodes.items);
    return ids;
}

static bool is_among(const struct hwf_kfd_ids *ids, int64_t id)
{
    for (size_t i = 0; i < ids->count; i++)
        if (ids->items[i] == id)
            return true;
    return ids->count == 0;
}

/* On an MI300A a job may work in the host's memory alone, and then has nothing but its queues. */
static bool has_queue(const struct hwf_root *root, const char *process, const struct hwf_kfd_ids *ids)
{
    HWF_AUTO_STRINGS struct hwf_strings queues = hwf_root_list(root, KFD_PROCESSES "/%s/queues", process);

    HWF_EACH(queue, queues)
        if (is_among(ids, hwf_root_integer(root, KFD_PROCESSES "/%s/queues/%s/gpuid", process, *queue).value))
            return true;
    return false;
}

/* A monitoring tool opens KFD too, but takes no memory. A kernel that tells no sizes leaves every process a user. */
static bool holds_memory(const struct hwf_root *root, const char *process, const struct hwf_kfd_ids *ids)
{
    HWF_AUTO_STRINGS struct hwf_strings files = hwf_root_list(root, KFD_PROCESSES "/%s", process);
    bool told = false;

    HWF_EACH(file, files) {
        const char *id = hwf_text_after(*file, "vram_");

        told |= id != NULL;
        if (!id || !is_among(ids, strtoll(id, NULL, 10)))
            continue;
        struct hwf_integer bytes = hwf_root_integer(root, KFD_PROCESSES "/%s/%s", process, *file);
        if (!bytes.known || bytes.value > 0)
            return true;
    }
    return !told;
}

/* AMD's runtime takes a little of every GPU, so our probes on two of them would drive each other off. */
static bool is_our_probe(const struct hwf_root *root, const char *process)
{
    HWF_AUTO_FREE char *status = hwf_root_text(root, "proc/%s/stat", process);
    const char *state = hwf_text_after(hwf_text_after(status, process), " (" HWF_PROBE_PROGRAM ") ");
    long parent = state && *state ? strtol(state + 1, NULL, 10) : -1;

    return parent == getpid() || parent == getppid();
}

struct hwf_flag hwf_kfd_gpu_has_other_users(const struct hwf_root *root, const struct hwf_kfd_ids *ids,
                                            bool holding_context)
{
    HWF_AUTO_STRINGS struct hwf_strings processes = hwf_root_list(root, KFD_PROCESSES);
    size_t ours_under_another_id = holding_context, users = 0;

    if (!processes.known)
        return (struct hwf_flag){0};
    HWF_EACH(process, processes) {
        if (strtol(*process, NULL, 10) == getpid())
            ours_under_another_id = 0;
        else if (holds_memory(root, *process, ids) || has_queue(root, *process, ids))
            users += !is_our_probe(root, *process);
    }
    return hwf_flag(users > ours_under_another_id);
}

struct hwf_flag hwf_kfd_has_other_users(const struct hwf_root *root, bool holding_context)
{
    return hwf_kfd_gpu_has_other_users(root, &(struct hwf_kfd_ids){0}, holding_context);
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
        /* Finding its ids means reading every node, which a machine without users is spared. */
        if (busy.value) {
            struct hwf_kfd_ids ids = hwf_kfd_ids_of(root, accelerator->pci_address);

            busy = hwf_kfd_gpu_has_other_users(root, &ids, false);
        }
        if (busy.known && !busy.value)
            busy.value = amd_gpu_works(root, accelerator->pci_address);
    }
    if (!busy.known)
        hwf_error_set(reason, "cannot see who uses %s", accelerator->device);
    else if (busy.value)
        hwf_error_set(reason, "%s is in use", accelerator->device);
    return busy.known && !busy.value;
}
