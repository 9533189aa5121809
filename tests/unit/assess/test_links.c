/* PCIe links, NVLinks and ports. */
#include "assess/readings.h"
#include "base/clock.h"
#include "watch.h"

static void set_link(struct watch *watch, const char *busy, const char *generation, const char *width)
{
    change(watch, "gpus.gpus.1.busy", busy);
    change(watch, "gpus.gpus.1.pcie.generation", generation);
    change(watch, "gpus.gpus.1.pcie.width", width);
}

static void an_idle_gpus_slow_and_narrow_link_is_quiet(void **state)
{
    WATCH *watch = watch_started();

    set_link(watch, "false", "1", "8");
    assert_quiet(watch);
    set_link(watch, "null", "1", "8");
    assert_quiet(watch);

    change(watch, "gpus.gpus.0.busy", "false");
    change(watch, "gpus.gpus.0.pcie.generation", "1");
    change(watch, "gpus.gpus.0.pcie.upstream_hops.0.generation", "1");
    change(watch, "gpus.gpus.0.pcie.upstream_hops.0.width", "1");
    assert_quiet(watch);
}

static void a_gen5_card_in_a_gen4_slot_is_quiet(void **state)
{
    WATCH *watch = watch_new();

    change(watch, "gpus.gpus.1.pcie.max_generation", "5");
    change(watch, "devices.devices.0.pcie.max_generation", "5");
    assert_quiet(watch);
}

static void an_x16_card_in_an_x8_slot_or_a_slot_that_cannot_be_read_is_quiet(void **state)
{
    WATCH *watch = watch_new();

    change(watch, "gpus.gpus.1.pcie.width", "8");
    change(watch, "gpus.gpus.1.pcie.slot_max_width", "8");
    change(watch, "devices.devices.0.pcie.width", "8");
    change(watch, "devices.devices.0.pcie.slot_max_width", "null");
    assert_quiet(watch);
}

static void a_link_that_was_x16_and_is_x8_under_load_is_critical(void **state)
{
    WATCH *watch = watch_new();

    set_link(watch, "false", "1", "16");
    assert_quiet(watch);
    set_link(watch, "true", "4", "8");
    assert_findings(watch, "critical pcie_link_degraded:" GPU_1);
    assert_string_equal(FIRST_FINDING(watch).message,
                        "the PCIe link of GPU 0000:5e:00.0 (A100) is x8 under load, and the baseline has x16");
}

static void it_stays_degraded_while_idle_and_across_a_restart_until_seen_whole(void **state)
{
    WATCH *watch = watch_started();

    set_link(watch, "true", "4", "8");
    assert_findings(watch, "critical pcie_link_degraded:" GPU_1);
    set_link(watch, "false", "1", "8");
    assert_findings(watch, "critical pcie_link_degraded:" GPU_1);
    restart(watch);
    assert_findings(watch, "critical pcie_link_degraded:" GPU_1);
    set_link(watch, "null", "null", "null");
    assert_findings(watch, "critical pcie_link_degraded:" GPU_1);

    /* A drained node gets no load, and all its lanes are proof enough. */
    set_link(watch, "false", "1", "16");
    assert_quiet(watch);
}

static void a_baseline_taken_while_idle_learns_the_width_under_load(void **state)
{
    WATCH *watch = watch_new();

    set_link(watch, "false", "1", "8");
    assert_quiet(watch);
    set_link(watch, "true", "4", "16");
    assert_quiet(watch);
    restart(watch);
    set_link(watch, "true", "4", "8");
    assert_findings(watch, "critical pcie_link_degraded:" GPU_1);
}

static void a_link_at_full_speed_and_half_width_is_not_idling(void **state)
{
    WATCH *watch = watch_started();

    set_link(watch, "null", "4", "8");
    assert_findings(watch, "critical pcie_link_degraded:" GPU_1);
}

static void a_lower_generation_under_load_is_a_warning_until_seen_at_full_speed(void **state)
{
    WATCH *watch = watch_started();

    set_link(watch, "true", "3", "16");
    assert_findings(watch, "warning pcie_link_degraded:" GPU_1);
    set_link(watch, "false", "1", "16");
    assert_findings(watch, "warning pcie_link_degraded:" GPU_1);
    set_link(watch, "true", "4", "16");
    assert_quiet(watch);
}

static void a_cards_lost_lanes_need_no_load(void **state)
{
    WATCH *watch = watch_started();

    change(watch, "devices.devices.0.pcie", "{'width': 8}");
    change(watch, "devices.devices.1.pcie.width", "4");
    assert_findings(watch,
                    "critical pcie_link_degraded:" INFINIBAND_CARD ", warning pcie_link_degraded:" ETHERNET_CARD);
}

