/* What the files of the checker share. */
#pragma once

#include "assess/checks/check.h"
#include "assess/keeper.h"

/* A baseline and its file. */
struct hwf_kept_baseline {
    struct hwf_keeper keeper;
    struct hwf_baseline value;
    enum {
        HWF_BASELINE_NONE,
        HWF_BASELINE_UNUSABLE,   /* PROBLEM says why */
        HWF_BASELINE_OF_ANOTHER, /* or not yet shown to be of this machine */
        HWF_BASELINE_OWN,
    } state;
    struct hwf_error problem;
};

/* Reads the file where it has changed, takes the first baseline, lets it learn, and writes it. */
int hwf_kept_baseline_update(struct hwf_kept_baseline *kept, const struct hwf_health_checker_setup *setup,
                             const struct hwf_facts *facts, bool settled, struct hwf_time now);
int hwf_kept_baseline_accept(struct hwf_kept_baseline *kept, const struct hwf_health_checker_setup *setup,
                             const struct hwf_facts *facts, struct hwf_time now, struct hwf_error *error);
/* Reports why there is no baseline to compare with, where that is so. */
void hwf_kept_baseline_report(const struct hwf_kept_baseline *kept, struct hwf_assessment *assessment);

/* The findings of the last assessment, and their file. */
struct hwf_findings_state {
    struct hwf_time baseline_taken_at;
    struct hwf_findings findings;
};
HWF_DECLARE_RECORD(hwf_findings_state);
extern const struct hwf_state_file hwf_findings_file;

struct hwf_kept_findings {
    struct hwf_keeper keeper;
    struct hwf_findings_state value;
};

/* Reads the file where it has changed. Findings from the time of another baseline are dropped. BASELINE may be NULL. */
void hwf_kept_findings_update(struct hwf_kept_findings *kept, const struct hwf_baseline *baseline);
/* Takes FINDINGS over, logs what is new or mended, and writes them where they differ. */
int hwf_kept_findings_replace(struct hwf_kept_findings *kept, struct hwf_findings *findings, struct hwf_time now);
