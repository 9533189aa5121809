#include <sys/mman.h>
#include <sys/syscall.h>

#include "selftest/memory.h"
#include "support/testing.h"

#define BLOCKS 3
#define WORDS (HWF_BLOCK_BYTES / sizeof(uint64_t))

static struct hwf_memory_pool pool;
static struct hwf_memory_block blocks[BLOCKS];
static struct hwf_memory_region region;
static uint64_t *words;

static int fill(void **state)
{
    unsigned node = 0;

    syscall(SYS_getcpu, NULL, &node, NULL);
    pool = (struct hwf_memory_pool){.node = (int)node};
    hwf_memory_pool_map(&pool, BLOCKS * HWF_BLOCK_BYTES, true);
    memset(blocks, 0, sizeof blocks);
    region = (struct hwf_memory_region){.pool = &pool, .seed = 5, .capacity = BLOCKS, .blocks = blocks};
    words = (uint64_t *)pool.data;
    while (hwf_memory_region_grow(&region, 0))
        continue;
    return region.held == BLOCKS ? 0 : -1;
}

static int unmap(void **state)
{
    hwf_memory_pool_unmap(&pool);
    return 0;
}

static void check_all(uint32_t period)
{
    for (size_t i = 0; i < region.held; i++)
        hwf_memory_region_check(&region, period);
}

static void each_cell_holds_both_values_and_only_checked_bytes_count(void **state)
{
    uint64_t first = words[WORDS + 9];

    assert_int_equal(region.covered_bytes, 0);
    check_all(1);
    assert_int_equal(words[WORDS + 9], ~first);
    check_all(1);
    assert_int_equal(words[WORDS + 9], ~first);
    check_all(2);
    assert_true(words[WORDS + 9] != first && words[WORDS + 9] != ~first);

    assert_int_equal(region.errors.in_memory.count + region.errors.in_core.count, 0);
    assert_int_equal(region.covered_bytes, BLOCKS * HWF_BLOCK_BYTES);
    assert_int_equal(region.checked_bytes, HWF_BLOCK_BYTES * 3 * BLOCKS);
}

static void a_flip_is_found_once_whatever_comes_next(void **state)
{
    uint64_t seed = 3;

    for (int i = 0; i < 24; i++) {
        words[random_next(&seed) % (BLOCKS * WORDS)] ^= UINT64_C(1) << random_next(&seed) % 64;
        check_all(i / 3);
        assert_int_equal(region.errors.in_memory.count, i + 1);
    }
    words[BLOCKS * WORDS - 1] ^= UINT64_C(1) << 63;
    hwf_memory_region_shrink(&region, true);
    assert_int_equal(region.errors.in_memory.count, 25);
    assert_int_equal(region.errors.in_core.count, 0);
    assert_int_equal(pool.held_bytes, (BLOCKS - 1) * HWF_BLOCK_BYTES);
}

static void a_failure_has_address_bits_and_node(void **state)
{
    const struct hwf_wrong_value *first = &region.errors.in_memory.first;

    words[WORDS + 777] ^= 0x4100;
    check_all(0);
    assert_true(region.located);
    assert_ptr_equal(first->address, &words[WORDS + 777]);
    assert_int_equal(first->actual ^ first->expected, 0x4100);
    assert_int_equal(region.wrong_node, pool.node);
}

static void data_at_the_wrong_address_is_found(void **state)
{
    static const size_t distances[] = {1, 8, 512, WORDS};

    for (size_t i = 0; i < HWF_COUNT(distances); i++)
        words[distances[i]] = words[0];
    check_all(0);
    assert_int_equal(region.errors.in_memory.count, HWF_COUNT(distances));
}

static void dropped_pages_are_no_failure(void **state)
{
    region.state = HWF_REGION_DROPPING;
    madvise(pool.data, BLOCKS * HWF_BLOCK_BYTES, MADV_DONTNEED);
    check_all(0);
    assert_false(hwf_memory_region_recover(&region));
    assert_int_equal(region.checked_bytes, 0);

    region.state = HWF_REGION_DROPPED;
    assert_true(hwf_memory_region_recover(&region));
    assert_int_equal(pool.held_bytes, 0);
    pool.allowed_bytes = HWF_BLOCK_BYTES;
    assert_true(hwf_memory_region_grow(&region, 0));
    assert_false(hwf_memory_region_grow(&region, 0));
    check_all(0);
    assert_int_equal(region.checked_bytes, HWF_BLOCK_BYTES);
    assert_int_equal(region.errors.in_memory.count + region.errors.in_core.count, 0);
}

/* A page beyond the end of a file raises the same signal as one that ECC has given up on. */
static void an_uncorrectable_error_is_reported_and_survived(void **state)
{
    HWF_AUTO_CLOSE int empty = memfd_create("empty", MFD_CLOEXEC);

    assert_int_equal(fill(state), 0);
    char *page = pool.data + HWF_BLOCK_BYTES + 2 * sysconf(_SC_PAGESIZE);

    assert_ptr_equal(mmap(page, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, empty, 0), page);
    check_all(0);
    assert_int_equal(region.uncorrectable.count, 1);
    assert_in_range(region.uncorrectable.first.address, page, page + 63);
    assert_int_equal(region.checked_bytes, (BLOCKS - 1) * HWF_BLOCK_BYTES);
    unmap(state);
}

#define FILLED(test) cmocka_unit_test_setup_teardown(test, fill, unmap)

int main(void)
{
    /* The handler is installed once, and cmocka replaces it after the first test. */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_uncorrectable_error_is_reported_and_survived),
        FILLED(each_cell_holds_both_values_and_only_checked_bytes_count),
        FILLED(a_flip_is_found_once_whatever_comes_next),
        FILLED(a_failure_has_address_bits_and_node),
        FILLED(data_at_the_wrong_address_is_found),
        FILLED(dropped_pages_are_no_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
