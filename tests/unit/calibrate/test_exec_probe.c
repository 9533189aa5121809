#include "base/text.h"
#include "calibrate/exec/executor.h"
#include "probe/scripted.h"

#define RESULT(fields) \
    "answer '{\"device\":\"gpu:0000:3b:00.0\",\"unit\":\"seconds\",\"method\":\"cuda-x/1\"," \
    "\"measured_at\":\"2026-01-01T00:00:00Z\"," fields "}'; "
#define GOOD RESULT("\"name\":\"launch_latency\",\"value\":5e-6,\"verified\":true")

#define TESTED(fields) "answer '[{\"subject\":\"gpu:0000:3b:00.0\",\"checks\":9," fields "}]'; "
#define PASSED TESTED("\"name\":\"gpu_memory\",\"verdict\":\"pass\"")
#define FAILED TESTED("\"name\":\"gpu_memory\",\"verdict\":\"fail\",\"message\":\"a bit\"")

struct heard {
    struct hwf_running_step running;
    struct hwf_executor *executor;
    bool done;
    enum hwf_step_status outcome;
    struct hwf_error detail;
    size_t count;             /* of results that say something */
    enum hwf_verdict verdict; /* of the last report */
};

static void on_report(struct hwf_running_step *running, struct hwf_step_report *report)
{
    struct heard *heard = (struct heard *)running;

    assert_false(heard->done);
    HWF_EACH(result, report->results)
        heard->count += result->verified.known;
    heard->verdict = report->tests.count > 0 ? report->tests.items->verdict : HWF_VERDICT_UNKNOWN;
    heard->outcome = report->status;
    heard->detail = report->reason;
    heard->done = report->status != HWF_STEP_RUNNING;
    if (heard->done)
        heard->executor->free(heard->executor);
}

static int start(struct scripted *scripted, const char *script, struct heard *heard)
{
    static char *names[] = {"launch_latency", "spmv"};
    struct hwf_step step = {
        .yield = true,
        .device = {"gpu:0000:3b:00.0"},
        .accelerator = {.device = "gpu:0000:3b:00.0", .backend = "cuda", .benchmarks = {names, 2, .known = true}}};

    *heard = (struct heard){{step, .report = on_report}, hwf_probe_executor_new(scripted->prober)};
    scripted_write(scripted, script);
    int r = heard->executor->start(heard->executor, &heard->running, NULL);
    if (r < 0)
        heard->executor->free(heard->executor);
    return r;
}

static struct heard run(struct scripted *scripted, const char *script)
{
    struct heard heard = {0};

    assert_int_equal(start(scripted, script, &heard), 0);
    RUN_UNTIL(scripted, heard.done);
    return heard;
}

static void the_probe_is_asked_for_the_benchmarks_of_the_step(void **state)
{
    struct heard heard = run(*state, "case $arguments in *'\"benchmarks\":[\"launch_latency\",\"spmv\"]'*"
                                     "'\"yielding\":true'*) " GOOD "esac; end 0");

    assert_int_equal(heard.outcome, HWF_STEP_DONE);
    assert_int_equal(heard.count, 1);
}

static void what_was_finished_is_kept_when_it_yields_or_crashes(void **state)
{
    struct heard yielded = run(*state, GOOD "end -16 taken"), crashed = run(*state, GOOD "kill -KILL $$");

    assert_int_equal(yielded.outcome, HWF_STEP_BUSY);
    assert_string_equal(yielded.detail.message, "taken");
    assert_int_equal(crashed.outcome, HWF_STEP_FAILED);
    assert_int_equal(yielded.count + crashed.count, 2);
}

static void an_invalid_reply_is_a_failure_and_never_a_result(void **state)
{
    static const char *const scripts[] = {
        "answer 7; end 0",
        RESULT("\"name\":\"fp32_simd\",\"value\":1,\"verified\":true") "end 0",
        RESULT("\"name\":\"spmv\",\"value\":-1,\"verified\":true") "end 0",
        RESULT("\"name\":\"spmv\",\"value\":1,\"verified\":false") "end 0",
        RESULT("\"name\":\"spmv\"") "end 0",
    };

    for (size_t i = 0; i < HWF_COUNT(scripts); i++) {
        struct heard heard = run(*state, scripts[i]);
        assert_int_equal(heard.outcome, HWF_STEP_FAILED);
        assert_int_equal(heard.count, 0);
    }
}

