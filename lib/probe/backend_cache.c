#include "probe/backend_cache.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "probe/protocol.h"

void hwf_backend_cache_clear(struct hwf_backend_cache *cache)
{
    free(cache->detail);
    hwf_description_clear(&cache->description);
}

bool hwf_backend_cache_is_skipped(const struct hwf_backend_cache *cache)
{
    return hwf_strings_contain(&cache->setup->settings->skip, cache->kind->name);
}

void hwf_gpu_identity(const struct hwf_gpu *gpu, struct hwf_buffer *out)
{
    const char *const parts[] = {gpu->pci_address, gpu->pci_id, gpu->driver, gpu->driver_version};

    for (size_t i = 0; i < HWF_COUNT(parts); i++)
        hwf_buffer_printf(out, "%s ", parts[i] ? parts[i] : "-");
    hwf_buffer_printf(out, "%zu\n", gpu->partitions.count);
}

static bool have_same_devices(const struct hwf_description *a, const struct hwf_description *b)
{
    HWF_AUTO_BUFFER struct hwf_buffer first = {0};
    HWF_AUTO_BUFFER struct hwf_buffer second = {0};

    HWF_EACH(gpu, a->gpus)
        hwf_gpu_identity(gpu, &first);
    HWF_EACH(gpu, b->gpus)
        hwf_gpu_identity(gpu, &second);
    return hwf_text_equal(hwf_buffer_text(&first), hwf_buffer_text(&second));
}

static void set_status(struct hwf_backend_cache *cache, enum hwf_backend_status status, const char *detail)
{
    bool fails = status == HWF_BACKEND_FAILED || status == HWF_BACKEND_TIMEOUT;

    cache->history.status = status;
    cache->history.failures = fails ? cache->history.failures + 1 : 0;
    free(cache->detail);
    cache->detail = detail ? hwf_text_printable(detail) : NULL;
}

/* Fills zeroed RET where the outcome replaces the last good answer, and returns whether it does. */
static bool take_outcome(struct hwf_backend_cache *cache, const struct hwf_probe_outcome *outcome,
                         struct hwf_description *ret)
{
    struct hwf_error error;

    /* A library that has lost one GPU fails, but still describes the others. */
    bool has_answer = outcome->status == HWF_BACKEND_OK || (outcome->completed && outcome->last_answer);
    if (outcome->status == HWF_BACKEND_ABSENT || !has_answer) {
        set_status(cache, outcome->status, outcome->detail);
        return outcome->status == HWF_BACKEND_ABSENT;
    }
    if (hwf_description_read(outcome->last_answer, ret, &error) < 0) {
        hwf_error_set(&error, "invalid reply from the probe: %s", error.message);
        set_status(cache, HWF_BACKEND_FAILED, error.message);
        return false;
    }
    set_status(cache, outcome->status, outcome->detail ? outcome->detail : ret->note);
    return true;
}

static void on_done(void *userdata, const struct hwf_probe_outcome *outcome)
{
    struct hwf_backend_cache *cache = userdata;
    struct hwf_description fresh = {0};
    bool had_answered = cache->history.status != HWF_BACKEND_PENDING;
    bool other_devices = false;

    cache->call = NULL;
    cache->history.cpu_usec = outcome->cpu_usec;
    if (outcome->code == -ECANCELED && !outcome->completed) {
        cache->wanted = true;
    } else if (take_outcome(cache, outcome, &fresh)) {
        other_devices = had_answered && !have_same_devices(&cache->description, &fresh);
        hwf_description_clear(&cache->description);
        cache->description = fresh;
        cache->observed_at = fresh.gpus.known ? hwf_time_now() : (struct hwf_time){0};
    }
    hwf_log(cache->setup->log, LOG_DEBUG, "the %s probe is %s, and took %s of CPU time", cache->kind->name,
            hwf_backend_status_names[cache->history.status], hwf_format_duration(outcome->cpu_usec).text);
    cache->answered(cache->userdata, cache, other_devices);
}

static void add_address(json_t *by_vendor, const struct hwf_gpu *gpu)
{
    json_t *addresses = gpu->vendor ? json_object_get(by_vendor, gpu->vendor) : NULL;

    if (addresses && gpu->pci_address)
        json_array_append_new(addresses, json_string(gpu->pci_address));
}

/* AMD's OpenCL gives an address without its domain, and NVML none for a GPU that it has lost. */
static json_t *describe_arguments(const struct hwf_backend_cache *cache, const struct hwf_gpus *discovered)
{
    json_t *by_vendor = json_pack("{s:[], s:[]}", "amd", "nvidia");

    HWF_EACH(gpu, discovered->gpus)
        add_address(by_vendor, gpu);
    HWF_EACH(gpu, cache->description.gpus)
        if (hwf_text_equal(gpu->vendor, "nvidia") && !hwf_gpus_find(discovered, gpu->pci_address))
            add_address(by_vendor, gpu);
    return json_pack("{s:o}", "addresses", by_vendor);
}

void hwf_backend_cache_consider(struct hwf_backend_cache *cache, const struct hwf_gpus *discovered)
{
    if (!cache->kind->described || cache->call || hwf_backend_cache_is_skipped(cache))
        return;

    int64_t now = hwf_monotonic_usec();
    bool first = cache->history.status == HWF_BACKEND_PENDING;
    bool due = now - cache->asked_usec >= hwf_backend_pause_usec(cache->kind, &cache->history, cache->setup->settings);
    /* The first question is asked even of a sleeping GPU, which else might never be described. */
    if (!first && (!(cache->wanted || due) || hwf_backend_sleeping_gpu(cache->kind, discovered)))
        return;

    HWF_AUTO_JSON json_t *arguments = describe_arguments(cache, discovered);
    struct hwf_probe_request request = {
        .backend = cache->kind->name,
        .operation = HWF_PROBE_DESCRIBE,
        .arguments = arguments,
        .done = on_done,
        .userdata = cache,
    };
    if (hwf_call_queue_add(cache->queue, &request, &cache->call) < 0)
        return;
    cache->wanted = false;
    cache->asked_usec = now;
}
