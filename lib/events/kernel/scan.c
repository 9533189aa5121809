#include "events/kernel/scan.h"

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static int hex_value(char c)
{
    if (is_digit(c))
        return c - '0';
    c |= 'a' - 'A';
    return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

const char *hwf_scan_spaces(const char *at)
{
    while (at && (*at == ' ' || *at == '\t'))
        at++;
    return at;
}

const char *hwf_scan_decimal(const char *at, int64_t *ret)
{
    int64_t value = 0;

    *ret = 0;
    if (!at || !is_digit(*at))
        return NULL;
    for (int digits = 0; is_digit(*at); at++) {
        if (++digits > 18)
            return NULL;
        value = value * 10 + (*at - '0');
    }
    *ret = value;
    return at;
}

const char *hwf_scan_hex(const char *at, uint64_t *ret)
{
    uint64_t value = 0;

    *ret = 0;
    at = hwf_scan_optional(at, "0x");
    if (!at || hex_value(*at) < 0)
        return NULL;
    for (int digits = 0; hex_value(*at) >= 0; at++) {
        if (++digits > 16)
            return NULL;
        value = value << 4 | hex_value(*at);
    }
    *ret = value;
    return at;
}

const char *hwf_scan_pci_address(const char *at, struct hwf_pci_address *ret)
{
    uint64_t domain, bus, device, function = 0;

    /* The domain may be left out, as lspci does. */
    const char *rest = hwf_scan_text(hwf_scan_hex(at, &domain), ":");
    if (rest && hwf_scan_text(hwf_scan_hex(rest, &bus), "."))
        domain = 0;
    else
        at = rest;
    at = hwf_scan_text(hwf_scan_hex(at, &bus), ":");
    at = hwf_scan_hex(at, &device);
    if (at && at[0] == '.' && is_digit(at[1]))
        at = hwf_scan_hex(at + 1, &function);
    if (!at || domain > UINT32_MAX || bus > 0xff || device > 0x1f || function > 7)
        return NULL;
    *ret = (struct hwf_pci_address){.domain = domain, .bus = bus, .device = device, .function = function};
    return at;
}

const char *hwf_scan_pattern(const char *at, const char *pattern)
{
    int64_t number;

    for (; at && *pattern; pattern++)
        if (*pattern == '#')
            at = hwf_scan_decimal(at, &number);
        else if (*pattern == '@')
            at = *at && *at != ' ' ? at + strcspn(at, " ") : NULL;
        else if (*pattern == '*')
            at = memmem(at, strlen(at), pattern + 1, strcspn(pattern + 1, "#@*"));
        else
            at = *at == *pattern ? at + 1 : NULL;
    return at;
}
