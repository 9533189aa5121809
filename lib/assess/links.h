/* What a reading of a link or a port is worth. A PCIe link that has nothing to carry may slow down and shed lanes. */
#pragma once

#include <sys/types.h>

#include "model/fabric.h"
#include "model/facts.h"

enum hwf_load {
    HWF_LOAD_IRRELEVANT, /* the device keeps its link as it was trained */
    HWF_LOAD_BUSY,
    HWF_LOAD_MAYBE_IDLE,
};

enum hwf_load hwf_gpu_load(const struct hwf_gpu *gpu);
enum hwf_load hwf_card_load(const struct hwf_device *card);

/* The device's own link, in the shape of the hops above it. It has no addresses, and owns nothing. */
struct hwf_pcie_hop hwf_own_link(const struct hwf_pcie_link *link);

/* Whether the link shows what it can do. One at full speed is not saving power, whatever its load. */
bool hwf_link_is_awake(struct hwf_pcie_hop link, enum hwf_load load);
/* Makes the generation unknown on each hop that is not awake. */
void hwf_link_forget_idle_speed(struct hwf_pcie_link *link, enum hwf_load load);

/* Cabled and trained, though it may still wait for the subnet manager. */
bool hwf_infiniband_port_has_link(const struct hwf_infiniband_port *port);
bool hwf_infiniband_port_is_active(const struct hwf_infiniband_port *port);
bool hwf_interface_is_up(const struct hwf_network_interface *interface);
/* The index in CARD of the interface at POSITION in OTHER, by its name, else by its position; or -1. */
ssize_t hwf_find_interface(const struct hwf_device *card, const struct hwf_device *other, size_t position);

/* False where it has ports and none of them has a link, as when it is not cabled. */
bool hwf_card_is_in_use(const struct hwf_device *card);
/* A fabric card that is in use. NAMES is the setting "fabric", or NULL. */
bool hwf_card_carries_job_data(const struct hwf_device *card, const struct hwf_strings *names);

/* A driver that takes an NVIDIA GPU where NVIDIA's own is missing, and that CUDA cannot use. DRIVER may be NULL. */
bool hwf_is_display_driver(const char *driver);
/* MIG turns a GPU's NVLinks off, and AMD's partition modes each count links in their own way. */
bool hwf_gpu_counts_links_otherwise(const struct hwf_gpu *was, const struct hwf_gpu *is);
