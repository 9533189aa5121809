/* Slow parts, wrong answers and old measurements. */
#include <math.h>

#include "watch.h"

static struct watch *measured_at_24(void)
{
    struct watch *watch = watch_started();

    measure(watch, "memory_triad", "node", 24e9);
    assert_quiet(watch);
    return watch;
}

static const char *after_sample(struct watch *watch, double gigabytes_per_second)
{
    measure(watch, "memory_triad", "node", gigabytes_per_second * 1e9);
    return judge(watch);
}

static void samples_of_24_19_24_are_quiet(void **state)
{
    WATCH *watch = measured_at_24();

    assert_string_equal(after_sample(watch, 19), "");
    assert_string_equal(hwf_buffer_text(&watch->confirmations), "memory_triad@node ");
    assert_string_equal(after_sample(watch, 24), "");
    assert_int_equal(watch->confirmations.length, 0);
}

static void a_low_result_is_unconfirmed_only_while_another_is_to_come(void **state)
{
    WATCH *watch = measured_at_24();

    after_sample(watch, 19);
    assert_true(hwf_strings_contain(&watch->facts.health.unconfirmed, "node"));
    change(watch, "calibration.state", "'off'");
    after_sample(watch, 19);
    assert_int_equal(watch->facts.health.unconfirmed.count, 0);
    change(watch, "calibration.state", "'done'");
    assert_string_equal(after_sample(watch, 19), "warning slow:node");
    assert_int_equal(watch->facts.health.unconfirmed.count, 0);
}

static void samples_of_19_19_19_after_24_are_slow(void **state)
{
    WATCH *watch = measured_at_24();

    assert_string_equal(after_sample(watch, 19), "");
    assert_string_equal(after_sample(watch, 19), "");
    restart(watch);
    assert_string_equal(after_sample(watch, 19), "warning slow:node");
    assert_contains(FIRST_FINDING(watch).message, "21% slower than the 24");
    assert_int_equal(watch->confirmations.length, 0);
    assert_string_equal(after_sample(watch, 24), "");
}

static void a_part_near_the_limit_does_not_come_and_go(void **state)
{
    WATCH *watch = measured_at_24();

    measure_thrice(watch, "memory_triad", "node", 21.5e9);
    assert_findings(watch, "warning slow:node");
    assert_string_equal(after_sample(watch, 21.8), "warning slow:node");
    assert_string_equal(after_sample(watch, 23.5), "");
    measure_thrice(watch, "memory_triad", "node", 21.8e9);
    assert_quiet(watch);
}

static void half_the_speed_is_critical_but_not_in_a_virtual_machine(void **state)
{
    WATCH *watch = measured_at_24();

    measure_thrice(watch, "memory_triad", "node", 12e9);
    assert_findings(watch, "critical slow:node");
    change(watch, "topology.hypervisor", "'kvm'");
    measure_thrice(watch, "memory_triad", "node", 2e9);
    assert_findings(watch, "warning slow:node");
}

static void a_virtual_machines_bandwidth_may_fall_from_70_to_40(void **state)
{
    WATCH *watch = watch_new();

    change(watch, "topology.hypervisor", "'kvm'");
    measure(watch, "memory_read", "node", 70e9);
    assert_quiet(watch);
    measure_thrice(watch, "memory_read", "node", 40e9);
    assert_quiet(watch);
}

/* A result of windows that agree within 1%. */
static void measure_surely(struct watch *watch, double gigaflops)
{
    json_object_set_new(measure(watch, "fp64_simd", "node", gigaflops * 1e9), "spread", json_real(0.06));
    json_t *series = json_array_get(json_object_get(json_object_get(watch->machine, "calibration"), "history"), 0);
    json_t *samples = json_object_get(series, "samples");
    json_object_set_new(json_array_get(samples, json_array_size(samples) - 1), "uncertainty", json_real(0.01));
}

static const char *after_three_sure(struct watch *watch, double gigaflops)
{
    for (int i = 0; i < 3; i++)
        measure_surely(watch, gigaflops);
    return judge(watch);
}

static void sure_figures_are_held_to_less_than_one_look_is(void **state)
{
    for (int in_guest = 0; in_guest < 2; in_guest++) {
        WATCH *watch = watch_new();
        double low = in_guest ? 78 : 87;

        change(watch, "topology.hypervisor", in_guest ? "'kvm'" : "null");
        measure_surely(watch, 100);
        assert_quiet(watch);
        measure_thrice(watch, "fp64_simd", "node", low * 1e9);
        assert_quiet(watch);
        assert_string_equal(after_three_sure(watch, low), "warning slow:node");

        /* The first window of the next measurement. */
        measure(watch, "fp64_simd", "node", (low + 3) * 1e9);
        assert_findings(watch, "warning slow:node");
        measure(watch, "fp64_simd", "node", 99e9);
        assert_quiet(watch);
    }
}

