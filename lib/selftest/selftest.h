/* One run of the tests of cores and memory. The functions are for one thread, which is not the loop's. */
#pragma once

#include "model/test.h"
#include "selftest/judge.h"

/* As many as Linux can have. */
#define HWF_MAX_TEST_CPUS 8192

struct hwf_tested_cpu {
    int cpu;
    int64_t core;
};

struct hwf_tested_node {
    int node;
    hwloc_bitmap_t cpus; /* whose workers test it */
    int64_t bytes;
    int64_t free_bytes;
};

struct hwf_selftest_plan {
    unsigned tests;
    int64_t seed;
    int64_t duration_usec;
    HWF_LIST(struct hwf_tested_cpu) cpus; /* the threads of a core stand together */
    HWF_LIST(struct hwf_tested_node) nodes;
    bool huge_pages;
    bool whole_memory; /* covering it all matters more than checking it often */
    const struct hwf_test_operation *(*next_operation)(const struct hwf_test_operation *previous);
};

void hwf_selftest_plan_clear(struct hwf_selftest_plan *plan);

struct hwf_test_operations {
    HWF_LIST_MEMBERS(const struct hwf_test_operation *);
};

struct hwf_selftest {
    /* Constant while workers run. */
    unsigned tests;
    int64_t seed;
    struct hwf_test_operations operations[HWF_TESTS]; /* each as often as its weight */
    enum hwf_test_id core_tests[HWF_TESTS];           /* those that were asked for and can run */
    size_t core_test_count;
    HWF_LIST(enum hwf_test_id) turns; /* those, each as often as its share of the time asks */
    bool one_core;
    bool whole_memory;
    int64_t start_nsec;
    int64_t end_nsec;
    struct hwf_test_worker *workers;
    size_t worker_count;
    HWF_LIST(struct hwf_memory_pool) pools; /* one for each node of the plan */
    struct hwf_shared_lines *lines;

    atomic_uint paused;
    atomic_bool ending; /* the workers only replay */
    atomic_bool stop;
    struct hwf_judge judge;
    int64_t tended_nsec;
    int64_t overtime_nsec;
    bool joined;
};

/*
 * Starts the workers of a zeroed TEST, which is to be cleared also after a failure. A CPU that has gone offline or left
 * the cpuset stays untested, and is no failure.
 */
int hwf_selftest_start(struct hwf_selftest *test, const struct hwf_selftest_plan *plan, struct hwf_error *error);
/* To be called every few milliseconds, until it returns false: the time is over, and all has been checked and judged.
 */
bool hwf_selftest_tend(struct hwf_selftest *test);
/* The workers sleep, and keep their memory. The clock runs on. */
void hwf_selftest_pause(struct hwf_selftest *test, bool paused);
/* Gives the memory back unchecked. The workers take it anew when they go on. */
void hwf_selftest_release(struct hwf_selftest *test);
/* Once: gives the memory back, judges what is left, and waits for the workers. */
void hwf_selftest_stop(struct hwf_selftest *test);
void hwf_selftest_clear(struct hwf_selftest *test);

/* Rises when there is a new kind of failure to tell. */
size_t hwf_selftest_failures(const struct hwf_selftest *test);
/* Appends a result for each test and core or NUMA node, and one on "node" for a test whose culprit is unknown. */
int hwf_selftest_results(const struct hwf_selftest *test, struct hwf_test_results *results);

int64_t hwf_selftest_clock_nsec(void);
