#include "calibrate/cpu/kernels/loops.h"

#if defined(__x86_64__)
#include <cpuid.h>

/* Older compilers cannot be asked about the newer extensions by name. */
static unsigned dot_product_features(unsigned features)
{
    const unsigned avx512_vnni = 1U << 11, avx_vnni = 1U << 4, avx512_bf16 = 1U << 5;
    unsigned last_subleaf = 0, extensions = 0, more_extensions = 0, ignored, found = 0;

    __get_cpuid_count(7, 0, &last_subleaf, &ignored, &extensions, &ignored);
    if (last_subleaf >= 1)
        __get_cpuid_count(7, 1, &more_extensions, &ignored, &ignored, &ignored);

    if ((features & HWF_CPU_AVX2_FMA) && (more_extensions & avx_vnni))
        found |= HWF_CPU_AVX_VNNI;
    if ((features & HWF_CPU_AVX512) && (extensions & avx512_vnni))
        found |= HWF_CPU_AVX512_VNNI;
    if ((features & HWF_CPU_AVX512) && (more_extensions & avx512_bf16))
        found |= HWF_CPU_AVX512_BF16;
    return found;
}

/* The builtin also checks that the kernel saves the wide registers. */
unsigned hwf_cpu_features(void)
{
    unsigned features = HWF_CPU_SSE2;

    if (__builtin_cpu_supports("avx"))
        features |= HWF_CPU_AVX;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        features |= HWF_CPU_AVX2_FMA;
    if (__builtin_cpu_supports("avx512f"))
        features |= HWF_CPU_AVX512;
    return features | dot_product_features(features);
}

#elif defined(__aarch64__)
#include <sys/auxv.h>
#include <sys/prctl.h>

#define NEON_BYTES 16

unsigned hwf_cpu_features(void)
{
    const unsigned long sve_bf16 = 1UL << 12, bf16 = 1UL << 14; /* older C libraries do not name these */
    unsigned long first = getauxval(AT_HWCAP), second = getauxval(AT_HWCAP2);
    unsigned features = 0;

    if (first & HWCAP_ASIMD)
        features |= HWF_CPU_NEON;
    if (first & HWCAP_ASIMDDP)
        features |= HWF_CPU_NEON_DOT;
    if (second & bf16)
        features |= HWF_CPU_NEON_BF16;
    if (!(first & HWCAP_SVE))
        return features;

    features |= HWF_CPU_SVE;
    if (second & sve_bf16)
        features |= HWF_CPU_SVE_BF16;
    int length = prctl(PR_SVE_GET_VL);
    if (length > 0 && (length & PR_SVE_VL_LEN_MASK) > NEON_BYTES)
        features |= HWF_CPU_SVE_WIDE;
    return features;
}

#else

unsigned hwf_cpu_features(void)
{
    return 0;
}

#endif

const struct hwf_kernel *const hwf_kernel_lists[] = {
#if defined(__x86_64__)
    hwf_avx512_kernels,   hwf_avx2_kernels,
    hwf_avx_kernels,      hwf_sse2_kernels,
#elif defined(__aarch64__)
    hwf_sve_kernels,      hwf_neon_kernels,
#endif
    hwf_portable_kernels, NULL,
};

const struct hwf_kernel *hwf_kernel_choose(enum hwf_work work, unsigned features)
{
    for (const struct hwf_kernel *const *list = hwf_kernel_lists; *list; list++)
        for (const struct hwf_kernel *kernel = *list; kernel->method; kernel++)
            if (kernel->work == work && (kernel->needs & features) == kernel->needs)
                return kernel;
    return NULL;
}
