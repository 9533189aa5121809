#include "node/node.h"

#include "assess/health.h"
#include "assess/readings.h"
#include "base/clock.h"
#include "base/timer.h"
#include "calibrate/scheduler.h"
#include "discover/discover.h"
#include "model/fabric.h"
#include "model/serial_numbers.h"
#include "node/inhibit.h"
#include "node/paths.h"
#include "node/recorder.h"
#include "node/testing.h"
#include "probe/prober.h"

/* For the last writes. A service manager waits for the daemon meanwhile. */
#define STOP_TIMEOUT_USEC (2 * HWF_SECOND)

struct discovery {
    struct hwf_machine *machine;
    struct hwf_facts facts; /* what the kernel alone says */
    struct hwf_readings readings;
    int code;
    struct hwf_error error;
};

struct hwf_node {
    struct hwf_node_setup setup;
    struct hwf_config config;
    char *runtime_directory;
    char *cache_directory;
    struct hwf_machine *machine;
    struct hwf_store *store;   /* NULL for a recording without a state directory */
    struct hwf_prober *prober; /* NULL for a recording */
    struct hwf_scheduler *scheduler;
    struct hwf_health_checker *checker;
    struct hwf_recorder *recorder;
    struct hwf_testing testing;

    struct hwf_sources *sources;
    struct hwf_source discovery;
    struct hwf_inhibit inhibit;
    sd_event_source *refresh_timer;
    struct hwf_strings hangs; /* as last logged */

    struct discovery discovered; /* the last good facts, and how the last try went */
    struct hwf_facts facts;      /* those, with the probes' answers, the measurements and the verdict */
    bool running;                /* the sources have had their first turn, and the node is not being freed */
    bool probing;
    bool force_probes;
    bool has_settled;
    bool accept_next;
};

/* Once the probes have answered, asking them again unsettles nothing: their last answers stand meanwhile. */
static bool settled(struct hwf_node *node)
{
    node->has_settled =
        node->has_settled || (node->discovered.machine && (!node->prober || hwf_prober_settled(node->prober)));
    return node->has_settled;
}

static void report(const struct hwf_node *node, int r)
{
    if (r < 0)
        hwf_log(node->setup.log, LOG_ERR, "cannot bring the facts up to date: %s", strerror(-r));
}

static void start_due_tests(struct hwf_node *node)
{
    if (node->setup.resident && !node->setup.sysroot && settled(node))
        hwf_testing_start_due(&node->testing);
}

/* The last steps, which alone need doing when a measurement comes in. */
static void assess(void *userdata)
{
    struct hwf_node *node = userdata;

    if (!node->running)
        return;
    hwf_calibration_clear(&node->facts.calibration);
    hwf_test_clear(&node->facts.test);
    hwf_health_clear(&node->facts.health);

    int r = hwf_scheduler_describe(node->scheduler, &node->facts.calibration);
    if (r >= 0)
        r = hwf_scheduler_describe_tests(node->scheduler, &node->facts.test);
    if (r >= 0)
        r = hwf_recorder_prepare(node->recorder, hwf_health_checker_baseline(node->checker));
    if (r >= 0)
        r = hwf_health_checker_judge(node->checker, &node->facts, &node->discovered.readings, settled(node),
                                     hwf_time_now());
    report(node, r < 0 ? r : hwf_recorder_conclude(node->recorder));
    if (hwf_testing_wants_look(&node->testing))
        hwf_node_refresh(node, false);
    start_due_tests(node);
    if (node->setup.changed)
        node->setup.changed(node->setup.userdata);
}

static void assemble(struct hwf_node *node, bool after_scan)
{
    HWF_AUTO_FACTS struct hwf_facts facts = {0};

    if (!node->running)
        return;
    int r = hwf_record_fill(&hwf_facts_record, &facts, &node->discovered.facts);
    if (r >= 0)
        r = hwf_prober_merge(node->prober, &facts);
    if (!node->config.node.serial_numbers)
        hwf_drop_serial_numbers(&hwf_devices_record, &facts.devices);
    hwf_scheduler_set_boot(node->scheduler, node->discovered.readings.boot_id);
    hwf_devices_mark_fabric(&facts.devices, &node->config.health.fabric);
    if (r >= 0)
        r = hwf_scheduler_set_facts(node->scheduler, &facts, settled(node));
    report(node, r);
    if (r < 0)
        return;
    HWF_SWAP(node->facts, facts);
    hwf_recorder_follow_facts(node->recorder, after_scan, settled(node));
    assess(node);
}

