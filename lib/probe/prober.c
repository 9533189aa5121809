#include "probe/prober.h"

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/timer.h"
#include "probe/errors.h"
#include "probe/join.h"
#include "probe/process.h"
#include "probe/protocol.h"

/* The last good description of one back end, which is renewed as cheaply as possible. */
struct backend_cache {
    const struct hwf_backend_kind *kind;
    struct hwf_prober *prober;
    struct hwf_call_queue *queue;
    bool wanted;     /* at the next chance, due or not */
    bool hurried;    /* an event asks for a look */
    bool confirming; /* an error that tells of the node is about to be tried a second time */
    bool brief;      /* the running probe is told what is known */
    bool answered;   /* the last probe gave the description */
    struct hwf_probe_call *call;
    sd_event_source *timer;
    int64_t pause_from_usec;
    int64_t next_hurry_usec;
    int64_t next_full_look_usec;
    unsigned asked_for; /* the prober's generation when the running probe was started */
    unsigned answered_for;
    struct hwf_backend_history history;
    char *detail;
    struct hwf_description description;
    struct hwf_time observed_at;
    struct hwf_time absent_at;
};

#define MIN_TIMER_USEC (100 * HWF_MSEC)
#define MIN_HURRY_INTERVAL_USEC (30 * HWF_SECOND)

#define INHIBITED "an inhibit file stops all probes"
#define SKIPPED "[probe] skip in the configuration turns it off"

struct named_queue {
    char *name; /* of a back end or a device */
    struct hwf_call_queue *queue;
};

struct hwf_prober {
    struct hwf_prober_setup setup;
    char *program;
    struct backend_cache caches[HWF_BACKEND_COUNT];
    HWF_LIST(struct named_queue) queues;
    struct hwf_gpus discovered;
    unsigned generation; /* rises when the discovered GPUs or their drivers change */
    struct hwf_strings ever_discovered;
    struct hwf_library_errors errors;
    sd_event_source *announcer;
    bool refreshed;
    bool inhibited;
};

#define EACH_CACHE(cache, prober) \
    for (__typeof__(*(prober)->caches) *(cache) = (prober)->caches; (cache) < (prober)->caches + HWF_BACKEND_COUNT; \
         (cache)++)

/* A new text that changes with the GPUs, their drivers or their partitions, or whether they can work. */
static char *identity_of(const struct hwf_gpu *gpus, size_t count)
{
    struct hwf_buffer out = {0};

    for (const struct hwf_gpu *gpu = gpus; count-- > 0; gpu++) {
        const char *const parts[] = {gpu->pci_address,    gpu->pci_id, gpu->driver,
                                     gpu->driver_version, gpu->fault,  gpu->fabric_state};
        for (size_t i = 0; i < HWF_COUNT(parts); i++)
            hwf_buffer_printf(&out, "%s ", parts[i] ? parts[i] : "-");
        hwf_buffer_printf(&out, "%zu\n", gpu->partitions.count);
    }
    return hwf_buffer_take(&out);
}
#define IDENTITY_OF(list) identity_of((list).items, (list).count)

static bool cache_is_skipped(const struct backend_cache *cache)
{
    return hwf_strings_contain(&cache->prober->setup.settings->skip, cache->kind->name);
}

static void set_status(struct backend_cache *cache, enum hwf_backend_status status, const char *detail)
{
    cache->history.status = status;
    free(cache->detail);
    cache->detail = detail ? hwf_text_printable(detail) : NULL;
}

/* Fills zeroed RET where the outcome replaces the last good answer, and returns whether it does. */
static bool take_outcome(struct backend_cache *cache, const struct hwf_probe_outcome *outcome,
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
    if (cache->brief)
        hwf_description_complete(ret, &cache->description);
    set_status(cache, outcome->status, outcome->detail ? outcome->detail : ret->note);
    return true;
}

static void cache_consider(struct backend_cache *cache);

static int64_t due_usec(const struct backend_cache *cache)
{
    int64_t due =
        cache->pause_from_usec + hwf_backend_pause_usec(cache->kind, &cache->history, cache->prober->setup.settings);

    return cache->hurried ? HWF_MIN(due, cache->next_hurry_usec) : due;
}

/* An interval of 0 means at every refresh, and not without a break. */
static void set_timer(struct backend_cache *cache)
{
    int64_t delay_usec = due_usec(cache) - hwf_monotonic_usec();

    if (cache->prober->setup.settings->interval_usec > 0 || cache->hurried || cache->history.failures > 0)
        hwf_timer_start(cache->timer, HWF_MAX(delay_usec, MIN_TIMER_USEC));
}

