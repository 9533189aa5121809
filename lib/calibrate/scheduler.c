#include "calibrate/scheduler.h"

#include <syslog.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "base/timer.h"
#include "calibrate/cpu/kernels/kernel.h"
#include "calibrate/idle/monitor.h"
#include "calibrate/queue_request.h"
#include "calibrate/test/tests.h"

/* For jobs that use no CPU, and the inhibit file. The coordinator sees the others within milliseconds. */
#define SAMPLE_INTERVAL_USEC (200 * HWF_MSEC)

/* Rate-limited, because each notification renders the facts again and writes the results, while the workers rest. */
#define NOTIFY_INTERVAL_USEC (3 * HWF_SECOND)

struct running {
    struct hwf_running_step base;
    struct hwf_scheduler *scheduler;
    struct hwf_queue *queue;      /* NULL once it is cancelled */
    struct hwf_queue *reports_to; /* after that; NULL for a queue that takes no such reports */
    struct running *next;
};

struct hwf_scheduler {
    struct hwf_scheduler_setup setup;
    struct hwf_results results;
    struct hwf_request_queue request;
    struct hwf_background_queue background;
    struct hwf_tests tests;
    struct hwf_idle_monitor idle;
    sd_event_source *timer; /* neither is armed while nothing is due */
    sd_event_source *alarm; /* by the wall clock: the next result to go stale or fall due */

    struct hwf_queue *queue; /* the one that has work; else NULL */
    bool has_turn;           /* it may start steps */
    bool started_step;       /* in this turn */
    bool has_had_turn;       /* any queue, since the start */
    bool sample_counts;      /* the running sample began after the last turn had ended */
    int64_t sample_at_usec;
    int64_t sample_cost_usec;
    json_t *busy_devices;
    struct running *running;

    bool has_facts;
    enum hwf_calibrate_mode mode; /* as last seen, so that a reload to "now" is noticed */
    bool run_all_next;
    bool request_is_last; /* nothing has been measured since a request came */

    /* What CHANGED was last called for. */
    enum hwf_calibration_state notified_state;
    struct hwf_error notified_reason;
    int64_t notify_at_usec;
    bool has_news;
    enum hwf_calibration_state logged_state;
};

static struct hwf_now read_clock(const struct hwf_scheduler *scheduler)
{
    return scheduler->setup.clock(scheduler->setup.userdata);
}

static bool has_request(const struct hwf_scheduler *scheduler)
{
    return scheduler->request.run.outcome == HWF_RUN_RUNNING;
}

/* One that was asked for. */
static bool has_test(const struct hwf_scheduler *scheduler)
{
    return hwf_test_queue_is_running(&scheduler->tests.queue) && !scheduler->tests.queue.run.automatic;
}

static struct hwf_executor *executor_of(const struct hwf_scheduler *scheduler, const struct hwf_step *step)
{
    return step->tests && step->executor == HWF_ON_CPUS ? scheduler->setup.cpu_tests
                                                        : scheduler->setup.executors[step->executor];
}

void hwf_scheduler_wake(struct hwf_scheduler *scheduler)
{
    hwf_timer_start(scheduler->timer, 0);
}

static enum hwf_calibration_state state_with(enum hwf_calibration_state state, struct hwf_error *reason,
                                             const char *text)
{
    hwf_error_set(reason, "%s", text);
    return state;
}

/* REASON is empty where there is none. */
static enum hwf_calibration_state state_of(const struct hwf_scheduler *scheduler, struct hwf_error *reason)
{
    const struct hwf_plan_status *status = &scheduler->background.status;
    const struct hwf_run *run = &scheduler->request.run;
    size_t steps = scheduler->background.plan.steps.count;
    bool follows_background = scheduler->background.enabled && scheduler->mode == HWF_CALIBRATE_IDLE;

    *reason = (struct hwf_error){0};
    if (has_request(scheduler) ||
        (scheduler->has_turn && scheduler->started_step && scheduler->queue == &scheduler->background.base))
        return HWF_CALIBRATION_RUNNING;
    if (scheduler->request_is_last && run->outcome != HWF_RUN_STOPPED && !follows_background)
        return run->problems.count > 0 ? state_with(HWF_CALIBRATION_BLOCKED, reason, run->problems.items[0])
                                       : HWF_CALIBRATION_DONE;
    if (scheduler->setup.recorded)
        return state_with(HWF_CALIBRATION_OFF, reason, "a recorded machine is never measured");
    /* A command that runs without a daemon waits for nothing, and can only say what it found in the cache. */
    if (!scheduler->setup.resident && (steps == 0 || status->done < steps))
        hwf_error_set(reason, "no daemon was asked, and the cache has fresh results of %zu of %zu steps", status->done,
                      steps);
    if (!scheduler->background.enabled)
        return scheduler->setup.resident || *reason->message ? HWF_CALIBRATION_OFF : HWF_CALIBRATION_DONE;

