/* A whole cluster.json around its subclusters. */
#include "base/json.h"
#include "render/export/formats.h"

/* The schema wants at least one metric, and the roofline plot these two. */
static const struct metric {
    const char *name;
    const char *rate;
    const char *scope;
} metrics[] = {
    {"flops_any", "flopRateSimd", "hwthread"},
    {"mem_bw", "memoryBandwidth", "socket"},
};

/* What a job's use is judged by is the site's choice, so the shares are only a start. */
static int add_thresholds(json_t *object, double peak)
{
    return json_object_update_new(object, json_pack("{s:f, s:f, s:f, s:f}", "peak", peak, "normal", peak / 5, "caution",
                                                    peak / 20, "alert", peak / 100));
}

static json_t *metric_json(const struct metric *metric, const json_t *subclusters)
{
    const json_t *unit = json_object_get(json_object_get(json_array_get(subclusters, 0), metric->rate), "unit");
    HWF_AUTO_JSON json_t *object =
        json_pack("{s:s, s:O, s:s, s:s, s:s, s:i}", "name", metric->name, "unit", unit, "scope", metric->scope,
                  "aggregation", "sum", "footprint", "avg", "timestep", 60);
    HWF_AUTO_JSON json_t *each = json_array();
    double highest = 0;

    for (size_t i = 0; i < json_array_size(subclusters); i++) {
        const json_t *subcluster = json_array_get(subclusters, i);
        double peak = json_number_value(json_object_get(json_object_get(subcluster, metric->rate), "value"));
        HWF_AUTO_JSON json_t *own = json_pack("{s:O}", "name", json_object_get(subcluster, "name"));

        highest = fmax(highest, peak);
        if (peak > 0 && (add_thresholds(own, peak) < 0 || json_array_append(each, own) < 0))
            return NULL;
    }
    return add_thresholds(object, highest) < 0 || json_object_set(object, "subClusters", each) < 0 ? NULL
                                                                                                   : HWF_TAKE(object);
}

static void add_indented(struct hwf_buffer *out, const char *text)
{
    while (*text) {
        size_t length = strcspn(text, "\n");

        hwf_buffer_printf(out, "%s%.*s", *text == ',' ? "" : "\n    ", (int)length, text);
        text += length + (text[length] != '\0');
    }
}

int hwf_clustercockpit_cluster(const char *name, const char *subclusters, struct hwf_buffer *out,
                               struct hwf_strings *notes, struct hwf_error *error)
{
    HWF_AUTO_FREE char *list = hwf_text_format("[%s]", subclusters);
    HWF_AUTO_JSON json_t *parsed = list ? json_loads(list, 0, NULL) : NULL;

    hwf_buffer_printf(out, "{\n  \"name\": \"%s\",\n  \"metricConfig\": [", name ? name : "cluster");
    for (size_t i = 0; i < HWF_COUNT(metrics); i++) {
        HWF_AUTO_JSON json_t *metric = parsed ? metric_json(&metrics[i], parsed) : NULL;
        HWF_AUTO_FREE char *text = json_dumps(metric, JSON_INDENT(2) | JSON_REAL_PRECISION(7));

        if (!text)
            return HWF_NO_MEMORY(error);
        hwf_buffer_add(out, i > 0 ? "," : "");
        add_indented(out, text);
    }
    hwf_buffer_add(out, "\n  ],\n  \"subClusters\": [");
    add_indented(out, subclusters);
    hwf_buffer_add(out, "\n  ]\n}\n");
    hwf_export_note(notes,
                    "metricConfig has only flops_any and mem_bw; add your other metrics, and set the thresholds");
    return out->failed ? HWF_NO_MEMORY(error) : 0;
}
