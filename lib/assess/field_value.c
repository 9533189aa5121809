#include "assess/field_value.h"

#include "base/json.h"
#include "base/text.h"
#include "base/units.h"

struct hwf_field_value hwf_field_get(const struct hwf_field *field, const void *record)
{
    const void *member = (const char *)record + field->offset;
    const struct hwf_integer *integer = member;
    const struct hwf_flag *flag = member;

    switch (field->type) {
    case HWF_FIELD_TEXT:
        return (struct hwf_field_value){.text = *(char *const *)member};
    case HWF_FIELD_INTEGER:
        return (struct hwf_field_value){.number = {.known = integer->known, .value = integer->value}};
    case HWF_FIELD_NUMBER:
        return (struct hwf_field_value){.number = *(const struct hwf_number *)member};
    case HWF_FIELD_FLAG:
        return (struct hwf_field_value){.number = {.known = flag->known, .value = flag->value}};
    default:
        return (struct hwf_field_value){0};
    }
}

/* A file may hold the largest integer, which as a double is out of range. */
static int64_t to_integer(double value)
{
    return value < 0x1p63 ? (int64_t)value : INT64_MAX;
}

int hwf_field_set(const struct hwf_field *field, void *record, struct hwf_field_value value)
{
    void *member = (char *)record + field->offset;

    if (field->type == HWF_FIELD_INTEGER) {
        *(struct hwf_integer *)member =
            (struct hwf_integer){.known = value.number.known, .value = to_integer(value.number.value)};
    } else if (field->type == HWF_FIELD_NUMBER) {
        *(struct hwf_number *)member = value.number;
    } else if (field->type == HWF_FIELD_FLAG) {
        *(struct hwf_flag *)member = (struct hwf_flag){.known = value.number.known, .value = value.number.value != 0};
    } else if (field->type == HWF_FIELD_TEXT) {
        char *copy = value.text ? strdup(value.text) : NULL;
        if (value.text && !copy)
            return -ENOMEM;
        free(*(char **)member);
        *(char **)member = copy;
    }
    return 0;
}

bool hwf_field_is_known(struct hwf_field_value value)
{
    return value.text || value.number.known;
}

bool hwf_field_differs(struct hwf_field_value was, struct hwf_field_value is, double tolerance)
{
    if (was.text && is.text)
        return strcmp(was.text, is.text) != 0;
    return was.number.known && is.number.known &&
           fabs(is.number.value - was.number.value) > tolerance * fabs(was.number.value);
}

static bool has_unit(const struct hwf_field *field, const char *unit)
{
    size_t length = strlen(field->key);

    return length >= strlen(unit) && strcmp(field->key + length - strlen(unit), unit) == 0;
}

static struct hwf_short_text format_number(const struct hwf_field *field, double value)
{
    if (field->type == HWF_FIELD_FLAG)
        return hwf_format_short("%s", value != 0 ? "on" : "off");
    if (has_unit(field, "_bytes") || has_unit(field, "_bytes_per_dpu"))
        return hwf_format_bytes(to_integer(value));
    if (has_unit(field, "_hz"))
        return hwf_format_si(value, "Hz");
    if (has_unit(field, "_seconds"))
        return hwf_format_si(value, "s");
    if (has_unit(field, "transfers_per_second"))
        return hwf_format_short("%.10g MT/s", value / 1e6);
    return hwf_format_short("%.10g%s", value, has_unit(field, "_watts") ? " W" : "");
}

char *hwf_field_format(const struct hwf_field *field, struct hwf_field_value value)
{
    if (value.text)
        return strdup(value.text);
    return value.number.known ? strdup(format_number(field, value.number.value).text) : NULL;
}

json_t *hwf_field_json(const struct hwf_field *field, struct hwf_field_value value)
{
    if (!value.number.known)
        return hwf_json_text(value.text);
    if (field->type == HWF_FIELD_FLAG)
        return json_boolean(value.number.value != 0);
    return field->type == HWF_FIELD_INTEGER ? json_integer(to_integer(value.number.value))
                                            : hwf_json_number(value.number.value);
}
