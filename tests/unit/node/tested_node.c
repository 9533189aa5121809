#include "tested_node.h"

#include "base/text.h"
#include "log_error.h"
#include "node/changes.h"

#define TICK_USEC (500 * HWF_MSEC)
#define MEMORY_BYTES (64 * HWF_GIB)

static void add_result(struct tested_node *node, struct hwf_step_report *report, struct hwf_test_result result,
                       int64_t usec)
{
    bool is_first = true;

    HWF_EACH(earlier, report->tests)
        is_first &= strcmp(earlier->subject, result.subject) != 0;
    result.verdict = is_first && hwf_text_equal(node->bad, result.subject) && usec >= node->bad_after_usec
                         ? HWF_VERDICT_FAIL
                         : HWF_VERDICT_PASS;
    result.message = result.verdict == HWF_VERDICT_FAIL ? "a bit was wrong" : NULL;
    result.checks = hwf_integer(1000);
    result.seconds = hwf_number(is_first ? (double)usec / HWF_SECOND : 0);
    if (strstr(result.name, "memory"))
        result.covered_bytes = result.checked_bytes = hwf_integer((int64_t)(node->coverage * MEMORY_BYTES));
    hwf_step_report_add_test(report, &result);
}

static void add_tests(struct tested_node *node, const struct hwf_step *step, int64_t usec,
                      struct hwf_step_report *report)
{
    for (enum hwf_test_id id = 0; id < HWF_TESTS; id++) {
        struct hwf_test_result result = {.name = (char *)hwf_test_types[id].name, .seed = hwf_integer(step->seed)};

        if (!(step->tests & 1U << id))
            continue;
        if (!(hwf_test_types[id].targets & HWF_TESTS_CORES)) {
            result.subject = step->executor == HWF_ON_CPUS ? "numa:0" : (char *)step->device.text;
            add_result(node, report, result, usec);
            continue;
        }
        HWF_EACH(core, node->facts.topology.cores) {
            struct hwf_part_text subject = hwf_part_numbered(HWF_PART_CORE, core->id);

            result.subject = subject.text;
            result.cpus = core->cpus;
            if (hwloc_bitmap_intersects(core->cpus, step->cpus))
                add_result(node, report, result, usec);
        }
    }
}

/* As the test of memory blames a core: without its CPUs. */
static void add_slip(struct tested_node *node, struct hwf_step_report *report)
{
    HWF_AUTO_BITMAP hwloc_bitmap_t none = hwloc_bitmap_alloc();

    hwf_step_report_add_test(
        report, &(struct hwf_test_result){
                    .name = "memory", .subject = (char *)node->slipping, .verdict = HWF_VERDICT_FAIL, .cpus = none});
}

static void send_report(struct tested_node *node, size_t slot, enum hwf_step_status status)
{
    struct hwf_running_step *running = node->slots[slot].running;
    const struct hwf_step *step = &running->step;
    int64_t usec = node->now.usec - node->slots[slot].started_usec;
    HWF_CLEANUP(hwf_step_report_clear) struct hwf_step_report report = {.status = status, .reason = {"it is in use"}};

    if (step->tests && status != HWF_STEP_BUSY)
        add_tests(node, step, usec, &report);
    if (step->tests && step->executor == HWF_ON_CPUS && hwf_text_equal(node->bad, "node"))
        add_result(node, &report, (struct hwf_test_result){.name = "coherence", .subject = "node"}, usec);
    if ((step->tests & 1U << HWF_TEST_MEMORY) && node->slipping)
        add_slip(node, &report);
    if (!step->tests && status == HWF_STEP_DONE)
        hwf_step_report_add(&report,
                            &(struct hwf_result){.name = step->benchmark ? (char *)step->benchmark->name
                                                                         : step->accelerator.benchmarks.items[0],
                                                 .device = (char *)step->device.text,
                                                 .value = hwf_number(1e12 * node->speed),
                                                 .unit = "flops_per_second",
                                                 .verified = hwf_flag(true)});
    if (status != HWF_STEP_RUNNING) {
        node->slots[slot].running = NULL;
        node->worked_usec += usec;
    }
    running->report(running, &report);
}

