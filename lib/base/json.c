#include "base/json.h"

#include <math.h>

#include "base/cleanup.h"
#include "base/text.h"

json_t *hwf_json_text(const char *text)
{
    HWF_AUTO_FREE char *valid = text ? hwf_text_valid(text) : NULL;

    return valid ? json_string(valid) : json_null();
}

json_t *hwf_json_number(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static int append(const char *data, size_t length, void *out)
{
    hwf_buffer_write(out, data, length);
    return 0;
}

void hwf_json_write(struct hwf_buffer *out, const json_t *value)
{
    /* With jansson's 17 digits, 0.1 would read 0.10000000000000001. */
    if (json_dump_callback(value, append, out, JSON_INDENT(2) | JSON_REAL_PRECISION(15) | JSON_ENCODE_ANY) < 0)
        out->failed = true;
    hwf_buffer_add(out, "\n");
}

/* The length keeps ("ab", "c") apart from ("a", "bc"). A verdict makes thousands of keys, so this avoids printf. */
static char *index_key(struct hwf_index *index, const char *first, const char *second)
{
    size_t length = first ? strlen(first) : 0;
    char *key = malloc(2 * sizeof length + 1 + length + (second ? strlen(second) : 0) + 1), *end = key;

    index->failed |= !key;
    if (!key)
        return NULL;
    for (size_t rest = length; rest > 0; rest /= 16)
        *end++ = (char)('a' + rest % 16);
    stpcpy(stpcpy(stpcpy(end, ":"), first ? first : ""), second ? second : "");
    return key;
}

void hwf_index_set(struct hwf_index *index, const char *first, const char *second, ssize_t position)
{
    HWF_AUTO_FREE char *key = index_key(index, first, second);

    if (!index->positions)
        index->positions = json_object();
    index->failed |= json_object_set_new_nocheck(index->positions, key, json_integer(position)) < 0;
}

ssize_t hwf_index_find(struct hwf_index *index, const char *first, const char *second)
{
    HWF_AUTO_FREE char *key = index->positions ? index_key(index, first, second) : NULL;
    const json_t *position = json_object_get(index->positions, key);

    return position ? json_integer_value(position) : -1;
}

void hwf_index_clear(struct hwf_index *index)
{
    json_decref(index->positions);
    *index = (struct hwf_index){0};
}
