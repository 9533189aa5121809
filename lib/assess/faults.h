/* Which errors of the log still stand as faults, and on which of today's parts. It reads no file and no clock. */
#pragma once

#include "assess/checks/check.h"

/* A warning from the log, and a rate, end so long after their last error. */
#define HWF_WARNING_SECONDS (24 * 3600)
/* An error that comes back within so much running time is the same fault again. */
#define HWF_REPEAT_SECONDS (90 * 24 * 3600)

struct hwf_fault {
    const struct hwf_event *event;
    struct hwf_part_text subject;
    struct hwf_part_label label;
    enum hwf_remedy remedy;
    bool came_back; /* after a reboot or a reset */
};

struct hwf_faults {
    HWF_LIST_MEMBERS(struct hwf_fault);
};

/* Fills zeroed RET, whose items the caller frees: by subject, and the worst of each first. */
int hwf_list_faults(struct hwf_assessment *assessment, struct hwf_faults *ret);

/* Fills the subject and label of RET from its event. Returns false where the part has been replaced. */
bool hwf_locate_fault(struct hwf_assessment *assessment, struct hwf_fault *ret);

/* Whether a finding of another check may be about the same fault as an error on its part. */
bool hwf_code_overlaps_errors(enum hwf_code code);

/* How long ago its last error was, on the log's clock. */
double hwf_event_age_seconds(const struct hwf_events *log, const struct hwf_event *event);
