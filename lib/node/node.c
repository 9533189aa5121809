#include "node/node.h"

#include "assess/boot.h"
#include "base/clock.h"
#include "base/timer.h"
#include "discover/discover.h"
#include "node/inhibit.h"
#include "node/paths.h"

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
    struct hwf_inhibit inhibit;
    sd_event_source *refresh_timer;

    struct hwf_facts discovered; /* what the kernel alone says */
    struct hwf_facts facts;      /* that, with the probes' answers, the measurements and the verdict */
    bool discovery_failing;
    bool has_settled;
};

/* Once the probes have answered, asking them again unsettles nothing: their last answers stand meanwhile. */
static bool settled(struct hwf_node *node)
{
    node->has_settled = node->has_settled || !node->prober || hwf_prober_settled(node->prober);
    return node->has_settled;
}

/* The last steps, which alone need doing when a measurement comes in. */
static int assess(struct hwf_node *node)
{
    hwf_calibration_clear(&node->facts.calibration);
    hwf_health_clear(&node->facts.health);

    int r = hwf_scheduler_describe(node->scheduler, &node->facts.calibration);
    if (r >= 0)
        r = hwf_health_checker_judge(node->checker, &node->facts, settled(node), hwf_time_now());
    if (node->setup.changed)
        node->setup.changed(node->setup.userdata);
    return r;
}

static int assemble(struct hwf_node *node)
{
    HWF_AUTO_FACTS struct hwf_facts facts = {0};

    int r = hwf_record_fill(&hwf_facts_record, &facts, &node->discovered);
    if (r >= 0)
        r = hwf_prober_merge(node->prober, &facts);
    if (r >= 0)
        r = hwf_scheduler_set_facts(node->scheduler, &facts, settled(node));
    if (r < 0)
        return r;

    struct hwf_facts old = node->facts;
    node->facts = facts;
    facts = old;
    return assess(node);
}

static void report(const struct hwf_node *node, int r)
{
    if (r < 0)
        hwf_log(node->setup.log, LOG_ERR, "cannot bring the facts up to date: %s", strerror(-r));
}

static void on_probe_answer(void *node)
{
    report(node, assemble(node));
}

static void on_calibration(void *node)
{
    report(node, assess(node));
}

static void on_doubt(void *userdata, const struct hwf_result *result)
{
    const struct hwf_node *node = userdata;

    hwf_scheduler_confirm(node->scheduler, result);
}

static int discover(struct hwf_node *node, struct hwf_error *error)
{
    HWF_AUTO_FACTS struct hwf_facts facts = {0};

    int r = hwf_discover(node->machine, &facts, error);
    if (r < 0)
        return r;

    struct hwf_facts old = node->discovered;
    node->discovered = facts;
    facts = old;
    return 0;
}

static void start_probes(struct hwf_node *node, bool force)
{
    if (!node->prober)
        return;
    if (node->setup.resident)
        hwf_inhibit_watch(&node->inhibit, node->setup.event);
    hwf_prober_inhibit(node->prober, hwf_inhibit_present(&node->inhibit));
    hwf_prober_refresh(node->prober, &node->discovered, force);
}

void hwf_node_probe(struct hwf_node *node)
{
    start_probes(node, false);
    report(node, assemble(node));
}

static void on_inhibit(void *node)
{
    hwf_node_probe(node);
}

bool hwf_node_probes_done(const struct hwf_node *node)
{
    return !node->prober || !hwf_prober_busy(node->prober);
}

static void rediscover(struct hwf_node *node)
{
    struct hwf_error error;

    bool failing = discover(node, &error) < 0;
    if (failing && !node->discovery_failing)
        hwf_log(node->setup.log, LOG_WARNING, "%s; the earlier facts are still served", error.message);
    node->discovery_failing = failing;
}

static void schedule_refresh(struct hwf_node *node)
{
    const struct hwf_root *root = hwf_machine_root(node->machine);

    if (node->setup.resident)
        hwf_timer_start(node->refresh_timer,
                        hwf_refresh_delay_usec(root, &node->facts.devices, node->config.node.refresh_usec));
}

void hwf_node_refresh(struct hwf_node *node, bool force_probes)
{
    rediscover(node);
    start_probes(node, force_probes);
    report(node, assemble(node));
    schedule_refresh(node);
}

static int on_refresh_due(HWF_UNUSED sd_event_source *source, HWF_UNUSED uint64_t usec, void *node)
{
    hwf_node_refresh(node, false);
    return 0;
}

static int open_places(struct hwf_node *node)
{
    const char *state_directory = node->config.node.state_directory;
    struct hwf_error error;

    if (!node->setup.sysroot) {
        node->runtime_directory = hwf_default_runtime_directory(state_directory);
        node->cache_directory = hwf_default_cache_directory(state_directory);
    }
    if (!state_directory)
        return 0;
    node->store = hwf_store_new(state_directory);
    if (!node->store)
        return -ENOMEM;
    node->inhibit = (struct hwf_inhibit){{hwf_store_directory(node->store), node->runtime_directory}, on_inhibit, node};

    if (node->setup.resident && hwf_store_check_writable(node->store, &error) < 0)
        hwf_log(node->setup.log, LOG_WARNING,
                "%s; results and the baseline will not outlast a restart unless that is mended, or --state-dir names "
                "another",
                error.message);
    return 0;
}

