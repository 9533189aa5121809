#include <string.h>

#include "base/macros.h"
#include "selftest/operations/operation.h"
#include "selftest/operations/random.h"
#include "selftest/operations/reference.h"

#define BOTH_HALVES(bits) ((uint64_t)(bits) << 32 | (bits))

/* An operand is BASE, but for the FREE bits. */
struct shape {
    uint64_t base;
    uint64_t free;
};

/*
 * Exponents that lie close together make sums cancel, and those far apart use the whole shifter. No product, quotient
 * or sum of these overflows or becomes subnormal.
 */
static const struct shape shapes[][4] = {
    [HWF_OPERANDS_BITS] = {{0, UINT64_MAX}, {0, UINT64_MAX}, {0, UINT64_MAX}, {0, UINT64_MAX}},
    [HWF_OPERANDS_FP64] = {{UINT64_C(0x3fc) << 52, UINT64_C(0x803fffffffffffff)},
                           {UINT64_C(0x400) << 52, UINT64_C(0x81ffffffffffffff)},
                           {UINT64_C(0x300) << 52, UINT64_C(0x8fffffffffffffff)},
                           {UINT64_C(0x400) << 52, UINT64_C(0x8fffffffffffffff)}},
    [HWF_OPERANDS_FP32] = {{BOTH_HALVES(124U << 23), BOTH_HALVES(0x81ffffffU)},
                           {BOTH_HALVES(128U << 23), BOTH_HALVES(0x83ffffffU)},
                           {BOTH_HALVES(96U << 23), BOTH_HALVES(0x8fffffffU)},
                           {BOTH_HALVES(128U << 23), BOTH_HALVES(0x8fffffffU)}},
};

static void fill(uint64_t *words, size_t count, struct hwf_random *random, struct shape shape, bool sparse)
{
    struct hwf_random own = *random;

    for (size_t i = 0; i < count; i++) {
        uint64_t bits = hwf_random_next(&own);

        for (int more = sparse ? 3 : 0; more > 0; more--)
            bits &= hwf_random_next(&own);
        words[i] = shape.base ^ (bits & shape.free);
    }
    *random = own;
}

/* One round in eight has mostly zeros or mostly ones, whose long carries uniform bits hardly ever give. */
static void make_operands(struct hwf_round round, struct hwf_operands *operands)
{
    struct hwf_random random = hwf_random_new(round.seed, 0);
    uint64_t choice = hwf_random_next(&random);
    struct shape shape = shapes[round.operation->operands][choice & 3];
    bool sparse = (choice & 0x1c) == 0, inverted = choice & 0x20;
    size_t words = 3 * round.operation->words;

    fill(operands->columns, HWF_COLUMNS * words, &random, shape, sparse);
    shape.base = inverted ? shape.free : 0;
    fill(operands->rows, round.rows * words, &random, shape, sparse);
    operands->row_count = round.rows;
}

static void loop_by_reference(const struct hwf_test_operation *operation, const struct hwf_operands *operands,
                              uint64_t *sums)
{
    const unsigned words = operation->words;
    struct hwf_execution lanes = {.words = words};
    const uint64_t *row = operands->rows;

    for (unsigned i = 0; i < operands->row_count; i++, row += 3 * words) {
        const uint64_t *column = operands->columns;

        for (unsigned j = 0; j < HWF_COLUMNS; j++, column += 3 * words) {
            for (unsigned k = 0; k < words; k++) {
                lanes.x[k] = column[k] ^ row[k];
                lanes.y[k] = column[words + k] ^ row[words + k];
                lanes.z[k] = column[2 * words + k] ^ row[2 * words + k];
            }
            operation->reference(&lanes);
            for (unsigned k = 0; k < words; k++)
                sums[k] = HWF_FOLD(sums[k], lanes.result[k]);
        }
    }
}

static uint64_t hash(const uint64_t *words, size_t count)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < count; i++)
        sum = HWF_FOLD(hwf_rotate(sum, 23), words[i]);
    return sum;
}

static void copy_bytewise(void *to, const void *from, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        ((volatile char *)to)[i] = ((const char *)from)[i];
}

/* No copy overwrites another, and the gaps between them show one that goes too far. */
static uint64_t run_copies(struct hwf_round round, union hwf_scratch *scratch,
                           void (*copy)(void *to, const void *from, size_t bytes))
{
    const size_t half = sizeof scratch->from / 2;
    struct hwf_random random = hwf_random_new(round.seed, 0);

    fill(scratch->from, HWF_COPY_WORDS, &random, shapes[HWF_OPERANDS_BITS][0], false);
    for (size_t i = 0; i < HWF_COPY_WORDS; i++)
        scratch->to[i] = ~scratch->from[i];
    for (size_t offset = 0;;) {
        uint64_t choice = hwf_random_next(&random);
        size_t bytes = 1 + ((choice & (half - 1)) >> (choice >> 61));

        offset += choice >> 16 & 15;
        if (offset + bytes > sizeof scratch->to)
            return hash(scratch->to, HWF_COPY_WORDS);
        copy((char *)scratch->to + offset, (char *)scratch->from + (choice >> 32 & (half - 1)), bytes);
        offset += bytes;
    }
}

uint64_t hwf_round_run(struct hwf_round round, union hwf_scratch *scratch)
{
    uint64_t sums[HWF_MAX_WORDS];

    if (round.operation->copy)
        return run_copies(round, scratch, round.operation->copy);
    make_operands(round, &scratch->operands);
    round.operation->loop(&scratch->operands, sums);
    return hash(sums, round.operation->words);
}

uint64_t hwf_round_reference(struct hwf_round round, union hwf_scratch *scratch)
{
    uint64_t sums[HWF_MAX_WORDS] = {0};

    if (round.operation->copy)
        return run_copies(round, scratch, copy_bytewise);
    make_operands(round, &scratch->operands);
    loop_by_reference(round.operation, &scratch->operands, sums);
    return hash(sums, round.operation->words);
}

const struct hwf_test_operation *hwf_operation_next(const struct hwf_test_operation *previous)
{
    const struct hwf_test_operation *next = previous ? previous + 1 : hwf_portable_operations;

    /* Only native operations need anything, and all of them do. */
    if (!next->name && previous && previous->needs == 0)
        next = hwf_native_operations;
    while (next->name && next->needs != 0 && (next->needs & ~hwf_operation_features()) != 0)
        next++;
    return next->name ? next : NULL;
}

/* Multipliers, dividers and shuffles are large circuits, which nothing but their own operations uses. */
unsigned hwf_operation_weight(const struct hwf_test_operation *operation)
{
    static hwf_reference *const heavy[] = {
        hwf_reference_fused_fp64,    hwf_reference_fused_fp32,      hwf_reference_multiply,
        hwf_reference_multiply_high, hwf_reference_multiply_halves, hwf_reference_divide,
        hwf_reference_divide_signed, hwf_reference_divide_halves,   hwf_reference_shuffle_8,
        hwf_reference_permute_32,    hwf_reference_interleave_8,
    };

    for (size_t i = 0; i < HWF_COUNT(heavy); i++)
        if (operation->reference == heavy[i])
            return 3;
    return 1;
}
