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
        hwf_sharer_init(&sharers[i], &lines, i, HWF_MAX_SHARERS);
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

static void every_byte_is_checked_however_few_share_the_lines(void **state)
{
    for (unsigned count = 1; count <= HWF_MAX_SHARERS; count++) {
        for (unsigned place = 0; place < HWF_MAX_SHARERS; place++) {
            memset(&lines, 0, sizeof lines);
            lines.bytes[5][place] = 1;
            lines.counters[5] = UINT64_C(1) << 8 * place;
            for (unsigned i = 0; i < count; i++) {
                struct hwf_wrong_values written = {0}, counted = {0};

                hwf_sharer_init(&sharers[i], &lines, i, count);
                hwf_sharer_write(&sharers[i], &bits, &written);
                hwf_sharer_contend(&sharers[i], &bits, &counted);
                assert_int_equal(written.count > 0, place % count == i);
                assert_int_equal(counted.count > 0, place % count == i);
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_lost_write_is_seen, begin),
        cmocka_unit_test_setup(a_lost_atomic_update_is_seen, begin),
        cmocka_unit_test_setup(a_message_that_lags_behind_its_announcement_is_seen, begin),
        cmocka_unit_test_setup(every_byte_is_checked_however_few_share_the_lines, begin),
        cmocka_unit_test_setup(a_garbled_message_is_seen, begin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
