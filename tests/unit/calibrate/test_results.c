#include "base/clock.h"
#include "base/text.h"
#include "made_up.h"

#define PEAK "{'name': 'fp64_simd', 'value': %d}"
#define LATENCY "{'name': 'memory_latency', 'value': %d, 'method': 'pointer-chase%s/1', 'quality': '%s'}"

/* 0 for none. */
static double peak_of(const struct office *office)
{
    CALIBRATION struct hwf_calibration calibration = office_describe(office, hwf_time_now());

    return calibration.summary.fp64_simd_flops_per_second.value;
}

static enum hwf_quality quality_at(const struct office *office, int64_t later_usec)
{
    struct hwf_time then = {true, hwf_time_now().usec + later_usec};
    CALIBRATION struct hwf_calibration calibration = office_describe(office, then);

    assert_int_equal(calibration.results.count, 1);
    return calibration.results.items[0].quality;
}

static size_t lines_logged(const struct office *office)
{
    size_t lines = 0;

    for (const char *text = hwf_buffer_text(&office->logged); *text; text++)
        lines += *text == '\n';
    return lines;
}

static void results_are_served_after_a_restart_on_the_same_hardware_alone(void **state)
{
    OFFICE struct office *before = office_new(TWO_CORES, NULL);

    office_put(before, PEAK, 100);
    hwf_results_save(&before->ledger);
    OFFICE struct office *after = office_new(TWO_CORES, before->folder);
    assert_true(peak_of(after) == 100);

    after->facts.topology.memory_bytes.value -= 300 * HWF_MIB;
    after->facts.topology.installed_memory_bytes = hwf_integer(128 * HWF_GIB);
    office_update(after);
    assert_true(peak_of(after) == 100);
    after->facts.topology.memory_bytes.value -= 8 * HWF_GIB;
    office_update(after);
    assert_true(peak_of(after) == 0);
}

static void a_cpu_that_was_offline_for_a_while_loses_nothing(void **state)
{
    OFFICE struct office *office = office_new(TWO_CORES, NULL);

    office_put(office, PEAK, 100);
    office->facts.topology.cores.count--;
    office_update(office);
    assert_true(peak_of(office) == 0);
    office_put(office, PEAK, 50);
    office->facts.topology.cores.count++;
    office_update(office);
    assert_true(peak_of(office) == 100);
}

static void results_go_stale_by_age_and_by_a_clock_that_went_back(void **state)
{
    OFFICE struct office *office = office_new(TWO_CORES, NULL);

    office_put(office, PEAK, 100);
    assert_int_equal(quality_at(office, 6 * HWF_DAY), HWF_QUALITY_GOOD);
    assert_int_equal(quality_at(office, 8 * HWF_DAY), HWF_QUALITY_STALE);
    assert_int_equal(quality_at(office, -HWF_MINUTE), HWF_QUALITY_GOOD);
    assert_int_equal(quality_at(office, -HWF_DAY), HWF_QUALITY_STALE);
    office_set(office, "max-age", "0");
    assert_int_equal(quality_at(office, 900 * HWF_DAY), HWF_QUALITY_GOOD);
}

static void new_software_makes_results_stale_but_leaves_them_served(void **state)
{
    for (int which = 0; which < 4; which++) {
        OFFICE struct office *office = office_new(TWO_CORES, NULL);
        struct hwf_system *system = &office->facts.devices.system;
        char **texts[] = {&system->kernel, &system->microcode, &system->bios_version, &office->facts.topology.hostname};

        office_put(office, PEAK, 100);
        hwf_text_set(texts[which], "another");
        office_update(office);
        assert_int_equal(quality_at(office, 0), HWF_QUALITY_STALE);
        assert_true(peak_of(office) == 100);
    }
}

