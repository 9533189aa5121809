#include "assess/resume.h"

#include "assess/checks/check.h"
#include "assess/drain_reason.h"
#include "assess/evidence.h"
#include "base/text.h"

/* The state remembers only so many findings at once. */
#define MAX_COUNTED 256
/* Usable memory differs by less than this share from boot to boot. */
#define BOOT_VARIATION 0.001

HWF_DEFINE_RECORD(hwf_resume, "Resume") = {
    HWF_ENUM(hwf_resume, status, hwf_status_names, "As in /health."),
    HWF_FIELD(hwf_resume, reason,
              "While the status is critical, what to drain the node for: the critical findings, and those of the old "
              "reason that are not shown to have ended."),
    HWF_FIELD(hwf_resume, resume, "Whether the node may be in service."),
    HWF_FIELD(hwf_resume, waits_for, "Else what it waits for, in words, apart from the end of its critical findings."),
    {0},
};

static bool was_accepted(const struct hwf_health *health)
{
    return hwf_strings_contain(&health->remembered, "*");
}

/* What an operator has cleared may be a pattern. */
static bool is_remembered(const struct hwf_health *health, const struct hwf_finding *finding)
{
    HWF_EACH(name, health->remembered)
        if (hwf_pattern_matches(*name, finding))
            return true;
    return was_accepted(health);
}

const char *hwf_resume_lacks(const struct hwf_resume_input *input, const struct hwf_drain_reason *reason,
                             const struct hwf_finding *finding)
{
    struct hwf_finding critical = *finding;

    critical.severity = HWF_STATUS_CRITICAL;
    if (is_remembered(&input->facts->health, finding) || hwf_is_silenced(&input->settings->silence, finding) ||
        hwf_configured_severity(input->settings, &critical) != HWF_STATUS_CRITICAL)
        return NULL;
    return hwf_evidence_lacking(input, finding, &reason->findings);
}

/* Findings that the reason only counts are known to a state that was there when it was written. */
static bool knows_the_unnamed(const struct hwf_health *health, const struct hwf_drain_reason *reason)
{
    if (was_accepted(health) || (!reason->incomplete && reason->unnamed == 0))
        return true;
    HWF_EACH(finding, reason->findings)
        if (!is_remembered(health, finding))
            return false;
    return !reason->incomplete &&
           (reason->counts_warnings ||
            health->remembered.count >= HWF_MIN(reason->findings.count + (uint64_t)reason->unnamed, MAX_COUNTED));
}

/*
 * A baseline that was taken after one CPU or module was lost notices a second loss under the same name. The end of that
 * finding must not pass for the end of the first.
 */
static bool expects_less(const struct hwf_finding *fresh, const struct hwf_finding *old)
{
    return hwf_part_of(old->subject).type == HWF_PART_OTHER && hwf_text_equal(fresh->basis, HWF_BASIS_BASELINE) &&
           json_number_value(fresh->expected) < (1 - BOOT_VARIATION) * json_number_value(old->expected);
}

/* The old reason is all that is left of a finding whose state was lost, so a new reason must not drop it. */
static int write_reason(const struct hwf_resume_input *input, const struct hwf_drain_reason *old, char **ret)
{
    const struct hwf_health *health = &input->facts->health;
    HWF_CLEANUP(hwf_drain_reason_clear)
    struct hwf_drain_reason fresh = {.incomplete = !knows_the_unnamed(health, old)};
    HWF_AUTO_BUFFER struct hwf_buffer text = {0};

    HWF_EACH(finding, health->findings)
        if (finding->severity == HWF_STATUS_CRITICAL && hwf_evidence_note(input->facts, finding, &fresh.findings) < 0)
            return -ENOMEM;

    size_t present = fresh.findings.count;
    HWF_AUTO_INDEX struct hwf_index index = hwf_findings_index(&fresh.findings);
    HWF_EACH(finding, old->findings) {
        ssize_t position = hwf_index_find(&index, finding->code, finding->subject);

        if (position >= 0 && (size_t)position < present)
            fresh.incomplete |= !was_accepted(health) && expects_less(&fresh.findings.items[position], finding);
        else if (hwf_resume_lacks(input, old, finding) && hwf_findings_add(&fresh.findings, finding) < 0)
            return -ENOMEM;
    }
    hwf_drain_reason_write(&fresh, present, &text);
    *ret = hwf_buffer_take(&text);
    return *ret ? 0 : -ENOMEM;
}

HWF_PRINTF(2, 3) static int wait_for(struct hwf_resume *resume, const char *format, ...)
{
    HWF_PRINTABLE_ARGUMENTS(text, format);

    return text ? hwf_strings_add(&resume->waits_for, text) : -ENOMEM;
}

static int wait_for_evidence(const struct hwf_resume_input *input, const struct hwf_drain_reason *reason,
                             struct hwf_resume *resume)
{
    const struct hwf_health *health = &input->facts->health;
    int r = 0;

    if (!health->may_resume)
        r |= wait_for(resume, "an operator, since the configuration has 'resume = no'");
    if (health->booting)
        r |= wait_for(resume, "the end of the time that drivers and links have after a boot");
    if (input->facts->test.outcome == HWF_RUN_RUNNING)
        r |= wait_for(resume, "the end of the test that is running");
    HWF_EACH(finding, reason->findings) {
        const char *words = hwf_resume_lacks(input, reason, finding);

        if (words)
            r |= wait_for(resume, "%s%s'hwfacts clear %s:%s'%s", words, *words ? ", or " : "", finding->code,
                          finding->subject, *words ? "" : ", since the state that held it is lost");
    }
    if (!knows_the_unnamed(health, reason))
        r |= wait_for(resume, "'hwfacts baseline accept', since the reason does not name every finding");
    return r < 0 ? -ENOMEM : 0;
}

int hwf_resume_judge(const struct hwf_resume_input *input, const char *drained_for, struct hwf_resume *ret,
                     struct hwf_error *error)
{
    const struct hwf_health *health = &input->facts->health;
    HWF_CLEANUP(hwf_drain_reason_clear) struct hwf_drain_reason reason = {0};

    if (drained_for && strlen(drained_for) > HWF_DRAIN_REASON_LIMIT)
        return HWF_FAIL(error, -EINVAL, "the reason is longer than the limit of %d bytes, so hwfacts did not write it",
                        HWF_DRAIN_REASON_LIMIT);
    int r = hwf_drain_reason_parse(drained_for ? drained_for : "", &reason);

    ret->status = health->status;
    ret->waits_for.known = true;
    if (r >= 0 && health->status == HWF_STATUS_CRITICAL)
        r = write_reason(input, &reason, &ret->reason);
    HWF_EACH(finding, health->findings)
        if (r >= 0 && finding->severity == HWF_STATUS_UNKNOWN)
            r = wait_for(ret, "the end of %s:%s: %s", finding->code, finding->subject,
                         finding->message ? finding->message : "");
    if (r >= 0 && (reason.findings.count > 0 || reason.incomplete))
        r = wait_for_evidence(input, &reason, ret);
    ret->resume =
        (health->status == HWF_STATUS_OK || health->status == HWF_STATUS_WARNING) && ret->waits_for.count == 0;
    return r < 0 ? HWF_NO_MEMORY(error) : 0;
}
