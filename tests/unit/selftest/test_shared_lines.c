#include "selftest/shared_lines.h"
#include "support/testing.h"

static struct hwf_shared_lines lines;
static struct hwf_sharer sharers[HWF_MAX_SHARERS];
static struct hwf_wrong_values wrong;
static struct hwf_random bits;

static void all_take_a_turn(void)
{
    for (unsigned i = 0; i < HWF_MAX_SHARERS; i++) {
        hwf_sharer_write(&sharers[i], &bits, &wrong);
        hwf_sharer_contend(&sharers[i], &bits, &wrong);
    }
}

static int begin(void **state)
{
    memset(&lines, 0, sizeof lines);
    wrong.count = 0;
    bits = hwf_random_new(1, 2);
    for (unsigned i = 0; i < HWF_MAX_SHARERS; i++)
        sharers[i] = (struct hwf_sharer){.lines = &lines, .index = i};
    all_take_a_turn();
    all_take_a_turn();
    return wrong.count == 0 ? 0 : -1;
}

/* As where a neighbour writes a stale copy of the line back. */
static void assert_lost_writes_are_seen(void *place, size_t bytes)
{
    char stale[64];

    memcpy(stale, place, bytes);
    all_take_a_turn();
    memcpy(place, stale, bytes);
    hwf_sharer_write(&sharers[0], &bits, &wrong);
    hwf_sharer_contend(&sharers[0], &bits, &wrong);
    assert_true(wrong.count > 0);
    assert_in_range(wrong.first.address, place, (char *)place + bytes - 1);
}

static void a_lost_write_is_seen(void **state)
{
    assert_lost_writes_are_seen(&lines.bytes[40], 64);
}

static void a_lost_atomic_update_is_seen(void **state)
{
    assert_lost_writes_are_seen(lines.counters, 64);
}

static void a_message_that_lags_behind_its_announcement_is_seen(void **state)
{
    assert_lost_writes_are_seen(&lines.messages[3], sizeof(uint64_t));
}

static void a_garbled_message_is_seen(void **state)
{
    lines.messages[3] ^= UINT64_C(1) << 50;
    hwf_sharer_write(&sharers[0], &bits, &wrong);
    assert_ptr_equal(wrong.first.address, &lines.messages[3]);
    assert_true(wrong.count > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_lost_write_is_seen, begin),
        cmocka_unit_test_setup(a_lost_atomic_update_is_seen, begin),
        cmocka_unit_test_setup(a_message_that_lags_behind_its_announcement_is_seen, begin),
        cmocka_unit_test_setup(a_garbled_message_is_seen, begin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
