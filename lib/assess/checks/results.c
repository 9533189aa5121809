/* Whether the benchmarks gave the right answers, and not too long ago. */
#include "assess/checks/check.h"
#include "base/clock.h"
#include "base/text.h"

static bool has_answered_right(const struct hwf_calibration *calibration, const struct hwf_finding *finding)
{
    HWF_EACH(result, calibration->results)
        if (hwf_finding_is_about(finding, result) && result->verified.value)
            return true;
    return false;
}

/* No second measurement is asked for: a chip that errs now and then would pass it, and go back to work. */
void hwf_check_answers(struct hwf_assessment *assessment)
{
    const struct hwf_calibration *calibration = &assessment->facts->calibration;

    HWF_EACH(result, calibration->results)
        if (hwf_result_is_wrong(result) && result->device && result->name)
            hwf_report(assessment,
                       (struct hwf_report){HWF_WRONG_RESULT, HWF_STATUS_CRITICAL, result->device,
                                           json_string("the known answer"), json_string("another answer"),
                                           result->name},
                       "%s on %s computed a wrong answer", result->name, result->device);

    HWF_EACH(finding, *assessment->earlier)
        if (hwf_text_equal(finding->code, hwf_codes[HWF_WRONG_RESULT].name) && finding->subject &&
            !has_answered_right(calibration, finding))
            hwf_keep(assessment, HWF_WRONG_RESULT, finding->subject);
}

/* Results go stale at every new kernel, and a busy node may take weeks to renew them: only their age tells. */
void hwf_check_age(struct hwf_assessment *assessment)
{
    HWF_AUTO_MEASURES struct hwf_measures measures = {0};
    int64_t limit_usec = assessment->settings->stale_after_usec;
    const struct hwf_measure *oldest = NULL;

    if (limit_usec == 0 || assessment->facts->calibration.state == HWF_CALIBRATION_OFF)
        return;
    assessment->failed |= hwf_measures_collect(&assessment->facts->calibration, NULL, &measures) < 0;

    HWF_EACH(measure, measures) {

        /* The others may have been measured once, on request. */
        bool is_renewed = hwf_part_of(measure->result->device).class->kept_fresh && !measure->result->peer;

        if (is_renewed && measure->last.measured_at.known &&
            (!oldest || measure->last.measured_at.usec < oldest->last.measured_at.usec))
            oldest = measure;
    }
    if (!oldest || assessment->now.usec - oldest->last.measured_at.usec <= limit_usec)
        return;

    struct hwf_short_text limit = hwf_format_duration(limit_usec), date = hwf_format_time(oldest->last.measured_at);
    hwf_report(assessment,
               (struct hwf_report){HWF_MEASUREMENTS_STALE, HWF_STATUS_WARNING, "calibration",
                                   json_sprintf("within %s", limit.text), json_string(date.text), oldest->result->name},
               "%s of %s was last measured on %.10s, more than %s ago", oldest->result->name, oldest->result->device,
               date.text, limit.text);
}
