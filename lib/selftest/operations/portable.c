/* Operations in plain C, which run on every architecture. */
#include <float.h>
#include <math.h>
#include <stdatomic.h>

#include "selftest/operations/scalar.h"

#define TOP (UINT64_C(1) << 63)

static inline uint64_t convert(int64_t integer)
{
    union hwf_word wide = {.fp64 = (double)integer};

    wide.bits = HWF_HIDDEN(wide.bits);
    return wide.bits + hwf_bits_of((float)wide.fp64) + (uint64_t)(int64_t)wide.fp64;
}

#define DIVIDE(type, dividend, divisor) \
    ((uint64_t)((type)(dividend) / (type)(divisor)) + (uint64_t)((type)(dividend) % (type)(divisor)))

/* What an expression of the atomic CELL gives, plus twice what it leaves there. */
#define ATOMIC(...) \
    ({ \
        volatile _Atomic uint64_t cell = x; \
        uint64_t before = (__VA_ARGS__); \
        before + 2 * atomic_load_explicit(&cell, memory_order_relaxed); \
    })

#define COMPARE_EXCHANGE \
    ({ \
        uint64_t expected = z & 1 ? ~x : x; \
        atomic_compare_exchange_strong(&cell, &expected, y); \
        expected; \
    })

/* The x87 unit rounds twice, and so gives other bits. */
#if FLT_EVAL_METHOD == 0 || FLT_EVAL_METHOD == 16
#define FLOATING(X) \
    X(add_fp64, "FP64 addition", SCALAR, FP64, HWF_FP64(a + b)) \
    X(add_fp32, "FP32 addition", SCALAR, FP32, HWF_FP32(a + b)) \
    X(subtract_fp64, "FP64 subtraction", SCALAR, FP64, HWF_FP64(a - b)) \
    X(subtract_fp32, "FP32 subtraction", SCALAR, FP32, HWF_FP32(a - b)) \
    X(multiply_fp64, "FP64 multiplication", SCALAR, FP64, HWF_FP64((a) * (b))) \
    X(multiply_fp32, "FP32 multiplication", SCALAR, FP32, HWF_FP32((a) * (b))) \
    X(convert, "conversion", SCALAR, BITS, convert((int64_t)x >> 1)) \
    X(divide_fp64, "FP64 division", DIVIDE, FP64, HWF_FP64(a / b)) \
    X(divide_fp32, "FP32 division", DIVIDE, FP32, HWF_FP32(a / b)) \
    X(root_fp64, "FP64 square root", DIVIDE, FP64, HWF_FP64(sqrt(fabs(a)))) \
    X(root_fp32, "FP32 square root", DIVIDE, FP32, HWF_FP32(sqrtf(fabsf(a))))
#else
#define FLOATING(X)
#endif

#if defined(FP_FAST_FMA) && defined(FP_FAST_FMAF)
#define FUSED(X) \
    X(fused_fp64, "FP64 fused multiply-add", SCALAR, FP64, HWF_FUSED(HWF_FP64, fma)) \
    X(fused_fp32, "FP32 fused multiply-add", SCALAR, FP32, HWF_FUSED(HWF_FP32, fmaf))
#else
#define FUSED(X)
#endif

#if defined(__SIZEOF_INT128__)
static inline uint64_t multiply_high(uint64_t a, uint64_t b)
{
    unsigned __int128 product = (unsigned __int128)a * b;

    return (uint64_t)(product >> 64) + (uint64_t)product;
}
#define WIDE(X) X(multiply_high, "128-bit multiplication", INTEGER, BITS, multiply_high(x, y))
#else
#define WIDE(X)
#endif

/* The reference, the name, the test, the operands and the expression. */
#define OPERATIONS(X) \
    FLOATING(X) \
    FUSED(X) \
    WIDE(X) \
    X(add, "addition", INTEGER, BITS, x + y) \
    X(subtract, "subtraction", INTEGER, BITS, x - y) \
    X(select_bits, "logic", INTEGER, BITS, HWF_HIDDEN((x) & (y)) | HWF_HIDDEN(~x & z)) \
    X(minimum, "comparison", INTEGER, BITS, x < y ? x : y) \
    X(multiply, "64-bit multiplication", INTEGER, BITS, (x) * (y)) \
    X(multiply_halves, "32-bit multiplication", INTEGER, BITS, (x & UINT32_MAX) * (y & UINT32_MAX)) \
    X(divide, "64-bit division", INTEGER, BITS, DIVIDE(uint64_t, x, hwf_short_divisor(y, z, 64))) \
    X(divide_signed, "signed division", INTEGER, BITS, DIVIDE(int64_t, x, hwf_divisor(y >> 1, z))) \
    X(divide_halves, "32-bit division", INTEGER, BITS, DIVIDE(uint32_t, x, hwf_short_divisor(y, z, 32))) \
    X(shift_left, "left shift", INTEGER, BITS, x << (y & 63)) \
    X(shift_right, "right shift", INTEGER, BITS, x >> (y & 63)) \
    X(shift_signed, "signed shift", INTEGER, BITS, (int64_t)x >> (y & 63)) \
    X(rotate, "rotation", INTEGER, BITS, hwf_rotate(x, y)) \
    X(count_ones, "count of ones", INTEGER, BITS, __builtin_popcountll(x)) \
    X(leading_zeros, "count of leading zeros", INTEGER, BITS, __builtin_clzll(hwf_divisor(x, y))) \
    X(trailing_zeros, "count of trailing zeros", INTEGER, BITS, __builtin_ctzll(x << (y & 63) | TOP)) \
    X(swap_bytes, "byte swap", INTEGER, BITS, __builtin_bswap64(x)) \
    X(fetch_add, "atomic addition", ATOMIC, BITS, ATOMIC(atomic_fetch_add(&cell, y))) \
    X(fetch_xor, "atomic XOR", ATOMIC, BITS, ATOMIC(atomic_fetch_xor(&cell, y))) \
    X(exchange, "atomic exchange", ATOMIC, BITS, ATOMIC(atomic_exchange(&cell, y))) \
    X(compare_exchange, "compare-and-swap", ATOMIC, BITS, ATOMIC(COMPARE_EXCHANGE))

#define LOOP(name, text, test, operands, ...) \
    HWF_DEFINE_LOOP(loop_##name, , 1, ({ \
                        uint64_t scalar = (__VA_ARGS__); \
                        HWF_HIDDEN(scalar); \
                    }))
#define ROW(name, text, test, operands, ...) HWF_OPERATION_ROW(loop_##name, text, test, 0, operands, 1, name)

OPERATIONS(LOOP)

static void copy_by_library(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

HWF_DEFINE_COPY(copy_by_words, , 1, "+r")

const struct hwf_test_operation hwf_portable_operations[] = {
    {.name = "memcpy", .test = HWF_TEST_COPY, .copy = copy_by_library},
    {.name = "a copy by words", .test = HWF_TEST_COPY, .copy = copy_by_words},
    OPERATIONS(ROW){0},
};

#if !defined(__x86_64__) && !defined(__AARCH64EL__)
const struct hwf_test_operation hwf_native_operations[] = {{0}};

unsigned hwf_operation_features(void)
{
    return 0;
}
#endif
