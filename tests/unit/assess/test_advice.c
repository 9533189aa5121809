/* What gets advice, and what looks like it but is in order. */
#include "assess/advice.h"
#include "base/buffer.h"
#include "base/text.h"
#include "model/peak.h"
#include "support/testing.h"

#define KIND "'core_kinds': [{'max_frequency_hz': 3600000000}]"
#define X86 "'architecture': 'x86_64'"
#define CARD(link, more) \
    "'devices': {'devices': [{'pci_address': '0000:3b:00.0', 'pcie': {'max_generation': 4, 'max_width': 16, " link \
    "}, " more "}]}"
#define PORT(gigabits) \
    "'kind': 'infiniband', 'infiniband_ports': [{'port': 1, 'rate_bits_per_second': " gigabits "000000000}]"
#define MODULE(gib, more) "{'size_bytes': " #gib "000000000, " more "}"
#define SPEEDS(rated, configured) \
    "'type': 'DDR4', 'rated_transfers_per_second': " #rated "000000, 'transfers_per_second': " #configured "000000"

struct story {
    const char *facts;
    const char *advice; /* each as CODE:SUBJECT=GAIN */
    const char *words;  /* of the last one's message */
};

static void tell(const struct story *stories, size_t count)
{
    for (const struct story *story = stories; story < stories + count; story++) {
        HWF_AUTO_FACTS struct hwf_facts facts = facts_literal("{%s}", story->facts);
        HWF_AUTO_BUFFER struct hwf_buffer given = {0};

        hwf_peaks_fill(&facts);
        assert_int_equal(hwf_advise(&facts, &(struct hwf_strings){0}, &facts.health), 0);
        HWF_EACH(advice, facts.health.advice)
            hwf_buffer_joinf(&given, " ", "%s:%s=%g", advice->code, advice->subject, advice->gain_ratio.value);
        if (strcmp(hwf_buffer_text(&given), story->advice) != 0)
            fail_msg("%s gives \"%s\", not \"%s\"", story->facts, hwf_buffer_text(&given), story->advice);
        if (story->words)
            assert_contains(facts.health.advice.items[facts.health.advice.count - 1].message, story->words);
    }
}

static void memory(void **state)
{
    static const struct story stories[] = {
        {"'topology': {'memory': {'channels': 8, 'filled_channels': 8}}", ""},
        {"'topology': {'memory': {'channels': 8, 'filled_channels': 6, 'slots_of_empty_channels': ['D1', 'H1']}}",
         "memory_channels_empty:memory=1.33", "2 of 8 memory channels are empty (at D1, H1)"},
        {"'topology': {'installed_memory_bytes': 2, 'memory': {'channels': 8}}, 'devices': {'dimms': [{}, {}]}",
         "memory_channels_empty:memory=4", "at least 6 of 8"},
        {"'topology': {'memory': {'packages': [{'id': 0, 'size_bytes': 1024}, {'id': 1, 'size_bytes': 0}]}}",
         "memory_unbalanced:memory=2", "another none"},
        /* Mixed sizes and Optane alone are no imbalance. */
        {"'devices': {'dimms': [" MODULE(32, "'channel': 0") "," MODULE(16, "'channel': 1") "," MODULE(
             16, "'channel': 1") "," MODULE(128, "'channel': 1, 'persistent': true") "]}",
         ""},
        {"'devices': {'dimms': [" MODULE(48, "'channel': 0") "," MODULE(16, "'channel': 1") "]}",
         "memory_unbalanced:memory=1.5"},
        {"'topology': {'memory': {'channels': 2, 'filled_channels': 2}}, "
         "'devices': {'dimms': [{'size_bytes': 8}, {'size_bytes': 8}, {'size_bytes': 8}]}",
         "memory_unbalanced:memory=0", "3 modules cannot fill 2 channels equally"},
        {"'topology': {'packages': [{'id': 0, 'cpus': [0]}, {'id': 1, 'cpus': [1]}], 'numa_nodes': ["
         "{'id': 0, 'cpus': [0], 'memory_bytes': 96000000000}, {'id': 1, 'cpus': [1], 'memory_bytes': 64000000000}]}",
         "memory_unbalanced:memory=1.2"},
        {"'topology': {'packages': [{'id': 0, 'cpus': [0]}, {'id': 1, 'cpus': [1]}], 'numa_nodes': ["
         "{'id': 0, 'cpus': [0], 'memory_bytes': 13000000000}, {'id': 1, 'cpus': [1], 'memory_bytes': 16000000000}]}",
         ""},
        {"'devices': {'dimms': [{" SPEEDS(2667, 2666) "}]}", ""},
        {"'devices': {'dimms': [{" SPEEDS(2666, 1333) "}]}", ""},
        {"'devices': {'dimms': [{" SPEEDS(3200, 1600) "}]}", "memory_below_rated_speed:memory=2",
         "setting of the firmware"},
        {"'devices': {'dimms': [{" SPEEDS(3200, 2400) "}, {'locator': 'B1', " SPEEDS(2400, 2400) "}]}",
         "memory_below_rated_speed:memory=1.33", "the one in B1"},
        {"'topology': {'memory': {'max_transfers_per_second': 2400000000}}, 'devices': {'dimms': [{" SPEEDS(3200,
                                                                                                            2400) "}]}",
         "memory_below_rated_speed:memory=0", "nothing is to be gained"},
        {"'topology': {'hypervisor': 'kvm'}, 'devices': {'dimms': [{" SPEEDS(3200, 2400) "}]}", ""},
    };

    tell(stories, HWF_COUNT(stories));
}

