/* Gives the tests turns on a device until the time is up, and tells the caller how they stand. */
#include "backends/gpu_test/test.h"

#include "backends/gpu_bench/session.h"
#include "backends/gpu_test/throttling.h"
#include "backends/random.h"
#include "base/clock.h"
#include "base/text.h"
#include "model/test_table.h"

/* Long enough for the arithmetic to heat the chip, while the pattern in memory has to last. */
#define MAX_TURN_SECONDS 2.0
#define MIN_TURNS 8
/* A run of days answers less often, since the caller takes only so much from one probe. */
#define MIN_ANSWER_SECONDS 1.0
#define MAX_ANSWER_SECONDS 60.0
#define MAX_ANSWERS 20000
/* Asking a driver who uses the device takes longer than some pieces of work. */
#define LOOK_SECONDS 0.004

static const struct {
    enum hwf_test_id id;
    const struct hwf_gpu_test *test;
} tests[] = {
    {.id = HWF_TEST_GPU_MATRIX, .test = &hwf_gpu_matrix_test},
    {.id = HWF_TEST_GPU_MEMORY, .test = &hwf_gpu_memory_test},
};

struct testing {
    struct hwf_operation *call;
    struct hwf_gpu_session *session;
    struct hwf_gpu_throttling throttling;
    struct hwf_gpu_test_run runs[HWF_COUNT(tests)]; /* one that was not asked for has no device */
    double duration_seconds;
    double end_seconds;
    double answered_seconds;
    double looked_seconds;
};

int hwf_gpu_test_launch(struct hwf_gpu_test_run *run, const struct hwf_launch *launch)
{
    for (size_t group = 0; group < run->groups; group++)
        run->answers[group] = hwf_gpu_random(run->answers[group], group);

    int r = run->device->driver->write(run->device, &run->partials, run->answers, run->groups * sizeof *run->answers,
                                       run->error);
    return r < 0 ? r : hwf_accel_launch(run->device, launch, run->error);
}

int hwf_gpu_test_read_answers(struct hwf_gpu_test_run *run, size_t bytes)
{
    int r = run->device->driver->read(run->device, run->answers, &run->partials, run->groups * bytes, run->error);

    /* From the end, so that none is overwritten before it has been widened. */
    for (size_t group = run->groups; bytes == sizeof(uint32_t) && group-- > 0;) {
        uint32_t narrow;

        memcpy(&narrow, (char *)run->answers + group * bytes, sizeof narrow);
        run->answers[group] = narrow;
    }
    return r;
}

void hwf_gpu_test_end(struct hwf_gpu_test_run *run, enum hwf_verdict verdict, const char *format, ...)
{
    HWF_PRINTABLE_ARGUMENTS(message, format);

    hwf_text_set(&run->result.message, message ? message : "out of memory");
    run->result.verdict = verdict;
    run->result.seed = (struct hwf_integer){run->result.errors.value > 0, (int64_t)run->seed};
    run->ended = true;
}

static json_t *result_of(struct hwf_gpu_test_run *run)
{
    if (run->best_rate > 0)
        run->result.value = hwf_number(run->best_rate);
    run->best_rate = 0;

    struct hwf_test_result result = run->result;
    if (!run->ended && run->has_checked_all)
        result.verdict = HWF_VERDICT_PASS;
    else if (!run->ended)
        result.message = "it was stopped before it had checked everything once";
    return hwf_record_to_json(&hwf_test_result_record, &result);
}

static int answer(struct testing *testing, struct hwf_error *error)
{
    HWF_AUTO_JSON json_t *results = json_array();

    for (size_t i = 0; i < HWF_COUNT(tests); i++)
        if (testing->runs[i].device)
            json_array_append_new(results, result_of(&testing->runs[i]));
    json_array_append_new(results, hwf_gpu_throttling_result(&testing->throttling));
    testing->answered_seconds = hwf_monotonic_seconds();

    int r = testing->call->send(testing->call, results);
    return r < 0 ? HWF_FAIL(error, r, "cannot deliver a result: %s", strerror(-r)) : 0;
}

static int look_around(struct testing *testing, struct hwf_error *error)
{
    double now = hwf_monotonic_seconds();
    double pause = fmin(fmax(testing->duration_seconds / MAX_ANSWERS, MIN_ANSWER_SECONDS), MAX_ANSWER_SECONDS);
    int r = 0;

    if (testing->call->stopping || now - testing->looked_seconds >= LOOK_SECONDS) {
        r = hwf_gpu_interference_check(&testing->session->interference, error);
        testing->looked_seconds = hwf_monotonic_seconds();
    }
    if (r < 0 || now - testing->answered_seconds < pause)
        return r;
    hwf_gpu_throttling_look(&testing->throttling);
    return answer(testing, error);
}

/* A test that has not yet checked everything once would have no verdict, so it goes on beyond the end. */
static bool has_work(const struct testing *testing, const struct hwf_gpu_test_run *run)
{
    return run->device && !run->ended && (!run->has_checked_all || hwf_monotonic_seconds() < testing->end_seconds);
}

