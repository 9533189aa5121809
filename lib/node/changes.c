#include "node/changes.h"

#include <ctype.h>
#include <inttypes.h>

#include "assess/faults.h"
#include "assess/inventory.h"
#include "base/text.h"
#include "events/parts.h"
#include "render/test.h"

/* An acceptance that is older was another process's, and does not clear what has happened since. */
#define OWN_ACCEPTANCE_USEC (10 * HWF_SECOND)
/* By then a driver that knows of an error has long said what it needs. */
#define OLD_ERROR_SECONDS 3600
/* A node with a thousand slow cores must not fill each line of the file. The worst come first. */
#define MAX_OPEN_FINDINGS 100
#define MAX_FAILED_PARTS 16

/* EVENT borrows its texts. */
static int add(struct hwf_event_log *log, const struct hwf_facts *facts, const struct hwf_event *event)
{
    const struct hwf_seen *seen = &log->content.seen;
    const struct hwf_known_parts known[] = {{&seen->gpus, &seen->devices}, {&facts->gpus, &facts->devices}};
    bool is_finding = event->kind == HWF_EVENT_FINDING; /* a change names its part as it was */
    HWF_CLEANUP(hwf_event_clear) struct hwf_event copy = {.count = 1};

    if (hwf_record_fill(&hwf_event_record, &copy, event) < 0)
        return -ENOMEM;
    hwf_event_place(&copy, known + is_finding, HWF_COUNT(known) - is_finding);
    return hwf_event_log_add(log, &copy, 0, 0);
}

static int add_note(struct hwf_event_log *log, const char *source, const char *code, const char *subject,
                    const char *message)
{
    const struct hwf_event event = {.kind = HWF_EVENT_CHANGE,
                                    .source = (char *)source,
                                    .code = (char *)code,
                                    .subject = (char *)subject,
                                    .count = 1,
                                    .message = (char *)message};

    return hwf_event_log_add(log, &event, 0, 0);
}

/* An idle link changes its speed and width all day. One that is too slow is a finding. */
static bool is_of_the_moment(const struct hwf_property *change)
{
    static const char *const starts[] = {"PCIe ", "lanes of hop", "generation of hop"};

    for (size_t i = 0; i < HWF_COUNT(starts); i++)
        if (hwf_text_after(change->name, starts[i]))
            return true;
    return change->is_measured;
}

static int add_change(struct hwf_event_log *log, const struct hwf_facts *facts, const struct hwf_property *change)
{
    HWF_AUTO_FREE char *message = !change->actual ? hwf_text_format("%s is gone: %s", change->name, change->expected)
                                  : !change->expected ? hwf_text_format("%s is new: %s", change->name, change->actual)
                                                      : hwf_text_format("%s changed from %s to %s", change->name,
                                                                        change->expected, change->actual);
    HWF_AUTO_FREE char *code = strdup(change->name);

    for (char *c = code; c && *c; c++)
        *c = isalnum((unsigned char)*c) ? (char)tolower(*c) : '_';
    const struct hwf_event event = {
        .kind = HWF_EVENT_CHANGE, .source = "inventory", .code = code, .subject = change->subject, .message = message};
    return code && message ? add(log, facts, &event) : -ENOMEM;
}

/* It borrows. */
static struct hwf_baseline as_baseline(const struct hwf_seen *seen)
{
    return (struct hwf_baseline){
        .topology = seen->topology, .gpus = seen->gpus, .devices = seen->devices, .pim = seen->pim};
}

