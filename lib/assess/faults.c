#include "assess/faults.h"

#include "assess/tested.h"
#include "base/text.h"
#include "events/counters/table.h"
#include "events/kernel/bursts.h"
#include "events/parts.h"

/* The steps by which a part comes to work. */
enum state {
    ABSENT,
    BROKEN,
    PRESENT,
    BOUND,
    LISTED,
};

struct place {
    const char *address;
    const char *id;
    enum state state;
    struct hwf_part_label label;
};

static enum state state_of_gpu(const struct hwf_gpu *gpu)
{
    if (gpu->fault || hwf_is_false(gpu->pcie.responds))
        return BROKEN;
    return gpu->listed.value || hwf_is_passthrough_driver(gpu->driver) ? LISTED : gpu->bound.value ? BOUND : PRESENT;
}

static enum state state_of_card(const struct hwf_device *card)
{
    return hwf_is_false(card->pcie.responds) ? BROKEN : card->bound.value ? BOUND : PRESENT;
}

static const char *part_of(const struct hwf_event *event)
{
    return event->part ? event->part : event->subject;
}

/* How well a part fits EVENT: by its identity, else by its slot, and only then by its address. */
static int fit(const struct hwf_event *event, const char *address, const char *id, const char *slot)
{
    bool has_address = hwf_text_equal(hwf_part_of(part_of(event)).name, address);

    if (id && hwf_text_equal(event->part_id, id))
        return 4 + has_address;
    if (slot && event->slot)
        return strcmp(slot, event->slot) == 0 ? 2 + has_address : 0;
    return has_address;
}

static struct place find_place(const struct hwf_event *event, const struct hwf_gpus *gpus,
                               const struct hwf_devices *devices)
{
    enum hwf_part_type type = hwf_part_of(part_of(event)).type;
    struct place place = {0};
    int best = 0;

    HWF_EACH(gpu, gpus->gpus)
        if (type == HWF_PART_GPU && fit(event, gpu->pci_address, gpu->uuid, gpu->slot) > best) {
            best = fit(event, gpu->pci_address, gpu->uuid, gpu->slot);
            place = (struct place){gpu->pci_address, gpu->uuid, state_of_gpu(gpu), hwf_describe_gpu(gpu)};
        }
    HWF_EACH(card, devices->devices)
        if (type == HWF_PART_PCI && fit(event, card->pci_address, card->fingerprint, card->slot) > best) {
            best = fit(event, card->pci_address, card->fingerprint, card->slot);
            place = (struct place){card->pci_address, card->fingerprint, state_of_card(card), hwf_describe_card(card)};
        }
    return place;
}

/* A part may have been moved since its error, and not tell its id just now. Its finding knows where it was last. */
static struct place find_present_place(struct hwf_assessment *assessment, const struct hwf_event *event)
{
    const struct hwf_facts *facts = assessment->facts;
    struct place place = find_place(event, &facts->gpus, &facts->devices);

    if (!event->part_id || hwf_text_equal(place.id, event->part_id))
        return place;
    HWF_EACH(earlier, *assessment->earlier)
        if (hwf_text_equal(earlier->part_id, event->part_id)) {
            struct place last =
                find_place(&(struct hwf_event){.subject = earlier->subject}, &facts->gpus, &facts->devices);
            return last.address && !last.id ? last : place;
        }
    return place;
}

bool hwf_locate_fault(struct hwf_assessment *assessment, struct hwf_fault *ret)
{
    const struct hwf_facts *facts = assessment->facts;
    const struct hwf_event *event = ret->event;
    struct place place = find_present_place(assessment, event);

    snprintf(ret->subject.text, sizeof ret->subject.text, "%s", part_of(event));
    snprintf(ret->label.text, sizeof ret->label.text, "%s", part_of(event));
    if (hwf_is_host_memory(part_of(event)))
        return !hwf_suspect_is_gone(&facts->devices, event->part_id);
    if (!place.address)
        return true;
    ret->subject = hwf_part_named(hwf_part_of(part_of(event)).type, place.address);
    ret->label = place.label;
    return !event->part_id || !place.id || strcmp(event->part_id, place.id) == 0;
}

