/* Settings that changed, and which of them explain a slow figure. */
#include "assess/checks/settings.h"
#include "assess/machine_settings.h"
#include "base/text.h"
#include "watch.h"

#define TUNED \
    "{'governor': 'performance', 'energy_performance_bias': 0, 'frequency_limit_hz': 3800000000, 'turbo': true," \
    " 'smt': true, 'memory_transfers_per_second': 4800000000, 'iommu': 'passthrough', 'clock_source': 'tsc'}"

/* One check, beside a machine that a test changes. */
struct bench {
    struct watch *watch;
    struct hwf_facts facts;
    struct hwf_baseline baseline;
    struct hwf_assessment assessment;
    struct hwf_buffer text;
    bool booting;
};

static void look(struct bench *bench)
{
    static const struct hwf_findings none;

    hwf_facts_clear(&bench->facts);
    assert_int_equal(hwf_record_from_json(&hwf_facts_record, bench->watch->machine, &bench->facts, NULL), 0);
    hwf_assessment_clear(&bench->assessment);
    hwf_buffer_clear(&bench->text);
    bench->assessment = (struct hwf_assessment){.settings = &bench->watch->settings,
                                                .facts = &bench->facts,
                                                .readings = &bench->watch->readings,
                                                .baseline = &bench->baseline,
                                                .earlier = &none,
                                                .booting = bench->booting};
    assert_int_equal(
        hwf_pairs_make(&bench->baseline, &bench->facts.gpus, &bench->facts.devices, &bench->assessment.baseline_pairs),
        0);
}

static void take_baseline(struct bench *bench)
{
    look(bench);
    hwf_baseline_clear(&bench->baseline);
    assert_int_equal(
        hwf_baseline_take(&bench->facts, &bench->watch->readings, false, bench->watch->now, &bench->baseline), 0);
}

static struct bench bench_new(void)
{
    struct bench bench = {.watch = watch_new()};

    change(bench.watch, "topology.settings", TUNED);
    change(bench.watch, "gpus.gpus.0.power_limit_watts", "400");
    change(bench.watch, "gpus.gpus.1.power_limit_watts", "400");
    change(bench.watch, "gpus.gpus.1.persistence_mode", "true");
    take_baseline(&bench);
    return bench;
}

static void bench_clear(struct bench *bench)
{
    hwf_assessment_clear(&bench->assessment);
    hwf_baseline_clear(&bench->baseline);
    hwf_facts_clear(&bench->facts);
    hwf_buffer_clear(&bench->text);
    watch_free(&bench->watch);
}
#define BENCH HWF_CLEANUP(bench_clear) struct bench

/* The subjects of the findings. */
static const char *changed(struct bench *bench)
{
    look(bench);
    bench->assessment.expected = &bench->baseline;
    bench->assessment.pairs = &bench->assessment.baseline_pairs;
    bench->assessment.origin = "the baseline";
    hwf_compare_settings(&bench->assessment);
    HWF_EACH(finding, bench->assessment.found) {
        assert_int_equal(finding->severity, HWF_STATUS_WARNING);
        hwf_buffer_join(&bench->text, " ", finding->subject);
    }
    return hwf_buffer_text(&bench->text);
}

static const char *explained(struct bench *bench, const char *benchmark, const char *part)
{
    look(bench);
    bool any = hwf_describe_changed_settings(&bench->assessment, part, hwf_benchmark_find(benchmark), &bench->text);
    assert_int_equal(any, bench->text.length > 0);
    return hwf_buffer_text(&bench->text);
}

static int learn(struct bench *bench)
{
    look(bench);
    return hwf_baseline_learn_settings(&bench->baseline, &bench->facts, bench->booting);
}

static void every_setting_of_the_host_is_compared(void **state)
{
    for (const struct hwf_field *field = hwf_host_settings_record.fields; field->key; field++) {
        BENCH bench = bench_new();
        HWF_AUTO_FREE char *path = hwf_text_format("topology.settings.%s", field->key);
        HWF_AUTO_FREE char *subject = hwf_text_format("host:%s", field->key);
        bool is_text = field->type == HWF_FIELD_TEXT, is_flag = field->type == HWF_FIELD_FLAG;

        change(bench.watch, path, is_text ? "'a'" : is_flag ? "false" : "2");
        take_baseline(&bench);
        assert_string_equal(changed(&bench), "");
        change(bench.watch, path, is_text ? "'b'" : is_flag ? "true" : "1");
        assert_string_equal(changed(&bench), subject);
        change(bench.watch, path, "null");
        assert_string_equal(changed(&bench), "");
    }
}

static void the_finding_has_the_old_and_the_new_value(void **state)
{
    BENCH bench = bench_new();

    change(bench.watch, "topology.settings.memory_transfers_per_second", "4400000000");
    assert_string_equal(changed(&bench), "host:memory_transfers_per_second");
    const struct hwf_finding *finding = bench.assessment.found.items;
    assert_string_equal(finding->message, "memory speed is set to 4400 MT/s, and the baseline has 4800 MT/s");
    assert_int_equal(json_integer_value(finding->expected), 4800000000);
    assert_int_equal(json_integer_value(finding->actual), 4400000000);
}

