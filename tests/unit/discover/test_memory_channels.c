/* Which memory channels are filled, on boards that name their slots in each of the known ways. */
#include "base/text.h"
#include "trees.h"

#define CASCADE_LAKE "GenuineIntel", 6, 0x55, "Intel(R) Xeon(R) Gold 6230 CPU @ 2.10GHz"
#define BROADWELL "GenuineIntel", 6, 0x4f, "Intel(R) Xeon(R) CPU E5-2680 v4 @ 2.40GHz"
#define GENOA "AuthenticAMD", 25, 0x11, "AMD EPYC 9654 96-Core Processor"
#define UNKNOWN (-1)

struct cpu {
    const char *vendor;
    int family;
    int model;
    const char *name;
};

static void put_cpus(const char *tree, struct cpu cpu, int sockets, const char *flags)
{
    HWF_AUTO_BUFFER struct hwf_buffer text = {0};

    for (int i = 0; i < sockets; i++)
        hwf_buffer_printf(&text,
                          "processor\t: %d\nvendor_id\t: %s\ncpu family\t: %d\nmodel\t\t: %d\nmodel name\t: %s\n"
                          "physical id\t: %d\ncore id\t\t: 0\nflags\t\t: %s\n\n",
                          i, cpu.vendor, cpu.family, cpu.model, cpu.name, i, flags);
    scratch_write(tree, text.data, "proc/cpuinfo");
    put(tree, "proc/meminfo=MemTotal: 8000000 kB");
}

/* SLOTS are like "LOCATOR|BANK", divided by commas. A "+" before one fills it with 16 GiB at 2400 MT/s. */
static void put_slots(const char *tree, const char *slots)
{
    HWF_AUTO_STRINGS struct hwf_strings names = {0};
    HWF_AUTO_BUFFER struct hwf_buffer text = {0};

    hwf_strings_split(&names, slots, ",");
    for (size_t i = 0; i < names.count; i++) {
        bool is_filled = names.items[i][0] == '+';
        char *bank = names.items[i] + is_filled, *locator = strsep(&bank, "|");

        hwf_buffer_printf(&text, "E:MEMORY_DEVICE_%zu_LOCATOR=%s\nE:MEMORY_DEVICE_%zu_BANK_LOCATOR=%s\n", i, locator, i,
                          bank ? bank : "Not Specified");
        hwf_buffer_printf(&text, "E:MEMORY_DEVICE_%zu_%s\n", i, is_filled ? "SIZE=17179869184" : "PRESENT=0");
        if (is_filled)
            hwf_buffer_printf(&text, "E:MEMORY_DEVICE_%zu_CONFIGURED_SPEED_MTS=2400\n", i);
    }
    scratch_write(tree, text.data, "run/udev/data/+dmi:id");
}

static int64_t or_unknown(struct hwf_integer value)
{
    return value.known ? value.value : UNKNOWN;
}

