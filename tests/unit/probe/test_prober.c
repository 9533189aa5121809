#include "base/text.h"
#include "probe/backends.h"
#include "scripted.h"

#define AWAKE "{'pci_address': '0000:3b:00.0', 'vendor': 'nvidia', 'driver': 'nvidia', 'suspended': false}"
#define ASLEEP "{'pci_address': '0000:3b:00.0', 'vendor': 'nvidia', 'driver': 'nvidia', 'suspended': true}"

/* Each back end notes each operation, and does what its file says; without one it is absent. */
static void use_files(struct scripted *scripted)
{
    scripted_write(scripted,
                   "echo >> $backend.$operation; if [ -e $backend ]; then . ./$backend; else end -19 none; fi");
}

static void answer_with(struct scripted *scripted, const char *backend, const char *gpus)
{
    HWF_AUTO_JSON json_t *answer = json_literal("{'gpus': [%s]}", gpus);
    HWF_AUTO_FREE char *text = json_dumps(answer, 0);
    HWF_AUTO_FREE char *script = hwf_text_format("answer '%s'; end 0", text);

    scratch_write(scripted->directory, script, "%s", backend);
}

/* Returns the joined facts once all probes are done. */
static struct hwf_facts refresh(struct scripted *scripted, const char *discovered, bool force)
{
    struct hwf_facts facts = facts_literal("{'gpus': {'gpus': [%s]}}", discovered);

    hwf_prober_refresh(scripted->prober, &facts, force);
    RUN_UNTIL(scripted, !hwf_prober_busy(scripted->prober));
    assert_int_equal(hwf_prober_merge(scripted->prober, &facts), 0);
    return facts;
}

static void refresh_and_expect_runs(struct scripted *scripted, const char *discovered, bool force, size_t nvml,
                                    size_t cuda, size_t hip)
{
    struct hwf_facts facts = refresh(scripted, discovered, force);

    hwf_facts_clear(&facts);
    assert_int_equal(scripted_lines(scripted, "nvml.describe"), nvml);
    assert_int_equal(scripted_lines(scripted, "cuda.describe"), cuda);
    assert_int_equal(scripted_lines(scripted, "hip.describe"), hip);
}

static void only_nvml_is_described_again_until_the_hardware_changes(void **state)
{
    struct scripted *scripted = *state;

    use_files(scripted);
    answer_with(scripted, "nvml", "{'pci_address': '0000:3b:00.0'}");
    answer_with(scripted, "cuda", "{'pci_address': '0000:3b:00.0'}");
    assert_false(hwf_prober_settled(scripted->prober));
    refresh_and_expect_runs(scripted, AWAKE, false, 1, 1, 1);
    assert_true(hwf_prober_settled(scripted->prober));
    assert_int_equal(scripted->changes, 4);
    refresh_and_expect_runs(scripted, AWAKE, false, 1, 1, 1);

    scripted->settings.interval_usec = 0;
    refresh_and_expect_runs(scripted, AWAKE, false, 1, 1, 1);
    scripted->settings.cpu_share = 0;
    refresh_and_expect_runs(scripted, AWAKE, false, 2, 1, 1);
    refresh_and_expect_runs(scripted, AWAKE, true, 3, 2, 2);
    refresh_and_expect_runs(scripted, AWAKE ", {'pci_address': '0000:5e:00.0'}", false, 4, 3, 3);

    answer_with(scripted, "nvml", "{'pci_address': '0000:3b:00.0', 'partitions': [{}]}");
    refresh_and_expect_runs(scripted, AWAKE ", {'pci_address': '0000:5e:00.0'}", false, 5, 4, 4);
}

static void a_sleeping_gpu_is_described_once_and_then_left_asleep(void **state)
{
    struct scripted *scripted = *state;

    use_files(scripted);
    answer_with(scripted, "nvml", "{'pci_address': '0000:3b:00.0', 'model': 'T1000'}");
    refresh_and_expect_runs(scripted, ASLEEP, false, 1, 1, 1);
    refresh_and_expect_runs(scripted, ASLEEP, true, 1, 1, 2);
    assert_int_equal(scripted_lines(scripted, "opencl.describe"), 1);

    HWF_AUTO_FACTS struct hwf_facts facts = refresh(scripted, ASLEEP, false);
    assert_string_equal(facts.gpus.gpus.items[0].model, "T1000");
    assert_string_equal(facts.gpus.backends.items[0].detail, "not asked again while the GPU at 0000:3b:00.0 sleeps");
    refresh_and_expect_runs(scripted, AWAKE, false, 2, 2, 2);
}

