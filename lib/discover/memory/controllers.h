/* What a CPU's memory controllers offer. */
#pragma once

#include "discover/scan.h"

struct hwf_memory_controllers {
    int channels;      /* of a package, of 64 data bits each; 0 where unknown */
    int megatransfers; /* a second, at most; 0 where unknown */
};

struct hwf_memory_controllers hwf_memory_controllers_of(const struct hwf_scan *scan);
