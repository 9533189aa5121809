#include "calibrate/test/queue_test.h"

#include "base/text.h"
#include "calibrate/idle/sample.h"
#include "calibrate/test/plan.h"

#define PROBE_TIMEOUT_USEC HWF_MINUTE
/* Beyond the duration, for a GPU whose compiler is slow. A run that waits for idleness gives up after longer. */
#define GRACE_USEC (30 * HWF_SECOND)
#define BURN_IN_GRACE_USEC (3 * HWF_MINUTE)
#define AUTOMATIC_GRACE_USEC HWF_HOUR

/* Each round takes all free memory anew, and gives one sample of each figure. */
#define MIN_ROUNDS 5
#define MAX_ROUND_USEC (10 * HWF_MINUTE)
#define MIN_STEP_USEC (100 * HWF_MSEC)

/* So that a run which takes the node down leaves a trace. */
#define KEEP_INTERVAL_USEC HWF_MINUTE
#define NOT_SEEN_TO_END \
    "it was not seen to end: it still runs elsewhere, or its process was killed, or the node went down"
#define MAX_PROBLEMS 16

static const struct hwf_facts *facts_of(const struct hwf_test_queue *queue)
{
    return &queue->background->results->facts;
}

static struct hwf_step *test_step_of(const struct hwf_tested_device *device)
{
    return &device->plan.steps.items[device->plan.steps.count - 1];
}

static void drop_steps(struct hwf_test_queue *queue)
{
    HWF_EACH(device, queue->devices) {
        hwf_plan_clear(&device->plan);
        hwf_test_results_clear(&device->latest);
    }
    free(HWF_TAKE(queue->devices.items));
    queue->devices.count = queue->devices.capacity = 0;
    hwf_test_tally_clear(&queue->tally);
    hwf_test_tally_clear(&queue->failures);
    hwf_calibration_clear(&queue->figures);
}

void hwf_test_queue_clear(struct hwf_test_queue *queue)
{
    drop_steps(queue);
    hwf_settings_clear(hwf_test_request_table, &queue->request);
    hwf_test_clear(&queue->run);
}

bool hwf_test_queue_is_running(const struct hwf_test_queue *queue)
{
    return queue->run.outcome == HWF_RUN_RUNNING;
}

static void add_problem(struct hwf_test_queue *queue, const char *problem)
{
    if (problem && *problem && queue->run.problems.count < MAX_PROBLEMS)
        hwf_strings_add_unique(&queue->run.problems, problem);
}

static void finish(struct hwf_test_queue *queue, enum hwf_run_outcome outcome, const char *why, struct hwf_now now)
{
    if (!hwf_test_queue_is_running(queue) || queue->ending != HWF_RUN_NONE)
        return;
    if (why)
        hwf_strings_add(&queue->run.problems, why);
    queue->ending = outcome;
    queue->load_ended_usec = now.usec;
    queue->has_news = true;
}

void hwf_test_queue_end(struct hwf_test_queue *queue, const char *why, struct hwf_now now)
{
    finish(queue, HWF_RUN_STOPPED, why ? why : "hwfacts was stopped", now);
}

/* An automatic run goes on at its next turn. */
static void stop(struct hwf_queue *base, const char *why, struct hwf_now now)
{
    if (!base->waits_for_idle)
        hwf_test_queue_end((struct hwf_test_queue *)base, why, now);
}

/* Takes the steps of TESTS, each for a device of its own. */
static int add_devices(struct hwf_test_queue *queue, struct hwf_plan *tests)
{
    HWF_EACH(step, tests->steps) {
        struct hwf_tested_device *device = HWF_LIST_ADD(queue->devices);

        if (!device)
            return -ENOMEM;
        if ((queue->run.burn_in && hwf_test_plan_figures(step, queue->background, &device->plan) < 0) ||
            HWF_LIST_APPEND(device->plan.steps, *step) < 0) {
            hwf_plan_clear(&device->plan);
            queue->devices.count--;
            return -ENOMEM;
        }
        *step = (struct hwf_step){0};
    }
    return 0;
}

static int plan_accelerators(struct hwf_test_queue *queue, struct hwf_error *error)
{
    HWF_CLEANUP(hwf_plan_clear) struct hwf_plan plan = {0};
    HWF_CLEANUP(hwf_test_results_clear) struct hwf_test_results untested = {0};

    int r =
        hwf_test_plan_accelerators(&queue->request, queue->background, &plan, &queue->run.problems, &untested, error);
    hwf_test_tally_add_all(&queue->tally, &untested);
    return r < 0 ? r : add_devices(queue, &plan) < 0 ? HWF_NO_MEMORY(error) : 0;
}