static int make_parts(struct hwf_node *node)
{
    const struct hwf_node_setup *setup = &node->setup;
    const struct hwf_prober_setup prober = {
        .event = setup->event,
        .settings = &node->config.probe,
        .log = setup->log,
        .cache_directory = node->cache_directory,
        .changed = on_probe_answer,
        .userdata = node,
    };
    int r = setup->sysroot ? 0 : hwf_prober_new(&prober, &node->prober);
    if (r < 0)
        return r;
    if (node->prober)
        hwf_prober_inhibit(node->prober, hwf_inhibit_present(&node->inhibit));

    const struct hwf_scheduler_setup scheduler = {
        .event = setup->event,
        .settings = &node->config.calibration,
        .log = setup->log,
        .root = hwf_machine_root(node->machine),
        .recorded = setup->sysroot != NULL,
        .resident = setup->resident,
        .store = node->store,
        .prober = node->prober,
        .runtime_directory = node->runtime_directory,
        .changed = on_calibration,
        .userdata = node,
    };
    r = hwf_scheduler_new(&scheduler, &node->scheduler);
    if (r < 0)
        return r;

    const struct hwf_health_checker_setup checker = {
        .settings = &node->config.health,
        .log = setup->log,
        .root = hwf_machine_root(node->machine),
        .store = node->store,
        .confirm = on_doubt,
        .userdata = node,
    };
    r = hwf_health_checker_new(&checker, &node->checker);
    return r < 0 ? r : hwf_timer_new(setup->event, on_refresh_due, node, &node->refresh_timer);
}

int hwf_node_new(const struct hwf_node_setup *setup, struct hwf_config *config, struct hwf_node **ret,
                 struct hwf_error *error)
{
    HWF_CLEANUP(hwf_node_freep) struct hwf_node *node = calloc(1, sizeof *node);

    if (!node)
        return HWF_NO_MEMORY(error);
    node->setup = *setup;
    node->setup.changed = NULL; /* the owner has no node yet to ask */
    node->config = *config;
    *config = (struct hwf_config){0};

    int r = hwf_machine_open(setup->sysroot, &node->machine, error);
    if (r >= 0)
        r = discover(node, error);
    if (r < 0)
        return r;

    r = open_places(node);
    if (r >= 0)
        r = make_parts(node);
    if (r >= 0)
        r = assemble(node);
    if (r < 0)
        return HWF_FAIL(error, r, "cannot start: %s", strerror(-r));

    schedule_refresh(node);
    node->setup.changed = setup->changed;
    *ret = HWF_TAKE(node);
    return 0;
}

void hwf_node_free(struct hwf_node *node)
{
    if (!node)
        return;
    sd_event_source_disable_unref(node->refresh_timer);
    hwf_inhibit_clear(&node->inhibit);
    if (node->checker)
        hwf_health_checker_free(node->checker);
    if (node->scheduler)
        hwf_scheduler_free(node->scheduler);
    if (node->prober)
        hwf_prober_free(node->prober);
    if (node->machine)
        hwf_machine_free(node->machine);
    hwf_store_free(node->store);
    hwf_facts_clear(&node->facts);
    hwf_facts_clear(&node->discovered);
    hwf_config_clear(&node->config);
    free(node->runtime_directory);
    free(node->cache_directory);
    free(node);
}

void hwf_node_reconfigure(struct hwf_node *node, struct hwf_config *config)
{
    free(config->node.state_directory);
    config->node.state_directory = HWF_TAKE(node->config.node.state_directory);
    hwf_config_clear(&node->config);
    node->config = *config;
    *config = (struct hwf_config){0};

    hwf_health_checker_reload(node->checker);
    hwf_node_refresh(node, true);
}

int hwf_node_progress(const struct hwf_node *node, struct hwf_calibration *ret)
{
    return hwf_scheduler_describe_progress(node->scheduler, ret);
}

int hwf_node_calibrate(struct hwf_node *node, const struct hwf_calibration_request *request, struct hwf_error *error)
{
    int r = hwf_scheduler_request(node->scheduler, request, error);

    if (r >= 0)
        report(node, assess(node));
    return r;
}

int hwf_node_accept_baseline(struct hwf_node *node, struct hwf_error *error)
{
    /* The operator means the machine as it is now, not as it was at the last refresh. */
    rediscover(node);
    report(node, assemble(node));

    int r = hwf_health_checker_accept(node->checker, &node->facts, settled(node), hwf_time_now(), error);
    report(node, assess(node));
    return r;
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
