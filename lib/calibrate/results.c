#include "calibrate/results.h"

#include "base/text.h"
#include "calibrate/benchmark.h"
#include "probe/measure.h"

/* A result from further in the future than this was measured by a wrong clock, so its age is unknown. */
#define CLOCK_SLACK_USEC (5 * HWF_MINUTE)

void hwf_results_clear(struct hwf_results *ledger)
{
    hwf_facts_clear(&ledger->facts);
    hwf_result_cache_clear(&ledger->cache);
    hwf_cached_machine_clear(&ledger->unsaved);
}

int hwf_results_set_facts(struct hwf_results *ledger, const struct hwf_facts *facts, bool settled)
{
    struct hwf_facts wanted = {facts->topology, facts->gpus, facts->opencl, facts->pim, {facts->devices.system}};
    HWF_AUTO_FACTS struct hwf_facts copy = {0};
    struct hwf_fingerprint fingerprint = hwf_fingerprint(facts);

    if (hwf_record_fill(&hwf_facts_record, &copy, &wanted) < 0)
        return -ENOMEM;
    struct hwf_cached_machine before = {ledger->fingerprint.digest.text, ledger->fingerprint.memory_bytes};
    bool other = !hwf_cached_machine_matches(&before, &fingerprint);
    if (other) {
        hwf_results_save(ledger);
        hwf_cached_machine_clear(&ledger->unsaved);
    }
    struct hwf_facts old = ledger->facts;
    ledger->facts = copy;
    copy = old;
    ledger->fingerprint = fingerprint;
    ledger->settled = settled;
    return other;
}

static void complain(const struct hwf_results *ledger, struct hwf_error *last, const struct hwf_error *error,
                     const char *consequence)
{
    if (strcmp(last->message, error->message) != 0)
        hwf_log(ledger->setup->log, LOG_WARNING, "%s; %s", error->message, consequence);
    *last = *error;
}

/* Says whether the file is another than last time. Each write makes a new one. */
static bool note_file(struct hwf_results *ledger)
{
    const char *directory = hwf_store_directory(ledger->setup->store);
    HWF_AUTO_FREE char *path = hwf_text_format("%s/%s.json", directory, hwf_result_cache_file.name);
    struct stat old = ledger->file, *now = &ledger->file;

    if (!path || stat(path, now) < 0)
        *now = (struct stat){0};
    return old.st_ino != now->st_ino || old.st_size != now->st_size || old.st_ctim.tv_sec != now->st_ctim.tv_sec ||
           old.st_ctim.tv_nsec != now->st_ctim.tv_nsec;
}

bool hwf_results_load(struct hwf_results *ledger)
{
    struct hwf_result_cache cache = {0};
    struct hwf_error error;

    if (!ledger->setup->store || !note_file(ledger))
        return false;
    int r = hwf_store_read(ledger->setup->store, &hwf_result_cache_file, &cache, &error);
    if (r < 0 && r != -ENOENT) {
        complain(ledger, &ledger->read_complaint, &error, "going on without the results in it");
        return false;
    }
    hwf_result_cache_clear(&ledger->cache);
    ledger->cache = cache;
    HWF_EACH(entry, ledger->unsaved.entries)
        hwf_cache_put(&ledger->cache, &ledger->fingerprint, entry);
    return true;
}

void hwf_results_save(struct hwf_results *ledger)
{
    struct hwf_store *store = ledger->setup->store;
    struct hwf_error error;

    if (!store || ledger->unsaved.entries.count == 0)
        return;
    int r = hwf_store_lock(store, &error);
    if (r >= 0) {
        hwf_results_load(ledger);
        r = hwf_store_write(store, &hwf_result_cache_file, &ledger->cache, &error);
        note_file(ledger);
        hwf_store_unlock(store);
    }
    if (r < 0) {
        complain(ledger, &ledger->write_complaint, &error, "the results are kept in memory alone");
        return;
    }
    if (r > 0)
        hwf_log(ledger->setup->log, LOG_NOTICE, "%s", error.message);
    hwf_cached_machine_clear(&ledger->unsaved);
    ledger->read_complaint = ledger->write_complaint = (struct hwf_error){0};
}

bool hwf_device_is_host(const char *device)
{
    return hwf_text_equal(device, "node") || hwf_text_after(device, "numa:") || hwf_text_after(device, "core:");
}

const struct hwf_gpu *hwf_results_gpu(const struct hwf_results *ledger, const char *device)
{
    const char *address = hwf_text_after(device, "gpu:");

    HWF_EACH(gpu, ledger->facts.gpus.gpus)
        if (address && hwf_text_equal(gpu->pci_address, address))
            return gpu;
    return NULL;
}

const struct hwf_opencl_device *hwf_results_opencl_device(const struct hwf_results *ledger, const char *device)
{
    const struct hwf_opencl *opencl = &ledger->facts.opencl;
    char name[64];

    for (size_t platform = 0; hwf_text_after(device, "opencl:") && platform < opencl->platforms.count; platform++)
        for (size_t i = 0; i < opencl->platforms.items[platform].devices.count; i++) {
            snprintf(name, sizeof name, "opencl:%zu.%zu", platform, i);
            if (hwf_text_equal(name, device))
                return &opencl->platforms.items[platform].devices.items[i];
        }
    return NULL;
}

