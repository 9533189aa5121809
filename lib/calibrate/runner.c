#include "calibrate/runner.h"

#include "base/clock.h"
#include "base/text.h"

bool hwf_planned_step_fits(const struct hwf_planned_step *step, struct hwf_error *reason)
{
    if (step->buffer_bytes >= step->min_bytes)
        return true;
    hwf_error_set(reason, "%s needs %s of memory, and %s allows %s", hwf_planned_step_label(step).text,
                  hwf_format_bytes(step->min_bytes).text, step->buffer_bound,
                  hwf_format_bytes(step->buffer_bytes).text);
    return false;
}

static void add_result(struct hwf_step_report *report, const struct hwf_result *result)
{
    struct hwf_result *copy = HWF_LIST_ADD(report->results);

    if (!copy || hwf_record_fill(&hwf_result_record, copy, result) < 0) {
        report->status = HWF_STEP_FAILED;
        hwf_error_set(&report->reason, "out of memory");
    }
}

static void set_figure(struct hwf_result *result, const struct hwf_rate *figure)
{
    result->value = figure->verified ? hwf_number(figure->value) : (struct hwf_number){0};
    result->spread = hwf_number(figure->spread);
    result->samples = hwf_integer(figure->samples);
    result->verified = hwf_flag(figure->verified);
}

static void add_core_results(const struct hwf_runner *runner, const struct hwf_outcome *outcome,
                             struct hwf_result result, struct hwf_step_report *report)
{
    HWF_AUTO_BITMAP hwloc_bitmap_t cpu = hwloc_bitmap_alloc();

    result.cpus = cpu;
    result.partial = false;
    HWF_EACH(core, runner->topology->cores)
        HWF_EACH(worker, outcome->workers) {
            if (!cpu || !core->cpus || !hwloc_bitmap_isset(core->cpus, worker->cpu))
                continue;
            struct hwf_short_text device = hwf_device_name("core", core->id);
            result.device = device.text;
            hwloc_bitmap_only(cpu, worker->cpu);
            set_figure(&result, &worker->figure);
            add_result(report, &result);
        }
}

static void add_cpu_results(const struct hwf_runner *runner, const struct hwf_outcome *outcome,
                            struct hwf_step_report *report)
{
    const struct hwf_planned_step *step = report->step;
    struct hwf_result result = hwf_planned_step_key(step);

    result.cpus = step->cpus;
    result.partial = step->partial;
    result.unit = (char *)step->benchmark->unit;
    result.method = (char *)outcome->method.text;
    result.measured_at = hwf_time_now();
    /* A throttled worker looks disturbed too, and the quota is the cause. */
    if (runner->limited)
        result.quality = HWF_QUALITY_LIMITED;
    else if (outcome->disturbed)
        result.quality = HWF_QUALITY_DISTURBED;
    report->disturbed = result.quality == HWF_QUALITY_DISTURBED;
    set_figure(&result, &outcome->figure);
    add_result(report, &result);

    if (*step->alias.text) {
        result.device = (char *)step->alias.text;
        add_result(report, &result);
    }
    if (hwf_planned_step_has_cores(step))
        add_core_results(runner, outcome, result, report);
}

/* The step moves out of the runner first, since the callback may start the next one. */
static void deliver(struct hwf_runner *runner, struct hwf_step_report *report)
{
    HWF_CLEANUP(hwf_planned_step_clear) struct hwf_planned_step step = runner->step;

    runner->step = (struct hwf_planned_step){0};
    runner->busy = false;
    report->step = &step;
    runner->done(runner->userdata, report);
    report->step = NULL;
    HWF_EACH(result, report->results)
        hwf_result_clear(result);
    free(report->results.items);
}

static int on_outcome(HWF_UNUSED sd_event_source *source, HWF_UNUSED int fd, HWF_UNUSED uint32_t events, void *userdata)
{
    struct hwf_runner *runner = userdata;
    HWF_CLEANUP(hwf_outcome_clear) struct hwf_outcome outcome = {0};

    if (hwf_coordinator_collect(runner->coordinator, &outcome) < 0)
        return 0;
    struct hwf_step_report report = {&runner->step, runner->abandoned ? HWF_STEP_CANCELLED : outcome.status,
                                     outcome.reason};
    if (report.status == HWF_STEP_DONE)
        add_cpu_results(runner, &outcome, &report);
    deliver(runner, &report);
    return 0;
}

static bool has_result(const struct hwf_measure_report *measured, const char *name)
{
    for (size_t i = 0; i < measured->count; i++)
        if (hwf_text_equal(measured->results[i].name, name))
            return true;
    return false;
}

