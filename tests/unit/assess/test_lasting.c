/* Faults are found on the right part, and end only on evidence or by an operator's word. */
#include "base/text.h"
#include "watch.h"

static struct watch *with_drivers(void)
{
    struct watch *watch = watch_new();

    for (int i = 0; i < 2; i++) {
        change(watch, hwf_format_short("gpus.gpus.%d.driver", i).text, "'nvidia'");
        change(watch, hwf_format_short("gpus.gpus.%d.bound", i).text, "true");
        change(watch, hwf_format_short("gpus.gpus.%d.listed", i).text, "true");
    }
    change(watch, "devices.devices.0.driver", "'mlx5_core'");
    assert_quiet(watch);
    watch->now.usec += HWF_HOUR;
    return watch;
}

static void a_gpu_that_is_there_but_cannot_be_used_is_critical(void **state)
{
    static const char *const changes[][3] = {{"gpus.gpus.1.bound", "false", "true"},
                                             {"gpus.gpus.1.driver", "'nouveau'", "'nvidia'"},
                                             {"gpus.gpus.1.listed", "false", "true"},
                                             {"gpus.gpus.1.fabric_state", "'in_progress'", "'ready'"}};
    WATCH *watch = with_drivers();

    for (size_t i = 0; i < HWF_COUNT(changes); i++) {
        change(watch, changes[i][0], changes[i][1]);
        assert_findings(watch, "critical gpu_unusable:" GPU_1);
        change(watch, changes[i][0], changes[i][2]);
        assert_quiet(watch);
    }
}

static void a_library_that_has_not_answered_ends_nothing(void **state)
{
    WATCH *watch = with_drivers();

    change(watch, "gpus.gpus.1.listed", "false");
    assert_findings(watch, "critical gpu_unusable:" GPU_1);
    change(watch, "gpus.gpus.1.listed", "null");
    boot_again(watch, 20);
    assert_findings(watch, "critical gpu_unusable:" GPU_1);
}

static void a_driver_that_loads_in_a_boot_does_not_end_a_higher_lack(void **state)
{
    WATCH *watch = with_drivers();

    change(watch, "gpus.gpus.1.listed", "false");
    assert_findings(watch, "critical gpu_unusable:" GPU_1);
    change(watch, "gpus.gpus.1.listed", "null");
    change(watch, "gpus.gpus.1.bound", "false");
    boot_again(watch, 20);
    assert_findings(watch, "critical gpu_unusable:" GPU_1);
    change(watch, "gpus.gpus.1.bound", "true");
    assert_findings(watch, "critical gpu_unusable:" GPU_1);
}

static void a_dead_port_is_followed_to_its_new_name_while_a_late_one_has_the_old(void **state)
{
    WATCH *watch = watch_new();

    change(watch, "devices.devices.1",
           "{'kind': 'infiniband', 'pci_address': '0000:87:00.0', 'pci_id': '15b3:101b',"
           " 'infiniband_ports': [{'device': 'mlx5_1', 'port': 1, 'state': 'active'}]}");
    assert_quiet(watch);
    change(watch, "devices.devices.1.infiniband_ports.0.state", "'down'");
    assert_findings(watch, "critical infiniband_port_degraded:port:mlx5_1/1");

    change(watch, "devices.devices.0.infiniband_ports", "[{'device': 'mlx5_1', 'port': 1, 'state': 'down'}]");
    change(watch, "devices.devices.1.infiniband_ports.0.device", "'mlx5_2'");
    boot_again(watch, 20);
    assert_findings(watch,
                    "critical infiniband_port_degraded:port:mlx5_2/1, warning infiniband_port_degraded:port:mlx5_1/1");
}

