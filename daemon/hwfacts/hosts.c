#include "hosts.h"

#include <arpa/inet.h>

#include "base/cleanup.h"
#include "base/hostlist.h"
#include "base/json.h"
#include "base/text.h"
#include "node/address.h"

#define NAME_LETTERS HWF_ALPHANUMERIC "-_."

struct expansion {
    const char *path;
    const char *scheme;
    struct hwf_strings *addresses;
    struct hwf_strings *urls;
    struct hwf_index seen;
    struct hwf_error mistake;
};

/* Writes the first LENGTH letters of TEXT, an IPv6 address and perhaps "%INTERFACE", as a URL has them. */
static bool add_ipv6(struct hwf_buffer *url, const char *text, size_t length)
{
    size_t digits = HWF_MIN(strcspn(text, "%"), length), zone = length - digits - (digits < length);
    HWF_AUTO_FREE char *address = strndup(text, digits);
    struct in6_addr parsed;

    hwf_buffer_printf(url, "[%.*s%s%.*s]", (int)digits, text, zone > 0 ? "%25" : "", (int)zone, text + length - zone);
    return address && inet_pton(AF_INET6, address, &parsed) == 1 && strspn(text + length - zone, NAME_LETTERS) >= zone;
}

/* Returns what follows the host in ADDRESS, or NULL where it has none. */
static const char *add_host(struct hwf_buffer *url, const char *address)
{
    const char *close = strchr(address, ']');
    size_t length = strspn(address, NAME_LETTERS);

    if (*address == '[')
        return close && add_ipv6(url, address + 1, close - address - 1) ? close + 1 : NULL;
    if (strchr(address, ':') != strrchr(address, ':'))
        return add_ipv6(url, address, strlen(address)) ? "" : NULL;
    hwf_buffer_write(url, address, length);
    return length > 0 ? address + length : NULL;
}

static bool add_port(struct hwf_buffer *url, const char *text)
{
    int64_t port;

    if (!*text)
        text = strrchr(HWF_DEFAULT_ADDRESS, ':');
    if (*text != ':' || hwf_text_to_integer(text + 1, 10, &port) < 0 || port < 1 || port > UINT16_MAX)
        return false;
    hwf_buffer_printf(url, ":%d", (int)port);
    return true;
}

static int on_address(const char *text, void *userdata)
{
    struct expansion *expansion = userdata;
    const char *secure = hwf_text_after(text, "https://"), *plain = hwf_text_after(text, "http://");
    const char *address = secure ? secure : plain ? plain : text;
    HWF_AUTO_BUFFER struct hwf_buffer url = {0};

    if (secure || plain)
        expansion->scheme = secure ? "https://" : "http://";
    hwf_buffer_add(&url, expansion->scheme);
    const char *rest = add_host(&url, address);
    if (!rest || !add_port(&url, rest))
        return HWF_FAIL(&expansion->mistake, -EINVAL,
                        "'%s' is not HOST, HOST:PORT or [IPV6-ADDRESS]:PORT, with a port from 1 to 65535", text);
    hwf_buffer_add(&url, expansion->path);
    if (url.failed)
        return -ENOMEM;
    if (hwf_index_find(&expansion->seen, url.data, NULL) >= 0)
        return 0;
    hwf_index_set(&expansion->seen, url.data, NULL, 0);
    int r = hwf_strings_add(expansion->addresses, address);
    return r < 0 ? r : hwf_strings_add(expansion->urls, url.data);
}

int hosts_expand(const char *list, const char *path, struct hwf_strings *ret_addresses, struct hwf_strings *ret_urls,
                 struct hwf_error *error)
{
    struct expansion expansion = {.path = path, .scheme = "http://", .addresses = ret_addresses, .urls = ret_urls};

    int r = hwf_hostlist_walk_addresses(list, on_address, &expansion, error);
    hwf_index_clear(&expansion.seen);
    return *expansion.mistake.message ? HWF_FAIL(error, r, "%s", expansion.mistake.message) : r;
}
