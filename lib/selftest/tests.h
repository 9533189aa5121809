/* The tests of CPUs and memory, by name. */
#pragma once

enum hwf_selftest_id {
    HWF_SELFTEST_VECTOR,
    HWF_SELFTEST_DIVIDE,
    HWF_SELFTEST_SCALAR,
    HWF_SELFTEST_INTEGER,
    HWF_SELFTEST_VECTOR_INTEGER,
    HWF_SELFTEST_CRC,
    HWF_SELFTEST_AES,
    HWF_SELFTEST_SHA,
    HWF_SELFTEST_CARRYLESS,
    HWF_SELFTEST_COPY,
    HWF_SELFTEST_ATOMIC,
    HWF_SELFTEST_COHERENCE,
    HWF_SELFTEST_MEMORY,
    HWF_SELFTESTS,
};

/* A set of tests has the bit 1 << id for each. */
#define HWF_SELFTESTS_OF_CPUS ((1U << HWF_SELFTEST_MEMORY) - 1)
#define HWF_SELFTESTS_OF_MEMORY (1U << HWF_SELFTEST_MEMORY)
#define HWF_SELFTESTS_ALL (HWF_SELFTESTS_OF_CPUS | HWF_SELFTESTS_OF_MEMORY)

struct hwf_selftest {
    const char *name;
    const char *description;
};

extern const struct hwf_selftest hwf_selftests[HWF_SELFTESTS];

/* Those that this CPU has the instructions for. */
unsigned hwf_selftests_available(void);
