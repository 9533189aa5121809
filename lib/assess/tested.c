#include "assess/tested.h"

#include "assess/faults.h"
#include "assess/part_id.h"
#include "base/text.h"
#include "events/parts.h"

static const struct hwf_test_pass *pass_of(const struct hwf_facts *facts, const char *subject,
                                           const struct hwf_suspect *suspect)
{
    const char *id = hwf_part_uuid(facts, subject);

    HWF_EACH(pass, facts->test.passes)
        if (hwf_is_same_part(pass->subject, pass->part_id, subject, id) &&
            (!suspect->since.known || pass->started_at.usec > suspect->since.usec) &&
            (!suspect->boot_id || hwf_text_equal(pass->boot_id, suspect->boot_id)) &&
            pass->seconds.value >= suspect->seconds && !(pass->automatic && suspect->needs_operator))
            return pass;
    return NULL;
}

static bool memory_has_passed(const struct hwf_facts *facts, const struct hwf_suspect *suspect)
{
    bool any = false;

    HWF_EACH(node, facts->topology.numa_nodes) {
        if (!hwf_numa_node_has_host_memory(node))
            continue;
        if (!pass_of(facts, hwf_part_numbered(HWF_PART_NUMA, node->id).text, suspect))
            return false;
        any = true;
    }
    return any;
}

static bool cores_have_passed(const struct hwf_facts *facts, const struct hwf_suspect *suspect)
{
    const struct hwf_test_pass *pass = pass_of(facts, "node", suspect);
    struct hwf_part part = hwf_part_of(suspect->subject);
    const struct hwf_core *own = hwf_part_core(part, &facts->topology);

    if (!pass || !pass->cpus || (part.type == HWF_PART_CORE && !own))
        return false;
    if (suspect->cpus)
        return hwloc_bitmap_isincluded(suspect->cpus, pass->cpus);
    HWF_EACH(core, facts->topology.cores)
        if ((!own || core == own) && core->cpus && !hwloc_bitmap_intersects(core->cpus, pass->cpus))
            return false;
    return true;
}

bool hwf_has_passed(const struct hwf_facts *facts, const struct hwf_suspect *suspect)
{
    enum hwf_part_type type = hwf_part_of(suspect->subject).type;

    if (!suspect->subject)
        return false;
    if (hwf_is_host_memory(suspect->subject))
        return memory_has_passed(facts, suspect);
    if (type == HWF_PART_CORE || type == HWF_PART_NODE)
        return cores_have_passed(facts, suspect);
    return pass_of(facts, suspect->subject, suspect);
}

static bool is_about(const struct hwf_event *event, const char *code, const char *subject)
{
    return event->kind == HWF_EVENT_FINDING && hwf_text_equal(event->code, code) &&
           hwf_text_equal(event->subject, subject);
}

bool hwf_finding_came_back(const struct hwf_events *log, const char *code, const char *subject)
{
    const struct hwf_event *end = NULL;
    bool came_back = false;

    for (size_t i = 0; log && i < log->events.count; i++) {
        const struct hwf_event *event = &log->events.items[i];

        if (!is_about(event, code, subject))
            continue;
        if (event->severity == HWF_EVENT_INFO)
            end = event;
        else if (end)
            came_back = event->runtime_seconds.value - end->runtime_seconds.value <= HWF_REPEAT_SECONDS;
    }
    return came_back;
}

/* Cores check each other and test the memory, so the host is tested whole. NULL for a part that no test covers. */
static const char *device_for(const char *subject)
{
    enum hwf_part_type type = hwf_part_of(subject).type;

    if (type == HWF_PART_GPU || type == HWF_PART_OPENCL)
        return subject;
    return type == HWF_PART_NODE || type == HWF_PART_NUMA || type == HWF_PART_CORE || type == HWF_PART_CPU ||
                   type == HWF_PART_PACKAGE || (subject && hwf_is_host_memory(subject))
               ? "node"
               : NULL;
}