#define CORES(count, threads, offline) \
    "'counts': {'packages': 1, 'cores': " #count ", 'threads': " #threads "}, 'offline_cpus': [" offline "]"

static void cores(void **state)
{
    static const struct story stories[] = {
        {"'topology': {" X86 "," CORES(4, 4, "4, 5, 6, 7") "}", ""},
        {"'topology': {" X86 "," CORES(4, 7, "7") "}", ""},
        {"'topology': {" X86 "," CORES(3, 6, "3, 7") "}", "cores_switched_off:cpus=1.33", "1 of 4 cores is offline"},
        {"'topology': {" X86 "," CORES(3, 3, "3") "}", "cores_switched_off:cpus=1.33"},
        {"'topology': {" X86 "," CORES(3, 3, "3, 4, 5, 6, 7") "}", "cores_switched_off:cpus=1.33"},
        {"'topology': {'architecture': 'ppc64le'," CORES(1, 1, "1, 2, 3, 4, 5, 6, 7") "}", ""},
        {"'topology': {'architecture': 'aarch64'," CORES(6, 6, "6, 7") "}", "cores_switched_off:cpus=1.33"},
        {"'topology': {'cpu': {'soc': 'MT6755'}," CORES(6, 6, "6, 7") "}", ""},
        {"'topology': {'hypervisor': 'kvm'," X86 "," CORES(3, 6, "3, 7") "}", ""},
        {"'topology': {'cpu': {'model': 'AMD EPYC 9654 96-Core Processor'}," CORES(64, 128, "") "}",
         "cores_switched_off:cpus=1.5", "96 cores by their name"},
        {"'topology': {'cpu': {'model': 'AMD EPYC 9654 96-Core Processor'}," CORES(96, 96, "") "}", ""},
    };

    tell(stories, HWF_COUNT(stories));
}

