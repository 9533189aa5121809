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

#define HWF_PCIE_GENERATIONS 7

/* What a link carries each way, before the packets' headers. Not a number where either is unknown or out of range. */
double hwf_pcie_bytes_per_second(struct hwf_integer generation, struct hwf_integer width);

/*
 * The link on the way to the CPU that can do least, with what both its ends can do as its generation and width. It
 * borrows from LINK, and has no DOWNSTREAM where it is the device's own. An end that is unknown sets no limit.
 */
struct hwf_pcie_hop hwf_pcie_narrowest(const struct hwf_pcie_link *link);

/* Whether a link on the way to the CPU carries less than the device's own. */
bool hwf_pcie_is_limited_above(const struct hwf_pcie_link *link);