/* What cannot be read just now is taken to be as it was, so that a change in it shows later. */
static int remember_unknown(struct hwf_seen *is, const struct hwf_seen *was)
{
    HWF_AUTO_FREE ssize_t *gpus = hwf_pair_gpus(&was->gpus, &is->gpus);
    HWF_AUTO_FREE ssize_t *cards = hwf_pair_cards(&was->devices, &is->devices);
    int r = gpus && cards ? 0 : -ENOMEM;

    for (size_t i = 0; r >= 0 && i < was->gpus.gpus.count; i++) {
        const struct hwf_gpu *old = &was->gpus.gpus.items[i];
        const struct hwf_gpu known = {.uuid = old->uuid,
                                      .memory_bytes = old->memory_bytes,
                                      .driver_version = old->driver_version,
                                      .firmware_version = old->firmware_version,
                                      .power_limit_watts = old->power_limit_watts,
                                      .ecc = old->ecc};
        r = gpus[i] < 0 ? 0 : hwf_record_fill(&hwf_gpu_record, &is->gpus.gpus.items[gpus[i]], &known);
    }
    for (size_t i = 0; r >= 0 && i < was->devices.devices.count; i++) {
        const struct hwf_device *old = &was->devices.devices.items[i];
        const struct hwf_device known = {.fingerprint = old->fingerprint, .firmware_version = old->firmware_version};
        r = cards[i] < 0 ? 0 : hwf_record_fill(&hwf_device_record, &is->devices.devices.items[cards[i]], &known);
    }
    return r < 0 ? r : hwf_record_fill(&hwf_seen_record, is, was);
}

/* Drivers and ports that are still coming up would be logged as lost and found at every boot. */
static bool may_be_coming_up(const struct hwf_inventory *changes)
{
    static const char *const lasting[] = {"UUID", "fingerprint", "firmware", "driver", "address"};

    HWF_EACH(change, *changes) {
        enum hwf_part_type type = hwf_part_of(change->subject).type;
        bool passes =
            (type == HWF_PART_GPU || type == HWF_PART_PCI || type == HWF_PART_PORT) && !is_of_the_moment(change);

        for (size_t i = 0; i < HWF_COUNT(lasting); i++)
            passes = passes && strcmp(change->name, lasting[i]) != 0;
        if (passes)
            return true;
    }
    return false;
}

static int compare(const struct hwf_seen *was, const struct hwf_seen *is, struct hwf_inventory *ret)
{
    const struct hwf_baseline before = as_baseline(was), after = as_baseline(is);

    hwf_inventory_clear(ret);
    return was->time.known ? hwf_inventory_compare(&before, &after, true, ret) : 0;
}

/* Fills zeroed RET_SEEN and RET_CHANGES. */
static int take_seen(const struct hwf_seen *was, const struct hwf_facts *facts, const struct hwf_readings *readings,
                     struct hwf_seen *ret_seen, struct hwf_inventory *ret_changes)
{
    HWF_AUTO_BASELINE struct hwf_baseline now = {0};

    if (hwf_baseline_take(facts, readings, false, was->time, &now) < 0)
        return -ENOMEM;
    HWF_SWAP(ret_seen->topology, now.topology);
    HWF_SWAP(ret_seen->gpus, now.gpus);
    HWF_SWAP(ret_seen->devices, now.devices);
    HWF_SWAP(ret_seen->pim, now.pim);

    int r = compare(was, ret_seen, ret_changes);
    if (r < 0 || !facts->health.booting || !may_be_coming_up(ret_changes))
        return r;
    HWF_SWAP(ret_seen->gpus, now.gpus);
    HWF_SWAP(ret_seen->devices.devices, now.devices.devices);
    r = hwf_record_fill(&hwf_seen_record, ret_seen, was);
    return r < 0 ? r : compare(was, ret_seen, ret_changes);
}

int hwf_log_changes(struct hwf_event_log *log, const struct hwf_facts *facts, const struct hwf_readings *readings)
{
    struct hwf_seen *was = &log->content.seen;
    HWF_CLEANUP(hwf_seen_clear) struct hwf_seen is = {0};
    HWF_AUTO_INVENTORY struct hwf_inventory changes = {0};

    int r = take_seen(was, facts, readings, &is, &changes);
    HWF_EACH(change, changes)
        r = r < 0 || is_of_the_moment(change) ? r : add_change(log, facts, change);
    if (r >= 0)
        r = remember_unknown(&is, was);
    if (r < 0 || hwf_record_equal(&hwf_seen_record, &is, was))
        return r;

    log->unsaved.any |= !was->time.known;
    log->unsaved.minor = log->unsaved.seen = true;
    is.time = log->content.position.time;
    HWF_SWAP(*was, is);
    return 0;
}

static void clear_error(struct hwf_event_log *log, struct hwf_event *event)
{
    event->cleared_at = log->content.position.time;
    hwf_event_log_touch(log, event);
}

