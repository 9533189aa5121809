/* No recording of /sys/class/dpu_rank is public: these trees are synthetic, after the source of driver 6.4. */
#include "base/text.h"
#include "discover/scan.h"
#include "support/testing.h"

#define AUTO_PIM HWF_CLEANUP(hwf_pim_clear)

static struct hwf_pim discover(const char *directory)
{
    HWF_CLEANUP(hwf_root_freep) struct hwf_root *root = NULL;
    struct hwf_pim pim = {0};

    assert_int_equal(hwf_root_open(directory, &root), 0);
    assert_int_equal(hwf_discover_pim(root, &pim), 0);
    return pim;
}

static void write_rank(const char *directory, int id, const char *numa_node, const char *division)
{
    HWF_AUTO_FREE char *region = hwf_text_format("sys/devices/platform/dpu_region_mem.%d", id);
    HWF_AUTO_FREE char *rank = hwf_text_format("%s/dpu_rank/dpu_rank%d", region, id);
    HWF_AUTO_FREE char *link = hwf_text_format("../../../%s", rank);
    const char *const files[][2] = {
        {"nb_ci", "8\n"},           {"nb_dpus_per_ci", "8\n"},    {"mram_size", "67108864\n"},
        {"fck_frequency", "700\n"}, {"clock_division", division}, {"is_owned", id == 2 ? "1\n" : "0\n"},
    };

    for (size_t i = 0; i < HWF_COUNT(files); i++)
        scratch_write(directory, files[i][1], "%s/%s", rank, files[i][0]);
    scratch_write(directory, numa_node, "%s/dpu_dax/dax%d.%d/numa_node", region, id, id);
    scratch_link(directory, "../..", "%s/device", rank);
    scratch_link(directory, link, "sys/class/dpu_rank/dpu_rank%d", id);
}

static void ranks_ascend_with_their_slots_clock_and_node(void **state)
{
    SCRATCH char *directory = scratch_new();

    write_rank(directory, 10, "-1\n", "0\n");
    write_rank(directory, 2, "1\n", "2\n");

    AUTO_PIM struct hwf_pim pim = discover(directory);
    const struct hwf_pim_rank *ranks = pim.ranks.items;
    assert_int_equal(pim.counts.ranks.value, 2);
    assert_int_equal(pim.counts.dpu_slots.value, 128);
    assert_false(pim.counts.working_dpus.known);
    assert_int_equal(hwf_pim_memory_bytes(&pim).value, 8 * HWF_GIB);
    assert_int_equal(ranks[0].id, 2);
    assert_int_equal(ranks[0].numa_node.value, 1);
    assert_int_equal(ranks[0].clock_hz.value, 350000000);
    assert_true(ranks[0].in_use.value);
    assert_int_equal(ranks[1].id, 10);
    assert_false(ranks[1].numa_node.known || ranks[1].clock_hz.known);
}

static void a_rank_of_the_old_driver_is_listed_with_unknown_facts(void **state)
{
    SCRATCH char *directory = scratch_new();

    scratch_write(directory, "", "sys/class/dpu_rank/dpu_region0!dpu_rank0/dev");

    AUTO_PIM struct hwf_pim pim = discover(directory);
    assert_int_equal(pim.counts.ranks.value, 1);
    assert_false(pim.counts.dpu_slots.known || pim.ranks.items[0].dpu_slots.known);
    assert_false(hwf_pim_memory_bytes(&pim).known);
}

static void a_tree_without_ranks_has_none_and_no_tree_says_nothing(void **state)
{
    SCRATCH char *directory = scratch_new();
    AUTO_PIM struct hwf_pim none = discover(directory);
    AUTO_PIM struct hwf_pim unknown = {0};

    assert_true(none.ranks.known && none.counts.dpu_slots.known);
    assert_int_equal(none.counts.ranks.value, 0);
    assert_int_equal(hwf_discover_pim(NULL, &unknown), 0);
    assert_false(unknown.ranks.known || unknown.counts.ranks.known);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_ascend_with_their_slots_clock_and_node),
        cmocka_unit_test(a_rank_of_the_old_driver_is_listed_with_unknown_facts),
        cmocka_unit_test(a_tree_without_ranks_has_none_and_no_tree_says_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
