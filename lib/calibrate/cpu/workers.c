#include "calibrate/cpu/workers.h"

#include <sys/prctl.h>
#include <time.h>

#include "base/cpus.h"
#include "base/pages.h"
#include "base/thread.h"
#include "calibrate/cpu/placement.h"

/* Long enough that reading the clocks costs a few thousandths, and short enough that a cell holds several. */
#define SLICE_NSEC 250000
#define WORKER_NAME "hwfacts-worker"
#define FIRST_ROUNDS 256
#define USUAL_LINE_BYTES 64
/* The half-life of the kernel's estimate of a core's load. After a longer pause, a governor starts afresh. */
#define COOLING_NSEC 32000000

/* Tells how long a worker was off its CPU, by comparing its CPU time with the clock. */
struct stopwatch {
    int64_t wall_nsec;
    int64_t cpu_nsec;
    int64_t coarseness; /* laps in which the CPU time stood still, less those in which it moved */
};

static struct hwf_slice lap(struct stopwatch *watch)
{
    struct timespec cpu = {0};

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu);
    int64_t cpu_nsec = cpu.tv_sec * INT64_C(1000000000) + cpu.tv_nsec;
    struct hwf_slice slice = {.start_nsec = watch->wall_nsec, .end_nsec = hwf_task_clock_nsec()};

    /* Sandboxes such as gVisor count CPU time in ticks, which says nothing about a slice. */
    watch->coarseness += cpu_nsec == watch->cpu_nsec ? 1 : -1;
    if (watch->coarseness <= 0)
        slice.lost_nsec = HWF_MAX(0, slice.end_nsec - slice.start_nsec - (cpu_nsec - watch->cpu_nsec));
    watch->wall_nsec = slice.end_nsec;
    watch->cpu_nsec = cpu_nsec;
    return slice;
}

/* What falls into a warm-up would land on the cells from before the pause. */
static void record(struct hwf_workers *workers, unsigned index, struct hwf_slice slice, int64_t start_nsec)
{
    if (slice.end_nsec <= workers->warm_nsec)
        return;
    if (slice.start_nsec < workers->warm_nsec) {
        double share = (double)(slice.end_nsec - workers->warm_nsec) / (double)(slice.end_nsec - slice.start_nsec);
        slice.work *= share;
        slice.lost_nsec = (int64_t)(share * (double)slice.lost_nsec);
        slice.start_nsec = workers->warm_nsec;
    }
    slice.start_nsec -= start_nsec;
    slice.end_nsec -= start_nsec;
    hwf_timeline_record(&workers->timeline, index, slice);
}

static void report(struct hwf_worker *worker, struct hwf_slice slice)
{
    int64_t start_nsec = atomic_load(&worker->all->start_nsec);

    if (start_nsec != 0)
        record(worker->all, worker->index, slice, start_nsec);
    atomic_fetch_add(&worker->lost_nsec, slice.lost_nsec);
    atomic_store(&worker->progress_nsec, slice.end_nsec);
}

/* Slices last alike on every core, so that fast and slow cores stay loaded together until the end. */
static unsigned adapt_rounds(unsigned rounds, struct hwf_slice slice)
{
    int64_t ran_nsec = slice.end_nsec - slice.start_nsec - slice.lost_nsec;

    if (ran_nsec < SLICE_NSEC * 2 / 3)
        return HWF_MIN(2 * rounds, HWF_MAX_ROUNDS);
    if (ran_nsec > SLICE_NSEC * 3 / 2)
        return HWF_MAX(rounds / 2, 1);
    return rounds;
}

/* Returns true after the last piece, or the first that cannot be moved: the coordinator checks the outcome. */
static bool place_piece(struct hwf_worker *worker)
{
    size_t offset = worker->placed_bytes, bytes = HWF_MIN(HWF_PAGES_MOVE_BYTES, worker->task.buffer_bytes - offset);

    worker->placed_bytes += bytes;
    return worker->node == HWF_ANY_NODE || hwf_pages_move(worker->task.buffer + offset, bytes, worker->node) < 0 ||
           worker->placed_bytes == worker->task.buffer_bytes;
}

