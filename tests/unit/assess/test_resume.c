/* What resumes a node, above all one that has lost its state, and what its reason carries. */
#include "assess/checks/check.h"
#include "assess/drain_reason.h"
#include "assess/resume.h"
#include "base/text.h"
#include "support/testing.h"

#define A "0000:3b:00.0"
#define B "0000:d8:00.0"
#define GPU(address, rest) "{'pci_address': '" address "', 'vendor': 'nvidia', 'pci_id': '10de:2330', " rest "}"
#define WORKS "'bound': true, 'listed': true"
#define GPUS(...) "'gpus': {'gpus': [" __VA_ARGS__ "]}"
#define ONE_GPU(rest) GPUS(GPU(A, rest))
#define TWO_GPUS GPUS(GPU(A, WORKS) "," GPU(B, WORKS))
#define CARD(rest) "'devices': {'devices': [{'pci_address': '" A "', " rest "}]}"
#define PORT(state, rate) \
    CARD("'infiniband_ports': [{'device': 'mlx5_0', 'port': 1, 'state': '" state "', 'rate_bits_per_second': " rate \
         "}]")
#define CPUS(threads) "'topology': {'counts': {'threads': " threads "}}"
#define MEMORY(bytes) "'topology': {'memory_bytes': " bytes "}"
#define RESULT(name, address, value) \
    "{'name': '" name "', 'device': 'gpu:" address "', 'value': " value ", 'unit': 'bytes_per_second', " \
    "'quality': 'good', 'verified': true, 'measured_at': '2026-02-01T00:00:00Z'}"
#define RESULTS(...) TWO_GPUS ", 'calibration': {'results': [" __VA_ARGS__ "]}"
#define FIGURE(value) "'figures': [{'name': 'memory_triad', 'device': 'gpu:" A "', 'value': " value "}]"
#define CHECKED "'status': 'ok', 'may_resume': true"
#define SLOW "slow:gpu:" A " {benchmark=memory_triad}"

static struct hwf_health_settings settings = {.memory_tolerance = 0.02, .slow_warning = 0.1};

static struct hwf_resume judge_facts(const struct hwf_facts *facts, const char *reference_members, const char *reason)
{
    HWF_AUTO_JSON json_t *json = json_literal("{%s}", reference_members ? reference_members : "");
    HWF_AUTO_BASELINE struct hwf_baseline reference = {0};
    const struct hwf_resume_input input = {
        .facts = facts, .settings = &settings, .reference = reference_members ? &reference : NULL};
    struct hwf_resume resume = {0};

    assert_int_equal(hwf_record_from_json(&hwf_baseline_record, json, &reference, NULL), 0);
    assert_int_equal(hwf_resume_judge(&input, reason, &resume, NULL), 0);
    return resume;
}

#define RESUME HWF_CLEANUP(hwf_resume_clear) struct hwf_resume

static bool resumes(const char *members, const char *health, const char *reference, const char *reason)
{
    HWF_AUTO_FACTS struct hwf_facts facts = facts_literal("{%s, 'health': {%s}}", members, health);
    RESUME resume = judge_facts(&facts, reference, reason);

    return resume.resume;
}

