#include "calibrate/cpu/interference.h"

#include <fcntl.h>

#include "base/cpus.h"

/* A scrape, a timer or a kernel thread is over sooner. */
#define JOB_AFTER_USEC (12 * HWF_MSEC)
/* /proc/stat counts hundredths of a second, so it takes three of them to tell a job from a stray count. */
#define BUSY_PERIOD_USEC (30 * HWF_MSEC)
#define BUSY_CPUS 0.5
/* On a large node, so much of all CPUs may be busy before a figure notices. */
#define HARMLESS_SHARE 0.02

static int find_neighbours(struct hwf_interference *interference, const struct hwf_step *step)
{
    if (step->benchmark->level > HWF_LEVEL_L2)
        return hwloc_bitmap_copy(interference->neighbours, interference->others);

    HWF_EACH_CPU(cpu, step->cpus) {
        HWF_AUTO_BITMAP hwloc_bitmap_t siblings =
            hwf_root_cpus(interference->root, "sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu);
        if (siblings && hwloc_bitmap_or(interference->neighbours, interference->neighbours, siblings) < 0)
            return -1;
    }
    return hwloc_bitmap_and(interference->neighbours, interference->neighbours, interference->others);
}

int hwf_interference_open(struct hwf_interference *interference, const struct hwf_root *root,
                          const struct hwf_step *step, int64_t now_usec)
{
    *interference = (struct hwf_interference){
        .root = root,
        .loadavg_fd = hwf_root_open_file(root, O_NONBLOCK, "proc/loadavg"),
        .others = hwf_root_cpus(root, "sys/devices/system/cpu/online"),
        .neighbours = hwloc_bitmap_alloc(),
        .quiet_at_usec = now_usec,
        .looked_at_usec = now_usec,
    };
    if (!interference->others)
        interference->others = hwloc_bitmap_alloc_full();
    if (!interference->others || !interference->neighbours ||
        hwloc_bitmap_andnot(interference->others, interference->others, step->cpus) < 0 ||
        find_neighbours(interference, step) < 0)
        return -ENOMEM;
    return 0;
}

void hwf_interference_close(struct hwf_interference *interference)
{
    if (interference->root)
        hwf_closep(&interference->loadavg_fd);
    hwloc_bitmap_free(interference->others);
    hwloc_bitmap_free(interference->neighbours);
    *interference = (struct hwf_interference){0};
}

/* The 2 in "0.20 0.18 0.12 2/80 11206", or 0. */
static long running_tasks(const struct hwf_interference *interference)
{
    char line[128] = "";

    if (pread(interference->loadavg_fd, line, sizeof line - 1, 0) <= 0)
        return 0;
    const char *slash = strchr(line, '/');
    const char *space = slash ? memrchr(line, ' ', slash - line) : NULL;
    long count = space ? strtol(space, NULL, 10) : 0;
    return HWF_MAX(count, 0);
}

/* Adds up user, nice and system time. CPUS is NULL for all. */
static struct hwf_busy_mark mark_busy(const struct hwf_interference *interference, hwloc_const_bitmap_t cpus,
                                      int64_t now_usec)
{
    HWF_AUTO_BUFFER struct hwf_buffer stat = {0};
    struct hwf_busy_mark mark = {.at_usec = now_usec};
    double ticks = 0;

    if ((cpus && hwloc_bitmap_iszero(cpus)) || hwf_root_read(interference->root, &stat, "proc/stat") < 0)
        return mark;
    for (const char *line = hwf_buffer_text(&stat); (line = strstr(line, "\ncpu")); line++) {
        char *rest;
        unsigned long cpu = strtoul(line + strlen("\ncpu"), &rest, 10);

        if (cpus && !hwloc_bitmap_isset(cpus, cpu))
            continue;
        for (int column = 0; column < 3; column++)
            ticks += (double)strtoull(rest, &rest, 10);
    }
    mark.busy_usec = hwf_integer((int64_t)HWF_MIN(ticks * HWF_SECOND / (double)sysconf(_SC_CLK_TCK), 1e18));
    return mark;
}

static double busy_cpus(struct hwf_busy_mark before, struct hwf_busy_mark after)
{
    if (!before.busy_usec.known || !after.busy_usec.known || after.at_usec <= before.at_usec)
        return 0;
    return (double)(after.busy_usec.value - before.busy_usec.value) / (double)(after.at_usec - before.at_usec);
}

enum hwf_other_work hwf_interference_look_before(struct hwf_interference *interference, bool loop_ran, int64_t now_usec)
{
    long ours = loop_ran ? 2 : 1;

    interference->looked_at_usec = now_usec;
    if (running_tasks(interference) > ours) {
        if (interference->recent.at_usec == 0)
            interference->recent = mark_busy(interference, NULL, now_usec);
        if (now_usec - interference->recent.at_usec < BUSY_PERIOD_USEC)
            return HWF_OTHER_WORK_BRIEF;
        if (!interference->recent.busy_usec.known ||
            busy_cpus(interference->recent, mark_busy(interference, NULL, now_usec)) > BUSY_CPUS)
            return HWF_OTHER_WORK_JOB;
        interference->count_too_high = true;
    }
    interference->recent = (struct hwf_busy_mark){0};
    interference->quiet_at_usec = now_usec;
    return HWF_OTHER_WORK_NONE;
}

static bool others_are_busy(struct hwf_interference *interference, int64_t now_usec)
{
    struct hwf_busy_mark before = interference->recent;

    if (before.at_usec != 0 && now_usec - before.at_usec < BUSY_PERIOD_USEC)
        return false;
    interference->recent = mark_busy(interference, interference->others, now_usec);
    return busy_cpus(before, interference->recent) > BUSY_CPUS;
}

/*
 * A leaky bucket, which a job fills even where it gets only half of the CPU. One long pause, such as that of a
 * hypervisor or of a quota, stops us too and does not fill it.
 */
static bool workers_are_displaced(struct hwf_interference *interference, int64_t loss_usec, int64_t interval_usec)
{
    int64_t counted_usec = HWF_MIN(loss_usec, 2 * HWF_TICK_USEC);

    interference->loss_usec =
        HWF_MAX(0, interference->loss_usec + counted_usec - HWF_MIN(interval_usec, 2 * HWF_TICK_USEC) / 5);
    return interference->loss_usec > JOB_AFTER_USEC;
}

enum hwf_other_work hwf_interference_look(struct hwf_interference *interference, struct hwf_workers_state workers,
                                          int64_t now_usec)
{
    int64_t interval_usec = now_usec - interference->looked_at_usec;
    long others = running_tasks(interference) - workers.count - 1;

    interference->looked_at_usec = now_usec;
    interference->count_too_low += others < 0 ? 1 : -1;
    bool blind = interference->count_too_high || interference->count_too_low > 0;
    if (blind && others_are_busy(interference, now_usec))
        return HWF_OTHER_WORK_JOB;
    if (!workers.filling && workers_are_displaced(interference, workers.loss_usec - workers.loop_usec, interval_usec))
        return HWF_OTHER_WORK_DISPLACED;

    /* A loop that merely woke up, as for a timer, is no excuse for a task that runs now. */
    long excused = workers.loop_usec > interval_usec / 8 ? 1 : 0;
    if (blind || others <= excused) {
        interference->quiet_at_usec = now_usec;
        return HWF_OTHER_WORK_NONE;
    }
    /* Nor is one reading after a long pause a job. */
    interference->quiet_at_usec += HWF_MAX(0, interval_usec - JOB_AFTER_USEC / 2);
    return now_usec - interference->quiet_at_usec >= JOB_AFTER_USEC ? HWF_OTHER_WORK_JOB : HWF_OTHER_WORK_BRIEF;
}

struct hwf_busy_mark hwf_interference_mark_neighbours(const struct hwf_interference *interference, int64_t now_usec)
{
    return mark_busy(interference, interference->neighbours, now_usec);
}

bool hwf_interference_neighbours_busy(const struct hwf_interference *interference, struct hwf_busy_mark mark,
                                      unsigned workers, int64_t now_usec)
{
    double harmless = HARMLESS_SHARE * (HWF_MAX(hwloc_bitmap_weight(interference->neighbours), 0) + workers);

    return busy_cpus(mark, hwf_interference_mark_neighbours(interference, now_usec)) > HWF_MAX(BUSY_CPUS, harmless);
}