    /* What can never be done matters more than what waits, since somebody has to act on it. */
    if (status->due > 0 && (scheduler->idle.blind || (scheduler->idle.blockers & 1U << HWF_BLOCKER_HANG)))
        return state_with(HWF_CALIBRATION_BLOCKED, reason, scheduler->idle.wait_reason.message);
    if (*status->blocked.message)
        return state_with(HWF_CALIBRATION_BLOCKED, reason, status->blocked.message);
    if (status->due > 0 && scheduler->queue == &scheduler->tests.queue.base && scheduler->has_turn)
        return state_with(HWF_CALIBRATION_WAITING, reason, "a test is running");
    if (status->due > 0)
        return state_with(HWF_CALIBRATION_WAITING, reason, scheduler->idle.wait_reason.message);
    return *status->later.message ? state_with(HWF_CALIBRATION_WAITING, reason, status->later.message)
                                  : HWF_CALIBRATION_DONE;
}

static void notify(struct hwf_scheduler *scheduler, struct hwf_now now)
{
    struct hwf_error reason;
    enum hwf_calibration_state state = state_of(scheduler, &reason);
    bool moved = state != scheduler->notified_state || strcmp(reason.message, scheduler->notified_reason.message) != 0;
    bool is_time =
        now.usec >= scheduler->notify_at_usec && (!scheduler->running || scheduler->running->base.step.side_by_side);

    if (scheduler->setup.resident && (state != scheduler->logged_state || (moved && state == HWF_CALIBRATION_BLOCKED)))
        hwf_log(scheduler->setup.log,
                state == HWF_CALIBRATION_BLOCKED ? LOG_WARNING
                : state == HWF_CALIBRATION_DONE  ? LOG_INFO
                                                 : LOG_DEBUG,
                "calibration is %s%s%s", hwf_calibration_state_names[state], *reason.message ? ": " : "",
                reason.message);
    scheduler->logged_state = state;
    moved |= hwf_tests_take_news(&scheduler->tests, scheduler->queue, scheduler->idle.wait_reason.message);
    if (!moved && !(scheduler->has_news && (state != HWF_CALIBRATION_RUNNING || is_time)))
        return;

    if (state == HWF_CALIBRATION_RUNNING && is_time)
        hwf_results_save(&scheduler->results);
    scheduler->notified_state = state;
    scheduler->notified_reason = reason;
    scheduler->notify_at_usec = now.usec + NOTIFY_INTERVAL_USEC;
    scheduler->has_news = false;
    scheduler->setup.changed(scheduler->setup.userdata);
}

/* A large node's results take a tenth of a second to write, so for a job's sake that waits for the next turn. */
static void end_turn(struct hwf_scheduler *scheduler, const char *why, bool for_job, struct hwf_now now)
{
    struct hwf_queue *queue = scheduler->queue;

    for (struct running *running = scheduler->running, *next; running; running = next) {
        struct hwf_executor *executor = executor_of(scheduler, &running->base.step);
        next = running->next;
        if (HWF_TAKE(running->queue))
            executor->cancel(executor, &running->base);
    }
    if (queue)
        queue->type->stop(queue, why, now);
    if (!for_job)
        hwf_results_save(&scheduler->results);
    scheduler->has_news |= queue && !queue->waits_for_idle;
    scheduler->has_turn = scheduler->started_step = scheduler->sample_counts = false;
    scheduler->background.status_is_current &= queue == NULL;
    scheduler->sample_at_usec = now.usec;
    hwf_scheduler_wake(scheduler);
}

static void stop_work(struct hwf_scheduler *scheduler, const char *why, struct hwf_now now)
{
    scheduler->request.base.type->stop(&scheduler->request.base, why, now);
    end_turn(scheduler, why, false, now);
    hwf_idle_monitor_reset(&scheduler->idle);
}