/* The reason, the facts that do not show its end, those that do, and the reference. */
static const char *const stories[][4] = {
    {"cpus_missing:cpus {expected=16}", CPUS("15"), CPUS("16")},
    {"cpus_missing:cpus", CPUS("null"), CPUS("16"), CPUS("16")},
    {"cpus_missing:cpus {expected=16}", CPUS("15"), CPUS("16"), CPUS("15")},
    {"memory_shrunk:memory {expected=800000000000}", MEMORY("790000000000"), MEMORY("799999000000")},
    {"memory_shrunk:memory", MEMORY("null"), MEMORY("795000000000"), MEMORY("800000000000")},
    {"gpu_missing:gpu:" B, ONE_GPU(WORKS), TWO_GPUS},
    {"gpu_missing:gpu:" B, ONE_GPU(WORKS), TWO_GPUS, ONE_GPU(WORKS)},
    /* The other GPU has taken the address of the lost one; and the lost one is back at another address. */
    {"gpu_missing:gpu:" A " {expected=2}", ONE_GPU(WORKS), TWO_GPUS},
    {"gpu_missing:gpu:0000:01:00.0 {expected=2}", ONE_GPU(WORKS), TWO_GPUS},
    {"gpu_missing:gpu:" A, ONE_GPU("'bound': true"), ONE_GPU(WORKS)},
    {"gpu_unusable:gpu:" A, ONE_GPU("'bound': true, 'listed': false"), ONE_GPU(WORKS)},
    {"gpu_unusable:gpu:" A, ONE_GPU("'bound': true, 'driver': 'nouveau'"), ONE_GPU(WORKS)},
    {"library_failed:gpu:" A " {benchmark=any}", TWO_GPUS, RESULTS(RESULT("clock", A, "1"))},
    {"library_failed:probe:cuda", "'gpus': {'backends': [{'name': 'cuda', 'status': 'absent'}]}",
     "'gpus': {'backends': [{'name': 'cuda', 'status': 'ok'}]}"},
    {"device_missing:pci:" A, PORT("down", "10"), PORT("active", "400")},
    {"device_missing:pci:" B, "'devices': {}", CARD("'bound': true"),
     "'devices': {'devices': [{'pci_address': '" B "'}]}"},
    {"device_missing:pim {expected=40}", "'pim': {'counts': {'ranks': 39}}", "'pim': {'counts': {'ranks': 40}}"},
    {"device_unusable:pci:" A, CARD("'bound': false"), CARD("'bound': true")},
    {"pcie_link_degraded:gpu:" A, ONE_GPU("'pcie': {'width': 8}"), ONE_GPU("'pcie': {'width': 16}"),
     ONE_GPU("'pcie': {'width': 16}")},
    {"pcie_link_degraded:pci:" B " {expected=16}",
     ONE_GPU("'pcie': {'upstream_hops': [{'downstream': '" B "', 'width': 8}]}"),
     ONE_GPU("'pcie': {'upstream_hops': [{'downstream': '" B "', 'width': 16}]}")},
    {"infiniband_port_degraded:port:mlx5_0/1", PORT("init", "400"), PORT("active", "400")},
    {"infiniband_port_degraded:port:mlx5_0/1 {expected=400}", PORT("active", "200"), PORT("active", "400")},
    {"gpu_link_degraded:gpu:" A " {expected=18}", ONE_GPU("'active_links': 17"), ONE_GPU("'active_links': 18")},
    {"row_remap_failed:gpu:" A, ONE_GPU(WORKS), ONE_GPU(WORKS ", 'ecc': {'remap_failed': false}")},
    {"gpu_worn_out:gpu:" A, ONE_GPU(WORKS), ONE_GPU(WORKS ", 'ecc': {'worn_out': false}")},
    {"gpu_reset_needed:gpu:" A, ONE_GPU("'bound': true"), ONE_GPU(WORKS)},
    {"wrong_result:gpu:" A, RESULTS(RESULT("clock", B, "1")), RESULTS(RESULT("clock", A, "1"))},
    {"wrong_result:gpu:" A " {benchmark=memory_triad since=2026-01-01T00:00:00Z}", RESULTS(RESULT("clock", A, "1")),
     RESULTS(RESULT("memory_triad", A, "1"))},
    {SLOW, RESULTS(RESULT("memory_triad", A, "50")), RESULTS(RESULT("memory_triad", A, "95")), FIGURE("100")},
    {SLOW, RESULTS(RESULT("memory_triad", A, "100")),
     RESULTS(RESULT("memory_triad", A, "95") "," RESULT("memory_triad", B, "100"))},
    {SLOW, RESULTS(RESULT("memory_triad", A, "50") "," RESULT("memory_triad", B, "100")),
     RESULTS(RESULT("memory_triad", A, "100") "," RESULT("memory_triad", B, "95"))},
    {"cpus_missing:cpus {expected=16}; also gpu_missing:gpu:" B, CPUS("16"), CPUS("16") "," TWO_GPUS},
    /* The broken GPU has died altogether, and the other has its address. SMT makes up for a lost core. */
    {"gpu_unusable:gpu:" A " {among=2 id=0000000a}", ONE_GPU(WORKS), TWO_GPUS},
    {"cpus_missing:cpus {expected=8 among=8}", "'topology': {'counts': {'cores': 7, 'threads': 14}}",
     "'topology': {'counts': {'cores': 8, 'threads': 8}}"},
    /* The GPUs have changed places. */
    {"gpu_link_degraded:gpu:" A " {expected=18 id=0000000a}",
     GPUS(GPU(A, "'active_links': 18") "," GPU(B, "'uuid': 'GPU-0000000a', 'active_links': 17")),
     GPUS(GPU(A, "'active_links': 0") "," GPU(B, "'uuid': 'GPU-0000000a', 'active_links': 18"))},
    {"infiniband_port_degraded:port:mlx5_7/1 {id=0000000a}", PORT("active", "400"),
     CARD("'fingerprint': '0000000a', 'infiniband_ports': [{'device': 'mlx5_0', 'port': 1, 'state': 'active'}]")},

    /* As the first release wrote them. */
    {"hwfacts: cpus_missing:cpus: 15 CPUs are online, and the baseline has 16; offline: 15 (automatic)", CPUS("15"),
     CPUS("16")},
    {"hwfacts: pcie_link_degraded:gpu:" A ": the PCIe link of GPU " A " is x8, and the baseline has x16 (automatic)",
     ONE_GPU("'pcie': {'width': 8}"), ONE_GPU("'pcie': {'width': 16}")},
    {"hwfacts: wrong_result:gpu:" A ": memory_triad on gpu:" A " computed a wrong answer (automatic)",
     RESULTS(RESULT("clock", A, "1")), RESULTS(RESULT("memory_triad", A, "1"))},
};

