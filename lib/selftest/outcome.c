#include "selftest/outcome.h"

#include <stdlib.h>

void hwf_selftest_outcome_clear(struct hwf_selftest_outcome *outcome)
{
    free(outcome->cpus.items);
    free(outcome->memory.items);
    free(outcome->failures.items);
    *outcome = (struct hwf_selftest_outcome){0};
}