static void a_lost_card_stays_lost_when_its_spare_twin_moves_and_then_hides_its_id(void **state)
{
    WATCH *watch = watch_new();

    change(watch, "devices.devices.1",
           "{'kind': 'infiniband', 'pci_address': '0000:87:00.0', 'pci_id': '15b3:101b', 'fingerprint': 'spare',"
           " 'infiniband_ports': [{'device': 'mlx5_1', 'port': 1, 'state': 'down'}]}");
    assert_quiet(watch);
    change(watch, "devices.devices.0", NULL);
    change(watch, "devices.devices.0.pci_address", "'0000:88:00.0'");
    assert_findings(watch, "critical device_missing:" INFINIBAND_CARD);
    change(watch, "devices.devices.0.fingerprint", NULL);
    change(watch, "devices.devices.0.driver", "'vfio-pci'");
    assert_findings(watch, "critical device_missing:" INFINIBAND_CARD);
}

static void a_lost_gpu_that_cannot_be_read_still_explains_the_links_of_its_peer(void **state)
{
    WATCH *watch = with_drivers();

    change(watch, "gpus.gpus.0.active_links", "0");
    change(watch, "gpus.gpus.1.active_links", "null");
    change(watch, "gpus.gpus.1.pcie", "{'responds': false}");
    assert_findings(watch, "critical gpu_missing:" GPU_1);
    change(watch, "gpus.gpus.1.pcie", "{}");
    assert_findings(watch, "critical gpu_missing:" GPU_1);
}

static void a_retired_thread_outlasts_a_prolog_that_offlines_the_siblings(void **state)
{
    WATCH *watch = watch_started();

    change(watch, "topology.counts.threads", "11");
    change(watch, "topology.offline_cpus", "[1]");
    assert_findings(watch, "critical cpus_missing:cpus");
    watch->now.usec += HWF_HOUR;
    change(watch, "topology.counts.threads", "6");
    change(watch, "topology.offline_cpus", "[1, 6, 8, 9, 10, 11]");
    assert_findings(watch, "critical cpus_missing:cpus");
    change(watch, "topology.offline_cpus", "[6, 7, 8, 9, 10, 11]");
    assert_findings(watch, "warning cpus_missing:cpus");
}

static void a_port_that_was_down_works_only_once_it_is_active(void **state)
{
    WATCH *watch = watch_started();

    change(watch, "devices.devices.0.infiniband_ports.0.state", "'down'");
    assert_findings(watch, "critical infiniband_port_degraded:port:mlx5_0/1");
    change(watch, "devices.devices.0.infiniband_ports.0.state", "'init'");
    assert_findings(watch, "critical infiniband_port_degraded:port:mlx5_0/1");
    change(watch, "devices.devices.0.infiniband_ports.0.state", "'active'");
    assert_quiet(watch);
}

static void another_model_is_held_to_the_lanes_that_it_has(void **state)
{
    WATCH *watch = watch_started();

    change(watch, "gpus.gpus.1.pci_id", "'10de:2330'");
    change(watch, "gpus.gpus.1.pcie.width", "8");
    assert_findings(watch, "critical pcie_link_degraded:" GPU_1);
    change(watch, "gpus.gpus.1.pcie.max_width", "8");
    assert_quiet(watch);
}

static void cuda_that_is_gone_beside_working_gpus_drains_unless_it_is_skipped(void **state)
{
    WATCH *watch = with_drivers();

    change(watch, "gpus.backends.1", "{'name': 'cuda', 'status': 'ok', 'observed_at': '2026-01-01T00:00:00Z'}");
    assert_quiet(watch);
    change(watch, "gpus.backends.1.status", "'absent'");
    assert_findings(watch, "critical library_failed:probe:cuda");
    change(watch, "gpus.gpus.0.listed", "null");
    change(watch, "gpus.gpus.1.listed", "null");
    assert_findings(watch, "critical library_failed:probe:cuda");
    change(watch, "gpus.backends.1.observed_at", NULL);
    assert_quiet(watch);
}

