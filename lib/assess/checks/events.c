/* Findings that come of errors: those in the log of events, and counters that stand above their limits. */
#include <inttypes.h>

#include "assess/faults.h"
#include "base/clock.h"
#include "base/text.h"
#include "events/counters/table.h"
#include "events/parts.h"
#include "events/totals.h"

/* As for the counters of memory modules, and for the totals of PCIe links. */
#define MAX_CORRECTED_A_DAY 200
#define MAX_PCIE_CORRECTED_A_DAY 10000
/* Occasions, each of them minutes apart, so that one bad job is not enough. */
#define MAX_JOB_FAULTS_A_DAY 5

#define OR_CLEAR " Or run 'hwfacts clear' on the finding once the part is known to be good."

static const char *const actions[] = {
    [HWF_REMEDY_NONE] = "See the errors with 'hwfacts events'." OR_CLEAR,
    [HWF_REMEDY_RESTART_JOB] = "Restart the jobs that used the part." OR_CLEAR,
    [HWF_REMEDY_RESET] = "Reset the part once its jobs have ended, or reboot the node. If the finding outlasts a "
                         "reset, run 'hwfacts clear' on it.",
    [HWF_REMEDY_REBOOT] = "Reboot the node. The finding ends when the part is seen working again.",
    [HWF_REMEDY_INSPECT] = "See the errors with 'hwfacts events', check the part's seating, cables and cooling, and "
                           "run the vendor's diagnostics." OR_CLEAR,
    [HWF_REMEDY_REPLACE] = "Replace the part; a reboot does not repair it. 'hwfacts capture' collects what the vendor "
                           "asks for." OR_CLEAR,
    [HWF_REMEDY_CONFIGURE] = "Correct the setting that the error names." OR_CLEAR,
};

static enum hwf_status status_of(const struct hwf_event *event)
{
    return event->severity == HWF_EVENT_CRITICAL ? HWF_STATUS_CRITICAL : HWF_STATUS_WARNING;
}

static bool covers(struct hwf_assessment *assessment, const struct hwf_finding *other, const struct hwf_fault *fault)
{
    enum hwf_code code = hwf_code_of(other->code);

    if (!hwf_code_overlaps_errors(code) ||
        (strcmp(other->subject, fault->subject.text) != 0 &&
         !(hwf_is_host_memory(other->subject) && hwf_is_host_memory(fault->subject.text))))
        return false;

    const struct hwf_finding *earlier = hwf_earlier(assessment, code, other->subject);
    enum hwf_status severity = hwf_configured_severity(assessment->settings, other);
    return (severity == HWF_STATUS_CRITICAL || severity == status_of(fault->event)) &&
           !hwf_is_silenced(&assessment->settings->silence, other) &&
           (fault->remedy != HWF_REMEDY_REPLACE || other->remedy == HWF_REMEDY_REPLACE) &&
           !(earlier && earlier->cleared_at.known);
}

/* Where another finding drains the node for this part already, the error only adds to its message. */
static bool is_reported_otherwise(struct hwf_assessment *assessment, const struct hwf_fault *fault)
{
    HWF_EACH(other, assessment->found)
        if (covers(assessment, other, fault)) {
            HWF_AUTO_FREE char *message = hwf_text_format("%s; %s", other->message, fault->event->message);
            if (message)
                HWF_SWAP(other->message, message);
            return true;
        }
    HWF_EACH(other, *assessment->earlier)
        if (hwf_index_find(&assessment->kept, other->code, other->subject) >= 0 && covers(assessment, other, fault))
            return true;
    return false;
}

/* FAULTS are the COUNT that stand on one part, the worst first. */
static void report_faults(struct hwf_assessment *assessment, const struct hwf_fault *faults, size_t count)
{
    const struct hwf_event *worst = faults->event, *newest = worst;
    int64_t errors = 0;

    for (const struct hwf_fault *fault = faults; fault < faults + count; fault++)
        if (fault->event->severity == worst->severity) {
            errors = hwf_count_sum(errors, fault->event->count);
            newest = HWF_MAX(newest, fault->event);
        }
    if (is_reported_otherwise(assessment, faults))
        return;

    bool is_old = newest->boot.value != assessment->events->boot.value;
    struct hwf_finding *finding =
        hwf_report(assessment, HWF_HARDWARE_ERROR, status_of(worst), faults->subject.text, json_integer(0),
                   json_integer(HWF_MAX(errors, 1)), "%s: %s%s%s", faults->label.text, worst->message,
                   faults->came_back ? "; it has come back after a reboot or a reset" : "",
                   is_old && worst->severity == HWF_EVENT_CRITICAL && faults->remedy != HWF_REMEDY_REPLACE
                       ? "; it has not been seen working since the reboot"
                       : "");
    if (!finding)
        return;
    finding->remedy = faults->remedy;
    hwf_text_set(&finding->action, actions[faults->remedy]);
    hwf_text_set(&finding->part_id, worst->part_id);
    finding->occurrence = hwf_text_format("%" PRId64 " up to event %" PRId64 " of %s", errors, newest->id.value,
                                          is_old                          ? "an earlier boot"
                                          : assessment->readings->boot_id ? assessment->readings->boot_id
                                                                          : "this boot");
}

