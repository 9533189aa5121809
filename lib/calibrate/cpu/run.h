/* One step from start to end, on the coordinator's thread. */
#pragma once

#include <stdatomic.h>

#include "base/source.h"
#include "calibrate/cpu/buffer.h"
#include "calibrate/cpu/kernels/kernel.h"

struct hwf_step_setting {
    const struct hwf_root *root;
    const struct hwf_kernel *kernel;
    struct hwf_cpu_buffer *buffer; /* is cleared unless the step gets done */
    struct hwf_sources *sources;
    const atomic_bool *cancel;
    unsigned features;
    int64_t keeps_buffer_until_usec; /* beside other work, which may have begun before this step */
};

/* Fills zeroed RET. No worker is left when it returns. */
void hwf_step_run(const struct hwf_step *step, const struct hwf_step_setting *setting, struct hwf_step_report *ret);
