#include "match/capabilities.h"
#include "support/testing.h"

#define assert_capability(document, key, expected) \
    do { \
        HWF_AUTO_FREE char *text_ = json_dumps(json_object_get(document, key), JSON_ENCODE_ANY); \
        assert_non_null(text_); \
        assert_string_equal(text_, expected); \
    } while (0)

static json_t *capabilities_of(const char *literal)
{
    HWF_AUTO_FACTS struct hwf_facts facts = facts_literal("%s", literal);

    return hwf_capabilities_to_json(&facts);
}

static void an_unknown_machine_claims_nothing(void **state)
{
    HWF_AUTO_JSON json_t *document = capabilities_of("{}");
    const char *key;
    json_t *value;

    assert_capability(document, "health", "\"unknown\"");
    json_object_foreach(document, key, value) {
        assert_true(json_is_null(value) || strcmp(key, "health") == 0);
    }
}

static void every_name_and_alias_finds_its_own_row(void **state)
{
    for (const struct hwf_capability *row = hwf_capabilities; row->name; row++) {
        assert_ptr_equal(hwf_capability_find(row->name, NULL), row);
        for (size_t i = 0; i < HWF_COUNT(row->aliases) && row->aliases[i]; i++)
            assert_ptr_equal(hwf_capability_find(row->aliases[i], NULL), row);
    }
}

static void every_summary_key_is_a_capability(void **state)
{
    for (const struct hwf_field *field = hwf_summary_record.fields; field->key; field++)
        assert_non_null(hwf_capability_find(field->key, NULL));
}

static void the_schema_covers_the_document(void **state)
{
    HWF_AUTO_JSON json_t *document = capabilities_of("{}"), *schema = hwf_capabilities_schema();
    const char *key;
    json_t *value;

    assert_int_equal(json_object_size(schema), json_object_size(document));
    json_object_foreach(document, key, value) {
        assert_non_null(json_object_get(json_object_get(schema, key), "description"));
    }
}

static void memory_is_installed_where_known_else_usable(void **state)
{
    HWF_AUTO_JSON json_t *both = capabilities_of("{'topology': {'memory_bytes': 900, 'installed_memory_bytes': 1024}}");
    HWF_AUTO_JSON json_t *usable = capabilities_of("{'topology': {'memory_bytes': 900, 'counts': {'cores': 4}}}");

    assert_capability(both, "memory", "1024");
    assert_capability(both, "memory_bytes", "900");
    assert_capability(usable, "memory", "900");
    assert_capability(usable, "memory_per_core_bytes", "225");
}

static void unlike_gpus_promise_what_the_weakest_has(void **state)
{
    HWF_AUTO_JSON json_t *document = capabilities_of(
        "{'gpus': {'gpus': [{'vendor': 'nvidia', 'model': 'B200', 'memory_bytes': 180, 'compute_capability': '10.0',"
        "                    'architecture': 'blackwell'},"
        "                   {'vendor': 'nvidia', 'model': 'T4', 'memory_bytes': 16, 'compute_capability': '7.5'}]}}");

    assert_capability(document, "gpus", "2");
    assert_capability(document, "gpu_vendor", "\"nvidia\"");
    assert_capability(document, "gpu_model", "\"B200 + T4\"");
    assert_capability(document, "gpu_memory_bytes", "16");
    assert_capability(document, "gpu_compute_capability", "\"7.5\"");
    assert_capability(document, "gpu_architecture", "null");
}

static void a_built_in_gpu_does_not_hide_the_compute_capability(void **state)
{
    HWF_AUTO_JSON json_t *document =
        capabilities_of("{'gpus': {'gpus': [{'vendor': 'intel'}, {'vendor': 'nvidia', 'compute_capability': '8.9'}]}}");

    assert_capability(document, "gpu_compute_capability", "\"8.9\"");
    assert_capability(document, "gpu_driver_version", "null");
}

static void omni_path_is_not_infiniband(void **state)
{
    HWF_AUTO_JSON json_t *document =
        capabilities_of("{'devices': {'devices': [{'fabric': 'omnipath', 'infiniband_ports': "
                        "[{'port': 1, 'link_layer': 'InfiniBand'}]}]}}");

    assert_capability(document, "fabric", "\"omnipath\"");
}

static void a_gpu_figure_needs_a_usable_result_of_every_gpu(void **state)
{
    HWF_AUTO_JSON json_t *document =
        capabilities_of("{'gpus': {'gpus': [{'pci_address': 'a'}, {'pci_address': 'b'}]}, 'calibration': {'results': ["
                        "{'name': 'fp64_simd', 'device': 'gpu:a', 'value': 9.0, 'quality': 'good'},"
                        "{'name': 'fp64_simd', 'device': 'gpu:b', 'value': 8.0, 'quality': 'stale'},"
                        "{'name': 'fp32_simd', 'device': 'gpu:a', 'value': 9.0, 'quality': 'good'},"
                        "{'name': 'fp32_simd', 'device': 'gpu:b', 'value': 8.0, 'quality': 'disturbed'},"
                        "{'name': 'memory_triad', 'device': 'gpu:a', 'value': 9.0, 'quality': 'good'}]}}");

    assert_capability(document, "gpu_fp64_flops_per_second", "8.0");
    assert_capability(document, "gpu_fp32_flops_per_second", "null");
    assert_capability(document, "gpu_triad_bytes_per_second", "null");
}

static void only_ports_that_are_up_have_a_rate(void **state)
{
    HWF_AUTO_JSON json_t *document =
        capabilities_of("{'devices': {'devices': [{'kind': 'nvme'}, {'fabric': 'infiniband', 'infiniband_ports': ["
                        "{'port': 1, 'state': 'down', 'link_layer': 'InfiniBand', 'rate_bits_per_second': 400},"
                        "{'port': 2, 'state': 'active', 'link_layer': 'Ethernet', 'rate_bits_per_second': 100}],"
                        "'interfaces': [{'state': 'down', 'speed_bits_per_second': 25},"
                        "               {'state': 'up', 'speed_bits_per_second': 10}]}]}}");

    assert_capability(document, "fabric", "\"infiniband\"");
    assert_capability(document, "fabric_bits_per_second", "100");
    assert_capability(document, "network_bits_per_second", "10");
    assert_capability(document, "nvme_drives", "1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unknown_machine_claims_nothing),
        cmocka_unit_test(every_name_and_alias_finds_its_own_row),
        cmocka_unit_test(every_summary_key_is_a_capability),
        cmocka_unit_test(the_schema_covers_the_document),
        cmocka_unit_test(memory_is_installed_where_known_else_usable),
        cmocka_unit_test(unlike_gpus_promise_what_the_weakest_has),
        cmocka_unit_test(a_built_in_gpu_does_not_hide_the_compute_capability),
        cmocka_unit_test(omni_path_is_not_infiniband),
        cmocka_unit_test(a_gpu_figure_needs_a_usable_result_of_every_gpu),
        cmocka_unit_test(only_ports_that_are_up_have_a_rate),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