static int64_t deadline_usec(const struct hwf_test_queue *queue)
{
    int64_t grace = queue->run.automatic ? AUTOMATIC_GRACE_USEC : queue->run.burn_in ? BURN_IN_GRACE_USEC : GRACE_USEC;
    int64_t turns = queue->run.automatic ? (int64_t)queue->devices.count : 1;

    return HWF_MAX(queue->load_started_usec, queue->asked_usec) + turns * queue->request.duration_usec + grace;
}

static bool has_work(struct hwf_queue *base, struct hwf_now now)
{
    struct hwf_test_queue *queue = (struct hwf_test_queue *)base;
    int64_t probes_due_usec = queue->asked_usec + PROBE_TIMEOUT_USEC;
    const struct hwf_tested_device *unfinished = NULL;
    struct hwf_error error;

    if (!hwf_test_queue_is_running(queue) || queue->ending != HWF_RUN_NONE)
        return false;
    if (queue->awaits_probes && (queue->background->results->settled || now.usec >= probes_due_usec)) {
        queue->awaits_probes = false;
        queue->asked_usec = now.usec;
        if (plan_accelerators(queue, &error) < 0)
            hwf_test_queue_end(queue, error.message, now);
    }
    HWF_EACH(device, queue->devices)
        unfinished = device->finished ? unfinished : device;

    if (!unfinished && !queue->awaits_probes) {
        finish(queue, HWF_RUN_COMPLETE, NULL, now);
    } else if (!queue->awaits_probes && now.usec >= deadline_usec(queue)) {
        hwf_error_set(&error, "%s %s", hwf_step_label(test_step_of(unfinished)).text,
                      queue->run.automatic ? "found no idle time" : "did not end in time");
        finish(queue, HWF_RUN_OUT_OF_TIME, error.message, now);
    }
    base->wake_usec = queue->awaits_probes ? probes_due_usec : deadline_usec(queue);
    return queue->ending == HWF_RUN_NONE;
}

/* The devices of an automatic run take turns, and are interrupted, so each has its own account. */
static int64_t left_usec(const struct hwf_test_queue *queue, const struct hwf_tested_device *device, struct hwf_now now)
{
    int64_t used = queue->run.automatic       ? device->tested_usec
                   : queue->load_started_usec ? now.usec - queue->load_started_usec
                                              : 0;

    return queue->request.duration_usec - used;
}

static int64_t round_usec(const struct hwf_test_queue *queue, int64_t left)
{
    int64_t round = HWF_MIN(queue->request.duration_usec / (queue->run.burn_in ? MIN_ROUNDS : 1), MAX_ROUND_USEC);

    return HWF_MAX(left < round + round / 2 ? left : round, MIN_STEP_USEC);
}

static bool next(struct hwf_queue *base, size_t *position, struct hwf_now now, struct hwf_step *ret)
{
    struct hwf_test_queue *queue = (struct hwf_test_queue *)base;

    while (!queue->awaits_probes && queue->ending == HWF_RUN_NONE && *position < queue->devices.count) {
        const struct hwf_tested_device *device = &queue->devices.items[(*position)++];
        if (device->running || device->finished)
            continue;

        struct hwf_step step = device->plan.steps.items[device->position];
        step.index = *position - 1;
        step.side_by_side = !queue->run.automatic;
        step.yield = queue->run.automatic &&
                     (step.executor == HWF_ON_CPUS ||
                      hwf_accelerator_shows_users(&step.accelerator, queue->background->limits.kfd_answers));
        if (step.tests) {
            step.duration_usec = round_usec(queue, left_usec(queue, device, now));
            step.seed = (queue->run.seed.value + device->rounds) % HWF_SEED_LIMIT;
            step.whole_memory = true;
        }
        return hwf_step_copy(ret, &step) >= 0;
    }
    return false;
}

static void started(struct hwf_queue *base, const struct hwf_step *step, struct hwf_now now)
{
    struct hwf_test_queue *queue = (struct hwf_test_queue *)base;

    queue->devices.items[step->index].running = true;
    queue->devices.items[step->index].started_usec = now.usec;
    if (queue->load_started_usec == 0) {
        queue->load_started_usec = now.usec;
        queue->kept_usec = queue->run.burn_in ? now.usec - KEEP_INTERVAL_USEC : now.usec;
        queue->has_news = true;
    }
}

