#include "discover/selector.h"
#include "trees.h"

static void assert_selects(const struct hwf_facts *facts, const char *selector, const char *expected)
{
    HWF_AUTO_BITMAP hwloc_bitmap_t cpus = NULL;
    struct hwf_error error;

    if (hwf_select_cpus(facts, NULL, selector, &cpus, &error) < 0)
        fail_msg("%s", error.message);
    HWF_AUTO_FREE char *list = hwf_cpus_format(cpus);
    assert_string_equal(list, expected);
}

static void assert_refuses(const struct hwf_facts *facts, const char *selector, int code, const char *reason)
{
    hwloc_bitmap_t cpus = NULL;
    struct hwf_error error;

    assert_int_equal(hwf_select_cpus(facts, NULL, selector, &cpus, &error), code);
    assert_contains(error.message, reason);
}

static struct hwf_facts server(void)
{
    SCRATCH char *tree = scratch_new();

    put_server(tree);
    put_cards(tree);
    put(tree, SYS_NODE "/node8/cpulist=");
    put(tree, SYS_NODE "/node8/distance=40 17 10");
    return facts_of(tree);
}

static void big_and_little_are_the_fastest_and_the_slowest_kind(void **state)
{
    HWF_AUTO_FACTS struct hwf_facts facts =
        facts_literal("{'topology': {'core_kinds': [{'cpus': [7]}, {'cpus': [4, 5, 6]}, {'cpus': [0, 1, 2, 3]}]}}");

    assert_selects(&facts, "big", "7");
    assert_selects(&facts, "LITTLE", "0-3");
    assert_selects(&facts, "kind:0-1", "4-7");
}

static void parts_of_the_machine_go_by_their_numbers(void **state)
{
    HWF_AUTO_FACTS struct hwf_facts facts = server();

    assert_selects(&facts, "little", "0-7");
    assert_selects(&facts, "numa:1", "2-3,6-7");
    assert_selects(&facts, "numa:8", "2-3,6-7");
    assert_selects(&facts, "package:0", "0-1,4-5");
    assert_selects(&facts, "core:0,3", "0,3-4,7");
}

static void devices_go_by_place_name_or_address(void **state)
{
    HWF_AUTO_FACTS struct hwf_facts facts = server();

    assert_selects(&facts, "gpu:0", "2-3,6-7");
    assert_selects(&facts, "gpu:0000:83:00.0", "2-3,6-7");
    assert_selects(&facts, "gpu:00000000:83:00.0", "2-3,6-7");
    assert_selects(&facts, "nic:mlx5_0", "2-3,6-7");
    assert_selects(&facts, "nic:00:02.0", "0-1,4-5");
    assert_selects(&facts, "eth0", "0-1,4-5");
}

static void a_mistake_is_answered_with_what_there_is(void **state)
{
    HWF_AUTO_FACTS struct hwf_facts facts = server();
    struct hwf_facts unknown = {0};

    assert_refuses(&facts, "numa:2", -EINVAL, "there is no numa:2; this machine has 0-1,8");
    assert_refuses(&facts, "nic:eth9", -EINVAL, "this machine has eth0, mlx5_0");
    assert_refuses(&facts, "gpu:eth0", -EINVAL, "this machine has 0000:83:00.0");
    assert_refuses(&facts, "numa:", -EINVAL, "the selectors are big, little");
    assert_refuses(&facts, "", -EINVAL, "the selectors are");
    assert_refuses(&unknown, "gpu:0", -EINVAL, "has none");
    assert_refuses(&unknown, "big", -ENODATA, "does not say");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(big_and_little_are_the_fastest_and_the_slowest_kind),
        cmocka_unit_test(parts_of_the_machine_go_by_their_numbers),
        cmocka_unit_test(devices_go_by_place_name_or_address),
        cmocka_unit_test(a_mistake_is_answered_with_what_there_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
