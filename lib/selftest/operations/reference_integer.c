/* Integer operations, mostly bit by bit. */
#include <string.h>

#include "base/macros.h"
#include "selftest/operations/loop.h"

#define TOP (UINT64_C(1) << 63)

/* Masks come of doubling, which takes no shifter, and the compiler must not find the instruction in the loop. */
static uint64_t next_bit(uint64_t bit)
{
    return HWF_HIDDEN(bit) + bit;
}

static uint64_t add(uint64_t a, uint64_t b)
{
    while (b) {
        uint64_t carries = (a & b) << 1;

        a ^= b;
        b = carries;
    }
    return a;
}

struct pair {
    uint64_t high;
    uint64_t low;
};

static struct pair multiply(uint64_t a, uint64_t b)
{
    struct pair product = {0};

    for (int i = 0; i < 64; i++, b += b) {
        uint64_t term = b >= TOP ? a : 0;

        product.high += product.high + (product.low >= TOP);
        product.low += product.low + term;
        product.high += product.low < term;
    }
    return product;
}

/* The quotient plus the remainder, each of which takes its sign as in C. */
static uint64_t divide(uint64_t dividend, uint64_t divisor, bool negative)
{
    uint64_t quotient = 0, rest = 0;

    for (int i = 0; i < 64; i++, dividend += dividend) {
        bool fits = rest >= TOP;

        rest += rest + (dividend >= TOP);
        fits |= rest >= divisor;
        rest -= fits ? divisor : 0;
        quotient += quotient + fits;
    }
    return negative ? -quotient - rest : quotient + rest;
}

/* Shifts LOW left into HIGH. */
static struct pair shift(uint64_t high, uint64_t low, unsigned bits)
{
    for (; bits > 0; bits--) {
        high += high + (low >= TOP);
        low = HWF_HIDDEN(low) + low;
    }
    return (struct pair){.high = high, .low = low};
}

static uint64_t count_ones(uint64_t word)
{
    uint64_t count = 0;

    for (uint64_t bit = 1; bit; bit = next_bit(bit))
        count += (word & bit) != 0;
    return count;
}

static uint64_t leading_zeros(uint64_t word)
{
    uint64_t count = 0;

    for (uint64_t bit = 1; bit; bit = next_bit(bit))
        count += word < bit;
    return count;
}

static uint64_t swap_bytes(uint64_t word)
{
    uint64_t swapped = 0;

    for (int i = 0; i < 8; i++, word >>= 8)
        swapped = HWF_HIDDEN(swapped) << 8 | (word & 0xff);
    return swapped;
}

/* Moves the low bits of WORD to the places of MASK, or back. */
static uint64_t move_bits(uint64_t word, uint64_t mask, bool deposit)
{
    uint64_t moved = 0, low = 1;

    for (uint64_t bit = 1; bit; bit = next_bit(bit)) {
        if (!(mask & bit))
            continue;
        if (word & (deposit ? low : bit))
            moved |= deposit ? bit : low;
        low += low;
    }
    return moved;
}

static uint64_t hold(uint64_t value, uint64_t step, int registers)
{
    uint64_t all = 0;

    for (int i = 0; i < registers; i++, value = HWF_HIDDEN(value) + step)
        all ^= value;
    return all;
}

