#include "calibrate/idle/monitor.h"

#include "base/cpus.h"

/* A CPU that works for this share of the time never rests. The rest is left to interrupts and a hypervisor. */
#define POLLING_SHARE 0.75

static void prepare(void *userdata, void *job)
{
    struct hwf_idle_monitor *monitor = userdata;
    struct hwf_idle_sample *sample = job;
    struct hwf_hang hang;

    *sample = (struct hwf_idle_sample){.parts = monitor->wanted_parts,
                                       .root = monitor->root,
                                       .directories = monitor->directories,
                                       .finder = monitor->finder};
    hwf_settings_copy(hwf_calibration_settings_table, &sample->settings, monitor->settings);
    for (size_t i = 0; hwf_sources_hang(monitor->source.sources, i, &hang); i++)
        if (hang.source == monitor->source.name) {
            sample->blockers = 1 << HWF_BLOCKER_HANG;
            sample->reasons[HWF_BLOCKER_HANG] = hang.reason;
        }
    monitor->prepare(monitor->userdata, sample);
}

static void work(void *job)
{
    hwf_idle_sample_take(job);
}

static void done(void *userdata, void *job)
{
    struct hwf_idle_monitor *monitor = userdata;
    struct hwf_idle_sample *sample = job;

    if (!monitor->source.again)
        monitor->wanted_parts = 0;
    monitor->finder = sample->finder;
    if (sample->parts & HWF_SAMPLE_LOAD)
        monitor->blockers = sample->blockers;
    monitor->sampled(monitor->userdata, sample);
}

static void clear(void *job)
{
    hwf_idle_sample_clear(job);
}

void hwf_idle_monitor_open(struct hwf_idle_monitor *monitor, struct hwf_sources *sources)
{
    static const struct hwf_source_type type = {
        .job_bytes = sizeof(struct hwf_idle_sample), .prepare = prepare, .work = work, .done = done, .clear = clear};

    monitor->source = (struct hwf_source){.sources = sources, .type = &type, .name = "idle", .userdata = monitor};
}

void hwf_idle_monitor_close(struct hwf_idle_monitor *monitor)
{
    hwf_source_stop(&monitor->source);
    hwf_cpu_times_clear(&monitor->busy_from);
}

void hwf_idle_monitor_sample(struct hwf_idle_monitor *monitor, unsigned parts)
{
    monitor->wanted_parts |= parts;
    hwf_source_run(&monitor->source);
}

bool hwf_idle_monitor_blocked(struct hwf_idle_monitor *monitor, const struct hwf_idle_sample *sample, unsigned ignored)
{
    unsigned blockers = sample->blockers & ~ignored;

    if (blockers)
        monitor->wait_reason = sample->reasons[__builtin_ctz(blockers)];
    return blockers;
}

static void explain_wait(struct hwf_idle_monitor *monitor)
{
    hwf_error_set(&monitor->wait_reason, "the node has not yet been idle for %s",
                  hwf_format_duration(monitor->rules.idle_after_usec).text);
}

/* A job on a few CPUs looks the same, so the words only offer the setting. One on most CPUs is surely a job. */
static void find_polling_cpus(struct hwf_idle_monitor *monitor, const struct hwf_cpu_times *times, int64_t elapsed_usec)
{
    hwloc_const_bitmap_t housekeeping = monitor->settings->housekeeping_cpus;
    HWF_AUTO_BITMAP hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    size_t count = 0;

    for (size_t cpu = 0; cpus && cpu < times->usec.count; cpu++)
        if (hwf_cpu_times_between(&monitor->busy_from, times, cpu) > POLLING_SHARE * elapsed_usec &&
            !(housekeeping && hwloc_bitmap_isset(housekeeping, cpu)))
            count += hwloc_bitmap_set(cpus, cpu) == 0;

    HWF_AUTO_FREE char *list = count > 0 && count <= monitor->rules.cpus / 2 ? hwf_cpus_format(cpus) : NULL;
    monitor->polling = (struct hwf_error){0};
    if (list)
        hwf_error_set(&monitor->polling,
                      "; %s %.200s never %s, and if that is no job but a service that polls, the setting "
                      "housekeeping-cpus leaves it out",
                      count > 1 ? "CPUs" : "CPU", list, count > 1 ? "rest" : "rests");
}

