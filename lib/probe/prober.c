#include "probe/prober.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "probe/backend_cache.h"
#include "probe/join.h"
#include "probe/process.h"

#define INHIBITED "an inhibit file stops all probes"
#define SKIPPED "[probe] skip in the configuration turns it off"

struct named_queue {
    char *name; /* of a back end or a device */
    struct hwf_call_queue *queue;
};

struct hwf_prober {
    struct hwf_prober_setup setup;
    char *program;
    HWF_LIST(struct hwf_backend_cache) caches; /* one for each kind of back end, and never moved once made */
    HWF_LIST(struct named_queue) queues;
    struct hwf_gpus discovered;
    struct hwf_strings ever_discovered;
    sd_event_source *announcer;
    bool refreshed;
    bool inhibited;
};

static void consider_all(struct hwf_prober *prober)
{
    if (!prober->refreshed || prober->inhibited)
        return;
    HWF_EACH(cache, prober->caches)
        hwf_backend_cache_consider(cache, &prober->discovered);
}

static void want_all(struct hwf_prober *prober)
{
    HWF_EACH(cache, prober->caches)
        cache->wanted = true;
}

static int on_announce(HWF_UNUSED sd_event_source *source, void *userdata)
{
    struct hwf_prober *prober = userdata;

    if (prober->setup.changed)
        prober->setup.changed(prober->setup.userdata);
    return 0;
}

static void on_answered(void *userdata, struct hwf_backend_cache *answered, bool other_devices)
{
    struct hwf_prober *prober = userdata;

    /* The back ends that are seldom asked must not go on listing a GPU that is gone. */
    HWF_EACH(cache, prober->caches) {
        if (other_devices && answered->kind->live && cache != answered)
            cache->wanted = true;
        if (cache->wanted && !prober->inhibited)
            hwf_backend_cache_consider(cache, &prober->discovered);
    }
    on_announce(NULL, prober);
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

static int add_cache(struct hwf_prober *prober, const struct hwf_backend_kind *kind)
{
    struct hwf_backend_cache *cache = HWF_LIST_ADD(prober->caches);
    if (!cache)
        return -ENOMEM;

    *cache = (struct hwf_backend_cache){kind, &prober->setup, queue_of(prober, kind->name), on_answered, prober};
    return cache->queue ? 0 : -ENOMEM;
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
    for (size_t i = 0; i < HWF_BACKEND_COUNT && r >= 0; i++)
        r = add_cache(prober, &hwf_backend_kinds[i]);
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
    HWF_EACH(cache, prober->caches)
        hwf_backend_cache_clear(cache);
    free(prober->queues.items);
    sd_event_source_disable_unref(prober->announcer);
    hwf_gpus_clear(&prober->discovered);
    hwf_strings_clear(&prober->ever_discovered);
    free(prober->caches.items);
    free(prober->program);
    free(prober);
}

static char *hardware_identity(const struct hwf_gpus *gpus)
{
    struct hwf_buffer identity = {0};

    HWF_EACH(gpu, gpus->gpus)
        hwf_gpu_identity(gpu, &identity);
    return hwf_buffer_take(&identity);
}

void hwf_prober_refresh(struct hwf_prober *prober, const struct hwf_facts *discovered, bool force)
{
    HWF_AUTO_FREE char *before = hardware_identity(&prober->discovered);
    HWF_AUTO_FREE char *now = hardware_identity(&discovered->gpus);

    if (force || !hwf_text_equal(before, now))
        want_all(prober);
    hwf_gpus_clear(&prober->discovered);
    hwf_record_fill(&hwf_gpus_record, &prober->discovered, &discovered->gpus);
    HWF_EACH(gpu, discovered->gpus.gpus)
        if (gpu->pci_address && !hwf_strings_contain(&prober->ever_discovered, gpu->pci_address))
            hwf_strings_add(&prober->ever_discovered, gpu->pci_address);
    prober->refreshed = true;
    consider_all(prober);
}

void hwf_prober_inhibit(struct hwf_prober *prober, bool inhibit)
{
    if (inhibit == prober->inhibited)
        return;
    prober->inhibited = inhibit;
    HWF_EACH(each, prober->queues)
        if (inhibit && each->queue)
            hwf_call_queue_interrupt(each->queue, INHIBITED);
    consider_all(prober);
    sd_event_source_set_enabled(prober->announcer, SD_EVENT_ONESHOT);
}

bool hwf_prober_busy(const struct hwf_prober *prober)
{
    HWF_EACH(cache, prober->caches)
        if (cache->call)
            return true;
    return false;
}

bool hwf_prober_settled(const struct hwf_prober *prober)
{
    HWF_EACH(cache, prober->caches)
        if (cache->kind->described && cache->history.status == HWF_BACKEND_PENDING &&
            !hwf_backend_cache_is_skipped(cache))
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

static void report(const struct hwf_prober *prober, const struct hwf_backend_cache *cache, struct hwf_backend *backend)
{
    HWF_AUTO_BUFFER struct hwf_buffer detail = {0};

    if (hwf_backend_cache_is_skipped(cache)) {
        backend->status = HWF_BACKEND_ABSENT;
        hwf_text_set(&backend->detail, "not asked: " SKIPPED);
        return;
    }
    backend->status = cache->history.status;
    backend->observed_at = cache->observed_at;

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
            report(prober, &prober->caches.items[i], backend);
        } else {
            backend->status = HWF_BACKEND_ABSENT;
            hwf_text_set(&backend->detail, "not asked: a recorded machine has no libraries");
        }
    }
    return 0;
}

int hwf_prober_merge(const struct hwf_prober *prober, struct hwf_facts *facts)
{
    const struct hwf_description *descriptions[HWF_BACKEND_COUNT];
    size_t count = 0;

    int r = list_backends(prober, &facts->gpus);
    if (r < 0 || !prober)
        return r;

    HWF_EACH(cache, prober->caches) {
        if (hwf_backend_cache_is_skipped(cache))
            continue;
        descriptions[count++] = &cache->description;
        r = hwf_record_fill(&hwf_opencl_record, &facts->opencl, &cache->description.opencl);
        if (r < 0)
            return r;
        if (hwf_text_equal(cache->kind->name, "opencl") && cache->history.status == HWF_BACKEND_ABSENT)
            facts->opencl.platforms.known = true;
    }
    return hwf_join_gpus(&facts->gpus, descriptions, count, &prober->ever_discovered);
}
