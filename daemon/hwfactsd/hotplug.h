/* Refreshes the node when udev reports that hardware came, went or changed. */
#pragma once

#include "node/node.h"

struct hotplug;

/* NODE outlives it. Returns -ENOTSUP where libsystemd has no sd-device. */
int hotplug_new(sd_event *event, struct hwf_node *node, struct hotplug **ret);
void hotplug_free(struct hotplug *hotplug);
