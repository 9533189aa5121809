/* Steps of tests run on this machine's CPUs. What is free, and who else works, is made up. */
#include <sched.h>
#include <sys/syscall.h>

#include "base/cpus.h"
#include "base/text.h"
#include "calibrate/exec/cpu_test_memory.h"
#include "calibrate/exec/cpu_test_run.h"
#include "calibrate/exec/executor.h"
#include "support/testing.h"

#define NODES "sys/devices/system/node"

struct bench {
    struct hwf_running_step running; /* first */
    char *folder;
    struct hwf_root *root;
    struct hwf_facts facts;
    struct loop loop;
    struct hwf_executor *executor;
    struct hwf_step_report report;
    unsigned reports;
};

static void on_report(struct hwf_running_step *running, struct hwf_step_report *report)
{
    struct bench *bench = (struct bench *)running;

    HWF_SWAP(bench->report, *report);
    bench->reports++;
}

/* Of 20 GiB, whose reserve is 1,088 MiB. */
static void set_memory(struct bench *bench, int free_mib, int cache_mib, const char *more)
{
    HWF_AUTO_FREE char *text =
        hwf_text_format("MemTotal: %d kB\nMemFree: %d kB\nMemAvailable: %d kB\n"
                        "Inactive(file): %d kB\n%s",
                        20 << 20, free_mib << 10, (free_mib + cache_mib) << 10, cache_mib << 10, more);
    scratch_write(bench->folder, text, "proc/meminfo");
}

/* Of 10 GiB, whose reserve is 576 MiB. */
static void set_node_memory(struct bench *bench, int node, int free_mib)
{
    HWF_AUTO_FREE char *text =
        hwf_text_format("Node %d MemTotal: %d kB\nNode %d MemFree: %d kB\n", node, 10 << 20, node, free_mib << 10);
    scratch_write(bench->folder, text, NODES "/node%d/meminfo", node);
}

static int open_bench(void **state)
{
    struct bench *bench = *state = calloc(1, sizeof *bench);
    int cpu = sched_getcpu();

    bench->folder = scratch_new();
    assert_int_equal(hwf_root_open(bench->folder, &bench->root), 0);
    bench->facts = facts_literal("{'topology': {'cores': [{'id': 7, 'cpus': [%d]}, {'id': 8, 'cpus': [8000]}]}}", cpu);
    bench->running = (struct hwf_running_step){
        .topology = &bench->facts.topology,
        .report = on_report,
        .step = {.tests = hwf_tests_of(HWF_TESTS_CORES | HWF_TESTS_NUMA_NODES),
                 .seed = 1234,
                 .duration_usec = 100 * HWF_MSEC,
                 .cpus = hwloc_bitmap_alloc(),
                 .memory_nodes = hwloc_bitmap_alloc()},
    };
    unsigned node = 0;
    syscall(SYS_getcpu, NULL, &node, NULL);
    hwloc_bitmap_set(bench->running.step.cpus, cpu);
    hwloc_bitmap_set(bench->running.step.memory_nodes, node);
    set_memory(bench, 1088 + 8, 0, "");
    loop_open(&bench->loop, NULL, NULL);
    bench->executor = hwf_cpu_test_executor_new(bench->loop.event, bench->loop.sources, bench->root);
    return 0;
}

static int close_bench(void **state)
{
    struct bench *bench = *state;

    if (bench->executor)
        bench->executor->free(bench->executor);
    loop_close(&bench->loop);
    hwf_step_report_clear(&bench->report);
    hwf_step_clear(&bench->running.step);
    hwf_facts_clear(&bench->facts);
    hwf_root_free(bench->root);
    scratch_remove(&bench->folder);
    free(bench);
    return 0;
}

static void start(struct bench *bench)
{
    assert_int_equal(bench->executor->start(bench->executor, &bench->running, NULL), 0);
}

static void await_end(struct bench *bench)
{
    while (bench->reports == 0 || bench->report.status == HWF_STEP_RUNNING)
        assert_true(sd_event_run(bench->loop.event, 60 * HWF_SECOND) > 0);
}

