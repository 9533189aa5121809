/* One field of a record, for code that walks a table of fields to compare them and to put them into words. */
#pragma once

#include "model/record.h"

/* It borrows from its record. A zeroed one is unknown, and so is that of a list or a time. */
struct hwf_field_value {
    const char *text;
    struct hwf_number number; /* also of a flag, as 0 or 1 */
};

struct hwf_field_value hwf_field_get(const struct hwf_field *field, const void *record);
/* Gives the field a copy of VALUE. Making it unknown cannot fail. */
int hwf_field_set(const struct hwf_field *field, void *record, struct hwf_field_value value);

bool hwf_field_is_known(struct hwf_field_value value);
/* False where either is unknown. A number may move by the share TOLERANCE. */
bool hwf_field_differs(struct hwf_field_value was, struct hwf_field_value is, double tolerance);

/* A new text like "on" or "2.4 GHz", in the unit that the key names. NULL where it is unknown, or without memory. */
char *hwf_field_format(const struct hwf_field *field, struct hwf_field_value value);
/* A new value, as the field has it in its document. */
json_t *hwf_field_json(const struct hwf_field *field, struct hwf_field_value value);
