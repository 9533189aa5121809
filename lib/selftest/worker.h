/* The thread that tests one CPU. It takes no lock and waits for no other worker, so load delays only what it hits. */
#pragma once

#include <pthread.h>

#include "base/list.h"
#include "selftest/dispute.h"
#include "selftest/memory.h"
#include "selftest/shared_lines.h"

/* A worker shares lines with its neighbours, and with workers all over the node. */
#define HWF_GROUPINGS 2

/* Says who may touch the rest of a mailbox. */
enum hwf_mailbox_state {
    HWF_MAILBOX_EMPTY,
    HWF_MAILBOX_FULL,
    HWF_MAILBOX_TAKEN,
};

/* A result that waits for another core to compute it too. */
struct hwf_posted_round {
    _Alignas(64) _Atomic enum hwf_mailbox_state state;
    struct hwf_round round;
    uint64_t hash;
    uint64_t seal;
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): ordered by who may touch what */
struct hwf_test_worker {
    _Alignas(256) struct hwf_selftest *all;
    int cpu;
    int64_t core;
    pthread_t thread;
    bool started;
    HWF_LIST(struct hwf_memory_region) regions;

    /* What it has done and found, for any thread to read. */
    _Atomic int64_t checks[HWF_TESTS];
    _Atomic int64_t spent_nsec[HWF_TESTS];
    _Atomic int64_t cpu_nsec;
    struct hwf_wrong_values shared_wrong[HWF_TESTS];
    _Atomic int64_t crashes; /* above 0, the first was with this signal in this test */
    int crash_signal;
    enum hwf_test_id crash_test;
    atomic_bool asleep;
    atomic_bool growing;
    atomic_bool ever_moved; /* it has tested memory away from its CPU */
    atomic_bool finished;   /* from then on it only replays */

    struct hwf_posted_round posted[HWF_TESTS];

    /* To the judge: its own witness first, then that of the worker whose result it checked. */
    _Atomic enum hwf_mailbox_state dispute_state;
    struct hwf_dispute dispute;

    /* From the judge, and TAKEN once the witness has the answer. */
    _Atomic enum hwf_mailbox_state replay_state;
    struct hwf_round replay;
    struct hwf_witness witness;

    /* Its own. */
    struct hwf_sharer sharers[HWF_GROUPINGS];
    struct hwf_random random[HWF_TESTS][2]; /* for short rounds, and for long ones */
    struct hwf_random shared_random;
    unsigned turns[HWF_TESTS];
    size_t peer;
    enum hwf_test_id test; /* that it began last */
    bool lost_memory;
    struct hwf_mean_time {
        int64_t nsec;
        int64_t count;
    } grow_time, check_time, shrink_time;
    union hwf_scratch scratch;
};

/* The thread's function. USERDATA is its worker. */
void *hwf_test_worker_run(void *userdata);

/* Does one round of a test of cores, and returns whether that counts for the worker's CPU. */
bool hwf_test_worker_compute(struct hwf_test_worker *worker, enum hwf_test_id test);
/* Answers the judge, if it has asked. */
void hwf_test_worker_replay(struct hwf_test_worker *worker);
/* Whether it runs on its own CPU. */
bool hwf_test_worker_is_home(const struct hwf_test_worker *worker);
