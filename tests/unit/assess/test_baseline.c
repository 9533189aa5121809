/* The baseline is never lost or silently replaced. */
#include <sys/stat.h>

#include "base/text.h"
#include "watch.h"

static void assert_state_file(const struct watch *watch, const char *name, const char *expected)
{
    HWF_AUTO_FREE char *content = state_file(watch, name);

    assert_string_equal(content ? content : "absent", expected);
}

static size_t times_logged(const struct watch *watch, const char *text)
{
    size_t count = 0;

    for (const char *at = hwf_buffer_text(&watch->logged); (at = strstr(at, text)); at++)
        count++;
    return count;
}

static void it_is_taken_once_the_probes_have_settled(void **state)
{
    WATCH *watch = watch_new();

    watch->settled = false;
    assert_quiet(watch);
    assert_null(hwf_health_checker_baseline(watch->checker));
    assert_state_file(watch, "baseline.json", "absent");

    watch->settled = true;
    assert_quiet(watch);
    assert_int_equal(hwf_health_checker_baseline(watch->checker)->gpus.gpus.count, 2);
}

static int64_t written_at(const struct watch *watch, const char *name)
{
    HWF_AUTO_FREE char *path = hwf_text_format("%s/state/%s", watch->directory, name);
    struct stat status;

    assert_int_equal(stat(path, &status), 0);
    return status.st_mtim.tv_nsec ^ (int64_t)status.st_ino;
}

static void neither_a_fault_nor_a_restart_nor_a_jumping_clock_writes_anything_again(void **state)
{
    WATCH *watch = watch_new();

    measure(watch, "memory_triad", "node", 24e9);
    assert_quiet(watch);
    int64_t baseline_written = written_at(watch, "baseline.json");
    measure_thrice(watch, "memory_triad", "node", 19.123456789e9);
    change(watch, "gpus.gpus.1", NULL);
    judge(watch);
    int64_t findings_written = written_at(watch, "findings.json");

    for (int days = -4000; days < 40; days += 1000) {
        watch->now.usec += days * HWF_DAY / 10;
        restart(watch);
        assert_findings(watch, "critical gpu_missing:" GPU_1 ", warning slow:node");
        assert_int_equal(written_at(watch, "baseline.json"), baseline_written);
        assert_int_equal(written_at(watch, "findings.json"), findings_written);
    }
}

static void an_unreadable_file_is_unknown_and_untouched_until_the_operator_accepts(void **state)
{
    static const char *const contents[] = {
        "{\"format\": \"hwfacts-baseline\", \"format_version\": 1, \"da",
        "{\"format\": \"hwfacts-baseline\", \"format_version\": 2, \"data\": {}}",
        "{\"format\": \"hwfacts-baseline\", \"format_version\": 1, \"data\": {}}",
        "{\"of\": \"another program\"}",
    };

    for (size_t i = 0; i < HWF_COUNT(contents); i++) {
        WATCH *watch = watch_started();
        HWF_AUTO_FREE char *first = state_file(watch, "baseline.json");

        assert_int_equal(accept_baseline(watch, NULL), 0);
        scratch_write(watch->directory, contents[i], "state/baseline.json");
        assert_findings(watch, "unknown baseline_unreadable:baseline");
        restart(watch);
        measure(watch, "memory_triad", "node", 24e9);
        assert_findings(watch, "unknown baseline_unreadable:baseline");
        assert_state_file(watch, "baseline.json", contents[i]);

        assert_int_equal(accept_baseline(watch, NULL), 0);
        assert_quiet(watch);
        assert_state_file(watch, "baseline.json.unreadable-1", contents[i]);
        assert_state_file(watch, "baseline.json.previous", first);
    }
}

static void a_file_that_is_deleted_under_the_daemon_comes_back(void **state)
{
    WATCH *watch = watch_started();
    HWF_AUTO_FREE char *before = state_file(watch, "baseline.json");
    HWF_AUTO_FREE char *path = hwf_text_format("%s/state/baseline.json", watch->directory);

    change(watch, "gpus.gpus.1", NULL);
    assert_int_equal(unlink(path), 0);
    assert_findings(watch, "critical gpu_missing:" GPU_1);
    assert_state_file(watch, "baseline.json", before);
}

static void torn_findings_are_set_aside_and_found_again(void **state)
{
    WATCH *watch = watch_started();

    scratch_write(watch->directory, "{\"form", "state/findings.json");
    change(watch, "gpus.gpus.1", NULL);
    restart(watch);
    assert_findings(watch, "critical gpu_missing:" GPU_1);
    assert_state_file(watch, "findings.json.unreadable-1", "{\"form");
}

static void a_failed_write_is_logged_once_and_retried(void **state)
{
    WATCH *watch = watch_new();
    HWF_AUTO_FREE char *obstacle = hwf_text_format("%s/state", watch->directory);
    struct hwf_error error;

    /* Unlike a mode, this stops root too. */
    scratch_write(watch->directory, "", "state");
    assert_quiet(watch);
    change(watch, "gpus.gpus.1", NULL);
    assert_true(accept_baseline(watch, &error) < 0);
    assert_contains(error.message, "cannot write");
    assert_findings(watch, "critical gpu_missing:" GPU_1);
    assert_findings(watch, "critical gpu_missing:" GPU_1);
    assert_int_equal(times_logged(watch, "baseline.json stays in memory"), 1);

    assert_int_equal(unlink(obstacle), 0);
    judge(watch);
    assert_int_equal(times_logged(watch, "baseline.json is written again"), 1);
    restart(watch);
    assert_findings(watch, "critical gpu_missing:" GPU_1);
}

