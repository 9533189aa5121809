/*
 * Accepts connections within the limits, and hands them to libmicrohttpd. Accepting here, and not there, lets a client
 * beyond the limit be told so, and avoids a state in which that library never listens again.
 */
#pragma once

#include "listeners.h"
#include "node/node.h"
#include "tls.h"

struct server;

/* NODE and LISTENERS outlive it. The limits follow the node's configuration. */
int server_new(sd_event *event, struct hwf_node *node, const struct listeners *listeners, struct server **ret);
void server_free(struct server *server);

/* From now on TCP connections speak TLS with these certificates, or none where TLS is NULL. It takes a reference. */
int server_set_tls(struct server *server, struct tls *tls);
/* Says that the facts or the configuration changed. */
void server_forget(struct server *server);

/* Says that the node's sources have rested. */
void server_resume(struct server *server);
