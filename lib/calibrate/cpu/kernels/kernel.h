/* The timed loops. This folder needs the C library alone, so that its checks can be built for any architecture. */
#pragma once

#include "model/work.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What both the CPU and the operating system support. */
enum hwf_cpu_feature {
    HWF_CPU_SSE2 = 1 << 0,
    HWF_CPU_AVX = 1 << 1,
    HWF_CPU_AVX2_FMA = 1 << 2,
    HWF_CPU_AVX_VNNI = 1 << 3,
    HWF_CPU_AVX512 = 1 << 4,
    HWF_CPU_AVX512_VNNI = 1 << 5,
    HWF_CPU_AVX512_BF16 = 1 << 6,
    HWF_CPU_NEON = 1 << 7,
    HWF_CPU_NEON_DOT = 1 << 8,
    HWF_CPU_NEON_BF16 = 1 << 9,
    HWF_CPU_SVE = 1 << 10,
    HWF_CPU_SVE_BF16 = 1 << 11,
    HWF_CPU_SVE_WIDE = 1 << 12, /* its vectors are wider than NEON's */
};

/* Asks the CPU that runs us, and not /proc/cpuinfo, which under an emulator describes another one. */
unsigned hwf_cpu_features(void);

/* What each round of an arithmetic loop adds to each of its values, in multiples of the loop's UNIT. */
#define HWF_GAIN 24
/* A loop runs at least one round. With these limits every value stays a whole number below 2^24, which single precision
 * holds exactly. */
#define HWF_MAX_ROUNDS 65536
#define HWF_MAX_UNIT 4

/* The operations that a loop is credited with follow from VALUES, so that a right SUM vouches for the count too. */
struct hwf_tally {
    double sum;      /* what all values gained together */
    unsigned values; /* accumulators times lanes */
};

/* Streams come in multiples of so many doubles, aligned to as many. */
#define HWF_STREAM_BLOCK 64

struct hwf_streams {
    double *a;
    const double *b;
    const double *c;
    double scalar;
    size_t count;
};

struct hwf_kernel {
    enum hwf_work work;
    unsigned needs; /* of enum hwf_cpu_feature */
    const char *method;
    /* Work that no instruction set does better has none of these: its loop is in its task_*.c. */
    struct hwf_tally (*arithmetic)(unsigned rounds, int unit);
    double (*read)(const double *data, size_t count, size_t passes); /* returns the sum */
    void (*store)(struct hwf_streams streams);                       /* a = scalar, a = b, or a = b + scalar * c */
};

/* One list for each instruction set of this architecture, the best first, ended by NULL. A list ends in a zeroed row.
 */
extern const struct hwf_kernel *const hwf_kernel_lists[];

/* The best kernel that a CPU with FEATURES can run, or NULL. */
const struct hwf_kernel *hwf_kernel_choose(enum hwf_work work, unsigned features);
