#include "backends/gpu_test/reference.h"

#include <math.h>
#include <string.h>

#include "backends/random.h"

#define TILE 4
#define STEP_LENGTH (2 * HWF_MATRIX_SIDE)
#define ELEMENTS (HWF_MATRIX_DEPTH * STEP_LENGTH)

/* A double holds every float exactly. */
static double operand(uint64_t state, bool wide)
{
    uint64_t wide_bits = (state & HWF_RANDOM_BITS_64) | HWF_FIXED_BITS_64;
    uint32_t narrow_bits = (state & HWF_RANDOM_BITS_32) | HWF_FIXED_BITS_32;
    double wide_value;
    float narrow_value;

    memcpy(&wide_value, &wide_bits, sizeof wide_value);
    memcpy(&narrow_value, &narrow_bits, sizeof narrow_value);
    return wide ? wide_value : narrow_value;
}

/* The bits of one element of the product. */
static uint64_t element(const double *operands, unsigned row, unsigned column, bool wide)
{
    double wide_sum = 0;
    float narrow_sum = 0;
    uint64_t wide_bits;
    uint32_t narrow_bits;

    for (const double *step = operands; step < operands + ELEMENTS; step += STEP_LENGTH) {
        if (wide)
            wide_sum = fma(step[row], step[HWF_MATRIX_SIDE + column], wide_sum);
        else
            narrow_sum = fmaf((float)step[row], (float)step[HWF_MATRIX_SIDE + column], narrow_sum);
    }
    memcpy(&wide_bits, &wide_sum, sizeof wide_bits);
    memcpy(&narrow_bits, &narrow_sum, sizeof narrow_bits);
    return wide ? wide_bits : narrow_bits;
}

uint64_t hwf_gpu_reference_product(uint64_t seed, bool wide)
{
    double operands[ELEMENTS];
    uint64_t total = 0;

    for (unsigned tile = 0; tile < HWF_MATRIX_TILES; tile++) {
        uint64_t state = hwf_gpu_mix(seed + tile);

        for (unsigned i = tile; i < ELEMENTS; i += HWF_MATRIX_TILES) {
            state = hwf_gpu_mix(state);
            operands[i] = operand(state, wide);
        }
    }
    for (unsigned tile = 0; tile < HWF_MATRIX_TILES; tile++) {
        unsigned row = tile / (HWF_MATRIX_SIDE / TILE) * TILE, column = tile % (HWF_MATRIX_SIDE / TILE) * TILE;
        uint64_t hash = seed + tile;

        for (unsigned i = 0; i < TILE * TILE; i++)
            hash = hwf_gpu_mix(hash + element(operands, row + i / TILE, column + i % TILE, wide));
        total += hash;
    }
    return total;
}
