/* The trees here are synthetic: written after the drivers' sources, not recorded. */
#include <sys/inotify.h>

#include "base/text.h"
#include "discover/gpu_drivers.h"
#include "support/testing.h"

#define DEVICE "sys/bus/pci/devices/0000:63:00.0/"
#define NODES "sys/class/kfd/kfd/topology/nodes/"
#define INFORMATION "proc/driver/nvidia/gpus/0000:63:00.0/information"
#define ON_THE_BUS(vendor, driver) \
    "{'pci_address': '0000:63:00.0', 'model': 'from pci.ids', 'vendor': '" vendor "', 'driver': " driver "}"

static struct hwf_facts discover(const char *directory, const char *on_the_bus)
{
    struct hwf_facts facts = facts_literal("{'gpus': {'gpus': [%s]}}", on_the_bus);
    HWF_CLEANUP(hwf_root_freep) struct hwf_root *root = NULL;

    assert_int_equal(hwf_root_open(directory, &root), 0);
    assert_int_equal(hwf_discover_gpu_drivers(root, &facts.gpus), 0);
    return facts;
}

static void write_node(const char *directory, int number, int location, const char *more)
{
    HWF_AUTO_FREE char *text = hwf_text_format("%ssimd_count 80\nsimd_per_cu 4\nlocation_id %d\ndomain 0\n"
                                               "drm_render_minor %d\ngfx_target_version 90010\n",
                                               more, location, 128 + number);

    scratch_write(directory, text, NODES "%d/properties", number);
    scratch_write(directory, "heap_type 1\nsize_in_bytes 1000\n", NODES "%d/mem_banks/0/properties", number);
    scratch_write(directory, "heap_type 0\nsize_in_bytes 99\n", NODES "%d/mem_banks/1/properties", number);
}

static void write_link(const char *directory, int from, int to, int weight)
{
    HWF_AUTO_FREE char *text = hwf_text_format("type 11\nnode_to %d\nweight %d\n", to, weight);

    scratch_write(directory, text, NODES "%d/io_links/%d/properties", from, to);
}

static void nvidias_module_names_the_gpu_without_a_library(void **state)
{
    static const char *const versions[] = {
        "NVRM version: NVIDIA UNIX x86_64 Kernel Module  550.54.15  Tue Mar  5 22:23:56 UTC 2024\nGCC version: 12.2\n",
        "NVRM version: NVIDIA UNIX Open Kernel Module for aarch64  550.54.15  Release Build  (builder@U16-A24)\n",
    };
    SCRATCH char *directory = scratch_new();

    scratch_write(directory,
                  "Model: \t\t NVIDIA H100 80GB HBM3\nGPU UUID: \t GPU-12ab\nVideo BIOS: \t ??.??.??.??.??\n"
                  "Bus Location: \t 0000:63:00.0\nDevice Minor: \t 3\n",
                  INFORMATION);
    scratch_write(directory, "", DEVICE "drm/renderD128/dev");
    scratch_write(directory, "Model: Unknown\n", "proc/driver/nvidia/gpus/0000:0A:00.0/information");
    scratch_write(directory, "Model: nonsense\n", "proc/driver/nvidia/gpus/no address/information");
    for (size_t i = 0; i < HWF_COUNT(versions); i++) {
        scratch_write(directory, versions[i], "proc/driver/nvidia/version");
        HWF_AUTO_FACTS struct hwf_facts beside_bus = discover(directory, ON_THE_BUS("nvidia", "'nvidia'"));
        HWF_AUTO_FACTS struct hwf_facts facts = discover(directory, "");
        const struct hwf_gpu *gpus = facts.gpus.gpus.items;

        /* The folder of a GPU that has left the bus brings it back only where the bus shows none at all. */
        assert_int_equal(beside_bus.gpus.gpus.count, 1);
        assert_string_equal(beside_bus.gpus.gpus.items[0].uuid, "GPU-12ab");
        assert_int_equal(facts.gpus.gpus.count, 2);
        assert_string_equal(gpus[0].pci_address, "0000:0a:00.0");
        assert_null(gpus[0].model);
        assert_string_equal(gpus[1].model, "NVIDIA H100 80GB HBM3");
        assert_string_equal(gpus[1].uuid, "GPU-12ab");
        assert_string_equal(gpus[1].device_file, "/dev/nvidia3");
        assert_string_equal(gpus[1].driver_version, "550.54.15");
        assert_null(gpus[1].firmware_version);
    }
}

