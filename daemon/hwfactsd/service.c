#include "service.h"

#include <inttypes.h>
#include <systemd/sd-daemon.h>

#include "base/build.h"
#include "base/clock.h"
#include "base/text.h"
#include "hotplug.h"
#include "node/exit_status.h"
#include "node/output_files.h"
#include "node/paths.h"
#include "server.h"

struct service {
    const struct hwf_config_source *source;
    const struct hwf_log *log;
    sd_event *event;
    struct listeners listeners;
    struct hwf_node *node;
    struct server *server;
    struct hwf_output_files *output_files;
    struct hotplug *hotplug;
    struct hwf_source reload;
    bool reloading; /* the outcome is logged, and systemd told, once the new configuration has taken effect */
    struct hwf_error reload_problem;
    bool stopping;
    char *status; /* as systemd last heard it */
};

/* The configuration with what it names. */
struct loaded {
    const struct hwf_config_source *source;
    struct hwf_error problem; /* empty for none */
    struct hwf_config config;
    struct tls *tls;
};

static void loaded_clear(void *data)
{
    struct loaded *loaded = data;

    hwf_config_clear(&loaded->config);
    tls_unref(loaded->tls);
}

static int load(const struct hwf_config_source *source, struct loaded *ret, struct hwf_error *error)
{
    int r = hwf_config_load(source, &ret->config, error);

    return r < 0 ? r : tls_load(&ret->config.server, &ret->tls, error);
}

static void tell_status(struct service *service)
{
    const struct hwf_facts *facts = hwf_node_facts(service->node);
    HWF_AUTO_FREE char *status =
        hwf_text_format("STATUS=Health %s, calibration %s", hwf_status_names[facts->health.status],
                        hwf_calibration_state_names[facts->calibration.state]);

    if (!status || hwf_text_equal(status, service->status))
        return;
    sd_notify(false, status);
    free(service->status);
    service->status = HWF_TAKE(status);
}

static void on_changed(void *userdata)
{
    struct service *service = userdata;

    server_forget(service->server);
    hwf_output_files_touch(service->output_files);
    tell_status(service);
}

static bool same_words(const struct hwf_strings *a, const struct hwf_strings *b)
{
    HWF_EACH(word, *a)
        if (!hwf_strings_contain(b, *word))
            return false;
    return a->count == b->count;
}

static void prepare_reload(void *service, void *job)
{
    ((struct loaded *)job)->source = ((struct service *)service)->source;
}

static void read_for_reload(void *job)
{
    struct loaded *loaded = job;
    struct hwf_error error = {"an earlier reload still waits for one of its files"};

    if (hwf_source_enter("a file of the configuration") < 0 || load(loaded->source, loaded, &error) < 0)
        loaded->problem = error;
}

static void on_reloaded(void *userdata, void *job)
{
    struct service *service = userdata;
    struct loaded *loaded = job;
    const struct hwf_config *old = hwf_node_config(service->node);

    int r = *loaded->problem.message ? 0 : server_set_tls(service->server, loaded->tls);
    if (r < 0)
        hwf_error_set(&loaded->problem, "cannot start TLS: %s", strerror(-r));
    service->reload_problem = loaded->problem;
    if (*loaded->problem.message)
        return;

    if (!same_words(&old->server.listen, &loaded->config.server.listen))
        hwf_log(service->log, LOG_WARNING, "the change of [server] listen takes a restart");
    if (!hwf_text_equal(old->node.state_directory, loaded->config.node.state_directory))
        hwf_log(service->log, LOG_WARNING, "the change of [node] state-dir takes a restart");
    hwf_node_reconfigure(service->node, &loaded->config);
}

static void on_rested(void *userdata)
{
    struct service *service = userdata;

    server_resume(service->server);
    if (!service->reloading)
        return;
    service->reloading = false;
    if (*service->reload_problem.message)
        hwf_log(service->log, LOG_ERR, "kept the old configuration: %s", service->reload_problem.message);
    else
        hwf_log(service->log, LOG_INFO, "reloaded the configuration");
    sd_notify(false, "READY=1");
}

/* A stop does not exit the loop, which the last writes and the probes' grace still need. */
static int on_signal(HWF_UNUSED sd_event_source *source, const struct signalfd_siginfo *info, void *userdata)
{
    struct service *service = userdata;

    service->stopping |= info->ssi_signo != SIGHUP;
    if (service->stopping)
        return 0;
    sd_notifyf(false, "RELOADING=1\nMONOTONIC_USEC=%" PRId64, hwf_monotonic_usec());
    service->reloading = true;
    hwf_source_run(&service->reload);
    return 0;
}

static int open_loop(struct service *service)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    /* A limit on file sizes should fail the write, as a full disk does. */
    signal(SIGXFSZ, SIG_IGN);
    /* Where the parent ignored it, the kernel would reap our children before we saw how they ended. */
    signal(SIGCHLD, SIG_DFL);

    int r = sd_event_new(&service->event);
    return r < 0 ? r : sd_event_set_watchdog(service->event, true);
}

