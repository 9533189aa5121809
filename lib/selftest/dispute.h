/* Who is to blame for a round whose results differ. Nothing here reads a clock or shares memory. */
#pragma once

#include "base/error.h"
#include "selftest/operations/operation.h"

#define HWF_MAX_WITNESSES 4
#define HWF_REPLAYS 2

/* All that one CPU got for the round. */
struct hwf_witness {
    int cpu;
    int64_t core;
    bool moved; /* its thread was not on that CPU all the time */
    uint64_t runs[2 + HWF_REPLAYS];
    unsigned run_count;
    uint64_t references[2];
    unsigned reference_count; /* 0 until it has replayed the round */
};

/* Runs the round again, and by the reference, on the calling thread. */
void hwf_witness_replay(struct hwf_witness *witness, struct hwf_round round, union hwf_scratch *scratch);

/* Of a result and its author. It travels with them, so that a flip on the way is not held against that CPU. */
uint64_t hwf_round_seal(struct hwf_round round, const struct hwf_witness *author);

struct hwf_dispute {
    struct hwf_round round;
    uint64_t seal; /* of the second witness, where it is opened with two */
    struct hwf_witness witnesses[HWF_MAX_WITNESSES];
    unsigned count;
};

enum hwf_blame {
    HWF_BLAME_NONE,
    HWF_BLAME_UNSTEADY, /* it gave different results for the same operands */
    HWF_BLAME_STEADY,   /* its instruction and its reference differ, each time alike */
    HWF_BLAME_OUTVOTED, /* it agrees with itself, but two other cores agree on something else */
};

/* Whether several cores, and all that were asked, differ from the reference alike. Then the test itself is in doubt. */
bool hwf_dispute_doubts_reference(const struct hwf_dispute *dispute);
/* A CPU is blamed only after it has replayed the round, and never on the word of one other core. */
enum hwf_blame hwf_dispute_blame(const struct hwf_dispute *dispute, const struct hwf_witness *witness);
/* CULPRIT is NULL where nobody is blamed. */
void hwf_dispute_describe(const struct hwf_dispute *dispute, const struct hwf_witness *culprit, struct hwf_error *ret);
