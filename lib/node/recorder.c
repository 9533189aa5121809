#include "node/recorder.h"

#include "assess/faults.h"
#include "base/text.h"
#include "base/timer.h"
#include "events/counters/counters.h"
#include "events/follower.h"
#include "events/log_file.h"
#include "events/parts.h"
#include "node/changes.h"

/* Each verdict drops the rendered answers and writes the log, so in a storm only news gets one sooner than this. */
#define VERDICT_INTERVAL_USEC HWF_SECOND
/* Between two scans that critical errors ask for. */
#define RESCAN_INTERVAL_USEC (10 * HWF_SECOND)
/* Records without an error are not worth a write each. The kernel keeps far more than this, so none seems lost. */
#define MAX_UNSAVED_RECORDS 256

struct hwf_recorder {
    struct hwf_recorder_setup setup;
    struct hwf_event_log log;
    struct hwf_events shown; /* borrows from the log */
    struct hwf_log_file file;
    struct hwf_follower follower;
    struct hwf_counters *counters;
    const struct hwf_baseline *baseline;

    sd_event_source *verdict_timer;
    sd_event_source *rescan_timer;
    int64_t ticked_usec;
    int64_t judged_usec;
    int64_t rescanned_usec;
    int64_t unsaved_records;
    int64_t first_unsettled_id; /* from here on, events may have the id of a part that was replaced before the boot */

    bool has_facts;
    bool has_looked;
    bool is_ready; /* the kernel's log has been read to its end */
    bool is_settled;
    bool facts_are_new;
    bool counters_are_due;
    bool is_stopped;
};

static void tick(struct hwf_recorder *recorder)
{
    int64_t now = hwf_monotonic_usec();

    /* Until the first look, the log's present is that of the process which wrote it. */
    if (recorder->has_looked)
        hwf_event_log_tick(&recorder->log, (double)(now - recorder->ticked_usec) / HWF_SECOND, hwf_time_now());
    recorder->ticked_usec = now;
}

static size_t place(const struct hwf_recorder *recorder, struct hwf_event *event)
{
    const struct hwf_facts *facts = recorder->setup.facts;
    const struct hwf_seen *seen = &recorder->log.content.seen;
    struct hwf_known_parts known[] = {{&facts->gpus, &facts->devices}, {&seen->gpus, &seen->devices}, {0}};

    if (recorder->baseline)
        known[2] = (struct hwf_known_parts){&recorder->baseline->gpus, &recorder->baseline->devices};
    return hwf_event_place(event, known, recorder->baseline ? 3 : 2);
}

/* Returns the severity where the error is news, else -1. An address that the tree lacks may be a part that has gone. */
static int add_error(struct hwf_recorder *recorder, const struct hwf_event *error, double age, double last_age)
{
    HWF_CLEANUP(hwf_event_clear) struct hwf_event event = {0};

    int r = hwf_record_fill(&hwf_event_record, &event, error);
    if (r >= 0 && place(recorder, &event) == 0 && event.severity == HWF_EVENT_CRITICAL &&
        hwf_text_equal(event.source, "aer") && hwf_part_of(event.subject).type == HWF_PART_PCI &&
        hwf_strings_contain(&recorder->setup.readings->pci_addresses, hwf_part_of(event.subject).name)) {
        event.severity = HWF_EVENT_WARNING;
        event.remedy = HWF_REMEDY_INSPECT;
    }
    if (r >= 0)
        r = event.subject ? hwf_event_log_add(&recorder->log, &event, age, last_age) : -ENOMEM;
    if (r < 0)
        hwf_log(recorder->setup.log, LOG_ERR, "cannot log an error of %s: %s", error->subject, strerror(-r));
    if (r > 0 && (hwf_text_equal(event.source, "xid") || hwf_text_equal(event.source, "sxid")))
        recorder->setup.ask_gpus(recorder->setup.userdata);
    return r > 0 ? (int)event.severity : -1;
}

/* WORST is the severity of the worst news, or -1. */
static void announce(struct hwf_recorder *recorder, int worst, bool at_once)
{
    int64_t now = hwf_monotonic_usec(), wait = recorder->judged_usec + VERDICT_INTERVAL_USEC - now;

    if (worst == HWF_EVENT_CRITICAL && recorder->setup.resident)
        hwf_timer_hasten(recorder->rescan_timer, recorder->rescanned_usec + RESCAN_INTERVAL_USEC - now);
    if (at_once || worst > HWF_EVENT_INFO || wait <= 0 || !recorder->setup.resident)
        recorder->setup.changed(recorder->setup.userdata);
    else
        hwf_timer_hasten(recorder->verdict_timer, wait);
}