static void on_probed(void *node)
{
    assemble(node, false);
}

static void prepare_discovery(void *userdata, void *job)
{
    const struct hwf_node *node = userdata;

    hwf_machine_want_serial_numbers(node->machine, node->config.node.serial_numbers);
    ((struct discovery *)job)->machine = node->machine;
}

static void discover(void *data)
{
    struct discovery *job = data;

    job->code = hwf_discover(job->machine, &job->facts, &job->error);
    if (job->code >= 0 && hwf_readings_take(hwf_machine_root(job->machine), &job->facts, &job->readings) < 0)
        job->code = HWF_NO_MEMORY(&job->error);
}

static void clear_discovery(void *data)
{
    struct discovery *job = data;

    hwf_facts_clear(&job->facts);
    hwf_readings_clear(&job->readings);
}

static void on_discovered(void *userdata, void *data)
{
    struct hwf_node *node = userdata;
    struct discovery *job = data, *last = &node->discovered;

    if (job->code < 0 && last->code >= 0 && node->running)
        hwf_log(node->setup.log, LOG_WARNING, "%s; the earlier facts are still served", job->error.message);
    last->code = job->code;
    last->error = job->error;
    if (job->code >= 0)
        HWF_SWAP(*last, *job);
    if (node->probing && node->setup.resident)
        hwf_prober_refresh(node->prober, &last->facts, node->force_probes);
    node->force_probes = false;
    assemble(node, true);

    if (node->accept_next && !node->discovery.again && settled(node)) {
        node->accept_next = false;
        hwf_health_checker_accept(node->checker, &node->facts, &last->readings, hwf_time_now());
    }
    if (node->setup.resident)
        hwf_timer_start(node->refresh_timer,
                        hwf_refresh_delay_usec(&last->readings, &last->facts.devices, node->config.node.refresh_usec));
}

static void on_sources(void *userdata)
{
    struct hwf_node *node = userdata;
    HWF_AUTO_STRINGS struct hwf_strings hangs = {0};
    struct hwf_hang hang;
    bool is_news = false;

    for (size_t i = 0; hwf_sources_hang(node->sources, i, &hang); i++) {
        hwf_strings_add(&hangs, hang.reason.message);
        if (!hwf_strings_contain(&node->hangs, hang.reason.message))
            hwf_log(node->setup.log, LOG_WARNING, "%s; going on without it", hang.reason.message);
        is_news |= !hwf_strings_contain(&node->hangs, hang.reason.message);
    }
    HWF_SWAP(node->hangs, hangs);
    if (is_news || hangs.count != node->hangs.count)
        assess(node);
    if (!node->running || hwf_sources_busy(node->sources))
        return;
    if (hwf_testing_conclude(&node->testing))
        assess(node);
    hwf_scheduler_wake(node->scheduler);
    if (node->setup.rested && !hwf_sources_busy(node->sources))
        node->setup.rested(node->setup.userdata);
}

static void on_recheck(void *node, const struct hwf_result *result)
{
    hwf_scheduler_recheck(((struct hwf_node *)node)->scheduler, result);
}

static void on_inhibit(void *userdata, bool present)
{
    const struct hwf_node *node = userdata;

    if (node->prober)
        hwf_prober_inhibit(node->prober, present);
}

void hwf_node_probe(struct hwf_node *node)
{
    node->probing = node->prober;
    if (node->probing)
        hwf_prober_refresh(node->prober, &node->discovered.facts, false);
    assemble(node, false);
}

bool hwf_node_probes_done(const struct hwf_node *node)
{
    return !node->prober || !hwf_prober_busy(node->prober);
}

