#include "assess/findings_file.h"
#include "base/text.h"

HWF_DEFINE_RECORD(hwf_findings_state, "FindingsState") = {
    HWF_FIELD(hwf_findings_state, baseline_taken_at, "Which baseline was in force."),
    HWF_RECORDS(hwf_findings_state, findings, hwf_finding, "Faults of the machine, silenced or not."),
    {0},
};

const struct hwf_state_format hwf_findings_format = {"findings", 1, &hwf_findings_state_record};

/* What hwfacts could not tell is no fact about the machine, and would cost a write at every start. */
static int copy_lasting(const struct hwf_findings_state *state, struct hwf_findings_state *ret)
{
    ret->baseline_taken_at = state->baseline_taken_at;
    ret->findings.known = true;
    HWF_EACH(finding, state->findings)
        if (finding->severity != HWF_STATUS_UNKNOWN && hwf_findings_add(&ret->findings, finding) < 0)
            return -ENOMEM;
    return 0;
}

void hwf_findings_file_load(struct hwf_findings_file *file, struct hwf_findings_state *read, int code,
                            const struct hwf_error *error)
{
    /* Ours are newer than the file's, unless they were found without knowing of those. */
    if (code >= 0 && (!file->file.unsaved || !file->was_read)) {
        HWF_SWAP(file->value, *read);
        hwf_findings_state_clear(&file->lasting);
        copy_lasting(&file->value, &file->lasting);
        file->file.unsaved = false;
    }
    file->was_read = true;
    if (code >= 0 || file->file.unsaved)
        return;
    if (code != -ENOENT)
        hwf_log(file->file.log, LOG_WARNING, "%s; earlier findings are forgotten", error->message);
    if (code != -ENOENT || file->lasting.findings.count > 0)
        hwf_state_save(&file->file);
}

void hwf_findings_file_follow(struct hwf_findings_file *file, const struct hwf_baseline *baseline)
{
    if (!baseline || file->value.baseline_taken_at.usec == baseline->taken_at.usec)
        return;
    if (file->value.baseline_taken_at.known || baseline->accepted)
        hwf_findings_clear(&file->value.findings);
    file->value.baseline_taken_at = baseline->taken_at;
}

static bool holds(const struct hwf_findings *findings, const struct hwf_finding *wanted)
{
    HWF_EACH(finding, *findings)
        if (hwf_text_equal(finding->code, wanted->code) && hwf_text_equal(finding->subject, wanted->subject))
            return true;
    return false;
}

static void log_changes(const struct hwf_log *log, const struct hwf_findings *before, const struct hwf_findings *after)
{
    HWF_EACH(finding, *after)
        if (!holds(before, finding) && strcmp(finding->code, hwf_codes[HWF_PROBE_PENDING].name) != 0)
            hwf_log(log, LOG_INFO, "found %s:%s (%s): %s", finding->code, finding->subject,
                    hwf_status_names[finding->severity], finding->message);
    HWF_EACH(finding, *before)
        if (!holds(after, finding) && finding->code && finding->subject &&
            strcmp(finding->code, hwf_codes[HWF_PROBE_PENDING].name) != 0)
            hwf_log(log, LOG_INFO, "%s:%s has cleared", finding->code, finding->subject);
}

int hwf_findings_file_replace(struct hwf_findings_file *file, struct hwf_findings *findings)
{
    HWF_CLEANUP(hwf_findings_state_clear) struct hwf_findings_state lasting = {0};

    log_changes(file->file.log, &file->value.findings, findings);
    HWF_SWAP(file->value.findings, *findings);
    if (copy_lasting(&file->value, &lasting) < 0)
        return -ENOMEM;
    HWF_SWAP(file->lasting, lasting);
    if (lasting.findings.count + file->lasting.findings.count > 0 &&
        !hwf_record_equal(&hwf_findings_state_record, &lasting, &file->lasting))
        hwf_state_save(&file->file);
    return 0;
}
