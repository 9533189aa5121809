/* What an administrator does, and what a boot does, drains no node. */
#include "watch.h"

static void a_large_crash_kernel_is_no_lost_module(void **state)
{
    WATCH *watch = watch_new();

    change(watch, "devices.dimms", "[{'locator': 'A1', 'size_bytes': 17179869184}, {'locator': 'B1'}]");
    assert_quiet(watch);
    change(watch, "topology.memory_bytes", "527000000000");
    assert_findings(watch, "warning memory_shrunk:memory");
    change(watch, "topology.memory_bytes", "523000000000");
    assert_findings(watch, "critical memory_shrunk:memory");
    scratch_write(watch->directory, "17000000000\n", "sys/kernel/kexec_crash_size");
    assert_findings(watch, "warning memory_shrunk:memory");
}

static void limits_on_the_kernels_command_line_are_warnings(void **state)
{
    WATCH *watch = watch_started();

    change(watch, "topology.memory_bytes", "270000000000");
    change(watch, "topology.counts", "{'cores': 2, 'threads': 2}");
    scratch_write(watch->directory, "ro notmem=1 quiet\n", "proc/cmdline");
    assert_findings(watch, "critical cpus_missing:cpus, critical memory_shrunk:memory");
    scratch_write(watch->directory, "ro mem=256G maxcpus=2\n", "proc/cmdline");
    assert_findings(watch, "warning cpus_missing:cpus, warning memory_shrunk:memory");
}

static void an_old_kernel_argument_excuses_no_later_loss(void **state)
{
    WATCH *watch = watch_started();

    scratch_write(watch->directory, "ro nr_cpus=512 memmap=4K$0x1000\n", "proc/cmdline");
    assert_quiet(watch);
    change(watch, "topology.memory_bytes", "270000000000");
    change(watch, "topology.counts", "{'cores': 5, 'threads': 10}");
    assert_findings(watch, "critical cpus_missing:cpus, critical memory_shrunk:memory");
}

static void the_command_line_tells_of_a_crash_kernel_where_sysfs_does_not(void **state)
{
    static const char *const explaining[] = {"crashkernel=20G", "crashkernel=1G crashkernel=20480M@16M",
                                             "crashkernel=10G,high crashkernel=10g,low",
                                             "crashkernel=1G-64G:256M,64G-1T:20G,1T-:1G"};
    static const char *const others[] = {"crashkernel=auto", "crashkernel=1G-64G:20G,64G-:1G",
                                         "crashkernel=:", "crashkernel=1G-2G:"};
    WATCH *watch = watch_started();

    change(watch, "topology.memory_bytes", "520000000000");
    for (size_t i = 0; i < HWF_COUNT(explaining); i++) {
        scratch_write(watch->directory, explaining[i], "proc/cmdline");
        assert_findings(watch, "warning memory_shrunk:memory");
        scratch_write(watch->directory, others[i], "proc/cmdline");
        assert_findings(watch, "critical memory_shrunk:memory");
    }
}

static void a_part_between_two_guests_has_not_fallen(void **state)
{
    WATCH *watch = watch_new();

    change(watch, "gpus.gpus.1.driver", "'nvidia'");
    change(watch, "devices.devices.0.driver", "'mlx5_core'");
    assert_quiet(watch);
    change(watch, "gpus.gpus.1.driver", NULL);
    change(watch, "gpus.gpus.1.bound", "false");
    change(watch, "devices.devices.0.driver", NULL);
    change(watch, "devices.devices.0.bound", "false");
    assert_findings(watch, "critical gpu_unusable:" GPU_1 ", critical device_unusable:" INFINIBAND_CARD);
    scratch_write(watch->directory, "vfio-pci\n", "sys/bus/pci/devices/0000:5e:00.0/driver_override");
    scratch_write(watch->directory, "vfio-pci\n", "sys/bus/pci/devices/0000:86:00.0/driver_override");
    assert_quiet(watch);
}

static void an_infiniband_card_that_is_set_to_ethernet_is_a_warning(void **state)
{
    WATCH *watch = watch_started();

    change(watch, "devices.devices.0.kind", "'network'");
    change(watch, "devices.devices.0.infiniband_ports", "[]");
    change(watch, "devices.devices.0.interfaces", "[{'name': 'ens1', 'state': 'up'}]");
    assert_findings(watch, "warning infiniband_port_degraded:port:mlx5_0/1");
}