static void a_gpu_without_a_driver_stays_as_the_bus_has_it(void **state)
{
    SCRATCH char *directory = scratch_new();

    scratch_write(directory, "NVRM version: 550.54\n", "proc/driver/nvidia/version");
    HWF_AUTO_FACTS struct hwf_facts found = discover(directory, ON_THE_BUS("nvidia", "null"));
    HWF_AUTO_FACTS struct hwf_facts listed = facts_literal("{'gpus': {'gpus': [" ON_THE_BUS("nvidia", "null") "]}}");
    assert_true(hwf_record_equal(&hwf_facts_record, &found, &listed));
}

static void partitions_of_unequal_number_are_grouped_and_added_up(void **state)
{
    SCRATCH char *directory = scratch_new();

    scratch_write(directory, "cpu_cores_count 64\nsimd_count 0\nlocation_id 0\n", NODES "0/properties");
    for (int i = 0; i < 8; i++)
        write_node(directory, 2 + i, 0x6300 + i, "unique_id 18446744073709551615\n");
    for (int i = 0; i < 7; i++)
        write_node(directory, 10 + i, 0x0a00 + i, "");

    HWF_AUTO_FACTS struct hwf_facts facts = discover(directory, ON_THE_BUS("amd", "'amdgpu'"));
    const struct hwf_gpu *gpus = facts.gpus.gpus.items;
    assert_int_equal(facts.gpus.gpus.count, 2);
    assert_int_equal(gpus[0].partitions.count, 7);
    assert_int_equal(gpus[1].partitions.count, 8);
    assert_int_equal(gpus[1].compute_units.value, 160);
    assert_int_equal(gpus[1].memory_bytes.value, 8000);
    assert_string_equal(gpus[1].architecture, "gfx90a");
    assert_string_equal(gpus[1].uuid, "GPU-ffffffffffffffff");
    assert_string_equal(gpus[1].partitions.items[7].device_file, "/dev/dri/renderD137");
}

static void the_peak_of_hbm_is_known_and_that_of_gddr_is_not(void **state)
{
    static const struct {
        const char *chip, *bank;
        int64_t bytes_per_second;
    } cases[] = {
        {"gfx_target_version 90010\n", "width 4096\nmem_clk_max 1600\n", 1638400000000},
        {"gfx_target_version 90402\ndevice_id 29856\n", "width 8192\nmem_clk_max 1300\n", 5324800000000},
        {"gfx_target_version 90402\n", "width 8192\nmem_clk_max 100\n", 0},
        {"gfx_target_version 110000\n", "width 384\nmem_clk_max 1249\n", 0},
    };
    SCRATCH char *directory = scratch_new();

    for (size_t i = 0; i < HWF_COUNT(cases); i++) {
        write_node(directory, 1, 0x6300, cases[i].chip);
        scratch_write(directory, cases[i].bank, NODES "1/mem_banks/0/properties");
        HWF_AUTO_FACTS struct hwf_facts facts = discover(directory, "");
        assert_int_equal(facts.gpus.gpus.items->memory_bytes_per_second.value, cases[i].bytes_per_second);
        assert_int_equal(facts.gpus.gpus.items->shares_host_memory.value, i == 1);
    }
}

static void xgmi_peers_are_other_gpus_one_hop_away(void **state)
{
    static const int locations[] = {0x6300, 0x6301, 0x7300, 0x7301, 0x8300};
    SCRATCH char *directory = scratch_new();

    for (int i = 0; i < 5; i++) {
        write_node(directory, i, locations[i], "hive_id 255\n");
        write_link(directory, 0, i + 1, i == 3 ? 30 : 15);
    }

    HWF_AUTO_FACTS struct hwf_facts facts = discover(directory, "");
    const struct hwf_gpu *gpus = facts.gpus.gpus.items;
    assert_int_equal(gpus[0].peers.count, 1);
    assert_int_equal(gpus[0].active_links.value, 1);
    assert_string_equal(gpus[0].peers.items[0].pci_address, "0000:73:00.0");
    assert_string_equal(gpus[0].xgmi_hive, "00000000000000ff");
    assert_false(gpus[1].peers.known);
}

static void garbled_properties_give_unknown_facts(void **state)
{
    SCRATCH char *directory = scratch_new();

    write_node(directory, 1, 0x6300,
               "simd_per_cu 0\nwave_front_size 6x4\nlds_size_in_kb -1\nunique_id 99999999999999999999999\n"
               "max_engine_clk_fcompute 9223372036854775807\n");
    write_node(directory, 2, 0x10000, "");
    scratch_write(directory, "", NODES "3/properties");

    HWF_AUTO_FACTS struct hwf_facts facts = discover(directory, "");
    const struct hwf_gpu *gpu = facts.gpus.gpus.items;
    assert_int_equal(facts.gpus.gpus.count, 1);
    assert_false(gpu->compute_units.known || gpu->warp_size.known || gpu->max_clock_hz.known);
    assert_false(gpu->shared_memory_per_block_bytes.known);
    assert_null(gpu->uuid);
}

