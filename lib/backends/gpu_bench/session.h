/* What measuring and testing begin with: the device that the arguments name, with a context on it. */
#pragma once

#include "backends/device.h"
#include "backends/gpu_bench/interference.h"

struct hwf_gpu_session {
    struct hwf_accelerator accelerator;
    struct hwf_gpu_interference interference;
    struct hwf_accel_device *device;
};

/* Fills zeroed RET from {accelerator, yielding}. It stays in place, and is to be ended even after a failure. */
int hwf_gpu_session_start(struct hwf_gpu_session *ret, const struct hwf_operation *call, struct hwf_error *error);
void hwf_gpu_session_end(struct hwf_gpu_session *session);

/* Attaches DEVICE, which is GPU, unless the session must make way there. */
int hwf_gpu_session_attach(struct hwf_gpu_session *session, struct hwf_watched_gpu *gpu,
                           struct hwf_accel_device *device, struct hwf_error *error);
