/* Watches whether a GPU under load lowers its clock for heat or a lack of power. Its own power limit is no fault. */
#pragma once

#include "backends/nvml/library.h"
#include "discover/gpu_drivers.h"
#include "model/test.h"
#include "probe/accelerators.h"

struct hwf_gpu_throttling {
    const struct hwf_accelerator *accelerator;
    struct hwf_nvml nvml;
    struct hwf_root *root;
    struct hwf_amd_limiters limiters; /* at the last look */
    int64_t looks;                    /* at which the driver told */
    int64_t throttled_looks;
    const char *reason; /* of the last of those */
};

/* ACCELERATOR outlives it. It cannot fail: what it cannot open, it cannot see. */
struct hwf_gpu_throttling hwf_gpu_throttling_start(const struct hwf_accelerator *accelerator);
void hwf_gpu_throttling_end(struct hwf_gpu_throttling *throttling);

void hwf_gpu_throttling_look(struct hwf_gpu_throttling *throttling);

/* A new struct hwf_test_result as JSON, or NULL where the driver does not tell. */
json_t *hwf_gpu_throttling_result(const struct hwf_gpu_throttling *throttling);
