#include "backends/gpu_bench/interference.h"

#include "base/text.h"

static bool is_of(const struct hwf_gpu_interference *interference, const char *vendor)
{
    return hwf_text_equal(interference->accelerator->vendor, vendor);
}

struct hwf_gpu_interference hwf_gpu_interference_start(const struct hwf_operation *call,
                                                       const struct hwf_accelerator *accelerator, bool yielding)
{
    struct hwf_gpu_interference interference = {
        call, accelerator, yielding && !accelerator->on_host, {accelerator->pci_address}};

    if (interference.yielding && is_of(&interference, "nvidia"))
        hwf_nvml_open(&interference.nvml, false, NULL);
    if (is_of(&interference, "amd"))
        hwf_root_open(NULL, &interference.root);
    return interference;
}

void hwf_gpu_interference_end(struct hwf_gpu_interference *interference)
{
    hwf_nvml_close(&interference->nvml);
    hwf_root_freep(&interference->root);
}

static struct hwf_flag has_other_users(const struct hwf_gpu_interference *interference, struct hwf_watched_gpu *gpu)
{
    if (is_of(interference, "amd")) {
        if (!gpu->kfd_ids.looked_up)
            gpu->kfd_ids = hwf_kfd_ids_of(interference->root, gpu->pci_address);
        return hwf_kfd_gpu_has_other_users(interference->root, &gpu->kfd_ids, gpu->holding_context);
    }
    if (!is_of(interference, "nvidia") || !gpu->pci_address)
        return (struct hwf_flag){0};

    void *device = hwf_nvml_find_device(&interference->nvml, gpu->pci_address);
    enum hwf_gpu_use use = hwf_nvml_use(&interference->nvml, device, gpu->holding_context, &gpu->desktop_processes);
    return (struct hwf_flag){use != HWF_GPU_USE_UNKNOWN, use == HWF_GPU_USE_OTHERS};
}

static int look_at(const struct hwf_gpu_interference *interference, struct hwf_watched_gpu *gpu, const char *name,
                   struct hwf_error *error)
{
    struct hwf_flag in_use = has_other_users(interference, gpu);

    if (!in_use.known)
        return HWF_FAIL(error, -EBUSY, "cannot see who uses %s", name);
    return in_use.value ? HWF_FAIL(error, -EBUSY, "another process uses %s", name) : 0;
}

int hwf_gpu_interference_check(struct hwf_gpu_interference *interference, struct hwf_error *error)
{
    if (interference->call->stopping)
        return HWF_FAIL(error, -ECANCELED, "asked to stop");
    if (!interference->yielding)
        return 0;

    int r = look_at(interference, &interference->own, interference->accelerator->device, error);
    if (r >= 0 && interference->peer.pci_address)
        r = look_at(interference, &interference->peer, interference->peer.pci_address, error);
    return r;
}
