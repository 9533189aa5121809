#include "calibrate/exec/cpu_test_run.h"

#include "base/clock.h"
#include "base/cpus.h"
#include "base/text.h"
#include "calibrate/cpu/interference.h"
#include "calibrate/exec/cpu_test_memory.h"

#define MEMORY_PERIOD_USEC (10 * HWF_MSEC)
#define REPORT_PERIOD_USEC HWF_SECOND
/* Hundreds of cores may fail in one instant. */
#define MIN_REPORT_PERIOD_USEC (100 * HWF_MSEC)

/* Its own cores, else the nearest, else any: memory without cores is tested too, as is that of cores not ours. */
static int add_node(struct hwf_selftest_plan *plan, const struct hwf_step *step, const struct hwf_topology *topology,
                    int id)
{
    struct hwf_tested_node *node = HWF_LIST_ADD(plan->nodes);
    hwloc_const_bitmap_t near = step->cpus;

    if (!node || !(node->cpus = hwloc_bitmap_alloc()))
        return -ENOMEM;
    node->node = id;
    HWF_EACH(known, topology->numa_nodes) {
        if (known->id == id && known->nearest_cpus && hwloc_bitmap_intersects(known->nearest_cpus, step->cpus))
            near = known->nearest_cpus;
        if (known->id == id && known->cpus && hwloc_bitmap_intersects(known->cpus, step->cpus))
            near = known->cpus;
    }
    return hwloc_bitmap_and(node->cpus, near, step->cpus) < 0 ? -ENOMEM : 0;
}

int hwf_cpu_test_plan(const struct hwf_step *step, const struct hwf_topology *topology, struct hwf_selftest_plan *ret)
{
    *ret = (struct hwf_selftest_plan){.tests = step->tests,
                                      .seed = step->seed,
                                      .duration_usec = step->duration_usec,
                                      .whole_memory = step->whole_memory,
                                      .next_operation = hwf_operation_next};
    if (!step->cpus)
        return 0;
    HWF_EACH(core, topology->cores)
        HWF_EACH_CPU(cpu, core->cpus)
            if (cpu < HWF_MAX_TEST_CPUS && hwloc_bitmap_isset(step->cpus, cpu) &&
                HWF_LIST_APPEND(ret->cpus, (struct hwf_tested_cpu){.cpu = cpu, .core = core->id}) < 0)
                return -ENOMEM;
    HWF_EACH_CPU(node, step->tests & 1U << HWF_TEST_MEMORY ? step->memory_nodes : NULL)
        if (add_node(ret, step, topology, node) < 0)
            return -ENOMEM;
    return 0;
}

struct run {
    const struct hwf_step *step;
    const struct hwf_cpu_test_setting *setting;
    struct hwf_selftest test;
    struct hwf_step_report last;
    struct hwf_swap_watch swap;
    int64_t adjusted_at_usec;
    int64_t reported_at_usec;
    size_t reported_failures;

    /* Of a step that yields. */
    struct hwf_interference interference;
    enum hwf_other_work seen;
    int64_t loop_usec;    /* its CPU time at the last look */
    unsigned *places;     /* of each CPU among the step's */
    int64_t *absent_usec; /* for each place, the clock less its worker's CPU time: the highest so far */
    int64_t *losses_usec;
};

/* Like all that follows, these return whether the step goes on. */
static bool end(struct run *run, enum hwf_step_status status, const char *reason)
{
    run->last.status = status;
    hwf_error_set(&run->last.reason, "%s", reason);
    return false;
}

static bool sleep_tick(struct run *run)
{
    nanosleep(&(struct timespec){.tv_nsec = HWF_TICK_USEC * 1000}, NULL);
    return !*run->setting->cancel || end(run, HWF_STEP_CANCELLED, "it was cancelled");
}

static int64_t loop_ran_usec(struct run *run)
{
    int64_t before_usec = run->loop_usec;

    run->loop_usec = hwf_sources_cpu_usec(run->setting->sources);
    return run->loop_usec - before_usec;
}

static bool await_quiet(struct run *run)
{
    hwloc_const_bitmap_t cpus = run->step->cpus;
    unsigned count = 0;

    run->places = calloc(hwloc_bitmap_last(cpus) + 1, sizeof *run->places);
    run->absent_usec = calloc(hwloc_bitmap_weight(cpus), sizeof *run->absent_usec);
    run->losses_usec = calloc(hwloc_bitmap_weight(cpus), sizeof *run->losses_usec);
    if (!run->places || !run->absent_usec || !run->losses_usec ||
        hwf_interference_open(&run->interference, run->setting->root, run->step, hwf_monotonic_usec()) < 0)
        return end(run, HWF_STEP_FAILED, "out of memory");
    HWF_EACH_CPU(cpu, cpus)
        run->places[cpu] = count++;

    loop_ran_usec(run);
    while (sleep_tick(run)) {
        enum hwf_other_work seen =
            hwf_interference_look_before(&run->interference, loop_ran_usec(run) > 0, hwf_monotonic_usec());
        if (seen == HWF_OTHER_WORK_NONE)
            return true;
        if (seen >= HWF_OTHER_WORK_JOB)
            return end(run, HWF_STEP_YIELDED, "other work is running");
    }
    return false;
}

