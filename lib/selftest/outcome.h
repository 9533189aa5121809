/* What a run of tests has covered and found so far. */
#pragma once

#include <stdint.h>

#include "base/list.h"
#include "selftest/tests.h"

#define HWF_SELFTEST_NONE (-1)

struct hwf_selftest_cpu {
    int cpu;
    int64_t rounds[HWF_SELFTESTS]; /* whose results were compared; for memory, blocks */
    int64_t checked_bytes;         /* of memory */
    int64_t busy_usec;             /* its worker's CPU time */
};

struct hwf_selftest_memory {
    int numa_node;
    int64_t free_bytes;    /* what could safely be taken at the start, whatever the request allowed */
    int64_t covered_bytes; /* written and checked at least once */
    int64_t checked_bytes; /* counting every pass */
};

/* Where neither a CPU nor a NUMA node is to blame for certain, the node as a whole has failed. */
struct hwf_selftest_failure {
    enum hwf_selftest_id test;
    int cpu;       /* the kernel's number, or HWF_SELFTEST_NONE */
    int numa_node; /* whose memory is at fault, or HWF_SELFTEST_NONE */
    int64_t count; /* of wrong results of this test and part; the message tells of the first */
    char message[400];
};

struct hwf_selftest_outcome {
    HWF_LIST(struct hwf_selftest_cpu) cpus;
    HWF_LIST(struct hwf_selftest_memory) memory;
    HWF_LIST(struct hwf_selftest_failure) failures;
};

void hwf_selftest_outcome_clear(struct hwf_selftest_outcome *outcome);
