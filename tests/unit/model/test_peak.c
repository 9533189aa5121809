/* Peaks, against the makers' own arithmetic. */
#include "base/text.h"
#include "model/peak.h"
#include "support/testing.h"

#define GPU "gpu:0000:3b:00.0"
#define H100 \
    "'vendor': 'nvidia', 'model': 'NVIDIA H100 80GB HBM3', 'compute_capability': '9.0', 'compute_units': 132, " \
    "'max_clock_hz': 1980000000"

static struct hwf_peak peak_of(const struct hwf_facts *facts, const char *name, const char *device, double value)
{
    return hwf_peak_of(
        facts, &(struct hwf_result){.name = (char *)name, .device = (char *)device, .value = {value > 0, value}});
}

/* 0 stands for unknown. */
#define assert_peak(peak, expected) \
    do { \
        struct hwf_number value_ = (peak).value; \
        if (value_.known != ((expected) > 0) || fabs(value_.value - (expected)) > 0.005 * (expected)) \
            fail_msg("the peak is %g, not %g", value_.value, (double)(expected)); \
    } while (0)

/* Two cores of up to 4 GHz. */
static struct hwf_facts cpu(const char *design, const char *model, const char *more, const char *results)
{
    return facts_literal("{'topology': {%s 'cpu': {'model': '%s'}, 'core_kinds': [{'microarchitecture': '%s', "
                         "'max_frequency_hz': 4000000000}], 'cores': [{'id': 0, 'kind': 0, 'cpus': [0]}, "
                         "{'id': 1, 'kind': 0, 'cpus': [1]}]}, 'calibration': {'results': [%s]}}",
                         more, model, design, results);
}

#define CLOCKS \
    "{'name': 'clock', 'device': 'node', 'value': 3e9}, {'name': 'clock_simd', 'device': 'node', 'value': 2e9}, " \
    "{'name': 'clock_simd', 'device': 'core:1', 'value': 2.1e9}"

static void flops_a_cycle_follow_the_design_and_the_model(void **state)
{
    static const struct {
        const char *design, *model;
        int flops;
    } cpus[] = {
        {"Ivy Bridge", "Intel(R) Xeon(R) CPU E5-2680 v2 @ 2.80GHz", 8},
        {"Broadwell", "Intel(R) Xeon(R) CPU E5-2680 v4 @ 2.40GHz", 16},
        {"Skylake", "Intel(R) Xeon(R) Gold 5118 CPU @ 2.30GHz", 16},
        {"Skylake", "Intel(R) Xeon(R) Gold 5122 CPU @ 3.60GHz", 32},
        {"Skylake", "Intel(R) Xeon(R) W-2104 CPU @ 3.20GHz", 16},
        {"Skylake", "Intel(R) Xeon(R) D-2146NT CPU @ 2.30GHz", 0},
        {"Cascade Lake", "Intel(R) Xeon(R) Silver 4214 CPU @ 2.20GHz", 16},
        {"Cascade Lake", "Intel(R) Xeon(R) Gold 6230 CPU @ 2.10GHz", 32},
        {"Cascade Lake", "Intel Xeon Processor (Cascadelake)", 0},
        {"Ice Lake", "Intel(R) Xeon(R) Silver 4314 CPU @ 2.40GHz", 32},
        {"Emerald Rapids", "INTEL(R) XEON(R) GOLD 6548Y+", 32},
        {"Zen", "AMD EPYC 7451 24-Core Processor", 8},
        {"Zen 4c", "AMD EPYC 9754 128-Core Processor", 16},
        {"Zen 5", "AMD EPYC 9555 64-Core Processor", 32},
        {"Zen 5", "AMD Ryzen AI 9 HX 370 w/ Radeon 890M", 16},
        {"Neoverse-N1", "", 8},
        {"Neoverse-V2", "", 16},
        {"POWER9", "", 0},
    };

    for (size_t i = 0; i < HWF_COUNT(cpus); i++) {
        HWF_AUTO_FACTS struct hwf_facts facts = cpu(cpus[i].design, cpus[i].model, "", "");

        assert_peak(peak_of(&facts, "fp64_simd", "node", 0), 8e9 * cpus[i].flops);
        assert_peak(peak_of(&facts, "fp32_simd", "core:1", 0), 8e9 * cpus[i].flops);
    }
}

