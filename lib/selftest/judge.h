/* Takes the workers' disputes one at a time, has other cores replay the round, and keeps what comes of it. */
#pragma once

#include "selftest/worker.h"

#define HWF_NO_CORE (-1)

/* All disputes of one test that ended alike. */
struct hwf_ruling {
    enum hwf_test_id test;
    int64_t core;  /* to blame, or HWF_NO_CORE */
    bool in_doubt; /* the test is, and not the node */
    int64_t count;
    struct hwf_error first;
};

/* A zeroed one has nothing to do. */
struct hwf_judge {
    HWF_LIST(struct hwf_ruling) rulings;
    bool incomplete; /* a ruling was lost for lack of memory */

    struct hwf_dispute dispute;
    struct hwf_test_worker *asked[HWF_MAX_WITNESSES]; /* for each witness whose answer is awaited */
    int64_t deadline_nsec;
    size_t next_opener;
    size_t next_witness;
};

/* Does what can be done without waiting, and returns whether a dispute is open. With LAST, no answer is awaited. */
bool hwf_judge_work(struct hwf_judge *judge, struct hwf_test_worker *workers, size_t count, int64_t now_nsec,
                    bool last);