static void on_measured(void *userdata, const struct hwf_measure_report *measured)
{
    static const enum hwf_step_status statuses[] = {
        [HWF_MEASURE_DONE] = HWF_STEP_DONE,
        [HWF_MEASURE_BUSY] = HWF_STEP_YIELDED,
        [HWF_MEASURE_FAILED] = HWF_STEP_FAILED,
    };
    struct hwf_runner *runner = userdata;
    struct hwf_step_report report = {.status = statuses[measured->outcome]};

    runner->measurement = NULL;
    hwf_error_set(&report.reason, "%s", measured->detail ? measured->detail : "");
    for (size_t i = 0; i < measured->count; i++)
        add_result(&report, &measured->results[i]);
    /* What the device cannot do is noted as an empty result, or it would be due for ever. */
    HWF_EACH(name, runner->step.accelerator.benchmarks)
        if (measured->outcome == HWF_MEASURE_DONE && !has_result(measured, *name))
            add_result(&report, &(struct hwf_result){*name, runner->step.device.text, .measured_at = hwf_time_now()});
    deliver(runner, &report);
}

static int start_on_accelerator(struct hwf_runner *runner, bool yield, struct hwf_error *error)
{
    const struct hwf_accelerator *accelerator = &runner->step.accelerator;
    struct hwf_measure_request request = {accelerator, &accelerator->benchmarks, yield, on_measured, runner};

    if (!runner->setup->prober)
        return HWF_FAIL(error, -ENOTSUP, "vendor libraries are not being asked");
    if (yield && !hwf_accelerator_is_idle(runner->setup->root, accelerator, error))
        return -EAGAIN;
    hwf_runner_rest(runner);
    int r = hwf_measurement_start(runner->setup->prober, &request, &runner->measurement, error);
    return r == -EBUSY ? -EAGAIN : r;
}

static int make_coordinator(struct hwf_runner *runner, struct hwf_error *error)
{
    int r = runner->coordinator ? 0 : hwf_coordinator_new(runner->setup->root, runner->features, &runner->coordinator);

    if (r >= 0 && !runner->outcome_source)
        r = sd_event_add_io(runner->setup->event, &runner->outcome_source, hwf_coordinator_fd(runner->coordinator),
                            EPOLLIN, on_outcome, runner);
    return r < 0 ? HWF_FAIL(error, r, "cannot set up the workers: %s", strerror(-r)) : 0;
}

static int start_on_cpus(struct hwf_runner *runner, bool yield, struct hwf_error *error)
{
    const struct hwf_planned_step *planned = &runner->step;
    struct hwf_step step = {
        .benchmark = planned->benchmark,
        .cpus = planned->cpus,
        .memory_node = planned->memory_node,
        .buffer_bytes = planned->buffer_bytes,
        .duration_usec = planned->duration_usec,
        .yield = yield,
        .sustained = planned->duration_usec > 0,
    };

    if (!hwf_planned_step_fits(planned, error))
        return -ENOSPC;
    int64_t free_bytes = step.buffer_bytes > 0 ? hwf_limits_free_bytes(runner->setup->root, step.memory_node) : 0;
    if (free_bytes < planned->min_bytes)
        return HWF_FAIL(error, -EAGAIN, "too little memory is free for %s, which takes %s",
                        hwf_planned_step_label(planned).text, hwf_format_bytes(planned->min_bytes).text);
    /* Not all that is free: one size for step after step keeps the pages, and the figures comparable. */
    if (free_bytes < step.buffer_bytes)
        step.buffer_bytes = planned->min_bytes;

    int r = make_coordinator(runner, error);
    return r < 0 ? r : hwf_coordinator_submit(runner->coordinator, &step, error);
}

int hwf_runner_start(struct hwf_runner *runner, const struct hwf_planned_step *step, const struct hwf_limits *limits,
                     bool yield, struct hwf_error *error)
{
    int r = hwf_planned_step_copy(&runner->step, step);
    if (r < 0)
        r = HWF_NO_MEMORY(error);
    else
        r = step->benchmark ? start_on_cpus(runner, yield, error) : start_on_accelerator(runner, yield, error);
    if (r < 0) {
        hwf_planned_step_clear(&runner->step);
        return r;
    }
    runner->busy = true;
    runner->abandoned = false;
    runner->limited = step->cpus && hwf_limits_throttle(limits, hwloc_bitmap_weight(step->cpus));
    return 0;
}

void hwf_runner_abandon(struct hwf_runner *runner)
{
    if (!runner->busy)
        return;
    runner->abandoned = true;
    if (runner->step.benchmark) {
        hwf_coordinator_cancel(runner->coordinator);
        return;
    }
    hwf_measurement_cancel(HWF_TAKE(runner->measurement));
    hwf_planned_step_clear(&runner->step);
    runner->busy = false;
}

void hwf_runner_rest(struct hwf_runner *runner)
{
    if (runner->coordinator)
        hwf_coordinator_release(runner->coordinator);
}

void hwf_runner_clear(struct hwf_runner *runner)
{
    hwf_measurement_cancel(HWF_TAKE(runner->measurement));
    runner->outcome_source = sd_event_source_disable_unref(runner->outcome_source);
    hwf_coordinator_free(HWF_TAKE(runner->coordinator));
    hwf_planned_step_clear(&runner->step);
    runner->busy = false;
}
