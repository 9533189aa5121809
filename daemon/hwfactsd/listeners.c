#include "listeners.h"

#include <netinet/in.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "node/address.h"

/* The FileDescriptorName= of the socket unit that opens /dev/kmsg. */
#define KERNEL_LOG_NAME "kmsg"

HWF_DEFINE_CLEANUP(struct addrinfo *, freeaddrinfo)

/* Takes *FD. */
static int add(struct listeners *listeners, int *fd, bool is_unix, const char *own_path)
{
    struct listener *listener = HWF_LIST_ADD(*listeners);

    if (!listener)
        return -ENOMEM;
    *listener = (struct listener){hwf_take_fd(fd), is_unix, own_path ? strdup(own_path) : NULL};
    return 0;
}

static int adopt_activated(struct listeners *listeners, struct hwf_error *error)
{
    HWF_AUTO_STRINGS struct hwf_strings names = {0};
    int count = sd_listen_fds_with_names(true, &names.items);

    names.count = names.capacity = HWF_MAX(count, 0);
    for (int i = 0; i < count; i++) {
        int fd = SD_LISTEN_FDS_START + i;

        if (strcmp(names.items[i], KERNEL_LOG_NAME) == 0) {
            listeners->kernel_log_fd = fd;
            continue;
        }
        if (sd_is_socket(fd, AF_UNSPEC, SOCK_STREAM, true) <= 0 || fcntl(fd, F_SETFL, O_NONBLOCK) < 0)
            return HWF_FAIL(error, -EINVAL,
                            "systemd passed descriptor %d, which is no listening stream socket; the socket unit needs "
                            "ListenStream= and Accept=no",
                            fd);
        if (add(listeners, &fd, sd_is_socket(fd, AF_UNIX, 0, -1) > 0, NULL) < 0)
            return HWF_NO_MEMORY(error);
    }
    return 0;
}

/* A killed daemon leaves its socket file behind. Anything that is no socket, or that answers, is not ours to remove. */
static void remove_if_dead(const struct sockaddr_un *address)
{
    HWF_AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    struct stat status;

    if (fd >= 0 && lstat(address->sun_path, &status) == 0 && S_ISSOCK(status.st_mode) &&
        connect(fd, address, sizeof *address) < 0 && errno == ECONNREFUSED)
        unlink(address->sun_path);
}

static int open_unix(struct listeners *listeners, const struct sockaddr_un *address)
{
    HWF_EACH(listener, *listeners)
        if (sd_is_socket_unix(listener->fd, SOCK_STREAM, true, address->sun_path, 0) > 0)
            return 0;

    HWF_AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    remove_if_dead(address);

    /* The file's mode is all that guards POST, so it must be right from the start. No other thread runs yet. */
    mode_t mask = umask(0117);
    int r = bind(fd, address, sizeof *address) < 0 || listen(fd, SOMAXCONN) < 0 ? -errno : 0;
    umask(mask);
    return r < 0 ? r : add(listeners, &fd, true, address->sun_path);
}

