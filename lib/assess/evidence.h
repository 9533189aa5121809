/* What shows that a finding has ended, on a node that has lost the state in which it was kept. */
#pragma once

#include "assess/resume.h"

/*
 * NULL where the facts show that FINDING has ended. Else what would show it, in words, or an empty text where only an
 * operator can say so. OTHERS are all findings of the same reason: their parts vouch for nobody.
 */
const char *hwf_evidence_lacking(const struct hwf_resume_input *input, const struct hwf_finding *finding,
                                 const struct hwf_findings *others);

/* Appends what hwf_evidence_lacking() will need to know of FINDING, which is one of the findings of FACTS. */
int hwf_evidence_note(const struct hwf_facts *facts, const struct hwf_finding *finding, struct hwf_findings *notes);