static void the_last_good_answer_outlives_each_kind_of_failure(void **state)
{
    static const char *const failures[] = {
        "exit 1",
        "end -5 broken",
        "answer 5; end 0",
        "end 0",
        "answer '{\"gpus\": []}'; kill -KILL $$",
        "answer '{\"gpus\": [{\"pci_address\": \"../../etc\"}]}'; end 0",
        "answer '{\"gpus\": [{\"memory_bytes\": \"much\"}]}'; end 0",
    };
    struct scripted *scripted = *state;

    use_files(scripted);
    answer_with(scripted, "nvml", "{'pci_address': '0000:3b:00.0', 'model': 'T1000'}");
    HWF_AUTO_FACTS struct hwf_facts good = refresh(scripted, "", false);
    for (size_t i = 0; i < HWF_COUNT(failures); i++) {
        scratch_write(scripted->directory, failures[i], "nvml");
        HWF_AUTO_FACTS struct hwf_facts facts = refresh(scripted, "", true);
        const struct hwf_backend *nvml = &facts.gpus.backends.items[0];

        assert_int_equal(nvml->status, HWF_BACKEND_FAILED);
        assert_int_equal(nvml->observed_at.usec, good.gpus.backends.items[0].observed_at.usec);
        assert_int_equal(facts.gpus.gpus.count, 1);
        assert_string_equal(facts.gpus.gpus.items[0].model, "T1000");
    }
}

static void a_gpu_that_left_the_bus_is_gone_whatever_an_old_answer_says(void **state)
{
    struct scripted *scripted = *state;

    use_files(scripted);
    answer_with(scripted, "cuda", "{'pci_address': '0000:3b:00.0'}");
    refresh_and_expect_runs(scripted, AWAKE, false, 1, 1, 1);
    scratch_write(scripted->directory, "exit 1", "cuda");

    HWF_AUTO_FACTS struct hwf_facts facts = refresh(scripted, "", false);
    assert_int_equal(facts.gpus.gpus.count, 0);
}

static void back_ends_that_were_not_asked_say_why(void **state)
{
    struct scripted *scripted = *state;
    HWF_AUTO_FACTS struct hwf_facts recorded = {0};

    use_files(scripted);
    hwf_strings_add(&scripted->settings.skip, "hip");
    hwf_prober_inhibit(scripted->prober, true);
    HWF_AUTO_FACTS struct hwf_facts facts = refresh(scripted, "", true);
    assert_int_equal(facts.gpus.backends.items[0].status, HWF_BACKEND_PENDING);
    assert_contains(facts.gpus.backends.items[0].detail, "inhibit file");
    assert_contains(facts.gpus.backends.items[2].detail, "[probe] skip");
    assert_false(facts.opencl.platforms.known);

    hwf_prober_inhibit(scripted->prober, false);
    RUN_UNTIL(scripted, hwf_prober_settled(scripted->prober));
    assert_int_equal(scripted_lines(scripted, "nvml.describe"), 1);
    assert_int_equal(scripted_lines(scripted, "hip.describe"), 0);

    assert_int_equal(hwf_prober_merge(NULL, &recorded), 0);
    assert_int_equal(recorded.gpus.backends.count, 4);
    assert_contains(recorded.gpus.backends.items[3].detail, "recorded machine");
}

static void failures_and_cost_set_the_pause(void **state)
{
    static const struct {
        enum hwf_backend_id backend;
        struct hwf_backend_history history;
        int64_t seconds;
    } cases[] = {
        {HWF_NVML, {HWF_BACKEND_OK, 0, 10 * HWF_MSEC}, 270},
        {HWF_NVML, {HWF_BACKEND_ABSENT, 0, HWF_MSEC}, 54 * 60},
        {HWF_NVML, {HWF_BACKEND_ABSENT, 0, HWF_MSEC, .has_gpus = true}, 270},
        {HWF_CUDA, {HWF_BACKEND_FAILED, 1, HWF_SECOND}, 1},
        {HWF_CUDA, {HWF_BACKEND_TIMEOUT, 3, HWF_SECOND}, 20},
        {HWF_HIP, {HWF_BACKEND_OK, 0, HWF_SECOND}, 77760},
        {HWF_HIP, {HWF_BACKEND_FAILED, 4000000000, HWF_SECOND}, 270},
        {HWF_OPENCL, {HWF_BACKEND_FAILED, 6, HWF_MSEC}, 9 * 60},
        {HWF_OPENCL, {HWF_BACKEND_FAILED, 6, HWF_SECOND}, 75 * 60},
        {HWF_OPENCL, {HWF_BACKEND_FAILED, 4000000000, HWF_MSEC}, 216 * 60},
    };
    const struct scripted *scripted = *state;

    for (size_t i = 0; i < HWF_COUNT(cases); i++)
        assert_int_equal(
            hwf_backend_pause_usec(&hwf_backend_kinds[cases[i].backend], &cases[i].history, &scripted->settings) /
                HWF_SECOND,
            cases[i].seconds);
}

/* When the probes have told, FAILURES times in a row, of a library that fails from FROM until UNTIL; or, for 0, of its
 * repair. */
static int64_t time_of_news(const struct scripted *scripted, enum hwf_backend_id backend, int64_t cost_usec,
                            int64_t from_usec, int64_t until_usec, int64_t failures)
{
    struct hwf_backend_history history = {.cpu_usec = cost_usec, .has_gpus = true};

    for (int64_t now = 0;;) {
        bool fails = now >= from_usec && now < until_usec;

        history.status = fails ? HWF_BACKEND_FAILED : HWF_BACKEND_OK;
        history.failures = fails ? history.failures + 1 : 0;
        if (history.failures == failures && now >= from_usec)
            return now + cost_usec;
        now += HWF_MAX(cost_usec, hwf_backend_pause_usec(&hwf_backend_kinds[backend], &history, &scripted->settings));
    }
}

