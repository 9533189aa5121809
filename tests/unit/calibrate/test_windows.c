/* Figures from several windows, as the real queues gather them, on a clock and a machine that the test makes up. */
#include "base/text.h"
#include "calibrate/queue_request.h"
#include "made_up.h"

struct node {
    struct fixture *fixture;
    struct hwf_now now;
    const char *benchmark; /* whose windows have SPEEDS; all others have 100 */
    double (*speed)(struct node *node);
    const double *speeds; /* in turn; the last before a 0 stays */
    uint64_t seed;
    size_t windows; /* of BENCHMARK, so far */
};

static void node_clear(struct node *node)
{
    fixture_free(&node->fixture);
}
#define NODE HWF_CLEANUP(node_clear) struct node

static double next_speed(struct node *node)
{
    return node->speeds[1] > 0 ? *node->speeds++ : *node->speeds;
}

static struct node node_new(const char *benchmark, const double *speeds, const char *hypervisor)
{
    struct node node = {fixture_new(TWO_CORES, NULL), later(0), benchmark, next_speed, speeds};

    hwf_text_set(&node.fixture->facts.topology.hypervisor, hypervisor);
    fixture_set(node.fixture, "stagger", "0");
    node.fixture->queue.enabled = true;
    return node;
}
#define SPEEDS(...) ((const double[]){__VA_ARGS__, 0})

static void pass(struct node *node, int64_t usec)
{
    node->now.usec += usec;
    node->now.time.usec += usec;
}

static void run_step(struct node *node, struct hwf_queue *queue, const struct hwf_step *step)
{
    struct hwf_result result = hwf_step_key(step);
    bool is_watched = hwf_text_equal(result.name, node->benchmark);

    pass(node, 100 * HWF_MSEC);
    node->windows += is_watched;
    result.value = hwf_number(is_watched ? node->speed(node) : 100);
    result.verified = hwf_flag(true);
    result.windows = hwf_integer(1);
    result.measured_at = node->now.time;
    queue->type->report(queue, step, &(struct hwf_step_report){.results = {&result, 1}}, node->now);
}

/* One turn, as the scheduler gives it, which a job ends after so many more WINDOWS. Returns how long it took. */
static int64_t give_turn(struct node *node, struct hwf_queue *queue, size_t windows)
{
    int64_t started_usec = node->now.usec;

    for (size_t before = node->windows; node->windows - before < windows && queue->type->has_work(queue, node->now);) {
        HWF_CLEANUP(hwf_step_clear) struct hwf_step step = {0};

        if (queue->type->next(queue, &(size_t){0}, node->now, &step))
            run_step(node, queue, &step);
        else if (queue->wake_usec > node->now.usec)
            pass(node, queue->wake_usec - node->now.usec);
        else
            break;
    }
    queue->type->stop(queue, NULL, node->now);
    hwf_background_queue_update(&node->fixture->queue, node->now);
    return node->now.usec - started_usec;
}

static int64_t idle_for(struct node *node, size_t windows)
{
    return give_turn(node, &node->fixture->queue.base, windows);
}

static void second_try(struct node *node)
{
    fixture_set(node->fixture, "stagger", "10min");
    pass(node, 22 * HWF_SECOND);
    idle_for(node, SIZE_MAX);
}

static void ask(struct node *node, struct hwf_calibration_request request)
{
    HWF_CLEANUP(hwf_request_queue_clear) struct hwf_request_queue queue;

    hwf_request_queue_init(&queue, &node->fixture->queue);
    assert_int_equal(hwf_request_queue_start(&queue, &request, 0, false, node->now, NULL), 0);
    node->fixture->queue.status_is_current = false;
    give_turn(node, &queue.base, SIZE_MAX);
    assert_int_equal(queue.run.outcome, HWF_RUN_COMPLETE);
}

static const struct hwf_cache_entry *entry_of(const struct node *node)
{
    return hwf_results_find(&node->fixture->results, &(struct hwf_result){(char *)node->benchmark, "node"});
}

static void assert_figure(const struct node *node, double value, bool sure)
{
    const struct hwf_cache_entry *entry = entry_of(node);
    const struct hwf_sample *last = &entry->history.items[entry->history.count - 1];

    if (fabs(entry->result.value.value - value) > 0.01 || entry->result.sure != sure)
        fail_msg("it is %g and %ssure", entry->result.value.value, entry->result.sure ? "" : "not ");
    assert_true(last->value.value == entry->result.value.value && last->uncertainty.known == sure);
}

