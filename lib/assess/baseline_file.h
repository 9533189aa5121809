/* The baseline is never lost or silently replaced: only an operator's word overwrites a file that says otherwise. */
#pragma once

#include "assess/checks/check.h"
#include "store/state_file.h"

struct hwf_baseline_file {
    struct hwf_state_file file;
    struct hwf_baseline value;
    enum {
        HWF_BASELINE_NOT_READ,
        HWF_BASELINE_NONE,
        HWF_BASELINE_UNUSABLE,   /* PROBLEM says why */
        HWF_BASELINE_OF_ANOTHER, /* or not yet compared with this machine */
        HWF_BASELINE_UNSURE,     /* the machine has yet to get a name or a network card */
        HWF_BASELINE_OWN,
    } state;
    struct hwf_error problem;
};

/* Takes what its state file has read. */
void hwf_baseline_file_load(struct hwf_baseline_file *file, struct hwf_baseline *read, int code,
                            const struct hwf_error *error);

/* Takes the first baseline, lets it learn, and has it written. */
int hwf_baseline_file_update(struct hwf_baseline_file *file, const struct hwf_facts *facts,
                             const struct hwf_readings *readings, bool settled, bool booting, struct hwf_time now);

/* Reports why there is no baseline to compare with, where that is so. */
void hwf_baseline_file_report(const struct hwf_baseline_file *file, struct hwf_assessment *assessment);