static void the_baselines_first_look_gives_way_to_a_sure_figure_unless_that_is_slower(void **state)
{
    WATCH *unlucky = watch_started(), *broken = watch_started();

    measure(unlucky, "fp64_simd", "node", 80e9);
    assert_quiet(unlucky);
    assert_string_equal(after_three_sure(unlucky, 100), "");
    assert_string_equal(after_three_sure(unlucky, 87), "warning slow:node");

    measure(broken, "fp64_simd", "node", 100e9);
    assert_quiet(broken);
    assert_string_equal(after_three_sure(broken, 80), "warning slow:node");
}

static void a_longer_latency_is_slow_and_a_shorter_one_is_not(void **state)
{
    WATCH *watch = watch_started();

    measure(watch, "memory_latency", "node", 100e-9);
    measure_thrice(watch, "memory_latency", "node", 70e-9);
    assert_quiet(watch);
    measure_thrice(watch, "memory_latency", "node", 130e-9);
    assert_findings(watch, "warning slow:node");
}

static void another_method_starts_a_figure_of_its_own(void **state)
{
    WATCH *watch = measured_at_24();

    change(watch, "calibration.results.0.method", "'v2'");
    change(watch, "calibration.history.0.method", "'v2'");
    change(watch, "calibration.history.0.samples", "[]");
    measure_thrice(watch, "memory_triad", "node", 15e9);
    assert_quiet(watch);
    measure_thrice(watch, "memory_triad", "node", 12e9);
    assert_findings(watch, "warning slow:node");
}

static void a_figure_from_other_cpus_is_not_compared(void **state)
{
    WATCH *watch = watch_started();

    json_object_set_new(measure(watch, "fp64_simd", "node", 600e9), "cpus", json_literal("[0, 1, 2, 3, 4, 5]"));
    assert_quiet(watch);
    measure_thrice(watch, "fp64_simd", "node", 400e9);
    change(watch, "calibration.results.0.cpus", "[0, 1, 2, 3]");
    assert_quiet(watch);
}

static void a_disturbed_result_neither_joins_nor_counts(void **state)
{
    WATCH *watch = watch_started();

    change(watch, "calibration.results.0",
           "{'name': 'memory_triad', 'device': 'node', 'method': 'v1', 'value': 99e9, 'quality': 'disturbed'}");
    assert_quiet(watch);
    change(watch, "calibration.results.0.quality", "'good'");
    measure_thrice(watch, "memory_triad", "node", 24e9);
    assert_quiet(watch);
}

static void a_slow_node_is_not_mended_by_losing_its_measurements(void **state)
{
    WATCH *watch = measured_at_24();

    measure_thrice(watch, "memory_triad", "node", 19e9);
    assert_findings(watch, "warning slow:node");
    change(watch, "calibration", "{'state': 'waiting', 'results': [], 'history': []}");
    assert_findings(watch, "warning slow:node");
    assert_string_equal(after_sample(watch, 19), "warning slow:node");
    assert_string_equal(after_sample(watch, 24), "");
}

static void measure_cores(struct watch *watch, double third_core)
{
    const double figures[] = {100e9, 104e9, third_core, 99e9, 40e9, 41e9};

    for (size_t i = 0; i < HWF_COUNT(figures); i++) {
        char device[16];

        snprintf(device, sizeof device, "core:%zu", i);
        measure(watch, "fp64_simd", device, figures[i]);
    }
}

static void efficiency_cores_slower_than_performance_cores_are_quiet(void **state)
{
    WATCH *watch = watch_started();

    for (int round = 0; round < 3; round++) {
        measure_cores(watch, 101e9);
        assert_quiet(watch);
        assert_int_equal(watch->confirmations.length, 0);
    }
}

static void a_core_slower_than_others_of_its_kind_is_found_on_the_first_day_and_can_be_accepted(void **state)
{
    WATCH *watch = watch_started();

    measure_cores(watch, 75e9);
    assert_quiet(watch);
    assert_string_equal(hwf_buffer_text(&watch->confirmations), "fp64_simd@core:2 ");
    measure(watch, "fp64_simd", "core:2", 75e9);
    measure(watch, "fp64_simd", "core:2", 76e9);
    assert_findings(watch, "warning slow:core:2");
    assert_contains(FIRST_FINDING(watch).message, "other cores of its kind");

    assert_int_equal(accept_baseline(watch, NULL), 0);
    assert_quiet(watch);
}

static void a_memory_node_or_a_gpu_slower_than_others_of_its_kind_is_found(void **state)
{
    WATCH *watch = watch_started();

    measure_thrice(watch, "memory_read", "numa:0", 100e9);
    measure_thrice(watch, "memory_read", "numa:1", 75e9);
    measure_thrice(watch, "fp32_simd", GPU_0, 9e12);
    measure_thrice(watch, "fp32_simd", GPU_1, 19e12);
    assert_findings(watch, "critical slow:" GPU_0 ", warning slow:numa:1");

    change(watch, "topology.numa_nodes.0.memory_kind", "'hbm'");
    change(watch, "gpus.gpus.0.pci_id", "'10de:1eb8'");
    assert_quiet(watch);
}