void hwf_node_refresh(struct hwf_node *node, bool force_probes)
{
    node->force_probes |= force_probes;
    hwf_source_run(&node->inhibit.source);
    hwf_health_checker_refresh(node->checker);
    hwf_scheduler_refresh(node->scheduler, false);
    hwf_source_run(&node->discovery);
}

static int on_refresh_due(HWF_UNUSED sd_event_source *source, HWF_UNUSED uint64_t usec, void *node)
{
    hwf_node_refresh(node, false);
    return 0;
}

static struct hwf_now read_clock(HWF_UNUSED void *node)
{
    return (struct hwf_now){.usec = hwf_monotonic_usec(), .time = hwf_time_now()};
}

static int open_sources(struct hwf_node *node)
{
    static const struct hwf_source_type discovery = {.job_bytes = sizeof(struct discovery),
                                                     .prepare = prepare_discovery,
                                                     .work = discover,
                                                     .done = on_discovered,
                                                     .clear = clear_discovery};
    const struct hwf_node_setup *setup = &node->setup;
    const char *state_directory = node->config.node.state_directory;

    if (!setup->sysroot) {
        node->runtime_directory = hwf_default_runtime_directory(state_directory);
        node->cache_directory = hwf_default_cache_directory(state_directory);
    }
    if (state_directory && !(node->store = hwf_store_new(state_directory)))
        return -ENOMEM;
    int r = hwf_sources_new(setup->event, &node->config.node.file_timeout_usec, on_sources, node, &node->sources);
    if (r < 0)
        return r;

    node->discovery =
        (struct hwf_source){.sources = node->sources, .type = &discovery, .name = "discovery", .userdata = node};
    node->inhibit = (struct hwf_inhibit){
        .directories = {node->store ? hwf_store_directory(node->store) : NULL, node->runtime_directory},
        .store_to_make = setup->resident ? node->store : NULL,
        .log = setup->log,
        .changed = on_inhibit,
        .userdata = node,
    };
    hwf_inhibit_open(&node->inhibit, node->sources, setup->resident && !setup->sysroot ? setup->event : NULL);
    return hwf_timer_new(setup->event, on_refresh_due, node, &node->refresh_timer);
}

static void on_refresh_wanted(void *node, bool force_probes)
{
    hwf_node_refresh(node, force_probes);
}

static void on_gpu_error(void *userdata)
{
    const struct hwf_node *node = userdata;

    if (node->probing && node->setup.resident)
        hwf_prober_look_again(node->prober);
}

static int make_recorder(struct hwf_node *node)
{
    const struct hwf_node_setup *setup = &node->setup;
    const struct hwf_recorder_setup recorder = {
        .event = setup->event,
        .sources = node->sources,
        .config = &node->config,
        .log = setup->log,
        .root = hwf_machine_root(node->machine),
        .sysroot = setup->sysroot,
        .store = node->store,
        .resident = setup->resident,
        .kernel_log_fd = setup->kernel_log_fd > 0 ? setup->kernel_log_fd : -1,
        .facts = &node->facts,
        .readings = &node->discovered.readings,
        .changed = assess,
        .refresh = on_refresh_wanted,
        .ask_gpus = on_gpu_error,
        .userdata = node,
    };

    return hwf_recorder_new(&recorder, &node->recorder);
}