static struct hwf_number elapsed_seconds(const struct hwf_test_queue *queue, struct hwf_now now)
{
    int64_t end = queue->ending != HWF_RUN_NONE ? queue->load_ended_usec : now.usec;
    int64_t usec = queue->load_started_usec && !queue->run.automatic ? end - queue->load_started_usec : 0;

    HWF_EACH(device, queue->devices)
        if (queue->run.automatic)
            usec = HWF_MAX(usec, device->tested_usec + (device->running ? end - device->started_usec : 0));
    return hwf_number(round((double)usec / HWF_MSEC) / 1000);
}

/* A failure drains the node, so it does not wait for the end. */
static void note_failure(struct hwf_test_queue *queue, const struct hwf_test_result *result, struct hwf_now now)
{
    if (result->verdict != HWF_VERDICT_FAIL || !hwf_test_tally_add(&queue->failures, &(struct hwf_test_result){
                                                                                         .name = result->name,
                                                                                         .subject = result->subject,
                                                                                         .verdict = result->verdict,
                                                                                         .message = result->message,
                                                                                         .seed = result->seed,
                                                                                     }))
        return;
    queue->run.elapsed_seconds = elapsed_seconds(queue, now);
    /* Outside a burn-in only critical errors count, and those are findings of their own. */
    if (queue->run.burn_in || hwf_test_named(result->name))
        hwf_test_history_fail(queue->history, &queue->run, result, now.time);
    queue->has_news = true;
}

static void add_result(struct hwf_test_queue *queue, const struct hwf_test_result *result, struct hwf_now now)
{
    note_failure(queue, result, now);
    hwf_test_tally_add(&queue->tally, result);
}

static void take_tests(struct hwf_test_queue *queue, struct hwf_tested_device *device,
                       const struct hwf_test_results *results, struct hwf_now now)
{
    if (results->count > 0)
        hwf_test_results_clear(&device->latest);
    HWF_EACH(result, *results)
        if (queue->run.burn_in || hwf_test_named(result->name)) {
            note_failure(queue, result, now);
            queue->tally.failed |= hwf_test_results_add(&device->latest, result) < 0;
        }
}

static void take_figures(struct hwf_test_queue *queue, const struct hwf_step *step,
                         const struct hwf_step_report *report, struct hwf_now now)
{
    HWF_EACH(result, report->results) {
        struct hwf_result *copy = NULL;

        if (!hwf_text_equal(result->device, step->device.text))
            continue;
        if (hwf_result_is_wrong(result))
            add_result(queue,
                       &(struct hwf_test_result){.name = result->name,
                                                 .subject = result->device,
                                                 .verdict = HWF_VERDICT_FAIL,
                                                 .message = "the benchmark computed a wrong answer"},
                       now);
        else if (hwf_result_is_usable(result) && !report->disturbed && (copy = HWF_LIST_ADD(queue->figures.results)))
            hwf_record_fill(&hwf_result_record, copy, result);
    }
}

/* Whatever the device has passed so far, it was not tested as asked. */
static void give_up(struct hwf_test_queue *queue, struct hwf_tested_device *device,
                    const struct hwf_step_report *report, struct hwf_now now)
{
    struct hwf_step *step = test_step_of(device);
    struct hwf_test_result result = {
        .name = report->tells_of_node ? (char *)hwf_test_types[__builtin_ctz(step->tests)].name : HWF_TEST_RUN,
        .subject = step->device.text,
        .verdict = report->tells_of_node ? HWF_VERDICT_FAIL : HWF_VERDICT_UNKNOWN,
        .message = (char *)report->reason.message};

    add_result(queue, &result, now);
    device->finished = true;
}

static bool has_verdict(const struct hwf_test_results *results)
{
    HWF_EACH(result, *results)
        if (result->verdict != HWF_VERDICT_UNKNOWN)
            return true;
    return false;
}

