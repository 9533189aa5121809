/* Scalar floating point on the bits of a word. */
#pragma once

#include "selftest/operations/loop.h"

union hwf_word {
    uint64_t bits;
    double fp64;
};

/* The word that an expression of the numbers a, b and c gives, which are the elements of x, y and z. */
#define HWF_FP64(expression) \
    ({ \
        __attribute__((unused)) double a = (union hwf_word){x}.fp64, b = (union hwf_word){y}.fp64, \
                                       c = (union hwf_word){z}.fp64; \
        HWF_HIDDEN((union hwf_word){.fp64 = (expression)}.bits); \
    })

#define HWF_FP32(expression) \
    ({ \
        uint64_t word = 0; \
\
        for (int shift = 0; shift < 64; shift += 32) { \
            __attribute__((unused)) float a = hwf_float_of(x >> shift), b = hwf_float_of(y >> shift), \
                                          c = hwf_float_of(z >> shift); \
            word |= (uint64_t)HWF_HIDDEN(hwf_bits_of(expression)) << shift; \
        } \
        word; \
    })

#define HWF_FUSED(EACH, fma) (EACH(fma(a, b, c)) + EACH(fma(-b, c, a)) + EACH(fma(c, a, b)))

static inline float hwf_float_of(uint32_t bits)
{
    float value;

    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t hwf_bits_of(float value)
{
    uint32_t bits;

    memcpy(&bits, &value, sizeof bits);
    return bits;
}