static int make_parts(struct hwf_node *node)
{
    const struct hwf_node_setup *setup = &node->setup;
    const struct hwf_root *root = hwf_machine_root(node->machine);
    const struct hwf_prober_setup prober = {.event = setup->event,
                                            .settings = &node->config.probe,
                                            .log = setup->log,
                                            .cache_directory = node->cache_directory,
                                            .changed = on_probed,
                                            .userdata = node};
    int r = setup->sysroot ? 0 : hwf_prober_new(&prober, &node->prober);
    if (r < 0)
        return r;

    const struct hwf_scheduler_setup scheduler = {
        .event = setup->event,
        .sources = node->sources,
        .settings = &node->config.calibration,
        .test_settings = &node->config.test,
        .log = setup->log,
        .root = root,
        .recorded = setup->sysroot != NULL,
        .resident = setup->resident,
        .store = node->store,
        .inhibit_directories = node->inhibit.directories,
        .executors = {[HWF_ON_CPUS] = hwf_cpu_executor_new(setup->event, node->sources, root),
                      [HWF_ON_ACCELERATOR] = node->prober ? hwf_probe_executor_new(node->prober) : NULL},
        .cpu_tests = hwf_cpu_test_executor_new(setup->event, node->sources, root),
        .clock = read_clock,
        .changed = assess,
        .userdata = node,
    };
    r = hwf_scheduler_new(&scheduler, &node->scheduler);
    node->testing = (struct hwf_testing){.scheduler = node->scheduler,
                                         .config = &node->config,
                                         .facts = &node->facts,
                                         .readings = &node->discovered.readings,
                                         .events = hwf_recorder_events(node->recorder),
                                         .log = setup->log};

    const struct hwf_health_checker_setup checker = {.sources = node->sources,
                                                     .settings = &node->config.health,
                                                     .log = setup->log,
                                                     .store = node->store,
                                                     .events = hwf_recorder_events(node->recorder),
                                                     .alarms = hwf_recorder_alarms(node->recorder),
                                                     .recheck = on_recheck,
                                                     .changed = assess,
                                                     .userdata = node};
    return r < 0 ? r : hwf_health_checker_new(&checker, &node->checker);
}

int hwf_node_new(const struct hwf_node_setup *setup, struct hwf_config *config, struct hwf_node **ret,
                 struct hwf_error *error)
{
    HWF_CLEANUP(hwf_node_freep) struct hwf_node *node = calloc(1, sizeof *node);
    if (!node)
        return HWF_NO_MEMORY(error);
    node->setup = *setup;
    node->setup.changed = node->setup.rested = NULL; /* the owner has no node yet to ask */
    HWF_SWAP(node->config, *config);

    int r = hwf_machine_open(setup->sysroot, &node->machine, error);
    if (r < 0)
        return r;
    r = open_sources(node);
    if (r >= 0)
        r = make_recorder(node);
    if (r >= 0)
        r = make_parts(node);
    if (r < 0)
        return HWF_FAIL(error, r, "cannot start: %s", strerror(-r));

    hwf_node_refresh(node, false);
    hwf_node_wait(node);
    if (node->discovered.code < 0)
        return HWF_FAIL(error, node->discovered.code, "%s", node->discovered.error.message);
    node->running = true;
    assemble(node, true);
    hwf_node_wait(node);

    node->setup = *setup;
    *ret = HWF_TAKE(node);
    return 0;
}

void hwf_node_free(struct hwf_node *node)
{
    if (!node)
        return;

    node->running = node->probing = node->accept_next = false;
    hwf_source_stop(&node->discovery);
    hwf_source_stop(&node->inhibit.source);
    node->refresh_timer = sd_event_source_disable_unref(node->refresh_timer);
    if (node->scheduler)
        hwf_scheduler_stop(node->scheduler);
    hwf_recorder_stop(node->recorder);
    hwf_prober_free(HWF_TAKE(node->prober));
    if (node->sources)
        hwf_sources_wait(node->sources, node->setup.resident ? hwf_monotonic_usec() + STOP_TIMEOUT_USEC : HWF_NEVER);

    /* A thread that hangs may still wake and use the node, which is then left to the end of the process. */
    if (!hwf_sources_free(node->sources))
        return;
    hwf_inhibit_close(&node->inhibit);
    hwf_health_checker_free(node->checker);
    hwf_recorder_free(node->recorder);
    hwf_testing_clear(&node->testing);
    hwf_scheduler_free(node->scheduler);
    hwf_machine_free(node->machine);
    hwf_store_free(node->store);
    hwf_strings_clear(&node->hangs);
    hwf_facts_clear(&node->facts);
    clear_discovery(&node->discovered);
    hwf_config_clear(&node->config);
    free(node->runtime_directory);
    free(node->cache_directory);
    free(node);
}

struct hwf_sources *hwf_node_sources(const struct hwf_node *node)
{
    return node->sources;
}

void hwf_node_wait(struct hwf_node *node)
{
    hwf_sources_wait(node->sources, HWF_NEVER);
}

