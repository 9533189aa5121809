#include "calibrate/cpu/run.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/pages.h"
#include "base/text.h"
#include "calibrate/cpu/interference.h"
#include "calibrate/cpu/method.h"
#include "calibrate/cpu/placement.h"
#include "calibrate/cpu/workers.h"

/* How often a step that is past its duration asks whether it has enough: that may mean reading /proc/stat. */
#define VERDICT_PERIOD_USEC (20 * HWF_MSEC)
/* For how long the memory waits for stopped workers, which would otherwise fault some of it in again. */
#define GRACE_USEC (4 * HWF_MSEC)
/* From a pause until the memory is back. A job has run for 12 ms by then, and is promised 100. */
#define MEMORY_BACK_USEC (65 * HWF_MSEC)
/* Far more than the coordinator takes, which on a slow machine spoils every other cell of a lone worker. */
#define EVICTING_LOSS 0.2
/* The share of the neighbours' load that the count of tasks must have seen, for cells that it passed to be clean. */
#define MIN_SEEN_LOAD 0.3

struct run {
    struct hwf_workers workers;
    struct hwf_step *step;
    const struct hwf_step_setting *setting;
    struct hwf_step_report *report;
    struct hwf_interference interference;
    int64_t loop_usec; /* its CPU time at the last look */
    int64_t ramp_usec;
    struct hwf_busy_mark neighbours_at_start; /* of the cells since the latest pause */
    struct hwf_selection selection;
    size_t graded[HWF_GRADE_COUNT]; /* how many cells before the selection's end have each grade */
};

static void sleep_usec(int64_t usec)
{
    nanosleep(&(struct timespec){.tv_nsec = usec * HWF_NSEC_PER_USEC}, NULL);
}

/* Like all that follows, these return whether the step goes on. */
static bool end(struct run *run, enum hwf_step_status status, const char *reason)
{
    run->report->status = status;
    hwf_error_set(&run->report->reason, "%s", reason);
    return false;
}

static bool succeeded(struct run *run, int result)
{
    if (result < 0)
        run->report->status = HWF_STEP_FAILED;
    return result >= 0;
}

static int64_t loop_ran_usec(struct run *run)
{
    int64_t before_usec = run->loop_usec;

    run->loop_usec = hwf_sources_cpu_usec(run->setting->sources);
    return run->loop_usec - before_usec;
}

/* Also for a buffer that the step before has left, where no worker has started yet. */
static void release_buffer(struct run *run)
{
    if (run->workers.count == 0)
        hwf_cpu_buffer_clear(run->setting->buffer);
    else if (!atomic_exchange(&run->workers.buffer_dropped, true))
        hwf_cpu_buffer_drop(run->setting->buffer);
}

/* A buffer that takes long to free, as with few CPUs or small pages, goes back before the watch asks for it. */
static void release_slow_buffer(struct run *run)
{
    const struct hwf_cpu_buffer *buffer = run->setting->buffer;
    int64_t paused_usec = run->interference.looked_at_usec - run->interference.paused_at_usec;

    if (atomic_load(&run->workers.buffer_dropped) ||
        paused_usec + hwf_pages_release_usec(buffer->data_bytes, buffer->small_pages) < MEMORY_BACK_USEC)
        return;
    run->interference.releases_left--;
    release_buffer(run);
}

static bool react(struct run *run, enum hwf_other_work seen)
{
    if (atomic_load(run->setting->cancel))
        return end(run, HWF_STEP_CANCELLED, "it was cancelled");
    if (!run->step->yield)
        return true;
    if (seen == HWF_OTHER_WORK_JOB)
        return end(run, HWF_STEP_YIELDED, "other work is running");
    if (seen == HWF_OTHER_WORK_DISPLACED)
        return end(run, HWF_STEP_YIELDED, "other work or the hypervisor took a measured CPU");

    if (seen >= HWF_OTHER_WORK_PAUSE && run->workers.count > 0)
        hwf_workers_pause(&run->workers);
    if (seen == HWF_OTHER_WORK_PAUSE && run->setting->buffer->data)
        release_slow_buffer(run);
    if (seen == HWF_OTHER_WORK_RELEASE)
        release_buffer(run);
    if (seen == HWF_OTHER_WORK_NONE && atomic_load(&run->workers.paused) && hwf_workers_awake(&run->workers) == 0)
        hwf_workers_resume(&run->workers);
    return true;
}

