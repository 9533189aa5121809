/* Parts that go missing, and what GPUs and memory say of themselves. */
#include "watch.h"

#include "assess/checks/check.h"
#include "assess/parts.h"

static void an_offline_cpu_is_named_and_clears_when_it_is_back(void **state)
{
    WATCH *watch = watch_started();

    change(watch, "topology.counts.threads", "11");
    change(watch, "topology.offline_cpus", "[7]");
    assert_findings(watch, "critical cpus_missing:cpus");
    assert_string_equal(FIRST_FINDING(watch).message, "11 CPUs are online, and the baseline has 12; offline: 7");
    assert_int_equal(json_integer_value(FIRST_FINDING(watch).expected), 12);
    assert_int_equal(json_integer_value(FIRST_FINDING(watch).actual), 11);

    change(watch, "topology.counts.threads", "12");
    assert_quiet(watch);
}

static void smt_switched_off_is_only_a_warning(void **state)
{
    WATCH *watch = watch_started();

    change(watch, "topology.counts.threads", "6");
    scratch_write(watch->directory, "off\n", "sys/devices/system/cpu/smt/control");
    assert_findings(watch, "warning cpus_missing:cpus");
    change(watch, "topology.counts.cores", "5");
    assert_findings(watch, "critical cpus_missing:cpus");
}

static void a_slightly_different_memory_total_after_a_reboot_is_quiet(void **state)
{
    WATCH *watch = watch_started();

    change(watch, "topology.memory_bytes", "538000000000");
    change(watch, "topology.numa_nodes.0.memory_bytes", "268000000000");
    restart(watch);
    assert_quiet(watch);
}

static void a_crash_kernel_on_a_small_machine_is_quiet(void **state)
{
    WATCH *watch = watch_new();

    change(watch, "topology.memory_bytes", "8000000000");
    assert_quiet(watch);
    change(watch, "topology.memory_bytes", "7500000000");
    assert_quiet(watch);
    change(watch, "topology.memory_bytes", "6000000000");
    assert_findings(watch, "critical memory_shrunk:memory");
}

static void one_lost_module_of_sixty_four_is_found_by_its_node_and_named(void **state)
{
    WATCH *watch = watch_new();

    change(watch, "devices.dimms", "[{'locator': 'A1'}, {'locator': 'B7'}]");
    assert_quiet(watch);
    change(watch, "devices.dimms.1", NULL);
    change(watch, "topology.memory_bytes", "531560000000");
    change(watch, "topology.numa_nodes.1.memory_bytes", "261560000000");
    assert_findings(watch, "critical memory_shrunk:memory");
    assert_contains(FIRST_FINDING(watch).message, "NUMA node 1 has");
    assert_contains(FIRST_FINDING(watch).message, "the module in B7 is gone");
}

static void memory_that_moved_between_nodes_or_left_with_a_gpu_driver_is_quiet(void **state)
{
    WATCH *watch = watch_new();

    change(watch, "topology.numa_nodes.2", "{'id': 2, 'memory_bytes': 90000000000, 'memory_kind': 'gpu'}");
    change(watch, "topology.memory_bytes", "630000000000");
    assert_quiet(watch);
    change(watch, "topology.numa_nodes.0.memory_bytes", "300000000000");
    change(watch, "topology.numa_nodes.1.memory_bytes", "240000000000");
    change(watch, "topology.numa_nodes.2.memory_bytes", "0");
    change(watch, "topology.memory_bytes", "540000000000");
    assert_quiet(watch);
}

static void a_missing_gpu_is_named_even_where_the_others_were_renumbered(void **state)
{
    WATCH *watch = watch_new();

    scratch_write(watch->directory, "0x10de\n", "sys/bus/pci/devices/0000:3b:00.0/vendor");
    assert_quiet(watch);
    change(watch, "gpus.gpus.0", NULL);
    change(watch, "gpus.gpus.0.pci_address", "'0000:3b:00.0'");
    change(watch, "gpus.backends.0.status", "'failed'");
    assert_findings(watch, "critical gpu_missing:" GPU_0 ", unknown probe_failed:probe:nvml");
    assert_contains(FIRST_FINDING(watch).message, "(A100) in slot 3 is missing");
}

static void renumbered_and_replaced_parts_are_quiet(void **state)
{
    WATCH *watch = watch_started();

    change(watch, "gpus.gpus.0.uuid", "'GPU-new'");
    change(watch, "gpus.gpus.0.pci_address", "'0000:3c:00.0'");
    change(watch, "devices.devices.0.pci_address", "'0000:87:00.0'");
    change(watch, "devices.devices.1.pci_id", "'8086:159b'");
    change(watch, "devices.devices.1.pcie", "{'width': 8}");
    assert_quiet(watch);
}

