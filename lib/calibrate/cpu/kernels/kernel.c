#include "calibrate/cpu/kernels/loops.h"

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
