/* Whether the machine is still what it was. What each field means stands in its row in health.c. */
#pragma once

#include "model/record.h"

enum hwf_status {
    HWF_STATUS_UNKNOWN,
    HWF_STATUS_OK,
    HWF_STATUS_WARNING,
    HWF_STATUS_CRITICAL,
};
extern const char *const hwf_status_names[];

/* What ends a fault, from the least to the most that it takes. A setting is apart from that order. */
enum hwf_remedy {
    HWF_REMEDY_NONE,
    HWF_REMEDY_RESTART_JOB,
    HWF_REMEDY_RESET,
    HWF_REMEDY_REBOOT,
    HWF_REMEDY_INSPECT,
    HWF_REMEDY_REPLACE,
    HWF_REMEDY_CONFIGURE,
};
extern const char *const hwf_remedy_names[];

struct hwf_finding {
    char *code;
    enum hwf_status severity;
    char *subject;
    char *benchmark;
    char *message;
    json_t *expected;
    json_t *actual;
    char *action;
    enum hwf_remedy remedy;
    struct hwf_time since;
    char *basis;
    char *part_id;
    char *baseline_address;
    char *occurrence;
    struct hwf_time observed_at;
    struct hwf_time cleared_at;
};
HWF_DECLARE_RECORD(hwf_finding);

struct hwf_findings {
    HWF_LIST_MEMBERS(struct hwf_finding);
};

struct hwf_advice {
    char *code;
    char *subject;
    char *message;
    struct hwf_number gain_ratio;
};
HWF_DECLARE_RECORD(hwf_advice);

struct hwf_advice_list {
    HWF_LIST_MEMBERS(struct hwf_advice);
};

struct hwf_health {
    enum hwf_status status;
    char *class;
    struct hwf_findings findings;
    struct hwf_findings silenced;
    struct hwf_advice_list advice;
    struct hwf_advice_list silenced_advice;
    struct hwf_strings unconfirmed;
    struct hwf_strings remembered;
    bool booting;
    bool may_resume;
};
HWF_DECLARE_RECORD(hwf_health);
