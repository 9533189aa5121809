/* Only what is derived here: counts, features and measured figures have their metrics in their own sections. */
#include "match/capabilities.h"
#include "base/cleanup.h"
#include "render/metrics/metrics.h"

static const struct {
    const char *key;
    const char *name;
    double factor;
    const char *help;
} gauges[] = {
    {"memory", "capability_memory_bytes", 1, "Installed memory where known, else usable memory."},
    {"x86_64_level", "capability_x86_64_level", 1, "The x86-64 level that every CPU reaches, from 1 to 4."},
    {"gpus", "capability_gpus", 1, "Physical GPUs."},
    {"gpu_memory_bytes", "capability_gpu_memory_bytes", 1, "The memory of the smallest GPU."},
    {"fabric_bits_per_second", "capability_fabric_bytes_per_second", 0.125,
     "The rate of the fastest active port of the fabric."},
    {"network_bits_per_second", "capability_network_bytes_per_second", 0.125,
     "The rate of the fastest network interface that is up."},
};

#define TEXT_LABEL(key) key, json_string_value(json_object_get(document, key))

void hwf_metrics_capabilities(struct hwf_metrics *metrics, const struct hwf_facts *facts)
{
    HWF_AUTO_JSON json_t *document = hwf_capabilities_to_json(facts);

    metrics->failed |= !document;
    hwf_metrics_info(metrics, "capability_info", "What jobs can ask of this node by name.",
                     HWF_LABELS(TEXT_LABEL("architecture"), TEXT_LABEL("microarchitecture"), TEXT_LABEL("gpu_model"),
                                TEXT_LABEL("gpu_compute_capability"), TEXT_LABEL("fabric")));
    for (size_t i = 0; i < HWF_COUNT(gauges); i++) {
        const json_t *value = json_object_get(document, gauges[i].key);

        if (json_is_number(value))
            hwf_metrics_number(metrics, gauges[i].name, gauges[i].help,
                               hwf_number(json_number_value(value) * gauges[i].factor), NULL);
    }
}
