/* The top frequency and the scheduler's rating of each CPU, and the governor. */
#include "discover/scan.h"

#define MAX_KHZ INT64_C(100000000)

static bool is_frequency(struct hwf_integer khz)
{
    return khz.known && khz.value > 0 && khz.value < MAX_KHZ;
}

/* Lines of "kHz time", in either order. */
static int64_t highest_in_time_in_state(const struct hwf_root *root, int cpu)
{
    HWF_AUTO_FREE char *content = hwf_root_text(root, SYS_CPU "/cpu%d/cpufreq/stats/time_in_state", cpu);
    int64_t highest = 0;
    char *state, *time;

    for (char *rest = content; hwf_next_pair(&rest, ' ', &state, &time);) {
        struct hwf_integer khz = hwf_natural(state, 10);
        if (!is_frequency(khz))
            return 0;
        highest = HWF_MAX(highest, khz.value);
    }
    return highest;
}

static int64_t read_max_hz(const struct hwf_root *root, int cpu)
{
    struct hwf_integer khz = hwf_root_integer(root, SYS_CPU "/cpu%d/cpufreq/cpuinfo_max_freq", cpu);
    return 1000 * (is_frequency(khz) ? khz.value : highest_in_time_in_state(root, cpu));
}

/* A CPU without a frequency of its own takes that of the CPUs that share its clock. */
static void share_frequency(struct hwf_scan *scan, hwloc_const_bitmap_t cpus)
{
    int64_t known_hz = 0;

    HWF_EACH_CPU(cpu, cpus)
        if (cpu < scan->thread_limit)
            known_hz = HWF_MAX(known_hz, scan->threads[cpu].max_frequency_hz);
    HWF_EACH_CPU(cpu, cpus)
        if (cpu < scan->thread_limit && scan->threads[cpu].max_frequency_hz == 0)
            scan->threads[cpu].max_frequency_hz = known_hz;
}

static void fill_gaps(struct hwf_scan *scan)
{
    HWF_EACH_CPU(cpu, scan->online) {
        HWF_AUTO_BITMAP hwloc_bitmap_t related = hwf_root_cpus(scan->root, SYS_CPU "/cpu%d/cpufreq/related_cpus", cpu);
        share_frequency(scan, related);
    }
    HWF_EACH(core, scan->facts->topology.cores)
        share_frequency(scan, core->cpus);
}

static int read_governors(struct hwf_scan *scan)
{
    HWF_AUTO_STRINGS struct hwf_strings governors = {0};
    HWF_AUTO_BUFFER struct hwf_buffer joined = {0};
    unsigned before = hwf_root_failures().count;

    HWF_EACH(core, scan->facts->topology.cores) {
        HWF_AUTO_FREE char *governor = hwf_kernel_word(
            hwf_root_text(scan->root, SYS_CPU "/cpu%d/cpufreq/scaling_governor", hwloc_bitmap_first(core->cpus)));
        if (governor && hwf_strings_add_unique(&governors, governor) < 0)
            return -ENOMEM;
    }
    hwf_strings_sort(&governors);
    HWF_EACH(governor, governors) {
        hwf_buffer_join(&joined, ",", *governor);
    }
    hwf_text_set(&scan->facts->topology.cpu.governor, joined.data);
    hwf_text_set(&scan->facts->topology.settings.governor, hwf_failed_since(before) ? NULL : joined.data);
    return 0;
}

int hwf_scan_frequencies(struct hwf_scan *scan)
{
    int64_t known = 0;

    if (!scan->root)
        return 0;
    HWF_EACH_CPU(cpu, scan->online) {
        struct hwf_thread *thread = &scan->threads[cpu];
        struct hwf_integer capacity = hwf_root_integer(scan->root, SYS_CPU "/cpu%d/cpu_capacity", cpu);

        thread->capacity = capacity.value > 0 && capacity.value <= 1024 ? capacity.value : 0;
        thread->max_frequency_hz = read_max_hz(scan->root, cpu);
        known += thread->max_frequency_hz > 0;
    }
    if (known > 0 && known < scan->facts->topology.counts.threads.value)
        fill_gaps(scan);
    return read_governors(scan);
}
