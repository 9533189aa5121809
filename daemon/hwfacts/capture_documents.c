#include "base/clock.h"
#include "base/text.h"
#include "capture_extras.h"
#include "render/sections.h"

static const struct {
    const char *route;
    const char *path;
} documents[] = {
    {"/facts", "hwfacts/facts.json"},
    {"/events", "hwfacts/events.json"},
    {"/baseline", "hwfacts/baseline.json"},
};

/* The facts always have the serial numbers of GPUs. AMD's UUID is "GPU-" and the unique id, which is often the serial
 * number. NVIDIA's has further dashes. */
static int hide_unique_ids(json_t *json, struct hwf_strings *hidden)
{
    const char *id = hwf_text_after(json_string_value(json), "GPU-"), *key;
    json_t *value;
    size_t i;

    if (id && *id && !id[strspn(id, "0123456789abcdef")])
        return hwf_strings_add_unique(hidden, id);
    if (json_object_get(json, "serial_number") && json_object_set_new(json, "serial_number", json_null()) < 0)
        return -ENOMEM;
    json_object_foreach(json, key, value)
        if (hide_unique_ids(value, hidden) < 0)
            return -ENOMEM;
    json_array_foreach(json, i, value)
        if (hide_unique_ids(value, hidden) < 0)
            return -ENOMEM;
    return 0;
}

/* For whoever gets the recording, and has no hwfacts. */
static int add_summary(const json_t *document, struct hwf_capture_options *options)
{
    HWF_AUTO_FACTS struct hwf_facts facts = {0};
    struct hwf_screen screen = {.columns = 120, .now = hwf_time_now()};

    if (hwf_record_from_json(&hwf_facts_record, document, &facts, NULL) < 0)
        return 0;
    for (const struct hwf_section *section = hwf_sections; section->name; section++)
        hwf_section_show(section, &facts, &screen);
    return hwf_capture_add_extra(options, "hwfacts/summary.txt", hwf_buffer_take(&screen.text));
}

int capture_documents(struct cli *cli, struct hwf_capture_options *options)
{
    for (size_t i = 0; i < HWF_COUNT(documents); i++) {
        HWF_AUTO_JSON json_t *document = NULL;

        /* A daemon that does not give its facts would only be waited for twice more. */
        if (cli_request_json(cli, "GET", documents[i].route, NULL, &document) != EXIT_OK) {
            cli_note("the recording goes without %s", i == 0 ? "findings, events and baseline" : documents[i].path);
            if (i == 0)
                return 0;
            continue;
        }
        if ((!options->serial_numbers && hide_unique_ids(document, &options->hidden_words) < 0) ||
            hwf_capture_add_extra(options, documents[i].path, json_dumps(document, JSON_INDENT(2))) < 0 ||
            (i == 0 && add_summary(document, options) < 0))
            return -ENOMEM;
    }
    return 0;
}