static int start_step(struct hwf_executor *executor, struct hwf_running_step *running,
                      HWF_UNUSED struct hwf_error *error)
{
    struct tested_node *node = (struct tested_node *)executor;
    size_t slot = 0;

    while (node->slots[slot].running)
        slot++;
    node->slots[slot].running = running;
    node->slots[slot].started_usec = node->now.usec;
    node->most_at_once = HWF_MAX(node->most_at_once, slot + 1);
    return hwf_strings_add(&node->started, hwf_step_label(&running->step).text);
}

static void cancel_step(struct hwf_executor *executor, struct hwf_running_step *running)
{
    struct tested_node *node = (struct tested_node *)executor;

    for (size_t slot = 0; slot < HWF_COUNT(node->slots); slot++)
        if (node->slots[slot].running == running)
            send_report(node, slot, HWF_STEP_CANCELLED);
}

static void keep_executor(HWF_UNUSED struct hwf_executor *executor)
{
}

static struct hwf_now read_clock(void *node)
{
    return ((struct tested_node *)node)->now;
}

/* As a node does after each change. */
static void judge(void *userdata)
{
    struct tested_node *node = userdata;
    HWF_CLEANUP(hwf_assessment_clear)
    struct hwf_assessment assessment = {.settings = &node->config.health,
                                        .facts = &node->facts,
                                        .readings = &node->readings,
                                        .earlier = &node->facts.health.findings,
                                        .events = &node->log.content.history,
                                        .now = node->now.time};

    hwf_test_clear(&node->facts.test);
    assert_int_equal(hwf_scheduler_describe_tests(node->testing.scheduler, &node->facts.test), 0);
    assert_int_equal(hwf_assessment_run(&assessment), 0);
    HWF_SWAP(node->facts.health.findings, assessment.found);
    assert_true(hwf_log_test(&node->log, &node->facts) >= 0);
    assert_true(hwf_log_findings(&node->log, &node->facts) >= 0);
    if (hwf_testing_wants_look(&node->testing))
        assert_true(hwf_testing_conclude(&node->testing));
    else
        hwf_testing_start_due(&node->testing);
}

static void settle(struct tested_node *node)
{
    for (int quiet = 0; quiet < 2;) {
        hwf_scheduler_run(node->testing.scheduler);
        quiet = hwf_sources_busy(node->loop.sources) ? 0 : quiet + 1;
        loop_wait(&node->loop);
    }
}

static void advance_steps(struct tested_node *node)
{
    for (size_t slot = 0; slot < HWF_COUNT(node->slots); slot++) {
        const struct hwf_step *step = node->slots[slot].running ? &node->slots[slot].running->step : NULL;

        if (step)
            send_report(node, slot,
                        hwf_text_equal(node->busy, step->device.text)                            ? HWF_STEP_BUSY
                        : node->now.usec - node->slots[slot].started_usec >= step->duration_usec ? HWF_STEP_DONE
                                                                                                 : HWF_STEP_RUNNING);
    }
}

/* Long steps report ten times, so that hours pass quickly. */
static int64_t next_tick_usec(struct tested_node *node)
{
    int64_t tick_usec = HWF_NEVER;

    for (size_t slot = 0; slot < HWF_COUNT(node->slots); slot++)
        if (node->slots[slot].running) {
            int64_t duration = node->slots[slot].running->step.duration_usec;
            int64_t left = node->slots[slot].started_usec + duration - node->now.usec;
            tick_usec = HWF_MIN(tick_usec, HWF_MIN(left, HWF_MAX(duration / 10, 2 * HWF_SECOND)));
        }
    if (tick_usec == HWF_NEVER)
        tick_usec = hwf_scheduler_run(node->testing.scheduler);
    return HWF_MAX(tick_usec, TICK_USEC);
}

static void tick(struct tested_node *node, int64_t most_usec)
{
    int64_t usec = next_tick_usec(node);

    usec = HWF_MIN(usec, most_usec);
    loop_wait(&node->loop);
    node->now.usec += usec;
    node->now.time.usec += usec;
    hwf_event_log_tick(&node->log, (double)usec / HWF_SECOND, node->now.time);
    advance_steps(node);
    settle(node);
}

