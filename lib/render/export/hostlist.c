#include "render/export/hostlist.h"

#include <ctype.h>

#include "base/units.h"
#include "render/export/formats.h"

#define MAX_DIGITS 9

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

    if (length == 0 || length > MAX_DIGITS)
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

    if (length + letters + MAX_DIGITS >= sizeof walk->name)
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

/* A short list can stand for many long names, and any client may send one. */
#define LENGTH_LIMIT HWF_MIB

/* Names that differ only in the number at their end, which counts up and keeps its width. */
struct run {
    struct hwf_buffer *out;
    char first[256]; /* empty before the first name */
    int start;       /* of the number */
    int width;
    long last;
};

/* Returns what follows a bracket whose items are all ranges with ends of one width, or NULL. */
static const char *skip_narrow_bracket(const char *text)
{
    /* ClusterCockpit takes the first range that fits, so [1-9,10-12] would never find 10. */
    size_t width = strspn(text + 1, HWF_DIGITS);

    for (; *text != ']'; text += 2 * width + 2)
        if (strspn(text + 1, HWF_DIGITS) != width || text[1 + width] != '-' ||
            strspn(text + 2 + width, HWF_DIGITS) != width)
            return NULL;
    return text + 1;
}

/* After a bracket, ClusterCockpit refuses a "-", and forgets anything else when it lists or counts the nodes. */
static bool has_narrow_form(const char *text)
{
    for (; isalnum((unsigned char)*text); text++) {
        text += strcspn(text, "[,");
        if (*text == '[')
            text = skip_narrow_bracket(text);
        if (!text || *text != ',')
            return text && !*text;
    }
    return false;
}

static long number_in(const struct run *run, const char *name)
{
    return run->width > 0 ? strtol(name + run->start, NULL, 10) : 0;
}

static void end_run(struct run *run)
{
    if (!*run->first)
        return;
    hwf_buffer_separate(run->out, ",");
    if (run->last == number_in(run, run->first))
        hwf_buffer_add(run->out, run->first);
    else
        hwf_buffer_printf(run->out, "%.*s[%s-%0*ld]", run->start, run->first, run->first + run->start, run->width,
                          run->last);
}

static bool continues(const struct run *run, const char *name)
{
    return run->width > 0 && strncmp(name, run->first, run->start) == 0 &&
           strspn(name + run->start, HWF_DIGITS) == (size_t)run->width && !name[run->start + run->width] &&
           number_in(run, name) == run->last + 1;
}

static int add_name(const char *name, void *userdata)
{
    struct run *run = userdata;

    if (!continues(run, name)) {
        end_run(run);
        run->start = snprintf(run->first, sizeof run->first, "%s", name);
        run->width = 0;
        /* A bracket must not come first. */
        for (; run->start > 1 && run->width < MAX_DIGITS && isdigit((unsigned char)name[run->start - 1]); run->start--)
            run->width++;
    }
    run->last = number_in(run, name);
    return run->out->length > LENGTH_LIMIT ? -E2BIG : 0;
}

int hwf_clustercockpit_nodes(const char *list, struct hwf_buffer *out, struct hwf_error *error)
{
    struct run run = {.out = out};

    int r = hwf_hostlist_walk(list, NULL, NULL, error);
    if (r < 0)
        return r;
    if (strpbrk(list, "._"))
        return HWF_FAIL(error, -EINVAL,
                        "ClusterCockpit cannot read '.' or '_' in '%.80s'; give nodes of letters, digits and '-'",
                        list);
    if (has_narrow_form(list))
        hwf_buffer_add(out, list);
    else if (hwf_hostlist_walk(list, add_name, &run, NULL) < 0)
        return HWF_FAIL(error, -EINVAL, "'%.80s' takes more than 1 MiB in ClusterCockpit's form; give fewer nodes",
                        list);
    end_run(&run);
    return out->failed ? HWF_NO_MEMORY(error) : 0;
}