static void without_state_each_finding_needs_its_own_evidence(void **state)
{
    for (size_t i = 0; i < HWF_COUNT(stories); i++) {
        const char *const *story = stories[i];

        if (resumes(story[1], CHECKED, story[3], story[0]))
            fail_msg("story %zu, %s, was resumed without evidence", i, story[0]);
        if (!resumes(story[2], CHECKED, story[3], story[0]))
            fail_msg("story %zu, %s, was not resumed", i, story[0]);
    }
}

static void some_reasons_wait_for_an_operator_however_well_the_node_looks(void **state)
{
    static const char *const reasons[] = {
        "ecc_uncorrected:gpu:" A,
        "hardware_error:gpu:" A,
        "link_flapping:port:mlx5_0/1",
        "error_rate:pci:" A,
        "of_a_later_release:gpu:" A,
        "hwfacts: no finding at all (automatic)",
        "memory_shrunk:memory: 700 GiB of memory are usable, and the baseline has 768 GiB",
        "wrong_result:gpu:" A " {benchmark=memory_triad since=2026-03-01T00:00:00Z}",
        SLOW "; also slow:gpu:" B " {benchmark=memory_triad}",
        "gpu_missing:gpu:" A ": it is missing (and 1 more)",
        "gpu_missing:gpu:" A "; also 3 more",
    };
    const char *facts =
        MEMORY("800000000000") "," RESULTS(RESULT("memory_triad", A, "9") "," RESULT("memory_triad", B, "9"));

    for (size_t i = 0; i < HWF_COUNT(reasons); i++) {
        if (resumes(facts, CHECKED, TWO_GPUS, reasons[i]))
            fail_msg("%s was resumed", reasons[i]);
        assert_true(resumes(facts, CHECKED ", 'remembered': ['*']", NULL, reasons[i]));
    }
}

static void an_address_is_no_evidence_while_the_fault_shows_at_another(void **state)
{
    const char *health = "'status': 'warning', 'may_resume': true, 'findings': [{'code': 'pcie_link_degraded', "
                         "'subject': 'pci:" B "', 'severity': 'warning'}]";
    const char *card = CARD("'fingerprint': '0000000a', 'pcie': {'width': 16}");

    assert_false(resumes(card, health, NULL, "pcie_link_degraded:pci:" A " {expected=16}"));
    assert_true(resumes(card, health, NULL, "pcie_link_degraded:pci:" A " {expected=16 id=0000000a}"));
}

static void a_reason_carries_what_its_evidence_needs(void **state)
{
    HWF_AUTO_FACTS struct hwf_facts facts = facts_literal("{'topology': {'counts': {'threads': 14, 'cores': 7}}, " CARD(
        "'fingerprint': 'abcdef0123456789'") ", "
                                             "'health': {'status': 'critical', 'findings': ["
                                             "{'severity': 'critical', 'code': 'cpus_missing', 'subject': 'cpus', "
                                             "'expected': 8}, "
                                             "{'severity': 'critical', 'code': 'device_missing', 'subject': 'pci:" B
                                             "'}, "
                                             "{'severity': 'critical', 'code': 'pcie_link_degraded', 'subject': 'pci:" A
                                             "', 'expected': 16}, "
                                             "{'severity': 'critical', 'code': 'library_failed', 'subject': "
                                             "'probe:cuda', 'expected': 'measure'}, "
                                             "{'severity': 'warning', 'code': 'throttled', 'subject': 'package:0'}]}}");
    RESUME resume = judge_facts(&facts, NULL, NULL);

    assert_string_equal(resume.reason,
                        "cpus_missing:cpus {expected=16 among=8}; also device_missing:pci:" B " {expected=2 among=1}; "
                        "also pcie_link_degraded:pci:" A " {expected=16 among=1 id=23456789}; "
                        "also library_failed:probe:cuda {benchmark=any}");
}

