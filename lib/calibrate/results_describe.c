#include "base/json.h"
#include "base/text.h"
#include "calibrate/cpu/method.h"
#include "calibrate/results.h"
#include "model/benchmark.h"
#include "model/part.h"

static int add_result(struct hwf_calibration *calibration, const struct hwf_result *result)
{
    struct hwf_result *copy = HWF_LIST_ADD(calibration->results);

    return copy ? hwf_record_fill(&hwf_result_record, copy, result) : -ENOMEM;
}

static int add_series(struct hwf_calibration *calibration, const struct hwf_cache_entry *entry)
{
    const struct hwf_result *result = &entry->result;
    struct hwf_series series = {result->name, result->device, result->peer, result->kind, result->unit, result->method};

    if (entry->history.count == 0)
        return 0;
    series.samples.items = entry->history.items;
    series.samples.count = entry->history.count;
    series.samples.known = true;
    struct hwf_series *copy = HWF_LIST_ADD(calibration->history);
    return copy ? hwf_record_fill(&hwf_series_record, copy, &series) : -ENOMEM;
}

static int add_entries(const struct hwf_results *results, struct hwf_time now, struct hwf_calibration *calibration)
{
    HWF_EACH(entry, hwf_results_machine(results)->entries) {
        struct hwf_result result = entry->result;

        /* An entry with neither value nor verdict only notes that the device cannot run the benchmark. */
        if (!hwf_results_holds(results, entry) || (!result.value.known && !result.verified.known))
            continue;
        if (result.quality == HWF_QUALITY_GOOD && hwf_results_stale_at(results, entry, now) <= now.usec)
            result.quality = HWF_QUALITY_STALE;
        if (add_result(calibration, &result) < 0 || add_series(calibration, entry) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int add_derived(const struct hwf_results *results, const struct hwf_benchmark *benchmark,
                       struct hwf_calibration *calibration)
{
    struct hwf_short_text method = hwf_benchmark_method(benchmark, results->features);

    for (size_t i = 0, count = calibration->results.count; i < count; i++) {
        struct hwf_result result = calibration->results.items[i];
        if (!hwf_text_equal(result.name, benchmark->numerator) || result.kind.known || !hwf_result_is_usable(&result))
            continue;
        const struct hwf_result *divisor = hwf_calibration_find(calibration, benchmark->denominator, result.device);
        if (!divisor || !hwf_result_is_usable(divisor) || divisor->value.value <= 0)
            continue;

        result.name = (char *)benchmark->name;
        result.unit = (char *)benchmark->unit;
        result.method = method.text;
        result.value = hwf_number(result.value.value / divisor->value.value);
        result.spread.value = hypot(result.spread.value, divisor->spread.value);
        result.samples.value = HWF_MIN(result.samples.value, divisor->samples.value);
        result.quality = HWF_MAX(result.quality, divisor->quality);
        result.measured_at.usec = HWF_MAX(result.measured_at.usec, divisor->measured_at.usec);
        if (add_result(calibration, &result) < 0)
            return -ENOMEM;
    }
    return 0;
}

static void fill_summary(struct hwf_calibration *calibration)
{
    for (const struct hwf_summary_figure *figure = hwf_summary_figures; figure->key; figure++) {
        const struct hwf_result *result = hwf_calibration_find(calibration, figure->benchmark, "node");

        if (result && hwf_result_is_usable(result))
            memcpy((char *)&calibration->summary + figure->offset, &result->value, sizeof result->value);
    }
}

static json_t *describe(const struct hwf_part_details *details)
{
    HWF_AUTO_JSON json_t *whole = details->record ? hwf_record_to_json(details->record, details->entry) : NULL;

    if (!details->keys)
        return HWF_TAKE(whole);

    json_t *part = json_object();
    for (const char *const *key = details->keys; *key; key++)
        json_object_set(part, *key, json_object_get(whole, *key));
    return part;
}

static int add_device(const struct hwf_results *results, const char *name, struct hwf_calibration *calibration)
{
    struct hwf_part part = hwf_part_of(name);
    struct hwf_part_details details;

    HWF_EACH(known, calibration->devices)
        if (hwf_text_equal(known->device, name))
            return 0;

    struct hwf_measured_device *device = HWF_LIST_ADD(calibration->devices);
    if (!device || !(device->device = strdup(name)))
        return -ENOMEM;

    /* Without its lists of cores and caches, which are long and not among the keys. */
    struct hwf_facts facts = results->facts;
    facts.topology.cores.count = facts.topology.caches.count = facts.topology.clusters.count = 0;
    hwf_part_find(part, &facts, &details);
    device->model = hwf_text_fact(details.model);
    device->description = describe(&details);
    if (part.type == HWF_PART_NODE)
        json_object_set_new(device->description, "system",
                            hwf_record_to_json(&hwf_system_record, &facts.devices.system));
    return 0;
}

int hwf_results_describe(const struct hwf_results *results, struct hwf_time now, struct hwf_calibration *calibration)
{
    calibration->results.known = calibration->history.known = calibration->devices.known = true;
    calibration->fingerprint = hwf_text_fact(results->fingerprint.digest.text);

    int r = add_entries(results, now, calibration);
    HWF_EACH_BENCHMARK(benchmark)
        if (r >= 0 && benchmark->numerator)
            r = add_derived(results, benchmark, calibration);
    HWF_EACH(result, calibration->results)
        if (r >= 0)
            r = add_device(results, hwf_part_of(result->device).class->on_host ? "node" : result->device, calibration);
    fill_summary(calibration);
    return r;
}