static void check_faults(struct hwf_assessment *assessment)
{
    struct hwf_faults faults = {0};

    assessment->failed |= hwf_list_faults(assessment, &faults) < 0;
    for (size_t first = 0, end = 0; first < faults.count; first = end) {
        while (end < faults.count && strcmp(faults.items[end].subject.text, faults.items[first].subject.text) == 0)
            end++;
        report_faults(assessment, &faults.items[first], end - first);
    }
    free(faults.items);
}

static void check_alarms(struct hwf_assessment *assessment)
{
    static const enum hwf_code codes[] = {[HWF_COUNTER_NONE] = HWF_HARDWARE_ERROR,
                                          [HWF_COUNTER_FLAP] = HWF_LINK_FLAPPING,
                                          [HWF_COUNTER_RATE] = HWF_ERROR_RATE,
                                          [HWF_COUNTER_STATE] = HWF_HARDWARE_ERROR};

    HWF_EACH(alarm, assessment->alarms->events) {
        enum hwf_code code = codes[hwf_counter_kind_of(alarm)];
        struct hwf_finding *finding = hwf_report(assessment, code, status_of(alarm), alarm->subject, json_integer(0),
                                                 json_integer(alarm->count), "%s", alarm->message);
        if (!finding)
            continue;
        finding->remedy = alarm->remedy;
        finding->occurrence = strdup(hwf_format_time(alarm->time).text);
        if (code == HWF_HARDWARE_ERROR)
            hwf_text_set(&finding->action, actions[alarm->remedy]);
    }
}

static bool is_recent_note(const struct hwf_events *log, const struct hwf_event *event)
{
    return event->kind == HWF_EVENT_ERROR && event->severity == HWF_EVENT_INFO && !event->cleared_at.known &&
           !event->from_counter.value && hwf_event_age_seconds(log, event) < HWF_WARNING_SECONDS;
}

/* The last day's errors with the source and code of one event. */
struct tally {
    const struct hwf_event *newest; /* on its part, as the next two */
    int64_t errors;
    int64_t occasions;
    bool is_elsewhere_too;
};

static struct tally tally_like(const struct hwf_events *log, const struct hwf_event *like)
{
    struct tally tally = {0};

    HWF_EACH(event, log->events) {
        if (!is_recent_note(log, event) || strcmp(event->code, like->code) != 0 ||
            strcmp(event->source, like->source) != 0)
            continue;
        if (strcmp(event->subject, like->subject) != 0 || !hwf_text_equal(event->part_id, like->part_id)) {
            tally.is_elsewhere_too = true;
            continue;
        }
        tally.newest = event;
        tally.errors = hwf_count_sum(tally.errors, event->count);
        tally.occasions++;
    }
    return tally;
}

static void report_rate(struct hwf_assessment *assessment, const struct tally *tally, int64_t limit, int64_t actual,
                        const char *what)
{
    struct hwf_fault fault = {.event = tally->newest};

    if (!hwf_locate_fault(assessment, &fault))
        return;
    struct hwf_finding *finding = hwf_report(
        assessment, HWF_ERROR_RATE, HWF_STATUS_WARNING, fault.subject.text, json_integer(limit), json_integer(actual),
        "%s had %" PRId64 " %s within a day: %s", fault.label.text, actual, what, tally->newest->message);
    if (!finding)
        return;
    hwf_text_set(&finding->action, actions[HWF_REMEDY_INSPECT]);
    hwf_text_set(&finding->part_id, tally->newest->part_id);
    finding->occurrence =
        hwf_text_format("%" PRId64 " in event %" PRId64, tally->newest->count, tally->newest->id.value);
}

