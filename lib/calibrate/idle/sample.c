#include "calibrate/idle/sample.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/source.h"
#include "base/text.h"

#define SUPPLIES "sys/class/power_supply"

bool hwf_is_inhibited(const char *const directories[HWF_INHIBIT_PLACES], struct hwf_error *reason)
{
    struct stat status;

    for (size_t i = 0; i < HWF_INHIBIT_PLACES; i++) {
        HWF_AUTO_FREE char *path = directories[i] ? hwf_text_format("%s/" HWF_INHIBIT_NAME, directories[i]) : NULL;
        if (path && hwf_source_enter(path) >= 0 && lstat(path, &status) == 0) {
            hwf_error_set(reason, "the inhibit file %s exists", path);
            return true;
        }
    }
    return false;
}

static bool supply_says(const struct hwf_root *root, const char *supply, const char *attribute, const char *word)
{
    HWF_AUTO_FREE char *text = hwf_root_text(root, SUPPLIES "/%s/%s", supply, attribute);

    return hwf_text_equal(text, word);
}

static bool on_battery(const struct hwf_root *root, struct hwf_error *reason)
{
    HWF_AUTO_STRINGS struct hwf_strings supplies = hwf_root_list(root, SUPPLIES);
    bool discharging = false;

    HWF_EACH(supply, supplies) {
        /* A mouse has a battery too. */
        if (supply_says(root, *supply, "scope", "Device"))
            continue;
        if (supply_says(root, *supply, "type", "Battery") || supply_says(root, *supply, "type", "UPS"))
            discharging |= supply_says(root, *supply, "status", "Discharging");
        else if (supply_says(root, *supply, "online", "1"))
            return false;
    }
    if (discharging)
        hwf_error_set(reason, "the machine runs on its battery");
    return discharging;
}

static int64_t usage_usec(int who)
{
    struct rusage usage = {0};

    getrusage(who, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * HWF_SECOND + usage.ru_utime.tv_usec +
           usage.ru_stime.tv_usec;
}

static void read_load(struct hwf_idle_sample *sample)
{
    struct hwf_error *reasons = sample->reasons;
    const struct hwf_root *root = sample->root;

    /* Processes are searched only just before work starts and during it, unless one is known to be a job's. */
    bool has_job = hwf_job_in_files(&sample->finder, root, &reasons[HWF_BLOCKER_JOB]) ||
                   (((sample->parts & HWF_SAMPLE_PROCESSES) || sample->finder.job_pid) &&
                    hwf_job_in_processes(&sample->finder, root, &reasons[HWF_BLOCKER_JOB]));
    if (has_job)
        sample->blockers |= 1U << HWF_BLOCKER_JOB;
    if (hwf_is_inhibited(sample->directories, &reasons[HWF_BLOCKER_INHIBIT]))
        sample->blockers |= 1U << HWF_BLOCKER_INHIBIT;
    if (on_battery(root, &reasons[HWF_BLOCKER_BATTERY]))
        sample->blockers |= 1U << HWF_BLOCKER_BATTERY;
    if (sample->blockers)
        return;
    hwf_cpu_times_read(root, &sample->times);
    sample->own_usec = usage_usec(RUSAGE_SELF) + usage_usec(RUSAGE_CHILDREN);
    sample->used_usec = sample->times.total_usec;
    sample->used_usec.value -= sample->own_usec + hwf_cpu_times_sum(&sample->times, sample->settings.housekeeping_cpus);
}

void hwf_idle_sample_take(struct hwf_idle_sample *sample)
{
    struct hwf_error reason;

    if (sample->parts & HWF_SAMPLE_LIMITS)
        hwf_limits_read(sample->root, &sample->settings, &sample->limits);
    if (sample->parts & HWF_SAMPLE_LOAD)
        read_load(sample);
    sample->busy_devices = json_object();
    HWF_EACH(accelerator, sample->accelerators.devices)
        if (!sample->blockers && !hwf_accelerator_is_idle(sample->root, accelerator, &reason))
            json_object_set_new(sample->busy_devices, accelerator->device, json_string(reason.message));
    sample->cost_usec = hwf_clock_usec(CLOCK_THREAD_CPUTIME_ID);
}

void hwf_idle_sample_clear(struct hwf_idle_sample *sample)
{
    hwf_settings_clear(hwf_calibration_settings_table, &sample->settings);
    hwf_accelerators_clear(&sample->accelerators);
    hwf_limits_clear(&sample->limits);
    hwf_cpu_times_clear(&sample->times);
    json_decref(sample->busy_devices);
}