static int on_announce(HWF_UNUSED sd_event_source *source, void *userdata)
{
    struct hwf_prober *prober = userdata;

    if (prober->setup.changed)
        prober->setup.changed(prober->setup.userdata);
    return 0;
}

static void note_errors(struct backend_cache *cache, struct hwf_probe_outcome outcome)
{
    /* These differ from the probe's own words where its reply was invalid. */
    outcome.status = cache->history.status;
    outcome.detail = cache->detail;

    struct hwf_attempt attempt = {.backend = cache->kind->name,
                                  .operation = HWF_PROBE_DESCRIBE,
                                  .outcome = &outcome,
                                  .answer = cache->answered ? &cache->description : NULL};
    struct hwf_attempt_summary summary = hwf_errors_note(&cache->prober->errors, &attempt, hwf_time_now());
    cache->history.failures = summary.failures;
    cache->confirming = summary.failures == 1 && summary.tells_of_node;
    if (outcome.status == HWF_BACKEND_TIMEOUT)
        cache->pause_from_usec = hwf_monotonic_usec();
}

/* Returns whether the library has other devices than before. */
static bool take_description(struct backend_cache *cache, const struct hwf_probe_outcome *outcome)
{
    struct hwf_description fresh = {0};
    bool had_answered = cache->history.status != HWF_BACKEND_PENDING;

    bool replaces = take_outcome(cache, outcome, &fresh);
    cache->answered = fresh.gpus.known;
    if (!replaces)
        return false;

    HWF_AUTO_FREE char *before = IDENTITY_OF(cache->description.gpus), *now = IDENTITY_OF(fresh.gpus);
    hwf_description_clear(&cache->description);
    cache->description = fresh;
    cache->answered_for = cache->asked_for;
    cache->absent_at = hwf_time_now();
    cache->observed_at = fresh.gpus.known ? hwf_time_now() : (struct hwf_time){0};
    return had_answered && !hwf_text_equal(before, now);
}

static void on_described(void *userdata, const struct hwf_probe_outcome *outcome)
{
    struct backend_cache *cache = userdata;
    bool other_devices = false;

    cache->call = NULL;
    cache->history.cpu_usec = outcome->cpu_usec;
    if (outcome->code == -ECANCELED && !outcome->completed) {
        cache->wanted = true;
    } else {
        other_devices = take_description(cache, outcome);
        note_errors(cache, *outcome);
    }
    hwf_log(cache->prober->setup.log, LOG_DEBUG, "the %s probe is %s, and took %s of CPU time", cache->kind->name,
            hwf_backend_status_names[cache->history.status], hwf_format_duration(outcome->cpu_usec).text);

    /* The back ends that are seldom asked must not go on listing a GPU that is gone. */
    EACH_CACHE(other, cache->prober) {
        other->wanted |= other_devices && cache->kind->live && other != cache;
        if (other->wanted || other->hurried)
            cache_consider(other);
    }
    set_timer(cache);
    on_announce(NULL, cache->prober);
}

/* A check sees one GPU alone, so what its failure means is left to a description. */
static void on_checked(void *userdata, const struct hwf_probe_outcome *outcome)
{
    struct backend_cache *cache = userdata;

    cache->call = NULL;
    cache->history.cpu_usec = outcome->cpu_usec;
    cache->wanted |= outcome->status != HWF_BACKEND_OK;
    if (cache->wanted)
        cache_consider(cache);
    set_timer(cache);
    on_announce(NULL, cache->prober);
}

static void add_address(json_t *by_vendor, const struct hwf_gpu *gpu)
{
    json_t *addresses = gpu->vendor ? json_object_get(by_vendor, gpu->vendor) : NULL;

    if (addresses && gpu->pci_address)
        json_array_append_new(addresses, json_string(gpu->pci_address));
}

/* AMD's OpenCL gives an address without its domain, and NVML none for a GPU that it has lost. */
static json_t *describe_arguments(const struct backend_cache *cache, const struct hwf_gpus *discovered)
{
    json_t *by_vendor = json_pack("{s:[], s:[]}", "amd", "nvidia");
    int bound = 0;

    HWF_EACH(gpu, discovered->gpus) {
        add_address(by_vendor, gpu);
        bound += hwf_text_equal(gpu->driver, "nvidia");
    }
    HWF_EACH(gpu, cache->description.gpus)
        if (hwf_text_equal(gpu->vendor, "nvidia") && !hwf_gpus_find(discovered, gpu->pci_address))
            add_address(by_vendor, gpu);
    return json_pack("{s:o, s:i, s:o}", "addresses", by_vendor, "bound_to_nvidia", bound, "known",
                     cache->brief ? hwf_description_known(&cache->description) : json_object());
}

