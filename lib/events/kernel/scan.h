/*
 * Reading a message from left to right. Each function returns what follows the piece that it read, or NULL where the
 * text goes on otherwise. AT may be NULL, so calls can be chained and checked once.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline const char *hwf_scan_text(const char *at, const char *text)
{
    if (!at)
        return NULL;
    for (; *text; at++, text++)
        if (*at != *text)
            return NULL;
    return at;
}

/* Returns AT itself where TEXT is absent. */
static inline const char *hwf_scan_optional(const char *at, const char *text)
{
    const char *rest = hwf_scan_text(at, text);

    return rest ? rest : at;
}

const char *hwf_scan_spaces(const char *at);
/* Up to 18 digits. RET is 0 on failure. */
const char *hwf_scan_decimal(const char *at, int64_t *ret);
/* Up to 16 digits, with or without "0x". RET is 0 on failure. */
const char *hwf_scan_hex(const char *at, uint64_t *ret);

struct hwf_pci_address {
    unsigned domain, bus, device, function;
};

/* "0000:3b:00.0". Without a function, as NVIDIA writes it, that is 0. */
const char *hwf_scan_pci_address(const char *at, struct hwf_pci_address *ret);

/*
 * Reads the start of AT by PATTERN, in which "#" is a decimal number, "@" is a word without spaces, and "*" is any
 * text up to the first place where what follows it, as far as the next of these signs, is found. Nothing is tried
 * twice.
 */
const char *hwf_scan_pattern(const char *at, const char *pattern);