static int open_tcp(struct listeners *listeners, const struct addrinfo *place, bool alone)
{
    const int yes = 1, only_ipv6 = !alone;

    HWF_EACH(listener, *listeners)
        if (sd_is_socket_sockaddr(listener->fd, SOCK_STREAM, place->ai_addr, place->ai_addrlen, true) > 0)
            return 0;

    HWF_AUTO_CLOSE int fd = socket(place->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    if (place->ai_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &only_ipv6, sizeof only_ipv6);
    if (bind(fd, place->ai_addr, place->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0)
        return -errno;
    return add(listeners, &fd, false, NULL);
}

static int refuse(const char *text, int code, struct hwf_error *error)
{
    const char *advice = "";

    if (code == -EADDRINUSE)
        advice = "; stop what is there, perhaps another hwfactsd, or choose another address with --listen";
    else if (code == -EADDRNOTAVAIL)
        advice = "; name an address of this machine";
    else if (code == -EAFNOSUPPORT)
        advice = "; under systemd's sandbox, set ListenStream= in hwfactsd.socket instead";
    return HWF_FAIL(error, code, "cannot listen on %s: %s%s", text, strerror(-code), advice);
}

static bool has_ipv4(const struct hwf_strings *addresses)
{
    HWF_EACH(text, *addresses)
        if (**text != '[' && !hwf_text_after(*text, "unix:"))
            return true;
    return false;
}

/* [::] takes IPv4 as well, unless that would collide with a socket that is asked for beside it. */
static int open_address(struct listeners *listeners, const char *text, bool ipv4_is_taken, struct hwf_error *error)
{
    const struct addrinfo hints = {.ai_flags = AI_PASSIVE | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    HWF_CLEANUP(freeaddrinfop) struct addrinfo *places = NULL;
    struct hwf_address address;
    bool opened = false;

    int r = hwf_address_parse(text, &address, error);
    if (r < 0)
        return r;
    if (*address.unix_socket.sun_path) {
        r = open_unix(listeners, &address.unix_socket);
        return r < 0 ? refuse(text, r, error) : 0;
    }

    r = getaddrinfo(*address.host ? address.host : NULL, address.port, &hints, &places);
    if (r != 0)
        return HWF_FAIL(error, -EINVAL, "cannot listen on %s: %s; name an address of this machine", text,
                        gai_strerror(r));
    for (const struct addrinfo *place = places; place; place = place->ai_next) {
        r = open_tcp(listeners, place, !ipv4_is_taken);
        /* "localhost" has an IPv6 address even where IPv6 is switched off. */
        if (r < 0 && r != -EAFNOSUPPORT && r != -EADDRNOTAVAIL)
            return refuse(text, r, error);
        opened |= r >= 0;
    }
    return opened ? 0 : refuse(text, r, error);
}

static int open_defaults(struct listeners *listeners, const char *control_directory, const struct hwf_log *log,
                         struct hwf_error *error)
{
    HWF_AUTO_FREE char *control = control_directory ? hwf_text_format("unix:%s/control", control_directory) : NULL;
    struct hwf_error cause;

    int r = open_address(listeners, HWF_DEFAULT_ADDRESS, true, error);
    if (r < 0 || !control)
        return r;
    hwf_file_make_directory(control_directory, 0755);
    if (open_address(listeners, control, true, &cause) < 0)
        hwf_log(log, LOG_WARNING, "%s; going on without a control socket", cause.message);
    return 0;
}

int listeners_open(const struct hwf_strings *addresses, const char *control_directory, const struct hwf_log *log,
                   struct listeners *ret, struct hwf_error *error)
{
    int r = adopt_activated(ret, error);
    if (r < 0)
        return r;

    HWF_EACH(text, *addresses) {
        r = open_address(ret, *text, has_ipv4(addresses), error);
        if (r < 0)
            return r;
    }
    return ret->count > 0 ? 0 : open_defaults(ret, control_directory, log, error);
}

void listeners_clear(struct listeners *listeners)
{
    HWF_EACH(listener, *listeners) {
        if (listener->own_path)
            unlink(listener->own_path);
        free(listener->own_path);
        close(listener->fd);
    }
    if (listeners->kernel_log_fd > 0)
        close(listeners->kernel_log_fd);
    free(listeners->items);
    *listeners = (struct listeners){0};
}

char *listeners_describe(const struct listeners *listeners, bool tls)
{
    struct hwf_buffer text = {0};

    HWF_EACH(listener, *listeners) {
        struct sockaddr_storage address = {0};
        socklen_t length = sizeof address;
        char host[NI_MAXHOST], port[NI_MAXSERV];

        hwf_buffer_separate(&text, ", ");
        if (getsockname(listener->fd, (struct sockaddr *)&address, &length) < 0)
            continue;
        if (listener->is_unix)
            hwf_buffer_printf(&text, "unix:%s", (const char *)&address + offsetof(struct sockaddr_un, sun_path));
        else if (getnameinfo((struct sockaddr *)&address, length, host, sizeof host, port, sizeof port,
                             NI_NUMERICHOST | NI_NUMERICSERV) == 0)
            hwf_buffer_printf(&text, strchr(host, ':') ? "%s://[%s]:%s" : "%s://%s:%s", tls ? "https" : "http", host,
                              port);
    }
    return hwf_buffer_take(&text);
}
