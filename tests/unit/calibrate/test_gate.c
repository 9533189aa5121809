#include "base/units.h"
#include "calibrate/idle/gate.h"
#include "support/testing.h"

#define IDLE_AFTER (30 * HWF_SECOND)
#define SAMPLE_COST_USEC 200

struct node {
    struct hwf_gate gate;
    struct hwf_gate_rules rules;
    int64_t now;
    double used_usec;
    unsigned samples;
};

static struct node node_with(unsigned cpus)
{
    return (struct node){.rules = {.idle_after_usec = IDLE_AFTER, .idle_load = 0.25, .cpus = cpus},
                         .now = 1000 * HWF_SECOND};
}

/* Samples as the gate asks, under LOAD cores of other work, until it opens or DURATION is over. Says which. */
static bool opens_within(struct node *node, int64_t duration, double load, bool blocked)
{
    for (int64_t end = node->now + duration; node->now <= end; node->samples++) {
        struct hwf_gate_sample sample = {node->now, blocked, (int64_t)node->used_usec};
        if (hwf_gate_update(&node->gate, &node->rules, &sample) == HWF_GATE_OPEN)
            return true;
        int64_t interval = hwf_gate_interval_usec(&node->gate, &node->rules, SAMPLE_COST_USEC);
        node->now += interval;
        node->used_usec += load * interval;
    }
    return false;
}

static const unsigned sizes[] = {1, 2, 64, 384, 4096};

static void an_idle_node_opens_after_the_wait_and_no_sooner(void **state)
{
    for (size_t i = 0; i < HWF_COUNT(sizes); i++) {
        struct node node = node_with(sizes[i]);
        assert_false(opens_within(&node, IDLE_AFTER - HWF_MSEC, 0.02, false));
        assert_true(opens_within(&node, HWF_SECOND, 0.02, false));
    }
}

static void one_busy_core_is_a_job_on_any_node(void **state)
{
    for (size_t i = 0; i < HWF_COUNT(sizes); i++) {
        struct node node = node_with(sizes[i]);
        assert_false(opens_within(&node, HWF_HOUR, 0.95, false));
    }
}

static void a_large_nodes_timers_are_no_job(void **state)
{
    struct node node = node_with(384);

    assert_true(opens_within(&node, IDLE_AFTER + HWF_SECOND, 0.5, false));
}

static void scrapes_do_not_restart_the_wait(void **state)
{
    for (size_t i = 0; i < HWF_COUNT(sizes); i++) {
        struct node node = node_with(sizes[i]);
        int64_t start = node.now;

        while (!opens_within(&node, 5 * HWF_SECOND, 0.01, false))
            node.used_usec += 400 * HWF_MSEC;
        assert_true(node.now - start < IDLE_AFTER + 6 * HWF_SECOND);
    }
}

static void the_wait_starts_when_the_job_ends(void **state)
{
    struct node node = node_with(64);

    assert_false(opens_within(&node, HWF_MINUTE, 64, false));
    assert_int_equal(node.gate.verdict, HWF_GATE_BUSY);
    assert_false(opens_within(&node, IDLE_AFTER - HWF_SECOND, 0, false));
    assert_true(opens_within(&node, 2 * HWF_SECOND, 0, false));
}

static void a_job_that_has_only_just_started_keeps_it_shut(void **state)
{
    struct node node = node_with(2);

    assert_false(opens_within(&node, IDLE_AFTER - HWF_MSEC, 0, false));
    node.used_usec += 500 * HWF_MSEC;
    assert_false(opens_within(&node, HWF_MINUTE, 1, false));
}

static void an_obstacle_shuts_it_without_any_load(void **state)
{
    struct node node = node_with(2);

    assert_false(opens_within(&node, HWF_HOUR, 0, true));
    assert_int_equal(node.gate.verdict, HWF_GATE_BLOCKED);
    assert_false(opens_within(&node, IDLE_AFTER - HWF_SECOND, 0, false));
    assert_true(opens_within(&node, 2 * HWF_SECOND, 0, false));
}

static void our_own_work_is_no_job(void **state)
{
    struct node node = node_with(384);

    assert_true(opens_within(&node, HWF_MINUTE, 0, false));
    node.now += 10 * HWF_SECOND;
    node.used_usec += 5 * HWF_SECOND; /* what subtracting 192 workers' time leaves over */
    hwf_gate_skip(&node.gate, &(struct hwf_gate_sample){node.now, false, (int64_t)node.used_usec});
    assert_true(opens_within(&node, HWF_SECOND, 0, false));
}

static void the_pause_after_yielding_doubles_until_a_step_is_finished(void **state)
{
    struct node node = node_with(2);

    assert_true(opens_within(&node, HWF_MINUTE, 0, false));
    for (int turn = 0; turn < 100; turn++) {
        int64_t yielded_at = node.now, pause = HWF_SECOND << HWF_MIN(turn, 6);
        hwf_gate_yielded(&node.gate, &node.rules, yielded_at);
        assert_true(opens_within(&node, HWF_HOUR, 0, false));
        assert_in_range(node.now - yielded_at, pause, pause + HWF_SECOND);
    }
    hwf_gate_progressed(&node.gate);
    hwf_gate_yielded(&node.gate, &node.rules, node.now);
    assert_true(opens_within(&node, 2 * HWF_SECOND, 0, false));
}

static void a_counter_that_runs_backwards_earns_no_credit(void **state)
{
    struct node node = node_with(2);

    assert_false(opens_within(&node, 10 * HWF_SECOND, 0, false));
    node.used_usec -= HWF_DAY;
    assert_false(opens_within(&node, HWF_HOUR, 1, false));
}

static void dear_samples_are_taken_seldom_beside_a_job(void **state)
{
    struct node node = node_with(384);

    node.rules.idle_after_usec = 0;
    assert_false(opens_within(&node, HWF_MINUTE, 384, false));
    for (int64_t cost = 10; cost <= 10 * HWF_MSEC; cost *= 10)
        assert_true((double)cost / hwf_gate_interval_usec(&node.gate, &node.rules, cost) <= 0.0002);
}

static void a_single_busy_core_of_many_is_sampled_seldom_too(void **state)
{
    struct node node = node_with(384);

    node.rules.idle_after_usec = HWF_SECOND;
    assert_false(opens_within(&node, HWF_HOUR, 1, false));
    assert_true(node.samples < 2000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_idle_node_opens_after_the_wait_and_no_sooner),
        cmocka_unit_test(one_busy_core_is_a_job_on_any_node),
        cmocka_unit_test(a_large_nodes_timers_are_no_job),
        cmocka_unit_test(scrapes_do_not_restart_the_wait),
        cmocka_unit_test(the_wait_starts_when_the_job_ends),
        cmocka_unit_test(a_job_that_has_only_just_started_keeps_it_shut),
        cmocka_unit_test(an_obstacle_shuts_it_without_any_load),
        cmocka_unit_test(our_own_work_is_no_job),
        cmocka_unit_test(the_pause_after_yielding_doubles_until_a_step_is_finished),
        cmocka_unit_test(a_counter_that_runs_backwards_earns_no_credit),
        cmocka_unit_test(dear_samples_are_taken_seldom_beside_a_job),
        cmocka_unit_test(a_single_busy_core_of_many_is_sampled_seldom_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
