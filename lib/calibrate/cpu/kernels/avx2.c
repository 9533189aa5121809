/* Haswell, Zen and later. */
#include "calibrate/cpu/kernels/assembly.h"
#include "calibrate/cpu/kernels/loops.h"

#if defined(__x86_64__)

static struct hwf_tally fp64_scalar(unsigned rounds, int unit)
{
    HWF_AVX_LOOP(HWF_LANES_FP64, "vfmadd231sd %%xmm14, %%xmm15, %%xmm\\i",
                 "vmovsd %%xmm\\i, (%[end])\n add $8, %[end]");
}

static struct hwf_tally fp64_simd(unsigned rounds, int unit)
{
    HWF_AVX_LOOP(HWF_LANES_FP64, "vfmadd231pd %%ymm14, %%ymm15, %%ymm\\i", HWF_AVX_STORE);
}

static struct hwf_tally fp32_simd(unsigned rounds, int unit)
{
    HWF_AVX_LOOP(HWF_LANES_FP32, "vfmadd231ps %%ymm14, %%ymm15, %%ymm\\i", HWF_AVX_STORE);
}

#ifndef HWF_NO_AVX_VNNI
static struct hwf_tally int8_dot(unsigned rounds, int unit)
{
    HWF_AVX_LOOP(HWF_LANES_INT8, "%{vex%} vpdpbusd %%ymm14, %%ymm15, %%ymm\\i", HWF_AVX_STORE);
}
#endif

const struct hwf_kernel hwf_avx2_kernels[] = {
    {HWF_WORK_FP64_SCALAR, HWF_CPU_AVX2_FMA, "scalar-fma", .arithmetic = fp64_scalar},
    {HWF_WORK_FP64_SIMD, HWF_CPU_AVX2_FMA, "avx2-fma", .arithmetic = fp64_simd},
    {HWF_WORK_FP32_SIMD, HWF_CPU_AVX2_FMA, "avx2-fma", .arithmetic = fp32_simd},
#ifndef HWF_NO_AVX_VNNI
    {HWF_WORK_INT8_DOT, HWF_CPU_AVX_VNNI, "avx-vnni", .arithmetic = int8_dot},
#endif
    {0},
};
#endif
