/* Advice: where a node works as it was built, but could do better. It is a pure function of the facts. */
#pragma once

#include "model/facts.h"

/* Fills the two zeroed lists of advice in HEALTH. The results of FACTS have their peaks. */
int hwf_advise(const struct hwf_facts *facts, const struct hwf_strings *silence, struct hwf_health *health);

/* Checks a pattern of the setting "silence", which may name a finding or advice. */
int hwf_silence_check(const char *pattern, struct hwf_error *error);
/* Checks one that may name a finding alone, and says so where it names advice. */
int hwf_finding_pattern_check(const char *pattern, struct hwf_error *error);