/* A warning that is cleared says nothing of the faults that its part has had. */
static bool is_behind(const struct hwf_event *event, const struct hwf_finding *finding)
{
    enum hwf_code code = hwf_code_of(finding->code);
    bool is_of_part =
        hwf_text_equal(event->part, finding->subject) ||
        (event->part_id && !hwf_is_host_memory(event->subject) && hwf_text_equal(event->part_id, finding->part_id)) ||
        (code == HWF_ECC_UNCORRECTED && hwf_is_host_memory(finding->subject) && hwf_is_host_memory(event->subject));

    if (event->kind != HWF_EVENT_ERROR || event->cleared_at.known || !is_of_part)
        return false;
    if (event->severity == HWF_EVENT_INFO)
        return code == HWF_ERROR_RATE;
    return (code == HWF_HARDWARE_ERROR || hwf_code_overlaps_errors(code)) &&
           (event->severity == HWF_EVENT_WARNING || finding->severity == HWF_STATUS_CRITICAL ||
            finding->remedy == event->remedy);
}

bool hwf_log_clear_errors(struct hwf_event_log *log, const struct hwf_finding *finding)
{
    bool any = false;

    HWF_EACH(event, log->content.history.events)
        if (is_behind(event, finding)) {
            clear_error(log, event);
            any = true;
        }
    return any;
}

static int add_end(struct hwf_event_log *log, const struct hwf_facts *facts, const struct hwf_event *open,
                   const struct hwf_finding *silenced)
{
    bool is_cleared = silenced && silenced->cleared_at.known;
    HWF_AUTO_FREE char *message = hwf_text_format("%s:%s %s", open->code, open->subject,
                                                  is_cleared ? "was cleared by an operator"
                                                  : silenced ? "is silenced"
                                                             : "has cleared");
    const struct hwf_event event = {.kind = HWF_EVENT_FINDING,
                                    .source = "health",
                                    .code = open->code,
                                    .subject = open->subject,
                                    .message = message};

    bool had_errors = is_cleared && hwf_log_clear_errors(log, silenced);
    return !message || add(log, facts, &event) < 0 ? -ENOMEM : had_errors;
}

static int log_ended(struct hwf_event_log *log, const struct hwf_facts *facts)
{
    const struct hwf_health *health = &facts->health;
    HWF_AUTO_INDEX struct hwf_index found = hwf_findings_index(&health->findings);
    HWF_AUTO_INDEX struct hwf_index silenced = hwf_findings_index(&health->silenced);
    int r = found.failed || silenced.failed ? -ENOMEM : 0;

    HWF_EACH(open, log->content.findings.events) {
        ssize_t position = hwf_index_find(&silenced, open->code, open->subject);

        if (r < 0 || !open->code || !open->subject || hwf_index_find(&found, open->code, open->subject) >= 0)
            continue;
        int ended = add_end(log, facts, open, position < 0 ? NULL : &health->silenced.items[position]);
        r = ended != 0 ? ended : r;
    }
    return r;
}

/* Fills zeroed RET with the findings that are open from now on. What hwfacts could not tell is no event. */
static int log_raised(struct hwf_event_log *log, const struct hwf_facts *facts, struct hwf_events *ret)
{
    const struct hwf_events *open = &log->content.findings;
    HWF_AUTO_INDEX struct hwf_index index = {0};

    for (size_t i = 0; i < open->events.count; i++)
        hwf_index_set(&index, open->events.items[i].code, open->events.items[i].subject, (ssize_t)i);
    ret->events.known = true;
    HWF_EACH(finding, facts->health.findings) {
        ssize_t position = hwf_index_find(&index, finding->code, finding->subject);
        const struct hwf_event *was = position < 0 ? NULL : &open->events.items[position];
        struct hwf_event event = {.kind = HWF_EVENT_FINDING,
                                  .code = finding->code,
                                  .subject = finding->subject,
                                  .severity =
                                      finding->severity == HWF_STATUS_CRITICAL ? HWF_EVENT_CRITICAL : HWF_EVENT_WARNING,
                                  .remedy = finding->remedy};
        if (finding->severity == HWF_STATUS_UNKNOWN || (!was && ret->events.count >= MAX_OPEN_FINDINGS))
            continue;

        struct hwf_event *copy = HWF_LIST_ADD(ret->events);
        if (!copy || hwf_record_fill(&hwf_event_record, copy, &event) < 0)
            return -ENOMEM;
        event.source = "health";
        event.message = finding->message;
        if ((!was || was->severity != event.severity || was->remedy != event.remedy) && add(log, facts, &event) < 0)
            return -ENOMEM;
    }
    return 0;
}

