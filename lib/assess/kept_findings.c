/* Findings last across restarts, because some faults show only under load, or to a probe that has yet to answer. */
#include "assess/checker_state.h"
#include "base/text.h"

static const struct hwf_field findings_state_fields[] = {
    HWF_FIELD(hwf_findings_state, baseline_taken_at, "Which baseline was in force."),
    HWF_RECORDS(hwf_findings_state, findings, hwf_finding, "Faults of the machine, silenced or not."),
    {0},
};
HWF_DEFINE_RECORD(hwf_findings_state, "FindingsState", findings_state_fields);

const struct hwf_state_file hwf_findings_file = {"findings", 1, &hwf_findings_state_record};

static void read_if_changed(struct hwf_kept_findings *kept)
{
    struct hwf_findings_state read = {0};
    struct hwf_error error;

    if (!hwf_keeper_is_behind(&kept->keeper) || kept->keeper.unsaved)
        return;
    int r = hwf_store_read(kept->keeper.store, &hwf_findings_file, &read, &error);
    if (r >= 0) {
        hwf_findings_state_clear(&kept->value);
        kept->value = read;
        return;
    }
    if (r != -ENOENT && !kept->keeper.failing)
        hwf_log(kept->keeper.log, LOG_WARNING, "%s; earlier findings are forgotten", error.message);
    kept->keeper.unsaved = r != -ENOENT || kept->value.findings.count > 0;
}

void hwf_kept_findings_update(struct hwf_kept_findings *kept, const struct hwf_baseline *baseline)
{
    read_if_changed(kept);
    if (!baseline || kept->value.baseline_taken_at.usec == baseline->taken_at.usec)
        return;

    if (kept->value.baseline_taken_at.known || baseline->accepted) {
        kept->keeper.unsaved |= kept->value.findings.count > 0;
        hwf_findings_clear(&kept->value.findings);
    }
    kept->value.baseline_taken_at = baseline->taken_at;
}

static bool holds(const struct hwf_findings *findings, const struct hwf_finding *wanted)
{
    HWF_EACH(finding, *findings)
        if (hwf_text_equal(finding->code, wanted->code) && hwf_text_equal(finding->subject, wanted->subject))
            return true;
    return false;
}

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

int hwf_kept_findings_replace(struct hwf_kept_findings *kept, struct hwf_findings *findings, struct hwf_time now)
{
    HWF_CLEANUP(hwf_findings_state_clear) struct hwf_findings_state before = {0};
    HWF_CLEANUP(hwf_findings_state_clear) struct hwf_findings_state after = {0};

    if (copy_lasting(&kept->value, &before) < 0)
        return -ENOMEM;
    log_changes(kept->keeper.log, &kept->value.findings, findings);
    hwf_findings_clear(&kept->value.findings);
    kept->value.findings = *findings;
    *findings = (struct hwf_findings){0};

    if (copy_lasting(&kept->value, &after) < 0)
        return -ENOMEM;
    kept->keeper.unsaved |= !hwf_record_equal(&hwf_findings_state_record, &before, &after);
    if (kept->keeper.unsaved && hwf_keeper_lock(&kept->keeper, now)) {
        hwf_keeper_save(&kept->keeper, &after);
        hwf_keeper_unlock(&kept->keeper);
    }
    return 0;
}
