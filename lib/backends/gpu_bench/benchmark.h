/* The benchmarks of a device, and how each is sampled. */
#pragma once

#include "backends/device.h"
#include "backends/gpu_bench/interference.h"

/* One benchmark at work on one device. Its buffers are released for it. */
struct hwf_gpu_run {
    struct hwf_accel_device *device;
    struct hwf_accel_device *peer; /* for a benchmark between two */
    enum hwf_program program;      /* the benchmark's, which is loaded */
    const struct hwf_gpu_interference *interference;
    struct hwf_error *error;
    struct hwf_accel_buffer buffers[HWF_MAX_BUFFERS];
    struct hwf_accel_buffer partials;
    struct hwf_accel_buffer peer_buffer;

    /* Set by the benchmark's set_up(). */
    size_t count;         /* of its elements or rows */
    double work_per_pass; /* flops, bytes or launches */
    bool within_cache;    /* the device had too little memory free for arrays that leave its cache */
    int64_t known_sum;

    /* Of the current sample. */
    uint64_t passes; /* run() may round it */
    uint32_t seed;   /* from 1 to HWF_MAX_SEED, and never that of the sample before */
    double seconds;  /* in run(), those of the sample before */
    struct hwf_integer sensor_hz;
    double figure; /* the work in a second, unless check() knows better */
};

#define HWF_MAX_SEED 97
/* What check() returns for an answer that is not the known one. */
#define HWF_WRONG_ANSWER 1

/* Each function returns a negative errno for a failure. -EOPNOTSUPP means that the device cannot do it. */
struct hwf_gpu_benchmark {
    const char *technique; /* in the result's method */
    enum hwf_program program;
    uint32_t max_passes;
    int (*set_up)(struct hwf_gpu_run *run);
    /* Makes sure that the sample before cannot have left the right answer behind. May be NULL. */
    int (*prepare)(struct hwf_gpu_run *run);
    /* The only one that is timed, up to the end of the work that it has queued. */
    int (*run)(struct hwf_gpu_run *run);
    int (*check)(struct hwf_gpu_run *run);
};

extern const struct hwf_gpu_benchmark hwf_gpu_fp32, hwf_gpu_clock, hwf_gpu_clock_sensor, hwf_gpu_fp64, hwf_gpu_tensor,
    hwf_gpu_read, hwf_gpu_triad, hwf_gpu_spmv, hwf_gpu_upload, hwf_gpu_download, hwf_gpu_launch, hwf_gpu_peer_copy;

/* Fills the value, spread, samples, quality and verified of RET. -EBUSY or -ECANCELED where INTERFERENCE has stopped
 * it. */
int hwf_gpu_benchmark_measure(const struct hwf_gpu_benchmark *benchmark, struct hwf_accel_device *device,
                              struct hwf_accel_device *peer, struct hwf_gpu_interference *interference,
                              struct hwf_result *ret, struct hwf_error *error);

/* For the benchmarks, from here on. Arrays are those of the run's buffers, and hold words of 32 bits. */
int hwf_gpu_run_allocate(struct hwf_gpu_run *run, struct hwf_accel_buffer *buffer, size_t bytes);
/* The size of an array that is far beyond the device's caches, in whole MiB. */
size_t hwf_gpu_run_array_bytes(struct hwf_gpu_run *run);
/* Launches it once for each pass. */
int hwf_gpu_run_repeat(struct hwf_gpu_run *run, const struct hwf_launch *launch);

/* The pattern is FP32: element I is (I + SHIFT) mod HWF_PATTERN_PERIOD. */
int hwf_gpu_run_fill(struct hwf_gpu_run *run, const struct hwf_accel_buffer *array, size_t words, uint32_t shift);
/* The sum, as int32, of the bits of SCALE times that pattern. */
int64_t hwf_pattern_sum(size_t words, uint32_t shift, uint32_t scale);

/* The launch that sums an array into the run's partials. */
struct hwf_launch hwf_gpu_run_sum(const struct hwf_gpu_run *run, enum hwf_element_type type,
                                  const struct hwf_accel_buffer *array, size_t count);
/* Overwrites the partials, so that a kernel which does nothing is noticed. */
int hwf_gpu_run_spoil_partials(struct hwf_gpu_run *run);
/* Compares the sum of the first GROUPS partials with EXPECTED. */
int hwf_gpu_run_check_partials(struct hwf_gpu_run *run, enum hwf_element_type type, size_t groups, int64_t expected);
/* Sums an array on the device, and compares that. */
int hwf_gpu_run_check_array(struct hwf_gpu_run *run, enum hwf_element_type type, const struct hwf_accel_buffer *array,
                            size_t count, int64_t expected);

/* No launch that writes partials has more groups for each compute unit. */
#define HWF_MAX_GROUPS_PER_UNIT 128
