/* 64-bit Arm. In assembly, since gcc 8 has no intrinsics for SVE. */
#include "selftest/operations/loop.h"

#if defined(__AARCH64EL__)
#include <sys/auxv.h>

#define NEON HWCAP_ASIMD

unsigned hwf_operation_features(void)
{
    return (unsigned)getauxval(AT_HWCAP);
}

/* Runs TEXT on a copy of A, which is %0, and on B and C. */
#define ASSEMBLY(text, kind, a, b, c) \
    ({ \
        __typeof__(x) changed = (a); \
        __asm__(text : "+&" kind(changed) : kind(b), kind(c)); \
        changed; \
    })

#define CRYPTO(text, a, b, c) ASSEMBLY(".arch_extension crypto\n" text, "w", a, b, c)
#define CRC(instruction) ASSEMBLY(".arch_extension crc\n" instruction " %w0, %w0, %x1", "r", x, y, y)

/* Runs TEXT on z0, z1 and z2 for 512 bits of A, B and C, in as many vectors as that takes. */
#define SVE(text, a, b, c) \
    ({ \
        hwf_words8 sources[3] = {a, b, c}; \
        uint64_t index = 0; \
        __asm__(".arch_extension sve\n" \
                "whilelo p0.d, %0, %5\n" \
                "1: ld1d {z0.d}, p0/z, [%2, %0, lsl #3]\n" \
                "ld1d {z1.d}, p0/z, [%3, %0, lsl #3]\n" \
                "ld1d {z2.d}, p0/z, [%4, %0, lsl #3]\n" \
                "ptrue p1.b\n" text "\n" \
                "st1d {z0.d}, p0, [%2, %0, lsl #3]\n" \
                "incd %0\n" \
                "whilelo p0.d, %0, %5\n" \
                "b.mi 1b" \
                : "+&r"(index), "+m"(sources) \
                : "r"(&sources[0]), "r"(&sources[1]), "r"(&sources[2]), "r"(UINT64_C(8)) \
                : "cc", "v0", "v1", "v2"); \
        sources[0]; \
    })

/* Rows have the words, the reference, the name, the test, the features, the operands and the expression. */
#define NEON_BINARY(X, reference, instruction, size, test, operands) \
    X(2, reference, instruction "." size, test, NEON, operands, \
      ASSEMBLY(instruction " %0." size ", %1." size ", %2." size, "w", x, x, y))
#define SVE_BINARY(X, reference, instruction, size, test, operands) \
    X(8, reference, "SVE " instruction "." size, test, HWCAP_SVE, operands, \
      SVE(instruction " z0." size ", p1/m, z0." size ", z1." size, x, y, y))
#define BINARY(X, reference, instruction, neon_size, sve_size, test, operands) \
    NEON_BINARY(X, reference, instruction, neon_size, test, operands) \
    SVE_BINARY(X, reference, instruction, sve_size, test, operands)

#define NEON_FUSED(instruction, size, a, b, c) ASSEMBLY(instruction " %0." size ", %1." size ", %2." size, "w", a, b, c)
#define SVE_FUSED(instruction, size, a, b, c) SVE(instruction " z0." size ", p1/m, z1." size ", z2." size, a, b, c)
#define FUSED(ONE, size) (ONE("fmla", size, z, x, y) + ONE("fmls", size, x, y, z) + ONE("fmla", size, y, z, x))

