/* Collects what the checks say. */

#include "assess/checks/check.h"
#include "base/text.h"

static int severity_rank(enum hwf_status status)
{
    static const int order[] = {
        [HWF_STATUS_OK] = 0, [HWF_STATUS_WARNING] = 1, [HWF_STATUS_UNKNOWN] = 2, [HWF_STATUS_CRITICAL] = 3};

    return order[status];
}

enum hwf_status hwf_status_worse(enum hwf_status a, enum hwf_status b)
{
    return severity_rank(b) > severity_rank(a) ? b : a;
}

int hwf_findings_add(struct hwf_findings *findings, const struct hwf_finding *finding)
{
    struct hwf_finding *copy = HWF_LIST_ADD(*findings);

    return copy ? hwf_record_fill(&hwf_finding_record, copy, finding) : -ENOMEM;
}

void hwf_findings_clear(struct hwf_findings *findings)
{
    HWF_EACH(finding, *findings)
        hwf_finding_clear(finding);
    free(findings->items);
    *findings = (struct hwf_findings){0};
}

struct hwf_index hwf_findings_index(const struct hwf_findings *findings)
{
    struct hwf_index index = {0};

    for (size_t i = findings->items ? findings->count : 0; i-- > 0;)
        hwf_index_set(&index, findings->items[i].code, findings->items[i].subject, i);
    return index;
}

const struct hwf_finding *hwf_earlier(struct hwf_assessment *assessment, enum hwf_code code, const char *subject)
{
    if (assessment->earlier->count == 0)
        return NULL;
    if (!assessment->earlier_index.positions)
        assessment->earlier_index = hwf_findings_index(assessment->earlier);

    ssize_t position = hwf_index_find(&assessment->earlier_index, hwf_codes[code].name, subject);
    return position < 0 ? NULL : &assessment->earlier->items[position];
}

struct hwf_finding *hwf_found(struct hwf_assessment *assessment, enum hwf_code code, const char *subject)
{
    ssize_t position = hwf_index_find(&assessment->found_index, hwf_codes[code].name, subject);

    return position < 0 ? NULL : &assessment->found.items[position];
}

static const char *basis_of(const struct hwf_assessment *assessment)
{
    if (!assessment->expected)
        return NULL;
    return assessment->expected == assessment->reference ? HWF_BASIS_REFERENCE : HWF_BASIS_BASELINE;
}

static char *action_of(const struct hwf_assessment *assessment, enum hwf_code code)
{
    const char *ending = "";

    if (hwf_text_equal(basis_of(assessment), HWF_BASIS_REFERENCE))
        ending = " If it is meant to be so, give this node another reference, or run 'hwfacts clear' on the finding.";
    else if (hwf_codes[code].may_be_meant)
        ending = " If it is meant to be so, run 'hwfacts baseline accept'.";
    return hwf_text_format("%s%s", hwf_codes[code].action, ending);
}

/* Puts FRESH among the findings, unless one as severe stands there. FRESH is to be cleared either way. */
static struct hwf_finding *add_if_worse(struct hwf_assessment *assessment, struct hwf_finding *fresh)
{
    ssize_t position = hwf_index_find(&assessment->found_index, fresh->code, fresh->subject);
    struct hwf_finding *finding = position < 0 ? HWF_LIST_ADD(assessment->found) : &assessment->found.items[position];

    assessment->failed |= !finding || !fresh->code || !fresh->subject;
    if (!finding || (position >= 0 && severity_rank(finding->severity) >= severity_rank(fresh->severity)))
        return NULL;
    hwf_index_set(&assessment->found_index, fresh->code, fresh->subject, finding - assessment->found.items);
    HWF_SWAP(*finding, *fresh);
    return finding;
}

