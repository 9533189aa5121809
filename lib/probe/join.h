/* Joins what the libraries say with what the kernel says, on the PCI address. */
#pragma once

#include "probe/protocol.h"

/*
 * Adds COUNT DESCRIPTIONS, the most trusted first, to GPUS, which discovery filled. EVER_DISCOVERED has the addresses
 * that the kernel has listed at some time: such a GPU is gone once the kernel says so, whatever an older answer says.
 */
int hwf_join_gpus(struct hwf_gpus *gpus, const struct hwf_description *const *descriptions, size_t count,
                  const struct hwf_strings *ever_discovered);

/* Marks the GPUs that DESCRIPTION has as listed, and as unlisted the others of VENDOR, which may be NULL. */
void hwf_join_listed(struct hwf_gpus *gpus, const struct hwf_description *description, const char *vendor);
