/* What NVIDIA's Xids mean. */
#pragma once

#include "events/kernel/report.h"

/* Without a code. An Xid that the table lacks is a warning. */
struct hwf_kernel_meaning hwf_xid_meaning(int64_t number);
