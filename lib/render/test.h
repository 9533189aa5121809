/* Words about a run of tests that the terminal, the report and the log of events share. */
#pragma once

#include "base/buffer.h"
#include "model/facts.h"

/* "test", "burn-in" or "automatic test". */
const char *hwf_test_kind(const struct hwf_test *test);

/* Like "9.8s"; empty where SECONDS is unknown. */
struct hwf_short_text hwf_seconds_text(struct hwf_number seconds);

/* Like "93%" or "under 1%"; empty where RATIO is unknown. */
struct hwf_short_text hwf_coverage_text(struct hwf_number ratio);

/* Appends what passed or failed, like "64 cores, 235 GiB of memory, 4 GPUs". */
void hwf_describe_coverage(const struct hwf_test *test, struct hwf_buffer *out);

/* Appends the command that runs the operands of FAILURE again; nothing where it has no seed. */
void hwf_describe_replay(const struct hwf_test *test, const struct hwf_test_result *failure, struct hwf_buffer *out);