int hwf_log_findings(struct hwf_event_log *log, const struct hwf_facts *facts)
{
    HWF_CLEANUP(hwf_events_clear) struct hwf_events open = {0};

    int r = log_ended(log, facts);
    if (r < 0 || log_raised(log, facts, &open) < 0)
        return -ENOMEM;
    HWF_SWAP(log->content.findings, open);
    return r;
}

/* One event for each part, with the first of its failures. */
static int log_failures(struct hwf_event_log *log, const struct hwf_facts *facts)
{
    HWF_AUTO_STRINGS struct hwf_strings parts = {0};
    const struct hwf_test *test = &facts->test;
    int r = 0;

    HWF_EACH(result, test->tests) {
        if (r < 0 || result->verdict != HWF_VERDICT_FAIL || !result->subject || !result->name ||
            parts.count >= MAX_FAILED_PARTS || hwf_strings_contain(&parts, result->subject))
            continue;

        HWF_AUTO_FREE char *message = hwf_text_format("%s failed, with seed %" PRId64 ": %s", result->name,
                                                      (result->seed.known ? result->seed : test->seed).value,
                                                      result->message ? result->message : "");
        const struct hwf_event event = {.kind = HWF_EVENT_TEST,
                                        .source = "test",
                                        .code = "failed",
                                        .subject = result->subject,
                                        .severity = HWF_EVENT_CRITICAL,
                                        .remedy = HWF_REMEDY_INSPECT,
                                        .message = message};
        r = message && hwf_strings_add(&parts, result->subject) >= 0 ? add(log, facts, &event) : -ENOMEM;
    }
    return r;
}

int hwf_log_test(struct hwf_event_log *log, const struct hwf_facts *facts)
{
    const struct hwf_test *test = &facts->test;
    struct hwf_log_position *position = &log->content.position;
    HWF_AUTO_BUFFER struct hwf_buffer message = {0};
    bool passed = test->verdict == HWF_VERDICT_PASS;

    /* One that was not seen to end may still be running in another process, unless the node has booted since. */
    double uptime_usec = position->boot.uptime_seconds.value * HWF_SECOND;
    bool has_ended = test->finished_at.known ||
                     (test->outcome == HWF_RUN_STOPPED && position->time.usec - uptime_usec > test->started_at.usec);
    if (!has_ended || position->tested_at.usec == test->started_at.usec)
        return 0;
    position->tested_at = test->started_at;
    if (test->verdict == HWF_VERDICT_FAIL)
        return log_failures(log, facts);

    hwf_buffer_printf(&message, "the %s of ", hwf_test_kind(test));
    hwf_describe_coverage(test, &message);
    hwf_buffer_printf(&message, " %s %s, with seed %" PRId64, passed ? "passed in" : "had no verdict after",
                      hwf_seconds_text(test->elapsed_seconds).text, test->seed.value);
    if (!passed)
        hwf_buffer_join(&message, ": ",
                        test->outcome != HWF_RUN_COMPLETE && test->problems.count > 0
                            ? test->problems.items[test->problems.count - 1]
                        : test->tests.count > 0 ? test->tests.items[0].message
                                                : NULL);
    return add(log, facts,
               &(struct hwf_event){.kind = HWF_EVENT_TEST,
                                   .source = "test",
                                   .code = passed ? "passed" : "stopped",
                                   .subject = test->devices.count == 1 ? test->devices.items[0] : "node",
                                   .message = (char *)hwf_buffer_text(&message)});
}

