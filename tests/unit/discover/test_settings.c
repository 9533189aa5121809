#include "trees.h"

#define RAPL "sys/class/powercap/intel-rapl:"
#define GROUP(address) SYS_PCI "/" address "/iommu_group/type="

static void each_setting_comes_from_its_files(void **state)
{
    static const struct {
        const char *files[5];
        const char *settings;
    } cases[] = {
        {{NULL},
         "'governor': 'performance', 'smt': true, 'numa_nodes_per_package': 1, 'turbo': null, 'iommu': null,"
         "'memory_transfers_per_second': 3200000000, 'mitigations': null"},
        {{SYS_CPU "/cpu3/cpufreq/scaling_governor=powersave"}, "'governor': 'performance,powersave'"},
        {{SYS_CPU "/cpu0/cpufreq/scaling_max_freq=3000000", SYS_CPU "/cpu3/cpufreq/scaling_max_freq=1200000"},
         "'frequency_limit_hz': 1200000000"},
        {{SYS_CPU "/cpu0/power/energy_perf_bias=0", SYS_CPU "/cpu2/power/energy_perf_bias=6"},
         "'energy_performance_bias': 6"},
        {{SYS_CPU "/isolated=0", SYS_CPU "/cpu0/cpufreq/energy_performance_preference=power",
          SYS_CPU "/cpu1/cpufreq/energy_performance_preference=128"},
         "'energy_performance_preference': '128'"},
        {{SYS_CPU "/intel_pstate/no_turbo=1"}, "'turbo': false"},
        {{SYS_CPU "/cpufreq/boost=1"}, "'turbo': true"},
        {{SYS_CPU "/cpu0/cpufreq/boost=0"}, "'turbo': false"},
        {{SYS_CPU "/intel_uncore_frequency/package_00_die_00/max_freq_khz=2400000"},
         "'uncore_frequency_limit_hz': 2400000000"},
        {{RAPL "0/constraint_0_power_limit_uw=350500000", RAPL "0:0/constraint_0_power_limit_uw=30000000",
          RAPL "1/constraint_0_power_limit_uw=1000000", RAPL "1/name=psys"},
         "'power_limit_watts': 350.5"},
        {{SYS_CPU "/cpu0/cpuidle/state1/latency=2", SYS_CPU "/cpu0/cpuidle/state2/latency=400",
          SYS_CPU "/cpu0/cpuidle/state2/disable=1"},
         "'wake_latency_seconds': 0.000002"},
        {{SYS_CPU "/smt/control=notsupported"}, "'smt': false"},
        {{SYS_CPU "/smt/control=on", SYS_CPU "/online=0-3"}, "'smt': false"},
        {{SYS_CPU "/vulnerabilities/mds=Vulnerable: Clear CPU buffers attempted, no microcode; SMT vulnerable",
          SYS_CPU "/vulnerabilities/spec_store_bypass=Vulnerable",
          SYS_CPU "/vulnerabilities/spectre_v2=Mitigation: Retpolines; BHI: Vulnerable"},
         "'mitigations': true"},
        {{SYS_CPU "/vulnerabilities/spectre_v2=Vulnerable, IBPB: disabled",
          SYS_CPU "/vulnerabilities/srbds=Not affected"},
         "'mitigations': false"},
        {{"sys/kernel/mm/transparent_hugepage/enabled=always [madvise] never", "proc/sys/kernel/numa_balancing=0"},
         "'transparent_huge_pages': 'madvise', 'numa_balancing': false"},
        {{GROUP("0000:83:00.0") "unmanaged", GROUP("0000:84:00.0") "identity"}, "'iommu': 'passthrough'"},
        {{GROUP("0000:83:00.0") "identity", GROUP("0000:84:00.0") "DMA-FQ"}, "'iommu': 'translating'"},
        {{"sys/kernel/iommu_groups/.keep="}, "'iommu': 'off'"},
        {{"sys/devices/system/clocksource/clocksource0/current_clocksource=tsc-early"}, "'clock_source': 'tsc'"},
    };

    for (size_t i = 0; i < HWF_COUNT(cases); i++) {
        SCRATCH char *tree = scratch_new();
        HWF_AUTO_FREE char *expected = hwf_text_format("{'topology': {'settings': {%s}}}", cases[i].settings);

        put_server(tree);
        put_cards(tree);
        for (const char *const *file = cases[i].files; *file; file++)
            put(tree, "%s", *file);
        assert_finds(tree, expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_setting_comes_from_its_files)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