static const char *const waking_files[][2] = {
    {DEVICE "gpu_busy_percent", "97\n"},
    {DEVICE "hwmon/hwmon4/power1_cap", "300000000\n"},
    {DEVICE "ras/umc_err_count", "ue: 2\nce: 31\n"},
    {DEVICE "ras/aca_gfx", "ue: 0\nce: 0\nde: 0\n"},
    {DEVICE "ras/gpu_vram_bad_pages", ""},
    {DEVICE "hwmon/hwmon4/power1_cap_default", "750000000\n"},
    {DEVICE "gpu_metrics", ""},
    {DEVICE "pcie_replay_count", "7\n"},
    {DEVICE "pp_dpm_sclk", "0: 500Mhz\n1: 1700Mhz *\n"},
    {DEVICE "current_compute_partition", "CPX\n"},
    {DEVICE "current_memory_partition", "NPS4\n"},
    {DEVICE "tile0/gt0/freq0/rp0_freq", "2400\n"},
};

static void write_sysfs(const char *directory, const char *power_state)
{
    for (size_t i = 0; i < HWF_COUNT(waking_files); i++)
        scratch_write(directory, waking_files[i][1], "%s", waking_files[i][0]);
    scratch_write(directory, power_state, DEVICE "power/runtime_status");
    scratch_write(directory, "AMD Instinct MI300X OAM\n", DEVICE "product_name");
    scratch_write(directory, "206141652992\n", DEVICE "mem_info_vram_total");
    scratch_write(directory, "0x0000000300000000\n", DEVICE "tile0/physical_vram_size_bytes");
    scratch_write(directory, "1300\n", DEVICE "drm/card1/gt_RP0_freq_mhz");
    scratch_write(directory, "", DEVICE "drm/renderD129/dev");
    scratch_write(directory, "6.8.5\n", "sys/module/amdgpu/version");
}

static void amdgpu_gives_name_memory_limit_and_errors(void **state)
{
    SCRATCH char *directory = scratch_new();

    write_sysfs(directory, "active\n");
    HWF_AUTO_FACTS struct hwf_facts facts = discover(directory, ON_THE_BUS("amd", "'amdgpu'"));
    const struct hwf_gpu *gpu = facts.gpus.gpus.items;
    assert_string_equal(gpu->model, "AMD Instinct MI300X OAM");
    assert_string_equal(gpu->driver_version, "6.8.5");
    assert_string_equal(gpu->device_file, "/dev/dri/renderD129");
    assert_string_equal(gpu->partition_mode, "CPX/NPS4");
    assert_int_equal(gpu->memory_bytes.value, 206141652992);
    assert_int_equal(gpu->power_limit_watts.value, 300);
    assert_int_equal(gpu->default_power_limit_watts.value, 750);
    assert_int_equal(gpu->ecc.corrected.value, 31);
    assert_int_equal(gpu->ecc.uncorrected.value, 2);
    assert_true(gpu->busy.value);
}

static void each_intel_driver_has_its_own_files(void **state)
{
    SCRATCH char *directory = scratch_new();

    write_sysfs(directory, "active\n");
    HWF_AUTO_FACTS struct hwf_facts i915 = discover(directory, ON_THE_BUS("intel", "'i915'"));
    HWF_AUTO_FACTS struct hwf_facts xe = discover(directory, ON_THE_BUS("intel", "'xe'"));
    assert_int_equal(i915.gpus.gpus.items[0].max_clock_hz.value, 1300000000);
    assert_false(i915.gpus.gpus.items[0].memory_bytes.known);
    assert_int_equal(xe.gpus.gpus.items[0].max_clock_hz.value, 2400000000);
    assert_int_equal(xe.gpus.gpus.items[0].memory_bytes.value, 12 * HWF_GIB);
}

static void watch(int watcher, const char *directory, const char *file)
{
    HWF_AUTO_FREE char *path = hwf_text_format("%s/%s", directory, file);

    assert_true(inotify_add_watch(watcher, path, IN_OPEN) >= 0);
}

