#include "base/clock.h"
#include "base/text.h"
#include "made_up.h"

#define PEAK "{'name': 'fp64_simd', 'value': %d}"
#define LATENCY "{'name': 'memory_latency', 'value': %d, 'method': 'pointer-chase%s/1', 'quality': '%s'}"

/* 0 for none. */
static double peak_of(const struct fixture *fixture)
{
    CALIBRATION struct hwf_calibration calibration = fixture_describe(fixture, hwf_time_now());

    return calibration.summary.fp64_simd_flops_per_second.value;
}

static enum hwf_quality quality_at(const struct fixture *fixture, int64_t later_usec)
{
    struct hwf_time then = {true, hwf_time_now().usec + later_usec};
    CALIBRATION struct hwf_calibration calibration = fixture_describe(fixture, then);

    assert_int_equal(calibration.results.count, 1);
    return calibration.results.items[0].quality;
}

static size_t lines_logged(const struct fixture *fixture)
{
    size_t lines = 0;

    for (const char *text = hwf_buffer_text(&fixture->logged); *text; text++)
        lines += *text == '\n';
    return lines;
}

static void results_are_served_after_a_restart_on_the_same_hardware_alone(void **state)
{
    FIXTURE struct fixture *before = fixture_new(TWO_CORES, NULL);

    fixture_put(before, PEAK, 100);
    fixture_save(before);
    FIXTURE struct fixture *after = fixture_new(TWO_CORES, before->folder);
    assert_true(peak_of(after) == 100);

    after->facts.topology.memory_bytes.value -= 300 * HWF_MIB;
    after->facts.topology.installed_memory_bytes = hwf_integer(128 * HWF_GIB);
    fixture_update(after);
    assert_true(peak_of(after) == 100);
    after->facts.topology.memory_bytes.value -= 8 * HWF_GIB;
    fixture_update(after);
    assert_true(peak_of(after) == 0);
}

static void a_cpu_that_was_offline_for_a_while_loses_nothing(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new(TWO_CORES, NULL);

    fixture_put(fixture, PEAK, 100);
    fixture->facts.topology.cores.count--;
    fixture_update(fixture);
    assert_true(peak_of(fixture) == 0);
    fixture_put(fixture, PEAK, 50);
    fixture->facts.topology.cores.count++;
    fixture_update(fixture);
    assert_true(peak_of(fixture) == 100);
}

static void results_go_stale_by_age_and_by_a_clock_that_went_back(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new(TWO_CORES, NULL);

    fixture_put(fixture, PEAK, 100);
    assert_int_equal(quality_at(fixture, 6 * HWF_DAY), HWF_QUALITY_GOOD);
    assert_int_equal(quality_at(fixture, 8 * HWF_DAY), HWF_QUALITY_STALE);
    assert_int_equal(quality_at(fixture, -HWF_MINUTE), HWF_QUALITY_GOOD);
    assert_int_equal(quality_at(fixture, -HWF_DAY), HWF_QUALITY_STALE);
    fixture_set(fixture, "max-age", "0");
    assert_int_equal(quality_at(fixture, 900 * HWF_DAY), HWF_QUALITY_GOOD);
}

static void new_software_makes_results_stale_but_leaves_them_served(void **state)
{
    for (int which = 0; which < 4; which++) {
        FIXTURE struct fixture *fixture = fixture_new(TWO_CORES, NULL);
        struct hwf_system *system = &fixture->facts.devices.system;
        char **texts[] = {&system->kernel, &system->microcode, &system->bios_version,
                          &fixture->facts.topology.hostname};

        fixture_put(fixture, PEAK, 100);
        hwf_text_set(texts[which], "another");
        fixture_update(fixture);
        assert_int_equal(quality_at(fixture, 0), HWF_QUALITY_STALE);
        assert_true(peak_of(fixture) == 100);
    }
}

static void a_gpus_results_follow_its_driver_and_its_identity(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new(TWO_CORES, NULL);
    struct hwf_gpu *gpu = HWF_LIST_ADD(fixture->facts.gpus.gpus);

    *gpu = (struct hwf_gpu){strdup("0000:3b:00.0"), .uuid = strdup("a"), .driver_version = strdup("550")};
    fixture_update(fixture);
    fixture_put(fixture, "{'name': 'fp32_simd', 'device': 'gpu:0000:3b:00.0', 'value': 5}");
    assert_int_equal(quality_at(fixture, 0), HWF_QUALITY_GOOD);
    hwf_text_set(&gpu->driver_version, "560");
    fixture_update(fixture);
    assert_int_equal(quality_at(fixture, 0), HWF_QUALITY_STALE);
    hwf_text_set(&gpu->uuid, "b");
    fixture_update(fixture);
    CALIBRATION struct hwf_calibration calibration = fixture_describe(fixture, hwf_time_now());
    assert_int_equal(calibration.results.count, 0);
}

static void results_of_another_method_are_not_served(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new(TWO_CORES, NULL);

    fixture_put(fixture, "{'name': 'fp64_simd', 'value': 100, 'method': 'abacus/0'}");
    assert_true(peak_of(fixture) == 0);
}

static void a_latency_on_small_pages_is_served_but_replaces_no_better_one(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new(TWO_CORES, NULL);

    assert_int_equal(fixture_put(fixture, LATENCY, 2, "", "good"), 1);
    assert_int_equal(fixture_put(fixture, LATENCY, 9, "-small-pages", "disturbed"), 0);
    assert_int_equal(fixture_put(fixture, LATENCY, 3, "-small-pages", "good"), 1);
    CALIBRATION struct hwf_calibration calibration = fixture_describe(fixture, hwf_time_now());
    assert_true(calibration.summary.memory_latency_seconds.value == 3);
}