static void the_clock_is_the_one_under_the_same_load(void **state)
{
    HWF_AUTO_FACTS struct hwf_facts facts = cpu("Sapphire Rapids", "", "", CLOCKS);
    struct hwf_peak peak = peak_of(&facts, "fp64_simd", "node", 125e9);

    assert_peak(peak, 128e9);
    assert_string_equal(peak.basis, "2 cores x 2.00 GHz under vector load x 32 flops a cycle");
    assert_false(hwf_peak_is_missed(&peak, 125e9));
    assert_true(hwf_peak_is_missed(&peak, 64e9));
    assert_peak(peak_of(&facts, "fp64_scalar", "node", 0), 24e9);
    assert_peak(peak_of(&facts, "fp64_simd", "core:0", 0), 64e9);
    assert_peak(peak_of(&facts, "fp64_simd", "core:1", 0), 67.2e9);
    assert_peak(peak_of(&facts, "clock", "node", 3e9), 4e9);
    assert_peak(peak_of(&facts, "core_latency", "core:0", 1e-7), 0);
    assert_peak(peak_of(&facts, "fp64_simd", "core:2", 0), 0);
}

static void no_figure_exceeds_its_peak(void **state)
{
    HWF_AUTO_FACTS struct hwf_facts facts = cpu("Sapphire Rapids", "", "", CLOCKS);

    for (int gigaflops = 100; gigaflops < 300; gigaflops++) {
        struct hwf_peak peak = peak_of(&facts, "fp64_simd", "node", gigaflops * 1e9);
        assert_true(peak.value.known ? peak.value.value >= gigaflops * 1e9 : gigaflops > 256);
    }
    assert_peak(peak_of(&facts, "fp64_simd", "node", 290e9), 0);
}

static void only_the_cores_and_instructions_that_ran_count(void **state)
{
    HWF_AUTO_FACTS struct hwf_facts facts =
        cpu("Sapphire Rapids", "", "",
            "{'name': 'fp64_simd', 'device': 'node', 'cpus': [1]}, "
            "{'name': 'fp64_simd', 'device': 'node', 'method': 'avx2-fma/1'}, "
            "{'name': 'fp64_simd', 'device': 'node', 'method': 'sse2/1', 'peak': 1}");

    hwf_peaks_fill(&facts);
    assert_true(facts.calibration.results.items[0].peak.value == 128e9);
    assert_true(facts.calibration.results.items[1].peak.value == 128e9);
    assert_false(facts.calibration.results.items[2].peak.known);
}

static void a_guest_needs_a_measured_clock_and_is_never_judged(void **state)
{
    HWF_AUTO_FACTS struct hwf_facts unmeasured = cpu("Zen 3", "", "'hypervisor': 'kvm',", "");
    HWF_AUTO_FACTS struct hwf_facts measured = cpu("Zen 3", "", "'hypervisor': 'kvm',", CLOCKS);
    struct hwf_peak peak = peak_of(&measured, "fp64_simd", "node", 1e9);

    assert_peak(peak_of(&unmeasured, "fp64_simd", "node", 1e9), 0);
    assert_peak(peak, 64e9);
    assert_false(hwf_peak_is_missed(&peak, 1e9));
}

static void a_numa_node_has_its_share_of_its_packages_channels(void **state)
{
    HWF_AUTO_FACTS struct hwf_facts facts = facts_literal(
        "{'topology': {'memory': {'channels': 24, 'filled_channels': 20, 'peak_bytes_per_second': 768000000000, "
        "'packages': [{'id': 0, 'filled_channels': 12}, {'id': 1, 'filled_channels': 8}]}, "
        "'packages': [{'id': 0, 'cpus': [0, 1]}, {'id': 1, 'cpus': [2, 3]}], 'cores': [{'id': 0, 'cpus': [0]}], "
        "'numa_nodes': [{'id': 0, 'cpus': [0], 'memory_bytes': 98}, {'id': 1, 'cpus': [1], 'memory_bytes': 100}, "
        "{'id': 2, 'cpus': [2], 'memory_bytes': 100}, {'id': 3, 'cpus': [3], 'memory_bytes': 33}, "
        "{'id': 4, 'cpus': [], 'memory_bytes': 100}]}}");
    struct hwf_peak whole = peak_of(&facts, "memory_triad", "node", 10e9);

    assert_peak(whole, 768e9);
    assert_peak(peak_of(&facts, "memory_read", "numa:1", 0), 230.4e9);
    assert_peak(peak_of(&facts, "memory_read", "numa:2", 0), 0);
    assert_peak(peak_of(&facts, "memory_read", "numa:4", 0), 0);
    assert_peak(peak_of(&facts, "memory_latency", "node", 0), 0);
    assert_peak(peak_of(&facts, "memory_read", "node", 800e9), 0);
    /* One core cannot draw more. */
    assert_false(hwf_peak_is_missed(&whole, 10e9));
}

