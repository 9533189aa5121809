/*
 * From JSON text straight to a record. jansson's tree of one large node's facts takes tens of milliseconds to build,
 * which is too long for a command that reads a thousand.
 */
#pragma once

#include "model/record.h"

enum hwf_field_use {
    HWF_READ_FIELD,
    HWF_SKIP_FIELD,
    HWF_SKIP_REST, /* this field and all that follow in its object */
};

/* VALUE is the record that has FIELD, as far as it has been read. What is skipped may be read all the same. */
typedef enum hwf_field_use hwf_field_filter(const struct hwf_record *record, const void *value,
                                            const struct hwf_field *field);

/* As json_loadb() and hwf_record_from_json() together. TEXT has a NUL after its LENGTH bytes. FILTER may be NULL. */
int hwf_record_parse(const struct hwf_record *record, const char *text, size_t length, hwf_field_filter *filter,
                     void *ret, struct hwf_error *error);
