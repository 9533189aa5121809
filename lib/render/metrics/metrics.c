#include "render/metrics/metrics.h"

#include "base/cleanup.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"

/* FAMILIES maps a name to {type, help, samples}, and SAMPLES maps the text of a label set to {labels, value}. */

static void write_escaped(struct hwf_buffer *out, const char *text, bool in_quotes)
{
    for (; *text; text++)
        if (*text == '\n')
            hwf_buffer_add(out, "\\n");
        else if (*text == '\\' || (*text == '"' && in_quotes))
            hwf_buffer_printf(out, "\\%c", *text);
        else
            hwf_buffer_write(out, text, 1);
}

static json_t *samples_of(struct hwf_metrics *metrics, const char *name, const char *type, const char *help)
{
    HWF_AUTO_FREE char *full_name = hwf_text_format("hwfacts_%s", name);

    if (!metrics->families)
        metrics->families = json_object();
    if (!json_object_get(metrics->families, full_name))
        json_object_set_new(metrics->families, full_name,
                            json_pack("{s:s, s:s, s:{}}", "type", type, "help", help, "samples"));
    return json_object_get(json_object_get(metrics->families, full_name), "samples");
}

static void add_sample(struct hwf_metrics *metrics, const char *name, const char *type, const char *help,
                       json_t *new_value, const char *const *labels)
{
    HWF_AUTO_JSON json_t *value = new_value;
    HWF_AUTO_JSON json_t *pairs = json_object();
    HWF_AUTO_BUFFER struct hwf_buffer key = {0};

    for (; labels && labels[0]; labels += 2) {
        HWF_AUTO_FREE char *text = labels[1] && *labels[1] ? hwf_text_valid(labels[1]) : NULL;
        if (!text)
            continue;
        json_object_set_new(pairs, labels[0], json_string(text));
        hwf_buffer_joinf(&key, ",", "%s=\"", labels[0]);
        write_escaped(&key, text, true);
        hwf_buffer_add(&key, "\"");
    }

    json_t *samples = samples_of(metrics, name, type, help);
    if (json_object_get(samples, hwf_buffer_text(&key)))
        return;
    json_t *sample = json_pack("{s:O, s:O}", "labels", pairs, "value", value);
    if (json_object_set_new(samples, hwf_buffer_text(&key), sample) < 0 || key.failed)
        metrics->failed = true;
}

void hwf_metrics_number(struct hwf_metrics *metrics, const char *name, const char *help, struct hwf_number value,
                        const char *const *labels)
{
    if (value.known && isfinite(value.value))
        add_sample(metrics, name, "gauge", help, json_real(value.value), labels);
}

void hwf_metrics_integer(struct hwf_metrics *metrics, const char *name, const char *help, struct hwf_integer value,
                         const char *const *labels)
{
    if (value.known)
        add_sample(metrics, name, "gauge", help, json_integer(value.value), labels);
}

void hwf_metrics_flag(struct hwf_metrics *metrics, const char *name, const char *help, struct hwf_flag value,
                      const char *const *labels)
{
    hwf_metrics_integer(metrics, name, help, (struct hwf_integer){value.known, value.value}, labels);
}

void hwf_metrics_time(struct hwf_metrics *metrics, const char *name, const char *help, struct hwf_time value,
                      const char *const *labels)
{
    hwf_metrics_integer(metrics, name, help, (struct hwf_integer){value.known, value.usec / HWF_SECOND}, labels);
}

void hwf_metrics_counter(struct hwf_metrics *metrics, const char *name, const char *help, struct hwf_integer value,
                         const char *const *labels)
{
    if (value.known)
        add_sample(metrics, name, "counter", help, json_integer(value.value), labels);
}

void hwf_metrics_info(struct hwf_metrics *metrics, const char *name, const char *help, const char *const *labels)
{
    hwf_metrics_integer(metrics, name, help, hwf_integer(1), labels);
}

void hwf_metrics_write_text(const struct hwf_metrics *metrics, struct hwf_buffer *out)
{
    const char *name, *labels;
    json_t *family, *sample;

    hwf_buffer_add(out, "");
    out->failed |= metrics->failed;
    json_object_foreach(metrics->families, name, family) {
        hwf_buffer_printf(out, "# HELP %s ", name);
        write_escaped(out, json_string_value(json_object_get(family, "help")), false);
        hwf_buffer_printf(out, "\n# TYPE %s %s\n", name, json_string_value(json_object_get(family, "type")));
        json_object_foreach(json_object_get(family, "samples"), labels, sample) {
            hwf_buffer_printf(out, *labels ? "%s{%s} " : "%s%s ", name, labels);
            hwf_json_write(out, json_object_get(sample, "value"));
        }
    }
}

json_t *hwf_metrics_to_json(const struct hwf_metrics *metrics)
{
    HWF_AUTO_JSON json_t *list = json_array();
    const char *name, *labels;
    json_t *family, *sample;

    json_object_foreach(metrics->families, name, family) {
        json_t *samples = json_array();
        json_object_foreach(json_object_get(family, "samples"), labels, sample)
            json_array_append(samples, sample);
        json_t *entry = json_pack("{s:s, s:O, s:O, s:o}", "name", name, "type", json_object_get(family, "type"), "help",
                                  json_object_get(family, "help"), "samples", samples);
        if (json_array_append_new(list, entry) < 0)
            return NULL;
    }
    return metrics->failed ? NULL : HWF_TAKE(list);
}

void hwf_metrics_clear(struct hwf_metrics *metrics)
{
    json_decref(metrics->families);
    *metrics = (struct hwf_metrics){0};
}
