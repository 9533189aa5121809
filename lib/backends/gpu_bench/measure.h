#pragma once

#include "probe/accelerators.h"
#include "probe/protocol.h"

/*
 * The operation "measure", with the arguments {accelerator, yielding, duration_usec}. It answers with a struct
 * hwf_result for each of the accelerator's benchmarks, and repeats them for the duration. -EBUSY where it yielded.
 */
int hwf_accel_measure(struct hwf_operation *call, struct hwf_error *error);
/* The same for UPMEM, which never yields: it is measured only when asked. */
int hwf_accel_measure_dpus(struct hwf_operation *call, struct hwf_error *error);

/* For both. Fills zeroed RET, which is to be cleared even after a failure. */
int hwf_accel_read_accelerator(const struct hwf_operation *call, struct hwf_accelerator *ret, struct hwf_error *error);
/* Gives RESULT its unit, device, method and time, and sends it. */
int hwf_accel_deliver(struct hwf_operation *call, const struct hwf_accelerator *accelerator, const char *technique,
                      struct hwf_result *result, struct hwf_error *error);
