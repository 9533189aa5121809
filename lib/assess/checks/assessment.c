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

    for (size_t i = findings->count; i-- > 0;)
        hwf_index_set(&index, findings->items[i].code, findings->items[i].subject, i);
    return index;
}

const struct hwf_finding *hwf_earlier(struct hwf_assessment *assessment, enum hwf_code code, const char *subject)
{
    if (!assessment->earlier_index.positions)
        assessment->earlier_index = hwf_findings_index(assessment->earlier);

    ssize_t position = hwf_index_find(&assessment->earlier_index, hwf_codes[code].name, subject);
    return position < 0 ? NULL : &assessment->earlier->items[position];
}

/* A wrong reference must not drain every node that it was copied to. */
static enum hwf_status trusted_severity(const struct hwf_assessment *assessment, enum hwf_status severity)
{
    bool is_other_model = assessment->expected && assessment->expected == assessment->reference &&
                          !hwf_reference_fits(assessment->reference, assessment->facts);

    return is_other_model && severity == HWF_STATUS_CRITICAL ? HWF_STATUS_WARNING : severity;
}

struct hwf_finding *hwf_report(struct hwf_assessment *assessment, enum hwf_code code, enum hwf_status severity,
                               const char *subject, json_t *expected, json_t *actual, const char *format, ...)
{
    HWF_PRINTABLE_ARGUMENTS(message, format);
    const struct hwf_finding *earlier = hwf_earlier(assessment, code, subject);
    HWF_CLEANUP(hwf_finding_clear)
    struct hwf_finding fresh = {
        .code = strdup(hwf_codes[code].name),
        .severity = trusted_severity(assessment, severity),
        .subject = strdup(subject),
        .message = HWF_TAKE(message),
        .expected = expected,
        .actual = actual,
        .action = strdup(hwf_codes[code].action),
        .since = earlier ? earlier->since : assessment->now,
    };
    ssize_t position = hwf_index_find(&assessment->found_index, fresh.code, subject);
    struct hwf_finding *finding = position < 0 ? HWF_LIST_ADD(assessment->found) : &assessment->found.items[position];

    assessment->failed |= !finding || !fresh.code || !fresh.subject || !fresh.message || !fresh.action;
    if (!finding || (position >= 0 && severity_rank(finding->severity) >= severity_rank(fresh.severity)))
        return NULL;
    hwf_index_set(&assessment->found_index, fresh.code, subject, finding - assessment->found.items);
    HWF_SWAP(*finding, fresh);
    return finding;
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

static int code_rank(const char *code)
{
    int rank = 0;

    while (rank < HWF_CODES && strcmp(hwf_codes[rank].name, code) != 0)
        rank++;
    return rank;
}

static int compare_findings(const void *first, const void *second)
{
    const struct hwf_finding *a = first, *b = second;

    if (a->severity != b->severity)
        return severity_rank(b->severity) - severity_rank(a->severity);
    return strcmp(a->code, b->code) != 0 ? code_rank(a->code) - code_rank(b->code) : strverscmp(a->subject, b->subject);
}

int hwf_assessment_run(struct hwf_assessment *assessment)
{
    /* The caller may have replaced EARLIER since its own reports. */
    hwf_index_clear(&assessment->earlier_index);
    hwf_run_checks(assessment);

    HWF_EACH(finding, *assessment->earlier)
        if (hwf_index_find(&assessment->kept, finding->code, finding->subject) ==
                finding - assessment->earlier->items &&
            hwf_index_find(&assessment->found_index, finding->code, finding->subject) < 0)
            assessment->failed |= hwf_findings_add(&assessment->found, finding) < 0;
    if (assessment->failed || assessment->found_index.failed || assessment->earlier_index.failed ||
        assessment->kept.failed)
        return -ENOMEM;
    assessment->found.known = true;
    HWF_LIST_SORT(assessment->found, compare_findings);
    return 0;
}

void hwf_assessment_clear(struct hwf_assessment *assessment)
{
    hwf_findings_clear(&assessment->found);
    hwf_index_clear(&assessment->found_index);
    hwf_index_clear(&assessment->earlier_index);
    hwf_index_clear(&assessment->kept);
    hwf_index_clear(&assessment->unconfirmed_index);
    hwf_strings_clear(&assessment->unconfirmed);
    free(assessment->rechecks.items);
}
