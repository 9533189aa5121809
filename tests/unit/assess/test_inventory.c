/* What `hwfacts baseline compare` lists. */
#include <fnmatch.h>

#include "assess/inventory.h"
#include "base/text.h"
#include "watch.h"

/* Every other field of a baseline must give a row when it changes. */
static const char *const left_out[] = {
    /* About the baseline, or about who read the fact. */
    "taken_at", "accepted", "machine.*", "gpus_on_bus", "gpus.backends.*", "gpus.errors.*", "topology.*.source",
    "working_libraries", "boot_id", "uptime_seconds", "added", "gpu_addresses", "card_addresses",
    "devices.devices.configured_as_fabric", "figures.cpus", "figures.unit", "figures.spread", "figures.uncertainty",
    "figures.measured_at",
    /* A figure of another benchmark, part or method is not comparable. */
    "figures.name", "figures.device", "figures.peer", "figures.kind", "figures.method",
    /* A baseline does not keep them. */
    "topology.cpu.features", "topology.dies.*", "topology.clusters.*", "topology.cores.*", "topology.caches.*",
    /* They follow from what is listed, and would turn one change into many rows. */
    "class", "topology.packages.*", "topology.numa_nodes.id", "*.cpus", "*.nearest_cpus", "*.pcie.bytes_per_second",
    "*.pcie.path_*", "*.pcie.port", "crash_kernel_bytes", "memory_limits", "*.upstream_hops.upstream",
    "*.upstream_hops.downstream", "gpus.gpus.nearest_network_card", "gpus.gpus.peers.*", "gpus.gpus.xgmi_hive",
    "gpus.gpus.partitions.memory_bytes", "gpus.gpus.partitions.compute_units",
    /* They follow from the CPU's model and the modules. */
    "topology.memory.*", "topology.cpu.*_frequency_hz", "topology.cpu.rated_power_watts",
    "topology.cpu.frequency_driver", "devices.dimms.rated_transfers_per_second", "devices.dimms.package",
    "devices.dimms.channel",
    /* They follow from the PCI id. */
    "gpus.gpus.vendor", "gpus.gpus.compute_capability", "gpus.gpus.architecture", "gpus.gpus.warp_size",
    "gpus.gpus.max_threads_per_block", "gpus.gpus.max_grid_size_x", "gpus.gpus.shared_memory_per_block_bytes",
    "gpus.gpus.shares_host_memory", "gpus.gpus.memory_clock_hz", "gpus.gpus.memory_bus_bits",
    "gpus.gpus.memory_bytes_per_second", "gpus.gpus.default_power_limit_watts", "devices.devices.vendor",
    /* They are given out anew at each boot. */
    "*.device_file", "devices.devices.names", "gpus.gpus.partitions.uuid",
    /* The state of the moment, of which the findings tell. */
    "gpus.gpus.fault", "gpus.gpus.recovery_action", "gpus.gpus.suspended", "gpus.gpus.busy", "gpus.gpus.pcie_replays",
    "gpus.gpus.throttle_reasons", "gpus.gpus.ecc.*corrected", "gpus.gpus.ecc.deferred", "gpus.gpus.ecc.re*",
    "gpus.gpus.ecc.worn_out", "devices.ecc.*", "pim.ranks.in_use",
    /* They are among the settings too. */
    "topology.cpu.governor", "topology.transparent_huge_pages"};

static bool is_left_out(const char *path)
{
    for (size_t i = 0; i < HWF_COUNT(left_out); i++)
        if (fnmatch(left_out[i], path, 0) == 0)
            return true;
    return false;
}