static void it_works_from_memory_without_a_store(void **state)
{
    WATCH *watch = watch_new();

    hwf_store_free(HWF_TAKE(watch->store));
    restart(watch);
    assert_quiet(watch);
    change(watch, "gpus.gpus.1", NULL);
    assert_findings(watch, "critical gpu_missing:" GPU_1);
    assert_int_equal(accept_baseline(watch, NULL), 0);
    assert_quiet(watch);
}

static struct watch *beside(const struct watch *first)
{
    struct watch *second = watch_new();

    hwf_store_free(second->store);
    second->store = hwf_store_new(hwf_store_directory(first->store));
    second->now = first->now;
    restart(second);
    return second;
}

static void two_processes_share_figures_and_an_acceptance(void **state)
{
    WATCH *daemon = watch_started();
    WATCH *command = beside(daemon);

    assert_quiet(command);
    measure(daemon, "memory_triad", "node", 24e9);
    measure(command, "fp64_simd", "node", 1e12);
    assert_quiet(daemon);
    assert_quiet(command);
    assert_quiet(daemon);
    assert_int_equal(hwf_health_checker_baseline(daemon->checker)->figures.count, 2);

    change(daemon, "gpus.gpus.1", NULL);
    change(command, "gpus.gpus.1", NULL);
    assert_findings(daemon, "critical gpu_missing:" GPU_1);
    assert_int_equal(accept_baseline(command, NULL), 0);
    assert_quiet(daemon);
}

static void a_process_that_was_locked_out_adopts_the_others_baseline(void **state)
{
    WATCH *first = watch_new();
    WATCH *second = beside(first);

    assert_int_equal(hwf_store_lock(first->store, NULL), 0);
    change(second, "gpus.gpus.1", NULL);
    assert_quiet(second);
    hwf_store_unlock(first->store);
    assert_quiet(first);
    HWF_AUTO_FREE char *written = state_file(first, "baseline.json");

    second->now.usec += HWF_HOUR;
    assert_findings(second, "critical gpu_missing:" GPU_1);
    assert_state_file(first, "baseline.json", written);
}

static const char *after_moving(struct watch *watch, const char *hostname, const char *address)
{
    change(watch, "topology.hostname", hostname);
    scratch_write(watch->directory, address, "sys/class/net/eth0/address");
    restart(watch);
    return judge(watch);
}

static void a_cloned_image_is_noticed_and_inherits_no_finding(void **state)
{
    WATCH *watch = watch_new();

    scratch_write(watch->directory, "0123456789abcdef0123456789abcdef\n", "etc/machine-id");
    assert_string_equal(after_moving(watch, "'n1'", "b8:59:9f:00:00:01\n"), "");
    change(watch, "calibration.results.0", "{'name': 'fp64_simd', 'device': 'core:3', 'verified': false}");
    assert_findings(watch, "critical wrong_result:core:3");
    HWF_AUTO_FREE char *before = state_file(watch, "baseline.json");
    assert_null(strstr(before, "0123456789abcdef"));

    change(watch, "calibration.results", "[]");
    change(watch, "gpus.gpus.1", NULL);
    assert_string_equal(after_moving(watch, "'n2'", "b8:59:9f:00:00:02\n"), "unknown baseline_foreign:baseline");
    assert_contains(watch->facts.health.class, "1xnvidia");
    assert_state_file(watch, "baseline.json", before);
    assert_int_equal(accept_baseline(watch, NULL), 0);
    assert_quiet(watch);
}

static void a_new_name_or_a_new_network_card_is_the_same_machine(void **state)
{
    WATCH *watch = watch_new();

    assert_string_equal(after_moving(watch, "'n1'", "b8:59:9f:00:00:01\n"), "");
    assert_string_equal(after_moving(watch, "'rack3-n1'", "b8:59:9f:00:00:01\n"), "");
    assert_string_equal(after_moving(watch, "'N1.example.org'", "b8:59:9f:00:00:02\n"), "");
    assert_string_equal(after_moving(watch, "'localhost'", ""), "");
    assert_string_equal(after_moving(watch, "'n2'", ""), "unknown baseline_foreign:baseline");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_is_taken_once_the_probes_have_settled),
        cmocka_unit_test(neither_a_fault_nor_a_restart_nor_a_jumping_clock_writes_anything_again),
        cmocka_unit_test(an_unreadable_file_is_unknown_and_untouched_until_the_operator_accepts),
        cmocka_unit_test(a_file_that_is_deleted_under_the_daemon_comes_back),
        cmocka_unit_test(torn_findings_are_set_aside_and_found_again),
        cmocka_unit_test(a_failed_write_is_logged_once_and_retried),
        cmocka_unit_test(it_works_from_memory_without_a_store),
        cmocka_unit_test(two_processes_share_figures_and_an_acceptance),
        cmocka_unit_test(a_process_that_was_locked_out_adopts_the_others_baseline),
        cmocka_unit_test(a_cloned_image_is_noticed_and_inherits_no_finding),
        cmocka_unit_test(a_new_name_or_a_new_network_card_is_the_same_machine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
