#include "base/hostlist.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

#define NAME_LETTERS HWF_ALPHANUMERIC "-_."

struct walk {
    bool of_addresses;
    hwf_host_visitor *visit;
    void *userdata;
    char name[256];
    size_t count;
    const char *mistake;
};

struct range {
    long first;
    long last;
    int width;
};

static int refuse(struct walk *walk, const char *mistake)
{
    walk->mistake = mistake;
    return -EINVAL;
}

static const char *parse_bound(const char *text, long *ret)
{
    size_t length = strspn(text, HWF_DIGITS);

    if (length == 0 || length > HWF_HOSTLIST_MAX_DIGITS)
        return NULL;
    *ret = strtol(text, NULL, 10);
    return text + length;
}

/* Returns the "," or "]" that follows the range, or NULL. */
static const char *parse_range(const char *text, struct range *ret)
{
    ret->width = strspn(text, HWF_DIGITS);
    text = parse_bound(text, &ret->first);
    ret->last = ret->first;
    if (text && *text == '-')
        text = parse_bound(text + 1, &ret->last);
    return text && (*text == ',' || *text == ']') && ret->first <= ret->last ? text : NULL;
}

/* How much of TEXT stands for itself. So do the brackets of an IPv6 address, which a colon tells from a range. */
static size_t count_letters(const struct walk *walk, const char *text)
{
    size_t count = strspn(text, walk->of_addresses ? NAME_LETTERS ":%/]" : NAME_LETTERS);

    if (walk->of_addresses && text[count] == '[' && text[count + 1 + strcspn(text + count + 1, ":[], \t\r\n")] == ':')
        count += 1 + strspn(text + count + 1, NAME_LETTERS ":%]");
    return count;
}

/* Completes the first LENGTH letters of the name in each way that the pattern from TEXT to END allows. */
static int expand(struct walk *walk, size_t length, const char *text, const char *end)
{
    size_t letters = count_letters(walk, text);

    if (length + letters + HWF_HOSTLIST_MAX_DIGITS >= sizeof walk->name)
        return refuse(walk, "a name is too long");
    memcpy(walk->name + length, text, letters);
    length += letters;
    text += letters;
    walk->name[length] = '\0';
    if (text == end && ++walk->count > HWF_HOSTLIST_LIMIT)
        return refuse(walk, "it has more than 65536 names");
    if (text == end)
        return walk->visit ? walk->visit(walk->name, walk->userdata) : 0;
    if (*text != '[')
        return refuse(walk, "names have letters, digits, '-', '_' and '.' only");

    const char *close = memchr(text, ']', end - text);
    if (!close)
        return refuse(walk, "a bracket is not closed");
    while (text != close) {
        struct range range = {0};

        text = parse_range(text + 1, &range);
        if (!text)
            return refuse(walk, "brackets hold numbers and rising ranges");
        for (long number = range.first; number <= range.last; number++) {
            int digits = snprintf(walk->name + length, sizeof walk->name - length, "%0*ld", range.width, number);
            int r = expand(walk, length + digits, close + 1, end);
            if (r < 0)
                return r;
        }
    }
    return 0;
}

/* The first of SEPARATORS outside brackets, or the end of TEXT. */
static const char *end_of_pattern(const char *text, const char *separators)
{
    for (bool inside = false; *text && (inside || !strchr(separators, *text)); text++)
        inside = *text == '[' || (inside && *text != ']');
    return text;
}

static int walk_list(struct walk *walk, const char *list, struct hwf_error *error)
{
    const char *separators = walk->of_addresses ? ", \t\r\n" : ",";
    const char *text = list + strspn(list, separators);
    int r = *text ? 0 : refuse(walk, "it has no name");

    while (*text && r >= 0) {
        const char *end = end_of_pattern(text, separators);

        r = expand(walk, 0, text, end);
        text = end + strspn(end, separators);
    }
    if (walk->mistake)
        return HWF_FAIL(error, r, "'%.80s' is not a host list like gpu[01-16,20],login1: %s", list, walk->mistake);
    return r < 0 ? HWF_FAIL(error, r, "cannot expand '%.80s': %s", list, strerror(-r)) : 0;
}

int hwf_hostlist_walk(const char *list, hwf_host_visitor *visit, void *userdata, struct hwf_error *error)
{
    return walk_list(&(struct walk){.visit = visit, .userdata = userdata}, list, error);
}

int hwf_hostlist_walk_addresses(const char *list, hwf_host_visitor *visit, void *userdata, struct hwf_error *error)
{
    return walk_list(&(struct walk){.of_addresses = true, .visit = visit, .userdata = userdata}, list, error);
}

bool hwf_hostlist_is_name(const char *text)
{
    /* A command would take a list that starts with a dash for an option. */
    return *text != '-' && !text[strspn(text, NAME_LETTERS)] && hwf_hostlist_walk(text, NULL, NULL, NULL) == 0;
}