void node_pass(struct tested_node *node, int64_t usec)
{
    for (int64_t end_usec = node->now.usec + usec; node->now.usec < end_usec;)
        tick(node, end_usec - node->now.usec);
    judge(node);
}

void node_update(struct tested_node *node)
{
    hwf_scheduler_refresh(node->testing.scheduler, false);
    loop_wait(&node->loop);
    hwf_scheduler_set_boot(node->testing.scheduler, node->readings.boot_id);
    assert_true(hwf_scheduler_set_facts(node->testing.scheduler, &node->facts, true) >= 0);
    judge(node);
    settle(node);
}

void node_configure(struct tested_node *node, const char *text)
{
    assert_int_equal(hwf_config_parse(&node->config, "test", text, strlen(text), NULL), 0);
    node_update(node);
}

static void stop(struct tested_node *node)
{
    if (node->testing.scheduler)
        hwf_scheduler_stop(node->testing.scheduler);
    loop_wait(&node->loop);
    hwf_scheduler_free(node->testing.scheduler);
    hwf_testing_clear(&node->testing);
}

void node_restart(struct tested_node *node)
{
    const struct hwf_scheduler_setup setup = {.event = node->loop.event,
                                              .sources = node->loop.sources,
                                              .settings = &node->config.calibration,
                                              .test_settings = &node->config.test,
                                              .root = node->root,
                                              .resident = true,
                                              .store = node->store,
                                              .inhibit_directories = node->inhibit_directories,
                                              .executors = {&node->executor, &node->executor},
                                              .cpu_tests = &node->executor,
                                              .clock = read_clock,
                                              .changed = judge,
                                              .userdata = node};

    stop(node);
    node->testing = (struct hwf_testing){.config = &node->config,
                                         .facts = &node->facts,
                                         .readings = &node->readings,
                                         .events = &node->log.content.history};
    assert_int_equal(hwf_scheduler_new(&setup, &node->testing.scheduler), 0);
    node_update(node);
}

void node_reboot(struct tested_node *node)
{
    hwf_text_set(&node->readings.boot_id, hwf_format_short("boot-%d", ++node->boots).text);
    node->now.time.usec += HWF_MINUTE;
    assert_true(hwf_event_log_follow_boot(&node->log, &(struct hwf_boot){node->readings.boot_id, hwf_number(20)},
                                          node->now.time) >= 0);
    node_restart(node);
}

static struct hwf_facts made_up_facts(void)
{
    return facts_literal(
        "{'topology': {'hostname': 'n1', 'cpu': {'model': 'Made up'}, 'counts': {'threads': 4},"
        "  'memory_bytes': %1$lld, 'packages': [{'id': 0, 'cpus': [0, 1, 2, 3]}], 'core_kinds': [{'cpus': [0, 1, 2, "
        "3]}],"
        "  'numa_nodes': [{'id': 0, 'cpus': [0, 1, 2, 3], 'memory_bytes': %1$lld}],"
        "  'cores': [{'id': 0, 'package': 0, 'numa_node': 0, 'cpus': [0]}, {'id': 1, 'package': 0, 'numa_node': 0, "
        "'cpus': [1]},"
        "            {'id': 2, 'package': 0, 'numa_node': 0, 'cpus': [2]}, {'id': 3, 'package': 0, 'numa_node': 0, "
        "'cpus': [3]}]},"
        " 'devices': {'ecc': [{'name': 'mc0', 'uncorrected': 0}]},"
        " 'gpus': {'backends': [{'name': 'cuda', 'status': 'ok'}, {'name': 'nvml', 'status': 'ok'}], 'gpus': ["
        "  {'pci_address': '0000:3b:00.0', 'uuid': 'GPU-a', %2$s%1$lld}, {'pci_address': '0000:5e:00.0', 'uuid': "
        "'GPU-b', %2$s%1$lld}]}}",
        (long long)MEMORY_BYTES,
        "\"vendor\": \"nvidia\", \"compute_capability\": \"9.0\", \"listed\": true, \"busy\": false, "
        "\"memory_bytes\": ");
}