static json_t *value_of(const struct hwf_field *field, bool is_changed)
{
    int number = is_changed ? 2 : 1;

    switch (field->type) {
    case HWF_FIELD_TEXT:
    case HWF_FIELD_JSON:
        return json_sprintf("t%d", number);
    case HWF_FIELD_TEXTS:
        return json_literal("['t%d']", number);
    case HWF_FIELD_CPUS:
    case HWF_FIELD_INTEGERS:
        return json_literal("[%d]", number);
    case HWF_FIELD_FLAG:
    case HWF_FIELD_PLAIN_FLAG:
        return json_boolean(!is_changed);
    case HWF_FIELD_TIME:
        return json_sprintf("2026-01-0%dT00:00:00Z", number);
    case HWF_FIELD_ENUM:
        return json_string(field->names[number - 1]);
    default:
        return json_integer(number);
    }
}

/* A record in which all is known and each list has one item, with another value at CHANGED. Collects the PATHS. */
static json_t *full_record(const struct hwf_record *record, const char *prefix, const char *changed,
                           struct hwf_strings *paths)
{
    json_t *object = json_object();

    for (const struct hwf_field *field = record->fields; field->key; field++) {
        HWF_AUTO_FREE char *path = hwf_text_format("%s%s%s", prefix, *prefix ? "." : "", field->key);
        json_t *value = field->record ? full_record(field->record, path, changed, paths)
                                      : value_of(field, hwf_text_equal(path, changed));

        if (paths && !field->record)
            assert_int_equal(hwf_strings_add(paths, path), 0);
        json_object_set_new(object, field->key, field->type == HWF_FIELD_RECORDS ? json_pack("[o]", value) : value);
    }
    return object;
}

/* Takes both over. Gives a new text, with a line "SUBJECT NAME: EXPECTED -> ACTUAL" for each difference. */
static char *compare(json_t *first, json_t *second, bool same_machine)
{
    HWF_AUTO_BASELINE struct hwf_baseline was = {0}, is = {0};
    HWF_AUTO_INVENTORY struct hwf_inventory differences = {0};
    struct hwf_buffer text = {0};

    assert_int_equal(hwf_record_from_json(&hwf_baseline_record, first, &was, NULL), 0);
    assert_int_equal(hwf_record_from_json(&hwf_baseline_record, second, &is, NULL), 0);
    json_decref(first);
    json_decref(second);
    assert_int_equal(hwf_inventory_compare(&was, &is, same_machine, &differences), 0);
    HWF_EACH(row, differences)
        hwf_buffer_printf(&text, "%s %s: %s -> %s\n", row->subject, row->name, row->expected ? row->expected : "null",
                          row->actual ? row->actual : "null");
    return hwf_buffer_take(&text);
}

static void each_field_of_a_baseline_is_compared_or_left_out_for_a_reason(void **state)
{
    HWF_AUTO_STRINGS struct hwf_strings paths = {0};
    HWF_AUTO_JSON json_t *was = full_record(&hwf_baseline_record, "", NULL, &paths);
    HWF_AUTO_BUFFER struct hwf_buffer wrong = {0};

    HWF_EACH(path, paths) {
        HWF_AUTO_FREE char *rows = compare(json_incref(was), full_record(&hwf_baseline_record, "", *path, NULL), true);

        if ((*rows != '\0') == is_left_out(*path))
            hwf_buffer_join(&wrong, " ", *path);
    }
    assert_true(paths.count > 100);
    assert_string_equal(hwf_buffer_text(&wrong), "");
}

/* A machine's facts have the keys of a baseline. */
static void assert_rows(const struct watch *was, const struct watch *is, bool same_machine, const char *expected)
{
    HWF_AUTO_FREE char *rows = compare(json_incref(was->machine), json_incref(is->machine), same_machine);

    assert_string_equal(rows, expected);
}

#define FIGURE(gpu, value) "{'name': 'clock', 'device': '" gpu "', 'unit': 'hertz', 'value': " value "}"