static void a_card_without_its_driver_or_off_the_bus_is_one_finding(void **state)
{
    WATCH *watch = with_drivers();

    change(watch, "devices.devices.0.infiniband_ports", "[]");
    change(watch, "devices.devices.0.pcie.responds", "false");
    assert_findings(watch, "critical device_unusable:" INFINIBAND_CARD);
    change(watch, "devices.devices.0.pcie.responds", "true");
    change(watch, "devices.devices.0.driver", "null");
    change(watch, "devices.devices.0.bound", "false");
    assert_findings(watch, "critical device_unusable:" INFINIBAND_CARD);
    change(watch, "devices.devices.0.driver", "'vfio-pci'");
    assert_quiet(watch);
}

static void fail_nvml(struct watch *watch, const char *cause, int count)
{
    HWF_AUTO_FREE char *error = hwf_text_format("[{'backend': 'nvml', 'operation': 'describe', 'cause': '%s', "
                                                "'count': %d, 'occurred_at': '2026-02-01T00:00:0%dZ'}]",
                                                cause, count, watch->boots);

    change(watch, "gpus.backends.0.status", "'failed'");
    change(watch, "gpus.errors", error);
}

static void an_error_that_tells_of_the_node_is_critical_once_it_repeats(void **state)
{
    WATCH *watch = with_drivers();

    fail_nvml(watch, "node", 1);
    assert_findings(watch, "warning library_failed:probe:nvml");
    assert_findings(watch, "warning library_failed:probe:nvml");
    boot_again(watch, 900);
    fail_nvml(watch, "node", 1);
    assert_findings(watch, "critical library_failed:probe:nvml");

    change(watch, "gpus.errors", "[]");
    change(watch, "gpus.backends.0.status", "'pending'");
    assert_findings(watch, "critical library_failed:probe:nvml, unknown probe_pending:probe");
    change(watch, "gpus.backends.0.status", "'ok'");
    assert_quiet(watch);
}

static void a_clock_that_is_set_back_makes_no_old_result_new(void **state)
{
    WATCH *watch = with_drivers();

    measure(watch, "fp32_simd", GPU_1, 19e12);
    watch->now.usec -= 24 * HWF_HOUR;
    HWF_AUTO_FREE char *errors =
        hwf_text_format("[{'backend': 'cuda', 'pci_address': '0000:5e:00.0', 'operation': 'measure', 'cause': 'node',"
                        " 'count': 2, 'occurred_at': '%s'}]",
                        hwf_format_time(watch->now).text);
    change(watch, "gpus.errors", errors);
    assert_findings(watch, "critical library_failed:" GPU_1);
    change(watch, "gpus.errors", "[]");
    assert_findings(watch, "critical library_failed:" GPU_1);
    assert_contains(hwf_buffer_text(&watch->confirmations), "fp32_simd@" GPU_1);
    measure(watch, "fp32_simd", GPU_1, 19e12);
    assert_quiet(watch);
}

static void a_library_that_used_to_work_and_hangs_thrice_tells_of_the_node(void **state)
{
    WATCH *watch = with_drivers();
    WATCH *never_worked = watch_new();

    fail_nvml(watch, "unclear", 2);
    assert_findings(watch, "unknown probe_failed:probe:nvml, warning library_failed:probe:nvml");
    fail_nvml(watch, "unclear", 3);
    assert_findings(watch, "critical library_failed:probe:nvml");
    fail_nvml(never_worked, "unclear", 9);
    assert_findings(never_worked, "unknown probe_failed:probe:nvml");
}

static void the_drivers_advice_is_followed(void **state)
{
    WATCH *watch = with_drivers();

    change(watch, "gpus.gpus.0.recovery_action", "'reboot'");
    change(watch, "gpus.gpus.1.ecc.worn_out", "true");
    change(watch, "gpus.gpus.1.ecc.deferred", "1");
    assert_findings(watch, "critical gpu_worn_out:" GPU_1 ", critical gpu_reset_needed:" GPU_0
                           ", warning ecc_uncorrected:" GPU_1);
    assert_int_equal(watch->facts.health.findings.items[1].remedy, HWF_REMEDY_REBOOT);
}

