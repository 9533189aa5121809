/*
 * The shapes of the loops in C, which each instruction set's file fills with its own types and operations. They are
 * macros because the accumulators must be named variables to stay in registers: SVE's types cannot even form an array.
 */
#pragma once

#include "calibrate/cpu/kernels/kernel.h"

extern const struct hwf_kernel hwf_portable_kernels[];
extern const struct hwf_kernel hwf_sse2_kernels[], hwf_avx_kernels[], hwf_avx2_kernels[], hwf_avx512_kernels[];
extern const struct hwf_kernel hwf_neon_kernels[], hwf_sve_kernels[];

/* Hides a value from the compiler, which could otherwise fold the operations, or pack scalar ones into vectors. */
#if defined(__x86_64__)
#define HWF_OPAQUE(value) __asm__ volatile("" : "+x"(value))
#elif defined(__aarch64__) || (defined(__ARM_FP) && (__ARM_FP & 8))
#define HWF_OPAQUE(value) __asm__ volatile("" : "+w"(value))
#elif defined(__VSX__)
#define HWF_OPAQUE(value) __asm__ volatile("" : "+wa"(value))
#elif (defined(__riscv_flen) && __riscv_flen >= 64) || defined(__s390x__) || defined(__loongarch_double_float)
#define HWF_OPAQUE(value) __asm__ volatile("" : "+f"(value))
#else
#define HWF_OPAQUE(value) __asm__ volatile("" : "+g"(value))
#endif

#define HWF_ARM_TARGET(extensions) __attribute__((target("arch=armv8.2-a+" extensions)))

/* Makes the compiler read and write memory where the source does. */
#define HWF_MEMORY_BARRIER() __asm__ volatile("" ::: "memory")

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types, names and statements */
#define HWF_TIMES_8(DO, ...) \
    DO(0, __VA_ARGS__) DO(1, __VA_ARGS__) DO(2, __VA_ARGS__) DO(3, __VA_ARGS__) \
    DO(4, __VA_ARGS__) DO(5, __VA_ARGS__) DO(6, __VA_ARGS__) DO(7, __VA_ARGS__)
#define HWF_DECLARE_SUM(i, type, zero) type sum##i = zero; HWF_OPAQUE(sum##i);

/* Adds the lanes of an accumulator, which is a scalar or a vector of fixed length, to a tally. */
#define HWF_TALLY_SUM(i, tally, lane_type) \
    { \
        union { \
            __typeof__(sum##i) whole; \
            lane_type lanes[sizeof sum##i / sizeof(lane_type)]; \
        } copy = {sum##i}; \
        for (size_t lane = 0; lane < sizeof copy / sizeof(lane_type); lane++, tally.values++) \
            tally.sum += copy.lanes[lane]; \
    }

#define HWF_LOAD_SUM(i, from) sum##i += (from)[i]; HWF_OPAQUE(sum##i);

/*
 * Defines stream_read(), stream_write(), stream_copy() and stream_triad() for vectors of doubles of a fixed length.
 * STORE(address, vector) should bypass the caches, so that no line is read before it is overwritten.
 */
#define HWF_DEFINE_STREAMS(ATTRIBUTES, type, STORE, FENCE) \
    ATTRIBUTES static double stream_read(const double *data, size_t count, size_t passes) \
    { \
        struct hwf_tally tally = {0}; \
        HWF_TIMES_8(HWF_DECLARE_SUM, type, (type){0}) \
        for (size_t pass = 0; pass < passes; pass++) { \
            for (const type *next = (const type *)data; next < (const type *)(data + count); next += 8) { \
                HWF_TIMES_8(HWF_LOAD_SUM, next) \
            } \
            HWF_MEMORY_BARRIER(); \
        } \
        HWF_TIMES_8(HWF_TALLY_SUM, tally, double) \
        return tally.sum; \
    } \
    HWF_DEFINE_STORE(ATTRIBUTES, stream_write, type, STORE, FENCE, (type){0} + s.scalar) \
    HWF_DEFINE_STORE(ATTRIBUTES, stream_copy, type, STORE, FENCE, *(const type *)(s.b + i)) \
    HWF_DEFINE_STORE(ATTRIBUTES, stream_triad, type, STORE, FENCE, \
                     *(const type *)(s.b + i) + s.scalar * *(const type *)(s.c + i))

#define HWF_DEFINE_STORE(ATTRIBUTES, name, type, STORE, FENCE, value) \
    ATTRIBUTES static void name(struct hwf_streams s) \
    { \
        _Pragma("GCC unroll 4") \
        for (size_t i = 0; i < s.count; i += sizeof(type) / sizeof(double)) { \
            type result = value; \
            HWF_OPAQUE(result); \
            STORE(s.a + i, result); \
        } \
        FENCE; \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */
