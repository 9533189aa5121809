#include "render/export/hostlist.h"

#include <ctype.h>

#include "base/units.h"
#include "render/export/formats.h"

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
        for (; run->start > 1 && run->width < HWF_HOSTLIST_MAX_DIGITS && isdigit((unsigned char)name[run->start - 1]);
             run->start--)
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