struct hwf_finding *hwf_report(struct hwf_assessment *assessment, enum hwf_code code, enum hwf_status severity,
                               const char *subject, json_t *expected, json_t *actual, const char *format, ...)
{
    HWF_PRINTABLE_ARGUMENTS(message, format);
    const struct hwf_finding *earlier = hwf_earlier(assessment, code, subject);
    const struct hwf_present_part *part = hwf_present_part(assessment, subject);
    HWF_CLEANUP(hwf_finding_clear)
    struct hwf_finding fresh = {
        .code = strdup(hwf_codes[code].name),
        .severity = severity,
        .subject = strdup(subject),
        .message = HWF_TAKE(message),
        .expected = expected,
        .actual = actual,
        .action = action_of(assessment, code),
        .remedy = hwf_codes[code].remedy,
        .since = earlier ? earlier->since : assessment->now,
        .basis = hwf_text_fact(basis_of(assessment)),
    };

    assessment->failed |= !fresh.message || !fresh.action;
    if (part && hwf_codes[code].belongs != HWF_TO_SUBJECT)
        hwf_name_part(&fresh, part->id || !earlier ? part->id : earlier->part_id, part->baseline_address);
    return add_if_worse(assessment, &fresh);
}

enum hwf_status hwf_critical_after_boot(struct hwf_assessment *assessment, enum hwf_code code, const char *subject)
{
    const struct hwf_finding *earlier = hwf_earlier(assessment, code, subject);

    return hwf_may_still_come(assessment) && !(earlier && earlier->severity == HWF_STATUS_CRITICAL)
               ? HWF_STATUS_WARNING
               : HWF_STATUS_CRITICAL;
}

bool hwf_may_still_come(const struct hwf_assessment *assessment)
{
    bool has_come = assessment->expected && assessment->expected == assessment->baseline &&
                    hwf_baseline_is_of_this_boot(assessment->baseline, assessment->readings);

    return assessment->booting && !has_come;
}

void hwf_keep(struct hwf_assessment *assessment, enum hwf_code code, const char *subject)
{
    const struct hwf_finding *earlier = hwf_earlier(assessment, code, subject);

    if (earlier && earlier->subject)
        hwf_index_set(&assessment->kept, earlier->code, subject, earlier - assessment->earlier->items);
}

void hwf_keep_part(struct hwf_assessment *assessment, const char *subject)
{
    for (enum hwf_code code = 0; code < HWF_CODES; code++)
        hwf_keep(assessment, code, subject);
}

void hwf_keep_parts(struct hwf_assessment *assessment, enum hwf_part_type type)
{
    HWF_EACH(finding, *assessment->earlier)
        if (hwf_part_of(finding->subject).type == type)
            hwf_keep_part(assessment, finding->subject);
}

bool hwf_keep_if_unexplainable(struct hwf_assessment *assessment, enum hwf_code code, const char *subject,
                               int64_t actual)
{
    const struct hwf_finding *earlier = hwf_earlier(assessment, code, subject);

    if (!assessment->readings->has_gaps || !earlier || json_integer_value(earlier->actual) != actual)
        return false;
    hwf_keep(assessment, code, subject);
    return true;
}

void hwf_keep_critical(struct hwf_assessment *assessment, enum hwf_code code)
{
    HWF_EACH(finding, *assessment->earlier)
        if (finding->severity == HWF_STATUS_CRITICAL && hwf_text_equal(finding->code, hwf_codes[code].name))
            hwf_keep(assessment, code, finding->subject);
}

enum hwf_code hwf_code_of(const char *name)
{
    enum hwf_code code = 0;

    while (code < HWF_CODES && !hwf_text_equal(hwf_codes[code].name, name))
        code++;
    return code;
}

static int compare_findings(const void *first, const void *second)
{
    const struct hwf_finding *a = first, *b = second;

    if (a->severity != b->severity)
        return severity_rank(b->severity) - severity_rank(a->severity);
    return strcmp(a->code, b->code) != 0 ? (int)hwf_code_of(a->code) - (int)hwf_code_of(b->code)
                                         : strverscmp(a->subject, b->subject);
}

