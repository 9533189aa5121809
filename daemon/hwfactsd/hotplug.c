#include "hotplug.h"

#if __has_include(<systemd/sd-device.h>)
#include <systemd/sd-device.h>

#include "base/text.h"
#include "base/timer.h"

/* Events come in bursts: one for each CPU of a socket, or each 128 MiB of a memory module. */
#define SETTLE_USEC (500 * HWF_MSEC)

static const struct subsystem {
    const char *name;
    bool concerns_probes;
} subsystems[] = {
    {"cpu"}, {"memory"}, {"node"}, {"net"}, {"infiniband"}, {"nvme"}, {"dpu_rank"}, {"pci", true}, {"kfd", true},
};

struct hotplug {
    struct hwf_node *node;
    sd_device_monitor *monitor;
    sd_event_source *timer;
    bool force_probes;
};

static int on_settled(HWF_UNUSED sd_event_source *source, HWF_UNUSED uint64_t usec, void *userdata)
{
    struct hotplug *hotplug = userdata;

    hwf_node_refresh(hotplug->node, hotplug->force_probes);
    hotplug->force_probes = false;
    return 0;
}

static int on_device(HWF_UNUSED sd_device_monitor *monitor, sd_device *device, void *userdata)
{
    struct hotplug *hotplug = userdata;
    const char *subsystem = NULL, *path = NULL;

    sd_device_get_subsystem(device, &subsystem);
    sd_device_get_devpath(device, &path);
    /* Every container that starts brings one of these. */
    if (hwf_text_after(path, "/devices/virtual/net/"))
        return 0;

    for (size_t i = 0; i < HWF_COUNT(subsystems); i++)
        hotplug->force_probes |= subsystems[i].concerns_probes && hwf_text_equal(subsystems[i].name, subsystem);
    hwf_timer_hasten(hotplug->timer, SETTLE_USEC);
    return 0;
}

HWF_DEFINE_CLEANUP(struct hotplug *, hotplug_free)

int hotplug_new(sd_event *event, struct hwf_node *node, struct hotplug **ret)
{
    HWF_CLEANUP(hotplug_freep) struct hotplug *hotplug = calloc(1, sizeof *hotplug);

    if (!hotplug)
        return -ENOMEM;
    hotplug->node = node;

    int r = sd_device_monitor_new(&hotplug->monitor);
    for (size_t i = 0; r >= 0 && i < HWF_COUNT(subsystems); i++)
        r = sd_device_monitor_filter_add_match_subsystem_devtype(hotplug->monitor, subsystems[i].name, NULL);
    if (r >= 0)
        r = hwf_timer_new(event, on_settled, hotplug, &hotplug->timer);
    if (r >= 0)
        r = sd_device_monitor_attach_event(hotplug->monitor, event);
    if (r >= 0)
        r = sd_device_monitor_start(hotplug->monitor, on_device, hotplug);
    if (r >= 0)
        *ret = HWF_TAKE(hotplug);
    return r;
}

void hotplug_free(struct hotplug *hotplug)
{
    if (!hotplug)
        return;
    sd_device_monitor_unref(hotplug->monitor);
    sd_event_source_disable_unref(hotplug->timer);
    free(hotplug);
}
#else
int hotplug_new(HWF_UNUSED sd_event *event, HWF_UNUSED struct hwf_node *node, HWF_UNUSED struct hotplug **ret)
{
    return -ENOTSUP;
}

void hotplug_free(HWF_UNUSED struct hotplug *hotplug)
{
}
#endif
