#include "render/export/hostlist.h"
#include "support/testing.h"

static int append(const char *name, void *names)
{
    hwf_buffer_separate(names, " ");
    hwf_buffer_add(names, name);
    return 0;
}

static char *expand(const char *list)
{
    struct hwf_buffer names = {0};

    assert_int_equal(hwf_hostlist_walk(list, append, &names, NULL), 0);
    return hwf_buffer_take(&names);
}

static void lists_expand_as_in_slurm(void **state)
{
    static const char *const cases[][2] = {
        {"login1,n[8-11,20]", "login1 n8 n9 n10 n11 n20"},
        {"n[008-010],", "n008 n009 n010"},
        {"r[1-2]n[01-02]-ib", "r1n01-ib r1n02-ib r2n01-ib r2n02-ib"},
        {"a_b.example.org", "a_b.example.org"},
    };

    for (size_t i = 0; i < HWF_COUNT(cases); i++) {
        HWF_AUTO_FREE char *names = expand(cases[i][0]);

        assert_string_equal(names, cases[i][1]);
    }
}

static void wrong_lists_are_refused_with_the_reason(void **state)
{
    static const char *const cases[][2] = {
        {",", "no name"},
        {"n[1-2", "not closed"},
        {"n[]", "rising ranges"},
        {"n[2-1]", "rising ranges"},
        {"n[a-c]", "rising ranges"},
        {"n1]", "letters, digits"},
        {"n1 n2", "letters, digits"},
        {"n[0-999999999][0-999999999]", "more than 65536"},
    };

    for (size_t i = 0; i < HWF_COUNT(cases); i++) {
        struct hwf_error error = {""};

        assert_int_equal(hwf_hostlist_walk(cases[i][0], NULL, NULL, &error), -EINVAL);
        assert_contains(error.message, cases[i][1]);
    }
}

static void clustercockpit_gets_one_final_bracket_of_one_width(void **state)
{
    static const char *const cases[][2] = {
        {"n[01-09,12-12],login", "n[01-09,12-12],login"},
        {"n[1-12]", "n[1-9],n[10-12]"},
        {"n[1-9,10-12]", "n[1-9],n[10-12]"},
        {"n[01,03-04],head", "n01,n[03-04],head"},
        {"r[1-2]n[1-2]", "r1n[1-2],r2n[1-2]"},
        {"n[01-02]-ib", "n01-ib,n02-ib"},
        {"[10-12]", "1[0-2]"},
    };

    for (size_t i = 0; i < HWF_COUNT(cases); i++) {
        HWF_AUTO_BUFFER struct hwf_buffer out = {0};

        assert_int_equal(hwf_clustercockpit_nodes(cases[i][0], &out, NULL), 0);
        assert_string_equal(out.data, cases[i][1]);
    }
}

static void a_list_that_grows_without_bounds_is_refused(void **state)
{
    HWF_AUTO_BUFFER struct hwf_buffer out = {0};
    struct hwf_error error = {""};

    assert_int_equal(hwf_clustercockpit_nodes("a-long-name-of-a-node[1-65536]-ib", &out, &error), -EINVAL);
    assert_contains(error.message, "more than 1 MiB");
}

static void rewriting_for_clustercockpit_keeps_the_names(void **state)
{
    static const char *const parts[] = {"n",         "7",        "-",     ",", "[8-11]", "[01,3]",
                                        "[098-101]", "00000000", "[1-2]", "[", "]"};
    uint64_t seed = 6;
    int rewritten = 0;

    for (int round = 0; round < 2000; round++) {
        HWF_AUTO_BUFFER struct hwf_buffer list = {0}, out = {0};

        for (uint64_t left = 1 + random_next(&seed) % 5; left > 0; left--)
            hwf_buffer_add(&list, parts[random_next(&seed) % HWF_COUNT(parts)]);
        if (hwf_clustercockpit_nodes(list.data, &out, NULL) < 0)
            continue;
        HWF_AUTO_FREE char *before = expand(list.data), *after = expand(out.data);
        assert_string_equal(before, after);
        rewritten += strcmp(list.data, out.data) != 0;
    }
    assert_true(rewritten > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_expand_as_in_slurm),
        cmocka_unit_test(wrong_lists_are_refused_with_the_reason),
        cmocka_unit_test(clustercockpit_gets_one_final_bracket_of_one_width),
        cmocka_unit_test(a_list_that_grows_without_bounds_is_refused),
        cmocka_unit_test(rewriting_for_clustercockpit_keeps_the_names),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
