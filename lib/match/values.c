#include "match/values.h"

#include <ctype.h>

#include "base/buffer.h"

#define DIGITS "0123456789"

struct prefix {
    const char *name;
    double factor;
};

/* Nothing here is both slow and fast enough for milli and mega to meet, so letter case need not tell them apart. */
static const struct prefix large[] = {
    {"", 1},        {"k", 1e3},     {"M", 1e6},     {"G", 1e9},     {"T", 1e12}, {"P", 1e15},
    {"Ki", 0x1p10}, {"Mi", 0x1p20}, {"Gi", 0x1p30}, {"Ti", 0x1p40}, {0},
};
static const struct prefix small[] = {{"", 1}, {"m", 1e-3}, {"u", 1e-6}, {"µ", 1e-6}, {"n", 1e-9}, {0}};
static const struct prefix plain[] = {{"", 1}, {0}};

static const struct amount {
    const char *what;
    const char *examples;
    const struct prefix *prefixes;
    const char *units[8];
} amounts[] = {
    [HWF_CAPABILITY_COUNT] = {"a count", "4", plain, {""}},
    [HWF_CAPABILITY_SIZE] = {"a size", "256GiB, 80GB or 2T", plain, {""}},
    [HWF_CAPABILITY_FLOPS] = {"a flop rate",
                              "2T or 500Gflop/s",
                              large,
                              {"", "flop/s", "flops", "flop", "F/s", "F", "flops/s"}},
    [HWF_CAPABILITY_BANDWIDTH] = {"a rate in bytes", "300G or 300GB/s", large, {"", "B/s", "B", "Bps"}},
    [HWF_CAPABILITY_BIT_RATE] = {"a rate in bits",
                                 "200G or 200Gbit/s",
                                 large,
                                 {"", "bit/s", "bit", "b/s", "b", "bps", "bits/s"}},
    [HWF_CAPABILITY_FREQUENCY] = {"a frequency", "3.5GHz", large, {"", "Hz"}},
    [HWF_CAPABILITY_LATENCY] = {"a time", "120ns", small, {"", "s"}},
    [HWF_CAPABILITY_POWER] = {"a power", "700W", large, {"", "W"}},
    [HWF_CAPABILITY_TRANSFER_RATE] = {"a rate of transfers", "4800MT/s", large, {"", "T/s", "Ts", "T", "Hz"}},
};

/* Returns what follows the number, or NULL. */
static const char *parse_number(const char *text, double *ret)
{
    const char *rest = hwf_parse_decimal(text, ret);
    if (!rest || tolower((unsigned char)*rest) != 'e')
        return rest;

    /* In a URL, the "+" of 1e+12 arrives as a space. */
    const char *digits = rest + 1 + (rest[1] == '+' || rest[1] == ' ' || rest[1] == '-');
    size_t length = strspn(digits, DIGITS);
    if (length == 0 || length > 2)
        return NULL;
    double power = pow(10, strtol(digits, NULL, 10));
    *ret = rest[1] == '-' ? *ret / power : *ret * power;
    return digits + length;
}

/* Whoever writes "Gb/s" or "GB/s" means what it says, and would be off by eight. "gb/s" says neither. */
static bool confuses_bits_and_bytes(enum hwf_capability_type type, const char *unit)
{
    if (type == HWF_CAPABILITY_BANDWIDTH)
        return isupper((unsigned char)*unit) && strchr(unit, 'b');
    return type == HWF_CAPABILITY_BIT_RATE && strchr(unit, 'B') && !strcasestr(unit, "bit");
}

/* 0 where UNIT does not fit. */
static double factor_of(const struct amount *amount, const char *unit)
{
    for (const struct prefix *prefix = amount->prefixes; prefix->name; prefix++) {
        size_t length = strlen(prefix->name);

        if (strncasecmp(unit, prefix->name, length) != 0)
            continue;
        for (const char *const *name = amount->units; *name; name++)
            if (strcasecmp(unit + length, *name) == 0)
                return prefix->factor;
    }
    return 0;
}

int hwf_match_parse_amount(enum hwf_capability_type type, const char *text, double *ret, struct hwf_error *error)
{
    const struct amount *amount = &amounts[type];
    double number;
    int64_t bytes;

    if (type == HWF_CAPABILITY_SIZE && hwf_parse_size(text, &bytes, NULL) == 0) {
        *ret = bytes;
        return 0;
    }
    const char *unit = parse_number(text, &number);
    if (unit)
        unit += strspn(unit, " \t");
    double factor = unit && !confuses_bits_and_bytes(type, unit) ? factor_of(amount, unit) : 0;
    if (factor == 0 || !isfinite(number * factor))
        return HWF_FAIL(error, -EINVAL, "'%.80s' is not %s; write it like %s", text, amount->what, amount->examples);
    /* Memory is sold as DDR5-4800, and none is a million times slower. */
    if (type == HWF_CAPABILITY_TRANSFER_RATE && !*unit && number < 1e6)
        factor = 1e6;
    *ret = number * factor;
    return 0;
}

bool hwf_match_is_version(const char *text)
{
    return isdigit((unsigned char)*text) && !text[strspn(text, DIGITS ".")] && !strstr(text, "..");
}

static unsigned long long next_version_part(const char **text)
{
    char *end;

    if (!isdigit((unsigned char)**text)) {
        *text = "";
        return 0;
    }
    unsigned long long part = strtoull(*text, &end, 10);
    *text = *end == '.' ? end + 1 : "";
    return part;
}

int hwf_match_compare_versions(const char *a, const char *b)
{
    while (*a || *b) {
        unsigned long long left = next_version_part(&a), right = next_version_part(&b);

        if (left != right)
            return left < right ? -1 : 1;
    }
    return 0;
}

size_t hwf_trade_mark_length(const char *text)
{
    static const char *const marks[] = {"(R)", "(TM)", "®", "™"};

    for (size_t i = 0; i < HWF_COUNT(marks); i++)
        if (strncasecmp(text, marks[i], strlen(marks[i])) == 0)
            return strlen(marks[i]);
    return 0;
}

char *hwf_match_fold(const char *text)
{
    struct hwf_buffer out = {0};
    bool after_digit = false, after_gap = false;

    while (*text) {
        size_t mark = hwf_trade_mark_length(text);
        unsigned char letter = *text;

        text += mark > 0 ? mark : 1;
        if (mark > 0 || !(isalnum(letter) || letter == '+' || letter >= 0x80)) {
            after_gap = true;
            continue;
        }
        if (after_gap && after_digit && isdigit(letter))
            hwf_buffer_add(&out, "_");
        if (letter == '+')
            hwf_buffer_add(&out, "plus");
        else
            hwf_buffer_printf(&out, "%c", tolower(letter));
        after_digit = isdigit(letter);
        after_gap = false;
    }
    return hwf_buffer_take(&out);
}