static void a_switch_hop_below_what_both_its_ends_can_do_is_found_on_the_first_day(void **state)
{
    WATCH *watch = watch_new();

    change(watch, "gpus.gpus.0.pcie.upstream_hops.0.width", "8");
    assert_findings(watch, "warning pcie_link_degraded:pci:0000:31:00.0");
    assert_contains(FIRST_FINDING(watch).message, "from 0000:30:01.0 to 0000:31:00.0, above GPU 0000:3b:00.0");
    assert_contains(FIRST_FINDING(watch).message, "both its ends can do x16");

    assert_int_equal(accept_baseline(watch, NULL), 0);
    assert_quiet(watch);
    change(watch, "gpus.gpus.0.pcie.upstream_hops.0.width", "4");
    assert_findings(watch, "critical pcie_link_degraded:pci:0000:31:00.0");
}

static void the_made_up_ports_of_a_virtual_machine_are_no_standard(void **state)
{
    WATCH *watch = watch_new();

    change(watch, "topology.hypervisor", "'kvm'");
    set_link(watch, "true", "3", "8");
    assert_quiet(watch);
}

static void twelve_nvlinks_then_eleven_is_critical(void **state)
{
    WATCH *watch = watch_started();

    change(watch, "gpus.gpus.0.active_links", "11");
    assert_findings(watch, "critical gpu_link_degraded:" GPU_0);
    assert_contains(FIRST_FINDING(watch).message, "has 11 NVLinks up, and the baseline has 12");
    change(watch, "gpus.gpus.0.vendor", "'amd'");
    judge(watch);
    assert_contains(FIRST_FINDING(watch).message, "XGMI");
}

static void links_that_a_late_probe_reports_join_the_baseline(void **state)
{
    WATCH *watch = watch_new();

    change(watch, "gpus.gpus.0.active_links", "null");
    assert_quiet(watch);
    watch->now.usec += HWF_DAY;
    change(watch, "gpus.gpus.0.active_links", "12");
    assert_quiet(watch);
    change(watch, "gpus.gpus.0.active_links", "11");
    assert_findings(watch, "critical gpu_link_degraded:" GPU_0);
}

static void nvlinks_and_ports_unused_from_the_start_are_quiet(void **state)
{
    WATCH *watch = watch_new();

    change(watch, "gpus.gpus.0.active_links", "0");
    assert_quiet(watch);
    watch->now.usec += HWF_DAY;

    /* Someone borrows the spare ports for an afternoon. */
    change(watch, "devices.devices.0.infiniband_ports.1.state", "'active'");
    change(watch, "devices.devices.0.infiniband_ports.1.rate_bits_per_second", "200000000000");
    change(watch, "devices.devices.1.interfaces.1.state", "'up'");
    assert_quiet(watch);
    change(watch, "devices.devices.0.infiniband_ports.1.state", "'down'");
    change(watch, "devices.devices.1.interfaces.1.state", "'down'");
    assert_quiet(watch);
}

static void nvlinks_that_mig_turned_off_are_quiet(void **state)
{
    WATCH *watch = watch_started();

    change(watch, "gpus.gpus.0.partitions", "[{'name': '3g.20gb'}]");
    change(watch, "gpus.gpus.0.active_links", "0");
    change(watch, "gpus.gpus.1.active_links", "0");
    assert_quiet(watch);
}

static void a_port_that_came_up_late_in_the_first_boot_is_watched(void **state)
{
    WATCH *watch = watch_new();

    change(watch, "devices.devices.0.infiniband_ports.0.state", "'down'");
    assert_quiet(watch);
    change(watch, "devices.devices.0.infiniband_ports.0.state", "'active'");
    assert_quiet(watch);
    change(watch, "devices.devices.0.infiniband_ports.0.state", "'down'");
    assert_findings(watch, "critical infiniband_port_degraded:port:mlx5_0/1");
}

static void an_infiniband_port_that_is_slower_or_gone_is_critical(void **state)
{
    WATCH *watch = watch_started();

    change(watch, "devices.devices.0.infiniband_ports.0.rate_bits_per_second", "100000000000");
    assert_findings(watch, "critical infiniband_port_degraded:port:mlx5_0/1");
    assert_contains(FIRST_FINDING(watch).message, "runs at 100 Gbit/s, and in the baseline at 200 Gbit/s");
    change(watch, "devices.devices.0.infiniband_ports", "[]");
    assert_findings(watch, "critical infiniband_port_degraded:port:mlx5_0/1");
    assert_string_equal(json_string_value(FIRST_FINDING(watch).actual), "missing");
}

static void a_missing_subnet_manager_drains_no_node(void **state)
{
    WATCH *watch = watch_started();

    change(watch, "devices.devices.0.infiniband_ports.0.state", "'init'");
    assert_findings(watch, "warning infiniband_port_degraded:port:mlx5_0/1");
}

static void an_ethernet_port_may_be_renamed_but_not_slow_down(void **state)
{
    WATCH *watch = watch_started();

    change(watch, "devices.devices.1.interfaces.0.name", "'ens1f0'");
    assert_quiet(watch);
    change(watch, "devices.devices.1.interfaces.0.speed_bits_per_second", "1000000000");
    assert_findings(watch, "warning network_port_degraded:port:ens1f0");
}