static bool completes_summary(const struct hwf_step *step, const struct hwf_step_report *report)
{
    return report->results.count > 0 && !report->disturbed && !step->side_by_side && hwf_step_is_summary(step) &&
           !hwf_summary_figure_of(step->benchmark->name)[1].key;
}

static void follow_gate(struct hwf_scheduler *scheduler, const struct hwf_step *step,
                        const struct hwf_step_report *report, struct hwf_now now)
{
    struct hwf_idle_monitor *idle = &scheduler->idle;

    idle->workers_ran |= step->executor == HWF_ON_CPUS;
    if (report->status == HWF_STEP_DONE)
        hwf_gate_progressed(&idle->gate);
    if (report->status == HWF_STEP_YIELDED) {
        idle->yield_reason = report->reason;
        hwf_gate_yielded(&idle->gate, &idle->rules, now.usec);
    }
    /* Nobody watched the CPUs while an accelerator was measured, so the gate is asked again. */
    if (report->status == HWF_STEP_YIELDED || step->executor != HWF_ON_CPUS)
        end_turn(scheduler, NULL, report->status == HWF_STEP_YIELDED, now);
}

static void on_report(struct hwf_running_step *base, struct hwf_step_report *report)
{
    struct running *running = (struct running *)base, **link = &running->scheduler->running;
    struct hwf_scheduler *scheduler = running->scheduler;
    struct hwf_now now = read_clock(scheduler);
    struct hwf_queue *queue = running->queue;

    if (report->status == HWF_STEP_FAILED)
        hwf_error_set(&report->reason, "%s failed: %s", hwf_step_label(&base->step).text, report->reason.message);
    if (queue)
        queue->type->report(queue, &base->step, report, now);
    else if (running->reports_to)
        running->reports_to->type->report(running->reports_to, &base->step, report, now);
    HWF_EACH(result, report->results) {
        if (!queue && hwf_result_is_wrong(result))
            hwf_results_put(&scheduler->results, result);
        /* A wrong answer drains the node, so it does not wait. */
        if (hwf_result_is_wrong(result))
            hwf_results_save(&scheduler->results);
        if (hwf_result_is_wrong(result) || completes_summary(&base->step, report))
            scheduler->notify_at_usec = now.usec;
        scheduler->has_news = true;
    }
    hwf_scheduler_wake(scheduler);
    if (report->status == HWF_STEP_RUNNING)
        return;

    while (*link != running)
        link = &(*link)->next;
    *link = running->next;
    if (queue && queue->waits_for_idle)
        follow_gate(scheduler, &base->step, report, now);
    hwf_step_clear(&base->step);
    free(running);
}

/* STEP is NULL for any step. */
static bool has_room_for(const struct hwf_scheduler *scheduler, const struct hwf_step *step)
{
    for (const struct running *running = scheduler->running; running; running = running->next) {
        const struct hwf_step *other = &running->base.step;
        if (!other->side_by_side ||
            (step && (!step->side_by_side || strcmp(step->device.text, other->device.text) == 0 ||
                      (step->executor == HWF_ON_CPUS && other->executor == HWF_ON_CPUS))))
            return false;
    }
    return true;
}

/* Takes the content of STEP. */
static void start_step(struct hwf_scheduler *scheduler, struct hwf_step *step)
{
    struct hwf_executor *executor = executor_of(scheduler, step);
    struct running *running = malloc(sizeof *running);
    struct hwf_step_report failure = {0};

    if (!running)
        return;
    *running = (struct running){.base = {.topology = &scheduler->results.facts.topology, .report = on_report},
                                .scheduler = scheduler,
                                .queue = scheduler->queue,
                                .next = scheduler->running};
    HWF_SWAP(running->base.step, *step);
    if (scheduler->setup.settings->housekeeping_cpus)
        running->base.step.housekeeping_cpus = hwloc_bitmap_dup(scheduler->setup.settings->housekeeping_cpus);
    scheduler->running = running;
    scheduler->started_step = true;
    scheduler->request_is_last &= scheduler->queue != &scheduler->background.base;
    if (scheduler->queue->type->started) {
        running->reports_to = scheduler->queue;
        scheduler->queue->type->started(scheduler->queue, &running->base.step, read_clock(scheduler));
    }

    int r = executor ? executor->start(executor, &running->base, &failure.reason)
                     : HWF_FAIL(&failure.reason, -ENOTSUP, "vendor libraries are not being asked");
    failure.status = r == -EBUSY ? HWF_STEP_BUSY : HWF_STEP_FAILED;
    if (r < 0)
        on_report(&running->base, &failure);
}

