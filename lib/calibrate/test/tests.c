#include "calibrate/test/tests.h"

bool hwf_tests_take_news(struct hwf_tests *tests, const struct hwf_queue *chosen, const char *gate_reason)
{
    const char *reason = chosen == &tests->screening.base ? gate_reason
                         : chosen == &tests->queue.base   ? "a test comes first"
                                                          : "calibration comes first";
    bool has_news = tests->queue.has_news || tests->screening.has_news;

    if (chosen && tests->screening.settings && tests->screening.settings->screening > 0 &&
        strcmp(reason, tests->wait_reason.message) != 0) {
        hwf_error_set(&tests->wait_reason, "%s", reason);
        has_news = true;
    }
    tests->queue.has_news = tests->screening.has_news = false;
    return has_news;
}

int hwf_tests_describe(const struct hwf_tests *tests, struct hwf_now now, struct hwf_test *ret)
{
    const struct hwf_test *kept = &tests->history.value;
    const struct hwf_test lasting = {.failures = kept->failures, .passes = kept->passes, .screening = kept->screening};
    bool is_under_way = hwf_test_queue_is_running(&tests->queue) && tests->queue.load_started_usec > 0;
    HWF_CLEANUP(hwf_test_clear) struct hwf_test copy = {0};

    int r = is_under_way ? hwf_test_queue_describe(&tests->queue, now, false, ret)
                         : hwf_record_fill(&hwf_test_record, ret, kept);
    if (r >= 0 && is_under_way) {
        r = hwf_record_fill(&hwf_test_record, &copy, &lasting);
        hwf_test_swap_lasting(ret, &copy);
    }
    ret->tests.known = ret->parts.known = ret->problems.known = ret->failures.known = ret->passes.known = true;
    hwf_screening_queue_describe(&tests->screening, tests->wait_reason.message, now, &ret->screening);
    return r;
}

void hwf_tests_stop(struct hwf_tests *tests, struct hwf_now now)
{
    hwf_test_queue_end(&tests->queue, NULL, now);
    if (hwf_test_queue_is_running(&tests->queue))
        hwf_test_queue_conclude(&tests->queue, NULL, now);
    hwf_screening_queue_save(&tests->screening, now);
}

void hwf_tests_clear(struct hwf_tests *tests)
{
    hwf_test_queue_clear(&tests->queue);
    hwf_screening_queue_clear(&tests->screening);
    hwf_test_history_clear(&tests->history);
}