/* Returns whether it has changed. */
static bool note_readable(struct hwf_recorder *recorder, const struct hwf_followed *followed)
{
    struct hwf_events *history = &recorder->log.content.history;
    const char *detail = followed->code < 0 ? followed->error.message : NULL;
    bool is_news = !history->kernel_log_readable.known || !hwf_text_equal(history->kernel_log_detail, detail);

    if (is_news && detail && !recorder->setup.sysroot)
        hwf_log(recorder->setup.log, LOG_INFO, "going on without the kernel's log: %s", detail);
    history->kernel_log_readable = hwf_flag(!detail);
    hwf_text_set(&history->kernel_log_detail, detail);
    return is_news;
}

static void advance(struct hwf_recorder *recorder, const struct hwf_followed *followed)
{
    struct hwf_log_position *position = &recorder->log.content.position;
    const struct hwf_stream_read *read = &followed->read;

    if (followed->code >= 0 && read->at_end)
        position->read_runtime_seconds = position->runtime_seconds;
    if (!read->sequence.known || (position->sequence.known && position->sequence.value == read->sequence.value &&
                                  position->record_digest.value == read->digest))
        return;
    recorder->unsaved_records += HWF_MIN(llabs(read->sequence.value - position->sequence.value), MAX_UNSAVED_RECORDS);
    recorder->log.unsaved.minor = true;
    position->sequence = read->sequence;
    position->record_digest = hwf_integer(read->digest);
}

/* Returns whether the boot is new, or the clock has leapt, as that of a recording may. */
static bool follow_boot(struct hwf_recorder *recorder, const struct hwf_boot *boot)
{
    const struct hwf_log_position *position = &recorder->log.content.position;
    bool is_new = hwf_boot_is_new(position, boot);

    tick(recorder);
    double before = position->runtime_seconds.value;
    hwf_event_log_follow_boot(&recorder->log, boot, hwf_time_now());
    recorder->has_looked = true;
    if (is_new && recorder->is_ready)
        hwf_timer_hasten(recorder->rescan_timer, 0);
    return is_new || position->runtime_seconds.value - before > 1;
}

static void on_followed(void *userdata, struct hwf_followed *followed)
{
    struct hwf_recorder *recorder = userdata;
    const struct hwf_events *errors = &followed->read.batch.gathered;
    double now = followed->uptime_seconds;
    int worst = -1;

    bool has_changed = follow_boot(recorder, &followed->boot);
    has_changed |= note_readable(recorder, followed);
    HWF_EACH(error, errors->events) {
        int severity = add_error(recorder, error, fmax(now - error->runtime_seconds.value, 0),
                                 fmax(now - error->last_runtime_seconds.value, 0));
        worst = HWF_MAX(worst, severity);
    }
    advance(recorder, followed);
    if (!recorder->follower.has_caught_up)
        return;

    has_changed |= !recorder->is_ready;
    recorder->is_ready = true;
    if (has_changed || errors->events.count > 0 || recorder->unsaved_records >= MAX_UNSAVED_RECORDS)
        announce(recorder, worst, has_changed);
    if (recorder->counters_are_due && followed->read.at_end) {
        recorder->counters_are_due = false;
        hwf_counters_look(recorder->counters);
    }
}

static void look(struct hwf_recorder *recorder)
{
    if (recorder->has_facts && recorder->file.was_tried && !recorder->is_stopped)
        hwf_source_run(&recorder->follower.source);
}

static void on_loaded(void *userdata)
{
    struct hwf_recorder *recorder = userdata;

    recorder->has_looked = recorder->is_ready = false;
    recorder->facts_are_new = true;
    recorder->first_unsettled_id = recorder->log.content.position.last_id.value + 1;
    hwf_follower_rewind(&recorder->follower);
    look(recorder);
}

static const struct hwf_facts *give_facts(void *userdata)
{
    const struct hwf_recorder *recorder = userdata;

    return recorder->has_facts ? recorder->setup.facts : NULL;
}

static const struct hwf_events *give_log(void *recorder)
{
    return hwf_recorder_log(recorder);
}

static void on_counted(void *userdata, const struct hwf_events *errors)
{
    struct hwf_recorder *recorder = userdata;
    int worst = -1;

    tick(recorder);
    HWF_EACH(error, errors->events) {
        struct hwf_event counted = *error;
        counted.from_counter = hwf_flag(true);
        int severity = add_error(recorder, &counted, 0, 0);
        worst = HWF_MAX(worst, severity);
    }
    announce(recorder, worst, true);
}

