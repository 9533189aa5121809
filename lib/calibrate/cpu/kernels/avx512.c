/* Skylake-SP, Zen 4 and later. */
#include "calibrate/cpu/kernels/assembly.h"
#include "calibrate/cpu/kernels/loops.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define AVX512 __attribute__((target("avx512f")))

#define LOOP(lanes, INSTRUCTION) \
    HWF_ASSEMBLY_LOOP(lanes, HWF_24_REGISTERS, "vmovups (%[x]), %%zmm30\n vmovups (%[y]), %%zmm31", \
                      "vpxord %%zmm\\i, %%zmm\\i, %%zmm\\i", INSTRUCTION " %%zmm30, %%zmm31, %%zmm\\i", \
                      "vmovups %%zmm\\i, (%[end])\n add $64, %[end]", "vzeroupper", HWF_CLOBBERS, "xmm16", "xmm17", \
                      "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23", "xmm30", "xmm31")

AVX512 static struct hwf_tally fp64_simd(unsigned rounds, int unit)
{
    LOOP(HWF_LANES_FP64, "vfmadd231pd");
}

AVX512 static struct hwf_tally fp32_simd(unsigned rounds, int unit)
{
    LOOP(HWF_LANES_FP32, "vfmadd231ps");
}

#ifndef HWF_NO_AVX512_BF16
AVX512 static struct hwf_tally bf16_dot(unsigned rounds, int unit)
{
    LOOP(HWF_LANES_BF16, "vdpbf16ps");
}
#endif

AVX512 static struct hwf_tally int8_dot(unsigned rounds, int unit)
{
    LOOP(HWF_LANES_INT8, "vpdpbusd");
}

HWF_DEFINE_STREAMS(AVX512, __m512d, _mm512_stream_pd, _mm_sfence())

const struct hwf_kernel hwf_avx512_kernels[] = {
    {HWF_WORK_FP64_SIMD, HWF_CPU_AVX512, "avx512-fma", .arithmetic = fp64_simd},
    {HWF_WORK_FP32_SIMD, HWF_CPU_AVX512, "avx512-fma", .arithmetic = fp32_simd},
#ifndef HWF_NO_AVX512_BF16
    {HWF_WORK_BF16_DOT, HWF_CPU_AVX512_BF16, "avx512-bf16", .arithmetic = bf16_dot},
#endif
    {HWF_WORK_INT8_DOT, HWF_CPU_AVX512_VNNI, "avx512-vnni", .arithmetic = int8_dot},
    {HWF_WORK_READ, HWF_CPU_AVX512, "avx512", .read = stream_read},
    {HWF_WORK_WRITE, HWF_CPU_AVX512, "avx512-nt", .store = stream_write},
    {HWF_WORK_COPY, HWF_CPU_AVX512, "avx512-nt", .store = stream_copy},
    {HWF_WORK_TRIAD, HWF_CPU_AVX512, "avx512-nt", .store = stream_triad},
    {0},
};
#endif
