/* PCI Express links. What each field means stands in its row in pcie.c. */
#pragma once

#include "model/record.h"

struct hwf_pcie_hop {
    char *upstream;
    char *downstream;
    struct hwf_integer generation;
    struct hwf_integer width;
    struct hwf_integer max_generation;
    struct hwf_integer max_width;
};
HWF_DECLARE_RECORD(hwf_pcie_hop);

struct hwf_pcie_link {
    struct hwf_integer generation;
    struct hwf_integer width;
    struct hwf_integer max_generation;
    struct hwf_integer max_width;
    struct hwf_integer slot_max_generation;
    struct hwf_integer slot_max_width;
    struct hwf_integer bytes_per_second;
    struct hwf_integer path_generation;
    struct hwf_integer path_width;
    struct hwf_flag responds;
    char *port;
    HWF_LIST(struct hwf_pcie_hop) upstream_hops;
};
HWF_DECLARE_RECORD(hwf_pcie_link);

/* Whether a link on the way to the CPU carries less than the device's own. */
bool hwf_pcie_is_limited_above(const struct hwf_pcie_link *link);
