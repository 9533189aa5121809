#include "source.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli.h"
#include "discover/discover.h"
#include "node/address.h"
#include "node/paths.h"

void source_clear(struct source *source)
{
    remote_free(source->remote);
    hwf_node_free(source->node);
    sd_event_unref(source->event);
    hwf_config_source_clear(&source->config);
    unpacked_clear(&source->unpacked);
}

/* Where a daemon of this machine may be, control sockets first, since only they take POST. */
static struct hwf_strings default_addresses(const struct source *source)
{
    HWF_CLEANUP(hwf_config_clear) struct hwf_config config = {0};
    struct hwf_strings addresses = {0};
    const char *named = getenv("HWFACTS_DAEMON");

    if (named && *named) {
        hwf_strings_add(&addresses, named);
        return addresses;
    }

    /* A mistake in the configuration must not keep the operator from a daemon that still runs with the old one. */
    hwf_config_load(&source->config, &config, NULL);
    HWF_EACH(address, config.server.listen)
        if (hwf_text_after(*address, "unix:"))
            hwf_strings_add(&addresses, *address);

    HWF_AUTO_FREE char *directory = hwf_default_runtime_directory(config.node.state_directory);
    HWF_AUTO_FREE char *own = directory ? hwf_text_format("unix:%s/control", directory) : NULL;
    if (own)
        hwf_strings_add(&addresses, own);
    if (!hwf_text_equal(directory, HWF_SYSTEM_RUNTIME_DIRECTORY))
        hwf_strings_add(&addresses, "unix:" HWF_SYSTEM_RUNTIME_DIRECTORY "/control");

    HWF_EACH(address, config.server.listen) {
        HWF_AUTO_FREE char *url = hwf_text_format("%s%s", **address == ':' ? "localhost" : "", *address);
        if (url && !hwf_text_after(url, "unix:"))
            hwf_strings_add(&addresses, url);
    }
    hwf_strings_add(&addresses, HWF_DEFAULT_ADDRESS);
    return addresses;
}

/* A timeout counts as a daemon: answering locally would hide a hung daemon from a health check. */
static bool is_daemon(struct remote *remote)
{
    HWF_CLEANUP(hwf_answer_clear) struct hwf_answer answer = {0};

    int r = remote_ask(remote, &(struct hwf_request){.method = "GET", .path = "/-/ready"}, &answer, NULL);
    return r == -ETIMEDOUT || (r >= 0 && strstr(hwf_buffer_text(&answer.body), "\"schema_version\""));
}

bool cli_uses_daemon(struct cli *cli)
{
    struct source *source = cli->source;

    if (source->decided || source->local)
        return source->remote != NULL;
    source->decided = true;
    if (source->url) {
        source->remote = remote_new(source->url, "a daemon");
        return source->remote != NULL;
    }

    HWF_AUTO_STRINGS struct hwf_strings addresses = default_addresses(source);
    HWF_EACH(address, addresses) {
        HWF_CLEANUP(remote_freep) struct remote *remote = remote_new(*address, "a daemon");
        if (remote && is_daemon(remote)) {
            source->remote = HWF_TAKE(remote);
            return true;
        }
    }
    return false;
}

const char *cli_sysroot(const struct cli *cli)
{
    return cli->source->config.sysroot;
}

void cli_go_local(struct cli *cli)
{
    remote_free(HWF_TAKE(cli->source->remote));
    cli->source->local = true;
}

static void log_notices(HWF_UNUSED void *userdata, int priority, const char *message)
{
    if (priority <= LOG_NOTICE)
        cli_note("%s", message);
}

static int open_node(struct source *source)
{
    static const struct hwf_log log = {.write = log_notices};
    HWF_CLEANUP(hwf_config_clear) struct hwf_config config = {0};
    struct hwf_error error;
    sigset_t children;

    if (source->node)
        return EXIT_OK;
    if (hwf_config_load(&source->config, &config, &error) < 0)
        return CLI_FAIL(EXIT_USAGE, "%s", error.message);

    if (hwf_hwloc_prepare() < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "out of memory");
    signal(SIGCHLD, SIG_DFL);
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, NULL);
    int r = source->event ? 0 : sd_event_new(&source->event);
    if (r < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "cannot make the event loop: %s", strerror(-r));

    const struct hwf_node_setup setup = {.event = source->event, .log = &log, .sysroot = source->config.sysroot};
    if (hwf_node_new(&setup, &config, &source->node, &error) < 0)
        return CLI_FAIL(setup.sysroot ? EXIT_USAGE : EXIT_UNKNOWN, "%s", error.message);
    return EXIT_OK;
}

static int await_probes(struct source *source)
{
    hwf_node_probe(source->node);
    source->probed = true;

    while (!hwf_node_probes_done(source->node)) {
        int r = sd_event_run(source->event, UINT64_MAX);
        if (r < 0)
            return CLI_FAIL(EXIT_UNKNOWN, "cannot wait for the probes: %s", strerror(-r));
    }
    return EXIT_OK;
}