static void a_cancelled_measurement_is_not_heard_of_again(void **state)
{
    struct scripted *scripted = *state;
    struct heard cancelled = {0};

    assert_int_equal(start(scripted, GOOD "end 0", &cancelled), 0);
    cancelled.executor->cancel(cancelled.executor, &cancelled.running);
    assert_int_equal(run(scripted, GOOD "end 0").count, 1);
    assert_int_equal(cancelled.outcome, HWF_STEP_CANCELLED);
}

static void an_inhibit_is_no_failure(void **state)
{
    struct scripted *scripted = *state;
    struct heard heard = {0};

    assert_int_equal(start(scripted, "exec sleep 600", &heard), 0);
    hwf_prober_inhibit(scripted->prober, true);
    RUN_UNTIL(scripted, heard.done);
    assert_int_equal(heard.outcome, HWF_STEP_BUSY);
    assert_int_equal(start(scripted, "end 0", &heard), -EBUSY);
}

static void start_test(struct scripted *scripted, const char *script, struct heard *heard)
{
    struct hwf_step step = {.tests = 1U << HWF_TEST_GPU_MEMORY,
                            .seed = 7,
                            .accelerator = {.device = "gpu:0000:3b:00.0", .backend = "cuda"}};

    *heard = (struct heard){{step, .report = on_report}, hwf_probe_executor_new(scripted->prober)};
    scripted_write(scripted, script);
    assert_int_equal(heard->executor->start(heard->executor, &heard->running, NULL), 0);
}

static void the_last_report_of_a_test_has_its_last_valid_answer_however_it_ended(void **state)
{
    static const struct {
        const char *script;
        enum hwf_step_status outcome;
        enum hwf_verdict verdict;
    } cases[] = {
        {"case $operation$arguments in test*'\"tests\":[\"gpu_memory\"],\"seed\":7'*) " PASSED "esac; end 0",
         HWF_STEP_DONE, HWF_VERDICT_PASS},
        {PASSED FAILED "end -16 taken", HWF_STEP_BUSY, HWF_VERDICT_FAIL},
        {FAILED "kill -KILL $$", HWF_STEP_FAILED, HWF_VERDICT_FAIL},
        {FAILED "answer 7; end 0", HWF_STEP_FAILED, HWF_VERDICT_FAIL},
        {TESTED("\"name\":\"gpu_matrix\",\"verdict\":\"pass\"") "end 0", HWF_STEP_FAILED, HWF_VERDICT_UNKNOWN},
        {"end 0", HWF_STEP_FAILED, HWF_VERDICT_UNKNOWN},
    };

    for (size_t i = 0; i < HWF_COUNT(cases); i++) {
        struct heard heard;

        start_test(*state, cases[i].script, &heard);
        RUN_UNTIL(*state, heard.done);
        assert_int_equal(heard.outcome, cases[i].outcome);
        assert_int_equal(heard.verdict, cases[i].verdict);
    }
}

static void a_cancelled_test_keeps_its_failure(void **state)
{
    struct heard heard;

    start_test(*state, FAILED "exec sleep 600", &heard);
    RUN_UNTIL(*state, heard.verdict == HWF_VERDICT_FAIL);
    heard.executor->cancel(heard.executor, &heard.running);
    assert_int_equal(heard.outcome, HWF_STEP_CANCELLED);
    assert_int_equal(heard.verdict, HWF_VERDICT_FAIL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPTED_TEST(the_probe_is_asked_for_the_benchmarks_of_the_step),
        SCRIPTED_TEST(what_was_finished_is_kept_when_it_yields_or_crashes),
        SCRIPTED_TEST(an_invalid_reply_is_a_failure_and_never_a_result),
        SCRIPTED_TEST(a_cancelled_measurement_is_not_heard_of_again),
        SCRIPTED_TEST(an_inhibit_is_no_failure),
        SCRIPTED_TEST(the_last_report_of_a_test_has_its_last_valid_answer_however_it_ended),
        SCRIPTED_TEST(a_cancelled_test_keeps_its_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
