/* Which cards and ports jobs talk to each other through. */
#pragma once

#include "model/devices.h"

bool hwf_port_is_ethernet(const struct hwf_infiniband_port *port);

/* NAMES is the setting "fabric", or NULL. Whether it names the card, its RDMA device or one of its interfaces. */
bool hwf_card_is_named(const struct hwf_device *card, const struct hwf_strings *names);
/* Whether jobs talk to each other through it, by its kind or by the setting. */
bool hwf_card_is_fabric(const struct hwf_device *card, const struct hwf_strings *names);
bool hwf_interface_is_fabric(const struct hwf_device *card, const struct hwf_network_interface *interface,
                             const struct hwf_strings *names);

/* Sets configured_as_fabric of each card. */
void hwf_devices_mark_fabric(struct hwf_devices *devices, const struct hwf_strings *names);