/* Of a CPU, a bridge or a part that was never listed, a boot that got this far is all that can be seen. */
static bool is_seen_working(struct hwf_assessment *assessment, const struct hwf_event *event)
{
    const struct hwf_baseline *baseline = assessment->baseline;
    enum state is = find_present_place(assessment, event).state;
    enum state was = baseline ? find_place(event, &baseline->gpus, &baseline->devices).state : ABSENT;

    return is == ABSENT ? was == ABSENT : is >= PRESENT && is >= was;
}

bool hwf_code_overlaps_errors(enum hwf_code code)
{
    static const enum hwf_code codes[] = {
        HWF_GPU_MISSING,     HWF_GPU_UNUSABLE,     HWF_DEVICE_MISSING, HWF_DEVICE_UNUSABLE,
        HWF_ECC_UNCORRECTED, HWF_ROW_REMAP_FAILED, HWF_GPU_WORN_OUT,   HWF_GPU_RESET_NEEDED,
    };

    for (size_t i = 0; i < HWF_COUNT(codes); i++)
        if (code == codes[i])
            return true;
    return false;
}

double hwf_event_age_seconds(const struct hwf_events *log, const struct hwf_event *event)
{
    return log->runtime_seconds.value - event->last_runtime_seconds.value;
}

static double seconds_from(const struct hwf_event *event, struct hwf_number runtime_seconds)
{
    return fmax(0, fmax(event->runtime_seconds.value - runtime_seconds.value,
                        runtime_seconds.value - event->last_runtime_seconds.value));
}

/* How far the errors of EFFECT get from those of CAUSE; more than any burst lasts where their boots differ. */
static int64_t distance_usec(const struct hwf_event *cause, const struct hwf_event *effect)
{
    double seconds =
        fmax(seconds_from(cause, effect->runtime_seconds), seconds_from(cause, effect->last_runtime_seconds));

    return cause->boot.value == effect->boot.value ? llround(fmin(seconds * HWF_SECOND, HWF_DAY)) : HWF_DAY;
}

static bool is_behind(const struct hwf_gpus *gpus, const char *subject, const char *port)
{
    struct hwf_part part = hwf_part_of(subject);
    const struct hwf_gpu *gpu = part.type == HWF_PART_GPU ? hwf_gpus_find(gpus, part.name) : NULL;

    for (size_t i = 0; gpu && i < gpu->pcie.upstream_hops.count; i++)
        if (hwf_text_equal(gpu->pcie.upstream_hops.items[i].upstream, port) ||
            hwf_text_equal(gpu->pcie.upstream_hops.items[i].downstream, port))
            return true;
    return false;
}

/* A fatal error above a switch cuts off every GPU behind it. A containment may instead follow the loss of one. */
static bool has_cut_off(const struct hwf_assessment *assessment, const struct hwf_event *cause,
                        const struct hwf_event *effect)
{
    struct hwf_part port = hwf_part_of(part_of(cause));

    if (port.type != HWF_PART_PCI || !hwf_text_equal(cause->source, "aer") ||
        hwf_text_equal(cause->code, "containment") || distance_usec(cause, effect) > 30 * HWF_SECOND)
        return false;
    return is_behind(&assessment->facts->gpus, part_of(effect), port.name) ||
           (assessment->baseline && is_behind(&assessment->baseline->gpus, part_of(effect), port.name));
}

static bool is_explained(const struct hwf_assessment *assessment, const struct hwf_event *effect)
{
    HWF_EACH(cause, assessment->events->events)
        if (cause != effect && cause->kind == HWF_EVENT_ERROR && cause->severity >= effect->severity &&
            (hwf_kernel_event_explains(cause, effect, distance_usec(cause, effect)) ||
             has_cut_off(assessment, cause, effect)))
            return true;
    return false;
}

static bool may_be_fault(const struct hwf_event *event)
{
    return event->kind == HWF_EVENT_ERROR && event->severity > HWF_EVENT_INFO && !event->cleared_at.known &&
           hwf_counter_kind_of(event) == HWF_COUNTER_NONE;
}