static bool tick(struct run *run)
{
    struct hwf_workers *workers = &run->workers;
    int64_t before_usec = run->interference.looked_at_usec;

    sleep_usec(HWF_TICK_USEC);
    int64_t now_nsec = hwf_task_clock_nsec();
    struct hwf_workers_state state = {
        .count = hwf_workers_awake(workers),
        .filling = !hwf_workers_have_begun(workers),
        .paused = atomic_load(&workers->paused),
        .losses_usec = hwf_workers_losses_usec(workers, now_nsec),
        .loop_usec = loop_ran_usec(run),
    };
    enum hwf_other_work seen = hwf_interference_look(&run->interference, state, now_nsec / HWF_NSEC_PER_USEC);

    if (seen != HWF_OTHER_WORK_NONE && !hwloc_bitmap_iszero(run->interference.neighbours))
        hwf_workers_mark_crowded(workers, before_usec * HWF_NSEC_PER_USEC, now_nsec);
    return react(run, seen);
}

static bool find_memory(struct run *run)
{
    struct hwf_step *step = run->step;
    int64_t free_bytes = step->buffer_bytes > 0 ? hwf_placement_free_bytes(run->setting->root, step) : 0;

    if (free_bytes < step->min_bytes) {
        hwf_error_set(&run->report->reason, "too little memory is free for %s, which takes %s",
                      hwf_step_label(step).text, hwf_format_bytes(step->min_bytes).text);
        run->report->status = HWF_STEP_BUSY;
        return false;
    }
    /* Not all that is free: one size for step after step keeps the pages, and the figures comparable. */
    if (free_bytes < step->buffer_bytes)
        step->buffer_bytes = step->min_bytes;
    return true;
}

static bool await_quiet(struct run *run)
{
    loop_ran_usec(run);
    if (hwf_interference_open(&run->interference, run->setting->root, run->step, hwf_monotonic_usec()) < 0)
        return succeeded(run, HWF_NO_MEMORY(&run->report->reason));

    /* Even a step that does not yield has to learn which tasks are the housekeeping CPUs'. */
    while (run->step->yield || run->step->housekeeping_cpus) {
        int64_t now_usec = hwf_monotonic_usec();
        enum hwf_other_work seen = hwf_interference_look_before(&run->interference, loop_ran_usec(run) > 0, now_usec);

        if (seen == HWF_OTHER_WORK_NONE || (!run->step->yield && seen >= HWF_OTHER_WORK_RELEASE))
            break;
        if (run->step->yield && now_usec > run->setting->keeps_buffer_until_usec)
            release_buffer(run);
        if (!react(run, seen))
            return false;
        sleep_usec(HWF_TICK_USEC);
    }
    return react(run, HWF_OTHER_WORK_NONE);
}

/* For how long a core must work until its governor has raised the clock. Hardware that decides alone takes less. */
static int64_t governor_ramp_usec(const struct hwf_root *root, int cpu)
{
    static const struct {
        const char *governor;
        int64_t usec;
    } ramps[] = {
        {"schedutil", 100 * HWF_MSEC},    /* follows a mean of the load with a half-life of 32 ms */
        {"ondemand", 40 * HWF_MSEC},      /* jumps at its first sample under full load */
        {"conservative", 200 * HWF_MSEC}, /* climbs by 5% at each sample */
    };
    HWF_AUTO_FREE char *governor = hwf_root_text(root, "sys/devices/system/cpu/cpu%d/cpufreq/scaling_governor", cpu);

    for (size_t i = 0; i < HWF_COUNT(ramps); i++)
        if (hwf_text_equal(governor, ramps[i].governor))
            return ramps[i].usec;
    return 0;
}

