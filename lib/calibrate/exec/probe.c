/* Runs a step in hwfacts-probe, and reports each result as it comes. */
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "calibrate/exec/executor.h"

/* Between two results lie a compiler, perhaps with a cold cache, and perhaps the powering up of a GPU. */
#define RESULT_TIMEOUT_USEC (2 * HWF_MINUTE)

struct probe_executor {
    struct hwf_executor base;
    struct hwf_prober *prober;
};

struct measurement {
    struct hwf_prober *prober;
    struct hwf_probe_call *call;
    struct hwf_strings answered; /* benchmarks */
    json_t *tests;               /* the last valid answer of a step of tests */
    size_t results;
    bool invalid;
    bool tells_of_node;
    struct hwf_error first_failure; /* empty unless the probe runs a second time */
};

/* The probe shares its memory with a vendor's library, so what it says may be anything. */
static bool is_valid(const struct hwf_running_step *running, const struct hwf_result *result)
{
    const struct hwf_accelerator *accelerator = &running->step.accelerator;
    const struct measurement *measurement = running->state;

    if (running->step.duration_usec == 0 &&
        measurement->results >= accelerator->benchmarks.count + accelerator->peers.count)
        return false;
    if (!result->name || !hwf_strings_contain(&accelerator->benchmarks, result->name) ||
        !hwf_text_equal(result->device, accelerator->device))
        return false;
    if (!result->unit || !result->method || !result->measured_at.known || !result->verified.known)
        return false;
    return result->verified.value ? result->value.known && result->value.value > 0 : !result->value.known;
}

static void on_answer(void *userdata, const json_t *answer)
{
    struct hwf_running_step *running = userdata;
    struct measurement *measurement = running->state;
    HWF_CLEANUP(hwf_result_clear) struct hwf_result result = {0};

    /* An empty object is a sign of life. */
    if (json_is_object(answer) && json_object_size(answer) == 0)
        return;
    if (hwf_record_from_json(&hwf_result_record, answer, &result, NULL) < 0 || !is_valid(running, &result)) {
        measurement->invalid = true;
        return;
    }
    measurement->results++;
    if (!hwf_strings_contain(&measurement->answered, result.name))
        hwf_strings_add(&measurement->answered, result.name);
    running->report(running,
                    &(struct hwf_step_report){.status = HWF_STEP_RUNNING, .results = {.items = &result, .count = 1}});
}

static bool is_valid_test(const struct hwf_step *step, const struct hwf_test_result *result)
{
    bool asked = (hwf_test_named(result->name) & step->tests) || hwf_text_equal(result->name, HWF_PROBE_THROTTLING);

    if (!asked || !hwf_text_equal(result->subject, step->accelerator.device))
        return false;
    return result->verdict == HWF_VERDICT_PASS ? result->checks.value > 0 && result->errors.value == 0
                                               : result->message != NULL;
}

/* Returns whether all of ANSWER is valid. */
static bool read_tests(const struct hwf_step *step, const json_t *answer, struct hwf_step_report *report)
{
    for (size_t i = 0; i < json_array_size(answer); i++) {
        HWF_CLEANUP(hwf_test_result_clear) struct hwf_test_result result = {0};

        if (i > HWF_TESTS ||
            hwf_record_from_json(&hwf_test_result_record, json_array_get(answer, i), &result, NULL) < 0 ||
            !is_valid_test(step, &result))
            return false;
        hwf_step_report_add_test(report, &result);
    }
    return report->tests.count > 0 && report->status != HWF_STEP_FAILED;
}

static void on_tests(void *userdata, const json_t *answer)
{
    struct hwf_running_step *running = userdata;
    struct measurement *measurement = running->state;
    HWF_CLEANUP(hwf_step_report_clear) struct hwf_step_report report = {.status = HWF_STEP_RUNNING};

    if (!read_tests(&running->step, answer, &report)) {
        measurement->invalid = true;
        return;
    }
    json_decref(measurement->tests);
    measurement->tests = json_deep_copy(answer);
    running->report(running, &report);
}

static void end(struct hwf_running_step *running, enum hwf_step_status status, const char *reason)
{
    HWF_AUTO_FREE struct measurement *measurement = running->state;
    HWF_CLEANUP(hwf_step_report_clear)
    struct hwf_step_report report = {.status = status, .tells_of_node = measurement->tells_of_node};

    /* What the device cannot do is noted as an empty result, or it would be due for ever. */
    HWF_EACH(name, running->step.accelerator.benchmarks)
        if (status == HWF_STEP_DONE && !running->step.tests && !hwf_strings_contain(&measurement->answered, *name))
            hwf_step_report_add(&report, &(struct hwf_result){.name = *name,
                                                              .device = running->step.device.text,
                                                              .measured_at = hwf_time_now()});
    hwf_error_set(&report.reason, "%s", reason ? reason : "");
    read_tests(&running->step, measurement->tests, &report);
    json_decref(measurement->tests);
    hwf_strings_clear(&measurement->answered);
    running->report(running, &report);
}