static void start_steps(struct hwf_scheduler *scheduler, struct hwf_now now)
{
    struct hwf_queue *queue = scheduler->queue;
    struct hwf_error busy = {""};

    for (size_t position = 0; scheduler->has_turn && has_room_for(scheduler, NULL);) {
        HWF_CLEANUP(hwf_step_clear) struct hwf_step step = {0};
        if (!queue->type->next(queue, &position, now, &step))
            break;

        const char *in_use = json_string_value(json_object_get(scheduler->busy_devices, step.device.text));
        if (in_use && !*busy.message)
            hwf_error_set(&busy, "%s", in_use);
        if (!in_use && has_room_for(scheduler, &step))
            start_step(scheduler, &step);
    }
    if (!scheduler->has_turn || scheduler->running || !queue->waits_for_idle || queue->wake_usec > now.usec)
        return;

    /* Where the gate opened in vain, as beside a job on a GPU, the next look is as cheap and late as on a busy node. */
    bool in_vain = !scheduler->started_step;
    struct hwf_gate busy_gate = {.verdict = HWF_GATE_BUSY};
    end_turn(scheduler, NULL, false, now);
    if (*busy.message)
        scheduler->idle.wait_reason = busy;
    if (in_vain)
        scheduler->sample_at_usec +=
            hwf_gate_interval_usec(&busy_gate, &scheduler->idle.rules, 2 * scheduler->sample_cost_usec);
}

static void choose_queue(struct hwf_scheduler *scheduler, struct hwf_now now)
{
    struct hwf_queue *const queues[] = {&scheduler->request.base, &scheduler->tests.queue.base,
                                        &scheduler->background.base, &scheduler->tests.screening.base};
    struct hwf_queue *chosen = NULL;

    for (size_t i = 0; i < HWF_COUNT(queues) && !chosen; i++)
        if (queues[i]->type->has_work(queues[i], now))
            chosen = queues[i];
    if (chosen == scheduler->queue)
        return;
    end_turn(scheduler, NULL, false, now);
    hwf_idle_monitor_reset(&scheduler->idle);
    hwf_background_queue_update(&scheduler->background, now);
    scheduler->queue = chosen;
}

int64_t hwf_scheduler_run(struct hwf_scheduler *scheduler)
{
    const struct hwf_plan_status *status = &scheduler->background.status;
    struct hwf_now now = read_clock(scheduler);

    if (!scheduler->has_facts)
        return HWF_NEVER;
    if (now.time.usec >= status->changes_at_usec && !has_request(scheduler)) {
        scheduler->has_news = true;
        scheduler->request_is_last &= !scheduler->background.enabled;
    }
    choose_queue(scheduler, now);
    notify(scheduler, now);
    if (scheduler->has_turn && !hwf_sources_busy(scheduler->setup.sources)) {
        start_steps(scheduler, now);
        if (scheduler->running)
            notify(scheduler, now);
    }

    const struct hwf_queue *queue = scheduler->queue;
    if (queue && now.usec >= scheduler->sample_at_usec) {
        scheduler->sample_at_usec = HWF_NEVER;
        hwf_idle_monitor_sample(&scheduler->idle, scheduler->has_turn || !queue->waits_for_idle
                                                      ? HWF_SAMPLE_LOAD | HWF_SAMPLE_PROCESSES
                                                      : HWF_SAMPLE_LOAD);
    }
    int64_t wake_usec =
        !queue ? HWF_NEVER : HWF_MIN(scheduler->sample_at_usec, queue->wake_usec ? queue->wake_usec : HWF_NEVER);
    if (!queue && scheduler->tests.screening.base.wake_usec)
        wake_usec = scheduler->tests.screening.base.wake_usec;
    bool sets_alarm = scheduler->setup.resident && status->changes_at_usec != HWF_NEVER && !has_request(scheduler);
    if (wake_usec != HWF_NEVER)
        hwf_timer_hasten(scheduler->timer, wake_usec - now.usec);
    sd_event_source_set_time(scheduler->alarm, status->changes_at_usec);
    sd_event_source_set_enabled(scheduler->alarm, sets_alarm ? SD_EVENT_ONESHOT : SD_EVENT_OFF);
    return HWF_MIN(wake_usec - now.usec, status->changes_at_usec - now.time.usec);
}