/* It borrows from the facts. */
static struct hwf_conditions conditions_of(const struct hwf_results *ledger, const char *device)
{
    const struct hwf_system *system = &ledger->facts.devices.system;
    const struct hwf_gpu *gpu = hwf_results_gpu(ledger, device);
    const struct hwf_opencl_device *opencl = hwf_results_opencl_device(ledger, device);
    struct hwf_conditions conditions = {ledger->facts.topology.hostname, system->kernel, system->microcode,
                                        system->bios_version};

    if (gpu || opencl) {
        conditions.driver_version = gpu ? gpu->driver_version : opencl->driver_version;
        conditions.identity = gpu ? gpu->uuid : opencl->name;
    }
    return conditions;
}

int hwf_results_put(struct hwf_results *ledger, const struct hwf_result *result)
{
    struct hwf_cache_entry fresh = {*result, conditions_of(ledger, result->device)};
    const struct hwf_cache_entry *held = hwf_results_find(ledger, result);

    /* The cache lets any result replace one of another method, but a latency has two that both hold. */
    if (held && hwf_cache_worth(result) < hwf_cache_worth(&held->result))
        return 0;
    int r = hwf_cache_put(&ledger->cache, &ledger->fingerprint, &fresh);
    if (r <= 0)
        return r;
    struct hwf_cache_entry *entry = (struct hwf_cache_entry *)hwf_cache_find(&ledger->unsaved, result);
    if (!entry && !(entry = HWF_LIST_ADD(ledger->unsaved.entries)))
        return -ENOMEM;
    hwf_cache_entry_clear(entry);
    return hwf_record_fill(&hwf_cache_entry_record, entry, &fresh) < 0 ? -ENOMEM : 1;
}

const struct hwf_cached_machine *hwf_results_machine(const struct hwf_results *ledger)
{
    static const struct hwf_cached_machine none;
    const struct hwf_cached_machine *machine = hwf_cache_machine(&ledger->cache, &ledger->fingerprint);

    return machine ? machine : &none;
}

static bool is_our_method(const struct hwf_results *ledger, const struct hwf_result *result)
{
    const struct hwf_benchmark *benchmark = hwf_benchmark_find(result->name);
    const char *slash = result->method ? strrchr(result->method, '/') : NULL;
    int64_t version;

    /* What a recorded machine's CPU would run is unknown. */
    if (ledger->setup->recorded || !result->method)
        return true;
    if (hwf_device_is_host(result->device))
        return benchmark && hwf_benchmark_has_method(benchmark, ledger->features, result->method);
    return slash && hwf_text_to_integer(slash + 1, 10, &version) == 0 && version == HWF_ACCELERATOR_METHOD_VERSION;
}

static bool is_present(const struct hwf_results *ledger, const char *device)
{
    if (hwf_text_after(device, "gpu:"))
        return hwf_results_gpu(ledger, device);
    /* OpenCL devices are known only once the probe has answered. */
    if (hwf_text_after(device, "opencl:"))
        return hwf_results_opencl_device(ledger, device) || !ledger->settled || ledger->setup->recorded;
    return true;
}

bool hwf_results_holds(const struct hwf_results *ledger, const struct hwf_cache_entry *entry)
{
    const struct hwf_result *result = &entry->result;

    return result->name && result->device && is_present(ledger, result->device) && is_our_method(ledger, result) &&
           !hwf_texts_conflict(entry->conditions.identity, conditions_of(ledger, result->device).identity);
}

const struct hwf_cache_entry *hwf_results_find(const struct hwf_results *ledger, const struct hwf_result *key)
{
    const struct hwf_cache_entry *entry = hwf_cache_find(hwf_results_machine(ledger), key);

    return entry && hwf_results_holds(ledger, entry) ? entry : NULL;
}

int64_t hwf_results_stale_at(const struct hwf_results *ledger, const struct hwf_cache_entry *entry, struct hwf_time now)
{
    const struct hwf_conditions *then = &entry->conditions, present = conditions_of(ledger, entry->result.device);
    struct hwf_time measured_at = entry->result.measured_at;
    int64_t max_age = ledger->setup->settings->max_age_usec;

    if (hwf_texts_conflict(then->hostname, present.hostname) || hwf_texts_conflict(then->kernel, present.kernel) ||
        hwf_texts_conflict(then->microcode, present.microcode) ||
        hwf_texts_conflict(then->bios_version, present.bios_version) ||
        hwf_texts_conflict(then->driver_version, present.driver_version))
        return 0;
    if (!measured_at.known || measured_at.usec > now.usec + CLOCK_SLACK_USEC)
        return 0;
    return max_age > 0 ? measured_at.usec + max_age : INT64_MAX;
}