static void follow_busy_cpus(struct hwf_idle_monitor *monitor, struct hwf_idle_sample *sample, int64_t now_usec)
{
    int64_t elapsed_usec = now_usec - monitor->busy_from_usec;

    /* With a high idle-load the gate opens beside such a CPU, and then every step yields. */
    if (monitor->gate.verdict != HWF_GATE_BUSY && monitor->gate.yields == 0) {
        hwf_cpu_times_clear(&monitor->busy_from);
        monitor->polling = (struct hwf_error){0};
        return;
    }
    if (monitor->busy_from.total_usec.known && elapsed_usec < HWF_MAX(monitor->rules.idle_after_usec, HWF_SECOND))
        return;
    find_polling_cpus(monitor, &sample->times, elapsed_usec);
    HWF_SWAP(monitor->busy_from, sample->times);
    monitor->busy_from_usec = now_usec;
}

static struct hwf_gate_sample load_of(const struct hwf_idle_sample *sample, int64_t now_usec)
{
    return (struct hwf_gate_sample){.time_usec = now_usec,
                                    .blocked = sample->blockers || !sample->used_usec.known,
                                    .used_usec = sample->used_usec.value,
                                    .own_usec = sample->own_usec};
}

bool hwf_idle_monitor_weigh(struct hwf_idle_monitor *monitor, struct hwf_idle_sample *sample, int64_t now_usec)
{
    struct hwf_gate *gate = &monitor->gate;
    bool blocked = hwf_idle_monitor_blocked(monitor, sample, 0), was_open = gate->verdict == HWF_GATE_OPEN;
    struct hwf_gate_sample load = load_of(sample, now_usec);

    monitor->blind = load.blocked && !blocked;
    if (monitor->workers_ran && !load.blocked)
        hwf_gate_skip(gate, &load);
    monitor->workers_ran = false;

    enum hwf_gate_verdict verdict = hwf_gate_update(gate, &monitor->rules, &load);
    int64_t quiet_usec = now_usec - gate->quiet_since_usec;
    follow_busy_cpus(monitor, sample, now_usec);
    if (monitor->blind)
        hwf_error_set(&monitor->wait_reason, "/proc/stat cannot be read, so it is unknown whether the node is idle");
    else if (verdict == HWF_GATE_BUSY)
        hwf_error_set(&monitor->wait_reason, "the node is busy: other work is using its CPUs%s",
                      monitor->polling.message);
    else if (verdict == HWF_GATE_SETTLING && gate->resume_at_usec > now_usec)
        hwf_error_set(&monitor->wait_reason, "paused, and will retry: %s%s", monitor->yield_reason.message,
                      monitor->polling.message);
    else if (verdict == HWF_GATE_SETTLING && quiet_usec >= monitor->rules.idle_after_usec &&
             quiet_usec < monitor->rules.idle_after_usec + monitor->rules.stagger_usec)
        hwf_error_set(&monitor->wait_reason, "the first results are measured at this node's turn in the fleet");
    else if (verdict == HWF_GATE_SETTLING && !was_open) /* The short last look of a gate that was open is no news. */
        explain_wait(monitor);
    return verdict == HWF_GATE_OPEN;
}

bool hwf_idle_monitor_overloaded(struct hwf_idle_monitor *monitor, const struct hwf_idle_sample *sample,
                                 int64_t now_usec)
{
    struct hwf_gate_sample load = load_of(sample, now_usec);

    if (load.blocked || !hwf_gate_overloaded(&monitor->gate, &monitor->rules, &load))
        return false;
    monitor->workers_ran = true;
    hwf_error_set(&monitor->yield_reason, "other work is running");
    hwf_gate_yielded(&monitor->gate, &monitor->rules, now_usec);
    return true;
}

void hwf_idle_monitor_reset(struct hwf_idle_monitor *monitor)
{
    monitor->gate.counting = false;
    monitor->gate.verdict = HWF_GATE_SETTLING;
    explain_wait(monitor);
}
