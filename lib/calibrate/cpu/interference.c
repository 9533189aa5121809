#include "calibrate/cpu/interference.h"

#include <fcntl.h>

#include "base/cpus.h"
#include "calibrate/idle/gate.h"

/* A timer, a kernel thread and most of what agents do are over sooner. */
#define PAUSE_AFTER_USEC (12 * HWF_MSEC)
/* A job is to have the memory within 100 ms, and freeing it takes the rest. */
#define RELEASE_AFTER_USEC (40 * HWF_MSEC)
/* A step whose buffer is taken again and again leaves the node to other steps. A long step may lose it more often. */
#define MAX_RELEASES 8
#define MAX_RELEASES_PER_SECOND 4
/* Quiet outweighs work by so much: bursts do not add up, and a job that sleeps for a moment does not start anew. */
#define QUIET_WEIGHT 6
/* One reading after a pause of the whole machine, as by a hypervisor or a quota, is no job. */
#define MAX_INTERVAL_USEC (3 * HWF_TICK_USEC)

/* /proc/stat counts in these, so it takes three of them to tell work from a stray count. */
#define STAT_UNIT_USEC (10 * HWF_MSEC)
#define CHECK_PERIOD_USEC (3 * STAT_UNIT_USEC)
/* Reading it takes a millisecond on a large node, so that is done less often where it only backs up the count. */
#define BACKUP_PERIOD_USEC (4 * STAT_UNIT_USEC)
/* What is left in a CPU's bucket after two units in a row, and after four. */
#define STAT_PAUSE_USEC (9 * HWF_MSEC)
#define STAT_RELEASE_USEC (22 * HWF_MSEC)

/* So much of the CPUs that share a part may be busy before its figure notices. */
#define HARMLESS_SHARE 0.02

