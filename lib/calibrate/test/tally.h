/* Sums the results of many steps, and makes the lists and the verdict of a run from them. */
#pragma once

#include "base/json.h"
#include "model/facts.h"

/* One result for each test and part. A zeroed one is empty. */
struct hwf_test_tally {
    struct hwf_test_results results;
    struct hwf_index index;
    bool failed; /* for lack of memory */
};

/* Returns whether RESULT is the first failure of its test and part. */
bool hwf_test_tally_add(struct hwf_test_tally *tally, const struct hwf_test_result *result);
void hwf_test_tally_add_all(struct hwf_test_tally *tally, const struct hwf_test_results *results);
void hwf_test_tally_clear(struct hwf_test_tally *tally);

/* Fills the empty tests and parts of RUN, and gives it the verdict that they and its outcome call for. */
int hwf_test_tally_describe(const struct hwf_test_tally *tally, const struct hwf_facts *facts, struct hwf_test *run);