bool hwf_was_tested_in_boot(const struct hwf_facts *facts, const char *device, const char *boot_id)
{
    HWF_EACH(pass, facts->test.passes)
        if (hwf_text_equal(pass->boot_id, boot_id) && hwf_text_equal(pass->subject, device))
            return true;
    HWF_EACH(failure, facts->test.failures)
        if (hwf_text_equal(failure->boot_id, boot_id) && hwf_text_equal(device_for(failure->subject), device))
            return true;
    return false;
}

static bool may_end_by_test(enum hwf_code code)
{
    return code == HWF_TEST_FAILED || code == HWF_WRONG_RESULT || code == HWF_ECC_UNCORRECTED;
}

static int add_finding(struct hwf_due_tests *due, const struct hwf_facts *facts, const struct hwf_finding *finding)
{
    const char *device = device_for(finding->subject);
    enum hwf_code code = hwf_code_of(finding->code);
    struct hwf_part_details details;

    if (!device || !may_end_by_test(code) || hwf_text_equal(finding->benchmark, HWF_NEEDS_BURN_IN) ||
        !hwf_part_find(hwf_part_of(device), facts, &details))
        return 0;
    if (code == HWF_TEST_FAILED)
        due->seconds = fmax(due->seconds, json_number_value(finding->expected));
    return hwf_strings_add_unique(&due->devices, device);
}

int hwf_due_tests_for_drain(struct hwf_due_tests *due, const struct hwf_resume_input *input, const char *drained_for)
{
    HWF_CLEANUP(hwf_drain_reason_clear) struct hwf_drain_reason reason = {0};

    int r = hwf_drain_reason_parse(drained_for, &reason);
    HWF_EACH(finding, reason.findings) {
        const struct hwf_part_text located = hwf_part_id_locate(input->facts, finding);
        struct hwf_finding now = *finding;

        now.subject = *located.text ? (char *)located.text : finding->subject;
        if (r >= 0 && hwf_code_of(finding->code) != HWF_ECC_UNCORRECTED && hwf_resume_lacks(input, &reason, finding))
            r = add_finding(due, input->facts, &now);
    }
    return r;
}

static bool was_raised_before_boot(const struct hwf_events *log, const struct hwf_finding *finding)
{
    for (size_t i = log->events.count; i-- > 0;) {
        const struct hwf_event *event = &log->events.items[i];

        if (is_about(event, finding->code, finding->subject) &&
            (event->severity == HWF_EVENT_INFO || event->boot.value < log->boot.value))
            return event->severity == HWF_EVENT_CRITICAL;
    }
    return false;
}

static bool is_of_earlier_boot(const struct hwf_facts *facts, const struct hwf_events *log, const char *boot_id,
                               const struct hwf_finding *finding)
{
    HWF_EACH(failure, facts->test.failures)
        if (hwf_code_of(finding->code) == HWF_TEST_FAILED &&
            hwf_is_same_part(failure->subject, failure->part_id, finding->subject, finding->part_id))
            return !hwf_text_equal(failure->boot_id, boot_id);
    return was_raised_before_boot(log, finding);
}

int hwf_due_tests_after_boot(struct hwf_due_tests *due, const struct hwf_facts *facts, const struct hwf_events *log,
                             const char *boot_id)
{
    int r = 0;

    HWF_EACH(finding, facts->health.findings)
        if (r >= 0 && finding->severity == HWF_STATUS_CRITICAL && may_end_by_test(hwf_code_of(finding->code)) &&
            is_of_earlier_boot(facts, log, boot_id, finding))
            r = add_finding(due, facts, finding);

    /* Most such errors end with the reboot, and the test shows whether that has cured the part. */
    HWF_EACH(event, log->events) {
        const char *device = event->kind == HWF_EVENT_ERROR && event->severity == HWF_EVENT_CRITICAL &&
                                     !event->cleared_at.known && event->boot.value == log->boot.value - 1
                                 ? device_for(event->part ? event->part : event->subject)
                                 : NULL;
        if (r >= 0 && device)
            r = hwf_strings_add_unique(&due->devices, device);
    }
    return r;
}
