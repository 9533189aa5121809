/* One look at all counters. It waits for files, and some of those for a card's firmware. */
#pragma once

#include "base/root.h"
#include "events/counters/table.h"
#include "model/facts.h"

struct hwf_counter_reading {
    const struct hwf_counter *counter;
    char *id;     /* of the part; it outlasts a new name or address where the hardware allows */
    char *serial; /* where ID is only a place: what tells the part there from its replacement; may be NULL */
    char *subject;
    char *group; /* what it shares with the sum above it: a root port, a card, a memory controller; may be NULL */
    int64_t value;
    double link_scale;  /* its PCIe link's bits a second, over those of 16 lanes of 16 GT/s; 0 where unknown */
    double min_seconds; /* a rise took so long at least, since the value is renewed no more often */
    bool is_fabric;
    bool is_down;
};

struct hwf_counter_look {
    char *boot_id;
    struct hwf_number uptime_seconds;
    struct hwf_time time;
    HWF_LIST(struct hwf_counter_reading) readings; /* of the counters that could be read */
};

/* Of FACTS it uses the devices and the GPUs. FABRIC is that setting's patterns. Fills zeroed RET, also on failure. */
int hwf_counter_look_take(const struct hwf_root *root, const struct hwf_facts *facts, const struct hwf_strings *fabric,
                          struct hwf_counter_look *ret);
void hwf_counter_look_clear(struct hwf_counter_look *look);