static bool start_workers(struct run *run)
{
    const struct hwf_step_setting *setting = run->setting;
    struct hwf_error *error = &run->report->reason;

    run->ramp_usec = governor_ramp_usec(setting->root, hwloc_bitmap_first(run->step->cpus));
    if (hwf_task_needs_buffer(run->step->benchmark->work) &&
        !succeeded(run, hwf_cpu_buffer_prepare(setting->buffer, setting->root, run->step, error)))
        return false;
    return succeeded(run, hwf_workers_start(&run->workers, run->step, setting->kernel, setting->buffer, error));
}

/* At first and after each pause, once the buffer is filled. */
static bool begin_when_ready(struct run *run)
{
    if (atomic_load(&run->workers.paused) || !hwf_workers_ready(&run->workers))
        return true;
    if (hwf_cpu_buffer_inspect(run->setting->buffer, run->setting->root, run->step, &run->report->reason) < 0) {
        run->report->status = HWF_STEP_BUSY;
        return false;
    }
    run->neighbours_at_start = hwf_interference_mark_neighbours(&run->interference, hwf_monotonic_usec());
    hwf_workers_begin(&run->workers, run->ramp_usec);
    return true;
}

static void grade_new_cells(struct run *run)
{
    for (size_t cells = hwf_workers_cells(&run->workers); run->selection.end < cells; run->selection.end++)
        run->graded[hwf_timeline_grade(&run->workers.timeline, run->selection.end)]++;
}

/* Whether NEEDED cells can be trusted. Either way, selects the best that there are. */
static bool select_cells(struct run *run, size_t needed)
{
    size_t clean = run->graded[HWF_GRADE_CLEAN], crowded = run->graded[HWF_GRADE_CROWDED];

    /* Whatever took the core has also emptied the cache, and a large one refills for many cells. */
    bool evicted = run->step->benchmark->level == HWF_LEVEL_L3 &&
                   hwf_timeline_lost_share(&run->workers.timeline, run->selection.end) > EVICTING_LOSS;
    needed = HWF_MAX(needed, 1);
    run->selection.worst = HWF_GRADE_STOLEN;
    if (clean + crowded < needed || evicted)
        return false;

    run->selection.worst = clean >= needed ? HWF_GRADE_CLEAN : HWF_GRADE_CROWDED;
    /* A step that yields has the time to wait for clean cells. */
    if (clean < needed && run->step->yield)
        return false;
    double load = hwf_interference_neighbour_load(&run->interference, run->neighbours_at_start, hwf_monotonic_usec());
    return load == 0 || (clean >= needed && crowded >= MIN_SEEN_LOAD * HWF_MIN(load, 1) * (clean + crowded));
}

static bool give_up_on_quiet(struct run *run)
{
    const char *reason = run->selection.worst == HWF_GRADE_STOLEN
                             ? "other work kept taking the measured CPUs"
                             : "other work ran on CPUs that share a core or memory with the measured ones";

    if (run->step->yield)
        return end(run, HWF_STEP_YIELDED, reason);
    run->report->disturbed = true;
    hwf_error_set(&run->report->reason, "%s", reason);
    return true;
}

static bool measure(struct run *run)
{
    const struct hwf_timeline *timeline = &run->workers.timeline;
    size_t least = hwf_timeline_min_cells(timeline, run->step->benchmark);
    int64_t verdict_at_usec = 0;

    while (tick(run)) {
        if (!hwf_workers_have_begun(&run->workers) && !begin_when_ready(run))
            return false;
        if (atomic_load(&run->workers.paused) || !hwf_workers_have_begun(&run->workers))
            continue;
        grade_new_cells(run);
        if (run->selection.end == timeline->capacity)
            return select_cells(run, least) || give_up_on_quiet(run);
        if (run->selection.end < timeline->planned || run->interference.looked_at_usec < verdict_at_usec)
            continue;
        if (select_cells(run, 2 * least))
            return true;
        verdict_at_usec = run->interference.looked_at_usec + VERDICT_PERIOD_USEC;
    }
    return false;
}

