#pragma once

#include <stdint.h>

#include "base/list.h"
#include "base/setting.h"

/* [health] */
struct hwf_health_settings {
    char *class;
    char *reference;
    struct hwf_strings silence;
    struct hwf_strings warning;
    struct hwf_strings critical;
    struct hwf_strings fabric;
    bool resume;
    int64_t boot_time_usec;
    double memory_tolerance;
    double slow_warning;
    double slow_critical;
    int64_t stale_after_usec;
};
extern const struct hwf_setting hwf_health_settings_table[];
