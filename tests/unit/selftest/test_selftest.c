/* Whole runs on this machine's CPUs, some with an operation that goes wrong on one of them. */
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/text.h"
#include "base/thread.h"
#include "selftest/operations/loop.h"
#include "selftest/selftest.h"
#include "support/testing.h"

#define EVERY_CPU (-1)
#define INTEGER (1U << HWF_TEST_INTEGER)
#define MEMORY (1U << HWF_TEST_MEMORY)

static int cpus[2];
static struct hwf_selftest_plan plan;
static struct hwf_selftest test;
static struct hwf_test_results results;

static struct {
    int cpu;
    uint64_t mask; /* these bits of an operand must all be set */
    bool once;
    atomic_int left;
    volatile char *forbidden; /* it writes there instead of flipping a bit */
} fault;

static uint64_t faulty_add(uint64_t x, uint64_t y)
{
    bool wrong = (x & fault.mask) == fault.mask && (fault.cpu == EVERY_CPU || fault.cpu == sched_getcpu()) &&
                 (!fault.once || fault.left-- == 1);

    if (wrong && fault.forbidden)
        *fault.forbidden = 1;
    return (x + y) ^ wrong;
}

HWF_DEFINE_LOOP(faulty_loop, , 1, faulty_add(x, y))

static const struct hwf_test_operation *next_faulty(const struct hwf_test_operation *previous)
{
    static const struct hwf_test_operation rows[] = {HWF_OPERATION_ROW(faulty_loop, "add", INTEGER, 0, BITS, 1, add)};

    return previous ? NULL : rows;
}

static int begin(void **state)
{
    cpu_set_t allowed;
    int found = 0;

    sched_getaffinity(0, sizeof allowed, &allowed);
    for (int cpu = 0; cpu < CPU_SETSIZE && found < 2; cpu++)
        if (CPU_ISSET(cpu, &allowed))
            cpus[found++] = cpu;
    cpus[1] = cpus[found - 1];
    plan = (struct hwf_selftest_plan){
        .seed = 99, .duration_usec = 3600 * HWF_SECOND, .huge_pages = true, .next_operation = next_faulty};
    memset(&fault, 0, sizeof fault);
    fault.cpu = cpus[1];
    return 0;
}

static void clear_results(void)
{
    HWF_EACH(result, results)
        hwf_test_result_clear(result);
    free(results.items);
    results = (struct hwf_test_results){0};
}

static int end(void **state)
{
    hwf_selftest_clear(&test);
    hwf_selftest_plan_clear(&plan);
    clear_results();
    return 0;
}

static void need_two_cpus(void)
{
    if (cpus[0] == cpus[1])
        skip();
}

/* Each worker counts as a core. The last is on the second CPU, and the others take turns. */
static void start(unsigned tests, int workers)
{
    plan.tests = tests;
    for (int i = 0; i < workers; i++)
        HWF_LIST_APPEND(plan.cpus, (struct hwf_tested_cpu){.cpu = cpus[(workers - i) % 2], .core = i});
    if (tests & MEMORY) {
        unsigned node = 0;

        syscall(SYS_getcpu, NULL, &node, NULL);
        HWF_LIST_APPEND(plan.nodes, (struct hwf_tested_node){.node = (int)node,
                                                             .cpus = hwloc_bitmap_alloc_full(),
                                                             .bytes = 8 * HWF_MIB,
                                                             .free_bytes = HWF_GIB});
    }
    assert_int_equal(hwf_selftest_start(&test, &plan, NULL), 0);
}

#define TEND_UNTIL(condition) \
    for (int64_t deadline_usec = hwf_monotonic_usec() + 200 * HWF_SECOND; !(condition); usleep(1000)) { \
        hwf_selftest_tend(&test); \
        assert_true(hwf_monotonic_usec() < deadline_usec); \
    }

static size_t count_verdicts(enum hwf_verdict verdict)
{
    size_t count = 0;

    clear_results();
    assert_int_equal(hwf_selftest_results(&test, &results), 0);
    HWF_EACH(result, results)
        count += result->verdict == verdict;
    return count;
}

