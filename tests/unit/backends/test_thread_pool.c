#include <sched.h>

#include "backends/elements.h"
#include "backends/reduce/thread_pool.h"
#include "support/testing.h"

static void the_vector_sum_is_the_plain_one_for_any_start_and_length(void **state)
{
    static uint64_t data[2000];
    uint64_t seed = 1;

    for (int round = 0; round < 2000; round++) {
        enum hwf_element_type type = random_next(&seed) % 4;
        size_t first = random_next(&seed) % 1000, count = random_next(&seed) % 1000;
        int64_t expected = hwf_elements_fill(type, data, first, count);

        assert_int_equal(hwf_elements_sum(type, (char *)data + first * hwf_element_bytes(type), count), expected);
    }
}

static void a_real_that_is_no_whole_number_is_never_taken_for_one(void **state)
{
    const double wrong[] = {NAN, INFINITY, 1e300, 0.5, -0.5};

    for (size_t i = 0; i < HWF_COUNT(wrong); i++)
        assert_true(llabs(hwf_elements_sum(HWF_ELEMENT_FLOAT64, &wrong[i], 1)) > INT64_C(1) << 60);
}

static int64_t sum_of_indices(const struct hwf_array *array, size_t first, size_t count, const void *userdata)
{
    int64_t sum = 0;

    for (size_t index = first; index < first + count; index++)
        sum += ++((int64_t *)array->data)[index] * (index + 1);
    return sum;
}

static void the_threads_share_any_array_without_gap_or_overlap(void **state)
{
    HWF_AUTO_BITMAP hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    uint64_t seed = 2;

    hwloc_bitmap_set(cpus, sched_getcpu());
    for (int round = 0; round < 30; round++) {
        HWF_CLEANUP(hwf_thread_pool_freep) struct hwf_thread_pool *pool = NULL;
        HWF_CLEANUP(hwf_array_clear) struct hwf_array array = {0};
        size_t count = 1 + random_next(&seed) % 300;

        assert_int_equal(hwf_thread_pool_new(cpus, 1 + random_next(&seed) % 7, &pool, NULL), 0);
        assert_int_equal(hwf_array_map(HWF_ELEMENT_INT64, count, &array, NULL), 0);
        for (size_t pass = 1; pass <= 2; pass++) {
            hwf_thread_pool_run(pool, sum_of_indices, &array, NULL);
            assert_int_equal(hwf_thread_pool_total(pool), pass * count * (count + 1) / 2);
        }
    }
}

static void a_cpu_that_is_not_ours_is_named_and_the_other_threads_end(void **state)
{
    HWF_AUTO_BITMAP hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    struct hwf_thread_pool *pool = NULL;
    struct hwf_error error;

    hwloc_bitmap_set(cpus, sched_getcpu());
    hwloc_bitmap_set(cpus, 60000);
    assert_int_equal(hwf_thread_pool_new(cpus, 2, &pool, &error), -EINVAL);
    assert_contains(error.message, "thread 2 of 2 on CPU 60000");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_vector_sum_is_the_plain_one_for_any_start_and_length),
        cmocka_unit_test(a_real_that_is_no_whole_number_is_never_taken_for_one),
        cmocka_unit_test(the_threads_share_any_array_without_gap_or_overlap),
        cmocka_unit_test(a_cpu_that_is_not_ours_is_named_and_the_other_threads_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
