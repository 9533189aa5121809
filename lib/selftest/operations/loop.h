/* How the files of operations are written: one list, which is expanded once into loops and once into rows. */
#pragma once

#include <string.h>

#include "selftest/operations/operation.h"
#include "selftest/operations/random.h"
#include "selftest/operations/reference.h"

typedef uint64_t hwf_words1;
typedef uint64_t hwf_words2 __attribute__((vector_size(16), may_alias));
typedef uint64_t hwf_words4 __attribute__((vector_size(32), may_alias));
typedef uint64_t hwf_words8 __attribute__((vector_size(64), may_alias));

/* Hides a value from the compiler, which then neither vectorises nor simplifies what comes of it. */
#define HWF_HIDDEN(value) \
    ({ \
        __typeof__(value) hidden_ = (value); \
        __asm__("" : "+r"(hidden_)); \
        hidden_; \
    })

#if defined(__x86_64__)
#define HWF_XMM_REGISTERS \
    "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", \
        "xmm13", "xmm14", "xmm15"
/* Switches the upper halves off, which gcc does only from -O2 on. Else what follows may be 50 times slower. */
#define HWF_LEAVE_VECTORS(words) \
    if ((words) > 2) \
    __asm__ volatile("vzeroupper" : : : "memory", HWF_XMM_REGISTERS)
#else
#define HWF_LEAVE_VECTORS(words)
#endif

/* The last arguments are an expression of the vectors x, y and z. */
#define HWF_DEFINE_LOOP(function, attributes, words, ...) \
    attributes static void function(const struct hwf_operands *operands, uint64_t *sums) \
    { \
        const hwf_words##words *columns = (const void *)operands->columns, *row = (const void *)operands->rows; \
        hwf_words##words sum = {0}; \
\
        for (unsigned left = operands->row_count; left > 0; left--, row += 3) { \
            for (const hwf_words##words *column = columns; column < columns + HWF_COLUMNS * 3; column += 3) { \
                __attribute__((unused)) hwf_words##words x = column[0] ^ row[0], y = column[1] ^ row[1], \
                                                         z = column[2] ^ row[2]; \
                hwf_words##words result = (__VA_ARGS__); \
                sum = HWF_FOLD(sum, result); \
            } \
        } \
        memcpy(sums, &sum, sizeof sum); \
        HWF_LEAVE_VECTORS(words); \
    }

#define HWF_OPERATION_ROW(function, text, test_name, features, type, word_count, reference_name) \
    {.name = (text), \
     .test = HWF_TEST_##test_name, \
     .needs = (features), \
     .operands = HWF_OPERANDS_##type, \
     .words = (word_count), \
     .loop = (function), \
     .reference = hwf_reference_##reference_name},

/* Copies by unaligned vectors, of which the last overlaps the one before. */
#define HWF_DEFINE_COPY(function, attributes, words, constraint) \
    attributes static void function(void *to, const void *from, size_t bytes) \
    { \
        hwf_words##words vector; \
\
        if (bytes < sizeof vector) \
            memcpy(to, from, bytes); \
        for (size_t done = 0; bytes >= sizeof vector && done < bytes; done += sizeof vector) { \
            size_t offset = done + sizeof vector > bytes ? bytes - sizeof vector : done; \
\
            memcpy(&vector, (const char *)from + offset, sizeof vector); \
            __asm__("" : constraint(vector)); \
            memcpy((char *)to + offset, &vector, sizeof vector); \
        } \
        HWF_LEAVE_VECTORS(words); \
    }

/* A value stays in its register for so many turns of an empty loop. */
#define HWF_HOLD_TURNS 1024