static void end_tests(struct hwf_test_queue *queue, struct hwf_tested_device *device, const struct hwf_step *step,
                      const struct hwf_step_report *report, struct hwf_now now)
{
    bool is_done = report->status == HWF_STEP_DONE;
    bool was_last = step->duration_usec >= left_usec(queue, device, (struct hwf_now){.usec = device->started_usec});
    bool is_paused = report->status == HWF_STEP_YIELDED || report->status == HWF_STEP_CANCELLED;

    device->tests_are_done = is_done && (was_last || !has_verdict(&device->latest));
    device->tested_usec += now.usec - device->started_usec;
    /* Memory is covered in one step or not at all, so the one that finishes a paused run must not be a remnant. */
    if (is_paused)
        device->tested_usec = HWF_MIN(device->tested_usec, queue->request.duration_usec * 2 / 3);
    device->rounds++;
    if (!is_done && !is_paused)
        give_up(queue, device, report, now);
    HWF_EACH(result, device->latest)
        if (!is_paused || result->verdict != HWF_VERDICT_UNKNOWN)
            hwf_test_tally_add(&queue->tally, result);
    hwf_test_results_clear(&device->latest);
}

static void keep_unfinished(struct hwf_test_queue *queue, struct hwf_now now)
{
    HWF_CLEANUP(hwf_test_clear) struct hwf_test run = {0};

    queue->kept_usec = now.usec;
    queue->has_news = true;
    if (hwf_test_queue_describe(queue, now, false, &run) < 0 || hwf_strings_add(&run.problems, NOT_SEEN_TO_END) < 0)
        return;
    run.outcome = HWF_RUN_STOPPED;
    hwf_test_history_keep_run(queue->history, &run);
}

static void take_report(struct hwf_queue *base, const struct hwf_step *step, const struct hwf_step_report *report,
                        struct hwf_now now)
{
    struct hwf_test_queue *queue = (struct hwf_test_queue *)base;
    struct hwf_tested_device *device = &queue->devices.items[step->index];

    take_tests(queue, device, &report->tests, now);
    take_figures(queue, step, report, now);
    if (report->status == HWF_STEP_RUNNING) {
        if (now.usec - queue->kept_usec >= KEEP_INTERVAL_USEC)
            keep_unfinished(queue, now);
        return;
    }

    if (step->tests)
        end_tests(queue, device, step, report, now);
    else if (report->tells_of_node)
        give_up(queue, device, report, now);
    else if (report->status != HWF_STEP_CANCELLED && report->status != HWF_STEP_DONE)
        add_problem(queue, report->reason.message);
    device->running = false;
    device->position = (device->position + 1) % device->plan.steps.count;
    device->finished |= device->tests_are_done && device->position == device->plan.steps.count - 1;
    queue->has_news |= queue->ending != HWF_RUN_NONE;
}

bool hwf_test_queue_awaits_conclusion(const struct hwf_test_queue *queue)
{
    HWF_EACH(device, queue->devices)
        if (device->running)
            return false;
    return hwf_test_queue_is_running(queue) && queue->ending != HWF_RUN_NONE;
}

/* Else a pass would seem to vouch for them. */
static void note_unjudged_figures(struct hwf_test_queue *queue, const struct hwf_tested_device *device)
{
    const char *subject = test_step_of(device)->device.text;
    struct hwf_error problem;

    HWF_EACH(result, queue->tally.results)
        if (hwf_text_after(result->name, HWF_TEST_SAG) && hwf_text_equal(result->subject, subject))
            return;
    hwf_error_set(&problem,
                  "not judged: the speed of %s, which is virtual, was tested in part, or gave too few undisturbed "
                  "samples",
                  subject);
    add_problem(queue, problem.message);
}

void hwf_test_queue_conclude(struct hwf_test_queue *queue, const struct hwf_test_results *judged, struct hwf_now now)
{
    bool has_run = queue->load_started_usec > 0;

    for (size_t i = 0; judged && has_run && i < judged->count; i++)
        add_result(queue, &judged->items[i], now);
    HWF_EACH(device, queue->devices)
        if (queue->run.burn_in && queue->ending == HWF_RUN_COMPLETE)
            note_unjudged_figures(queue, device);
    queue->run.elapsed_seconds = elapsed_seconds(queue, now);
    queue->run.outcome = queue->ending;
    queue->run.finished_at = now.time;
    /* Without memory the verdict stays unknown, and the failures have been noted. */
    hwf_test_tally_describe(&queue->tally, facts_of(queue), &queue->run);
    drop_steps(queue);
    queue->has_news = true;
    if (!has_run)
        return;

    hwf_test_history_keep_run(queue->history, &queue->run);
    /* An epilog runs after every job, and a chip that errs now and then would pass one of those. */
    if (queue->run.outcome == HWF_RUN_COMPLETE && !queue->request.job)
        hwf_test_history_pass(queue->history, &queue->run, hwf_test_request_tests(&queue->request));
}