static bool is_done(const struct node *node)
{
    return node->fixture->queue.status.done == node->fixture->queue.plan.steps.count;
}

static void the_first_window_is_published_and_five_that_agree_are_sure(void **state)
{
    NODE node = node_new("fp64_simd", SPEEDS(80, 100, 101, 60, 99), NULL);

    idle_for(&node, 1);
    assert_figure(&node, 80, false);
    assert_in_range(idle_for(&node, SIZE_MAX), 8 * HWF_SECOND, 10 * HWF_SECOND);
    assert_figure(&node, 100, true);
    assert_int_equal(node.windows, 5);
    assert_int_equal(entry_of(&node)->history.count, 1);
    assert_true(is_done(&node));
    assert_true(node.fixture->queue.status.changes_at_usec - node.now.time.usec > 6 * HWF_DAY);
}

static void memory_has_the_median_since_luck_speeds_it_up_too(void **state)
{
    NODE node = node_new("memory_read", SPEEDS(170, 99, 60, 101, 100), NULL);

    idle_for(&node, SIZE_MAX);
    assert_figure(&node, 100, true);
}

static void a_guest_outwaits_a_tenant_on_whose_half_core_all_windows_agree(void **state)
{
    NODE node = node_new("fp64_simd", SPEEDS(60, 60, 60, 60, 60, 60, 60, 100), "kvm");

    assert_in_range(idle_for(&node, SIZE_MAX), 20 * HWF_SECOND, 25 * HWF_SECOND);
    assert_figure(&node, 100, false);
    assert_true(is_done(&node));
    second_try(&node);
    assert_figure(&node, 100, true);
    assert_in_range(node.now.time.usec - entry_of(&node)->result.first_window_at.usec, HWF_MINUTE, 65 * HWF_SECOND);
    assert_int_equal(entry_of(&node)->history.count, 1);
}

static void a_change_between_two_windows_is_not_outvoted(void **state)
{
    static const char *const benchmarks[] = {"fp64_simd", "memory_read"};

    for (size_t i = 0; i < 2 * 2 * 2 * 4; i++) {
        double before = i & 1 ? 70 : 100, after = 170 - before;
        NODE node = node_new(benchmarks[i >> 1 & 1], SPEEDS(before), NULL);

        idle_for(&node, 1 + i / 8);
        node.speeds = SPEEDS(after);
        if (i & 4) {
            pass(&node, HWF_HOUR);
            idle_for(&node, 1);
            assert_figure(&node, after, false);
            assert_int_equal(entry_of(&node)->history.count, 2);
        }
        idle_for(&node, SIZE_MAX);
        assert_figure(&node, after, true);
    }
}

static void a_slowdown_late_in_a_guests_try_shows_in_the_next(void **state)
{
    NODE node = node_new("fp64_simd", SPEEDS(100, 100, 100, 100, 100, 70), "kvm");

    idle_for(&node, SIZE_MAX);
    assert_false(entry_of(&node)->result.sure);
    second_try(&node);
    assert_figure(&node, 70, true);
}

static void a_request_a_recheck_and_staleness_each_start_anew(void **state)
{
    NODE node = node_new("fp64_simd", SPEEDS(100), NULL);

    idle_for(&node, SIZE_MAX);
    node.speeds = SPEEDS(70);
    ask(&node, (struct hwf_calibration_request){.quick = true});
    assert_figure(&node, 70, false);
    assert_true(is_done(&node));

    node.speeds = SPEEDS(69);
    hwf_background_queue_recheck(&node.fixture->queue, &entry_of(&node)->result);
    pass(&node, 2 * HWF_MINUTE);
    idle_for(&node, SIZE_MAX);
    assert_figure(&node, 69, true);

    node.speeds = SPEEDS(68);
    pass(&node, 8 * HWF_DAY);
    idle_for(&node, 1);
    assert_figure(&node, 68, false);
    assert_int_equal(entry_of(&node)->history.count, 4);
}

static void the_windows_of_a_low_result_neither_confirm_it_nor_put_off_its_recheck(void **state)
{
    NODE node = node_new("fp64_simd", SPEEDS(50), NULL);

    for (int i = 0; i < 5; i++) {
        idle_for(&node, 1);
        hwf_background_queue_recheck(&node.fixture->queue, &entry_of(&node)->result);
    }
    assert_int_equal(entry_of(&node)->history.count, 1);
    pass(&node, 2 * HWF_MINUTE);
    idle_for(&node, 1);
    assert_int_equal(entry_of(&node)->history.count, 2);
}

