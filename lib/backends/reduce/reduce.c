#include "backends/reduce/reduce.h"

#include <inttypes.h>

#include "backends/elements.h"
#include "base/clock.h"
#include "base/text.h"
#include "probe/backends.h"

#define DEFAULT_BYTES_PER_UNIT HWF_MIB

struct run {
    struct hwf_operation *call;
    const struct hwf_reduce_target *target;
    struct hwf_reduce_job job;
    struct hwf_thread_pool *host;
    int64_t expected_sum;
};

static int take_step(struct run *run, hwf_reduce_step *step)
{
    if (run->call->stopping)
        return HWF_FAIL(run->job.error, -ECANCELED, "asked to stop");
    return step ? step(&run->job) : 0;
}

static int time_phase(struct run *run, hwf_reduce_step *phase, struct hwf_number *ret_seconds)
{
    run->job.own_seconds = (struct hwf_number){0};

    double start = hwf_monotonic_seconds();
    int r = take_step(run, phase);
    *ret_seconds = run->job.own_seconds.known ? run->job.own_seconds : hwf_number(hwf_monotonic_seconds() - start);
    return r;
}

/* Free undoes alloc and load, so where it or alloc repeats, all three must. */
static int choose_inside(const struct hwf_strings *asked, struct hwf_strings *ret)
{
    ret->known = true;
    if (hwf_strings_contain(asked, "alloc") || hwf_strings_contain(asked, "free"))
        return hwf_strings_split(ret, "alloc load free", " ");
    return hwf_strings_contain(asked, "load") ? hwf_strings_add(ret, "load") : 0;
}

static int choose_elements(struct hwf_reduce_job *job)
{
    const struct hwf_reduce_settings *settings = job->settings;
    int64_t element_bytes = hwf_element_bytes(settings->type), copies = job->copies_within_host ? 2 : 1;
    int64_t factor = settings->scaling == HWF_SCALING_WEAK ? job->document->units : 1;
    int64_t host_room =
        job->order->room_bytes.known ? job->order->room_bytes.value / copies / element_bytes : INT64_MAX;
    int64_t room = HWF_MIN(host_room, job->max_elements);
    int64_t default_bytes = settings->scaling == HWF_SCALING_WEAK ? DEFAULT_BYTES_PER_UNIT : job->order->default_bytes;
    /* A device keeps some of its memory for itself. */
    int64_t easy_room = HWF_MIN(host_room, job->max_elements / 2);
    int64_t by_default = HWF_MAX(HWF_MIN(default_bytes / element_bytes, easy_room / factor), 1);
    int64_t elements = (settings->elements ? settings->elements : by_default) * factor;

    if (elements > room)
        return HWF_FAIL(job->error, -ERANGE, "%" PRId64 " elements take %s, and %s has room for %" PRId64 " of them",
                        elements, hwf_format_bytes(elements * element_bytes).text,
                        room == host_room ? "the host's free memory" : job->document->device, room);
    job->document->elements = elements;
    return 0;
}

static int64_t fill_share(const struct hwf_array *array, size_t first, size_t count, HWF_UNUSED const void *userdata)
{
    return hwf_elements_fill(array->type, array->data, first, count);
}

static int make_input(struct run *run)
{
    struct hwf_reduce_job *job = &run->job;

    int r = choose_elements(job);
    if (r >= 0)
        r = hwf_thread_pool_new(job->order->core_cpus, job->document->host_threads, &run->host, job->error);
    if (r >= 0)
        r = hwf_array_map(job->settings->type, job->document->elements, &job->input, job->error);
    if (r < 0)
        return r;
    hwf_thread_pool_run(run->host, fill_share, &job->input, NULL);
    run->expected_sum = hwf_thread_pool_total(run->host);
    job->document->expected_sum = hwf_text_format("%" PRId64, run->expected_sum);
    return 0;
}

static void verify(struct run *run, int64_t sum)
{
    struct hwf_reduction *document = run->job.document;

    if (!document->verified)
        return;
    document->verified = sum == run->expected_sum;
    free(document->sum);
    document->sum = hwf_text_format("%" PRId64, sum);
}

/* The phases that every repetition has. */
static int sum_once(struct run *run, struct hwf_phases *seconds)
{
    const struct hwf_reduce_target *target = run->target;

    seconds->host = hwf_number(hwf_thread_pool_run(run->host, hwf_thread_pool_sum_share, &run->job.input, NULL));
    verify(run, hwf_thread_pool_total(run->host));

    int r = time_phase(run, target->write, &seconds->write);
    if (r >= 0)
        r = take_step(run, target->before_kernel);
    if (r >= 0)
        r = time_phase(run, target->kernel, &seconds->kernel);
    if (r >= 0)
        r = take_step(run, target->after_kernel);
    if (r >= 0)
        r = time_phase(run, target->read, &seconds->read);
    if (r >= 0)
        verify(run, run->job.sum);
    return r;
}

