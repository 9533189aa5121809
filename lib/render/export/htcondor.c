/* The output of a startd cron job: attributes that HTCondor merges into the ad of every slot. */
#include "render/export/formats.h"

/* HTCondor has an old and a new syntax, which read a backslash differently unless a quote follows it. */
static void write_string(struct hwf_buffer *out, const json_t *string)
{
    HWF_AUTO_FREE char *line = hwf_text_printable(json_string_value(string));

    out->failed |= !line;
    hwf_buffer_add(out, "\"");
    for (const char *letter = line; letter && *letter; letter++) {
        if (*letter == '"')
            hwf_buffer_add(out, "\\");
        hwf_buffer_write(out, *letter == '\\' ? "/" : letter, 1);
    }
    hwf_buffer_add(out, "\"");
}

static void write_list(struct hwf_buffer *out, const json_t *strings)
{
    hwf_buffer_add(out, "{");
    for (size_t i = 0; i < json_array_size(strings); i++) {
        hwf_buffer_add(out, i > 0 ? "," : "");
        write_string(out, json_array_get(strings, i));
    }
    hwf_buffer_add(out, "}");
}

int hwf_export_htcondor(const struct hwf_export_input *input, struct hwf_buffer *out,
                        HWF_UNUSED struct hwf_strings *notes, struct hwf_error *error)
{
    HWF_AUTO_JSON json_t *labels = hwf_labels(input);
    const char *name;
    json_t *value;

    if (!labels)
        return HWF_NO_MEMORY(error);
    json_object_foreach(labels, name, value) {
        hwf_buffer_printf(out, "hwfacts_%s = ", name);
        if (json_is_array(value))
            write_list(out, value);
        else if (json_is_string(value))
            write_string(out, value);
        else
            hwf_buffer_printf(out, "%lld", (long long)json_integer_value(value));
        hwf_buffer_add(out, "\n");
    }
    return out->failed ? HWF_NO_MEMORY(error) : 0;
}