static void siblings_that_the_firmware_or_a_prolog_took_are_a_warning(void **state)
{
    WATCH *watch = watch_started();

    change(watch, "topology.counts.threads", "11");
    change(watch, "topology.offline_cpus", "[6]");
    assert_findings(watch, "critical cpus_missing:cpus");
    change(watch, "topology.counts.threads", "6");
    change(watch, "topology.offline_cpus", "[6, 7, 8, 9, 10, 11]");
    assert_findings(watch, "warning cpus_missing:cpus");
    change(watch, "topology.counts.threads", "8");
    assert_findings(watch, "warning cpus_missing:cpus");
}

static void smt_that_is_switched_on_hides_no_lost_core(void **state)
{
    WATCH *watch = watch_new();

    change(watch, "topology.counts.threads", "6");
    assert_quiet(watch);
    change(watch, "topology.counts", "{'cores': 5, 'threads': 10}");
    assert_findings(watch, "critical cpus_missing:cpus");
}

static struct watch *with_rdma_on_ethernet(void)
{
    struct watch *watch = watch_new();

    change(watch, "devices.devices.1.infiniband_ports",
           "[{'device': 'mlx5_2', 'port': 1, 'state': 'active', 'link_layer': 'Ethernet'}]");
    assert_quiet(watch);
    watch->now.usec += HWF_HOUR;
    return watch;
}

static void ethernet_with_rdma_is_fabric_only_where_it_is_named(void **state)
{
    static const char *const names[] = {"eth0", "mlx5_2", "0000:AF:*"};

    for (size_t i = 0; i < HWF_COUNT(names); i++) {
        WATCH *watch = with_rdma_on_ethernet();

        change(watch, "devices.devices.1.infiniband_ports", "[]");
        assert_quiet(watch);
        change(watch, "devices.devices.1.interfaces.0.state", "'down'");
        assert_findings(watch, "warning network_port_degraded:port:eth0");
        configure(watch, "fabric", names[i]);
        assert_findings(watch, "critical network_port_degraded:port:eth0");
        change(watch, "devices.devices.1.interfaces.0.state", "'up'");
        assert_findings(watch, "critical infiniband_port_degraded:port:mlx5_2/1");
        change(watch, "devices.devices.1.infiniband_ports",
               "[{'device': 'mlx5_bond_0', 'port': 1, 'state': 'active', 'link_layer': 'Ethernet'}]");
        assert_quiet(watch);
    }
}

static void a_cabled_card_that_takes_its_twins_address_is_quiet(void **state)
{
    WATCH *watch = watch_new();

    change(watch, "devices.devices.1",
           "{'kind': 'infiniband', 'pci_address': '0000:87:00.0', 'pci_id': '15b3:101b',"
           " 'infiniband_ports': [{'device': 'mlx5_1', 'port': 1, 'state': 'down'}]}");
    assert_quiet(watch);
    change(watch, "devices.devices.0.pci_address", "'0000:87:00.0'");
    change(watch, "devices.devices.1.pci_address", "'0000:88:00.0'");
    assert_quiet(watch);

    change(watch, "devices.devices.0", NULL);
    assert_findings(watch, "critical device_missing:pci:0000:87:00.0");
}

static void a_card_may_be_replaced_by_a_newer_model_while_the_buses_shift(void **state)
{
    WATCH *watch = watch_started();

    change(watch, "devices.devices.0.pci_id", "'15b3:1021'");
    change(watch, "devices.devices.0.pci_address", "'0000:88:00.0'");
    change(watch, "devices.devices.1.pci_address", "'0000:b1:00.0'");
    assert_quiet(watch);
}

static void a_newer_model_in_a_cards_slot_replaces_it_rather_than_a_spare_of_the_old_one(void **state)
{
    WATCH *watch = watch_new();

    change(watch, "devices.devices.0.slot", "'1'");
    assert_quiet(watch);
    change(watch, "devices.devices.0.pci_id", "'15b3:1021'");
    change(watch, "devices.devices.2",
           "{'kind': 'infiniband', 'pci_address': '0000:d8:00.0', 'pci_id': '15b3:101b', 'slot': '2',"
           " 'infiniband_ports': [{'device': 'mlx5_1', 'port': 1, 'state': 'down'}]}");
    assert_quiet(watch);
}

