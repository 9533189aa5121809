#include "assess/health.h"

#include "assess/checker_state.h"
#include "assess/class.h"

struct reference {
    struct hwf_baseline value;
    struct hwf_stamp stamp;
    bool usable;
    struct hwf_error problem;
};

struct hwf_health_checker {
    struct hwf_health_checker_setup setup;
    struct hwf_kept_baseline baseline;
    struct hwf_kept_findings findings;
    struct reference reference;
};

int hwf_health_checker_new(const struct hwf_health_checker_setup *setup, struct hwf_health_checker **ret)
{
    struct hwf_health_checker *checker = calloc(1, sizeof *checker);
    if (!checker)
        return -ENOMEM;

    checker->setup = *setup;
    if (hwf_keeper_init(&checker->baseline.keeper, setup->store, &hwf_baseline_file, setup->log) < 0 ||
        hwf_keeper_init(&checker->findings.keeper, setup->store, &hwf_findings_file, setup->log) < 0) {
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
    hwf_keeper_clear(&checker->baseline.keeper);
    hwf_baseline_clear(&checker->baseline.value);
    hwf_keeper_clear(&checker->findings.keeper);
    hwf_findings_state_clear(&checker->findings.value);
    hwf_baseline_clear(&checker->reference.value);
    free(checker);
}

void hwf_health_checker_reload(struct hwf_health_checker *checker)
{
    hwf_keeper_reset(&checker->baseline.keeper);
    hwf_keeper_reset(&checker->findings.keeper);
    hwf_baseline_clear(&checker->reference.value);
    checker->reference = (struct reference){0};
}

static void update_reference(struct reference *reference, const char *path)
{
    if (!path || (!hwf_stamp_renew(&reference->stamp, path) && reference->usable))
        return;
    hwf_baseline_clear(&reference->value);
    reference->usable = hwf_state_read_path(&hwf_baseline_file, path, &reference->value, &reference->problem) >= 0;
}

/* A node that was delivered broken belongs with the nodes that it should equal. A file may hold anything. */
static char *choose_class(const struct hwf_assessment *assessment)
{
    const struct hwf_baseline *reference = assessment->reference, *baseline = assessment->baseline;
    const char *choices[] = {
        assessment->setup->settings->class,
        reference && hwf_reference_fits(reference, assessment->facts) ? reference->class : NULL,
        baseline ? baseline->class : NULL,
    };

    for (size_t i = 0; i < HWF_COUNT(choices); i++)
        if (choices[i] && hwf_class_check(choices[i], NULL) == 0)
            return strdup(choices[i]);
    return hwf_class_of(assessment->facts);
}

static int fill_health(struct hwf_assessment *assessment, struct hwf_health *health)
{
    enum hwf_status status = HWF_STATUS_OK;

    health->class = choose_class(assessment);
    health->unconfirmed = assessment->unconfirmed;
    assessment->unconfirmed = (struct hwf_strings){0};
    health->findings.known = health->silenced.known = health->unconfirmed.known = true;
    HWF_EACH(finding, assessment->found) {
        bool is_silenced = hwf_is_silenced(&assessment->setup->settings->silence, finding);

        if (hwf_findings_add(is_silenced ? &health->silenced : &health->findings, finding) < 0)
            return -ENOMEM;
        if (!is_silenced)
            status = hwf_status_worse(status, finding->severity);
    }
    health->status = status;
    return health->class ? 0 : -ENOMEM;
}

int hwf_health_checker_judge(struct hwf_health_checker *checker, struct hwf_facts *facts, bool settled,
                             struct hwf_time now)
{
    static const struct hwf_findings none;
    const char *reference_path = checker->setup.settings->reference;

    int r = hwf_kept_baseline_update(&checker->baseline, &checker->setup, facts, settled, now);
    if (r < 0)
        return r;
    update_reference(&checker->reference, reference_path);

    HWF_CLEANUP(hwf_assessment_clear)
    struct hwf_assessment assessment = {
        .setup = &checker->setup,
        .facts = facts,
        .baseline = checker->baseline.state == HWF_BASELINE_OWN ? &checker->baseline.value : NULL,
        .reference = reference_path && checker->reference.usable ? &checker->reference.value : NULL,
        .earlier = &checker->findings.value.findings,
        .now = now,
    };
    hwf_kept_findings_update(&checker->findings, assessment.baseline);
    hwf_kept_baseline_report(&checker->baseline, &assessment);
    if (reference_path && !assessment.reference)
        hwf_report(&assessment,
                   (struct hwf_report){HWF_REFERENCE_UNREADABLE, HWF_STATUS_UNKNOWN, "reference",
                                       json_string("readable"), json_string("unreadable")},
                   "%s", checker->reference.problem.message);

    /* A clone has inherited the findings of the other machine too. */
    if (checker->baseline.state == HWF_BASELINE_OF_ANOTHER)
        assessment.earlier = &none;
    if (hwf_assessment_run(&assessment) < 0 || fill_health(&assessment, &facts->health) < 0)
        return -ENOMEM;
    return hwf_kept_findings_replace(&checker->findings, &assessment.found, now);
}

int hwf_health_checker_accept(struct hwf_health_checker *checker, const struct hwf_facts *facts, bool settled,
                              struct hwf_time now, struct hwf_error *error)
{
    struct hwf_error unheard;

    if (!settled)
        return HWF_FAIL(error, -EBUSY,
                        "the probes have not answered yet, so a baseline could lack GPUs; try again in a moment");
    return hwf_kept_baseline_accept(&checker->baseline, &checker->setup, facts, now, error ? error : &unheard);
}

const struct hwf_baseline *hwf_health_checker_baseline(const struct hwf_health_checker *checker)
{
    bool is_there = checker->baseline.state == HWF_BASELINE_OWN || checker->baseline.state == HWF_BASELINE_OF_ANOTHER;

    return is_there ? &checker->baseline.value : NULL;
}