/* Stops, and returns the only failure. */
static const struct hwf_test_result *the_failure(void)
{
    TEND_UNTIL(hwf_selftest_failures(&test) > 0);
    hwf_selftest_stop(&test);
    assert_int_equal(count_verdicts(HWF_VERDICT_FAIL), 1);
    HWF_EACH(result, results)
        if (result->verdict == HWF_VERDICT_FAIL)
            return result;
    abort();
}

static void a_crash_fails_the_node_and_the_test_goes_on(void **state)
{
    fault.once = true;
    fault.left = 5000;
    fault.forbidden = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    start(INTEGER, 1);
    TEND_UNTIL(fault.left < -5000);
    const struct hwf_test_result *failure = the_failure();
    assert_string_equal(failure->subject, "node");
    assert_contains(failure->message, "crashed with signal 11");
}

static void a_round_that_was_garbled_on_its_way_is_not_held_against_its_author(void **state)
{
    fault.mask = UINT64_MAX;
    start(INTEGER, 2);
    hwf_selftest_stop(&test);
    struct hwf_test_worker *opener = &test.workers[0];
    struct hwf_round round = {.operation = next_faulty(NULL), .seed = 4, .rows = 1};
    struct hwf_witness author = {.cpu = test.workers[1].cpu, .core = 1, .runs = {7}, .run_count = 1};

    opener->dispute = (struct hwf_dispute){.round = round,
                                           .seal = hwf_round_seal(round, &author),
                                           .count = 2,
                                           .witnesses = {{.run_count = 1, .reference_count = 1}, author}};
    opener->dispute.round.seed ^= 1;
    opener->dispute_state = HWF_MAILBOX_FULL;
    assert_true(hwf_judge_work(&test.judge, test.workers, 2, 0, false));
    assert_int_equal(test.workers[1].witness.run_count, 0);
}

static void every_test_gets_its_turn_on_many_more_threads_than_cpus(void **state)
{
    plan.next_operation = hwf_operation_next;
    start(hwf_tests_of(HWF_TESTS_CORES) | MEMORY, 40);
    TEND_UNTIL(count_verdicts(HWF_VERDICT_UNKNOWN) == 0);
    hwf_selftest_stop(&test);
    assert_int_equal(count_verdicts(HWF_VERDICT_PASS), 40 * test.core_test_count + 1);
    assert_true(test.core_test_count >= 6);
}

static void a_core_that_is_wrong_for_some_data_is_named(void **state)
{
    need_two_cpus();
    fault.mask = 0xfff;
    start(INTEGER, 2);
    const struct hwf_test_result *failure = the_failure();
    assert_string_equal(failure->subject, "core:1");
    assert_contains(failure->message, "gets add wrong, alike at each replay");
}

static void a_core_that_is_wrong_once_is_named(void **state)
{
    need_two_cpus();
    fault.once = true;
    fault.left = 50000;
    start(INTEGER, 2);
    const struct hwf_test_result *failure = the_failure();
    assert_string_equal(failure->subject, "core:1");
    assert_contains(failure->message, "gets add wrong, now and then");
    assert_int_equal(failure->errors.value, 1);
}

static void the_only_core_is_caught_by_the_reference(void **state)
{
    fault.mask = 0xfff;
    start(INTEGER, 1);
    assert_string_equal(the_failure()->subject, "core:0");
}

static void where_all_cores_are_wrong_alike_the_test_is_in_doubt(void **state)
{
    fault.cpu = EVERY_CPU;
    start(INTEGER, 2);
    TEND_UNTIL(hwf_selftest_failures(&test) > 0);
    hwf_selftest_stop(&test);
    assert_int_equal(count_verdicts(HWF_VERDICT_UNKNOWN), 2);
    assert_contains(results.items[0].message, "the test is in doubt");
}

static void a_worker_that_was_moved_speaks_for_no_core(void **state)
{
    need_two_cpus();
    fault.cpu = cpus[0];
    start(INTEGER, 1);
    TEND_UNTIL(test.workers[0].checks[HWF_TEST_INTEGER] > 0);
    assert_int_equal(hwf_thread_pin(test.workers[0].thread, cpus[0]), 0);
    TEND_UNTIL(test.workers[0].asleep);
    hwf_selftest_stop(&test);
    count_verdicts(HWF_VERDICT_FAIL);
    assert_int_not_equal(results.items[0].verdict, HWF_VERDICT_FAIL);
}

