#include "base/buffer.h"
#include "match/capabilities.h"
#include "support/testing.h"

static struct hwf_facts facts;

static int set_up(void **state)
{
    facts = facts_literal(
        "{'topology': {'architecture': 'x86_64', 'counts': {'cores': 64, 'threads': 128, 'packages': 2},"
        "   'installed_memory_bytes': 274877906944, 'core_kinds': [{'microarchitecture': 'Zen 4'}],"
        "   'cpu': {'model': 'Intel(R) Xeon(R) Gold 6230', 'features': ['sse4_1', 'avx2', 'avx512f']}},"
        " 'gpus': {'gpus': [{'model': 'NVIDIA B200', 'compute_capability': '10.0', 'memory_bytes': 80000000000}]},"
        " 'devices': {'devices': [{'fabric': 'infiniband', 'infiniband_ports':"
        "   [{'port': 1, 'state': 'active', 'rate_bits_per_second': 200000000000}]}]},"
        " 'calibration': {'summary': {'fp64_simd_flops_per_second': 2.05e12, 'memory_latency_seconds': 9.8e-8,"
        "   'memory_triad_bytes_per_second': 381.123456789012345e9}},"
        " 'health': {'status': 'ok', 'class': 'a-1-12'}}");
    return 0;
}

static int tear_down(void **state)
{
    hwf_facts_clear(&facts);
    return 0;
}

static void expect_verdict(const char *query, bool expected)
{
    HWF_AUTO_JSON json_t *answer = NULL;
    struct hwf_error error;

    if (hwf_match(&facts, query, &answer, &error) < 0)
        fail_msg("%s: %s", query, error.message);
    if (json_is_true(json_object_get(answer, "match")) != expected)
        fail_msg("%s should %s", query, expected ? "hold" : "fail");
}

static void holds(const char *query)
{
    expect_verdict(query, true);
}

static void fails(const char *query)
{
    expect_verdict(query, false);
}

static void refused(const char *query, const char *message)
{
    HWF_AUTO_JSON json_t *answer = NULL;
    struct hwf_error error = {""};

    assert_int_equal(hwf_match(&facts, query, &answer, &error), -EINVAL);
    assert_contains(error.message, message);
}

static void each_term_has_its_verdict(void **state)
{
    HWF_AUTO_JSON json_t *answer = NULL;
    HWF_AUTO_JSON json_t *expected = json_literal("{'match': false, 'terms': ["
                                                  "{'term': 'cores>=64', 'actual': 64, 'holds': true},"
                                                  "{'term': 'gpus >= 4', 'actual': 1, 'holds': false},"
                                                  "{'term': 'dpus>0', 'actual': null, 'holds': false}]}");

    assert_int_equal(hwf_match(&facts, "cores>=64, gpus >= 4 ,dpus>0,", &answer, NULL), 0);
    assert_true(json_equal(answer, expected));
}

static void comparisons_are_exact_at_the_edge(void **state)
{
    holds("cores=64,cores==64,cores<=64,cores>=64,cores>63,cores<65,cores!=63,cores=32|64,Sockets=2");
    fails("cores>64");
    fails("cores<64");
    fails("cores!=32|64");
}

static void sizes_take_binary_and_decimal_units(void **state)
{
    holds("memory=256GiB,memory=256G,memory=256 gi,memory=0.25T,memory>274GB,memory<275GB,memory>2.7e11");
    holds("gpu_memory=80GB");
    fails("gpu_memory>=80GiB");
    fails("memory>274877906944");
}

static void rates_take_metric_prefixes(void **state)
{
    holds("fp64_simd_flops_per_second>=2T,fp64=2.05Tflop/s,fp64>2000GFLOPS");
    holds("triad>=380GB/s,triad<382gb/s,triad>354GiB/s");
    holds("fabric_rate=200G,fabric_rate=200Gbit/s,fabric_rate=200Gb/s,fabric_rate=200Gbps");
    holds("latency=98ns,latency<0.1us,latency<0.1µs,latency<1ms,memory_latency_seconds=9.8e-08");
    fails("fp64>=2.1T");
    refused("triad>=300Gb/s", "not a rate in bytes");
    refused("fabric_rate>=25GB/s", "not a rate in bits");
    refused("fp64>=2TB/s", "not a flop rate");
    refused("cores>=64G", "not a count");
}

static void a_plus_may_have_become_a_space_in_a_url(void **state)
{
    holds("fp64>=2e+12,fp64>=2e 12,fp64<3e 12");
}

static void a_figure_copied_from_the_document_equals_itself(void **state)
{
    holds("triad=381123456789.012");
}

static void versions_compare_number_by_number(void **state)
{
    holds("gpu_compute_capability>=8.6,compute_capability=10,compute_capability<10.1");
    fails("gpu_compute_capability<9.0");
    refused("gpu_compute_capability>=sm_80", "like 8.0");
}

static void names_ignore_case_and_punctuation(void **state)
{
    holds("microarchitecture=zen4,uarch=Zen-4,arch=x86-64,cpu_model~xeon gold,gpu_model~h100|b200,gpu_model!~a100");
    fails("microarchitecture=zen");
    fails("microarchitecture=zen4+");
    fails("class=a-11-2");
}

