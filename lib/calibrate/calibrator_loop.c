/* What a calibrator does when a timer fires or a step ends. No timer is armed while nothing is due. */
#include "base/clock.h"
#include "calibrate/calibrator_state.h"

#define NEVER INT64_MAX
/* For jobs that use no CPU, and the inhibit file. The coordinator sees the others within milliseconds. */
#define WATCH_INTERVAL_USEC (200 * HWF_MSEC)
/* Each telling costs a new snapshot and a write of the cache, during which the workers rest. */
#define TELL_INTERVAL_USEC (3 * HWF_SECOND)
#define PROBE_TIMEOUT_USEC HWF_MINUTE

static void arm(sd_event_source *timer, int64_t at_usec)
{
    if (at_usec != NEVER)
        sd_event_source_set_time(timer, at_usec);
    sd_event_source_set_enabled(timer, at_usec == NEVER ? SD_EVENT_OFF : SD_EVENT_ONESHOT);
}

void hwf_scheduler_wake(struct hwf_scheduler *calibrator)
{
    arm(calibrator->tick, 0);
}

void hwf_scheduler_survey(struct hwf_scheduler *calibrator)
{
    calibrator->survey = hwf_backlog_survey(&calibrator->backlog, hwf_time_now());
    calibrator->new_doubts = false;
    arm(calibrator->alarm, calibrator->setup.resident ? calibrator->survey.changes_at_usec : NEVER);
}

static void log_state(const struct hwf_scheduler *calibrator, enum hwf_calibration_state state, const char *reason)
{
    if (!calibrator->setup.resident)
        return;
    if (state == HWF_CALIBRATION_BLOCKED)
        hwf_log(calibrator->setup.log, LOG_WARNING, "calibration is blocked: %s", reason);
    else
        hwf_log(calibrator->setup.log, state == HWF_CALIBRATION_DONE ? LOG_INFO : LOG_DEBUG, "calibration is %s%s%s",
                hwf_calibration_state_names[state], *reason ? ": " : "", reason);
}

/* The callback may call back into the calibrator, so this is the last thing that a handler does. */
static void tell(struct hwf_scheduler *calibrator)
{
    struct hwf_error reason;
    enum hwf_calibration_state state = hwf_scheduler_state(calibrator, &reason);
    int64_t now = hwf_monotonic_usec();
    bool moved = state != calibrator->told_state || strcmp(reason.message, calibrator->told_reason.message) != 0;
    bool may_tell = state != HWF_CALIBRATION_RUNNING ||
                    (!calibrator->runner.busy && now - calibrator->told_usec >= TELL_INTERVAL_USEC);

    if (state != calibrator->logged_state || (moved && state == HWF_CALIBRATION_BLOCKED))
        log_state(calibrator, state, reason.message);
    calibrator->logged_state = state;
    if (!moved && !(calibrator->untold_results && may_tell))
        return;
    calibrator->told_state = state;
    calibrator->told_reason = reason;
    calibrator->told_usec = now;
    calibrator->untold_results = false;
    calibrator->setup.changed(calibrator->setup.userdata);
}

/* A large node's cache takes a tenth of a second to write, so for a job's sake that waits for the next gap. */
static void rest(struct hwf_scheduler *calibrator, bool for_job)
{
    hwf_runner_abandon(&calibrator->runner);
    hwf_runner_rest(&calibrator->runner);
    calibrator->working = false;
    if (!for_job)
        hwf_results_save(&calibrator->ledger);
    hwf_scheduler_survey(calibrator);
}

void hwf_scheduler_stop(struct hwf_scheduler *calibrator, enum hwf_run_outcome outcome, const char *why)
{
    bool requested = hwf_scheduler_has_request(calibrator);

    if (requested) {
        if (why)
            hwf_errand_add_problem(&calibrator->errand, why);
        hwf_errand_finish(&calibrator->errand, outcome);
        calibrator->request_is_last = outcome != HWF_RUN_STOPPED;
        calibrator->untold_results = true;
    } else if (!calibrator->working) {
        return;
    }
    rest(calibrator, !requested);
    hwf_lookout_reset(&calibrator->lookout);
    hwf_scheduler_wake(calibrator);
}

/* Returns when to look again. */
static int64_t watch_during_work(struct hwf_scheduler *calibrator, int64_t now)
{
    bool requested = hwf_scheduler_has_request(calibrator);
    int64_t deadline = requested ? hwf_errand_deadline_usec(&calibrator->errand) : NEVER;

    if (now >= deadline) {
        hwf_scheduler_stop(calibrator, HWF_RUN_OUT_OF_TIME, NULL);
    } else if (now - calibrator->watched_usec >= WATCH_INTERVAL_USEC) {
        calibrator->watched_usec = now;
        if (hwf_lookout_obstacles(&calibrator->lookout, requested ? calibrator->ignored_obstacles : 0,
                                  &calibrator->hindrance))
            hwf_scheduler_stop(calibrator, HWF_RUN_STOPPED, calibrator->hindrance.message);
    }
    return HWF_MIN(calibrator->watched_usec + WATCH_INTERVAL_USEC, deadline);
}

