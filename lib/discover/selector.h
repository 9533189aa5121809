/* Names for sets of CPUs, as `hwfacts bind` takes them. */
#pragma once

#include "discover/visible_gpus.h"
#include "model/facts.h"

struct hwf_selector_form {
    const char *syntax;
    const char *help;
};

/* Ended by a zeroed row. */
extern const struct hwf_selector_form hwf_selector_forms[];

/*
 * A new set of the online CPUs that SELECTOR names, never empty. Returns -EINVAL where it names nothing on this
 * machine, and -ENODATA where the machine does not say which CPUs those are. VIEW numbers the GPUs, and may be NULL.
 */
int hwf_select_cpus(const struct hwf_facts *facts, const struct hwf_gpu_view *view, const char *selector,
                    hwloc_bitmap_t *ret, struct hwf_error *error);