static double gaussian(uint64_t *seed)
{
    double sum = 0;

    for (int i = 0; i < 12; i++)
        sum += ldexp(random_next(seed) >> 11, -53);
    return sum - 6;
}

/* As the scheduler does: once, and again for as long as the checker asks. */
static const char *calibrate_with_noise(struct watch *watch, double gigabytes_per_second, uint64_t *seed)
{
    const char *findings;

    do
        findings = after_sample(watch, gigabytes_per_second * (1 + 0.02 * gaussian(seed)));
    while (watch->confirmations.length > 0);
    return findings;
}

static void noise_of_2_percent_is_quiet_and_a_drop_of_20_is_found(void **state)
{
    uint64_t seed = 7;

    for (int node = 0; node < 20; node++) {
        WATCH *watch = watch_started();

        for (int week = 0; week < 26; week++)
            assert_string_equal(calibrate_with_noise(watch, 100, &seed), "");
        assert_string_equal(calibrate_with_noise(watch, 80, &seed), "warning slow:node");
    }
}

static void a_wrong_result_is_critical_until_the_same_benchmark_answers_right(void **state)
{
    WATCH *watch = watch_started();

    change(watch, "calibration.results.0", "{'name': 'fp64_simd', 'device': 'core:3', 'verified': false}");
    assert_findings(watch, "critical wrong_result:core:3");
    assert_int_equal(watch->confirmations.length, 0);

    change(watch, "calibration.results", "[]");
    measure(watch, "fp64_scalar", "core:3", 10e9);
    restart(watch);
    assert_findings(watch, "critical wrong_result:core:3");
    measure(watch, "fp64_simd", "core:3", 100e9);
    assert_quiet(watch);
}

static void measurements_are_stale_by_their_age_and_only_where_calibration_is_on(void **state)
{
    WATCH *watch = measured_at_24();

    change(watch, "calibration.results.0.quality", "'stale'");
    watch->now.usec += 59 * HWF_DAY;
    assert_quiet(watch);
    watch->now.usec += 2 * HWF_DAY;
    assert_findings(watch, "warning measurements_stale:calibration");
    assert_string_equal(FIRST_FINDING(watch).message,
                        "memory_triad of node was last measured on 2026-01-01, more than 60d ago");
    change(watch, "calibration.state", "'off'");
    assert_quiet(watch);
}

static void a_figure_first_measured_with_cpus_missing_gives_way_to_the_whole_one(void **state)
{
    WATCH *watch = watch_started();

    json_object_set_new(measure(watch, "fp64_simd", "node", 400e9), "cpus", json_literal("[0, 1, 2, 3]"));
    assert_quiet(watch);
    measure_thrice(watch, "fp64_simd", "node", 600e9);
    change(watch, "calibration.results.0.cpus", "[0, 1, 2, 3, 4, 5]");
    assert_quiet(watch);
    measure_thrice(watch, "fp64_simd", "node", 500e9);
    assert_findings(watch, "warning slow:node");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_of_24_19_24_are_quiet),
        cmocka_unit_test(a_low_result_is_unconfirmed_only_while_another_is_to_come),
        cmocka_unit_test(samples_of_19_19_19_after_24_are_slow),
        cmocka_unit_test(a_part_near_the_limit_does_not_come_and_go),
        cmocka_unit_test(half_the_speed_is_critical_but_not_in_a_virtual_machine),
        cmocka_unit_test(a_virtual_machines_bandwidth_may_fall_from_70_to_40),
        cmocka_unit_test(sure_figures_are_held_to_less_than_one_look_is),
        cmocka_unit_test(the_baselines_first_look_gives_way_to_a_sure_figure_unless_that_is_slower),
        cmocka_unit_test(a_longer_latency_is_slow_and_a_shorter_one_is_not),
        cmocka_unit_test(another_method_starts_a_figure_of_its_own),
        cmocka_unit_test(a_figure_from_other_cpus_is_not_compared),
        cmocka_unit_test(a_disturbed_result_neither_joins_nor_counts),
        cmocka_unit_test(a_slow_node_is_not_mended_by_losing_its_measurements),
        cmocka_unit_test(efficiency_cores_slower_than_performance_cores_are_quiet),
        cmocka_unit_test(a_core_slower_than_others_of_its_kind_is_found_on_the_first_day_and_can_be_accepted),
        cmocka_unit_test(a_memory_node_or_a_gpu_slower_than_others_of_its_kind_is_found),
        cmocka_unit_test(noise_of_2_percent_is_quiet_and_a_drop_of_20_is_found),
        cmocka_unit_test(a_wrong_result_is_critical_until_the_same_benchmark_answers_right),
        cmocka_unit_test(measurements_are_stale_by_their_age_and_only_where_calibration_is_on),
        cmocka_unit_test(a_figure_first_measured_with_cpus_missing_gives_way_to_the_whole_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