static int on_timer(HWF_UNUSED sd_event_source *source, HWF_UNUSED uint64_t usec, void *scheduler)
{
    hwf_scheduler_run(scheduler);
    return 0;
}

static void prepare_sample(void *userdata, struct hwf_idle_sample *sample)
{
    struct hwf_scheduler *scheduler = userdata;
    const struct hwf_queue *queue = scheduler->queue;

    scheduler->sample_counts = true;
    snprintf(sample->finder.own_job, sizeof sample->finder.own_job, "%s",
             queue && queue->own_job ? queue->own_job : "");
    HWF_EACH(step, scheduler->background.plan.steps)
        if (sample->parts == HWF_SAMPLE_ALL && step->executor == HWF_ON_ACCELERATOR &&
            scheduler->idle.gate.verdict == HWF_GATE_OPEN)
            hwf_accelerators_add(&sample->accelerators, &step->accelerator);
}

/*
 * Nodes that boot together without state would all draw their peak power at once. The window is short, since a node
 * without figures cannot be judged, and the first steps, which load all cores, take seconds.
 */
static int64_t first_stagger_usec(const struct hwf_scheduler *scheduler)
{
    const struct hwf_calibration_settings *settings = scheduler->setup.settings;
    int64_t window_usec = HWF_MIN(settings->stagger_usec, settings->idle_after_usec);

    if (window_usec == 0 || scheduler->has_had_turn || scheduler->background.status.done > 0)
        return 0;
    return (int64_t)(hwf_stable_hash(scheduler->results.facts.topology.hostname) % (uint64_t)window_usec);
}

/* The CPU time of a probe is known only once it has ended. */
static bool is_overloaded(struct hwf_scheduler *scheduler, const struct hwf_idle_sample *sample, struct hwf_now now)
{
    return scheduler->has_turn && scheduler->queue->waits_for_idle &&
           (!scheduler->running || scheduler->running->base.step.executor != HWF_ON_ACCELERATOR) &&
           hwf_idle_monitor_overloaded(&scheduler->idle, sample, now.usec);
}

static void act_on_sample(struct hwf_scheduler *scheduler, struct hwf_idle_sample *sample, struct hwf_now now)
{
    struct hwf_idle_monitor *idle = &scheduler->idle;
    const struct hwf_queue *queue = scheduler->queue;
    bool asks_gate = queue->waits_for_idle && !scheduler->has_turn;

    scheduler->sample_at_usec = now.usec + SAMPLE_INTERVAL_USEC;
    scheduler->sample_cost_usec = sample->cost_usec;
    idle->rules.stagger_usec = first_stagger_usec(scheduler);
    if (asks_gate && !hwf_idle_monitor_weigh(idle, sample, now.usec)) {
        scheduler->sample_at_usec = now.usec + hwf_gate_interval_usec(&idle->gate, &idle->rules, sample->cost_usec);
    } else if (asks_gate && sample->parts != HWF_SAMPLE_ALL) {
        /* The limits may have changed, and another process may have measured meanwhile. */
        hwf_results_save(&scheduler->results);
        hwf_scheduler_refresh(scheduler, true);
    } else if (hwf_idle_monitor_blocked(idle, sample, queue->ignored_blockers)) {
        end_turn(scheduler, idle->wait_reason.message, queue->waits_for_idle, now);
        idle->gate.counting = false;
    } else if (is_overloaded(scheduler, sample, now)) {
        end_turn(scheduler, NULL, true, now);
    } else if (!scheduler->has_turn && (sample->parts & HWF_SAMPLE_PROCESSES)) {
        json_decref(scheduler->busy_devices);
        scheduler->busy_devices = queue->waits_for_idle ? HWF_TAKE(sample->busy_devices) : NULL;
        scheduler->has_turn = scheduler->has_had_turn = true;
    }
}

static void on_sample(void *userdata, struct hwf_idle_sample *sample)
{
    struct hwf_scheduler *scheduler = userdata;
    struct hwf_error error;

    if (sample->parts & HWF_SAMPLE_LIMITS) {
        HWF_SWAP(scheduler->background.limits, sample->limits);
        hwf_background_queue_plan(&scheduler->background);
        scheduler->has_news |= !scheduler->queue || sample->parts != HWF_SAMPLE_ALL;
    }
    if (scheduler->run_all_next && !scheduler->idle.source.again) {
        scheduler->run_all_next = false;
        if (!has_request(scheduler) &&
            hwf_scheduler_request(
                scheduler,
                &(struct hwf_calibration_request){.repeat = scheduler->setup.settings->repeat, .one_try = true},
                &error) < 0)
            hwf_log(scheduler->setup.log, LOG_WARNING, "cannot calibrate: %s", error.message);
    }
    if (scheduler->queue && scheduler->sample_counts && (sample->parts & HWF_SAMPLE_LOAD))
        act_on_sample(scheduler, sample, read_clock(scheduler));
    hwf_scheduler_wake(scheduler);
}