int hwf_log_acceptance(struct hwf_event_log *log, const struct hwf_baseline *baseline)
{
    struct hwf_log_position *position = &log->content.position;
    bool is_accepted = baseline && baseline->accepted;

    /* A new log cannot tell what an old acceptance was about. */
    if (!position->accepted_at.known)
        position->accepted_at = is_accepted ? baseline->taken_at : (struct hwf_time){.known = true};
    if (!is_accepted || baseline->taken_at.usec == position->accepted_at.usec)
        return 0;

    bool is_own = llabs(position->time.usec - baseline->taken_at.usec) < OWN_ACCEPTANCE_USEC;
    position->accepted_at = baseline->taken_at;
    HWF_EACH(event, log->content.history.events)
        if (event->kind == HWF_EVENT_ERROR && !event->cleared_at.known &&
            (is_own || event->last_time.usec <= baseline->taken_at.usec))
            clear_error(log, event);
    return add_note(log, "operator", "baseline_accepted", "node", "an operator accepted a new baseline");
}

/* Unknown until its library has answered. */
static struct hwf_flag needs_reset(const struct hwf_gpu *gpu)
{
    if (gpu->fault || gpu->ecc.uncorrected.value > 0 || gpu->ecc.remap_pending.value ||
        (gpu->recovery_action && strcmp(gpu->recovery_action, "none") != 0))
        return hwf_flag(true);
    return gpu->recovery_action || gpu->ecc.uncorrected.known ? hwf_flag(false) : (struct hwf_flag){0};
}

/* It cures the errors that had ended before UNTIL_SECONDS on the log's clock. */
static int note_reset(struct hwf_event_log *log, const char *subject, double until_seconds)
{
    struct hwf_events *history = &log->content.history;
    bool any = false;

    HWF_EACH(event, history->events)
        if (event->kind == HWF_EVENT_ERROR && event->remedy == HWF_REMEDY_RESET &&
            event->boot.value == history->boot.value && !event->reset_runtime_seconds.known &&
            hwf_text_equal(event->part, subject) && event->last_runtime_seconds.value < until_seconds) {
            event->reset_runtime_seconds = history->runtime_seconds;
            hwf_event_log_touch(log, event);
            any = true;
        }
    return any ? add_note(log, "driver", "reset", subject, "the GPU no longer shows a need for a reset") : 0;
}

int hwf_log_resets(struct hwf_event_log *log, const struct hwf_gpus *gpus)
{
    struct hwf_strings *waiting = &log->content.position.gpus_to_reset;
    HWF_AUTO_STRINGS struct hwf_strings still = {0};
    int r = 0;

    HWF_EACH(gpu, gpus->gpus) {
        struct hwf_part_text subject = hwf_part_named(HWF_PART_GPU, gpu->pci_address);
        struct hwf_flag needs = needs_reset(gpu);
        bool waited = hwf_strings_contain(waiting, subject.text);

        log->unsaved.any |= needs.known && needs.value != waited;
        if (r >= 0 && (needs.known ? needs.value : waited))
            r = hwf_strings_add(&still, subject.text);
        else if (r >= 0 && waited)
            r = note_reset(log, subject.text, INFINITY);
        /* The first look finds the errors of months, and no trace of the resets that followed them. */
        else if (r >= 0 && !log->content.seen.time.known && gpu->recovery_action)
            r = note_reset(log, subject.text, log->content.history.runtime_seconds.value - OLD_ERROR_SECONDS);
    }
    HWF_SWAP(*waiting, still);
    return r;
}

/* Backwards, since a note that is logged meanwhile may move or trim the list. */
int hwf_log_withdrawn_resets(struct hwf_event_log *log)
{
    const struct hwf_events *history = &log->content.history;
    int r = 0;

    for (size_t i = history->events.count; r >= 0 && i-- > 0;) {
        const struct hwf_event *event = &history->events.items[HWF_MIN(i, history->events.count - 1)];

        if (event->boot.value == history->boot.value && strcmp(event->source, "xid") == 0 &&
            strcmp(event->code, "154") == 0 && strstr(event->message, " to 0x0 ("))
            r = note_reset(log, hwf_part_named(HWF_PART_GPU, hwf_part_of(event->subject).name).text,
                           event->last_runtime_seconds.value);
    }
    return r;
}
