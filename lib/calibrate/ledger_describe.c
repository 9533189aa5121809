#include "base/json.h"
#include "base/text.h"
#include "calibrate/benchmark.h"
#include "calibrate/results.h"

/* The keys that say what a device is, rather than how it is doing. */
static const char *const topology_keys[] = {"hostname", "architecture", "hypervisor",   "cpu",
                                            "counts",   "core_kinds",   "memory_bytes", NULL};
static const char *const gpu_keys[] = {"vendor",
                                       "model",
                                       "uuid",
                                       "pci_address",
                                       "numa_node",
                                       "driver",
                                       "driver_version",
                                       "memory_bytes",
                                       "max_clock_hz",
                                       "compute_units",
                                       "architecture",
                                       "compute_capability",
                                       "power_limit_watts",
                                       NULL};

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

static int add_entries(const struct hwf_results *ledger, struct hwf_time now, struct hwf_calibration *calibration)
{
    HWF_EACH(entry, hwf_results_machine(ledger)->entries) {
        struct hwf_result result = entry->result;

        /* An entry with neither value nor verdict only notes that the device cannot run the benchmark. */
        if (!hwf_results_holds(ledger, entry) || (!result.value.known && !result.verified.known))
            continue;
        if (result.quality == HWF_QUALITY_GOOD && hwf_results_stale_at(ledger, entry, now) <= now.usec)
            result.quality = HWF_QUALITY_STALE;
        if (add_result(calibration, &result) < 0 || add_series(calibration, entry) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* What is stored has fewer digits than what was measured, and both must give the same derived figure. */
static double rounded(double value)
{
    return round(value * 1e8) / 1e8;
}

static int add_derived(const struct hwf_results *ledger, const struct hwf_benchmark *benchmark,
                       struct hwf_calibration *calibration)
{
    struct hwf_short_text method = hwf_benchmark_method(benchmark, ledger->features);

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
        result.value = hwf_number(rounded(result.value.value / divisor->value.value));
        result.spread.value = rounded(hypot(result.spread.value, divisor->spread.value));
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

/* A new object with KEYS of the record's JSON form. */
static json_t *excerpt(const struct hwf_record *record, const void *value, const char *const *keys)
{
    HWF_AUTO_JSON json_t *whole = hwf_record_to_json(record, value);
    json_t *part = json_object();

    for (; *keys; keys++)
        json_object_set(part, *keys, json_object_get(whole, *keys));
    return part;
}

static json_t *describe_node(const struct hwf_facts *facts)
{
    struct hwf_topology topology = facts->topology;

    topology.cores.count = topology.caches.count = topology.clusters.count = 0;
    json_t *description = excerpt(&hwf_topology_record, &topology, topology_keys);
    json_object_set_new(description, "system", hwf_record_to_json(&hwf_system_record, &facts->devices.system));
    return description;
}

static int add_device(const struct hwf_results *ledger, const char *name, struct hwf_calibration *calibration)
{
    const struct hwf_gpu *gpu = hwf_results_gpu(ledger, name);
    const struct hwf_opencl_device *opencl = hwf_results_opencl_device(ledger, name);

    HWF_EACH(known, calibration->devices)
        if (hwf_text_equal(known->device, name))
            return 0;
    struct hwf_measured_device *device = HWF_LIST_ADD(calibration->devices);
    if (!device || !(device->device = strdup(name)))
        return -ENOMEM;

    if (hwf_device_is_host(name)) {
        device->model = hwf_text_fact(ledger->facts.topology.cpu.model);
        device->description = describe_node(&ledger->facts);
    } else if (gpu) {
        device->model = hwf_text_fact(gpu->model);
        device->description = excerpt(&hwf_gpu_record, gpu, gpu_keys);
    } else if (opencl) {
        device->model = hwf_text_fact(opencl->name);
        device->description = hwf_record_to_json(&hwf_opencl_device_record, opencl);
    } else if (hwf_text_equal(name, "pim")) {
        device->description = hwf_record_to_json(&hwf_pim_counts_record, &ledger->facts.pim.counts);
    }
    return 0;
}

int hwf_results_describe(const struct hwf_results *ledger, struct hwf_time now, struct hwf_calibration *calibration)
{
    calibration->results.known = calibration->history.known = calibration->devices.known = true;
    calibration->fingerprint = hwf_text_fact(ledger->fingerprint.digest.text);

    int r = add_entries(ledger, now, calibration);
    HWF_EACH_BENCHMARK(benchmark)
        if (r >= 0 && benchmark->numerator)
            r = add_derived(ledger, benchmark, calibration);
    HWF_EACH(result, calibration->results)
        if (r >= 0)
            r = add_device(ledger, hwf_device_is_host(result->device) ? "node" : result->device, calibration);
    fill_summary(calibration);
    return r;
}
