#include "calibrate/settings.h"
#include "model/benchmark.h"
#include "model/part.h"

static const char *const mode_names[] = {"idle", "now", "off", NULL};

#define SETTING(member) offsetof(struct hwf_calibration_settings, member)

const struct hwf_setting hwf_calibration_settings_table[] = {
    {"mode", HWF_SETTING_CHOICE, SETTING(mode), "idle",
     "When to measure: idle in the gaps between jobs, now also at once after the start, or off for only when asked.",
     mode_names},
    {"idle-after", HWF_SETTING_DURATION, SETTING(idle_after_usec), "30s",
     "How long the node must have been idle before it is measured."},
    {"idle-load", HWF_SETTING_PERCENT, SETTING(idle_load), "25%",
     "The share of one core that an idle node may use, for its monitoring and its timers."},
    {"cpus", HWF_SETTING_CPUS, SETTING(cpus), NULL,
     "The CPUs that benchmarks may use, like 0-63; empty for all that the daemon was given."},
    {"housekeeping-cpus", HWF_SETTING_CPUS, SETTING(housekeeping_cpus), NULL,
     "CPUs that are busy for ever, like 0-1: their work is no job, and their cores are not measured."},
    {"max-memory", HWF_SETTING_SIZE, SETTING(max_memory_bytes), "0",
     "The most memory that a benchmark may take, like 2GiB; 0 for up to half of what is free."},
    {"max-age", HWF_SETTING_DURATION, SETTING(max_age_usec), "7d",
     "The age at which a result is stale and is measured again; 0 for never."},
    {"stagger", HWF_SETTING_DURATION, SETTING(stagger_usec), "10min",
     "The time over which the nodes of a fleet spread out their measuring; for first results, idle-after at most."},
    {"accelerators", HWF_SETTING_SWITCH, SETTING(accelerators), "yes",
     "Whether GPUs and other accelerators are measured without being named."},
    {"repeat", HWF_SETTING_SWITCH, SETTING(repeat), "yes",
     "Whether the daemon measures the main figures again, seconds or hours apart, until the windows agree."},
    {0},
};

static int check_benchmark(const char *name, struct hwf_error *error)
{
    const struct hwf_benchmark *row = hwf_find_row(hwf_benchmarks, sizeof *row, name, "benchmark", error);

    return !row                       ? -EINVAL
           : hwf_benchmark_find(name) ? 0
                                      : HWF_FAIL(error, -EINVAL, "write the benchmark as '%s'", row->name);
}

#define REQUEST(member) offsetof(struct hwf_calibration_request, member)

const struct hwf_setting hwf_calibration_request_table[] = {
    {"quick", HWF_SETTING_SWITCH, REQUEST(quick), NULL, "Measure the six figures of the summary alone."},
    {"repeat", HWF_SETTING_SWITCH, REQUEST(repeat), NULL,
     "Take more than one look: measure the main figures again every few seconds, until the windows agree."},
    {"only", HWF_SETTING_WORDS, REQUEST(only), NULL, "Measure these benchmarks alone, such as memory_read,clock.",
     .check = check_benchmark},
    {"device", HWF_SETTING_WORDS, REQUEST(devices), NULL,
     "Measure these devices alone: node, numa:N, core:N, gpu:ADDRESS, opencl:P.D or pim.",
     .check = hwf_part_check_measured},
    {"within", HWF_SETTING_DURATION, REQUEST(within_usec), NULL,
     "Measure what is missing or stale, the summary first, and end within this time, or when there is other work.",
     .minimum = "100ms"},
    {"sustained", HWF_SETTING_DURATION, REQUEST(sustained_usec), NULL,
     "Keep up the load for this long, and show how the figures change.", .minimum = "1s", .maximum = "7d"},
    {"job", HWF_SETTING_TEXT, REQUEST(job), NULL,
     "With within: the batch job whose prolog or epilog this is; by default $SLURM_JOB_ID or $PBS_JOBID."},
    {"cancel", HWF_SETTING_SWITCH, REQUEST(cancel), NULL, "End the run that was asked for earlier."},
    {0},
};