/* A job's bug follows the job from GPU to GPU. One that stays on a GPU while its neighbours have none may be no bug. */
static bool may_be_no_job_fault(const struct hwf_assessment *assessment, const struct hwf_event *event)
{
    return strcmp(event->source, "xid") == 0 && (strcmp(event->code, "13") == 0 || strcmp(event->code, "31") == 0) &&
           assessment->facts->gpus.gpus.count > 1;
}

/* A machine check or the firmware tells of the same errors as EDAC, which names the module. So does its counter. */
static bool is_counted_otherwise(const struct hwf_assessment *assessment, const struct hwf_event *event)
{
    const struct hwf_event edac = {.source = "edac", .code = "corrected", .subject = ""};

    if (!hwf_is_host_memory(event->subject) && hwf_part_of(event->subject).type != HWF_PART_CPU)
        return false;
    for (size_t i = 0; assessment->alarms && i < assessment->alarms->events.count; i++)
        if (hwf_is_host_memory(assessment->alarms->events.items[i].subject))
            return true;
    return strcmp(event->source, "edac") != 0 && tally_like(assessment->events, &edac).is_elsewhere_too;
}

static void check_rates(struct hwf_assessment *assessment)
{
    const struct hwf_events *log = assessment->events;

    HWF_EACH(event, log->events) {
        bool is_corrected = strcmp(event->code, "corrected") == 0;
        int64_t limit = strcmp(event->source, "aer") == 0 ? MAX_PCIE_CORRECTED_A_DAY : MAX_CORRECTED_A_DAY;
        if (!is_recent_note(log, event) || (!is_corrected && !may_be_no_job_fault(assessment, event)))
            continue;

        struct tally tally = tally_like(log, event);
        if (tally.newest != event)
            continue;
        if (is_corrected && tally.errors >= limit && !is_counted_otherwise(assessment, event))
            report_rate(assessment, &tally, limit, tally.errors, "corrected errors");
        else if (!is_corrected && !tally.is_elsewhere_too && tally.occasions >= MAX_JOB_FAULTS_A_DAY)
            report_rate(assessment, &tally, MAX_JOB_FAULTS_A_DAY, tally.occasions,
                        "faults of jobs, and no other GPU any,");
    }
}

/* The newest error in the log that FINDING may have come of, or NULL. */
static const struct hwf_event *basis_of(const struct hwf_events *log, const struct hwf_finding *finding)
{
    const struct hwf_event *basis = NULL;

    HWF_EACH(event, log->events)
        if (event->kind == HWF_EVENT_ERROR && event->severity > HWF_EVENT_INFO &&
            (hwf_text_equal(event->part, finding->subject) ||
             (event->part_id && hwf_text_equal(event->part_id, finding->part_id))))
            basis = event;
    return basis;
}

/*
 * A part that is to be replaced stays so where the log was lost. And a cleared finding stays for this boot, since it
 * may be all that tells a daemon of what `hwfacts clear --local` did.
 */
static bool outlasts_its_errors(struct hwf_assessment *assessment, const struct hwf_finding *earlier)
{
    const struct hwf_event *basis = basis_of(assessment->events, earlier);
    const struct hwf_event lost = {.subject = earlier->subject, .part_id = earlier->part_id};

    if (earlier->cleared_at.known)
        return basis && basis->boot.value == assessment->events->boot.value;
    return !basis && earlier->severity == HWF_STATUS_CRITICAL && earlier->remedy == HWF_REMEDY_REPLACE &&
           hwf_locate_fault(assessment, &(struct hwf_fault){.event = &lost});
}

void hwf_check_events(struct hwf_assessment *assessment)
{
    bool has_log = assessment->events && assessment->events->events.known;

    if (has_log)
        check_faults(assessment);
    if (assessment->alarms)
        check_alarms(assessment);
    if (has_log)
        check_rates(assessment);

    HWF_EACH(earlier, *assessment->earlier) {
        enum hwf_code code = hwf_code_of(earlier->code);
        bool is_ours = code == HWF_HARDWARE_ERROR || code == HWF_LINK_FLAPPING || code == HWF_ERROR_RATE;
        bool is_found = is_ours && hwf_found(assessment, code, earlier->subject);

        if (is_ours && (!has_log || (code == HWF_HARDWARE_ERROR && !(is_found && earlier->cleared_at.known) &&
                                     outlasts_its_errors(assessment, earlier))))
            hwf_keep(assessment, code, earlier->subject);
    }
}