static void no_file_that_wakes_a_sleeping_gpu_is_opened(void **state)
{
    SCRATCH char *directory = scratch_new();
    HWF_AUTO_CLOSE int watcher = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    char events[1024];

    write_sysfs(directory, "suspended\n");
    for (size_t i = 0; i < HWF_COUNT(waking_files); i++)
        watch(watcher, directory, waking_files[i][0]);
    HWF_AUTO_FACTS struct hwf_facts amd = discover(directory, ON_THE_BUS("amd", "'amdgpu'"));
    HWF_AUTO_FACTS struct hwf_facts intel = discover(directory, ON_THE_BUS("intel", "'xe'"));
    scratch_write(directory, "Model: T1000\n", INFORMATION);
    watch(watcher, directory, INFORMATION);
    HWF_AUTO_FACTS struct hwf_facts nvidia = discover(directory, ON_THE_BUS("nvidia", "'nvidia'"));

    assert_int_equal(read(watcher, events, sizeof events), -1);
    assert_true(amd.gpus.gpus.items[0].suspended.value);
    assert_true(amd.gpus.gpus.items[0].memory_bytes.known);
    assert_false(intel.gpus.gpus.items[0].max_clock_hz.known);
    assert_string_equal(nvidia.gpus.gpus.items[0].model, "from pci.ids");
}

static void the_bus_says_which_driver_has_a_gpu(void **state)
{
    SCRATCH char *directory = scratch_new();

    scratch_write(directory, "Device Minor: 3\n", INFORMATION);
    HWF_AUTO_FACTS struct hwf_facts facts = discover(directory, ON_THE_BUS("nvidia", "'vfio-pci'"));
    assert_string_equal(facts.gpus.gpus.items->driver, "vfio-pci");
    assert_null(facts.gpus.gpus.items->device_file);
}

static void assert_count(struct hwf_integer count, int64_t expected)
{
    assert_int_equal(count.known ? count.value : -1, expected);
}

static void amdgpus_errors_are_summed_over_the_blocks_and_none_counts_twice(void **state)
{
    static const struct {
        const char *file, *text;
        int64_t corrected, uncorrected, deferred;
    } steps[] = {
        {"features", "feature mask: 0x3fff\n", -1, -1, -1},
        {"umc_err_count", "ue: 0\nce: 5\n", 5, 0, -1},
        {"gfx_err_count", "Query currently inaccessible\n", -1, -1, -1},
        {"aca_umc", "ue: 1\nce: 5\nde: 2\n", -1, 1, 2},
        {"gfx_err_count", "ue: 3\nce: 1\n", 6, 4, 2},
        {"aca_xgmi_wafl", "ue: 0\nce: 10\nde: 1\n", 16, 4, 3},
        {"sdma_err_count", "ue: 9223372036854775807\nce: 0\n", 16, INT64_MAX, 3},
        {"mmhub_err_count", "ue: -1\n", -1, INT64_MAX, 3},
    };
    SCRATCH char *directory = scratch_new();

    for (size_t i = 0; i < HWF_COUNT(steps); i++) {
        scratch_write(directory, steps[i].text, DEVICE "ras/%s", steps[i].file);
        HWF_AUTO_FACTS struct hwf_facts facts = discover(directory, ON_THE_BUS("amd", "'amdgpu'"));

        assert_count(facts.gpus.gpus.items->ecc.corrected, steps[i].corrected);
        assert_count(facts.gpus.gpus.items->ecc.uncorrected, steps[i].uncorrected);
        assert_count(facts.gpus.gpus.items->ecc.deferred, steps[i].deferred);
    }
}

static void amdgpus_bad_pages_are_retired_pending_or_failed(void **state)
{
    static const struct {
        const char *text;
        int64_t retired;
        bool pending, failed;
    } cases[] = {
        {"", 0},
        {"0x00000001 : 0x00001000 : R\n0x00000002 : 0x00001000 : R\n0x00000003 : 0x00001000 : P\n", 2, true},
        {"0x00000001 : 0x00001000 : F", 0, false, true},
        {"Failed\n", -1},
    };
    SCRATCH char *directory = scratch_new();

    for (size_t i = 0; i < HWF_COUNT(cases); i++) {
        scratch_write(directory, cases[i].text, DEVICE "ras/gpu_vram_bad_pages");
        HWF_AUTO_FACTS struct hwf_facts facts = discover(directory, ON_THE_BUS("amd", "'amdgpu'"));
        const struct hwf_gpu_ecc *ecc = &facts.gpus.gpus.items->ecc;

        assert_count(ecc->retired_pages, cases[i].retired);
        assert_int_equal(ecc->remap_pending.value, cases[i].pending);
        assert_int_equal(ecc->remap_failed.value, cases[i].failed);
    }
}

