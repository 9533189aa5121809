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

static int set_up_arrays(struct hwf_gpu_run *state, size_t arrays)
{
    size_t bytes = hwf_gpu_run_array_bytes(state);
    int r = 0;

    state->count = bytes / WORD_BYTES;
    state->work_per_pass = (double)arrays * bytes;
    for (size_t i = 0; i < arrays && r >= 0; i++) {
        r = hwf_gpu_run_allocate(state, &state->buffers[i], bytes);
        if (r >= 0)
            r = hwf_gpu_run_fill(state, &state->buffers[i], state->count, 0);
    }
    return r;
}

static int set_up_read(struct hwf_gpu_run *state)
{
    state->known_sum = hwf_pattern_sum(hwf_gpu_run_array_bytes(state) / WORD_BYTES, 0, 1);
    return set_up_arrays(state, 1);
}

static struct hwf_launch read_launch(const struct hwf_gpu_run *state)
{
    return hwf_gpu_run_sum(state, HWF_ELEMENT_INT32, &state->buffers[0], state->count);
}

static int run_read(struct hwf_gpu_run *state)
{
    struct hwf_launch launch = read_launch(state);

    return hwf_gpu_run_repeat(state, &launch);
}

static int check_read(struct hwf_gpu_run *state)
{
    return hwf_gpu_run_check_partials(state, HWF_ELEMENT_INT32, read_launch(state).groups, state->known_sum);
}

static int set_up_triad(struct hwf_gpu_run *state)
{
    return set_up_arrays(state, 3);
}

/* The factor is the seed. The results stay below 2^24, so it is the same whether the multiply-add is fused. */
static int run_triad(struct hwf_gpu_run *state)
{
    const struct hwf_accel_buffer *arrays = state->buffers;
    struct hwf_launch launch = {HWF_PROGRAM_MEMORY,
                                "triad",
                                hwf_accel_cover(state->device, state->count / WORDS_IN_VECTOR),
                                {&arrays[TRIAD_A], &arrays[TRIAD_B], &arrays[TRIAD_C]},
                                HWF_NUMBERS(state->count, state->seed)};

    return hwf_gpu_run_repeat(state, &launch);
}

static int check_triad(struct hwf_gpu_run *state)
{
    return hwf_gpu_run_check_array(state, HWF_ELEMENT_INT32, &state->buffers[TRIAD_A], state->count,
                                   hwf_pattern_sum(state->count, 0, 1 + state->seed));
}

static int64_t sum_up_to(int64_t last)
{
    return last * (last + 1) / 2;
}

static int set_up_spmv(struct hwf_gpu_run *state)
{
    const size_t row_bytes = HWF_ROW_ENTRIES * (sizeof(uint32_t) + sizeof(double));
    size_t rows = hwf_gpu_run_array_bytes(state) / row_bytes / HWF_GROUP_SIZE * HWF_GROUP_SIZE;
    size_t entries = rows * HWF_ROW_ENTRIES;
    const size_t bytes[] = {[STARTS] = (rows + 1) * sizeof(uint32_t),
                            [COLUMNS] = entries * sizeof(uint32_t),
                            [VALUES] = entries * sizeof(double),
                            [VECTOR_X] = rows * sizeof(double),
                            [VECTOR_Y] = rows * sizeof(double)};
    struct hwf_accel_buffer *arrays = state->buffers;

    state->count = rows;
    state->work_per_pass = 2.0 * entries;
    /* Each element of x meets each of a row's entries once. */
    state->known_sum =
        sum_up_to(HWF_ROW_ENTRIES) *
        ((int64_t)(rows / HWF_VECTOR_PERIOD) * sum_up_to(HWF_VECTOR_PERIOD) + sum_up_to(rows % HWF_VECTOR_PERIOD));
    for (size_t i = 0; i < HWF_COUNT(bytes); i++) {
        int r = hwf_gpu_run_allocate(state, &arrays[i], bytes[i]);
        if (r < 0)
            return r;
    }
    struct hwf_launch launch = {HWF_PROGRAM_SPMV,
                                "build_matrix",
                                hwf_accel_cover(state->device, entries),
                                {&arrays[STARTS], &arrays[COLUMNS], &arrays[VALUES], &arrays[VECTOR_X]},
                                HWF_NUMBERS(rows)};
    return hwf_accel_launch(state->device, &launch, state->error);
}

static int prepare_spmv(struct hwf_gpu_run *state)
{
    return hwf_gpu_run_fill(state, &state->buffers[VECTOR_Y], state->count * sizeof(double) / WORD_BYTES, state->seed);
}

static int run_spmv(struct hwf_gpu_run *state)
{
    const struct hwf_accel_buffer *arrays = state->buffers;
    struct hwf_launch launch = {
        HWF_PROGRAM_SPMV,
        "spmv",
        hwf_accel_cover(state->device, state->count * HWF_THREADS_PER_ROW),
        {&arrays[STARTS], &arrays[COLUMNS], &arrays[VALUES], &arrays[VECTOR_X], &arrays[VECTOR_Y]},
        HWF_NUMBERS(state->count)};

    return hwf_gpu_run_repeat(state, &launch);
}

static int check_spmv(struct hwf_gpu_run *state)
{
    return hwf_gpu_run_check_array(state, HWF_ELEMENT_FLOAT64, &state->buffers[VECTOR_Y], state->count,
                                   state->known_sum);
}

const struct hwf_gpu_benchmark hwf_gpu_read = {
    "sum",           HWF_PROGRAM_SUM_INT32, MAX_PASSES, .set_up = set_up_read, .prepare = hwf_gpu_run_spoil_partials,
    .run = run_read, .check = check_read};
const struct hwf_gpu_benchmark hwf_gpu_triad = {
    "triad", HWF_PROGRAM_MEMORY, MAX_PASSES, .set_up = set_up_triad, .run = run_triad, .check = check_triad};
const struct hwf_gpu_benchmark hwf_gpu_spmv = {
    "csr",           HWF_PROGRAM_SPMV,   MAX_PASSES, .set_up = set_up_spmv, .prepare = prepare_spmv,
    .run = run_spmv, .check = check_spmv};