static void a_test_that_the_cpu_cannot_run_is_unknown(void **state)
{
    start(1U << HWF_TEST_SHA, 1);
    assert_int_equal(count_verdicts(HWF_VERDICT_UNKNOWN), 1);
    assert_contains(results.items[0].message, "lacks the instructions");
}

static bool all_memory_is_held(void)
{
    return test.pools.items[0].held_bytes == 8 * HWF_MIB;
}

/* It races with the worker, as a real one does. */
__attribute__((noinline, no_sanitize("thread"))) static void flip(char *byte, int bits)
{
    *byte ^= bits;
}

static void a_flip_in_memory_names_the_numa_node(void **state)
{
    start(MEMORY, 1);
    TEND_UNTIL(test.workers[0].regions.items[0].covered_bytes == 8 * HWF_MIB);
    flip(test.pools.items[0].data + 3 * HWF_MIB + 8, 0x10);
    const struct hwf_test_result *failure = the_failure();
    assert_non_null(hwf_text_after(failure->subject, "numa:"));
    assert_contains(failure->message, "(bits 0000000000000010) at address 0x");
}

static void the_memory_test_tells_a_slipping_core_from_bad_memory(void **state)
{
    start(MEMORY, 1);
    hwf_selftest_stop(&test);
    struct hwf_memory_region *region = test.workers[0].regions.items;

    hwf_wrong_values_add(&region->errors.in_core, (struct hwf_wrong_value){.expected = 1});
    assert_int_equal(count_verdicts(HWF_VERDICT_FAIL), 1);
    assert_string_equal(results.items[1].subject, "node");

    /* What such a core has written says nothing about the memory. */
    region->errors.in_core.count = 3;
    hwf_wrong_values_add(&region->errors.in_memory, (struct hwf_wrong_value){.expected = 1});
    region->located = true;
    assert_int_equal(count_verdicts(HWF_VERDICT_FAIL), 2);
    assert_string_equal(results.items[1].subject, "core:0");
    assert_string_equal(results.items[2].subject, "node");
}

static void memory_goes_back_and_is_taken_anew_without_a_failure(void **state)
{
    start(MEMORY, 2);
    for (int i = 0; i < 20; i++) {
        int64_t checked = test.workers[0].regions.items[0].checked_bytes;

        TEND_UNTIL(test.workers[0].regions.items[0].checked_bytes > checked);
        hwf_selftest_pause(&test, i % 2);
        hwf_selftest_release(&test);
        hwf_selftest_pause(&test, false);
    }
    TEND_UNTIL(all_memory_is_held());
    test.pools.items[0].allowed_bytes = 0;
    TEND_UNTIL(test.pools.items[0].held_bytes == 0);
    hwf_selftest_stop(&test);
    assert_int_equal(count_verdicts(HWF_VERDICT_PASS), 1);
    assert_contains(results.items[0].message, "of the 1 GiB that were safely free");
}

int main(void)
{
#define RUN(test) cmocka_unit_test_setup_teardown(test, begin, end)
    /* The handlers of crashes are installed once, and cmocka replaces them after the first test. */
    const struct CMUnitTest tests[] = {
        RUN(a_crash_fails_the_node_and_the_test_goes_on),
        RUN(a_round_that_was_garbled_on_its_way_is_not_held_against_its_author),
        RUN(every_test_gets_its_turn_on_many_more_threads_than_cpus),
        RUN(a_core_that_is_wrong_for_some_data_is_named),
        RUN(a_core_that_is_wrong_once_is_named),
        RUN(the_only_core_is_caught_by_the_reference),
        RUN(where_all_cores_are_wrong_alike_the_test_is_in_doubt),
        RUN(a_worker_that_was_moved_speaks_for_no_core),
        RUN(a_test_that_the_cpu_cannot_run_is_unknown),
        RUN(a_flip_in_memory_names_the_numa_node),
        RUN(the_memory_test_tells_a_slipping_core_from_bad_memory),
        RUN(memory_goes_back_and_is_taken_anew_without_a_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
