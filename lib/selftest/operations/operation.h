/*
 * An operation is one instruction, or a few of a kind, with a reference that gets the same bits by other instructions.
 * This folder needs the C library alone, so that its checks can be built for any architecture.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "model/test_table.h"

#define HWF_MAX_WORDS 8 /* of 64 bits, in a vector */
#define HWF_COLUMNS 64
#define HWF_MAX_ROWS 64
#define HWF_COPY_WORDS 1024

/*
 * Each of a loop's three operands is a column's value XOR a row's. So every execution gets operands of its own, yet
 * little time goes into making them.
 */
struct hwf_operands {
    _Alignas(64) uint64_t columns[HWF_COLUMNS * 3 * HWF_MAX_WORDS];
    uint64_t rows[HWF_MAX_ROWS * 3 * HWF_MAX_WORDS];
    unsigned row_count;
};

/* One execution, for a reference. */
struct hwf_execution {
    uint64_t x[HWF_MAX_WORDS];
    uint64_t y[HWF_MAX_WORDS];
    uint64_t z[HWF_MAX_WORDS];
    uint64_t result[HWF_MAX_WORDS];
    unsigned words;
};

/* Floating-point operands are normal numbers, and so are their results: what a NaN holds differs between CPUs. */
enum hwf_operand_type {
    HWF_OPERANDS_BITS,
    HWF_OPERANDS_FP64,
    HWF_OPERANDS_FP32,
};

struct hwf_test_operation {
    const char *name;
    enum hwf_test_id test;
    unsigned needs; /* bits of hwf_operation_features() */
    enum hwf_operand_type operands;
    unsigned words;
    void (*loop)(const struct hwf_operands *operands, uint64_t *sums);
    void (*reference)(struct hwf_execution *lanes);
    void (*copy)(void *to, const void *from, size_t bytes); /* instead of those two */
};

/* What the CPU that runs us and the operating system support. The bits are private to each architecture's file. */
unsigned hwf_operation_features(void);

/* Both end in a zeroed row. */
extern const struct hwf_test_operation hwf_portable_operations[];
extern const struct hwf_test_operation hwf_native_operations[];

/* Those that this CPU can run, one by one. PREVIOUS is NULL for the first, and NULL follows the last. */
const struct hwf_test_operation *hwf_operation_next(const struct hwf_test_operation *previous);

/* How many rounds it should get for each one of a plain operation of its test. */
unsigned hwf_operation_weight(const struct hwf_test_operation *operation);

/* All that decides a result. */
struct hwf_round {
    const struct hwf_test_operation *operation;
    uint64_t seed;
    unsigned rows; /* from 1 to HWF_MAX_ROWS */
};

/* One thread's room to work in. */
union hwf_scratch {
    struct hwf_operands operands;
    struct {
        uint64_t from[HWF_COPY_WORDS];
        uint64_t to[HWF_COPY_WORDS];
    };
};

/* Both return a hash of all results. It is the same on every CPU that works, and one wrong bit always changes it. */
uint64_t hwf_round_run(struct hwf_round round, union hwf_scratch *scratch);
uint64_t hwf_round_reference(struct hwf_round round, union hwf_scratch *scratch);
