/* Collects metrics in any order, and writes them as Prometheus text or as JSON. */
#pragma once

#include "base/buffer.h"
#include "model/facts.h"

/* A zeroed one is empty. */
struct hwf_metrics {
    json_t *families;
    bool failed;
};

/* Names and values in turn. A label whose value is NULL is left out. */
#define HWF_LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

/*
 * NAME gets the prefix "hwfacts_". LABELS may be NULL. An unknown value adds nothing, and neither does a second sample
 * with the same name and labels, which would spoil the scrape.
 */
void hwf_metrics_number(struct hwf_metrics *metrics, const char *name, const char *help, struct hwf_number value,
                        const char *const *labels);
void hwf_metrics_integer(struct hwf_metrics *metrics, const char *name, const char *help, struct hwf_integer value,
                         const char *const *labels);
void hwf_metrics_flag(struct hwf_metrics *metrics, const char *name, const char *help, struct hwf_flag value,
                      const char *const *labels);
/* In seconds since 1970. */
void hwf_metrics_time(struct hwf_metrics *metrics, const char *name, const char *help, struct hwf_time value,
                      const char *const *labels);
/* The others are gauges. NAME ends in "_total". */
void hwf_metrics_counter(struct hwf_metrics *metrics, const char *name, const char *help, struct hwf_integer value,
                         const char *const *labels);
/* A gauge of 1, for text. */
void hwf_metrics_info(struct hwf_metrics *metrics, const char *name, const char *help, const char *const *labels);

void hwf_metrics_write_text(const struct hwf_metrics *metrics, struct hwf_buffer *out);
/* A new array of {name, type, help, samples[{labels, value}]}. NULL without memory. */
json_t *hwf_metrics_to_json(const struct hwf_metrics *metrics);
void hwf_metrics_clear(struct hwf_metrics *metrics);

/* Adds the metrics of one section. */
typedef void hwf_metrics_function(struct hwf_metrics *metrics, const struct hwf_facts *facts);

hwf_metrics_function hwf_metrics_topology, hwf_metrics_gpus, hwf_metrics_opencl, hwf_metrics_pim, hwf_metrics_devices,
    hwf_metrics_calibration, hwf_metrics_health, hwf_metrics_test, hwf_metrics_capabilities;
/* These are of no section, and in /metrics alone. */
hwf_metrics_function hwf_metrics_remedies, hwf_metrics_events;
