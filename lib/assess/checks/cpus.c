#include <inttypes.h>

#include "assess/checks/check.h"
#include "assess/readings.h"
#include "base/cpus.h"
#include "base/text.h"

/* Healthy CPUs touch their thermal limit for moments at a time. */
#define MIN_THROTTLED_SECONDS 60
#define MIN_THROTTLED_SHARE 0.02

/* The kernel retires threads one at a time, where an operator switches off the siblings of many cores. */
#define MAX_RETIRED_THREADS 2

/* Why fewer CPUs are someone's decision rather than a fault; NULL where nothing says so. */
static const char *decision(const struct hwf_assessment *assessment)
{
    const struct hwf_topology *was = &assessment->expected->topology, *is = &assessment->facts->topology;
    bool has_all_cores = is->counts.cores.known && is->counts.cores.value >= was->counts.cores.value;
    int64_t limit = assessment->readings->command_line.max_cpus;

    if (limit > 0 && limit < was->counts.threads.value && is->counts.threads.value >= limit)
        return "the kernel's command line limits them";
    if (was->cpu.model && is->cpu.model && strcmp(was->cpu.model, is->cpu.model) != 0)
        return "the CPU is of another model";
    if (has_all_cores && (assessment->readings->smt_is_off || is->counts.threads.value == is->counts.cores.value))
        return "SMT is switched off";
    if (has_all_cores && was->counts.threads.value - is->counts.threads.value > MAX_RETIRED_THREADS)
        return "sibling threads are switched off";
    return NULL;
}

/* Only offline CPUs can be named: where the firmware hides one, the kernel numbers the rest without a gap. */
static char *newly_offline(const struct hwf_topology *was, const struct hwf_topology *is)
{
    HWF_AUTO_BITMAP hwloc_bitmap_t cpus = hwloc_bitmap_dup(is->offline_cpus);

    if (cpus && was->offline_cpus && hwloc_bitmap_andnot(cpus, cpus, was->offline_cpus) < 0)
        return NULL;
    return cpus && !hwloc_bitmap_iszero(cpus) ? hwf_cpus_format(cpus) : NULL;
}

/* A thread that the kernel retired is not repaired by switching others off beside it. The occurrence lists them. */
static bool has_retired_cpu(struct hwf_assessment *assessment)
{
    const struct hwf_finding *earlier = hwf_earlier(assessment, HWF_CPUS_MISSING, "cpus");
    hwloc_const_bitmap_t offline = assessment->facts->topology.offline_cpus;
    HWF_AUTO_BITMAP hwloc_bitmap_t retired = NULL;

    /* A look may have caught a prolog at its first sibling. */
    if (!earlier || llabs(assessment->now.usec - earlier->since.usec) < HWF_MINUTE)
        return false;
    return earlier->severity == HWF_STATUS_CRITICAL && !earlier->cleared_at.known && earlier->occurrence && offline &&
           hwf_cpus_parse(earlier->occurrence, &retired) == 0 && hwloc_bitmap_intersects(retired, offline);
}

void hwf_compare_cpus(struct hwf_assessment *assessment)
{
    const struct hwf_topology *was = &assessment->expected->topology, *is = &assessment->facts->topology;
    /* SMT that was switched on can hide a lost core. A guest's cores are made up. */
    bool by_cores = is->counts.threads.value >= was->counts.threads.value && !is->hypervisor;
    struct hwf_integer expected = by_cores ? was->counts.cores : was->counts.threads;
    struct hwf_integer actual = by_cores ? is->counts.cores : is->counts.threads;

    if (!is->counts.threads.known || (was->counts.cores.known && !is->counts.cores.known))
        hwf_keep(assessment, HWF_CPUS_MISSING, "cpus");
    if (!actual.known || actual.value >= expected.value)
        return;

    if (hwf_keep_if_unexplainable(assessment, HWF_CPUS_MISSING, "cpus", actual.value))
        return;

    HWF_AUTO_FREE char *offline = newly_offline(was, is);
    const char *reason = decision(assessment);
    bool is_critical = !reason && (is->counts.cores.known || !was->counts.cores.known);
    struct hwf_finding *finding =
        hwf_report(assessment, HWF_CPUS_MISSING, is_critical ? HWF_STATUS_CRITICAL : HWF_STATUS_WARNING, "cpus",
                   json_integer(expected.value), json_integer(actual.value),
                   "%" PRId64 " %s are online, and %s has %" PRId64 "%s%s%s%s", actual.value,
                   by_cores ? "cores" : "CPUs", assessment->origin, expected.value, reason ? "; " : "",
                   reason ? reason : "", offline ? "; offline: " : "", offline ? offline : "");
    if (finding && reason)
        finding->remedy = HWF_REMEDY_CONFIGURE;
    else if (finding)
        hwf_text_set(&finding->occurrence, offline);
    if (has_retired_cpu(assessment))
        hwf_keep(assessment, HWF_CPUS_MISSING, "cpus");
}

/* Intel's CPUs count the time; others show their heat only by being slow. */
void hwf_check_cpu_heat(struct hwf_assessment *assessment)
{
    const struct hwf_topology *topology = &assessment->facts->topology;
    const struct hwf_readings *readings = assessment->readings;

    for (size_t i = 0; i < HWF_MIN(topology->packages.count, readings->throttled_msec.count); i++) {
        struct hwf_part_text package = hwf_part_numbered(HWF_PART_PACKAGE, topology->packages.items[i].id);
        double seconds = readings->throttled_msec.items[i] / 1000.0, uptime = readings->uptime_seconds;

        if (uptime <= 0 || seconds < MIN_THROTTLED_SECONDS || seconds < MIN_THROTTLED_SHARE * uptime)
            continue;
        /* In whole percent, so that the finding does not change with every second. */
        double percent = round(100 * fmin(seconds / uptime, 1));
        hwf_report(assessment, HWF_THROTTLED, HWF_STATUS_WARNING, package.text, json_string("none"),
                   json_string("thermal"),
                   "CPU package %s lowered its clock for %.0f%% of the time since boot, because it was too hot",
                   hwf_part_of(package.text).name, percent);
    }
}