static void a_gpu_that_only_a_probe_can_see_is_not_missing_while_the_probe_fails(void **state)
{
    WATCH *watch = watch_started();

    change(watch, "gpus", "{'gpus': [], 'backends': [{'name': 'nvml', 'status': 'pending'}]}");
    assert_findings(watch, "unknown probe_pending:probe");
    change(watch, "gpus", "{'gpus': [], 'backends': [{'name': 'nvml', 'status': 'timeout', 'detail': 'it hangs'}]}");
    assert_findings(watch, "unknown probe_failed:probe:nvml");
    assert_string_equal(FIRST_FINDING(watch).message, "the nvml probe timed out: it hangs");
    change(watch, "gpus.backends.0.status", "'ok'");
    assert_findings(watch, "critical gpu_missing:" GPU_0 ", critical gpu_missing:" GPU_1);
}

static void a_missing_card_is_critical_only_where_it_was_the_fabric(void **state)
{
    WATCH *watch = watch_started();

    change(watch, "devices.devices", "[]");
    assert_findings(watch, "critical device_missing:" INFINIBAND_CARD ", warning device_missing:" ETHERNET_CARD);
}

static void a_usb_interface_may_come_and_go(void **state)
{
    WATCH *watch = watch_new();

    change(watch, "devices.devices.2", "{'kind': 'network', 'interfaces': [{'name': 'usb0', 'state': 'up'}]}");
    assert_quiet(watch);
    change(watch, "devices.devices.2", NULL);
    assert_quiet(watch);
}

static void a_lost_upmem_rank_is_found(void **state)
{
    WATCH *watch = watch_new();

    change(watch, "pim.counts", "{'ranks': 40, 'working_dpus': 2546}");
    assert_quiet(watch);
    change(watch, "pim.counts.working_dpus", "2545");
    assert_findings(watch, "warning device_missing:pim");
    change(watch, "pim.counts.ranks", "38");
    assert_findings(watch, "critical device_missing:pim");
}

static void facts_that_could_not_be_read_are_quiet(void **state)
{
    static const char *const paths[] = {
        "topology.counts.threads",
        "topology.memory_bytes",
        "gpus.gpus.0.pcie.width",
        "gpus.gpus.0.pcie.generation",
        "gpus.gpus.0.pcie.upstream_hops",
        "gpus.gpus.0.active_links",
        "gpus.gpus.0.ecc",
        "gpus.gpus",
        "devices.devices.0.infiniband_ports.0.rate_bits_per_second",
        "devices.devices.0.infiniband_ports.0.state",
        "devices.devices.0.infiniband_ports",
        "devices.devices.1.interfaces.0.speed_bits_per_second",
        "devices.devices.1.interfaces",
        "devices.devices",
        "pim",
        "topology",
    };
    WATCH *watch = watch_started();

    for (size_t i = 0; i < HWF_COUNT(paths); i++) {
        change(watch, paths[i], "null");
        assert_quiet(watch);
    }
}

static void uncorrected_errors_and_failed_remaps_are_critical_and_corrected_ones_quiet(void **state)
{
    WATCH *watch = watch_started();

    change(watch, "gpus.gpus.0.ecc.corrected", "500");
    change(watch, "devices.ecc.0.corrected", "500");
    assert_quiet(watch);
    change(watch, "gpus.gpus.0.ecc.uncorrected", "2");
    change(watch, "gpus.gpus.0.ecc.remap_pending", "true");
    change(watch, "gpus.gpus.1.ecc.remap_failed", "true");
    change(watch, "gpus.gpus.1.ecc.enabled", "false");
    change(watch, "devices.ecc.0.uncorrected", "1");
    assert_findings(watch, "critical ecc_uncorrected:" GPU_0 ", critical ecc_uncorrected:memory:mc0, "
                           "critical row_remap_failed:" GPU_1 ", warning ecc_disabled:" GPU_1 ", "
                           "warning gpu_reset_needed:" GPU_0);
}

