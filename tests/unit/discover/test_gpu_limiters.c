/* The tables here are synthetic: written after kgd_pp_interface.h, not recorded. */
#include "base/text.h"
#include "discover/gpu_drivers.h"
#include "support/testing.h"

#define ADDRESS "0000:63:00.0"
#define FILE_NAME "sys/bus/pci/devices/" ADDRESS "/gpu_metrics"

struct table {
    unsigned char bytes[256];
    size_t length;
};

static void put(struct table *table, size_t offset, size_t bytes, uint64_t value)
{
    for (size_t i = 0; i < bytes; i++)
        table->bytes[offset + i] = value >> 8 * i;
    table->length = HWF_MAX(table->length, offset + bytes);
}

/* The driver starts from all ones too. */
static struct table table_of(int version)
{
    struct table table = {0};

    memset(table.bytes, 0xFF, sizeof table.bytes);
    put(&table, 2, 2, 1 | version << 8);
    return table;
}

static struct table with_bits(uint64_t bits, int hotspot_celsius)
{
    struct table table = table_of(3);

    put(&table, 6, 2, hotspot_celsius);
    put(&table, 112, 8, bits);
    return table;
}

/* Ticks, PROCHOT, power, and the heat of socket, regulator and memory. */
static struct table with_counts(int version, const uint32_t counts[6])
{
    struct table table = table_of(version);

    /* Three values of 16 bits, so that the tags which follow are out of line. */
    if (version == 9)
        put(&table, 8, 8, 2 << 20 | 3);
    for (size_t i = 0; i < 6; i++) {
        if (version == 9)
            put(&table, 22 + 12 * i, 8, 4 << 20 | (9 + i) << 10 | 1);
        put(&table, version == 9 ? 30 + 12 * i : (version == 6 ? 32 : 40) + 4 * i, 4, counts[i]);
    }
    return table;
}

static void write_table(const char *directory, const struct table *table)
{
    HWF_AUTO_FREE char *path = hwf_text_format("%s/" FILE_NAME, directory);

    scratch_write(directory, "", FILE_NAME);
    HWF_AUTO_FILE FILE *file = fopen(path, "we");
    assert_int_equal(fwrite(table->bytes, 1, table->length, file), table->length);
}

static void assert_reasons(struct table before, struct table after, const char *expected)
{
    SCRATCH char *directory = scratch_new();
    HWF_CLEANUP(hwf_root_freep) struct hwf_root *root = NULL;
    HWF_AUTO_STRINGS struct hwf_strings reasons = {0};
    HWF_AUTO_BUFFER struct hwf_buffer text = {0};
    struct hwf_amd_limiters readings[2];

    assert_int_equal(hwf_root_open(directory, &root), 0);
    for (size_t i = 0; i < 2; i++) {
        write_table(directory, i == 0 ? &before : &after);
        readings[i] = hwf_amd_limiters_read(root, ADDRESS);
    }
    assert_int_equal(hwf_amd_throttle_reasons(&readings[0], &readings[1], &reasons), 0);
    HWF_EACH(reason, reasons)
        hwf_buffer_join(&text, " ", *reason);
    assert_string_equal(reasons.known ? hwf_buffer_text(&text) : "unknown", expected);
}

static void bits_tell_the_moment_but_a_cold_hotspot_is_no_heat(void **state)
{
    const struct table none = with_bits(0, 40);

    assert_reasons(none, none, "");
    assert_reasons(none, with_bits(1 | UINT64_C(1) << 36, 63), "power_cap");
    assert_reasons(none, with_bits(UINT64_C(1) << 36, 100), "thermal");
    assert_reasons(none, with_bits(UINT64_C(1) << 34 | UINT64_C(1) << 47, 63), "thermal hardware_slowdown");
    assert_reasons(none, with_bits(UINT64_MAX, 100), "unknown");
}

static void counts_tell_what_lasted_between_two_readings(void **state)
{
    for (int version = 6; version <= 9; version++) {
        struct table before = with_counts(version, (uint32_t[]){1000, 500, 500, 500, 0, 0});

        assert_reasons(before, with_counts(version, (uint32_t[]){1100, 501, 590, 502, 0, 0}), "power_cap");
        assert_reasons(before, with_counts(version, (uint32_t[]){1100, 500, 500, 500, 0, 30}), "thermal");
        assert_reasons(before, with_counts(version, (uint32_t[]){1100, 600, 500, 500, 0, 0}), "hardware_slowdown");
        assert_reasons(before, before, "unknown");
        assert_reasons(before, with_counts(version, (uint32_t[]){10, 0, 0, 0, 0, 0}), "unknown");
    }
}

static void a_table_that_is_cut_short_or_of_another_version_tells_nothing(void **state)
{
    struct table whole = with_bits(UINT64_C(1) << 34, 100), other = whole;

    for (struct table cut = whole; cut.length-- > 0;)
        assert_reasons(cut, cut, "unknown");
    put(&other, 2, 1, 2);
    assert_reasons(other, other, "unknown");
}

static void discovery_gives_the_reasons(void **state)
{
    SCRATCH char *directory = scratch_new();
    HWF_AUTO_FACTS struct hwf_facts facts =
        facts_literal("{'gpus': {'gpus': [{'pci_address': '" ADDRESS "', 'vendor': 'amd'}]}}");
    HWF_CLEANUP(hwf_root_freep) struct hwf_root *root = NULL;
    struct table hot = with_bits(UINT64_C(1) << 34, 90);

    write_table(directory, &hot);
    assert_int_equal(hwf_root_open(directory, &root), 0);
    assert_int_equal(hwf_discover_gpu_drivers(root, &facts.gpus), 0);
    assert_true(hwf_strings_contain(&facts.gpus.gpus.items->throttle_reasons, "thermal"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bits_tell_the_moment_but_a_cold_hotspot_is_no_heat),
        cmocka_unit_test(counts_tell_what_lasted_between_two_readings),
        cmocka_unit_test(a_table_that_is_cut_short_or_of_another_version_tells_nothing),
        cmocka_unit_test(discovery_gives_the_reasons),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
