#include "probe/backends.h"

#include "base/text.h"

#define MAX_PAUSE_USEC HWF_DAY
#define MAX_BACK_OFF_USEC (4 * HWF_HOUR)
/* A library fails for a while after a boot, until services such as the fabric manager are up. */
#define FREE_RETRIES 2

const struct hwf_backend_kind hwf_backend_kinds[HWF_BACKEND_COUNT] = {
    {"nvml", "nvidia", .described = true, .live = true},
    {"cuda", "nvidia", .described = true},
    {"hip", "amd", .described = true},
    {"opencl", NULL, .described = true},
    {"upmem"},
    {"host"},
};

static int64_t usual_pause_usec(const struct hwf_backend_kind *kind, const struct hwf_backend_history *history,
                                const struct hwf_probe_settings *settings)
{
    if (history->failures > 0) {
        int64_t back_off = settings->interval_usec << HWF_MIN(history->failures - 1, 10);

        return HWF_MAX(HWF_MIN(back_off, MAX_BACK_OFF_USEC), settings->interval_usec);
    }
    /* A library may be installed at any time, and nothing announces it. */
    if (history->status == HWF_BACKEND_ABSENT)
        return HWF_MAX(HWF_HOUR, settings->interval_usec);
    return kind->live ? settings->interval_usec : HWF_MAX(MAX_PAUSE_USEC, settings->interval_usec);
}

int64_t hwf_backend_pause_usec(const struct hwf_backend_kind *kind, const struct hwf_backend_history *history,
                               const struct hwf_probe_settings *settings)
{
    int64_t pause = usual_pause_usec(kind, history, settings);

    /* Refreshes come at about the interval too, and one that is a moment early must not be missed. */
    pause -= pause / 10;
    if (settings->cpu_share <= 0 || (history->failures > 0 && history->failures <= FREE_RETRIES))
        return pause;

    int64_t affordable = (int64_t)fmin(history->cpu_usec / settings->cpu_share, MAX_PAUSE_USEC);
    return HWF_MAX(pause, affordable);
}

const struct hwf_gpu *hwf_backend_sleeping_gpu(const struct hwf_backend_kind *kind, const struct hwf_gpus *gpus)
{
    HWF_EACH(gpu, gpus->gpus) {
        /* No library reaches a GPU that has no driver, or that waits for a virtual machine. */
        bool reachable = gpu->driver && !strstr(gpu->driver, "vfio");

        if (gpu->suspended.value && reachable && (!kind->vendor || hwf_text_equal(kind->vendor, gpu->vendor)))
            return gpu;
    }
    return NULL;
}