static void an_error_that_only_the_lifetime_count_shows_lasts_until_a_right_answer(void **state)
{
    WATCH *watch = watch_new();

    change(watch, "gpus.gpus.0.ecc.lifetime_uncorrected", "3");
    measure(watch, "memory_read", GPU_0, 1e12);
    assert_quiet(watch);
    restart(watch);
    change(watch, "gpus.gpus.0.ecc.lifetime_uncorrected", "4");
    assert_findings(watch, "critical ecc_uncorrected:" GPU_0);
    assert_string_equal(hwf_buffer_text(&watch->confirmations), "memory_read@" GPU_0 " ");
    boot_again(watch, 900);
    assert_findings(watch, "critical ecc_uncorrected:" GPU_0);
    measure(watch, "memory_read", GPU_0, 1e12);
    assert_quiet(watch);
}

static void a_finding_moves_with_its_gpu_waits_for_it_and_ends_with_its_replacement(void **state)
{
    WATCH *watch = watch_started();

    change(watch, "gpus.gpus.0.ecc.remap_failed", "true");
    assert_findings(watch, "critical row_remap_failed:" GPU_0);
    change(watch, "gpus.gpus.0.ecc", "null");
    change(watch, "gpus.gpus.0.uuid", "null");
    change(watch, "gpus.gpus.0.pci_address", "'0000:5e:00.0'");
    change(watch, "gpus.gpus.1.pci_address", "'0000:5f:00.0'");
    boot_again(watch, 900);
    assert_findings(watch, "critical row_remap_failed:" GPU_1);

    HWF_AUTO_JSON json_t *whole = json_deep_copy(watch->machine);
    change(watch, "gpus.gpus.0", NULL);
    assert_findings(watch, "critical gpu_missing:" GPU_1 ", critical row_remap_failed:" GPU_1);
    json_object_update(watch->machine, whole);
    assert_findings(watch, "critical row_remap_failed:" GPU_1);
    change(watch, "gpus.gpus.0.uuid", "'GPU-new'");
    assert_quiet(watch);
}

static void a_slow_gpu_is_held_to_its_own_figure_at_its_new_address(void **state)
{
    WATCH *watch = watch_new();

    measure(watch, "host_to_device", GPU_0, 24e9);
    assert_quiet(watch);
    change(watch, "gpus.gpus.0.pci_address", "'0000:3c:00.0'");
    change(watch, "calibration", "{'state': 'done', 'results': [], 'history': []}");
    measure_thrice(watch, "host_to_device", "gpu:0000:3c:00.0", 6e9);
    assert_findings(watch, "critical slow:gpu:0000:3c:00.0");
}

static struct watch *with_a_bad_module(void)
{
    struct watch *watch = watch_new();

    change(watch, "devices.dimms", "[{'locator': 'A1', 'fingerprint': 'a'}, {'locator': 'B1', 'fingerprint': 'b'}]");
    assert_quiet(watch);
    change(watch, "devices.ecc.0",
           "{'name': 'mc0', 'uncorrected': 1, 'modules': [{'name': 'P0 B1', 'uncorrected': 1}]}");
    assert_findings(watch, "critical ecc_uncorrected:memory:mc0");
    return watch;
}

static void a_modules_error_outlasts_a_reboot_and_the_replacement_of_another(void **state)
{
    WATCH *watch = with_a_bad_module();

    change(watch, "devices.ecc.0", "{'name': 'mc0', 'uncorrected': 0}");
    change(watch, "devices.dimms.0.fingerprint", "'c'");
    boot_again(watch, 900);
    assert_findings(watch, "critical ecc_uncorrected:memory:mc0");
    assert_contains(FIRST_FINDING(watch).message, "module P0 B1");
    assert_int_equal(FIRST_FINDING(watch).remedy, HWF_REMEDY_REPLACE);
    change(watch, "devices.dimms.1.fingerprint", "'d'");
    assert_quiet(watch);
    assert_true(hwf_strings_contain(&watch->facts.health.remembered, "ecc_uncorrected:memory:mc0"));
}

