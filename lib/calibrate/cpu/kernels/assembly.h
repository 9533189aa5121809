/*
 * The arithmetic loops of x86 and Arm. They are assembly because compilers given intrinsics copy or spill the
 * accumulators, differently in each version, and the figure would tell of the compiler.
 */
#pragma once

#include "calibrate/cpu/kernels/kernel.h"

#define HWF_MAX_VECTOR_BYTES 256
#define HWF_MAX_ACCUMULATORS 24

/* Hides a latency of six cycles on two pipes, and leaves four of x86's sixteen registers for the operands. */
#define HWF_12_REGISTERS "0,1,2,3,4,5,6,7,8,9,10,11"
/* For 32 registers. Apple's cores need 16 (four cycles, four pipes), and the A64FX 18 (nine cycles, two pipes). */
#define HWF_24_REGISTERS HWF_12_REGISTERS ",12,13,14,15,16,17,18,19,20,21,22,23"

enum hwf_lanes {
    HWF_LANES_FP64,
    HWF_LANES_FP32,
    HWF_LANES_BF16, /* two products into each float */
    HWF_LANES_INT8, /* four products into each 32-bit integer */
};

union hwf_vector {
    double fp64[HWF_MAX_VECTOR_BYTES / 8];
    float fp32[HWF_MAX_VECTOR_BYTES / 4];
    int32_t int32[HWF_MAX_VECTOR_BYTES / 4];
    uint16_t bf16[HWF_MAX_VECTOR_BYTES / 2];
    int8_t int8[HWF_MAX_VECTOR_BYTES];
};

/* Operands whose product, added to a lane, is half of a round's gain. */
void hwf_operands_fill(enum hwf_lanes lanes, int unit, union hwf_vector *x, union hwf_vector *y);
/* SUMS holds the accumulators back to back. */
struct hwf_tally hwf_sums_tally(enum hwf_lanes lanes, const union hwf_vector *sums, size_t bytes);

#if defined(__x86_64__)
#define HWF_NEXT_ROUND "dec %[rounds]\n jnz 1b\n"
#define HWF_CLOBBERS \
    "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", \
        "xmm13", "xmm14", "xmm15"
#elif defined(__aarch64__)
#define HWF_NEXT_ROUND "subs %w[rounds], %w[rounds], 1\n b.ne 1b\n"
#define HWF_CLOBBERS \
    "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12", "v13", "v14", "v15", "v16", \
        "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v30", "v31"
#endif

/*
 * The body of an arithmetic kernel. START loads the operands from %[x] and %[y]. ZERO, STEP and STORE are repeated
 * with \i for each of REGISTERS; STORE also advances %[end]. A round is two STEPs. The last arguments are the clobbers.
 */
/* clang-format off */
#define HWF_ASSEMBLY_LOOP(lanes, REGISTERS, START, ZERO, STEP, STORE, FINISH, ...) \
    union hwf_vector x, y, sums[HWF_MAX_ACCUMULATORS]; \
    char *end = (char *)sums; \
    hwf_operands_fill(lanes, unit, &x, &y); \
    __asm__ volatile(START "\n" \
                     ".irp i," REGISTERS "\n" ZERO "\n.endr\n" \
                     ".p2align 5\n" \
                     "1:\n" \
                     ".irp i," REGISTERS "," REGISTERS "\n" STEP "\n.endr\n" \
                     HWF_NEXT_ROUND \
                     ".irp i," REGISTERS "\n" STORE "\n.endr\n" \
                     FINISH \
                     : [rounds] "+&r"(rounds), [end] "+&r"(end) \
                     : [x] "r"(&x), [y] "r"(&y) \
                     : "memory", "cc", __VA_ARGS__); \
    return hwf_sums_tally(lanes, sums, end - (char *)sums)

/* For AVX and AVX2, with the operands in ymm14 and ymm15. */
#define HWF_AVX_LOOP(lanes, STEP, STORE) \
    HWF_ASSEMBLY_LOOP(lanes, HWF_12_REGISTERS, "vmovups (%[x]), %%ymm14\n vmovups (%[y]), %%ymm15", \
                      "vxorps %%xmm\\i, %%xmm\\i, %%xmm\\i", STEP, STORE, "vzeroupper", HWF_CLOBBERS)
#define HWF_AVX_STORE "vmovups %%ymm\\i, (%[end])\n add $32, %[end]"
/* clang-format on */
