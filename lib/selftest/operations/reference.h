/*
 * What the operations must give, worked out without the instructions that they test: floating point by integers,
 * products by additions, ciphers from their definitions. Where an operation has several results, they are added as
 * words of 64 bits.
 */
#pragma once

#include "selftest/operations/operation.h"

/* Defines a reference by an expression of the words x, y and z. */
#define HWF_DEFINE_REFERENCE(name, ...) \
    void hwf_reference_##name(struct hwf_execution *lanes) \
    { \
        for (unsigned word = 0; word < lanes->words; word++) { \
            __attribute__((unused)) uint64_t x = lanes->x[word], y = lanes->y[word], z = lanes->z[word]; \
            lanes->result[word] = (__VA_ARGS__); \
        } \
    }

typedef void hwf_reference(struct hwf_execution *lanes);

/* The three results of "fused" are x * y + z, x - y * z and z * x + y. A root is that of the magnitude of x. */
hwf_reference hwf_reference_add_fp64, hwf_reference_subtract_fp64, hwf_reference_multiply_fp64,
    hwf_reference_fused_fp64, hwf_reference_divide_fp64, hwf_reference_root_fp64;
hwf_reference hwf_reference_add_fp32, hwf_reference_subtract_fp32, hwf_reference_multiply_fp32,
    hwf_reference_fused_fp32, hwf_reference_divide_fp32, hwf_reference_root_fp32;
/* Half of the signed x as a double, that as a float, and the double as an integer again. */
hwf_reference hwf_reference_convert;

/* Of words. */
hwf_reference hwf_reference_add, hwf_reference_subtract, hwf_reference_select_bits, hwf_reference_minimum,
    hwf_reference_multiply, hwf_reference_multiply_high, hwf_reference_multiply_halves, hwf_reference_divide,
    hwf_reference_divide_signed, hwf_reference_divide_halves, hwf_reference_shift_left, hwf_reference_shift_right,
    hwf_reference_shift_signed, hwf_reference_rotate, hwf_reference_count_ones, hwf_reference_leading_zeros,
    hwf_reference_trailing_zeros, hwf_reference_swap_bytes, hwf_reference_deposit, hwf_reference_extract;
/* What the operation returns, plus twice what it leaves in memory. */
hwf_reference hwf_reference_fetch_add, hwf_reference_fetch_xor, hwf_reference_exchange, hwf_reference_compare_exchange;

/* Of narrower elements, whose bits the name gives. Shuffles stay within 128 bits, and the permutation does not. */
hwf_reference hwf_reference_add_32, hwf_reference_multiply_32, hwf_reference_multiply_add_16,
    hwf_reference_add_saturated_8, hwf_reference_minimum_8, hwf_reference_dot_8, hwf_reference_shuffle_8,
    hwf_reference_interleave_8, hwf_reference_permute_32;
/* The XOR of x, x + y, x + 2 * y and so on, one for each register. */
hwf_reference hwf_reference_hold_16, hwf_reference_hold_32;

/* The CRC in the low half of x, continued over y. */
hwf_reference hwf_reference_crc32, hwf_reference_crc32c;
/* One round on x XOR z, with the key y. */
hwf_reference hwf_reference_aes_encrypt, hwf_reference_aes_encrypt_last, hwf_reference_aes_decrypt,
    hwf_reference_aes_decrypt_last;
/* The product of the low words, and that of the high words. */
hwf_reference hwf_reference_carryless;
/* As the instructions of these names. */
hwf_reference hwf_reference_sha1rnds4, hwf_reference_sha256rnds2, hwf_reference_sha256msg1, hwf_reference_sha256msg2,
    hwf_reference_sha1c, hwf_reference_sha256h, hwf_reference_sha256h2;

/* A divisor of any length, and never 0. */
static inline uint64_t hwf_divisor(uint64_t y, uint64_t z)
{
    return y >> (z & 63) | 1;
}

/* Short ones more often, since the divider works on each bit of the quotient. BITS is 32 or 64. */
static inline uint64_t hwf_short_divisor(uint64_t y, uint64_t z, unsigned bits)
{
    return hwf_divisor(y >> (64 - bits), (z | z >> 8) & (bits - 1));
}

/* Of a shuffle of bytes. One with its top bit set gives 0 and moves nothing, so only one in eight has it. */
#define HWF_SELECTORS ((y) & (((x) & (z)) | UINT64_C(0x7f7f7f7f7f7f7f7f)))

#define HWF_MAGNITUDE_FP64 UINT64_C(0x7fffffffffffffff)
#define HWF_MAGNITUDE_FP32 UINT64_C(0x7fffffff7fffffff)