static void blame(struct hwf_error *reason, const struct hwf_planned_step *step)
{
    hwf_error_set(reason, "%s failed: %s", hwf_planned_step_label(step).text, reason->message);
}

static void continue_request(struct hwf_scheduler *calibrator, int64_t now)
{
    struct hwf_errand *errand = &calibrator->errand;
    bool probes_held =
        (calibrator->ignored_obstacles & HWF_OBSTACLE_INHIBIT) || now - errand->started_usec > PROBE_TIMEOUT_USEC;
    struct hwf_error error;

    if (errand->awaits_probes && (calibrator->ledger.settled || probes_held) &&
        hwf_errand_plan_accelerators(errand, &calibrator->backlog, &error) < 0)
        hwf_errand_add_problem(errand, error.message);

    for (const struct hwf_planned_step *step; (step = hwf_errand_next(errand, now));) {
        struct hwf_step_report failure = {step, HWF_STEP_FAILED};

        int r = hwf_runner_start(&calibrator->runner, step, &calibrator->backlog.limits, false, &failure.reason);
        if (r >= 0)
            return;
        if (r != -EAGAIN && r != -ENOSPC)
            blame(&failure.reason, step);
        hwf_errand_report(errand, &failure, &calibrator->ledger, now);
    }
    if (!errand->awaits_probes)
        hwf_scheduler_stop(calibrator, HWF_RUN_COMPLETE, NULL);
}

/* Starts the first step that is due and can start. Where there is none, the hindrance is that of the first. */
static bool start_due_step(struct hwf_scheduler *calibrator)
{
    struct hwf_backlog *backlog = &calibrator->backlog;
    struct hwf_time now = hwf_time_now();
    bool hindered = false;

    HWF_EACH(planned, backlog->plan.steps) {
        HWF_CLEANUP(hwf_planned_step_clear) struct hwf_planned_step step = {0};
        struct hwf_error error;

        if (!hwf_backlog_is_due(backlog, planned, now) || hwf_planned_step_copy(&step, planned) < 0 ||
            !hwf_backlog_narrow(backlog, &step, now))
            continue;
        int r = hwf_runner_start(&calibrator->runner, &step, &backlog->limits, true, &error);
        if (r >= 0)
            return true;
        if (r != -EAGAIN) {
            blame(&error, &step);
            hwf_backlog_set_back(backlog, &step, true, error.message);
        } else if (!hindered) {
            calibrator->hindrance = error;
            hindered = true;
        }
    }
    return false;
}

/* Returns when to look again. */
static int64_t look_for_gap(struct hwf_scheduler *calibrator, int64_t now)
{
    struct hwf_lookout *lookout = &calibrator->lookout;
    struct hwf_error reason;

    if (!hwf_scheduler_works_unasked(calibrator) || calibrator->survey.due == 0) {
        hwf_lookout_reset(lookout);
        hwf_lookout_explain_wait(lookout, &calibrator->hindrance);
        return NEVER;
    }
    bool was_open = lookout->gate.verdict == HWF_GATE_OPEN;
    int64_t own_usec = hwf_sampler_own_usec();
    if (!hwf_lookout_look(lookout, &reason)) {
        /* The short last look of a gate that was open is no news. */
        if (!was_open || lookout->gate.verdict != HWF_GATE_SETTLING)
            calibrator->hindrance = reason;
        return now + hwf_lookout_interval_usec(lookout, 0);
    }
    /* Another process may have measured meanwhile, and the limits may have changed. */
    calibrator->untold_results |= hwf_results_load(&calibrator->ledger);
    hwf_results_save(&calibrator->ledger);
    hwf_backlog_plan(&calibrator->backlog);
    calibrator->working = start_due_step(calibrator);
    hwf_scheduler_survey(calibrator);
    if (!calibrator->working)
        return now + hwf_lookout_interval_usec(lookout, HWF_MAX(hwf_sampler_own_usec() - own_usec, 1));
    calibrator->request_is_last = false;
    calibrator->watched_usec = now;
    return now + WATCH_INTERVAL_USEC;
}

