#include "assess/health.h"

#include <syslog.h>

#include "assess/advice.h"
#include "assess/baseline_file.h"
#include "assess/class.h"
#include "assess/findings_file.h"
#include "assess/references.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "model/peak.h"

const struct hwf_setting hwf_health_settings_table[] = {
    {"class", HWF_SETTING_TEXT, offsetof(struct hwf_health_settings, class), NULL,
     "The name under which this node is compared with its peers; by default it is made from the hardware.",
     .check = hwf_class_check},
    {"reference", HWF_SETTING_TEXT, offsetof(struct hwf_health_settings, reference), NULL,
     "A file from 'hwfacts baseline export' on a good node, or a folder of them, to compare this node with too."},
    {"silence", HWF_SETTING_WORDS, offsetof(struct hwf_health_settings, silence), NULL,
     "Findings and advice that do not count, each as CODE or CODE:SUBJECT, where the subject may hold * and ?.",
     .check = hwf_silence_check},
    {"warning", HWF_SETTING_WORDS, offsetof(struct hwf_health_settings, warning), NULL,
     "Findings that are only warnings, written as for silence.", .check = hwf_finding_pattern_check},
    {"critical", HWF_SETTING_WORDS, offsetof(struct hwf_health_settings, critical), NULL,
     "Findings that are critical, written as for silence.", .check = hwf_finding_pattern_check},
    {"fabric", HWF_SETTING_WORDS, offsetof(struct hwf_health_settings, fabric), NULL,
     "Ethernet ports that jobs depend on, each by its name, its RDMA device or its PCI address, with * and ?."},
    {"resume", HWF_SETTING_SWITCH, offsetof(struct hwf_health_settings, resume), "yes",
     "Whether a node that hwfacts drained is resumed once it is shown to work."},
    {"boot-time", HWF_SETTING_DURATION, offsetof(struct hwf_health_settings, boot_time_usec), "5min",
     "How long after a boot drivers, libraries and links may take to come up."},
    {"memory-tolerance", HWF_SETTING_PERCENT, offsetof(struct hwf_health_settings, memory_tolerance), "2%",
     "By how much usable memory may shrink from one boot to the next."},
    {"slow-warning", HWF_SETTING_PERCENT, offsetof(struct hwf_health_settings, slow_warning), "10%",
     "How much speed a part must lack, beyond the noise of the measurement, to be called slow."},
    {"slow-critical", HWF_SETTING_PERCENT, offsetof(struct hwf_health_settings, slow_critical), "40%",
     "How much speed a part must lack for that to be critical; 100% for never."},
    {"stale-after", HWF_SETTING_DURATION, offsetof(struct hwf_health_settings, stale_after_usec), "60d",
     "The age at which measurements that could not be renewed give a warning; 0 for never."},
    {0},
};

struct hwf_health_checker {
    struct hwf_health_checker_setup setup;
    struct hwf_baseline_file baseline;
    struct hwf_findings_file findings;
    struct hwf_references *references;
};

static void on_baseline(void *userdata, void *value, int code, const struct hwf_error *error)
{
    struct hwf_health_checker *checker = userdata;

    hwf_baseline_file_load(&checker->baseline, value, code, error);
    checker->setup.changed(checker->setup.userdata);
}

static void on_findings(void *userdata, void *value, int code, const struct hwf_error *error)
{
    struct hwf_health_checker *checker = userdata;

    hwf_findings_file_load(&checker->findings, value, code, error);
    checker->setup.changed(checker->setup.userdata);
}

int hwf_health_checker_new(const struct hwf_health_checker_setup *setup, struct hwf_health_checker **ret)
{
    struct hwf_health_checker *checker = calloc(1, sizeof *checker);

    if (!checker)
        return -ENOMEM;
    checker->setup = *setup;
    checker->baseline.state = setup->store ? HWF_BASELINE_NOT_READ : HWF_BASELINE_NONE;
    checker->baseline.file = (struct hwf_state_file){.format = &hwf_baseline_format,
                                                     .store = setup->store,
                                                     .log = setup->log,
                                                     .value = &checker->baseline.value,
                                                     .loaded = on_baseline,
                                                     .userdata = checker};
    checker->findings.file = (struct hwf_state_file){.format = &hwf_findings_format,
                                                     .store = setup->store,
                                                     .log = setup->log,
                                                     .value = &checker->findings.lasting,
                                                     .loaded = on_findings,
                                                     .userdata = checker};
    checker->references = hwf_references_new(setup->sources, setup->changed, setup->userdata);
    if (!checker->references || hwf_state_open(&checker->baseline.file, setup->sources, "baseline", NULL) < 0 ||
        hwf_state_open(&checker->findings.file, setup->sources, "findings", NULL) < 0) {
        hwf_health_checker_free(checker);
        return -ENOMEM;
    }
    *ret = checker;
    return 0;
}

