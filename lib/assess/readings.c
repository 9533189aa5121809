#include "assess/readings.h"

#include "assess/links.h"
#include "base/clock.h"
#include "base/text.h"

#define NETWORK_START_SECONDS 120
#define MIN_DELAY_SECONDS 2
/* The delays grow with the uptime, so a port that is never used costs some twenty refreshes in all. */
#define DELAY_SHARE_OF_UPTIME 0.25

int hwf_readings_take(const struct hwf_root *root, const struct hwf_facts *facts, struct hwf_readings *ret)
{
    HWF_AUTO_FREE char *uptime = hwf_root_text(root, "proc/uptime");
    HWF_AUTO_FREE char *smt = hwf_root_text(root, "sys/devices/system/cpu/smt/control");

    if (uptime && !hwf_parse_decimal(uptime, &ret->uptime_seconds))
        ret->uptime_seconds = 0;
    ret->smt_is_off = hwf_text_equal(smt, "off") || hwf_text_equal(smt, "forceoff");
    ret->pci_addresses = hwf_root_list(root, "sys/bus/pci/devices");
    HWF_EACH(package, facts->topology.packages) {
        int64_t *msec = HWF_LIST_ADD(ret->throttled_msec);
        if (!msec)
            return -ENOMEM;
        *msec = hwf_root_integer(root, "sys/devices/system/cpu/cpu%d/thermal_throttle/package_throttle_total_time_ms",
                                 package->cpus ? hwloc_bitmap_first(package->cpus) : -1)
                    .value;
    }
    return hwf_identity_read(root, facts, &ret->identity);
}

void hwf_readings_clear(struct hwf_readings *readings)
{
    hwf_identity_clear(&readings->identity);
    hwf_strings_clear(&readings->pci_addresses);
    free(readings->throttled_msec.items);
    *readings = (struct hwf_readings){0};
}

bool hwf_network_is_starting(const struct hwf_readings *readings)
{
    return readings->uptime_seconds > 0 && readings->uptime_seconds < NETWORK_START_SECONDS;
}

static bool has_port_down(const struct hwf_devices *devices)
{
    HWF_EACH(card, devices->devices) {
        HWF_EACH(port, card->infiniband_ports)
            if (!hwf_infiniband_port_is_active(port))
                return true;
        HWF_EACH(interface, card->interfaces)
            if (!hwf_interface_is_up(interface))
                return true;
    }
    return false;
}

/* udev says nothing when a link comes up. */
int64_t hwf_refresh_delay_usec(const struct hwf_readings *readings, const struct hwf_devices *devices,
                               int64_t usual_usec)
{
    double uptime = has_port_down(devices) ? readings->uptime_seconds : 0;
    double delay_usec = HWF_MAX(DELAY_SHARE_OF_UPTIME * uptime, MIN_DELAY_SECONDS) * HWF_SECOND;

    return uptime > 0 && delay_usec < (double)usual_usec ? (int64_t)delay_usec : usual_usec;
}
