#include "selftest/selftest.h"

#include "base/cleanup.h"
#include "base/pages.h"
#include "base/thread.h"
#include "base/units.h"

/* Workers that other work holds up get so much longer for their last check. */
#define OVERTIME_NSEC (2 * INT64_C(1000000000))
#define LAST_POLL_NSEC 500000
#define LAST_POLLS 2000

void hwf_selftest_plan_clear(struct hwf_selftest_plan *plan)
{
    HWF_EACH(node, plan->nodes)
        hwloc_bitmap_free(node->cpus);
    free(plan->nodes.items);
    free(plan->cpus.items);
    *plan = (struct hwf_selftest_plan){0};
}

static int choose_tests(struct hwf_selftest *test, const struct hwf_selftest_plan *plan)
{
    /* For tests of many kinds of instruction. */
    static const unsigned extra_turns[HWF_TESTS] = {
        [HWF_TEST_VECTOR] = 3, [HWF_TEST_INTEGER] = 3, [HWF_TEST_VECTOR_INTEGER] = 2,
        [HWF_TEST_SCALAR] = 1, [HWF_TEST_DIVIDE] = 1,
    };

    for (const struct hwf_test_operation *operation = NULL; (operation = plan->next_operation(operation));)
        for (unsigned i = hwf_operation_weight(operation); i > 0; i--)
            if (HWF_LIST_APPEND(test->operations[operation->test], operation) < 0)
                return -ENOMEM;
    for (enum hwf_test_id id = 0; id < HWF_TESTS; id++) {
        bool possible = id == HWF_TEST_COHERENCE ? plan->cpus.count > 1 : test->operations[id].count > 0;

        if (!(plan->tests & 1U << id) || !possible)
            continue;
        test->core_tests[test->core_test_count++] = id;
        for (unsigned i = 0; i <= extra_turns[id]; i++)
            if (HWF_LIST_APPEND(test->turns, id) < 0)
                return -ENOMEM;
    }
    return 0;
}

static void *zeroed(size_t alignment, size_t bytes)
{
    void *memory = aligned_alloc(alignment, bytes);

    return memory ? memset(memory, 0, bytes) : NULL;
}

static int make_workers(struct hwf_selftest *test, const struct hwf_selftest_plan *plan)
{
    const size_t groups = (plan->cpus.count + HWF_MAX_SHARERS - 1) / HWF_MAX_SHARERS;

    test->lines = zeroed(_Alignof(struct hwf_shared_lines), HWF_GROUPINGS * groups * sizeof *test->lines);
    test->workers = zeroed(_Alignof(struct hwf_test_worker), plan->cpus.count * sizeof *test->workers);
    if (!test->lines || !test->workers)
        return -ENOMEM;
    test->worker_count = plan->cpus.count;
    for (size_t i = 0; i < test->worker_count; i++) {
        struct hwf_test_worker *worker = &test->workers[i];

        worker->all = test;
        worker->cpu = plan->cpus.items[i].cpu;
        worker->core = plan->cpus.items[i].core;
        worker->peer = i;
        worker->asleep = true;
        worker->shared_random = hwf_random_new(plan->seed, worker->cpu);
        for (unsigned j = 0; j < 2 * HWF_TESTS; j++)
            worker->random[j / 2][j % 2] = hwf_random_new(plan->seed, (uint64_t)(j + 1) << 32 | worker->cpu);
        hwf_sharer_init(&worker->sharers[0], &test->lines[i / HWF_MAX_SHARERS], i % HWF_MAX_SHARERS,
                        HWF_MIN(test->worker_count - (i - i % HWF_MAX_SHARERS), HWF_MAX_SHARERS));
        hwf_sharer_init(&worker->sharers[1], &test->lines[groups + i % groups], i / groups,
                        (test->worker_count - i % groups + groups - 1) / groups);
    }
    return 0;
}

/* Among the node's workers that have started. */
static int share_out(struct hwf_selftest *test, struct hwf_memory_pool *pool, hwloc_const_bitmap_t cpus)
{
    struct hwf_test_worker *end = test->workers + test->worker_count;
    size_t sharers = 0, first = 0;

    for (const struct hwf_test_worker *worker = test->workers; worker < end; worker++)
        sharers += worker->started && hwloc_bitmap_isset(cpus, worker->cpu);
    for (struct hwf_test_worker *worker = test->workers; worker < end && sharers > 0 && first < pool->blocks;
         worker++) {
        if (!worker->started || !hwloc_bitmap_isset(cpus, worker->cpu))
            continue;
        struct hwf_memory_region *region = HWF_LIST_ADD(worker->regions);
        if (!region)
            return -ENOMEM;
        region->pool = pool;
        region->seed = hwf_random_of(~test->seed, pool->node);
        region->first = first;
        region->capacity = (pool->blocks - first + sharers - 1) / sharers;
        if (!(region->blocks = calloc(region->capacity, sizeof *region->blocks)))
            return -ENOMEM;
        first += region->capacity;
        sharers--;
    }
    return 0;
}