static void on_link(void *userdata)
{
    const struct hwf_recorder *recorder = userdata;

    recorder->setup.refresh(recorder->setup.userdata, false);
}

static int on_verdict_due(HWF_UNUSED sd_event_source *source, HWF_UNUSED uint64_t usec, void *userdata)
{
    const struct hwf_recorder *recorder = userdata;

    recorder->setup.changed(recorder->setup.userdata);
    return 0;
}

static int on_rescan_due(HWF_UNUSED sd_event_source *source, HWF_UNUSED uint64_t usec, void *userdata)
{
    struct hwf_recorder *recorder = userdata;

    recorder->rescanned_usec = hwf_monotonic_usec();
    recorder->setup.refresh(recorder->setup.userdata, true);
    return 0;
}

static int open_counters(struct hwf_recorder *recorder)
{
    const struct hwf_recorder_setup *setup = &recorder->setup;
    const struct hwf_counters_setup counters = {.event = setup->event,
                                                .sources = setup->sources,
                                                .root = setup->root,
                                                .store = setup->store,
                                                .log = setup->log,
                                                .fabric = &setup->config->health.fabric,
                                                .boot_time_usec = &setup->config->health.boot_time_usec,
                                                .follow_links = setup->resident && !setup->sysroot,
                                                .facts = give_facts,
                                                .logged = give_log,
                                                .looked = on_counted,
                                                .link_changed = on_link,
                                                .userdata = recorder};

    return hwf_counters_new(&counters, &recorder->counters);
}

int hwf_recorder_new(const struct hwf_recorder_setup *setup, struct hwf_recorder **ret)
{
    struct hwf_recorder *recorder = *ret = malloc(sizeof *recorder);

    if (!recorder)
        return -ENOMEM;
    *recorder = (struct hwf_recorder){
        .setup = *setup,
        .file = {.store = setup->store,
                 .program_log = setup->resident ? setup->log : NULL,
                 .log = &recorder->log,
                 .claims_at_once = setup->resident,
                 .loaded = on_loaded,
                 .userdata = recorder},
        .follower = {.root = setup->root,
                     .sysroot = setup->sysroot,
                     .passed_fd = setup->sysroot ? -1 : setup->kernel_log_fd,
                     .takes_unended_line = !setup->resident && !setup->store,
                     .settings = &setup->config->events,
                     .position = &recorder->log.content.position,
                     .followed = on_followed,
                     .userdata = recorder},
        .rescanned_usec = -RESCAN_INTERVAL_USEC,
    };
    int r = hwf_log_file_open(&recorder->file, setup->sources);
    if (r >= 0)
        r = hwf_follower_open(&recorder->follower, setup->sources, setup->resident ? setup->event : NULL);
    if (r >= 0)
        r = hwf_timer_new(setup->event, on_verdict_due, recorder, &recorder->verdict_timer);
    if (r >= 0)
        r = hwf_timer_new(setup->event, on_rescan_due, recorder, &recorder->rescan_timer);
    if (r >= 0)
        r = open_counters(recorder);
    if (r >= 0)
        hwf_log_file_sync(&recorder->file);
    return r;
}

void hwf_recorder_stop(struct hwf_recorder *recorder)
{
    if (!recorder)
        return;
    recorder->is_stopped = true;
    hwf_counters_stop(recorder->counters);
    hwf_follower_stop(&recorder->follower);
    recorder->verdict_timer = sd_event_source_disable_unref(recorder->verdict_timer);
    recorder->rescan_timer = sd_event_source_disable_unref(recorder->rescan_timer);

    tick(recorder);
    recorder->log.unsaved.any |= recorder->log.unsaved.minor;
    if (recorder->log.unsaved.any)
        hwf_log_file_sync(&recorder->file);
}

void hwf_recorder_free(struct hwf_recorder *recorder)
{
    if (!recorder)
        return;
    hwf_counters_free(recorder->counters);
    hwf_follower_close(&recorder->follower);
    hwf_log_file_close(&recorder->file);
    hwf_log_content_clear(&recorder->log.content);
    free(recorder);
}

const struct hwf_events *hwf_recorder_log(const struct hwf_recorder *recorder)
{
    return &recorder->log.content.history;
}

const struct hwf_events *hwf_recorder_events(const struct hwf_recorder *recorder)
{
    return &recorder->shown;
}

const struct hwf_events *hwf_recorder_alarms(const struct hwf_recorder *recorder)
{
    return hwf_counters_alarms(recorder->counters);
}

