/* Loads a vendor's library at run time. It is never unloaded, since its threads may outlive any shutdown call. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

/* Says where a function goes in a struct of function pointers. A table of these ends with a zeroed row. */
struct hwf_symbol {
    const char *name;
    size_t offset;
    bool required;
    const char *older_name; /* of the same type; taken where NAME is missing */
};

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): tags and members cannot stand in parentheses */
/* A member has the name of its symbol. */
#define HWF_REQUIRED(tag, member) {#member, offsetof(struct tag, member), true}
#define HWF_OPTIONAL(tag, member) {#member, offsetof(struct tag, member), false}
#define HWF_REQUIRED_OR(tag, member, older) {#member, offsetof(struct tag, member), true, #older}
#define HWF_OPTIONAL_OR(tag, member, older) {#member, offsetof(struct tag, member), false, #older}
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

/* Whether an optional function is there and, once called, returned 0, which is success in every vendor's API. */
#define HWF_TRY(function, ...) ((function) && (function)(__VA_ARGS__) == 0)

/*
 * Opens the first of NAMES, which end with NULL, that is on LD_LIBRARY_PATH, or else that the loader's search finds.
 * Returns -ENODEV where none is installed, and -ELIBBAD where one is but does not load.
 */
int hwf_library_open(const char *const *names, void **ret_library, struct hwf_error *error);

/* Fills FUNCTIONS. A missing optional function is NULL; a missing required one gives -ENOSYS. */
int hwf_library_bind(void *library, const struct hwf_symbol *symbols, void *functions, struct hwf_error *error);

/* No machine has more devices of one vendor, even with each partition counted. */
#define HWF_DEVICE_LIMIT 256

/* Returns COUNT where it is a believable number of devices, -ENODEV where it is 0, and else -EBADMSG. */
int hwf_library_check_count(long long count, struct hwf_error *error);