#define FLOATING(X, type, TYPE, neon_size, sve_size) \
    BINARY(X, add_##type, "fadd", neon_size, sve_size, VECTOR, TYPE) \
    BINARY(X, subtract_##type, "fsub", neon_size, sve_size, VECTOR, TYPE) \
    BINARY(X, multiply_##type, "fmul", neon_size, sve_size, VECTOR, TYPE) \
    BINARY(X, divide_##type, "fdiv", neon_size, sve_size, DIVIDE, TYPE) \
    X(2, fused_##type, "fmla." neon_size, VECTOR, NEON, TYPE, FUSED(NEON_FUSED, neon_size)) \
    X(8, fused_##type, "SVE fmla." sve_size, VECTOR, HWCAP_SVE, TYPE, FUSED(SVE_FUSED, sve_size)) \
    X(2, root_##type, "fsqrt." neon_size, DIVIDE, NEON, TYPE, \
      ASSEMBLY("fsqrt %0." neon_size ", %0." neon_size, "w", x &HWF_MAGNITUDE_##TYPE, y, y)) \
    X(8, root_##type, "SVE fsqrt." sve_size, DIVIDE, HWCAP_SVE, TYPE, \
      SVE("fsqrt z0." sve_size ", p1/m, z0." sve_size, x &HWF_MAGNITUDE_##TYPE, y, y))

#define AFTER_FIRST "1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30"

/* Fills every vector register, waits, and reads them all. The last holds y until the others have their values. */
#define HOLD \
    ({ \
        uint64_t turns = HWF_HOLD_TURNS; \
        __asm__("ldr q0, %0\n ldr q31, %2\n" \
                ".irp i," AFTER_FIRST "\n mov v\\i\\().16b, v0.16b\n add v0.2d, v0.2d, v31.2d\n.endr\n" \
                "add v31.2d, v0.2d, v31.2d\n" \
                "1: subs %1, %1, #1\n b.ne 1b\n" \
                ".irp i," AFTER_FIRST ",31\n eor v0.16b, v0.16b, v\\i\\().16b\n.endr\n" \
                "str q0, %0" \
                : "+Q"(x), "+&r"(turns) \
                : "Q"(y) \
                : "cc", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12", "v13", "v14", \
                  "v15", "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28", \
                  "v29", "v30", "v31"); \
        x; \
    })

/* An index with the top bit set gives 0 here as on x86. */
#define INDEX_BITS UINT64_C(0x8f8f8f8f8f8f8f8f)

#define OPERATIONS(X) \
    FLOATING(X, fp64, FP64, "2d", "d") \
    FLOATING(X, fp32, FP32, "4s", "s") \
    BINARY(X, add, "add", "2d", "d", VECTOR_INTEGER, BITS) \
    BINARY(X, subtract, "sub", "2d", "d", VECTOR_INTEGER, BITS) \
    BINARY(X, multiply_32, "mul", "4s", "s", VECTOR_INTEGER, BITS) \
    BINARY(X, minimum_8, "umin", "16b", "b", VECTOR_INTEGER, BITS) \
    SVE_BINARY(X, multiply, "mul", "d", VECTOR_INTEGER, BITS) \
    NEON_BINARY(X, add_saturated_8, "uqadd", "16b", VECTOR_INTEGER, BITS) \
    NEON_BINARY(X, interleave_8, "zip1", "16b", VECTOR_INTEGER, BITS) \
    X(2, select_bits, "bsl", VECTOR_INTEGER, NEON, BITS, ASSEMBLY("bsl %0.16b, %1.16b, %2.16b", "w", x, y, z)) \
    X(2, shift_left, "ushl", VECTOR_INTEGER, NEON, BITS, ASSEMBLY("ushl %0.2d, %1.2d, %2.2d", "w", x, x, y & 63)) \
    X(2, shuffle_8, "tbl", VECTOR_INTEGER, NEON, BITS, \
      ASSEMBLY("tbl %0.16b, {%1.16b}, %2.16b", "w", x, x, HWF_SELECTORS &(INDEX_BITS))) \
    X(2, hold_32, "mov.16b", REGISTERS, NEON, BITS, HOLD) \
    X(1, crc32, "crc32x", CRC, HWCAP_CRC32, BITS, CRC("crc32x")) \
    X(1, crc32c, "crc32cx", CRC, HWCAP_CRC32, BITS, CRC("crc32cx")) \
    X(2, aes_encrypt, "aesmc", AES, HWCAP_AES, BITS, \
      CRYPTO("aese %0.16b, %1.16b\n aesmc %0.16b, %0.16b", x, z, z) ^ y) \
    X(2, aes_decrypt, "aesimc", AES, HWCAP_AES, BITS, \
      CRYPTO("aesd %0.16b, %1.16b\n aesimc %0.16b, %0.16b", x, z, z) ^ y) \
    X(2, aes_encrypt_last, "aese", AES, HWCAP_AES, BITS, CRYPTO("aese %0.16b, %1.16b", x, z, z) ^ y) \
    X(2, aes_decrypt_last, "aesd", AES, HWCAP_AES, BITS, CRYPTO("aesd %0.16b, %1.16b", x, z, z) ^ y) \
    X(2, carryless, "pmull", CARRYLESS, HWCAP_PMULL, BITS, \
      CRYPTO("pmull %0.1q, %1.1d, %2.1d", x, x, y) + CRYPTO("pmull2 %0.1q, %1.2d, %2.2d", x, x, y)) \
    X(2, sha1c, "sha1c", SHA, HWCAP_SHA1, BITS, CRYPTO("sha1c %q0, %s1, %2.4s", x, y, z)) \
    X(2, sha256h, "sha256h", SHA, HWCAP_SHA2, BITS, CRYPTO("sha256h %q0, %q1, %2.4s", x, y, z)) \
    X(2, sha256h2, "sha256h2", SHA, HWCAP_SHA2, BITS, CRYPTO("sha256h2 %q0, %q1, %2.4s", x, y, z)) \
    X(2, sha256msg1, "sha256su0", SHA, HWCAP_SHA2, BITS, CRYPTO("sha256su0 %0.4s, %1.4s", x, y, y))

#define LOOP(words, reference, name, test, needs, operands, ...) \
    HWF_DEFINE_LOOP(reference##_on_##words, , words, __VA_ARGS__)
#define ROW(words, reference, name, test, needs, operands, ...) \
    HWF_OPERATION_ROW(reference##_on_##words, name, test, needs, operands, words, reference)

OPERATIONS(LOOP)

HWF_DEFINE_COPY(copy_by_vectors, , 2, "+w")

const struct hwf_test_operation hwf_native_operations[] = {
    {.name = "a copy by 128 bits", .test = HWF_TEST_COPY, .needs = NEON, .copy = copy_by_vectors},
    OPERATIONS(ROW){0},
};
#endif