static void a_gpus_finding_stays_after_a_restart_until_its_probe_has_answered(void **state)
{
    WATCH *watch = watch_started();

    change(watch, "gpus.gpus.0.ecc.uncorrected", "2");
    assert_findings(watch, "critical ecc_uncorrected:" GPU_0);
    struct hwf_time since = FIRST_FINDING(watch).since;

    restart(watch);
    change(watch, "gpus.gpus.0.ecc", "null");
    change(watch, "gpus.backends.0.status", "'pending'");
    assert_findings(watch, "critical ecc_uncorrected:" GPU_0 ", unknown probe_pending:probe");
    assert_int_equal(FIRST_FINDING(watch).since.usec, since.usec);

    change(watch, "gpus.gpus.0.ecc", "{'uncorrected': 0}");
    change(watch, "gpus.backends.0.status", "'ok'");
    assert_findings(watch, "critical ecc_uncorrected:" GPU_0);
    measure(watch, "memory_read", GPU_0, 1e12);
    assert_quiet(watch);
}

static void heat_is_a_warning_until_the_gpu_works_without_it_and_a_power_cap_is_quiet(void **state)
{
    WATCH *watch = watch_started();

    change(watch, "gpus.gpus.1.throttle_reasons", "['thermal']");
    assert_findings(watch, "warning throttled:" GPU_1);
    change(watch, "gpus.gpus.1.throttle_reasons", "['idle']");
    change(watch, "gpus.gpus.1.busy", "false");
    assert_findings(watch, "warning throttled:" GPU_1);
    change(watch, "gpus.gpus.1.busy", "true");
    change(watch, "gpus.gpus.1.throttle_reasons", "['power_cap', 'application_clocks']");
    assert_quiet(watch);
}

static void a_gpu_that_fell_off_the_bus_is_missing_until_its_driver_describes_it_again(void **state)
{
    WATCH *watch = watch_started();

    change(watch, "gpus.gpus.0.fault", "'lost'");
    change(watch, "gpus.gpus.1.fault", "'reset_required'");
    assert_findings(watch, "critical gpu_missing:" GPU_0 ", critical gpu_reset_needed:" GPU_1);
    restart(watch);
    change(watch, "gpus.gpus.0.fault", "null");
    change(watch, "gpus.gpus.1.fault", "null");
    assert_findings(watch, "critical gpu_missing:" GPU_0);
    change(watch, "gpus.gpus.0.memory_bytes", "40000000000");
    assert_quiet(watch);
}

static void a_cpu_that_is_often_too_hot_is_a_warning_and_one_that_was_for_moments_is_quiet(void **state)
{
    static const char counter[] = "sys/devices/system/cpu/cpu3/thermal_throttle/package_throttle_total_time_ms";
    WATCH *watch = watch_started();

    change(watch, "topology.packages", "[{'id': 0, 'cpus': [0, 1, 2]}, {'id': 1, 'cpus': [3, 4, 5]}]");
    scratch_write(watch->directory, "100000.52 900000.10\n", "proc/uptime");
    scratch_write(watch->directory, "90000\n", "%s", counter);
    assert_quiet(watch);
    scratch_write(watch->directory, "9000000\n", "%s", counter);
    assert_findings(watch, "warning throttled:package:1");
    assert_contains(FIRST_FINDING(watch).message, "9% of the time");
}

static void gpus_that_the_first_probe_failed_to_see_join_the_baseline_and_the_class(void **state)
{
    WATCH *watch = watch_new();

    change(watch, "gpus.gpus", "null");
    assert_quiet(watch);
    watch->now.usec += HWF_DAY;
    change(watch, "gpus.gpus", "[{'pci_address': '0000:3b:00.0', 'vendor': 'nvidia', 'pci_id': '10de:20b0'}]");
    assert_quiet(watch);
    change(watch, "gpus.gpus", "[]");
    assert_findings(watch, "critical gpu_missing:" GPU_0);
    assert_contains(watch->facts.health.class, "1xnvidia-20b0");
}

/* Sized so that a search through all pairs would take minutes. */
#define MANY 60000

static json_t *many_gpus(int first)
{
    json_t *gpus = json_array();

    for (int i = first; i < first + MANY; i++)
        json_array_append_new(
            gpus, json_literal("{'pci_address': '%04x:01:00.0', 'pci_id': '1002:%x', 'uuid': 'GPU-%d'}", i, i, i));
    return gpus;
}

static void read_baseline(json_t *gpus, struct hwf_baseline *ret)
{
    HWF_AUTO_JSON json_t *document = json_pack("{s:{s:o}}", "gpus", "gpus", gpus);

    assert_int_equal(hwf_record_from_json(&hwf_baseline_record, document, ret, NULL), 0);
}

static void very_many_gpus_are_paired(void **state)
{
    HWF_AUTO_BASELINE struct hwf_baseline was = {0}, is = {0};

    read_baseline(many_gpus(0), &was);
    read_baseline(many_gpus(MANY / 2), &is);
    HWF_AUTO_FREE ssize_t *partners = hwf_pair_gpus(&was.gpus, &is.gpus);
    for (int i = 0; i < MANY; i++)
        assert_int_equal(partners[i], i < MANY / 2 ? -1 : i - MANY / 2);
}