int cli_local_prober(struct cli *cli, sd_event **ret_event, struct hwf_prober **ret_prober)
{
    if (cli->source->url)
        return CLI_FAIL(EXIT_USAGE, "this command works on the machine that it runs on; leave out --url");

    int status = open_node(cli->source);
    if (status != EXIT_OK)
        return status;

    *ret_event = cli->source->event;
    *ret_prober = hwf_node_prober(cli->source->node);
    return *ret_prober ? EXIT_OK
                       : CLI_FAIL(EXIT_USAGE, "nothing can be run on a recorded machine; leave out --sysroot");
}

static int ask_locally(struct source *source, const struct hwf_request *request, bool with_probes,
                       struct hwf_answer *ret)
{
    struct hwf_target target;

    if (!hwf_route_resolve(request, &target, ret))
        return EXIT_OK;
    int status = open_node(source);
    bool needs_probes = with_probes && (target.section ? target.section->needs_probes : !target.route->is_live);
    if (status == EXIT_OK && needs_probes && !source->probed)
        status = await_probes(source);
    if (status != EXIT_OK)
        return status;
    if (target.route->prepare)
        target.route->prepare(source->node, request->parameters, ret);
    hwf_node_wait(source->node);
    hwf_route_answer(source->node, &target, request->parameters, ret);
    return EXIT_OK;
}

static int ask(struct cli *cli, const struct hwf_request *request, bool with_probes, struct hwf_buffer *ret_body)
{
    HWF_CLEANUP(hwf_answer_clear) struct hwf_answer answer = {0};
    struct hwf_error error;

    if (cli_uses_daemon(cli)) {
        int r = remote_ask(cli->source->remote, request, &answer, &error);
        if (r < 0)
            return CLI_FAIL(r == -EINVAL ? EXIT_USAGE : EXIT_UNKNOWN, "%s", error.message);
    } else {
        int status = ask_locally(cli->source, request, with_probes, &answer);
        if (status != EXIT_OK)
            return status;
    }

    HWF_EACH(note, answer.notes)
        cli_note("%s", *note);
    if (answer.status / 100 == 2) {
        *ret_body = answer.body;
        answer.body = (struct hwf_buffer){0};
        return EXIT_OK;
    }
    HWF_AUTO_JSON json_t *document = json_loads(hwf_buffer_text(&answer.body), 0, NULL);
    const char *message = json_string_value(json_object_get(document, "error"));
    if (!message)
        return CLI_FAIL(EXIT_UNKNOWN, "%s was answered with status %u, and not by hwfactsd", request->path,
                        answer.status);
    return CLI_FAIL(answer.status == 400 || answer.status == 414 ? EXIT_USAGE : EXIT_UNKNOWN, "%s", message);
}

static int ask_json(struct cli *cli, const struct hwf_request *request, bool with_probes, json_t **ret)
{
    HWF_AUTO_BUFFER struct hwf_buffer body = {0};

    int status = ask(cli, request, with_probes, &body);
    if (status != EXIT_OK)
        return status;
    HWF_AUTO_JSON json_t *document = json_loads(hwf_buffer_text(&body), 0, NULL);
    if (json_integer_value(json_object_get(document, "schema_version")) != HWF_SCHEMA_VERSION)
        return CLI_FAIL(EXIT_UNKNOWN, "the answer to %s is no document of hwfactsd with schema_version %d",
                        request->path, HWF_SCHEMA_VERSION);
    *ret = HWF_TAKE(document);
    return EXIT_OK;
}

int cli_request(struct cli *cli, const char *method, const char *path, const json_t *parameters,
                struct hwf_buffer *ret_body)
{
    return ask(cli, &(struct hwf_request){.method = method, .path = path, .parameters = parameters, .trusted = true},
               true, ret_body);
}

int cli_request_json(struct cli *cli, const char *method, const char *path, const json_t *parameters, json_t **ret)
{
    return ask_json(cli,
                    &(struct hwf_request){.method = method, .path = path, .parameters = parameters, .trusted = true},
                    true, ret);
}

int cli_facts(struct cli *cli, bool with_probes, struct hwf_facts *ret)
{
    HWF_AUTO_JSON json_t *document = NULL;
    struct hwf_error error;

    int status = ask_json(cli, &(struct hwf_request){.method = "GET", .path = "/facts"}, with_probes, &document);
    if (status == EXIT_OK && hwf_record_from_json(&hwf_facts_record, document, ret, &error) < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "cannot read the daemon's facts: %s", error.message);
    return status;
}

/* Global, because a signal handler takes no argument. */
static volatile sig_atomic_t interrupted;

static void on_interrupt(HWF_UNUSED int number)
{
    interrupted = true;
}

bool cli_wait(struct cli *cli, int64_t usec)
{
    /* The second signal ends the program, should the first not be enough. */
    const struct sigaction action = {.sa_handler = on_interrupt, .sa_flags = SA_RESETHAND};
    int64_t end = hwf_monotonic_usec() + usec;

    if (!interrupted) {
        sigaction(SIGINT, &action, NULL);
        sigaction(SIGTERM, &action, NULL);
    }
    for (int64_t left = usec; left > 0 && !interrupted; left = end - hwf_monotonic_usec())
        if (!cli->source->node || sd_event_run(cli->source->event, left) < 0)
            usleep(left);
    return !interrupted;
}