static void lesser_results_reach_no_summary_and_replace_no_good_one(void **state)
{
    static const char *const flaws[] = {"'quality': 'disturbed'", "'quality': 'limited'", "'partial': true"};

    for (size_t i = 0; i < HWF_COUNT(flaws); i++) {
        FIXTURE struct fixture *fixture = fixture_new(TWO_CORES, NULL);

        assert_int_equal(fixture_put(fixture, "{'name': 'fp64_simd', 'value': 50, %s}", flaws[i]), 1);
        assert_true(peak_of(fixture) == 0);
        assert_int_equal(fixture_put(fixture, PEAK, 100), 1);
        assert_int_equal(fixture_put(fixture, "{'name': 'fp64_simd', 'value': 50, %s}", flaws[i]), 0);
        assert_true(peak_of(fixture) == 100);
        assert_int_equal(hwf_results_machine(&fixture->results)->entries.items[0].history.count, 1);
    }
}

static void a_wrong_answer_is_kept_however_busy_the_node_was(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new(TWO_CORES, NULL);

    fixture_put(fixture, PEAK, 100);
    assert_int_equal(fixture_put(fixture, "{'name': 'fp64_simd', 'verified': false, 'quality': 'disturbed'}"), 1);
    assert_int_equal(fixture_put(fixture, "{'name': 'fp64_simd', 'value': 50, 'quality': 'disturbed'}"), 0);
    CALIBRATION struct hwf_calibration calibration = fixture_describe(fixture, hwf_time_now());
    assert_false(calibration.results.items[0].verified.value);
    assert_false(calibration.summary.fp64_simd_flops_per_second.known);
}

static void the_ridge_point_follows_its_two_figures(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new(TWO_CORES, NULL);

    fixture_put(fixture, PEAK, 100);
    fixture_put(fixture, "{'name': 'memory_triad', 'value': 20}");
    CALIBRATION struct hwf_calibration calibration = fixture_describe(fixture, hwf_time_now());
    assert_true(hwf_calibration_find(&calibration, "ridge_point", "node")->value.value == 5);
}

static void a_figure_reads_back_with_every_digit(void **state)
{
    FIXTURE struct fixture *before = fixture_new(TWO_CORES, NULL);
    fixture_put(before, "{'name': 'fp64_simd', 'value': 0.33333333333333331}");
    fixture_save(before);

    FIXTURE struct fixture *after = fixture_new(TWO_CORES, before->folder);
    assert_true(peak_of(after) == 1.0 / 3);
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
    FIXTURE struct fixture *daemon = fixture_new(TWO_CORES, NULL);
    FIXTURE struct fixture *command = fixture_new(TWO_CORES, daemon->folder);

    fixture_put(daemon, PEAK, 100);
    fixture_put(command, PEAK, 101);
    fixture_put(command, "{'name': 'memory_read', 'value': 20}");
    fixture_save(command);
    fixture_save(daemon);
    command->loads = 0;
    fixture_update(command);
    fixture_update(command);
    assert_int_equal(command->loads, 1);

    CALIBRATION struct hwf_calibration calibration = fixture_describe(command, hwf_time_now());
    assert_int_equal(calibration.results.count, 2);
    assert_int_equal(calibration.history.items[0].samples.count, 2);
}

static void a_damaged_cache_is_told_once_and_set_aside(void **state)
{
    FIXTURE struct fixture *fixture = fixture_new(TWO_CORES, NULL);

    scratch_write(fixture->folder, "{\"format\": \"hwfacts-cal", "calibration.json");
    fixture_update(fixture);
    fixture_update(fixture);
    assert_int_equal(lines_logged(fixture), 1);
    assert_contains(fixture->logged.data, "calibration.json: it is damaged");

    fixture_put(fixture, PEAK, 100);
    fixture_save(fixture);
    assert_true(hwf_root_exists(fixture->root, "calibration.json.unreadable-1"));
    FIXTURE struct fixture *after = fixture_new(TWO_CORES, fixture->folder);
    assert_true(peak_of(after) == 100);
}

static void an_unwritable_directory_is_told_once_and_caught_up_with(void **state)
{
    SCRATCH char *folder = scratch_new();
    HWF_AUTO_FREE char *directory = hwf_text_format("%s/state", folder);

    scratch_write(folder, "a file in the way", "state");
    FIXTURE struct fixture *fixture = fixture_new(TWO_CORES, directory);
    for (int value = 1; value <= 3; value++) {
        fixture_put(fixture, PEAK, value);
        fixture_save(fixture);
    }
    assert_int_equal(lines_logged(fixture), 1);
    assert_contains(fixture->logged.data, "calibration.json stays in memory");
    assert_true(peak_of(fixture) == 3);

    assert_int_equal(unlink(directory), 0);
    fixture_save(fixture);
    FIXTURE struct fixture *after = fixture_new(TWO_CORES, directory);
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
        cmocka_unit_test(a_figure_reads_back_with_every_digit),
        cmocka_unit_test(a_drop_stays_dated_in_a_bounded_history),
        cmocka_unit_test(two_processes_on_one_directory_lose_nothing),
        cmocka_unit_test(a_damaged_cache_is_told_once_and_set_aside),
        cmocka_unit_test(an_unwritable_directory_is_told_once_and_caught_up_with),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