static void very_many_missing_gpus_are_reported_and_kept(void **state)
{
    WATCH *watch = watch_started();
    HWF_AUTO_BASELINE struct hwf_baseline reference = {0};
    const struct hwf_findings none = {0};
    HWF_CLEANUP(hwf_assessment_clear)
    struct hwf_assessment first = {.settings = &watch->settings,
                                   .facts = &watch->facts,
                                   .readings = &watch->readings,
                                   .reference = &reference,
                                   .earlier = &none,
                                   .now = watch->now};
    HWF_CLEANUP(hwf_assessment_clear) struct hwf_assessment second = first;

    read_baseline(many_gpus(1), &reference);
    assert_int_equal(hwf_assessment_run(&first), 0);
    assert_int_equal(first.found.count, MANY);

    watch->facts.gpus.backends.items[0].status = HWF_BACKEND_PENDING;
    second.earlier = &first.found;
    second.now.usec += HWF_HOUR;
    assert_int_equal(hwf_assessment_run(&second), 0);
    assert_int_equal(second.found.count, MANY + 1);
    assert_int_equal(second.found.items[MANY - 1].since.usec, first.now.usec);
    assert_string_equal(second.found.items[MANY].code, "probe_pending");
}

static void gpus_without_ids_are_paired_by_address_and_then_by_their_order(void **state)
{
    HWF_AUTO_BASELINE struct hwf_baseline was = {0}, is = {0};

    read_baseline(json_literal("[{'pci_address': 'a', 'pci_id': 'x'}, {'pci_address': 'b', 'pci_id': 'x'},"
                               " {'pci_address': 'c', 'pci_id': 'x'}, {'pci_address': 'd', 'pci_id': 'x'}, {}]"),
                  &was);
    read_baseline(json_literal("[{'pci_address': 'b', 'pci_id': 'x'}, {'pci_address': 'e', 'pci_id': 'x'}, {},"
                               " {'pci_address': 'f', 'pci_id': 'x'}]"),
                  &is);
    HWF_AUTO_FREE ssize_t *partners = hwf_pair_gpus(&was.gpus, &is.gpus);
    assert_memory_equal(partners, ((ssize_t[]){-1, 0, 1, 3, -1}), 5 * sizeof *partners);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_offline_cpu_is_named_and_clears_when_it_is_back),
        cmocka_unit_test(smt_switched_off_is_only_a_warning),
        cmocka_unit_test(a_slightly_different_memory_total_after_a_reboot_is_quiet),
        cmocka_unit_test(a_crash_kernel_on_a_small_machine_is_quiet),
        cmocka_unit_test(one_lost_module_of_sixty_four_is_found_by_its_node_and_named),
        cmocka_unit_test(memory_that_moved_between_nodes_or_left_with_a_gpu_driver_is_quiet),
        cmocka_unit_test(a_missing_gpu_is_named_even_where_the_others_were_renumbered),
        cmocka_unit_test(renumbered_and_replaced_parts_are_quiet),
        cmocka_unit_test(a_gpu_that_only_a_probe_can_see_is_not_missing_while_the_probe_fails),
        cmocka_unit_test(a_missing_card_is_critical_only_where_it_was_the_fabric),
        cmocka_unit_test(a_usb_interface_may_come_and_go),
        cmocka_unit_test(a_lost_upmem_rank_is_found),
        cmocka_unit_test(facts_that_could_not_be_read_are_quiet),
        cmocka_unit_test(uncorrected_errors_and_failed_remaps_are_critical_and_corrected_ones_quiet),
        cmocka_unit_test(a_gpus_finding_stays_after_a_restart_until_its_probe_has_answered),
        cmocka_unit_test(heat_is_a_warning_until_the_gpu_works_without_it_and_a_power_cap_is_quiet),
        cmocka_unit_test(a_gpu_that_fell_off_the_bus_is_missing_until_its_driver_describes_it_again),
        cmocka_unit_test(a_cpu_that_is_often_too_hot_is_a_warning_and_one_that_was_for_moments_is_quiet),
        cmocka_unit_test(gpus_that_the_first_probe_failed_to_see_join_the_baseline_and_the_class),
        cmocka_unit_test(very_many_gpus_are_paired),
        cmocka_unit_test(very_many_missing_gpus_are_reported_and_kept),
        cmocka_unit_test(gpus_without_ids_are_paired_by_address_and_then_by_their_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
