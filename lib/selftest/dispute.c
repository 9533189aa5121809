#include "selftest/dispute.h"

#include <inttypes.h>

#include "base/list.h"

struct witnesses {
    const struct hwf_witness *items;
    size_t count;
};

static struct witnesses witnesses_of(const struct hwf_dispute *dispute)
{
    return (struct witnesses){.items = dispute->witnesses, .count = dispute->count};
}

void hwf_witness_replay(struct hwf_witness *witness, struct hwf_round round, union hwf_scratch *scratch)
{
    for (int i = 0; i < HWF_REPLAYS; i++)
        witness->runs[witness->run_count++] = hwf_round_run(round, scratch);
    witness->references[witness->reference_count++] = hwf_round_reference(round, scratch);
}

uint64_t hwf_round_seal(struct hwf_round round, const struct hwf_witness *author)
{
    return ~(round.seed ^ (uintptr_t)round.operation ^ round.rows ^ author->runs[0] ^ author->cpu ^
             (uint64_t)author->core << 32);
}

static bool all_equal(const uint64_t *values, unsigned count)
{
    for (unsigned i = 1; i < count; i++)
        if (values[i] != values[0])
            return false;
    return true;
}

static bool is_steady(const struct hwf_witness *witness)
{
    return all_equal(witness->runs, witness->run_count) && all_equal(witness->references, witness->reference_count);
}

static bool is_consistent(const struct hwf_witness *witness)
{
    return is_steady(witness) && (witness->reference_count == 0 || witness->runs[0] == witness->references[0]);
}

/* How many cores agree with themselves on VALUE. The threads of a core share its units, and so have one vote. */
static unsigned votes(const struct hwf_dispute *dispute, uint64_t value)
{
    int64_t cores[HWF_MAX_WITNESSES];
    unsigned count = 0;

    HWF_EACH(witness, witnesses_of(dispute)) {
        bool counts = !witness->moved && is_consistent(witness) && witness->runs[0] == value;

        for (unsigned i = 0; i < count; i++)
            counts &= cores[i] != witness->core;
        if (counts)
            cores[count++] = witness->core;
    }
    return count;
}

bool hwf_dispute_doubts_reference(const struct hwf_dispute *dispute)
{
    const struct hwf_witness *first = dispute->witnesses;
    bool several = false;

    HWF_EACH(witness, witnesses_of(dispute)) {
        if (!is_steady(witness) || is_consistent(witness) || witness->runs[0] != first->runs[0] ||
            witness->references[0] != first->references[0])
            return false;
        several |= witness->core != first->core;
    }
    return several;
}

enum hwf_blame hwf_dispute_blame(const struct hwf_dispute *dispute, const struct hwf_witness *witness)
{
    if (witness->moved || witness->reference_count == 0 || hwf_dispute_doubts_reference(dispute))
        return HWF_BLAME_NONE;
    if (!is_consistent(witness))
        return is_steady(witness) ? HWF_BLAME_STEADY : HWF_BLAME_UNSTEADY;
    HWF_EACH(other, witnesses_of(dispute))
        if (votes(dispute, other->runs[0]) > 1 && votes(dispute, witness->runs[0]) == 1)
            return HWF_BLAME_OUTVOTED;
    return HWF_BLAME_NONE;
}

/* One hash stands for all where they are equal. */
static void add_values(const struct hwf_witness *witness, struct hwf_error *text)
{
    hwf_error_set(text, "%s; CPU %d%s got", text->message, witness->cpu, witness->moved ? " or another" : "");
    for (unsigned i = 0; i < witness->run_count + witness->reference_count; i++) {
        uint64_t value = i < witness->run_count ? witness->runs[i] : witness->references[i - witness->run_count];

        if (i == 0 || !is_consistent(witness))
            hwf_error_set(text, "%s%s %016" PRIx64, text->message,
                          i == witness->run_count ? ", and by the reference" : "", value);
    }
}

void hwf_dispute_describe(const struct hwf_dispute *dispute, const struct hwf_witness *culprit, struct hwf_error *ret)
{
    static const char *const how[] = {
        [HWF_BLAME_UNSTEADY] = "now and then",
        [HWF_BLAME_STEADY] = "alike at each replay",
        [HWF_BLAME_OUTVOTED] = "against two other cores",
    };
    const char *name = dispute->round.operation->name;

    if (culprit)
        hwf_error_set(ret, "CPU %d gets %s wrong, %s", culprit->cpu, name, how[hwf_dispute_blame(dispute, culprit)]);
    else if (hwf_dispute_doubts_reference(dispute))
        hwf_error_set(ret, "all cores that were asked differ alike from the reference for %s, so the test is in doubt",
                      name);
    else
        hwf_error_set(ret, "a result of %s was wrong, and the replay does not tell on which core", name);
    hwf_error_set(ret, "%s (round %016" PRIx64, ret->message, dispute->round.seed);
    HWF_EACH(witness, witnesses_of(dispute))
        add_values(witness, ret);
    hwf_error_set(ret, "%s)", ret->message);
}