static void start_probe(struct backend_cache *cache, int64_t now)
{
    cache->brief = cache->history.status == HWF_BACKEND_OK && !cache->wanted && now < cache->next_full_look_usec &&
                   (cache->kind->live || cache->kind->checked);

    bool checks = cache->brief && cache->kind->checked;
    HWF_AUTO_JSON json_t *arguments = describe_arguments(cache, &cache->prober->discovered);
    struct hwf_probe_request request = {
        .backend = cache->kind->name,
        .operation = checks ? HWF_PROBE_CHECK : HWF_PROBE_DESCRIBE,
        .arguments = arguments,
        .done = checks ? on_checked : on_described,
        .userdata = cache,
    };
    if (hwf_call_queue_add(cache->queue, &request, &cache->call) < 0)
        return;
    if (!cache->brief)
        cache->next_full_look_usec = now + HWF_DAY;
    if (cache->hurried)
        cache->next_hurry_usec = now + MIN_HURRY_INTERVAL_USEC;
    cache->wanted = cache->hurried = cache->confirming = false;
    cache->pause_from_usec = now;
    cache->asked_for = cache->prober->generation;
}

/* Starts a probe where one is wanted or due, and would wake no GPU. */
static void cache_consider(struct backend_cache *cache)
{
    if (!cache->prober->refreshed || cache->prober->inhibited || !cache->kind->described || cache->call ||
        cache_is_skipped(cache))
        return;

    int64_t now = hwf_monotonic_usec();
    /* The first question is asked even of a sleeping GPU, which else might never be described. */
    bool first = cache->history.status == HWF_BACKEND_PENDING;
    if (!first && !cache->wanted && now < due_usec(cache))
        set_timer(cache);
    else if (first || !hwf_backend_sleeping_gpu(cache->kind, &cache->prober->discovered))
        start_probe(cache, now);
}

static int on_due(HWF_UNUSED sd_event_source *source, HWF_UNUSED uint64_t usec, void *userdata)
{
    struct backend_cache *cache = userdata;
    bool was_confirming = cache->confirming;

    cache->confirming = false;
    cache_consider(cache);
    if (was_confirming && !cache->call)
        on_announce(NULL, cache->prober);
    return 0;
}

/* NULL without memory. */
static struct hwf_call_queue *queue_of(struct hwf_prober *prober, const char *name)
{
    HWF_EACH(known, prober->queues)
        if (hwf_text_equal(known->name, name))
            return known->queue;

    struct named_queue *added = HWF_LIST_ADD(prober->queues);
    if (added)
        *added =
            (struct named_queue){.name = strdup(name), .queue = hwf_call_queue_new(&prober->setup, prober->program)};
    return added ? added->queue : NULL;
}

int hwf_prober_new(const struct hwf_prober_setup *setup, struct hwf_prober **ret)
{
    struct hwf_prober *prober = calloc(1, sizeof *prober);
    if (!prober)
        return -ENOMEM;

    prober->setup = *setup;
    prober->program = hwf_probe_find_program();
    int r = prober->program ? sd_event_add_defer(setup->event, &prober->announcer, on_announce, prober) : -ENOMEM;
    if (r >= 0)
        r = sd_event_source_set_enabled(prober->announcer, SD_EVENT_OFF);
    for (size_t i = 0; i < HWF_BACKEND_COUNT && r >= 0; i++) {
        const struct hwf_backend_kind *kind = &hwf_backend_kinds[i];
        prober->caches[i] =
            (struct backend_cache){.kind = kind, .prober = prober, .queue = queue_of(prober, kind->name)};
        r = prober->caches[i].queue ? hwf_timer_new(setup->event, on_due, &prober->caches[i], &prober->caches[i].timer)
                                    : -ENOMEM;
    }
    if (r < 0) {
        hwf_prober_free(prober);
        return r;
    }
    *ret = prober;
    return 0;
}

