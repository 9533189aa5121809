#include "base/clock.h"
#include "base/text.h"
#include "calibrate/calibrator_state.h"

int hwf_scheduler_new(const struct hwf_scheduler_setup *setup, struct hwf_scheduler **ret)
{
    struct hwf_scheduler *calibrator = calloc(1, sizeof *calibrator);
    if (!calibrator)
        return -ENOMEM;

    unsigned features = hwf_cpu_features();
    calibrator->setup = *setup;
    calibrator->mode = HWF_CALIBRATE_OFF;
    calibrator->ledger = (struct hwf_results){&calibrator->setup, features};
    calibrator->backlog = (struct hwf_backlog){&calibrator->ledger, hwf_monotonic_usec()};
    calibrator->runner = (struct hwf_runner){&calibrator->setup, &calibrator->ledger.facts.topology, features};
    calibrator->lookout.sampler = (struct hwf_sampler){
        setup->root, {setup->store ? hwf_store_directory(setup->store) : NULL, setup->runtime_directory}};

    /* A daemon has said this at its start, so the first write that fails for the same reason is no news. */
    if (setup->resident && setup->store)
        hwf_store_check_writable(setup->store, &calibrator->ledger.write_complaint);

    int r = hwf_scheduler_add_timers(calibrator);
    if (r < 0) {
        hwf_scheduler_free(calibrator);
        return r;
    }
    *ret = calibrator;
    return 0;
}

void hwf_scheduler_free(struct hwf_scheduler *calibrator)
{
    if (!calibrator)
        return;
    hwf_runner_clear(&calibrator->runner);
    hwf_results_save(&calibrator->ledger);
    sd_event_source_disable_unref(calibrator->tick);
    sd_event_source_disable_unref(calibrator->alarm);
    hwf_errand_clear(&calibrator->errand);
    hwf_backlog_clear(&calibrator->backlog);
    hwf_results_clear(&calibrator->ledger);
    free(calibrator);
}

static int start_request(struct hwf_scheduler *calibrator, const struct hwf_calibration_request *request,
                         struct hwf_error *error)
{
    struct hwf_errand errand = {0};

    int r = hwf_errand_plan(&errand, request, &calibrator->backlog, error);
    if (r < 0) {
        hwf_errand_clear(&errand);
        return r;
    }
    hwf_scheduler_stop(calibrator, HWF_RUN_STOPPED, NULL);
    hwf_errand_clear(&calibrator->errand);
    calibrator->errand = errand;
    /* A plain run is over in seconds, whatever the gate says. One that is long or unattended gives way to a new job. */
    bool plain = request->sustained_usec == 0 && request->within_usec == 0;
    unsigned ignored = plain ? HWF_OBSTACLE_JOB | HWF_OBSTACLE_BATTERY : 0;
    calibrator->ignored_obstacles = ignored | hwf_lookout_obstacles(&calibrator->lookout, ignored, NULL);
    calibrator->watched_usec = hwf_monotonic_usec();
    hwf_scheduler_wake(calibrator);
    return 0;
}

int hwf_scheduler_request(struct hwf_scheduler *calibrator, const struct hwf_calibration_request *request,
                          struct hwf_error *error)
{
    if (calibrator->setup.recorded)
        return HWF_FAIL(error, -EINVAL, "a recorded machine cannot be measured; leave out --sysroot");
    if (request->cancel) {
        if (hwf_scheduler_has_request(calibrator))
            hwf_scheduler_stop(calibrator, HWF_RUN_STOPPED, "it was cancelled");
        return 0;
    }
    if (hwf_scheduler_has_request(calibrator))
        return HWF_FAIL(error, -EBUSY, "a run that was asked for at %s is still going; wait for it, or cancel it",
                        hwf_format_time(calibrator->errand.run.started_at).text);
    hwf_results_load(&calibrator->ledger);
    if (hwf_backlog_plan(&calibrator->backlog) < 0)
        return HWF_NO_MEMORY(error);
    return start_request(calibrator, request, error);
}

static void follow_settings(struct hwf_scheduler *calibrator)
{
    const struct hwf_calibration_settings *settings = calibrator->setup.settings;
    bool switched = calibrator->mode != settings->mode;
    struct hwf_error error;

    calibrator->mode = settings->mode;
    calibrator->lookout.rules = (struct hwf_gate_rules){settings->idle_after_usec, settings->idle_load,
                                                        calibrator->ledger.facts.topology.counts.threads.value};
    if (calibrator->lookout.gate.verdict == HWF_GATE_SETTLING)
        hwf_lookout_explain_wait(&calibrator->lookout, &calibrator->hindrance);
    if (!switched)
        return;
    calibrator->request_is_last = false;
    if (settings->mode == HWF_CALIBRATE_OFF)
        hwf_scheduler_stop(calibrator, HWF_RUN_STOPPED, "calibration was switched off");
    else if (settings->mode == HWF_CALIBRATE_NOW && hwf_scheduler_works_unasked(calibrator) &&
             !hwf_scheduler_has_request(calibrator) &&
             start_request(calibrator, &(struct hwf_calibration_request){0}, &error) < 0)
        hwf_log(calibrator->setup.log, LOG_WARNING, "cannot calibrate: %s", error.message);
}