static void a_new_address_is_one_row_and_the_figures_follow_their_gpu(void **state)
{
    WATCH *was = watch_new(), *is = watch_new();

    change(was, "figures", "[" FIGURE(GPU_0, "1e9") ", " FIGURE(GPU_1, "2e9") "]");
    change(is, "gpus.gpus.0", NULL);
    change(is, "gpus.gpus.0.pci_address", "'0000:3b:00.0'");
    change(is, "figures", "[" FIGURE(GPU_0, "1.5e9") "]");
    change(is, "devices.devices.1.pci_address", "'0000:b0:00.0'");
    assert_rows(was, is, true,
                "gpu:0000:3b:00.0 part: A100 -> null\n"
                "gpu:0000:5e:00.0 address: 0000:5e:00.0 -> 0000:3b:00.0\n"
                "pci:0000:af:00.0 address: 0000:af:00.0 -> 0000:b0:00.0\n"
                "gpu:0000:5e:00.0 clock: 2.00 GHz -> 1.50 GHz\n");
}

static void swapped_parts_are_listed_but_not_against_another_machine(void **state)
{
    WATCH *was = watch_new(), *is = watch_new();

    change(was, "devices.devices.0.fingerprint", "'c1'");
    change(is, "devices.devices.0.fingerprint", "'c2'");
    change(was, "devices.dimms", "[{'locator': 'A', 'fingerprint': 'm1'}, {'locator': 'A', 'fingerprint': 'm2'}]");
    change(is, "devices.dimms", "[{'locator': 'A', 'fingerprint': 'm1'}, {'locator': 'A', 'fingerprint': 'm3'}]");
    change(is, "gpus.gpus.1.uuid", "'GPU-c'");
    assert_rows(was, is, true,
                "dimm:A fingerprint: m2 -> m3\n"
                "gpu:0000:5e:00.0 UUID: GPU-b -> GPU-c\n"
                "pci:0000:86:00.0 fingerprint: c1 -> c2\n");
    assert_rows(was, is, false, "");
}

static void ports_are_followed_under_new_names(void **state)
{
    WATCH *was = watch_new(), *is = watch_new();

    change(is, "devices.devices.1.interfaces.0.name", "'ens1'");
    change(is, "devices.devices.1.interfaces.0.speed_bits_per_second", "1000000000");
    change(is, "devices.devices.0.infiniband_ports.1", NULL);
    assert_rows(was, is, true,
                "pci:0000:86:00.0 mlx5_0/2: down at 10.0 Gbit/s -> null\n"
                "pci:0000:af:00.0 port name: eth0 -> ens1\n"
                "pci:0000:af:00.0 eth0: up at 10.0 Gbit/s -> up at 1.00 Gbit/s\n");
}

static void what_one_side_does_not_know_is_no_difference(void **state)
{
    HWF_AUTO_JSON json_t *full = full_record(&hwf_baseline_record, "", NULL, NULL);
    HWF_AUTO_FREE char *lost = compare(json_incref(full), json_object(), true);
    HWF_AUTO_FREE char *learnt = compare(json_object(), json_incref(full), true);

    assert_string_equal(lost, "");
    assert_string_equal(learnt, "");
}

#define MANY 8000

static json_t *many_parts(int first)
{
    json_t *gpus = json_array(), *modules = json_array();

    for (int i = first; i < first + MANY; i++) {
        json_array_append_new(gpus, json_literal("{'pci_address': '%04x:00:00.0', 'uuid': 'GPU-%d'}", i, i));
        json_array_append_new(modules, json_literal("{'locator': 'DIMM 0'}"));
    }
    return json_pack("{s:{s:o}, s:{s:o}}", "gpus", "gpus", gpus, "devices", "dimms", modules);
}

static void very_many_parts_are_compared(void **state)
{
    HWF_AUTO_FREE char *rows = compare(many_parts(0), many_parts(0), true);

    assert_string_equal(rows, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_field_of_a_baseline_is_compared_or_left_out_for_a_reason),
        cmocka_unit_test(a_new_address_is_one_row_and_the_figures_follow_their_gpu),
        cmocka_unit_test(swapped_parts_are_listed_but_not_against_another_machine),
        cmocka_unit_test(ports_are_followed_under_new_names),
        cmocka_unit_test(what_one_side_does_not_know_is_no_difference),
        cmocka_unit_test(very_many_parts_are_compared),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
