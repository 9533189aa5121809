/* The kernels give the known answer, and no kernel that skips work gets away with it. */
#include "calibrate/cpu/kernels/task.h"
#include "support/testing.h"

#define BUFFER_BYTES ((size_t)200 * 1024)

static _Alignas(HWF_TASK_ALIGNMENT) char buffer[BUFFER_BYTES];

static struct hwf_task prepared(enum hwf_work work, const struct hwf_kernel *kernel, size_t bytes)
{
    struct hwf_task task = {work, kernel, buffer, bytes, .line_bytes = 64, .in_cache = true};

    while (!hwf_task_prepare(&task))
        continue;
    return task;
}

static const struct hwf_kernel *best(enum hwf_work work)
{
    return hwf_task_kernel(work, hwf_cpu_features());
}

static void run_at_random(const struct hwf_kernel *kernel, uint64_t *seed)
{
    size_t blocks = random_next(seed) % ((BUFFER_BYTES - HWF_TASK_MIN_BYTES) / HWF_TASK_ALIGNMENT);
    struct hwf_task task = prepared(kernel->work, kernel, HWF_TASK_MIN_BYTES + blocks * HWF_TASK_ALIGNMENT);

    for (int slice = 0; slice < 20; slice++)
        assert_true(hwf_task_run(&task, 1 + random_next(seed) % 700) > 0);
    if (task.wrong)
        fail_msg("%s is wrong for work %d on %zu bytes", kernel->method, kernel->work, task.buffer_bytes);
}

static void every_kernel_of_this_cpu_is_right_for_any_size_and_slice(void **state)
{
    uint64_t seed = 1;

    for (const struct hwf_kernel *const *list = hwf_kernel_lists; *list; list++)
        for (const struct hwf_kernel *kernel = *list; kernel->method; kernel++)
            for (int i = 0; i < 5 && (kernel->needs & ~hwf_cpu_features()) == 0; i++)
                if (kernel->work != HWF_WORK_HANDOFF)
                    run_at_random(kernel, &seed);
}

static void the_longest_slice_is_still_exact(void **state)
{
    static const enum hwf_work works[] = {HWF_WORK_FP32_SIMD, HWF_WORK_BF16_DOT, HWF_WORK_INT8_DOT, HWF_WORK_READ};

    for (size_t i = 0; i < HWF_COUNT(works); i++) {
        struct hwf_task task = prepared(works[i], best(works[i]), BUFFER_BYTES);
        for (int unit = 1; task.kernel && unit <= HWF_MAX_UNIT; unit++)
            hwf_task_run(&task, HWF_MAX_ROUNDS);
        assert_false(task.wrong);
    }
}

static void the_widest_kernel_that_the_features_allow_is_chosen(void **state)
{
    assert_string_equal(hwf_kernel_choose(HWF_WORK_FP64_SIMD, 0)->method, "portable");
    assert_null(hwf_kernel_choose(HWF_WORK_BF16_DOT, 0));
    assert_null(hwf_kernel_choose(HWF_WORK_NONE, ~0U));
#if defined(__x86_64__)
    const unsigned haswell = HWF_CPU_SSE2 | HWF_CPU_AVX | HWF_CPU_AVX2_FMA;
    assert_string_equal(hwf_kernel_choose(HWF_WORK_FP64_SIMD, HWF_CPU_SSE2)->method, "sse2");
    assert_string_equal(hwf_kernel_choose(HWF_WORK_FP64_SIMD, haswell)->method, "avx2-fma");
    assert_string_equal(hwf_kernel_choose(HWF_WORK_FP64_SIMD, haswell | HWF_CPU_AVX512)->method, "avx512-fma");
    assert_null(hwf_kernel_choose(HWF_WORK_INT8_DOT, haswell | HWF_CPU_AVX512));
#endif
}

static void work_is_counted_as_stream_and_the_flop_convention_count_it(void **state)
{
    struct hwf_task triad = prepared(HWF_WORK_TRIAD, best(HWF_WORK_TRIAD), BUFFER_BYTES);
    assert_int_equal(hwf_task_run(&triad, 10), 10 * HWF_STREAM_BLOCK * 24);
    struct hwf_task copy = prepared(HWF_WORK_COPY, best(HWF_WORK_COPY), BUFFER_BYTES);
    assert_int_equal(hwf_task_run(&copy, 10), 10 * HWF_STREAM_BLOCK * 16);
    struct hwf_task spmv = prepared(HWF_WORK_SPMV, best(HWF_WORK_SPMV), BUFFER_BYTES);
    assert_int_equal(hwf_task_run(&spmv, 10), 10 * 27 * 2);

    /* Twelve accumulators, each with two multiplications and two additions a round. */
    struct hwf_task scalar = prepared(HWF_WORK_FP64_SCALAR, hwf_kernel_choose(HWF_WORK_FP64_SCALAR, 0), 0);
    assert_int_equal(hwf_task_run(&scalar, 10), 10 * 12 * 4);
}

static struct hwf_tally skip_a_round(unsigned rounds, int unit)
{
    return best(HWF_WORK_FP64_SIMD)->arithmetic(rounds - 1, unit);
}

static struct hwf_tally claim_another_lane(unsigned rounds, int unit)
{
    struct hwf_tally tally = best(HWF_WORK_FP64_SIMD)->arithmetic(rounds, unit);

    tally.values++;
    return tally;
}

