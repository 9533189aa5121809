/* One step from start to end, on the coordinator's thread. */
#pragma once

#include <stdatomic.h>
#include <time.h>

#include "calibrate/cpu/buffer.h"

struct hwf_step_setting {
    const struct hwf_root *root;
    const struct hwf_kernel *kernel;
    struct hwf_cpu_buffer *buffer; /* is cleared unless the step gets done */
    clockid_t loop_clock;
    const atomic_bool *cancel;
};

/* STEP has its duration set. Fills zeroed RET. No worker is left when it returns. */
void hwf_step_run(const struct hwf_step *step, const struct hwf_step_setting *setting, struct hwf_outcome *ret);
