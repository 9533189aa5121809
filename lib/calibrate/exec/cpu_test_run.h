/* One step of tests on the CPUs from start to end, on a thread that does nothing else. */
#pragma once

#include "base/source.h"
#include "calibrate/step.h"
#include "selftest/selftest.h"

/* Says which CPUs and NUMA nodes a step tests, but not yet how much memory. Clear zeroed RET also after a failure. */
int hwf_cpu_test_plan(const struct hwf_step *step, const struct hwf_topology *topology, struct hwf_selftest_plan *ret);

struct hwf_cpu_test_setting {
    const struct hwf_root *root;
    struct hwf_sources *sources;
    const atomic_bool *cancel;
    /* Takes over what REPORT holds. */
    void (*report)(void *userdata, struct hwf_step_report *report);
    void *userdata;
};

/* Neither a worker nor its memory is left at the last report. */
void hwf_cpu_test_run(const struct hwf_step *step, struct hwf_selftest_plan *plan,
                      const struct hwf_cpu_test_setting *setting);
