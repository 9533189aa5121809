#include "base/hostlist.h"
#include "base/text.h"
#include "support/testing.h"

static int collect(const char *name, void *userdata)
{
    return hwf_strings_add(userdata, name);
}

static void assert_folds(char *(*fold)(const struct hwf_strings *), const char *words, const char *expected)
{
    HWF_AUTO_STRINGS struct hwf_strings names = {0};

    assert_int_equal(hwf_strings_split(&names, words, " "), 0);
    HWF_AUTO_FREE char *list = fold(&names);
    assert_string_equal(list, expected);
}

static void names_fold_as_slurm_writes_them(void **state)
{
    assert_folds(hwf_hostlist_fold, "", "");
    assert_folds(hwf_hostlist_fold, "n3 login n1 n2 n2 n10 n9", "login,n[1-3,9-10]");
    assert_folds(hwf_hostlist_fold, "n099 n100 n01 n1 n", "n,n[1,01,099-100]");
    assert_folds(hwf_hostlist_fold, "r1n1 r1n2 r2n1 7 8", "7,8,r1n[1-2],r2n1");
    assert_folds(hwf_hostlist_fold, "n1-ib n2-ib", "n1-ib,n2-ib");
}

static void for_people_the_bracket_goes_where_it_saves_most(void **state)
{
    assert_folds(hwf_hostlist_fold_short, "n01.r1.example n02.r1.example", "n[01-02].r1.example");
    assert_folds(hwf_hostlist_fold_short, "127.0.0.1:80 127.0.0.2:80", "127.0.0.[1-2]:80");
    assert_folds(hwf_hostlist_fold_short, "[::1]:80 [::1]:81", "[::1]:[80-81]");
}

static void assert_unfolds(const char *list, const struct hwf_strings *sorted)
{
    HWF_AUTO_STRINGS struct hwf_strings names = {0};

    assert_int_equal(hwf_hostlist_walk(list, collect, &names, NULL), 0);
    hwf_strings_sort(&names);
    assert_int_equal(names.count, sorted->count);
    for (size_t i = 0; i < names.count; i++)
        assert_string_equal(names.items[i], sorted->items[i]);
}

static void a_folded_list_expands_to_its_names(void **state)
{
    static const char *const starts[] = {"n", "n0", "r1n", "", "a1234567", "x-"}, *const ends[] = {"", "", "-ib", "b2"};
    uint64_t seed = 1;

    for (int round = 0; round < 300; round++) {
        HWF_AUTO_STRINGS struct hwf_strings names = {0};

        for (int i = 0; i <= round % 60; i++) {
            uint64_t dice = random_next(&seed);
            HWF_AUTO_FREE char *name =
                hwf_text_format("%s%0*d%s", starts[dice % 6], (int)(dice >> 8) % 4 & 3,
                                (int)(dice >> 16 & 15) + (dice >> 24 & 1 ? 90 : 0), ends[dice >> 32 & 3]);
            assert_int_equal(hwf_strings_add_unique(&names, name), 0);
        }
        HWF_AUTO_FREE char *list = hwf_hostlist_fold(&names), *shorter = hwf_hostlist_fold_short(&names);
        hwf_strings_sort(&names);
        assert_unfolds(list, &names);
        assert_unfolds(shorter, &names);
    }
}

static void addresses_may_have_ports_and_the_brackets_of_ipv6(void **state)
{
    static const char *const expected[] = {"n1:80",     "n2:80",     "[::1]:8",  "[::1]:9",
                                           "[fd00::1]", "[fd00::3]", "https://a"};
    HWF_AUTO_STRINGS struct hwf_strings names = {0};

    assert_int_equal(
        hwf_hostlist_walk_addresses("n[1-2]:80, [::1]:[8-9]\n[fd00::[1,3]] https://a", collect, &names, NULL), 0);
    assert_int_equal(names.count, HWF_COUNT(expected));
    for (size_t i = 0; i < names.count; i++)
        assert_string_equal(names.items[i], expected[i]);
    assert_int_equal(hwf_hostlist_walk("n1:80", NULL, NULL, NULL), -EINVAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_fold_as_slurm_writes_them),
        cmocka_unit_test(for_people_the_bracket_goes_where_it_saves_most),
        cmocka_unit_test(a_folded_list_expands_to_its_names),
        cmocka_unit_test(addresses_may_have_ports_and_the_brackets_of_ipv6),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
