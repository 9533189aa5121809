/* What NVIDIA's device files say about an answer of its libraries. No file is opened, so no GPU is touched. */
#pragma once

#include "probe/protocol.h"

/* The end of a message, for libraries that fail because the files are missing. */
#define HWF_NVIDIA_FILES_ADVICE "have root run 'nvidia-smi' or nvidia-persistenced at boot, which makes them"

/* Whether the kernel has the driver, whatever a library says. */
bool hwf_nvidia_driver_is_loaded(const struct hwf_operation *call);

/* Whether a container, a device cgroup or the files' modes keep us from some of the GPUs that the driver has. */
bool hwf_nvidia_may_hide_gpus(const struct hwf_operation *call);