void hwf_health_checker_free(struct hwf_health_checker *checker)
{
    if (!checker)
        return;
    hwf_state_close(&checker->baseline.file);
    hwf_state_close(&checker->findings.file);
    hwf_references_free(checker->references);
    hwf_baseline_clear(&checker->baseline.value);
    hwf_findings_state_clear(&checker->findings.value);
    hwf_findings_state_clear(&checker->findings.lasting);
    free(checker);
}

void hwf_health_checker_refresh(struct hwf_health_checker *checker)
{
    hwf_references_refresh(checker->references, checker->setup.settings->reference);
    hwf_state_sync(&checker->baseline.file);
    hwf_state_sync(&checker->findings.file);
}

/* A node that was delivered broken belongs with the nodes that it should equal. A file may hold anything. */
static char *choose_class(const struct hwf_assessment *assessment)
{
    const struct hwf_baseline *reference = assessment->reference, *baseline = assessment->baseline;
    const char *choices[] = {
        assessment->settings->class,
        reference ? reference->class : NULL,
        baseline ? baseline->class : NULL,
    };

    for (size_t i = 0; i < HWF_COUNT(choices); i++)
        if (choices[i] && hwf_class_check(choices[i], NULL) == 0)
            return strdup(choices[i]);
    return hwf_class_of(assessment->facts);
}

/* While the machine may still turn out to be a clone, what would be critical neither drains it nor lets it resume. */
static int list_findings(const struct hwf_assessment *assessment, bool is_unsure, struct hwf_health *health)
{
    health->status = HWF_STATUS_OK;
    health->findings.known = health->silenced.known = true;
    HWF_EACH(found, assessment->found) {
        struct hwf_finding finding = *found;
        bool counts = !finding.cleared_at.known && !hwf_is_silenced(&assessment->settings->silence, &finding);

        finding.severity = hwf_configured_severity(assessment->settings, &finding);
        if (is_unsure && finding.severity == HWF_STATUS_CRITICAL)
            finding.severity = HWF_STATUS_UNKNOWN;
        if (hwf_findings_add(counts ? &health->findings : &health->silenced, &finding) < 0)
            return -ENOMEM;
        if (counts)
            health->status = hwf_status_worse(health->status, finding.severity);
    }
    hwf_findings_sort(&health->findings);
    return 0;
}

static int fill_health(struct hwf_assessment *assessment, bool is_unsure, struct hwf_health *health)
{
    health->class = choose_class(assessment);
    HWF_SWAP(health->unconfirmed, assessment->unconfirmed);
    health->unconfirmed.known = health->remembered.known = true;
    health->booting = assessment->booting;
    health->may_resume = assessment->settings->resume;
    if (!health->class || hwf_advise(assessment->facts, &assessment->settings->silence, health) < 0)
        return -ENOMEM;
    return list_findings(assessment, is_unsure, health);
}

static void report_inputs(const struct hwf_health_checker *checker, struct hwf_assessment *assessment)
{
    struct hwf_hang hang;

    hwf_baseline_file_report(&checker->baseline, assessment);
    hwf_references_report(checker->references, assessment);
    if (hwf_references_chosen(checker->references))
        hwf_report_misfit(assessment, hwf_references_chosen(checker->references));
    for (size_t i = 0; hwf_sources_hang(checker->setup.sources, i, &hang); i++)
        hwf_report(assessment, HWF_SOURCE_TIMEOUT, HWF_STATUS_UNKNOWN,
                   hwf_part_named(HWF_PART_SOURCE, hang.source).text, json_string("ok"), json_string("timeout"), "%s",
                   hang.reason.message);
}

