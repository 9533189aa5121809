/* Settings that are no longer what the baseline or the reference has. */
#pragma once

#include "assess/checks/check.h"

/* Compares with EXPECTED. */
hwf_check hwf_compare_settings;

/*
 * Appends the changes that could explain a slow figure of PART, like "turbo from on to off, memory speed from
 * 4800 MT/s to 4400 MT/s", and says whether there were any. A change towards more speed explains nothing. Outside a
 * comparing check it looks at the baseline, else at the reference, else at the other GPUs of the same model.
 */
bool hwf_describe_changed_settings(struct hwf_assessment *assessment, const char *part,
                                   const struct hwf_benchmark *benchmark, struct hwf_buffer *out);