static void load_at_the_lowest_clock_is_not_busy(void **state)
{
    SCRATCH char *directory = scratch_new();

    write_sysfs(directory, "active\n");
    scratch_write(directory, "0: 500Mhz *\n1: 1700Mhz\n", DEVICE "pp_dpm_sclk");
    HWF_AUTO_FACTS struct hwf_facts facts = discover(directory, ON_THE_BUS("amd", "'amdgpu'"));
    assert_true(facts.gpus.gpus.items->busy.known && !facts.gpus.gpus.items->busy.value);
    assert_count(facts.gpus.gpus.items->pcie_replays, 7);
}

static void partitioned_gpus_are_peers_and_an_unreadable_link_is_not_a_lost_one(void **state)
{
    SCRATCH char *directory = scratch_new();

    for (int i = 0; i < 4; i++)
        write_node(directory, i, 0x6300 + i / 2 * 0x1000 + i % 2, "");
    for (int i = 1; i < 4; i++)
        write_link(directory, 0, i, i == 1 ? 13 : 41);
    HWF_AUTO_FACTS struct hwf_facts facts = discover(directory, "");
    assert_count(facts.gpus.gpus.items->active_links, 1);

    scratch_write(directory, "", NODES "0/io_links/4/properties/unreadable");
    HWF_AUTO_FACTS struct hwf_facts hindered = discover(directory, "");
    assert_count(hindered.gpus.gpus.items->active_links, -1);
}

static int64_t listed(const char *directory)
{
    HWF_AUTO_FACTS struct hwf_facts facts = discover(directory, ON_THE_BUS("amd", "'amdgpu'"));

    return facts.gpus.gpus.items->listed.known ? facts.gpus.gpus.items->listed.value : -1;
}

static void a_gpu_is_unlisted_only_where_all_of_kfd_can_be_read(void **state)
{
    SCRATCH char *directory = scratch_new();

    assert_int_equal(listed(directory), -1);
    write_node(directory, 0, 0x7300, "");
    assert_int_equal(listed(directory), false);
    scratch_write(directory, "", NODES "1/gpu_id");
    assert_int_equal(listed(directory), -1);
    write_node(directory, 1, 0x6300, "");
    assert_int_equal(listed(directory), true);
}

static void a_uuid_that_is_zero_or_shared_is_none(void **state)
{
    SCRATCH char *directory = scratch_new();
    HWF_AUTO_FACTS struct hwf_facts facts =
        discover(directory, "{'pci_address': '0000:01:00.0', 'uuid': 'GPU-00000000-0000-0000-0000-000000000000'},"
                            "{'pci_address': '0000:02:00.0', 'uuid': 'GPU-12'},"
                            "{'pci_address': '0000:03:00.0', 'uuid': 'GPU-10'},"
                            "{'pci_address': '0000:04:00.0', 'uuid': 'GPU-12'}");

    for (size_t i = 0; i < 4; i++)
        assert_int_equal(facts.gpus.gpus.items[i].uuid != NULL, i == 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nvidias_module_names_the_gpu_without_a_library),
        cmocka_unit_test(a_gpu_without_a_driver_stays_as_the_bus_has_it),
        cmocka_unit_test(partitions_of_unequal_number_are_grouped_and_added_up),
        cmocka_unit_test(the_peak_of_hbm_is_known_and_that_of_gddr_is_not),
        cmocka_unit_test(xgmi_peers_are_other_gpus_one_hop_away),
        cmocka_unit_test(garbled_properties_give_unknown_facts),
        cmocka_unit_test(amdgpu_gives_name_memory_limit_and_errors),
        cmocka_unit_test(each_intel_driver_has_its_own_files),
        cmocka_unit_test(no_file_that_wakes_a_sleeping_gpu_is_opened),
        cmocka_unit_test(amdgpus_errors_are_summed_over_the_blocks_and_none_counts_twice),
        cmocka_unit_test(amdgpus_bad_pages_are_retired_pending_or_failed),
        cmocka_unit_test(load_at_the_lowest_clock_is_not_busy),
        cmocka_unit_test(partitioned_gpus_are_peers_and_an_unreadable_link_is_not_a_lost_one),
        cmocka_unit_test(a_gpu_is_unlisted_only_where_all_of_kfd_can_be_read),
        cmocka_unit_test(a_uuid_that_is_zero_or_shared_is_none),
        cmocka_unit_test(the_bus_says_which_driver_has_a_gpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
