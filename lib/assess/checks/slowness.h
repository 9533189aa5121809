/* When a part counts as slow, whatever it is compared with. */
#pragma once

#include "assess/checks/check.h"

/* Two good chips of one model differ by this much in the clock that they reach. */
#define HWF_SILICON_VARIATION 0.05

struct hwf_expected_speed {
    double value;
    double variation; /* by what share a good part may fall short of it, noise aside */
    const char *source;
};

/* Reports a part that was slow several times in a row, and asks for another measurement of one that may be. */
void hwf_judge_speed(struct hwf_assessment *assessment, const struct hwf_measure *measure,
                     struct hwf_expected_speed expected);

/* Whether the measure has a figure, and the same CPUs did the work of both. */
bool hwf_measure_is_comparable(const struct hwf_measure *measure);
