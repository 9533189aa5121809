/* How a worker spends its time. */
#include <sched.h>
#include <sys/prctl.h>

#include "base/thread.h"
#include "selftest/crash.h"
#include "selftest/selftest.h"

/*
 * The clock says which test runs, for about a millisecond at a time. So all cores meet in the shared lines, and switch
 * their wide vectors on and off together, without waiting for each other.
 */
#define TURN_BITS 20
#define MAX_CRASHES 100
#define NAP_NSEC 4000000
#define CPU_CLOCK_PERIOD_NSEC 250000

/* Memory is taken only in this first share of a run, so that the last of it has some time to lie. */
#define EARLY_SHARE 0.6
/* Where pages come slowly, as in a guest, getting them may take no more of a run than this. */
#define GROWING_SHARE 0.3
#define GROWS_PER_CHECK 16
/* Each pattern lies for this share of the time, so a run has two and their inverses. */
#define PERIODS 4
#define MAX_PERIOD_NSEC (120 * INT64_C(1000000000))

static int64_t clock_nsec(clockid_t clock)
{
    struct timespec now = {0};

    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

int64_t hwf_selftest_clock_nsec(void)
{
    return clock_nsec(CLOCK_MONOTONIC);
}

static void set_flag(atomic_bool *flag, bool value)
{
    atomic_store_explicit(flag, value, memory_order_release);
}

static void nap(struct hwf_test_worker *worker)
{
    set_flag(&worker->asleep, true);
    nanosleep(&(struct timespec){.tv_nsec = NAP_NSEC}, NULL);
}

/* A change of the cpuset frees a thread from its CPU. One that was sent elsewhere on purpose stays there. */
static void go_home(struct hwf_test_worker *worker)
{
    cpu_set_t allowed[HWF_MAX_TEST_CPUS / CPU_SETSIZE];

    if (sched_getaffinity(0, sizeof allowed, allowed) < 0 || !CPU_ISSET_S(worker->cpu, sizeof allowed, allowed) ||
        hwf_thread_pin(pthread_self(), worker->cpu) < 0)
        nap(worker);
}

static void add_time(struct hwf_mean_time *mean, int64_t since_nsec)
{
    mean->nsec += hwf_selftest_clock_nsec() - since_nsec;
    mean->count++;
}

static double mean_nsec(struct hwf_mean_time mean)
{
    return mean.count > 0 ? (double)mean.nsec / (double)mean.count : 0;
}

/* How long it would take to check and give back BLOCKS. Freeing a page takes a part of what getting it did. */
static double finishing_nsec(const struct hwf_test_worker *worker, size_t blocks)
{
    double guess = mean_nsec(worker->check_time) + mean_nsec(worker->grow_time) / 4;

    return 1.1 * (double)blocks * (worker->shrink_time.count > 8 ? mean_nsec(worker->shrink_time) : guess);
}

/*
 * Gives a block back where a job needs the memory, or where the time left is just enough to check the rest. So data
 * lies for as long as it can, and the last block goes at the end. Returns whether it did.
 */
static bool shrink(struct hwf_test_worker *worker, int64_t now_nsec)
{
    struct hwf_memory_region *last = NULL;
    size_t held = 0;

    if (worker->regions.count > 0)
        worker->test = HWF_TEST_MEMORY;
    HWF_EACH(region, worker->regions) {
        worker->lost_memory |= hwf_memory_region_recover(region);
        if (region->held > 0 && region->pool->held_bytes > region->pool->allowed_bytes) {
            hwf_memory_region_shrink(region, false);
            return true;
        }
        last = region->held > 0 ? region : last;
        held += region->held;
    }
    if (!last || (double)(worker->all->end_nsec - now_nsec) > finishing_nsec(worker, held))
        return false;
    hwf_memory_region_shrink(last, true);
    add_time(&worker->shrink_time, now_nsec);
    return true;
}

static bool may_grow(const struct hwf_test_worker *worker, int64_t now_nsec)
{
    const struct hwf_selftest *all = worker->all;
    double duration_nsec = (double)(all->end_nsec - all->start_nsec);

    if (worker->shrink_time.count > 0)
        return false;
    return worker->lost_memory ||
           ((double)(now_nsec - all->start_nsec) < EARLY_SHARE * duration_nsec &&
            (all->whole_memory || (double)worker->grow_time.nsec < GROWING_SHARE * duration_nsec));
}

/* Returns whether there was a block to write or check. */
static bool test_memory(struct hwf_test_worker *worker, int64_t now_nsec)
{
    const struct hwf_selftest *all = worker->all;
    int64_t duration_nsec = all->end_nsec - all->start_nsec, elapsed_nsec = now_nsec - all->start_nsec;
    uint32_t period = elapsed_nsec / HWF_MIN(duration_nsec / PERIODS + 1, MAX_PERIOD_NSEC);
    bool growing = may_grow(worker, now_nsec);

    for (size_t i = 0; i < worker->regions.count; i++) {
        unsigned turn = worker->turns[HWF_TEST_MEMORY]++;
        struct hwf_memory_region *region = &worker->regions.items[turn % worker->regions.count];
        bool check_is_due = region->held > 0 && turn / worker->regions.count % GROWS_PER_CHECK == 1;

        if ((growing || turn < worker->regions.count) && !check_is_due && hwf_memory_region_grow(region, period)) {
            set_flag(&worker->growing, true);
            add_time(&worker->grow_time, now_nsec);
            return true;
        }
        if (!check_is_due)
            set_flag(&worker->growing, false);
        if (region->held > 0) {
            hwf_memory_region_check(region, period);
            add_time(&worker->check_time, now_nsec);
            return true;
        }
    }
    return false;
}

static bool test_core(struct hwf_test_worker *worker, enum hwf_test_id test)
{
    if (!hwf_test_worker_is_home(worker)) {
        go_home(worker);
        return false;
    }
    worker->test = test;
    if (hwf_test_worker_compute(worker, test))
        hwf_count_up(&worker->checks[test], 1);
    return true;
}

static bool memory_has_turn(const struct hwf_test_worker *worker, uint64_t turn)
{
    unsigned sixths = !worker->growing ? 2 : worker->all->whole_memory ? 6 : 3;
    int64_t cores_nsec = 0;

    if (worker->all->core_test_count == 0)
        return true;
    if ((uint32_t)turn % 6 >= sixths)
        return false;

    /* A block whose pages come slowly takes many turns, which the cores get back. */
    for (size_t i = 0; i < worker->all->core_test_count; i++)
        cores_nsec += worker->spent_nsec[worker->all->core_tests[i]];
    return worker->spent_nsec[HWF_TEST_MEMORY] <= cores_nsec * (worker->all->whole_memory ? 3 : 1);
}

/* Returns the test that got the time, or HWF_TESTS. */
static enum hwf_test_id work(struct hwf_test_worker *worker, int64_t now_nsec, size_t *first_rounds)
{
    const struct hwf_selftest *all = worker->all;
    uint64_t turn = hwf_random_of(now_nsec >> TURN_BITS, all->seed);
    bool begun = *first_rounds > all->core_test_count;

    if (all->ending || worker->finished) {
        set_flag(&worker->finished, true);
        nap(worker);
        return HWF_TESTS;
    }
    /* However late it starts, each test gets one round. */
    if (*first_rounds < all->core_test_count) {
        enum hwf_test_id test = all->core_tests[(*first_rounds)++];
        return test_core(worker, test) ? test : HWF_TESTS;
    }
    *first_rounds = all->core_test_count + 1;
    if (shrink(worker, now_nsec))
        return HWF_TEST_MEMORY;
    if (begun && now_nsec >= all->end_nsec) {
        set_flag(&worker->finished, true);
        set_flag(&worker->growing, false);
    } else if ((!begun || memory_has_turn(worker, turn)) && test_memory(worker, now_nsec)) {
        return HWF_TEST_MEMORY;
    } else if (all->core_test_count > 0) {
        enum hwf_test_id test = all->turns.items[(turn >> 32) % all->turns.count];
        return test_core(worker, test) ? test : HWF_TESTS;
    }
    nap(worker);
    return HWF_TESTS;
}

static void work_until_stopped(void *userdata)
{
    struct hwf_test_worker *worker = userdata;
    struct hwf_selftest *all = worker->all;
    int64_t now_nsec = 0, cpu_read_at_nsec = 0;
    size_t first_rounds = 0;

    while (!all->stop) {
        if (all->paused || now_nsec == 0) {
            set_flag(&worker->asleep, true);
            /* The name tells a thread that works from one that wakes only to end. */
            prctl(PR_SET_NAME, "hwfacts-paused");
            hwf_thread_sleep_while(&all->paused);
            if (!all->ending)
                prctl(PR_SET_NAME, "hwfacts-worker");
            now_nsec = hwf_selftest_clock_nsec();
            continue;
        }
        set_flag(&worker->asleep, false);
        hwf_test_worker_replay(worker);

        int64_t before_nsec = now_nsec;
        enum hwf_test_id test = work(worker, now_nsec, &first_rounds);
        now_nsec = hwf_selftest_clock_nsec();
        if (test == HWF_TEST_MEMORY && !hwf_test_worker_is_home(worker))
            set_flag(&worker->ever_moved, true);
        if (test != HWF_TESTS)
            hwf_count_up(&worker->spent_nsec[test], now_nsec - before_nsec);
        if (now_nsec - cpu_read_at_nsec >= CPU_CLOCK_PERIOD_NSEC) {
            atomic_store_explicit(&worker->cpu_nsec, clock_nsec(CLOCK_THREAD_CPUTIME_ID), memory_order_relaxed);
            cpu_read_at_nsec = now_nsec;
        }
    }
}

/* It goes on after a crash, so that the other tests may show whose fault that was. */
void *hwf_test_worker_run(void *userdata)
{
    struct hwf_test_worker *worker = userdata;

    prctl(PR_SET_NAME, "hwfacts-worker");
    for (int signal; worker->crashes < MAX_CRASHES && (signal = hwf_catch_crash(work_until_stopped, worker)) != 0;) {
        if (worker->crashes == 0) {
            worker->crash_signal = signal;
            worker->crash_test = worker->test;
        }
        hwf_count_up(&worker->crashes, 1);
    }
    set_flag(&worker->asleep, true);
    set_flag(&worker->finished, true);
    return NULL;
}