static void each_way_of_naming_slots_is_read(void **state)
{
    static const struct {
        struct cpu cpu;
        int sockets;
        int filled;
        const char *slots;
        const char *product;
    } boards[] = {
        {{BROADWELL}, 2, 3, "+P1-DIMMA1,+P1-DIMMA2,+P1-DIMMB1,NO DIMM|NO DIMM,+P2-DIMMA1,P2-DIMMB1"},
        {{BROADWELL}, 2, 3, "+DIMM_P0_A0,+DIMM_P0_A1,+DIMM_P1_O0,+DIMM_P1_P0,+DIMM_P1_P1"},
        {{BROADWELL}, 2, 3, "+DIMM 1A|NODE 1,+DIMM 2A|NODE 1,+DIMM 1B|NODE 1,+DIMM 1E|NODE 2"},
        {{BROADWELL}, 2, 3, "+CPU0_C0D0,+CPU0_C0D1,+CPU0_C1D0,+CPU1_C0D0"},
        {{BROADWELL}, 2, 3, "+DIMM000,+DIMM001,+DIMM010,DIMM020,+DIMM100 J4"},
        {{GENOA}, 2, 3, "+DIMM 0|P0 CHANNEL A,+DIMM 1|P0 CHANNEL A,+DIMM 0|P0 CHANNEL L,+DIMM 0|P1 CHANNEL A"},
        /* The letter is the socket here, and the channels' numbers start again in each controller. */
        {{CASCADE_LAKE},
         1,
         2,
         "+A0|_Node0_Channel0_Dimm0,+A1|_Node0_Channel0_Dimm1,A2|_Node0_Channel1_Dimm0,"
         "+A3|_Node0_Channel1_Dimm1,A4|_Node0_Channel2_Dimm0"},
        {{CASCADE_LAKE}, 1, 2, "+X|P0_Node0_Channel0_Dimm0,+X|P0_Node1_Channel0_Dimm0"},
        /* The order of filling: A5 joins A1. The second socket has no CPU. */
        {{BROADWELL}, 1, 2, "+A1,+A2,A3,A4,+A5,A6,A7,A8,B1,B2,B3,B4", "PowerEdge R630"},
        {{BROADWELL}, 2, 4, "+DIMM_A1,+DIMM_A2,+DIMM_A3,DIMM_A4,+DIMM_B1,DIMM_B2,DIMM_B3,DIMM_B4", "Appliance"},
        /* Numbers tell only on some boards, or where too few are empty to leave a channel so. */
        {{BROADWELL},
         1,
         2,
         "+PROC 1 DIMM 1,+PROC 1 DIMM 2,PROC 1 DIMM 3,PROC 1 DIMM 4,PROC 1 DIMM 5,PROC 1 DIMM 6,"
         "PROC 1 DIMM 7,+PROC 1 DIMM 8",
         "ProLiant DL160 Gen9"},
        {{BROADWELL}, 1, UNKNOWN, "+1|CPU 1,+2|CPU 1,3|CPU 1,4|CPU 1,5|CPU 1,6|CPU 1,7|CPU 1,+8|CPU 1"},
        {{BROADWELL}, 1, 4, "+1|CPU 1,+2|CPU 1,3|CPU 1,+4|CPU 1,+5|CPU 1,+6|CPU 1,+7|CPU 1,+8|CPU 1"},
        {{BROADWELL}, 1, 4, "+DIMM1,+DIMM2,+DIMM3,+DIMM4,+DIMM5,+DIMM6,+DIMM7,+DIMM8"},
        {{BROADWELL}, 1, UNKNOWN, "+DIMM1,+DIMM2,+DIMM3,+DIMM4,DIMM5,DIMM6,DIMM7,DIMM8"},
        /* Names that repeat without a socket, and more channels than the CPU has. */
        {{BROADWELL}, 2, UNKNOWN, "+DIMM_A1,+DIMM_B1,DIMM_C1,+DIMM_A1,+DIMM_B1,DIMM_C1"},
        {{BROADWELL}, 1, UNKNOWN, "+DIMM_A1,+DIMM_B1,+DIMM_C1,+DIMM_D1,+DIMM_E1,DIMM_F1"},
    };

    for (size_t i = 0; i < HWF_COUNT(boards); i++) {
        SCRATCH char *tree = scratch_new();

        put_cpus(tree, boards[i].cpu, boards[i].sockets, "fpu lm");
        put_slots(tree, boards[i].slots);
        put(tree, "sys/class/dmi/id/product_name=%s", boards[i].product ? boards[i].product : "Server");

        HWF_AUTO_FACTS struct hwf_facts facts = facts_of(tree);
        const struct hwf_memory *memory = &facts.topology.memory;
        if (or_unknown(memory->filled_channels) != boards[i].filled)
            fail_msg("%s: %lld filled", boards[i].slots, (long long)or_unknown(memory->filled_channels));
        assert_int_equal(or_unknown(memory->peak_bytes_per_second),
                         boards[i].filled == UNKNOWN ? UNKNOWN : boards[i].filled * INT64_C(19200000000));
    }
}