static void on_done(void *userdata, const struct hwf_probe_outcome *outcome);

static json_t *test_names(unsigned tests)
{
    json_t *names = json_array();

    for (enum hwf_test_id id = 0; id < HWF_TESTS; id++)
        if (tests & 1U << id)
            json_array_append_new(names, json_string(hwf_test_types[id].name));
    return names;
}

/* Asks for the tests, or for the benchmarks that have not answered yet. */
static int call_probe(struct hwf_running_step *running, struct measurement *measurement, struct hwf_error *error)
{
    const struct hwf_step *step = &running->step;
    json_t *accelerator = hwf_record_to_json(&hwf_accelerator_record, &step->accelerator);
    json_t *names = json_object_get(accelerator, "benchmarks");
    HWF_AUTO_JSON json_t *arguments =
        json_pack("{s:o, s:b, s:I, s:o, s:I, s:b}", "accelerator", accelerator, "yielding", step->yield,
                  "duration_usec", (json_int_t)step->duration_usec, "tests", test_names(step->tests), "seed",
                  (json_int_t)step->seed, "whole_memory", step->whole_memory);
    struct hwf_probe_request request = {.backend = step->accelerator.backend,
                                        .operation = step->tests ? HWF_PROBE_TEST : HWF_PROBE_MEASURE,
                                        .arguments = arguments,
                                        .timeout_usec = RESULT_TIMEOUT_USEC,
                                        .answer = step->tests ? on_tests : on_answer,
                                        .done = on_done,
                                        .userdata = running,
                                        .device = step->side_by_side ? step->device.text : NULL};

    if (!arguments)
        return HWF_NO_MEMORY(error);
    for (size_t i = json_array_size(names); i-- > 0;)
        if (hwf_strings_contain(&measurement->answered, json_string_value(json_array_get(names, i))))
            json_array_remove(names, i);
    return hwf_prober_call(measurement->prober, &request, &measurement->call, error);
}

/* An error of the node counts once it repeats, and the node may not be idle again for days. */
static bool try_again(struct hwf_running_step *running, const char *failure)
{
    struct measurement *measurement = running->state;

    if (*measurement->first_failure.message || running->step.duration_usec > 0 || running->step.tests ||
        measurement->answered.count == running->step.accelerator.benchmarks.count)
        return false;
    hwf_error_set(&measurement->first_failure, "%s", failure ? failure : "the library failed");
    return call_probe(running, measurement, NULL) >= 0;
}

static void on_done(void *userdata, const struct hwf_probe_outcome *outcome)
{
    struct hwf_running_step *running = userdata;
    struct measurement *measurement = running->state;
    const struct hwf_accelerator *accelerator = &running->step.accelerator;
    bool yielded = outcome->code == -EBUSY || outcome->code == -ECANCELED;
    int64_t failures = yielded ? 0
                               : hwf_prober_note_measurement(measurement->prober, accelerator->backend,
                                                             accelerator->pci_address, outcome);

    measurement->tells_of_node |= failures > 0;
    if (failures == 1 && try_again(running, outcome->detail))
        return;
    if (*measurement->first_failure.message)
        end(running, HWF_STEP_FAILED, measurement->first_failure.message);
    else if (yielded)
        end(running, HWF_STEP_BUSY, outcome->detail);
    else if (outcome->status != HWF_BACKEND_OK)
        end(running, HWF_STEP_FAILED, outcome->detail);
    else if (measurement->invalid || (running->step.tests && !measurement->tests))
        end(running, HWF_STEP_FAILED, "invalid result from the probe");
    else
        end(running, HWF_STEP_DONE, NULL);
}

static int start(struct hwf_executor *executor, struct hwf_running_step *running, struct hwf_error *error)
{
    HWF_AUTO_FREE struct measurement *measurement = calloc(1, sizeof *measurement);

    if (!measurement)
        return HWF_NO_MEMORY(error);
    measurement->prober = ((struct probe_executor *)executor)->prober;
    int r = call_probe(running, measurement, error);
    if (r >= 0)
        running->state = HWF_TAKE(measurement);
    return r == -EPERM ? -EBUSY : r;
}

static void cancel(HWF_UNUSED struct hwf_executor *executor, struct hwf_running_step *running)
{
    hwf_probe_call_cancel(((struct measurement *)running->state)->call);
    end(running, HWF_STEP_CANCELLED, NULL);
}

static void free_executor(struct hwf_executor *executor)
{
    free(executor);
}

struct hwf_executor *hwf_probe_executor_new(struct hwf_prober *prober)
{
    struct probe_executor *self = malloc(sizeof *self);

    if (self)
        *self = (struct probe_executor){.base = {.start = start, .cancel = cancel, .free = free_executor},
                                        .prober = prober};
    return (struct hwf_executor *)self;
}