static int on_tick(HWF_UNUSED sd_event_source *source, HWF_UNUSED uint64_t usec, void *userdata)
{
    struct hwf_scheduler *calibrator = userdata;
    int64_t now = hwf_monotonic_usec(), next = NEVER;

    if (calibrator->new_doubts)
        hwf_scheduler_survey(calibrator);
    if (hwf_scheduler_has_request(calibrator) || calibrator->working)
        next = watch_during_work(calibrator, now);
    if (!calibrator->runner.busy && hwf_scheduler_has_request(calibrator))
        continue_request(calibrator, now);
    if (!calibrator->runner.busy && calibrator->working && !start_due_step(calibrator)) {
        rest(calibrator, false);
        hwf_lookout_skip(&calibrator->lookout);
    }
    if (!calibrator->runner.busy && !hwf_scheduler_has_request(calibrator))
        next = look_for_gap(calibrator, hwf_monotonic_usec());
    arm(calibrator->tick, next);
    tell(calibrator);
    return 0;
}

static int on_alarm(HWF_UNUSED sd_event_source *source, HWF_UNUSED uint64_t usec, void *userdata)
{
    struct hwf_scheduler *calibrator = userdata;

    calibrator->untold_results = true;
    calibrator->request_is_last &= !hwf_scheduler_works_unasked(calibrator);
    hwf_scheduler_survey(calibrator);
    hwf_scheduler_wake(calibrator);
    return 0;
}

static void take_unasked_report(struct hwf_scheduler *calibrator, const struct hwf_step_report *report)
{
    struct hwf_lookout *lookout = &calibrator->lookout;
    bool on_cpus = report->step->benchmark;

    HWF_EACH(result, report->results)
        hwf_results_put(&calibrator->ledger, result);
    if (report->status == HWF_STEP_DONE) {
        hwf_backlog_succeeded(&calibrator->backlog, report->step);
        hwf_gate_progressed(&lookout->gate);
        calibrator->survey.done = HWF_MIN(calibrator->survey.done + 1, calibrator->survey.steps);
        calibrator->survey.work_left_usec = HWF_MAX(calibrator->survey.work_left_usec - report->step->estimate_usec, 0);
    } else if (report->status == HWF_STEP_FAILED || !on_cpus) {
        hwf_backlog_set_back(&calibrator->backlog, report->step, report->status == HWF_STEP_FAILED,
                             report->reason.message);
    }
    /* A step that is due again at once, as under a max-age of milliseconds, must not run without end. */
    if (report->status == HWF_STEP_DONE && hwf_backlog_is_due(&calibrator->backlog, report->step, hwf_time_now()))
        hwf_backlog_set_back(&calibrator->backlog, report->step, false, "results are due again as soon as they are in");

    if (on_cpus)
        hwf_lookout_skip(lookout);
    if (on_cpus && report->status == HWF_STEP_YIELDED) {
        hwf_lookout_yielded(lookout, &report->reason);
        hwf_backlog_yielded(&calibrator->backlog, report->step, lookout->gate.yields, report->reason.message);
    }
    /* Nobody watched the CPUs while an accelerator was measured, so the gate is asked again. */
    if (!on_cpus || report->status == HWF_STEP_YIELDED)
        rest(calibrator, report->status == HWF_STEP_YIELDED);
}

static bool completes_summary(const struct hwf_step_report *report)
{
    const struct hwf_planned_step *step = report->step;

    return report->results.count > 0 && !report->disturbed && step->duration_usec == 0 &&
           hwf_planned_step_is_summary(step) && !hwf_summary_figure_of(step->benchmark->name)[1].key;
}

static void on_step(void *userdata, const struct hwf_step_report *reported)
{
    struct hwf_scheduler *calibrator = userdata;
    struct hwf_step_report report = *reported;

    if (report.status == HWF_STEP_FAILED)
        blame(&report.reason, report.step);
    if (report.status != HWF_STEP_CANCELLED && hwf_scheduler_has_request(calibrator))
        hwf_errand_report(&calibrator->errand, &report, &calibrator->ledger, hwf_monotonic_usec());
    else if (report.status != HWF_STEP_CANCELLED)
        take_unasked_report(calibrator, &report);
    calibrator->untold_results |= report.results.count > 0;

    hwf_scheduler_wake(calibrator);
    if (!hwf_scheduler_has_request(calibrator) && !calibrator->working)
        return;
    if (completes_summary(&report))
        calibrator->told_usec -= TELL_INTERVAL_USEC;
    if (hwf_monotonic_usec() - calibrator->told_usec >= TELL_INTERVAL_USEC)
        hwf_results_save(&calibrator->ledger);
    tell(calibrator);
}

int hwf_scheduler_add_timers(struct hwf_scheduler *calibrator)
{
    sd_event *event = calibrator->setup.event;

    calibrator->runner.done = on_step;
    calibrator->runner.userdata = calibrator;
    int r = sd_event_add_time(event, &calibrator->tick, CLOCK_MONOTONIC, UINT64_MAX, HWF_MSEC, on_tick, calibrator);
    if (r < 0)
        return r;
    /* Results that were measured in one go turn stale at one waking, or a few. */
    return sd_event_add_time(event, &calibrator->alarm, CLOCK_REALTIME, UINT64_MAX, HWF_SECOND, on_alarm, calibrator);
}