int hwf_scheduler_set_facts(struct hwf_scheduler *calibrator, const struct hwf_facts *facts, bool settled)
{
    int r = hwf_results_set_facts(&calibrator->ledger, facts, settled);
    if (r < 0)
        return r;
    if (r > 0) {
        hwf_scheduler_stop(calibrator, HWF_RUN_STOPPED, "the hardware changed");
        hwf_backlog_clear(&calibrator->backlog);
        calibrator->request_is_last = false;
    }
    hwf_results_load(&calibrator->ledger);
    r = hwf_backlog_plan(&calibrator->backlog);
    follow_settings(calibrator);
    hwf_scheduler_survey(calibrator);
    hwf_scheduler_wake(calibrator);
    /* Whoever brings new facts describes us afresh anyway. */
    calibrator->told_state = hwf_scheduler_state(calibrator, &calibrator->told_reason);
    return r;
}

void hwf_scheduler_confirm(struct hwf_scheduler *calibrator, const struct hwf_result *result)
{
    if (calibrator->setup.recorded || hwf_backlog_doubt(&calibrator->backlog, result) <= 0)
        return;
    calibrator->new_doubts = true;
    hwf_scheduler_wake(calibrator);
}

static enum hwf_calibration_state state_with(enum hwf_calibration_state state, struct hwf_error *reason,
                                             const char *text)
{
    hwf_error_set(reason, "%s", text);
    return state;
}

/* A command that runs without a daemon waits for nothing, and can only say what it found in the cache. */
static enum hwf_calibration_state state_in_command(const struct hwf_survey *survey, struct hwf_error *reason)
{
    if (survey->steps > 0 && survey->done == survey->steps)
        return HWF_CALIBRATION_DONE;
    hwf_error_set(reason, "no daemon was asked, and the cache has fresh results of %zu of %zu steps", survey->done,
                  survey->steps);
    return HWF_CALIBRATION_OFF;
}

enum hwf_calibration_state hwf_scheduler_state(const struct hwf_scheduler *calibrator, struct hwf_error *reason)
{
    const struct hwf_survey *survey = &calibrator->survey;
    const struct hwf_strings *problems = &calibrator->errand.run.problems;
    bool follows_backlog = hwf_scheduler_works_unasked(calibrator) && calibrator->mode == HWF_CALIBRATE_IDLE;

    *reason = (struct hwf_error){0};
    if (hwf_scheduler_has_request(calibrator) || calibrator->working)
        return HWF_CALIBRATION_RUNNING;
    if (calibrator->request_is_last && !follows_backlog)
        return problems->count > 0 ? state_with(HWF_CALIBRATION_BLOCKED, reason, problems->items[0])
                                   : HWF_CALIBRATION_DONE;
    if (calibrator->setup.recorded)
        return state_with(HWF_CALIBRATION_OFF, reason, "a recorded machine is never measured");
    if (!calibrator->setup.resident)
        return state_in_command(survey, reason);
    if (calibrator->mode == HWF_CALIBRATE_OFF)
        return HWF_CALIBRATION_OFF;
    if (survey->due > 0 && calibrator->lookout.blind)
        return state_with(HWF_CALIBRATION_BLOCKED, reason, calibrator->hindrance.message);
    /* What can never be done matters more than what waits, since somebody has to act on it. */
    if (*survey->blocked.message)
        return state_with(HWF_CALIBRATION_BLOCKED, reason, survey->blocked.message);
    if (survey->due > 0)
        return state_with(HWF_CALIBRATION_WAITING, reason, calibrator->hindrance.message);
    if (*survey->later.message)
        return state_with(HWF_CALIBRATION_WAITING, reason, survey->later.message);
    return HWF_CALIBRATION_DONE;
}

int hwf_scheduler_describe_progress(const struct hwf_scheduler *calibrator, struct hwf_calibration *ret)
{
    struct hwf_progress *progress = &ret->progress;
    struct hwf_error reason;

    ret->state = hwf_scheduler_state(calibrator, &reason);
    ret->reason = hwf_text_fact(reason.message);
    if (hwf_scheduler_has_request(calibrator)) {
        hwf_errand_progress(&calibrator->errand, hwf_monotonic_usec(), progress);
    } else if (!calibrator->setup.recorded) {
        progress->steps = hwf_integer(calibrator->survey.steps);
        progress->steps_done = hwf_integer(calibrator->survey.done);
        progress->seconds_left = hwf_number((double)calibrator->survey.work_left_usec / HWF_SECOND);
    }
    if (ret->state == HWF_CALIBRATION_RUNNING && calibrator->runner.busy)
        progress->step = hwf_text_fact(hwf_planned_step_label(&calibrator->runner.step).text);

    int r = hwf_backlog_describe_limits(&calibrator->backlog, &ret->limits);
    return r < 0 ? r : hwf_record_fill(&hwf_run_record, &ret->run, &calibrator->errand.run);
}

int hwf_scheduler_describe(const struct hwf_scheduler *calibrator, struct hwf_calibration *ret)
{
    int r = hwf_scheduler_describe_progress(calibrator, ret);

    return r < 0 ? r : hwf_results_describe(&calibrator->ledger, hwf_time_now(), ret);
}