int hwf_test_queue_describe(const struct hwf_test_queue *queue, struct hwf_now now, bool brief, struct hwf_test *ret)
{
    HWF_CLEANUP(hwf_test_tally_clear) struct hwf_test_tally tally = {0};

    int r = hwf_record_fill(&hwf_test_record, ret, &queue->run);
    if (r < 0 || !hwf_test_queue_is_running(queue))
        return r;
    ret->elapsed_seconds = elapsed_seconds(queue, now);
    if (brief)
        return hwf_test_tally_describe(&queue->failures, facts_of(queue), ret);
    hwf_test_tally_add_all(&tally, &queue->tally.results);
    HWF_EACH(device, queue->devices)
        hwf_test_tally_add_all(&tally, &device->latest);
    return hwf_test_tally_describe(&tally, facts_of(queue), ret);
}

void hwf_test_queue_init(struct hwf_test_queue *queue, const struct hwf_background_queue *background,
                         struct hwf_test_history *history)
{
    static const struct hwf_queue_type type = {
        .has_work = has_work, .next = next, .started = started, .report = take_report, .stop = stop};

    *queue = (struct hwf_test_queue){.base.type = &type, .background = background, .history = history};
}

static int open_run(struct hwf_test_queue *queue, bool automatic, struct hwf_now now)
{
    const struct hwf_test_request *request = &queue->request;
    struct hwf_test run = {
        .outcome = HWF_RUN_RUNNING,
        .problems.known = true,
        .only = request->only,
        .devices = request->devices,
        .burn_in = !automatic && (request->burn_in || request->duration_usec >= HWF_BURN_IN_USEC),
        .automatic = automatic,
        .seed = hwf_integer(hwf_test_fresh_seed(now)),
        .duration_seconds = hwf_number((double)request->duration_usec / HWF_SECOND),
        .started_at = now.time,
    };

    run.only.known = run.devices.known = true;
    if (request->seed)
        hwf_text_to_integer(request->seed, 10, &run.seed.value);
    queue->asked_usec = now.usec;
    return hwf_record_fill(&hwf_test_record, &queue->run, &run);
}

int hwf_test_queue_start(struct hwf_test_queue *queue, const struct hwf_test_request *request, unsigned blockers,
                         bool automatic, struct hwf_now now, struct hwf_error *error)
{
    HWF_CLEANUP(hwf_test_queue_clear) struct hwf_test_queue fresh;
    HWF_CLEANUP(hwf_plan_clear) struct hwf_plan plan = {0};

    hwf_test_queue_init(&fresh, queue->background, queue->history);
    if (hwf_settings_copy(hwf_test_request_table, &fresh.request, request) < 0 || open_run(&fresh, automatic, now) < 0)
        return HWF_NO_MEMORY(error);
    int r = hwf_test_plan_host(request, queue->background, &plan, &fresh.run.problems, error);
    if (r >= 0 && add_devices(&fresh, &plan) < 0)
        r = HWF_NO_MEMORY(error);

    /* Under an inhibit file the probes will not answer. */
    fresh.awaits_probes = !queue->background->results->settled && !(blockers & 1U << HWF_BLOCKER_INHIBIT) &&
                          hwf_test_request_wants_accelerators(request, queue->background);
    if (r >= 0 && !fresh.awaits_probes)
        r = plan_accelerators(&fresh, error);
    if (r < 0)
        return r;
    if (fresh.devices.count + fresh.tally.results.count == 0 && !fresh.awaits_probes)
        return HWF_FAIL(error, -EINVAL, "%s cannot run on %s; 'hwfacts test --list' says what runs where",
                        request->only.count > 0 ? request->only.items[0] : "a test",
                        request->devices.count > 0 ? request->devices.items[0] : "this machine");

    fresh.base.waits_for_idle = automatic;
    fresh.base.ignored_blockers = automatic ? 0 : (request->force ? blockers : 0) | 1U << HWF_BLOCKER_BATTERY;
    fresh.base.own_job = fresh.request.job;
    HWF_SWAP(*queue, fresh);
    return 0;
}
