#include <unistr.h>

#include "base/text.h"
#include "support/testing.h"

static void any_bytes_become_valid_text(void **state)
{
    uint64_t seed = 2;

    for (int round = 0; round < 2000; round++) {
        char bytes[12] = "";
        for (size_t i = 0; i + 1 < sizeof bytes; i++)
            bytes[i] = (char)random_next(&seed);

        HWF_AUTO_FREE char *valid = hwf_text_valid(bytes), *printable = hwf_text_printable(bytes);
        assert_null(u8_check((const uint8_t *)valid, strlen(valid)));
        assert_null(strpbrk(valid, "\033\r\a\177"));
        assert_null(strpbrk(printable, "\033\n\r\a\177"));
    }
}

static void a_blank_fact_is_unknown(void **state)
{
    HWF_AUTO_FREE char *fact = hwf_text_fact("  Größe 8\n");

    assert_string_equal(fact, "Größe 8");
    assert_null(hwf_text_fact(" \n"));
    assert_null(hwf_text_fact(NULL));
}

static const char *suggest(const char *word)
{
    static const char *const names[] = {"cores", "threads", "memory", "memory_read_bytes_per_second"};
    struct hwf_suggestion suggestion = {.word = word};

    for (size_t i = 0; i < HWF_COUNT(names); i++)
        hwf_suggestion_offer(&suggestion, names[i]);
    return suggestion.best;
}

static void a_slip_gets_the_nearest_name_and_nonsense_none(void **state)
{
    assert_string_equal(suggest("croes"), "cores");
    assert_string_equal(suggest("THREAD"), "threads");
    assert_string_equal(suggest("mem"), "memory");
    assert_string_equal(suggest("read_bytes"), "memory_read_bytes_per_second");
    assert_null(suggest("banana"));
}

static void a_fact_keeps_its_lines_but_no_other_control_character(void **state)
{
    HWF_AUTO_FREE char *fact = hwf_text_fact("a\033b\ac\xc2\x9bx\ty\r\nz\r\n");

    assert_string_equal(fact, "a b c x\ty \nz");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_bytes_become_valid_text),
        cmocka_unit_test(a_blank_fact_is_unknown),
        cmocka_unit_test(a_slip_gets_the_nearest_name_and_nonsense_none),
        cmocka_unit_test(a_fact_keeps_its_lines_but_no_other_control_character),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
