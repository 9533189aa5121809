/* Real steps on real threads. The machine may be busy, so nothing here depends on a figure or on a quiet moment. */
#include <poll.h>
#include <sys/prctl.h>

#include "base/clock.h"
#include "base/thread.h"
#include "calibrate/cpu/buffer.h"
#include "calibrate/cpu/coordinator.h"
#include "calibrate/cpu/kernels/task.h"
#include "calibrate/cpu/method.h"
#include "calibrate/cpu/run.h"
#include "support/testing.h"

#define REPORT __attribute__((cleanup(hwf_step_report_clear))) struct hwf_step_report
#define BUFFER __attribute__((cleanup(hwf_cpu_buffer_clear))) struct hwf_cpu_buffer
#define BUFFER_BYTES (4 * HWF_MIB)
#define TIMEOUT_USEC HWF_MINUTE

struct bench {
    struct hwf_root *root;
    struct hwf_coordinator *coordinator;
    hwloc_bitmap_t cpus; /* up to two of ours */
};

static int set_up(void **state)
{
    struct bench *bench = calloc(1, sizeof *bench);
    cpu_set_t allowed;

    bench->cpus = hwloc_bitmap_alloc();
    assert_int_equal(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    for (int cpu = 0; cpu < CPU_SETSIZE && hwloc_bitmap_weight(bench->cpus) < 2; cpu++)
        if (CPU_ISSET(cpu, &allowed))
            hwloc_bitmap_set(bench->cpus, cpu);
    assert_int_equal(hwf_root_open(NULL, &bench->root), 0);
    assert_int_equal(hwf_coordinator_new(bench->root, NULL, hwf_cpu_features(), &bench->coordinator), 0);
    *state = bench;
    return 0;
}

static int tear_down(void **state)
{
    struct bench *bench = *state;

    hwf_coordinator_free(bench->coordinator);
    hwf_root_free(bench->root);
    hwloc_bitmap_free(bench->cpus);
    free(bench);
    return 0;
}

static struct hwf_step step_of(const struct bench *bench, const char *name)
{
    return (struct hwf_step){hwf_benchmark_find(name), bench->cpus, HWF_LOCAL_MEMORY, BUFFER_BYTES, 20 * HWF_MSEC};
}

static void submit(struct bench *bench, struct hwf_step step)
{
    struct hwf_error error;

    if (hwf_coordinator_submit(bench->coordinator, &step, &error) < 0)
        fail_msg("%s", error.message);
}

static struct hwf_step_report collect(struct bench *bench)
{
    struct pollfd ready = {hwf_coordinator_fd(bench->coordinator), POLLIN};
    struct hwf_step_report report;

    assert_int_equal(poll(&ready, 1, TIMEOUT_USEC / HWF_MSEC), 1);
    assert_int_equal(hwf_coordinator_collect(bench->coordinator, &report), 0);
    assert_int_equal(poll(&ready, 1, 0), 0);
    return report;
}

static struct hwf_step_report run(struct bench *bench, struct hwf_step step)
{
    submit(bench, step);
    return collect(bench);
}

/* Only the buffer is kept from children. */
static bool holds_buffer(const struct bench *bench)
{
    HWF_AUTO_FREE char *mappings = hwf_root_text(bench->root, "proc/self/smaps");

    return strstr(mappings, " dc ");
}

static void await_buffer(const struct bench *bench, bool held)
{
    for (int64_t end = hwf_monotonic_usec() + TIMEOUT_USEC; holds_buffer(bench) != held; usleep(2000))
        assert_true(hwf_monotonic_usec() < end);
}

struct job {
    pthread_t thread;
    atomic_bool stop;
};

static void *spin(void *userdata)
{
    struct job *job = userdata;

    while (!atomic_load(&job->stop))
        continue;
    return NULL;
}

static void start_job(struct job *job, int cpu)
{
    assert_int_equal(hwf_thread_start(&job->thread, cpu, spin, job), 0);
}

static void stop_job(struct job *job)
{
    atomic_store(&job->stop, true);
    pthread_join(job->thread, NULL);
}

static void every_benchmark_of_this_cpu_gives_a_verified_figure_for_each_worker(void **state)
{
    struct bench *bench = *state;
    int workers = hwloc_bitmap_weight(bench->cpus);

    HWF_EACH_BENCHMARK(benchmark) {
        bool needs_both_at_once = benchmark->work == HWF_WORK_HANDOFF;
        if (!hwf_benchmark_available(benchmark, hwf_cpu_features()) || (needs_both_at_once && workers < 2))
            continue;
        REPORT report = run(bench, step_of(bench, benchmark->name));

        assert_int_equal(report.status, HWF_STEP_DONE);
        assert_true(report.results.items[0].verified.value);
        assert_true(report.results.items[0].value.value > 0 || report.disturbed);
        assert_int_equal(report.results.count, 1 + workers);
        assert_int_equal(hwloc_bitmap_first(report.results.items[workers].cpus), hwloc_bitmap_last(bench->cpus));
    }
}

static void a_latency_without_huge_pages_has_a_method_of_its_own(void **state)
{
    assert_int_equal(prctl(PR_SET_THP_DISABLE, 1UL, 0UL, 0UL, 0UL), 0);
    REPORT read = run(*state, step_of(*state, "memory_read"));
    REPORT latency = run(*state, step_of(*state, "memory_latency"));
    prctl(PR_SET_THP_DISABLE, 0UL, 0UL, 0UL, 0UL);

    assert_string_equal(read.results.items[0].method,
                        hwf_benchmark_method(hwf_benchmark_find("memory_read"), hwf_cpu_features()).text);
    assert_string_equal(latency.results.items[0].method, "pointer-chase-small-pages/1");
    assert_true(hwf_benchmark_has_method(hwf_benchmark_find("memory_latency"), 0, latency.results.items[0].method));
    assert_false(hwf_benchmark_has_method(hwf_benchmark_find("l1_latency"), 0, latency.results.items[0].method));
}

static struct hwf_tally miscount(unsigned rounds, int unit)
{
    struct hwf_tally tally = hwf_kernel_choose(HWF_WORK_FP64_SIMD, 0)->arithmetic(rounds, unit);
    cpu_set_t process;

    /* Goes wrong on the first CPU alone. */
    sched_getaffinity(getpid(), sizeof process, &process);
    for (int cpu = 0; cpu < sched_getcpu(); cpu++)
        if (CPU_ISSET(cpu, &process))
            return tally;
    tally.sum++;
    return tally;
}

static void a_core_that_miscounts_is_named(void **state)
{
    struct bench *bench = *state;
    const struct hwf_kernel kernel = {HWF_WORK_FP64_SIMD, 0, "faulty", .arithmetic = miscount};
    struct hwf_step step = step_of(bench, "fp64_simd");
    atomic_bool cancel = false;
    BUFFER buffer = {0};
    REPORT report = {0};

    hwf_step_run(&step, &(struct hwf_step_setting){bench->root, &kernel, &buffer, NULL, &cancel}, &report);
    assert_int_equal(report.status, HWF_STEP_DONE);
    assert_false(report.results.items[0].verified.value);
    HWF_EACH(result, report.results)
        assert_int_equal(result->verified.value, !hwloc_bitmap_isset(result->cpus, hwloc_bitmap_first(bench->cpus)));
}

static atomic_bool cancel_miscounting;

static struct hwf_tally miscount_and_cancel(unsigned rounds, int unit)
{
    struct hwf_tally tally = hwf_kernel_choose(HWF_WORK_FP64_SIMD, 0)->arithmetic(rounds, unit);

    tally.sum++;
    atomic_store(&cancel_miscounting, true);
    return tally;
}

static void a_wrong_answer_is_reported_although_its_step_is_cancelled(void **state)
{
    struct bench *bench = *state;
    const struct hwf_kernel kernel = {HWF_WORK_FP64_SIMD, 0, "faulty", .arithmetic = miscount_and_cancel};
    struct hwf_step step = step_of(bench, "fp64_simd");
    BUFFER buffer = {0};
    REPORT report = {0};

    step.duration_usec = HWF_STEP_LIMIT_USEC;
    hwf_step_run(&step, &(struct hwf_step_setting){bench->root, &kernel, &buffer, NULL, &cancel_miscounting}, &report);
    assert_int_equal(report.status, HWF_STEP_CANCELLED);
    assert_true(report.results.count >= 2);
    HWF_EACH(result, report.results)
        assert_true(hwf_result_is_wrong(result));
}

static void a_job_ends_a_step_that_yields_and_the_memory_is_back(void **state)
{
    struct bench *bench = *state;
    struct hwf_step step = step_of(bench, "memory_triad");
    struct job job = {0};

    step.yield = true;
    step.duration_usec = HWF_STEP_LIMIT_USEC;
    submit(bench, step);
    usleep(50 * HWF_MSEC);
    start_job(&job, hwloc_bitmap_first(bench->cpus));
    REPORT report = collect(bench);
    stop_job(&job);

    assert_int_equal(report.status, HWF_STEP_YIELDED);
    assert_contains(report.reason.message, "other work");
    assert_false(holds_buffer(bench));
}

static void a_job_is_noticed_without_any_help_from_proc(void **state)
{
    struct bench *bench = *state;
    struct hwf_step step = step_of(bench, "fp64_simd");
    struct job job = {0};

    hwf_coordinator_free(bench->coordinator);
    assert_int_equal(hwf_coordinator_new(NULL, NULL, hwf_cpu_features(), &bench->coordinator), 0);
    step.yield = true;
    step.duration_usec = HWF_STEP_LIMIT_USEC;
    start_job(&job, hwloc_bitmap_first(bench->cpus));
    REPORT report = run(bench, step);
    stop_job(&job);
    assert_int_equal(report.status, HWF_STEP_YIELDED);
}

static void a_step_that_does_not_yield_finishes_beside_a_job_and_says_what_that_did(void **state)
{
    struct bench *bench = *state;
    int cpu = hwloc_bitmap_first(bench->cpus);
    struct job jobs[5] = {0};

    /* With a sixth of the CPU, it cannot keep a large cache warm. */
    hwloc_bitmap_only(bench->cpus, cpu);
    for (size_t i = 0; i < HWF_COUNT(jobs); i++)
        start_job(&jobs[i], cpu);
    struct hwf_step step = step_of(bench, "l3_read");
    step.duration_usec = 60 * HWF_MSEC;
    REPORT report = run(bench, step);
    for (size_t i = 0; i < HWF_COUNT(jobs); i++)
        stop_job(&jobs[i]);

    assert_int_equal(report.status, HWF_STEP_DONE);
    assert_true(report.disturbed && report.results.items[0].verified.value);
    assert_contains(report.reason.message, "other work");
}

static void a_cancelled_step_ends_and_the_next_one_runs(void **state)
{
    struct bench *bench = *state;
    struct hwf_step step = step_of(bench, "memory_latency");
    struct hwf_step_report none;

    step.duration_usec = HWF_STEP_LIMIT_USEC;
    submit(bench, step);
    await_buffer(bench, true);
    assert_int_equal(hwf_coordinator_collect(bench->coordinator, &none), -EAGAIN);
    assert_int_equal(hwf_coordinator_submit(bench->coordinator, &step, NULL), -EBUSY);
    hwf_coordinator_cancel(bench->coordinator);
    REPORT cancelled = collect(bench);
    assert_int_equal(cancelled.status, HWF_STEP_CANCELLED);
    assert_int_equal(cancelled.results.count, 0);
    assert_false(holds_buffer(bench));

    REPORT next = run(bench, step_of(bench, "memory_latency"));
    assert_true(next.status == HWF_STEP_DONE && next.results.items[0].verified.value);
}

static void the_buffer_goes_back_unasked_when_no_step_follows(void **state)
{
    REPORT report = run(*state, step_of(*state, "memory_read"));

    assert_int_equal(report.status, HWF_STEP_DONE);
    await_buffer(*state, false);
}

static void it_can_be_freed_at_any_moment_of_a_step(void **state)
{
    struct bench *bench = *state;
    uint64_t seed = 3;

    for (int i = 0; i < 15; i++) {
        submit(bench, step_of(bench, i % 2 ? "spmv" : "memory_latency"));
        usleep(random_next(&seed) % (i * 3000 + 1));
        hwf_coordinator_free(bench->coordinator);
        assert_false(holds_buffer(bench));
        assert_int_equal(hwf_coordinator_new(bench->root, NULL, hwf_cpu_features(), &bench->coordinator), 0);
    }
}

static void assert_refused(struct bench *bench, struct hwf_step step, const char *message)
{
    struct hwf_error error;

    assert_int_equal(hwf_coordinator_submit(bench->coordinator, &step, &error), -EINVAL);
    assert_contains(error.message, message);
}

static void steps_that_cannot_run_are_refused_with_the_reason(void **state)
{
    struct bench *bench = *state;
    struct hwf_step step = step_of(bench, "memory_read");

    step.buffer_bytes = 100;
    assert_refused(bench, step, "needs a buffer");
    assert_refused(bench, step_of(bench, "host_to_device"), "cannot run host_to_device");
    hwloc_bitmap_singlify(bench->cpus);
    assert_refused(bench, step_of(bench, "core_latency"), "needs two CPUs");
    hwloc_bitmap_zero(bench->cpus);
    assert_refused(bench, step_of(bench, "fp64_simd"), "no CPU");
}

static void a_missing_node_or_cpu_fails_the_step_by_name(void **state)
{
    struct bench *bench = *state;
    struct hwf_step step = step_of(bench, "memory_read");

    step.memory_node = 1000;
    REPORT no_node = run(bench, step);
    assert_int_equal(no_node.status, HWF_STEP_FAILED);
    assert_contains(no_node.reason.message, "NUMA node 1000");

    hwloc_bitmap_set(bench->cpus, 9000);
    REPORT no_cpu = run(bench, step_of(bench, "memory_read"));
    assert_int_equal(no_cpu.status, HWF_STEP_FAILED);
    assert_contains(no_cpu.reason.message, "CPU 9000 is offline");
    assert_false(holds_buffer(bench));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(every_benchmark_of_this_cpu_gives_a_verified_figure_for_each_worker, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_latency_without_huge_pages_has_a_method_of_its_own, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_core_that_miscounts_is_named, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_wrong_answer_is_reported_although_its_step_is_cancelled, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_job_ends_a_step_that_yields_and_the_memory_is_back, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_job_is_noticed_without_any_help_from_proc, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_step_that_does_not_yield_finishes_beside_a_job_and_says_what_that_did, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_cancelled_step_ends_and_the_next_one_runs, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_buffer_goes_back_unasked_when_no_step_follows, set_up, tear_down),
        cmocka_unit_test_setup_teardown(it_can_be_freed_at_any_moment_of_a_step, set_up, tear_down),
        cmocka_unit_test_setup_teardown(steps_that_cannot_run_are_refused_with_the_reason, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_missing_node_or_cpu_fails_the_step_by_name, set_up, tear_down),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
