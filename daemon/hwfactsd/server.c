#include "server.h"

#include <malloc.h>

#include "base/clock.h"
#include "base/timer.h"
#include "engine.h"

/* Unix sockets have slots of their own, so that the operator gets in whatever the network does. */
#define CONTROL_CONNECTIONS 64
#define PAUSE_USEC (100 * HWF_MSEC)
/* Scans, answers and connections leave freed memory, which is given back so long after them. */
#define TRIM_DELAY_USEC HWF_SECOND

struct watched_listener {
    struct server *server;
    sd_event_source *source;
    bool is_unix;
};

struct server {
    struct engine_context context;
    struct engine *plain;
    struct engine *secure; /* made when first needed */
    struct watched_listener *listeners;
    size_t listener_count;
    sd_event_source *timer;
    sd_event_source *trim_timer;
};

static const struct hwf_server_settings *settings_of(const struct server *server)
{
    return &hwf_node_config(server->context.node)->server;
}

static int on_timer(HWF_UNUSED sd_event_source *source, HWF_UNUSED uint64_t usec, void *userdata)
{
    struct server *server = userdata;
    int64_t timeout = settings_of(server)->request_timeout_usec, before = hwf_monotonic_usec() - timeout;

    for (size_t i = 0; i < server->listener_count; i++)
        sd_event_source_set_enabled(server->listeners[i].source, SD_EVENT_ON);

    pool_expire(&server->context.network, before);
    pool_expire(&server->context.control, before);
    int64_t oldest =
        HWF_MIN(pool_waiting_since(&server->context.network), pool_waiting_since(&server->context.control));
    if (oldest != INT64_MAX)
        hwf_timer_start(server->timer, oldest - before);
    hwf_timer_hasten(server->trim_timer, TRIM_DELAY_USEC);
    return 0;
}

static int on_trim_due(HWF_UNUSED sd_event_source *source, HWF_UNUSED uint64_t usec, HWF_UNUSED void *userdata)
{
    malloc_trim(0);
    return 0;
}

/* Without a handshake, a TLS client can only be hung up on. */
static void turn_away(int fd, size_t limit, bool can_read_plain)
{
    HWF_CLEANUP(hwf_answer_clear) struct hwf_answer answer = {0};
    char request[1024];

    if (can_read_plain) {
        hwf_answer_error(&answer, 503, "all %zu connections are in use; try again in a second", limit);
        dprintf(fd,
                "HTTP/1.1 503 Service Unavailable\r\nServer: hwfactsd\r\nConnection: close\r\nRetry-After: 1\r\n"
                "Content-Type: %s\r\nContent-Length: %zu\r\n\r\n%s",
                answer.content_type, answer.body.length, hwf_buffer_text(&answer.body));
        /* Closing over unread bytes resets the connection, which can cost the client our answer. */
        recv(fd, request, sizeof request, MSG_DONTWAIT);
    }
    close(fd);
}

static int on_arrival(sd_event_source *source, int fd, HWF_UNUSED uint32_t events, void *userdata)
{
    const struct watched_listener *listener = userdata;
    struct server *server = listener->server;
    struct pool *pool = listener->is_unix ? &server->context.control : &server->context.network;
    struct sockaddr_storage storage;
    struct sockaddr *address = (struct sockaddr *)&storage;
    socklen_t address_length = sizeof storage;
    size_t limit = listener->is_unix ? CONTROL_CONNECTIONS : settings_of(server)->max_connections;
    bool secure = !listener->is_unix && server->context.tls;

    int client = accept4(fd, address, &address_length, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (client < 0) {
        /* Out of descriptors or memory, the socket stays readable, and the loop would spin. */
        if (errno != EAGAIN && errno != ECONNABORTED) {
            sd_event_source_set_enabled(source, SD_EVENT_OFF);
            hwf_timer_hasten(server->timer, PAUSE_USEC);
        }
        return 0;
    }

    struct in6_addr peer = pool_peer_of(address);
    if (!pool_make_room(pool, limit, &peer, hwf_monotonic_usec())) {
        turn_away(client, limit, !secure);
        return 0;
    }
    engine_adopt(secure ? server->secure : server->plain, client, address, address_length);
    hwf_timer_hasten(server->trim_timer, TRIM_DELAY_USEC);
    hwf_timer_hasten(server->timer, settings_of(server)->request_timeout_usec);
    return 0;
}

HWF_DEFINE_CLEANUP(struct server *, server_free)

int server_new(sd_event *event, struct hwf_node *node, const struct listeners *listeners, struct server **ret)
{
    HWF_CLEANUP(server_freep) struct server *server = calloc(1, sizeof *server);

    if (!server || !(server->listeners = calloc(listeners->count, sizeof *server->listeners)))
        return -ENOMEM;
    server->context = (struct engine_context){.event = event, .node = node};
    pool_init(&server->context.network);
    pool_init(&server->context.control);

    int r = engine_new(&server->context, false, &server->plain);
    if (r >= 0)
        r = hwf_timer_new(event, on_timer, server, &server->timer);
    if (r >= 0)
        r = hwf_timer_new(event, on_trim_due, NULL, &server->trim_timer);
    for (size_t i = 0; r >= 0 && i < listeners->count; i++) {
        struct watched_listener *listener = &server->listeners[server->listener_count++];
        *listener = (struct watched_listener){.server = server, .is_unix = listeners->items[i].is_unix};
        r = sd_event_add_io(event, &listener->source, listeners->items[i].fd, EPOLLIN, on_arrival, listener);
    }
    if (r >= 0)
        *ret = HWF_TAKE(server);
    return r;
}

void server_free(struct server *server)
{
    if (!server)
        return;
    for (size_t i = 0; i < server->listener_count; i++)
        sd_event_source_disable_unref(server->listeners[i].source);
    free(server->listeners);
    sd_event_source_disable_unref(server->timer);
    sd_event_source_disable_unref(server->trim_timer);
    engine_free(server->plain);
    engine_free(server->secure);
    representations_clear(&server->context.representations);
    tls_unref(server->context.tls);
    free(server);
}

int server_set_tls(struct server *server, struct tls *tls)
{
    int r = tls && !server->secure ? engine_new(&server->context, true, &server->secure) : 0;
    if (r < 0)
        return r;

    tls_ref(tls);
    tls_unref(server->context.tls);
    server->context.tls = tls;
    return 0;
}

void server_forget(struct server *server)
{
    representations_clear(&server->context.representations);
    hwf_timer_hasten(server->trim_timer, TRIM_DELAY_USEC);
}

/* Only the control socket takes requests that wait. */
void server_resume(struct server *server)
{
    engine_resume(server->plain);
}