void hwf_recorder_follow_facts(struct hwf_recorder *recorder, bool scan, bool settled)
{
    recorder->has_facts = recorder->facts_are_new = true;
    recorder->is_settled = settled;
    recorder->counters_are_due |= scan;
    if (scan)
        look(recorder);
}

/* Errors of this boot may have been logged before the probes told who is who. */
static void identify_parts(struct hwf_recorder *recorder)
{
    struct hwf_events *history = &recorder->log.content.history;

    HWF_EACH(event, history->events) {
        if (event->kind != HWF_EVENT_ERROR || event->severity == HWF_EVENT_INFO ||
            event->boot.value != history->boot.value ||
            (event->part_id && event->id.value < recorder->first_unsettled_id))
            continue;

        HWF_CLEANUP(hwf_event_clear)
        struct hwf_event now = {.subject = strdup(event->subject), .severity = event->severity};
        place(recorder, &now);
        if (now.part_id && !hwf_text_equal(now.part_id, event->part_id) && hwf_text_equal(now.part, event->part)) {
            HWF_SWAP(event->part_id, now.part_id);
            hwf_event_log_touch(&recorder->log, event);
        }
    }
    recorder->first_unsettled_id = INT64_MAX;
}

int hwf_recorder_prepare(struct hwf_recorder *recorder, const struct hwf_baseline *baseline)
{
    recorder->baseline = baseline;
    recorder->shown = (struct hwf_events){0};
    if (!recorder->is_ready)
        return 0;

    tick(recorder);
    int r = hwf_log_acceptance(&recorder->log, baseline);
    if (r >= 0)
        r = hwf_log_withdrawn_resets(&recorder->log);
    if (r >= 0 && recorder->facts_are_new && recorder->is_settled) {
        identify_parts(recorder);
        r = hwf_log_resets(&recorder->log, &recorder->setup.facts->gpus);
    }
    recorder->shown = recorder->log.content.history;
    recorder->shown.events.known = true;
    return r;
}

void hwf_recorder_clear(struct hwf_recorder *recorder, const char *pattern)
{
    tick(recorder);
    HWF_EACH(finding, recorder->setup.facts->health.findings)
        if (hwf_pattern_matches(pattern, finding))
            hwf_log_clear_errors(&recorder->log, finding);
}

/* Warnings and rates end with time alone, which no source tells of. */
static void await_expiry(struct hwf_recorder *recorder)
{
    const struct hwf_events *history = &recorder->log.content.history;
    double soonest = INFINITY;

    HWF_EACH(event, history->events) {
        double left = HWF_WARNING_SECONDS - hwf_event_age_seconds(history, event);
        if (event->kind == HWF_EVENT_ERROR && left > 0)
            soonest = fmin(soonest, left);
    }
    if (soonest <= HWF_WARNING_SECONDS && recorder->setup.facts->health.findings.count > 0)
        hwf_timer_hasten(recorder->verdict_timer, llround(soonest * HWF_SECOND) + HWF_MSEC);
}

static int show_totals(const struct hwf_recorder *recorder)
{
    struct hwf_events *totals = &recorder->setup.facts->event_totals;

    hwf_events_clear(totals);
    totals->kernel_log_readable = recorder->log.content.history.kernel_log_readable;
    totals->events.known = recorder->is_ready;
    return recorder->is_ready ? hwf_record_extend(&hwf_events_record, totals, &recorder->log.content.totals) : 0;
}

int hwf_recorder_conclude(struct hwf_recorder *recorder)
{
    const struct hwf_recorder_setup *setup = &recorder->setup;
    struct hwf_event_log *log = &recorder->log;
    int r = 0;

    recorder->judged_usec = hwf_monotonic_usec();
    if (!recorder->is_ready)
        return show_totals(recorder);
    if (recorder->facts_are_new && recorder->is_settled)
        r = hwf_log_changes(log, setup->facts, setup->readings);
    recorder->facts_are_new = false;
    if (r >= 0)
        r = hwf_log_test(log, setup->facts);
    if (r >= 0)
        r = hwf_log_findings(log, setup->facts);
    if (r > 0)
        hwf_timer_hasten(recorder->verdict_timer, 0);

    log->unsaved.any |= recorder->unsaved_records >= MAX_UNSAVED_RECORDS;
    if (log->unsaved.any)
        recorder->unsaved_records = 0;
    hwf_log_file_sync(&recorder->file);
    await_expiry(recorder);
    return r < 0 ? r : show_totals(recorder);
}
