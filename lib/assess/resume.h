/* Whether a node that was drained may go back to work. A pure function of the facts and of the scheduler's reason. */
#pragma once

#include "assess/baseline.h"
#include "assess/drain_reason.h"
#include "assess/settings.h"

struct hwf_resume {
    enum hwf_status status;
    char *reason;
    bool resume;
    struct hwf_strings waits_for;
};
HWF_DECLARE_RECORD(hwf_resume);

struct hwf_resume_input {
    const struct hwf_facts *facts; /* with their health */
    const struct hwf_health_settings *settings;
    const struct hwf_baseline *reference; /* NULL unless one fits */
    bool recorded;                        /* no vendor library can be asked */
};

/* Fills zeroed RET, which the caller clears in any case. DRAINED_FOR is NULL or blank for a node in service. */
int hwf_resume_judge(const struct hwf_resume_input *input, const char *drained_for, struct hwf_resume *ret,
                     struct hwf_error *error);

/* As hwf_evidence_lacking() for FINDING of REASON, but the state and the operator's settings come first. */
const char *hwf_resume_lacks(const struct hwf_resume_input *input, const struct hwf_drain_reason *reason,
                             const struct hwf_finding *finding);