static void a_cleared_finding_stays_so_until_it_happens_anew_and_others_stand(void **state)
{
    WATCH *watch = with_a_bad_module();

    change(watch, "gpus.gpus.1", NULL);
    judge(watch);
    assert_int_equal(clear_finding(watch, "ecc_uncorrected:memory:mc0", NULL), 1);
    restart(watch);
    assert_findings(watch, "critical gpu_missing:" GPU_1);
    assert_true(watch->facts.health.silenced.items[0].cleared_at.known);
    change(watch, "devices.ecc.0.uncorrected", "2");
    assert_findings(watch, "critical gpu_missing:" GPU_1 ", critical ecc_uncorrected:memory:mc0");

    assert_int_equal(clear_finding(watch, "ecc_uncorrected", NULL), 1);
    change(watch, "devices.ecc.0", "{'name': 'mc0', 'uncorrected': 0}");
    boot_again(watch, 900);
    assert_findings(watch, "critical gpu_missing:" GPU_1);
    assert_int_equal(watch->facts.health.silenced.count, 0);
}

static void what_cannot_be_cleared_is_refused_with_the_cause(void **state)
{
    WATCH *watch = watch_started();
    struct hwf_error error;

    assert_int_equal(clear_finding(watch, "gpu_mising", &error), -EINVAL);
    assert_contains(error.message, "did you mean 'gpu_missing'");
    change(watch, "gpus.backends.0.status", "'failed'");
    judge(watch);
    assert_int_equal(clear_finding(watch, "probe_failed", &error), -EINVAL);
    assert_contains(error.message, "cannot tell");
}

static void accepting_ends_a_wrong_result_until_the_next_one(void **state)
{
    WATCH *watch = watch_started();

    json_object_set_new(measure(watch, "fp64_simd", "core:3", 1e9), "verified", json_false());
    assert_findings(watch, "critical wrong_result:core:3");
    assert_int_equal(accept_baseline(watch, NULL), 0);
    assert_quiet(watch);
    json_object_set_new(measure(watch, "fp64_simd", "core:3", 1e9), "verified", json_false());
    assert_findings(watch, "critical wrong_result:core:3");
}

static void the_most_exact_pattern_sets_the_severity(void **state)
{
    WATCH *watch = watch_started();

    change(watch, "gpus.gpus", "[]");
    change(watch, "devices.devices.1.interfaces.0.state", "'down'");
    configure(watch, "warning", "gpu_missing");
    configure(watch, "critical", "network_port_degraded gpu_missing:" GPU_1);
    assert_findings(watch, "critical gpu_missing:" GPU_1 ", critical network_port_degraded:port:eth0, "
                           "warning gpu_missing:" GPU_0);
}

static void lost_lanes_outlast_a_reference_that_is_away_and_an_acceptance(void **state)
{
    WATCH *good = watch_started();
    WATCH *watch = watch_new();
    HWF_AUTO_FREE char *path = hwf_text_format("%s/reference.json", watch->directory);

    use_reference(watch, good);
    change(watch, "gpus.gpus.1.pcie.width", "8");
    assert_findings(watch, "critical pcie_link_degraded:" GPU_1);
    assert_null(strstr(FIRST_FINDING(watch).action, "accept"));
    change(watch, "gpus.gpus.1.busy", "false");
    change(watch, "gpus.gpus.1.pcie.generation", "1");
    assert_int_equal(unlink(path), 0);
    restart(watch);
    assert_findings(watch, "critical pcie_link_degraded:" GPU_1 ", unknown reference_unreadable:reference");
    use_reference(watch, good);
    assert_int_equal(accept_baseline(watch, NULL), 0);
    assert_findings(watch, "critical pcie_link_degraded:" GPU_1);
}

