#include "support/testing.h"

#include "base/time_range.h"

static int parse(const char *since, const char *until, struct hwf_time_range *ret, struct hwf_error *error)
{
    struct hwf_time tuesday;

    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
    assert_int_equal(hwf_parse_time("2026-12-29T12:00:00Z", &tuesday), 0);
    return hwf_time_range_parse(since, until, tuesday, ret, error);
}

static void times_are_read_as_people_type_them(void **state)
{
    static const char *const cases[][2] = {
        {"2026-12-22T14:00:00.25Z", "2026-12-22T14:00:00.250Z"},
        {"2026-12-22t14:00:00-05:30", "2026-12-22T19:30:00Z"},
        {"2026-12-22T14:00:00 02:00", "2026-12-22T12:00:00Z"},
        {"2026-12-22 14:00:00 +0200", "2026-12-22T12:00:00Z"},
        {"Tue 2026-12-22 14:00:00 UTC", "2026-12-22T14:00:00Z"},
        {" 2026-12-22 14:00 ", "2026-12-22T13:00:00Z"},
        {"2026-07-01", "2026-06-30T22:00:00Z"},
        {"9:30", "2026-12-29T08:30:00Z"},
        {"2h", "2026-12-29T10:00:00Z"},
        {"-90min", "2026-12-29T10:30:00Z"},
        {"3 days ago", "2026-12-26T12:00:00Z"},
        {"now", "2026-12-29T12:00:00Z"},
        {"Yesterday 14:00", "2026-12-28T13:00:00Z"},
        {"tuesday", "2026-12-28T23:00:00Z"},
        {"last Tuesday", "2026-12-21T23:00:00Z"},
        {"wed", "2026-12-22T23:00:00Z"},
        {"@86400", "1970-01-02T00:00:00Z"},
        {"1798545600", "2026-12-29T12:00:00Z"},
    };

    for (size_t i = 0; i < HWF_COUNT(cases); i++) {
        struct hwf_time_range range;
        if (parse(cases[i][0], "", &range, NULL) < 0)
            fail_msg("%s is refused", cases[i][0]);
        assert_string_equal(hwf_format_time(range.since).text, cases[i][1]);
        assert_false(range.until.known);
    }
}

static void a_day_at_both_ends_is_that_whole_day(void **state)
{
    struct hwf_time_range range;

    assert_int_equal(parse("monday", "monday", &range, NULL), 0);
    assert_string_equal(hwf_format_time(range.until).text, "2026-12-28T22:59:59.999Z");
    assert_true(hwf_time_range_contains(&range, range.since));
    assert_true(hwf_time_range_contains(&range, (struct hwf_time){true, range.until.usec + 999}));
    assert_false(hwf_time_range_contains(&range, (struct hwf_time){true, range.until.usec + 1000}));
    assert_false(hwf_time_range_contains(&range, (struct hwf_time){true, range.since.usec - 1}));
    assert_true(hwf_time_range_contains(&range, (struct hwf_time){0}));
}

static void what_is_no_time_is_refused_by_name(void **state)
{
    static const char *const cases[] = {"soon",  "2026-02-30", "01/02/2026", "2026",           "20261222", "5",
                                        "25:00", "ago",        "@1e99",      "today tomorrow", "14:00 CET"};
    struct hwf_time_range range;
    struct hwf_error error;

    for (size_t i = 0; i < HWF_COUNT(cases); i++) {
        assert_int_equal(parse(NULL, cases[i], &range, &error), -EINVAL);
        assert_contains(error.message, "until: '");
        assert_contains(error.message, cases[i]);
    }
    assert_int_equal(parse("1h", "2h", &range, &error), -EINVAL);
    assert_contains(error.message, "is later than until");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_are_read_as_people_type_them),
        cmocka_unit_test(a_day_at_both_ends_is_that_whole_day),
        cmocka_unit_test(what_is_no_time_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
