/* IEEE 754 arithmetic by integers, rounding to the nearest. For normal operands whose results are normal or zero. */
#include "base/macros.h"
#include "selftest/operations/reference.h"

/* Where the leading bit of a sum's terms stands: below room for a carry, and far above the last bit of a product. */
#define TOP_BIT 125

struct format {
    int fraction_bits;
    int exponent_bits;
};

static const struct format fp64 = {.fraction_bits = 52, .exponent_bits = 11};
static const struct format fp32 = {.fraction_bits = 23, .exponent_bits = 8};

/* HIGH and LOW are one integer, since 32-bit compilers have none of 128 bits. It is scaled by 2 to the EXPONENT. */
struct number {
    uint64_t high;
    uint64_t low;
    int exponent;
    bool negative;
};

static int bias(struct format format)
{
    return (1 << (format.exponent_bits - 1)) - 1;
}

static struct number unpack(struct format format, uint64_t bits)
{
    uint64_t one = UINT64_C(1) << format.fraction_bits;
    int field = (int)(bits >> format.fraction_bits) & ((1 << format.exponent_bits) - 1);

    return (struct number){.low = field == 0 ? 0 : one | (bits & (one - 1)),
                           .exponent = field - bias(format) - format.fraction_bits,
                           .negative = bits >> (format.fraction_bits + format.exponent_bits) & 1};
}

/* Bits that drop out leave a 1 in the last place, which is all that rounding needs of them. */
static struct number shift_right(struct number n, int bits)
{
    n.exponent += bits;
    for (bits = HWF_MIN(bits, 128); bits > 0; bits -= 32) {
        int step = HWF_MIN(bits, 32);

        n.low = n.low >> step | n.high << (64 - step) | (n.low << (64 - step) != 0);
        n.high >>= step;
    }
    return n;
}

/* N is not zero. */
static struct number lead_at(struct number n, int position)
{
    int bits = position - (n.high ? 127 - __builtin_clzll(n.high) : 63 - __builtin_clzll(n.low));

    if (bits <= 0)
        return shift_right(n, -bits);
    n.high = bits >= 64 ? n.low << (bits - 64) : n.high << bits | n.low >> (64 - bits);
    n.low = bits >= 64 ? 0 : n.low << bits;
    n.exponent -= bits;
    return n;
}

static uint64_t pack(struct format format, struct number n)
{
    if (!n.high && !n.low)
        return 0;
    n = lead_at(n, format.fraction_bits + 2);

    /* The leading bit adds one to the exponent's field, as does a carry out of the rounding. */
    uint64_t rounded = (n.low + 1 + (n.low >> 2 & 1)) >> 2;
    uint64_t field = n.exponent + 2 + format.fraction_bits + bias(format) - 1;
    uint64_t sign = n.negative ? UINT64_C(1) << format.exponent_bits : 0;
    return ((sign | field) << format.fraction_bits) + rounded;
}

static struct number negate(struct number n)
{
    n.negative = !n.negative;
    return n;
}

static struct number add(struct number a, struct number b)
{
    a = lead_at(a, TOP_BIT);
    b = lead_at(b, TOP_BIT);
    if (a.exponent != b.exponent ? a.exponent < b.exponent : a.high != b.high ? a.high < b.high : a.low < b.low)
        HWF_SWAP(a, b);
    b = shift_right(b, a.exponent - b.exponent);
    if (a.negative == b.negative) {
        a.low += b.low;
        a.high += b.high + (a.low < b.low);
    } else {
        a.high -= b.high + (a.low < b.low);
        a.low -= b.low;
    }
    return a;
}

static struct number multiply(struct number a, struct number b)
{
    uint64_t a_low = (uint32_t)a.low, a_high = a.low >> 32, b_low = (uint32_t)b.low, b_high = b.low >> 32;
    uint64_t middle = a_low * b_high + a_high * b_low + (a_low * b_low >> 32);

    return (struct number){.high = a_high * b_high + (middle >> 32),
                           .low = middle << 32 | (uint32_t)(a_low * b_low),
                           .exponent = a.exponent + b.exponent,
                           .negative = a.negative != b.negative};
}

static uint64_t divide(struct format format, struct number a, struct number b)
{
    const int digits = format.fraction_bits + 4;
    struct number quotient = {.exponent = a.exponent - b.exponent - digits, .negative = a.negative != b.negative};

    for (int i = 0; i < digits; i++) {
        bool fits = a.low >= b.low;

        a.low = (a.low - (fits ? b.low : 0)) * 2;
        quotient.low = quotient.low * 2 + fits;
    }
    quotient.low = quotient.low * 2 + (a.low != 0);
    return pack(format, quotient);
}

/* Digit by digit, from two bits of the radicand each. */
static uint64_t square_root(struct format format, struct number n)
{
    const int digits = format.fraction_bits + 3;
    uint64_t root = 0, rest = 0;

    n = lead_at(n, 63);
    n = shift_right(n, n.exponent & 1);
    for (int i = 0; i < digits; i++, n.low <<= 2) {
        uint64_t trial = root * 4 + 1;

        rest = rest * 4 + (n.low >> 62);
        root = root * 2 + (rest >= trial);
        rest -= rest >= trial ? trial : 0;
    }
    return pack(format, (struct number){.low = root * 2 + (rest != 0), .exponent = n.exponent / 2 + 32 - digits - 1});
}

static uint64_t convert(int64_t integer)
{
    struct number whole = {.low = integer < 0 ? -(uint64_t)integer : (uint64_t)integer, .negative = integer < 0};
    uint64_t as_double = pack(fp64, whole);
    struct number n = unpack(fp64, as_double);

    if (integer == 0)
        return 0;
    uint64_t magnitude = n.exponent < 0 ? shift_right(n, -n.exponent).low : n.low << (n.exponent & 63);
    return as_double + pack(fp32, n) + (n.negative ? -magnitude : magnitude);
}

HWF_DEFINE_REFERENCE(convert, convert((int64_t)x >> 1))

/* Packs an expression of the format f and the numbers a, b and c for each element of a word. */
#define ELEMENTS(format_name, expression) \
    ({ \
        const struct format f = format_name; \
        uint64_t packed = 0; \
\
        for (int shift = 0; shift < 64; shift += 1 + f.exponent_bits + f.fraction_bits) { \
            HWF_UNUSED struct number a = unpack(f, x >> shift), b = unpack(f, y >> shift), c = unpack(f, z >> shift); \
            packed |= (expression) << shift; \
        } \
        packed; \
    })

#define DEFINE_ARITHMETIC(format) \
    HWF_DEFINE_REFERENCE(add_##format, ELEMENTS(format, pack(f, add(a, b)))) \
    HWF_DEFINE_REFERENCE(subtract_##format, ELEMENTS(format, pack(f, add(a, negate(b))))) \
    HWF_DEFINE_REFERENCE(multiply_##format, ELEMENTS(format, pack(f, multiply(a, b)))) \
    HWF_DEFINE_REFERENCE(divide_##format, ELEMENTS(format, divide(f, a, b))) \
    HWF_DEFINE_REFERENCE(root_##format, ELEMENTS(format, square_root(f, a))) \
    HWF_DEFINE_REFERENCE(fused_##format, ELEMENTS(format, pack(f, add(multiply(a, b), c))) + \
                                             ELEMENTS(format, pack(f, add(negate(multiply(b, c)), a))) + \
                                             ELEMENTS(format, pack(f, add(multiply(c, a), b))))

DEFINE_ARITHMETIC(fp64)
DEFINE_ARITHMETIC(fp32)
