/* The places where jansson needs care: it drops broken text and non-finite numbers without a word. */
#pragma once

#include <jansson.h>
#include <sys/types.h>

#include "base/buffer.h"

/* A new string, made valid UTF-8; null where TEXT is NULL. */
json_t *hwf_json_text(const char *text);
/* A new number; null where VALUE is not finite. */
json_t *hwf_json_number(double value);

/* Appends VALUE, indented, and a line feed. Every document that a user sees is written by this. */
void hwf_json_write(struct hwf_buffer *out, const json_t *value);

/*
 * A hash table from a key of two texts, of which either may be NULL, to a position in some list. A zeroed one is empty.
 * After a failed allocation it lacks entries, so check once at the end.
 */
struct hwf_index {
    json_t *positions;
    bool failed;
};

/* Replaces an earlier position of the same key. */
void hwf_index_set(struct hwf_index *index, const char *first, const char *second, ssize_t position);
/* -1 where the key has none. */
ssize_t hwf_index_find(struct hwf_index *index, const char *first, const char *second);
void hwf_index_clear(struct hwf_index *index);

#define HWF_AUTO_INDEX __attribute__((cleanup(hwf_index_clear)))
