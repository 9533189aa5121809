/* One request and its response, between libmicrohttpd and the routes. */
#pragma once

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

/* Does the work of one call of the handler. Sets *RET_ANSWERED where that was to queue the response. */
http_result exchange_advance(struct exchange *exchange, const struct exchange_call *call, struct hwf_node *node,
                             struct representations *shared, bool *ret_answered);
void exchange_clear(struct exchange *exchange);

/* For MHD_OPTION_UNESCAPE_CALLBACK. */
size_t exchange_unescape(void *userdata, struct MHD_Connection *connection, char *text);
