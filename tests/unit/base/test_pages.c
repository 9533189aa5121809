#include <sched.h>
#include <sys/mman.h>

#include "base/pages.h"
#include "base/units.h"
#include "support/testing.h"

static void all_of_a_range_is_freed_and_nothing_beyond_it(void **state)
{
    const size_t sizes[] = {0, 2 * HWF_MIB, 70 * HWF_MIB, 602 * HWF_MIB};
    cpu_set_t before[8], after[8];

    assert_int_equal(sched_getaffinity(0, sizeof before, before), 0);
    for (size_t i = 0; i < HWF_COUNT(sizes); i++) {
        size_t mapped = sizes[i] + 2 * HWF_MIB;
        char *data = mmap(NULL, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

        assert_ptr_not_equal(data, MAP_FAILED);
        madvise(data, mapped, MADV_NOHUGEPAGE);
        for (size_t offset = 0; offset < mapped; offset += HWF_MIB)
            data[offset] = 1;
        hwf_pages_release(data, sizes[i]);
        for (size_t offset = 0; offset < mapped; offset += HWF_MIB)
            assert_int_equal(data[offset], offset >= sizes[i]);
        munmap(data, mapped);
    }
    assert_int_equal(sched_getaffinity(0, sizeof after, after), 0);
    assert_true(CPU_EQUAL_S(sizeof before, before, after));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_of_a_range_is_freed_and_nothing_beyond_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
