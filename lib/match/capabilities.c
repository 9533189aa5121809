#include "match/capabilities.h"

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/setting.h"
#include "base/text.h"

static const struct {
    const char *json_type;
    const char *unit; /* where it takes a metric prefix */
} types[] = {
    [HWF_CAPABILITY_COUNT] = {"integer"},
    [HWF_CAPABILITY_SIZE] = {"integer"},
    [HWF_CAPABILITY_FLOPS] = {"number", "flop/s"},
    [HWF_CAPABILITY_BANDWIDTH] = {"number", "B/s"},
    [HWF_CAPABILITY_BIT_RATE] = {"integer", "bit/s"},
    [HWF_CAPABILITY_FREQUENCY] = {"integer", "Hz"},
    [HWF_CAPABILITY_LATENCY] = {"number", "s"},
    [HWF_CAPABILITY_POWER] = {"number", "W"},
    [HWF_CAPABILITY_TRANSFER_RATE] = {"integer"},
    [HWF_CAPABILITY_VERSION] = {"string"},
    [HWF_CAPABILITY_TEXT] = {"string"},
    [HWF_CAPABILITY_WORDS] = {"array"},
    [HWF_CAPABILITY_SWITCH] = {"boolean"},
};

/* The list of all names fits a message only with the long ones in their short form. */
#define LONG_NAME 14

const struct hwf_capability *hwf_capability_find(const char *name, struct hwf_error *error)
{
    HWF_AUTO_BUFFER struct hwf_buffer all = {0};
    struct hwf_suggestion suggestion = {.word = name};

    for (const struct hwf_capability *capability = hwf_capabilities; capability->name; capability++) {
        const char *names[] = {capability->name, capability->aliases[0], capability->aliases[1], NULL};
        const char *handy = names[1] && strlen(names[0]) >= LONG_NAME ? names[1] : names[0];

        for (const char **each = names; *each; each++) {
            if (hwf_setting_names_match(*each, name))
                return capability;
            hwf_suggestion_offer(&suggestion, *each);
        }
        if (capability->label && hwf_setting_names_match(capability->label, name)) {
            hwf_error_set(error, "'%s' is a scheduler's label; a query says '%s', with a unit on the value",
                          capability->label, handy);
            return NULL;
        }
        hwf_buffer_join(&all, ", ", handy);
    }
    if (suggestion.best)
        hwf_error_set(error, "unknown capability '%.60s'; did you mean '%s'?", name, suggestion.best);
    else
        hwf_error_set(error, "unknown capability '%.60s'; the names are %s", name, hwf_buffer_text(&all));
    return NULL;
}

char *hwf_capability_format(const struct hwf_capability *capability, const json_t *value)
{
    if (json_is_string(value))
        return strdup(json_string_value(value));
    if (json_is_boolean(value))
        return strdup(json_is_true(value) ? "on" : "off");
    if (json_is_number(value) && capability->type == HWF_CAPABILITY_TRANSFER_RATE)
        return hwf_text_format("%.15g MT/s", json_number_value(value) / 1e6);
    if (json_is_number(value) && types[capability->type].unit)
        return strdup(hwf_format_si(json_number_value(value), types[capability->type].unit).text);
    if (json_is_integer(value) && capability->type == HWF_CAPABILITY_SIZE)
        return strdup(hwf_format_bytes(json_integer_value(value)).text);
    if (json_is_number(value))
        return hwf_text_format("%.15g", json_number_value(value));
    if (!json_is_array(value))
        return strdup("unknown");

    struct hwf_buffer words = {0};
    const json_t *word;
    size_t i;
    json_array_foreach(value, i, word)
        hwf_buffer_printf(&words, "%s%s", i > 0 ? " " : "", json_is_string(word) ? json_string_value(word) : "?");
    return hwf_buffer_take(&words);
}

json_t *hwf_capabilities_to_json(const struct hwf_facts *facts)
{
    HWF_AUTO_JSON json_t *document = json_object();

    for (const struct hwf_capability *capability = hwf_capabilities; capability->name; capability++)
        if (json_object_set_new(document, capability->name, capability->read(facts, capability)) < 0)
            return NULL;
    return HWF_TAKE(document);
}

json_t *hwf_capabilities_schema(void)
{
    HWF_AUTO_JSON json_t *properties = json_object();

    for (const struct hwf_capability *capability = hwf_capabilities; capability->name; capability++) {
        json_t *schema = json_pack("{s:[s,s], s:s}", "type", types[capability->type].json_type, "null", "description",
                                   capability->help);

        if (json_object_set_new(properties, capability->name, schema) < 0)
            return NULL;
        if (capability->type == HWF_CAPABILITY_WORDS &&
            json_object_set_new(schema, "items", json_pack("{s:s}", "type", "string")) < 0)
            return NULL;
    }
    return HWF_TAKE(properties);
}
