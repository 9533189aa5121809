/* Plain C, for every architecture. */
#include "calibrate/cpu/kernels/loops.h"

/* Where the architecture's baseline has vectors, the compiler's generic ones become them. */
#if defined(__x86_64__) || defined(__aarch64__) || defined(__VSX__)
typedef double doubles __attribute__((vector_size(16), may_alias));
typedef float floats __attribute__((vector_size(16)));
#else
typedef double doubles;
typedef float floats;
#endif

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names */
#define TIMES_12(DO, ...) \
    HWF_TIMES_8(DO, __VA_ARGS__) DO(8, __VA_ARGS__) DO(9, __VA_ARGS__) DO(10, __VA_ARGS__) DO(11, __VA_ARGS__)

/* The compiler fuses the two operations where the architecture's baseline can. */
#define MULTIPLY_ADD(i, x, y) HWF_OPAQUE(x); sum##i += x * y; HWF_OPAQUE(sum##i);

#define LOOP(type, lane_type) \
    struct hwf_tally tally = {0}; \
    type x = (type){0} + (lane_type)(HWF_GAIN / 2.0), y = (type){0} + (lane_type)unit; \
    TIMES_12(HWF_DECLARE_SUM, type, (type){0}) \
    for (unsigned round = 0; round < rounds; round++) { \
        TIMES_12(MULTIPLY_ADD, x, y) \
        TIMES_12(MULTIPLY_ADD, x, y) \
    } \
    TIMES_12(HWF_TALLY_SUM, tally, lane_type) \
    return tally
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

static struct hwf_tally fp64_scalar(unsigned rounds, int unit)
{
    LOOP(double, double);
}

static struct hwf_tally fp64_simd(unsigned rounds, int unit)
{
    LOOP(doubles, double);
}

static struct hwf_tally fp32_simd(unsigned rounds, int unit)
{
    LOOP(floats, float);
}

/* POWER takes two cycles for a dependent addition, and of other architectures we do not know. */
#if defined(__x86_64__) || defined(__i386__) || defined(__aarch64__) || defined(__arm__) || defined(__riscv)
#define ADDITION_TAKES_ONE_CYCLE 1

#define ADD(i, addend) \
    sum += (addend); \
    __asm__ volatile("" : "+r"(sum));

/* The addend is a register, because recent Intel cores fold chains of additions of constants. */
static struct hwf_tally addition_chain(unsigned rounds, int unit)
{
    unsigned long sum = 0, addend = unit;

    __asm__ volatile("" : "+r"(addend));
    for (unsigned round = 0; round < rounds; round++) {
        TIMES_12(ADD, addend)
        TIMES_12(ADD, addend)
    }
    return (struct hwf_tally){sum, 1};
}
#endif

#define STORE(address, vector) (*(doubles *)(address) = (vector))

HWF_DEFINE_STREAMS(, doubles, STORE, HWF_MEMORY_BARRIER())

const struct hwf_kernel hwf_portable_kernels[] = {
    {HWF_WORK_FP64_SCALAR, 0, "portable", .arithmetic = fp64_scalar},
    {HWF_WORK_FP64_SIMD, 0, "portable", .arithmetic = fp64_simd},
    {HWF_WORK_FP32_SIMD, 0, "portable", .arithmetic = fp32_simd},
#ifdef ADDITION_TAKES_ONE_CYCLE
    {HWF_WORK_CLOCK, 0, "addition-chain", .arithmetic = addition_chain},
#endif
    {HWF_WORK_CHASE, 0, "pointer-chase"},
    {HWF_WORK_SPMV, 0, "csr-27"},
    {HWF_WORK_HANDOFF, 0, "ping-pong"},
    {HWF_WORK_READ, 0, "portable", .read = stream_read},
    {HWF_WORK_WRITE, 0, "portable", .store = stream_write},
    {HWF_WORK_COPY, 0, "portable", .store = stream_copy},
    {HWF_WORK_TRIAD, 0, "portable", .store = stream_triad},
    {0},
};
