#include "calibrate/results.h"

#include "base/text.h"
#include "calibrate/cpu/method.h"
#include "model/benchmark.h"
#include "model/part.h"
#include "probe/accelerators.h"

/* A result from further in the future than this was measured by a wrong clock, so its age is unknown. */
#define CLOCK_SLACK_USEC (5 * HWF_MINUTE)

static void forget_saved(struct hwf_results *results)
{
    if (!results->put_since_save && !results->file.unsaved)
        hwf_cached_machine_clear(&results->unsaved);
}

static void on_loaded(void *userdata, void *value, int code, const struct hwf_error *error)
{
    struct hwf_results *results = userdata;
    bool unreadable = code < 0 && code != -ENOENT;

    if (unreadable && !results->unreadable)
        hwf_log(results->file.log, LOG_WARNING, "%s; going on without the results in it", error->message);
    results->unreadable = unreadable;
    if (unreadable)
        return;

    HWF_SWAP(results->cache, *(struct hwf_result_cache *)value);
    forget_saved(results);
    HWF_EACH(entry, results->unsaved.entries) {
        const struct hwf_cache_entry *held = hwf_cache_find(hwf_results_machine(results), &entry->result);
        if (!held || !hwf_record_equal(&hwf_result_record, &held->result, &entry->result))
            hwf_cache_put(&results->cache, &results->fingerprint, entry);
    }
    results->loaded(results->userdata);
}

int hwf_results_open(struct hwf_results *results, struct hwf_sources *sources, struct hwf_store *store,
                     const struct hwf_log *log)
{
    results->file = (struct hwf_state_file){.format = &hwf_result_cache_format,
                                            .store = store,
                                            .log = log,
                                            .value = &results->cache,
                                            .loaded = on_loaded,
                                            .userdata = results};
    return hwf_state_open(&results->file, sources, "results", NULL);
}

void hwf_results_clear(struct hwf_results *results)
{
    hwf_state_close(&results->file);
    hwf_facts_clear(&results->facts);
    hwf_text_set(&results->boot_id, NULL);
    hwf_result_cache_clear(&results->cache);
    hwf_cached_machine_clear(&results->unsaved);
}

int hwf_results_set_facts(struct hwf_results *results, const struct hwf_facts *facts, bool settled)
{
    struct hwf_facts wanted = {facts->topology, facts->gpus, facts->opencl, facts->pim, {facts->devices.system}};
    HWF_AUTO_FACTS struct hwf_facts copy = {0};
    struct hwf_fingerprint fingerprint = hwf_fingerprint(facts);

    if (hwf_record_fill(&hwf_facts_record, &copy, &wanted) < 0)
        return -ENOMEM;
    struct hwf_cached_machine before = {results->fingerprint.digest.text, results->fingerprint.memory_bytes};
    bool other = !hwf_cached_machine_matches(&before, &fingerprint);
    if (other) {
        hwf_results_save(results);
        hwf_cached_machine_clear(&results->unsaved);
    }
    HWF_SWAP(results->facts, copy);
    results->fingerprint = fingerprint;
    results->settled = settled;
    return other;
}

void hwf_results_save(struct hwf_results *results)
{
    if (results->put_since_save)
        hwf_state_save(&results->file);
    results->put_since_save = false;
}

/* It borrows from the facts. */
static struct hwf_conditions conditions_of(const struct hwf_results *results, const char *device)
{
    const struct hwf_system *system = &results->facts.devices.system;
    struct hwf_part part = hwf_part_of(device);
    struct hwf_part_details details = {0};

    if (!part.class->on_host)
        hwf_part_find(part, &results->facts, &details);
    return (struct hwf_conditions){.hostname = results->facts.topology.hostname,
                                   .kernel = system->kernel,
                                   .microcode = system->microcode,
                                   .bios_version = system->bios_version,
                                   .driver_version = (char *)details.driver_version,
                                   .identity = (char *)details.identity};
}

static int put_entry(struct hwf_results *results, const struct hwf_cache_entry *fresh)
{
    int r = hwf_cache_put(&results->cache, &results->fingerprint, fresh);
    if (r <= 0)
        return r;
    forget_saved(results);
    results->put_since_save = true;
    struct hwf_cache_entry *entry = (struct hwf_cache_entry *)hwf_cache_find(&results->unsaved, &fresh->result);
    if (!entry && !(entry = HWF_LIST_ADD(results->unsaved.entries)))
        return -ENOMEM;
    hwf_cache_entry_clear(entry);
    return hwf_record_fill(&hwf_cache_entry_record, entry, fresh) < 0 ? -ENOMEM : 1;
}