static void the_name_of_the_cpu_decides_between_chips_of_one_model(void **state)
{
    static const struct {
        struct cpu cpu;
        int channels;
    } cpus[] = {
        {{CASCADE_LAKE}, 6},
        {{"GenuineIntel", 6, 0x55, "Intel(R) Xeon(R) W-2245 CPU @ 3.90GHz"}, 4},
        {{"GenuineIntel", 6, 0x55, "Intel(R) Xeon(R) Platinum 9242 CPU @ 2.30GHz"}, UNKNOWN},
        {{"GenuineIntel", 6, 0x4f, "Intel(R) Xeon(R) CPU E7-8890 v4 @ 2.20GHz"}, UNKNOWN},
        {{"GenuineIntel", 6, 0x8f, "Intel(R) Xeon(R) w5-2465X"}, 4},
        {{"GenuineIntel", 6, 0xad, "Intel(R) Xeon(R) 6980P"}, 12},
        {{"GenuineIntel", 6, 0xad, "INTEL(R) XEON(R) 6767P"}, 8},
        {{"GenuineIntel", 6, 0xad, "Genuine Intel(R) 0000"}, UNKNOWN},
        {{"AuthenticAMD", 23, 0x31, "AMD Ryzen Threadripper 3970X 32-Core Processor"}, 4},
        {{"AuthenticAMD", 23, 0x31, "AMD Ryzen Threadripper PRO 3995WX 64-Cores"}, 8},
        {{"AuthenticAMD", 25, 0xa0, "AMD EPYC 8534P 64-Core Processor"}, 6},
        {{"AuthenticAMD", 25, 0xa0, "AMD EPYC 9754 128-Core Processor"}, 12},
        {{"AuthenticAMD", 26, 0x02, "AMD EPYC 9555 64-Core Processor"}, 12},
        {{"AuthenticAMD", 26, 0x44, "AMD EPYC 4565P 16-Core Processor"}, 2},
        {{"AuthenticAMD", 25, 0x90, "AMD Instinct MI300A Accelerator"}, UNKNOWN},
    };
    SCRATCH char *tree = scratch_new();

    for (size_t i = 0; i < HWF_COUNT(cpus); i++) {
        put_cpus(tree, cpus[i].cpu, 1, "fpu lm");

        HWF_AUTO_FACTS struct hwf_facts facts = facts_of(tree);
        if (or_unknown(facts.topology.memory.channels) != cpus[i].channels)
            fail_msg("%s: %lld channels", cpus[i].cpu.name, (long long)or_unknown(facts.topology.memory.channels));
        assert_false(facts.topology.memory.filled_channels.known);
    }
}

static void letters_that_run_on_tell_the_socket(void **state)
{
    SCRATCH char *tree = scratch_new();

    put_cpus(tree, (struct cpu){BROADWELL}, 2, "fpu lm");
    put_slots(tree, "+DIMM_A1,+DIMM_B1,+DIMM_C1,+DIMM_D1,+DIMM_E1,DIMM_F1,+DIMM_G1,DIMM_H1");
    assert_finds(tree, "{'topology': {'memory': {'slots_of_empty_channels': ['DIMM_F1', 'DIMM_H1'], 'packages': ["
                       "{'filled_channels': 4, 'size_bytes': 68719476736}, {'filled_channels': 2}]}}}");
}

static void nothing_is_claimed_in_a_guest_or_from_a_list_with_gaps(void **state)
{
    SCRATCH char *tree = scratch_new();

    put_cpus(tree, (struct cpu){GENOA}, 1, "fpu lm hypervisor");
    put_slots(tree, "+DIMM_A1,+DIMM_B1");
    assert_finds(tree, "{'topology': {'memory': {'channels': null, 'filled_channels': null}}}");

    put_cpus(tree, (struct cpu){GENOA}, 1, "fpu lm");
    put(tree, "proc/meminfo=MemTotal: 100000000 kB");
    assert_finds(tree, "{'topology': {'memory': {'channels': 12, 'filled_channels': null}}}");
}

