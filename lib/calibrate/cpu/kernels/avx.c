/* Sandy Bridge, Bulldozer and later. AVX2 adds nothing to the streams, so its CPUs use these too. */
#include "calibrate/cpu/kernels/assembly.h"
#include "calibrate/cpu/kernels/loops.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define AVX __attribute__((target("avx")))

#define STEP(TYPE) "vmul" TYPE " %%ymm14, %%ymm15, %%ymm13\n vadd" TYPE " %%ymm13, %%ymm\\i, %%ymm\\i"

static struct hwf_tally fp64_simd(unsigned rounds, int unit)
{
    HWF_AVX_LOOP(HWF_LANES_FP64, STEP("pd"), HWF_AVX_STORE);
}

static struct hwf_tally fp32_simd(unsigned rounds, int unit)
{
    HWF_AVX_LOOP(HWF_LANES_FP32, STEP("ps"), HWF_AVX_STORE);
}

HWF_DEFINE_STREAMS(AVX, __m256d, _mm256_stream_pd, _mm_sfence())

const struct hwf_kernel hwf_avx_kernels[] = {
    {HWF_WORK_FP64_SIMD, HWF_CPU_AVX, "avx", .arithmetic = fp64_simd},
    {HWF_WORK_FP32_SIMD, HWF_CPU_AVX, "avx", .arithmetic = fp32_simd},
    {HWF_WORK_READ, HWF_CPU_AVX, "avx", .read = stream_read},
    {HWF_WORK_WRITE, HWF_CPU_AVX, "avx-nt", .store = stream_write},
    {HWF_WORK_COPY, HWF_CPU_AVX, "avx-nt", .store = stream_copy},
    {HWF_WORK_TRIAD, HWF_CPU_AVX, "avx-nt", .store = stream_triad},
    {0},
};
#endif
