/* Benchmarks that are bound by the device's own memory. A pass is one launch over whole arrays. */
#include "backends/gpu_bench/benchmark.h"
#include "backends/kernels/constants.h"

#define MAX_PASSES 1024
#define WORD_BYTES 4
#define WORDS_IN_VECTOR 4

enum {
    TRIAD_A,
    TRIAD_B,
    TRIAD_C
};
enum {
    STARTS,
    COLUMNS,
    VALUES,
    VECTOR_X,
    VECTOR_Y
};

static int set_up_arrays(struct hwf_gpu_run *run, size_t arrays)
{
    size_t bytes = hwf_gpu_run_array_bytes(run);
    int r = 0;

    run->count = bytes / WORD_BYTES;
    run->work_per_pass = (double)arrays * bytes;
    for (size_t i = 0; i < arrays && r >= 0; i++) {
        r = hwf_gpu_run_allocate(run, &run->buffers[i], bytes);
        if (r >= 0)
            r = hwf_gpu_run_fill(run, &run->buffers[i], run->count, 0);
    }
    return r;
}

static int set_up_read(struct hwf_gpu_run *run)
{
    run->known_sum = hwf_pattern_sum(hwf_gpu_run_array_bytes(run) / WORD_BYTES, 0, 1);
    return set_up_arrays(run, 1);
}

static struct hwf_launch read_launch(const struct hwf_gpu_run *run)
{
    return hwf_gpu_run_sum(run, HWF_ELEMENT_INT32, &run->buffers[0], run->count);
}

static int run_read(struct hwf_gpu_run *run)
{
    struct hwf_launch launch = read_launch(run);

    return hwf_gpu_run_repeat(run, &launch);
}

static int check_read(struct hwf_gpu_run *run)
{
    return hwf_gpu_run_check_partials(run, HWF_ELEMENT_INT32, read_launch(run).groups, run->known_sum);
}

static int set_up_triad(struct hwf_gpu_run *run)
{
    return set_up_arrays(run, 3);
}

/* The factor is the seed. The results stay below 2^24, so it is the same whether the multiply-add is fused. */
static int run_triad(struct hwf_gpu_run *run)
{
    const struct hwf_accel_buffer *arrays = run->buffers;
    struct hwf_launch launch = {HWF_PROGRAM_MEMORY,
                                "triad",
                                hwf_accel_cover(run->device, run->count / WORDS_IN_VECTOR),
                                {&arrays[TRIAD_A], &arrays[TRIAD_B], &arrays[TRIAD_C]},
                                HWF_NUMBERS(run->count, run->seed)};

    return hwf_gpu_run_repeat(run, &launch);
}

static int check_triad(struct hwf_gpu_run *run)
{
    return hwf_gpu_run_check_array(run, HWF_ELEMENT_INT32, &run->buffers[TRIAD_A], run->count,
                                   hwf_pattern_sum(run->count, 0, 1 + run->seed));
}

static int64_t sum_up_to(int64_t last)
{
    return last * (last + 1) / 2;
}

static int set_up_spmv(struct hwf_gpu_run *run)
{
    const size_t row_bytes = HWF_ROW_ENTRIES * (sizeof(uint32_t) + sizeof(double));
    size_t rows = hwf_gpu_run_array_bytes(run) / row_bytes / HWF_GROUP_SIZE * HWF_GROUP_SIZE;
    size_t entries = rows * HWF_ROW_ENTRIES;
    const size_t bytes[] = {[STARTS] = (rows + 1) * sizeof(uint32_t),
                            [COLUMNS] = entries * sizeof(uint32_t),
                            [VALUES] = entries * sizeof(double),
                            [VECTOR_X] = rows * sizeof(double),
                            [VECTOR_Y] = rows * sizeof(double)};
    struct hwf_accel_buffer *arrays = run->buffers;

    run->count = rows;
    run->work_per_pass = 2.0 * entries;
    /* Each element of x meets each of a row's entries once. */
    run->known_sum = sum_up_to(HWF_ROW_ENTRIES) * ((int64_t)(rows / HWF_VECTOR_PERIOD) * sum_up_to(HWF_VECTOR_PERIOD) +
                                                   sum_up_to(rows % HWF_VECTOR_PERIOD));
    for (size_t i = 0; i < HWF_COUNT(bytes); i++) {
        int r = hwf_gpu_run_allocate(run, &arrays[i], bytes[i]);
        if (r < 0)
            return r;
    }
    struct hwf_launch launch = {HWF_PROGRAM_SPMV,
                                "build_matrix",
                                hwf_accel_cover(run->device, entries),
                                {&arrays[STARTS], &arrays[COLUMNS], &arrays[VALUES], &arrays[VECTOR_X]},
                                HWF_NUMBERS(rows)};
    return hwf_accel_launch(run->device, &launch, run->error);
}

static int prepare_spmv(struct hwf_gpu_run *run)
{
    return hwf_gpu_run_fill(run, &run->buffers[VECTOR_Y], run->count * sizeof(double) / WORD_BYTES, run->seed);
}

static int run_spmv(struct hwf_gpu_run *run)
{
    const struct hwf_accel_buffer *arrays = run->buffers;
    struct hwf_launch launch = {
        HWF_PROGRAM_SPMV,
        "spmv",
        hwf_accel_cover(run->device, run->count * HWF_THREADS_PER_ROW),
        {&arrays[STARTS], &arrays[COLUMNS], &arrays[VALUES], &arrays[VECTOR_X], &arrays[VECTOR_Y]},
        HWF_NUMBERS(run->count)};

    return hwf_gpu_run_repeat(run, &launch);
}

static int check_spmv(struct hwf_gpu_run *run)
{
    return hwf_gpu_run_check_array(run, HWF_ELEMENT_FLOAT64, &run->buffers[VECTOR_Y], run->count, run->known_sum);
}

const struct hwf_gpu_benchmark hwf_gpu_read = {
    "sum",           HWF_PROGRAM_SUM_INT32, MAX_PASSES, .set_up = set_up_read, .prepare = hwf_gpu_run_spoil_partials,
    .run = run_read, .check = check_read};
const struct hwf_gpu_benchmark hwf_gpu_triad = {
    "triad", HWF_PROGRAM_MEMORY, MAX_PASSES, .set_up = set_up_triad, .run = run_triad, .check = check_triad};
const struct hwf_gpu_benchmark hwf_gpu_spmv = {
    "csr",           HWF_PROGRAM_SPMV,   MAX_PASSES, .set_up = set_up_spmv, .prepare = prepare_spmv,
    .run = run_spmv, .check = check_spmv};