static double skip_a_block(const double *data, size_t count, size_t passes)
{
    return best(HWF_WORK_READ)->read(data, count - HWF_STREAM_BLOCK, passes);
}

static double read_the_start_again(const double *data, size_t count, size_t passes)
{
    return best(HWF_WORK_READ)->read((const double *)buffer, count, passes);
}

static void store_nothing(struct hwf_streams streams)
{
}

static void kernels_that_cheat_are_found_out(void **state)
{
    static const struct hwf_kernel cheats[] = {
        {HWF_WORK_FP64_SIMD, 0, "skips a round", .arithmetic = skip_a_round},
        {HWF_WORK_FP64_SIMD, 0, "claims a lane", .arithmetic = claim_another_lane},
        {HWF_WORK_READ, 0, "skips a block", .read = skip_a_block},
        {HWF_WORK_READ, 0, "stays in the cache", .read = read_the_start_again},
        {HWF_WORK_WRITE, 0, "writes nothing", .store = store_nothing},
        {HWF_WORK_TRIAD, 0, "adds nothing", .store = store_nothing},
    };

    for (size_t i = 0; i < HWF_COUNT(cheats); i++) {
        struct hwf_task task = prepared(cheats[i].work, &cheats[i], BUFFER_BYTES);
        hwf_task_run(&task, 10);
        hwf_task_run(&task, 10);
        if (!task.wrong)
            fail_msg("a kernel that %s passed", cheats[i].method);
    }
}

static void an_earlier_pass_does_not_cover_for_a_later_one(void **state)
{
    const struct hwf_kernel idle = {HWF_WORK_COPY, 0, "idle", .store = store_nothing};
    struct hwf_task task = prepared(HWF_WORK_COPY, best(HWF_WORK_COPY), BUFFER_BYTES);

    for (int pass = 0; pass < 20; pass++)
        hwf_task_run(&task, HWF_MAX_ROUNDS);
    assert_false(task.wrong);
    task.kernel = &idle;
    hwf_task_run(&task, HWF_MAX_ROUNDS);
    assert_true(task.wrong);
}

static void one_flipped_bit_in_memory_is_a_wrong_answer(void **state)
{
    struct hwf_task task = prepared(HWF_WORK_READ, best(HWF_WORK_READ), BUFFER_BYTES);

    buffer[5000 * sizeof(double) + 5] ^= 1;
    hwf_task_run(&task, BUFFER_BYTES / HWF_TASK_ALIGNMENT);
    assert_true(task.wrong);
}

static void pages_that_turn_to_zeros_make_answers_wrong_and_nothing_worse(void **state)
{
    static const enum hwf_work works[] = {HWF_WORK_READ, HWF_WORK_COPY, HWF_WORK_TRIAD, HWF_WORK_CHASE, HWF_WORK_SPMV};

    for (size_t i = 0; i < HWF_COUNT(works); i++) {
        struct hwf_task task = prepared(works[i], best(works[i]), BUFFER_BYTES);
        memset(buffer, 0, sizeof buffer);
        hwf_task_run(&task, 100);
        assert_true(task.wrong);
    }
}

static void the_chain_visits_every_line_in_no_steady_stride(void **state)
{
    for (size_t bytes = HWF_TASK_MIN_BYTES; bytes <= BUFFER_BYTES; bytes += 7 * HWF_TASK_ALIGNMENT) {
        struct hwf_task task = prepared(HWF_WORK_CHASE, best(HWF_WORK_CHASE), bytes);
        size_t offset = 0, steps = 0, last_stride = 0, repeats = 0;

        do {
            size_t next = *(const size_t *)(buffer + offset);
            repeats += next - offset == last_stride;
            last_stride = next - offset;
            offset = next;
        } while (++steps <= task.length && offset != 0);
        assert_int_equal(steps, task.length);
        assert_in_range(task.length * 64, bytes * 8 / 9, bytes);
        assert_in_range(repeats, 0, steps / 8);
    }
}

static void a_handoff_takes_turns_and_does_not_wait_for_ever(void **state)
{
    atomic_uint baton = 0;
    struct hwf_task first = {HWF_WORK_HANDOFF, .baton = &baton}, second = first;

    second.side = 1;
    assert_int_equal(hwf_task_run(&second, 5), 0);
    assert_int_equal(hwf_task_run(&first, 5), 2);
    assert_int_equal(hwf_task_run(&second, 5), 2);
    assert_false(first.wrong || second.wrong);

    baton += 2;
    hwf_task_run(&first, 5);
    assert_true(first.wrong);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kernel_of_this_cpu_is_right_for_any_size_and_slice),
        cmocka_unit_test(the_longest_slice_is_still_exact),
        cmocka_unit_test(the_widest_kernel_that_the_features_allow_is_chosen),
        cmocka_unit_test(work_is_counted_as_stream_and_the_flop_convention_count_it),
        cmocka_unit_test(kernels_that_cheat_are_found_out),
        cmocka_unit_test(an_earlier_pass_does_not_cover_for_a_later_one),
        cmocka_unit_test(one_flipped_bit_in_memory_is_a_wrong_answer),
        cmocka_unit_test(pages_that_turn_to_zeros_make_answers_wrong_and_nothing_worse),
        cmocka_unit_test(the_chain_visits_every_line_in_no_steady_stride),
        cmocka_unit_test(a_handoff_takes_turns_and_does_not_wait_for_ever),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