static void a_gpus_results_follow_its_driver_and_its_identity(void **state)
{
    OFFICE struct office *office = office_new(TWO_CORES, NULL);
    struct hwf_gpu *gpu = HWF_LIST_ADD(office->facts.gpus.gpus);

    *gpu = (struct hwf_gpu){strdup("0000:3b:00.0"), .uuid = strdup("a"), .driver_version = strdup("550")};
    office_update(office);
    office_put(office, "{'name': 'fp32_simd', 'device': 'gpu:0000:3b:00.0', 'value': 5}");
    assert_int_equal(quality_at(office, 0), HWF_QUALITY_GOOD);
    hwf_text_set(&gpu->driver_version, "560");
    office_update(office);
    assert_int_equal(quality_at(office, 0), HWF_QUALITY_STALE);
    hwf_text_set(&gpu->uuid, "b");
    office_update(office);
    CALIBRATION struct hwf_calibration calibration = office_describe(office, hwf_time_now());
    assert_int_equal(calibration.results.count, 0);
}

static void results_of_another_method_are_not_served(void **state)
{
    OFFICE struct office *office = office_new(TWO_CORES, NULL);

    office_put(office, "{'name': 'fp64_simd', 'value': 100, 'method': 'abacus/0'}");
    assert_true(peak_of(office) == 0);
}

static void a_latency_on_small_pages_is_served_but_replaces_no_better_one(void **state)
{
    OFFICE struct office *office = office_new(TWO_CORES, NULL);

    assert_int_equal(office_put(office, LATENCY, 2, "", "good"), 1);
    assert_int_equal(office_put(office, LATENCY, 9, "-small-pages", "disturbed"), 0);
    assert_int_equal(office_put(office, LATENCY, 3, "-small-pages", "good"), 1);
    CALIBRATION struct hwf_calibration calibration = office_describe(office, hwf_time_now());
    assert_true(calibration.summary.memory_latency_seconds.value == 3);
}

static void lesser_results_reach_no_summary_and_replace_no_good_one(void **state)
{
    static const char *const flaws[] = {"'quality': 'disturbed'", "'quality': 'limited'", "'partial': true"};

    for (size_t i = 0; i < HWF_COUNT(flaws); i++) {
        OFFICE struct office *office = office_new(TWO_CORES, NULL);

        assert_int_equal(office_put(office, "{'name': 'fp64_simd', 'value': 50, %s}", flaws[i]), 1);
        assert_true(peak_of(office) == 0);
        assert_int_equal(office_put(office, PEAK, 100), 1);
        assert_int_equal(office_put(office, "{'name': 'fp64_simd', 'value': 50, %s}", flaws[i]), 0);
        assert_true(peak_of(office) == 100);
        assert_int_equal(hwf_results_machine(&office->ledger)->entries.items[0].history.count, 1);
    }
}

static void a_wrong_answer_is_kept_however_busy_the_node_was(void **state)
{
    OFFICE struct office *office = office_new(TWO_CORES, NULL);

    office_put(office, PEAK, 100);
    assert_int_equal(office_put(office, "{'name': 'fp64_simd', 'verified': false, 'quality': 'disturbed'}"), 1);
    assert_int_equal(office_put(office, "{'name': 'fp64_simd', 'value': 50, 'quality': 'disturbed'}"), 0);
    CALIBRATION struct hwf_calibration calibration = office_describe(office, hwf_time_now());
    assert_false(calibration.results.items[0].verified.value);
    assert_false(calibration.summary.fp64_simd_flops_per_second.known);
}

static void the_ridge_point_follows_its_two_figures(void **state)
{
    OFFICE struct office *office = office_new(TWO_CORES, NULL);

    office_put(office, PEAK, 100);
    office_put(office, "{'name': 'memory_triad', 'value': 20}");
    CALIBRATION struct hwf_calibration calibration = office_describe(office, hwf_time_now());
    assert_true(hwf_calibration_find(&calibration, "ridge_point", "node")->value.value == 5);
}