static int take_turn(struct testing *testing, size_t index, struct hwf_error *error)
{
    struct hwf_gpu_test_run *run = &testing->runs[index];
    double turn_end = hwf_monotonic_seconds() + fmin(testing->duration_seconds / MIN_TURNS, MAX_TURN_SECONDS);
    int r;

    do {
        double began = hwf_monotonic_seconds();

        r = tests[index].test->advance(run);
        run->result.seconds.value += hwf_monotonic_seconds() - began;
        if (r < 0)
            return HWF_FAIL(error, r, "%s: %s", run->result.name, error->message);
        r = run->ended ? answer(testing, error) : look_around(testing, error);
    } while (r >= 0 && has_work(testing, run) && hwf_monotonic_seconds() < turn_end);
    return r;
}

static int take_turns(struct testing *testing, struct hwf_error *error)
{
    int r = 0;

    for (size_t i = 0, idle = 0; idle < HWF_COUNT(tests) && r >= 0; i = (i + 1) % HWF_COUNT(tests)) {
        idle = has_work(testing, &testing->runs[i]) ? 0 : idle + 1;
        if (idle == 0)
            r = take_turn(testing, i, error);
    }
    return r;
}

static int start_run(struct testing *testing, size_t index, size_t count, struct hwf_error *error)
{
    struct hwf_accel_device *device = testing->session->device;
    struct hwf_gpu_test_run *run = &testing->runs[index];
    size_t groups = device->compute_units * HWF_TEST_GROUPS_PER_UNIT;

    *run = (struct hwf_gpu_test_run){.device = device,
                                     .error = error,
                                     .seed = json_integer_value(json_object_get(testing->call->arguments, "seed")),
                                     .duration_seconds = testing->duration_seconds / count,
                                     .yielding = testing->session->interference.yielding,
                                     .whole_memory =
                                         json_is_true(json_object_get(testing->call->arguments, "whole_memory")),
                                     .groups = groups,
                                     .answers = calloc(groups, sizeof *run->answers),
                                     .state = calloc(1, tests[index].test->state_bytes),
                                     .result = {.name = strdup(hwf_test_types[tests[index].id].name),
                                                .subject = strdup(testing->session->accelerator.device),
                                                .unit = strdup(tests[index].test->unit),
                                                .seconds = hwf_number(0),
                                                .checks = hwf_integer(0),
                                                .errors = hwf_integer(0)}};
    if (!run->answers || !run->state || !run->result.name)
        return HWF_NO_MEMORY(error);
    return device->driver->allocate(device, groups * sizeof *run->answers, false, &run->partials, error);
}

static void testing_end(struct testing *testing)
{
    for (size_t i = 0; i < HWF_COUNT(tests); i++) {
        struct hwf_gpu_test_run *run = &testing->runs[i];

        if (run->state)
            tests[i].test->release(run);
        if (run->device)
            run->device->driver->release(run->device, &run->partials);
        free(run->state);
        free(run->answers);
        hwf_test_result_clear(&run->result);
    }
    hwf_gpu_throttling_end(&testing->throttling);
}

/* Without a list, all are asked for. */
static unsigned read_tests(const json_t *names)
{
    unsigned asked = names ? 0 : ~0U;

    for (size_t i = 0; i < json_array_size(names); i++)
        asked |= hwf_test_named(json_string_value(json_array_get(names, i)));
    return asked & hwf_tests_of(HWF_TESTS_GPUS);
}

int hwf_accel_test(struct hwf_operation *call, struct hwf_error *error)
{
    unsigned asked = read_tests(json_object_get(call->arguments, "tests"));
    double duration_seconds = json_integer_value(json_object_get(call->arguments, "duration_usec")) / 1e6;
    HWF_CLEANUP(hwf_gpu_session_end) struct hwf_gpu_session session = {0};
    HWF_CLEANUP(testing_end)
    struct testing testing = {.call = call,
                              .session = &session,
                              .duration_seconds = duration_seconds,
                              .end_seconds = hwf_monotonic_seconds() + duration_seconds};

    if (asked == 0)
        return HWF_FAIL(error, -EINVAL, "none of the tests runs on a GPU");
    int r = hwf_gpu_session_start(&session, call, error);
    for (size_t i = 0; i < HWF_COUNT(tests) && r >= 0; i++)
        if (asked & 1U << tests[i].id)
            r = start_run(&testing, i, __builtin_popcount(asked), error);
    if (r < 0)
        return r;

    testing.throttling = hwf_gpu_throttling_start(&session.accelerator);
    testing.answered_seconds = hwf_monotonic_seconds();
    r = take_turns(&testing, error);
    if (r < 0) {
        answer(&testing, NULL);
        return r;
    }
    hwf_gpu_throttling_look(&testing.throttling);
    return answer(&testing, error);
}