static void a_gpu_keeps_its_settings_under_a_new_address_and_mig_is_no_change(void **state)
{
    BENCH bench = bench_new();

    change(bench.watch, "gpus.gpus.1.pci_address", "'0000:5f:00.0'");
    change(bench.watch, "gpus.gpus.1.partition_mode", "'mig'");
    assert_string_equal(changed(&bench), "");
    change(bench.watch, "gpus.gpus.1.power_limit_watts", "250");
    change(bench.watch, "gpus.gpus.1.persistence_mode", "false");
    assert_string_equal(changed(&bench), "gpu:0000:5f:00.0:power_limit_watts gpu:0000:5f:00.0:persistence_mode");
    change(bench.watch, "gpus.gpus.1.pci_id", "'10de:2330'");
    assert_string_equal(changed(&bench), "");
}

static void what_another_finding_says_is_not_said_twice(void **state)
{
    BENCH bench = bench_new();

    change(bench.watch, "topology.settings.smt", "false");
    change(bench.watch, "topology.counts.threads", "6");
    change(bench.watch, "gpus.gpus.0.ecc.enabled", "false");
    assert_string_equal(changed(&bench), "");

    take_baseline(&bench);
    change(bench.watch, "topology.settings.smt", "true");
    change(bench.watch, "topology.counts.threads", "12");
    change(bench.watch, "gpus.gpus.0.ecc.enabled", "true");
    assert_string_equal(changed(&bench), "host:smt " GPU_0 ":ecc.enabled");
}

static void settings_that_a_boot_has_yet_to_make_are_neither_reported_nor_learnt(void **state)
{
    BENCH bench = bench_new();

    bench.booting = true;
    change(bench.watch, "topology.settings.governor", "'schedutil'");
    change(bench.watch, "topology.cpu.governor", "'schedutil'");
    change(bench.watch, "gpus.gpus.1.persistence_mode", "false");
    assert_string_equal(changed(&bench), "");

    take_baseline(&bench);
    hwf_host_forget_early_settings(&bench.baseline.topology);
    hwf_gpu_forget_early_settings(&bench.baseline.gpus.gpus.items[1]);
    assert_int_equal(learn(&bench), 0);

    bench.booting = false;
    change(bench.watch, "topology.settings.governor", "'ondemand'");
    change(bench.watch, "topology.cpu.governor", "'ondemand'");
    change(bench.watch, "gpus.gpus.1.persistence_mode", "true");
    assert_int_equal(learn(&bench), 1);
    assert_int_equal(learn(&bench), 0);
    assert_string_equal(changed(&bench), "");
    change(bench.watch, "topology.settings.governor", "'powersave'");
    assert_int_equal(learn(&bench), 0);
    assert_string_equal(changed(&bench), "host:governor");
}

static void a_baseline_of_the_first_release_is_held_to_what_it_knew_and_learns_the_rest(void **state)
{
    BENCH bench = bench_new();

    change(bench.watch, "topology.settings", NULL);
    change(bench.watch, "topology.cpu.governor", "'schedutil'");
    change(bench.watch, "devices.dimms", "[{'transfers_per_second': 5600000000}]");
    take_baseline(&bench);

    change(bench.watch, "topology.settings", TUNED);
    change(bench.watch, "topology.cpu.governor", "'performance'");
    change(bench.watch, "devices.dimms", "[{'transfers_per_second': 4800000000}]");
    /* Read in another way than the first release's facts suggest. */
    change(bench.watch, "topology.settings.numa_nodes_per_package", "4");
    assert_string_equal(changed(&bench), "host:memory_transfers_per_second");
    assert_int_equal(learn(&bench), 1);
    change(bench.watch, "topology.settings.turbo", "false");
    assert_string_equal(changed(&bench), "host:turbo host:memory_transfers_per_second");
}

static void only_changes_that_slow_that_work_explain_it(void **state)
{
    BENCH bench = bench_new();

    change(bench.watch, "topology.settings.frequency_limit_hz", "4200000000");
    change(bench.watch, "topology.settings.clock_source", "'hpet'");
    change(bench.watch, "topology.settings.iommu", "'off'");
    change(bench.watch, "gpus.gpus.1.persistence_mode", "false");
    assert_string_equal(explained(&bench, "fp64_simd", "node"), "");
    assert_string_equal(explained(&bench, "host_to_device", GPU_1), "");

    change(bench.watch, "topology.settings.turbo", "false");
    change(bench.watch, "topology.settings.memory_transfers_per_second", "4400000000");
    change(bench.watch, "topology.settings.iommu", "'translating'");
    change(bench.watch, "gpus.gpus.1.power_limit_watts", "250");
    assert_string_equal(explained(&bench, "fp64_simd", "core:3"), "turbo from on to off");
    assert_string_equal(explained(&bench, "memory_triad", "numa:1"),
                        "turbo from on to off, memory speed from 4800 MT/s to 4400 MT/s");
    assert_string_equal(explained(&bench, "memory_triad", GPU_1), "power limit from 400 W to 250 W");
    assert_string_equal(explained(&bench, "fp64_simd", GPU_0), "");
    assert_contains(explained(&bench, "peer_copy", GPU_0), "IOMMU mode from passthrough to translating");

    take_baseline(&bench);
    assert_string_equal(explained(&bench, "fp64_simd", GPU_1), "power limit of 250 W where another GPU has 400 W");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_setting_of_the_host_is_compared),
        cmocka_unit_test(the_finding_has_the_old_and_the_new_value),
        cmocka_unit_test(a_gpu_keeps_its_settings_under_a_new_address_and_mig_is_no_change),
        cmocka_unit_test(what_another_finding_says_is_not_said_twice),
        cmocka_unit_test(settings_that_a_boot_has_yet_to_make_are_neither_reported_nor_learnt),
        cmocka_unit_test(a_baseline_of_the_first_release_is_held_to_what_it_knew_and_learns_the_rest),
        cmocka_unit_test(only_changes_that_slow_that_work_explain_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