static void fill_slice(struct hwf_worker *worker, struct stopwatch *watch)
{
    if (!worker->filled)
        worker->filled = hwf_task_prepare(&worker->task);
    else
        worker->prepared = place_piece(worker);
    report(worker, lap(watch));
    if (worker->prepared)
        atomic_fetch_add(&worker->all->ready, 1);
}

static struct hwf_slice run_slice(struct hwf_worker *worker, struct stopwatch *watch, unsigned rounds)
{
    double work = hwf_task_run(&worker->task, rounds);
    struct hwf_slice slice = lap(watch);

    if (worker->task.wrong && (!worker->task.buffer || !atomic_load(&worker->all->buffer_dropped)))
        atomic_store(&worker->wrong, true);
    slice.work = work;
    report(worker, slice);
    return slice;
}

/* In this order: whoever stops the workers sets the flag first, and then wakes those that sleep. */
static void sleep_through_pause(struct hwf_worker *worker, struct stopwatch *watch)
{
    /* The name tells a thread that works from one that wakes only to end. */
    prctl(PR_SET_NAME, "hwfacts-paused");
    atomic_store(&worker->asleep, 1);
    if (!atomic_load(&worker->all->stop))
        hwf_thread_sleep_while(&worker->asleep);
    if (!atomic_load(&worker->all->stop))
        prctl(PR_SET_NAME, WORKER_NAME);
    lap(watch);
}

static void *work(void *userdata)
{
    struct hwf_worker *worker = userdata;
    struct stopwatch watch = {.wall_nsec = atomic_load(&worker->progress_nsec)};
    unsigned rounds = FIRST_ROUNDS;

    prctl(PR_SET_NAME, WORKER_NAME);
    /* Before Linux 6.4, page faults would hold up the mapping of the others' stacks, while nobody watches for jobs. */
    while (!atomic_load(&worker->all->complete) && !atomic_load(&worker->all->stop))
        sched_yield();
    while (!atomic_load(&worker->all->stop)) {
        if (atomic_load(&worker->all->paused))
            sleep_through_pause(worker, &watch);
        else if (!worker->prepared)
            fill_slice(worker, &watch);
        else
            rounds = adapt_rounds(rounds, run_slice(worker, &watch, rounds));
    }
    atomic_fetch_add(&worker->all->ended, 1);
    return NULL;
}

static size_t line_bytes(void)
{
    long bytes = sysconf(_SC_LEVEL1_DCACHE_LINESIZE);

    return bytes == 128 || bytes == 256 ? bytes : USUAL_LINE_BYTES;
}

static int start_worker(struct hwf_workers *workers, int cpu, int node, struct hwf_task task, struct hwf_error *error)
{
    struct hwf_worker *worker = &workers->items[workers->count];

    *worker = (struct hwf_worker){
        .all = workers, .index = workers->count, .cpu = cpu, .task = task, .first_task = task, .node = node};
    atomic_store(&worker->progress_nsec, hwf_task_clock_nsec());
    int r = hwf_thread_start(&worker->thread, cpu, work, worker);
    if (r == -EINVAL)
        return HWF_FAIL(error, r, "CPU %d is offline, or outside the cpuset", cpu);
    if (r < 0)
        return HWF_FAIL(error, r, "cannot start a worker on CPU %d: %s", cpu, strerror(-r));

    /* A full share of the CPU, but without the right to push anything aside on waking. */
    hwf_thread_set_policy(worker->thread, SCHED_BATCH);
    workers->count++;
    return 0;
}

