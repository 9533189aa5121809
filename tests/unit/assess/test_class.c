/* The class, the reference, and silencing. */
#include "assess/class.h"
#include "base/text.h"
#include "watch.h"

#define CLASS "xeon-gold-6230-2s6c12t-512g-2xnvidia-20b0"

static const char *class_of(struct watch *watch)
{
    judge(watch);
    return watch->facts.health.class;
}

static void the_class_is_readable_and_does_not_depend_on_the_probes(void **state)
{
    WATCH *watch = watch_new();

    watch->settled = false;
    assert_string_equal(class_of(watch), CLASS);
    change(watch, "topology.hostname", "'n2'");
    change(watch, "gpus.gpus.0.model", "'GA100 [A100 SXM4 40GB]'");
    assert_string_equal(class_of(watch), CLASS);
    change(watch, "topology.cpu.model", "'AMD EPYC 7451 24-Core Processor'");
    change(watch, "gpus.gpus.0.pci_id", "'10de:2330'");
    assert_string_equal(class_of(watch), "epyc-7451-2s6c12t-512g-1xnvidia-20b0-1xnvidia-2330");
}

static void usable_memory_gives_the_size_that_was_installed(void **state)
{
    static const int sizes_gib[] = {2,   4,   8,   16,  24,   32,   96,   128,  192,
                                    256, 384, 512, 768, 1152, 1536, 2048, 2304, 6144};

    for (size_t i = 0; i < HWF_COUNT(sizes_gib); i++)
        for (int permille = 930; permille <= 1005; permille += 5) {
            HWF_AUTO_FACTS struct hwf_facts facts = facts_literal(
                "{'topology': {'memory_bytes': %lld}}", (long long)(sizes_gib[i] * HWF_GIB * permille / 1000));
            HWF_AUTO_FREE char *class = hwf_class_of(&facts);
            HWF_AUTO_FREE char *expected = hwf_text_format("machine-%dg", sizes_gib[i]);

            assert_string_equal(class, expected);
        }
}

static char *random_text(uint64_t *seed)
{
    size_t length = random_next(seed) % 120;
    char *text = calloc(length + 1, 1);

    for (size_t i = 0; text && i < length; i++)
        text[i] = 1 + random_next(seed) % 255;
    return text;
}

static void any_names_give_a_class_that_can_be_a_label(void **state)
{
    uint64_t seed = 1;

    for (int i = 0; i < 2000; i++) {
        HWF_AUTO_FACTS struct hwf_facts facts = facts_literal("{'gpus': {'gpus': [{}]}}");

        facts.topology.cpu.model = random_text(&seed);
        facts.topology.memory_bytes = hwf_integer(random_next(&seed));
        facts.gpus.gpus.items[0].vendor = random_text(&seed);
        facts.gpus.gpus.items[0].model = random_text(&seed);
        HWF_AUTO_FREE char *class = hwf_class_of(&facts);
        if (hwf_class_check(class, NULL) < 0)
            fail_msg("%s", class);
    }
}

static void a_degraded_node_keeps_its_class_until_it_is_accepted(void **state)
{
    WATCH *watch = watch_started();

    change(watch, "gpus.gpus.1", NULL);
    restart(watch);
    assert_string_equal(class_of(watch), CLASS);
    assert_int_equal(accept_baseline(watch, NULL), 0);
    assert_string_equal(class_of(watch), "xeon-gold-6230-2s6c12t-512g-1xnvidia-20b0");
}

static void the_class_can_be_pinned_and_unpinned(void **state)
{
    WATCH *watch = watch_new();
    struct hwf_error error;

    configure(watch, "class", "gpu_2024.b");
    assert_string_equal(class_of(watch), "gpu_2024.b");
    configure(watch, "class", "");
    assert_string_equal(class_of(watch), CLASS);
    assert_int_equal(hwf_settings_set(hwf_health_settings_table, &watch->settings, "class", "a b", &error), -EINVAL);
    assert_contains(error.message, "cannot be a label");
}