void hwf_findings_sort(struct hwf_findings *findings)
{
    HWF_LIST_SORT(*findings, compare_findings);
}

/* A measured figure differs at every look, and is still the same fault. */
static bool is_same_occurrence(const struct hwf_finding *earlier, const struct hwf_finding *finding)
{
    return severity_rank(finding->severity) <= severity_rank(earlier->severity) &&
           hwf_text_equal(earlier->occurrence, finding->occurrence) &&
           (finding->occurrence || json_is_real(finding->actual) || json_equal(earlier->actual, finding->actual));
}

static void inherit_clearing(struct hwf_assessment *assessment)
{
    HWF_EACH(finding, assessment->found) {
        const struct hwf_finding *earlier = hwf_earlier(assessment, hwf_code_of(finding->code), finding->subject);

        if (earlier && is_same_occurrence(earlier, finding))
            finding->cleared_at = earlier->cleared_at;
    }
}

static bool is_kept(struct hwf_assessment *assessment, const struct hwf_finding *finding)
{
    if (hwf_text_equal(finding->basis, HWF_BASIS_REFERENCE) && assessment->reference_is_away)
        return true;
    if (hwf_text_equal(finding->basis, HWF_BASIS_BASELINE) && !assessment->baseline)
        return true;
    return hwf_index_find(&assessment->kept, finding->code, finding->subject) == finding - assessment->earlier->items;
}

static void carry_over(struct hwf_assessment *assessment, const struct hwf_finding *earlier)
{
    HWF_CLEANUP(hwf_finding_clear) struct hwf_finding copy = {0};

    assessment->failed |= hwf_record_fill(&hwf_finding_record, &copy, earlier) < 0;
    add_if_worse(assessment, &copy);
}

int hwf_assessment_run(struct hwf_assessment *assessment)
{
    const struct hwf_facts *facts = assessment->facts;

    assessment->booting = hwf_is_booting(assessment->readings, assessment->settings->boot_time_usec);
    if ((assessment->baseline &&
         hwf_pairs_make(assessment->baseline, &facts->gpus, &facts->devices, &assessment->baseline_pairs) < 0) ||
        (assessment->reference &&
         hwf_pairs_make(assessment->reference, &facts->gpus, &facts->devices, &assessment->reference_pairs) < 0))
        return -ENOMEM;

    hwf_follow_parts(assessment);
    assessment->earlier = &assessment->followed;
    hwf_index_clear(&assessment->earlier_index);
    hwf_run_checks(assessment);

    inherit_clearing(assessment);
    HWF_EACH(finding, *assessment->earlier)
        if (is_kept(assessment, finding))
            carry_over(assessment, finding);
    HWF_EACH(finding, assessment->of_absent_parts)
        carry_over(assessment, finding);
    if (assessment->failed || assessment->found_index.failed || assessment->earlier_index.failed ||
        assessment->kept.failed || assessment->present.index.failed)
        return -ENOMEM;
    assessment->found.known = true;
    hwf_findings_sort(&assessment->found);
    return 0;
}

void hwf_assessment_clear(struct hwf_assessment *assessment)
{
    hwf_findings_clear(&assessment->found);
    hwf_findings_clear(&assessment->followed);
    hwf_findings_clear(&assessment->of_absent_parts);
    hwf_pairs_clear(&assessment->baseline_pairs);
    hwf_pairs_clear(&assessment->reference_pairs);
    hwf_index_clear(&assessment->present.index);
    free(assessment->present.list.items);
    hwf_index_clear(&assessment->found_index);
    hwf_index_clear(&assessment->earlier_index);
    hwf_index_clear(&assessment->kept);
    hwf_index_clear(&assessment->judged);
    hwf_index_clear(&assessment->unconfirmed_index);
    hwf_strings_clear(&assessment->unconfirmed);
    json_decref(assessment->error_counts);
    free(assessment->rechecks.items);
}