int hwf_workers_start(struct hwf_workers *workers, const struct hwf_step *step, const struct hwf_kernel *kernel,
                      const struct hwf_cpu_buffer *buffer, struct hwf_error *error)
{
    unsigned count = hwloc_bitmap_weight(step->cpus);
    struct hwf_task task = {
        .work = step->benchmark->work,
        .kernel = kernel,
        .line_bytes = line_bytes(),
        .in_cache = step->benchmark->level != HWF_LEVEL_MEMORY,
        .baton = &workers->baton,
    };

    workers->items = aligned_alloc(_Alignof(struct hwf_worker), count * sizeof *workers->items);
    workers->losses_usec = calloc(count, sizeof *workers->losses_usec);
    workers->loaded_since_nsec = hwf_task_clock_nsec();
    if (!workers->items || !workers->losses_usec ||
        hwf_timeline_init(&workers->timeline, count,
                          step->duration_usec > 0 ? step->duration_usec : step->benchmark->duration_usec) < 0)
        return HWF_NO_MEMORY(error);

    /* A thread that is stuck in SCHED_IDLE beside a job may need seconds to end, and the process with it. */
    workers->idle_policy = step->yield && hwf_thread_may_leave_idle();

    HWF_EACH_CPU(cpu, step->cpus) {
        task.side = workers->count % 2;
        if (hwf_task_needs_buffer(task.work)) {
            task.buffer = buffer->data + workers->count * buffer->stride_bytes;
            task.buffer_bytes = buffer->share_bytes;
        }
        int r = start_worker(workers, cpu, task.in_cache ? HWF_ANY_NODE : buffer->nodes[workers->count], task, error);
        if (r < 0)
            return r;
    }
    atomic_store(&workers->complete, true);
    return 0;
}

bool hwf_workers_ready(const struct hwf_workers *workers)
{
    return atomic_load(&workers->ready) == workers->count;
}

static void set_policy(struct hwf_workers *workers, int policy)
{
    for (unsigned i = 0; workers->idle_policy && i < workers->count; i++)
        hwf_thread_set_policy(workers->items[i].thread, policy);
}

void hwf_workers_begin(struct hwf_workers *workers, int64_t ramp_usec)
{
    /* Not before now: a worker starved within a page fault would hold a lock that the loop needs. */
    set_policy(workers, SCHED_IDLE);
    workers->warm_nsec = HWF_MAX(hwf_task_clock_nsec() + HWF_WARM_UP_USEC * HWF_NSEC_PER_USEC,
                                 workers->loaded_since_nsec + ramp_usec * HWF_NSEC_PER_USEC);
    atomic_store(&workers->start_nsec, workers->warm_nsec - workers->recorded_nsec);
}

bool hwf_workers_have_begun(const struct hwf_workers *workers)
{
    return atomic_load(&workers->start_nsec) != 0;
}

void hwf_workers_mark_crowded(struct hwf_workers *workers, int64_t from_nsec, int64_t to_nsec)
{
    int64_t start_nsec = atomic_load(&workers->start_nsec);

    if (start_nsec != 0 && !atomic_load(&workers->paused) && to_nsec > workers->warm_nsec)
        hwf_timeline_mark_crowded(&workers->timeline, HWF_MAX(from_nsec, workers->warm_nsec) - start_nsec,
                                  to_nsec - start_nsec);
}

size_t hwf_workers_cells(const struct hwf_workers *workers)
{
    int64_t start_nsec = atomic_load(&workers->start_nsec);
    int64_t cells = start_nsec == 0 ? 0 : workers->timeline.capacity;

    for (unsigned i = 0; i < workers->timeline.workers; i++) {
        int64_t own = (atomic_load(&workers->items[i].progress_nsec) - start_nsec) / workers->timeline.cell_nsec;
        cells = HWF_MIN(cells, own);
    }
    return HWF_MAX(cells, 0);
}

const int64_t *hwf_workers_losses_usec(struct hwf_workers *workers, int64_t now_nsec)
{
    /* A starved worker reports nothing, so its silence counts as loss. */
    for (struct hwf_worker *worker = workers->items; worker < workers->items + workers->count; worker++) {
        int64_t seen_nsec = now_nsec - atomic_load(&worker->progress_nsec) + atomic_load(&worker->lost_nsec);

        workers->losses_usec[worker->index] = (seen_nsec - worker->seen_nsec) / HWF_NSEC_PER_USEC;
        worker->seen_nsec = seen_nsec;
    }
    return workers->losses_usec;
}

