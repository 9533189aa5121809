#include "base/clock.h"
#include "base/text.h"
#include "calibrate/queue_request.h"
#include "made_up.h"

#define REQUEST HWF_CLEANUP(hwf_request_queue_clear)
#define FOUR_NODES ((struct shape){2, 4, 16, 2, 4})

/* QUERY is like "only=clock&device=node". */
static int plan(struct hwf_request_queue *queue, struct fixture *fixture, const char *query, struct hwf_error *error)
{
    HWF_AUTO_STRINGS struct hwf_strings words = {0};
    struct hwf_calibration_request request = {0};
    hwf_request_queue_init(queue, &fixture->queue);
    int r = hwf_strings_split(&words, query, "&=");

    for (size_t i = 0; r >= 0 && i + 1 < words.count; i += 2)
        r = hwf_settings_set(hwf_calibration_request_table, &request, words.items[i], words.items[i + 1], error);
    if (r >= 0)
        r = hwf_request_queue_start(queue, &request, 0, true, later(0), error);
    hwf_settings_clear(hwf_calibration_request_table, &request);
    return r;
}

static void assert_steps(struct fixture *fixture, const char *query, const char *expected)
{
    REQUEST struct hwf_request_queue queue = {0};
    HWF_AUTO_BUFFER struct hwf_buffer labels = {0};

    assert_int_equal(plan(&queue, fixture, query, NULL), 0);
    HWF_EACH(step, queue.plan.steps) {
        hwf_buffer_separate(&labels, "; ");
        hwf_buffer_add(&labels, hwf_step_label(step).text);
    }
    assert_string_equal(hwf_buffer_text(&labels), expected);
}

/* Runs the next step in no time, with a made-up figure. Returns false where there is none. */
static bool answer(struct hwf_request_queue *queue, int64_t at_usec, double value, enum hwf_quality quality)
{
    HWF_CLEANUP(hwf_step_clear) struct hwf_step step = {0};
    const struct hwf_queue_type *type = queue->base.type;
    struct hwf_now now = {queue->started_usec + at_usec};

    if (!type->has_work(&queue->base, now) || !type->next(&queue->base, &(size_t){0}, now, &step))
        return false;

    struct hwf_result result = hwf_step_key(&step);
    result.value = hwf_number(value);
    result.verified = hwf_flag(true);
    result.quality = quality;
    type->report(&queue->base, &step,
                 &(struct hwf_step_report){.disturbed = quality == HWF_QUALITY_DISTURBED, .results = {&result, 1}},
                 now);
    return true;
}

static void a_request_chooses_its_steps(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new(FOUR_NODES, NULL);

    assert_steps(fixture, "quick=yes",
                 "fp64_scalar on node; fp64_simd on node; fp32_simd on node; memory_read on node; "
                 "memory_triad on node; memory_latency on node");
    assert_steps(fixture, "quick=yes&device=numa:2",
                 "memory_read on numa:2; memory_triad on numa:2; memory_latency on numa:2");
    assert_steps(fixture, "only=ridge_point&device=node", "fp64_simd on node; memory_triad on node");
    assert_steps(fixture, "only=clock,l1_read&device=core:5", "clock on node; l1_read on core:5");
    assert_steps(fixture, "sustained=1min", "fp64_simd on node; clock_simd on node");
    assert_steps(fixture, "sustained=1min&only=memory_triad", "memory_triad on node");
}

static void a_wrong_request_is_told_what_would_be_right(void **state)
{
    static const char *const cases[][2] = {
        {"only=memory_raed", "did you mean 'memory_read'"},
        {"only=everything", "the benchmarks are fp64_scalar, "},
        {"device=cpu0", "write node, numa:N"},
        {"device=core:16", "the cores are core:0 to core:15"},
        {"device=numa:4", "numa:0, numa:1, numa:2, numa:3"},
        {"device=gpu:0000:3b:00.0", "gpu:0000:3b:00.0"},
        {"only=l1_read&device=numa:0", "l1_read cannot be measured on numa:0"},
        {"only=fp16_tensor", "fp16_tensor cannot be measured on this machine"},
        {"within=5s&sustained=5s", "give one of them"},
    };
    FIXTURE struct fixture *fixture = fixture_new(FOUR_NODES, NULL);
    struct hwf_error error;

    for (size_t i = 0; i < HWF_COUNT(cases); i++) {
        REQUEST struct hwf_request_queue queue = {0};
        assert_int_equal(plan(&queue, fixture, cases[i][0], &error), -EINVAL);
        assert_contains(error.message, cases[i][1]);
    }
}

static void within_goes_on_from_what_is_cached_and_starts_nothing_that_cannot_end(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new(TWO_CORES, NULL);
    REQUEST struct hwf_request_queue queue = {0};

    fixture_complete(fixture, 4);
    assert_steps(fixture, "within=5s&quick=yes", "memory_triad on node; memory_latency on node");
    assert_int_equal(plan(&queue, fixture, "within=5s", NULL), 0);
    assert_true(answer(&queue, 0, 1, HWF_QUALITY_GOOD));
    assert_false(answer(&queue, 4900 * HWF_MSEC, 1, HWF_QUALITY_GOOD));
    assert_int_equal(queue.run.outcome, HWF_RUN_OUT_OF_TIME);

    fixture_complete(fixture, SIZE_MAX);
    assert_steps(fixture, "within=5s", "");
}

static void a_passing_disturbance_gets_another_try_and_a_busy_node_few(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new(TWO_CORES, NULL);
    REQUEST struct hwf_request_queue queue = {0};
    unsigned tries = 0;

    fixture_complete(fixture, SIZE_MAX);
    assert_int_equal(plan(&queue, fixture, "quick=yes", NULL), 0);
    answer(&queue, 0, 1, HWF_QUALITY_DISTURBED);
    answer(&queue, 0, 2, HWF_QUALITY_GOOD);
    assert_true(queue.progress.items[0].finished);
    assert_int_equal(queue.run.discarded.count, 0);

    while (answer(&queue, 0, 1, HWF_QUALITY_DISTURBED))
        tries++;
    assert_int_equal(tries, 5 + 2);
    assert_int_equal(queue.run.discarded.count, 5);
}

static void a_long_run_stays_small_hides_no_dip_and_spoils_no_result(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new(TWO_CORES, NULL);
    REQUEST struct hwf_request_queue queue = {0};
    int64_t second = 0;
    double least = 100;

    assert_int_equal(plan(&queue, fixture, "sustained=1h&only=fp64_simd", NULL), 0);
    answer(&queue, 0, 100, HWF_QUALITY_GOOD);
    while (answer(&queue, second * HWF_SECOND, second == 1234 ? 40 : 90, HWF_QUALITY_GOOD))
        second++;
    assert_int_equal(second, 3601);
    assert_int_equal(queue.run.trace.count, 62);
    assert_true(queue.run.trace.items[0].value.value == 100);
    HWF_EACH(point, queue.run.trace)
        least = HWF_MIN(least, point->value.value);
    assert_true(least == 40);
    assert_true(hwf_results_machine(&fixture->results)->entries.items[0].result.value.value == 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_request_chooses_its_steps),
        cmocka_unit_test(a_wrong_request_is_told_what_would_be_right),
        cmocka_unit_test(within_goes_on_from_what_is_cached_and_starts_nothing_that_cannot_end),
        cmocka_unit_test(a_passing_disturbance_gets_another_try_and_a_busy_node_few),
        cmocka_unit_test(a_long_run_stays_small_hides_no_dip_and_spoils_no_result),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
