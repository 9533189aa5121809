/*
 * Writes and checks the patterns of the memory test, and tells wrong memory from a wrong core. Each word is a random
 * word for its place in the page, XOR one for the page. Every second pattern is the inverse of the one before.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "selftest/wrong_value.h"

#define HWF_BLOCK_BYTES ((size_t)2 * 1024 * 1024)

struct hwf_pattern {
    uint64_t seed;
    uint32_t block;
    uint32_t number;
};

struct hwf_pattern_errors {
    struct hwf_wrong_values in_memory; /* words that were right once written, and are wrong now */
    struct hwf_wrong_values in_core;   /* blocks wrong straight after the write, or compared wrongly */
};

/*
 * Checks that BLOCK holds CHECKED, and writes WRITTEN; either may be NULL. Each page is written straight after its
 * check, so a flip has no time to go unseen. Wrong words are put right. Once DROPPED is not 0 the pages may have been
 * taken away, so nothing counts, and it returns false.
 */
bool hwf_pattern_apply(void *block, const struct hwf_pattern *checked, const struct hwf_pattern *written,
                       const atomic_int *dropped, struct hwf_pattern_errors *errors);