void hwf_prober_free(struct hwf_prober *prober)
{
    if (!prober)
        return;

    int64_t deadline = hwf_monotonic_usec() + HWF_PROBE_GRACE_USEC / 2;
    HWF_EACH(each, prober->queues)
        hwf_call_queue_abandon(each->queue);
    HWF_EACH(each, prober->queues) {
        hwf_call_queue_free(each->queue, deadline);
        free(each->name);
    }
    EACH_CACHE(cache, prober) {
        sd_event_source_disable_unref(cache->timer);
        free(cache->detail);
        hwf_description_clear(&cache->description);
    }
    free(prober->queues.items);
    sd_event_source_disable_unref(prober->announcer);
    hwf_gpus_clear(&prober->discovered);
    hwf_strings_clear(&prober->ever_discovered);
    hwf_errors_clear(&prober->errors);
    free(prober->program);
    free(prober);
}

static bool has_gpus_of(const struct hwf_gpus *gpus, const char *vendor)
{
    HWF_EACH(gpu, gpus->gpus)
        if (vendor && hwf_text_equal(gpu->vendor, vendor))
            return true;
    return false;
}

void hwf_prober_refresh(struct hwf_prober *prober, const struct hwf_facts *discovered, bool force)
{
    HWF_AUTO_FREE char *before = IDENTITY_OF(prober->discovered.gpus);
    HWF_AUTO_FREE char *now = IDENTITY_OF(discovered->gpus.gpus);

    hwf_gpus_clear(&prober->discovered);
    hwf_record_fill(&hwf_gpus_record, &prober->discovered, &discovered->gpus);
    HWF_EACH(gpu, discovered->gpus.gpus)
        if (gpu->pci_address && !hwf_strings_contain(&prober->ever_discovered, gpu->pci_address))
            hwf_strings_add(&prober->ever_discovered, gpu->pci_address);
    prober->refreshed = true;
    prober->generation += !hwf_text_equal(before, now);
    EACH_CACHE(cache, prober) {
        cache->history.has_gpus = has_gpus_of(&discovered->gpus, cache->kind->vendor);
        cache->wanted |= force || !hwf_text_equal(before, now);
        cache_consider(cache);
    }
}

void hwf_prober_look_again(struct hwf_prober *prober)
{
    EACH_CACHE(cache, prober)
        if (cache->kind->live && !cache->hurried) {
            cache->hurried = true;
            cache_consider(cache);
        }
}

void hwf_prober_inhibit(struct hwf_prober *prober, bool inhibit)
{
    if (inhibit == prober->inhibited)
        return;
    prober->inhibited = inhibit;
    HWF_EACH(each, prober->queues)
        if (inhibit && each->queue)
            hwf_call_queue_interrupt(each->queue, INHIBITED);
    EACH_CACHE(cache, prober)
        cache_consider(cache);
    sd_event_source_set_enabled(prober->announcer, SD_EVENT_ONESHOT);
}

bool hwf_prober_busy(const struct hwf_prober *prober)
{
    EACH_CACHE(cache, prober)
        if (cache->call || cache->confirming)
            return true;
    return false;
}

bool hwf_prober_settled(const struct hwf_prober *prober)
{
    EACH_CACHE(cache, prober)
        if (cache->kind->described && cache->history.status == HWF_BACKEND_PENDING && !cache_is_skipped(cache))
            return false;
    return !hwf_prober_busy(prober);
}

int hwf_prober_call(struct hwf_prober *prober, const struct hwf_probe_request *request,
                    struct hwf_probe_call **ret_call, struct hwf_error *error)
{
    if (prober->inhibited)
        return HWF_FAIL(error, -EPERM, INHIBITED);
    if (!hwf_backend_find(request->backend))
        return HWF_FAIL(error, -EINVAL, "there is no back end named %s", request->backend);
    if (hwf_strings_contain(&prober->setup.settings->skip, request->backend))
        return HWF_FAIL(error, -EPERM, "%s is not used: " SKIPPED, request->backend);

    struct hwf_call_queue *queue = queue_of(prober, request->device ? request->device : request->backend);
    return queue && hwf_call_queue_add(queue, request, ret_call) >= 0 ? 0 : HWF_NO_MEMORY(error);
}