void hwf_workers_pause(struct hwf_workers *workers)
{
    /* A starved worker needs a turn to fall asleep. */
    if (!atomic_exchange(&workers->paused, true))
        set_policy(workers, SCHED_BATCH);
}

unsigned hwf_workers_awake(const struct hwf_workers *workers)
{
    unsigned awake = 0;

    for (unsigned i = 0; i < workers->count; i++)
        awake += !atomic_load(&workers->items[i].asleep);
    return awake;
}

static int64_t latest_progress_nsec(const struct hwf_workers *workers)
{
    int64_t latest_nsec = 0;

    for (unsigned i = 0; i < workers->count; i++)
        latest_nsec = HWF_MAX(latest_nsec, atomic_load(&workers->items[i].progress_nsec));
    return latest_nsec;
}

/* The workers fell asleep one by one. Up to the end of the last one's cell, the time that each slept is lost to it. */
static void close_timeline(struct hwf_workers *workers, int64_t latest_nsec)
{
    int64_t start_nsec = atomic_exchange(&workers->start_nsec, 0), cell_nsec = workers->timeline.cell_nsec;

    if (start_nsec == 0 || latest_nsec <= workers->warm_nsec)
        return;
    workers->recorded_nsec = (latest_nsec - start_nsec + cell_nsec - 1) / cell_nsec * cell_nsec;
    for (unsigned i = 0; i < workers->count; i++) {
        struct hwf_slice slept = {.start_nsec = atomic_load(&workers->items[i].progress_nsec),
                                  .end_nsec = start_nsec + workers->recorded_nsec};
        slept.lost_nsec = slept.end_nsec - slept.start_nsec;
        record(workers, i, slept, start_nsec);
    }
}

static void wake(struct hwf_workers *workers)
{
    for (struct hwf_worker *worker = workers->items; worker < workers->items + workers->count; worker++)
        if (atomic_exchange(&worker->asleep, 0))
            hwf_thread_wake_all(&worker->asleep);
}

void hwf_workers_resume(struct hwf_workers *workers)
{
    int64_t now_nsec = hwf_task_clock_nsec(), latest_nsec = latest_progress_nsec(workers);
    bool dropped = atomic_exchange(&workers->buffer_dropped, false);

    close_timeline(workers, latest_nsec);
    if (now_nsec - latest_nsec > COOLING_NSEC)
        workers->loaded_since_nsec = now_nsec;
    for (struct hwf_worker *worker = workers->items; worker < workers->items + workers->count; worker++) {
        if (dropped && worker->task.buffer) {
            atomic_fetch_sub(&workers->ready, worker->prepared);
            worker->task = worker->first_task;
            worker->prepared = worker->filled = false;
            worker->placed_bytes = 0;
        }
        atomic_store(&worker->progress_nsec, now_nsec);
        worker->seen_nsec = atomic_load(&worker->lost_nsec);
    }
    atomic_store(&workers->paused, false);
    wake(workers);
}

void hwf_workers_stop(struct hwf_workers *workers)
{
    /* In this order, since a worker that has ended can no longer be named to the scheduler. */
    set_policy(workers, SCHED_BATCH);
    workers->idle_policy = false;
    atomic_store(&workers->stop, true);
    wake(workers);
}

bool hwf_workers_ended(const struct hwf_workers *workers)
{
    return atomic_load(&workers->ended) >= workers->count;
}

void hwf_workers_join(struct hwf_workers *workers)
{
    hwf_workers_stop(workers);
    for (; workers->count > 0; workers->count--)
        pthread_join(workers->items[workers->count - 1].thread, NULL);
}

void hwf_workers_clear(struct hwf_workers *workers)
{
    hwf_workers_join(workers);
    hwf_timeline_clear(&workers->timeline);
    free(HWF_TAKE(workers->items));
    free(HWF_TAKE(workers->losses_usec));
}
