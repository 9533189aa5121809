/* What the host and the programs of daemon/dpu tell each other. The DPU's compiler reads this too. */
#pragma once

#include <stdint.h>

#define HWF_DPU_MAX_BLOCK_BYTES 2048

enum hwf_dpu_type {
    HWF_DPU_INT32,
    HWF_DPU_INT64,
    HWF_DPU_FLOAT32,
    HWF_DPU_FLOAT64,
};

/* The DPU's global "task". The elements are at the start of its free MRAM. */
struct hwf_dpu_task {
    uint32_t elements;
    uint32_t type;
    uint32_t tasklets;
    uint32_t block_bytes;
    uint32_t logs;
    uint32_t padding; /* transfers are multiples of 8 bytes */
};

union hwf_dpu_sum {
    uint32_t int32;
    uint64_t int64;
    float float32;
    double float64;
};

/* The DPU's global "outcome". */
struct hwf_dpu_outcome {
    union hwf_dpu_sum sum;
    uint64_t cycles;
};

/* The energy meter's two functions, which return 0 for success. */
int hwf_dpu_energy_start(void);
int hwf_dpu_energy_stop(double *ret_joules);
