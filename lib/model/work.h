/* What a benchmark has a CPU or a GPU do. The kernels include this, so it includes nothing. */
#pragma once

enum hwf_work {
    HWF_WORK_NONE,
    HWF_WORK_FP64_SCALAR,
    HWF_WORK_FP64_SIMD,
    HWF_WORK_FP32_SIMD,
    HWF_WORK_BF16_DOT,
    HWF_WORK_INT8_DOT,
    HWF_WORK_CLOCK,
    HWF_WORK_CLOCK_SIMD,
    HWF_WORK_READ,
    HWF_WORK_WRITE,
    HWF_WORK_COPY,
    HWF_WORK_TRIAD,
    HWF_WORK_CHASE,
    HWF_WORK_SPMV,
    HWF_WORK_HANDOFF,
    HWF_WORK_COUNT,
};

/* In the order in which they run. */
enum hwf_gpu_work {
    HWF_GPU_NONE,
    HWF_GPU_FP32,
    HWF_GPU_CLOCK,
    HWF_GPU_FP64,
    HWF_GPU_TENSOR,
    HWF_GPU_READ,
    HWF_GPU_TRIAD,
    HWF_GPU_SPMV,
    HWF_GPU_UPLOAD,
    HWF_GPU_DOWNLOAD,
    HWF_GPU_LAUNCH,
    HWF_GPU_PEER_COPY,
    HWF_GPU_WORK_COUNT,
};
