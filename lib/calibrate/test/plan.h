/* The steps that a request for tests stands for. A pure function of the facts and the limits. */
#pragma once

#include "calibrate/queue_background.h"
#include "calibrate/test/settings.h"

/* The set of tests that REQUEST names, or all. */
unsigned hwf_test_request_tests(const struct hwf_test_request *request);

/* Whether it has work for an accelerator, should there be one. */
bool hwf_test_request_wants_accelerators(const struct hwf_test_request *request,
                                         const struct hwf_background_queue *background);

/*
 * Appends the step for CPUs and memory, where they have a part in REQUEST, and to PROBLEMS what is out of reach. The
 * step lacks its duration and seed. -EINVAL for a part that is not there.
 */
int hwf_test_plan_host(const struct hwf_test_request *request, const struct hwf_background_queue *background,
                       struct hwf_plan *plan, struct hwf_strings *problems, struct hwf_error *error);

/* The same for each accelerator. A GPU that jobs would expect to work, and that has no step, goes into UNTESTED. */
int hwf_test_plan_accelerators(const struct hwf_test_request *request, const struct hwf_background_queue *background,
                               struct hwf_plan *plan, struct hwf_strings *problems, struct hwf_test_results *untested,
                               struct hwf_error *error);

/* Appends the benchmarks that a burn-in runs on the device of STEP, between its tests. */
int hwf_test_plan_figures(const struct hwf_step *step, const struct hwf_background_queue *background,
                          struct hwf_plan *plan);

/* One that no other node or moment has. */
int64_t hwf_test_fresh_seed(struct hwf_now now);
