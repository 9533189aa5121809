#include "pool.h"

#include <sys/socket.h>

#include "base/units.h"

/* In a full pool, this much waiting costs a connection its slot. A client that means to ask needs less. */
#define GRACE_USEC HWF_SECOND

struct in6_addr pool_peer_of(const struct sockaddr *address)
{
    struct in6_addr peer = {0};

    if (address->sa_family == AF_INET6)
        peer = ((const struct sockaddr_in6 *)address)->sin6_addr;
    else if (address->sa_family == AF_INET)
        peer.s6_addr32[3] = ((const struct sockaddr_in *)address)->sin_addr.s_addr;
    return peer;
}

void pool_init(struct pool *pool)
{
    TAILQ_INIT(&pool->slots);
    pool->count = 0;
}

void pool_join(struct pool *pool, struct slot *slot, int64_t now_usec)
{
    slot->pool = pool;
    slot->waiting_since_usec = now_usec;
    TAILQ_INSERT_TAIL(&pool->slots, slot, link);
    pool->count++;
}

void pool_leave(struct slot *slot)
{
    if (!slot->pool)
        return;
    TAILQ_REMOVE(&slot->pool->slots, slot, link);
    slot->pool->count--;
    slot->pool = NULL;
}

void pool_renew(struct slot *slot, int64_t now_usec)
{
    struct pool *pool = slot->pool;

    pool_leave(slot);
    if (pool)
        pool_join(pool, slot, now_usec);
}

/* The descriptor is libmicrohttpd's, which closes it when it sees the hang-up. */
static void shut_down(struct slot *slot)
{
    shutdown(slot->fd, SHUT_RDWR);
    pool_leave(slot);
}

static bool holds_most(const struct pool *pool, const struct in6_addr *peer)
{
    const struct slot *slot;
    size_t count = 0;

    TAILQ_FOREACH(slot, &pool->slots, link)
        count += IN6_ARE_ADDR_EQUAL(&slot->peer, peer);
    return count > 1 && count > pool->count / 2;
}

bool pool_make_room(struct pool *pool, size_t limit, const struct in6_addr *peer, int64_t now_usec)
{
    struct slot *oldest = TAILQ_FIRST(&pool->slots);

    if (pool->count < limit)
        return true;
    /* The second rule keeps one address from locking out the others by connecting fast enough. */
    if (now_usec - oldest->waiting_since_usec < GRACE_USEC &&
        (IN6_ARE_ADDR_EQUAL(&oldest->peer, peer) || !holds_most(pool, &oldest->peer)))
        return false;
    shut_down(oldest);
    return true;
}

void pool_expire(struct pool *pool, int64_t before_usec)
{
    while (pool_waiting_since(pool) <= before_usec)
        shut_down(TAILQ_FIRST(&pool->slots));
}

int64_t pool_waiting_since(const struct pool *pool)
{
    return TAILQ_EMPTY(&pool->slots) ? INT64_MAX : TAILQ_FIRST(&pool->slots)->waiting_since_usec;
}
