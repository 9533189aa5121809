/* A baseline as a flat list, for people to read and to compare. It judges nothing: any difference is listed. */
#pragma once

#include "assess/baseline.h"

struct hwf_property {
    char *subject;
    char *name;
    char *expected; /* NULL for a part or a port that was added */
    char *actual;   /* NULL for one that is gone */
    bool is_measured;
};

struct hwf_inventory {
    HWF_LIST_MEMBERS(struct hwf_property);
};

/* Fills zeroed RET with the main properties of BASELINE, as EXPECTED. */
int hwf_inventory_of(const struct hwf_baseline *baseline, struct hwf_inventory *ret);

/*
 * Fills zeroed RET with the properties that differ. A part goes by its name in WAS. One that only one side has is
 * listed once, as "part". A property that only one side knows is no difference, and neither are the ids of parts unless
 * both describe the SAME_MACHINE.
 */
int hwf_inventory_compare(const struct hwf_baseline *was, const struct hwf_baseline *is, bool same_machine,
                          struct hwf_inventory *ret);

void hwf_inventory_clear(struct hwf_inventory *inventory);
#define HWF_AUTO_INVENTORY HWF_CLEANUP(hwf_inventory_clear)