static void clocks_and_power(void **state)
{
    static const struct story stories[] = {
        {"'topology': {" KIND ", 'settings': {'governor': 'performance,powersave'}, "
         "'cpu': {'frequency_driver': 'acpi-cpufreq', 'min_frequency_hz': 1200000000}}",
         "slow_governor:cpus=3"},
        {"'topology': {'settings': {'governor': 'powersave'}, 'cpu': {'frequency_driver': 'intel_pstate'}}", ""},
        {"'topology': {'settings': {'governor': 'powersave', 'energy_performance_preference': 'balance_power'}}", ""},
        {"'topology': {'settings': {'governor': 'powersave', 'energy_performance_preference': 'power'}}",
         "slow_governor:cpus=0", "energy preference"},
        {"'topology': {" KIND ", 'settings': {'frequency_limit_hz': 1800000000}}", "clock_capped:cpus=2", "twice"},
        {"'topology': {" KIND ", 'settings': {'frequency_limit_hz': 2400000000, 'turbo': true}, "
         "'cpu': {'frequency_driver': 'acpi-cpufreq', 'base_frequency_hz': 2400000000}}",
         ""},
        {"'topology': {" X86 "," KIND ", 'settings': {'frequency_limit_hz': 2400000000, 'turbo': false}, "
         "'cpu': {'base_frequency_hz': 2400000000}}",
         "turbo_off:cpus=1.5"},
        {"'topology': {'architecture': 'aarch64', 'settings': {'turbo': false}}", ""},
        {"'topology': {'settings': {'power_limit_watts': 200}, 'cpu': {'rated_power_watts': 350}}",
         "power_capped:cpus=1.21", "200 W"},
        {"'topology': {'settings': {'power_limit_watts': 200}}", ""},
        {"'gpus': {'gpus': [{'pci_address': '0000:3b:00.0', 'power_limit_watts': 350, 'default_power_limit_watts': "
         "700}]}",
         "power_capped:gpu:0000:3b:00.0=1.26"},
    };

    tell(stories, HWF_COUNT(stories));
}

static void slots(void **state)
{
    static const struct story stories[] = {
        {CARD("'slot_max_generation': 4, 'slot_max_width': 8", PORT("200")), "slot_limits_card:pci:0000:3b:00.0=1.87",
         "its slot only Gen4 x8"},
        {CARD("'slot_max_generation': 3, 'slot_max_width': 16", PORT("100")), ""},
        {CARD("'generation': 1, 'width': 8, 'slot_max_generation': 5, 'slot_max_width': 16", PORT("200")), ""},
        {CARD("'upstream_hops': [{'downstream': '0000:39:00.0', 'max_generation': 3, 'max_width': 16}]",
              "'kind': 'nvme'"),
         "slot_limits_card:pci:0000:3b:00.0=2", "switch 0000:39:00.0"},
        {CARD("'slot_max_generation': 2, 'slot_max_width': 16", "'kind': 'network'"), ""},
        {CARD("'slot_max_width': 1", "'kind': 'display'"), ""},
        {"'topology': {'hypervisor': 'kvm'}, " CARD("'slot_max_width': 1", PORT("200")), ""},
        /* Two ports that the slot could feed one at a time. */
        {CARD("'slot_max_generation': 3", PORT("100") "}, {'pci_address': '0000:3b:00.1', " PORT("100")),
         "slot_limits_card:pci:0000:3b:00.0=1.87"},
    };

    tell(stories, HWF_COUNT(stories));
}

#define GPU_WITH(more, figure) \
    "'gpus': {'gpus': [{'pci_address': '0000:3b:00.0', 'pcie': {'width': 4, 'max_generation': 4, 'max_width': 16}, " \
    "'memory_bytes_per_second': 2e12" more "}]}, 'calibration': {'results': [{'device': 'gpu:0000:3b:00.0', " \
    "'unit': 'bytes_per_second', " figure "}]}"

static void figures(void **state)
{
    static const struct story stories[] = {
        {GPU_WITH("", "'name': 'memory_triad', 'value': 1.7e12"), ""},
        {GPU_WITH("", "'name': 'memory_triad', 'value': 0.7e12, 'quality': 'disturbed'"), ""},
        {GPU_WITH(", 'throttle_reasons': ['thermal']", "'name': 'memory_triad', 'value': 0.7e12"),
         "below_peak:gpu:0000:3b:00.0=2.2", "throttling (thermal)"},
        {GPU_WITH("", "'name': 'host_to_device', 'value': 6e9"), "below_peak:gpu:0000:3b:00.0=3.68", "now x4"},
    };

    tell(stories, HWF_COUNT(stories));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory), cmocka_unit_test(cores),   cmocka_unit_test(clocks_and_power),
        cmocka_unit_test(slots),  cmocka_unit_test(figures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
