#include "base/hostlist.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

struct walk {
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

/* Completes the first LENGTH letters of the name in each way that the pattern from TEXT to END allows. */
static int expand(struct walk *walk, size_t length, const char *text, const char *end)
{
    size_t letters = strspn(text, HWF_ALPHANUMERIC "-_.");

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

/* The first comma outside brackets, or the end of TEXT. */
static const char *end_of_pattern(const char *text)
{
    for (bool inside = false; *text && (inside || *text != ','); text++)
        inside = *text == '[' || (inside && *text != ']');
    return text;
}

int hwf_hostlist_walk(const char *list, hwf_host_visitor *visit, void *userdata, struct hwf_error *error)
{
    struct walk walk = {.visit = visit, .userdata = userdata};
    const char *text = list + strspn(list, ",");
    int r = *text ? 0 : refuse(&walk, "it has no name");

    while (*text && r >= 0) {
        const char *end = end_of_pattern(text);

        r = expand(&walk, 0, text, end);
        text = end + strspn(end, ",");
    }
    if (walk.mistake)
        return HWF_FAIL(error, r, "'%.80s' is not a host list like gpu[01-16,20],login1: %s", list, walk.mistake);
    return r < 0 ? HWF_FAIL(error, r, "cannot expand '%.80s': %s", list, strerror(-r)) : 0;
}
