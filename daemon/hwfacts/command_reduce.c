#include "base/text.h"
#include "calibrate/cpu/method.h"
#include "calibrate/limits.h"
#include "cli.h"
#include "probe/backends.h"
#include "probe/call.h"
#include "probe/reduce.h"
#include "render/show/show.h"

/* The probe gives a sign of life after each repetition, and one of many gigabytes on DPUs takes minutes. */
#define REPETITION_TIMEOUT_USEC (15 * HWF_MINUTE)
/* Each wake-up takes a moment from a thread that is being timed. */
#define WAIT_USEC (50 * HWF_MSEC)

struct waiting {
    bool done;
    int status;
    struct hwf_reduction reduction;
};

static int choose_device(const struct hwf_facts *facts, const char *device, struct hwf_accelerator *ret)
{
    const struct hwf_accelerator node = {.device = "node", .backend = "host", .model = facts->topology.cpu.model};
    struct hwf_error error;

    if (hwf_text_equal(device, node.device))
        return hwf_record_fill(&hwf_accelerator_record, ret, &node) < 0 ? CLI_FAIL(EXIT_UNKNOWN, "out of memory")
                                                                        : EXIT_OK;
    return hwf_accelerator_find(facts, device, ret, &error) < 0 ? CLI_FAIL(EXIT_USAGE, "%s", error.message) : EXIT_OK;
}

/* The host gets what the benchmark memory_read gets, so that the two figures compare. */
static int survey_host(const struct hwf_topology *topology, struct hwf_reduce_order *order)
{
    HWF_CLEANUP(hwf_root_freep) struct hwf_root *root = NULL;
    HWF_CLEANUP(hwf_limits_clear) struct hwf_limits limits = {0};

    if (hwf_root_open(NULL, &root) < 0 || hwf_limits_read(root, &(struct hwf_calibration_settings){0}, &limits) < 0 ||
        !limits.cpus || !(order->core_cpus = hwloc_bitmap_alloc()))
        return CLI_FAIL(EXIT_UNKNOWN, "cannot read from /proc which CPUs may be used");
    order->cpus = HWF_TAKE(limits.cpus);

    HWF_EACH(core, topology->cores) {
        int cpu = core->cpus ? hwloc_bitmap_first(core->cpus) : -1;
        while (cpu >= 0 && !hwloc_bitmap_isset(order->cpus, cpu))
            cpu = hwloc_bitmap_next(core->cpus, cpu);
        if (cpu >= 0)
            hwloc_bitmap_set(order->core_cpus, cpu);
    }
    /* The kernel's list of allowed CPUs also has those that are offline, or could be added. */
    HWF_AUTO_BITMAP hwloc_bitmap_t online = hwf_root_cpus(root, "sys/devices/system/cpu/online");
    if (online)
        hwloc_bitmap_and(order->cpus, order->cpus, online);

    order->default_bytes =
        hwf_benchmark_working_set(hwf_benchmark_find("memory_read"), topology, order->core_cpus).wanted_bytes;
    order->room_bytes = hwf_integer(hwf_limits_free_bytes(root, -1));
    return EXIT_OK;
}

static int read_outcome(const struct hwf_probe_outcome *outcome, struct hwf_reduction *ret)
{
    struct hwf_error error;

    if (outcome->status != HWF_BACKEND_OK)
        return CLI_FAIL(outcome->code == -ERANGE ? EXIT_USAGE : EXIT_UNKNOWN, "cannot sum: %s",
                        outcome->detail ? outcome->detail : strerror(-outcome->code));
    if (hwf_record_from_json(&hwf_reduction_record, outcome->last_answer, ret, &error) < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "cannot read the probe's answer: %s", error.message);
    if (!ret->device || !ret->sum || !ret->expected_sum || ret->repetitions.count == 0)
        return CLI_FAIL(EXIT_UNKNOWN, "the probe ended without a sum");
    return hwf_reduction_derive(ret) < 0 ? CLI_FAIL(EXIT_UNKNOWN, "out of memory") : EXIT_OK;
}

