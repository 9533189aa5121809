#include "engine.h"

#include <gnutls/abstract.h>

#include "base/clock.h"
#include "exchange.h"

/* Holds a request's line and headers. Each connection keeps all of it resident once it was answered. */
#define CONNECTION_MEMORY ((size_t)16 * 1024)
/* The pools do the limiting. This only has to lie beyond them. */
#define CONNECTION_BACKSTOP 2048U

struct engine {
    struct engine_context *context;
    bool speaks_tls;
    struct MHD_Daemon *daemon;
    sd_event_source *readable;
    sd_event_source *again;
    struct connection *suspended;
};

struct connection {
    struct slot slot;
    struct exchange exchange;
    struct tls *tls;
    bool is_unix;
    struct MHD_Connection *handle;
    struct connection *next_suspended;
};

static struct connection *connection_of(struct MHD_Connection *handle)
{
    return MHD_get_connection_info(handle, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

/* Takes all from the handle, because libmicrohttpd may announce a connection at any time after it was added. */
static struct connection *connection_new(const struct engine *engine, struct MHD_Connection *handle)
{
    int fd = MHD_get_connection_info(handle, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    const struct sockaddr *address = MHD_get_connection_info(handle, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    struct connection *connection = malloc(sizeof *connection);

    if (!connection) {
        shutdown(fd, SHUT_RDWR);
        return NULL;
    }
    *connection = (struct connection){
        .slot = {.fd = fd, .peer = pool_peer_of(address)},
        .handle = handle,
        .is_unix = address->sa_family == AF_UNIX,
    };
    pool_join(connection->is_unix ? &engine->context->control : &engine->context->network, &connection->slot,
              hwf_monotonic_usec());
    if (engine->speaks_tls) {
        connection->tls = tls_ref(engine->context->tls);
        tls_apply(connection->tls, MHD_get_connection_info(handle, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session);
    }
    return connection;
}

static void on_connection(void *engine, struct MHD_Connection *handle, void **context,
                          enum MHD_ConnectionNotificationCode code)
{
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        *context = connection_new(engine, handle);
        return;
    }
    struct connection *connection = HWF_TAKE(*context);
    if (!connection)
        return;
    pool_leave(&connection->slot);
    exchange_clear(&connection->exchange);
    tls_unref(connection->tls);
    free(connection);
}

/* What this returns is handed to the next two as the request's context. */
static void *on_request_line(HWF_UNUSED void *engine, const char *url, struct MHD_Connection *handle)
{
    struct connection *connection = connection_of(handle);

    if (connection)
        connection->exchange.url_too_long = url && strlen(url) > EXCHANGE_URL_LIMIT;
    return connection;
}

static http_result on_request(void *userdata, struct MHD_Connection *handle, const char *path, const char *method,
                              HWF_UNUSED const char *version, const char *upload, size_t *upload_size,
                              void **request_context)
{
    struct engine *engine = userdata;
    struct engine_context *context = engine->context;
    struct connection *connection = *request_context;
    bool answered = false;

    if (!connection)
        return MHD_NO;
    const struct exchange_call call = {
        .connection = handle,
        .method = method,
        .path = path,
        .upload = upload,
        .upload_size = upload_size,
        .trusted = connection->is_unix,
        /* After a reload, a client has to meet the new certificates and authorities. */
        .last_on_connection = !connection->is_unix && connection->tls != context->tls,
    };
    http_result result =
        exchange_advance(&connection->exchange, &call, context->node, &context->representations, &answered);
    if (answered)
        pool_renew(&connection->slot, hwf_monotonic_usec());
    if (connection->exchange.waits) {
        connection->next_suspended = engine->suspended;
        engine->suspended = connection;
        MHD_suspend_connection(handle);
    }
    return result;
}

static void on_request_done(HWF_UNUSED void *engine, HWF_UNUSED struct MHD_Connection *handle, void **request_context,
                            HWF_UNUSED enum MHD_RequestTerminationCode code)
{
    struct connection *connection = *request_context;

    if (!connection)
        return;
    exchange_clear(&connection->exchange);
    pool_renew(&connection->slot, hwf_monotonic_usec());
}

/* libmicrohttpd will not start TLS without a source of certificates, though each connection is given its own. */
static int no_certificate(HWF_UNUSED gnutls_session_t session, HWF_UNUSED const gnutls_datum_t *authorities,
                          HWF_UNUSED int authority_count, HWF_UNUSED const gnutls_pk_algorithm_t *algorithms,
                          HWF_UNUSED int algorithm_count, HWF_UNUSED gnutls_pcert_st **certificates,
                          HWF_UNUSED unsigned *count, HWF_UNUSED gnutls_privkey_t *key)
{
    return -1;
}

/* A timeout of zero means that work is left over, which no descriptor will announce. It has no other timeouts. */
static void run(struct engine *engine)
{
    MHD_UNSIGNED_LONG_LONG timeout;

    MHD_run(engine->daemon);
    if (MHD_get_timeout(engine->daemon, &timeout) == MHD_YES)
        sd_event_source_set_enabled(engine->again, SD_EVENT_ONESHOT);
}

static int on_readable(HWF_UNUSED sd_event_source *source, HWF_UNUSED int fd, HWF_UNUSED uint32_t events, void *engine)
{
    run(engine);
    return 0;
}

static int on_again(HWF_UNUSED sd_event_source *source, void *engine)
{
    run(engine);
    return 0;
}

static struct MHD_Daemon *start_daemon(struct engine *engine)
{
    const struct MHD_OptionItem options[] = {
        /* libmicrohttpd 0.9.59 makes no epoll descriptor without a listener. It gets one that nothing can reach. */
        {MHD_OPTION_LISTEN_SOCKET, socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY},
        {MHD_OPTION_CONNECTION_LIMIT, CONNECTION_BACKSTOP},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, engine},
        {MHD_OPTION_URI_LOG_CALLBACK, (intptr_t)on_request_line, engine},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_request_done, engine},
        {MHD_OPTION_UNESCAPE_CALLBACK, (intptr_t)exchange_unescape, NULL},
        {engine->speaks_tls ? MHD_OPTION_HTTPS_CERT_CALLBACK : MHD_OPTION_END, 0, no_certificate},
        {MHD_OPTION_END},
    };
    unsigned flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (engine->speaks_tls ? MHD_USE_TLS : 0);

    return MHD_start_daemon(flags, 0, NULL, NULL, on_request, engine, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
}

HWF_DEFINE_CLEANUP(struct engine *, engine_free)

int engine_new(struct engine_context *context, bool speaks_tls, struct engine **ret)
{
    HWF_CLEANUP(engine_freep) struct engine *engine = malloc(sizeof *engine);

    if (!engine)
        return -ENOMEM;
    *engine = (struct engine){.context = context, .speaks_tls = speaks_tls};
    engine->daemon = start_daemon(engine);
    if (!engine->daemon)
        return -ENOTSUP;

    int fd = MHD_get_daemon_info(engine->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    int r = sd_event_add_io(context->event, &engine->readable, fd, EPOLLIN, on_readable, engine);
    if (r >= 0)
        r = sd_event_add_defer(context->event, &engine->again, on_again, engine);
    if (r >= 0)
        *ret = HWF_TAKE(engine);
    return r;
}

void engine_resume(struct engine *engine)
{
    for (; engine->suspended; engine->suspended = engine->suspended->next_suspended) {
        engine->suspended->exchange.waits = false;
        MHD_resume_connection(engine->suspended->handle);
        sd_event_source_set_enabled(engine->again, SD_EVENT_ONESHOT);
    }
}

void engine_free(struct engine *engine)
{
    if (!engine)
        return;
    engine_resume(engine); /* libmicrohttpd refuses to stop otherwise */
    sd_event_source_disable_unref(engine->readable);
    sd_event_source_disable_unref(engine->again);
    if (engine->daemon)
        MHD_stop_daemon(engine->daemon);
    free(engine);
}

void engine_adopt(struct engine *engine, int fd, const struct sockaddr *address, socklen_t address_length)
{
    MHD_add_connection(engine->daemon, fd, address, address_length);
    run(engine);
}
