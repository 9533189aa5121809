/*
 * The open connections of one kind, in order of how long they have kept us waiting. libmicrohttpd's own timeout counts
 * silence alone, so that a byte now and then would hold a slot for ever.
 */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

struct slot {
    TAILQ_ENTRY(slot) link;
    struct pool *pool; /* NULL once it has left */
    int fd;
    struct in6_addr peer;
    int64_t waiting_since_usec;
};

struct pool {
    TAILQ_HEAD(, slot) slots;
    size_t count;
};

/* The same for all connections from one address. */
struct in6_addr pool_peer_of(const struct sockaddr *address);

void pool_init(struct pool *pool);
void pool_join(struct pool *pool, struct slot *slot, int64_t now_usec);
/* Starts the slot's time anew: a request has arrived whole, or its answer has left. */
void pool_renew(struct slot *slot, int64_t now_usec);
void pool_leave(struct slot *slot);

/* Says whether a connection from PEER may join, after shutting down another where that is fair. */
bool pool_make_room(struct pool *pool, size_t limit, const struct in6_addr *peer, int64_t now_usec);
/* Shuts down those that have waited since before then. */
void pool_expire(struct pool *pool, int64_t before_usec);
/* INT64_MAX where it is empty. */
int64_t pool_waiting_since(const struct pool *pool);
