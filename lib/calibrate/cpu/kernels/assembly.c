#include "calibrate/cpu/kernels/assembly.h"

#include "base/macros.h"

/* The upper half of a float, which holds a small whole number exactly. */
static uint16_t bfloat16(float value)
{
    uint32_t bits;

    memcpy(&bits, &value, sizeof bits);
    return bits >> 16;
}

static void broadcast(enum hwf_lanes lanes, int value, union hwf_vector *vector)
{
    switch (lanes) {
    case HWF_LANES_FP64:
        for (size_t i = 0; i < HWF_COUNT(vector->fp64); i++)
            vector->fp64[i] = value;
        break;
    case HWF_LANES_FP32:
        for (size_t i = 0; i < HWF_COUNT(vector->fp32); i++)
            vector->fp32[i] = value;
        break;
    case HWF_LANES_BF16:
        for (size_t i = 0; i < HWF_COUNT(vector->bf16); i++)
            vector->bf16[i] = bfloat16(value);
        break;
    case HWF_LANES_INT8:
        memset(vector->int8, value, sizeof vector->int8);
        break;
    }
}

void hwf_operands_fill(enum hwf_lanes lanes, int unit, union hwf_vector *x, union hwf_vector *y)
{
    static const int products[] = {
        [HWF_LANES_FP64] = 1, [HWF_LANES_FP32] = 1, [HWF_LANES_BF16] = 2, [HWF_LANES_INT8] = 4};

    broadcast(lanes, HWF_GAIN / 2 / products[lanes], x);
    broadcast(lanes, unit, y);
}

static double lane_value(enum hwf_lanes lanes, const union hwf_vector *vector, size_t lane)
{
    if (lanes == HWF_LANES_FP64)
        return vector->fp64[lane];
    if (lanes == HWF_LANES_INT8)
        return vector->int32[lane];
    return vector->fp32[lane];
}

struct hwf_tally hwf_sums_tally(enum hwf_lanes lanes, const union hwf_vector *sums, size_t bytes)
{
    size_t lane_bytes = lanes == HWF_LANES_FP64 ? sizeof(double) : sizeof(float);
    struct hwf_tally tally = {0};

    for (size_t byte = 0; byte < bytes; byte += lane_bytes, tally.values++)
        tally.sum += lane_value(lanes, &sums[byte / sizeof *sums], byte % sizeof *sums / lane_bytes);
    return tally;
}