/* Eight GPUs without persistence mode take seconds. */
static void a_fault_and_its_repair_show_within_five_minutes_whatever_a_probe_costs(void **state)
{
    for (enum hwf_backend_id backend = HWF_NVML; backend <= HWF_CUDA; backend++)
        for (int64_t cost = 10 * HWF_MSEC; cost <= 10 * HWF_SECOND; cost *= 10)
            for (int64_t from = 1; from < HWF_HOUR; from += 7 * HWF_SECOND) {
                int64_t until = 10 * HWF_MINUTE + 3 * from;

                assert_in_range(time_of_news(*state, backend, cost, from, until, 2) - from, 0, 5 * HWF_MINUTE);
                assert_in_range(time_of_news(*state, backend, cost, from, until, 0) - until, 0, 5 * HWF_MINUTE);
            }
}

static void the_libraries_are_asked_without_a_refresh(void **state)
{
    struct scripted *scripted = *state;

    use_files(scripted);
    answer_with(scripted, "nvml", "{'pci_address': '0000:3b:00.0'}");
    answer_with(scripted, "cuda", "{'pci_address': '0000:3b:00.0'}");
    scripted->settings.interval_usec = HWF_MSEC;
    scripted->settings.cpu_share = 0;
    HWF_AUTO_FACTS struct hwf_facts facts = facts_literal("{}");
    hwf_prober_refresh(scripted->prober, &facts, false);
    RUN_UNTIL(scripted, scripted_lines(scripted, "nvml.describe") > 2 && scripted_lines(scripted, "cuda.check") > 1);
    assert_int_equal(scripted_lines(scripted, "cuda.describe"), 1);
}

static void a_storm_of_events_gives_one_look(void **state)
{
    struct scripted *scripted = *state;

    use_files(scripted);
    answer_with(scripted, "nvml", "{'pci_address': '0000:3b:00.0'}");
    refresh_and_expect_runs(scripted, AWAKE, false, 1, 1, 1);
    hwf_prober_look_again(scripted->prober);
    refresh_and_expect_runs(scripted, AWAKE, false, 2, 1, 1);
    for (int i = 0; i < 1000; i++)
        hwf_prober_look_again(scripted->prober);
    assert_false(hwf_prober_busy(scripted->prober));
}

#define SECOND "{'pci_address': '0000:5e:00.0', 'vendor': 'nvidia', 'driver': 'nvidia'}"

static void a_gpu_is_unlisted_only_by_an_answer_that_could_have_had_it(void **state)
{
    struct scripted *scripted = *state;

    use_files(scripted);
    answer_with(scripted, "nvml", "{'pci_address': '0000:3b:00.0'}");
    refresh_and_expect_runs(scripted, AWAKE, false, 1, 1, 1);

    HWF_AUTO_FACTS struct hwf_facts early = facts_literal("{'gpus': {'gpus': [" AWAKE ", " SECOND "]}}");
    hwf_prober_refresh(scripted->prober, &early, false);
    assert_int_equal(hwf_prober_merge(scripted->prober, &early), 0);
    assert_true(early.gpus.gpus.items[0].listed.value);
    assert_false(early.gpus.gpus.items[1].listed.known);

    HWF_AUTO_FACTS struct hwf_facts late = refresh(scripted, AWAKE ", " SECOND, false);
    assert_true(late.gpus.gpus.items[1].listed.known && !late.gpus.gpus.items[1].listed.value);

    scratch_write(scripted->directory, "answer '{\"gpus\": [], \"may_hide_gpus\": true}'; end 0", "nvml");
    HWF_AUTO_FACTS struct hwf_facts hidden = refresh(scripted, AWAKE ", " SECOND, true);
    assert_false(hidden.gpus.gpus.items[1].listed.known);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPTED_TEST(only_nvml_is_described_again_until_the_hardware_changes),
        SCRIPTED_TEST(a_sleeping_gpu_is_described_once_and_then_left_asleep),
        SCRIPTED_TEST(the_last_good_answer_outlives_each_kind_of_failure),
        SCRIPTED_TEST(a_gpu_that_left_the_bus_is_gone_whatever_an_old_answer_says),
        SCRIPTED_TEST(back_ends_that_were_not_asked_say_why),
        SCRIPTED_TEST(failures_and_cost_set_the_pause),
        SCRIPTED_TEST(a_fault_and_its_repair_show_within_five_minutes_whatever_a_probe_costs),
        SCRIPTED_TEST(the_libraries_are_asked_without_a_refresh),
        SCRIPTED_TEST(a_storm_of_events_gives_one_look),
        SCRIPTED_TEST(a_gpu_is_unlisted_only_by_an_answer_that_could_have_had_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
