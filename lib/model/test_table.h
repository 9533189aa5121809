/* The one table of tests. All of it is constant or pure, so any thread may call. */
#pragma once

#include <stdint.h>

enum hwf_test_id {
    HWF_TEST_VECTOR,
    HWF_TEST_DIVIDE,
    HWF_TEST_SCALAR,
    HWF_TEST_INTEGER,
    HWF_TEST_VECTOR_INTEGER,
    HWF_TEST_REGISTERS,
    HWF_TEST_CRC,
    HWF_TEST_AES,
    HWF_TEST_SHA,
    HWF_TEST_CARRYLESS,
    HWF_TEST_COPY,
    HWF_TEST_ATOMIC,
    HWF_TEST_COHERENCE,
    HWF_TEST_MEMORY,
    HWF_TEST_GPU_MATRIX,
    HWF_TEST_GPU_MEMORY,
    HWF_TESTS,
};

/* What a test runs on, and so what its results are about. */
enum hwf_test_target {
    HWF_TESTS_CORES = 1 << 0,
    HWF_TESTS_NUMA_NODES = 1 << 1,
    HWF_TESTS_GPUS = 1 << 2,
};

struct hwf_test_type {
    const char *name;
    unsigned targets; /* of enum hwf_test_target */
    const char *description;
};

/* Indexed by enum hwf_test_id, and ended by a row without a name. */
extern const struct hwf_test_type hwf_test_types[];

/* Seeds stay below this, so that every reader of JSON keeps them whole. */
#define HWF_SEED_LIMIT (INT64_C(1) << 53)

/* A set of tests has the bit 1U << id for each. This is the set of those that run on any of TARGETS. */
unsigned hwf_tests_of(unsigned targets);

/* The set of one test; empty for an unknown NAME, or NULL. */
unsigned hwf_test_named(const char *name);
