/* A worker's rounds. Every result is compared: with another core's, with a second run, or with the reference. */
#include <sched.h>

#include "selftest/selftest.h"

/* The reference is slow and leaves the unit idle, so it gets few rounds, unless no other core can check. */
#define REFERENCE_ONE_IN 32

bool hwf_test_worker_is_home(const struct hwf_test_worker *worker)
{
    int cpu = sched_getcpu();

    return cpu < 0 || cpu == worker->cpu;
}

static struct hwf_witness witness_of(const struct hwf_test_worker *worker, uint64_t hash)
{
    return (struct hwf_witness){.cpu = worker->cpu, .core = worker->core, .runs = {hash}, .run_count = 1};
}

static void replay(struct hwf_test_worker *worker, struct hwf_witness *witness, struct hwf_round round)
{
    witness->moved |= !hwf_test_worker_is_home(worker);
    hwf_witness_replay(witness, round, &worker->scratch);
    witness->moved |= !hwf_test_worker_is_home(worker);
}

void hwf_test_worker_replay(struct hwf_test_worker *worker)
{
    if (worker->replay_state != HWF_MAILBOX_FULL)
        return;
    /* In a copy, since a crash may make it start over. */
    struct hwf_witness witness = worker->witness;
    replay(worker, &witness, worker->replay);
    worker->witness = witness;
    atomic_store_explicit(&worker->replay_state, HWF_MAILBOX_TAKEN, memory_order_release);
}

/* While its last one waits for the judge, the test has failed already. */
static void open_dispute(struct hwf_test_worker *worker, struct hwf_dispute dispute)
{
    if (worker->dispute_state != HWF_MAILBOX_EMPTY)
        return;
    replay(worker, &dispute.witnesses[0], dispute.round);
    worker->dispute = dispute;
    atomic_store_explicit(&worker->dispute_state, HWF_MAILBOX_FULL, memory_order_release);
}

/* The seed gives each CPU the same rounds in the same order, whatever the timing. */
static struct hwf_round new_round(struct hwf_test_worker *worker, enum hwf_test_id test, bool long_one)
{
    const struct hwf_test_operations *operations = &worker->all->operations[test];
    struct hwf_random *random = &worker->random[test][long_one];
    /* Without a division, which may be what is broken. */
    size_t index = (hwf_random_next(random) >> 32) * operations->count >> 32;

    return (struct hwf_round){.operation = operations->items[HWF_MIN(index, operations->count - 1)],
                              .seed = hwf_random_next(random),
                              .rows = long_one && test != HWF_TEST_REGISTERS ? HWF_MAX_ROWS : 1};
}

static void run_against_reference(struct hwf_test_worker *worker, struct hwf_round round)
{
    struct hwf_witness own = witness_of(worker, hwf_round_run(round, &worker->scratch));

    own.references[own.reference_count++] = hwf_round_reference(round, &worker->scratch);
    if (own.runs[0] != own.references[0])
        open_dispute(worker, (struct hwf_dispute){.round = round, .witnesses = {own}, .count = 1});
}

static void run_twice_and_post(struct hwf_test_worker *worker, struct hwf_round round)
{
    struct hwf_posted_round *posted = &worker->posted[round.operation->test];
    struct hwf_witness own = witness_of(worker, hwf_round_run(round, &worker->scratch));

    own.runs[own.run_count++] = hwf_round_run(round, &worker->scratch);
    if (own.runs[0] != own.runs[1]) {
        open_dispute(worker, (struct hwf_dispute){.round = round, .witnesses = {own}, .count = 1});
    } else if (posted->state == HWF_MAILBOX_EMPTY && hwf_test_worker_is_home(worker)) {
        posted->round = round;
        posted->hash = own.runs[0];
        posted->seal = hwf_round_seal(round, &own);
        atomic_store_explicit(&posted->state, HWF_MAILBOX_FULL, memory_order_release);
    }
}

/* Returns false where the next worker has nothing to be checked. */
static bool check_peer(struct hwf_test_worker *worker, enum hwf_test_id test)
{
    worker->peer = worker->peer + 1 < worker->all->worker_count ? worker->peer + 1 : 0;
    struct hwf_test_worker *peer = &worker->all->workers[worker->peer];
    struct hwf_posted_round *posted = &peer->posted[test];
    enum hwf_mailbox_state full = HWF_MAILBOX_FULL;

    if (peer->core == worker->core || posted->state != full ||
        !atomic_compare_exchange_strong(&posted->state, &full, HWF_MAILBOX_TAKEN))
        return false;
    struct hwf_round round = posted->round;
    struct hwf_witness author = witness_of(peer, posted->hash);
    struct hwf_wrong_value seal = {
        .address = &posted->seal, .expected = hwf_round_seal(round, &author), .actual = posted->seal};
    atomic_store_explicit(&posted->state, HWF_MAILBOX_EMPTY, memory_order_release);

    if (seal.actual != seal.expected) {
        hwf_wrong_values_add(&worker->shared_wrong[test], seal);
        return true;
    }
    struct hwf_witness own = witness_of(worker, hwf_round_run(round, &worker->scratch));
    if (own.runs[0] != author.runs[0])
        open_dispute(worker,
                     (struct hwf_dispute){.round = round, .seal = seal.actual, .witnesses = {own, author}, .count = 2});
    return true;
}

bool hwf_test_worker_compute(struct hwf_test_worker *worker, enum hwf_test_id test)
{
    unsigned turn = worker->turns[test]++;
    struct hwf_sharer *sharer = &worker->sharers[turn / 2 % HWF_GROUPINGS];

    if (test == HWF_TEST_COHERENCE)
        hwf_sharer_write(sharer, &worker->shared_random, &worker->shared_wrong[test]);
    else if (test == HWF_TEST_ATOMIC && turn % 2 == 1)
        hwf_sharer_contend(sharer, &worker->shared_random, &worker->shared_wrong[test]);
    else if ((turn % REFERENCE_ONE_IN == 0) != worker->all->one_core)
        run_against_reference(worker, new_round(worker, test, false));
    else if (!check_peer(worker, test))
        run_twice_and_post(worker, new_round(worker, test, true));
    return hwf_test_worker_is_home(worker);
}