/* A phase that is left out keeps the time that it had when it ran. */
static int repeat(struct run *run, bool first, bool last)
{
    const struct hwf_reduce_target *target = run->target;
    const struct hwf_strings *inside = &run->job.document->inside;
    struct hwf_phases *seconds = &run->job.current.seconds;
    bool loads = first || hwf_strings_contain(inside, "load");
    int r = 0;

    if (first || hwf_strings_contain(inside, "alloc"))
        r = time_phase(run, target->alloc, &seconds->alloc);
    if (r >= 0 && loads)
        r = take_step(run, target->unload);
    if (r >= 0 && loads)
        r = time_phase(run, target->load, &seconds->load);
    if (r >= 0)
        r = sum_once(run, seconds);
    if (r >= 0 && (last || hwf_strings_contain(inside, "free")))
        r = time_phase(run, target->free, &seconds->free);
    return r;
}

static int repeat_all(struct run *run)
{
    const struct hwf_reduce_settings *settings = run->job.settings;
    struct hwf_reduction *document = run->job.document;
    HWF_AUTO_JSON json_t *sign_of_life = json_object();

    for (int64_t number = -settings->warm_up; number < settings->repetitions; number++) {
        int r = repeat(run, number == -settings->warm_up, number == settings->repetitions - 1);
        if (r >= 0)
            r = run->call->send(run->call, sign_of_life);
        if (r < 0)
            return r;
        if (number < 0)
            continue;
        struct hwf_repetition *kept = HWF_LIST_ADD(document->repetitions);
        if (!kept)
            return HWF_NO_MEMORY(run->job.error);
        *kept = run->job.current;
    }
    HWF_EACH(repetition, document->repetitions)
        if (!repetition->seconds.free.known)
            repetition->seconds.free = run->job.current.seconds.free;
    return 0;
}

static void end_run(struct run *run)
{
    struct hwf_reduce_job *job = &run->job;

    /* The first failure is the one to report. */
    job->error = NULL;
    run->target->free(job);
    if (run->target->close)
        run->target->close(job);
    hwf_array_clear(&job->input);
    hwf_thread_pool_freep(&run->host);
}

int hwf_reduce(struct hwf_operation *call, const struct hwf_reduce_order *order, struct hwf_reduction *ret,
               struct hwf_error *error)
{
    HWF_CLEANUP(hwf_reduce_settings_clear) struct hwf_reduce_settings settings = {0};
    const struct hwf_backend_kind *kind = hwf_backend_find(order->accelerator.backend);
    const struct hwf_reduce_target *target = kind ? kind->reduce : NULL;

    if (!target)
        return HWF_FAIL(error, -EINVAL, "the accelerator needs a backend that can sum");

    int r = hwf_reduce_settings_parse(order->options, &settings, error);
    if (r < 0)
        return r;
    *ret = (struct hwf_reduction){.device = hwf_text_fact(order->accelerator.device),
                                  .model = hwf_text_fact(order->accelerator.model),
                                  .element_type = settings.type,
                                  .scaling = settings.scaling,
                                  .units = settings.units,
                                  .host_threads = hwloc_bitmap_weight(order->core_cpus),
                                  .warm_up = settings.warm_up,
                                  .verified = true};
    HWF_AUTO_FREE void *state = calloc(1, target->state_bytes);
    if (!state || choose_inside(&settings.inside, &ret->inside) < 0)
        return HWF_NO_MEMORY(error);

    HWF_CLEANUP(end_run) struct run run = {call, target, {order, &settings, error, ret, state, INT64_MAX}};
    r = take_step(&run, target->open);
    if (r >= 0)
        r = make_input(&run);
    return r < 0 ? r : repeat_all(&run);
}

int hwf_accel_reduce(struct hwf_operation *call, struct hwf_error *error)
{
    HWF_CLEANUP(hwf_reduce_order_clear) struct hwf_reduce_order order = {0};
    HWF_CLEANUP(hwf_reduction_clear) struct hwf_reduction document = {0};

    int r = hwf_record_from_json(&hwf_reduce_order_record, call->arguments, &order, error);
    if (r < 0)
        return r;
    if (!order.accelerator.device || !order.cpus || !order.core_cpus || hwloc_bitmap_weight(order.cpus) <= 0 ||
        hwloc_bitmap_weight(order.core_cpus) <= 0)
        return HWF_FAIL(error, -EINVAL, "the arguments need an accelerator with a device, cpus and core_cpus");
    r = hwf_reduce(call, &order, &document, error);
    if (r < 0)
        return r;
    HWF_AUTO_JSON json_t *answer = hwf_record_to_json(&hwf_reduction_record, &document);
    return call->send(call, answer);
}
