#include "selftest/operations/operation.h"
#include "selftest/operations/reference.h"
#include "support/testing.h"

static union hwf_scratch scratch;

/* The CPU and the references were made apart, so each judges the other. */
static void every_instruction_agrees_with_its_reference(void **state)
{
    unsigned tests = 0;

    for (const struct hwf_test_operation *operation = NULL; (operation = hwf_operation_next(operation));) {
        tests |= 1U << operation->test;
        for (unsigned seed = 0; seed < 24; seed++) {
            struct hwf_round round = {.operation = operation, .seed = seed, .rows = seed == 0 ? 9 : 1};
            uint64_t hash = hwf_round_run(round, &scratch);

            if (hash != hwf_round_reference(round, &scratch))
                fail_msg("%s differs for seed %u", operation->name, seed);
            round.seed += 1000;
            assert_int_not_equal(hash, hwf_round_run(round, &scratch));
        }
    }
    assert_true(tests & 1U << HWF_TEST_INTEGER && tests & 1U << HWF_TEST_COPY && tests & 1U << HWF_TEST_ATOMIC);
}

static struct {
    unsigned calls;
    unsigned first; /* wrong calls, counted from 1 */
    unsigned last;
    unsigned bit;
    unsigned ones[64];
} spy;

static void flipping(struct hwf_execution *lanes)
{
    hwf_reference_add(lanes);
    spy.calls++;
    if (spy.calls >= spy.first && spy.calls <= spy.last)
        lanes->result[spy.bit / 64] ^= UINT64_C(1) << spy.bit % 64;
}

static uint64_t hash_with_flips(uint64_t seed, unsigned first, unsigned last, unsigned bit)
{
    static const struct hwf_test_operation operation = {.words = 2, .reference = flipping};

    spy.calls = 0;
    spy.first = first;
    spy.last = last;
    spy.bit = bit;
    return hwf_round_reference((struct hwf_round){.operation = &operation, .seed = seed, .rows = 2}, &scratch);
}

static void no_flipped_bit_is_lost_and_a_lasting_fault_does_not_cancel(void **state)
{
    for (unsigned bit = 0; bit < 128; bit++) {
        uint64_t right = hash_with_flips(bit, 0, 0, 0);

        for (unsigned call = 1; call <= 2 * HWF_COLUMNS; call += 9)
            assert_int_not_equal(hash_with_flips(bit, call, call, bit), right);
        assert_int_not_equal(hash_with_flips(bit, 1, 2 * HWF_COLUMNS, bit), right);
    }
}

static void counting(struct hwf_execution *lanes)
{
    spy.calls++;
    for (int bit = 0; bit < 64; bit++)
        spy.ones[bit] += lanes->y[0] >> bit & 1;
}

static void the_sign_and_each_bit_of_the_fraction_vary(void **state)
{
    static const struct hwf_test_operation operation = {
        .operands = HWF_OPERANDS_FP64, .words = 1, .reference = counting};

    spy.calls = 0;
    for (unsigned seed = 0; seed < 400; seed++)
        hwf_round_reference((struct hwf_round){.operation = &operation, .seed = seed, .rows = 1}, &scratch);
    for (int bit = 0; bit < 64; bit += bit == 51 ? 12 : 1)
        assert_in_range(spy.ones[bit], spy.calls * 45 / 100, spy.calls * 55 / 100);
}

static void copy_one_more(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes + (bytes % 2 && (char *)to + bytes < (char *)(scratch.to + HWF_COPY_WORDS)));
}

static void a_copy_that_goes_too_far_is_seen(void **state)
{
    static const struct hwf_test_operation operation = {.copy = copy_one_more};
    struct hwf_round round = {.operation = &operation, .seed = 1, .rows = 1};

    assert_int_not_equal(hwf_round_run(round, &scratch), hwf_round_reference(round, &scratch));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instruction_agrees_with_its_reference),
        cmocka_unit_test(no_flipped_bit_is_lost_and_a_lasting_fault_does_not_cancel),
        cmocka_unit_test(the_sign_and_each_bit_of_the_fraction_vary),
        cmocka_unit_test(a_copy_that_goes_too_far_is_seen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
