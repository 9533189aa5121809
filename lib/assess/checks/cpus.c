#include <inttypes.h>

#include "assess/checks/check.h"
#include "assess/readings.h"
#include "base/cpus.h"
#include "base/text.h"

/* Healthy CPUs touch their thermal limit for moments at a time. */
#define MIN_THROTTLED_SECONDS 60
#define MIN_THROTTLED_SHARE 0.02

/* Someone's decision rather than a fault; some sites switch it for each job. */
static bool only_smt_is_off(const struct hwf_assessment *assessment)
{
    return assessment->readings->smt_is_off &&
           assessment->facts->topology.counts.cores.value >= assessment->expected->topology.counts.cores.value;
}

/* Only offline CPUs can be named: where the firmware hides one, the kernel numbers the rest without a gap. */
static char *newly_offline(const struct hwf_topology *was, const struct hwf_topology *is)
{
    HWF_AUTO_BITMAP hwloc_bitmap_t cpus = hwloc_bitmap_dup(is->offline_cpus);

    if (cpus && was->offline_cpus && hwloc_bitmap_andnot(cpus, cpus, was->offline_cpus) < 0)
        return NULL;
    return cpus && !hwloc_bitmap_iszero(cpus) ? hwf_cpus_format(cpus) : NULL;
}

void hwf_compare_cpus(struct hwf_assessment *assessment)
{
    const struct hwf_topology *was = &assessment->expected->topology, *is = &assessment->facts->topology;
    int64_t expected = was->counts.threads.value, actual = is->counts.threads.value;

    if (!is->counts.threads.known)
        hwf_keep(assessment, HWF_CPUS_MISSING, "cpus");
    if (!is->counts.threads.known || actual >= expected)
        return;

    HWF_AUTO_FREE char *offline = newly_offline(was, is);
    bool smt_is_off = only_smt_is_off(assessment);
    hwf_report(assessment, HWF_CPUS_MISSING, smt_is_off ? HWF_STATUS_WARNING : HWF_STATUS_CRITICAL, "cpus",
               json_integer(expected), json_integer(actual),
               "%" PRId64 " CPUs are online, and %s has %" PRId64 "%s%s%s", actual, assessment->origin, expected,
               smt_is_off ? "; SMT is switched off" : "", offline ? "; offline: " : "", offline ? offline : "");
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