static void gpus_have_the_peaks_of_their_data_sheets(void **state)
{
    static const struct {
        const char *gpu;
        double fp64, fp32, tensor;
    } gpus[] = {
        {H100, 33.5e12, 66.9e12, 1070e12},
        {"'vendor': 'nvidia', 'compute_capability': '8.0', 'compute_units': 108, 'max_clock_hz': 1410000000", 9.75e12,
         19.5e12, 312e12},
        {"'vendor': 'nvidia', 'model': 'NVIDIA GeForce RTX 4090', 'compute_capability': '8.9', 'compute_units': 128, "
         "'max_clock_hz': 2520000000",
         1.29e12, 82.6e12, 165.2e12},
        {"'vendor': 'nvidia', 'model': 'NVIDIA H20', 'compute_capability': '9.0', 'compute_units': 78, "
         "'max_clock_hz': 1980000000",
         0, 39.5e12, 0},
        {"'vendor': 'amd', 'architecture': 'gfx90a', 'compute_units': 104, 'max_clock_hz': 1700000000", 22.6e12,
         45.3e12, 181e12},
        {"'vendor': 'amd', 'architecture': 'gfx942', 'compute_units': 304, 'max_clock_hz': 2100000000", 81.7e12,
         163.4e12, 1307e12},
        {"'vendor': 'nvidia', 'compute_capability': '99.0', 'compute_units': 1, 'max_clock_hz': 1000000000"},
        {H100 ", 'partition_mode': 'mig'"},
        {H100 ", 'virtualization': 'vgpu'"},
    };

    for (size_t i = 0; i < HWF_COUNT(gpus); i++) {
        HWF_AUTO_FACTS struct hwf_facts facts =
            facts_literal("{'gpus': {'gpus': [{'pci_address': '0000:3b:00.0', %s}]}}", gpus[i].gpu);

        assert_peak(peak_of(&facts, "fp64_simd", GPU, 0), gpus[i].fp64);
        assert_peak(peak_of(&facts, "fp32_simd", GPU, 0), gpus[i].fp32);
        assert_peak(peak_of(&facts, "fp16_tensor", GPU, 0), gpus[i].tensor);
    }
}

static void a_copy_has_the_peak_of_the_narrowest_link_awake(void **state)
{
    HWF_AUTO_FACTS struct hwf_facts facts = facts_literal(
        "{'gpus': {'gpus': [{'pci_address': '0000:3b:00.0', " H100 ", 'memory_bytes_per_second': 3.35e12, "
        "'peers': [{'pci_address': '0000:05:00.0', 'type': 'nvlink', 'links': 18}], "
        "'pcie': {'generation': 1, 'width': 8, 'max_generation': 5, 'max_width': 16, "
        "'upstream_hops': [{'max_generation': 4, 'max_width': 16}]}}, {'pci_address': '0000:4b:00.0'}]}}");
    struct hwf_peak peak = peak_of(&facts, "host_to_device", GPU, 0);

    assert_peak(peak, 31.5e9);
    assert_false(hwf_peak_is_missed(&peak, 24e9));
    assert_true(hwf_peak_is_missed(&peak, 13e9));
    assert_peak(peak_of(&facts, "memory_triad", GPU, 0), 3.35e12);
    assert_peak(
        hwf_peak_of(&facts, &(struct hwf_result){.name = "peer_copy", .device = GPU, .peer = "gpu:0000:4b:00.0"}),
        450e9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flops_a_cycle_follow_the_design_and_the_model),
        cmocka_unit_test(the_clock_is_the_one_under_the_same_load),
        cmocka_unit_test(no_figure_exceeds_its_peak),
        cmocka_unit_test(only_the_cores_and_instructions_that_ran_count),
        cmocka_unit_test(a_guest_needs_a_measured_clock_and_is_never_judged),
        cmocka_unit_test(a_numa_node_has_its_share_of_its_packages_channels),
        cmocka_unit_test(gpus_have_the_peaks_of_their_data_sheets),
        cmocka_unit_test(a_copy_has_the_peak_of_the_narrowest_link_awake),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