static const struct hwf_test_result *result_of(const struct bench *bench, const char *name, const char *subject)
{
    HWF_EACH(result, bench->report.tests)
        if (hwf_text_equal(result->name, name) && hwf_text_after(result->subject, subject))
            return result;
    fail_msg("no result of %s on %s", name, subject);
    abort();
}

static void a_step_reports_each_core_and_the_memory(void **state)
{
    struct bench *bench = *state;

    start(bench);
    assert_int_equal(bench->executor->start(bench->executor, &bench->running, NULL), -EBUSY);
    await_end(bench);
    assert_int_equal(bench->report.status, HWF_STEP_DONE);
    HWF_EACH(result, bench->report.tests) {
        assert_int_equal(result->verdict, HWF_VERDICT_PASS);
        assert_int_equal(result->seed.value, 1234);
        assert_true(result->checks.value > 0);
    }
    assert_true(hwloc_bitmap_isequal(result_of(bench, "integer", "core:7")->cpus, bench->running.step.cpus));
    assert_in_range(result_of(bench, "memory", "numa:")->covered_bytes.value, 2 * HWF_MIB, 8 * HWF_MIB);
}

static void what_cannot_be_tested_is_unknown(void **state)
{
    struct bench *bench = *state;

    hwloc_bitmap_set(bench->running.step.cpus, 8000);
    set_memory(bench, 1000, 0, "");
    start(bench);
    await_end(bench);
    assert_int_equal(result_of(bench, "integer", "core:7")->verdict, HWF_VERDICT_PASS);
    assert_int_equal(result_of(bench, "integer", "core:8")->verdict, HWF_VERDICT_UNKNOWN);
    assert_contains(result_of(bench, "integer", "core:8")->message, "CPU 8000 is offline");
    assert_int_equal(result_of(bench, "memory", "numa:")->verdict, HWF_VERDICT_UNKNOWN);
    assert_contains(result_of(bench, "memory", "numa:")->message, "too little memory is free");
}

static void a_cancelled_step_reports_even_to_an_executor_that_is_freed(void **state)
{
    struct bench *bench = *state;

    bench->running.step.duration_usec = 3600 * HWF_SECOND;
    start(bench);
    bench->executor->cancel(bench->executor, &bench->running);
    bench->executor->free(bench->executor);
    bench->executor = NULL;
    assert_int_equal(bench->report.status, HWF_STEP_CANCELLED);
    assert_int_not_equal(result_of(bench, "integer", "core:7")->verdict, HWF_VERDICT_FAIL);
}

static void a_step_that_yields_ends_beside_a_job(void **state)
{
    struct bench *bench = *state;

    bench->running.step.duration_usec = 3600 * HWF_SECOND;
    bench->running.step.yield = true;
    scratch_write(bench->folder, "9.00 9.00 9.00 9/80 11206\n", "proc/loadavg");
    start(bench);
    await_end(bench);
    assert_int_equal(bench->report.status, HWF_STEP_YIELDED);
}

static void a_job_that_starts_later_ends_it_too_and_fails_nothing(void **state)
{
    struct bench *bench = *state;

    bench->running.step.duration_usec = 30 * HWF_SECOND;
    bench->running.step.yield = true;
    scratch_write(bench->folder, "0.00 0.00 0.00 1/80 11206\n", "proc/loadavg");
    /* Changed in place: truncating may wait for the disk, and the file would be empty for that long. */
    HWF_AUTO_FREE char *path = hwf_text_format("%s/proc/loadavg", bench->folder);
    HWF_AUTO_FILE FILE *loadavg = fopen(path, "r+e");
    assert_non_null(loadavg);
    start(bench);
    usleep(100000);
    assert_true(fputs("0.00 0.00 0.00 9", loadavg) >= 0 && fflush(loadavg) == 0);
    await_end(bench);
    assert_int_equal(bench->report.status, HWF_STEP_YIELDED);
    HWF_EACH(result, bench->report.tests)
        assert_int_not_equal(result->verdict, HWF_VERDICT_FAIL);
}