static void on_results_loaded(void *userdata)
{
    struct hwf_scheduler *scheduler = userdata;

    scheduler->background.status_is_current = false;
    scheduler->has_news = true;
    hwf_scheduler_wake(scheduler);
}

void hwf_scheduler_refresh(struct hwf_scheduler *scheduler, bool before_work)
{
    hwf_state_sync(&scheduler->results.file);
    hwf_state_sync(&scheduler->tests.history.file);
    if (!scheduler->setup.recorded)
        hwf_idle_monitor_sample(&scheduler->idle, before_work ? HWF_SAMPLE_ALL : HWF_SAMPLE_LIMITS);
}

static void on_history_loaded(void *userdata)
{
    struct hwf_scheduler *scheduler = userdata;

    scheduler->tests.queue.has_news = true;
    hwf_scheduler_wake(scheduler);
}

static int open_tests(struct hwf_scheduler *scheduler)
{
    const struct hwf_scheduler_setup *setup = &scheduler->setup;
    struct hwf_tests *tests = &scheduler->tests;

    tests->history = (struct hwf_test_history){
        .facts = &scheduler->results.facts, .loaded = on_history_loaded, .userdata = scheduler};
    hwf_test_queue_init(&tests->queue, &scheduler->background, &tests->history);
    hwf_screening_queue_init(&tests->screening, &scheduler->background, &tests->history,
                             setup->resident && !setup->recorded ? setup->test_settings : NULL);
    return hwf_test_history_open(&tests->history, setup->sources, setup->store, setup->log);
}

int hwf_scheduler_new(const struct hwf_scheduler_setup *setup, struct hwf_scheduler **ret)
{
    struct hwf_scheduler *scheduler = calloc(1, sizeof *scheduler);

    if (!scheduler)
        return -ENOMEM;
    scheduler->setup = *setup;
    scheduler->mode = HWF_CALIBRATE_OFF;
    scheduler->results = (struct hwf_results){.settings = setup->settings,
                                              .features = hwf_cpu_features(),
                                              .recorded = setup->recorded,
                                              .loaded = on_results_loaded,
                                              .userdata = scheduler};
    scheduler->idle = (struct hwf_idle_monitor){.root = setup->root,
                                                .directories = setup->inhibit_directories,
                                                .settings = setup->settings,
                                                .prepare = prepare_sample,
                                                .sampled = on_sample,
                                                .userdata = scheduler};
    hwf_idle_monitor_open(&scheduler->idle, setup->sources);
    hwf_background_queue_init(&scheduler->background, &scheduler->results, read_clock(scheduler));
    scheduler->background.has_probes = setup->executors[HWF_ON_ACCELERATOR];
    hwf_request_queue_init(&scheduler->request, &scheduler->background);

    int r = open_tests(scheduler);
    if (r >= 0)
        r = hwf_results_open(&scheduler->results, setup->sources, setup->store, setup->log);
    if (r >= 0)
        r = hwf_timer_new(setup->event, on_timer, scheduler, &scheduler->timer);
    /* Results that were measured in one go turn stale at one waking, or a few. */
    if (r >= 0)
        r = sd_event_add_time(setup->event, &scheduler->alarm, CLOCK_REALTIME, UINT64_MAX, HWF_SECOND, on_timer,
                              scheduler);
    if (r >= 0)
        *ret = scheduler;
    else
        hwf_scheduler_free(scheduler);
    return r;
}

static void free_executor(struct hwf_executor **place)
{
    struct hwf_executor *executor = HWF_TAKE(*place);

    if (executor)
        executor->free(executor);
}

void hwf_scheduler_stop(struct hwf_scheduler *scheduler)
{
    stop_work(scheduler, NULL, read_clock(scheduler));
    for (size_t i = 0; i < HWF_EXECUTORS; i++)
        free_executor(&scheduler->setup.executors[i]);
    free_executor(&scheduler->setup.cpu_tests);
    hwf_tests_stop(&scheduler->tests, read_clock(scheduler));
    hwf_idle_monitor_close(&scheduler->idle);
    scheduler->has_facts = false;
}