static void a_gpu_that_goes_to_a_guest_takes_only_its_own_links_along(void **state)
{
    WATCH *watch = watch_new();

    change(watch, "gpus.gpus.0.driver", "'nvidia'");
    change(watch, "gpus.gpus.1.peers", "[{'pci_address': '0000:3b:00.0', 'links': 4}, {'links': 8}]");
    assert_quiet(watch);
    change(watch, "gpus.gpus.0.driver", "'vfio-pci'");
    change(watch, "gpus.gpus.0.listed", "false");
    change(watch, "gpus.gpus.0.active_links", "null");
    change(watch, "gpus.gpus.1.active_links", "8");
    assert_quiet(watch);
    change(watch, "gpus.gpus.1.active_links", "7");
    assert_findings(watch, "critical gpu_link_degraded:" GPU_1);
}

static void mig_excuses_no_link_of_another_gpu_to_a_switch(void **state)
{
    WATCH *watch = watch_new();

    change(watch, "gpus.gpus.1.peers", "[{'links': 12}]");
    assert_quiet(watch);
    change(watch, "gpus.gpus.0.partition_mode", "'mig'");
    change(watch, "gpus.gpus.0.active_links", "0");
    assert_quiet(watch);
    change(watch, "gpus.gpus.1.active_links", "0");
    assert_findings(watch, "critical gpu_link_degraded:" GPU_1);
}

static void links_and_ports_have_the_boots_time_unless_they_were_broken_before(void **state)
{
    WATCH *watch = watch_started();

    change(watch, "gpus.gpus.0.active_links", "0");
    assert_findings(watch, "critical gpu_link_degraded:" GPU_0);
    change(watch, "gpus.gpus.1.active_links", "0");
    change(watch, "devices.devices.0.infiniband_ports", "[]");
    boot_again(watch, 40);
    assert_findings(watch, "critical gpu_link_degraded:" GPU_0 ", warning infiniband_port_degraded:port:mlx5_0/1, "
                           "warning gpu_link_degraded:" GPU_1);
    assert_true(watch->facts.health.booting);
    set_uptime(watch, 301);
    assert_findings(watch, "critical infiniband_port_degraded:port:mlx5_0/1, critical gpu_link_degraded:" GPU_0
                           ", critical gpu_link_degraded:" GPU_1);
    assert_false(watch->facts.health.booting);
}

static void a_reference_of_another_board_is_only_a_warning_about_itself(void **state)
{
    WATCH *good = watch_new();
    WATCH *watch = watch_new();

    change(good, "devices.system", "{'board_name': 'H13DSG'}");
    assert_quiet(good);
    change(watch, "devices.system", "{'board_name': 'H13DSH'}");
    change(watch, "gpus.gpus", "[]");
    use_reference(watch, good);
    assert_findings(watch, "warning reference_mismatch:reference");
}

static void a_machine_without_a_name_or_a_card_is_neither_drained_nor_resumed(void **state)
{
    WATCH *watch = watch_started();

    change(watch, "topology.hostname", "'localhost'");
    change(watch, "gpus.gpus.1", NULL);
    boot_again(watch, 900);
    assert_findings(watch, "unknown gpu_missing:" GPU_1);
    change(watch, "topology.hostname", "'n2'");
    assert_findings(watch, "unknown baseline_foreign:baseline");
    change(watch, "topology.hostname", "'n1'");
    assert_findings(watch, "critical gpu_missing:" GPU_1);
}

static void a_lower_power_limit_or_a_shared_chip_makes_slowness_a_warning(void **state)
{
    WATCH *watch = watch_new();

    change(watch, "gpus.gpus.0.power_limit_watts", "400");
    measure(watch, "fp32_simd", GPU_0, 19e12);
    assert_quiet(watch);
    measure_thrice(watch, "fp32_simd", GPU_0, 6e12);
    assert_findings(watch, "critical slow:" GPU_0);
    change(watch, "gpus.gpus.0.virtualization", "'vgpu'");
    assert_findings(watch, "warning slow:" GPU_0);
    change(watch, "gpus.gpus.0.power_limit_watts", "150");
    assert_findings(watch, "warning slow:" GPU_0 ", warning setting_changed:" GPU_0 ":power_limit_watts");
    assert_contains(FIRST_FINDING(watch).message, "150 W");
}

