#include "calibrate/idle/monitor.h"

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

bool hwf_idle_monitor_weigh(struct hwf_idle_monitor *monitor, const struct hwf_idle_sample *sample, int64_t now_usec)
{
    struct hwf_gate *gate = &monitor->gate;
    bool blocked = hwf_idle_monitor_blocked(monitor, sample, 0), was_open = gate->verdict == HWF_GATE_OPEN;
    struct hwf_gate_sample load = {
        .time_usec = now_usec, .blocked = blocked || !sample->used_usec.known, .used_usec = sample->used_usec.value};

    monitor->blind = load.blocked && !blocked;
    if (monitor->workers_ran && !load.blocked)
        hwf_gate_skip(gate, &load);
    monitor->workers_ran = false;

    enum hwf_gate_verdict verdict = hwf_gate_update(gate, &monitor->rules, &load);
    if (monitor->blind)
        hwf_error_set(&monitor->wait_reason, "/proc/stat cannot be read, so it is unknown whether the node is idle");
    else if (verdict == HWF_GATE_BUSY)
        hwf_error_set(&monitor->wait_reason, "the node is busy: other work is using its CPUs");
    else if (verdict == HWF_GATE_SETTLING && gate->resume_at_usec > now_usec)
        hwf_error_set(&monitor->wait_reason, "paused, and will retry: %s", monitor->yield_reason.message);
    else if (verdict == HWF_GATE_SETTLING && !was_open) /* The short last look of a gate that was open is no news. */
        explain_wait(monitor);
    return verdict == HWF_GATE_OPEN;
}

void hwf_idle_monitor_reset(struct hwf_idle_monitor *monitor)
{
    monitor->gate.counting = false;
    monitor->gate.verdict = HWF_GATE_SETTLING;
    explain_wait(monitor);
}
