#include "selftest/judge.h"

/* A witness that other work keeps off its CPU for longer is done without. */
#define ANSWER_TIMEOUT_NSEC INT64_C(1000000000)

static bool take_dispute(struct hwf_judge *judge, struct hwf_test_worker *workers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct hwf_test_worker *worker = &workers[judge->next_opener++ % count];

        if (worker->dispute_state != HWF_MAILBOX_FULL)
            continue;
        judge->dispute = worker->dispute;
        worker->dispute_state = HWF_MAILBOX_EMPTY;
        if (judge->dispute.seal != hwf_round_seal(judge->dispute.round, &judge->dispute.witnesses[1]))
            judge->dispute.count = 1;
        return true;
    }
    return false;
}

static bool ask(struct hwf_judge *judge, struct hwf_test_worker *worker, unsigned place, struct hwf_witness witness)
{
    if (!worker->started || worker->replay_state == HWF_MAILBOX_FULL)
        return false;
    worker->replay = judge->dispute.round;
    worker->witness = judge->dispute.witnesses[place] = witness;
    worker->replay_state = HWF_MAILBOX_FULL;
    judge->asked[place] = worker;
    return true;
}

static bool has_witness_on(const struct hwf_dispute *dispute, int64_t core)
{
    for (unsigned i = 0; i < dispute->count; i++)
        if (dispute->witnesses[i].core == core)
            return true;
    return false;
}

static void ask_witnesses(struct hwf_judge *judge, struct hwf_test_worker *workers, size_t count)
{
    struct hwf_dispute *dispute = &judge->dispute;

    for (size_t i = 0; dispute->count > 1 && i < count; i++)
        if (workers[i].cpu == dispute->witnesses[1].cpu)
            ask(judge, &workers[i], 1, dispute->witnesses[1]);
    for (size_t i = 0; dispute->count < HWF_MAX_WITNESSES && i < count; i++) {
        struct hwf_test_worker *worker = &workers[judge->next_witness++ % count];

        if (!has_witness_on(dispute, worker->core))
            dispute->count +=
                ask(judge, worker, dispute->count, (struct hwf_witness){.cpu = worker->cpu, .core = worker->core});
    }
}

/* Returns whether all have answered. */
static bool collect_answers(struct hwf_judge *judge)
{
    bool all = true;

    for (unsigned i = 0; i < judge->dispute.count; i++) {
        if (judge->asked[i] && judge->asked[i]->replay_state == HWF_MAILBOX_TAKEN) {
            judge->dispute.witnesses[i] = judge->asked[i]->witness;
            judge->asked[i] = NULL;
        }
        all &= !judge->asked[i];
    }
    return all;
}

static void add_ruling(struct hwf_judge *judge, const struct hwf_witness *culprit)
{
    struct hwf_ruling new = {.test = judge->dispute.round.operation->test,
                             .core = culprit ? culprit->core : HWF_NO_CORE,
                             .in_doubt = hwf_dispute_doubts_reference(&judge->dispute),
                             .count = 1};

    HWF_EACH(ruling, judge->rulings) {
        if (ruling->test == new.test && ruling->core == new.core && ruling->in_doubt == new.in_doubt) {
            ruling->count++;
            return;
        }
    }
    hwf_dispute_describe(&judge->dispute, culprit, &new.first);
    judge->incomplete |= HWF_LIST_APPEND(judge->rulings, new) < 0;
}

/* A core that is known to be bad explains a dispute, even where it has not answered. */
static bool is_explained(const struct hwf_judge *judge)
{
    HWF_EACH(ruling, judge->rulings)
        if (ruling->test == judge->dispute.round.operation->test && has_witness_on(&judge->dispute, ruling->core))
            return true;
    return false;
}

static void rule(struct hwf_judge *judge)
{
    struct hwf_dispute *dispute = &judge->dispute;
    unsigned heard = 0;
    bool blamed = false;

    for (unsigned i = 0; i < dispute->count; i++) {
        if (dispute->witnesses[i].run_count > 0)
            dispute->witnesses[heard++] = dispute->witnesses[i];
        judge->asked[i] = NULL;
    }
    dispute->count = heard;
    for (const struct hwf_witness *witness = dispute->witnesses; witness < dispute->witnesses + heard; witness++) {
        if (hwf_dispute_blame(dispute, witness) == HWF_BLAME_NONE)
            continue;
        add_ruling(judge, witness);
        blamed = true;
    }
    if (!blamed && !is_explained(judge))
        add_ruling(judge, NULL);
    dispute->count = 0;
}

bool hwf_judge_work(struct hwf_judge *judge, struct hwf_test_worker *workers, size_t count, int64_t now_nsec, bool last)
{
    if (judge->dispute.count > 0 && (collect_answers(judge) || last || now_nsec > judge->deadline_nsec))
        rule(judge);
    while (last && take_dispute(judge, workers, count))
        rule(judge);
    if (judge->dispute.count == 0 && take_dispute(judge, workers, count)) {
        judge->deadline_nsec = now_nsec + ANSWER_TIMEOUT_NSEC;
        ask_witnesses(judge, workers, count);
    }
    return judge->dispute.count > 0;
}
