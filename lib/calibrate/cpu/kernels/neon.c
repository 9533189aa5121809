/* Every 64-bit Arm CPU. */
#include "calibrate/cpu/kernels/assembly.h"
#include "calibrate/cpu/kernels/loops.h"

#if defined(__aarch64__)
#include <arm_neon.h>

#define LOOP(lanes, STEP, STORE) \
    HWF_ASSEMBLY_LOOP(lanes, HWF_24_REGISTERS, "ldr q30, [%[x]]\n ldr q31, [%[y]]", "movi v\\i\\().2d, 0", STEP, \
                      STORE, "", HWF_CLOBBERS)
#define STORE_VECTOR "str q\\i, [%[end]], 16"

static struct hwf_tally fp64_scalar(unsigned rounds, int unit)
{
    LOOP(HWF_LANES_FP64, "fmadd d\\i, d30, d31, d\\i", "str d\\i, [%[end]], 8");
}

static struct hwf_tally fp64_simd(unsigned rounds, int unit)
{
    LOOP(HWF_LANES_FP64, "fmla v\\i\\().2d, v30.2d, v31.2d", STORE_VECTOR);
}

static struct hwf_tally fp32_simd(unsigned rounds, int unit)
{
    LOOP(HWF_LANES_FP32, "fmla v\\i\\().4s, v30.4s, v31.4s", STORE_VECTOR);
}

#ifndef HWF_NO_ARM_EXTENSIONS
HWF_ARM_TARGET("bf16") static struct hwf_tally bf16_dot(unsigned rounds, int unit)
{
    LOOP(HWF_LANES_BF16, "bfdot v\\i\\().4s, v30.8h, v31.8h", STORE_VECTOR);
}

HWF_ARM_TARGET("dotprod") static struct hwf_tally int8_dot(unsigned rounds, int unit)
{
    LOOP(HWF_LANES_INT8, "sdot v\\i\\().4s, v30.16b, v31.16b", STORE_VECTOR);
}
#endif

/* Ordinary stores: Arm's cores notice a stream of whole lines by themselves, and stop reading them first. */
HWF_DEFINE_STREAMS(, float64x2_t, vst1q_f64, HWF_MEMORY_BARRIER())

const struct hwf_kernel hwf_neon_kernels[] = {
    {HWF_WORK_FP64_SCALAR, HWF_CPU_NEON, "scalar-fma", .arithmetic = fp64_scalar},
    {HWF_WORK_FP64_SIMD, HWF_CPU_NEON, "neon-fma", .arithmetic = fp64_simd},
    {HWF_WORK_FP32_SIMD, HWF_CPU_NEON, "neon-fma", .arithmetic = fp32_simd},
#ifndef HWF_NO_ARM_EXTENSIONS
    {HWF_WORK_BF16_DOT, HWF_CPU_NEON_BF16, "neon-bf16", .arithmetic = bf16_dot},
    {HWF_WORK_INT8_DOT, HWF_CPU_NEON_DOT, "neon-dot", .arithmetic = int8_dot},
#endif
    {HWF_WORK_READ, HWF_CPU_NEON, "neon", .read = stream_read},
    {HWF_WORK_WRITE, HWF_CPU_NEON, "neon", .store = stream_write},
    {HWF_WORK_COPY, HWF_CPU_NEON, "neon", .store = stream_copy},
    {HWF_WORK_TRIAD, HWF_CPU_NEON, "neon", .store = stream_triad},
    {0},
};
#endif