int hwf_results_put_window(struct hwf_results *results, const struct hwf_result *result, struct hwf_window_use use)
{
    struct hwf_cache_entry fresh = {.result = *result, .conditions = conditions_of(results, result->device)};
    const struct hwf_cache_entry *held = hwf_results_find(results, result);
    HWF_CLEANUP(hwf_windows_clear) struct hwf_windows windows = {0};

    if (hwf_result_is_wrong(result) || hwf_part_of(result->device).type == HWF_PART_GPU)
        fresh.conditions.boot_id = results->boot_id;

    /* The cache lets any result replace one of another method, but a latency has two that both hold. */
    if (held && hwf_cache_worth(result) < hwf_cache_worth(&held->result))
        return 0;
    if (!result->windows.known || !hwf_result_is_usable(result))
        return put_entry(results, &fresh);

    const struct hwf_result *earlier =
        use.continues && held && hwf_result_is_usable(&held->result) ? &held->result : NULL;
    if ((earlier && hwf_record_fill(&hwf_windows_record, &windows, &held->windows) < 0) ||
        hwf_windows_add(&windows, earlier, &fresh.result, use.repeats, results->facts.topology.hypervisor) < 0)
        return -ENOMEM;
    fresh.windows = windows;
    return put_entry(results, &fresh);
}

int hwf_results_put(struct hwf_results *results, const struct hwf_result *result)
{
    return hwf_results_put_window(results, result, (struct hwf_window_use){0});
}

const struct hwf_cached_machine *hwf_results_machine(const struct hwf_results *results)
{
    static const struct hwf_cached_machine none;
    const struct hwf_cached_machine *machine = hwf_cache_machine(&results->cache, &results->fingerprint);

    return machine ? machine : &none;
}

static bool is_our_method(const struct hwf_results *results, const struct hwf_result *result)
{
    const struct hwf_benchmark *benchmark = hwf_benchmark_find(result->name);
    const char *slash = result->method ? strrchr(result->method, '/') : NULL;
    int64_t version;

    /* What a recorded machine's CPU would run is unknown. */
    if (results->recorded || !result->method)
        return true;
    if (hwf_part_of(result->device).class->on_host)
        return benchmark && hwf_benchmark_has_method(benchmark, results->features, result->method);
    return slash && hwf_text_to_integer(slash + 1, 10, &version) == 0 &&
           version == hwf_benchmark_device_version(benchmark);
}

/* The fingerprint vouches for the parts of the host. */
static bool is_present(const struct hwf_results *results, const char *device)
{
    struct hwf_part part = hwf_part_of(device);
    struct hwf_part_details details;

    return part.class->on_host || !part.class->find || hwf_part_find(part, &results->facts, &details) ||
           (part.class->needs_probe && (!results->settled || results->recorded));
}

/* Its figures would never be renewed. */
static bool is_for_housekeeping(const struct hwf_results *results, const char *device)
{
    hwloc_const_bitmap_t cpus = results->settings->housekeeping_cpus;
    const struct hwf_core *core = cpus && device ? hwf_part_core(hwf_part_of(device), &results->facts.topology) : NULL;

    return core && core->cpus && hwloc_bitmap_intersects(core->cpus, cpus);
}

bool hwf_results_holds(const struct hwf_results *results, const struct hwf_cache_entry *entry)
{
    const struct hwf_result *result = &entry->result;

    if (!hwf_result_is_wrong(result) &&
        (is_for_housekeeping(results, result->device) || is_for_housekeeping(results, result->peer)))
        return false;
    return result->name && result->device && is_present(results, result->device) && is_our_method(results, result) &&
           !hwf_texts_conflict(entry->conditions.identity, conditions_of(results, result->device).identity);
}

const struct hwf_cache_entry *hwf_results_find(const struct hwf_results *results, const struct hwf_result *key)
{
    const struct hwf_cache_entry *entry = hwf_cache_find(hwf_results_machine(results), key);

    return entry && hwf_results_holds(results, entry) ? entry : NULL;
}

int64_t hwf_results_stale_at(const struct hwf_results *results, const struct hwf_cache_entry *entry,
                             struct hwf_time now)
{
    const struct hwf_conditions *then = &entry->conditions, present = conditions_of(results, entry->result.device);
    struct hwf_time measured_at = entry->result.measured_at;
    int64_t max_age = results->settings->max_age_usec;

    if (hwf_texts_conflict(then->hostname, present.hostname) || hwf_texts_conflict(then->kernel, present.kernel) ||
        hwf_texts_conflict(then->microcode, present.microcode) ||
        hwf_texts_conflict(then->bios_version, present.bios_version) ||
        hwf_texts_conflict(then->driver_version, present.driver_version))
        return 0;
    if (!measured_at.known || measured_at.usec > now.usec + CLOCK_SLACK_USEC)
        return 0;
    return max_age > 0 ? measured_at.usec + max_age : INT64_MAX;
}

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
        result.windows.value = HWF_MIN(result.windows.value, divisor->windows.value);
        result.uncertainty = result.uncertainty.known && divisor->uncertainty.known
                                 ? hwf_number(hypot(result.uncertainty.value, divisor->uncertainty.value))
                                 : (struct hwf_number){0};
        result.sure &= divisor->sure;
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