int hwf_health_checker_judge(struct hwf_health_checker *checker, struct hwf_facts *facts,
                             const struct hwf_readings *readings, bool settled, struct hwf_time now)
{
    static const struct hwf_findings none;
    const struct hwf_findings_state *state = &checker->findings.value;

    hwf_peaks_fill(facts);
    int r = hwf_baseline_file_update(&checker->baseline, facts, readings, settled,
                                     hwf_is_booting(readings, checker->setup.settings->boot_time_usec), now);
    if (r < 0)
        return r;

    /* A clone has inherited the findings of the other machine too. */
    bool is_clone = checker->baseline.state == HWF_BASELINE_OF_ANOTHER;
    bool is_unsure = checker->baseline.state == HWF_BASELINE_UNSURE;
    bool is_own = checker->baseline.state == HWF_BASELINE_OWN;
    hwf_findings_file_follow(&checker->findings, is_own ? &checker->baseline.value : NULL);
    r = hwf_references_choose(checker->references, facts, is_own ? &checker->baseline.value : NULL);
    if (r < 0)
        return r;

    HWF_CLEANUP(hwf_assessment_clear)
    struct hwf_assessment assessment = {
        .settings = checker->setup.settings,
        .facts = facts,
        .readings = readings,
        .baseline = is_own || is_unsure ? &checker->baseline.value : NULL,
        .reference = hwf_health_checker_reference(checker, facts),
        .reference_is_away = hwf_references_are_missing(checker->references),
        .earlier = is_clone ? &none : &state->findings,
        .events = checker->setup.events,
        .alarms = checker->setup.alarms,
        .error_counts = json_is_object(state->error_counts) ? json_deep_copy(state->error_counts) : NULL,
        .now = now,
    };
    report_inputs(checker, &assessment);
    if (hwf_assessment_run(&assessment) < 0 || fill_health(&assessment, is_unsure, &facts->health) < 0)
        return -ENOMEM;
    HWF_EACH(result, assessment.rechecks)
        checker->setup.recheck(checker->setup.userdata, *result);

    /* What was found without the baseline, or on another machine, must not replace what was found with it. */
    if (is_clone || is_unsure || checker->baseline.state == HWF_BASELINE_NOT_READ)
        return 0;
    r = hwf_findings_file_replace(&checker->findings, &assessment);
    HWF_EACH(name, state->remembered)
        r = r < 0 ? r : hwf_strings_add(&facts->health.remembered, *name);
    return r;
}

int hwf_health_checker_clear(struct hwf_health_checker *checker, const char *pattern, struct hwf_time now,
                             struct hwf_error *error)
{
    int r = hwf_finding_pattern_check(pattern, error);

    if (r < 0)
        return r;
    if (checker->baseline.state == HWF_BASELINE_OF_ANOTHER || checker->baseline.state == HWF_BASELINE_UNSURE)
        return HWF_FAIL(error, -EINVAL, "the state may be another machine's; run 'hwfacts baseline accept' first");
    r = hwf_findings_file_clear(&checker->findings, pattern, now, error);
    if (r > 0)
        hwf_log(checker->setup.log, LOG_INFO, "an operator cleared %s", pattern);
    return r;
}

void hwf_health_checker_accept(struct hwf_health_checker *checker, const struct hwf_facts *facts,
                               const struct hwf_readings *readings, struct hwf_time now)
{
    HWF_AUTO_BASELINE struct hwf_baseline fresh = {0};
    struct hwf_state_file *file = &checker->baseline.file;

    /* The time tells one baseline's findings from the next one's, even where the clock stands still, or there was none.
     */
    if (checker->baseline.value.taken_at.usec == now.usec)
        now.usec += HWF_MSEC;
    checker->findings.value.baseline_taken_at.known = true;
    if (hwf_baseline_take(facts, readings, true, now, &fresh) < 0)
        file->replace_code = HWF_NO_MEMORY(&file->replace_error);
    else
        hwf_state_replace(file, &fresh);
}

int hwf_health_checker_accepted(const struct hwf_health_checker *checker, struct hwf_error *error)
{
    const struct hwf_state_file *file = &checker->baseline.file;

    return file->replace_code < 0 ? HWF_FAIL(error, file->replace_code, "%s", file->replace_error.message) : 0;
}

const struct hwf_baseline *hwf_health_checker_reference(const struct hwf_health_checker *checker,
                                                        const struct hwf_facts *facts)
{
    const struct hwf_baseline *reference = hwf_references_chosen(checker->references);

    return reference && hwf_reference_fits(reference, facts) ? reference : NULL;
}

const struct hwf_baseline *hwf_health_checker_baseline(const struct hwf_health_checker *checker)
{
    return checker->baseline.state >= HWF_BASELINE_OF_ANOTHER ? &checker->baseline.value : NULL;
}
