#include "model/record_parse.h"
#include "support/testing.h"

static const char machine[] =
    "{\"topology\": {\"hostname\": \"n\\u00e9\\n\xc3\xa9\", \"offline_cpus\": [], \"memory_bytes\": -12, \"soc\": "
    "null,\n"
    "  \"cpu\": {\"features\": [\"sse2\", \"avx\"]}, \"numa_nodes\": [{\"id\": 2, \"cpus\": [0, 3], \"distances\": "
    "[10]}]},\n"
    " \"later\": [{\"a\": [true, false, null, 1.5e-3, \"x\"]}, {}],\n"
    " \"calibration\": {\"state\": \"done\", \"results\": [{\"value\": 3.25E+2, \"partial\": true, \"verified\": "
    "false,\n"
    "  \"measured_at\": \"2026-01-31T12:00:00.250Z\"}]},\n"
    " \"health\": {\"findings\": [{\"severity\": \"critical\", \"expected\": {\"width\": 16}}]}}";

static enum hwf_field_use skip_some(const struct hwf_record *record, const void *value, const struct hwf_field *field)
{
    return field->record == &hwf_numa_node_record ? HWF_SKIP_FIELD
           : record == &hwf_result_record         ? HWF_SKIP_REST
                                                  : HWF_READ_FIELD;
}

/* jansson knows no filter, so this also shows that the text was read without it. */
static void a_filter_leaves_fields_unknown(void **state)
{
    HWF_AUTO_FACTS struct hwf_facts facts = {0};

    assert_int_equal(hwf_record_parse(&hwf_facts_record, machine, strlen(machine), skip_some, &facts, NULL), 0);
    assert_string_equal(facts.topology.hostname, "n\xc3\xa9\n\xc3\xa9");
    assert_int_equal(facts.topology.memory_bytes.value, -12);
    assert_false(facts.topology.numa_nodes.known);
    assert_false(facts.calibration.results.items[0].value.known);
    assert_int_equal(facts.health.findings.items[0].severity, HWF_STATUS_CRITICAL);
}

static void damaged_text_is_read_as_jansson_reads_it(void **state)
{
    static const char letters[] = "{}[]\",:.-+eE0 19ntf\n";
    uint64_t seed = 1;
    int accepted = 0;

    for (int round = 0; round < 2000; round++) {
        HWF_AUTO_FACTS struct hwf_facts ours = {0}, theirs = {0};
        HWF_AUTO_FREE char *text = strdup(machine);
        uint64_t dice = random_next(&seed);
        size_t at = dice % strlen(machine);

        if ((dice >> 32 & 7) == 0)
            text[at] = '\0';
        else if ((dice >> 32 & 7) < 3)
            memmove(text + at, text + at + 1, strlen(text + at));
        else
            text[at] = letters[(dice >> 40) % strlen(letters)];
        HWF_AUTO_JSON json_t *json = json_loads(text, 0, NULL);
        int expected = hwf_record_from_json(&hwf_facts_record, json, &theirs, NULL);

        if (hwf_record_parse(&hwf_facts_record, text, strlen(text), NULL, &ours, NULL) != expected ||
            !hwf_record_equal(&hwf_facts_record, &ours, &theirs))
            fail_msg("%s", text);
        accepted += expected == 0;
    }
    assert_in_range(accepted, 200, 1800);
}

static void of_a_key_that_comes_twice_the_last_counts(void **state)
{
    static const char text[] = "{\"hostname\": \"a\", \"hostname\": \"b\"}";
    HWF_CLEANUP(hwf_topology_clear) struct hwf_topology topology = {0};

    assert_int_equal(hwf_record_parse(&hwf_topology_record, text, strlen(text), NULL, &topology, NULL), 0);
    assert_string_equal(topology.hostname, "b");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_filter_leaves_fields_unknown),
        cmocka_unit_test(damaged_text_is_read_as_jansson_reads_it),
        cmocka_unit_test(of_a_key_that_comes_twice_the_last_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
