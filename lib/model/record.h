/*
 * A record is a plain struct with a table of its fields. The table gives it a JSON form, a way back, a copy, a release
 * and its schema in the OpenAPI file, so a new fact is one member and one row. A zeroed record is wholly unknown.
 */
#pragma once

#include <hwloc.h>
#include <jansson.h>

#include "base/error.h"
#include "base/list.h"
#include "base/optional.h"

struct hwf_integers {
    HWF_LIST_MEMBERS(int64_t);
};

enum hwf_field_type {
    HWF_FIELD_TEXT,          /* char * */
    HWF_FIELD_INTEGER,       /* struct hwf_integer */
    HWF_FIELD_NUMBER,        /* struct hwf_number */
    HWF_FIELD_FLAG,          /* struct hwf_flag */
    HWF_FIELD_TIME,          /* struct hwf_time */
    HWF_FIELD_CPUS,          /* hwloc_bitmap_t */
    HWF_FIELD_JSON,          /* json_t *, of any shape, never changed once set */
    HWF_FIELD_PLAIN_INTEGER, /* int64_t, always known */
    HWF_FIELD_PLAIN_FLAG,    /* bool, always known */
    HWF_FIELD_ENUM,          /* an enum, always known */
    HWF_FIELD_TEXTS,         /* struct hwf_strings */
    HWF_FIELD_INTEGERS,      /* struct hwf_integers */
    HWF_FIELD_RECORD,        /* another record, in place */
    HWF_FIELD_RECORDS,       /* HWF_LIST() of another record */
};

struct hwf_field {
    const char *key;
    size_t offset;
    enum hwf_field_type type;
    const char *help;
    const struct hwf_record *record;
    const char *const *names; /* of an enum's values, ended by NULL */
};

struct hwf_record {
    const char *name; /* in the OpenAPI file */
    size_t size;
    const struct hwf_field *fields; /* ended by a zeroed row */
};

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): tags and members cannot stand in parentheses */
#define HWF_FIELD_TYPE(tag, member) _Generic(((struct tag *)0)->member, \
    char *: HWF_FIELD_TEXT, \
    struct hwf_integer: HWF_FIELD_INTEGER, \
    struct hwf_number: HWF_FIELD_NUMBER, \
    struct hwf_flag: HWF_FIELD_FLAG, \
    struct hwf_time: HWF_FIELD_TIME, \
    hwloc_bitmap_t: HWF_FIELD_CPUS, \
    json_t *: HWF_FIELD_JSON, \
    int64_t: HWF_FIELD_PLAIN_INTEGER, \
    bool: HWF_FIELD_PLAIN_FLAG, \
    struct hwf_strings: HWF_FIELD_TEXTS, \
    struct hwf_integers: HWF_FIELD_INTEGERS)

/* Rows of a table. A member's name is its JSON key. */
#define HWF_FIELD(tag, member, help) {#member, offsetof(struct tag, member), HWF_FIELD_TYPE(tag, member), help}
#define HWF_ENUM(tag, member, names, help) {#member, offsetof(struct tag, member), HWF_FIELD_ENUM, help, NULL, names}
#define HWF_RECORD(tag, member, of, help) {#member, offsetof(struct tag, member), HWF_FIELD_RECORD, help, &of##_record}
#define HWF_RECORDS(tag, member, of, help) \
    {#member, offsetof(struct tag, member), HWF_FIELD_RECORDS, help, &of##_record}

/* Defines TAG_record, and begins the definition of its table: "= {ROWS, {0}};" follows. */
#define HWF_DEFINE_RECORD(tag, name) \
    extern const struct hwf_field tag##_fields[]; \
    const struct hwf_record tag##_record = {name, sizeof(struct tag), tag##_fields}; \
    const struct hwf_field tag##_fields[]

/* Declares TAG_record, and defines TAG_clear(), which also serves HWF_CLEANUP(). */
#define HWF_DECLARE_RECORD(tag) \
    extern const struct hwf_record tag##_record; \
    HWF_UNUSED static inline void tag##_clear(struct tag *value) { hwf_record_clear(&tag##_record, value); } \
    struct tag
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

/* Releases what VALUE owns, and zeroes it. */
void hwf_record_clear(const struct hwf_record *record, void *value);

/* Copies into each unknown field of TO what FROM knows; a list goes whole or not at all. Zeroed TO becomes a copy. */
int hwf_record_fill(const struct hwf_record *record, void *to, const void *from);

/* For a record that is one list: appends copies of the items of FROM. */
int hwf_record_extend(const struct hwf_record *record, void *to, const void *from);

/* A new object with every key, null where unknown. NULL without memory. */
json_t *hwf_record_to_json(const struct hwf_record *record, const void *value);

/*
 * Fills zeroed RET from JSON of any origin. Keys that the table lacks are passed over, and missing keys are unknown.
 * A value of the wrong type gives -EBADMSG, a message with its place, and a zeroed RET. Nothing checks that the
 * fields agree with each other: an index that came this way may be out of range.
 */
int hwf_record_from_json(const struct hwf_record *record, const json_t *json, void *ret, struct hwf_error *error);

/* Whether both have the same JSON form. */
bool hwf_record_equal(const struct hwf_record *record, const void *a, const void *b);
