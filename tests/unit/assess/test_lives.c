/*
 * Long random lives of a node, half of them with one fault. A wrong verdict is printed as the shortest story that
 * still gives it. HWFACTS_LIVES says how many lives to play, and HWFACTS_LIVES_SEED the seed of the first.
 */
#include <inttypes.h>
#include <unistd.h>

#include "base/text.h"
#include "live.h"

#define DEFAULT_LIVES 300
#define STEPS 15
#define MAX_STORIES 3

struct outcome {
    char complaint[sizeof((struct life *)0)->complaint];
    bool had_fault, was_forgotten;
    unsigned looks;
};

/* Each step has dice of its own, so that leaving one out changes the others little. */
static uint64_t dice_of(uint64_t seed, int step)
{
    uint64_t dice = (seed * 64 + step) * UINT64_C(0x9e3779b97f4a7c15);

    return random_next(&dice);
}

/* Odd seeds go through the faults in turn. */
static void build(struct life *life, uint64_t seed)
{
    life->dice = dice_of(seed, 0);
    life->fault = seed % 2 ? &faults[seed / 2 % fault_count] : NULL;
    do
        life->node = node_new(&life->dice);
    while (life->fault && !choose_victim(life));
    life->node.has_vgpus = !life->fault && life->node.make == NVIDIA_UNLINKED && pick(&life->dice, 2);
    life->uses_files = pick(&life->dice, 10) == 0;
    life->has_reference = pick(&life->dice, 3) == 0;
    life->reference_is_foreign = life->has_reference && pick(&life->dice, 4) == 0;
}

static void play_steps(struct life *life, uint64_t seed, int first, int end, uint32_t left_out)
{
    for (int step = first; step < end && !*life->complaint; step++) {
        life->dice = dice_of(seed, 4 + step);
        if (!(left_out & 1U << step))
            let_something_happen(life);
    }
}

/* A reference only counts ports, so that an added card may stand in for a broken one. */
static bool reference_shows_fault(const struct life *life)
{
    return life->has_reference && !life->reference_is_foreign && !life->node.newer_cpu && !life->fault->passes &&
           !(life->fault->aspects & SPEED) && !(life->fault->victim == A_FABRIC_CARD && life->node.has_added_card);
}

static void play_fault(struct life *life, uint64_t seed, uint32_t left_out, struct outcome *outcome)
{
    life->dice = dice_of(seed, 2);
    plant_fault(life);
    play_steps(life, seed, STEPS / 3, STEPS - 3, left_out);
    life->dice = dice_of(seed, 3);
    outcome->was_forgotten = life->phase == FORGOTTEN;
    if (outcome->was_forgotten && reference_shows_fault(life))
        reveal_fault(life);
    repair_fault(life);
}

static struct outcome play(struct loop *loop, uint64_t seed, uint32_t left_out, bool prints_story)
{
    SCRATCH char *directory = scratch_new();
    struct life life = {.tells_story = prints_story};
    struct outcome outcome = {0};

    build(&life, seed);
    life_begin(&life, directory, loop);
    life.dice = dice_of(seed, 1);
    first_boot(&life);
    play_steps(&life, seed, 0, STEPS / 3, left_out);
    if (life.fault)
        play_fault(&life, seed, left_out, &outcome);
    play_steps(&life, seed, life.fault ? STEPS - 3 : STEPS / 3, STEPS, left_out);

    if (prints_story)
        printf("\nSeed %" PRIu64 ": %s\n%s", seed, life.complaint, hwf_buffer_text(&life.story));
    memcpy(outcome.complaint, life.complaint, sizeof outcome.complaint);
    outcome.had_fault = life.fault;
    outcome.looks = life.looks;
    life_end(&life);
    return outcome;
}

static void print_shortest_story(struct loop *loop, uint64_t seed, const char *complaint)
{
    uint32_t left_out = 0;

    for (int step = STEPS - 1; step >= 0; step--)
        if (strcmp(play(loop, seed, left_out | 1U << step, false).complaint, complaint) == 0)
            left_out |= 1U << step;
    play(loop, seed, left_out, true);
}

static uint64_t number_from(const char *variable, int64_t otherwise)
{
    int64_t number = otherwise;

    if (getenv(variable) && (hwf_text_to_integer(getenv(variable), 10, &number) < 0 || number < 0))
        fail_msg("%s must be a whole number", variable);
    return number;
}

static void only_the_broken_are_drained_and_only_the_proven_resumed(void **state)
{
    uint64_t first = number_from("HWFACTS_LIVES_SEED", 0), lives = number_from("HWFACTS_LIVES", DEFAULT_LIVES);
    uint64_t with_fault = 0, forgotten = 0, looks = 0, wrong = 0;
    HWF_AUTO_STRINGS struct hwf_strings complaints = {0};
    struct loop loop;

    loop_open(&loop, NULL, NULL);
    for (uint64_t seed = first; seed < first + lives; seed++) {
        struct outcome outcome = play(&loop, seed, 0, false);

        with_fault += outcome.had_fault;
        forgotten += outcome.was_forgotten;
        looks += outcome.looks;
        if (!*outcome.complaint)
            continue;
        wrong++;
        printf("wrong: seed %" PRIu64 ": %s\n", seed, outcome.complaint);
        if (complaints.count < MAX_STORIES && !hwf_strings_contain(&complaints, outcome.complaint)) {
            hwf_strings_add(&complaints, outcome.complaint);
            print_shortest_story(&loop, seed, outcome.complaint);
        }
    }
    loop_close(&loop);
    printf("lives=%" PRIu64 " with_fault=%" PRIu64 " kinds=%zu forgotten=%" PRIu64 " verdicts=%" PRIu64
           " wrong=%" PRIu64 "\n",
           lives, with_fault, fault_count, forgotten, looks, wrong);
    assert_int_equal(wrong, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_broken_are_drained_and_only_the_proven_resumed),
    };

    /* The state is written many times in each life, and on a disk each write waits for fsync(). */
    if (access("/dev/shm", W_OK) == 0)
        setenv("TMPDIR", "/dev/shm", 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
