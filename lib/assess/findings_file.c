#include "assess/findings_file.h"
#include "base/text.h"

/* Far more than one reason for a drain can name. */
#define MAX_REMEMBERED 512

HWF_DEFINE_RECORD(hwf_findings_state, "FindingsState") = {
    HWF_FIELD(hwf_findings_state, baseline_taken_at, "Which baseline was in force."),
    HWF_RECORDS(hwf_findings_state, findings, hwf_finding, "Faults of the machine, silenced or not."),
    HWF_FIELD(hwf_findings_state, remembered, "Each CODE:SUBJECT that has been critical, the latest last."),
    HWF_FIELD(hwf_findings_state, error_counts, "The uncorrected errors in each GPU's life when it was last seen."),
    {0},
};

const struct hwf_state_format hwf_findings_format = {"findings", 1, &hwf_findings_state_record};

/* What hwfacts could not tell is no fact about the machine, and would cost a write at every start. */
static int copy_lasting(const struct hwf_findings_state *state, struct hwf_findings_state *ret)
{
    const struct hwf_findings_state rest = {.baseline_taken_at = state->baseline_taken_at,
                                            .remembered = state->remembered,
                                            .error_counts = state->error_counts};

    if (hwf_record_fill(&hwf_findings_state_record, ret, &rest) < 0)
        return -ENOMEM;
    ret->findings.known = true;
    HWF_EACH(finding, state->findings)
        if (finding->severity != HWF_STATUS_UNKNOWN && hwf_findings_add(&ret->findings, finding) < 0)
            return -ENOMEM;
    return 0;
}

static bool is_empty(const struct hwf_findings_state *state)
{
    return state->findings.count + state->remembered.count + json_object_size(state->error_counts) == 0;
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
    if (code != -ENOENT || !is_empty(&file->lasting))
        hwf_state_save(&file->file);
}

/* Accepting does not change the reference. A wrong answer stays among the results, so it is marked instead. */
static void accept_findings(struct hwf_findings *findings, const struct hwf_baseline *baseline)
{
    size_t count = 0;

    HWF_EACH(finding, *findings) {
        enum hwf_code code = hwf_code_of(finding->code);
        bool is_result = code == HWF_WRONG_RESULT || code == HWF_PEER_COPY_FAILED || code == HWF_TEST_FAILED;

        if (is_result && baseline->accepted && !finding->cleared_at.known)
            finding->cleared_at = baseline->taken_at;
        if (is_result || finding->cleared_at.known || hwf_text_equal(finding->basis, HWF_BASIS_REFERENCE) ||
            (!baseline->accepted && !finding->basis))
            findings->items[count++] = *finding;
        else
            hwf_finding_clear(finding);
    }
    findings->count = count;
}

/*
 * A baseline that hwfacts took by itself, after the old one was lost, knows nothing of what is missing. So those
 * findings go, and are forgotten too: nobody has seen them end.
 */
static void forget_compared(struct hwf_findings_state *state)
{
    HWF_EACH(finding, state->findings)
        if (hwf_text_equal(finding->basis, HWF_BASIS_BASELINE))
            hwf_strings_clear(&state->remembered);
}

void hwf_findings_file_follow(struct hwf_findings_file *file, const struct hwf_baseline *baseline)
{
    if (!baseline || file->value.baseline_taken_at.usec == baseline->taken_at.usec)
        return;
    if (!baseline->accepted)
        forget_compared(&file->value);
    accept_findings(&file->value.findings, baseline);
    if (baseline->accepted && file->value.baseline_taken_at.known)
        hwf_strings_add_unique(&file->value.remembered, "*");
    file->value.baseline_taken_at = baseline->taken_at;
}

static bool is_worth_logging(const struct hwf_finding *finding, struct hwf_index *others)
{
    return finding->code && finding->subject && hwf_code_of(finding->code) != HWF_PROBE_PENDING &&
           hwf_index_find(others, finding->code, finding->subject) < 0;
}

