#include "base/list.h"

#include <stdlib.h>
#include <string.h>

void *hwf_list_add(struct hwf_list *list, size_t item_size)
{
    if (list->count >= list->capacity) {
        size_t capacity = list->count > 0 ? list->count * 2 : 2;
        char *items = reallocarray(list->items, capacity, item_size);
        if (!items)
            return NULL;
        list->items = items;
        list->capacity = capacity;
    }
    list->known = true;
    return memset(list->items + list->count++ * item_size, 0, item_size);
}

void hwf_list_sort(struct hwf_list *list, size_t item_size, int (*compare)(const void *, const void *))
{
    if (list->count > 1)
        qsort(list->items, list->count, item_size, compare);
}

static int add_part(struct hwf_strings *strings, const char *text, size_t length)
{
    char *copy = strndup(text, length);

    if (copy && HWF_LIST_APPEND(*strings, copy) == 0)
        return 0;
    free(copy);
    return -ENOMEM;
}

int hwf_strings_add(struct hwf_strings *strings, const char *text)
{
    return add_part(strings, text, strlen(text));
}

int hwf_strings_add_unique(struct hwf_strings *strings, const char *text)
{
    return hwf_strings_contain(strings, text) ? 0 : hwf_strings_add(strings, text);
}

int hwf_strings_split(struct hwf_strings *strings, const char *text, const char *separators)
{
    strings->known = true;
    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        size_t length = strcspn(text, separators);
        int r = add_part(strings, text, length);
        if (r < 0)
            return r;
        text += length;
    }
    return 0;
}

bool hwf_strings_contain(const struct hwf_strings *strings, const char *text)
{
    HWF_EACH(item, *strings)
        if (strcmp(*item, text) == 0)
            return true;
    return false;
}

static int compare_naturally(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

void hwf_strings_sort(struct hwf_strings *strings)
{
    HWF_LIST_SORT(*strings, compare_naturally);
}

void hwf_strings_clear(struct hwf_strings *strings)
{
    HWF_EACH(item, *strings)
        free(*item);
    free(strings->items);
    *strings = (struct hwf_strings){0};
}