void hwf_node_reconfigure(struct hwf_node *node, struct hwf_config *config)
{
    HWF_SWAP(node->config.node.state_directory, config->node.state_directory);
    HWF_SWAP(node->config, *config);
    hwf_node_refresh(node, true);
}

int hwf_node_progress(const struct hwf_node *node, struct hwf_calibration *ret)
{
    return hwf_scheduler_describe_progress(node->scheduler, ret);
}

void hwf_node_prepare_calibration(struct hwf_node *node)
{
    hwf_scheduler_refresh(node->scheduler, true);
}

int hwf_node_calibrate(struct hwf_node *node, const struct hwf_calibration_request *request, struct hwf_error *error)
{
    int r = hwf_scheduler_request(node->scheduler, request, error);

    if (r >= 0)
        assess(node);
    return r;
}

/* Errors that are counted from here on are the test's. */
void hwf_node_prepare_test(struct hwf_node *node)
{
    hwf_node_refresh(node, false);
    hwf_scheduler_refresh(node->scheduler, true);
}

int hwf_node_test(struct hwf_node *node, const struct hwf_test_request *request, struct hwf_error *error)
{
    assess(node);
    return hwf_testing_request(&node->testing, request, error);
}

void hwf_node_test_for_drain(struct hwf_node *node, const char *drained_for)
{
    const struct hwf_resume_input input = hwf_node_resume_input(node);

    report(node, hwf_due_tests_for_drain(&node->testing.asked, &input, drained_for));
    start_due_tests(node);
}

int hwf_node_test_progress(const struct hwf_node *node, struct hwf_test *ret)
{
    return hwf_scheduler_describe_test_progress(node->scheduler, ret);
}

/* The operator means the machine as it is now, not as it was at the last refresh. */
void hwf_node_accept_baseline(struct hwf_node *node)
{
    node->accept_next = true;
    hwf_node_refresh(node, false);
}

int hwf_node_accepted_baseline(struct hwf_node *node, struct hwf_error *error)
{
    bool waits = node->accept_next;

    node->accept_next = false;
    if (waits)
        return HWF_FAIL(error, -EBUSY, "%s",
                        node->hangs.count > 0
                            ? node->hangs.items[0]
                            : "the probes have not answered yet, so a baseline could lack GPUs; try again in a moment");

    int r = hwf_health_checker_accepted(node->checker, error);
    if (r >= 0)
        hwf_log(node->setup.log, LOG_INFO, "accepted a new baseline");
    return r;
}

int hwf_node_clear(struct hwf_node *node, const char *pattern, struct hwf_error *error)
{
    int r = hwf_health_checker_clear(node->checker, pattern, hwf_time_now(), error);

    if (r >= 0) {
        hwf_recorder_clear(node->recorder, pattern);
        assess(node);
    }
    return r;
}

const struct hwf_events *hwf_node_events(const struct hwf_node *node)
{
    return hwf_recorder_log(node->recorder);
}

const struct hwf_facts *hwf_node_facts(const struct hwf_node *node)
{
    return &node->facts;
}

const struct hwf_config *hwf_node_config(const struct hwf_node *node)
{
    return &node->config;
}

const struct hwf_baseline *hwf_node_baseline(const struct hwf_node *node)
{
    return hwf_health_checker_baseline(node->checker);
}

struct hwf_resume_input hwf_node_resume_input(const struct hwf_node *node)
{
    return (struct hwf_resume_input){
        .facts = &node->facts,
        .settings = &node->config.health,
        .reference = hwf_health_checker_reference(node->checker, &node->facts),
        .recorded = node->setup.sysroot != NULL,
    };
}

struct hwf_prober *hwf_node_prober(const struct hwf_node *node)
{
    return node->prober;
}

static int write_xml(const void *machine, struct hwf_buffer *out, struct hwf_error *error)
{
    return hwf_machine_export_xml(machine, out, error);
}

struct hwf_export_input hwf_node_export_input(const struct hwf_node *node)
{
    return (struct hwf_export_input){
        .facts = &node->facts,
        .settings = &node->config.export,
        .now = hwf_time_now(),
        .write_xml = write_xml,
        .machine = node->machine,
    };
}
