/* Where a site judges an Xid otherwise than the table does. */
#pragma once

#include "base/setting.h"
#include "model/events.h"

#define HWF_XID_MAX 999

struct hwf_kernel_settings {
    struct hwf_strings xids; /* each NUMBER:SEVERITY or NUMBER:SEVERITY:REMEDY */
};

int hwf_xid_override_check(const char *text, struct hwf_error *error);

/* The rows for a table of settings whose struct TAG has a struct hwf_kernel_settings as MEMBER. */
/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): tags and members cannot stand in parentheses */
#define HWF_KERNEL_SETTINGS_ROWS(tag, member) \
    {"xid", HWF_SETTING_WORDS, offsetof(struct tag, member.xids), .check = hwf_xid_override_check, \
     .help = "NVIDIA Xids to judge otherwise, each as NUMBER:SEVERITY or NUMBER:SEVERITY:REMEDY, like " \
             "63:critical:reset 109:info. The severities are info, warning and critical."}
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

struct hwf_xid_override {
    bool is_set;
    bool has_remedy;
    enum hwf_event_severity severity;
    enum hwf_remedy remedy;
};

/* Returns the Xid's number. */
int hwf_xid_override_parse(const char *text, struct hwf_xid_override *ret, struct hwf_error *error);