HWF_DEFINE_REFERENCE(add, add(x, y))
HWF_DEFINE_REFERENCE(subtract, ~add(~x, y))
HWF_DEFINE_REFERENCE(select_bits, z ^ (x & HWF_HIDDEN(y ^ z)))
HWF_DEFINE_REFERENCE(minimum, (HWF_HIDDEN(~x & y) | (~(x ^ y) & (x - y))) & TOP ? x : y)
HWF_DEFINE_REFERENCE(multiply, multiply(x, y).low)
HWF_DEFINE_REFERENCE(multiply_high, multiply(x, y).high + multiply(x, y).low)
HWF_DEFINE_REFERENCE(multiply_halves, multiply((uint32_t)x, (uint32_t)y).low)
HWF_DEFINE_REFERENCE(divide, divide(x, hwf_short_divisor(y, z, 64), false))
HWF_DEFINE_REFERENCE(divide_signed, divide(x >= TOP ? -x : x, hwf_divisor(y >> 1, z), x >= TOP))
HWF_DEFINE_REFERENCE(divide_halves, divide((uint32_t)x, hwf_short_divisor(y, z, 32), false))
HWF_DEFINE_REFERENCE(shift_left, shift(0, x, y & 63).low)
HWF_DEFINE_REFERENCE(shift_right, shift(0, x, 64 - (y & 63)).high)
HWF_DEFINE_REFERENCE(shift_signed, shift(x >= TOP ? UINT64_MAX : 0, x, 64 - (y & 63)).high)
HWF_DEFINE_REFERENCE(rotate, shift(x, x, y & 63).high)
HWF_DEFINE_REFERENCE(count_ones, count_ones(x))
HWF_DEFINE_REFERENCE(leading_zeros, leading_zeros(hwf_divisor(x, y)))
HWF_DEFINE_REFERENCE(trailing_zeros, count_ones(~((x << (y & 63)) | TOP) & (((x << (y & 63)) | TOP) - 1)))
HWF_DEFINE_REFERENCE(swap_bytes, swap_bytes(x))
HWF_DEFINE_REFERENCE(deposit, move_bits(x, y, true))
HWF_DEFINE_REFERENCE(extract, move_bits(x, y, false))
HWF_DEFINE_REFERENCE(fetch_add, x + 2 * (x + y))
HWF_DEFINE_REFERENCE(fetch_xor, x + 2 * (x ^ y))
HWF_DEFINE_REFERENCE(exchange, x + 2 * y)
HWF_DEFINE_REFERENCE(compare_exchange, x + 2 * (z & 1 ? x : y))
HWF_DEFINE_REFERENCE(hold_16, hold(x, y, 16))
HWF_DEFINE_REFERENCE(hold_32, hold(x, y, 32))

/* Defines a reference by an expression for element i, of the arrays x, y and z of that type. */
#define DEFINE_ELEMENTS(name, type, ...) \
    void hwf_reference_##name(struct hwf_execution *lanes) \
    { \
        type x[sizeof lanes->x / (sizeof(type))], y[HWF_COUNT(x)], z[HWF_COUNT(x)], result[HWF_COUNT(x)]; \
        const size_t count = lanes->words * sizeof(uint64_t) / sizeof(type); \
\
        memcpy(x, lanes->x, sizeof x); \
        memcpy(y, lanes->y, sizeof y); \
        memcpy(z, lanes->z, sizeof z); \
        for (size_t i = 0; i < count; i++) \
            result[i] = HWF_HIDDEN((type)(__VA_ARGS__)); \
        memcpy(lanes->result, result, count * sizeof(type)); \
    }

static uint32_t multiply_add_16(uint32_t a, uint32_t b)
{
    return (uint32_t)((int16_t)a * (int16_t)b) + (uint32_t)((int16_t)(a >> 16) * (int16_t)(b >> 16));
}

/* Unsigned bytes by signed ones. */
static uint32_t dot_8(uint32_t a, uint32_t b, uint32_t sum)
{
    for (int i = 0; i < 4; i++, a >>= 8, b >>= 8)
        sum += (uint32_t)((uint8_t)a * (int8_t)b);
    return sum;
}

DEFINE_ELEMENTS(add_32, uint32_t, x[i] + y[i])
DEFINE_ELEMENTS(multiply_32, uint32_t, (uint64_t)x[i] * y[i])
DEFINE_ELEMENTS(multiply_add_16, uint32_t, multiply_add_16(x[i], y[i]))
DEFINE_ELEMENTS(add_saturated_8, uint8_t, HWF_MIN(x[i] + y[i], UINT8_MAX))
DEFINE_ELEMENTS(minimum_8, uint8_t, HWF_MIN(x[i], y[i]))
DEFINE_ELEMENTS(dot_8, uint32_t, dot_8(x[i], y[i], z[i]))
DEFINE_ELEMENTS(shuffle_8, uint8_t, x[i] & y[i] & z[i] & 0x80 ? 0 : x[i / 16 * 16 + y[i] % 16])
DEFINE_ELEMENTS(interleave_8, uint8_t, (i % 2 ? y : x)[i / 16 * 16 + i % 16 / 2])
DEFINE_ELEMENTS(permute_32, uint32_t, x[y[i] & (count - 1)])
