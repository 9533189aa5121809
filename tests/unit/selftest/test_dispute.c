#include "selftest/dispute.h"
#include "support/testing.h"

static const struct hwf_test_operation operation = {.name = "vmulpd"};

/* Witnesses are written like "0:aab/a": the core, a letter for each run's hash, and one for the reference's. */
static struct hwf_dispute dispute_of(const char *text)
{
    struct hwf_dispute dispute = {.round = {.operation = &operation, .seed = 0xabc}};

    for (; *text; text += *text == ' ') {
        struct hwf_witness *witness = &dispute.witnesses[dispute.count];

        *witness = (struct hwf_witness){.cpu = dispute.count++, .core = text[0] - '0', .moved = text[1] == '?'};
        for (text += 2; *text >= 'a'; text++)
            witness->runs[witness->run_count++] = (unsigned char)*text;
        for (text += *text == '/'; *text >= 'a'; text++)
            witness->references[witness->reference_count++] = (unsigned char)*text;
    }
    return dispute;
}

static void blame_follows_the_evidence(void **state)
{
    /* For each witness: none, unsteady, steady or outvoted. */
    static const char *const cases[][2] = {
        {"0:baa/a 1:aaa/a", "u-"},
        {"0:aaa/a 1:baa/a", "-u"},
        {"0:abaa/a", "u"},
        {"0:aaa/ba", "u"},
        {"0:bbb/a", "s"},
        {"0:bbb/a 1:aaa/a", "s-"},
        {"0:aaa/a 1:bbb/a", "-s"},
        {"0:bbb/a 1:ccc/a 2:aa/a", "ss-"},
        {"0:bbb/a 0:bb/a", "ss"},
        /* Each agrees with itself, as where the operands are made wrongly. */
        {"0:aaa/a 1:bbb/b", "--"},
        {"0:aaa/a 1:bbb/b 2:aa/a", "-o-"},
        {"0:aaa/a 1:bbb/b 0:aa/a", "---"},
        {"0:aaa/a 1:bbb/b 2:cc/c", "---"},
        {"0:aaa/a 1:bbb/b 2:aa/a 3:bb/b", "----"},
        /* Not replayed, or not on its own CPU. */
        {"0:aaa/a 1:b 2:aa/a", "---"},
        {"0?baa/a 1:aaa/a", "--"},
        {"0?aaa/a 1:bbb/b 2:aa/a", "---"},
        /* All alike. */
        {"0:bbb/aa 1:bb/a", "--"},
    };

    for (size_t i = 0; i < HWF_COUNT(cases); i++) {
        struct hwf_dispute dispute = dispute_of(cases[i][0]);
        char blames[HWF_MAX_WITNESSES + 1] = "";

        for (unsigned j = 0; j < dispute.count; j++)
            blames[j] = "-uso"[hwf_dispute_blame(&dispute, &dispute.witnesses[j])];
        if (strcmp(blames, cases[i][1]) != 0)
            fail_msg("%s gives %s", cases[i][0], blames);
        assert_int_equal(hwf_dispute_doubts_reference(&dispute), i == HWF_COUNT(cases) - 1);
    }
}

static void whatever_one_bad_core_says_no_other_is_blamed(void **state)
{
    uint64_t seed = 16;

    for (int i = 0; i < 20000; i++) {
        struct hwf_dispute dispute = {.count = 1 + random_next(&seed) % HWF_MAX_WITNESSES};

        for (struct hwf_witness *witness = dispute.witnesses; witness < dispute.witnesses + dispute.count; witness++) {
            uint64_t bits = random_next(&seed), wrong = bits & 4 ? UINT64_MAX : bits >> 8;
            bool replayed = witness == dispute.witnesses || bits & 0x18;

            *witness =
                (struct hwf_witness){.core = bits & 3, .run_count = replayed ? 3 : 1, .reference_count = replayed};
            witness->moved = (bits & 0xe0) == 0;
            if (witness->core != 0 && !witness->moved)
                continue;
            for (int run = 0; run < 3; run++)
                witness->runs[run] = wrong >> run & 1;
            witness->references[0] = wrong >> 3 & 1;
        }
        for (unsigned j = 0; j < dispute.count; j++)
            assert_true(dispute.witnesses[j].core == 0 ||
                        hwf_dispute_blame(&dispute, &dispute.witnesses[j]) == HWF_BLAME_NONE);
    }
}

static void the_message_has_the_evidence(void **state)
{
    struct hwf_dispute dispute = dispute_of("0:aaa/a 1:ba/a");
    struct hwf_error text;

    hwf_dispute_describe(&dispute, &dispute.witnesses[1], &text);
    assert_string_equal(text.message, "CPU 1 gets vmulpd wrong, now and then (round 0000000000000abc; CPU 0 got "
                                      "0000000000000061; CPU 1 got 0000000000000062 0000000000000061, and by the "
                                      "reference 0000000000000061)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blame_follows_the_evidence),
        cmocka_unit_test(whatever_one_bad_core_says_no_other_is_blamed),
        cmocka_unit_test(the_message_has_the_evidence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
