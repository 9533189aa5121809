/* Which socket and which channel a memory slot belongs to, as far as its name tells. */
#pragma once

#include "base/units.h"
#include "model/devices.h"

/* More than the largest machine that Linux runs on. The names of more are not read. */
#define HWF_MAX_SLOTS 2048
#define HWF_MAX_SLOTS_PER_CHANNEL 3
#define HWF_UNPLACED (-1)

struct hwf_slot {
    char locator[64];
    char bank[64];
    ptrdiff_t module; /* its index among the modules; negative for an empty slot */

    /* Both count from 0, and may be HWF_UNPLACED. A channel's number is unique in the machine. */
    int socket;
    int channel;
};

struct hwf_slots {
    HWF_LIST_MEMBERS(struct hwf_slot);
    bool lists_empty_ones;
};

struct hwf_board {
    const struct hwf_system *system;
    int sockets;  /* that have a CPU */
    int channels; /* of each */
};

/* The names may be NULL. */
int hwf_slots_add(struct hwf_slots *slots, const char *locator, const char *bank, ptrdiff_t module);

/* For people: with its bank, where another slot has the same name. */
struct hwf_short_text hwf_slot_name(const struct hwf_slots *slots, const struct hwf_slot *slot);

/* Either all filled slots get a socket or none does, and likewise a channel. The slots of an empty socket get neither.
 */
int hwf_slots_place(struct hwf_slots *slots, const struct hwf_board *board);