static void each_node_is_tested_from_its_own_cores_or_the_nearest(void **state)
{
    HWF_CLEANUP(hwf_facts_clear)
    struct hwf_facts facts = facts_literal(
        "{'topology': {'cores': [{'id': 0, 'cpus': [0, 3]}, {'id': 1, 'cpus': [1, 4]}, {'id': 2, 'cpus': [2, 5]}],"
        " 'numa_nodes': [{'id': 0, 'cpus': [0, 3]}, {'id': 1, 'cpus': [1, 4]}, {'id': 2, 'cpus': [2, 5]},"
        "                {'id': 3, 'cpus': [], 'nearest_cpus': [1, 4]}]}}");
    HWF_CLEANUP(hwf_step_clear) struct hwf_step step = {.tests = 1U << HWF_TEST_MEMORY};
    HWF_CLEANUP(hwf_selftest_plan_clear) struct hwf_selftest_plan plan = {0};
    static const char *const expected[] = {"0,3", "1", "0-1,3", "1"};

    hwf_cpus_parse("0,1,3", &step.cpus);
    hwf_cpus_parse("0-3", &step.memory_nodes);
    assert_int_equal(hwf_cpu_test_plan(&step, &facts.topology, &plan), 0);
    assert_int_equal(plan.cpus.count, 3);
    assert_int_equal(plan.cpus.items[1].cpu, 3);
    assert_int_equal(plan.nodes.count, HWF_COUNT(expected));
    for (size_t i = 0; i < HWF_COUNT(expected); i++) {
        HWF_AUTO_FREE char *cpus = hwf_cpus_format(plan.nodes.items[i].cpus);
        assert_string_equal(cpus, expected[i]);
    }
}

/* What two CPUs may take on nodes 0 and 1 together. */
static int64_t planned_mib(struct bench *bench, struct hwf_step step, struct hwf_tested_node nodes[2])
{
    struct hwf_selftest_plan plan = {.cpus.count = 2, .nodes = {.items = nodes, .count = 2}};

    nodes[0] = (struct hwf_tested_node){.node = 0};
    nodes[1] = (struct hwf_tested_node){.node = 1};
    hwf_test_memory_plan(bench->root, &step, &(struct hwf_swap_watch){0}, &plan);
    return (nodes[0].bytes + nodes[1].bytes + HWF_KIB) / HWF_MIB;
}

static void the_tightest_limit_says_how_much_memory_is_taken(void **state)
{
    struct bench *bench = *state;
    struct hwf_tested_node nodes[2];
    const struct hwf_step plain = {0};

    set_memory(bench, 1088 + 6000, 4000, "Dirty: 1024000 kB\n");
    assert_int_equal(planned_mib(bench, plain, nodes), 6000 + 3000);
    assert_int_equal(planned_mib(bench, (struct hwf_step){.buffer_bytes = HWF_GIB}, nodes), 1024);
    assert_int_equal(nodes[0].free_bytes, 4500 * HWF_MIB);
    assert_int_equal(planned_mib(bench, (struct hwf_step){.yield = true}, nodes), 256);
    assert_int_equal(planned_mib(bench, (struct hwf_step){.yield = true, .whole_memory = true}, nodes), 9000);

    set_memory(bench, 1088 + 6000, 4000, "Dirty: 1024000 kB\nActive(file): 716800 kB\nMapped: 204800 kB\n");
    assert_int_equal(planned_mib(bench, plain, nodes), 6000 + 3000 + 500);
    set_memory(bench, 1088 + 6000, 4000, "Active(file): 716800 kB\nSwapTotal: 999999 kB\nSwapFree: 999999 kB\n");
    assert_int_equal(planned_mib(bench, plain, nodes), 6000 + 2000);

    set_memory(bench, 1088 + 6000, 4000, "");
    scratch_write(bench->folder, "inactive_file 2097152000\nactive_file 0\n", "sys/fs/cgroup/pods/memory.stat");
    scratch_write(bench->folder, "1048576000\n", "sys/fs/cgroup/pods/memory.min");
    assert_int_equal(planned_mib(bench, plain, nodes), 6000 + 3000);
    scratch_write(bench->folder, "max\n", "sys/fs/cgroup/pods/memory.min");
    assert_int_equal(planned_mib(bench, plain, nodes), 6000 + 2000);

    set_node_memory(bench, 0, 576 + 3000);
    set_node_memory(bench, 1, 100);
    assert_int_equal(planned_mib(bench, plain, nodes), 3000);
    assert_int_equal(nodes[1].bytes, 0);

    scratch_write(bench->folder, "0::/\n", "proc/self/cgroup");
    scratch_write(bench->folder, "1048576000\n", "sys/fs/cgroup/memory.max");
    scratch_write(bench->folder, "104857600\n", "sys/fs/cgroup/memory.current");
    assert_int_equal(planned_mib(bench, plain, nodes), 1000 - 100 - 132);

    scratch_write(bench->folder, "2\n", "proc/sys/vm/overcommit_memory");
    set_memory(bench, 9000, 0, "CommitLimit: 409600 kB\nCommitted_AS: 204800 kB\n");
    assert_int_equal(planned_mib(bench, plain, nodes), 100);

    scratch_write(bench->folder, "garbled\n", "proc/meminfo");
    assert_int_equal(planned_mib(bench, plain, nodes), 0);
}