static int make_pools(struct hwf_selftest *test, const struct hwf_selftest_plan *plan)
{
    /* All of them first, since regions point to them. */
    HWF_EACH(node, plan->nodes)
        if (!HWF_LIST_ADD(test->pools))
            return -ENOMEM;
    HWF_EACH(pool, test->pools) {
        const struct hwf_tested_node *node = &plan->nodes.items[pool - test->pools.items];

        pool->node = node->node;
        pool->free_bytes = node->free_bytes;
        hwf_memory_pool_map(pool, node->bytes, plan->huge_pages);
        if (share_out(test, pool, node->cpus) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int start_workers(struct hwf_selftest *test, struct hwf_error *error)
{
    const struct hwf_test_worker *first = NULL;

    test->one_core = true;
    for (struct hwf_test_worker *worker = test->workers; worker < test->workers + test->worker_count; worker++) {
        int r = hwf_thread_start(&worker->thread, worker->cpu, hwf_test_worker_run, worker);
        if (r == -EINVAL)
            continue;
        if (r < 0)
            return HWF_FAIL(error, r, "cannot start a worker on CPU %d: %s", worker->cpu, strerror(-r));

        /* Not SCHED_IDLE: a worker must get the time to give its memory back beside a job. */
        hwf_thread_set_policy(worker->thread, SCHED_BATCH);
        worker->started = true;
        first = first ? first : worker;
        test->one_core &= worker->core == first->core;
    }
    return 0;
}

int hwf_selftest_start(struct hwf_selftest *test, const struct hwf_selftest_plan *plan, struct hwf_error *error)
{
    if (plan->cpus.count == 0)
        return HWF_FAIL(error, -EINVAL, "no usable CPU");
    test->tests = plan->tests;
    test->seed = plan->seed;
    test->whole_memory = plan->whole_memory;
    test->start_nsec = hwf_selftest_clock_nsec();
    test->end_nsec = test->start_nsec + HWF_MIN(plan->duration_usec, INT64_MAX / 4000) * 1000;
    if (choose_tests(test, plan) < 0 || make_workers(test, plan) < 0)
        return HWF_NO_MEMORY(error);

    /* Before Linux 6.4, the page faults of the first workers would hold up the start of the others. */
    hwf_selftest_pause(test, true);
    int r = start_workers(test, error);
    if (r < 0)
        return r;
    if (make_pools(test, plan) < 0)
        return HWF_NO_MEMORY(error);
    hwf_selftest_pause(test, false);
    return 0;
}

/* Returns whether a worker works, or a dispute is open. */
static bool judge(struct hwf_selftest *test, int64_t now_nsec)
{
    bool working = false;

    /* In this order, since a worker may open a dispute just before it finishes. */
    for (size_t i = 0; i < test->worker_count; i++)
        working |= test->workers[i].started && !test->workers[i].finished;
    return hwf_judge_work(&test->judge, test->workers, test->worker_count, now_nsec, false) || working;
}

bool hwf_selftest_tend(struct hwf_selftest *test)
{
    int64_t now_nsec = hwf_selftest_clock_nsec();
    bool working = judge(test, now_nsec);

    /* Counted in calls, so that a process which was stopped past the end still checks what it holds. */
    if (now_nsec > test->end_nsec)
        test->overtime_nsec += HWF_MIN(now_nsec - HWF_MAX(test->tended_nsec, test->end_nsec), OVERTIME_NSEC / 20);
    test->tended_nsec = now_nsec;
    return working && test->overtime_nsec < OVERTIME_NSEC;
}

void hwf_selftest_pause(struct hwf_selftest *test, bool paused)
{
    if (atomic_exchange(&test->paused, paused) && !paused)
        hwf_thread_wake_all(&test->paused);
}

static void set_regions(struct hwf_selftest *test, enum hwf_region_state state)
{
    for (size_t i = 0; i < test->worker_count; i++)
        HWF_EACH(region, test->workers[i].regions)
            region->state = state;
}

void hwf_selftest_release(struct hwf_selftest *test)
{
    set_regions(test, HWF_REGION_DROPPING);
    HWF_EACH(pool, test->pools)
        if (pool->held_bytes > 0)
            hwf_pages_release(pool->data, pool->blocks * HWF_BLOCK_BYTES);
    set_regions(test, HWF_REGION_DROPPED);
}

void hwf_selftest_stop(struct hwf_selftest *test)
{
    /* A job may be waiting for the memory, so that goes first, whether or not the workers get a turn to end. */
    test->ending = true;
    hwf_selftest_release(test);
    hwf_selftest_pause(test, false);

    /* A dispute is not decided without its witnesses, if they can be had. */
    for (int i = 0; i < LAST_POLLS && judge(test, hwf_selftest_clock_nsec()); i++)
        nanosleep(&(struct timespec){.tv_nsec = LAST_POLL_NSEC}, NULL);
    test->stop = true;
    for (size_t i = 0; i < test->worker_count; i++)
        if (test->workers[i].started)
            pthread_join(test->workers[i].thread, NULL);
    test->joined = true;
    HWF_EACH(pool, test->pools)
        hwf_memory_pool_unmap(pool);
    hwf_judge_work(&test->judge, test->workers, test->worker_count, 0, true);
}

void hwf_selftest_clear(struct hwf_selftest *test)
{
    if (!test->joined)
        hwf_selftest_stop(test);
    for (size_t i = 0; i < test->worker_count; i++) {
        HWF_EACH(region, test->workers[i].regions)
            free(region->blocks);
        free(test->workers[i].regions.items);
    }
    for (enum hwf_test_id id = 0; id < HWF_TESTS; id++)
        free(test->operations[id].items);
    free(test->judge.rulings.items);
    free(test->turns.items);
    free(test->pools.items);
    free(test->workers);
    free(test->lines);
    *test = (struct hwf_selftest){0};
}