static void on_done(void *userdata, const struct hwf_probe_outcome *outcome)
{
    struct waiting *waiting = userdata;

    waiting->done = true;
    waiting->status = read_outcome(outcome, &waiting->reduction);
}

static int ask_probe(struct cli *cli, struct hwf_prober *prober, const struct hwf_reduce_order *order,
                     struct hwf_reduction *ret)
{
    HWF_AUTO_JSON json_t *arguments = hwf_record_to_json(&hwf_reduce_order_record, order);
    struct waiting waiting = {0};
    struct hwf_probe_request request = {.backend = order->accelerator.backend,
                                        .operation = "reduce",
                                        .arguments = arguments,
                                        .timeout_usec = REPETITION_TIMEOUT_USEC,
                                        .done = on_done,
                                        .userdata = &waiting};
    struct hwf_probe_call *call;
    struct hwf_error error;

    if (hwf_prober_call(prober, &request, &call, &error) < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "cannot sum: %s", error.message);
    while (!waiting.done)
        if (!cli_wait(cli, WAIT_USEC) && !waiting.done) {
            hwf_probe_call_cancel(call);
            return CLI_FAIL(EXIT_UNKNOWN, "interrupted");
        }
    *ret = waiting.reduction;
    return waiting.status;
}

static int print(const struct cli *cli, const struct hwf_reduction *reduction)
{
    if (!cli->json) {
        struct hwf_screen screen = cli_screen();
        hwf_show_reduction(&screen, reduction);
        return cli_print_screen(&screen);
    }
    HWF_AUTO_JSON json_t *document = json_pack("{s:i}", "schema_version", HWF_SCHEMA_VERSION);
    if (json_object_update_new(document, hwf_record_to_json(&hwf_reduction_record, reduction)) < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "out of memory");
    return cli_print_json(document);
}

static int run(struct cli *cli)
{
    HWF_CLEANUP(hwf_reduce_settings_clear) struct hwf_reduce_settings settings = {0};
    HWF_CLEANUP(hwf_reduce_order_clear) struct hwf_reduce_order order = {.options = json_incref(cli->options)};
    HWF_CLEANUP(hwf_reduction_clear) struct hwf_reduction reduction = {0};
    HWF_AUTO_FACTS struct hwf_facts facts = {0};
    struct hwf_prober *prober;
    struct hwf_error error;
    sd_event *event;

    if (hwf_reduce_settings_parse(cli->options, &settings, &error) < 0)
        return CLI_FAIL(EXIT_USAGE, "%s", error.message);
    cli_go_local(cli);

    int status = cli_local_prober(cli, &event, &prober);
    if (status == EXIT_OK)
        status = cli_facts(cli, strchr(settings.device, ':') != NULL, &facts);
    if (status == EXIT_OK)
        status = choose_device(&facts, settings.device, &order.accelerator);
    if (status == EXIT_OK)
        status = survey_host(&facts.topology, &order);
    if (status == EXIT_OK)
        status = ask_probe(cli, prober, &order, &reduction);
    if (status == EXIT_OK)
        status = print(cli, &reduction);
    if (status == EXIT_OK && !reduction.verified)
        return CLI_FAIL(EXIT_CRITICAL, "a sum was %s instead of %s", reduction.sum, reduction.expected_sum);
    return status;
}

static void more_help(void)
{
    puts("It runs on this machine, at once, whatever else is running. A wrong sum gives the exit status 2.\n"
         "  hwfacts reduce --device opencl:0.0 --type float32 --elements 100000000\n"
         "  hwfacts reduce --device pim --units 64 --scaling weak --elements 131072 --inside alloc");
}

const struct command reduce_command = {
    .name = "reduce",
    .summary = "Sum an array on a device, and tell whether offloading pays.",
    .settings = hwf_reduce_settings_table,
    .more_help = more_help,
    .run = run,
};