static void memory_that_a_job_takes_is_given_up(void **state)
{
    struct bench *bench = *state;
    struct hwf_memory_pool pools[] = {{.node = 0, .blocks = 2000, .held_bytes = 3000 * HWF_MIB},
                                      {.node = 1, .blocks = 2000, .held_bytes = 1000 * HWF_MIB}};
    struct hwf_swap_watch swap = {0};

    set_memory(bench, 1088 - 100, 0, "");
    hwf_test_memory_adjust(bench->root, &swap, pools, 2);
    assert_int_equal(pools[0].allowed_bytes, 3000 * HWF_MIB);

    set_memory(bench, 1088 - 800, 0, "");
    hwf_test_memory_adjust(bench->root, &swap, pools, 2);
    assert_int_equal(pools[0].allowed_bytes, 2400 * HWF_MIB);
    assert_int_equal(pools[1].allowed_bytes, 800 * HWF_MIB);

    /* A job that is bound to one node. */
    set_memory(bench, 1088 + 1000, 0, "");
    set_node_memory(bench, 1, 576 - 400);
    hwf_test_memory_adjust(bench->root, &swap, pools, 2);
    assert_int_equal(pools[0].allowed_bytes, 3500 * HWF_MIB);
    assert_int_equal(pools[1].allowed_bytes, 600 * HWF_MIB);
}

static void the_page_cache_is_left_alone_once_the_kernel_swaps(void **state)
{
    struct bench *bench = *state;
    struct hwf_memory_pool pool = {.blocks = 2000, .held_bytes = 1000 * HWF_MIB};
    struct hwf_swap_watch swap = {0};

    set_memory(bench, 88, 8000, "SwapTotal: 999999 kB\nSwapFree: 900000 kB\n");
    hwf_test_memory_adjust(bench->root, &swap, &pool, 1);
    assert_int_equal(pool.allowed_bytes, 4000 * HWF_MIB);
    set_memory(bench, 88, 8000, "SwapTotal: 999999 kB\nSwapFree: 890000 kB\n");
    hwf_test_memory_adjust(bench->root, &swap, &pool, 1);
    assert_int_equal(pool.allowed_bytes, 0);
}

#define ON_BENCH(test) cmocka_unit_test_setup_teardown(test, open_bench, close_bench)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_BENCH(a_step_reports_each_core_and_the_memory),
        ON_BENCH(what_cannot_be_tested_is_unknown),
        ON_BENCH(a_cancelled_step_reports_even_to_an_executor_that_is_freed),
        ON_BENCH(a_step_that_yields_ends_beside_a_job),
        ON_BENCH(a_job_that_starts_later_ends_it_too_and_fails_nothing),
        cmocka_unit_test(each_node_is_tested_from_its_own_cores_or_the_nearest),
        ON_BENCH(the_tightest_limit_says_how_much_memory_is_taken),
        ON_BENCH(memory_that_a_job_takes_is_given_up),
        ON_BENCH(the_page_cache_is_left_alone_once_the_kernel_swaps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
