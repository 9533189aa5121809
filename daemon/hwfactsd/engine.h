/* One libmicrohttpd daemon inside sd-event, for plain or for TLS connections that were accepted elsewhere. */
#pragma once

#include "pool.h"
#include "representation.h"
#include "tls.h"

/* What the engines share with their server, which outlives them. */
struct engine_context {
    sd_event *event;
    struct hwf_node *node;
    struct representations representations;
    struct pool network;
    struct pool control; /* of unix sockets */
    struct tls *tls;     /* for new TCP connections; NULL without TLS */
};

struct engine;

int engine_new(struct engine_context *context, bool speaks_tls, struct engine **ret);
/* Closes its connections. Takes NULL. */
void engine_free(struct engine *engine);

/* Takes the descriptor, and joins the connection to its pool. */
void engine_adopt(struct engine *engine, int fd, const struct sockaddr *address, socklen_t address_length);

/* Answers the requests that have waited for the node's sources. */
void engine_resume(struct engine *engine);