static struct hwf_workers_state look_at_workers(struct run *run, int64_t now_usec)
{
    struct hwf_workers_state state = {
        .paused = run->test.paused, .losses_usec = run->losses_usec, .loop_usec = loop_ran_usec(run)};

    for (size_t i = 0; i < run->test.worker_count; i++) {
        const struct hwf_test_worker *worker = &run->test.workers[i];
        unsigned place = run->places[worker->cpu];
        int64_t absent_usec = now_usec - worker->cpu_nsec / 1000, before_usec = run->absent_usec[place];
        bool awake = !worker->asleep;

        run->losses_usec[place] = awake && before_usec > 0 ? HWF_MAX(absent_usec - before_usec, 0) : 0;
        run->absent_usec[place] = HWF_MAX(absent_usec, before_usec);
        state.count += awake;
        state.filling |= worker->growing;
    }
    return state;
}

static bool give_way(struct run *run, int64_t now_usec)
{
    enum hwf_other_work seen = hwf_interference_look(&run->interference, look_at_workers(run, now_usec), now_usec);

    if (seen == HWF_OTHER_WORK_DISPLACED)
        return end(run, HWF_STEP_YIELDED, "other work or the hypervisor took a tested CPU");
    if (seen == HWF_OTHER_WORK_JOB)
        return end(run, HWF_STEP_YIELDED, "other work is running");
    hwf_selftest_pause(&run->test, seen >= HWF_OTHER_WORK_PAUSE);

    /* All free memory cannot be filled between two bursts. It is kept until a job starts, or somebody needs it. */
    if (seen == HWF_OTHER_WORK_RELEASE && run->seen != seen && !run->step->whole_memory)
        hwf_selftest_release(&run->test);
    run->seen = seen;
    return true;
}

static void report_progress(struct run *run, int64_t now_usec)
{
    HWF_CLEANUP(hwf_step_report_clear) struct hwf_step_report report = {.status = HWF_STEP_RUNNING};
    int64_t age_usec = now_usec - run->reported_at_usec;

    if (age_usec < MIN_REPORT_PERIOD_USEC)
        return;
    size_t failures = hwf_selftest_failures(&run->test);
    if (age_usec < REPORT_PERIOD_USEC && failures == run->reported_failures)
        return;
    run->reported_at_usec = now_usec;
    run->reported_failures = failures;
    if (hwf_selftest_results(&run->test, &report.tests) >= 0)
        run->setting->report(run->setting->userdata, &report);
}

static void watch(struct run *run)
{
    run->reported_at_usec = hwf_monotonic_usec();
    while (sleep_tick(run) && hwf_selftest_tend(&run->test)) {
        int64_t now_usec = hwf_monotonic_usec();

        if (run->step->yield && !give_way(run, now_usec))
            return;
        if (run->test.pools.count > 0 && now_usec - run->adjusted_at_usec >= MEMORY_PERIOD_USEC) {
            hwf_test_memory_adjust(run->setting->root, &run->swap, run->test.pools.items, run->test.pools.count);
            run->adjusted_at_usec = now_usec;
        }
        report_progress(run, now_usec);
    }
}

void hwf_cpu_test_run(const struct hwf_step *step, struct hwf_selftest_plan *plan,
                      const struct hwf_cpu_test_setting *setting)
{
    struct run run = {.step = step, .setting = setting};

    if (!step->yield || await_quiet(&run)) {
        hwf_test_memory_plan(setting->root, step, &run.swap, plan);
        if (hwf_selftest_start(&run.test, plan, &run.last.reason) < 0)
            run.last.status = HWF_STEP_FAILED;
        else
            watch(&run);
        hwf_selftest_stop(&run.test);
        if (hwf_selftest_results(&run.test, &run.last.tests) < 0)
            end(&run, HWF_STEP_FAILED, "out of memory");
    }
    hwf_selftest_clear(&run.test);
    hwf_interference_close(&run.interference);
    free(run.places);
    free(run.absent_usec);
    free(run.losses_usec);
    setting->report(setting->userdata, &run.last);
    hwf_step_report_clear(&run.last);
}