static void a_socket_that_has_memory_is_not_called_empty(void **state)
{
    SCRATCH char *tree = scratch_new();

    put_cpus(tree, (struct cpu){BROADWELL}, 2, "fpu lm");
    put_slots(tree, "+CPU0_A0,+CPU0_B0");
    for (int node = 0; node < 2; node++) {
        put(tree, SYS_NODE "/node%d/cpulist=%d", node, node);
        put(tree, SYS_NODE "/node%d/meminfo=Node %d MemTotal: 4000000 kB", node, node);
    }
    assert_finds(tree, "{'topology': {'memory': {'channels': 8, 'filled_channels': null, 'packages': null}}}");
}

static void edac_tells_the_channels_but_not_the_speed(void **state)
{
    SCRATCH char *tree = scratch_new();

    put_cpus(tree, (struct cpu){CASCADE_LAKE}, 1, "fpu lm");
    for (int i = 0; i < 3; i++) {
        put(tree, SYS_EDAC "/mc%d/dimm%d/dimm_label=CPU_SrcID#0_MC#%d_Chan#0_DIMM#%d", i / 2, i % 2, i / 2, i % 2);
        put(tree, SYS_EDAC "/mc%d/dimm%d/size=16384", i / 2, i % 2);
    }
    assert_finds(tree, "{'topology': {'memory': {'filled_channels': 2, 'peak_bytes_per_second': null}}}");
}

static void no_names_give_more_channels_than_modules_or_than_the_cpus_have(void **state)
{
    static const char *const pieces[] = {"CPU", "P", "DIMM", "_", " ", "A", "B", "Z", "0", "1", "2", "99", "CHANNEL "};
    const struct hwf_system system = {.product = "ProLiant"};
    uint64_t seed = 15;
    int placed = 0;

    for (int round = 0; round < 300; round++) {
        struct hwf_board board = {&system, 1 + (int)(random_next(&seed) % 2), 2};
        struct hwf_slots slots = {.lists_empty_ones = true};
        uint64_t filled = 0;

        for (ptrdiff_t i = 0, count = 1 + (ptrdiff_t)(random_next(&seed) % 6); i < count; i++) {
            HWF_AUTO_BUFFER struct hwf_buffer name = {0};
            for (uint64_t k = 0, length = 1 + random_next(&seed) % 3; k < length; k++)
                hwf_buffer_add(&name, pieces[random_next(&seed) % HWF_COUNT(pieces)]);
            assert_int_equal(hwf_slots_add(&slots, name.data, i % 2 ? name.data : NULL, i % 3 == 2 ? -1 : i), 0);
        }
        assert_int_equal(hwf_slots_place(&slots, &board), 0);
        HWF_EACH(slot, slots) {
            assert_true(slot->socket < board.sockets);
            filled |= slot->module >= 0 && slot->channel != HWF_UNPLACED ? UINT64_C(1) << slot->channel : 0;
        }
        assert_true(__builtin_popcountll(filled) <= board.sockets * board.channels);
        placed += filled != 0;
        free(slots.items);
    }
    assert_true(placed > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_way_of_naming_slots_is_read),
        cmocka_unit_test(the_name_of_the_cpu_decides_between_chips_of_one_model),
        cmocka_unit_test(letters_that_run_on_tell_the_socket),
        cmocka_unit_test(nothing_is_claimed_in_a_guest_or_from_a_list_with_gaps),
        cmocka_unit_test(a_socket_that_has_memory_is_not_called_empty),
        cmocka_unit_test(edac_tells_the_channels_but_not_the_speed),
        cmocka_unit_test(no_names_give_more_channels_than_modules_or_than_the_cpus_have),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
