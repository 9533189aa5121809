/* Arm's scalable vectors, at any length. At 128 bits they gain nothing over NEON, and are not chosen. */
#include "calibrate/cpu/kernels/assembly.h"
#include "calibrate/cpu/kernels/loops.h"

#if defined(__aarch64__) && !defined(HWF_NO_ARM_EXTENSIONS)
#include <arm_sve.h>

#define SVE HWF_ARM_TARGET("sve")
#define WIDE (HWF_CPU_SVE | HWF_CPU_SVE_WIDE)

#define LOOP(lanes, STEP) \
    HWF_ASSEMBLY_LOOP(lanes, HWF_24_REGISTERS, "ptrue p0.b\n ldr z30, [%[x]]\n ldr z31, [%[y]]", "dup z\\i\\().d, 0", \
                      STEP, "str z\\i, [%[end]]\n incb %[end]", "", HWF_CLOBBERS, "p0")

SVE static struct hwf_tally fp64_simd(unsigned rounds, int unit)
{
    LOOP(HWF_LANES_FP64, "fmla z\\i\\().d, p0/m, z30.d, z31.d");
}

SVE static struct hwf_tally fp32_simd(unsigned rounds, int unit)
{
    LOOP(HWF_LANES_FP32, "fmla z\\i\\().s, p0/m, z30.s, z31.s");
}

HWF_ARM_TARGET("sve+bf16") static struct hwf_tally bf16_dot(unsigned rounds, int unit)
{
    LOOP(HWF_LANES_BF16, "bfdot z\\i\\().s, z30.h, z31.h");
}

SVE static struct hwf_tally int8_dot(unsigned rounds, int unit)
{
    LOOP(HWF_LANES_INT8, "sdot z\\i\\().s, z30.b, z31.b");
}

#define ADD_LANES(i, total) total += svaddv(all, sum##i);
#define LOAD_SUM(i, from) sum##i = svadd_x(all, sum##i, svld1_vnum(all, from, i));

SVE static double stream_read(const double *data, size_t count, size_t passes)
{
    const svbool_t all = svptrue_b64();
    double total = 0;

    HWF_TIMES_8(HWF_DECLARE_SUM, svfloat64_t, svdup_f64(0))
    for (size_t pass = 0; pass < passes; pass++) {
        size_t i = 0;
        for (; i + 8 * svcntd() <= count; i += 8 * svcntd()) {
            HWF_TIMES_8(LOAD_SUM, data + i)
        }
        for (; i < count; i += svcntd())
            sum0 = svadd_x(all, sum0, svld1(svwhilelt_b64(i, count), data + i));
        HWF_MEMORY_BARRIER();
    }
    HWF_TIMES_8(ADD_LANES, total)
    return total;
}

SVE static void stream_write(struct hwf_streams s)
{
    for (size_t i = 0; i < s.count; i += svcntd())
        svstnt1(svwhilelt_b64(i, s.count), s.a + i, svdup_f64(s.scalar));
}

SVE static void stream_copy(struct hwf_streams s)
{
    for (size_t i = 0; i < s.count; i += svcntd()) {
        svbool_t inside = svwhilelt_b64(i, s.count);
        svstnt1(inside, s.a + i, svld1(inside, s.b + i));
    }
}

SVE static void stream_triad(struct hwf_streams s)
{
    for (size_t i = 0; i < s.count; i += svcntd()) {
        svbool_t inside = svwhilelt_b64(i, s.count);
        svstnt1(inside, s.a + i, svmla_x(inside, svld1(inside, s.b + i), svld1(inside, s.c + i), s.scalar));
    }
}

const struct hwf_kernel hwf_sve_kernels[] = {
    {HWF_WORK_FP64_SIMD, WIDE, "sve-fma", .arithmetic = fp64_simd},
    {HWF_WORK_FP32_SIMD, WIDE, "sve-fma", .arithmetic = fp32_simd},
    {HWF_WORK_BF16_DOT, WIDE | HWF_CPU_SVE_BF16, "sve-bf16", .arithmetic = bf16_dot},
    {HWF_WORK_INT8_DOT, WIDE, "sve-dot", .arithmetic = int8_dot},
    {HWF_WORK_READ, WIDE, "sve", .read = stream_read},
    {HWF_WORK_WRITE, WIDE, "sve-nt", .store = stream_write},
    {HWF_WORK_COPY, WIDE, "sve-nt", .store = stream_copy},
    {HWF_WORK_TRIAD, WIDE, "sve-nt", .store = stream_triad},
    {0},
};
#elif defined(__aarch64__)
const struct hwf_kernel hwf_sve_kernels[] = {{0}};
#endif