static int open_listeners(struct service *service, const struct hwf_config *config, struct hwf_error *error)
{
    HWF_AUTO_FREE char *directory = hwf_default_runtime_directory(config->node.state_directory);

    return listeners_open(&config->server.listen, directory, service->log, &service->listeners, error);
}

static int start_serving(struct service *service, struct tls *tls)
{
    static const struct hwf_source_type reload = {.job_bytes = sizeof(struct loaded),
                                                  .prepare = prepare_reload,
                                                  .work = read_for_reload,
                                                  .done = on_reloaded,
                                                  .clear = loaded_clear};
    static const int signals[] = {SIGTERM, SIGINT, SIGHUP};

    service->reload = (struct hwf_source){
        .sources = hwf_node_sources(service->node), .type = &reload, .name = "configuration", .userdata = service};
    int r = server_new(service->event, service->node, &service->listeners, &service->server);
    for (size_t i = 0; r >= 0 && i < HWF_COUNT(signals); i++)
        r = sd_event_add_signal(service->event, NULL, signals[i], on_signal, service);
    if (r >= 0)
        r = server_set_tls(service->server, tls);
    if (r >= 0)
        r = hwf_output_files_new(service->event, service->node, service->log, &service->output_files);
    if (r < 0)
        return r;

    HWF_AUTO_FREE char *places = listeners_describe(&service->listeners, tls != NULL);
    hwf_log(service->log, LOG_INFO, "version " HWF_VERSION " is listening on %s", places ? places : "its sockets");
    sd_notify(false, "READY=1");

    r = service->source->sysroot ? 0 : hotplug_new(service->event, service->node, &service->hotplug);
    if (r < 0)
        hwf_log(service->log, LOG_WARNING, "cannot listen for hotplug events: %s; changes show at the next refresh",
                strerror(-r));
    hwf_node_probe(service->node);
    return 0;
}

static int start(struct service *service, struct hwf_error *error)
{
    HWF_CLEANUP(loaded_clear) struct loaded loaded = {0};

    if (load(service->source, &loaded, error) < 0)
        return EXIT_USAGE;
    int r = open_loop(service);
    if (r < 0) {
        hwf_error_set(error, "cannot make the event loop: %s", strerror(-r));
        return EXIT_UNKNOWN;
    }
    r = open_listeners(service, &loaded.config, error);
    if (r < 0)
        return r == -EINVAL ? EXIT_USAGE : EXIT_UNKNOWN;

    const struct hwf_node_setup setup = {
        .event = service->event,
        .log = service->log,
        .sysroot = service->source->sysroot,
        .resident = true,
        .kernel_log_fd = service->listeners.kernel_log_fd,
        .changed = on_changed,
        .rested = on_rested,
        .userdata = service,
    };
    if (hwf_node_new(&setup, &loaded.config, &service->node, error) < 0)
        return setup.sysroot ? EXIT_USAGE : EXIT_UNKNOWN;
    r = start_serving(service, loaded.tls);
    if (r < 0)
        hwf_error_set(error, "cannot serve: %s", strerror(-r));
    return r < 0 ? EXIT_UNKNOWN : EXIT_OK;
}

static void service_clear(struct service *service)
{
    service->stopping = true;
    hwf_source_stop(&service->reload);
    hotplug_free(service->hotplug);
    hwf_output_files_free(service->output_files);
    server_free(service->server);
    listeners_clear(&service->listeners);
    hwf_node_free(service->node);
    sd_event_unref(service->event);
    free(service->status);
}

int service_run(const struct hwf_config_source *source, const struct hwf_log *log)
{
    HWF_CLEANUP(service_clear) struct service service = {.source = source, .log = log};
    struct hwf_error error;

    int status = start(&service, &error);
    if (status != EXIT_OK) {
        hwf_log(log, LOG_ERR, "%s", error.message);
        return status;
    }
    int r = 0;
    while (r >= 0 && !service.stopping)
        r = sd_event_run(service.event, UINT64_MAX);
    sd_notify(false, "STOPPING=1");
    if (r < 0)
        hwf_log(log, LOG_ERR, "the event loop failed: %s", strerror(-r));
    return r < 0 ? EXIT_UNKNOWN : EXIT_OK;
}

int service_check(const struct hwf_config_source *source, const struct hwf_log *log)
{
    HWF_CLEANUP(loaded_clear) struct loaded loaded = {0};
    struct hwf_error error;

    if (load(source, &loaded, &error) < 0) {
        hwf_log(log, LOG_ERR, "%s", error.message);
        return EXIT_USAGE;
    }
    HWF_EACH(path, loaded.config.read_from)
        printf("%s: ok\n", *path);
    if (loaded.config.read_from.count == 0)
        puts("no configuration file; the defaults apply");
    return EXIT_OK;
}