static void a_setting_explains_only_the_samples_that_were_taken_under_it(void **state)
{
    WATCH *watch = watch_new();

    change(watch, "gpus.gpus.0.power_limit_watts", "400");
    measure(watch, "fp32_simd", GPU_0, 19e12);
    assert_quiet(watch);
    change(watch, "gpus.gpus.0.power_limit_watts", "150");
    measure_thrice(watch, "fp32_simd", GPU_0, 6e12);
    judge(watch);
    change(watch, "gpus.gpus.0.power_limit_watts", "400");
    restart(watch);
    assert_findings(watch, "warning slow:" GPU_0);
    measure_thrice(watch, "fp32_simd", GPU_0, 6e12);
    assert_findings(watch, "critical slow:" GPU_0);

    watch->now.usec += HWF_HOUR;
    change(watch, "gpus.gpus.0.power_limit_watts", "150");
    assert_findings(watch, "critical slow:" GPU_0 ", warning setting_changed:" GPU_0 ":power_limit_watts");
}

static void a_copy_over_pcie_that_loses_data_names_the_iommu(void **state)
{
    WATCH *watch = watch_started();

    change(watch, "calibration.results.0",
           "{'name': 'peer_copy', 'device': '" GPU_0 "', 'peer': '" GPU_1 "', 'verified': false}");
    assert_findings(watch, "warning peer_copy_failed:" GPU_0);
    assert_contains(FIRST_FINDING(watch).message, "IOMMU");
    change(watch, "gpus.gpus.0.peers", "[{'pci_address': '0000:5e:00.0', 'type': 'nvlink', 'links': 12}]");
    assert_findings(watch, "critical wrong_result:" GPU_0);
}

static void the_same_wrong_answer_from_all_like_parts_is_our_own_doubt(void **state)
{
    WATCH *watch = watch_started();

    change(watch, "calibration.results.0", "{'name': 'fp32_simd', 'device': '" GPU_0 "', 'verified': false}");
    assert_findings(watch, "critical wrong_result:" GPU_0);
    change(watch, "calibration.results.1", "{'name': 'fp32_simd', 'device': '" GPU_1 "', 'verified': false}");
    assert_findings(watch, "unknown wrong_result:" GPU_0 ", unknown wrong_result:" GPU_1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_large_crash_kernel_is_no_lost_module),
        cmocka_unit_test(limits_on_the_kernels_command_line_are_warnings),
        cmocka_unit_test(an_old_kernel_argument_excuses_no_later_loss),
        cmocka_unit_test(the_command_line_tells_of_a_crash_kernel_where_sysfs_does_not),
        cmocka_unit_test(a_part_between_two_guests_has_not_fallen),
        cmocka_unit_test(an_infiniband_card_that_is_set_to_ethernet_is_a_warning),
        cmocka_unit_test(siblings_that_the_firmware_or_a_prolog_took_are_a_warning),
        cmocka_unit_test(smt_that_is_switched_on_hides_no_lost_core),
        cmocka_unit_test(ethernet_with_rdma_is_fabric_only_where_it_is_named),
        cmocka_unit_test(a_cabled_card_that_takes_its_twins_address_is_quiet),
        cmocka_unit_test(a_card_may_be_replaced_by_a_newer_model_while_the_buses_shift),
        cmocka_unit_test(a_newer_model_in_a_cards_slot_replaces_it_rather_than_a_spare_of_the_old_one),
        cmocka_unit_test(a_gpu_that_goes_to_a_guest_takes_only_its_own_links_along),
        cmocka_unit_test(mig_excuses_no_link_of_another_gpu_to_a_switch),
        cmocka_unit_test(links_and_ports_have_the_boots_time_unless_they_were_broken_before),
        cmocka_unit_test(a_reference_of_another_board_is_only_a_warning_about_itself),
        cmocka_unit_test(a_machine_without_a_name_or_a_card_is_neither_drained_nor_resumed),
        cmocka_unit_test(a_lower_power_limit_or_a_shared_chip_makes_slowness_a_warning),
        cmocka_unit_test(a_setting_explains_only_the_samples_that_were_taken_under_it),
        cmocka_unit_test(a_copy_over_pcie_that_loses_data_names_the_iommu),
        cmocka_unit_test(the_same_wrong_answer_from_all_like_parts_is_our_own_doubt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