static void a_node_that_differs_from_its_reference_on_its_first_day_is_found(void **state)
{
    WATCH *good = watch_started();
    WATCH *watch = watch_new();

    measure(good, "memory_triad", "node", 24e9);
    assert_quiet(good);
    use_reference(watch, good);
    change(watch, "topology.hostname", "'n2'");
    change(watch, "topology.memory_bytes", "500000000000");
    change(watch, "gpus.gpus.1", NULL);
    change(watch, "gpus.gpus.0.uuid", "'GPU-c'");
    measure_thrice(watch, "memory_triad", "node", 19e9);

    assert_findings(watch, "critical memory_shrunk:memory, critical gpu_missing:" GPU_1 ", warning slow:node");
    assert_contains(FIRST_FINDING(watch).message, "the reference has 503 GiB");
    assert_string_equal(watch->facts.health.class, CLASS);

    /* Accepting what is there does not make it what was ordered. */
    assert_int_equal(accept_baseline(watch, NULL), 0);
    judge(watch);
    assert_int_equal(watch->facts.health.findings.count, 3);
}

static void a_node_like_its_reference_is_quiet_and_one_fault_is_one_finding(void **state)
{
    WATCH *good = watch_started();
    WATCH *watch = watch_new();

    use_reference(watch, good);
    change(watch, "gpus.gpus.0.uuid", "'GPU-c'");
    change(watch, "gpus.gpus.1.pci_address", "'0000:5f:00.0'");
    assert_quiet(watch);
    change(watch, "topology.counts.threads", "10");
    assert_findings(watch, "critical cpus_missing:cpus");
}

static void a_reference_of_another_model_drains_nothing(void **state)
{
    WATCH *good = watch_started();
    WATCH *watch = watch_new();

    use_reference(watch, good);
    change(watch, "topology.cpu.model", "'Xeon Silver 4210'");
    change(watch, "topology.counts.threads", "8");
    assert_findings(watch, "warning reference_mismatch:cpus");
    assert_contains(watch->facts.health.class, "silver");
}

static void a_reference_that_cannot_be_read_is_unknown_until_it_arrives(void **state)
{
    WATCH *good = watch_started();
    WATCH *watch = watch_started();
    HWF_AUTO_FREE char *content = state_file(good, "baseline.json");

    use_reference(watch, good);
    scratch_write(watch->directory, "{\"class\": \"from /baseline\"}", "reference.json");
    assert_findings(watch, "unknown reference_unreadable:reference");
    assert_contains(FIRST_FINDING(watch).message, "reference.json");
    scratch_write(watch->directory, content, "reference.json");
    assert_quiet(watch);
}

static void findings_are_silenced_by_code_or_by_code_and_subject(void **state)
{
    WATCH *watch = watch_started();

    change(watch, "gpus.gpus.0.active_links", "11");
    change(watch, "gpus.gpus.1.active_links", "11");
    change(watch, "topology.counts.threads", "11");
    configure(watch, "silence", "gpu_link_degraded:gpu:0000:3B:00.0");
    assert_findings(watch, "critical cpus_missing:cpus, critical gpu_link_degraded:" GPU_1);
    configure(watch, "silence", "CPUs-missing, gpu_link_degraded:gpu:*");
    assert_quiet(watch);
    assert_int_equal(watch->facts.health.silenced.count, 3);

    configure(watch, "silence", "");
    judge(watch);
    assert_int_equal(watch->facts.health.findings.count, 3);
}

static void a_mistyped_silence_is_refused_with_a_suggestion(void **state)
{
    WATCH *watch = watch_new();
    struct hwf_error error;

    assert_true(hwf_settings_set(hwf_health_settings_table, &watch->settings, "silence", "cpu_missing", &error) < 0);
    assert_contains(error.message, "did you mean 'cpus_missing'?");
    assert_true(hwf_settings_set(hwf_health_settings_table, &watch->settings, "silence", "slow: core:3", &error) < 0);
    assert_contains(error.message, "lacks a subject");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_class_is_readable_and_does_not_depend_on_the_probes),
        cmocka_unit_test(usable_memory_gives_the_size_that_was_installed),
        cmocka_unit_test(any_names_give_a_class_that_can_be_a_label),
        cmocka_unit_test(a_degraded_node_keeps_its_class_until_it_is_accepted),
        cmocka_unit_test(the_class_can_be_pinned_and_unpinned),
        cmocka_unit_test(a_node_that_differs_from_its_reference_on_its_first_day_is_found),
        cmocka_unit_test(a_node_like_its_reference_is_quiet_and_one_fault_is_one_finding),
        cmocka_unit_test(a_reference_of_another_model_drains_nothing),
        cmocka_unit_test(a_reference_that_cannot_be_read_is_unknown_until_it_arrives),
        cmocka_unit_test(findings_are_silenced_by_code_or_by_code_and_subject),
        cmocka_unit_test(a_mistyped_silence_is_refused_with_a_suggestion),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