static void an_ethernet_port_gets_two_minutes_to_come_up_after_a_boot(void **state)
{
    WATCH *watch = watch_started();

    change(watch, "devices.devices.1.interfaces.0.name", "'ens1f0'");
    change(watch, "devices.devices.1.interfaces.0.state", "'down'");
    scratch_write(watch->directory, "15.20 50.00\n", "proc/uptime");
    assert_quiet(watch);
    scratch_write(watch->directory, "121.00 400.00\n", "proc/uptime");
    assert_findings(watch, "warning network_port_degraded:port:ens1f0");

    /* Nor does a reboot mend it. */
    scratch_write(watch->directory, "15.20 50.00\n", "proc/uptime");
    restart(watch);
    assert_findings(watch, "warning network_port_degraded:port:ens1f0");
}

static void a_port_that_is_down_is_read_again_the_sooner_the_younger_the_boot(void **state)
{
    WATCH *watch = watch_started();
    const struct hwf_devices *devices = &watch->facts.devices, none = {0};

    change(watch, "devices.devices.0.infiniband_ports.0.state", "'down'");
    judge(watch);
    assert_int_equal(hwf_refresh_delay_usec(&watch->readings, devices, 5 * HWF_MINUTE), 5 * HWF_MINUTE);
    scratch_write(watch->directory, "40.00 50.00\n", "proc/uptime");
    judge(watch);
    assert_int_equal(hwf_refresh_delay_usec(&watch->readings, devices, 5 * HWF_MINUTE), 10 * HWF_SECOND);
    assert_int_equal(hwf_refresh_delay_usec(&watch->readings, devices, HWF_SECOND), HWF_SECOND);
    assert_int_equal(hwf_refresh_delay_usec(&watch->readings, &none, 5 * HWF_MINUTE), 10 * HWF_SECOND);
    scratch_write(watch->directory, "800.00 50.00\n", "proc/uptime");
    judge(watch);
    assert_int_equal(hwf_refresh_delay_usec(&watch->readings, devices, 5 * HWF_MINUTE), 200 * HWF_SECOND);
    assert_int_equal(hwf_refresh_delay_usec(&watch->readings, &none, 5 * HWF_MINUTE), 5 * HWF_MINUTE);
    scratch_write(watch->directory, "86400.00 50.00\n", "proc/uptime");
    judge(watch);
    assert_int_equal(hwf_refresh_delay_usec(&watch->readings, devices, 5 * HWF_MINUTE), 5 * HWF_MINUTE);
}

static void a_slow_hop_is_found_above_an_awake_gpu_unless_the_hop_is_what_idles(void **state)
{
    WATCH *watch = watch_started();

    change(watch, "gpus.gpus.0.busy", "null");
    change(watch, "gpus.gpus.0.pcie.upstream_hops.0.generation", "1");
    change(watch, "gpus.gpus.0.vendor", "'amd'");
    assert_quiet(watch);
    change(watch, "gpus.gpus.0.vendor", "'nvidia'");
    assert_findings(watch, "warning pcie_link_degraded:pci:0000:31:00.0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_idle_gpus_slow_and_narrow_link_is_quiet),
        cmocka_unit_test(a_gen5_card_in_a_gen4_slot_is_quiet),
        cmocka_unit_test(an_x16_card_in_an_x8_slot_or_a_slot_that_cannot_be_read_is_quiet),
        cmocka_unit_test(a_link_that_was_x16_and_is_x8_under_load_is_critical),
        cmocka_unit_test(it_stays_degraded_while_idle_and_across_a_restart_until_seen_whole),
        cmocka_unit_test(a_baseline_taken_while_idle_learns_the_width_under_load),
        cmocka_unit_test(a_link_at_full_speed_and_half_width_is_not_idling),
        cmocka_unit_test(a_lower_generation_under_load_is_a_warning_until_seen_at_full_speed),
        cmocka_unit_test(a_cards_lost_lanes_need_no_load),
        cmocka_unit_test(a_switch_hop_below_what_both_its_ends_can_do_is_found_on_the_first_day),
        cmocka_unit_test(the_made_up_ports_of_a_virtual_machine_are_no_standard),
        cmocka_unit_test(twelve_nvlinks_then_eleven_is_critical),
        cmocka_unit_test(links_that_a_late_probe_reports_join_the_baseline),
        cmocka_unit_test(nvlinks_and_ports_unused_from_the_start_are_quiet),
        cmocka_unit_test(nvlinks_that_mig_turned_off_are_quiet),
        cmocka_unit_test(a_port_that_came_up_late_in_the_first_boot_is_watched),
        cmocka_unit_test(an_infiniband_port_that_is_slower_or_gone_is_critical),
        cmocka_unit_test(a_missing_subnet_manager_drains_no_node),
        cmocka_unit_test(an_ethernet_port_may_be_renamed_but_not_slow_down),
        cmocka_unit_test(an_ethernet_port_gets_two_minutes_to_come_up_after_a_boot),
        cmocka_unit_test(a_port_that_is_down_is_read_again_the_sooner_the_younger_the_boot),
        cmocka_unit_test(a_slow_hop_is_found_above_an_awake_gpu_unless_the_hop_is_what_idles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
