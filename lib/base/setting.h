/*
 * Settings by table. A module describes its struct of settings once, and the table then serves the configuration
 * file, flags and query parameters, with the same spellings and the same messages. A table ends with a zeroed row.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

enum hwf_setting_type {
    HWF_SETTING_TEXT,     /* char *; NULL where empty */
    HWF_SETTING_WORDS,    /* struct hwf_strings; each value adds its words, and an empty one clears them */
    HWF_SETTING_SWITCH,   /* bool: yes, no, true, false, on, off, 1, 0 */
    HWF_SETTING_CHOICE,   /* an enum, whose values index CHOICES */
    HWF_SETTING_INTEGER,  /* int64_t */
    HWF_SETTING_DURATION, /* int64_t, in microseconds */
    HWF_SETTING_SIZE,     /* int64_t, in bytes */
    HWF_SETTING_PERCENT,  /* double: "15%" is 0.15 */
    HWF_SETTING_CPUS,     /* hwloc_bitmap_t; NULL where empty */
};

struct hwf_setting {
    const char *key; /* in lower case, with "-" between words */
    enum hwf_setting_type type;
    size_t offset;
    const char *initial;        /* the default, as a user would write it; NULL for all zero bytes */
    const char *help;           /* one sentence */
    const char *const *choices; /* ended by NULL */
    const char *minimum;        /* for integers, durations and sizes, as a user would write it; else 0 */
    const char *maximum;
    /* Validates a text, or each word, before it is stored. */
    int (*check)(const char *text, struct hwf_error *error);
};

/* Letter case, "-", "_" and spaces make no difference: IdleAfter, idle_after and idle-after are one name. */
bool hwf_setting_names_match(const char *a, const char *b);

/*
 * The row called NAME, in a table whose rows begin with their name and whose last row is zeroed. Else NULL, with a
 * message that suggests the nearest name or lists them all. WHAT is the word for a row, such as "format".
 */
const void *hwf_find_row(const void *table, size_t row_size, const char *name, const char *what,
                         struct hwf_error *error);
/* The index of TEXT among CHOICES, which end with NULL. Else -EINVAL, with a message that lists them. */
int hwf_find_choice(const char *const *choices, const char *text, struct hwf_error *error);
const struct hwf_setting *hwf_settings_find(const struct hwf_setting *table, const char *key, struct hwf_error *error);

/* Gives zeroed SETTINGS their defaults. */
int hwf_settings_init(const struct hwf_setting *table, void *settings);
/* An empty TEXT brings back the default. On failure the setting stays, and the message does not name the key. */
int hwf_setting_parse(const struct hwf_setting *setting, void *settings, const char *text, struct hwf_error *error);
/* Finds KEY and parses TEXT. The message names the key. */
int hwf_settings_set(const struct hwf_setting *table, void *settings, const char *key, const char *text,
                     struct hwf_error *error);
/* TO must be zeroed, and is to be cleared even after a failure. */
int hwf_settings_copy(const struct hwf_setting *table, void *to, const void *from);
void hwf_settings_clear(const struct hwf_setting *table, void *settings);
