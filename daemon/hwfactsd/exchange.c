#include "exchange.h"

#include "base/json.h"
#include "base/text.h"

void exchange_clear(struct exchange *exchange)
{
    hwf_buffer_clear(&exchange->body);
    *exchange = (struct exchange){0};
}

/* A decoded NUL would cut "/metrics%00x" down to "/metrics". As a byte that is never text, it matches nothing. */
size_t exchange_unescape(HWF_UNUSED void *userdata, HWF_UNUSED struct MHD_Connection *connection, char *text)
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
            own.target.route->prepare(node);
            exchange->prepared = true;
            exchange->waits = hwf_sources_busy(hwf_node_sources(node));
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

http_result exchange_advance(struct exchange *exchange, const struct exchange_call *call, struct hwf_node *node,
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