/* Xid 154 only says what another error calls for, so two different faults both bring it. */
static bool repeats(const struct hwf_fault *first, const struct hwf_fault *second)
{
    const struct hwf_event *a = first->event, *b = second->event;
    bool was_cured = a->boot.value < b->boot.value || (a->reset_runtime_seconds.known && a->id.value < b->id.value &&
                                                       a->reset_runtime_seconds.value <= b->runtime_seconds.value);

    return was_cured && a->severity == HWF_EVENT_CRITICAL && b->severity == HWF_EVENT_CRITICAL &&
           b->runtime_seconds.value - a->last_runtime_seconds.value <= HWF_REPEAT_SECONDS &&
           strcmp(first->subject.text, second->subject.text) == 0 && strcmp(a->source, b->source) == 0 &&
           strcmp(a->code, b->code) == 0 && !(strcmp(a->source, "xid") == 0 && strcmp(a->code, "154") == 0);
}

static bool stands(struct hwf_assessment *assessment, const struct hwf_fault *fault)
{
    const struct hwf_event *event = fault->event;
    bool is_of_this_boot = event->boot.value == assessment->events->boot.value;
    bool was_cured = !is_of_this_boot || event->reset_runtime_seconds.known;

    if (event->severity == HWF_EVENT_WARNING)
        return !was_cured || (fault->remedy != HWF_REMEDY_RESET && fault->remedy != HWF_REMEDY_REBOOT);
    /* One uncorrected error of the host's memory may have been a cosmic ray. */
    if (!is_of_this_boot && !fault->came_back && hwf_is_host_memory(fault->subject.text) &&
        hwf_has_passed(assessment->facts,
                       &(struct hwf_suspect){.subject = fault->subject.text, .since = event->last_time}))
        return false;
    if (fault->remedy == HWF_REMEDY_REPLACE || !was_cured)
        return true;

    /* Once it has ended, what befalls the part later is another check's business. */
    const struct hwf_finding *earlier = hwf_earlier(assessment, HWF_HARDWARE_ERROR, fault->subject.text);
    return !is_of_this_boot && earlier && earlier->severity == HWF_STATUS_CRITICAL &&
           !is_seen_working(assessment, event);
}

static int worst_first(const void *first, const void *second)
{
    const struct hwf_fault *a = first, *b = second;
    int order = strcmp(a->subject.text, b->subject.text);

    if (order == 0)
        order = (int)b->event->severity - (int)a->event->severity;
    if (order == 0)
        order = (int)b->remedy - (int)a->remedy;
    return order != 0 ? order : a->event < b->event ? -1 : 1;
}

static int list_errors(struct hwf_assessment *assessment, struct hwf_faults *ret)
{
    const struct hwf_events *log = assessment->events;
    bool is_clone = hwf_found(assessment, HWF_BASELINE_FOREIGN, "baseline");

    HWF_EACH(event, log->events) {
        struct hwf_fault fault = {.event = event, .remedy = event->remedy};
        bool is_critical = event->severity == HWF_EVENT_CRITICAL;

        /* A clone has inherited the log of the other machine too. */
        if (is_clone && event->boot.value != log->boot.value)
            continue;
        if (!may_be_fault(event) || (!is_critical && hwf_event_age_seconds(log, event) >= HWF_WARNING_SECONDS) ||
            is_explained(assessment, event) || !hwf_locate_fault(assessment, &fault))
            continue;
        HWF_EACH(earlier, *ret)
            fault.came_back = fault.came_back || repeats(earlier, &fault);
        if (fault.came_back)
            fault.remedy = HWF_REMEDY_REPLACE;
        if (HWF_LIST_APPEND(*ret, fault) < 0)
            return -ENOMEM;
    }
    return 0;
}

int hwf_list_faults(struct hwf_assessment *assessment, struct hwf_faults *ret)
{
    size_t count = 0;

    int r = list_errors(assessment, ret);
    HWF_EACH(fault, *ret)
        if (stands(assessment, fault))
            ret->items[count++] = *fault;
    ret->count = count;
    HWF_LIST_SORT(*ret, worst_first);
    return r;
}
