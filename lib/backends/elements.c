#include "backends/elements.h"

/* No array of ours has this sum, nor does a multiple of it come to 0. */
#define NO_WHOLE_NUMBER INT64_C(-0x5555555555555555)

int64_t hwf_elements_add(enum hwf_element_type type, int64_t a, int64_t b)
{
    uint64_t sum = (uint64_t)a + (uint64_t)b;

    return type == HWF_ELEMENT_INT32 ? (int32_t)sum : (int64_t)sum;
}

/* Without a pattern, so that the sum changes when elements are lost, doubled or taken from elsewhere. */
static uint64_t scramble(uint64_t index)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t bits = (index + 1) * golden_ratio;

    bits = (bits ^ bits >> 32) * golden_ratio;
    return (bits ^ bits >> 29) * golden_ratio;
}

static int64_t write_element(enum hwf_element_type type, void *data, size_t index)
{
    uint64_t bits = scramble(index);

    switch (type) {
    case HWF_ELEMENT_INT32:
        return ((int32_t *)data)[index] = (int32_t)(bits >> 32 | 1);
    case HWF_ELEMENT_INT64:
        return ((int64_t *)data)[index] = (int64_t)bits;
    case HWF_ELEMENT_FLOAT32:
        /* Odd numbers from -31 to 31 mostly cancel: 10^10 of them stay far below 2^24, where FP32 starts to round. */
        return (int64_t)(((float *)data)[index] = (float)((int)(bits >> 59) * 2 - 31));
    default:
        return (int64_t)(((double *)data)[index] = (double)((bits >> 52) + 1));
    }
}

int64_t hwf_elements_fill(enum hwf_element_type type, void *data, size_t first, size_t count)
{
    int64_t sum = 0;

    for (size_t index = first; index < first + count; index++)
        sum = hwf_elements_add(type, sum, write_element(type, data, index));
    return sum;
}

static int64_t from_real(double sum)
{
    return fabs(sum) < 0x1p62 && sum == floor(sum) ? (int64_t)sum : NO_WHOLE_NUMBER;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): types and attributes cannot stand in parentheses */
/* Summing the four quarters side by side hides the latency of an addition, and keeps more loads under way. */
#define DEFINE_SUM(name, target, vector_bytes, type, wide_type, finish) \
    target static int64_t name(const void *data, size_t count) \
    { \
        typedef type vector __attribute__((vector_size(vector_bytes), aligned(sizeof(type)), may_alias)); \
        const size_t lanes = (vector_bytes) / sizeof(type), rounds = count / (4 * lanes); \
        const vector *next = data; \
        vector first = {0}, second = {0}, third = {0}, fourth = {0}; \
        wide_type sum = 0; \
\
        for (size_t round = 0; round < rounds; round++, next++) { \
            first += next[0]; \
            second += next[rounds]; \
            third += next[2 * rounds]; \
            fourth += next[3 * rounds]; \
        } \
        vector all = first + second + third + fourth; \
        for (size_t lane = 0; lane < lanes; lane++) \
            sum += all[lane]; \
        for (size_t index = rounds * 4 * lanes; index < count; index++) \
            sum += ((const type *)data)[index]; \
        return finish(sum); \
    }

#define DEFINE_SUMS(name, target, vector_bytes) \
    DEFINE_SUM(name##_int32, target, vector_bytes, uint32_t, uint32_t, (int32_t)) \
    DEFINE_SUM(name##_int64, target, vector_bytes, uint64_t, uint64_t, (int64_t)) \
    DEFINE_SUM(name##_float32, target, vector_bytes, float, double, from_real) \
    DEFINE_SUM(name##_float64, target, vector_bytes, double, double, from_real) \
    static int64_t (*const name[])(const void *, size_t) = {name##_int32, name##_int64, name##_float32, name##_float64}
/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_SUMS(baseline_sums, , 16);
#ifdef __x86_64__
DEFINE_SUMS(avx2_sums, __attribute__((target("avx2"))), 32);
DEFINE_SUMS(avx512_sums, __attribute__((target("avx512f"))), 64);
#endif

int64_t hwf_elements_sum(enum hwf_element_type type, const void *data, size_t count)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f"))
        return avx512_sums[type](data, count);
    if (__builtin_cpu_supports("avx2"))
        return avx2_sums[type](data, count);
#endif
    return baseline_sums[type](data, count);
}