static void a_feature_is_one_of_many(void **state)
{
    holds("feature=avx512f,feature=AVX2,feature=sse4.1,feature!=sve,feature=sve|avx2,feature~avx512");
    fails("feature=avx512");
    fails("feature!=avx2");
}

static void an_unknown_value_holds_for_nothing(void **state)
{
    fails("dpus>=0");
    fails("dpus!=1");
    fails("soc!=x");
    fails("gpu_driver_version<999");
    refused("fp32>=fast", "not a flop rate");
}

static void mistakes_are_named(void **state)
{
    refused("cores>=1,coers>=64", "in 'coers>=64': unknown capability 'coers'; did you mean 'cores'?");
    refused("gpu>=1", "did you mean 'gpus'?");
    refused("zzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzz=1", "health, class");
    refused("triad_gbs>=350", "a query says 'memory_triad', with a unit");
    refused("memory>=1,5T", "write a fraction like 1.5");
    refused("feature!=avx2&fma", "more than one name");
    refused("cores", "quotes");
    refused("avx512f", "feature=avx512f");
    refused("cores=>64", "use =, !=, <, <=, > or >=");
    refused("gpu_model>a100", "~ (contains)");
    refused("cores>=64 gpus>=4", "put a comma between terms");
    refused("cores>=", "the value is missing");
    refused(">=4", "the name is missing");
    refused("cores>=-1", "not a count");
    refused("cores>=nan", "not a count");
    refused("health=good", "unknown, ok, warning or critical");
    refused("gpu_model~-", "neither letters nor digits");
    refused(" , ", "empty");
    refused(NULL, "empty");
}

static void the_length_of_a_query_is_limited(void **state)
{
    HWF_AUTO_BUFFER struct hwf_buffer query = {0};

    while (query.length < HWF_MATCH_LIMIT_BYTES)
        hwf_buffer_add(&query, "cores>1,");
    holds(query.data);
    hwf_buffer_add(&query, " ");
    refused(query.data, "it has 2049 bytes, and the limit is 2048");
}

static void expect_explanation(const char *term, const char *actual, const char *expected)
{
    HWF_AUTO_JSON json_t *value = json_literal("%s", actual);
    HWF_AUTO_FREE char *text = hwf_match_explain(term, value);

    assert_string_equal(text, expected);
}

static void people_are_told_what_the_node_has(void **state)
{
    expect_explanation("memory>=1T", "274877906944", "256 GiB");
    expect_explanation("triad>=1T", "3.8e11", "380 GB/s");
    expect_explanation("memory>=256", "274877906944", "256 GiB; does the term lack a unit?");
    expect_explanation("memory>=200000000000", "274877906944", "256 GiB");
    expect_explanation("triad>=1T", "null", "unknown");
    expect_explanation("feature=avx512", "['avx2', 'avx512f']", "absent; the nearest is avx512f");
    expect_explanation("feature=sve|avx2", "['avx2', 'avx512f']", "has avx2");
    expect_explanation("qubits>1", "5", "5");
}

static void any_query_gets_a_verdict_or_a_message(void **state)
{
    static const char *const names[] = {"cores", "feature", "memory", "triad", "compute_capability", "soc", "", "\xff"};
    static const char *const signs[] = {"=", "!=", ">=", "<", "~", ""};
    static const char *const parts[] = {"1", "99999999999999999999", ".", "e", "G", "|", ",", " ", "+", "\xc3", "(R",
                                        "="};
    uint64_t seed = 6;
    int verdicts = 0;

    for (int round = 0; round < 5000; round++) {
        HWF_AUTO_BUFFER struct hwf_buffer query = {0};
        HWF_AUTO_JSON json_t *answer = NULL;
        struct hwf_error error = {""};

        hwf_buffer_add(&query, names[random_next(&seed) % HWF_COUNT(names)]);
        hwf_buffer_add(&query, signs[random_next(&seed) % HWF_COUNT(signs)]);
        for (uint64_t left = random_next(&seed) % 5; left > 0; left--)
            hwf_buffer_add(&query, parts[random_next(&seed) % HWF_COUNT(parts)]);
        int r = hwf_match(&facts, query.data, &answer, &error);
        assert_true(r == 0 ? json_is_boolean(json_object_get(answer, "match")) : r == -EINVAL && *error.message);
        verdicts += r == 0;
    }
    assert_true(verdicts > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_term_has_its_verdict),
        cmocka_unit_test(comparisons_are_exact_at_the_edge),
        cmocka_unit_test(sizes_take_binary_and_decimal_units),
        cmocka_unit_test(rates_take_metric_prefixes),
        cmocka_unit_test(a_plus_may_have_become_a_space_in_a_url),
        cmocka_unit_test(a_figure_copied_from_the_document_equals_itself),
        cmocka_unit_test(versions_compare_number_by_number),
        cmocka_unit_test(names_ignore_case_and_punctuation),
        cmocka_unit_test(a_feature_is_one_of_many),
        cmocka_unit_test(an_unknown_value_holds_for_nothing),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(the_length_of_a_query_is_limited),
        cmocka_unit_test(people_are_told_what_the_node_has),
        cmocka_unit_test(any_query_gets_a_verdict_or_a_message),
    };

    return cmocka_run_group_tests(tests, set_up, tear_down);
}