static void the_state_is_evidence_for_what_it_remembers(void **state)
{
    const char *health = CHECKED ", 'remembered': ['slow:core:10', 'slow:core:2']";

    assert_true(resumes(CPUS("1"), health, NULL, "slow:core:10; also slow:core:2"));
    assert_true(resumes(CPUS("1"), health, NULL, "slow:core:10; also 1 more"));
    assert_true(resumes(CPUS("1"), health, NULL, "slow:core:10: it is slow (and 5 more)"));
    assert_false(resumes(CPUS("1"), health, NULL, "slow:core:10; also 2 more"));
    assert_false(resumes(CPUS("1"), health, NULL, "slow:core:1"));
    assert_true(resumes(CPUS("1"), CHECKED ", 'remembered': ['slow:core:*']", NULL, "slow:core:1"));
}

static void nothing_resumes_while_booting_or_unknown_or_switched_off(void **state)
{
    const char *reason = "cpus_missing:cpus {expected=1}";

    assert_true(resumes(CPUS("1"), "'status': 'warning', 'may_resume': true", NULL, reason));
    assert_false(resumes(CPUS("1"), CHECKED ", 'booting': true, 'remembered': ['*']", NULL, reason));
    assert_false(resumes(CPUS("1"), "'status': 'ok', 'remembered': ['*']", NULL, reason));
    assert_false(resumes(CPUS("1"), "'status': 'unknown', 'may_resume': true", NULL, reason));
    assert_true(resumes(CPUS("1"), "'status': 'ok', 'booting': true", NULL, ""));
}

static void a_finding_that_the_operator_has_silenced_needs_no_evidence(void **state)
{
    hwf_strings_add(&settings.silence, "slow:core:*");
    assert_true(resumes(CPUS("1"), CHECKED, NULL, "slow:core:3"));
    assert_false(resumes(CPUS("1"), CHECKED, NULL, "slow:node"));
    hwf_strings_clear(&settings.silence);
}

static void add_critical(struct hwf_facts *facts, const char *code, const char *subject, const char *message)
{
    const struct hwf_finding finding = {
        .code = (char *)code, .subject = (char *)subject, .message = (char *)message, .severity = HWF_STATUS_CRITICAL};
    HWF_AUTO_FREE char *name = hwf_text_format("%s:%s", code, subject);

    facts->health.status = HWF_STATUS_CRITICAL;
    assert_int_equal(hwf_findings_add(&facts->health.findings, &finding), 0);
    assert_int_equal(hwf_strings_add(&facts->health.remembered, name), 0);
}

static void a_new_reason_keeps_what_is_not_shown_to_have_ended(void **state)
{
    HWF_AUTO_FACTS struct hwf_facts facts = facts_literal("{" CPUS("16") "}");

    add_critical(&facts, "ecc_uncorrected", "dimm:A1", "it erred");
    RESUME first = judge_facts(&facts, NULL,
                               "NHC: check_hwfacts: cpus_missing:cpus {expected=16}; also wrong_result:core:3: it "
                               "miscounts {benchmark=clock since=2026-01-01T00:00:00Z}; also 2 more");
    assert_string_equal(first.reason, "ecc_uncorrected:dimm:A1: it erred; also wrong_result:core:3: it miscounts "
                                      "{benchmark=clock since=2026-01-01T00:00:00Z}; also others that were forgotten");
    RESUME second = judge_facts(&facts, NULL, first.reason);
    assert_string_equal(second.reason, first.reason);
}

static void a_second_loss_does_not_hide_the_first(void **state)
{
    HWF_AUTO_FACTS struct hwf_facts facts =
        facts_literal("{'health': {'status': 'critical', 'findings': [{'severity': 'critical', 'code': 'cpus_missing', "
                      "'subject': 'cpus', 'expected': 15, 'basis': 'baseline'}]}}");
    RESUME same = judge_facts(&facts, NULL, "cpus_missing:cpus {expected=15}");
    RESUME second = judge_facts(&facts, NULL, "cpus_missing:cpus {expected=16}");

    assert_string_equal(same.reason, "cpus_missing:cpus {expected=15}");
    assert_string_equal(second.reason, "cpus_missing:cpus {expected=15}; also others that were forgotten");
}

