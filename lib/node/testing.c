#include "node/testing.h"

#include "base/text.h"
#include "probe/backends.h"

void hwf_testing_clear(struct hwf_testing *testing)
{
    free(testing->start.throttled_msec.items);
    hwf_strings_clear(&testing->asked.devices);
    hwf_strings_clear(&testing->tried);
}

static void note_tried(struct hwf_testing *testing, const struct hwf_strings *devices)
{
    HWF_EACH(device, *devices)
        hwf_strings_add_unique(&testing->tried, *device);
}

static int start(struct hwf_testing *testing, struct hwf_test_request request, bool automatic, struct hwf_error *error)
{
    const struct hwf_test *last = &hwf_scheduler_test_queue(testing->scheduler)->run;
    const struct hwf_config *config = testing->config;

    if (request.cancel && last->automatic)
        note_tried(testing, &last->devices);
    if (request.max_memory_bytes == 0)
        request.max_memory_bytes =
            config->test.max_memory_bytes > 0 ? config->test.max_memory_bytes : config->calibration.max_memory_bytes;
    int r = hwf_scheduler_request_test(testing->scheduler, &request, automatic, error);
    if (r < 0 || request.cancel)
        return r;
    testing->is_looking = false;
    return hwf_run_start_take(&testing->start, testing->readings, testing->events) < 0 ? HWF_NO_MEMORY(error) : 0;
}

int hwf_testing_request(struct hwf_testing *testing, const struct hwf_test_request *request, struct hwf_error *error)
{
    return start(testing, *request, false, error);
}

/* A GPU that is in use, or whose library is still to come up, gets a run of its own later. */
static bool is_ready(const struct hwf_testing *testing, const char *device)
{
    HWF_CLEANUP(hwf_accelerator_clear) struct hwf_accelerator accelerator = {0};

    if (hwf_strings_contain(&testing->tried, device) ||
        hwf_was_tested_in_boot(testing->facts, device, testing->readings->boot_id))
        return false;
    return hwf_part_of(device).class->on_host ||
           (testing->config->calibration.accelerators &&
            hwf_accelerator_find(testing->facts, device, &accelerator, NULL) >= 0 &&
            hwf_accelerator_can_test(&accelerator) && !accelerator.busy.value);
}

void hwf_testing_start_due(struct hwf_testing *testing)
{
    struct hwf_due_tests due = {.seconds = testing->asked.seconds};
    HWF_AUTO_STRINGS struct hwf_strings ready = {0};
    struct hwf_error error;

    if (testing->config->test.after_boot_usec == 0 || !testing->events->events.known ||
        hwf_test_queue_is_running(hwf_scheduler_test_queue(testing->scheduler)))
        return;
    HWF_EACH(device, testing->asked.devices)
        hwf_strings_add(&due.devices, *device);
    hwf_due_tests_after_boot(&due, testing->facts, testing->events, testing->readings->boot_id);
    HWF_EACH(device, due.devices)
        if (is_ready(testing, *device))
            hwf_strings_add(&ready, *device);
    hwf_strings_clear(&due.devices);
    if (ready.count == 0)
        return;

    const struct hwf_test_request request = {
        .devices = ready,
        .duration_usec =
            HWF_MAX(testing->config->test.after_boot_usec, (int64_t)fmin(due.seconds * HWF_SECOND, HWF_DAY))};
    if (start(testing, request, true, &error) >= 0) {
        hwf_log(testing->log, LOG_INFO, "%s%s had a fault, and will be tested for %s once the node is idle",
                ready.items[0], ready.count > 1 ? ", among others," : "",
                hwf_format_duration(request.duration_usec).text);
        return;
    }
    hwf_log(testing->log, LOG_WARNING, "cannot test %s after the reboot: %s", ready.items[0], error.message);
    note_tried(testing, &ready);
}

bool hwf_testing_wants_look(struct hwf_testing *testing)
{
    if (testing->is_looking || !hwf_test_queue_awaits_conclusion(hwf_scheduler_test_queue(testing->scheduler)))
        return false;
    testing->is_looking = true;
    return true;
}

bool hwf_testing_conclude(struct hwf_testing *testing)
{
    const struct hwf_test_queue *queue = hwf_scheduler_test_queue(testing->scheduler);
    HWF_CLEANUP(hwf_test_results_clear) struct hwf_test_results judged = {0};
    HWF_CLEANUP(hwf_test_clear) struct hwf_test run = {0};
    const struct hwf_run_input input = {.run = &run,
                                        .start = &testing->start,
                                        .facts = testing->facts,
                                        .readings = testing->readings,
                                        .log = testing->events,
                                        .figures = &queue->figures};

    if (!testing->is_looking)
        return false;
    testing->is_looking = false;
    if (hwf_scheduler_describe_test_progress(testing->scheduler, &run) < 0 || hwf_judge_run(&input, &judged) < 0)
        hwf_log(testing->log, LOG_ERR, "cannot judge the errors and figures of a test: out of memory");
    if (run.automatic && queue->ending == HWF_RUN_COMPLETE)
        note_tried(testing, &run.devices);
    hwf_scheduler_conclude_test(testing->scheduler, &judged);
    return true;
}