static void log_changes(const struct hwf_log *log, const struct hwf_findings *before, const struct hwf_findings *after)
{
    HWF_AUTO_INDEX struct hwf_index were = hwf_findings_index(before), are = hwf_findings_index(after);

    HWF_EACH(finding, *after)
        if (is_worth_logging(finding, &were))
            hwf_log(log, LOG_INFO, "found %s:%s (%s): %s", finding->code, finding->subject,
                    hwf_status_names[finding->severity], finding->message);
    HWF_EACH(finding, *before)
        if (is_worth_logging(finding, &are))
            hwf_log(log, LOG_INFO, "%s:%s has cleared", finding->code, finding->subject);
}

static int remember(struct hwf_strings *remembered, const char *code, const char *subject)
{
    HWF_AUTO_FREE char *name = hwf_text_format("%s%s%s", code, subject ? ":" : "", subject ? subject : "");

    if (!name || hwf_strings_add_unique(remembered, name) < 0)
        return -ENOMEM;
    if (remembered->count > MAX_REMEMBERED) {
        free(remembered->items[0]);
        memmove(remembered->items, remembered->items + 1, --remembered->count * sizeof *remembered->items);
    }
    return 0;
}

static int remember_critical(struct hwf_strings *remembered, const struct hwf_findings *findings,
                             const struct hwf_health_settings *settings)
{
    for (size_t i = 0; i < HWF_MIN(findings->count, MAX_REMEMBERED / 2); i++) {
        const struct hwf_finding *finding = &findings->items[i];

        if (finding->code && finding->subject && hwf_configured_severity(settings, finding) == HWF_STATUS_CRITICAL &&
            remember(remembered, finding->code, finding->subject) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int save_if_changed(struct hwf_findings_file *file)
{
    HWF_CLEANUP(hwf_findings_state_clear) struct hwf_findings_state lasting = {0};

    if (copy_lasting(&file->value, &lasting) < 0)
        return -ENOMEM;
    HWF_SWAP(file->lasting, lasting);
    if (!(is_empty(&lasting) && is_empty(&file->lasting)) &&
        !hwf_record_equal(&hwf_findings_state_record, &lasting, &file->lasting))
        hwf_state_save(&file->file);
    return 0;
}

int hwf_findings_file_replace(struct hwf_findings_file *file, struct hwf_assessment *assessment)
{
    struct hwf_findings *findings = &file->value.findings;

    /* The earlier ones too, since the first release kept no such list. */
    if (remember_critical(&file->value.remembered, findings, assessment->settings) < 0 ||
        remember_critical(&file->value.remembered, &assessment->found, assessment->settings) < 0)
        return -ENOMEM;
    log_changes(file->file.log, findings, &assessment->found);
    HWF_SWAP(*findings, assessment->found);
    HWF_SWAP(file->value.error_counts, assessment->error_counts);
    return save_if_changed(file);
}

int hwf_findings_file_clear(struct hwf_findings_file *file, const char *pattern, struct hwf_time now,
                            struct hwf_error *error)
{
    const struct hwf_finding *unknown = NULL;
    int count = 0;

    HWF_EACH(finding, file->value.findings) {
        if (!finding->code || !finding->subject || !hwf_pattern_matches(pattern, finding))
            continue;
        if (finding->severity == HWF_STATUS_UNKNOWN) {
            unknown = finding;
            continue;
        }
        finding->cleared_at = now;
        count++;
    }
    if (unknown && count == 0)
        return HWF_FAIL(error, -EINVAL, "%s says that hwfacts cannot tell, so there is nothing to clear. %s",
                        unknown->code, unknown->action);
    /* The node may have been drained for it before its state was lost. */
    if (remember(&file->value.remembered, pattern, NULL) < 0 || save_if_changed(file) < 0)
        return HWF_NO_MEMORY(error);
    return count;
}
