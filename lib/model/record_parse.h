/*
 * From JSON text straight to a record. jansson's tree of one large node's facts takes tens of milliseconds to build,
 * which is too long for a command that reads a thousand.
 */
#pragma once

#include "model/record.h"

/* Whether FIELD need not be read. VALUE is its record, as far as that has been read. */
typedef bool hwf_field_filter(const struct hwf_record *record, const void *value, const struct hwf_field *field);

/* As json_loadb() and hwf_record_from_json() together. TEXT has a NUL after its LENGTH bytes. SKIP may be NULL. */
int hwf_record_parse(const struct hwf_record *record, const char *text, size_t length, hwf_field_filter *skip,
                     void *ret, struct hwf_error *error);