static int find_neighbours(struct hwf_interference *interference, const struct hwf_step *step)
{
    hwloc_bitmap_t neighbours = interference->neighbours;

    if (!step->benchmark || step->benchmark->level > HWF_LEVEL_L2)
        return hwloc_bitmap_andnot(neighbours, interference->watched, step->cpus);

    HWF_EACH_CPU(cpu, step->cpus) {
        HWF_AUTO_BITMAP hwloc_bitmap_t siblings =
            hwf_root_cpus(interference->root, "sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu);
        if (siblings && hwloc_bitmap_or(neighbours, neighbours, siblings) < 0)
            return -1;
    }
    return hwloc_bitmap_and(neighbours, neighbours, interference->watched) < 0
               ? -1
               : hwloc_bitmap_andnot(neighbours, neighbours, step->cpus);
}

static hwloc_bitmap_t online_cpus(const struct hwf_root *root)
{
    hwloc_bitmap_t cpus = hwf_root_cpus(root, "sys/devices/system/cpu/online");

    if (!cpus && (cpus = hwloc_bitmap_alloc()))
        hwloc_bitmap_set_range(cpus, 0, (int)HWF_MAX(sysconf(_SC_NPROCESSORS_CONF), 1) - 1);
    return cpus;
}

int hwf_interference_open(struct hwf_interference *interference, const struct hwf_root *root,
                          const struct hwf_step *step, int64_t now_usec)
{
    *interference = (struct hwf_interference){
        .root = root,
        .workers = hwloc_bitmap_dup(step->cpus),
        .watched = online_cpus(root),
        .housekeeping = step->housekeeping_cpus ? hwloc_bitmap_dup(step->housekeeping_cpus) : hwloc_bitmap_alloc(),
        .neighbours = hwloc_bitmap_alloc(),
        .looked_at_usec = now_usec,
        .releases_left = MAX_RELEASES + MAX_RELEASES_PER_SECOND * (step->duration_usec / HWF_SECOND),
        .count.fd = root ? hwf_root_open_file(root, O_NONBLOCK, "proc/loadavg") : -1,
    };
    if (!interference->workers || !interference->watched || !interference->housekeeping || !interference->neighbours ||
        hwloc_bitmap_andnot(interference->watched, interference->watched, interference->housekeeping) < 0 ||
        hwloc_bitmap_or(interference->watched, interference->watched, step->cpus) < 0 ||
        find_neighbours(interference, step) < 0)
        return -ENOMEM;
    interference->burst_usec = hwf_gate_burst_usec(hwloc_bitmap_weight(interference->watched));
    interference->load.busy_usec =
        calloc(hwloc_bitmap_last(interference->watched) + 2, sizeof *interference->load.busy_usec);
    interference->loss_usec = calloc(hwloc_bitmap_weight(step->cpus) + 1, sizeof *interference->loss_usec);
    return interference->load.busy_usec && interference->loss_usec ? 0 : -ENOMEM;
}

void hwf_interference_close(struct hwf_interference *interference)
{
    if (interference->root)
        hwf_closep(&interference->count.fd);
    hwloc_bitmap_free(interference->workers);
    hwloc_bitmap_free(interference->watched);
    hwloc_bitmap_free(interference->housekeeping);
    hwloc_bitmap_free(interference->neighbours);
    hwf_cpu_times_clear(&interference->count.times);
    hwf_cpu_times_clear(&interference->load.times);
    free(interference->load.busy_usec);
    free(interference->loss_usec);
    *interference = (struct hwf_interference){0};
}

/* The 2 in "0.20 0.18 0.12 2/80 11206", or 0. */
static long running_tasks(int fd)
{
    char line[128] = "";

    if (pread(fd, line, sizeof line - 1, 0) <= 0)
        return 0;
    const char *slash = strchr(line, '/');
    const char *space = slash ? memrchr(line, ' ', slash - line) : NULL;
    long count = space ? strtol(space, NULL, 10) : 0;
    return HWF_MIN(HWF_MAX(count, 0), INT32_MAX);
}

static bool has_housekeeping(const struct hwf_interference *interference)
{
    return !hwloc_bitmap_iszero(interference->housekeeping);
}

/* With housekeeping, a count that was too high once is still of use, since several tasks may share a CPU there. */
static bool count_is_useless(const struct hwf_interference *interference)
{
    return interference->count.too_low > 0 || interference->count.too_high > (has_housekeeping(interference) ? 1U : 0);
}

/* The fewest tasks of a period ran throughout it. They are ignored as far as they cannot have run on watched CPUs. */
static void ignore_tasks(struct hwf_interference *interference, const struct hwf_cpu_times *times, int64_t period_usec)
{
    struct hwf_task_count *count = &interference->count;
    int64_t watched_usec = 0;
    long polling = 0;

    HWF_EACH_CPU(cpu, interference->watched)
        watched_usec += hwf_cpu_times_between(&count->times, times, cpu);
    HWF_EACH_CPU(cpu, interference->housekeeping)
        polling += 2 * hwf_cpu_times_between(&count->times, times, cpu) > period_usec;

    bool unexplained = count->fewest > HWF_MAX(polling, count->ignored) && watched_usec <= STAT_UNIT_USEC;
    long ignored = unexplained ? count->fewest : HWF_MIN(count->fewest, polling);
    count->too_high += unexplained;
    if (ignored > count->ignored && ignored == count->fewest)
        count->lasting_usec = count->work_usec = 0;
    count->ignored = HWF_MAX(count->ignored, ignored);
}

/* While no worker runs, /proc/stat tells whether the TASKS are real. */
static void check_count(struct hwf_interference *interference, long tasks, int64_t now_usec)
{
    struct hwf_task_count *count = &interference->count;
    HWF_CLEANUP(hwf_cpu_times_clear) struct hwf_cpu_times times = {0};
    bool is_first = count->times_at_usec == 0;

    count->fewest = is_first ? tasks : HWF_MIN(count->fewest, tasks);
    if (!is_first && now_usec - count->times_at_usec < CHECK_PERIOD_USEC)
        return;
    hwf_cpu_times_read(interference->root, &times);
    if (!is_first && times.total_usec.known && count->times.total_usec.known)
        ignore_tasks(interference, &times, now_usec - count->times_at_usec);
    HWF_SWAP(count->times, times);
    count->times_at_usec = now_usec;
    count->fewest = tasks;
    count->checked = !is_first;
}

/* The running tasks that are not the workers' or the coordinator's. */
static long read_count(struct hwf_task_count *count, struct hwf_workers_state workers)
{
    long tasks = running_tasks(count->fd) - workers.count - 1;
    bool workers_are_counted = workers.count == 0 || (!workers.filling && !workers.paused);

    if (!workers.paused)
        count->too_low += tasks < 0 ? 1 : -1;
    if (workers_are_counted) {
        count->ignored = HWF_MAX(HWF_MIN(count->ignored, tasks), 0);
        count->was_exact |= tasks == 0;
    }
    return tasks;
}

static enum hwf_other_work look_at_count(struct hwf_interference *interference, struct hwf_workers_state workers,
                                         int64_t interval_usec, int64_t now_usec)
{
    struct hwf_task_count *count = &interference->count;
    long tasks = read_count(count, workers);
    /* A loop that merely woke up, as for a timer, is no excuse for a task that runs now. */
    long excused = (workers.loop_usec + interval_usec * 7 / 8) / interval_usec;
    long others = count_is_useless(interference) ? 0 : HWF_MAX(tasks - excused - count->ignored, 0);
    int64_t counted_usec = HWF_MIN(interval_usec, MAX_INTERVAL_USEC);

    count->lasting_usec += others > 0 ? counted_usec : -QUIET_WEIGHT * counted_usec;
    count->lasting_usec = HWF_MIN(HWF_MAX(count->lasting_usec, 0), RELEASE_AFTER_USEC);
    count->work_usec = count->lasting_usec > 0 ? count->work_usec + others * counted_usec : 0;

    bool in_doubt = has_housekeeping(interference) || !count->was_exact;
    if (in_doubt && workers.count == 0 && count->lasting_usec > 0)
        check_count(interference, tasks, now_usec);
    else
        count->times_at_usec = 0;
    bool undecided = count->times_at_usec != 0 && !count->checked;

    if (count->lasting_usec == 0)
        return HWF_OTHER_WORK_NONE;
    if (count->work_usec > interference->burst_usec && count->lasting_usec >= PAUSE_AFTER_USEC && !in_doubt)
        return HWF_OTHER_WORK_JOB;
    if (count->lasting_usec >= RELEASE_AFTER_USEC && !undecided)
        return HWF_OTHER_WORK_RELEASE;
    return count->lasting_usec >= PAUSE_AFTER_USEC ? HWF_OTHER_WORK_PAUSE : HWF_OTHER_WORK_BRIEF;
}

/* A leaky bucket, which loses LEAK_USEC in a period with work, and the whole period in one without. */
static int64_t fill_bucket(int64_t level_usec, int64_t work_usec, int64_t period_usec, int64_t leak_usec)
{
    return HWF_MAX(level_usec + (work_usec > 0 ? work_usec - leak_usec : -period_usec), 0);
}

/* A job keeps one CPU busy, or wanders among them. Bursts on a large node do the latter too, so that counts half. */
static void weigh_load(struct hwf_interference *interference, const struct hwf_cpu_times *times, bool paused,
                       int64_t period_usec)
{
    const int64_t full_usec = STAT_RELEASE_USEC + STAT_UNIT_USEC / 2;
    struct hwf_cpu_load *load = &interference->load;
    int64_t all_usec = 0;

    load->worst_usec = 0;
    HWF_EACH_CPU(cpu, interference->watched) {
        int64_t work_usec = hwf_cpu_times_between(&load->times, times, cpu), *level = &load->busy_usec[cpu];

        if (!load->workers_ran || !hwloc_bitmap_isset(interference->workers, cpu)) {
            *level = HWF_MIN(fill_bucket(*level, work_usec, period_usec, period_usec / 3), full_usec);
            all_usec += work_usec;
        } else if (!paused) {
            *level = 0;
        }
        load->worst_usec = HWF_MAX(load->worst_usec, *level);
    }
    load->total_usec =
        HWF_MIN(fill_bucket(load->total_usec, all_usec, period_usec, period_usec * 2 / 3), 2 * full_usec);
    load->worst_usec = HWF_MAX(load->worst_usec, load->total_usec / 2);
}

static enum hwf_other_work look_at_load(struct hwf_interference *interference, struct hwf_workers_state workers,
                                        int64_t now_usec)
{
    struct hwf_cpu_load *load = &interference->load;
    bool is_urgent = count_is_useless(interference) || load->worst_usec >= STAT_PAUSE_USEC;

    load->workers_ran |= workers.count > 0;
    if (!is_urgent && interference->count.ignored == 0) {
        load->times_at_usec = 0;
    } else if (now_usec - load->times_at_usec >= (is_urgent ? STAT_UNIT_USEC : BACKUP_PERIOD_USEC)) {
        HWF_CLEANUP(hwf_cpu_times_clear) struct hwf_cpu_times times = {0};

        hwf_cpu_times_read(interference->root, &times);
        if (load->times_at_usec != 0)
            weigh_load(interference, &times, workers.paused, now_usec - load->times_at_usec);
        HWF_SWAP(load->times, times);
        load->times_at_usec = now_usec;
        load->workers_ran = workers.count > 0;
    }
    return load->worst_usec >= STAT_RELEASE_USEC ? HWF_OTHER_WORK_RELEASE
           : load->worst_usec >= STAT_PAUSE_USEC ? HWF_OTHER_WORK_PAUSE
                                                 : HWF_OTHER_WORK_NONE;
}

/* Once the worker on CPU sleeps, /proc/stat shows whether a job took its place. */
static enum hwf_other_work suspect_cpu(struct hwf_interference *interference, int cpu, int64_t loss_usec)
{
    struct hwf_cpu_load *load = &interference->load;

    if (loss_usec > 2 * PAUSE_AFTER_USEC || !hwf_root_exists(interference->root, "proc/stat"))
        return HWF_OTHER_WORK_DISPLACED;
    load->busy_usec[cpu] = STAT_RELEASE_USEC - STAT_UNIT_USEC / 2;
    load->worst_usec = HWF_MAX(load->worst_usec, load->busy_usec[cpu]);
    return HWF_OTHER_WORK_PAUSE;
}

/*
 * For losses that the count does not explain. Each worker has a leaky bucket of its own, which a job fills even where
 * it gets only half of the CPU, and which bursts on different CPUs do not, however many there are.
 */
static enum hwf_other_work look_at_losses(struct hwf_interference *interference, struct hwf_workers_state workers,
                                          bool explained, int64_t interval_usec)
{
    enum hwf_other_work worst = HWF_OTHER_WORK_NONE;
    int64_t leak_usec = HWF_MIN(interval_usec, 2 * HWF_TICK_USEC) / 5;
    size_t worker = 0;

    if (!workers.losses_usec || workers.filling || workers.paused)
        return HWF_OTHER_WORK_NONE;
    HWF_EACH_CPU(cpu, interference->workers) {
        int64_t lost_usec = explained ? 0 : workers.losses_usec[worker] - workers.loop_usec;
        int64_t gain_usec = HWF_MIN(HWF_MAX(lost_usec, 0), 2 * HWF_TICK_USEC) - leak_usec;
        int64_t *level = &interference->loss_usec[worker++];

        *level = HWF_MIN(HWF_MAX(*level + gain_usec, 0), 3 * PAUSE_AFTER_USEC);
        if (gain_usec > 0 && *level > PAUSE_AFTER_USEC && worst != HWF_OTHER_WORK_DISPLACED)
            worst = suspect_cpu(interference, cpu, *level);
    }
    return worst;
}

static enum hwf_other_work escalate(struct hwf_interference *interference, enum hwf_other_work seen, int64_t now_usec)
{
    enum hwf_other_work before = interference->seen;

    if (before < HWF_OTHER_WORK_PAUSE)
        interference->paused_at_usec = now_usec;
    else if (seen != HWF_OTHER_WORK_NONE)
        seen = HWF_MAX(seen, before);
    interference->releases_left -= before < HWF_OTHER_WORK_RELEASE && seen == HWF_OTHER_WORK_RELEASE;

    bool too_long = now_usec - interference->paused_at_usec > interference->burst_usec;
    if (seen >= HWF_OTHER_WORK_PAUSE && (too_long || interference->releases_left < 0))
        seen = HWF_MAX(seen, HWF_OTHER_WORK_JOB);
    return interference->seen = seen;
}

enum hwf_other_work hwf_interference_look(struct hwf_interference *interference, struct hwf_workers_state workers,
                                          int64_t now_usec)
{
    int64_t interval_usec = HWF_MAX(now_usec - interference->looked_at_usec, 1);
    enum hwf_other_work by_count = look_at_count(interference, workers, interval_usec, now_usec);
    enum hwf_other_work by_load = look_at_load(interference, workers, now_usec);
    enum hwf_other_work by_loss = look_at_losses(interference, workers, by_count != HWF_OTHER_WORK_NONE, interval_usec);

    interference->looked_at_usec = now_usec;
    return escalate(interference, HWF_MAX(HWF_MAX(by_count, by_load), by_loss), now_usec);
}

enum hwf_other_work hwf_interference_look_before(struct hwf_interference *interference, bool loop_ran, int64_t now_usec)
{
    int64_t interval_usec = HWF_MAX(now_usec - interference->looked_at_usec, 1);

    return hwf_interference_look(
        interference, (struct hwf_workers_state){.paused = true, .loop_usec = loop_ran ? interval_usec : 0}, now_usec);
}

struct hwf_busy_mark hwf_interference_mark_neighbours(const struct hwf_interference *interference, int64_t now_usec)
{
    HWF_CLEANUP(hwf_cpu_times_clear) struct hwf_cpu_times times = {0};

    if (!hwloc_bitmap_iszero(interference->neighbours))
        hwf_cpu_times_read(interference->root, &times);
    return (struct hwf_busy_mark){
        .at_usec = now_usec,
        .busy_usec = {.known = times.total_usec.known, .value = hwf_cpu_times_sum(&times, interference->neighbours)}};
}

double hwf_interference_neighbour_load(const struct hwf_interference *interference, struct hwf_busy_mark mark,
                                       int64_t now_usec)
{
    struct hwf_busy_mark now = hwf_interference_mark_neighbours(interference, now_usec);
    int cpus = hwloc_bitmap_weight(interference->neighbours) + hwloc_bitmap_weight(interference->workers);

    if (!mark.busy_usec.known || !now.busy_usec.known || now_usec <= mark.at_usec)
        return 0;
    double load =
        (double)(now.busy_usec.value - mark.busy_usec.value - STAT_UNIT_USEC) / (double)(now_usec - mark.at_usec);
    return load > HARMLESS_SHARE * cpus ? load : 0;
}