static void a_drop_stays_dated_in_a_bounded_history(void **state)
{
    uint64_t seed = 7;

    for (int drop_day = 1; drop_day < 300; drop_day += 37) {
        struct hwf_cache_entry entry = {.result = {.device = drop_day % 2 ? "node" : "core:0"}};
        bool dated = false;

        for (int day = 0; day < 300; day++) {
            entry.result.value = hwf_number((day < drop_day ? 100 : 80) + (double)(random_next(&seed) % 400) / 100);
            entry.result.measured_at = (struct hwf_time){true, day};
            assert_int_equal(hwf_history_add(&entry), 0);
        }
        const struct hwf_sample *samples = entry.history.items;
        assert_in_range(entry.history.count, 8, 24);
        assert_int_equal(samples[entry.history.count - 4].measured_at.usec, 296);
        for (size_t i = 1; i < entry.history.count; i++)
            dated |= samples[i].measured_at.usec == drop_day && samples[i - 1].measured_at.usec == drop_day - 1;
        assert_true(dated);
        free(entry.history.items);
    }
}

static void two_processes_on_one_directory_lose_nothing(void **state)
{
    OFFICE struct office *daemon = office_new(TWO_CORES, NULL);
    OFFICE struct office *command = office_new(TWO_CORES, daemon->folder);

    office_put(daemon, PEAK, 100);
    office_put(command, PEAK, 101);
    office_put(command, "{'name': 'memory_read', 'value': 20}");
    hwf_results_save(&command->ledger);
    hwf_results_save(&daemon->ledger);
    assert_true(hwf_results_load(&command->ledger));
    assert_false(hwf_results_load(&command->ledger));

    CALIBRATION struct hwf_calibration calibration = office_describe(command, hwf_time_now());
    assert_int_equal(calibration.results.count, 2);
    assert_int_equal(calibration.history.items[0].samples.count, 2);
}

static void a_damaged_cache_is_told_once_and_set_aside(void **state)
{
    OFFICE struct office *office = office_new(TWO_CORES, NULL);

    scratch_write(office->folder, "{\"format\": \"hwfacts-cal", "calibration.json");
    office_update(office);
    office_update(office);
    assert_int_equal(lines_logged(office), 1);
    assert_contains(office->logged.data, "calibration.json: it is damaged");

    office_put(office, PEAK, 100);
    hwf_results_save(&office->ledger);
    assert_true(hwf_root_exists(office->setup.root, "calibration.json.unreadable-1"));
    OFFICE struct office *after = office_new(TWO_CORES, office->folder);
    assert_true(peak_of(after) == 100);
}

static void an_unwritable_directory_is_told_once_and_caught_up_with(void **state)
{
    SCRATCH char *folder = scratch_new();
    HWF_AUTO_FREE char *directory = hwf_text_format("%s/state", folder);

    scratch_write(folder, "a file in the way", "state");
    OFFICE struct office *office = office_new(TWO_CORES, directory);
    for (int value = 1; value <= 3; value++) {
        office_put(office, PEAK, value);
        hwf_results_save(&office->ledger);
    }
    assert_int_equal(lines_logged(office), 1);
    assert_contains(office->logged.data, "kept in memory");
    assert_true(peak_of(office) == 3);

    assert_int_equal(unlink(directory), 0);
    hwf_results_save(&office->ledger);
    OFFICE struct office *after = office_new(TWO_CORES, directory);
    assert_true(peak_of(after) == 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_are_served_after_a_restart_on_the_same_hardware_alone),
        cmocka_unit_test(a_cpu_that_was_offline_for_a_while_loses_nothing),
        cmocka_unit_test(results_go_stale_by_age_and_by_a_clock_that_went_back),
        cmocka_unit_test(new_software_makes_results_stale_but_leaves_them_served),
        cmocka_unit_test(a_gpus_results_follow_its_driver_and_its_identity),
        cmocka_unit_test(results_of_another_method_are_not_served),
        cmocka_unit_test(a_latency_on_small_pages_is_served_but_replaces_no_better_one),
        cmocka_unit_test(lesser_results_reach_no_summary_and_replace_no_good_one),
        cmocka_unit_test(a_wrong_answer_is_kept_however_busy_the_node_was),
        cmocka_unit_test(the_ridge_point_follows_its_two_figures),
        cmocka_unit_test(a_drop_stays_dated_in_a_bounded_history),
        cmocka_unit_test(two_processes_on_one_directory_lose_nothing),
        cmocka_unit_test(a_damaged_cache_is_told_once_and_set_aside),
        cmocka_unit_test(an_unwritable_directory_is_told_once_and_caught_up_with),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
