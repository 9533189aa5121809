/*
 * The sections for people. hwf_show_X() is all of `hwfacts show X`, with its heading.
 * hwf_brief_X() is that section's few lines in plain `hwfacts show`: fields without a heading, and none where there is
 * nothing to say. The facts may have come from another version of the daemon, so any of them may be unknown.
 */
#pragma once

#include "model/facts.h"
#include "model/reduction.h"
#include "render/show/screen.h"

typedef void hwf_show_function(struct hwf_screen *screen, const struct hwf_facts *facts);

hwf_show_function hwf_show_topology, hwf_show_gpus, hwf_show_opencl, hwf_show_pim, hwf_show_devices,
    hwf_show_calibration, hwf_show_health, hwf_show_test, hwf_show_capabilities;
hwf_show_function hwf_brief_topology, hwf_brief_gpus, hwf_brief_opencl, hwf_brief_pim, hwf_brief_devices,
    hwf_brief_calibration, hwf_brief_health, hwf_brief_test;

/* For `hwfacts calibrate`: all results under their headings, and how each figure of a sustained run went. */
hwf_show_function hwf_show_results;
void hwf_show_trace(struct hwf_screen *screen, const struct hwf_run *run);

/* For `hwfacts test`: one run, with its verdict last. */
void hwf_show_test_run(struct hwf_screen *screen, const struct hwf_test *test);

/* Of a reduction that hwf_reduction_derive() has completed. */
void hwf_show_reduction(struct hwf_screen *screen, const struct hwf_reduction *reduction);
