#include "base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

struct unit {
    const char *names; /* divided by spaces; the first is the one to print */
    int64_t factor;
};

static const struct unit time_units[] = {
    {"w week weeks", 7 * HWF_DAY},
    {"d day days", HWF_DAY},
    {"h hr hour hours", HWF_HOUR},
    {"min m mins minute minutes", HWF_MINUTE},
    {"s sec secs second seconds", HWF_SECOND},
    {"ms msec", HWF_MSEC},
    {"us usec", 1},
    {0},
};

static const struct unit size_units[] = {
    {"PiB Pi P", INT64_C(1) << 50},
    {"TiB Ti T", INT64_C(1) << 40},
    {"GiB Gi G", HWF_GIB},
    {"MiB Mi M", HWF_MIB},
    {"KiB Ki K", HWF_KIB},
    {"B byte bytes", 1},
    {"kB", INT64_C(1000)},
    {"MB", INT64_C(1000000)},
    {"GB", INT64_C(1000000000)},
    {"TB", INT64_C(1000000000000)},
    {"PB", INT64_C(1000000000000000)},
    {0},
};

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

const char *hwf_parse_decimal(const char *text, double *ret)
{
    double digits = 0, divisor = 1;

    if (!isdigit((unsigned char)text[*text == '.']))
        return NULL;
    for (; isdigit((unsigned char)*text); text++)
        digits = digits * 10 + (*text - '0');
    if (*text == '.')
        for (text++; isdigit((unsigned char)*text); text++) {
            digits = digits * 10 + (*text - '0');
            divisor *= 10;
        }
    *ret = digits / divisor;
    return isfinite(*ret) ? text : NULL;
}

/* Reads a number and its unit, and moves *TEXT past them. *RET_FACTOR is 0 where no unit follows the number. */
static int parse_term(const char **text, const struct unit *units, double *ret_number, int64_t *ret_factor)
{
    const char *word = hwf_parse_decimal(skip_blanks(*text), ret_number);
    size_t length = 0;

    if (!word)
        return -EINVAL;
    word = skip_blanks(word);
    while (isalpha((unsigned char)word[length]))
        length++;
    *text = skip_blanks(word + length);
    *ret_factor = 0;

    for (const struct unit *unit = units; unit->names; unit++)
        for (const char *name = unit->names; *name; name = skip_blanks(name + strcspn(name, " ")))
            if (strcspn(name, " ") == length && strncasecmp(name, word, length) == 0)
                *ret_factor = unit->factor;
    return length > 0 && *ret_factor == 0 ? -EINVAL : 0;
}

int hwf_parse_duration(const char *text, int64_t *ret_usec, struct hwf_error *error)
{
    const char *rest = text;
    double usec = 0;

    do {
        double number;
        int64_t factor;

        if (parse_term(&rest, time_units, &number, &factor) < 0 || (factor == 0 && *rest))
            return HWF_FAIL(error, -EINVAL, "'%.80s' is not a duration; write it like 500ms, 2s, 5min or 7d", text);
        if (factor == 0 && number != 0)
            return HWF_FAIL(error, -EINVAL, "the duration '%.80s' lacks a unit; write it like %gs or %gmin", text,
                            number, number);
        usec += number * factor;
    } while (*rest);

    if (usec > 3653.0 * HWF_DAY)
        return HWF_FAIL(error, -ERANGE, "the duration '%.80s' is too long; the limit is ten years", text);
    *ret_usec = llround(usec);
    return 0;
}

int hwf_parse_size(const char *text, int64_t *ret_bytes, struct hwf_error *error)
{
    const char *rest = text;
    double number;
    int64_t factor;

    if (parse_term(&rest, size_units, &number, &factor) < 0 || *rest || (factor == 0 && number != floor(number)))
        return HWF_FAIL(error, -EINVAL, "'%.80s' is not a size; write it like 512MiB, 1.5GB or 2T", text);
    double bytes = factor > 0 ? number * factor : number;
    if (bytes >= 0x1p62)
        return HWF_FAIL(error, -ERANGE, "the size '%.80s' is too large; the limit is 4096PiB", text);
    *ret_bytes = llround(bytes);
    return 0;
}

struct hwf_short_text hwf_format_short(const char *format, ...)
{
    struct hwf_short_text out;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(out.text, sizeof out.text, format, arguments);
    va_end(arguments);
    return out;
}

struct hwf_short_text hwf_format_bytes(int64_t bytes)
{
    const struct unit *unit = size_units;

    while (unit->factor > 1 && bytes < unit->factor)
        unit++;
    double value = (double)bytes / unit->factor;
    return hwf_format_short("%.*g %.*s", value < 999.5 ? 3 : 4, value, (int)strcspn(unit->names, " "), unit->names);
}

struct hwf_short_text hwf_format_si(double value, const char *unit)
{
    static const char *const prefixes[] = {"p", "n", "µ", "m", "", "k", "M", "G", "T", "P", "E"};
    size_t prefix = 4;

    for (; fabs(value) >= 999.5 && prefix + 1 < HWF_COUNT(prefixes); prefix++)
        value /= 1000;
    for (; value != 0 && fabs(value) < 0.9995 && prefix > 0; prefix--)
        value *= 1000;
    int decimals = value == 0 || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    return hwf_format_short("%.*f %s%s", decimals, value, prefixes[prefix], unit);
}

struct hwf_short_text hwf_format_duration(int64_t usec)
{
    const struct unit *unit = time_units + 1; /* "30d" reads better than "4w 2d" */
    struct hwf_short_text out = {"0s"};

    if (usec <= 0)
        return out;
    while (usec < unit->factor)
        unit++;
    int length = snprintf(out.text, sizeof out.text, "%" PRId64 "%.*s", usec / unit->factor,
                          (int)strcspn(unit->names, " "), unit->names);
    usec %= unit->factor;
    unit++;
    if (unit->names && usec >= unit->factor)
        snprintf(out.text + length, sizeof out.text - length, " %" PRId64 "%.*s", usec / unit->factor,
                 (int)strcspn(unit->names, " "), unit->names);
    return out;
}
