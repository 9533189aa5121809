#include "assess/boot.h"

#include "assess/links.h"
#include "base/clock.h"
#include "base/text.h"

#define NETWORK_START_SECONDS 120
#define MIN_DELAY_SECONDS 2
/* The delays grow with the uptime, so a port that is never used costs some twenty refreshes in all. */
#define DELAY_SHARE_OF_UPTIME 0.25

double hwf_uptime_seconds(const struct hwf_root *root)
{
    HWF_AUTO_FREE char *text = root ? hwf_root_text(root, "proc/uptime") : NULL;
    double seconds;

    return text && hwf_parse_decimal(text, &seconds) ? seconds : 0;
}

bool hwf_network_is_starting(const struct hwf_root *root)
{
    double uptime = hwf_uptime_seconds(root);

    return uptime > 0 && uptime < NETWORK_START_SECONDS;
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
int64_t hwf_refresh_delay_usec(const struct hwf_root *root, const struct hwf_devices *devices, int64_t usual_usec)
{
    double uptime = has_port_down(devices) ? hwf_uptime_seconds(root) : 0;
    double delay_usec = HWF_MAX(DELAY_SHARE_OF_UPTIME * uptime, MIN_DELAY_SECONDS) * HWF_SECOND;

    return uptime > 0 && delay_usec < (double)usual_usec ? (int64_t)delay_usec : usual_usec;
}