static void what_comes_late_is_learnt_by_the_uptime_whatever_the_clock_does(void **state)
{
    WATCH *watch = watch_new();
    HWF_AUTO_JSON json_t *whole = json_deep_copy(watch->machine);

    change(watch, "gpus.gpus.1", NULL);
    change(watch, "devices.devices.1", NULL);
    boot_again(watch, 30);
    assert_quiet(watch);

    json_object_update(watch->machine, whole);
    change(watch, "devices.devices.0.infiniband_ports.1.state", "'active'");
    watch->now.usec += HWF_DAY;
    set_uptime(watch, 90);
    assert_quiet(watch);

    change(watch, "gpus.gpus.1", NULL);
    change(watch, "devices.devices.1", NULL);
    change(watch, "devices.devices.0.infiniband_ports.1.state", "'down'");
    assert_findings(watch, "critical gpu_missing:" GPU_1 ", critical infiniband_port_degraded:port:mlx5_0/2, "
                           "warning device_missing:" ETHERNET_CARD);
}

static void like_gpus_show_a_fault_that_is_older_than_the_baseline(void **state)
{
    WATCH *watch = watch_new();

    for (int i = 0; i < 4; i++) {
        HWF_AUTO_FREE char *gpu = hwf_text_format("{'pci_address': '0000:0%d:00.0', 'pci_id': '10de:2330', 'driver': "
                                                  "'nvidia', 'active_links': %d, 'peers': [{'links': 18}]}",
                                                  i, i == 2 ? 17 : 18);
        change(watch, hwf_format_short("gpus.gpus.%d", i).text, gpu);
    }
    assert_findings(watch, "critical gpu_link_degraded:gpu:0000:02:00.0");
    assert_int_equal(accept_baseline(watch, NULL), 0);
    assert_quiet(watch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_gpu_that_is_there_but_cannot_be_used_is_critical),
        cmocka_unit_test(a_library_that_has_not_answered_ends_nothing),
        cmocka_unit_test(a_driver_that_loads_in_a_boot_does_not_end_a_higher_lack),
        cmocka_unit_test(a_dead_port_is_followed_to_its_new_name_while_a_late_one_has_the_old),
        cmocka_unit_test(a_lost_card_stays_lost_when_its_spare_twin_moves_and_then_hides_its_id),
        cmocka_unit_test(a_lost_gpu_that_cannot_be_read_still_explains_the_links_of_its_peer),
        cmocka_unit_test(a_retired_thread_outlasts_a_prolog_that_offlines_the_siblings),
        cmocka_unit_test(a_port_that_was_down_works_only_once_it_is_active),
        cmocka_unit_test(another_model_is_held_to_the_lanes_that_it_has),
        cmocka_unit_test(cuda_that_is_gone_beside_working_gpus_drains_unless_it_is_skipped),
        cmocka_unit_test(a_card_without_its_driver_or_off_the_bus_is_one_finding),
        cmocka_unit_test(an_error_that_tells_of_the_node_is_critical_once_it_repeats),
        cmocka_unit_test(a_clock_that_is_set_back_makes_no_old_result_new),
        cmocka_unit_test(a_library_that_used_to_work_and_hangs_thrice_tells_of_the_node),
        cmocka_unit_test(the_drivers_advice_is_followed),
        cmocka_unit_test(an_error_that_only_the_lifetime_count_shows_lasts_until_a_right_answer),
        cmocka_unit_test(a_finding_moves_with_its_gpu_waits_for_it_and_ends_with_its_replacement),
        cmocka_unit_test(a_slow_gpu_is_held_to_its_own_figure_at_its_new_address),
        cmocka_unit_test(a_modules_error_outlasts_a_reboot_and_the_replacement_of_another),
        cmocka_unit_test(a_cleared_finding_stays_so_until_it_happens_anew_and_others_stand),
        cmocka_unit_test(what_cannot_be_cleared_is_refused_with_the_cause),
        cmocka_unit_test(accepting_ends_a_wrong_result_until_the_next_one),
        cmocka_unit_test(the_most_exact_pattern_sets_the_severity),
        cmocka_unit_test(lost_lanes_outlast_a_reference_that_is_away_and_an_acceptance),
        cmocka_unit_test(what_comes_late_is_learnt_by_the_uptime_whatever_the_clock_does),
        cmocka_unit_test(like_gpus_show_a_fault_that_is_older_than_the_baseline),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
