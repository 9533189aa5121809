/* In assembly, so that each operation is the instruction that its name says, whatever the compiler and its age. */
#include "selftest/operations/scalar.h"

#if defined(__x86_64__)
#include <cpuid.h>
#include <stdatomic.h>

#include "base/macros.h"

enum feature {
    SSE2 = 1 << 0,
    SSE4 = 1 << 1, /* all up to 4.2 */
    POPCNT = 1 << 2,
    AES = 1 << 3,
    PCLMUL = 1 << 4,
    SHA = 1 << 5,
    BMI2 = 1 << 6,
    LZCNT = 1 << 7,
    AVX = 1 << 8,
    FMA = 1 << 9,
    AVX2 = 1 << 10,
    VAES = 1 << 11,
    VPCLMUL = 1 << 12,
    AVX512 = 1 << 13,
    AVX512BW = 1 << 14,
    VNNI = 1 << 15,
    AVX_ALONE = 1 << 16, /* without AVX2, folding a result takes twice as long */
};

enum cpuid_register {
    EAX,
    EBX,
    ECX,
    EDX,
};

static const struct {
    enum feature feature;
    unsigned leaf;
    enum cpuid_register in;
    unsigned bits;
} cpuid_bits[] = {
    {SSE4, 1, ECX, 1U << 9 | 1U << 19 | 1U << 20},
    {POPCNT, 1, ECX, 1U << 23},
    {AES, 1, ECX, 1U << 25},
    {PCLMUL, 1, ECX, 1U << 1},
    {FMA, 1, ECX, 1U << 12},
    {SHA, 7, EBX, 1U << 29},
    {BMI2, 7, EBX, 1U << 8},
    {AVX512BW, 7, EBX, 1U << 30},
    {VAES, 7, ECX, 1U << 9},
    {VPCLMUL, 7, ECX, 1U << 10},
    {VNNI, 7, ECX, 1U << 11},
    {LZCNT, 0x80000001, ECX, 1U << 5},
};

/* The builtin also checks that the kernel saves the wide registers, but gcc 8 knows too few names for the rest. */
static unsigned ask_cpu(void)
{
    unsigned features = SSE2 | (__builtin_cpu_supports("avx") ? AVX : 0) | (__builtin_cpu_supports("avx2") ? AVX2 : 0) |
                        (__builtin_cpu_supports("avx512f") ? AVX512 : 0);

    for (size_t i = 0; i < HWF_COUNT(cpuid_bits); i++) {
        unsigned answer[4] = {0};

        __get_cpuid_count(cpuid_bits[i].leaf, 0, &answer[EAX], &answer[EBX], &answer[ECX], &answer[EDX]);
        if ((answer[cpuid_bits[i].in] & cpuid_bits[i].bits) == cpuid_bits[i].bits)
            features |= cpuid_bits[i].feature;
    }
    return features | ((features & (AVX | AVX2)) == AVX ? AVX_ALONE : 0);
}

/* Asked once, since CPUID traps in a guest. */
unsigned hwf_operation_features(void)
{
    static atomic_uint features;

    if (!features)
        features = ask_cpu();
    return features;
}

/* For each form: its attribute, its words, the prefix of its instructions, and the features of any of them. */
#define TARGET_gpr
#define TARGET_xmm
#define TARGET_fma __attribute__((target("fma")))
#define TARGET_avx __attribute__((target("avx")))
#define TARGET_ymm __attribute__((target("avx2")))
#define TARGET_zmm __attribute__((target("avx512f")))
#define WORDS_gpr 1
#define WORDS_fma 1
#define WORDS_xmm 2
#define WORDS_avx 4
#define WORDS_ymm 4
#define WORDS_zmm 8
#define NEEDS_gpr SSE2
#define NEEDS_xmm SSE2
#define NEEDS_fma (AVX | FMA)
#define NEEDS_avx AVX_ALONE
#define NEEDS_ymm AVX2
#define NEEDS_zmm AVX512
#define NAME_gpr(instruction) instruction
#define NAME_fma(instruction) "v" instruction
#define NAME_xmm(instruction) instruction " on 128 bits"
#define NAME_avx(instruction) "v" instruction " on 256 bits"
#define NAME_ymm NAME_avx
#define NAME_zmm(instruction) "v" instruction " on 512 bits"

