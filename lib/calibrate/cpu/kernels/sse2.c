/* Every x86-64 CPU. */
#include "calibrate/cpu/kernels/assembly.h"
#include "calibrate/cpu/kernels/loops.h"

#if defined(__x86_64__)
#include <emmintrin.h>

/* TYPE is the instructions' suffix. */
#define LOOP(lanes, TYPE, STORE) \
    HWF_ASSEMBLY_LOOP(lanes, HWF_12_REGISTERS, "movups (%[x]), %%xmm14\n movups (%[y]), %%xmm15", \
                      "xorps %%xmm\\i, %%xmm\\i", \
                      "movaps %%xmm14, %%xmm13\n mul" TYPE " %%xmm15, %%xmm13\n add" TYPE " %%xmm13, %%xmm\\i", STORE, \
                      "", HWF_CLOBBERS)
#define STORE_VECTOR "movups %%xmm\\i, (%[end])\n add $16, %[end]"

static struct hwf_tally fp64_scalar(unsigned rounds, int unit)
{
    LOOP(HWF_LANES_FP64, "sd", "movsd %%xmm\\i, (%[end])\n add $8, %[end]");
}

static struct hwf_tally fp64_simd(unsigned rounds, int unit)
{
    LOOP(HWF_LANES_FP64, "pd", STORE_VECTOR);
}

static struct hwf_tally fp32_simd(unsigned rounds, int unit)
{
    LOOP(HWF_LANES_FP32, "ps", STORE_VECTOR);
}

HWF_DEFINE_STREAMS(, __m128d, _mm_stream_pd, _mm_sfence())

const struct hwf_kernel hwf_sse2_kernels[] = {
    {HWF_WORK_FP64_SCALAR, HWF_CPU_SSE2, "scalar", .arithmetic = fp64_scalar},
    {HWF_WORK_FP64_SIMD, HWF_CPU_SSE2, "sse2", .arithmetic = fp64_simd},
    {HWF_WORK_FP32_SIMD, HWF_CPU_SSE2, "sse2", .arithmetic = fp32_simd},
    {HWF_WORK_READ, HWF_CPU_SSE2, "sse2", .read = stream_read},
    {HWF_WORK_WRITE, HWF_CPU_SSE2, "sse2-nt", .store = stream_write},
    {HWF_WORK_COPY, HWF_CPU_SSE2, "sse2-nt", .store = stream_copy},
    {HWF_WORK_TRIAD, HWF_CPU_SSE2, "sse2-nt", .store = stream_triad},
    {0},
};
#endif