void hwf_scheduler_free(struct hwf_scheduler *scheduler)
{
    if (!scheduler)
        return;
    hwf_scheduler_stop(scheduler);
    sd_event_source_disable_unref(scheduler->timer);
    sd_event_source_disable_unref(scheduler->alarm);
    hwf_tests_clear(&scheduler->tests);
    hwf_request_queue_clear(&scheduler->request);
    hwf_background_queue_clear(&scheduler->background);
    hwf_results_clear(&scheduler->results);
    json_decref(scheduler->busy_devices);
    free(scheduler);
}

static int check_unoccupied(const struct hwf_scheduler *scheduler, struct hwf_error *error)
{
    if (has_request(scheduler))
        return HWF_FAIL(error, -EBUSY, "a run that was asked for at %s is still going; wait for it, or cancel it",
                        hwf_format_time(scheduler->request.run.started_at).text);
    if (has_test(scheduler))
        return HWF_FAIL(error, -EBUSY,
                        "a test that began at %s is still going; wait for it, or run 'hwfacts test --cancel'",
                        hwf_format_time(scheduler->tests.queue.run.started_at).text);
    return 0;
}

int hwf_scheduler_request(struct hwf_scheduler *scheduler, const struct hwf_calibration_request *request,
                          struct hwf_error *error)
{
    struct hwf_now now = read_clock(scheduler);

    if (scheduler->setup.recorded)
        return HWF_FAIL(error, -EINVAL, "a recorded machine cannot be measured; leave out --sysroot");
    if (request->cancel && has_request(scheduler))
        stop_work(scheduler, "it was cancelled", now);
    if (request->cancel)
        return 0;
    if (check_unoccupied(scheduler, error) < 0)
        return -EBUSY;

    /* The last run may have ended a moment ago, and its turn must not pass to the new one. */
    if (scheduler->queue == &scheduler->request.base)
        choose_queue(scheduler, now);
    int r = hwf_request_queue_start(&scheduler->request, request, scheduler->idle.blockers, scheduler->setup.resident,
                                    now, error);
    scheduler->request_is_last |= r >= 0;
    choose_queue(scheduler, now);
    return r;
}

static void follow_settings(struct hwf_scheduler *scheduler, struct hwf_now now)
{
    const struct hwf_calibration_settings *settings = scheduler->setup.settings;
    struct hwf_idle_monitor *idle = &scheduler->idle;
    bool other_wait = idle->rules.idle_after_usec != settings->idle_after_usec;

    idle->rules = (struct hwf_gate_rules){.idle_after_usec = settings->idle_after_usec,
                                          .idle_load = settings->idle_load,
                                          .cpus = scheduler->results.facts.topology.counts.threads.value};
    if (other_wait && !scheduler->has_turn) {
        hwf_idle_monitor_reset(idle);
        scheduler->sample_at_usec = now.usec;
    }
    if (scheduler->mode == settings->mode)
        return;
    scheduler->mode = settings->mode;
    scheduler->request_is_last &= has_request(scheduler);
    scheduler->background.enabled =
        scheduler->setup.resident && !scheduler->setup.recorded && settings->mode != HWF_CALIBRATE_OFF;
    scheduler->run_all_next = scheduler->background.enabled && settings->mode == HWF_CALIBRATE_NOW;
    if (scheduler->run_all_next)
        hwf_idle_monitor_sample(idle, HWF_SAMPLE_ALL);
    if (settings->mode == HWF_CALIBRATE_OFF && !has_test(scheduler))
        stop_work(scheduler, "calibration was switched off", now);
}

int hwf_scheduler_set_facts(struct hwf_scheduler *scheduler, const struct hwf_facts *facts, bool settled)
{
    struct hwf_now now = read_clock(scheduler);

    int r = hwf_results_set_facts(&scheduler->results, facts, settled);
    if (r > 0) {
        stop_work(scheduler, "the hardware changed", now);
        hwf_test_queue_end(&scheduler->tests.queue, "the hardware changed", now);
        hwf_background_queue_reset(&scheduler->background);
        scheduler->request_is_last = false;
    }
    if (r >= 0)
        r = hwf_background_queue_plan(&scheduler->background);
    scheduler->has_facts = true;
    follow_settings(scheduler, now);
    hwf_background_queue_update(&scheduler->background, now);
    hwf_scheduler_wake(scheduler);

    /* Whoever brings new facts has the scheduler described afresh anyway. */
    scheduler->notified_state = state_of(scheduler, &scheduler->notified_reason);
    scheduler->has_news = false;
    return r;
}

