#include "calibrate/idle/cpu_times.h"

#include <ctype.h>

#include "base/cpus.h"
#include "base/text.h"

/* So that the times of all CPUs still add up. */
#define MAX_CPU_USEC (INT64_MAX / HWF_CPU_LIMIT)

/* The first three columns: user, nice and system. A guest's time is part of the first two. */
static struct hwf_integer work_usec(char *columns, int64_t max_usec)
{
    double ticks = 0;

    for (int column = 0; column < 3; column++) {
        columns += strspn(columns, " ");
        if (!isdigit((unsigned char)*columns))
            return (struct hwf_integer){0};
        ticks += (double)strtoull(columns, &columns, 10);
    }
    return hwf_integer((int64_t)HWF_MIN(ticks * HWF_SECOND / (double)sysconf(_SC_CLK_TCK), (double)max_usec));
}

static void read_cpu(struct hwf_cpu_times *times, char *line)
{
    unsigned long cpu = strtoul(line, &line, 10);

    while (cpu < HWF_CPU_LIMIT && times->usec.count <= cpu && HWF_LIST_ADD(times->usec))
        continue;
    if (cpu < times->usec.count)
        times->usec.items[cpu] = work_usec(line, MAX_CPU_USEC).value;
}

void hwf_cpu_times_read(const struct hwf_root *root, struct hwf_cpu_times *times)
{
    HWF_AUTO_BUFFER struct hwf_buffer stat = {0};

    hwf_cpu_times_clear(times);
    if (hwf_root_read(root, &stat, "proc/stat") < 0)
        return;
    for (char *rest = (char *)hwf_buffer_text(&stat); hwf_text_after(rest, "cpu");) {
        char *line = rest + strlen("cpu");

        if (isdigit((unsigned char)*line))
            read_cpu(times, line);
        else
            times->total_usec = work_usec(line, INT64_MAX / 2);
        rest = strchrnul(line, '\n');
        rest += *rest == '\n';
    }
}

void hwf_cpu_times_clear(struct hwf_cpu_times *times)
{
    free(times->usec.items);
    *times = (struct hwf_cpu_times){0};
}

int64_t hwf_cpu_times_sum(const struct hwf_cpu_times *times, hwloc_const_bitmap_t cpus)
{
    int64_t usec = 0;

    for (size_t cpu = 0; cpus && cpu < times->usec.count; cpu++)
        usec += hwloc_bitmap_isset(cpus, cpu) ? times->usec.items[cpu] : 0;
    return usec;
}

int64_t hwf_cpu_times_between(const struct hwf_cpu_times *before, const struct hwf_cpu_times *after, size_t cpu)
{
    if (cpu >= before->usec.count || cpu >= after->usec.count)
        return 0;
    return HWF_MAX(after->usec.items[cpu] - before->usec.items[cpu], 0);
}
