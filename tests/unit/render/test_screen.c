#include "render/show/screen.h"
#include "support/testing.h"

static void tables_align_and_leave_out_unknown_columns(void **state)
{
    struct hwf_table table = HWF_TABLE("name", "slot", ">size");
    struct hwf_screen screen = {0};

    HWF_CELLS(&table, "größe", NULL, hwf_bytes_text(hwf_integer(32 * HWF_MIB)).text);
    HWF_CELLS(&table, "b", "", hwf_bytes_text((struct hwf_integer){0}).text);
    hwf_screen_table(&screen, NULL, &table);
    HWF_AUTO_FREE char *text = hwf_buffer_take(&screen.text);
    assert_string_equal(text, "  name     size\n  größe  32 MiB\n  b           -\n");
}

static void fields_wrap_under_their_text_and_carry_no_escapes(void **state)
{
    struct hwf_screen screen = {.columns = 40};

    hwf_screen_field(&screen, "CPU", "%s", "one two three four five six\033[2J");
    hwf_screen_field(&screen, "Nothing", "%s", "");
    HWF_AUTO_FREE char *text = hwf_buffer_take(&screen.text);
    assert_string_equal(text, "  CPU           one two three four five\n                six [2J\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tables_align_and_leave_out_unknown_columns),
        cmocka_unit_test(fields_wrap_under_their_text_and_carry_no_escapes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
