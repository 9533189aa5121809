/* What the checks and the baseline need of the machine besides its facts. It is read with them, and never served. */
#pragma once

#include "assess/identity.h"

struct hwf_readings {
    struct hwf_identity identity;
    struct hwf_strings pci_addresses; /* all that the PCI tree shows */
    bool smt_is_off;
    double uptime_seconds;              /* 0 where it is unknown, as in most recordings */
    struct hwf_integers throttled_msec; /* since the boot, for each package of the topology */
};

/* Fills zeroed RET, which is to be cleared even after a failure. It waits for files. ROOT may be NULL. */
int hwf_readings_take(const struct hwf_root *root, const struct hwf_facts *facts, struct hwf_readings *ret);
void hwf_readings_clear(struct hwf_readings *readings);

/* Whether it is too soon after the boot to expect the network to be configured. */
bool hwf_network_is_starting(const struct hwf_readings *readings);

/* When to read the facts again: after USUAL_USEC, or sooner while a port may be about to come up. */
int64_t hwf_refresh_delay_usec(const struct hwf_readings *readings, const struct hwf_devices *devices,
                               int64_t usual_usec);