int node_set_up(void **state)
{
    struct tested_node *node = *state = malloc(sizeof *node);

    *node = (struct tested_node){.executor = {.start = start_step, .cancel = cancel_step, .free = keep_executor},
                                 .folder = scratch_new(),
                                 .facts = made_up_facts(),
                                 .now = {.usec = HWF_HOUR, .time = hwf_time_now()},
                                 .coverage = 0.9,
                                 .speed = 1};
    node->inhibit_directories[0] = node->folder;
    node->store = hwf_store_new(node->folder);
    scratch_write(node->folder, "cpu  0 0 0 0\n", "proc/stat");
    assert_int_equal(hwf_root_open(node->folder, &node->root), 0);
    for (const struct hwf_config_section *section = hwf_config_sections; section->name; section++)
        assert_int_equal(hwf_settings_init(section->table, (char *)&node->config + section->offset), 0);
    node->config.calibration.mode = HWF_CALIBRATE_OFF;
    node->config.calibration.stagger_usec = 0;
    loop_open(&node->loop, NULL, NULL);
    node_reboot(node);
    return 0;
}

int node_tear_down(void **state)
{
    struct tested_node *node = *state;

    stop(node);
    loop_close(&node->loop);
    hwf_strings_clear(&node->started);
    hwf_buffer_clear(&node->summary);
    hwf_log_content_clear(&node->log.content);
    hwf_readings_clear(&node->readings);
    hwf_facts_clear(&node->facts);
    hwf_config_clear(&node->config);
    hwf_store_free(node->store);
    hwf_root_free(node->root);
    scratch_remove(&node->folder);
    free(node);
    return 0;
}

int node_ask(struct tested_node *node, const char *query, struct hwf_error *error)
{
    HWF_AUTO_STRINGS struct hwf_strings words = {0};
    struct hwf_test_request request = {0};

    assert_int_equal(hwf_settings_init(hwf_test_request_table, &request), 0);
    hwf_strings_split(&words, query, "&=");
    for (size_t i = 0; i + 1 < words.count; i += 2)
        assert_int_equal(hwf_settings_set(hwf_test_request_table, &request, words.items[i], words.items[i + 1], NULL),
                         0);
    hwf_scheduler_refresh(node->testing.scheduler, true);
    loop_wait(&node->loop);
    int r = hwf_testing_request(&node->testing, &request, error);
    hwf_settings_clear(hwf_test_request_table, &request);
    settle(node);
    return r;
}

const char *node_test(struct tested_node *node, const char *query)
{
    node_pass(node, HWF_SECOND);
    assert_int_equal(node_ask(node, query, NULL), 0);
    while (hwf_test_queue_is_running(hwf_scheduler_test_queue(node->testing.scheduler)))
        tick(node, HWF_HOUR);
    judge(node);
    return hwf_verdict_names[hwf_scheduler_test_queue(node->testing.scheduler)->run.verdict];
}

void node_yield(struct tested_node *node)
{
    assert_non_null(node->slots[0].running);
    assert_true(node->slots[0].running->step.yield);
    send_report(node, 0, HWF_STEP_YIELDED);
    settle(node);
}

void node_error(struct tested_node *node, const char *source, const char *code, const char *subject,
                enum hwf_event_severity severity, enum hwf_remedy remedy)
{
    log_error(&node->log, &node->facts, source, code, subject, severity, remedy);
    judge(node);
}

const char *node_findings(struct tested_node *node)
{
    hwf_buffer_clear(&node->summary);
    HWF_EACH(finding, node->facts.health.findings)
        if (finding->severity == HWF_STATUS_CRITICAL)
            hwf_buffer_joinf(&node->summary, ", ", "%s:%s %s", finding->code, finding->subject,
                             hwf_remedy_names[finding->remedy]);
    return hwf_buffer_text(&node->summary);
}

const char *node_results(struct tested_node *node, enum hwf_verdict verdict)
{
    hwf_buffer_clear(&node->summary);
    HWF_EACH(result, node->facts.test.tests)
        if (result->verdict == verdict)
            hwf_buffer_joinf(&node->summary, ", ", "%s:%s", result->name, result->subject);
    return hwf_buffer_text(&node->summary);
}