static void epilogs_that_lie_hours_apart_add_up(void **state)
{
    NODE node = node_new("fp64_simd", SPEEDS(99, 100, 101, 100, 99), NULL);

    for (int job = 0; job < 8; job++) {
        ask(&node, (struct hwf_calibration_request){.within_usec = HWF_MINUTE});
        ask(&node, (struct hwf_calibration_request){.within_usec = HWF_MINUTE});
        pass(&node, 6 * HWF_HOUR);
    }
    assert_figure(&node, 100, true);
    assert_int_equal(node.windows, 5);
}

static void a_request_may_repeat(void **state)
{
    NODE node = node_new("fp64_simd", SPEEDS(80, 100), NULL);

    ask(&node, (struct hwf_calibration_request){.repeat = true});
    assert_figure(&node, 100, true);
    assert_int_equal(node.windows, 5);
    assert_true(is_done(&node));

    NODE guest = node_new("fp64_simd", SPEEDS(80, 100), "kvm");
    ask(&guest, (struct hwf_calibration_request){.repeat = true, .one_try = true});
    assert_figure(&guest, 100, false);
    ask(&guest, (struct hwf_calibration_request){.repeat = true});
    assert_figure(&guest, 100, true);
}

static void a_restart_goes_on_with_the_windows(void **state)
{
    NODE before = node_new("fp64_simd", SPEEDS(100), NULL);

    idle_for(&before, 3);
    fixture_save(before.fixture);
    NODE after = {fixture_new(TWO_CORES, before.fixture->folder), before.now, "fp64_simd", next_speed, SPEEDS(100)};
    after.fixture->queue.enabled = true;
    idle_for(&after, SIZE_MAX);
    assert_figure(&after, 100, true);
    assert_int_equal(after.windows, 2);
}

static void without_the_setting_one_look_is_all(void **state)
{
    NODE node = node_new("fp64_simd", SPEEDS(100), NULL);

    fixture_set(node.fixture, "repeat", "no");
    idle_for(&node, SIZE_MAX);
    pass(&node, HWF_DAY);
    idle_for(&node, SIZE_MAX);
    assert_int_equal(node.windows, 1);
}

static double wild_speed(struct node *node)
{
    return 10 + (double)(random_next(&node->seed) % 1000);
}

static void windows_that_never_agree_cost_little_and_it_is_done_between_the_tries(void **state)
{
    for (uint64_t seed = 1; seed <= 4; seed++) {
        NODE node = node_new("memory_read", NULL, seed % 2 ? "kvm" : NULL);
        int64_t end_usec = node.now.time.usec + 6 * HWF_DAY;
        size_t tries = 0;

        node.speed = wild_speed;
        node.seed = seed;
        for (; node.now.time.usec < end_usec; tries++) {
            assert_true(idle_for(&node, SIZE_MAX) <= HWF_TRY_USEC + HWF_SECOND);
            assert_true(is_done(&node));
            pass(&node, node.fixture->queue.status.changes_at_usec - node.now.time.usec);
        }
        assert_in_range(tries, 1, 7);
        assert_in_range(node.windows, 5, 7 * 12);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_window_is_published_and_five_that_agree_are_sure),
        cmocka_unit_test(memory_has_the_median_since_luck_speeds_it_up_too),
        cmocka_unit_test(a_guest_outwaits_a_tenant_on_whose_half_core_all_windows_agree),
        cmocka_unit_test(a_change_between_two_windows_is_not_outvoted),
        cmocka_unit_test(a_slowdown_late_in_a_guests_try_shows_in_the_next),
        cmocka_unit_test(a_request_a_recheck_and_staleness_each_start_anew),
        cmocka_unit_test(the_windows_of_a_low_result_neither_confirm_it_nor_put_off_its_recheck),
        cmocka_unit_test(epilogs_that_lie_hours_apart_add_up),
        cmocka_unit_test(a_request_may_repeat),
        cmocka_unit_test(a_restart_goes_on_with_the_windows),
        cmocka_unit_test(without_the_setting_one_look_is_all),
        cmocka_unit_test(windows_that_never_agree_cost_little_and_it_is_done_between_the_tries),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
