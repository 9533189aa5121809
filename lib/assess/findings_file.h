/* Findings last across restarts, because some faults show only under load, or to a probe that has yet to answer. */
#pragma once

#include "assess/checks/check.h"
#include "store/state_file.h"

struct hwf_findings_state {
    struct hwf_time baseline_taken_at;
    struct hwf_findings findings;
    struct hwf_strings remembered;
    json_t *error_counts;
};
HWF_DECLARE_RECORD(hwf_findings_state);
extern const struct hwf_state_format hwf_findings_format;

struct hwf_findings_file {
    struct hwf_state_file file;
    struct hwf_findings_state value;   /* of the last assessment */
    struct hwf_findings_state lasting; /* the part of it that is written */
    bool was_read;
};

/* Takes what its state file has read. */
void hwf_findings_file_load(struct hwf_findings_file *file, struct hwf_findings_state *read, int code,
                            const struct hwf_error *error);

/* Drops the findings that the acceptance of BASELINE ends. BASELINE may be NULL. */
void hwf_findings_file_follow(struct hwf_findings_file *file, const struct hwf_baseline *baseline);

/* Takes over what ASSESSMENT found, logs what is new or has cleared, and has it written where it differs. */
int hwf_findings_file_replace(struct hwf_findings_file *file, struct hwf_assessment *assessment);

/* Marks the findings that match PATTERN as cleared, and returns how many. */
int hwf_findings_file_clear(struct hwf_findings_file *file, const char *pattern, struct hwf_time now,
                            struct hwf_error *error);
