#include <regex.h>

#include "exporting.h"

#define NFD "hwfacts.feature.node.kubernetes.io/"

static void expect_extra(const char *calibration, const char *expected)
{
    HWF_AUTO_FACTS struct hwf_facts facts = facts_literal("{'calibration': %s}", calibration);
    EXPORTED out = export_as("slurm-extra", &facts, "");

    assert_string_equal(out.text.data, expected);
}

static void figures_are_rounded_to_the_safe_side(void **state)
{
    expect_extra("{'summary': {'fp64_scalar_flops_per_second': 9.9e9, 'fp64_simd_flops_per_second': 2.19e12,"
                 " 'fp32_simd_flops_per_second': 1e12, 'memory_triad_bytes_per_second': 381e9,"
                 " 'memory_latency_seconds': 91e-9}}",
                 "{\"fp64_scalar_gflops\":9,\"fp64_gflops\":2000,\"fp32_gflops\":1000,\"triad_gbs\":360,"
                 "\"latency_ns\":100}\n");
}

static void without_figures_the_note_says_how_to_get_them(void **state)
{
    HWF_AUTO_FACTS struct hwf_facts facts = facts_literal("{'calibration': {'state': 'waiting', 'reason': 'a job'}}");
    EXPORTED out = export_as("slurm-extra", &facts, "");

    assert_string_equal(out.text.data, "{}\n");
    assert_contains(out.notes.data, "hwfacts calibrate");
    assert_contains(out.notes.data, "calibration is waiting: a job");
}

static json_int_t measure_triad(struct hwf_facts *facts, double value)
{
    facts->calibration.summary.memory_triad_bytes_per_second = hwf_number(value);
    HWF_LIST_ADD(facts->calibration.history.items[0].samples)->value = hwf_number(value);

    EXPORTED out = export_as("slurm-extra", facts, "");
    HWF_AUTO_JSON json_t *extra = json_loads(out.text.data, 0, NULL);
    return json_integer_value(json_object_get(extra, "triad_gbs"));
}

static void noise_on_the_edge_of_a_step_changes_nothing_but_a_real_change_shows(void **state)
{
    HWF_AUTO_FACTS struct hwf_facts facts =
        facts_literal("{'calibration': {'history': [{'name': 'memory_triad', 'device': 'node'}]}}");
    uint64_t seed = 6;

    assert_int_equal(measure_triad(&facts, 399e9), 360);
    for (int i = 0; i < 50; i++)
        assert_int_equal(measure_triad(&facts, 388e9 + random_next(&seed) % 24 * 1e9), 360);
    assert_int_equal(measure_triad(&facts, 205e9), 200);
    assert_int_equal(measure_triad(&facts, 510e9), 500);
}

static void only_the_health_label_expires(void **state)
{
    HWF_AUTO_FACTS struct hwf_facts facts =
        facts_literal("{'topology': {'counts': {'cores': 64}, 'memory_bytes': 274877906943,"
                      " 'cpu': {'model': 'Intel(R) Xeon(R) Gold 6230 CPU @ 2.10GHz', 'features': ['fpu', 'avx2']}},"
                      " 'health': {'status': 'ok'}}");
    EXPORTED out = export_as("nfd", &facts, "name=thin nfd-prefix=example.org");

    assert_string_equal(out.text.data, "example.org/name=thin\n"
                                       "example.org/cpu_model=Intel-Xeon-Gold-6230-CPU-2.10GHz\n"
                                       "example.org/feature.avx2=true\n"
                                       "example.org/cores=64\n"
                                       "example.org/memory_gib=255\n"
                                       "# +expiry-time=2026-01-31T12:15:00Z\n"
                                       "example.org/health=ok\n");
}

static void labels_are_legal_whatever_the_cpu_is_called(void **state)
{
    static const char *const parts[] = {
        "a", "7", "-", "_", ".", " ", "+", "(R)", "=", "\n", "#", "龙", "\xff", "/", "abcdefghijklmnopqrstuvwxyz0123"};
    uint64_t seed = 6;
    regex_t legal;

#define WORD "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
    assert_int_equal(regcomp(&legal, "^(# \\+expiry-time=.*|" NFD WORD "=" WORD ")$", REG_EXTENDED | REG_NOSUB), 0);
    for (int round = 0; round < 1000; round++) {
        HWF_AUTO_FACTS struct hwf_facts facts = {0};
        HWF_AUTO_STRINGS struct hwf_strings lines = {0};
        struct hwf_buffer model = {0};

        for (uint64_t left = random_next(&seed) % 30; left > 0; left--)
            hwf_buffer_add(&model, parts[random_next(&seed) % HWF_COUNT(parts)]);
        facts.topology.cpu.model = hwf_buffer_take(&model);
        EXPORTED out = export_as("nfd", &facts, "");
        assert_int_equal(hwf_strings_split(&lines, out.text.data, "\n"), 0);
        assert_in_range(lines.count, 2, 3);
        HWF_EACH(line, lines)
            if (regexec(&legal, *line, 0, NULL, 0) != 0)
                fail_msg("illegal: %s", *line);
    }
    regfree(&legal);
}

static void an_ad_has_one_line_for_each_known_value(void **state)
{
    HWF_AUTO_FACTS struct hwf_facts facts =
        facts_literal("{'topology': {'counts': {'cores': 64}, 'cpu': {'features': ['fpu', 'avx2']}}}");

    facts.topology.cpu.model = strdup("a \"b\"\nMemory = 1\\");
    EXPORTED out = export_as("htcondor", &facts, "");
    assert_string_equal(out.text.data, "hwfacts_cpu_model = \"a \\\"b\\\" Memory = 1/\"\n"
                                       "hwfacts_feature = {\"fpu\",\"avx2\"}\n"
                                       "hwfacts_cores = 64\n"
                                       "hwfacts_health = \"unknown\"\n");
}

static void settings_cannot_add_to_a_document(void **state)
{
    static const char *const cases[][3] = {
        {"name", "n1 State=DOWN", "is not a name"},
        {"name", "n[1-2]", "as nodes"},
        {"nodes", "n1\nInclude /etc/x", "is not a host list"},
        {"site-features", "a|b", "is not a name"},
        {"nfd-prefix", "Example.org", "DNS name"},
        {"nfd-prefix", "example..org", "DNS name"},
        {"nfd-prefix", "node.kubernetes.io", "Kubernetes keeps"},
        {"nfd-expiry", "1min", "the minimum is 10min"},
    };
    HWF_CLEANUP(export_settings_clear) struct hwf_export_settings settings = export_settings("");

    for (size_t i = 0; i < HWF_COUNT(cases); i++) {
        struct hwf_error error = {""};

        assert_true(hwf_settings_set(hwf_export_settings_table, &settings, cases[i][0], cases[i][1], &error) < 0);
        assert_contains(error.message, cases[i][2]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(figures_are_rounded_to_the_safe_side),
        cmocka_unit_test(without_figures_the_note_says_how_to_get_them),
        cmocka_unit_test(noise_on_the_edge_of_a_step_changes_nothing_but_a_real_change_shows),
        cmocka_unit_test(only_the_health_label_expires),
        cmocka_unit_test(labels_are_legal_whatever_the_cpu_is_called),
        cmocka_unit_test(an_ad_has_one_line_for_each_known_value),
        cmocka_unit_test(settings_cannot_add_to_a_document),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
