/* Collects what the checks say. */
#include <fnmatch.h>

#include "assess/checks/check.h"
#include "base/text.h"

static int gravity(enum hwf_status status)
{
    static const int order[] = {
        [HWF_STATUS_OK] = 0, [HWF_STATUS_WARNING] = 1, [HWF_STATUS_UNKNOWN] = 2, [HWF_STATUS_CRITICAL] = 3};

    return order[status];
}

enum hwf_status hwf_status_worse(enum hwf_status a, enum hwf_status b)
{
    return gravity(b) > gravity(a) ? b : a;
}

bool hwf_finding_is_about(const struct hwf_finding *finding, const struct hwf_result *result)
{
    return hwf_text_equal(finding->subject, result->device) && hwf_text_equal(finding->benchmark, result->name);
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

static struct hwf_finding *find(const struct hwf_findings *findings, const char *code, const char *subject)
{
    HWF_EACH(finding, *findings)
        if (hwf_text_equal(finding->code, code) && hwf_text_equal(finding->subject, subject))
            return finding;
    return NULL;
}

const struct hwf_finding *hwf_earlier(const struct hwf_assessment *assessment, enum hwf_code code, const char *subject)
{
    return find(assessment->earlier, hwf_codes[code].name, subject);
}

/* A wrong reference must not drain every node that it was copied to. */
static enum hwf_status trusted_severity(const struct hwf_assessment *assessment, enum hwf_status severity)
{
    bool is_doubtful = assessment->expected && assessment->expected == assessment->reference &&
                       !hwf_reference_fits(assessment->reference, assessment->facts);

    return is_doubtful && severity == HWF_STATUS_CRITICAL ? HWF_STATUS_WARNING : severity;
}

void hwf_report(struct hwf_assessment *assessment, struct hwf_report report, const char *format, ...)
{
    HWF_AUTO_JSON json_t *expected = report.expected;
    HWF_AUTO_JSON json_t *actual = report.actual;
    HWF_AUTO_BUFFER struct hwf_buffer message = {0};
    const struct hwf_code_row *code = &hwf_codes[report.code];
    const struct hwf_finding *earlier = hwf_earlier(assessment, report.code, report.subject);
    enum hwf_status severity = trusted_severity(assessment, report.severity);
    va_list arguments;

    struct hwf_finding *finding = find(&assessment->found, code->name, report.subject);
    if (finding && gravity(finding->severity) >= gravity(severity))
        return;
    if (!finding && !(finding = HWF_LIST_ADD(assessment->found))) {
        assessment->failed = true;
        return;
    }
    va_start(arguments, format);
    hwf_buffer_vprintf(&message, format, arguments);
    va_end(arguments);

    hwf_finding_clear(finding);
    *finding = (struct hwf_finding){
        .code = strdup(code->name),
        .severity = severity,
        .subject = strdup(report.subject),
        .benchmark = hwf_text_fact(report.benchmark),
        .message = hwf_text_printable(hwf_buffer_text(&message)),
        .expected = HWF_TAKE(expected),
        .actual = HWF_TAKE(actual),
        .action = strdup(code->action),
        .since = earlier ? earlier->since : assessment->now,
    };
    assessment->failed |=
        message.failed || !finding->code || !finding->subject || !finding->message || !finding->action;
}

void hwf_keep(struct hwf_assessment *assessment, enum hwf_code code, const char *subject)
{
    HWF_EACH(finding, *assessment->earlier)
        if (hwf_text_equal(finding->code, hwf_codes[code].name) && finding->subject &&
            fnmatch(subject, finding->subject, 0) == 0 && !find(&assessment->kept, finding->code, finding->subject))
            assessment->failed |= hwf_findings_add(&assessment->kept, finding) < 0;
}

static int place_of(const char *code)
{
    int place = 0;

    while (place < HWF_CODES && strcmp(hwf_codes[place].name, code) != 0)
        place++;
    return place;
}

static int compare_findings(const void *first, const void *second)
{
    const struct hwf_finding *a = first, *b = second;

    if (a->severity != b->severity)
        return gravity(b->severity) - gravity(a->severity);
    return strcmp(a->code, b->code) != 0 ? place_of(a->code) - place_of(b->code) : strverscmp(a->subject, b->subject);
}

int hwf_assessment_run(struct hwf_assessment *assessment)
{
    hwf_run_checks(assessment);

    HWF_EACH(kept, assessment->kept)
        if (!find(&assessment->found, kept->code, kept->subject))
            assessment->failed |= hwf_findings_add(&assessment->found, kept) < 0;
    if (assessment->failed)
        return -ENOMEM;
    assessment->found.known = true;
    HWF_LIST_SORT(assessment->found, compare_findings);
    return 0;
}

void hwf_assessment_clear(struct hwf_assessment *assessment)
{
    hwf_findings_clear(&assessment->found);
    hwf_findings_clear(&assessment->kept);
    hwf_strings_clear(&assessment->unconfirmed);
    free(assessment->rechecks.items);
}
