#include "events/counters/link_watch.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/rtnetlink.h>
#include <stddef.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/macros.h"
#include "base/timer.h"

/* One change brings several messages. */
#define SETTLE_USEC (200 * HWF_MSEC)
/* Each call costs a scan, so a link that flaps for ever must not cause one each time. */
#define PACE_USEC HWF_MINUTE
#define BURST_OF_CALLS 20
#define MESSAGES_PER_TURN 64

struct hwf_link_watch {
    void (*changed)(void *userdata);
    void *userdata;
    int fd;
    sd_event_source *messages;
    sd_event_source *timer;
    int64_t spent_until_usec;
};

#define FIRST_LETTERS(a, b, c, d) ((uint32_t)(a) << 24 | (b) << 16 | (c) << 8 | (d))

/* Leaves in A the offset of the attribute TYPE, or 0. It searches from, or within, the offset that A holds. */
#define FIND(how, type) BPF_STMT(BPF_LDX | BPF_IMM, type), BPF_STMT(BPF_LD | BPF_W | BPF_ABS, SKF_AD_OFF + (how))
#define FIND_IN_MESSAGE(type) \
    BPF_STMT(BPF_LD | BPF_IMM, NLMSG_SPACE(sizeof(struct ifinfomsg))), FIND(SKF_AD_NLATTR, type)
#define PASS BPF_STMT(BPF_RET | BPF_K, UINT32_MAX)
#define DROP BPF_STMT(BPF_RET | BPF_K, 0)
#define IF_EQUAL(value, action) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1), action
#define UNLESS_EQUAL(value, action) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 1, 0), action

/* Only a virtual interface has a kind. Of those, IPoIB follows an InfiniBand port, and a dummy may carry Soft-RoCE. */
int hwf_link_watch_filter(int fd)
{
    static struct sock_filter steps[] = {
        /* A bridge reports on its ports under its own family, without their kind. */
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, NLMSG_HDRLEN + offsetof(struct ifinfomsg, ifi_family)),
        UNLESS_EQUAL(AF_UNSPEC, DROP),
        FIND_IN_MESSAGE(IFLA_WIRELESS),
        UNLESS_EQUAL(0, DROP),
        FIND_IN_MESSAGE(IFLA_LINKINFO),
        IF_EQUAL(0, PASS),
        FIND(SKF_AD_NLATTR_NEST, IFLA_INFO_KIND),
        IF_EQUAL(0, PASS),
        BPF_STMT(BPF_MISC | BPF_TAX, 0),
        BPF_STMT(BPF_LD | BPF_W | BPF_IND, sizeof(struct rtattr)),
        IF_EQUAL(FIRST_LETTERS('i', 'p', 'o', 'i'), PASS),
        IF_EQUAL(FIRST_LETTERS('d', 'u', 'm', 'm'), PASS),
        DROP,
    };
    const struct sock_fprog program = {.len = HWF_COUNT(steps), .filter = steps};

    return setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program) < 0 ? -errno : 0;
}

static int on_due(HWF_UNUSED sd_event_source *timer, HWF_UNUSED uint64_t usec, void *userdata)
{
    struct hwf_link_watch *watch = userdata;
    int64_t now = hwf_monotonic_usec();

    watch->spent_until_usec = HWF_MAX(watch->spent_until_usec, now) + PACE_USEC;
    watch->changed(watch->userdata);
    return 0;
}

/* What a message says does not matter, nor whether some were lost: the scan reads it all afresh. */
static int on_messages(HWF_UNUSED sd_event_source *source, int fd, HWF_UNUSED uint32_t events, void *userdata)
{
    struct hwf_link_watch *watch = userdata;
    int64_t wait_usec = watch->spent_until_usec - (BURST_OF_CALLS - 1) * PACE_USEC - hwf_monotonic_usec();
    char byte;

    for (int i = 0; i < MESSAGES_PER_TURN; i++)
        if (recv(fd, &byte, sizeof byte, 0) < 0 && errno != ENOBUFS)
            break;
    hwf_timer_hasten(watch->timer, HWF_MAX(wait_usec, SETTLE_USEC));
    return 0;
}

HWF_DEFINE_CLEANUP(struct hwf_link_watch *, hwf_link_watch_free)

int hwf_link_watch_new(sd_event *event, void (*changed)(void *userdata), void *userdata, struct hwf_link_watch **ret)
{
    const struct sockaddr_nl address = {.nl_family = AF_NETLINK, .nl_groups = RTMGRP_LINK};
    HWF_CLEANUP(hwf_link_watch_freep) struct hwf_link_watch *watch = malloc(sizeof *watch);

    if (!watch)
        return -ENOMEM;
    *watch = (struct hwf_link_watch){.changed = changed,
                                     .userdata = userdata,
                                     .fd = socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_ROUTE)};
    int r = watch->fd < 0 ? -errno : hwf_link_watch_filter(watch->fd);
    if (r >= 0 && bind(watch->fd, (const struct sockaddr *)&address, sizeof address) < 0)
        r = -errno;
    if (r >= 0)
        r = hwf_timer_new(event, on_due, watch, &watch->timer);
    if (r >= 0)
        r = sd_event_add_io(event, &watch->messages, watch->fd, EPOLLIN, on_messages, watch);
    if (r >= 0)
        *ret = HWF_TAKE(watch);
    return r;
}

void hwf_link_watch_free(struct hwf_link_watch *watch)
{
    if (!watch)
        return;
    sd_event_source_disable_unref(watch->messages);
    sd_event_source_disable_unref(watch->timer);
    hwf_closep(&watch->fd);
    free(watch);
}