void hwf_scheduler_recheck(struct hwf_scheduler *scheduler, const struct hwf_result *result)
{
    if (!scheduler->setup.recorded && hwf_background_queue_recheck(&scheduler->background, result) > 0)
        hwf_scheduler_wake(scheduler);
}

int hwf_scheduler_describe_progress(const struct hwf_scheduler *scheduler, struct hwf_calibration *ret)
{
    const struct hwf_background_queue *background = &scheduler->background;
    struct hwf_progress *progress = &ret->progress;
    struct hwf_error reason;

    ret->state = state_of(scheduler, &reason);
    ret->reason = hwf_text_fact(reason.message);
    if (has_request(scheduler)) {
        hwf_request_queue_progress(&scheduler->request, read_clock(scheduler), progress);
    } else if (!scheduler->setup.recorded) {
        progress->steps = hwf_integer(background->plan.steps.count);
        progress->steps_done = hwf_integer(background->status.done);
        progress->seconds_left = hwf_number((double)background->status.work_left_usec / HWF_SECOND);
    }
    if (scheduler->running && scheduler->running->queue && !scheduler->running->reports_to)
        progress->step = hwf_text_fact(hwf_step_label(&scheduler->running->base.step).text);

    int r = hwf_background_queue_describe_limits(background, &ret->limits);
    return r < 0 ? r : hwf_record_fill(&hwf_run_record, &ret->run, &scheduler->request.run);
}

int hwf_scheduler_describe(const struct hwf_scheduler *scheduler, struct hwf_calibration *ret)
{
    int r = hwf_scheduler_describe_progress(scheduler, ret);

    return r < 0 ? r : hwf_results_describe(&scheduler->results, read_clock(scheduler).time, ret);
}

int hwf_scheduler_request_test(struct hwf_scheduler *scheduler, const struct hwf_test_request *request, bool automatic,
                               struct hwf_error *error)
{
    struct hwf_test_queue *queue = &scheduler->tests.queue;
    struct hwf_now now = read_clock(scheduler);

    if (scheduler->setup.recorded)
        return HWF_FAIL(error, -EINVAL, "a recorded machine cannot be tested; leave out --sysroot");
    if (request->cancel) {
        hwf_test_queue_end(queue, "it was cancelled", now);
        choose_queue(scheduler, now);
        hwf_scheduler_wake(scheduler);
        return 0;
    }
    if (!automatic && check_unoccupied(scheduler, error) < 0)
        return -EBUSY;

    /* Neither the turn nor the reports of an automatic run may pass to the one that replaces it. */
    if (scheduler->queue == &queue->base) {
        end_turn(scheduler, NULL, false, now);
        scheduler->queue = NULL;
    }
    int r = hwf_test_queue_start(queue, request, scheduler->idle.blockers, automatic, now, error);
    for (struct running *running = scheduler->running; r >= 0 && running; running = running->next)
        if (running->reports_to == &queue->base)
            running->reports_to = NULL;
    hwf_scheduler_wake(scheduler);
    return r;
}

const struct hwf_test_queue *hwf_scheduler_test_queue(const struct hwf_scheduler *scheduler)
{
    return &scheduler->tests.queue;
}

void hwf_scheduler_conclude_test(struct hwf_scheduler *scheduler, const struct hwf_test_results *judged)
{
    hwf_test_queue_conclude(&scheduler->tests.queue, judged, read_clock(scheduler));
}

void hwf_scheduler_set_boot(struct hwf_scheduler *scheduler, const char *boot_id)
{
    hwf_text_set(&scheduler->tests.history.boot_id, boot_id);
}

int hwf_scheduler_describe_tests(const struct hwf_scheduler *scheduler, struct hwf_test *ret)
{
    return hwf_tests_describe(&scheduler->tests, read_clock(scheduler), ret);
}

int hwf_scheduler_describe_test_progress(const struct hwf_scheduler *scheduler, struct hwf_test *ret)
{
    return hwf_test_queue_describe(&scheduler->tests.queue, read_clock(scheduler), true, ret);
}
