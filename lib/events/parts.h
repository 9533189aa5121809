/* Which part an event is about. The kernel gives an address or a name, and neither lasts beyond the boot. */
#pragma once

#include "model/facts.h"

struct hwf_known_parts {
    const struct hwf_gpus *gpus;
    const struct hwf_devices *devices;
};

/*
 * Gives EVENT, which owns its texts, its part, part_id and slot, and the subject that findings have. Of the COUNT
 * descriptions of the machine in KNOWN, the first that has the part counts, and later ones add only its id.
 * Returns how many GPUs and cards the subject is or leads to.
 */
size_t hwf_event_place(struct hwf_event *event, const struct hwf_known_parts *known, size_t count);

/* A module, a memory controller, or memory as a whole. */
bool hwf_is_host_memory(const char *subject);

/* Whether one of the modules in SUSPECTS, the part_id of an error in the host's memory, has been taken out. */
bool hwf_suspect_is_gone(const struct hwf_devices *devices, const char *suspects);

/* A new text with the fingerprint of the module that has LABEL, or else of all modules; NULL where there is none. */
char *hwf_memory_suspects(const struct hwf_devices *devices, const char *label);
