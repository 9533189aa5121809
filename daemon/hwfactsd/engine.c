#include "engine.h"

#include <gnutls/abstract.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "representation.h"

#define EXCHANGE_URL_LIMIT 8192
#define EXCHANGE_BODY_LIMIT 4096

/* What a connection has read of its current request. A zeroed one has read nothing. */
struct exchange {
    bool url_too_long;
    bool begun;
    bool prepared; /* its route has been told that it comes */
    bool waits;    /* for the node's sources: suspend it, and call again when they have rested */
    struct hwf_buffer body;
};

/* What libmicrohttpd tells its handler, and what the server knows of the connection. */
struct exchange_call {
    struct MHD_Connection *connection;
    const char *method;
    const char *path;
    const char *upload;
    size_t *upload_size;
    bool trusted;
    bool last_on_connection;
};

static void exchange_clear(struct exchange *exchange)
{
    hwf_buffer_clear(&exchange->body);
    *exchange = (struct exchange){0};
}

/* A decoded NUL would cut "/metrics%00x" down to "/metrics". As a byte that is never text, it matches nothing. */
/* For MHD_OPTION_UNESCAPE_CALLBACK. */
static size_t exchange_unescape(HWF_UNUSED void *userdata, HWF_UNUSED struct MHD_Connection *connection, char *text)
{
    size_t length = MHD_http_unescape(text);

    for (char *nul = text; (nul = memchr(nul, '\0', text + length - nul));)
        *nul = '\xff';
    return length;
}

/* A repeated parameter makes a list. One without a value is a switch that is on. */
static http_result add_parameter(void *userdata, HWF_UNUSED enum MHD_ValueKind kind, const char *raw_key,
                                 const char *value)
{
    json_t **parameters = userdata;
    HWF_AUTO_FREE char *key = hwf_text_valid(raw_key);

    if (!key || !*key)
        return MHD_YES;
    if (!*parameters)
        *parameters = json_object();
    const char *earlier = json_string_value(json_object_get(*parameters, key));
    HWF_AUTO_FREE char *joined =
        hwf_text_format("%s%s%s", earlier ? earlier : "", earlier ? "," : "", value ? value : "yes");
    json_object_set_new(*parameters, key, hwf_json_text(joined));
    return MHD_YES;
}

/* Many clients cannot POST without a body, and send "{}". Any other would hold wishes that we would not see. */
static bool body_is_empty(const struct hwf_buffer *body)
{
    HWF_AUTO_JSON json_t *json = body->length > 0 ? json_loadb(body->data, body->length, 0, NULL) : NULL;

    return body->length == 0 || (json_is_object(json) && json_object_size(json) == 0);
}

static http_result respond(struct exchange *exchange, const struct exchange_call *call, struct hwf_node *node,
                           struct representations *shared)
{
    HWF_CLEANUP(representation_clear) struct representation own = {.last_on_connection = call->last_on_connection};
    HWF_AUTO_JSON json_t *parameters = NULL;

    MHD_get_connection_values(call->connection, MHD_GET_ARGUMENT_KIND, add_parameter, &parameters);
    const struct hwf_request request = {
        .method = call->method,
        .path = call->path,
        .parameters = parameters,
        .accept = MHD_lookup_connection_value(call->connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_ACCEPT),
        .prefer = MHD_lookup_connection_value(call->connection, MHD_HEADER_KIND, "Prefer"),
        .trusted = call->trusted,
    };
    if (!hwf_route_resolve(&request, &own.target, &own.answer))
        return representation_queue(&own, call->connection);

    if (!body_is_empty(&exchange->body)) {
        hwf_answer_error(&own.answer, MHD_HTTP_BAD_REQUEST,
                         "%s takes no body; put parameters in the query, as in /calibration?quick=yes", call->path);
    } else if (own.target.reusable && !call->last_on_connection) {
        struct representation *representation = representations_get(shared, node, &own.target);
        return representation ? representation_queue(representation, call->connection) : MHD_NO;
    } else {
        if (own.target.route->prepare && !exchange->prepared) {
            exchange->prepared = true;
            exchange->waits =
                own.target.route->prepare(node, parameters, &own.answer) && hwf_sources_busy(hwf_node_sources(node));
        }
        if (exchange->waits)
            return MHD_YES;
        hwf_route_answer(node, &own.target, parameters, &own.answer);
    }
    return representation_queue(&own, call->connection);
}

static http_result refuse_size(struct MHD_Connection *connection, unsigned status, const char *what, int limit)
{
    HWF_CLEANUP(representation_clear) struct representation refusal = {.last_on_connection = true};

    hwf_answer_error(&refusal.answer, status, "the request's %s is too long; the limit is %d bytes", what, limit);
    return representation_queue(&refusal, connection);
}

static bool declares_too_much(struct MHD_Connection *connection)
{
    const char *length = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_CONTENT_LENGTH);

    return length && strtoull(length, NULL, 10) > EXCHANGE_BODY_LIMIT;
}

/* Does the work of one call of the handler. Sets *RET_ANSWERED where that was to queue the response. */
static http_result exchange_advance(struct exchange *exchange, const struct exchange_call *call, struct hwf_node *node,
                                    struct representations *shared, bool *ret_answered)
{
    /* A response queued in the first call ends the connection, which suits a refusal alone. */
    if (!exchange->begun) {
        exchange->begun = true;
        if (exchange->url_too_long)
            return refuse_size(call->connection, MHD_HTTP_URI_TOO_LONG, "URL", EXCHANGE_URL_LIMIT);
        if (declares_too_much(call->connection))
            return refuse_size(call->connection, 413, "body", EXCHANGE_BODY_LIMIT);
        return MHD_YES;
    }
    /* No response can be queued in the middle of a chunked body, so what is too much is read and dropped. */
    if (*call->upload_size > 0) {
        if (exchange->body.length <= EXCHANGE_BODY_LIMIT)
            hwf_buffer_write(&exchange->body, call->upload, HWF_MIN(*call->upload_size, EXCHANGE_BODY_LIMIT + 1));
        *call->upload_size = 0;
        return MHD_YES;
    }
    *ret_answered = true;
    if (exchange->body.length > EXCHANGE_BODY_LIMIT)
        return refuse_size(call->connection, 413, "body", EXCHANGE_BODY_LIMIT);
    return respond(exchange, call, node, shared);
}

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
