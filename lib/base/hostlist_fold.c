/* From names to a host list. */
#include <ctype.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/hostlist.h"

/* An IPv4 address with a port has five. */
#define MAX_NUMBERS_TRIED 5

/* A name, cut around the number that may go into brackets. */
struct name {
    const char *text;
    int start;
    int width; /* 0 where there is no such number */
    long number;
};

static bool is_digit_before(const char *text, int position)
{
    return position > 0 && isdigit((unsigned char)text[position - 1]);
}

/* Takes the number that has SKIP others after it, or else the first. With SKIP below 0, only one that ends TEXT. */
static struct name cut(const char *text, int skip)
{
    struct name name = {.text = text, .start = (int)strlen(text)};

    for (int at = name.start, left = HWF_MAX(skip, 0); at > 0 && left >= 0; left--) {
        while (skip >= 0 && at > 0 && !is_digit_before(text, at))
            at--;
        int end = at;
        while (is_digit_before(text, at) && end - at < HWF_HOSTLIST_MAX_DIGITS)
            at--;
        if (end > at && at > 0)
            name = (struct name){.text = text, .start = at, .width = end - at, .number = strtol(text + at, NULL, 10)};
    }
    /* Part of a longer number is no number. */
    return is_digit_before(text, name.start + name.width + 1) && name.width > 0
               ? (struct name){.text = text, .start = (int)strlen(text)}
               : name;
}

static const char *suffix_of(const struct name *name)
{
    return name->text + name->start + name->width;
}

/* 0 for names that can share a bracket, and for equal ones. */
static int compare_frames(const struct name *a, const struct name *b)
{
    int order = strncmp(a->text, b->text, HWF_MIN(a->start, b->start));

    if (order == 0)
        order = a->start != b->start ? a->start - b->start : (a->width > 0) - (b->width > 0);
    return order != 0 ? order : strcmp(suffix_of(a), suffix_of(b));
}

static int compare_names(const void *first, const void *second)
{
    const struct name *a = first, *b = second;
    int order = compare_frames(a, b);

    if (order == 0)
        order = a->width - b->width;
    return order != 0 ? order : (a->number > b->number) - (a->number < b->number);
}

/* A range pads its numbers with zeros to the width of its first. */
static bool continues(const struct name *first, const struct name *last, const struct name *next)
{
    return next->number == last->number + 1 && (next->width == first->width || next->text[next->start] != '0');
}

static void add_bracket(struct hwf_buffer *out, const struct name *names, size_t count)
{
    hwf_buffer_printf(out, "%.*s[", names->start, names->text);
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && continues(&names[first], &names[last], &names[last + 1]))
            last++;
        hwf_buffer_printf(out, "%s%0*ld", first > 0 ? "," : "", names[first].width, names[first].number);
        if (last > first)
            hwf_buffer_printf(out, "-%0*ld", names[last].width, names[last].number);
    }
    hwf_buffer_printf(out, "]%s", suffix_of(names));
}

static char *fold(const struct hwf_strings *texts, int skip)
{
    HWF_AUTO_FREE struct name *names = calloc(texts->count + 1, sizeof *names);
    struct hwf_buffer out = {0};
    size_t count = 0;

    if (!names)
        return NULL;
    for (size_t i = 0; i < texts->count; i++)
        names[i] = cut(texts->items[i], skip);
    qsort(names, texts->count, sizeof *names, compare_names);
    for (size_t i = 0; i < texts->count; i++)
        if (count == 0 || compare_names(&names[count - 1], &names[i]) != 0)
            names[count++] = names[i];

    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && compare_frames(&names[first], &names[end]) == 0)
            end++;
        hwf_buffer_separate(&out, ",");
        if (end - first == 1)
            hwf_buffer_add(&out, names[first].text);
        else
            add_bracket(&out, names + first, end - first);
    }
    return hwf_buffer_take(&out);
}

char *hwf_hostlist_fold(const struct hwf_strings *names)
{
    return fold(names, -1);
}

char *hwf_hostlist_fold_short(const struct hwf_strings *names)
{
    char *shortest = fold(names, -1);

    for (int skip = 0; shortest && strchr(shortest, ',') && skip < MAX_NUMBERS_TRIED; skip++) {
        HWF_AUTO_FREE char *other = fold(names, skip);

        if (other && strlen(other) < strlen(shortest))
            HWF_SWAP(other, shortest);
    }
    return shortest;
}
