/* Turns a request into steps. */
#pragma once

#include "calibrate/queue_background.h"

/*
 * Each appends to PLAN, and returns how many steps the request wants, those included that are fresh and so left out.
 * -EINVAL, with a message, for a wrong request. BACKGROUND has the facts, the results and the limits.
 */
int hwf_request_plan_cpus(const struct hwf_calibration_request *request, const struct hwf_background_queue *background,
                          struct hwf_now now, struct hwf_plan *plan, struct hwf_error *error);
int hwf_request_plan_accelerators(const struct hwf_calibration_request *request,
                                  const struct hwf_background_queue *background, struct hwf_now now,
                                  struct hwf_plan *plan, struct hwf_error *error);

bool hwf_request_wants_accelerators(const struct hwf_calibration_request *request,
                                    const struct hwf_background_queue *background);

/* The error for a request that wants no step. */
int hwf_request_refuse(const struct hwf_calibration_request *request, const struct hwf_background_queue *background,
                       struct hwf_error *error);