static void add_result(struct run *run, struct hwf_result result, int worker, bool wrong)
{
    struct hwf_selection cells = run->selection;
    struct hwf_rate rate = {.value = NAN, .spread = NAN};

    /* A worker's own figure leaves out the cells that were stolen from it, even where the step's cannot. */
    if (worker != HWF_ALL_WORKERS)
        cells.worst = HWF_MIN(cells.worst, HWF_GRADE_CROWDED);
    if (run->report->status == HWF_STEP_DONE)
        rate = hwf_timeline_figure(&run->workers.timeline, run->step->benchmark, cells, worker);
    else if (!wrong)
        return;
    result.value = hwf_number(wrong ? NAN : rate.value);
    result.spread = hwf_number(rate.spread);
    result.samples = hwf_integer(rate.samples);
    result.verified = hwf_flag(!wrong);
    hwf_step_report_add(run->report, &result);
}

/* Of a step that is not done, the wrong answers alone. */
static void add_results(struct run *run, unsigned workers)
{
    const struct hwf_step *step = run->step;
    const struct hwf_step_setting *setting = run->setting;
    struct hwf_short_text method =
        (setting->buffer->small_pages ? hwf_benchmark_small_page_method : hwf_benchmark_method)(step->benchmark,
                                                                                                setting->features);
    HWF_AUTO_BITMAP hwloc_bitmap_t cpu = hwloc_bitmap_alloc();
    struct hwf_result result = hwf_step_key(step);
    bool wrong = false;

    /* A throttled worker looks disturbed too, and the quota is the cause. */
    run->report->disturbed &= !step->throttled;
    result.quality = step->throttled          ? HWF_QUALITY_LIMITED
                     : run->report->disturbed ? HWF_QUALITY_DISTURBED
                                              : HWF_QUALITY_GOOD;
    result.cpus = step->cpus;
    result.partial = step->partial;
    result.unit = (char *)step->benchmark->unit;
    result.method = method.text;
    result.measured_at = hwf_time_now();
    result.windows = hwf_integer(1);
    for (unsigned i = 0; i < workers; i++)
        wrong |= run->workers.items[i].wrong;
    add_result(run, result, HWF_ALL_WORKERS, wrong);

    result.device = NULL;
    result.cpus = cpu;
    result.partial = false;
    for (unsigned i = 0; cpu && i < workers; i++) {
        hwloc_bitmap_only(cpu, run->workers.items[i].cpu);
        add_result(run, result, (int)i, run->workers.items[i].wrong);
    }
}

/* A job may be waiting for the memory, so that goes first, whether or not the workers get a turn to end. */
static void abandon(struct run *run)
{
    int64_t deadline_usec = hwf_monotonic_usec() + GRACE_USEC;

    hwf_workers_stop(&run->workers);
    while (!hwf_workers_ended(&run->workers) && hwf_monotonic_usec() < deadline_usec)
        sleep_usec(GRACE_USEC / 16);
    atomic_store(&run->workers.buffer_dropped, true);
    hwf_cpu_buffer_drop(run->setting->buffer);
}

void hwf_step_run(const struct hwf_step *step, const struct hwf_step_setting *setting, struct hwf_step_report *ret)
{
    struct hwf_step sized = *step;
    struct run run = {
        .step = &sized, .setting = setting, .report = ret, .selection.sustained = step->duration_usec > 0};

    bool done = find_memory(&run) && await_quiet(&run) && start_workers(&run) && measure(&run);
    unsigned workers = run.workers.count;
    if (!done)
        abandon(&run);
    hwf_workers_join(&run.workers);
    add_results(&run, workers);
    if (!done)
        hwf_cpu_buffer_clear(setting->buffer);
    hwf_workers_clear(&run.workers);
    hwf_interference_close(&run.interference);
}
