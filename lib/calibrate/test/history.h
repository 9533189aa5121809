/* What outlasts a test, in test.json: the last run, failures and passes, and what screening has covered. */
#pragma once

#include "calibrate/test/tally.h"
#include "store/state_file.h"

/* Only so much of a NUMA node or a GPU vouches for its memory. The kernel and a reserve keep some of the rest. */
#define HWF_MIN_COVERAGE 0.7

extern const struct hwf_state_format hwf_test_format;

/* The owner sets the members down to USERDATA, and zeroes the rest. It must not move. */
struct hwf_test_history {
    const struct hwf_facts *facts;
    void (*loaded)(void *userdata);
    void *userdata;

    struct hwf_test value;
    struct hwf_state_file file;
    char *boot_id;
};

/* STORE and LOG may be NULL. The file is read by hwf_state_sync(). */
int hwf_test_history_open(struct hwf_test_history *history, struct hwf_sources *sources, struct hwf_store *store,
                          const struct hwf_log *log);
void hwf_test_history_clear(struct hwf_test_history *history);

/* Notes that RESULT has failed in RUN, whose elapsed time is that of now, and has it written. */
void hwf_test_history_fail(struct hwf_test_history *history, const struct hwf_test *run,
                           const struct hwf_test_result *result, struct hwf_time now);

/* Makes a copy of RUN the last one, and has it written. */
void hwf_test_history_keep_run(struct hwf_test_history *history, const struct hwf_test *run);

/* Lets the parts that passed RUN, which is complete and had the set TESTS, count as working from now on. */
void hwf_test_history_pass(struct hwf_test_history *history, const struct hwf_test *run, unsigned tests);

/* Adds what one step of screening has covered. Nothing is written. */
void hwf_test_history_screen(struct hwf_test_history *history, const struct hwf_test_results *results,
                             struct hwf_time now);