int64_t hwf_prober_note_measurement(struct hwf_prober *prober, const char *backend, const char *pci_address,
                                    const struct hwf_probe_outcome *outcome)
{
    struct hwf_attempt attempt = {
        .backend = backend, .operation = HWF_PROBE_MEASURE, .pci_address = pci_address, .outcome = outcome};
    struct hwf_attempt_summary summary = hwf_errors_note(&prober->errors, &attempt, hwf_time_now());

    /* It may be the whole library that has stopped working. */
    EACH_CACHE(cache, prober)
        if (summary.tells_of_node && summary.failures == 1 && hwf_text_equal(cache->kind->name, backend)) {
            cache->wanted = true;
            cache_consider(cache);
        }
    if (summary.changed)
        sd_event_source_set_enabled(prober->announcer, SD_EVENT_ONESHOT);
    return summary.tells_of_node ? summary.failures : 0;
}

static void report(const struct hwf_prober *prober, const struct backend_cache *cache, struct hwf_backend *backend)
{
    HWF_AUTO_BUFFER struct hwf_buffer detail = {0};

    if (cache_is_skipped(cache)) {
        backend->status = HWF_BACKEND_ABSENT;
        hwf_text_set(&backend->detail, "not asked: " SKIPPED);
        return;
    }
    backend->status = cache->history.status;
    backend->observed_at = backend->status == HWF_BACKEND_ABSENT ? cache->absent_at : cache->observed_at;

    bool asked = backend->status != HWF_BACKEND_PENDING;
    const struct hwf_gpu *sleeping = hwf_backend_sleeping_gpu(cache->kind, &prober->discovered);
    if (cache->detail)
        hwf_buffer_add(&detail, cache->detail);
    if (prober->inhibited) {
        hwf_buffer_separate(&detail, "; ");
        hwf_buffer_printf(&detail, "not asked%s: " INHIBITED, asked ? " again" : "");
    } else if (sleeping && asked && backend->status != HWF_BACKEND_ABSENT) {
        hwf_buffer_separate(&detail, "; ");
        hwf_buffer_printf(&detail, "not asked again while the GPU at %s sleeps", sleeping->pci_address);
    }
    hwf_text_set(&backend->detail, hwf_buffer_text(&detail));
}

static int list_backends(const struct hwf_prober *prober, struct hwf_gpus *gpus)
{
    for (size_t i = 0; i < HWF_BACKEND_COUNT; i++) {
        if (!hwf_backend_kinds[i].described)
            continue;

        struct hwf_backend *backend = HWF_LIST_ADD(gpus->backends);
        if (!backend)
            return -ENOMEM;
        hwf_text_set(&backend->name, hwf_backend_kinds[i].name);
        if (prober) {
            report(prober, &prober->caches[i], backend);
        } else {
            backend->status = HWF_BACKEND_ABSENT;
            hwf_text_set(&backend->detail, "not asked: a recorded machine has no libraries");
        }
    }
    return 0;
}

/* The container runtime leaves this behind where it has chosen the GPUs. */
static bool container_chooses_gpus(void)
{
    const char *chosen = getenv("NVIDIA_VISIBLE_DEVICES");

    return chosen && !hwf_text_equal(chosen, "all");
}

static void mark_listed(const struct backend_cache *nvml, struct hwf_gpus *gpus)
{
    /* An answer from before a GPU got its driver says nothing against that GPU. */
    bool is_current = nvml->history.status == HWF_BACKEND_OK && nvml->answered_for == nvml->prober->generation;

    if (nvml->answered && !cache_is_skipped(nvml))
        hwf_join_listed(gpus, &nvml->description, is_current && !container_chooses_gpus() ? nvml->kind->vendor : NULL);
}

int hwf_prober_merge(const struct hwf_prober *prober, struct hwf_facts *facts)
{
    const struct hwf_description *descriptions[HWF_BACKEND_COUNT];
    size_t count = 0;

    int r = list_backends(prober, &facts->gpus);
    if (r < 0 || !prober)
        return r;

    EACH_CACHE(cache, prober) {
        if (cache_is_skipped(cache))
            continue;
        descriptions[count++] = &cache->description;
        r = hwf_record_fill(&hwf_opencl_record, &facts->opencl, &cache->description.opencl);
        if (r < 0)
            return r;
        if (hwf_text_equal(cache->kind->name, "opencl") && cache->history.status == HWF_BACKEND_ABSENT)
            facts->opencl.platforms.known = true;
    }
    r = hwf_join_gpus(&facts->gpus, descriptions, count, &prober->ever_discovered);
    if (r < 0)
        return r;
    mark_listed(&prober->caches[HWF_NVML], &facts->gpus);
    return hwf_errors_list(&prober->errors, &prober->setup.settings->skip, &facts->gpus);
}