static void a_long_reason_loses_messages_before_names_and_counts_the_rest(void **state)
{
    HWF_AUTO_FACTS struct hwf_facts facts = facts_literal("{'health': {" CHECKED "}}");
    HWF_AUTO_FREE char *message = hwf_text_format("%0500d; the module in DIMM_L1 is gone", 0);

    add_critical(&facts, "memory_shrunk", "memory", message);
    for (int core = 0; core < 500; core++) {
        HWF_CLEANUP(hwf_drain_reason_clear) struct hwf_drain_reason read = {0};

        add_critical(&facts, "slow", hwf_part_numbered(HWF_PART_CORE, core).text, "it is far slower than the others");
        if (core % 50 != 0)
            continue;
        RESUME resume = judge_facts(&facts, NULL, NULL);
        assert_contains(resume.reason, "DIMM_L1 is gone");
        assert_in_range(strlen(resume.reason), 1, HWF_DRAIN_REASON_LIMIT - strlen("NHC: check_hwfacts: (automatic)"));
        assert_int_equal(hwf_drain_reason_parse(resume.reason, &read), 0);
        assert_int_equal(read.findings.count + read.unnamed, core + 2);
        assert_true(!read.incomplete && (read.unnamed == 0) == (core <= 50));
    }
}

static void no_message_passes_for_a_part_of_the_reason(void **state)
{
    static const char *const pieces[] = {"; also ",
                                         "; also",
                                         " 3 more",
                                         "slow:core:1",
                                         " {expected=1}",
                                         " (and 2 more)",
                                         "'",
                                         "\"",
                                         "; al",
                                         "so ",
                                         "\xc3\xa9",
                                         " ",
                                         "|",
                                         "(",
                                         "and ",
                                         "0123456789012345678901234567890123456789"};
    uint64_t seed = 1;

    for (int round = 0; round < 5000; round++) {
        HWF_AUTO_FACTS struct hwf_facts facts = {0};
        HWF_AUTO_BUFFER struct hwf_buffer message = {0};
        HWF_CLEANUP(hwf_drain_reason_clear) struct hwf_drain_reason read = {0};

        for (uint64_t count = 1 + random_next(&seed) % 30; count > 0; count--)
            hwf_buffer_add(&message, pieces[random_next(&seed) % HWF_COUNT(pieces)]);
        add_critical(&facts, "ecc_uncorrected", "gpu:" A, hwf_buffer_text(&message));
        RESUME resume = judge_facts(&facts, NULL, NULL);
        HWF_AUTO_FREE char *reason = hwf_text_format("hwfacts: %s (automatic)", resume.reason);

        assert_int_equal(hwf_drain_reason_parse(reason, &read), 0);
        if (read.findings.count != 1 || read.unnamed != 0 || read.incomplete || read.findings.items[0].expected ||
            strpbrk(reason, "'\"|\xc3"))
            fail_msg("round %d gave %s", round, reason);
        assert_string_equal(read.findings.items[0].subject, "gpu:" A);
    }
}

static void a_reason_that_the_first_release_cut_may_have_had_more(void **state)
{
    HWF_AUTO_FREE char *cut = hwf_text_format("hwfacts: gpu_missing:gpu:" A ": %0210d (automatic)", 0);

    assert_false(resumes(TWO_GPUS, CHECKED, NULL, cut));
    assert_true(resumes(TWO_GPUS, CHECKED ", 'remembered': ['gpu_missing:gpu:" A "']", NULL, cut));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_state_each_finding_needs_its_own_evidence),
        cmocka_unit_test(some_reasons_wait_for_an_operator_however_well_the_node_looks),
        cmocka_unit_test(an_address_is_no_evidence_while_the_fault_shows_at_another),
        cmocka_unit_test(a_reason_carries_what_its_evidence_needs),
        cmocka_unit_test(the_state_is_evidence_for_what_it_remembers),
        cmocka_unit_test(nothing_resumes_while_booting_or_unknown_or_switched_off),
        cmocka_unit_test(a_finding_that_the_operator_has_silenced_needs_no_evidence),
        cmocka_unit_test(a_new_reason_keeps_what_is_not_shown_to_have_ended),
        cmocka_unit_test(a_second_loss_does_not_hide_the_first),
        cmocka_unit_test(a_long_reason_loses_messages_before_names_and_counts_the_rest),
        cmocka_unit_test(no_message_passes_for_a_part_of_the_reason),
        cmocka_unit_test(a_reason_that_the_first_release_cut_may_have_had_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
