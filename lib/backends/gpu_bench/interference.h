/* Says when a measurement must stop: at SIGTERM, or, if it yields, when another process is on its device. */
#pragma once

#include "backends/nvml/library.h"
#include "probe/accelerators.h"
#include "probe/protocol.h"

struct hwf_watched_gpu {
    const char *pci_address; /* NULL for none */
    bool holding_context;
    int64_t desktop_processes;
    struct hwf_kfd_ids kfd_ids; /* looked up once */
};

struct hwf_gpu_interference {
    const struct hwf_operation *call;
    const struct hwf_accelerator *accelerator;
    bool yielding;
    struct hwf_watched_gpu own;
    struct hwf_watched_gpu peer; /* set by the caller while it uses one */
    struct hwf_nvml nvml;
    struct hwf_root *root; /* for an AMD GPU */
};

/* CALL and ACCELERATOR outlive it. It cannot fail: what it cannot open, it cannot see. */
struct hwf_gpu_interference hwf_gpu_interference_start(const struct hwf_operation *call,
                                                       const struct hwf_accelerator *accelerator, bool yielding);
void hwf_gpu_interference_end(struct hwf_gpu_interference *interference);

/* Returns -ECANCELED after SIGTERM, and -EBUSY for a device that is in use or cannot be seen into. */
int hwf_gpu_interference_check(struct hwf_gpu_interference *interference, struct hwf_error *error);
