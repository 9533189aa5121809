#include "discover/text_files.h"

#include <ctype.h>

#include "base/cpus.h"
#include "base/text.h"

bool hwf_next_pair(char **text, char separator, char **ret_key, char **ret_value)
{
    for (char *line; (line = strsep(text, "\n"));) {
        char *middle = strchr(line, separator);
        if (!middle)
            continue;
        *middle = '\0';
        *ret_key = hwf_text_trim(line);
        *ret_value = hwf_text_trim(middle + 1);
        return true;
    }
    return false;
}

char *hwf_find_value(const char *text, const char *key)
{
    HWF_AUTO_FREE char *copy = text ? strdup(text) : NULL;
    char *name, *value;

    for (char *rest = copy; hwf_next_pair(&rest, ':', &name, &value);)
        if (strcmp(name, key) == 0)
            return hwf_text_fact(value);
    return NULL;
}

char *hwf_read_value(const struct hwf_root *root, const char *path, const char *key)
{
    HWF_AUTO_FREE char *content = hwf_root_text(root, "%s", path);
    return hwf_find_value(content, key);
}

void hwf_replace_text(char **field, char *text)
{
    if (text) {
        free(*field);
        *field = text;
    }
}

struct hwf_integer hwf_not_negative(struct hwf_integer number)
{
    return number.value >= 0 ? number : (struct hwf_integer){0};
}

struct hwf_integer hwf_natural(const char *text, int base)
{
    int64_t value;

    if (!text || hwf_text_to_integer(text, base, &value) < 0 || value < 0)
        return (struct hwf_integer){0};
    return hwf_integer(value);
}

int hwf_numbered(const char *name, const char *prefix)
{
    const char *digits = hwf_text_after(name, prefix);

    if (!digits || !isdigit((unsigned char)*digits))
        return -1;
    struct hwf_integer number = hwf_natural(digits, 10);
    return number.known && number.value < HWF_CPU_LIMIT ? (int)number.value : -1;
}

struct hwf_integer hwf_kernel_size(const char *text, int64_t unit_bytes)
{
    /* Sums of sizes must not overflow, and no single memory comes near this. */
    static const int64_t max_bytes = INT64_C(1) << 50;
    char *unit;

    if (!text || !isdigit((unsigned char)*text))
        return (struct hwf_integer){0};
    int64_t count = strtoll(text, &unit, 10);
    unit += strspn(unit, " ");
    if (strcmp(unit, "K") == 0 || strcmp(unit, "kB") == 0 || strcmp(unit, "KiB") == 0)
        unit_bytes = HWF_KIB;
    else if (strcmp(unit, "M") == 0)
        unit_bytes = HWF_MIB;
    else if (*unit)
        return (struct hwf_integer){0};
    return count > max_bytes / unit_bytes ? (struct hwf_integer){0} : hwf_integer_scale(hwf_integer(count), unit_bytes);
}

static hwloc_bitmap_t parse_mask(const char *text)
{
    if (!text || text[strspn(text, "0123456789abcdef,")] != '\0')
        return NULL;

    HWF_AUTO_BITMAP hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    unsigned first = 0;
    for (size_t i = strlen(text); cpus && i-- > 0;) {
        if (text[i] == ',')
            continue;
        unsigned digit = isdigit((unsigned char)text[i]) ? text[i] - '0' : text[i] - 'a' + 10;
        for (unsigned bit = 0; bit < 4; bit++)
            if (digit >> bit & 1 && (first >= HWF_CPU_LIMIT || hwloc_bitmap_set(cpus, first + bit) < 0))
                return NULL;
        first += 4;
    }
    return HWF_TAKE(cpus);
}

hwloc_bitmap_t hwf_read_cpu_set(const struct hwf_root *root, const char *folder, const char *list_name,
                                const char *mask_name)
{
    hwloc_bitmap_t cpus = hwf_root_cpus(root, "%s/%s", folder, list_name);
    if (cpus)
        return cpus;

    HWF_AUTO_FREE char *mask = hwf_root_text(root, "%s/%s", folder, mask_name);
    return parse_mask(mask);
}

char *hwf_kernel_word(char *text)
{
    for (const char *letter = text; letter && *letter; letter++)
        if (!isalpha((unsigned char)*letter) && *letter != '_' &&
            (letter == text || !isdigit((unsigned char)*letter))) {
            free(text);
            return NULL;
        }
    return text;
}

char *hwf_firmware_fact(const char *text)
{
    static const char *const placeholders[] = {
        "To Be Filled By O.E.M.",
        "Default string",
        "System manufacturer",
        "System Product Name",
        "Not Specified",
        "Not Applicable",
        "Not Available",
        "Unknown",
        "Undefined",
        "None",
        "N/A",
        "NO DIMM",
        "<OUT OF SPEC>",
        "<BAD INDEX>",
    };
    HWF_AUTO_FREE char *fact = hwf_text_fact(text);

    if (!fact || fact[strspn(fact, ".")] == '\0')
        return NULL;
    for (size_t i = 0; i < HWF_COUNT(placeholders); i++)
        if (strcasecmp(fact, placeholders[i]) == 0)
            return NULL;
    return HWF_TAKE(fact);
}