/* Runs TEXT on a copy of A, which is %0, and on B and C. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a constraint cannot stand in parentheses */
#define ASSEMBLY(text, kind, a, b, c) \
    ({ \
        __typeof__(x) changed = (a); \
        __asm__(text : "+" kind(changed) : kind(b), kind(c)); \
        changed; \
    })
/* NOLINTEND(bugprone-macro-parentheses) */

/* An instruction of two sources. IMMEDIATE is empty, or like "$0,". */
#define TWO_xmm(instruction, immediate, a, b) ASSEMBLY(instruction " " immediate "%1, %0", "x", a, b, b)
#define TWO_avx(instruction, immediate, a, b) ASSEMBLY("v" instruction " " immediate "%1, %0, %0", "x", a, b, b)
#define TWO_ymm TWO_avx
#define TWO_zmm TWO_avx
#define ONE_xmm(instruction, a) ASSEMBLY(instruction " %0, %0", "x", a, a, a)
#define ONE_avx(instruction, a) ASSEMBLY("v" instruction " %0, %0", "x", a, a, a)
#define ONE_ymm ONE_avx
#define ONE_zmm ONE_avx

/* Rows have the form, the reference, the instruction, the test, further features, the operands and the expression. */
#define BINARY(X, form, reference, instruction, test, needs, operands) \
    X(form, reference, instruction, test, needs, operands, TWO_##form(instruction, "", x, y))

#define FLOATING(X, form, type, TYPE, suffix) \
    BINARY(X, form, add_##type, "add" suffix, VECTOR, 0, TYPE) \
    BINARY(X, form, subtract_##type, "sub" suffix, VECTOR, 0, TYPE) \
    BINARY(X, form, multiply_##type, "mul" suffix, VECTOR, 0, TYPE) \
    BINARY(X, form, divide_##type, "div" suffix, DIVIDE, 0, TYPE) \
    X(form, root_##type, "sqrt" suffix, DIVIDE, 0, TYPE, ONE_##form("sqrt" suffix, x &HWF_MAGNITUDE_##TYPE)) \
    X(form, fused_##type, "fmadd" suffix, VECTOR, AVX | FMA, TYPE, \
      ASSEMBLY("vfmadd231" suffix " %2, %1, %0", "x", z, x, y) + \
          ASSEMBLY("vfnmadd213" suffix " %2, %1, %0", "x", y, z, x) + \
          ASSEMBLY("vfmadd132" suffix " %2, %1, %0", "x", z, y, x))

#define BOTH_PRECISIONS(X, form) FLOATING(X, form, fp64, FP64, "pd") FLOATING(X, form, fp32, FP32, "ps")

/* NARROW is the feature for elements of 8 and 16 bits. */
#define INTEGERS(X, form, narrow) \
    BINARY(X, form, add, "paddq", VECTOR_INTEGER, 0, BITS) \
    BINARY(X, form, subtract, "psubq", VECTOR_INTEGER, 0, BITS) \
    BINARY(X, form, add_32, "paddd", VECTOR_INTEGER, 0, BITS) \
    BINARY(X, form, multiply_halves, "pmuludq", VECTOR_INTEGER, 0, BITS) \
    BINARY(X, form, multiply_32, "pmulld", VECTOR_INTEGER, SSE4, BITS) \
    BINARY(X, form, multiply_add_16, "pmaddwd", VECTOR_INTEGER, narrow, BITS) \
    BINARY(X, form, add_saturated_8, "paddusb", VECTOR_INTEGER, narrow, BITS) \
    BINARY(X, form, minimum_8, "pminub", VECTOR_INTEGER, narrow, BITS) \
    BINARY(X, form, interleave_8, "punpcklbw", VECTOR_INTEGER, narrow, BITS) \
    X(form, shuffle_8, "pshufb", VECTOR_INTEGER, SSE4 | (narrow), BITS, TWO_##form("pshufb", "", x, HWF_SELECTORS)) \
    X(form, select_bits, "pand", VECTOR_INTEGER, 0, BITS, ((x) & (y)) | (~x & z))

#define WIDE_INTEGERS(X, form) \
    X(form, shift_left, "psllvq", VECTOR_INTEGER, 0, BITS, TWO_##form("psllvq", "", x, y & 63)) \
    X(form, shift_right, "psrlvq", VECTOR_INTEGER, 0, BITS, TWO_##form("psrlvq", "", x, y & 63)) \
    X(form, permute_32, "permd", VECTOR_INTEGER, 0, BITS, TWO_##form("permd", "", y, x))

#define CIPHERS(X, form, aes, pclmul) \
    X(form, aes_encrypt, "aesenc", AES, aes, BITS, TWO_##form("aesenc", "", x ^ z, y)) \
    X(form, aes_encrypt_last, "aesenclast", AES, aes, BITS, TWO_##form("aesenclast", "", x ^ z, y)) \
    X(form, aes_decrypt, "aesdec", AES, aes, BITS, TWO_##form("aesdec", "", x ^ z, y)) \
    X(form, aes_decrypt_last, "aesdeclast", AES, aes, BITS, TWO_##form("aesdeclast", "", x ^ z, y)) \
    X(form, carryless, "pclmulqdq", CARRYLESS, pclmul, BITS, \
      TWO_##form("pclmulqdq", "$0x00,", x, y) + TWO_##form("pclmulqdq", "$0x11,", x, y))

#define SHA256_ROUNDS \
    ({ \
        __asm__("sha256rnds2 %2, %1, %0" : "+x"(x) : "x"(y), "Yz"(z)); \
        x; \
    })

/* The numbers of the registers after the first, each of which starts as the one before plus y. */
#define UP_TO_15 "1,2,3,4,5,6,7,8,9,10,11,12,13,14,15"
#define UP_TO_31 UP_TO_15 ",16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31"
#define ZMM_REGISTERS \
    HWF_XMM_REGISTERS, "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23", "xmm24", "xmm25", \
        "xmm26", "xmm27", "xmm28", "xmm29", "xmm30", "xmm31"

/* Fills every vector register, waits, and reads them all. */
#define HOLD(move, name, numbers, add, xor, ...) \
    ({ \
        unsigned turns = HWF_HOLD_TURNS; \
        __asm__(move " %0, %%" name "0\n" \
                     ".irp i," numbers "\n" move " %%" name "0, %%" name "\\i\n" add "\n.endr\n" \
                     "1: dec %1\n jnz 1b\n" \
                     ".irp i," numbers "\n" xor \
                    "\n.endr\n" move " %%" name "0, %0" \
                : "+m"(x), "+r"(turns) \
                : "m"(y) \
                : "cc", __VA_ARGS__); \
        x; \
    })

#define OPERATIONS(X) \
    BOTH_PRECISIONS(X, xmm) \
    BOTH_PRECISIONS(X, avx) \
    BOTH_PRECISIONS(X, ymm) \
    BOTH_PRECISIONS(X, zmm) \
    X(fma, fused_fp64, "fmaddsd", SCALAR, 0, FP64, HWF_FUSED(HWF_FP64, __builtin_fma)) \
    X(fma, fused_fp32, "fmaddss", SCALAR, 0, FP32, HWF_FUSED(HWF_FP32, __builtin_fmaf)) \
    X(gpr, count_ones, "popcnt", INTEGER, POPCNT, BITS, ASSEMBLY("popcnt %1, %0", "r", x, x, x)) \
    X(gpr, leading_zeros, "lzcnt", INTEGER, LZCNT, BITS, ASSEMBLY("lzcnt %0, %0", "r", hwf_divisor(x, y), x, x)) \
    X(gpr, shift_left, "shlx", INTEGER, BMI2, BITS, ASSEMBLY("shlx %1, %0, %0", "r", x, y, y)) \
    X(gpr, deposit, "pdep", INTEGER, BMI2, BITS, ASSEMBLY("pdep %1, %0, %0", "r", x, y, y)) \
    X(gpr, extract, "pext", INTEGER, BMI2, BITS, ASSEMBLY("pext %1, %0, %0", "r", x, y, y)) \
    X(gpr, crc32c, "crc32", CRC, SSE4, BITS, ASSEMBLY("crc32q %1, %0", "r", x &UINT32_MAX, y, y)) \
    INTEGERS(X, xmm, 0) \
    INTEGERS(X, ymm, 0) \
    INTEGERS(X, zmm, AVX512BW) \
    WIDE_INTEGERS(X, ymm) \
    WIDE_INTEGERS(X, zmm) \
    X(zmm, dot_8, "pdpbusd", VECTOR_INTEGER, VNNI, BITS, ASSEMBLY("vpdpbusd %2, %1, %0", "x", z, x, y)) \
    CIPHERS(X, xmm, AES, PCLMUL) \
    CIPHERS(X, ymm, AES | VAES, PCLMUL | VPCLMUL) \
    CIPHERS(X, zmm, AES | VAES, PCLMUL | VPCLMUL) \
    X(xmm, sha1rnds4, "sha1rnds4", SHA, SHA, BITS, TWO_xmm("sha1rnds4", "$0,", x, y)) \
    X(xmm, sha256rnds2, "sha256rnds2", SHA, SHA, BITS, SHA256_ROUNDS) \
    BINARY(X, xmm, sha256msg1, "sha256msg1", SHA, SHA, BITS) \
    BINARY(X, xmm, sha256msg2, "sha256msg2", SHA, SHA, BITS) \
    X(xmm, hold_16, "movdqa", REGISTERS, 0, BITS, \
      HOLD("movdqa", "xmm", UP_TO_15, "paddq %2, %%xmm0", "pxor %%xmm\\i, %%xmm0", HWF_XMM_REGISTERS)) \
    X(ymm, hold_16, "movdqu", REGISTERS, 0, BITS, \
      HOLD("vmovdqu", "ymm", UP_TO_15, "vpaddq %2, %%ymm0, %%ymm0", "vpxor %%ymm\\i, %%ymm0, %%ymm0", \
           HWF_XMM_REGISTERS)) \
    X(zmm, hold_32, "movdqu64", REGISTERS, 0, BITS, \
      HOLD("vmovdqu64", "zmm", UP_TO_31, "vpaddq %2, %%zmm0, %%zmm0", "vpxorq %%zmm\\i, %%zmm0, %%zmm0", \
           ZMM_REGISTERS))

#define LOOP_OF(function, attributes, words, ...) HWF_DEFINE_LOOP(function, attributes, words, __VA_ARGS__)
#define LOOP(form, reference, instruction, test, needs, operands, ...) \
    LOOP_OF(form##_##reference, TARGET_##form, WORDS_##form, __VA_ARGS__)
#define ROW(form, reference, instruction, test, needs, operands, ...) \
    HWF_OPERATION_ROW(form##_##reference, NAME_##form(instruction), test, NEEDS_##form | (needs), operands, \
                      WORDS_##form, reference)

OPERATIONS(LOOP)

static void copy_by_string(void *to, const void *from, size_t bytes)
{
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
}

HWF_DEFINE_COPY(copy_by_xmm, TARGET_xmm, 2, "+x")
HWF_DEFINE_COPY(copy_by_ymm, TARGET_ymm, 4, "+x")
HWF_DEFINE_COPY(copy_by_zmm, TARGET_zmm, 8, "+x")

const struct hwf_test_operation hwf_native_operations[] = {
    {.name = "rep movsb", .test = HWF_TEST_COPY, .needs = SSE2, .copy = copy_by_string},
    {.name = "a copy by 128 bits", .test = HWF_TEST_COPY, .needs = SSE2, .copy = copy_by_xmm},
    {.name = "a copy by 256 bits", .test = HWF_TEST_COPY, .needs = AVX2, .copy = copy_by_ymm},
    {.name = "a copy by 512 bits", .test = HWF_TEST_COPY, .needs = AVX512, .copy = copy_by_zmm},
    OPERATIONS(ROW){0},
};
#endif
