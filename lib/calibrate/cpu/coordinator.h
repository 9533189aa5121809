/*
 * Runs one step at a time in the background: starts a pinned worker on each CPU, watches for other work, and holds
 * the buffer. The functions are for one thread, the loop's, and only the freeing waits for anything.
 *
 * The buffer goes back at once after a step that is not done, and otherwise where no step follows within 40 ms.
 * Consecutive steps share its pages where they name the same memory node, or ask for local memory with the same CPUs
 * and size, so a plan keeps such steps together.
 *
 * A report has the step's own result first, and then one for each worker, with its CPU and without a device.
 */
#pragma once

#include "base/source.h"
#include "calibrate/step.h"

struct hwf_coordinator;

/*
 * ROOT is where other work is looked for; the loop and its SOURCES are none. FEATURES, from hwf_cpu_features(), choose
 * the kernels. The thread starts with the first step, and never wakes between steps.
 */
int hwf_coordinator_new(const struct hwf_root *root, struct hwf_sources *sources, unsigned features,
                        struct hwf_coordinator **ret);
/* Cancels, gives the memory back and returns promptly, even where a job starves the workers. Takes NULL. */
void hwf_coordinator_free(struct hwf_coordinator *coordinator);

/* An eventfd, owned by the coordinator, that is readable while a report waits to be collected. */
int hwf_coordinator_fd(const struct hwf_coordinator *coordinator);

/*
 * Copies STEP and starts it. Exactly one report follows each success. Returns -EBUSY until the last one has been
 * collected, and -EINVAL for a step that cannot be run; both with a message.
 */
int hwf_coordinator_submit(struct hwf_coordinator *coordinator, const struct hwf_step *step, struct hwf_error *error);
/* Fills RET, which the caller clears, or returns -EAGAIN. */
int hwf_coordinator_collect(struct hwf_coordinator *coordinator, struct hwf_step_report *ret);

/* Ends the running step, if any, within milliseconds. Its report still comes: cancelled, unless it had just ended. */
void hwf_coordinator_cancel(struct hwf_coordinator *coordinator);
