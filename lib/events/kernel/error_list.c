#include "events/kernel/error_list.h"

#include "base/text.h"
#include "events/kernel/bursts.h"

#define REPEAT_MAX_USEC HWF_MINUTE
#define BURST_MAX_ERRORS 256
#define RECENT_ERRORS 16

/* The reader does this where the GPU's line comes first. Here the switches' lines can be corrected afterwards. */
static void excuse_switches(struct hwf_error_list *list, const struct hwf_event *cause, struct hwf_kernel_stamp stamp)
{
    if (!hwf_text_equal(cause->code, "79"))
        return;
    for (size_t age = 1; age <= list->errors.count && age <= BURST_MAX_ERRORS; age++) {
        struct hwf_listed_error *error = &list->errors.items[list->errors.count - age];
        if (hwf_text_equal(error->event.source, "sxid") && error->event.severity > HWF_EVENT_INFO &&
            hwf_kernel_event_explains(cause, &error->event, hwf_kernel_distance_usec(error->stamp, stamp))) {
            error->event.severity = HWF_EVENT_INFO;
            error->event.remedy = HWF_REMEDY_NONE;
            hwf_text_set(&error->event.message, "SXid 20034: " HWF_LOST_LINK_TEXT);
        }
    }
}

static bool is_same(const struct hwf_event *a, const struct hwf_event *b)
{
    return a->severity == b->severity && a->remedy == b->remedy && hwf_text_equal(a->subject, b->subject) &&
           hwf_text_equal(a->code, b->code) && hwf_text_equal(a->source, b->source);
}

static struct hwf_short_text kind_of(const struct hwf_event *event)
{
    return hwf_format_short("%s %s %d %d", event->source, event->code, event->severity, event->remedy);
}

/* A storm repeats a few errors, which are found sooner without the index. */
static struct hwf_listed_error *find_latest(struct hwf_error_list *list, const struct hwf_event *event)
{
    struct hwf_listed_error *errors = list->errors.items;

    for (size_t age = 1; age <= list->errors.count && age <= RECENT_ERRORS; age++)
        if (is_same(&errors[list->errors.count - age].event, event))
            return &errors[list->errors.count - age];

    ssize_t position = hwf_index_find(&list->latest, kind_of(event).text, event->subject);
    return position >= 0 && is_same(&errors[position].event, event) ? &errors[position] : NULL;
}

void hwf_error_list_add(struct hwf_error_list *list, const struct hwf_event *event, struct hwf_integer uptime_usec)
{
    struct hwf_kernel_stamp stamp = {.time = event->time, .uptime_usec = uptime_usec};

    struct hwf_listed_error *same = find_latest(list, event);
    if (same) {
        bool is_near = hwf_kernel_distance_usec(same->stamp, stamp) <= REPEAT_MAX_USEC;
        if (is_near || list->errors.count >= HWF_ERROR_LIST_LIMIT) {
            list->is_coarse |= !is_near;
            same->event.count += event->count;
            if (event->time.known && same->event.time.known) {
                same->event.time.usec = HWF_MIN(same->event.time.usec, event->time.usec);
                same->event.last_time.usec = HWF_MAX(same->event.last_time.usec, event->time.usec);
            }
            return;
        }
    }
    /* A critical error always has room that warnings cannot take. */
    if (list->errors.count >= HWF_ERROR_LIST_LIMIT + (size_t)event->severity * HWF_ERROR_LIST_LIMIT / 2) {
        list->left_out += event->count;
        return;
    }

    excuse_switches(list, event, stamp);
    struct hwf_listed_error *added = HWF_LIST_ADD(list->errors);
    if (!added) {
        list->failed = true;
        return;
    }
    *added = (struct hwf_listed_error){.stamp = stamp, .position = list->errors.count - 1};
    list->failed |= hwf_record_fill(&hwf_event_record, &added->event, event) < 0;
    added->event.last_time = event->time;
    hwf_index_set(&list->latest, kind_of(event).text, event->subject, added->position);
}

static int compare_times(const void *left, const void *right)
{
    const struct hwf_listed_error *a = left, *b = right;

    if (a->event.time.usec != b->event.time.usec)
        return a->event.time.usec < b->event.time.usec ? -1 : 1;
    return a->position < b->position ? -1 : 1;
}

int hwf_error_list_take(struct hwf_error_list *list, struct hwf_events *ret, struct hwf_kernel_stamps *ret_stamps)
{
    bool all_have_times = true;

    if (list->failed || list->latest.failed)
        return -ENOMEM;
    /* Rotated logs are often joined newest first. */
    HWF_EACH(error, list->errors)
        all_have_times &= error->event.time.known;
    if (all_have_times)
        HWF_LIST_SORT(list->errors, compare_times);

    ret->events.known = true;
    HWF_EACH(error, list->errors) {
        if (HWF_LIST_APPEND(*ret_stamps, error->stamp) < 0 || HWF_LIST_APPEND(ret->events, error->event) < 0)
            return -ENOMEM;
        error->event = (struct hwf_event){0};
    }
    return 0;
}

void hwf_error_list_clear(struct hwf_error_list *list)
{
    HWF_EACH(error, list->errors)
        hwf_event_clear(&error->event);
    free(list->errors.items);
    hwf_index_clear(&list->latest);
    *list = (struct hwf_error_list){0};
}
