/* Growing arrays. A zeroed list is unknown; one that is known and empty says "there are none". */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): types and declared names cannot stand in parentheses */
#define HWF_LIST_MEMBERS(type) \
    type *items; \
    size_t count; \
    size_t capacity; \
    bool known

#define HWF_LIST(type) \
    struct { \
        HWF_LIST_MEMBERS(type); \
    }

/* Declares ITEM as a pointer to each element in turn. */
#define HWF_EACH(item, list) \
    for (__typeof__(*(list).items) *item = (list).items; item && item < (list).items + (list).count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The layout of every list, for code that knows the element's size alone. */
struct __attribute__((may_alias)) hwf_list {
    HWF_LIST_MEMBERS(char);
};

struct hwf_strings {
    HWF_LIST_MEMBERS(char *);
};

void *hwf_list_add(struct hwf_list *list, size_t item_size);
void hwf_list_sort(struct hwf_list *list, size_t item_size, int (*compare)(const void *, const void *));

/* Appends a zeroed element and yields it, or NULL without memory. Earlier elements may move. */
#define HWF_LIST_ADD(list) ((__typeof__((list).items))hwf_list_add((struct hwf_list *)&(list), sizeof *(list).items))
/* Appends the element that the other arguments give, and yields 0 or -ENOMEM. */
#define HWF_LIST_APPEND(list, ...) \
    ({ \
        __typeof__((list).items) added_ = HWF_LIST_ADD(list); \
        added_ ? (*added_ = (__VA_ARGS__), 0) : -ENOMEM; \
    })
#define HWF_LIST_SORT(list, compare) hwf_list_sort((struct hwf_list *)&(list), sizeof *(list).items, compare)

/* Appends a copy of TEXT. */
int hwf_strings_add(struct hwf_strings *strings, const char *text);
/* The same, unless it is there already. */
int hwf_strings_add_unique(struct hwf_strings *strings, const char *text);
/* Appends each word of TEXT, which any of SEPARATORS divide. */
int hwf_strings_split(struct hwf_strings *strings, const char *text, const char *separators);
bool hwf_strings_contain(const struct hwf_strings *strings, const char *text);
/* Sorts as people count: "eth2" comes before "eth10". */
void hwf_strings_sort(struct hwf_strings *strings);
void hwf_strings_clear(struct hwf_strings *strings);

#define HWF_AUTO_STRINGS __attribute__((cleanup(hwf_strings_clear)))
