/* What the configuration and a request say about tests. */
#pragma once

#include "base/list.h"
#include "base/setting.h"
#include "base/units.h"

/* A test that lasts so long is a burn-in. */
#define HWF_BURN_IN_USEC HWF_MINUTE

/* [test] */
struct hwf_test_settings {
    int64_t after_boot_usec; /* 0 for never */
    double screening;        /* the share of idle time */
    int64_t max_memory_bytes;
};
extern const struct hwf_setting hwf_test_settings_table[];

/* What POST /test and `hwfacts test` ask for. */
struct hwf_test_request {
    int64_t duration_usec;
    struct hwf_strings only;
    struct hwf_strings devices;
    char *seed; /* NULL for a fresh one */
    int64_t max_memory_bytes;
    bool burn_in;
    bool force;
    char *job;
    bool cancel;
};
extern const struct hwf_setting hwf_test_request_table[];
